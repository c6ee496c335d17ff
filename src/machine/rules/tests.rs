//! What the language accepts, and what it says about the rest.

use super::*;

fn load(text: &str) -> Result<Library, Vec<Diagnostic>> {
    let mut files = ["common/prelude.defs", "common/processors.defs"]
        .map(|it| RuleFile::embedded(it).unwrap())
        .to_vec();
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
        (
            "(for N (1 2) (rule a (add ?x $M) => ?x))",
            "1:30: no `for`, `let` or `define` binds `$M`",
        ),
        ("(rule a (or ?x 0) => ?x)\n(rule a (or ?x ?x) => ?x)", "2:1: `a` is already a rule"),
        ("(when arch64)", "1:7: unknown feature `arch64`; did you mean `aarch64`?"),
        ("(define (f :by 1))\n(f :bye 2)", "2:4: unknown option `:bye`; did you mean `by`?"),
        ("(define (f :by 1))\n(f :by 2 :by 3)", "2:10: `:by` is given twice"),
        ("(define (f :by 1))\n(f :by)", "2:4: `:by` needs a value"),
        ("(define (f by :by 1))", "1:19: `by` is a parameter already"),
        ("(let A 1)", "1:1: expected `(let ((NAME VALUE)...) BODY...)`"),
        ("(when fast (define (f) 1))", "1:12: expected `(define (NAME ...) BODY...)`, at the top"),
        ("(let ((A)) 1)", "1:7: expected `(NAME VALUE)`"),
        ("(let ((A (for N (1 2) $N))))", "1:10: `A` takes one value, and this gives 2"),
        ("(let ((A (1))) (widths 3$@A))", "1:24: `$@NAME` must stand alone"),
        ("(processor p :family amdgpu)", "1:1: only a file under `rules/` may declare a processor"),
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

/// Each rule of `text`, as its name and its two sides.
fn rules(text: &str) -> Vec<String> {
    let library = load(text).unwrap_or_else(|mistakes| panic!("{}", mistakes[0]));
    let show = |rule: &Rule| {
        let name = |index: usize| rule.variables[index].name.clone();
        format!("{}: {} => {}", rule.name, rule.left.show(&name), rule.right.show(&name))
    };
    library.rules.iter().map(show).collect()
}

#[test]
fn let_binds_in_order_and_splices_its_body() {
    let text = "(let ((X (not ?x)) (X (or $X ?y)) (N b)) (rule a $X => ?y) (rule $N ?x => ?x))";
    assert_eq!(rules(text), ["a: (or (xor ?x -1) ?y) => ?y", "b: ?x => ?x"]);
}

#[test]
fn keyword_parameters_have_defaults() {
    let text = "(define (unit op :by 0 :name $op-unit) (rule $name ($op ?x $by) => ?x))
                (unit add) (unit mul :by 1) (unit and :name all :by -1)";
    let expected =
        ["add-unit: (add ?x 0) => ?x", "mul-unit: (mul ?x 1) => ?x", "all: (and ?x -1) => ?x"];
    assert_eq!(rules(text), expected);
}

#[test]
fn a_list_can_be_spliced() {
    let text = "(let ((BOTH (?x (not ?y))) (NONE ())) (rule a (and $@BOTH $@NONE) => ?x))";
    assert_eq!(rules(text), ["a: (and ?x (xor ?y -1)) => ?x"]);
}

#[test]
fn between_includes_both_ends() {
    let library = load("(rule a (add ?x #c:i8) => ?x :if (between #c -2 5))").unwrap();
    let Guard::Holds(guard) = &library.rules[0].guards[0] else { panic!("it is a condition") };
    let holds = |c: &i8| guard.evaluate(|_| Some((*c as u8).into())) == Some(1);
    assert_eq!((-128..=127).filter(holds).collect::<Vec<_>>(), [-2, -1, 0, 1, 2, 3, 4, 5]);
}

#[test]
fn rows_are_data_wherever_they_are_written() {
    for family in [
        "(for OP (neg abs) BODY)",
        "(for OP (not-a-list) (for OP (neg abs) BODY))",
        "(for (A B) ((neg abs)) (for OP ($A $B) BODY))",
        "(for (N OPS) ((1 (neg abs))) (for OP $OPS BODY))",
        "(let ((OPS (neg abs))) (for OP ($@OPS) BODY))",
        "(define (each ops) (for OP $ops BODY)) (each (neg abs))",
        "(define (neg x) (sub 0 $x)) (for OP (neg abs) BODY)",
        // Macros that stand for rows are still called.
        "(define (ops) (neg abs)) (for OP (ops) BODY)",
        "(define (ops) neg abs) (for OP ((ops)) BODY)",
        "(define (row n) (${n}eg abs)) (for (A B) ((row n)) (for OP ($A $B) BODY))",
    ] {
        let text = family.replace("BODY", "(rule $OP ($OP ?x) => ?x)");
        assert_eq!(rules(&text), ["neg: (sub 0 ?x) => ?x", "abs: (abs ?x) => ?x"], "{family}");
    }
}

#[test]
fn a_users_macro_leaves_the_built_in_ones_alone() {
    let text = "(define (not x) (sub -1 $x)) (define (let a b) (add $a $b))
                (rule mine (not (let (not ?x) 1)) => ?x)
                (rule theirs (fune ?x:i32 ?y) => 0)";
    let expected =
        ["mine: (sub -1 (add (sub -1 ?x) 1)) => ?x", "theirs: (xor (foeq ?x ?y) -1) => 0"];
    assert_eq!(rules(text), expected);
}

/// Loads `text` for a machine with one bank.
fn load_table(text: &str) -> Result<Library, Vec<Diagnostic>> {
    let machine = "(bank r :file r) (traits vector)";
    let machine = RuleFile { is_built_in: true, ..RuleFile::new("machine.defs", machine) };
    let prelude = RuleFile::embedded("common/prelude.defs").unwrap();
    Library::load(vec![prelude, machine, RuleFile::new("my.rules", text)], &[])
}

fn table(text: &str) -> Table {
    load_table(text).unwrap_or_else(|mistakes| panic!("{}", mistakes[0])).table
}

#[test]
fn an_operand_may_have_the_name_of_a_macro() {
    let table = table(
        r#"(mode m i32 (form "{mask}" ((mask r i32)) mask))
           (define (op operands) (instruction "op {not}" :in $operands :out ((not r i32 mask))))
           (op ((mask m) (neg r i32)))"#,
    );
    let names = table.entries[0].shape.parameters.iter().map(|each| &each.name);
    assert_eq!(names.collect::<Vec<_>>(), ["mask", "neg"]);
}

#[test]
fn a_later_cost_class_changes_its_members_but_not_their_own_figures() {
    let table = table(
        r#"(cost-class slow :issue 2 :latency 3)
           (define (op name options) (instruction "$name" :out ((d r i32 0)) $@options))
           (op member (:class slow)) (op own (:class slow :latency 9)) (op named (:class slow))
           (op other ())
           (mode m i32 (form "" () 0 :class slow) (form "" () 0 :class "a text"))
           (cost named :latency 7)
           (cost-class slow :latency 5)
           (op late (:class slow))"#,
    );
    let forms = table.modes[0].forms.iter().map(|(form, _)| form);
    let all = table.entries.iter().map(|entry| &entry.shape).chain(forms);
    let costs: Vec<_> = all.map(|form| (form.cost.issue, form.cost.latency)).collect();
    assert_eq!(costs, [(2, 5), (2, 9), (2, 7), (1, 1), (2, 5), (2, 5), (0, 0)]);
}

#[test]
fn a_trait_must_be_declared() {
    let with = |traits: &str, after: &str| {
        let text = format!("(instruction \"op\" :is {traits} :out ((d r i32 0)))\n{after}");
        load_table(&text).map(drop).map_err(|mistakes| mistakes[0].message().to_owned())
    };
    assert_eq!(with("(vector read-only)", ""), Ok(()));
    assert_eq!(with("vectorr", "").unwrap_err(), "unknown trait `vectorr`; did you mean `vector`?");
    assert_eq!(with("big", "").unwrap_err(), "unknown trait `big`; declare it with `(traits big)`");
    for declaration in ["(traits big)", "(limit l :for big)", "(hazard h :user big :file r)"] {
        assert_eq!(with("big", declaration), Ok(()));
    }
    assert!(load_table(r#"(mode m i32 (form "" () 0 :is big))"#).is_err());
}

#[test]
fn a_mistyped_cost_class_is_pointed_out() {
    let start = r#"(cost-class slow) (instruction "op" :class slow :out ((d r i32 0)))"#;
    for (text, expected) in [
        ("(cost-class sloww :issue 2)", "this processor has nothing of the class `sloww`"),
        (r#"(instruction "op" :class sloww :out ((d r i32 0)))"#, "unknown cost class `sloww`"),
    ] {
        let mistakes = load_table(&format!("{start} {text}")).unwrap_err();
        assert_eq!(mistakes[0].message(), format!("{expected}; did you mean `slow`?"));
    }
}

#[test]
fn a_mistake_in_a_body_points_at_each_call_and_row() {
    let text = "\
(define (twice op x)
  ($op ($op $x)))
(for OP (bswap
         bswop)
  (rule $OP-twice (twice $OP ?x) => ?x))";
    insta::assert_snapshot!(load(text).unwrap_err()[0], @r"
    my.rules:2:3: unknown operator `bswop`; did you mean `bswap`?
      |   ($op ($op $x)))
      |   ^
    my.rules:5:19: note: in the expansion of this call
      |   (rule $OP-twice (twice $OP ?x) => ?x))
      |                   ^
    my.rules:4:10: note: in the expansion of this row
      |          bswop)
      |          ^
    ");
}

#[test]
fn a_mistake_in_a_built_in_macro_starts_at_the_users_call() {
    let macros = RuleFile::new("rules/some.defs", "(define (both x y) (and $x $y))");
    let user = RuleFile::new("my.rules", "(rule a (both ?x:i8 ?y:i16) => ?x)");
    let mistakes = Library::load(vec![RuleFile { is_built_in: true, ..macros }, user], &[]);
    insta::assert_snapshot!(mistakes.unwrap_err()[0], @r"
    my.rules:1:9: types disagree: 8 bits against 16
      | (rule a (both ?x:i8 ?y:i16) => ?x)
      |         ^
    rules/some.defs:1:20: note: in the body of this macro
      | (define (both x y) (and $x $y))
      |                    ^
    ");
}

#[test]
fn a_rule_is_where_its_macro_was_called() {
    let macros = RuleFile::new("rules/some.defs", "(define (unit op) (rule $op ($op ?x 0) => ?x))");
    let user = RuleFile::new("my.rules", "\n(unit add)");
    let library = Library::load(vec![RuleFile { is_built_in: true, ..macros }, user], &[]).unwrap();
    let span = library.rules[0].span;
    assert_eq!((library.position(span), library.is_built_in(span)), (("my.rules", 2), false));
}
