//! `satsel check` on AArch64 code with memory and branches.

use super::check::expect;
use super::*;

/// Checks each piece of code against a function whose lines are separated by `|`. A verdict's line
/// must start with what is before any `...` of its pattern, and have what is after.
#[track_caller]
fn judge(header: &str, body: &str, cases: &[(&str, &str)]) {
    let ir = format!("define {header} {{\n{}\n}}", body.replace('|', "\n"));
    for (code, pattern) in cases {
        let (start, part) = pattern.split_once("...").unwrap_or((pattern, ""));
        let report = expect("aarch64", &ir, code, start).json("r.json");
        assert_has(report["functions"][0]["reason"].as_str().unwrap_or_default(), part);
    }
}

#[test]
fn memory_is_bytes() {
    judge(
        "void @f(ptr %p, i32 %a)",
        "store i32 %a, ptr %p | %q = getelementptr i8, ptr %p, i64 4 | store i32 0, ptr %q | ret void",
        &[
            ("stp w1, wzr, [x0]", "proved"),
            ("mov w1, w1 | str x1, [x0]", "proved"),
            ("str w1, [x0], #4 | strh wzr, [x0] | strh wzr, [x0, 2]!", "proved"),
            ("fmov s0, w1 | st1 {v0.s}[0], [x0], 4 | str wzr, [x0]", "proved"),
            ("str x1, [x0]", "differs... in the i32 at 0x"),
            ("str w1, [x0] | strh wzr, [x0, #4]", "differs... in the i16 at 0x"),
            ("stp w1, wzr, [x0] | ldr w2, [x0, #8]", "differs...no such access"),
            ("stp w1, wzr, [x0] | ldrb w2, [x0, #-1] | strb w2, [x0, #-1]", "differs"),
        ],
    );
}

#[test]
fn accesses_change_places_only_if_they_cannot_overlap() {
    let body = |tag: [&str; 2]| {
        format!("store i32 1, ptr %p{} | %r = load i32, ptr %q{} | ret i32 %r", tag[0], tag[1])
    };
    let (kept, swapped) = (
        "mov w8, 1 | str w8, [x0] | ldr w0, [x1]",
        "mov w8, 1 | ldr w9, [x1] | str w8, [x0] | mov w0, w9",
    );
    let plain = "i32 @f(ptr %p, ptr %q)";
    judge(plain, &body(["", ""]), &[(kept, "proved"), (swapped, "differs")]);
    judge("i32 @f(ptr noalias %p, ptr %q)", &body(["", ""]), &[(swapped, "proved")]);
    judge(plain, &body([", !tbaa !1", ", !tbaa !2"]), &[(swapped, "tested...metadata")]);
    judge(plain, &body([", !tbaa !1", ", !tbaa !1"]), &[(swapped, "differs")]);
    judge(
        "void @f(ptr %p, ptr %q, i8 %a)",
        "store i8 0, ptr %p | store i8 %a, ptr %q | ret void",
        &[("strb w2, [x1] | strb wzr, [x0]", "differs")],
    );
}

#[test]
fn a_counterexample_shows_the_memory_that_is_read() {
    let ir = "define i32 @f(ptr %p) { %b = load i8, ptr %p\n %r = sext i8 %b to i32\n ret i32 %r }";
    let report = expect("aarch64", ir, "ldrb w0, [x0]", "differs: with %p = ").json("r.json");
    let found = &report["functions"][0]["counterexample"];
    let memory = &found["memory"][0];
    assert_eq!(
        [&memory["address"], &memory["value"]],
        [&found["inputs"][0]["value"], &found["got"]]
    );
    assert_eq!(memory["bytes"], 1);
}

