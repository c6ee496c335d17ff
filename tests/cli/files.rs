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
