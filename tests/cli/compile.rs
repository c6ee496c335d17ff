//! `compile`, `compare` and `opt --emit mir`.

use super::*;

/// A function of selected MIR with one block.
fn mir(lines: &[&str]) -> String {
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    format!("---\nname: f\nbody: |\n  bb.0:\n{body}...\n")
}

fn rewritten(target: &str, lines: &[&str]) -> String {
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
fn a_missing_llc_is_explained() {
    let sandbox = Sandbox::with(&[("f.ll", &function("f", "add"))]);
    let ran = sandbox.run("satsel compile f.ll --target aarch64 --llc ./absent", 2);
    assert_has(&ran.err, "install LLVM 22");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_examples_are_shorter_and_their_mir_is_valid() {
    let sandbox = Sandbox::with(&[
        ("in/sha256.ll", include_str!("../../examples/sha256.ll")),
        ("in/keccak.ll", include_str!("../../examples/keccak.ll")),
    ]);
    let ran =
        sandbox.run("satsel compile in -c -o out --report r.json -- -verify-machineinstrs", 0);
    assert!(!ran.err.contains("warning"), "{}", ran.err);
    for function in sandbox.json("r.json")["functions"].as_array().unwrap() {
        let [before, after] =
            ["before", "after"].map(|it| function[it]["instructions"].as_u64().unwrap());
        assert!(after * 100 <= before * 92, "{}: {after} for {before}", function["name"]);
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
    let ours = sandbox.run("satsel compile f.ll --target aarch64", 0).out;
    assert_has(&ours, "sp, #32");
    sandbox.write("bad.ll", "define i32 @f() {\n  ret i64 0\n}\n");
    assert_has(&sandbox.run("satsel compile bad.ll --target aarch64", 2).err, "doesn't match");
}

#[test]
#[ignore = "needs LLVM 22, a C library for AArch64 and QEMU"]
fn a_c_program_prints_the_same_when_built_both_ways() {
    let sandbox = Sandbox::with(&[("p.c", include_str!("../programs/mixed.c"))]);
    let clang = "clang-22 --target=aarch64-linux-gnu";
    let module = sandbox.run(&format!("{clang} -O2 -g -S -emit-llvm -o - p.c"), 0).out;
    sandbox.write("p.ll", &module);
    finish(&mut sandbox.command("satsel compile - -c -o ours.o --report r.json"), &module, 0);
    sandbox.run("llc-22 -O3 -filetype=obj p.ll -o plain.o", 0);
    let [ours, plain] = ["ours", "plain"].map(|name| {
        sandbox.run(&format!("{clang} -static -fuse-ld=lld {name}.o -o {name}"), 0);
        sandbox.run(&format!("qemu-aarch64 {name}"), 0).out
    });
    assert!(sandbox.column("r.json", "code").contains(&"spliced".to_owned()));
    assert_eq!((ours.lines().count(), &ours), (50, &plain));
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
    assert_has(&table, "1. 2 V_XOR_B32 => V_BITOP3_B32");
    sandbox.run("FileCheck-22 out/001/test.ll --input-file out/001/expected.s", 0);
    sandbox.run("FileCheck-22 out/001/test.ll --input-file out/001/current.s", 1);
    let json = sandbox.run("satsel compare f.ll --target gfx950 --format json", 0).out;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["groups"][0]["saved"], 1);
}
