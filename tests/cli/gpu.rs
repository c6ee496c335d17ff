//! Float arithmetic, partial writes and moves between threads in the MIR of an AMD GPU.

use super::compile::mir;
use super::pinned::{assert_becomes, assert_stays};
use crate::{Sandbox, assert_has};

const SOURCES: [&str; 2] = ["%0:vgpr_32 = COPY $vgpr0", "%1:vgpr_32 = COPY $vgpr1"];

/// A function of two sources, in which `%9` is the result.
fn function(lines: &[&str]) -> Vec<String> {
    let line = |line: &&str| {
        let (result, rest) = line.split_once(" = ").unwrap();
        let is_float = rest.contains("_F32") || rest.contains("_F16");
        let mode = if is_float { "implicit $mode, " } else { "" };
        format!("{result}:vgpr_32 = {rest}, {mode}implicit $exec")
    };
    let sources = SOURCES.into_iter().map(String::from);
    sources.chain(lines.iter().map(line)).chain(["$vgpr0 = COPY %9".to_owned()]).collect()
}

/// The new MIR of that function, whose IR starts with `header`.
fn rewritten(header: &str, lines: &[&str]) -> String {
    let lines = function(lines);
    let body = mir(&Vec::from_iter(lines.iter().map(String::as_str)));
    let text = format!("--- |\n  define {header} {{\n    ret void\n  }}\n...\n{body}");
    let sandbox = Sandbox::with(&[("f.mir", &text)]);
    sandbox.run("satsel opt f.mir -t gfx950 --emit mir --verify require", 0).out
}

const PLAIN: &str = "void @f()";

#[test]
fn float_arithmetic_is_rewritten_only_in_the_usual_mode() {
    let lines = ["%2 = V_CVT_F32_F16_e32 %0", "%9 = nofpexcept V_MUL_F32_e32 %2, %1"];
    assert_has(&rewritten(PLAIN, &lines), "V_FMA_MIX_F32");
    for header in [
        "amdgpu_ps void @f()",
        "void @f() \"amdgpu-ieee\"=\"false\"",
        "void @f() \"denormal-fp-math-f32\"=\"preserve-sign\"",
        "void @f() strictfp",
    ] {
        assert_has(&rewritten(header, &lines), "V_MUL_F32");
    }
}

#[test]
fn a_nan_that_llc_quiets_stays_quieted() {
    let text = rewritten(PLAIN, &["%9 = V_MAX_F32_e32 %0, %0"]);
    assert_has(&text, "V_MAX_F32");
}

#[test]
fn a_partial_write_is_read_only_if_its_garbage_is_not() {
    let partial = ["%2 = V_NOT_B32_e32 %1", "%3 = V_BITOP3_B16_e64 0, %0, 0, %2, 0, %1, 128, 0"];
    let hidden = rewritten(PLAIN, &[&partial[..], &["%9 = V_LSHLREV_B32_e32 16, %3"]].concat());
    assert!(!hidden.contains("V_BITOP3"), "{hidden}");
    for reader in ["%9 = V_LSHLREV_B32_e32 15, %3", "%9 = V_AND_B32_e32 65536, %3"] {
        assert_has(&rewritten(PLAIN, &[&partial[..], &[reader]].concat()), "V_BITOP3_B16");
    }
}

#[test]
fn a_move_between_threads_folds_into_its_user() {
    let moved = "%2 = V_MOV_B32_dpp %0, %0, 177, 15, 15, 0";
    let least = rewritten(PLAIN, &[moved, "%9 = V_MIN_U32_e32 %0, %2"]);
    assert_has(&least, "%10:vgpr_32 = COPY %0");
    assert_has(&least, "%9:vgpr_32 = V_MIN_U32_dpp %10, %0, %0, 177, 15, 15, 0");
    // A thread that is skipped gets twice its own value.
    let sum = rewritten(PLAIN, &[moved, "%9 = V_ADD_U32_e32 %0, %2"]);
    assert_has(&sum, "%10:vgpr_32 = V_ADD_U32_e32 %0, %0");
    assert_has(&sum, "V_ADD_U32_dpp %10, %0, %0");
    assert!(!(least + &sum).contains("V_MOV"));
    // Only the first operand can come from another thread.
    assert_has(&rewritten(PLAIN, &[moved, "%9 = V_SUB_U32_e32 %0, %2"]), "V_MOV_B32_dpp");
}

