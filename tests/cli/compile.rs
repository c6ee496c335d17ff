//! `compile`, `compare` and `opt --emit mir`.

use super::*;

/// A function of selected MIR.
pub fn mir(lines: &[&str]) -> String {
    let indent = |line: &str| if line.starts_with("bb.") { "  " } else { "    " };
    let body: String = lines.iter().map(|line| format!("{}{line}\n", indent(line))).collect();
    format!("---\nname: f\nbody: |\n  bb.0:\n{body}...\n")
}

pub fn rewritten(target: &str, lines: &[&str]) -> String {
    let sandbox = Sandbox::with(&[("f.mir", &mir(lines))]);
    sandbox.run(&format!("satsel opt f.mir --target {target} --emit mir"), 0).out
}

const SOURCES: [&str; 3] =
    ["%0:vgpr_32 = COPY $vgpr0", "%1:vgpr_32 = COPY $vgpr1", "%2:vgpr_32 = COPY $vgpr2"];

#[test]
fn logic_is_fused_but_not_across_a_write_of_exec() {
    let first = "%3:vgpr_32 = V_XOR_B32_e32 %0, %1, implicit $exec";
    let rest = ["%4:vgpr_32 = V_XOR_B32_e32 killed %3, %2, implicit $exec", "$vgpr0 = COPY %4"];
    let fused = rewritten("gfx950", &[&SOURCES[..], &[first], &rest].concat());
    assert_has(&fused, ", 150, implicit $exec");
    assert!(!fused.contains("V_XOR"), "{fused}");

    let apart = [&SOURCES[..], &[first, "$exec = S_MOV_B64 15"], &rest].concat();
    assert_eq!(rewritten("gfx950", &apart), mir(&apart));
}

#[test]
fn live_flags_are_not_overwritten() {
    let lines = |last| {
        vec![
            "%0:sgpr_32 = COPY $sgpr0",
            "%1:sgpr_32 = COPY $sgpr1",
            "%2:sgpr_32 = S_NOT_B32 %1, implicit-def dead $scc",
            "%3:sgpr_32 = S_AND_B32 %0, %2, implicit-def dead $scc",
            "S_CMP_EQ_U32 %0, 7, implicit-def $scc",
            "%4:sgpr_32 = S_MUL_I32 %3, 1",
            "$sgpr0 = COPY %4",
            last,
        ]
    };
    assert_has(&rewritten("gfx950", &lines("S_ENDPGM 0")), "S_ANDN2_B32");
    let guarded = rewritten("gfx950", &lines("S_ENDPGM 0, implicit $scc"));
    assert!(!guarded.split_once("S_CMP").unwrap().1.contains("implicit-def dead"), "{guarded}");
}

#[test]
fn a_mask_whose_inactive_lanes_are_seen_keeps_its_comparison() {
    let lines = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = V_OR_B32_e32 1, %0, implicit $exec",
        "%2:sreg_64 = V_CMP_NE_U32_e64 0, %1, implicit $exec",
        "$sgpr0_sgpr1 = COPY %2",
    ];
    assert_has(&rewritten("gfx950", &lines), "V_CMP_");
}

#[test]
fn encoded_immediates_are_read_and_written() {
    let lines = [
        "%0:gpr32 = COPY $w0",
        "%1:gpr32 = UBFMWri %0, 5, 31",
        "%2:gpr32common = ANDWri %1, 2",
        "$w0 = COPY %2",
    ];
    let text = rewritten("aarch64", &lines);
    assert_has(&text, ", 5, 7\n");
    assert!(!text.contains("ANDWri"), "{text}");
}

