//! Claims of each kind that compilers' code gives rise to.

use super::claim;
use crate::ir::{Dag, Op, Type, Value};
use crate::solve::prove::{Claim, Pair, ProofResult, prove, satisfiable, test};

const BUDGET: u64 = 2000;

#[track_caller]
fn proves(expected: &str, actual: &str) {
    assert_eq!(prove(&claim(expected, actual, &[]), BUDGET), ProofResult::Proved, "{expected}");
}

#[track_caller]
fn refutes(expected: &str, actual: &str) -> Vec<u128> {
    match prove(&claim(expected, actual, &[]), BUDGET) {
        ProofResult::Differs(counterexample) => counterexample.inputs,
        other => panic!("{expected}: {other:?}"),
    }
}

fn of_floats(expected: &str, actual: &str) -> ProofResult {
    prove(&claim(expected, actual, &[]), BUDGET)
}

/// A 64-bit sum by halves.
fn add64(a: &str, b: &str) -> String {
    let lows = format!("(trunc:i32 {a}) (trunc:i32 {b})");
    format!("(concat (add {lows}) (add (add (hi {a}) (hi {b})) (zext:i32 (uaddo {lows}))))")
}

#[test]
fn sums_in_any_order_and_by_halves() {
    proves("(add (add (add a:i64 b:i64) c:i64) d:i64)", &add64(&add64("d", "b"), &add64("c", "a")));
    proves("(ult (sub (add a:i64 63) b:i64) c:i64)", "(ult (add (sub a b) 63) c)");
    proves("(eq (sub a:i64 b:i64) (add c:i64 4))", "(eq (sub (sub a c) b) 4)");
    proves("(add (xor a:i64 -1) (add b:i64 c:i64))", "(add (sub c a) (add b -1))");
    proves("(shl (add (add a:i64 b:i64) c:i64) 3)", "(add (shl a 3) (add (shl c 3) (shl b 3)))");
    proves(
        "(add (add (umin a:i64 b:i64) c:i64) d:i64)",
        &format!(
            "(let m (let k (ule b a) (concat (select k (trunc:i32 b) (trunc:i32 a)) (select k (hi b) (hi a)))) {})",
            add64(&add64("d", "c"), "m")
        ),
    );
    proves(
        "(add (add (xor (trunc:i16 a:i32) (trunc:i16 b:i32)) (trunc:i16 c:i32)) (trunc:i16 d:i32))",
        "(trunc:i16 (add (add d c) (xor a b)))",
    );
    proves(
        "(add (or (add a:i64 23) 7) b:i64)",
        &add64(&format!("(or {} 7)", add64("a", "23:i64")), "b"),
    );
    proves("(ult (sub a:i64 (umin a b:i64)) c:i64)", "(ult (usub.sat a b) c)");
    proves("(slt a:i64 b:i64)", "(xor (slt (sub a b) 0) (ssubo a b))");
}

#[test]
fn a_step_that_is_taken_or_not_is_a_sum() {
    let source = "(add (add (sub a:i64 b:i64) 1) (zext:i64 (ne c:i32 0)))";
    proves(source, "(add (sub (select (ne c 0) (add a 1) a) b) 1)");
    refutes(source, "(add (sub (select (ne c 0) a (add a 1)) b) 1)");
}

#[test]
fn a_sum_may_be_the_complement_of_another() {
    let source = "(and (add (add a:i64 b:i64) -1) c:i64)";
    proves(source, "(and c (xor (sub (sub 0:i64 a) b) -1))");
    refutes(source, "(and c (sub (sub 0:i64 a) b))");
}

#[test]
fn shifts_that_undo_each_other_are_a_mask() {
    proves("(and a:i64 (lshr -1:i64 n:i64))", "(lshr (shl a n) n)");
    proves("(and a:i64 (shl -1:i64 n:i64))", "(shl (lshr a n) n)");
    refutes("(and a:i64 (shl -1:i64 n:i64))", "(lshr (shl a n) n)");
}

#[test]
fn extrema_are_compared_by_their_operands() {
    for (min, max, less) in [("umin", "umax", "ult"), ("smin", "smax", "slt")] {
        let [below, above] =
            ["a c", "c a"].map(|it| format!("({less} {it}) ({less} {})", it.replace('a', "b")));
        for (op, joins) in [(min, ["or", "and"]), (max, ["and", "or"])] {
            proves(
                &format!("({less} ({op} a:i64 b:i64) c:i64)"),
                &format!("({} {below})", joins[0]),
            );
            proves(
                &format!("({less} c:i64 ({op} a:i64 b:i64))"),
                &format!("({} {above})", joins[1]),
            );
            proves(&format!("(hi ({op} a:i64 b:i64))"), &format!("({op} (hi a) (hi b))"));
        }
    }
    refutes("(ult (umax a:i64 b:i64) c:i64)", "(or (ult a c) (ult b c))");
}

