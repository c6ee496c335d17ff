//! Decision diagrams against exhaustive search, and the claims that only they settle.

use fastrand::Rng;

use super::claim;
use super::properties::is_proved_untested;
use crate::solve::prove::circuit::{Bit, Circuit};
use crate::solve::prove::diagrams::{Satisfiability, solve};
use crate::solve::prove::{ProofResult, prove};

const FREE_GATES: usize = 8;

/// Random gates over the free ones. A few are used so often that they become selectors.
fn random_circuit(rng: &mut Rng) -> (Circuit, Vec<Bit>) {
    let mut circuit = Circuit::new();
    let mut bits = circuit.free_word(FREE_GATES);
    for _ in 0..120 {
        let [a, b, c] = [(); 3].map(|()| {
            let favourite = rng.choice([3, 12, 20]).filter(|&at| at < bits.len() && rng.bool());
            bits[favourite.unwrap_or_else(|| rng.usize(..bits.len()))].flipped_if(rng.bool())
        });
        bits.push(match rng.u8(..5) {
            0 | 1 => circuit.and(a, b),
            2 => circuit.xor(a, b),
            3 => circuit.mux(a, b, c),
            _ => circuit.majority(a, b, c),
        });
    }
    (circuit, bits)
}

fn gate_values(circuit: &Circuit, free: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut values = Vec::new();
    for index in 0..circuit.len() {
        values.push(circuit[index].evaluate(&values).unwrap_or_else(|| free(index)));
    }
    values
}

#[test]
fn diagrams_agree_with_exhaustive_search() {
    let (mut rng, mut counts) = (Rng::with_seed(3), [0; 2]);
    for _ in 0..300 {
        let (circuit, bits) = random_circuit(&mut rng);
        let asked: Vec<_> =
            (0..rng.usize(2..40)).map(|_| rng.choice(&bits[60..]).unwrap()).collect();
        // Most premises are true at one point, so that many of them can hold together.
        let seed = rng.u32(..);
        let point = gate_values(&circuit, |gate| seed >> gate & 1 == 1);
        let asked: Vec<Bit> = asked
            .into_iter()
            .map(|it| it.flipped_if(it.value(&point) == (rng.u8(..12) == 0)))
            .collect();
        let holds = |values: &[bool]| asked.iter().all(|bit| bit.value(values));
        let can_hold = (0..1 << FREE_GATES)
            .any(|row| holds(&gate_values(&circuit, |gate| row >> (gate - 1) & 1 == 1)));
        let mut order: Vec<usize> = (1..=FREE_GATES).collect();
        rng.shuffle(&mut order);
        match solve(&circuit, &order, asked[0], &asked[1..], &mut 1_000_000).unwrap() {
            Satisfiability::Never => assert!(!can_hold),
            Satisfiability::Model(values) => {
                assert!(holds(&values) && values == gate_values(&circuit, |gate| values[gate]));
            }
        }
        counts[usize::from(can_hold)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn a_product_runs_out_of_steps() {
    let mut circuit = Circuit::new();
    let [a, b] = [(); 2].map(|()| circuit.free_word(24));
    let (top, order) = (circuit.multiply(&a, &b)[23], Vec::from_iter(1..=48));
    assert!(solve(&circuit, &order, top, &[], &mut 10_000).is_none());
}

#[test]
fn sums_under_comparisons_are_proved_within_a_small_budget() {
    let (same, short) = ("(add (add a:i64 1) (umin (add (xor a -1) b:i64) c:i64))", "(sub b a)");
    let cases = [
        ("(eq (ctpop a:i64) 1)", "(ult (add a -1) (xor a (add a -1)))".to_owned()),
        (same, format!("(select (ult (add {short} -1) c) b (add (add a c) 1))")),
        (
            "(ult (sub (umax (add a:i64 24) (add b:i64 28)) b) 69)",
            "(or (ule (add a 24) (add b 28)) (ult (add (sub a b) 24) 69))".to_owned(),
        ),
    ];
    for (expected, actual) in cases {
        assert_eq!(prove(&claim(expected, &actual, &[]), 500), ProofResult::Proved, "{expected}");
    }
}

#[test]
fn a_multiple_is_known_by_its_product_with_the_inverse() {
    let by_inverse = |bound: u64| {
        let product = "(mul x 0xcccccccccccccccd)";
        let actual = format!("(ule (let p {product} (fshr p p 1)) {bound})");
        claim("(eq (urem x:i64 10) 0)", &actual, &[])
    };
    assert_eq!(prove(&by_inverse(u64::MAX / 10), 2000), ProofResult::Proved);
    assert_ne!(prove(&by_inverse(u64::MAX / 10 - 1), 2000), ProofResult::Proved);
    for divisor in 0..32 {
        let multiples = (0..32).filter(|n| *n == 0 || divisor > 0 && n % divisor == 0);
        let listed = multiples.fold("0:i1".to_owned(), |all, n| format!("(or {all} (eq x {n}))"));
        let expected = format!("(eq (urem x:i5 {divisor}) 0)");
        assert!(is_proved_untested(&claim(&expected, &listed, &[])), "{divisor}");
    }
}
