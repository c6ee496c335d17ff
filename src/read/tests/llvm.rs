//! LLVM IR: what instructions compute, and what becomes of the rest.

use super::{boundaries, named, read, used_bits};
use crate::ir::{ElementKind, Extension, Flags, Function, Op};

/// A function of `%a`, `%b` and `%c` that returns `%r`, and must be wholly pure.
fn pure(result: &str, parameters: &[&str], body: &str) -> Function {
    let parameters = parameters.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}"));
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    let function =
        read(&format!("define {result} @f({parameters}) {{\n{body}\nret {result} %r\n}}"));
    assert!(function.is_straight_line(), "{:?}", boundaries(&function));
    function
}

/// A result type, parameter types, a body, the parameters' pieces and the result's pieces.
type Case = (&'static str, &'static [&'static str], &'static str, &'static [u128], &'static [u128]);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("i128", &["i128"], "%r = add i128 %a, -18446744073709551616", &[1 << 65], &[1 << 64]),
    ("i1", &["i7", "i7"], "%r = icmp sge i7 %a, %b", &[1, 0x7f], &[1]),
    ("i1", &["float"], "%r = fcmp ugt float %a, 1.0", &[0x7fc0_0000], &[1]),
    ("i1", &["float"], "%r = fcmp ule float %a, 1.0", &[0x4000_0000], &[0]),
    ("float", &[], "%r = fneg float 0x7FF4000000000000", &[], &[0xffa0_0000]),
    ("half", &["half"], "%r = fmul half %a, -2.500000e+00", &[0x4000], &[0xc500]),
    ("bfloat", &["bfloat"], "%r = fadd bfloat %a, 0xR3F80", &[0x4000], &[0x4040]),
    ("bfloat", &["i32"], "%r = uitofp i32 %a to bfloat", &[0x4040_0001], &[0x4e81]),
    ("i8", &["i32", "i32"], "%r = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %b)", &[1 << 31, 0], &[255]),
    ("i8", &["float"], "%r = call i8 @llvm.fptosi.sat.i8.f32(float %a)", &[0x4400_0000], &[127]),
    ("i8", &["i8"], "%r = call i8 @llvm.sshl.sat.i8(i8 %a, i8 2)", &[0xc0], &[0x80]),
    ("i8", &["i8"], "%r = call i8 @llvm.mock.not.i8(i8 noundef %a)", &[1], &[254]),
    ("half", &["half"], "%r = call half @llvm.minimumnum.f16(half %a, half 1.0)", &[0x7d00], &[0x3c00]),
    ("{i8, i1}", &["i8"], "%r = call {i8, i1} @llvm.usub.with.overflow.i8(i8 %a, i8 2)", &[1], &[255, 1]),
    ("i8", &["<3 x i8>"], "%r = call i8 @llvm.vector.reduce.mul.v3i8(<3 x i8> %a)", &[0x02_0305], &[30]),
    ("i64", &["<5 x i64>"], "%r = call i64 @llvm.vector.reduce.add.v5i64(<5 x i64> %a)",
        &[1 << 64 | 2, 4 << 64 | 8, 16], &[31]),
    ("<1 x i8>", &["i8"], "%r = insertelement <1 x i8> poison, i8 %a, i64 0", &[7], &[7]),
    ("i8", &["<4 x i8>", "i1"], "%r = extractelement <4 x i8> %a, i1 %b", &[0x0403_0201, 1], &[2]),
    ("<4 x i1>", &["<4 x i1>", "i64"], "%r = insertelement <4 x i1> %a, i1 true, i64 %b", &[1, 2], &[5]),
    ("<2 x i8>", &["i1", "<2 x i8>"], "%r = select i1 %a, <2 x i8> splat (i8 3), <2 x i8> %b", &[1, 0], &[0x303]),
    ("<8 x i8>", &["<8 x i8>"],
        "%w = sext <8 x i8> %a to <8 x i32> %s = lshr <8 x i32> %w, splat (i32 4)
         %r = trunc <8 x i32> %s to <8 x i8>", &[0x8070_6050_4030_2010], &[0xf807_0605_0403_0201]),
    ("<3 x i8>", &["<3 x i64>"], "%r = trunc <3 x i64> %a to <3 x i8>", &[2 << 64 | 1, 3], &[0x03_0201]),
    ("<4 x i64>", &["<8 x i32>"], "%r = bitcast <8 x i32> %a to <4 x i64>", &[5, 6], &[5, 6]),
    ("{i8, [2 x i8]}", &["i8"], "%r = insertvalue {i8, [2 x i8]} {i8 1, [2 x i8] [i8 2, i8 3]}, i8 %a, 1, 1",
        &[9], &[1, 2, 9]),
    ("ptr", &["ptr", "i8"], "%r = getelementptr inbounds {i8, [3 x i32], i64}, ptr %a, i64 2, i32 1, i8 %b",
        &[100, 255], &[148]),
    ("ptr", &["ptr"], "%r = getelementptr <{i8, <3 x i16>}>, ptr %a, i64 -1, i32 1", &[100], &[92]),
    ("i64", &["i8 addrspace(3)*"], "%r = ptrtoint i8 addrspace(3)* %a to i64", &[u128::MAX], &[0xffff_ffff]),
];

#[test]
fn instructions_compute_what_llvm_says() {
    for &(result, parameters, body, inputs, expected) in CASES {
        assert_eq!(used_bits(&pure(result, parameters, body), inputs), expected, "{body}");
    }
}

#[test]
fn every_test_of_a_float_class_is_right() {
    let in_mask_order = [0x7dff, 0x7e00, 0xfc00, 0x8400, 0x83ff, 0x8000, 0, 1, 0x7bff, 0x7c00];
    for classes in 0..1024 {
        let body = format!("%r = call i1 @llvm.is.fpclass.f16(half %a, i32 {classes})");
        let function = pure("i1", &["half"], &body);
        for (class, bits) in in_mask_order.into_iter().enumerate().chain([(0, 0xfc01), (1, 0xffff)])
        {
            assert_eq!(used_bits(&function, &[bits]), [classes >> class & 1], "{body} {bits:x}");
        }
    }
}

#[test]
fn shuffles_of_any_length_pick_the_right_lanes() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = |lanes: &[u128]| -> Vec<u128> {
        let pack = |piece: &[u128]| piece.iter().rev().fold(0, |all, lane| all << 32 | lane);
        lanes.chunks(4).map(pack).collect()
    };
    for _ in 0..1000 {
        let (from, to) = (random.u128(1..10), random.u128(1..10));
        let (start, stride) = (random.u128(..20), random.u128(..4));
        let indexes: Vec<_> = (0..to).map(|i| (start + i * stride) % (2 * from)).collect();
        let mask =
            indexes.iter().map(|index| format!("i32 {index}")).collect::<Vec<_>>().join(", ");
        let [source, result] = [from, to].map(|lanes| format!("<{lanes} x i32>"));
        let body = format!("%r = shufflevector {source} %a, {source} %b, {result} <{mask}>");
        let inputs = [0..from, from..2 * from].map(|lanes| pieces(&Vec::from_iter(lanes))).concat();
        let function = pure(&result, &[&source, &source], &body);
        assert_eq!(used_bits(&function, &inputs), pieces(&indexes), "{body}");
    }
}