#[test]
fn a_long_integer_becomes_a_double_by_halves() {
    let halves =
        |op| format!("(fma ({op}:i64 (hi a)) 0x41f0000000000000 (uitofp:i64 (trunc:i32 a)))");
    proves("(sitofp:i64 a:i64)", &halves("sitofp"));
    proves("(uitofp:i64 a:i64)", &halves("uitofp"));
    // A float rounds each half first.
    refutes(
        "(uitofp:i32 a:i64)",
        "(fma (uitofp:i32 (hi a)) 0x4f800000 (uitofp:i32 (trunc:i32 a)))",
    );
}

#[test]
fn products_from_pieces() {
    proves(
        "(mul a:i64 b:i64)",
        "(let x (trunc:i32 a) (let y (trunc:i32 b)
           (concat (mul x y) (add (add (umulh x y) (mul x (hi b))) (mul (hi a) y)))))",
    );
    proves(
        "(mul (add a:i64 b:i64) 1000)",
        "(let s (add b a) (sub (shl s 10) (add (shl s 4) (shl s 3))))",
    );
    proves(
        "(mul (lshr a:i32 8) (and b:i32 255))",
        "(mul (and (lshr a 8) 0xffffff) (and (and b 255) 0xffffff))",
    );
    proves("(mul (sext:i64 a:i32) (sext:i64 b:i32))", "(concat (mul a b) (smulh a b))");
    proves("(mul (mul a:i64 b:i64) c:i64)", "(mul a (mul c b))");
    proves("(mul (shl a:i64 n:i64) b:i64)", "(mul a (shl b n))");
    proves(
        "(mul (xor (lshr (mul a:i64 0x9e3779b97f4a7c15) 32) a) 0xbf58476d1ce4e5b9)",
        "(let m (mul a 0x9e3779b97f4a7c15) (mul (concat (xor (hi m) (trunc:i32 a)) (hi a)) 0xbf58476d1ce4e5b9))",
    );
}

#[test]
fn flags_are_hypotheses() {
    proves(
        "(sext:i64 (add/nsw (add/nsw a:i32 b:i32) c:i32))",
        "(add (sext:i64 a) (add (sext:i64 b) (sext:i64 c)))",
    );
    proves("(mul (zext:i64 (add/nuw a:i32 5)) 24)", "(add (mul (zext:i64 a) 24) 120)");
    proves("(add (or/disjoint a:i64 b:i64) c:i64)", "(add (add c a) b)");
    proves("(lshr (shl/nuw a:i32 3) 1)", "(shl a 2)");
    proves("(shl/partial a:i64 n:i64)", "(shl a (and n 63))");
    proves("(udiv/partial a:i32 b:i32)", "(select (eq b 0) -1:i32 (udiv a b))");
    refutes("(sext:i64 (add a:i32 1))", "(add (sext:i64 a) 1)");
    refutes("(select c:i1 (add/nuw a:i8 1) (zext:i8 (eq a -1)))", "(select c (add a 1) 0)");
    refutes("(zext:i16 (add a:i8 1))", "(zext:i16 (add/nuw a 2))");
}

#[test]
fn poison_stays_in_its_lanes() {
    proves("(insert poison:v2i8 a:i8 0)", "(splat:v2i8 a)");
    proves("(bitcast:v2i8 (bitcast:i16 (insert poison:v2i8 a:i8 0)))", "7:v2i8");
    refutes("(insert poison:v2i8 a:i8 0)", "7:v2i8");
    refutes("(add/nuw a:v2i8 1)", "(bitcast:v2i8 (add (bitcast:i16 a) 0x101))");
}

