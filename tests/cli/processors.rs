//! Which processor a function is for, and adding one as data.

use std::fs;
use std::path::Path;

use crate::{Sandbox, assert_has, finish};

/// A function that takes one instruction where there is `v_bitop3`, and two elsewhere.
fn three_way(name: &str, attributes: &str) -> String {
    format!(
        "define i32 @{name}(i32 %a, i32 %b, i32 %c) {attributes} {{
           %x = xor i32 %a, %b
           %r = and i32 %x, %c
           ret i32 %r
         }}\n"
    )
}

#[test]
fn each_function_has_its_own_processor() {
    let on = |cpu: &str| three_way(cpu, &format!("\"target-cpu\"=\"{cpu}\""));
    let module = [on("gfx1100"), on("gfx950"), on("gfx900"), three_way("plain", "")].concat();
    let with_run_line = format!("; RUN: llc -mcpu=gfx942\n{module}");
    let sandbox = Sandbox::with(&[("f.ll", &module), ("run.ll", &with_run_line)]);
    let lengths = |line: &str, status| {
        let ran = sandbox.run(&format!("satsel opt {line} --report r.json"), status);
        let report = sandbox.json("r.json");
        let functions = report["functions"].as_array().unwrap().iter();
        (functions.map(|it| it["sequence"].as_array().unwrap().len()).collect::<Vec<_>>(), ran.err)
    };
    let (own, errors) = lengths("f.ll", 1);
    assert_eq!(own, [0, 1, 2, 0]);
    assert_has(&errors, "it is for `gfx1100`");
    assert_has(&errors, "it names no processor");
    let report = sandbox.json("r.json");
    assert_eq!(report["files"]["f.ll"]["target"], "gfx950");
    assert!(report["functions"][1]["target"].is_null());
    assert_eq!(report["functions"][2]["target"], "gfx900");

    assert_eq!(lengths("run.ll", 1).0, [0, 1, 2, 2]);
    assert_eq!(lengths("f.ll -t gfx950", 0).0, [1, 1, 1, 1]);
    assert_has(&sandbox.run("satsel opt f.ll --emit mir", 2).err, "its function `gfx1100` is not");
}

#[test]
fn a_processor_is_added_without_building() {
    let sandbox = Sandbox::with(&[("f.ll", &three_way("f", "\"target-cpu\"=\"trial\""))]);
    let rules = Path::new(env!("CARGO_MANIFEST_DIR")).join("rules");
    for folder in ["common", "amdgpu", "amdgpu/costs"] {
        for file in fs::read_dir(rules.join(folder)).unwrap().map(Result::unwrap) {
            if file.path().is_file() {
                let name = format!("rules/{folder}/{}", file.file_name().display());
                sandbox.write(&name, fs::read(file.path()).unwrap());
            }
        }
    }
    sandbox.write("rules/amdgpu/costs/trial.costs", "(objective speed :instructions 111)");
    let declared = sandbox.read("rules/common/processors.defs");
    let with = |options: &str, status| {
        let text = format!("{declared}(processor trial {options})");
        sandbox.write("rules/common/processors.defs", text);
        let target = if status == 0 { "" } else { "-t gfx950" };
        let mut command = sandbox.command(&format!("satsel opt f.ll --report r.json {target}"));
        finish(command.env("SATSEL_RULES_DIR", "rules"), "", status)
    };
    with(":family amdgpu :features word-machine :costs (gfx9 trial)", 0);
    assert_eq!(sandbox.json("r.json")["functions"][0]["cost"]["weight"], 222);
    assert_has(&with(":family amdgpus", 2).err, "unknown family `amdgpus`; did you mean `amdgpu`?");
    assert_has(&with(":family amdgpu :features fast", 2).err, "unknown feature `fast`");
}
