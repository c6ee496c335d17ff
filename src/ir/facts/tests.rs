//! The transfer functions against the evaluator.

use fastrand::Rng;

use super::Facts;
use crate::ir::{Op, Type, arbitrary, evaluate, mask};

/// The facts of every set of values of a small type, each with the values that it allows.
fn all_facts(ty: Type) -> Vec<(Facts, Vec<u128>)> {
    let values = || 0..1u128 << ty.bits();
    let mut all: Vec<(Facts, Vec<u128>)> = Vec::new();
    for set in 1..1u32 << (1 << ty.bits()) {
        let members = values().filter(|value| set >> value & 1 == 1);
        let facts = members.map(|value| Facts::constant(ty, value)).reduce(Facts::join).unwrap();
        if all.iter().all(|(seen, _)| *seen != facts) {
            all.push((facts, values().filter(|&value| facts.allows(ty, value)).collect()));
        }
    }
    all
}

fn admits(facts: Facts, ty: Type, value: u128) -> bool {
    (0..ty.lanes()).all(|lane| facts.allows(ty, ty.lane(value, lane)))
}

/// Checks both directions on one choice of operand values, which `operands` admit.
fn check(op: Op, ty: Type, operands: &[(Type, Facts)], values: [u128; 3], rng: &mut Rng) {
    let result = evaluate(op, ty, operands[0].0, values);
    let forward = Facts::of(op, ty, operands);
    assert!(admits(forward, ty, result), "{op:?} {ty} {operands:x?} {values:x?}: {forward:x?}");
    let known = around(ty, result, rng);
    let backward = Facts::of_operands(op, ty, known, operands);
    for (i, &(ty, _)) in operands.iter().enumerate() {
        assert!(admits(backward[i], ty, values[i]), "{op:?} {operands:x?} {values:x?} {known:x?}");
    }
}

/// Some facts that hold of `value`.
fn around(ty: Type, value: u128, rng: &mut Rng) -> Facts {
    (0..rng.u32(..4)).fold(Facts::constant(ty, value), |facts, _| {
        let other =
            if rng.bool() { arbitrary::bits(ty, rng) } else { value ^ 1 << rng.u32(..ty.size()) };
        facts.join(Facts::constant(ty, other))
    })
}

#[test]
fn transfer_is_sound_for_all_facts_at_small_widths() {
    let mut rng = Rng::with_seed(1);
    for bits in 1..=3 {
        let from = Type::int(bits);
        let all = all_facts(from);
        for &op in Op::plain().iter().filter(|op| matches!(op.arity(), 1 | 2)) {
            let seconds = if op.arity() == 2 { &all[..] } else { &all[..1] };
            for ty in (1..=6).map(Type::int).filter(|&ty| op.accepts(ty, &[from; 2][..op.arity()]))
            {
                for ((a, xs), (b, ys)) in
                    all.iter().flat_map(|a| seconds.iter().map(move |b| (a, b)))
                {
                    let operands = &[(from, *a), (from, *b)][..op.arity()];
                    let facts = Facts::of(op, ty, operands);
                    for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                        let result = evaluate(op, ty, from, [x, y, 0]);
                        assert!(facts.allows(ty, result), "{op:?} {x} {y} {operands:?}");
                    }
                    let values = [xs[rng.usize(..xs.len())], ys[rng.usize(..ys.len())], 0];
                    check(op, ty, operands, values, &mut rng);
                }
            }
        }
    }
}

#[test]
fn transfer_is_sound_at_every_type() {
    let mut rng = Rng::with_seed(2);
    for &op in Op::plain().iter().filter(|op| op.arity() > 0) {
        for _ in 0..3000 {
            let (ty, types) = arbitrary::signature(op, &mut rng);
            let values = types.map(|ty| arbitrary::bits(ty, &mut rng));
            let operands = [0, 1, 2].map(|i| (types[i], around(types[i], values[i], &mut rng)));
            check(op, ty, &operands[..op.arity()], values, &mut rng);
        }
    }
}

#[test]
fn meet_is_exact() {
    let ty = Type::int(3);
    let all = all_facts(ty);
    for (a, values) in &all {
        for (b, _) in &all {
            let shared = values.iter().filter(|&&value| b.allows(ty, value));
            let best = shared.map(|&value| Facts::constant(ty, value)).reduce(Facts::join);
            let (met, best) = (a.meet(*b, ty), best.unwrap_or(*a));
            assert_eq!(Facts { zeros: best.zeros, ones: best.ones, ..met }, best);
            assert!(values.iter().all(|&x| !b.allows(ty, x) || met.allows(ty, x)));
        }
    }
}

#[test]
fn wide_lanes_know_nothing() {
    let ty = Type::int(128);
    for facts in [Facts::constant(ty, 5), Facts::range(ty, 1, 2), Facts::unknown(ty)] {
        assert_eq!(facts.as_constant(ty), None);
        assert_eq!((facts.maybe_ones(ty), facts.known_ones(ty)), (mask(128), 0));
        assert_eq!((facts.sign_bits(ty), facts.unsigned_bounds(ty)), (1, (0, mask(128))));
        assert_eq!(Facts::of(Op::Hi, Type::int(64), &[(ty, facts)]), Facts::unknown(Type::int(64)));
    }
}

#[test]
fn bits_and_ranges_inform_each_other() {
    let ty = Type::int(32);
    let (byte, four) = ((ty, Facts::range(ty, 0, 255)), (ty, Facts::constant(ty, 4)));
    let scaled = Facts::of(Op::Mul, ty, &[byte, four]);
    assert_eq!(scaled.maybe_ones(ty), 0x3fc);
    assert_eq!(Facts::of(Op::Sub, ty, &[byte, byte]).sign_bits(ty), 24);
    let truth = Facts::constant(Type::BOOL, 1);
    let [below, ..] = Facts::of_operands(Op::Ult, Type::BOOL, truth, &[(ty, scaled), four]);
    assert_eq!(below.as_constant(ty), Some(0));
}
