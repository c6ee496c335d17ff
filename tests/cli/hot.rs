//! Cost as what runs: code that leaves loops, values that are made once, and the report of loops.

use super::compile::{mir, rewritten};
use super::*;

/// A loop that sums bytes at `%0 + %4 + %1`, with one more line in it.
fn summing_loop(extra: &str) -> String {
    let lines = [
        "successors: %bb.1",
        "%0:gpr64common = COPY $x0",
        "%1:gpr64common = COPY $x1",
        "%2:gpr64 = COPY $x2",
        "B %bb.1",
        "bb.1:",
        "successors: %bb.1, %bb.2",
        "%4:gpr64common = PHI %2, %bb.0, %7, %bb.1",
        "%5:gpr64common = ADDXrr %0, %4",
        "%6:gpr64common = ADDXrr %5, %1",
        "%7:gpr64common = LDRXui %6, 0 :: (volatile load (s64))",
        extra,
        "CBNZX %7, %bb.1",
        "B %bb.2",
        "bb.2:",
        "RET_ReallyLR",
    ];
    rewritten("aarch64", &lines)
}

#[test]
fn an_invariant_sum_is_made_before_the_loop_unless_that_calls() {
    let sums = |text: String| {
        let (before, inside) = text.split_once("B %bb.1").unwrap();
        [before, inside].map(|part| part.matches("ADDX").count())
    };
    assert_eq!(sums(summing_loop("HINT 0")), [1, 1]);
    assert_eq!(sums(summing_loop("BL @g, csr_aarch64_aapcs")), [0, 2]);
}

#[test]
fn a_shared_address_is_made_again_at_its_colder_user() {
    let lines = [
        "successors: %bb.1",
        "%0:gpr64common = COPY $x0",
        "%1:gpr64 = COPY $x1",
        "B %bb.1",
        "bb.1:",
        "successors: %bb.1, %bb.2",
        "%2:gpr64 = LDRXui %0, 0 :: (volatile load (s64))",
        "%3:gpr64common = ADDXrr %0, %2",
        "%4:gpr32 = LDRBBui %3, 0 :: (load (s8))",
        "$w1 = COPY %4",
        "CBNZX %1, %bb.1",
        "B %bb.2",
        "bb.2:",
        "%6:gpr32 = LDRBBui %3, 1 :: (load (s8))",
        "$w0 = COPY %6",
    ];
    let text = rewritten("aarch64", &lines);
    let (hot, cold) = text.split_once("bb.2:").unwrap();
    assert!(!hot.contains("ADDX") && cold.contains("ADDX"), "{text}");
}

#[test]
fn equal_cones_make_their_constant_once() {
    let cone = |n: u32| {
        [
            format!("%{n}0:vgpr_32 = COPY $vgpr{n}"),
            format!("%{n}1:vgpr_32 = V_LSHRREV_B32_e64 24, %{n}0, implicit $exec"),
            format!("%{n}2:vgpr_32 = V_LSHL_OR_B32_e64 %{n}0, 24, %{n}1, implicit $exec"),
            format!("$vgpr{n} = COPY %{n}2"),
        ]
    };
    let lines: Vec<String> = (1..5).flat_map(cone).collect();
    let text = rewritten("gfx950", &Vec::from_iter(lines.iter().map(String::as_str)));
    assert_eq!(["V_PERM_B32", "MOV_B32"].map(|it| text.matches(it).count()), [4, 1], "{text}");
}

#[test]
fn hoisted_code_takes_no_value_from_before_a_write_of_exec() {
    let sums = |last| {
        let lines = [
            "successors: %bb.1",
            "%0:vgpr_32 = COPY $vgpr0",
            "%1:vgpr_32 = COPY $vgpr1",
            "%2:vgpr_32 = V_ADD_U32_e32 %0, %1, implicit $exec",
            "%3:vgpr_32 = V_ADD_U32_e32 %1, %0, implicit $exec",
            "S_NOP 0, implicit %2, implicit %3",
            last,
            "bb.1:",
            "successors: %bb.1",
            "%4:vgpr_32 = PHI %0, %bb.0, %6, %bb.1",
            "%5:vgpr_32 = V_SUB_U32_e32 %4, %0, implicit $exec",
            "%6:vgpr_32 = V_SUB_U32_e32 %5, %1, implicit $exec",
            "S_NOP 0, implicit %6",
            "S_BRANCH %bb.1",
        ];
        let text = rewritten("gfx950", &lines);
        let (before, inside) = text.split_once("bb.1:").unwrap();
        [before, inside].map(|part| part.matches("_U32_e").count())
    };
    assert_eq!(sums("S_NOP 1"), [2, 1]);
    assert_eq!(sums("$exec = S_MOV_B64 -1"), [3, 1]);
}

#[test]
fn cones_with_common_sources_share_their_sums() {
    let lines = [
        "%0:gpr32 = COPY $w0",
        "%1:gpr32 = COPY $w1",
        "%2:gpr32 = COPY $w2",
        "%3:gpr32 = COPY $w3",
        "%4:gpr32 = ADDWrr %0, %2",
        "%5:gpr32 = ADDWrr %4, %1",
        "$w0 = COPY %5",
        "%6:gpr32 = ADDWrr %1, %3",
        "%7:gpr32 = ADDWrr %6, %0",
        "$w1 = COPY %7",
    ];
    let text = rewritten("aarch64", &lines);
    assert_eq!(text.matches("ADDW").count(), 3, "{text}");
}

