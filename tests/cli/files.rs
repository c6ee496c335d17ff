//! Files that are odd, missing or at risk.

use super::*;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("f.ll", &function("f", "add"))])
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = sandbox();
    for flags in ["-o f.ll", "-o new/../f.ll", "--report ./f.ll"] {
        assert_has(&sandbox.run(&format!("satsel opt f.ll -t gfx950 {flags}"), 2).err, "an input");
    }
    assert_has(&sandbox.run("satsel opt f.ll -t gfx950 -o x --report x", 2).err, "two outputs");
    assert_eq!(sandbox.read("f.ll"), function("f", "add"));
}

#[test]
fn a_run_that_fails_leaves_the_old_output_and_nothing_else() {
    let sandbox = sandbox();
    sandbox.write("f.s", "old");
    sandbox.run("satsel opt f.ll -t gfx950 -o f.s --report r.json --function g", 2);
    assert_eq!(sandbox.read("f.s"), "old");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
}

#[test]
#[cfg(unix)]
fn an_output_that_is_a_link_stays_one() {
    let sandbox = sandbox();
    sandbox.write("real.s", "old");
    std::os::unix::fs::symlink("real.s", sandbox.path("link.s")).unwrap();
    sandbox.run("satsel opt f.ll -t gfx950 -o link.s", 0);
    assert_has(&sandbox.read("real.s"), "f:");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = sandbox();
    let mut child = sandbox.command("satsel opt - -t gfx950").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(function("f", "add").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
fn a_report_outlives_the_reader_of_the_assembly() {
    let sandbox = sandbox();
    let mut child = sandbox.command("satsel opt - -t gfx950 --report r.json").spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(function("f", "add").as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(sandbox.column("r.json", "status"), ["compiled"]);
}

#[test]
fn a_run_with_nothing_for_an_output_leaves_the_old_one() {
    let sandbox =
        Sandbox::with(&[("d/f.ll", &function("f", "add")), ("d/g.ll", &function("g", "or"))]);
    sandbox.run("satsel opt d -t gfx950 -o out", 0);
    let outputs = || ["out/f.s", "out/g.s"].map(|name| sandbox.read(name));
    let before = outputs();
    sandbox.run("satsel opt d -t aarch64 -o out -f f -f typo", 2);
    sandbox.run("satsel opt d -t gfx950 -o out -f f", 0);
    sandbox.write("d/g.ll", "define i8 @g() {\n ret i8 %none\n}");
    sandbox.run("satsel opt d -t gfx950 -o out", 1);
    sandbox.run("satsel opt d/g.ll -t gfx950 -o out/g.s", 1);
    assert_eq!(outputs(), before);
}

#[test]
#[cfg(unix)]
fn an_output_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox();
    sandbox.write("f.s", "old");
    fs::set_permissions(sandbox.path("f.s"), fs::Permissions::from_mode(0o640)).unwrap();
    sandbox.run("satsel opt f.ll -t gfx950 -o f.s", 0);
    assert_eq!(sandbox.path("f.s").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn resuming_skips_only_what_a_record_vouches_for() {
    let sandbox = sandbox();
    let is_skipped = |flags: &str| {
        sandbox
            .run(&format!("satsel opt f.ll -o out/ --resume {flags}"), 0)
            .err
            .contains("done before")
    };
    sandbox.run("satsel opt f.ll -t gfx950 -o out/", 0);
    assert_eq!([is_skipped("-t gfx950"), is_skipped("-t aarch64")], [true, false]);
    for (file, text) in
        [("f.ll", &*function("f", "or")), ("out/f.s", "edited"), ("my.rules", "; new")]
    {
        sandbox.write("my.rules", "");
        is_skipped("-t aarch64 --rules my.rules");
        sandbox.write(file, text);
        assert_eq!(
            [0, 1].map(|_| is_skipped("-t aarch64 --rules my.rules")),
            [false, true],
            "{file}"
        );
    }
    sandbox.write("f.ll", function("f", "or") + "define i8 @g() {\n ret i8 %none\n}");
    for _ in 0..2 {
        assert!(
            !sandbox
                .run("satsel opt f.ll -t gfx950 -o out/ --resume", 1)
                .err
                .contains("done before")
        );
    }
}

#[test]
fn only_the_targets_module_is_taken_from_a_bundle() {
    let bundle = |id: &str, triple: &str, name: &str| {
        let mark = |word| format!("; __CLANG_OFFLOAD_BUNDLE____{word}__ {id}\n");
        format!(
            "{}target triple = \"{triple}\"\n{}{}",
            mark("START"),
            function(name, "add"),
            mark("END")
        )
    };
    let text = bundle("host-aarch64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "host")
        + &bundle("hip-amdgcn-amd-amdhsa--gfx942:xnack-", "amdgcn-amd-amdhsa", "device");
    let sandbox = Sandbox::with(&[("f.ll", &text)]);
    for (flags, name) in [("", "device"), ("-t gfx942", "device"), ("-t aarch64", "host")] {
        sandbox.run(&format!("satsel opt f.ll --report r.json {flags}"), 0);
        assert_eq!(sandbox.column("r.json", "name"), [name]);
    }
    assert_has(&sandbox.run("satsel opt f.ll -t gfx950", 2).err, "bundles nothing for gfx950");
}

#[test]
fn a_merge_takes_each_file_from_one_run_and_only_reports_of_opt() {
    let sandbox = sandbox();
    sandbox.run("satsel opt f.ll -t aarch64 -o f.s --report old.json", 0);
    sandbox.run("satsel check f.ll f.s -t aarch64 --report check.json", 0);
    assert_has(&sandbox.run("satsel report check.json", 2).err, "`satsel check` wrote it");
    sandbox.write("check.json", sandbox.read("check.json").replace("command", "unknown"));
    assert_has(&sandbox.run("satsel report check.json", 2).err, "no status");
    sandbox.write("f.ll", function("g", "add"));
    sandbox.run("satsel opt f.ll -t aarch64 --report new.json", 0);
    sandbox.run("satsel report old.json new.json -o all.json", 0);
    assert_eq!(sandbox.column("all.json", "name"), ["g"]);
}

#[test]
fn doing_nothing_is_no_success() {
    let sandbox = sandbox();
    sandbox.write("empty", "");
    sandbox.run("satsel check f.ll empty -t aarch64 --report r.json", 1);
    assert_eq!(sandbox.column("r.json", "verdict"), ["unsupported"]);
    assert_has(&sandbox.run("satsel rules check empty", 1).err, "no rule");
    let mut command = sandbox.command("satsel opt f.ll -t gfx950");
    assert_has(&finish(command.env("SATSEL_RULES_DIR", "absent"), "", 2).err, "cannot be read");
}

#[test]
fn a_rule_file_may_be_pasted_with_its_prose() {
    let rule = "(rule\u{a0}mine (sub ?x ?x) => 0) ; why\r";
    for text in
        [format!("My rule (I think):\n{rule}Thanks!"), format!("see\n```lisp\n{rule}```\n(or not)")]
    {
        let sandbox = Sandbox::with(&[("my.rules", &text)]);
        assert_has(
            &sandbox.run("satsel rules check my.rules -t aarch64", 0).out,
            "1 rule: 1 proved",
        );
    }
    let sandbox = Sandbox::with(&[("my.rules", "Rule mine (sub ?x ?x) => 0")]);
    assert_has(&sandbox.run("satsel rules check my.rules", 2).err, "expected a form");
}

#[test]
fn what_is_no_dump_is_refused_with_the_cause() {
    let sandbox = sandbox();
    sandbox.write("prose.ll", "hello");
    sandbox.write("image.ll", [0x89, 0, 0, 0, 0, 0]);
    fs::File::create(sandbox.path("huge.ll")).unwrap().set_len(2 << 30).unwrap();
    for (file, cause) in [("prose", "no function"), ("image", "binary"), ("huge", "1 GiB")] {
        assert_has(&sandbox.run(&format!("satsel opt {file}.ll -t gfx950"), 2).err, cause);
    }
    assert_has(&sandbox.run("satsel opt prose.ll f.ll -t gfx950", 1).out, "f:");
}

#[test]
fn directories_without_a_dump_are_refused() {
    let sandbox = Sandbox::with(&[("a/README", "Prose."), ("b/README", "Prose.")]);
    assert_has(&sandbox.run("satsel opt a b -t gfx950", 2).err, "no LLVM IR or MIR in a or b");
}

#[test]
fn a_module_of_data_alone_is_no_failure() {
    let sandbox = Sandbox::with(&[("data.ll", "source_filename = \"data.c\"\n@x = global i32 1")]);
    assert_has(&sandbox.run("satsel opt data.ll -t gfx950", 0).err, "defines no function");
}

#[test]
fn bitcode_without_a_disassembler_says_what_is_needed() {
    let sandbox = sandbox();
    sandbox.write("f.bc", b"BC\xc0\xde");
    let mut command = sandbox.command("satsel opt f.bc -t gfx950");
    assert_has(&finish(command.env("LLVM_DIS", "./absent"), "", 2).err, "`llvm-dis` was not found");
}

#[test]
#[ignore = "needs LLVM 22"]
fn bitcode_gives_what_its_text_gives() {
    let sandbox = sandbox();
    sandbox.run("llvm-as-22 f.ll -o f.bc", 0);
    let assembly = |file| sandbox.run(&format!("satsel opt {file} -t gfx950"), 0).out;
    assert_eq!(assembly("f.bc"), assembly("f.ll"));
}
