//! `satsel check` on assembly that is right, wrong and beyond it.

use super::*;

/// AArch64 instructions of a user's own.
const MORE: &str = r#"
(instruction "plus {d}, {a}, {b}" :in ((a gpr i32) (b gpr i32)) :out ((d gpr i32 (add a b))))
(instruction "copy {d}, {a}" :in ((a gpr i64)) :out ((d gpr i64 a)))"#;

/// Checks lines of assembly, separated by `|`, and expects the verdict's line to start so.
#[track_caller]
pub(super) fn expect(target: &str, ir: &str, code: &str, start: &str) -> Sandbox {
    let prologue = if target == "aarch64" { "" } else { "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)" };
    expect_after(prologue, target, ir, code, start)
}

/// The same, with `prologue` on the label's line.
#[track_caller]
fn expect_after(prologue: &str, target: &str, ir: &str, code: &str, start: &str) -> Sandbox {
    let end = if target == "aarch64" { "ret" } else { "s_setpc_b64 s[30:31]" };
    let assembly = format!("f: {prologue}\n{}\n{end}\n", code.replace('|', "\n"));
    let sandbox = Sandbox::with(&[("f.ll", ir), ("f.s", &assembly), ("more", MORE)]);
    let more = if target == "aarch64" { "--rules more" } else { "" };
    let line = format!("satsel check f.ll f.s --target {target} --report r.json {more}");
    let said = sandbox
        .run(&line, (!["proved", "tested"].iter().any(|it| start.starts_with(it))).into())
        .out;
    assert!(said.starts_with(&format!("f: {start}")), "{said}");
    sandbox
}

#[test]
fn right_code_is_proved() {
    expect("aarch64", &function("f", "add"), "copy x8, x1 | plus w0, w0, w8", "proved");
    expect("gfx950", &function("f", "sub"), "s_waitcnt 0 | V_SUB_U32 V0, V0, V1", "proved");
}

#[test]
fn wrong_code_gets_inputs_on_which_it_is_wrong() {
    let sandbox =
        expect("gfx950", &function("f", "add"), "v_or_b32 v0, v0, v1", "differs: with %a = ");
    let found = &sandbox.json("r.json")["functions"][0]["counterexample"];
    let number = |value: &Value| u32::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap();
    let [a, b] = [0, 1].map(|index| number(&found["inputs"][index]["value"]));
    assert_eq!([number(&found["expected"]), number(&found["got"])], [a.wrapping_add(b), a | b]);
}

#[test]
fn an_unknown_instruction_is_named() {
    expect(
        "aarch64",
        &function("f", "add"),
        "ldxr w0, [x0]",
        "unsupported: `ldxr w0, [x0]` (line 2)",
    );
    expect("aarch64", &function("f", "add"), ".inst 0", "unsupported: `.inst");
}

#[test]
fn a_callee_saved_register_must_be_restored() {
    let (ir, work) = (function("f", "add"), "plus w19, w0, w1 | copy x0, x19");
    expect("aarch64", &ir, work, "differs: `plus w19, w0, w1` (line 2) overwrites");
    expect("aarch64", &ir, &format!("copy x9, x19 | {work} | copy x19, x9"), "proved");
    expect("gfx950", &ir, "v_add_u32 v40, v0, v1 | v_mov_b32 v0, v40", "differs");
}

#[test]
fn a_missing_wait_state_is_a_difference_where_the_processor_needs_it() {
    let ir = "define i32 @f(i32 %a, i32 %b, i32 %c) {
                %is = icmp eq i32 %a, %b
                %r = select i1 %is, i32 %c, i32 %a
                ret i32 %r
              }";
    let code = |wait| format!("v_cmp_eq_u32 vcc, v0, v1 | {wait} | v_cndmask_b32 v0, v0, v2, vcc");
    expect("gfx950", ir, &code("s_nop 1"), "proved");
    expect(
        "gfx950",
        ir,
        &code("s_nop 0"),
        "differs: `v_cndmask_b32 v0, v0, v2, vcc` (line 4) lacks 1",
    );
    expect("gfx900", ir, &code(""), "proved");
}

#[test]
fn one_threads_value_does_not_stand_for_all() {
    let code = "v_readfirstlane_b32 s0, v1 | s_nop 4 | v_add_u32 v0, s0, v0";
    expect("gfx950", &function("f", "add"), code, "unsupported: `v_readfirstlane_b32 s0, v1`");
}

