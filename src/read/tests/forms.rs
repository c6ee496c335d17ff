//! Files as they are saved, pasted, logged and damaged.

use super::{Mock, outcomes, read, used_bits};
use crate::fuzz::mutants;
use crate::read::{DecodeError, decode, functions};

const IR: &str = r#"; ModuleID = 'm'
%pair = type { i8, [2 x i32] }
define i32 @first(i32 range(i32 0, 9) %a, ptr %p, <8 x i8> %v) #0 {
entry:
  %q = getelementptr inbounds %pair, ptr %p, i64 1, i32 1, i32 %a
  %w = zext <8 x i8> %v to <8 x i32>
  %s = shufflevector <8 x i32> %w, <8 x i32> poison, <3 x i32> <i32 7, i32 poison, i32 2>
  %e = extractelement <3 x i32> %s, i32 %a
  %o = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %e, i32 -1)
  %c = extractvalue { i32, i1 } %o, 1
  %h = sitofp i1 %c to bfloat
  %n = call i1 @llvm.is.fpclass.bf16(bfloat %h, i32 3)
  br i1 %n, label %entry.end, label %entry.end
entry.end:
  %l = load i32, ptr %q, !range !0
  ret i32 %l
}
define half @"second\C3\A9"() {
  ret half 0xH3C00
}
attributes #0 = { "target-cpu"="gfx950" }
!0 = !{i32 1, i32 5}
"#;

const MIR: &str = "---
name: first
registers:
  - { id: 0, class: reg_32 }
body: |
  bb.0:
    liveins: $r0
    %0 = COPY $r0
    %1:reg_32 = ADD %0, 1, implicit-def $scc
    %2:reg_64 = REG_SEQUENCE %0, %subreg.sub0, %1, %subreg.sub1
    %3:reg_32 = PICK %2.sub1, 4, implicit $scc
    $r0 = COPY %3
...
---
name: 'secondé'
body: |
  bb.0:
    %0:_(s32) = G_ZEXTLOAD $r1 :: (load (s8))
    %1:_(s32) = G_SEXT_INREG %0, 7
    %2:_(<2 x s32>) = G_BUILD_VECTOR %0, %1
    %3:_(<2 x s32>) = G_SHUFFLE_VECTOR %2, %2, shufflemask(1, undef)
    %4:_(s32), %5:_(s32) = G_UNMERGE_VALUES %3
    %6:_(s32) = G_SBFX %4, %0, %1
    RETURN implicit %6
...
";

#[test]
fn every_saved_form_reads_like_the_clean_file() {
    for clean in [IR, MIR] {
        let utf16 =
            |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let flush: String = clean.split_inclusive('\n').map(str::trim_start).collect();
        let forms: [Vec<u8>; 9] = [
            clean.replace('\n', "\r\n").into(),
            clean.replace('\n', "\r").into(),
            format!("\u{feff}{clean}").into(),
            utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
            utf16(&format!("\u{feff}{clean}"), u16::to_le_bytes),
            clean.replace(' ', "\u{a0}").into(),
            clean.replace("  ", "\t").into(),
            flush.into(),
            format!("I can't \"\ndefine it.\n```llvm\n{clean}```\nThanks, @you {{\n").into(),
        ];
        for form in forms {
            let text = decode(&form).unwrap();
            assert_eq!(outcomes(&text), ["first", "secondé"], "{text}");
            assert_eq!(format!("{:?}", read(&text)), format!("{:?}", read(clean)));
        }
    }
}

#[test]
fn binary_files_are_refused_by_kind() {
    assert_eq!(decode(b"BC\xc0\xde\x35\x14"), Err(DecodeError::Bitcode));
    assert_eq!(decode(b"\x7fELF\x02\x01\0\0\0\0\0\0"), Err(DecodeError::Binary));
    assert_eq!(decode(b"d\0e\0f\0"), Err(DecodeError::Binary));
    assert!(functions("test", "hello").validate().is_err());
}

#[test]
fn the_module_names_the_target_before_the_run_line_does() {
    let hint = |text: &str| {
        let dump = functions("test", text);
        let hint = dump.hint(dump.modules().next().unwrap());
        [hint.triple, hint.cpu].map(Option::unwrap)
    };
    let command = "; RUN: llc -mtriple amdgcn-- --mcpu=gfx900 < %s\n";
    assert_eq!(hint(&format!("{command}define void @f() {{ ret void }}")), ["amdgcn--", "gfx900"]);
    let module = IR.replace("%pair =", "target triple =\n \"a-b\"\n%pair =");
    assert_eq!(hint(&format!("{command}{module}")), ["a-b", "gfx950"]);
    let decoys = r#"; target triple = "c-d"
        /* target triple = "e-f"
        define void @g() "target-cpu"="x" { ret void } */
        @text = constant [4 x i8] c"target triple = \22g-h\22""#;
    assert_eq!(hint(&format!("{command}{decoys}\n{IR}")), ["amdgcn--", "gfx950"]);
}

/// The offset of the second field of `%S`, in each function of `text`.
fn offsets(text: &str) -> Vec<u128> {
    let dump = functions("test", text);
    dump.validate().unwrap();
    let offset = |index| used_bits(&dump.parse(index, &Mock).unwrap(), &[0])[0];
    (0..dump.entries.len()).map(offset).collect()
}

