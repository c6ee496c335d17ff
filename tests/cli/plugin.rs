//! The plug-in: its protocol without LLVM, and then inside clang, lld and llc.

use serde_json::json;

use super::*;

const CLANG: &str = "clang-22 --target=aarch64-linux-gnu";
const PACK: &str = "unsigned pack(unsigned r, unsigned g, unsigned b) {
  return (r >> 3 & 31) << 11 | (g >> 2 & 63) << 5 | (b >> 3 & 31);
}
";
/// An instruction of our code for it that LLVM's own does not have.
const OURS: &str = "ubfiz";

/// The version that `satsel serve` wants, which it names when it is given another.
fn version() -> String {
    let answer = Sandbox::with(&[]).run("satsel serve 0", 0).out;
    answer.split_once("not ").unwrap().1.split(';').next().unwrap().to_owned()
}

fn request(cpu: &str, attributes: &str, lines: &[&str]) -> Value {
    json!({
        "file": "k.hip",
        "name": "k",
        "header": format!(
            "target triple = \"amdgcn-amd-amdhsa\"\ndefine void @f() #0 {{\n  unreachable\n}}\n\
             attributes #0 = {{ {attributes} \"target-cpu\"=\"{cpu}\" }}\n"
        ),
        "properties": "",
        "body": format!("bb.0:\nsuccessors:\nliveins:\n{}\n", lines.join("\n")),
        "instructions": lines.len(),
        "registers": 500,
        "frequencies": [1],
    })
}

fn serve(sandbox: &Sandbox, options: &str, request: &Value) -> Value {
    let mut command = sandbox.command(&format!("satsel serve {}", version()));
    let ran = finish(command.env("SATSEL_OPTIONS", options), &format!("{request}\n"), 0);
    serde_json::from_str(&ran.out).unwrap()
}

fn opcodes(answer: &Value) -> Vec<&str> {
    let new = answer["edits"].as_array().unwrap().iter().flat_map(|it| it[1].as_array());
    new.flatten().map(|inst| inst[0].as_str().unwrap()).collect()
}

const PARITY: [&str; 6] = [
    "%0:vgpr_32 = COPY $vgpr0",
    "%1:vgpr_32 = COPY $vgpr1",
    "%2:vgpr_32 = COPY $vgpr2",
    "%3:vgpr_32 = V_XOR_B32_e32 %0, %1, implicit $exec",
    "%4:vgpr_32 = V_XOR_B32_e32 killed %3, %2, implicit $exec",
    "$vgpr0 = COPY %4",
];

#[test]
fn edits_go_by_index_and_number_new_registers_after_the_functions_own() {
    let answer = serve(&Sandbox::with(&[]), "", &request("gfx950", "", &PARITY));
    assert_eq!(answer["registers"], json!(["vgpr_32"]));
    assert_eq!(answer["edits"][0], json!([3, [], null]));
    assert_eq!(answer["edits"][1][0], 4);
    assert_eq!(opcodes(&answer), ["V_BITOP3_B32_e64", "COPY"]);
    let copied = &answer["edits"][1][1][1][3];
    assert_eq!([&copied[0][2], &copied[1][2]], [4, 500]);
    assert_eq!(answer["remarks"][0][0], 4);
}

#[test]
fn only_the_new_access_inherits_the_memory_operands() {
    let lines = [
        "%0:vgpr_32 = COPY $vgpr0",
        "%1:vgpr_32 = V_ADD_U32_e32 64, %0, implicit $exec",
        "%2:vgpr_32 = DS_READ_B32_gfx9 %1, 0, 0, implicit $exec :: (load (s32), addrspace 3)",
        "$vgpr0 = COPY %2",
    ];
    let answer = serve(&Sandbox::with(&[]), "", &request("gfx950", "", &lines));
    assert_eq!(opcodes(&answer), ["DS_READ_B32_gfx9", "COPY"]);
    let new = &answer["edits"][1][1];
    assert_eq!([&new[0][2], &new[1][2]], [true, false]);
}

#[test]
fn nothing_is_edited_in_a_dry_run_for_another_processor_or_if_the_counts_differ() {
    let (sandbox, mut miscounted) = (Sandbox::with(&[]), request("gfx950", "", &PARITY));
    let dry = serve(&sandbox, "--dry-run", &miscounted);
    assert_eq!((opcodes(&dry).len(), dry["remarks"].as_array().unwrap().len()), (0, 1));
    let nothing = json!({"registers": [], "edits": [], "remarks": []});
    assert_eq!(serve(&sandbox, "", &request("gfx1100", "", &PARITY)), nothing);
    miscounted["instructions"] = 7.into();
    assert_eq!(serve(&sandbox, "", &miscounted), nothing);
}

