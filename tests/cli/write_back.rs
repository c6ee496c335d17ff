//! Steps of pointers that join an access in `opt --emit mir`.

use super::compile::{mir, rewritten};
use super::pinned::{assert_becomes, assert_stays};
use super::*;

/// A loop whose pointer is `%1`, and `%2` in the next turn.
fn walking<'a>(body: &[&'a str]) -> Vec<&'a str> {
    let before = [
        "successors: %bb.1",
        "%0:gpr64common = COPY $x0",
        "%9:gpr32 = COPY $w1",
        "bb.1:",
        "successors: %bb.1, %bb.2",
        "%1:gpr64sp = PHI %0, %bb.0, %2, %bb.1",
    ];
    [&before, body, &["CBNZW %9, %bb.1", "bb.2:", "RET_ReallyLR"]].concat()
}

const STEP: &str = "%2:gpr64sp = ADDXri %1, 4, 0";
const FIRST: &str = "STRBBui %9, %1, 0 :: (store (s8))";

#[test]
fn later_accesses_move_to_the_new_pointer() {
    let lines = walking(&[FIRST, "STRHHui %9, %1, 1 :: (store (s16))", STEP]);
    let parts = [
        "STRBBpost %9",
        ", 4 :: (store (s8))",
        "%2:gpr64sp = COPY",
        "COPY %2",
        "STURHHi",
        ", -2 ::",
    ];
    assert_becomes("aarch64", &lines, &parts, "ADDXri");
}

#[test]
fn earlier_accesses_move_to_the_old_pointer() {
    let early = "STRBBui %9, %2, 1 :: (store (s8))";
    let load = "%3:gpr64 = LDRSWui %2, 0 :: (load (s32))";
    let lines = walking(&["%2:gpr64sp = SUBXri %1, 8, 0", early, load, "$x5 = COPY %3"]);
    let parts = ["COPY %1", "STURBBi", ", -7 ::", "%3:gpr64 = LDRSWpre", ", -8 ::"];
    assert_becomes("aarch64", &lines, &parts, "SUBXri");
}

#[test]
fn a_step_stays_where_joining_it_would_cost_or_be_wrong() {
    for body in [
        // The old pointer is needed afterwards.
        &[FIRST, STEP, "$x5 = COPY %1"][..],
        // The new one is needed before.
        &[STEP, "$x5 = COPY %2", FIRST],
        &["STRXui %1, %1, 0 :: (store (s64))", STEP],
        &["STRBBui %9, %1, 0 :: (volatile store (s8))", STEP],
        &[FIRST, "%2:gpr64sp = ADDXri %1, 256, 0"],
        // Beside a vector register, the step takes one slot more than alone.
        &["%3:fpr128 = LDRQui %1, 0 :: (load (s128))", "$q0 = COPY %3", STEP],
        // llc makes a pair of these.
        &["STRWui %9, %1, 0 :: (store (s32))", "STRWui %9, %1, 1 :: (store (s32))", STEP],
        // Each turn needs the same old pointer.
        &["STRBBui %9, %0, 0 :: (store (s8))", "%2:gpr64sp = ADDXri %0, 4, 0", "$x5 = COPY %1"],
    ] {
        assert_stays("aarch64", &walking(body));
    }
}

/// An interpreter's dispatch, which gets its counter both before and after the step.
fn dispatch(last_step: &str) -> [&str; 17] {
    [
        "successors: %bb.1, %bb.2",
        "%0:gpr64common = COPY $x0",
        "%1:gpr64common = COPY $x1",
        "%2:gpr64common = ADDXri %0, 4, 0",
        "CBZX %1, %bb.2",
        "bb.1:",
        "successors: %bb.2",
        "%3:gpr64common = ADDXri %1, 8, 0",
        last_step,
        "bb.2:",
        "%5:gpr64sp = PHI %0, %bb.0, %3, %bb.1",
        "%6:gpr64all = PHI %2, %bb.0, %4, %bb.1",
        "%7:gpr32 = LDRWui %5, 0 :: (load (s32))",
        "$x0 = COPY %6",
        "$w1 = COPY %7",
        "$x2 = COPY %6",
        "RET_ReallyLR",
    ]
}

#[test]
fn a_phi_that_is_one_step_ahead_of_another_on_every_edge_goes() {
    let lines = dispatch("%4:gpr64common = ADDXri %1, 12, 0");
    let parts = ["ADDXri %1, 8", "%7:gpr32 = LDRWpost", "%6:gpr64all = COPY", "$w1 = COPY %7"];
    assert_becomes("aarch64", &lines, &parts, "ADDXri %0");
    assert_stays("aarch64", &dispatch("%4:gpr64common = ADDXri %1, 16, 0"));
}

#[test]
fn a_phi_may_get_its_step_from_a_register_or_from_another_access() {
    for last_step in [
        "%8:gpr64 = MOVi64imm 12\n    %4:gpr64common = ADDXrr %1, %8",
        "early-clobber %4:gpr64sp, %8:gpr32 = LDRWpost %3, 4 :: (load (s32))",
    ] {
        assert_becomes("aarch64", &dispatch(last_step), &["%7:gpr32 = LDRWpost"], "ADDXri %0");
        let further = last_step.replace(" 12", " 16").replace(", 4 ", ", 8 ");
        assert_has(&rewritten("aarch64", &dispatch(&further)), "%7:gpr32 = LDRWui");
    }
}

#[test]
fn the_folds_are_listed_and_can_be_switched_off() {
    let moved = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = V_MOV_B32_dpp %0, %0, 177, 15, 15, 0, implicit $exec",
        "%2:vgpr_32 = V_MIN_U32_e32 %0, %1, implicit $exec",
        "$vgpr0 = COPY %2",
    ];
    for (target, name, text) in [
        ("aarch64", "write-back", mir(&walking(&[FIRST, STEP]))),
        ("gfx950", "lane-moves", mir(&moved)),
    ] {
        let sandbox = Sandbox::with(&[("f.mir", &text)]);
        assert_has(&sandbox.run("satsel rules list", 0).out, name);
        let command = format!("satsel opt f.mir --target {target} --emit mir");
        assert_ne!(sandbox.run(&command, 0).out, text);
        assert_eq!(sandbox.run(&format!("{command} --disable {name}"), 0).out, text);
    }
}