#[test]
fn division_by_constants() {
    proves("(udiv a:i32 10)", "(lshr (umulh a 0xcccccccd) 3)");
    proves("(urem a:i64 10)", "(sub a (mul (lshr (umulh a 0xcccccccccccccccd) 3) 10))");
    proves("(udiv a:i32 7)", "(let t (umulh a 0x24924925) (lshr (add (lshr (sub a t) 1) t) 2))");
    proves(
        "(udiv a:i64 7)",
        "(let t (umulh a 0x2492492492492493) (lshr (add (lshr (sub a t) 1) t) 2))",
    );
    proves("(udiv a:i32 14)", "(lshr (umulh (lshr a 1) 0x92492493) 2)");
    proves(
        "(udiv (add a:i32 b:i32) 3)",
        "(trunc:i32 (lshr (mul (zext:i64 (add b a)) 0xaaaaaaab) 33))",
    );
    proves("(udiv (and a:i32 0xffff) 10)", "(lshr (mul (and a 0xffff) 0xcccd) 19)");
    proves("(udiv (trunc:i8 a:i32) 10)", "(trunc:i8 (lshr (mul (and a 255) 205) 11))");
    proves("(udiv (zext:i64 a:i32) 10)", "(zext:i64 (lshr (umulh a 0xcccccccd) 3))");
    proves("(sdiv a:i32 3)", "(let t (smulh a 0x55555556) (add t (lshr t 31)))");
    proves("(sdiv a:i32 7)", "(let t (add (smulh a 0x92492493) a) (add (ashr t 2) (lshr t 31)))");
    proves("(sdiv a:i32 -5)", "(let t (smulh a 0x99999999) (add (ashr t 1) (lshr t 31)))");
    proves(
        "(srem a:i64 1000)",
        "(let t (smulh a 0x20c49ba5e353f7cf) (sub a (mul (add (ashr t 7) (lshr t 63)) 1000)))",
    );
    proves(
        "(sdiv a:i32 10)",
        "(let t (mul (sext:i64 a) 0x66666667) (add (trunc:i32 (ashr t 34)) (trunc:i32 (lshr t 63))))",
    );
    proves("(sdiv a:i64 8)", "(ashr (select (slt a 0) (add a 7) a) 3)");
    proves("(srem a:i32 8)", "(sub a (and (add a (lshr (ashr a 31) 29)) -8))");
    proves(
        "(sdiv/exact/partial (sub a:i64 b:i64) 24)",
        "(mul (ashr (sub a b) 3) 0xaaaaaaaaaaaaaaab)",
    );
    proves("(urem a:i64 b:i64)", "(sub a (mul b (udiv a b)))");
    refutes("(udiv a:i32 7)", "(umulh a 0x24924925)");
}

#[test]
fn magic_numbers_are_proved_only_when_right() {
    for (op, extension, shift) in [("udiv", "zext", "lshr"), ("sdiv", "sext", "ashr")] {
        for (divisor, by) in (3..40).flat_map(|divisor| (8..15).map(move |by| (divisor, by))) {
            let magic = (1 << by) / divisor + 1;
            let product = format!("({shift} (mul ({extension}:i32 a) {magic}) {by})");
            let actual = format!("(trunc:i8 (let q {product} (add q (lshr q 31))))");
            let claim = claim(&format!("({op} a:i8 {divisor})"), &actual, &[]);
            let is_right = (0..256).map(|a| claim.dag.evaluate(&[a])).all(|bits| {
                bits[claim.pairs[0].expected.index()] == bits[claim.pairs[0].actual.index()]
            });
            assert_eq!(super::properties::is_proved_untested(&claim), is_right, "{actual}");
        }
    }
}

#[test]
fn differences_on_one_input_are_found() {
    let inputs =
        refutes("(add a:i32 1)", "(select (eq (mul a -1640531535) 305419896) a (add a 1))");
    assert_eq!((inputs[0] as u32).wrapping_mul(-1640531535i32 as u32), 305419896);
    refutes(
        "(mul a:i64 b:i64)",
        "(add (mul a b) (zext:i64 (eq (mul a 0x9e3779b97f4a7c15) 0x123456789)))",
    );
}

#[test]
fn shifts_by_symbolic_amounts() {
    let merged =
        claim("(shl (shl a:i64 m:i64) n:i64)", "(shl a (add m n))", &["(ult m 64)", "(ult n 64)"]);
    assert_eq!(prove(&merged, 200_000), ProofResult::Proved);
    let masked = claim("(lshr (shl a:i64 n:i64) n)", "(and a (lshr -1:i64 n))", &[]);
    assert_eq!(prove(&masked, 200_000), ProofResult::Proved);
    proves("(fshl a:i32 a n:i32)", "(fshr a a (sub 0:i32 n))");
}

