//! `-O3`, its cache, and `rules learn`.

use std::fs;

use serde_json::Value;

use crate::{Sandbox, assert_has};

/// Sets a bit, spelled so that no instruction's pattern matches.
const SET_BIT: &str = "define amdgpu_ps i32 @f(i32 inreg %x, i32 inreg %n) {
  %bit = shl i32 1, %n
  %old = and i32 %x, %bit
  %new = xor i32 %old, %bit
  %r = xor i32 %x, %new
  ret i32 %r
}";

const MAJORITY: &str = "define i32 @f(i32 %a, i32 %b, i32 %c) {
  %either = xor i32 %a, %b
  %other = xor i32 %a, %c
  %both = and i32 %either, %other
  %r = xor i32 %a, %both
  ret i32 %r
}";

const MIX_BYTES: &str = "define i32 @f(i32 %a, i32 %b) {
  %high = lshr i32 %a, 24
  %up = shl i32 %b, 8
  %middle = and i32 %up, 16711680
  %top = shl i32 %a, 24
  %low = or i32 %high, %middle
  %r = or i32 %low, %top
  ret i32 %r
}";

const MERGE_FIELD: &str = "define i32 @f(i32 %a, i32 %b) {
  %down = lshr i32 %b, 9
  %differ = xor i32 %a, %down
  %field = and i32 %differ, 127
  %r = xor i32 %a, %field
  ret i32 %r
}";

/// The report of the first function in `f.ll`.
fn optimized(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.run(&format!("satsel opt f.ll --report f.json {flags}"), 0);
    sandbox.json("f.json")["functions"][0].take()
}

fn sequence(report: &Value) -> Vec<&str> {
    report["sequence"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect()
}

#[test]
fn search_alone_rediscovers_instructions_and_their_immediates() {
    let cases: [(_, _, &[&str]); 4] = [
        (SET_BIT, "gfx950", &["s_bitset1_b32 s0, s1"]),
        (MAJORITY, "gfx950", &["bitop3:0xe8"]),
        (MIX_BYTES, "gfx950", &["mov_b32", "v_perm_b32"]),
        (MERGE_FIELD, "aarch64", &["bfxil w0, w1, #9, #7"]),
    ];
    for (source, target, expected) in cases {
        let sandbox = Sandbox::with(&[("f.ll", source)]);
        let flags = format!("--target {target} --only search");
        let (plain, searched) =
            (optimized(&sandbox, &flags), optimized(&sandbox, &format!("{flags} -O3")));
        assert!(sequence(&plain).len() > expected.len(), "{plain}");
        assert_eq!(sequence(&searched).len(), expected.len(), "{searched}");
        sequence(&searched).iter().zip(expected).for_each(|(line, part)| assert_has(line, part));
        assert_eq!(searched["verdict"], "proved");
        assert!(searched["rules"]["search"].is_number(), "{searched}");
    }
}

/// The mnemonics that search alone gives a function. They must be proved, and fewer than without it.
fn searched(source: &str, target: &str) -> Vec<String> {
    let sandbox = Sandbox::with(&[("f.ll", source)]);
    let flags = format!("--target {target} --only search");
    let [plain, report] =
        ["-O2", "-O3"].map(|level| optimized(&sandbox, &format!("{flags} {level}")));
    assert!(sequence(&report).len() < sequence(&plain).len(), "{report}");
    assert_eq!(report["verdict"], "proved");
    sequence(&report).iter().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn vectors_of_128_bits_are_searched_within_and_across_halves() {
    for ty in ["<16 x i8>", "<2 x i64>"] {
        let source = format!(
            "define {ty} @f({ty} %a, {ty} %b) {{\n  %o = or {ty} %a, %b\n  %n = and {ty} %a, %b\n  \
             %r = add {ty} %o, %n\n  ret {ty} %r\n}}"
        );
        assert_eq!(searched(&source, "aarch64"), ["add"]);
    }
    let widening = "define <8 x i16> @f(<8 x i8> %a, <8 x i8> %b) {
      %o = or <8 x i8> %a, %b\n  %n = and <8 x i8> %a, %b
      %x = zext <8 x i8> %o to <8 x i16>\n  %y = zext <8 x i8> %n to <8 x i16>
      %r = add <8 x i16> %x, %y\n  ret <8 x i16> %r\n}";
    assert_eq!(searched(widening, "aarch64"), ["uaddl"]);
}

#[test]
fn two_results_are_freed_of_an_instruction_that_they_share() {
    let source = "define {i32, i32} @f(i32 %u, i32 %v, i32 %a, i32 %b) {
      %x = xor i32 %a, %b\n  %p = and i32 %x, %a\n  %q = and i32 %x, %b
      %s = insertvalue {i32, i32} poison, i32 %p, 0\n  %t = insertvalue {i32, i32} %s, i32 %q, 1
      ret {i32, i32} %t\n}";
    assert_eq!(searched(source, "aarch64"), ["bic", "bic"]);
}

