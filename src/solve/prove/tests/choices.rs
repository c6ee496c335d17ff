//! Claims in which the source or the machine may choose.

use super::claim;
use crate::ir::{Flags, Node, Op, Type};
use crate::solve::prove::{Claim, Pair, ProofResult, prove};

const BUDGET: u64 = 2000;

pub fn verdict(claim: &Claim) -> &'static str {
    match prove(claim, BUDGET) {
        ProofResult::Proved => "proved",
        ProofResult::Tested { .. } => "tested",
        ProofResult::Unexplained(_) => "unexplained",
        ProofResult::Differs(_) => "differs",
        ProofResult::Vacuous => "vacuous",
    }
}

#[track_caller]
fn assert_verdicts(cases: &[(&str, &str, &str)]) {
    let found = cases.iter().map(|&(a, b, wanted)| (a, b, wanted, verdict(&claim(a, b, &[]))));
    let wrong: Vec<_> = found.filter(|case| case.2 != case.3).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn undef_is_some_value_and_not_poison() {
    assert_verdicts(&[
        ("(or (and undef:i8 0) x:i8)", "x", "proved"),
        ("(or (and undef:i8 0) x:i8)", "y:i8", "differs"),
        ("(and (or undef:i8 -1) x:i8)", "y:i8", "differs"),
        ("(concat x:i8 undef)", "(concat x y:i8)", "proved"),
        ("(concat x:i8 undef)", "(concat y:i8 x)", "differs"),
        ("(select c:i1 x:i8 undef)", "x", "proved"),
        ("(add x:i8 undef)", "y:i8", "tested"),
        ("(mul 2:i8 undef)", "1:i8", "differs"),
        // Each reader of `u` may see another value.
        ("(let u (and undef:i8 1) (sub u u))", "1:i8", "unexplained"),
    ]);
}

#[test]
fn frozen_poison_is_one_value_of_any_kind() {
    assert_verdicts(&[
        ("(freeze (shl/partial a:i8 n:i8))", "(shl a (and n 7))", "proved"),
        (
            "(add (freeze (lshr/partial a:i32 n:i32)) b:i32)",
            "(add b (lshr a (and n 31)))",
            "proved",
        ),
        ("(freeze (shl/partial a:i8 n:i8))", "(shl a (and n 3))", "differs"),
        ("(freeze (add/nsw a:i8 1))", "a", "differs"),
        ("(let f (freeze poison:i8) (sub f f))", "1:i8", "differs"),
        ("(and (freeze poison:i8) 1)", "2:i8", "differs"),
    ]);
}

#[test]
fn a_computed_nan_has_any_sign_and_payload() {
    let twins = "(let m (fmul a:i32 b:i32) (concat m (fneg m)))";
    assert_verdicts(&[
        ("(lshr (fneg (fmul a:i32 b:i32)) 16)", "(lshr (fmul (fneg a) b) 16)", "proved"),
        ("(fmul a:i32 a)", "(fabs (fmul a a))", "proved"),
        ("(fabs (fmul a:i32 a))", "(fmul a a)", "differs"),
        ("(select (ford a:i32 a) (fpext:i64 a) 0x7ff8000000000000)", "(fpext:i64 a)", "differs"),
        // Real processors keep the payload, so they would never show a difference here.
        ("0:i32", "(and (fsub (shl a:i32 16) (shl a 16)) 0xffff)", "unexplained"),
        (twins, "(let n (fmul a (fneg b)) (concat (fneg n) n))", "proved"),
        (twins, "(concat (fmul a b) (fmul a (fneg b)))", "differs"),
        ("(select c:i1 (fadd a:i32 b:i32) (fadd a d:i32))", "(fadd a (select c b d))", "proved"),
    ]);
}

#[test]
fn a_signalling_nan_may_pass_unless_it_is_canonicalized() {
    assert_verdicts(&[
        ("(fmul a:i32 0x3f800000)", "a", "tested"),
        ("(fmul/quiets a:i32 0x3f800000)", "a", "differs"),
        ("(minnum a:i32 b:i32)", "(minnum (maxnum a a) (maxnum b b))", "proved"),
        ("(minnum a:i32 b:i32)", "(maxnum a b)", "differs"),
    ]);
}

#[test]
fn a_flag_allows_what_it_says_and_no_more() {
    let fusable = "(fsub/contract c:i32 (fmul/contract a:i32 b:i32))";
    let sum = "(fadd/reassociate (fadd/reassociate a:i32 b:i32) c:i32)";
    assert_verdicts(&[
        ("(fma/unfused a:i32 b:i32 c:i32)", "(fadd (fmul a b) c)", "proved"),
        ("(fma/unfused a:i32 b:i32 c:i32)", "(fma a c b)", "differs"),
        ("(fma a:i32 b:i32 c:i32)", "(fadd (fmul a b) c)", "differs"),
        (fusable, "(fma (fneg a) b c)", "proved"),
        (fusable, "(fma a b c)", "differs"),
        ("(fadd/contract c:i32 (fmul a:i32 b:i32))", "(fma a b c)", "differs"),
        ("(fadd/contract a:i32 b:i32)", "(fdiv a b)", "differs"),
        ("(fadd/no-signed-zeros a:i32 0)", "a", "tested"),
        ("(fadd a:i32 0)", "a", "differs"),
        ("(fadd/no-signed-zeros a:i32 b:i32)", "(fsub a b)", "differs"),
        ("(fdiv/reciprocal a:i32 0x40400000)", "(fmul a 0x3eaaaaab)", "proved"),
        ("(fdiv/reciprocal a:i32 0x40400000)", "(fmul a 0x3eaaaaaa)", "differs"),
        (sum, "(fadd a (fadd b c))", "unexplained"),
        (sum, "(fadd a (fmul b c))", "differs"),
        ("(fadd/reassociate/approximate a:i32 b:i32)", "(fmul a b)", "differs"),
    ]);
}

#[test]
fn an_inexact_result_must_be_near() {
    for (factor, wanted) in [(0x3eaa_aaab, "unexplained"), (0x3eaa_ab00, "differs")] {
        let mut claim = claim("(fdiv a:i32 0x40400000)", &format!("(fmul a {factor})"), &[]);
        claim.dag.allow_error(claim.pairs[0].expected, 3);
        assert_eq!(verdict(&claim), wanted);
    }
}

#[test]
fn floats_of_two_widths_with_one_pattern_are_two_numbers() {
    let hypotheses = ["(eq (zext:i64 a) b)", "(eq (mul k:i32 9) 305419896)", "(sle 0:i32 a)"];
    let claim = claim("(fptrunc:i16 a:i32)", "(fptrunc:i16 b:i64)", &hypotheses);
    assert!(!super::properties::is_proved_untested(&claim));
}

#[test]
fn undefined_behaviour_excuses_nothing_that_was_used_before_it() {
    for (stages, wanted) in [([0, 0], "proved"), ([1, 0], "proved"), ([0, 1], "differs")] {
        let mut claim = claim("x:i8", "(umax x 1)", &[]);
        let (x, dag) = (claim.pairs[0].expected, &mut claim.dag);
        let division = Node::new(Op::UDiv, Type::int(8), &[x, x]).with_flags(Flags::PARTIAL);
        let quotient = dag.add(division);
        claim.pairs[0].stage = stages[0];
        claim.pairs.push(Pair { expected: quotient, actual: quotient, stage: stages[1] });
        assert_eq!(verdict(&claim), wanted, "{stages:?}");
    }
}