#[test]
fn a_function_for_size_gets_nothing_longer_in_bytes() {
    let mut lines = PARITY;
    lines[3] = "%3:vgpr_32 = V_LSHRREV_B32_e32 8, %0, implicit $exec";
    lines[4] = "%4:vgpr_32 = V_AND_B32_e32 31, %3, implicit $exec";
    let sandbox = Sandbox::with(&[("dear.costs", "(cost v_bfe_u32 :bytes 12)")]);
    let answer =
        |attributes| serve(&sandbox, "--costs dear.costs", &request("gfx950", attributes, &lines));
    assert_eq!(opcodes(&answer("")), ["V_BFE_U32_e64", "COPY"]);
    assert!(opcodes(&answer("optsize")).is_empty());
}

#[test]
fn a_change_is_dropped_if_its_registers_would_cross_a_step_of_occupancy() {
    // Fused, the logic keeps two values alive in place of one while the loads are.
    let answer = |loads: usize| {
        let mut lines: Vec<String> = PARITY[..2].iter().map(|&it| it.to_owned()).collect();
        lines.push(PARITY[3].to_owned());
        lines.extend(
            (10..10 + loads).map(|it| format!("%{it}:vgpr_32 = LOAD :: (volatile load (s32))")),
        );
        lines.extend((10..10 + loads).map(|it| format!("STORE %{it} :: (volatile store (s32))")));
        lines.extend([PARITY[2], PARITY[4], PARITY[5]].map(str::to_owned));
        let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
        serve(&Sandbox::with(&[]), "", &request("gfx950", "", &lines))
    };
    assert_eq!(opcodes(&answer(40)), ["V_BITOP3_B32_e64", "COPY"]);
    assert!(opcodes(&answer(63)).is_empty());
}

#[test]
fn bad_options_and_false_rules_are_answered_with_their_cause() {
    let sandbox = Sandbox::with(&[("my own.rules", "(rule wrong (or ?x ?y) => (add ?x ?y))")]);
    for (options, cause) in [
        ("--levle 3", "unexpected argument '--levle'"),
        ("'open", "cannot be split"),
        ("--rules absent.rules", "absent.rules"),
        ("--rules 'my own.rules'", "`wrong` is refuted"),
    ] {
        let answer = serve(&sandbox, options, &request("gfx950", "", &PARITY));
        assert_has(answer["error"].as_str().unwrap(), cause);
    }
}

#[test]
fn the_reports_of_a_build_merge_and_a_source_that_is_built_again_counts_once() {
    let sandbox = Sandbox::with(&[("k.hip", ""), ("other.hip", "")]);
    for (file, cpu) in [("k.hip", "gfx950"), ("k.hip", "gfx950"), ("other.hip", "gfx900")] {
        let mut request = request(cpu, "", &PARITY);
        request["file"] = file.into();
        serve(&sandbox, "--reports reports", &request);
    }
    for _ in 0..2 {
        sandbox.run("satsel report reports -o reports/all.json", 0);
        assert_eq!(sandbox.column("reports/all.json", "target"), ["gfx950", "gfx900"]);
    }
    let first = &sandbox.json("reports/all.json")["functions"][0];
    assert_eq!((&first["saved"], &first["verdict"]), (&json!(1), &json!("proved")));
    assert_has(&sandbox.run("satsel report reports -o all.html", 2).err, "page");
}

#[test]
fn a_missing_llvm_is_explained() {
    let sandbox = Sandbox::with(&[]);
    let ran = finish(sandbox.command("satsel plugin").env("PATH", ""), "", 2);
    assert_has(&ran.err, "llvm-22-dev");
}

