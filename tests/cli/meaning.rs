//! What LLVM's undef, NaNs, flags and promises allow, in `opt` and in `check` alike.

use super::*;

/// The verdict on AArch64 instructions, separated by `|`, for the function `f`.
fn verdict(ir: &str, code: &str) -> String {
    let assembly = format!("f:\n{}\nret\n", code.replace('|', "\n"));
    let sandbox = Sandbox::with(&[("f.ll", ir), ("f.s", &assembly)]);
    sandbox.command("satsel check f.ll f.s -t aarch64 --report r.json").output().unwrap();
    sandbox.column("r.json", "verdict").concat()
}

/// The instructions that `opt` gives for `f`, which it must prove.
fn proved(target: &str, ir: &str) -> String {
    let sandbox = Sandbox::with(&[("f.ll", ir)]);
    sandbox.run(&format!("satsel opt f.ll -t {target} --verify require --report r.json"), 0);
    let function = &sandbox.json("r.json")["functions"][0];
    assert_eq!(function["status"], "compiled");
    let lines = function["sequence"].as_array().unwrap().iter();
    lines.map(|line| line.as_str().unwrap()).collect::<Vec<_>>().join("|")
}

#[test]
fn a_value_computed_from_undef_is_computed() {
    let ir = "define i32 @f(i32 %a, i32 %b) {
      %zero = and i32 undef, 0
      %r = or i32 %zero, %b
      ret i32 %r
    }";
    assert_eq!(proved("aarch64", ir), "mov x0, x1");
    assert_eq!(verdict(ir, ""), "differs");
    let lanes = "define <2 x i32> @f(<2 x i32> %a, <2 x i32> %b) {
      %v = and <2 x i32> %b, <i32 -1, i32 undef>
      %r = and <2 x i32> %v, <i32 -1, i32 0>
      ret <2 x i32> %r
    }";
    assert_eq!(proved("gfx950", lanes), "v_mov_b32_e32 v1, 0|v_mov_b32_e32 v0, v2");
}

#[test]
fn an_undef_lane_of_a_result_takes_no_instruction() {
    let ir = "define <2 x i32> @f(i32 %a) {
      %r = insertelement <2 x i32> undef, i32 %a, i32 0
      ret <2 x i32> %r
    }";
    assert_eq!(proved("gfx950", ir), "");
}

#[test]
fn a_frozen_shift_is_one_instruction() {
    for (ty, register) in [("i32", 'w'), ("i64", 'x')] {
        let ir = format!(
            "define {ty} @f({ty} %a, {ty} %n) {{
               %s = ashr {ty} %a, %n
               %r = freeze {ty} %s
               ret {ty} %r
             }}"
        );
        assert_eq!(proved("aarch64", &ir), format!("asr {register}0, {register}0, {register}1"));
    }
}

#[test]
fn a_product_and_its_negation_are_one_nan() {
    let ir = "define <2 x float> @f(float %a) {
      %m = fmul float %a, 4.0
      %n = fneg float %m
      %low = insertelement <2 x float> poison, float %m, i32 0
      %r = insertelement <2 x float> %low, float %n, i32 1
      ret <2 x float> %r
    }";
    assert_eq!(proved("gfx950", ir).matches("mul").count(), 1);
}

#[test]
fn a_nan_made_of_constants_has_any_bits() {
    let ir = "define float @f() {\n ret float 0x7FF8000000000000\n}";
    assert_eq!(verdict(ir, "mov w8, #-1|fmov s0, w8|fadd s0, s0, s0"), "differs");
}

#[test]
fn an_assumption_is_honoured_and_used() {
    let ir = |assumption: &str| {
        format!(
            "define i32 @f(i32 %a) {{
               %small = icmp ult i32 %a, 256
               {assumption}
               %r = and i32 %a, 255
               ret i32 %r
             }}"
        )
    };
    let assumed = ir("call void @llvm.assume(i1 %small)");
    assert_eq!([verdict(&assumed, ""), verdict(&ir(""), "")], ["proved", "differs"]);
    assert_eq!(proved("aarch64", &assumed), "");
}

#[test]
fn promises_about_pointers_are_honoured() {
    let is_null = "%r = icmp eq ptr %p, null";
    let is_odd = "%bits = ptrtoint ptr %p to i64\n %r = trunc i64 %bits to i1";
    let bundle = |tag| format!("call void @llvm.assume(i1 true) [{tag}]\n {is_odd}");
    let wraps =
        |flag| format!("%q = getelementptr {flag} i8, ptr %p, i64 4\n %r = icmp ult ptr %q, %p");
    let falls = "%q = getelementptr inbounds i8, ptr %p, i64 -4\n %r = icmp ult ptr %q, %p";
    for (attribute, option, body, wanted) in [
        ("nonnull", "", is_null, "proved"),
        ("noundef nonnull", "", is_null, "proved"),
        ("dereferenceable(1)", "", is_null, "proved"),
        ("dereferenceable(1)", "null_pointer_is_valid", is_null, "differs"),
        ("dereferenceable_or_null(1)", "", is_null, "differs"),
        ("align 2", "", is_odd, "proved"),
        ("align 1", "", is_odd, "differs"),
        ("", "", &bundle(r#""align"(ptr %p, i64 2)"#), "proved"),
        ("", "", &bundle(r#""align"(ptr %p, i64 2, i64 1)"#), "differs"),
        ("", "", &wraps("inbounds"), "proved"),
        ("", "", &wraps("nusw"), "proved"),
        ("", "", &wraps(""), "differs"),
        ("", "", falls, "differs"),
    ] {
        let ir = format!("define i1 @f(ptr {attribute} %p) {option} {{\n {body}\n ret i1 %r\n}}");
        assert_eq!(verdict(&ir, "mov w0, #0"), wanted, "{ir}");
    }
}

#[test]
fn promises_about_floats_are_honoured() {
    for (attribute, option, wanted) in [
        ("nofpclass(nan)", "", "proved"),
        ("noundef nofpclass(snan qnan inf)", "", "proved"),
        ("nofpclass(qnan)", "", "differs"),
        ("", r#""no-nans-fp-math"="true""#, "proved"),
        ("", r#""no-nans-fp-math"="false""#, "differs"),
        ("", r#""no-infs-fp-math"="true""#, "differs"),
    ] {
        let ir = format!(
            "define i1 @f(float {attribute} %x) {option} {{
               %r = fcmp uno float %x, %x
               ret i1 %r
             }}"
        );
        assert_eq!(verdict(&ir, "mov w0, #0"), wanted, "{ir}");
    }
}

#[test]
fn fpmath_allows_an_error_of_its_size() {
    let ir = "define float @f(float %x) {
      %r = fdiv float %x, 5.0, !fpmath !0
      ret float %r
    }
    !0 = !{float 2.5}";
    let product =
        |low| format!("mov w8, #{low}|movk w8, #0x3e4c, lsl #16|fmov s1, w8|fmul s0, s0, s1");
    assert_eq!([0xcccd, 0xcd00].map(|low| verdict(ir, &product(low))), ["tested", "differs"]);
}

#[test]
fn a_rounding_out_of_range_gives_any_integer() {
    let ir = "define i32 @f(float %x) {
      %r = call i32 @llvm.lround.i32.f32(float %x)
      ret i32 %r
    }";
    assert_eq!([verdict(ir, "fcvtas x0, s0"), verdict(ir, "fcvtzs w0, s0")], ["proved", "differs"]);
}
