//! Facts that flow over a whole function of MIR. Each test has a twin in which the fact is false.

use super::pinned::{assert_becomes, assert_stays};

/// A mask of eight bits, which does nothing to a small `%9`.
const MASK: [&str; 3] =
    ["%10:gpr32 = UBFMWri %9, 0, 7", "%11:gpr32 = RBITWr %10", "$w0 = COPY %11"];

#[test]
fn the_width_of_a_load_flows_through_a_phi() {
    let lines = |second| {
        let start = [
            "successors: %bb.1, %bb.2",
            "%0:gpr64common = COPY $x0",
            "%1:gpr32 = LDRBBui %0, 0 :: (load (s8))",
            "CBZX %0, %bb.2",
            "bb.1:",
            "successors: %bb.2",
            second,
            "bb.2:",
            "%9:gpr32 = PHI %1, %bb.0, %2, %bb.1",
        ];
        [&start[..], &MASK].concat()
    };
    let narrow = lines("%2:gpr32 = LDRBBui %0, 1 :: (volatile load (s8))");
    assert_becomes("aarch64", &narrow, &["RBITWr"], "UBFM");
    assert_stays("aarch64", &lines("%2:gpr32 = LDRHHui %0, 1 :: (load (s16))"));
    assert_stays("aarch64", &lines("%2:gpr32 = LDRSBWui %0, 1 :: (load (s8))"));
}

#[test]
fn a_condition_holds_only_where_its_edge_must_have_been_taken() {
    let lines = |branch, end| {
        let start = [
            "successors: %bb.1, %bb.2",
            "%9:gpr32common = COPY $w0",
            "dead $wzr = SUBSWri %9, 200, 0, implicit-def $nzcv",
            branch,
            "bb.1:",
            end,
            "bb.2:",
        ];
        [&start[..], &MASK].concat()
    };
    let (below, above) = ("Bcc 3, %bb.2, implicit $nzcv", "Bcc 2, %bb.2, implicit $nzcv");
    assert_becomes("aarch64", &lines(below, "RET_ReallyLR"), &["RBITWr"], "UBFM");
    assert_stays("aarch64", &lines(above, "RET_ReallyLR"));
    assert_stays("aarch64", &lines(below, "B %bb.2"));
    assert_stays("aarch64", &lines("Bcc 11, %bb.2, implicit $nzcv", "RET_ReallyLR"));
}

#[test]
fn a_counter_is_bounded_by_the_end_of_its_loop() {
    let lines = |step, end| {
        let start = [
            "successors: %bb.1",
            "%0:gpr32all = COPY $wzr",
            "bb.1:",
            "successors: %bb.1, %bb.2",
            "%9:gpr32common = PHI %0, %bb.0, %1, %bb.1",
        ];
        [&start[..], &MASK, &[step, end, "Bcc 1, %bb.1, implicit $nzcv", "bb.2:"]].concat()
    };
    let [one, three] = ["%1:gpr32common = ADDWri %9, 1, 0", "%1:gpr32common = ADDWri %9, 3, 0"];
    let end = "dead $wzr = SUBSWri %1, 256, 0, implicit-def $nzcv";
    assert_becomes("aarch64", &lines(one, end), &["RBITWr"], "UBFM");
    assert_stays("aarch64", &lines(one, "dead $wzr = SUBSWri %1, 257, 0, implicit-def $nzcv"));
    assert_stays("aarch64", &lines(three, end));
}

#[test]
fn a_phi_has_zeros_above_it_only_if_each_of_its_values_has() {
    let lines = |first| {
        [
            "successors: %bb.1",
            "%0:gpr64common = COPY $x0",
            first,
            "bb.1:",
            "successors: %bb.1, %bb.2",
            "%2:gpr32 = PHI %1, %bb.0, %5, %bb.1",
            "%3:gpr32 = ORRWrs $wzr, %2, 0",
            "%4:gpr64 = SUBREG_TO_REG 0, %3, %subreg.sub_32",
            "$x1 = COPY %4",
            "%5:gpr32 = LDRWui %0, 1 :: (load (s32))",
            "CBNZW %5, %bb.1",
            "bb.2:",
        ]
    };
    let loaded = lines("%1:gpr32 = LDRWui %0, 0 :: (load (s32))");
    assert_becomes("aarch64", &loaded, &["SUBREG_TO_REG"], "ORRWrs");
    assert_stays("aarch64", &lines("%1:gpr32 = COPY $w1"));
    assert_stays("aarch64", &lines("%1:gpr32 = COPY %0.sub_32"));
}