/// The plug-in's path.
pub fn plugin() -> String {
    Sandbox::with(&[]).run("satsel plugin", 0).out.trim_end().to_owned()
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn parallel_builds_get_one_plugin() {
    let sandbox = Sandbox::with(&[("pack.c", PACK)]);
    let start =
        |_| sandbox.command("satsel plugin").env("XDG_CACHE_HOME", sandbox.path("c")).spawn();
    let paths = [0, 1, 2].map(start).map(|it| it.unwrap().wait_with_output().unwrap().stdout);
    assert!(paths.iter().all(|path| *path == paths[0]));
    let path = String::from_utf8_lossy(&paths[0]);
    assert_has(
        &sandbox.run(&format!("{CLANG} -O2 -S -o - pack.c -fpass-plugin={path}"), 0).out,
        OURS,
    );
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn clang_gets_the_same_code_with_debug_information_and_remarks_at_its_lines() {
    let sandbox = Sandbox::with(&[("pack.c", PACK)]);
    let flags = format!("-O2 -fpass-plugin={} -mllvm -verify-machineinstrs", plugin());
    let code = |more: &str| {
        let ran = sandbox.run(&format!("{CLANG} {flags} {more} -c pack.c"), 0);
        (sandbox.run("llvm-objdump-22 -d pack.o", 0).out, ran.err)
    };
    let ((bare, silence), (debugged, remarks)) = (code(""), code("-g -Rpass=satsel"));
    assert_has(&bare, OURS);
    assert_eq!((&debugged, &*silence), (&bare, ""));
    assert_has(&remarks, "pack.c:2:51: remark: replaced");
    let lines = sandbox.run("llvm-objdump-22 -dl pack.o", 0).out;
    let before = lines.split_once(OURS).unwrap().0;
    assert!(before.rsplit_once("pack.c:").unwrap().1.starts_with('2'), "{lines}");
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn what_is_not_to_be_optimized_stays_as_it_is() {
    let unoptimized = format!("__attribute__((optnone)) {PACK}");
    let sandbox = Sandbox::with(&[("pack.c", PACK), ("optnone.c", &unoptimized)]);
    let flag = format!("-fpass-plugin={}", plugin());
    for command in [
        format!("{CLANG} -O0 pack.c"),
        format!("{CLANG} -O2 optnone.c"),
        "clang-22 --target=x86_64-linux-gnu -O2 pack.c".to_owned(),
        "clang-22 --target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O2 pack.c".to_owned(),
    ] {
        let [plain, ours] =
            ["", &flag].map(|it| sandbox.run(&format!("{command} -S -o - {it}"), 0));
        assert_eq!((ours.out, &*ours.err), (plain.out, ""), "{command}");
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn a_failing_satsel_costs_one_warning_and_nothing_else() {
    use std::os::unix::fs::PermissionsExt;

    let two = format!("{PACK}{}", PACK.replace("pack", "again"));
    let sandbox = Sandbox::with(&[("pack.c", &two), ("own/satsel.so", "")]);
    fs::copy(plugin(), sandbox.path("own/satsel.so")).unwrap();
    let compile = format!("{CLANG} -O2 -Werror -S -o - pack.c");
    let plain = sandbox.run(&compile, 0).out;
    assert!(!plain.contains(OURS));
    let unknown = r#"{"registers":[],"remarks":[],"edits":[[0,[],null],[1,[["ABSENT",false,false,[]]],null]]}"#;
    for (script, cause) in [
        (String::new(), "cannot run"),
        ("kill -SEGV $$".to_owned(), "signal 11"),
        ("exit 3".to_owned(), "status 3"),
        ("read line; echo nonsense".to_owned(), "Invalid JSON"),
        (format!("read line; echo '{unknown}'"), "opcode ABSENT"),
        (format!("exec {} serve 0.0.1", env!("CARGO_BIN_EXE_satsel")), "is of satsel 0.0.1"),
    ] {
        if !script.is_empty() {
            // A file that this process had open for writing might not be executable yet.
            sandbox.write("script", format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(sandbox.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
            sandbox.run("cp -p script own/satsel", 0);
        }
        let ran = sandbox.run(&format!("{compile} -fpass-plugin=own/satsel.so"), 0);
        assert_eq!((ran.out.as_str(), ran.err.lines().count()), (&*plain, 1), "{}", ran.err);
        assert_has(&ran.err, cause);
    }
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn lld_uses_it_for_both_kinds_of_link_time_optimization() {
    let (sandbox, plugin) = (Sandbox::with(&[("pack.c", PACK)]), plugin());
    for kind in ["full", "thin"] {
        sandbox.run(&format!("{CLANG} -O2 -flto={kind} -fPIC -c pack.c"), 0);
        sandbox.run(&format!("ld.lld-22 -shared --load-pass-plugin={plugin} pack.o -o m.so"), 0);
        assert_has(&sandbox.run("llvm-objdump-22 -d m.so", 0).out, OURS);
    }
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn a_kernel_gets_shorter_and_keeps_its_occupancy_in_one_run() {
    let sandbox = Sandbox::with(&[("k.ll", include_str!("../../examples/keccak.ll"))]);
    let [plain, ours] = [String::new(), format!("-load={}", plugin())].map(|flag| {
        sandbox.run(&format!("llc-22 -O3 -verify-machineinstrs k.ll -o - {flag}"), 0).out
    });
    assert!(ours.matches("\tv_").count() * 10 < plain.matches("\tv_").count() * 8);
    let occupancy =
        |code: &str| code.lines().find(|it| it.contains("Occupancy")).unwrap().to_owned();
    assert_eq!(occupancy(&ours), occupancy(&plain));
}

#[test]
#[ignore = "needs LLVM 22 with its headers"]
fn compile_improves_a_module_that_mir_text_cannot_hold() {
    let source = format!(
        "{PACK}void g(); int h() {{ try {{ g(); }} catch (...) {{ return 1; }} return 0; }}"
    );
    let sandbox = Sandbox::with(&[("m.cpp", &source)]);
    sandbox.run(&format!("{CLANG} -O2 -S -emit-llvm m.cpp"), 0);
    assert_has(&sandbox.run("satsel compile m.ll", 0).out, OURS);
    assert_has(&sandbox.run("satsel compile m.ll --no-plugin", 0).err, "gets llc's own code");
}