#[test]
fn each_module_of_a_file_has_its_own_definitions() {
    let module = |first: &str| {
        format!(
            "%\"\\53\" = type {{\n {first},\n i8 }}
             define ptr @f(ptr %p) {{
               %q = getelementptr %S, ptr %p, i64 0, i32 1
               ret ptr %q
             }}\n"
        )
    };
    let [a, b, c] = ["i16", "i32", "i64"].map(module);
    assert_eq!(offsets(&format!("```llvm\n{a}```\n```c\n{b}```\n~~~\n{c}~~~")), [2, 8]);
    assert_eq!(offsets(&format!("; ModuleID = 'a'\n{a}; ModuleID = 'b'\n{b}")), [2, 4]);
    assert_eq!(
        offsets(&format!("source_filename = \"a\"\n{a}source_filename = \"b\"\n{b}")),
        [2, 4]
    );
    assert_eq!(offsets(&format!("{a}```\n")), [2]);
    assert_eq!(offsets(&format!("```c\n{a}")), [2]);
    assert_eq!(offsets(&format!("/*\n{a}*/ {b}/** x **/")), [4]);
    let twice = functions("test", &format!("{a}{b}")).validate().unwrap_err();
    assert_eq!((twice.line(), twice.message()), (8, r#"`%"\53"` is defined a second time"#));
}

#[test]
fn no_function_passes_for_prose() {
    let text = "define void @a() { ret void } define void @b() { ret void }
        defne void @c() {\n ret void\n}
        define\nvoid\n@d\n()\n{\n ret void\n}";
    let fault = "test:2:1: expected `define` at the start of this function";
    assert_eq!(outcomes(text), ["a", "b", fault, "d"]);
    let wide = format!("{{{}i8}}", "i8, ".repeat(2_000));
    assert_eq!(outcomes(&format!("define {wide} @late() {{ ret {wide} undef }}")), ["late"]);
}

#[test]
fn a_quoted_number_is_a_name_and_an_escape_is_its_byte() {
    let function = read(
        r#"define i8 @f(i8 %"0", i8 %0, i8 %"\41") {
        entry:
          %1 = sub i8 %"0", %0
          %2 = mul i8 %1, %A
          ret i8 %2
        }"#,
    );
    assert_eq!(used_bits(&function, &[9, 4, 3]), [15]);
}

#[test]
fn llvm_gets_the_module_without_the_prose_and_with_its_own_bytes() {
    let pasted = b"Look:\n```llvm\n@s\xc2\xa0= global [3 x i8] c\"\xc2\xa0\xe9\",\n align 1\n\
        define void @f() {\n ret void\n}\nThanks!\n```\n";
    let module = functions("test", &decode(pasted).unwrap()).module_text().unwrap();
    let wanted =
        "\n\n@s = global [3 x i8] c\"\u{a0}\\E9\",\n align 1\ndefine void @f() {\n ret void\n}\n\n";
    assert_eq!(module, wanted);
}

#[test]
fn a_log_keeps_the_last_dump_of_each_function() {
    let dump = |name, value| {
        format!(
            "; *** IR Dump After X on {name} ***\ndefine i8 @{name}() {{\n  ret i8 {value}\n}}\n"
        )
    };
    let mut log = [dump("f", 1), dump("g", 2), dump("f", 3)].concat();
    assert_eq!(outcomes(&log), ["f", "g"]);
    assert_eq!(used_bits(&read(&log), &[]), [3]);
    log += "# *** IR Dump After Y (y) ***:\n# Machine code for function f: IsSSA\n\
        Function Live Ins: $r0 in %0\n\nbb.0 (%ir-block.0):\n; predecessors: %bb.0\n\
        %0:reg_32 = COPY $r0\n%1:reg_32 = ADD %0:reg_32(tied-def 0), 4\n$r0 = COPY %1:reg_32\n\n\
        # End machine code for function f.\n\
        # Machine code for function f: NoPHIs, NoVRegs\nbb.0:\n$r0 = ADD $r0, 4\n";
    assert_eq!(used_bits(&read(&log), &[5]), [9]);
}

#[test]
fn a_fault_spoils_one_function_and_names_its_place() {
    let text = "define void @a() { ret void }
define i8 @b(i8 %x) {\n  ret i8 %y\n}
define i8 @c(i8 %x) {\n  %y = add i16 %x, 1\n  ret i8 %x\n}
define i8 @d(i8 %x) {\n  %y = add i8 %x,\n}
define void @a() { ret void }
define i8 @e(i8 %x) {\n  %y = add i8";
    assert_eq!(
        outcomes(text),
        [
            "a",
            "test:3:10: `%y` is not defined",
            "test:6:16: `%x` was defined with another type",
            "test:10:18: the function ends without a terminator such as `ret`",
            "test:12:1: `a` is already defined on line 1",
            "test:14:14: the function is cut short: it has no closing `}`",
        ]
    );
    let cut = &MIR[..MIR.find(" 7\n").unwrap()];
    assert_eq!(outcomes(cut), ["first", "test:19:33: the instruction is cut short"]);
}

#[test]
fn deep_nesting_is_opaque_and_uses_no_stack() {
    let ty = "[1 x ".repeat(50_000) + "i8" + &"]".repeat(50_000);
    assert!(read(&format!("define void @f({ty} %x) {{ ret void }}")).dag.input_types().is_empty());
}

#[test]
fn mutated_dumps_give_well_typed_functions_or_diagnostics() {
    let (mut functions_read, mut faults) = (0, 0);
    for bytes in [IR, MIR].into_iter().flat_map(|clean| mutants(clean).take(2_000)) {
        let text = decode(&bytes).unwrap();
        let dump = functions("test", &text);
        for index in 0..dump.entries.len() {
            let Ok(function) = dump.parse(index, &Mock) else {
                faults += 1;
                continue;
            };
            assert_eq!(function.inputs.len(), function.dag.input_types().len());
            used_bits(&function, &vec![u128::MAX; function.inputs.len()]);
            functions_read += 1;
        }
    }
    assert!(functions_read > 1000 && faults > 1000, "{functions_read} read, {faults} faults");
}
