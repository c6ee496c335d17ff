//! What the language accepts, and what it says about the rest.

use super::*;

fn load(text: &str) -> Result<Library, Vec<Diagnostic>> {
    let mut files = RuleFile::built_in("common").unwrap();
    files.truncate(1);
    files.push(RuleFile::new("my.rules", text));
    Library::load(files, &["fast"])
}

#[test]
fn each_mistake_has_its_place_and_cause() {
    for (text, expected) in [
        ("(rule a (add ?x 0) => ?x", "1:1: this `(` is never closed"),
        ("(rule a (add ?x 0) ?x)", "1:1: expected `(rule NAME LEFT => RIGHT)`"),
        ("(rule a\n (addd ?x 0) => ?x)", "2:2: unknown operator `addd`; did you mean `add`?"),
        ("(rule a (add ?x) => ?x)", "1:9: `add` takes 2 operands, not 1"),
        ("(rule a (add x 0) => 0)", "1:14: `x` is no number; a variable is written `?x`"),
        ("(rule a (add ?x 0) => ?other)", "1:23: `?other` is not bound"),
        ("(rule a (add ?x:i8 ?y:i16) => ?x)", "1:9: types disagree: 8 bits against 16"),
        ("(rule a (add ?x 0) => (zext (trunc ?x)))", "1:23: a type on the right is open"),
        ("(rule a (add ?x 0) => ?x :iff 1)", "1:26: unknown option `:iff`; did you mean `if`?"),
        ("(for N (1 2) (rule a (add ?x $M) => ?x))", "1:30: no `for` or `define` binds `$M`"),
        ("(rule a (or ?x 0) => ?x)\n(rule a (or ?x ?x) => ?x)", "2:1: `a` is already a rule"),
        ("(when arch64)", "1:7: unknown feature `arch64`; did you mean `aarch64`?"),
        ("(define (again) (again))\n(again)", "macros nest more than 200 deep"),
    ] {
        let message = load(text).unwrap_err()[0].to_string();
        assert!(message.starts_with("my.rules:") && message.contains(expected), "{message}");
    }
}

#[test]
fn all_mistakes_are_reported_at_once() {
    let mistakes = load("(rule a (nope ?x) => ?x)\n(rule b ?x => ?x)\n(rule c ?x => ?y)");
    assert_eq!(mistakes.unwrap_err().iter().map(Diagnostic::line).collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn families_expand_by_feature() {
    let text = "(for (OP UNIT) ((add 0) (mul 1)) (when fast (rule $OP-unit ($OP ?x $UNIT) => ?x)))
                (features slow) (when slow (rule absent (icmp ugt ?x -1) => 0))
                (rule present (icmp ugt ?x -1) => 0)";
    let names: Vec<_> = load(text).unwrap().rules.into_iter().map(|rule| rule.name).collect();
    assert_eq!(names, ["add-unit", "mul-unit", "present"]);
}

#[test]
fn a_user_may_take_a_built_in_name() {
    let mut files = RuleFile::built_in("common").unwrap();
    files.push(RuleFile::new("my.rules", "(rule add-zero (add ?x 0) => ?x)"));
    let rules = Library::load(files, &[]).unwrap().rules;
    assert_eq!(rules.iter().filter(|rule| rule.name == "add-zero").count(), 2);
}

#[test]
fn a_file_that_doubles_without_end_is_refused() {
    let twice = |n| format!("(define (m{}) (m{n}) (m{n}))\n", n + 1);
    let text = format!("(define (m0))\n{}(m40)", (0..40).map(twice).collect::<String>());
    assert!(load(&text).unwrap_err()[0].message().contains("expands to more than"));
}