#[test]
fn a_pair_is_made_of_two_registers_for_nothing() {
    let source = "define i64 @f(i64 %a) {\n  %h = lshr i64 %a, 32\n  %u = shl i64 %h, 32
      %l = add i64 %a, 5\n  %m = and i64 %l, 4294967295\n  %r = add i64 %u, %m\n  ret i64 %r\n}";
    assert_eq!(searched(source, "gfx950"), ["v_add_u32_e32"]);
}

#[test]
fn code_of_the_same_length_is_found_if_it_need_not_wait() {
    let source = "define i32 @f(i32 %a) {\n  %c = icmp ne i32 %a, 0
      %r = select i1 %c, i32 0, i32 7\n  ret i32 %r\n}";
    assert_eq!(searched(source, "gfx950").len(), 2);
}

#[test]
fn a_find_may_rest_on_a_flag_that_relates_two_inputs() {
    let source = "define i1 @f(i32 %a, i32 %b) {\n  %d = sub nsw i32 %a, %b
      %e = add nsw i32 %d, 1\n  %r = icmp sgt i32 %e, 0\n  ret i1 %r\n}";
    assert_eq!(searched(source, "aarch64"), ["cmp", "cset"]);

    let disjoint = "define i32 @f(i32 %a, i32 %b) {\n  %x = or disjoint i32 %a, %b
      %r = xor i32 %x, %b\n  ret i32 %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", disjoint)]);
    let flags = "--target aarch64 -O3 --only search --cache cache";
    assert!(sequence(&optimized(&sandbox, flags)).is_empty());
    sandbox.write("f.ll", disjoint.replace("disjoint", ""));
    assert_eq!(sequence(&optimized(&sandbox, flags)), ["bic w0, w0, w1"]);
}

#[test]
fn a_new_table_entry_is_searched() {
    let entry = "(instruction \"maj {d}, {a}, {b}, {c}\" :in ((a gpr i32) (b gpr i32) (c gpr i32))
        :out ((d gpr i32 (or (and a b) (and c (or a b))))))";
    let sandbox = Sandbox::with(&[("f.ll", MAJORITY), ("new.rules", entry)]);
    let report = optimized(&sandbox, "--target aarch64 -O3 --only search --rules new.rules");
    assert!(matches!(sequence(&report)[..], [only] if only.starts_with("maj w0")), "{report}");
}

#[test]
fn a_find_relies_only_on_facts_that_hold_where_it_is_used() {
    let source = |name: &str, range: &str| {
        format!(
            "define i32 @{name}(i32 {range} %a) {{\n  %square = mul i32 %a, %a\n  \
             %r = sub i32 %square, %a\n  %s = xor i32 %r, 5\n  ret i32 %s\n}}\n"
        )
    };
    let text = source("bit", "noundef range(i32 0, 2)") + &source("word", "noundef");
    let sandbox = Sandbox::with(&[("f.ll", &text)]);
    sandbox.run("satsel opt f.ll --target aarch64 -O3 --cache cache --report f.json", 0);
    let functions = &sandbox.json("f.json")["functions"];
    assert_eq!(sequence(&functions[0]), ["mov w0, #5"]);
    assert!(sequence(&functions[1]).len() > 1);
    assert_eq!(sandbox.column("f.json", "verdict"), ["proved", "proved"]);
}

