//! One dump at a time: targets, selection, messages and exit codes.

use super::*;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("f.ll", &(function("sum", "add") + &function("either", "or")))])
}

#[test]
fn assembly_goes_to_standard_output_and_a_summary_to_standard_error() {
    let sandbox = sandbox();
    let ran = sandbox.run("satsel opt f.ll --target gfx950 --report r.json", 0);
    assert_has(&ran.out, "sum:");
    assert_has(&ran.err, "2 functions: 2 compiled, 2 proved, 2 instructions");
    assert_eq!(sandbox.column("r.json", "file"), ["f.ll", "f.ll"]);
    assert_eq!(sandbox.run("satsel opt f.ll --target gfx950 --quiet", 0).err, "");
    let verbose = sandbox.run("satsel opt f.ll --target gfx950 --verbose", 0).err;
    assert_has(&verbose, "f.ll: `sum`: compiled, proved, 1 instruction");
}

#[test]
fn the_verdict_says_how_a_result_was_checked() {
    let sandbox = sandbox();
    for (how, verdict) in [("require", "proved"), ("test", "tested"), ("off", "unchecked")] {
        sandbox.run(&format!("satsel opt f.ll -t gfx950 -O1 -f sum --verify {how} --report r"), 0);
        assert_eq!(sandbox.column("r", "verdict"), [verdict]);
    }
}

#[test]
fn the_dump_names_the_target_unless_the_flag_does() {
    let sandbox = sandbox();
    let dump = format!("target triple = \"aarch64-linux-gnu\"\n{}", function("f", "add"));
    for (flags, target) in [("", "aarch64"), ("-t gfx942", "gfx942")] {
        finish(&mut sandbox.command(&format!("satsel opt - --report r {flags}")), &dump, 0);
        assert_eq!(sandbox.json("r")["files"]["<stdin>"]["target"], target);
    }
    assert_has(&sandbox.run("satsel opt f.ll", 2).err, "--target");
}

#[test]
fn a_faulty_function_fails_alone() {
    let sandbox = sandbox();
    sandbox.write(
        "g.ll",
        function("bad", "add").replace("%a, %b", "%a, %c") + &function("good", "or"),
    );
    let ran = sandbox.run("satsel opt g.ll -t gfx950 --report r.json", 1);
    assert_has(&ran.err, "g.ll:2:20: `%c` is not defined");
    assert_has(&ran.out, "good:");
    assert_eq!(sandbox.column("r.json", "status"), ["failed", "compiled"]);
}

#[test]
fn mistyped_names_get_a_suggestion() {
    let sandbox = sandbox();
    for (flags, meant) in [
        ("--traget gfx950", "'--target'"),
        ("--target arch64", "'aarch64'"),
        ("-t gfx950 --function eihter", "`either`"),
        ("-t gfx950 --disable xor-slef", "`xor-self`"),
    ] {
        assert_has(&sandbox.run(&format!("satsel opt f.ll {flags}"), 2).err, meant);
    }
}

#[test]
fn errors_are_plain_under_no_color() {
    let mut command = sandbox().command("satsel opt missing.ll");
    let command = command.current_dir(".").env("CLICOLOR_FORCE", "1");
    assert_has(&finish(command, "", 2).err, "\x1b[");
    assert!(finish(command.env("NO_COLOR", "1"), "", 2).err.starts_with("error: missing.ll: "));
}

#[test]
fn the_egraph_is_repeatable_json_with_roots() {
    let sandbox = sandbox();
    let ran = sandbox.run("satsel egraph f.ll -t gfx950 -o g.json", 0);
    assert_has(&ran.err, "`sum`, the first of 2");
    assert!(!sandbox.json("g.json")["root_eclasses"].as_array().unwrap().is_empty());
    assert_eq!(sandbox.run("satsel egraph f.ll -t gfx950 -f sum", 0).out, sandbox.read("g.json"));
}

#[test]
fn obligations_are_written_for_another_solver() {
    let sandbox = sandbox();
    sandbox.run("satsel opt f.ll -t gfx950 --emit-smt smt", 0);
    assert_has(&sandbox.read("smt/f.ll/1-either-0.smt2"), "(check-sat)");
    sandbox.run("satsel opt f.ll -t gfx950 --emit-smt smt --verify off", 2);
}

#[test]
fn resuming_does_not_skip_a_file_whose_obligations_were_never_written() {
    let sandbox = sandbox();
    sandbox.run("satsel opt f.ll -t gfx950 -o out/ --resume", 0);
    sandbox.run("satsel opt f.ll -t gfx950 -o out/ --resume --emit-smt smt", 0);
    assert_has(&sandbox.read("smt/f.ll/0-sum-0.smt2"), "(check-sat)");
}

#[test]
fn the_command_line_describes_itself() {
    let sandbox = sandbox();
    assert_has(&sandbox.run("satsel opt --help", 0).out, "Examples:");
    assert_has(&sandbox.run("satsel completions bash", 0).out, "gfx942");
    assert_has(&sandbox.run("satsel man", 0).out, ".TH satsel");
    sandbox.run("satsel man -o man", 0);
    assert_has(&sandbox.read("man/satsel-rules-check.1"), "thorough");
}