#[test]
fn a_move_stays_on_its_side_of_a_write_of_exec() {
    let lines =
        function(&["%2 = V_MOV_B32_dpp %0, %0, 177, 15, 15, 0", "%9 = V_OR_B32_e32 %0, %2"]);
    let mut lines = Vec::from_iter(lines.iter().map(String::as_str));
    assert_becomes("gfx950", &lines, &["V_OR_B32_dpp"], "V_MOV");
    lines.insert(3, "$exec = S_MOV_B64 15");
    assert_stays("gfx950", &lines);
}

#[test]
fn a_moved_float_is_not_quieted_if_arithmetic_made_it() {
    let reduced = |first| {
        let moved = "%3 = V_MOV_B32_dpp %1, %2, 280, 15, 15, -1";
        rewritten(PLAIN, &[first, moved, "%4 = V_MAX_F32_e32 %3, %3", "%9 = V_MAX_F32_e32 %2, %4"])
    };
    assert_has(
        &reduced("%2 = V_ADD_F32_e32 %0, %1"),
        "V_MAX_F32_dpp %10, 0, %2, 0, %2, 280, 15, 15, 1",
    );
    assert_has(&reduced("%2 = V_ADD_U32_e32 %0, %1"), "V_MOV_B32_dpp");
}

#[test]
fn a_branch_on_zero_takes_the_condition_that_logic_left() {
    let lines = [
        "%0:sgpr_32 = COPY $sgpr0",
        "%1:sgpr_32 = COPY $sgpr1",
        "%2:sgpr_32 = S_XOR_B32 %0, 5, implicit-def dead $scc",
        "%3:sgpr_32 = S_ANDN2_B32 %2, %1, implicit-def dead $scc",
        "S_CMP_EQ_U32 %3, 0, implicit-def $scc",
        "S_CBRANCH_SCC1 %bb.2, implicit $scc",
        "bb.1:",
        "$sgpr0 = COPY %3",
        "bb.2:",
        "S_ENDPGM 0",
    ];
    assert_becomes("gfx950", &lines, &["S_CBRANCH_SCC0 %bb.2"], "S_CMP");
}

#[test]
fn two_products_are_packed_unless_the_first_is_needed_sooner() {
    let sources = ["%2 = V_RCP_F32_e32 %0", "%3 = V_RCP_F32_e32 %1", "%4 = V_MUL_F32_e32 %0, %2"];
    let [early, second] = ["%5 = V_EXP_F32_e32 %4", "%6 = V_MUL_F32_e32 %0, %3"];
    let rest =
        ["%7 = V_EXP_F32_e32 %6", "%8 = V_OR3_B32_e64 %5, %2, %3", "%9 = V_XOR_B32_e32 %7, %8"];
    let with = |middle: [&str; 2]| rewritten(PLAIN, &[&sources[..], &middle, &rest].concat());
    assert_has(&with([second, early]), "V_PK_MUL_F32");
    assert!(!with([early, second]).contains("V_PK_MUL_F32"));
}

#[test]
fn a_dot_product_does_not_overwrite_an_argument() {
    let lines = ["%2 = V_DOT4C_I32_I8_e32 %0, %1, %1", "%9 = V_EXP_F32_e32 %2"];
    assert_has(&rewritten(PLAIN, &lines), "V_DOT4_I32_I8");
}

#[test]
fn a_mask_is_written_as_an_extension_and_not_as_a_sum() {
    let text = "define i64 @f(i64 %a, i64 %b) {
        %sum = add i64 %a, %b
        %wraps = icmp ult i64 %sum, %b
        %is.large = icmp ugt i64 %sum, -4294967296
        %reduces = or i1 %wraps, %is.large
        %reduced = add i64 %sum, 4294967295
        %r = select i1 %reduces, i64 %reduced, i64 %sum
        ret i64 %r
      }";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    assert_has(&sandbox.run("satsel opt f.ll -t gfx950 --emit llvm", 0).out, "sext i1");
}
