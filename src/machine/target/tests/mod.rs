//! What is known is compiled as llc would call it, and the rest is declined by name.

mod generate;
mod llc;

use crate::ir::Function;
use crate::optimize::report::Status;
use crate::optimize::text::Optimized;
use crate::optimize::{Level, Optimizer, Options};
use crate::read;

pub fn target(name: &str) -> super::Target {
    name.parse().unwrap()
}

fn optimizer(target: &str) -> Optimizer {
    let options = Options { level: Level::Quick, ..Options::default() };
    Optimizer::new(target.parse().unwrap(), options).unwrap()
}

fn functions(optimizer: &Optimizer, module: &str) -> Vec<Function> {
    let dump = read::functions("", module);
    (0..dump.entries.len()).map(|index| dump.parse(index, optimizer.machine()).unwrap()).collect()
}

fn optimized(target: &str, module: &str) -> Optimized {
    optimizer(target).optimize_text("test", module).unwrap().remove(0)
}

#[track_caller]
fn assert_code(target: &str, module: &str, expected: &[&str]) {
    let report = optimized(target, module).report;
    assert_eq!(report.status, Status::Compiled, "{:?}", report.notes);
    assert_eq!(report.sequence, expected);
}

#[track_caller]
fn assert_declined(target: &str, module: &str, name: &str) {
    let report = optimized(target, module).report;
    assert_eq!(report.status, Status::Listed, "{module}");
    assert!(report.notes[0].contains(&format!("`{name}`")), "{:?}", report.notes);
}

/// A function that returns its last parameter, `%a`.
fn identity(before: &str, ty: &str, others: &str, after: &str) -> String {
    format!("{before} {ty} @f({others} {ty} %a) {after} {{ ret {ty} %a }}")
}

fn define_for(triple: &str) -> String {
    format!("target triple = \"{triple}\"\ndefine")
}

#[test]
fn what_is_not_known_is_declined_by_name() {
    for (before, others, after, name) in [
        (&*define_for("aarch64_be-linux-gnu"), "", "", "aarch64_be-linux-gnu"),
        (&define_for("aarch64-linux-gnu_ilp32"), "", "", "aarch64-linux-gnu_ilp32"),
        ("target datalayout = \"e-p:32:32\"\ndefine", "", "", "p:32:32"),
        ("define preserve_allcc", "", "", "preserve_allcc"),
        ("define cc 10", "", "", "cc10"),
        ("define available_externally", "", "", "available_externally"),
        ("define noext", "", "", "noext"),
        ("define", "ptr byval(i8) %p,", "", "byval=i8"),
        ("define", "", "\"branch-target-enforcement\"", "branch-target-enforcement"),
        ("define", "fp128 %q,", "", "fp128"),
        ("define", "", "naked", "naked"),
        ("define", "", "\"nounwind\"", "nounwind"),
        ("define", "", "prefix i32 1", "prefix=i32 1"),
        ("define", "", "!dbg !1 !kcfi_type !2", "!kcfi_type"),
        ("define", "", "\"frame-pointer\"=\"all\"", "frame-pointer=all"),
        ("define", "", "\"target-features\"=\"+neon,+call-saved-x9\"", "+call-saved-x9"),
        ("attributes #0 = {\n nounwind\n \"new\"\n}\ndefine", "", "#0", "new"),
        ("$f = comdat largest\ndefine", "", "comdat", "comdat-kind=largest"),
    ] {
        assert_declined("aarch64", &identity(before, "i32", others, after), name);
    }
    let wave32 = identity("define", "i32", "", "\"target-features\"=\"+wavefrontsize32\"");
    assert_declined("gfx950", &wave32, "+wavefrontsize32");
}

#[test]
fn a_dump_for_another_processor_is_compiled_for_ours() {
    let host = "\"target-cpu\"=\"x86-64\" \"target-features\"=\"+sse2\" uwtable";
    let module = identity(&define_for("x86_64-unknown-linux-gnu"), "i64", "i8 %p,", host);
    assert_code("aarch64", &module, &["mov x0, x1"]);
}

#[test]
fn big_endian_lanes_are_given_no_meaning() {
    let module = "target triple = \"aarch64_be-linux-gnu\"
        define i8 @f(i32 %a) {
          %v = bitcast i32 %a to <4 x i8>
          %r = extractelement <4 x i8> %v, i32 0
          ret i8 %r
        }";
    let function = functions(&optimizer("aarch64"), module).remove(0);
    assert!(function.blocks[0].boundaries[0].text.contains("bitcast"));
}

#[test]
fn code_that_an_attribute_forbids_is_not_written() {
    let count = |attributes| {
        format!(
            "define i64 @f(i64 %a) {attributes} {{
               %r = call i64 @llvm.ctpop.i64(i64 %a)
               ret i64 %r
             }}"
        )
    };
    assert!(optimized("aarch64", &count("")).assembly.contains("\tcnt v"));
    assert_declined("aarch64", &count("noimplicitfloat"), "noimplicitfloat");
    let soft = "\"target-features\"=\"-fp-armv8\"";
    assert_declined("aarch64", &count(soft), "-fp-armv8");
    assert_declined("aarch64", &identity("define", "float", "", soft), "-fp-armv8");
    assert_code("aarch64", &identity("define", "i64", "i8 %p,", soft), &["mov x0, x1"]);
}

