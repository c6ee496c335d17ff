//! `opt --emit llvm`.

use super::*;

fn rewritten(target: &str, text: &str) -> String {
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    sandbox.run(&format!("satsel opt f.ll -t {target} --emit llvm --verify require"), 0).out
}

const PARITY: &str = "; A comment.
define void @f(ptr %p, i32 %a, i32 %b,   i32 %satsel.1) !dbg !1 {
entry:
\t%x = xor i32 %a, %b, !dbg !2
\t  #dbg_value(i32 %x, !3, !DIExpression(), !2)
\t%y = xor i32 %x, %satsel.1, !dbg !4 ; stays
\tstore   i32 %y, ptr %p, some-word-of-a-later-llvm
\tret void
}
";

#[test]
fn only_the_statements_that_change_are_touched() {
    let expected = "; A comment.
define void @f(ptr %p, i32 %a, i32 %b,   i32 %satsel.1) !dbg !1 {
entry:
\t  #dbg_value(i32 poison, !3, !DIExpression(), !2)
\t%y = call i32 @llvm.amdgcn.bitop3.i32(i32 %a, i32 %b, i32 %satsel.1, i32 150), !dbg !4 ; stays
\tstore   i32 %y, ptr %p, some-word-of-a-later-llvm
\tret void
}

declare i32 @llvm.amdgcn.bitop3.i32(i32, i32, i32, i32)
";
    assert_eq!(rewritten("gfx950", PARITY), expected);
    assert_eq!(rewritten("gfx950", &PARITY.replace('\n', "\r\n")), expected.replace('\n', "\r\n"));
    assert_eq!(rewritten("gfx950", expected), expected);
    assert_eq!(rewritten("aarch64", PARITY), PARITY);
}

#[test]
fn an_intrinsic_is_declared_once() {
    let twice = format!("{PARITY}{}", PARITY.replace("@f", "@g"));
    assert_eq!(rewritten("gfx950", &twice).matches("declare").count(), 1);
    let declared = format!("{PARITY}declare i32 @llvm.amdgcn.bitop3.i32(i32, i32, i32, i32) #0\n");
    assert_eq!(rewritten("gfx950", &declared).matches("declare").count(), 1);
}

#[test]
fn a_function_that_may_not_have_an_instruction_does_not_get_it() {
    for attribute in ["optnone", r#""target-cpu"="gfx90a""#, r#""target-features"="-bitop3-insts""#]
    {
        let text = PARITY.replace("!dbg !1", attribute);
        assert_eq!(rewritten("gfx950", &text), text, "{attribute}");
    }
    let ordered = PARITY.replace("ret void\n", "ret void\nuselistorder i32 %a, { 1, 0 }\n");
    assert_eq!(rewritten("gfx950", &ordered), ordered);
}

#[test]
fn what_a_select_kept_from_the_result_is_frozen() {
    let text = "define i1 @f(i1 %satsel.1, i1 ATTRIBUTE %b) {
      %r = select i1 %satsel.1, i1 %b, i1 false
      ret i1 %r\n}\n";
    let open = rewritten("gfx950", &text.replace("ATTRIBUTE", ""));
    assert_has(&open, "= freeze i1 %b");
    assert_has(&open, "%satsel..1 = ");
    let defined = rewritten("gfx950", &text.replace("ATTRIBUTE", "noundef"));
    assert!(!defined.contains("select") && !defined.contains("freeze"), "{defined}");
}

#[test]
fn nothing_is_known_of_frozen_poison() {
    let text = "define i32 @f(i32 ATTRIBUTE %a, i32 %b, i32 %c) {
      %low = and i32 %a, 15
      %frozen = freeze i32 %low
      %n = urem i32 %frozen, 1000
      ret i32 %n\n}\n";
    assert!(!rewritten("aarch64", &text.replace("ATTRIBUTE", "noundef")).contains("urem"));
    let open = rewritten("aarch64", &text.replace("ATTRIBUTE", ""));
    assert!(open.contains("1000"), "{open}");
}

