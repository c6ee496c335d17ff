//! What gfx1250 and gfx600 do differently.

use super::compile;
use crate::machine::asm;
use crate::machine::target::tests::target;
use crate::optimize::report::Status;
use crate::read;
use crate::tools::check::{self, AssemblyFile, CheckVerdict};

const WAITS: &str = "s_wait_loadcnt_dscnt 0x0 | s_wait_kmcnt 0x0";

#[track_caller]
fn code(processor: &str, source: &str) -> String {
    let report = compile(target(processor), source).remove(0);
    assert_eq!((report.status, &report.error), (Status::Compiled, &None), "{report:?}");
    report.sequence.join("; ")
}

/// What `check` says of gfx1250's `code`, whose lines `|` separates, for a function of two words.
fn verdict(body: &str, code: &str) -> CheckVerdict {
    let machine = target("gfx1250").load(&[]).unwrap();
    let source = format!("define i32 @f(i32 %a, i32 %b) {{\n{body}\nret i32 %r\n}}");
    let function = read::functions("f.ll", &source).parse(0, &machine).unwrap();
    let listing = format!("f:\n{}\ns_set_pc_i64 s[30:31]\n", code.replace('|', "\n"));
    check::check(&machine, &function, &AssemblyFile::new(listing)).verdict
}

#[test]
fn the_constant_bus_carries_one_value_or_two() {
    let [old, new] = ["gfx600", "gfx1250"].map(|name| target(name).load(&[]).unwrap());
    for (text, on_old, on_new) in [
        ("v_bfi_b32 v0, s0, s0, v0", true, true),
        ("v_bfi_b32 v0, s0, s1, v0", false, true),
        ("v_bfi_b32 v0, 0x1234, s1, 0x1234", false, true),
        ("v_bfi_b32 v0, s0, s1, 0x1234", false, false),
        ("v_bfi_b32 v0, v0, 0x1234, 0x1235", false, false),
        ("v_lshrrev_b64 v[0:1], s0, v[0:1]", false, true),
        ("v_lshrrev_b64 v[0:1], s0, s[2:3]", false, false),
        ("v_pk_add_f32 v[0:1], s[0:1], v[0:1]", false, false),
    ] {
        let is_read = [&old, &new].map(|machine| !asm::parse(machine, text).is_empty());
        assert_eq!(is_read, [on_old, on_new], "{text}");
    }
}

#[test]
fn both_halves_of_a_dual_issue_line_read_before_either_writes() {
    let check = |code| verdict("%r = sub i32 %b, %a", &format!("{WAITS} | {code}"));
    let moves = "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v0 | v_sub_nc_u32 v0, v0, v3";
    assert_eq!(check(moves), CheckVerdict::Proved);
    let stale = "v_dual_mov_b32 v3, v1 :: v_dual_sub_nc_u32 v0, v3, v0";
    assert_eq!(check(stale), CheckVerdict::Differs);
    let exchange = "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0 | v_sub_nc_u32 v0, v0, v1";
    assert_eq!(check(exchange), CheckVerdict::Unsupported);
}

#[test]
fn a_callee_on_gfx1250_waits_for_each_counter() {
    let check = |waits| verdict("%r = or i32 %a, %b", &format!("{waits} | v_or_b32 v0, v0, v1"));
    assert_eq!(check("s_wait_kmcnt 0 | s_wait_dscnt 0 | s_wait_loadcnt 0"), CheckVerdict::Proved);
    assert_eq!(check("s_wait_loadcnt_dscnt 0x0"), CheckVerdict::Differs);
    assert_eq!(check("s_wait_loadcnt_dscnt 0x1 | s_wait_kmcnt 0x0"), CheckVerdict::Differs);
}

#[test]
fn a_mask_of_32_threads_leaves_the_next_register_alone() {
    let body = "%c = icmp ult i32 %a, %b\n%r = select i1 %c, i32 %a, i32 %b";
    let code = "v_cmp_lt_u32 s0, v0, v1 | v_cmp_eq_u32 s1, v0, v1 | s_mov_b32 s1, 7";
    let code = format!("{WAITS} | {code} | v_cndmask_b32 v0, v1, v0, s0");
    assert_eq!(verdict(body, &code), CheckVerdict::Proved);
}

#[test]
fn on_gfx1250_a_short_result_leaves_garbage_above_it() {
    let body = "%s = add i32 %a, %b\n%r = and i32 %s, 65535";
    let code = format!("{WAITS} | v_add_nc_u16 v0, v0, v1");
    assert_eq!(verdict(body, &code), CheckVerdict::Differs);
}

#[test]
fn a_minimum_on_gfx1250_is_one_instruction() {
    for (name, other) in [("minnum", "%b"), ("minimumnum", "%b"), ("minnum", "3.0")] {
        let source = format!(
            "define float @f(float %a, float %b) {{
               %r = call float @llvm.{name}.f32(float %a, float {other})
               ret float %r
             }}"
        );
        let code = code("gfx1250", &source);
        let is_one = code.starts_with("v_min_num_f32") && !code.contains("; ");
        assert!(is_one, "{name} with {other}: {code}");
    }
}

#[test]
fn gfx600_declines_to_pass_halves() {
    let source = "define half @f(half %a) {\n%r = fneg half %a\nret half %r\n}";
    assert_ne!(compile(target("gfx600"), source)[0].status, Status::Compiled);
    assert_eq!(code("gfx1250", source), "v_xor_b32_e32 v0, 0x8000, v0");
}