#[test]
fn a_load_is_hoisted_only_where_it_cannot_fault() {
    let body = "e: br i1 %c, label %t, label %j | t: %v = load i32, ptr %p | br label %j
                j: %r = phi i32 [%v, %t], [7, %e] | ret i32 %r";
    let hoisted = "ldr w8, [x0] | mov w9, 7 | tst w1, 1 | csel w0, w8, w9, ne";
    judge(
        "i32 @f(ptr %p, i1 %c)",
        body,
        &[
            ("tbz w1, 0, 1f | ldr w0, [x0] | ret | 1: mov w0, 7", "proved"),
            ("tst w1, 1 | bne load | mov w0, 7 | 1: ret | load: ldr w0, [x0] | b 1b", "proved"),
            ("tbnz w1, 0, 1f | ldr w0, [x0] | ret | 1: mov w0, 7", "differs"),
            ("cbz w1, 1f | ldr w0, [x0] | ret | 1: mov w0, 7", "differs"),
            (hoisted, "differs...`ldr w8, [x0]` (line 2)"),
        ],
    );
    judge("i32 @f(ptr dereferenceable(4) %p, i1 %c)", body, &[(hoisted, "proved")]);
    judge("i32 @f(ptr dereferenceable(3) %p, i1 %c)", body, &[(hoisted, "differs")]);
}

#[test]
fn a_store_is_not_invented() {
    judge(
        "void @f(ptr dereferenceable(4) %p, i1 %c)",
        "br i1 %c, label %t, label %j | t: store i32 0, ptr %p | br label %j | j: ret void",
        &[("ldr w8, [x0] | tst w1, 1 | csel w8, wzr, w8, ne | str w8, [x0]", "differs...`str w8")],
    );
}

#[test]
fn volatile_and_atomic_accesses_keep_their_width_and_order() {
    judge(
        "void @f(ptr %p)",
        "%q = getelementptr i8, ptr %p, i64 4 | store volatile i32 0, ptr %p
         store volatile i32 0, ptr %q | %v = load volatile i32, ptr %p | ret void",
        &[
            ("str wzr, [x0] | str wzr, [x0, 4] | ldr w8, [x0]", "proved"),
            ("str wzr, [x0] | str wzr, [x0, 4]", "differs...access 3"),
            ("str wzr, [x0, 4] | str wzr, [x0] | ldr w8, [x0]", "differs...address"),
            ("str xzr, [x0] | ldr w8, [x0]", "differs...width"),
            ("stp wzr, wzr, [x0] | ldr w8, [x0]", "differs"),
        ],
    );
    judge(
        "i32 @f(ptr %p, ptr %q)",
        "%v = load atomic i32, ptr %p acquire, align 4 | %r = load i32, ptr %q | ret i32 %r",
        &[
            ("ldar w8, [x0] | ldr w0, [x1]", "proved"),
            ("ldr w8, [x0] | ldr w0, [x1]", "differs"),
            ("ldr w9, [x1] | ldar w8, [x0] | mov w0, w9", "unsupported...across an acquire"),
        ],
    );
}

#[test]
fn the_frame_and_the_callers_registers_are_honoured() {
    judge(
        "i64 @f(i64 %a)",
        "ret i64 %a",
        &[
            (
                "stp x29, x30, [sp, -32]! | mov x29, sp | str x0, [x29, 16] | mov x30, 0
              ldr x0, [sp, 16] | ldp x29, x30, [sp], 32",
                "proved",
            ),
            ("str d8, [sp, -16]! | fmov d8, x0 | ldr d8, [sp], 16", "proved"),
            ("str s8, [sp, -16]! | fmov d8, x0 | ldr s8, [sp], 16", "differs...`fmov d8, x0`"),
            ("sub sp, sp, 16", "differs...`sub sp, sp, 16`"),
            ("cbz x0, 1f | mov x30, 0 | 1:", "differs...`mov x30, 0`"),
            ("str x0, [sp, -8]! | add sp, sp, 8 | sub sp, sp, 8 | ldr x0, [sp], 8", "differs"),
            (
                "str x0, [sp, -16]! | add sp, sp, 16 | ldr x0, [sp, -16]! | add sp, sp, 16",
                "differs",
            ),
            ("stur x0, [sp, -8]", "differs...in bounds"),
            ("str x0, [sp]", "differs...in bounds"),
            ("sub sp, sp, x0 | add sp, sp, x0", "unsupported...not constant"),
        ],
    );
    let insert = |mask| {
        format!(
            "str q0, [sp, -16]! | and w0, w0, {mask} | strh wzr, [sp, w0, uxtw 1] | ldr q0, [sp], 16"
        )
    };
    judge(
        "<8 x i16> @f(<8 x i16> %v, i32 %i)",
        "%r = insertelement <8 x i16> %v, i16 0, i32 %i | ret <8 x i16> %r",
        &[(&insert(7), "proved"), (&insert(15), "differs...in bounds")],
    );
}