#[test]
fn what_the_source_leaves_undefined_is_recorded() {
    let cases = [
        ("%r = shl nuw i8 %a, 1", Op::Shl, Flags::NUW | Flags::PARTIAL),
        ("%r = xor i8 %a, %a", Op::SelfXor, Flags::empty()),
        ("%r = fptoui half %b to i8", Op::FpToUi, Flags::PARTIAL),
        ("%r = call i8 @llvm.ctlz.i8(i8 %a, i1 false)", Op::Ctlz, Flags::empty()),
        (
            "%r = call noundef i8 @llvm.abs.i8(i8 %a, i1 true)",
            Op::Abs,
            Flags::PARTIAL | Flags::NOUNDEF,
        ),
        ("%r = call range(i8 0, 9) i8 @llvm.ctpop.i8(i8 %a)", Op::PoisonUnless, Flags::empty()),
        ("%r = load i8, ptr null, !noundef !{}", Op::Input, Flags::NOUNDEF),
        ("%r = extractelement <2 x i8> %c, i8 %a", Op::PoisonUnless, Flags::empty()),
        ("%r = extractelement <2 x i8> %c, i8 2", Op::Poison, Flags::empty()),
        (
            "%r = shufflevector <2 x i8> %c, <2 x i8> %c, <2 x i32> <i32 1, i32 undef>",
            Op::PoisonUnless,
            Flags::empty(),
        ),
        (
            "%r = call nnan half @llvm.fmuladd.f16(half %b, half %b, half %b)",
            Op::Fma,
            Flags::NO_NAN | Flags::UNFUSED,
        ),
        ("%r = call half @llvm.minnum.f16(half %b, half 0.0)", Op::MinNum, Flags::empty()),
    ];
    for (body, op, flags) in cases {
        let function =
            read(&format!("define void @f(i8 %a, half %b, <2 x i8> %c) {{ {body} ret void }}"));
        let node = function.dag[named(&function, "%r")];
        assert_eq!((node.op, node.flags), (op, flags), "{body}");
    }
}