#[test]
fn garbage_above_a_narrow_value_does_not_reach_the_result() {
    let source = "define i32 @f(i8 %a, i8 %b) {\n  %s = add i8 %a, %b\n  %t = lshr i8 %s, 1\n  \
                  %w = zext i8 %t to i32\n  %r = shl i32 %w, 1\n  ret i32 %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", source)]);
    let report = optimized(&sandbox, "--target aarch64 -O3 --only search");
    assert_eq!((sequence(&report).len(), &report["verdict"]), (2, &"proved".into()), "{report}");
}

#[test]
fn a_lane_s_flags_serve_only_code_that_is_proved() {
    let source = "define <4 x i32> @f(<4 x i32> %c, <4 x i32> %a, <4 x i32> %b) {
      %m = mul <4 x i32> %a, %b\n  %r = or disjoint <4 x i32> %m, %c\n  ret <4 x i32> %r\n}";
    let sandbox = Sandbox::with(&[("f.ll", source)]);
    let report = optimized(&sandbox, "--target aarch64 -O3 --objective count");
    assert_eq!(sequence(&report), ["mla v0.4s, v1.4s, v2.4s"]);
    sandbox.write("f.ll", source.replace("disjoint", ""));
    assert_eq!(sequence(&optimized(&sandbox, "--target aarch64 -O3 --objective count")).len(), 2);
}

#[test]
fn an_exhaustive_search_is_reported_with_its_terms() {
    let source = "define i32 @f(i32 %a, i32 %b) {\n  %s = add i32 %a, %b\n  \
                  %r = xor i32 %s, %a\n  ret i32 %r\n}";
    let report = optimized(&Sandbox::with(&[("f.ll", source)]), "--target aarch64 -O3");
    let exhausted = &report["search"]["exhaustive"][0];
    assert_has(exhausted["cut"].as_str().unwrap(), "(xor (add ");
    assert_has(exhausted["claim"].as_str().unwrap(), "no sequence of at most 1 instruction from");
}

#[test]
fn effort_scales_the_work_and_threads_change_nothing() {
    let sandbox = Sandbox::with(&[("f.ll", MAJORITY)]);
    let [one, many, more] = ["-j 1", "-j 3", "--effort 2"]
        .map(|flags| optimized(&sandbox, &format!("--target aarch64 -O3 {flags}")));
    assert_eq!(one, many);
    assert!(more["search"]["candidates"].as_u64() > one["search"]["candidates"].as_u64());
    assert_has(&sandbox.run("satsel opt f.ll -O3 --effort 0", 2).err, "--effort");
}

#[test]
fn explain_shows_a_find_like_a_rule() {
    let sandbox = Sandbox::with(&[("f.ll", MERGE_FIELD)]);
    let explain = "satsel explain f.ll --target aarch64 -O3 --only search";
    let text = sandbox.run(explain, 0).out;
    assert_has(&text, "search (a searcher)");
    assert_has(&text, "because `bfxil` was found and proved");
    assert_has(&sandbox.run(&format!("{explain} --why-not search"), 0).out, "is used");
}

