//! Loads, stores and branches in `opt --emit mir`.

use super::compile::{mir, rewritten};

/// Asserts that the new MIR has each of `parts`, in order, and no instruction named `gone`.
#[track_caller]
pub fn assert_becomes(target: &str, lines: &[&str], parts: &[&str], gone: &str) {
    let text = rewritten(target, lines);
    assert!(!text.contains(gone), "`{gone}` is still in:\n{text}");
    parts.iter().fold(&*text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("`{part}` is not in its place:\n{text}")).1
    });
}

#[track_caller]
pub fn assert_stays(target: &str, lines: &[&str]) {
    assert_eq!(rewritten(target, lines), mir(lines));
}

const BASE: &str = "%0:gpr64common = COPY $x0";
const INDEX: &str = "%1:gpr32 = COPY $w1";

#[test]
fn a_sum_becomes_an_addressing_mode() {
    for (sum, mode) in [
        ("ADDXri %0, 8, 0", "LDRWui %0, 2"),
        ("ADDXri %0, 3, 0", "LDURWi %0, 3"),
        ("SUBXri %0, 4, 0", "LDURWi %0, -4"),
        ("ADDXrx %0, %1, 50", "LDRWroW %0, %1, 1, 1"),
        ("ADDXrx %0, %1, 16", "LDRWroW %0, %1, 0, 0"),
    ] {
        let sum = format!("%2:gpr64common = {sum}");
        let load =
            "%3:gpr32 = LDRWui %2, 0, debug-location !7 :: (load (s32) from %ir.p, !tbaa !3)";
        let kept = ", debug-location !7 :: (load (s32) from %ir.p, !tbaa !3)";
        let (opcode, operands) = mode.split_once(' ').unwrap();
        let last = operands.rsplit(['%', ' ']).next().unwrap();
        let lines = [BASE, INDEX, &sum, load, "$w0 = COPY %3"];
        assert_becomes("aarch64", &lines, &[opcode, &format!("{last}{kept}")], "%2:");
    }
}

#[test]
fn an_extension_folds_into_the_addresses_of_several_blocks() {
    let lines = [
        BASE,
        INDEX,
        "%2:gpr32 = ORRWrs $wzr, %1, 0",
        "%3:gpr64 = SUBREG_TO_REG 0, %2, %subreg.sub_32",
        "%4:gpr32 = LDRBBroX %0, %3, 0, 0 :: (load (s8))",
        "bb.1:",
        "STRWroX %4, %0, %3, 0, 1 :: (store (s32))",
    ];
    assert_becomes("aarch64", &lines, &["LDRBBroW", "STRWroW"], "ORRWrs");
}

#[test]
fn a_volatile_or_atomic_access_is_left_alone() {
    for kind in ["volatile load", "load monotonic", "load unordered"] {
        let load = format!("%3:gpr32 = LDRWui %2, 0 :: ({kind} (s32))");
        let sum = "%2:gpr64common = ADDXri %0, 8, 0";
        assert_stays("aarch64", &[BASE, sum, &load, "$w0 = COPY %3"]);
    }
}

#[test]
fn a_load_extends_in_its_own_place() {
    let lines = [
        BASE,
        INDEX,
        "%2:gpr32 = LDRHHui %0, 0 :: (load (s16))",
        "STRWui %1, %0, 0 :: (store (s32))",
        "%3:gpr32 = SBFMWri %2, 0, 15",
        "$w0 = COPY %3",
    ];
    assert_becomes("aarch64", &lines, &["LDRSHWui", "(load (s16))", "STRWui"], "SBFM");
}

#[test]
fn a_load_keeps_its_width() {
    let load = "%2:gpr32 = LDRWui %0, 0 :: (load (s32))";
    assert_stays("aarch64", &[BASE, load, "%3:gpr32 = SBFMWri %2, 0, 7", "$w0 = COPY %3"]);
}