#[test]
fn a_literal_is_compared_in_place_unless_vcc_is_live() {
    let lines = |last| {
        vec![
            "%0:vgpr_32 = COPY $vgpr0",
            "$vcc = COPY $sgpr0_sgpr1",
            "%1:sreg_32 = S_MOV_B32 1000",
            "%2:sreg_64 = V_CMP_LT_U32_e64 %1, %0, implicit $exec",
            "$sgpr0_sgpr1 = COPY %2",
            last,
        ]
    };
    let short = rewritten("gfx950", &lines("S_ENDPGM 0"));
    assert_has(&short, "_U32_e32 1000, %0, implicit-def $vcc, implicit $exec");
    assert!(!short.contains("S_MOV_B32"), "{short}");
    for reader in ["S_ENDPGM 0, implicit $vcc", "S_ENDPGM 0, implicit $vcc_hi"] {
        assert_eq!(rewritten("gfx950", &lines(reader)), mir(&lines(reader)));
    }
}

#[test]
fn an_extend_folds_into_other_blocks_only_if_all_its_users_take_it() {
    let lines = |second| {
        vec![
            "%0:fpr64 = COPY $d0",
            "%1:fpr128 = COPY $q1",
            "%2:fpr128 = USHLLv8i8_shift %0, 0",
            "bb.1:",
            "%3:fpr128 = ADDv8i16 %1, %2",
            "$q0 = COPY %3",
            "bb.2:",
            second,
            "$q0 = COPY %4",
        ]
    };
    let folded = rewritten("aarch64", &lines("%4:fpr128 = SUBv8i16 %1, %2"));
    assert_has(&folded, "UADDWv8i8_v8i16 %1, %0");
    assert_has(&folded, "USUBWv8i8_v8i16 %1, %0");
    assert!(!folded.contains("USHLL"), "{folded}");
    let needed = lines("%4:fpr128 = UMINv8i16 %1, %2");
    assert_eq!(rewritten("aarch64", &needed), mir(&needed));
}

#[test]
fn high_halves_fold_into_another_block() {
    let lines = [
        "%0:fpr128 = COPY $q0",
        "%1:fpr128 = COPY $q1",
        "%2:fpr128 = EXTv16i8 %0, %0, 8",
        "%3:fpr64 = COPY %2.dsub",
        "%4:fpr64 = DUPi64 %1, 1",
        "bb.1:",
        "%5:fpr128 = UMULLv4i16_v4i32 %3, %4",
        "$q0 = COPY %5",
    ];
    let text = rewritten("aarch64", &lines);
    assert_has(&text, "UMULLv8i16_v4i32");
    assert!(!text.contains("EXT") && !text.contains("DUP"), "{text}");
}

#[test]
fn an_instruction_stays_if_the_zeros_above_its_result_may_be_used() {
    let lines = |user| {
        vec![
            "%0:fpr64 = COPY $d0",
            "%1:fpr64 = NOTv8i8 %0",
            "%2:fpr64 = NOTv8i8 %1",
            "%3:fpr128 = IMPLICIT_DEF",
            user,
        ]
    };
    assert!(!rewritten("aarch64", &lines("$d0 = COPY %2")).contains("NOT"));
    let widened = lines("%4:fpr128 = INSERT_SUBREG %3, %2, %subreg.dsub");
    assert_eq!(rewritten("aarch64", &widened), mir(&widened));
}

#[test]
fn upper_bits_are_zero_only_where_an_instruction_cleared_them() {
    let reads_upper_half = |definition| {
        let lines = [
            "%0:gpr64common = COPY $x0",
            definition,
            "%2:gpr64 = SUBREG_TO_REG 0, %1, %subreg.sub_32",
            "%3:gpr64 = UBFMXri %2, 32, 63",
            "%4:gpr64 = ADDXrr %3, %0",
            "$x0 = COPY %4",
        ];
        rewritten("aarch64", &lines).contains("SUBREG_TO_REG")
    };
    assert!(reads_upper_half("%1:gpr32 = COPY $w1"));
    assert!(reads_upper_half("%1:gpr32 = COPY %0.sub_32"));
    assert!(!reads_upper_half("%1:gpr32 = LDRWui %0, 0 :: (load (s32))"));
}

