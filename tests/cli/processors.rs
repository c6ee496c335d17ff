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
    with(":family amdgpu :features (word-machine gfx9) :costs (gfx9 trial)", 0);
    assert_eq!(sandbox.json("r.json")["functions"][0]["cost"]["weight"], 222);
    assert_has(&with(":family amdgpus", 2).err, "unknown family `amdgpus`; did you mean `amdgpu`?");
    assert_has(&with(":family amdgpu :features fast", 2).err, "unknown feature `fast`");
}

/// A function on vectors of `ty` that takes one instruction where there is SHA3.
fn parity(name: &str, ty: &str, attributes: &str) -> String {
    format!(
        "define {ty} @{name}({ty} %a, {ty} %b, {ty} %c) {attributes} {{
           %x = xor {ty} %a, %b
           %r = xor {ty} %x, %c
           ret {ty} %r
         }}\n"
    )
}

#[test]
fn a_function_has_the_extensions_of_its_core_and_its_features() {
    let attributes = [
        "",
        r#""target-cpu"="apple-m1""#,
        r#""target-cpu"="neoverse-n1""#,
        r#""target-features"="+sve2-sha3""#,
        r#""target-cpu"="apple-m1" "target-features"="-sha2""#,
    ];
    let function = |(index, it)| parity(&format!("f{index}"), "<4 x i32>", it);
    let module: String = attributes.into_iter().enumerate().map(function).collect();
    let sandbox = Sandbox::with(&[("f.ll", &module)]);
    let users = |options: &str| {
        let ran = sandbox.run(&format!("satsel opt f.ll {options} --report r.json"), 0);
        let report = sandbox.json("r.json");
        let functions = report["functions"].as_array().unwrap().iter().zip(0..);
        let users: Vec<_> = functions.filter(|it| it.0["extensions"][0] == "sha3").collect();
        assert_eq!(ran.out.matches("eor3 ").count(), users.len());
        assert_eq!(ran.out.matches(".arch_extension sha3").count(), users.len());
        Vec::from_iter(users.into_iter().map(|it| it.1))
    };
    assert_eq!(users("-t aarch64"), [1, 3]);
    assert_eq!(users("--cpu generic"), [3]);
    assert_eq!(users("--cpu neoverse-v1"), [0, 1, 2, 3]);
    assert_eq!(users("-t aarch64 --features sha3"), [0, 1, 2, 3]);
    assert_eq!(users("--cpu neoverse-v1 --features -sha3"), [0; 0]);

    let error = |options| sandbox.run(&format!("satsel opt f.ll -t aarch64 {options}"), 2).err;
    assert_has(&error("--cpu neoverse-v22"), "did you mean `neoverse-v2`?");
    assert_has(&error("--features +dotpord"), "did you mean `dotprod`?");
    assert_has(&error("--features +reserve-x18"), "has no feature `reserve-x18`");
}

#[test]
fn apples_dialect_is_written_and_checked() {
    let module = "target triple = \"arm64-apple-macosx14.0.0\"\n".to_owned();
    let sandbox = Sandbox::with(&[("f.ll", &(module + &parity("f", "<8 x i16>", "")))]);
    let ours = sandbox.run("satsel opt f.ll", 0).out;
    assert_has(&ours, "\teor.16b v0, ");
    sandbox.write("right.s", &ours);
    sandbox.write("wrong.s", ours.replace("eor.16b v0", "eor.8b v0"));
    assert_has(&sandbox.run("satsel check f.ll right.s", 0).out, "f: proved");
    assert_has(&sandbox.run("satsel check f.ll wrong.s", 1).out, "f: differs");
}

#[test]
fn swifts_context_is_in_a_register_that_must_be_kept() {
    let module = "define swiftcc i64 @f(ptr swiftself %context, i64 %a) {
        %p = ptrtoint ptr %context to i64
        %high = and i64 %p, -256
        %low = and i64 %a, 255
        %both = or i64 %high, %low
        %r = mul i64 %both, %a
        ret i64 %r
    }";
    let clobbering = "f:\nbfxil x20, x0, #0, #8\nmul x0, x20, x0\nret\n";
    let sandbox = Sandbox::with(&[("f.ll", module), ("f.s", clobbering)]);
    sandbox.run("satsel opt f.ll -t aarch64 -o ours.s", 0);
    assert_has(&sandbox.read("ours.s"), ", x20");
    assert_has(&sandbox.run("satsel check f.ll ours.s -t aarch64", 0).out, "f: proved");
    assert_has(&sandbox.run("satsel check f.ll f.s -t aarch64", 1).out, "f: differs");
}

#[test]
#[ignore = "needs llc-22"]
fn compile_uses_each_functions_own_extensions() {
    let clearing = |name: &str, attributes: &str| {
        let end = "%n = xor <8 x i8> %c, splat (i8 -1)
            %m = and <8 x i8> %d, %n
            %all = xor <8 x i8> %r, %m
            ret <8 x i8> %all";
        let text = parity(name, "<8 x i8>", attributes).replace("ret <8 x i8> %r", end);
        text.replace("%c)", "%c, <8 x i8> %d, <8 x i8> %e)").replace("%c, splat", "%e, splat")
    };
    let module = clearing("plain", "") + &clearing("with", r#""target-features"="+sha3""#);
    let sandbox = Sandbox::with(&[("f.ll", &module)]);
    let code = sandbox.run("satsel compile f.ll -t aarch64", 0).out;
    let (plain, with) = code.split_once("\nwith:").unwrap();
    assert!(!plain.contains("bcax") && !plain.contains("eor3"), "{plain}");
    assert!(with.contains("bcax") && !with.contains("bic"), "{with}");
    let code = sandbox.run("satsel compile f.ll --cpu apple-m1", 0).out;
    assert_eq!(code.matches("bcax").count(), 2, "{code}");
}