#[test]
fn one_threads_value_does_not_restore_a_register_for_all() {
    let code = "v_readfirstlane_b32 s0, v40 | s_nop 4 | v_mov_b32 v40, s0 | v_add_u32 v0, v0, v1";
    expect("gfx950", &function("f", "add"), code, "unsupported: `v_readfirstlane_b32 s0, v40`");
}

#[test]
fn a_callee_must_first_wait_for_every_counter() {
    let (ir, add) = (function("f", "add"), "v_add_u32 v0, v0, v1");
    let late = "differs: `v_add_u32 v0, v0, v1` (line 2) lacks `s_waitcnt";
    for prologue in ["", "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(1)", "s_waitcnt 0x4000"] {
        expect_after(prologue, "gfx950", &ir, &format!("{add} | s_waitcnt 0"), late);
    }
    expect_after("s_waitcnt 0", "gfx950", &ir, add, "proved");
    let in_two = format!("s_waitcnt lgkmcnt(0) & expcnt(0) | {add}");
    expect_after("s_waitcnt vmcnt(0)", "gfx950", &ir, &in_two, "proved");
    let same = "define i32 @f(i32 %a) { ret i32 %a }";
    expect_after("", "gfx950", same, "", "differs: the return lacks");
}

#[test]
fn the_scratch_descriptor_of_gfx900_is_the_callers() {
    let (ir, code) = (function("f", "add"), "s_mov_b32 s3, 0 | v_add_u32 v0, v0, v1");
    expect("gfx900", &ir, code, "differs: `s_mov_b32 s3, 0` (line 2) overwrites");
    expect("gfx950", &ir, code, "proved");
}

#[test]
fn numbers_are_read_as_an_assembler_reads_them() {
    let ir = "define i32 @f(i32 %a) { %r = add i32 %a, 8\n ret i32 %r }";
    for eight in ["8", "010", "0x8", "0X08", "0b1000"] {
        expect("aarch64", ir, &format!("add w0, w0, #{eight}"), "proved");
    }
    for unknown in ["08", "4+4", "8h", "0x+8"] {
        expect("aarch64", ir, &format!("add w0, w0, #{unknown}"), "unsupported");
    }
}

#[test]
fn other_spellings_are_read_with_their_values() {
    let ir = |body| format!("define i32 @f(i32 %a, i32 %b) {{ {body}\n ret i32 %r }}");
    let below = "%c = icmp ult i32 %a, %b\n %r = zext i1 %c to i32";
    for (body, right, wrong) in [
        ("%r = add i32 %a, 8192", "hint 34 | add w0, w0, 8192", "add w0, w0, 4096"),
        ("%r = add i32 %a, -3", "add w0,w0,#-3", "sub w0, w0, -3"),
        ("%r = add i32 %a, %b", "add w0, w0, w1, lsl 0", "add w0, w0, w1, lsl 1"),
        ("%r = and i32 %a, 255", "bti c | uxtb w0, w0", "uxth w0, w0"),
        (below, "cmp w0, w1 | cset w0, cc", "cmp w0, w1 | cset w0, cs"),
        ("%r = or i32 %b, 0", "ins v0.s[2], w1 | umov w0, v0.s[2]", "umov w0, v0.s[2]"),
        ("%r = or i32 0, 65536", "mov w0, 0 | movk w0, 1, lsl 0x10", "mov w0, 0 | movk w0, 1"),
    ] {
        expect("aarch64", &ir(body), right, "proved");
        expect("aarch64", &ir(body), wrong, "differs");
    }
    expect("aarch64", &ir("%r = add i32 %a, 4097"), "add w0, w0, 4097", "unsupported");
}

