//! Listing, checking and adding rules.

use super::*;

const TRUE: &str = "(rule trial (sub (or ?x ?y) (and ?x ?y)) => (xor ?x ?y))";
const FALSE: &str = "(rule trial (lshr (shl ?x 1) 1) => ?x)";

fn sandbox() -> Sandbox {
    Sandbox::with(&[("true.rules", TRUE), ("false.rules", FALSE), ("f.ll", &function("f", "add"))])
}

#[test]
fn the_list_has_built_in_and_added_rules() {
    let listed = sandbox().run("satsel rules list -t aarch64 --rules true.rules", 0).out;
    assert_has(&listed, "xor-self");
    assert_has(&listed, "(sub (or ?x ?y) (and ?x ?y)) => (xor ?x ?y)");
    assert_has(&sandbox().run("satsel rules list --only xor-slef", 2).err, "`xor-self`");
}

#[test]
fn a_mistake_that_only_one_target_meets_is_not_passed_over() {
    let sandbox = Sandbox::with(&[("arm.rules", "(when aarch64 (rule a (addd ?x 0) => ?x))")]);
    let ran = sandbox.run("satsel rules check arm.rules", 1);
    assert_has(&ran.err, "nothing is checked for aarch64: arm.rules:1:");
}

#[test]
fn a_refuted_rule_fails_the_check_and_is_refused_on_loading() {
    let sandbox = sandbox();
    let counterexample = "false.rules:1: `trial` is refuted at i1: with ?x = 0x1";
    assert_has(&sandbox.run("satsel rules check true.rules", 0).out, "1 rule: 1 proved, 0 tested");
    assert_has(&sandbox.run("satsel rules check false.rules", 1).out, counterexample);
    assert_has(
        &sandbox.run("satsel opt f.ll -t gfx950 --rules false.rules", 2).err,
        counterexample,
    );
    sandbox.run("satsel opt f.ll -t gfx950 --rules true.rules", 0);
}

#[test]
fn a_rule_that_never_applies_fails_only_a_strict_check() {
    let sandbox = Sandbox::with(&[("idle.rules", "(rule idle (add ?x #c) => 0 :if (ne #c #c))")]);
    assert_has(&sandbox.run("satsel rules check idle.rules", 0).out, "can never hold");
    sandbox.run("satsel rules check idle.rules --strict", 1);
}

#[test]
fn built_in_rules_are_checked_by_name_and_once() {
    let sandbox = sandbox();
    assert_has(&sandbox.run("satsel rules check --only xor-self", 0).out, "1 rule: 1 proved");
    assert_has(&sandbox.run("satsel rules check --only xor-slef", 2).err, "`xor-self`");
}

#[test]
fn a_pasted_rule_file_keeps_its_line_numbers() {
    let sandbox = sandbox();
    let pasted = format!("Is this right (I doubt it?\r\n\r\n```lisp\r\n{FALSE}\r\n```\r\nThanks");
    let units = [0xfeff].into_iter().chain(pasted.encode_utf16());
    sandbox.write("pasted", units.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_has(&sandbox.run("satsel rules check pasted", 1).out, "pasted:4: `trial` is refuted");
}

#[test]
fn a_cost_file_changes_costs() {
    let sandbox = sandbox();
    sandbox.write("slow.costs", "(cost v_xor_b32 :latency 77)");
    sandbox.write("f.ll", function("f", "xor"));
    sandbox.run("satsel opt f.ll -t gfx900 --objective count --costs slow.costs --report r", 0);
    assert_ne!(sandbox.json("r")["functions"][0]["cost"]["latency"], 1);
}

#[test]
fn a_rule_that_never_saturates_is_stopped_and_named() {
    let sandbox = Sandbox::with(&[
        ("f.ll", "define i32 @f(i32 %a) {\n  %r = add i32 %a, 5\n  ret i32 %r\n}"),
        ("grow.rules", "(rule grow (add ?x #c) => (add (add ?x (add #c 1)) -1) :widths (32))"),
    ]);
    let ran = sandbox.run("satsel opt f.ll -t aarch64 --rules grow.rules -v", 0);
    assert_has(&ran.err, "-limit, `grow` grew most");
    assert_has(&ran.out, "add w0, w0, #5");
}

#[test]
fn a_rule_is_checked_at_an_unusual_shape_before_it_is_applied_there() {
    let false_at_72 = "(rule trial (xor ?x ?y) => ?x :if (or (eq ?y 0) (eq (width-of ?x) 72)))";
    let false_at_5_lanes = "(rule trial (xor ?x ?y) => ?x :if (or (eq ?y 0) (eq (lanes-of ?x) 5)))";
    let cases = [
        ("i72", false_at_72, false),
        ("<5 x i8>", false_at_5_lanes, false),
        ("i72", "(rule trial (xor ?x ?y) => (xor (not ?x) (not ?y)))", true),
    ];
    for (ty, rule, is_applied) in cases {
        let text = function("f", "xor").replace("i32", ty);
        let sandbox = Sandbox::with(&[("f.ll", &text), ("trial.rules", rule)]);
        sandbox.run("satsel opt f.ll -t aarch64 --rules trial.rules --report r.json", 0);
        let function = &sandbox.json("r.json")["functions"][0];
        assert_eq!(function["verdict"], "proved");
        assert_eq!(function["rules"]["trial"].is_number(), is_applied, "{rule}");
    }
}

#[test]
fn a_gap_is_listed_until_a_rule_closes_it() {
    let sandbox = Sandbox::with(&[("mine.rules", "(rule mine (or ?x (and ?x ?y)) => ?x)")]);
    let line = "satsel rules gaps -t aarch64 --operators and,or --constants 5 --searches 0";
    let gap = "(or ?x (and ?x ?y)) => ?x";
    let ran = sandbox.run(&format!("{line} --only xor-self"), 0);
    assert_has(&ran.out, gap);
    assert_has(&ran.out, "best: nothing");
    let ran = sandbox.run(&format!("{line} --rules mine.rules --only mine"), 0);
    assert!(!ran.out.is_empty() && !ran.out.contains(gap), "{}", ran.out);
}

#[test]
fn gaps_are_sought_only_among_terms_that_exist() {
    let refused = |flags| sandbox().run(&format!("satsel rules gaps -t gfx950 {flags}"), 2).err;
    assert_has(&refused("--operators xorr"), "`xor`");
    assert_has(&refused("--operators fadd"), "only operators on integers");
    assert_has(&refused("--lanes 0"), "no type has 0 lanes");
    assert_has(&refused("--operators bswap --width 12"), "whole bytes");
}