#[test]
fn arguments_come_on_the_stack_and_a_result_goes_through_x8() {
    judge(
        &format!("void @f(ptr sret(i16) %out, {}i16 %a)", "i64, ".repeat(9)),
        "store i16 %a, ptr %out | ret void",
        &[
            ("ldrh w9, [sp, 8] | strh w9, [x8]", "proved"),
            ("ldrh w9, [sp] | strh w9, [x8]", "differs... in stack+8"),
            ("ldrh w9, [sp, 8] | strh w9, [x0]", "differs"),
        ],
    );
}

#[test]
fn variables_and_copies_in_the_source_are_followed() {
    judge(
        "i32 @f(i32 %a, i32 %b)",
        "%v = alloca [2 x i32] | call void @llvm.memset.p0.i64(ptr %v, i8 0, i64 8, i1 false)
         store i32 %a, ptr %v | %q = getelementptr i32, ptr %v, i32 %b | %r = load i32, ptr %q | ret i32 %r",
        &[("cmp w1, 1 | csel w0, wzr, w0, eq", "proved"), ("", "differs")],
    );
    judge("ptr @f()", "%v = alloca i8 | ret ptr %v", &[("mov x0, sp", "unsupported...escapes")]);
    let copy = |name| {
        format!("call void @llvm.{name}.p0.p0.i64(ptr %p, ptr %q, i64 3, i1 false) | ret void")
    };
    let interleaved = "ldrh w8, [x1] | strh w8, [x0] | ldrb w8, [x1, 2] | strb w8, [x0, 2]";
    let cases = [(interleaved, "proved"), ("ldrh w8, [x1] | strh w8, [x0]", "differs")];
    judge("void @f(ptr %p, ptr %q)", &copy("memcpy"), &cases);
    judge("void @f(ptr %p, ptr %q)", &copy("memmove"), &[(interleaved, "differs")]);
}

#[test]
fn constants_are_read_if_nothing_can_change_them() {
    let paged = |place, word| {
        format!("adrp x8, c | ldr x0, [x8, :lo12:c] | ret | {place} | c: .word 5, {word} | .text")
    };
    judge(
        "i64 @f()",
        "ret i64 4294967301",
        &[
            ("ldr x0, 1f | ret | .p2align 3 | 1: .quad 0x100000005", "proved"),
            (&paged(".section .rodata", 1), "proved"),
            (&paged(".section .rodata", 2), "differs"),
            (&paged(".data", 1), "unsupported...names no constant"),
            (&paged(".section .rodata | .weak c", 1), "unsupported...names no constant"),
            ("ldr x0, 1f | ret | 1: .word 5", "unsupported...not known"),
        ],
    );
}

#[test]
fn a_jump_table_is_followed() {
    let code = |last, entries: [&str; 2]| {
        format!(
            "cmp x0, {last} | b.hi .Lc | adr x9, .Lt | adr x10, .La | ldrb w11, [x9, x0]
             add x10, x10, x11, lsl 2 | br x10 | .La: mov w0, 5 | ret | .Lb: mov w0, 9 | ret
             .Lc: mov w0, 0 | ret | .Lt: .byte ({}-.La)>>2, ({} - .La) / 4",
            entries[0], entries[1]
        )
    };
    judge(
        "i32 @f(i64 %k)",
        "switch i64 %k, label %c [i64 0, label %a i64 1, label %b] | a: ret i32 5 | b: ret i32 9 | c: ret i32 0",
        &[(&code(1, [".La", ".Lb"]), "proved"), (&code(1, [".Lb", ".La"]), "differs")],
    );
}