#[test]
fn the_cache_answers_later_runs_and_survives_damage() {
    let sandbox = Sandbox::with(&[("f.ll", MERGE_FIELD), ("dear.costs", "(cost eor :latency 2)")]);
    let flags = "--target aarch64 -O3 --only search --cache cache";
    let first = optimized(&sandbox, flags);
    assert_eq!(first["search"]["cached"], 0);
    let second = optimized(&sandbox, flags);
    assert_eq!(second["search"]["cached"], second["search"]["cuts"]);
    assert_eq!(second["sequence"], first["sequence"]);

    let folders = fs::read_dir(sandbox.path("cache")).unwrap().map(|each| each.unwrap().path());
    for entry in folders.flat_map(|folder| fs::read_dir(folder).unwrap()) {
        let path = entry.unwrap().path();
        fs::write(
            &path,
            fs::read_to_string(&path).unwrap().replace("candidates\":", "candidates\":1"),
        )
        .unwrap();
    }
    let damaged = sandbox.run(&format!("satsel opt f.ll {flags}"), 0);
    assert_has(&damaged.err, "this cache entry is ignored: it is damaged");
    assert_has(&damaged.out, "bfxil");
    assert_eq!(optimized(&sandbox, flags), second, "the entries are written anew");

    assert_eq!(optimized(&sandbox, &format!("{flags} --costs dear.costs"))["search"]["cached"], 0);
    assert_has(
        &sandbox.run("satsel opt f.ll -O3 --cache f.ll", 2).err,
        "cannot be used as a cache",
    );
}

#[test]
fn processes_share_a_cache() {
    let sandbox = Sandbox::with(&[("f.ll", MERGE_FIELD)]);
    let line = "satsel opt f.ll --target aarch64 -O3 --only search --cache cache --quiet";
    let children = [(); 3].map(|()| sandbox.command(line).spawn().unwrap());
    for output in children.map(|child| child.wait_with_output().unwrap()) {
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        assert_has(&String::from_utf8_lossy(&output.stdout), "bfxil");
    }
}

#[test]
fn a_learned_rule_is_checked_and_serves_other_constants_and_widths() {
    let source = |ty: &str, least: u32| {
        format!(
            "define {ty} @f({ty} %x) {{\n  %m = call {ty} @llvm.umax.{ty}({ty} %x, {ty} {least})\n  \
             %r = call {ty} @llvm.ctlz.{ty}({ty} %m, i1 false)\n  ret {ty} %r\n}}"
        )
    };
    let sandbox = Sandbox::with(&[("seen.ll", &source("i64", 256)), ("f.ll", &source("i32", 24))]);
    // The built-in rules are left out, so that there is something to learn.
    sandbox.run("satsel rules learn seen.ll --target aarch64 --only search -o learned.rules", 0);
    assert_has(&sandbox.read("learned.rules"), "(ctlz (umax ?x #a)) => (ctlz (or ?x #a))");
    sandbox.run("satsel rules check learned.rules", 0);

    let before = optimized(&sandbox, "--target aarch64 --only search");
    let after = optimized(&sandbox, "--target aarch64 --only learned --rules learned.rules");
    assert!(sequence(&before).len() > 2, "{before}");
    assert_eq!(sequence(&after), ["orr w8, w0, #0x18", "clz w0, w8"]);

    // A further round may learn a rule of the same operators as an earlier one's.
    sandbox.write("old.rules", "(rule learned-ctlz-umax-as-ctlz (umax ?x ?x) => ?x)");
    let again = "satsel rules learn seen.ll --target aarch64 --only search --rules old.rules";
    assert_has(&sandbox.run(again, 0).out, "(rule learned-ctlz-umax-as-ctlz-2 ");
}

#[test]
fn a_rule_is_learned_from_a_loop_and_counted_wherever_its_region_recurs() {
    let source = |name: &str| {
        format!(
            "define void @{name}(i64 %start) {{\nentry:\n  br label %loop\nloop:\n  \
             %x = phi i64 [ %start, %entry ], [ %next, %loop ]\n  \
             %m = call i64 @llvm.umax.i64(i64 %x, i64 256)\n  \
             %r = call i64 @llvm.ctlz.i64(i64 %m, i1 false)\n  \
             %next = call i64 @step(i64 %r)\n  br label %loop\n}}\n"
        )
    };
    let sandbox = Sandbox::with(&[("f.ll", &(source("f") + &source("g")))]);
    let rules = sandbox.run("satsel rules learn f.ll --target aarch64 --only search", 0).out;
    assert_has(&rules, "; Saves 4 in 2 functions, such as `f`.\n(rule learned-ctlz-umax-as-ctlz ");
}
