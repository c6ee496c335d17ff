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

#[test]
fn a_region_without_instructions_is_named_counted_and_never_proved() {
    let text = "define void @f(ptr %p, i128 %a, i128 %b) {
        %sum = add i128 %a, %b
        %quotient = udiv i128 %sum, %b
        %r = xor i128 %quotient, %a
        store i128 %r, ptr %p
        ret void\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    assert_has(
        &sandbox.run("satsel opt f.ll -t aarch64 --report r.json", 0).err,
        "1 region left out",
    );
    let function = &sandbox.json("r.json")["functions"][0];
    assert_eq!((&function["verdict"], &function["unselected"]), (&"unchecked".into(), &1.into()));
    assert_has(&function["notes"].to_string(), "left out because of %quotient: no instruction");
    assert_has(&sandbox.run("satsel opt f.ll -t aarch64 --verify require", 1).err, "%quotient");
}

#[test]
fn where_nothing_is_selected_nothing_is_proved() {
    let text = "define void @f(i32 %a) {\n  call void @g(i32 %a)\n  ret void\n}\n";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    sandbox.run("satsel opt f.ll -t gfx950 --verify require --report r.json", 0);
    assert_eq!(sandbox.column("r.json", "verdict"), ["unchecked"]);
}

#[test]
fn a_long_region_of_vectors_gets_its_instructions() {
    // The store of two lanes is selected too.
    for (ty, count) in [("<2 x i32>", 201), ("<3 x i32>", 300)] {
        let mut text =
            format!("define void @f(ptr addrspace(1) %p, {ty} noundef %v0, {ty} noundef %k) {{\n");
        for step in 0..100 {
            let op = ["mul", "sub"][step % 2];
            text += &format!("  %v{} = {op} {ty} %v{step}, %k\n", step + 1);
        }
        text += &format!("  store {ty} %v100, ptr addrspace(1) %p\n  ret void\n}}\n");
        let sandbox = Sandbox::with(&[("f.ll", &text)]);
        let ran = sandbox.run("satsel opt f.ll -t gfx950 -O1 --verify test", 0);
        assert_has(&ran.err, &format!("1 listed, 1 tested, {count} instructions"));
    }
}

#[test]
fn a_poison_lane_does_not_spoil_the_lanes_beside_it() {
    let text = "define <6 x i16> @f(<2 x i16> %a, <2 x i16> %b) {
        %x = xor <2 x i16> %a, %b
        %r = shufflevector <2 x i16> %x, <2 x i16> poison, <6 x i32> <i32 0, i32 1, i32 2, i32 2, i32 2, i32 2>
        ret <6 x i16> %r\n}\n";
    let ran = Sandbox::with(&[("f.ll", text)]).run("satsel opt f.ll -t gfx950", 0);
    assert_has(&ran.out, "v_xor_b32_e32 v0, v");
    assert_has(&ran.err, "1 compiled, 1 proved, 1 instruction");
}

/// Each half of such a pair is also the low half of the pair, so one register could ask for
/// the next without end.
#[test]
fn a_pair_of_equal_halves_is_selected() {
    let text = "define i64 @f(i32 %a) {
      %v = insertelement <2 x i32> poison, i32 %a, i32 0
      %w = insertelement <2 x i32> %v, i32 %a, i32 1
      %pair = bitcast <2 x i32> %w to i64
      %half = trunc i64 %pair to i32
      %low = zext i32 %half to i64
      %high = shl i64 %low, 32
      %r = or i64 %high, %low
      ret i64 %r
    }";
    let ran = Sandbox::with(&[("f.ll", text)]).run("satsel opt f.ll -t gfx900", 0);
    assert_has(&ran.out, "v_mov_b32_e32 v1, v0");
}

#[test]
fn an_address_that_depends_on_a_nan_raises_no_false_alarm() {
    let text = "define void @f(ptr %p, i64 %i, double %x) {
  %none = and i64 %i, 0
  %first = getelementptr i8, ptr %p, i64 %none
  store i16 0, ptr %first, align 1
  %sum = fadd double %x, %x
  %bits = bitcast double %sum to i64
  %nothing = and i64 %bits, 0
  %second = getelementptr i64, ptr %p, i64 %nothing
  store i64 0, ptr %second, align 1
  ret void
}
";
    let sandbox = Sandbox::with(&[("f.ll", text)]);
    assert_has(&sandbox.run("satsel opt f.ll -t aarch64", 0).err, "1 compiled, 1 tested");
}

#[test]
fn a_label_does_not_count_as_an_instruction() {
    let text = "define void @f(ptr %p, i32 %a) {
  %none = icmp eq i32 %a, 0
  br i1 %none, label %done, label %write
write:
  store i32 %a, ptr %p
  br label %done
done:
  ret void
}
";
    let ran = Sandbox::with(&[("f.ll", text)]).run("satsel opt f.ll -t aarch64", 0);
    assert_has(&ran.out, "1:");
    assert_has(&ran.err, "1 proved, 2 instructions");
}

#[test]
fn a_chain_too_long_for_one_window_stays_packed() {
    const STEPS: usize = 48;
    let step = |at: usize| {
        let operator = ["add", "mul", "sub", "mul"][at % 4];
        format!("  %v{} = {operator} <2 x i16> %v{}, %v{at}\n", at + 2, at + 1)
    };
    let body: String = (0..STEPS).map(step).collect();
    let header = "define <2 x i16> @chain(<2 x i16> %v0, <2 x i16> %v1)";
    let dump = format!("{header} {{\n{body}  ret <2 x i16> %v{}\n}}\n", STEPS + 1);
    let ran = Sandbox::with(&[("f.ll", &dump)]).run("satsel opt f.ll -t gfx950 --verify test", 0);
    let mut instructions = ran.out.lines().map(str::trim).filter(|line| line.starts_with("v_"));
    assert!(instructions.all(|line| line.starts_with("v_pk_")), "{}", ran.out);
    assert_has(&ran.out, "v_pk_");
}

#[test]
fn a_high_half_that_an_instruction_clears_is_not_cleared_again() {
    let body = "%s = shl nuw i32 %a, 3\n%r = zext i32 %s to i64\nret i64 %r";
    let sandbox = Sandbox::with(&[("f.ll", &format!("define i64 @f(i32 %a) {{\n{body}\n}}\n"))]);
    assert_has(&sandbox.run("satsel opt f.ll -t gfx950", 0).err, "1 proved, 1 instruction");
}