#[test]
fn an_extension_sinks_to_its_users_but_not_into_a_loop() {
    let text = "define void @f(<8 x i8> %a, ptr %p, i1 %c) {
    entry:
      %wide = zext <8 x i8> %a to <8 x i16>
      br i1 %c, label %work, label %end
    work:
      %x = load <8 x i16>, ptr %p
      %sum = add <8 x i16> %x, %wide
      store <8 x i16> %sum, ptr %p
      br i1 %c, label %NEXT, label %end
    end:
      ret void\n}\n";
    let sunk = rewritten("aarch64", &text.replace("NEXT", "end"));
    assert_has(&sunk, "ptr %p\n      %satsel.1 = zext <8 x i8> %a to <8 x i16>\n      %sum");
    assert!(!sunk.contains("%wide"), "{sunk}");
    let looping = text.replace("NEXT", "work");
    assert_eq!(rewritten("aarch64", &looping), looping);
}

#[test]
fn uniform_work_in_a_loop_stays_on_the_scalar_unit() {
    let text = "define amdgpu_kernel void @f(ptr %p, i32 %a, i32 %b) {
    entry:
      br label %loop
    loop:
      %i = phi i32 [ 0, %entry ], [ %y, %loop ]
      %x = xor i32 %i, %a
      %y = xor i32 %x, %b
      store volatile i32 %y, ptr %p
      br label %loop\n}\n";
    assert_eq!(rewritten("gfx950", text), text);
    assert_has(&rewritten("gfx950", &text.replace("amdgpu_kernel", "")), "bitop3");
}

#[test]
fn a_function_that_cannot_be_read_is_written_as_it_was() {
    let broken = "define i32 @broken() {\n  ret i32 %nothing\n}\n";
    let sandbox = Sandbox::with(&[("in/a.ll", &format!("{broken}{PARITY}")), ("in/b.ll", PARITY)]);
    let ran = sandbox.run("satsel opt in -t gfx950 --emit llvm -o out --report r.json", 1);
    assert_has(&ran.err, "`%nothing` is not defined");
    assert_eq!(sandbox.read("out/a.ll"), broken.to_owned() + &sandbox.read("out/b.ll"));
    assert_eq!(sandbox.column("r.json", "verdict"), ["proved"; 2]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn llc_makes_shorter_code_of_the_examples() {
    let sandbox = Sandbox::with(&[("f.ll", include_str!("../../examples/sha256.ll"))]);
    sandbox.run("satsel opt f.ll -t gfx950 --emit llvm -o new.ll", 0);
    let [old, new] = ["f.ll", "new.ll"].map(|file| {
        let code = sandbox.run(&format!("llc-22 -O3 -mcpu=gfx950 {file} -o -"), 0).out;
        code.matches("\n\tv_").count()
    });
    assert!(new * 10 < old * 9, "{new} instructions for {old}");
}

#[test]
fn logic_on_stored_booleans_needs_no_lane_mask() {
    let text = "define i1 @f(i8 noundef %a, i1 %b) {
  %c = trunc nuw i8 %a to i1
  %r = and i1 %b, %c
  ret i1 %r
}
";
    assert_has(&rewritten("gfx950", text), "and i32");
    assert_eq!(rewritten("aarch64", text), text);
}

#[test]
fn a_comparison_of_several_registers_is_read_piece_by_piece() {
    for (lanes, bits) in [(32, 8), (64, 8), (32, 16)] {
        let ty = format!("<{lanes} x i{bits}>");
        let text = format!(
            "define i{lanes} @f({ty} %a, {ty} %b) {{
  %less = icmp ult {ty} %a, %b
  %r = bitcast <{lanes} x i1> %less to i{lanes}
  ret i{lanes} %r
}}
"
        );
        let new = rewritten("aarch64", &text);
        assert!(new.contains(&format!("shufflevector {ty}")) && new.contains("neon.addp"), "{new}");
    }
}

#[test]
fn a_narrowed_division_never_divides_by_zero() {
    let module = "define i64 @f(i32 %a, i64 %b) {
  %wide = sext i32 %a to i64
  %r = srem i64 %wide, %b
  ret i64 %r
}";
    let sandbox = Sandbox::with(&[("f.ll", module)]);
    let text = sandbox.run("satsel opt f.ll --target gfx950 --emit llvm", 0).out;
    assert!(!text.contains("srem"), "{text}");
    assert_has(&text, "urem i32");
    assert_has(&text, "@llvm.umax.i32(");
}