#[test]
fn floats_follow_their_exact_laws() {
    for (expected, actual) in [
        ("(fsub a:i32 b:i32)", "(fadd (fneg b) a)"),
        ("(fneg (fmul a:i64 b:i64))", "(fmul (fneg a) b)"),
        ("(fsub c:i32 (fmul a:i32 b:i32))", "(fadd (fmul a (fneg b)) c)"),
        ("(fma/unfused (fneg a:i32) b:i32 c:i32)", "(fma (fneg b) a c)"),
        ("(fdiv a:i32 0x3f000000)", "(fadd a a)"),
        ("(fmul a:i16 b:i16)", "(fptrunc:i16 (fmul (fpext:i32 a) (fpext:i32 b)))"),
        ("(select c:i1 (fadd a:i32 b:i32) (fadd a d:i32))", "(fadd a (select c b d))"),
        ("(uitofp:i32 a:i8)", "(sitofp:i32 (zext:i32 a))"),
        (
            "(select (folt a:i64 0x4000000000000000) a 0x4000000000000000)",
            "(select (fole a 0x4000000000000000) a 0x4000000000000000)",
        ),
    ] {
        assert_eq!(of_floats(expected, actual), ProofResult::Proved, "{expected}");
    }
    proves("(fptosi/partial:i8 a:i32)", "(trunc:i8 (fptosi:i32 a))");
    proves("(folt a:i16 b:i16)", "(folt (fpext:i32 a) (fpext:i32 b))");
    assert!(matches!(of_floats("a:i32", "(fmul a 0x3f800000)"), ProofResult::Differs(_)));
    assert!(matches!(
        of_floats("(fneg (fsub a:i32 b:i32))", "(fsub b a)"),
        ProofResult::Differs(_)
    ));
}

#[test]
fn assumptions_are_met_or_reported() {
    let narrow = claim(
        "(add a:i64 b:i64)",
        "(or a b)",
        &["(eq (and a b) 0)", "(eq (lshr a 40) 12345)", "(ult 5:i64 b)"],
    );
    assert!(matches!(test(&narrow, 32), ProofResult::Tested { .. }));
    assert_eq!(prove(&narrow, BUDGET), ProofResult::Proved);
    let never = claim("a:i32", "(add a 1)", &["(ult a b:i32)", "(ult b a)"]);
    assert_eq!(
        [test(&never, 32), prove(&never, BUDGET)],
        [ProofResult::Vacuous, ProofResult::Vacuous]
    );
    assert_eq!(satisfiable(&never.dag, &never.assumptions, BUDGET), Some(false));
    let once = claim("a:i32", "a", &["(eq (mul a -1640531535) 305419896)"]);
    assert_eq!(satisfiable(&once.dag, &once.assumptions, BUDGET), Some(true));
}

/// 600 rounds of mixing, in which `step` adds twice the first word to the second.
fn chain(step: impl Fn(&mut Dag, usize, [Value; 2]) -> Value) -> Claim {
    let (mut dag, ty) = (Dag::default(), Type::int(32));
    let [mut expected, mut actual] = [[dag.input(ty), dag.input(ty)]; 2];
    let [one, five] = [1, 5].map(|bits| dag.constant(ty, bits));
    for round in 0..600 {
        let twice = dag.op(Op::Shl, &[expected[0], one]);
        let sums = [dag.op(Op::Add, &[twice, expected[1]]), step(&mut dag, round, actual)];
        for (state, sum) in [&mut expected, &mut actual].into_iter().zip(sums) {
            let turned = dag.op(Op::Fshl, &[sum, sum, five]);
            *state = [dag.op(Op::Xor, &[turned, state[0]]), state[0]];
        }
    }
    let pairs = vec![Pair::new(expected[0], actual[0])];
    Claim { dag, assumptions: Vec::new(), pairs, gap: None }
}

#[test]
fn a_long_chain_is_proved_in_pieces_unless_one_differs_on_a_single_input() {
    let right = |dag: &mut Dag, _, [a, b]: [Value; 2]| {
        let sum = dag.op(Op::Add, &[b, a]);
        dag.op(Op::Add, &[a, sum])
    };
    assert_eq!(prove(&chain(right), BUDGET), ProofResult::Proved);
    let spoiled = chain(|dag, round, [a, b]| {
        let (sum, rare) = (right(dag, round, [a, b]), dag.constant(Type::int(32), 0x1234_5678));
        let is_rare = dag.op(Op::Eq, &[a, rare]);
        if round == 300 { dag.op(Op::Select, &[is_rare, b, sum]) } else { sum }
    });
    assert!(matches!(prove(&spoiled, BUDGET), ProofResult::Tested { .. }));
}

#[test]
fn means_need_no_solver() {
    let exact = "(trunc:i32 (lshr (add (zext:i64 x:i32) (zext:i64 y:i32)) 1))";
    let mean = claim(exact, "(add (and x y) (lshr (xor x y) 1))", &[]);
    assert_eq!(prove(&mean, 10), ProofResult::Proved);
    refutes(exact, "(add (or x y) (lshr (xor x y) 1))");
}

#[test]
fn a_choice_by_masks_is_the_same_circuit_as_a_select() {
    let masked =
        |yes, no| format!("(or (and (sext:i64 c) {yes}) (and (xor (sext:i64 c) -1) {no}))");
    let select = "(select c:i1 x:i64 y:i64)";
    assert_eq!(prove(&claim(select, &masked("x", "y"), &[]), 0), ProofResult::Proved);
    refutes(select, &masked("y", "x"));
}