#[test]
fn a_large_region_in_lanes_may_read_a_vector_of_constants() {
    let lines = [
        "%0:fpr128 = COPY $q0",
        "%1:fpr128 = COPY $q1",
        "%2:fpr128 = COPY $q2",
        "%3:fpr128 = COPY $q3",
        "%4:gpr32 = MOVi32imm 17734",
        "%5:fpr128 = DUPv8i16gpr %4",
        "%6:fpr128 = nofpexcept SQDMULHv8i16 %3, %5, implicit $fpcr",
        "%7:fpr128 = INSvi64lane %1, 0, %0, 1",
        "%8:fpr128 = SSRAv8i16_shift %7, %2, 1",
        "%9:fpr128 = nofpexcept SQDMULHv8i16 %7, %5, implicit $fpcr",
        "$q0 = COPY %6",
        "$q1 = COPY %8",
        "$q2 = COPY %9",
    ];
    let sandbox = Sandbox::with(&[("f.mir", &mir(&lines))]);
    sandbox.run("satsel opt f.mir -t aarch64 --emit mir --report r.json", 0);
    assert_eq!(sandbox.json("r.json")["functions"][0].get("notes"), None);
}

const WALK: &str =
    "unsigned find(unsigned char *text, unsigned short *next, unsigned at, long end) {
  while (text[at + end] != 7)
    at = next[at & 32767];
  return at;
}
";

#[test]
#[ignore = "needs LLVM 22"]
fn the_report_has_each_loop_with_its_line() {
    let sandbox = Sandbox::with(&[("walk.c", WALK)]);
    sandbox.run("clang-22 --target=aarch64-linux-gnu -O2 -g -S -emit-llvm walk.c", 0);
    sandbox.run("satsel compile walk.ll -o walk.s --report r.json -- -verify-machineinstrs", 0);
    sandbox.run("satsel compile walk.ll -o walk.s --report r.html", 0);
    assert_has(&sandbox.read("r.html"), r#"{"file":"walk.c","line":2}"#);
    let found = &sandbox.json("r.json")["functions"][0]["loops"][0];
    assert_eq!(found["source"], serde_json::json!({"file": "walk.c", "line": 2}));
    for key in ["instructions", "cycles"] {
        let [before, after] = ["before", "after"].map(|it| found[it][key].as_f64().unwrap());
        assert!(0.0 < after && after <= before, "{found}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn logic_that_llc_gives_a_wrong_table_is_rewritten_first() {
    let text = "define i32 @f(i32 %a, i32 %b, i32 %c) {
        %or = or i32 %c, %a
        %shared = xor i32 %or, %c
        %other = or i32 %shared, %a
        %r = xor i32 %other, %shared
        ret i32 %r\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    assert_has(&sandbox.run("satsel compile f.ll -t gfx950 --report r.json", 0).out, "v_and_b32");
    assert_eq!(sandbox.column("r.json", "relative_to"), ["ir"]);
    assert_has(&sandbox.run("satsel compile f.ll -t gfx950 --no-plugin", 1).err, "differs");
}

#[test]
#[ignore = "needs LLVM 22"]
fn the_object_is_that_of_the_assembly_however_it_is_made() {
    let sandbox = Sandbox::with(&[("p.c", include_str!("../programs/mixed.c"))]);
    sandbox.run("clang-22 --target=aarch64-linux-gnu -O2 -g -S -emit-llvm p.c", 0);
    // An argument that is not known to be neutral makes llc write the object itself.
    let [assembled, direct] = ["", "-- -frame-pointer=none"].map(|arguments| {
        sandbox.run(&format!("satsel compile p.ll -c -o p.o {arguments}"), 0);
        ["llvm-objdump-22 -dr p.o", "llvm-dwarfdump-22 -a p.o"].map(|it| sandbox.run(it, 0).out)
    });
    assert_eq!(assembled, direct);
}

#[test]
fn a_shift_is_folded_only_while_its_pipe_has_room() {
    let folded = |count: usize| {
        let mut lines = ["successors: %bb.1", "%0:gpr64 = COPY $x0", "bb.1:", "successors: %bb.1"]
            .map(String::from)
            .to_vec();
        for at in 10..10 + count {
            lines.extend([
                format!("%1{at}:gpr64 = COPY $x1"),
                format!("%2{at}:gpr64 = UBFMXri %1{at}, 7, 63"),
                format!("%3{at}:gpr64 = ADDXrr %0, %2{at}"),
                format!("$x2 = COPY %3{at}"),
            ]);
        }
        lines.extend(["HINT 0"; 6].map(String::from));
        lines.push("B %bb.1".to_owned());
        let lines = Vec::from_iter(lines.iter().map(String::as_str));
        rewritten("aarch64", &lines).matches("ADDXrs").count()
    };
    // With six folds a turn takes three cycles, and with a seventh it would take half of one more.
    assert_eq!([folded(2), folded(8)], [2, 6]);
}