#[test]
fn float_comparisons_are_left_alone_unless_denormals_are_kept() {
    let is_changed = |mode: &str| {
        let lines = [
            "%0:vgpr_32 = COPY $vgpr0",
            "%1:sreg_32 = S_MOV_B32 1000",
            "%2:sreg_64 = nofpexcept V_CMP_EQ_F32_e64 0, %1, 0, %0, 0, implicit $mode, implicit $exec",
            "$sgpr0_sgpr1 = COPY %2",
        ];
        let text = format!(
            "--- |\n  define void @f() #0 {{\n    unreachable\n  }}\n  \
            attributes #0 = {{ \"denormal-fp-math\"=\"{mode}\" }}\n...\n{}",
            mir(&lines)
        );
        let sandbox = Sandbox::with(&[("f.mir", &text)]);
        sandbox.run("satsel opt f.mir --target gfx950 --emit mir", 0).out != text
    };
    assert!(is_changed("ieee,ieee"));
    assert!(!is_changed("dynamic,dynamic") && !is_changed("ieee,preserve-sign"));
}

#[test]
fn a_function_gets_no_instruction_that_its_features_may_forbid() {
    let rewrite = |target: &str, features: &str, lines: &[&str]| {
        let header = format!("define void @f() \"target-features\"=\"{features}\"");
        let text = format!("--- |\n  {header} {{\n    unreachable\n  }}\n...\n{}", mir(lines));
        let sandbox = Sandbox::with(&[("f.mir", &text)]);
        sandbox.run(&format!("satsel opt f.mir --target {target} --emit mir"), 0).out
    };
    let logic = [
        "%3:vgpr_32 = V_XOR_B32_e32 %0, %1, implicit $exec",
        "%4:vgpr_32 = V_XOR_B32_e32 %3, %2, implicit $exec",
        "$vgpr0 = COPY %4",
    ];
    let logic = [&SOURCES[..], &logic].concat();
    assert_has(&rewrite("gfx950", "+xnack", &logic), "V_BITOP3");
    assert!(!rewrite("gfx950", "-bitop3-insts", &logic).contains("V_BITOP3"));
    let sum = [
        "%0:fpr64 = COPY $d0",
        "%1:fpr128 = COPY $q1",
        "%2:fpr128 = USHLLv8i8_shift %0, 0",
        "%3:fpr128 = ADDv8i16 %1, %2",
        "$q0 = COPY %3",
    ];
    assert_has(&rewrite("aarch64", "+neon", &sum), "UADDW");
    assert!(!rewrite("aarch64", "-neon", &sum).contains("UADDW"));
}

#[test]
fn the_embedded_ir_gives_facts_about_arguments() {
    let keeps_mask = |header: &str, first: &str| {
        let lines =
            [first, "%0:gpr32 = COPY $w1", "%1:gpr32common = ANDWri %0, 7", "$w0 = COPY %1"];
        let text =
            format!("--- |\n  define {header} {{\n    unreachable\n  }}\n...\n{}", mir(&lines));
        let sandbox = Sandbox::with(&[("f.mir", &text)]);
        sandbox.run("satsel opt f.mir --target aarch64 --emit mir", 0).out.contains("ANDWri")
    };
    let (copy, write) = ("%2:gpr64 = COPY $x0", "$w1 = COPY $w0");
    assert!(!keeps_mask("i32 @f(ptr %p, float %x, i32 noundef range(i32 0, 256) %a)", copy));
    assert!(!keeps_mask("void @f(ptr %p, i8 zeroext %a)", copy));
    assert!(keeps_mask("void @f(ptr %p, i8 zeroext %a)", write));
    assert!(keeps_mask("void @f(ptr %p, i8 signext %a)", copy));
    assert!(keeps_mask("void @f(i8 zeroext %a, i32 %b)", copy));
    assert!(keeps_mask("i32 @f(ptr %p, i32 range(i32 0, 256) %a)", copy));
}

