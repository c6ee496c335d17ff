//! True and false rules, and the standing that each must get.

use super::*;
use crate::machine::rules::{Library, RuleFile};
use crate::machine::target::tests::target;

fn findings(text: &str) -> Vec<Finding> {
    let prelude = RuleFile::new("prelude.defs", include_str!("../../../rules/common/prelude.defs"));
    let files = vec![prelude, RuleFile::new("trial.rules", text)];
    let library = Library::load(files, &[]).unwrap();
    equations(&library).iter().map(|equation| check(equation, Coverage::Usual)).collect()
}

#[track_caller]
fn expect(rule: &str, standing: Standing, detail: &str) -> Finding {
    let finding = findings(&format!("(rule trial {rule})")).remove(0);
    assert!(finding.standing == standing && finding.detail.contains(detail), "{finding:?}");
    finding
}

#[test]
fn a_true_rule_is_proved_at_every_width() {
    let finding = expect("(sub (or ?x ?y) (and ?x ?y)) => (xor ?x ?y)", Standing::Proved, "");
    assert_eq!((finding.shapes, finding.is_sampled), (66, false));
}

#[test]
fn a_false_rule_is_refuted_at_its_narrowest_width() {
    expect("(and (lshr ?x 1) 127) => (lshr ?x 1)", Standing::Refuted, "at i9: with ?x = 0x1");
    expect("(and (lshr ?x 1) 127) => (lshr ?x 1) :widths (8)", Standing::Proved, "");
}

#[test]
fn a_difference_on_one_input_is_found() {
    let rule = "(eq (xor ?x (lshr ?x 7)) 0x76543210) => 0 :widths (32)";
    expect(rule, Standing::Refuted, "the left is 0x1 and the right is 0x0");
}

#[test]
fn guards_are_hypotheses() {
    expect("(and ?x #m) => ?x :if (within (maybe-ones ?x) #m)", Standing::Proved, "");
    expect("(and ?x #m) => ?x :if (within #m (maybe-ones ?x))", Standing::Refuted, "maybe-ones");
    expect("(umin ?x #c) => ?x :if (ule (greatest ?x) #c)", Standing::Proved, "");
    expect("(umin ?x #c) => ?x :if (ule (least ?x) #c)", Standing::Refuted, "");
    expect("(and ?x #m) => ?x :if (uniform ?x)", Standing::Refuted, "");
}

#[test]
fn a_rule_that_never_applies_is_reported() {
    expect("(add ?x #c) => 0 :if (ult #c #c)", Standing::Useless, "never hold");
    expect("(fadd ?x ?y) => (fadd ?y ?x) :widths (8)", Standing::Useless, "well-typed at no");
}

#[test]
fn a_constant_is_split_into_cases_when_the_whole_is_too_hard() {
    let rule = "(udiv ?x #c) => (lshr ?x (cttz #c)) :if (is-power-of-two #c) :widths (8 64)";
    expect(rule, Standing::Proved, "");
}

#[test]
fn guards_that_few_constants_meet_do_not_hide_a_fault() {
    let guards = ":if (eq (urem (add (shl 1 32) 1) #c) 0) :if (ult 1 #c) :if (ult #c 0xffff)";
    expect(&format!("(udiv ?x #c) => 0 {guards} :widths (64)"), Standing::Refuted, "#c = 0x281");
}

#[test]
fn independent_widths_are_sampled_and_extensions_really_widen() {
    assert!(expect("(slt (zext ?x) 0) => 0", Standing::Proved, "").is_sampled);
}

#[test]
fn lanes_are_tried_where_they_matter() {
    expect("(reduce.add (splat ?x)) => (add ?x ?x)", Standing::Refuted, "v3i1");
    expect("(concat (lo ?x) (hi ?x)) => ?x", Standing::Proved, "");
}

#[test]
fn a_refinement_need_only_hold_within_the_domain() {
    let sides = "(shl ?x ?n) => (shl ?x (and ?n 31)) :widths (32)";
    assert_eq!(findings(&format!("(refine trial {sides})"))[0].standing, Standing::Proved);
    expect(sides, Standing::Refuted, "");
}

#[test]
fn the_later_meanings_of_a_form_must_equal_the_first_within_its_ranges() {
    let standing = |most| {
        let mut files = target("aarch64").built_in_files().unwrap();
        let table = format!(
            r#"(mode m i32 (form "{{c}}" ((c imm i32 0 {most})) c (and c 15)))
               (instruction "trial {{d}}, {{a}}" :in ((a m)) :out ((d gpr i32 a)))"#
        );
        files.push(RuleFile::new("trial.defs", table));
        let library = Library::load(files, &["aarch64"]).unwrap();
        let added = equations(&library).into_iter().find(|each| !library.is_built_in(each.span));
        check(&added.unwrap(), Coverage::Usual).standing
    };
    assert_eq!([standing(15), standing(16)], [Standing::Proved, Standing::Refuted]);
}