#[test]
fn landing_pads_and_signed_returns_are_checked() {
    judge(
        r#"void @f() "branch-target-enforcement" "sign-return-address"="all""#,
        "ret void",
        &[
            ("hint #34", "proved"),
            ("hint #25 | hint 29", "proved"),
            ("pacibsp | str x30, [sp, -16]! | ldr x30, [sp], 16 | retab", "proved"),
            ("bti j", "differs...no landing pad"),
            ("paciasp", "differs"),
            ("paciasp | autibsp", "differs"),
            ("paciasp | sub sp, sp, 16 | autiasp | add sp, sp, 16", "differs"),
        ],
    );
}

#[test]
fn a_loop_or_a_call_is_never_proved() {
    judge(
        "void @f(i32 %n)",
        "ret void",
        &[
            ("1: cbnz w0, 1b", "unsupported...loop"),
            ("b g", "unsupported...may leave"),
            ("bl g", "unsupported"),
            ("cbz w0, 1f | brk 1 | 1:", "differs...a fault"),
            ("cbz w0, 1f | ret | 1: .size f, 8", "unsupported...past its end"),
        ],
    );
    let spin = "br label %l | l: br i1 %c, label %l, label %e | e: ret void";
    judge("void @f(i1 %c)", spin, &[("", "unsupported: it has a loop")]);
}

#[test]
fn what_a_feature_forbids_of_memory_is_not_proved() {
    let header = |feature| format!(r#"i64 @f(ptr %p, i64 %a) "target-features"="{feature}""#);
    let body = "store i8 0, ptr %p | %s = mul i64 %a, %a | %r = add i64 %s, %a | ret i64 %r";
    let code = |between| format!("strb wzr, [x0] | {between} | madd x0, x1, x1, x1");
    let erratum = [(&*code("nop"), "proved"), (&code(""), "unsupported...835769")];
    judge(&header("+fix-cortex-a53-835769"), body, &erratum);
    for (alignment, verdict) in [(8, "proved"), (4, "unsupported...strict-align")] {
        let load = format!("%r = load i64, ptr %p, align {alignment} | ret i64 %r");
        judge(&header("+strict-align"), &load, &[("ldr x0, [x0]", verdict)]);
    }
    let literal = "ldr x0, 1f | ret | 1: .quad 5";
    judge(&header("+execute-only"), "ret i64 5", &[(literal, "unsupported")]);
}

#[test]
fn strict_fails_unless_all_is_proved() {
    let ir = function("f", "add") + &function("g", "add");
    let sandbox = Sandbox::with(&[("f.ll", &ir), ("f.s", "f: add w0, w0, w1\nret")]);
    sandbox.run("satsel check f.ll f.s -t aarch64", 0);
    sandbox.run("satsel check f.ll f.s -t aarch64 --strict", 1);
    sandbox.run("satsel check f.ll f.s -t aarch64 --strict --function f", 0);
}

#[test]
#[ignore = "needs clang-22 and GCC for AArch64"]
fn what_compilers_write_at_common_flags_is_proved() {
    let sandbox = Sandbox::with(&[("f.c", include_str!("../programs/leaves.c"))]);
    for flags in ["-O0", "-O2", "-Os -fPIC -g -mbranch-protection=standard"] {
        let clang = "clang-22 --target=aarch64-linux-gnu";
        sandbox.run(&format!("{clang} {flags} -S -emit-llvm f.c"), 0);
        for compiler in [clang, "aarch64-linux-gnu-gcc"] {
            sandbox.run(&format!("{compiler} {flags} -S f.c"), 0);
            sandbox.run("satsel check f.ll f.s --strict", 0);
        }
    }
}