#[test]
#[ignore = "needs LLVM 22 and GCC for AArch64"]
fn gcc_and_both_disassemblers_are_read() {
    let source = "typedef unsigned words __attribute__((vector_size(16)));
        unsigned mix(unsigned a) { return (a ^ a >> 11) * 0x12345679 + 0x5000; }
        unsigned long carry(unsigned long a, unsigned long b) { return a + b < a; }
        int first(const int *p) { return p ? *p : -1; }
        unsigned lane(words v) { return v[2]; }
        words invert(words v) { return ~v; }";
    let sandbox = Sandbox::with(&[("f.c", source)]);
    let proves_all = |listing: &str| {
        sandbox.write("f.txt", sandbox.run(listing, 0).out);
        assert_has(&sandbox.run("satsel check f.ll f.txt", 0).err, "5 proved");
    };
    sandbox.run("clang-22 --target=aarch64-linux-gnu -O2 -S -emit-llvm f.c", 0);
    sandbox.run("aarch64-linux-gnu-gcc -O2 -g -mbranch-protection=bti -c f.c", 0);
    proves_all("aarch64-linux-gnu-gcc -O2 -mbranch-protection=bti -S f.c -o -");
    for objdump in ["aarch64-linux-gnu-objdump", "llvm-objdump-22"] {
        for flags in ["-d", "-drS", "-dl --no-show-raw-insn"] {
            proves_all(&format!("{objdump} {flags} f.o"));
        }
    }
    sandbox.write("f.c", source.replace("return p ? *p : -1;", "return -1;"));
    sandbox
        .run("clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx950 -nogpulib -O2 -S -emit-llvm f.c", 0);
    sandbox.run("llc-22 -mcpu=gfx950 -filetype=obj f.ll", 0);
    proves_all("llvm-objdump-22 -dr f.o");
}

#[test]
fn what_a_function_forbids_is_not_proved() {
    let ir = |attributes| format!("define i32 @f(i32 %a) {attributes} {{ ret i32 %a }}");
    let (neon, x18) = ("fmov s0, w0 | fmov w0, s0", "copy x18, x0");
    expect("aarch64", &ir(""), &format!("{neon} | {x18}"), "proved");
    let forbidden = "unsupported: `fmov s0, w0` (line 2) uses an instruction that `-neon` forbids";
    expect("aarch64", &ir(r#""target-features"="-neon""#), neon, forbidden);
    let android = format!("target triple = \"aarch64-linux-android\"\n{}", ir(""));
    expect("aarch64", &android, x18, "unsupported: `copy x18, x0` (line 2) uses a register");
}

#[test]
fn an_extension_reaches_the_last_of_several_registers() {
    let ir =
        |how| format!("define i128 @f(i96 {how} %a) {{ %r = zext i96 %a to i128\n ret i128 %r }}");
    expect("aarch64", &ir("zeroext"), "", "proved");
    expect("aarch64", &ir("signext"), "", "differs");
}

#[test]
fn inserting_a_low_lane_keeps_the_high_ones() {
    let ir = "define <4 x i32> @f(<4 x i32> %v, i32 %x) {
                %r = insertelement <4 x i32> %v, i32 %x, i32 0
                ret <4 x i32> %r
              }";
    expect("aarch64", ir, "mov v0.s[0], w0", "proved");
    expect("aarch64", ir, "mov v0.s[1], w0", "differs");
}

#[test]
fn what_opt_writes_is_proved() {
    let ir = ["add", "mul", "lshr"].map(|operator| function(operator, operator)).concat();
    let sandbox = Sandbox::with(&[("f.ll", &ir)]);
    for target in ["gfx950", "aarch64"] {
        sandbox.run(&format!("satsel opt f.ll -t {target} -o f.s"), 0);
        assert_has(&sandbox.run(&format!("satsel check f.ll f.s -t {target}"), 0).err, "3 proved");
    }
}

#[test]
fn a_reason_spells_out_control_characters() {
    let reason = "unsupported: `\\u{1b}[33mnop` (line 2)";
    expect("aarch64", &function("f", "add"), "\x1b[33mnop", reason);
}

#[test]
fn ir_is_recognized_as_the_second_side_by_its_content() {
    let before = function("f", "add") + &function("g", "add") + &function("h", "add");
    let after = function("g", "or") + &function("f", "add");
    let sandbox = Sandbox::with(&[("f.ll", &before), ("after.s", &after)]);
    sandbox.run("satsel check f.ll after.s --target aarch64 --function f", 0);
    let said = sandbox.run("satsel check f.ll after.s --target aarch64 --report r.json", 1).out;
    let wanted = "f: proved\ng: differs: with %a = 0x1, %b = 0x1, expected 0x2 and got 0x1\n\
                  h: unsupported: the second file does not define it\n";
    assert_eq!(said, wanted);
    let input = &sandbox.json("r.json")["functions"][1]["counterexample"]["inputs"][0];
    assert_eq!(input.to_string(), r#"{"parameter":"%a","value":"0x1"}"#);
}