#[test]
fn a_narrow_store_needs_no_mask() {
    let lines = |store| [BASE, INDEX, "%2:gpr32 = UBFMWri %1, 0, 7", store];
    assert_becomes("aarch64", &lines("STRBBui %2, %0, 0 :: (store (s8))"), &["STRBBui"], "UBFM");
    assert_stays("aarch64", &lines("STRHHui %2, %0, 0 :: (store (s16))"));
}

/// `test`, which ends in a branch to `bb.2`, and then `after` in `bb.1`.
fn branching<'a>(test: &[&'a str], after: &'a str) -> Vec<&'a str> {
    let rest = ["B %bb.1", "bb.1:", after, "RET_ReallyLR", "bb.2:", "RET_ReallyLR"];
    [&["successors: %bb.1, %bb.2", BASE, INDEX], test, &rest].concat()
}

#[test]
fn a_branch_tests_a_register_or_a_bit_itself() {
    for (test, code, branch) in [
        ("SUBSWri %1, 1, 0", 3, "CBZW"),
        ("ANDSWri %1, 1792", 1, "TBNZW"),
        ("SUBSWri %1, 0, 0", 10, "TBZW"),
    ] {
        let test = format!("dead $wzr = {test}, implicit-def $nzcv");
        let old = format!("Bcc {code}, %bb.2, implicit $nzcv");
        let lines = branching(&[&test, &old], "$x0 = COPY %0");
        assert_becomes("aarch64", &lines, &[branch, "%bb.2", "B %bb.1"], "nzcv");
    }
}

#[test]
fn a_stored_condition_becomes_a_branch_on_the_flags() {
    let test = [
        "dead $wzr = SUBSWri %1, 9, 0, implicit-def $nzcv",
        "%2:gpr32 = CSINCWr $wzr, $wzr, 3, implicit $nzcv",
        "%3:gpr32common = EORWri %2, 0",
        "TBZW %3, 0, %bb.2",
    ];
    assert_becomes("aarch64", &branching(&test, "$x0 = COPY %0"), &["SUBSWri", "Bcc"], "CSINC");
}

#[test]
fn arithmetic_sinks_to_the_branch_for_which_it_sets_the_flags() {
    let test = |between| {
        [
            "%2:gpr32 = COPY $w2",
            "%3:gpr32common = ADDWrr %1, %2",
            between,
            "dead $wzr = SUBSWri %3, 0, 0, implicit-def $nzcv",
            "CCMPXi %0, 21, 2, 1, implicit-def $nzcv, implicit $nzcv",
            "Bcc 2, %bb.2, implicit $nzcv",
        ]
    };
    let lines = branching(&test("STRWui %1, %0, 0 :: (store (s32))"), "$w0 = COPY %3");
    assert_becomes("aarch64", &lines, &["STRWui", "ADDSWrr", "CCMPXi", "Bcc"], "SUBS");
    assert_stays(
        "aarch64",
        &branching(&test("STRWui %3, %0, 0 :: (store (s32))"), "$w0 = COPY %3"),
    );
}

#[test]
fn flags_that_a_later_block_reads_are_kept() {
    let test = ["dead $wzr = SUBSWri %1, 0, 0, implicit-def $nzcv", "Bcc 0, %bb.2, implicit $nzcv"];
    assert_stays("aarch64", &branching(&test, "$w0 = CSINCWr $wzr, $wzr, 11, implicit $nzcv"));
}

const LANE: &str = "%0:vgpr_32 = COPY $vgpr0";

#[test]
fn an_offset_on_a_gpu_becomes_an_immediate_if_it_fits() {
    let lines = |sum| {
        let store = "DS_WRITE_B32_gfx9 %1, %0, 8, 0, implicit $exec :: (store (s32), addrspace 3)";
        [LANE, sum, store]
    };
    let near = lines("%1:vgpr_32 = V_ADD_U32_e32 4096, %0, implicit $exec");
    assert_becomes("gfx950", &near, &["DS_WRITE_B32_gfx9 %0, %0, 4104, 0"], "V_ADD");
    assert_stays("gfx950", &lines("%1:vgpr_32 = V_ADD_U32_e32 65528, %0, implicit $exec"));
}