#[test]
fn a_range_is_a_fact_only_of_a_noundef_value() {
    let function =
        pure("i8", &["i8 range(i8 -2, 3)", "i8 noundef range(i8 -2, 3)"], "%r = add i8 %a, %b");
    assert_eq!([function.inputs[0].range, function.inputs[1].range], [None, Some((254, 2))]);
    let condition = function.dag[named(&function, "%a")].operands()[0];
    let holds = |a| function.dag.evaluate(&[a, 0])[condition.index()] == 1;
    assert_eq!(Vec::from_iter((0..256).filter(|&a| holds(a))), [0, 1, 2, 254, 255]);
}

#[test]
fn unknown_things_are_boundaries_and_dominators_come_first() {
    let function = read(
        r#"define i32 @f(i32, <vscale x 2 x i8> %s) {
          br label %head
        tail:
          %next = add i32 %"a b", 1
            #dbg_value(i32 %next, !1, !DIExpression(), !2)
          switch i32 %next, label %head [
            i32 0, label %tail ; again
          ], !prof !3
        head:
          %i = phi i32 [ %0, %1 ], [ %next, %tail ]
          %"a b" = call i32 asm "x; }", "=r,r"(i32 %i), !dbg !2
          %2 = add i32 %i, ptrtoint (ptr @g to i32)
          %3 = frobnicate i32 %2
          %4 = add i32 %3, %i
          br label %tail
        }"#,
    );
    assert_eq!(
        boundaries(&function),
        [
            "br label %head | |",
            "%i = phi i32 [ %0, %1 ], [ %next, %tail ] | %0 %next | %i",
            r#"%"a b" = call i32 asm "x; }", "=r,r"(i32 %i) | %i | %"a b""#,
            "%2 = add i32 %i, ptrtoint (ptr @g to i32) | %i | %2",
            "%3 = frobnicate i32 %2 | %2 |",
            "%4 = add i32 %3, %i | %i | %4",
            "br label %tail | |",
            "switch i32 %next, label %head [ i32 0, label %tail ] | %next |",
        ]
    );
}

#[test]
fn float_arithmetic_is_a_boundary_under_a_float_mode() {
    let modes = [
        ("strictfp", 2),
        (r#""denormal-fp-math-f32"="preserve-sign,ieee""#, 2),
        (r#""denormal-fp-math"="ieee""#, 1),
    ];
    for (mode, count) in modes {
        let function = read(&format!(
            "define float @f(float %a) #1 {{ %n = fneg float %a %r = fadd float %n, %a ret float %r }}
             attributes #1 = {{ {mode} }}"
        ));
        assert_eq!(function.blocks[0].boundaries.len(), count, "{mode}");
    }
}

#[test]
fn flushing_floats_alone_leaves_doubles_pure() {
    let function = read(
        r#"define float @f(double %a) "denormal-fp-math-f32"="preserve-sign" {
             %s = fadd double %a, %a  %r = fptrunc double %s to float  ret float %r }"#,
    );
    let texts: Vec<_> = function.blocks[0].boundaries.iter().map(|each| &each.text).collect();
    assert_eq!(texts, ["%r = fptrunc double %s to float", "ret float %r"]);
}

#[test]
fn arithmetic_on_the_address_of_a_global_is_pure() {
    let function = read(
        "define i1 @f(i64 %i) {
           %p = getelementptr i32, ptr @table, i64 %i
           %r = icmp eq ptr %p, @table
           store i32 0, ptr @other
           ret i1 %r
         }",
    );
    let texts: Vec<_> = function.blocks[0].boundaries.iter().map(|each| &each.text).collect();
    assert_eq!(texts, ["address of @table", "store i32 0, ptr @other", "ret i1 %r"]);
    assert!(!function.is_straight_line());
}

#[test]
fn a_signature_describes_a_straight_line_function() {
    let function = read(
        r#"define amdgpu_ps signext i8 @f(i8 inreg zeroext %a, <8 x float> %v) "key"="1" {
          call void @llvm.assume(i1 true)
          ret i8 %a
        }"#,
    );
    let signature = function.signature.unwrap();
    assert_eq!(signature.convention, "amdgpu_ps");
    assert_eq!(signature.string("key"), Some("1"));
    assert_eq!(signature.types, ["i8", "i8", "<8 x float>"]);
    assert_eq!(signature.results[0].extension, Some(Extension::Sign));
    let parameters =
        signature.parameters.iter().map(|each| (each.source_index, each.kind, each.inreg));
    let piece = (1, ElementKind::Float, false);
    assert_eq!(Vec::from_iter(parameters), [(0, ElementKind::Integer, true), piece, piece]);
    assert!(function.inputs[0].uniform && !function.inputs[1].uniform);
    for ty in ["...", "i256", "<vscale x 4 x i32>"] {
        let signature = read(&format!("define void @f({ty}) {{ ret void }}")).signature.unwrap();
        assert_eq!(signature.opaque_type.as_deref(), Some(ty));
    }
}