#[test]
fn no_constant_is_loaded_from_code_that_cannot_be_read() {
    let constant = |feature| {
        format!(
            "define <2 x i64> @f() \"target-features\"=\"{feature}\" {{
               ret <2 x i64> <i64 81985529216486895, i64 1311768467463790321>
             }}"
        )
    };
    assert_declined("aarch64", &constant("+execute-only"), "+execute-only");
    assert!(optimized("aarch64", &constant("+fix-cortex-a53-835769")).assembly.contains("\tldr "));
}

#[test]
fn only_a_lone_argument_pair_is_aligned_and_not_by_apple() {
    let [aligned, packed] = [["mov x0, x2", "mov x1, x3"], ["mov x0, x1", "mov x1, x2"]];
    assert_code("aarch64", &identity("define", "i128", "i32 %p,", ""), &aligned);
    assert_code("aarch64", &identity("define", "[1 x i128]", "i32 %p,", ""), &packed);
    let apple = define_for("arm64-apple-macosx14.0.0");
    assert_code("aarch64", &identity(&apple, "i128", "i32 %p,", ""), &packed);
    let in_result = identity("define", "{i64, i128}", "", "");
    assert_code("aarch64", &in_result, &["mov x1, x2", "mov x2, x3"]);
}

#[test]
fn a_vector_that_is_no_neon_type_is_passed_by_lanes() {
    let after = |vector, ty| identity("define", ty, &format!("{vector} %v,"), "");
    assert_code("aarch64", &after("<3 x double>", "double"), &["mov v0.16b, v3.16b"]);
    assert_code("aarch64", &after("<5 x i32>", "i64"), &["mov x0, x5"]);
}

#[test]
fn gfx900_passes_nothing_in_the_scratch_descriptor() {
    let module = "define i32 @f(i32 inreg %a) { ret i32 %a }";
    assert_code("gfx950", module, &["v_mov_b32_e32 v0, s0"]);
    assert_code("gfx900", module, &["v_mov_b32_e32 v0, s16"]);
}

#[test]
fn a_pixel_shader_always_has_an_interpolant() {
    let shader = |unused| identity("define amdgpu_ps", "float", &"float, ".repeat(unused), "");
    assert_code("gfx950", &shader(6), &[]);
    assert_code("gfx950", &shader(7), &["v_mov_b32_e32 v0, v2"]);
}

#[test]
fn a_function_with_a_number_for_a_name_has_no_symbol() {
    let status =
        |name| optimized("aarch64", &format!("define void @{name}() {{ ret void }}")).report.status;
    assert_eq!([status("0"), status("\"0\"")], [Status::Listed, Status::Compiled]);
}

#[test]
fn what_clang_prints_for_a_struct_of_floats_is_known() {
    let module = "$f = comdat any
        define linkonce_odr dso_local noundef nofpclass(nan inf) float @f(
            ptr noundef nonnull readnone align 4 captures(none) dereferenceable(8) %this,
            [2 x float] alignstack(8) %v) local_unnamed_addr #0 comdat align 2 !dbg !7 {
          %y = extractvalue [2 x float] %v, 1
          ret float %y
        }
        attributes #0 = { mustprogress nounwind memory(none) uwtable vscale_range(1,16) \
          \"frame-pointer\"=\"non-leaf\" \"target-features\"=\"+neon,+sve2,+v9.2a,-fmv\" }";
    assert_code("aarch64", module, &["mov v0.16b, v1.16b"]);
}

#[test]
fn a_shader_under_mesa_takes_its_arguments_from_s2() {
    let shader = |triple| {
        format!("{} amdgpu_cs float @f(float inreg %a) {{ ret float %a }}", define_for(triple))
    };
    assert_code("gfx950", &shader("amdgcn--amdpal"), &["v_mov_b32_e32 v0, s0"]);
    assert_code("gfx950", &shader("amdgcn-mesa-mesa3d"), &["v_mov_b32_e32 v0, s2"]);
}

#[test]
fn a_symbol_has_its_linkage_and_its_platforms_spelling() {
    let text = |before: &str, after| {
        let assembly = optimized("aarch64", &identity(before, "i32", "", after)).assembly;
        assembly.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        text("define linkonce_odr hidden", "comdat align 16"),
        ".section \".text.f\",\"axG\",@progbits,f,comdat .weak f .hidden f .p2align 4 \
         .type f,@function f: ret .size f, .-f .text"
    );
    assert_eq!(text("define internal", ""), ".p2align 2 .type f,@function f: ret .size f, .-f");
    assert_eq!(
        text(&(define_for("arm64-apple-ios") + " weak hidden"), ""),
        ".globl _f .weak_definition _f .private_extern _f .p2align 2 _f: ret"
    );
}

#[test]
fn only_later_gpus_align_pairs_of_vector_registers() {
    let shift = "define i64 @f(i32 %n, i64 %a) {
        %w = zext i32 %n to i64
        %r = shl i64 %a, %w
        ret i64 %r
    }";
    let odd = "v_lshlrev_b64 v[0:1], v0, v[1:2]";
    assert_code("gfx900", shift, &[odd]);
    let is_read = |name: &str, text: &str| {
        !crate::machine::asm::parse(&target(name).load(&[]).unwrap(), text).is_empty()
    };
    assert!(is_read("gfx900", odd) && !is_read("gfx942", odd));
    assert!(is_read("gfx900", "s_not_b64 s[4:5], s[6:7]"));
    assert!(!is_read("gfx900", "s_not_b64 s[4:5], s[5:6]"));
}