#[test]
fn a_missing_llc_is_explained() {
    let sandbox = Sandbox::with(&[("f.ll", &function("f", "add"))]);
    let ran = sandbox.run("satsel compile f.ll --target aarch64 --llc ./absent", 2);
    assert_has(&ran.err, "install LLVM 22");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_examples_are_no_worse_and_their_mir_is_valid() {
    let sandbox = Sandbox::with(&[
        ("in/sha256.ll", include_str!("../../examples/sha256.ll")),
        ("in/keccak.ll", include_str!("../../examples/keccak.ll")),
    ]);
    let command = "satsel compile in -c -o out --report r.json -- -verify-machineinstrs";
    let ran = sandbox.run(command, 0);
    assert!(!ran.err.contains("warning"), "{}", ran.err);
    for function in sandbox.json("r.json")["functions"].as_array().unwrap() {
        let [before, after] =
            ["before", "after"].map(|it| function[it]["instructions"].as_u64().unwrap());
        assert!(after * 100 <= before * 92, "{}: {after} for {before}", function["name"]);
        assert!(
            function["after"]["occupancy"].as_u64() >= function["before"]["occupancy"].as_u64()
        );
    }
    assert_has(&sandbox.run("llvm-readelf-22 --notes out/sha256.o", 0).out, "sha256.kd");
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_the_round_trip_loses_is_kept() {
    let text = "define tailcc i64 @f([8 x i64] %ignored, ptr %p, i64 %a, i64 %b) {
        %or = or i64 %a, %b
        %and = and i64 %a, %b
        %both = xor i64 %or, %and
        store i64 %both, ptr %p
        %r = mul i64 %both, %a
        ret i64 %r\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    for flag in ["", "--no-plugin"] {
        let ours = sandbox.run(&format!("satsel compile f.ll --target aarch64 {flag}"), 0).out;
        assert_has(&ours, "sp, #32");
    }
    sandbox.write("bad.ll", "define i32 @f() {\n  ret i64 0\n}\n");
    assert_has(&sandbox.run("satsel compile bad.ll --target aarch64", 2).err, "doesn't match");
}

#[test]
#[ignore = "needs LLVM 22, a C library for AArch64 and QEMU"]
fn c_programs_print_the_same_when_built_both_ways() {
    let programs = [
        (include_str!("../programs/mixed.c"), "-g", ""),
        (include_str!("../programs/mixed.c"), "-g", "--no-plugin"),
        (include_str!("../programs/vectors.c"), "-g0", ""),
    ];
    for (source, debug, route) in programs {
        let sandbox = Sandbox::with(&[("p.c", source)]);
        let clang = "clang-22 --target=aarch64-linux-gnu";
        sandbox.run(&format!("{clang} -O2 {debug} -c -emit-llvm p.c -o p.bc"), 0);
        let module = sandbox.run("llvm-dis-22 p.bc -o -", 0).out;
        let piped = format!(
            "satsel compile - {route} -c -o ours.o --report r.json -- -verify-machineinstrs"
        );
        let ran = finish(&mut sandbox.command(&piped), &module, 0);
        assert!(!ran.err.contains("warning"), "{}", ran.err);
        sandbox.run("llc-22 -O3 -filetype=obj p.bc -o plain.o", 0);
        let [ours, plain] = ["ours", "plain"].map(|name| {
            sandbox.run(&format!("{clang} -static -fuse-ld=lld {name}.o -o {name}"), 0);
            sandbox.run(&format!("qemu-aarch64 {name}"), 0).out
        });
        assert!(sandbox.column("r.json", "code").contains(&"spliced".to_owned()));
        assert_eq!((plain.lines().count(), &ours), (50, &plain));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_module_that_mir_cannot_hold_gets_llcs_own_code_and_a_note() {
    let text = "target triple = \"aarch64-linux-gnu\"
        define i32 @f(i32 %a) {
        callbr void asm sideeffect \"cbz ${0:w}, ${1:l}\", \"r,!i\"(i32 %a) to label %on [label %off]
        on: ret i32 1
        off: ret i32 2\n}\n";
    let sandbox = Sandbox::with(&[]);
    let ran = finish(&mut sandbox.command("satsel compile - --no-plugin"), text, 0);
    assert_eq!(ran.out, finish(&mut sandbox.command("llc-22 -O3"), text, 0).out);
    assert_has(ran.err.lines().next().unwrap(), "gets llc's own code");
    assert_eq!(ran.err.lines().count(), 2, "{}", ran.err);
}

#[test]
#[ignore = "needs LLVM 22"]
fn objects_have_the_modules_pic_level_and_the_target_id() {
    let shared = "@n = global i32 0
        define ptr @f() { ret ptr @n }
        !llvm.module.flags = !{!0}
        !0 = !{i32 8, !\"PIC Level\", i32 2}\n";
    let sandbox = Sandbox::with(&[("shared.ll", shared), ("f.ll", &function("f", "add"))]);
    sandbox.run("satsel compile shared.ll -t aarch64 -c -o shared.o", 0);
    assert_has(&sandbox.run("llvm-readelf-22 -r shared.o", 0).out, "R_AARCH64_ADR_GOT_PAGE");
    sandbox.run("satsel compile f.ll -t gfx950:sramecc+:xnack- -c -o f.o", 0);
    assert_has(&sandbox.run("llvm-readelf-22 -h f.o", 0).out, "gfx950, xnack-, sramecc+");
    assert_has(&sandbox.run("satsel compile f.ll -t gfx950:snack+", 2).err, "invalid target id");
}

#[test]
#[ignore = "needs LLVM 22"]
fn two_processors_are_never_mixed() {
    let other = "define void @f() \"target-cpu\"=\"gfx1100\" { ret void }\n";
    let sandbox = Sandbox::with(&[("other.ll", other), ("f.ll", &function("f", "add"))]);
    assert_has(&sandbox.run("satsel compile other.ll -t gfx950", 2).err, "`gfx1100`, not gfx950");
    for argument in ["-mcpu=gfx90a", "--mcpu gfx90a", "-mtriple=x86_64"] {
        let ran = sandbox.run(&format!("satsel compile f.ll -t gfx950 -- {argument}"), 2);
        assert_has(&ran.err, "but the target is gfx950");
    }
}

#[cfg(unix)]
#[test]
fn a_program_that_is_no_llc_is_refused() {
    let sandbox = Sandbox::with(&[("f.ll", &function("f", "add"))]);
    assert_has(&sandbox.run("satsel compile f.ll -t aarch64 --llc true", 2).err, "true is no llc");
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_that_only_llc_refuses_is_likely_newer() {
    let newer =
        "define float @f(float %a) {\n  %r = fadd float %a, f0x3F800000\n  ret float %r\n}\n";
    let broken = function("f", "add").replace("%a, %b\n", "%a, %c\n");
    let sandbox = Sandbox::with(&[("newer.ll", newer), ("broken.ll", &broken)]);
    let said = sandbox.run("satsel compile newer.ll -t aarch64", 2).err;
    for part in ["2:23: error: expected value token", "likely cause", "newer", "--emit llvm"] {
        assert_has(&said, part);
    }
    let said = sandbox.run("satsel compile broken.ll -t aarch64", 2).err;
    assert!(said.contains("%c") && !said.contains("newer"), "{said}");
}

/// The llc here is a script that turns each sum of the real one's into a difference.
#[cfg(unix)]
#[test]
#[ignore = "needs LLVM 22"]
fn wrong_code_from_llc_fails_the_run_and_is_not_written() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with(&[
        ("llc", "#!/bin/sh\nllc-22 \"$@\" | sed 's/^\tadd\t/\tsub\t/'\n"),
        ("in/sum.ll", &function("sum", "add")),
        ("in/both.ll", &function("both", "and")),
        ("out/sum.s", "earlier"),
    ]);
    fs::set_permissions(sandbox.path("llc"), fs::Permissions::from_mode(0o755)).unwrap();
    let ran = sandbox.run("satsel compile in -t aarch64 --llc ./llc -o out", 1);
    assert_has(&ran.err, "llc's code for `sum` differs from the IR: with %a = ");
    assert_eq!(sandbox.read("out/sum.s"), "earlier");
    assert_has(&sandbox.read("out/both.s"), "and\tw0");
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_exported_test_passes_on_our_code_and_fails_on_llcs() {
    let text = "define void @f(ptr addrspace(1) %p, i32 %a, i32 %b, i32 %c) {
        %x = xor i32 %a, %b
        %y = xor i32 %x, %c
        store i32 %y, ptr addrspace(1) %p
        ret void\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    let table = sandbox.run("satsel compare f.ll --target gfx950 --export out", 0).out;
    assert_has(&table, "1. V_BITOP3_B32 replaces V_XOR_B32");
    let input = sandbox.run("cat out/001/input.ll", 0).out;
    assert!(input.matches(" = xor ").count() == 2 && !input.contains("store"), "{input}");
    sandbox.run("FileCheck-22 out/001/test.ll --input-file out/001/expected.s", 0);
    sandbox.run("FileCheck-22 out/001/test.ll --input-file out/001/current.s", 1);
    let json = sandbox.run("satsel compare f.ll --target gfx950 --format json", 0).out;
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["groups"][0]["saved"], 1);
    let row = &report["by_function"][0];
    assert_eq!(row["llc"].as_u64(), row["satsel"].as_u64().map(|ours| ours + 1));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_win_deep_in_a_long_function_is_reduced() {
    let step = |n: u32| {
        format!(
            "%g{n} = getelementptr i32, ptr addrspace(1) %p, i32 {n}
            %l{n} = load volatile i32, ptr addrspace(1) %g{n}
            %s{} = mul i32 %s{n}, %l{n}\n",
            n + 1
        )
    };
    let text = format!(
        "define void @f(ptr addrspace(1) %p, i32 %s0, i32 %b) {{
        {}%x = xor i32 %s40, %b
        %y = xor i32 %x, %l7
        store i32 %y, ptr addrspace(1) %p
        ret void\n}}\n",
        (0..40).map(step).collect::<String>()
    );
    let sandbox = Sandbox::with(&[("f.ll", &text)]);
    sandbox.run("satsel compare f.ll --target gfx950 --export out", 0);
    assert_eq!(sandbox.read("out/001/input.ll").matches("  %v").count(), 2);
    assert_has(&sandbox.read("out/001/expected.s"), "v_bitop3_b32");
    assert_eq!(sandbox.read("out/001/rules.txt").lines().count(), 1);
}

#[test]
fn code_after_a_loop_does_not_read_the_counter_from_before_its_step() {
    let after = |incoming: &str| {
        let lines = [
            "%0:gpr64 = COPY $x0",
            "%1:gpr64 = COPY $x1",
            "B %bb.1",
            "bb.1:",
            &format!("%2:gpr64common = PHI %0, %bb.0, {incoming}, %bb.1"),
            "%3:gpr64common = ADDXri %2, 1, 0",
            "CBNZX %0, %bb.1",
            "B %bb.2",
            "bb.2:",
            "%4:gpr64common = ADDXrr %3, %1",
            "%5:gpr64common = SUBXri %4, 1, 0",
            "$x0 = COPY %5",
        ];
        rewritten("aarch64", &lines)
    };
    assert_has(&after("%3"), "SUBXri");
    assert!(!after("%1").contains("SUBXri"));
}