#[test]
fn a_scalar_base_takes_a_vector_offset_with_any_width_of_data_and_keeps_the_cache_bits() {
    for (class, opcode, size) in [("vgpr_32", "DWORD", 32), ("vreg_128_align2", "DWORDX4", 128)] {
        let load = format!(
            "%5:{class} = GLOBAL_LOAD_{opcode} %4, 16, 2, implicit $exec :: (load (s{size}), addrspace 1)"
        );
        let lines = [
            LANE,
            "%1:sreg_64 = COPY $sgpr4_sgpr5",
            "%2:vgpr_32 = V_MOV_B32_e32 0, implicit $exec",
            "%3:vreg_64_align2 = REG_SEQUENCE %0, %subreg.sub0, %2, %subreg.sub1",
            "%4:vreg_64_align2 = V_LSHL_ADD_U64_e64 %3, 0, %1, implicit $exec",
            &load,
            "S_ENDPGM 0, implicit %5",
        ];
        let parts = [&*format!("GLOBAL_LOAD_{opcode}_SADDR"), "%0, 16, 2, implicit $exec ::"];
        assert_becomes("gfx950", &lines, &parts, "V_LSHL_ADD");
    }
}

#[test]
fn a_buffer_offset_takes_a_constant_only_if_the_sum_cannot_wrap() {
    let lines = |offset| {
        [
            LANE,
            "%1:sgpr_128 = COPY $sgpr0_sgpr1_sgpr2_sgpr3",
            "%2:sreg_32 = COPY $sgpr4",
            offset,
            "%4:vgpr_32 = V_ADD_U32_e32 256, %3, implicit $exec",
            "%5:vgpr_32 = BUFFER_LOAD_DWORD_OFFEN %4, %1, %2, 0, 0, 0, implicit $exec :: (load (s32), addrspace 8)",
            "S_ENDPGM 0, implicit %5",
        ]
    };
    let small = lines("%3:vgpr_32 = V_LSHRREV_B32_e32 8, %0, implicit $exec");
    assert_becomes("gfx950", &small, &["BUFFER_LOAD_DWORD_OFFEN", "%1, %2, 256, 0, 0"], "V_ADD");
    assert_stays("gfx950", &lines("%3:vgpr_32 = COPY $vgpr1"));
}

#[test]
fn a_store_on_a_gpu_takes_the_high_half() {
    let lines = [
        LANE,
        "%1:vgpr_32 = COPY $vgpr1",
        "%2:vgpr_32 = V_LSHRREV_B32_e32 16, %1, implicit $exec",
        "DS_WRITE_B16_gfx9 %0, %2, 0, 0, implicit $exec :: (store (s16), addrspace 3)",
    ];
    assert_becomes("gfx950", &lines, &["DS_WRITE_B16_D16_HI %0, %1"], "V_LSHRREV");
}

#[test]
fn a_scalar_branch_reads_the_flag_that_logic_sets() {
    let lines = [
        "successors: %bb.1, %bb.2",
        "%0:sreg_32 = COPY $sgpr0",
        "%1:sreg_32 = COPY $sgpr1",
        "%2:sreg_32 = S_AND_B32 %0, %1, implicit-def dead $scc",
        "S_CMP_LG_U32 %2, 0, implicit-def $scc",
        "S_CBRANCH_SCC1 %bb.2, implicit $scc",
        "S_BRANCH %bb.1",
        "bb.1:",
        "S_ENDPGM 0, implicit %2",
        "bb.2:",
        "S_ENDPGM 0",
    ];
    assert_becomes("gfx950", &lines, &["S_AND_B32", "S_CBRANCH_SCC1 %bb.2"], "S_CMP");
}
