//! The facts of a result, from those of its operands.

use super::{Bounds, Facts, all_ones, is_wide, low_bits, sign_bit, to_signed};
use crate::ir::{Op, Shape, Type, evaluate};

impl Facts {
    /// What holds of `op` at type `ty`. Leaves, `Freeze` and `SelfXor` know nothing.
    pub fn of(op: Op, ty: Type, operands: &[(Type, Facts)]) -> Facts {
        let opaque = matches!(op, Op::Freeze | Op::SelfXor) || operands.is_empty();
        if opaque || is_wide(ty) || operands.iter().any(|&(each, _)| is_wide(each)) {
            return Facts::unknown(ty);
        }
        let from = operands[0].0;
        let facts = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)].1);
        if let ([Some(a), Some(b), Some(c)], true) = (facts.map(Facts::single), op.is_lanewise()) {
            let lane = evaluate(op, ty.element(), from.element(), [a, b, c].map(u128::from));
            return Facts::exactly(ty, lane as u64);
        }
        match op.shape() {
            Shape::Compare => match decide(op, from, facts[0], facts[1]) {
                Some(truth) => Facts::exactly(ty, truth.into()),
                None => Facts::unknown(ty),
            },
            Shape::Structure => structure(op, ty, from, facts).settled(ty),
            _ => lanewise(op, ty, from, facts).settled(ty),
        }
    }
}

fn lanewise(op: Op, ty: Type, from: Type, [a, b, c]: [Facts; 3]) -> Facts {
    let (width, sign, full) = (ty.bits(), sign_bit(ty), Facts::unknown(ty));
    let between = |bounds| Facts::between(ty, bounds);
    let bits = |zeros, ones| Facts::bits(ty, zeros, ones);
    let clamped = |(lo, hi): Bounds, (least, most): Bounds| {
        between((lo.clamp(least, most), hi.clamp(least, most)))
    };
    let count = |least: u32, most: u32| between((least.min(width).into(), most.min(width).into()));
    let permuted = |known: u64| evaluate(op, ty.element(), ty.element(), [known.into(); 3]) as u64;
    match op {
        Op::Add => add(ty, a, b),
        Op::Sub => sub(ty, a, b),
        Op::Mul => mul(ty, a, b),
        Op::UMulH => {
            let high = |x: u64, y: u64| ((u128::from(x) * u128::from(y)) >> width) as i128;
            between((high(a.umin, b.umin), high(a.umax, b.umax)))
        }
        Op::SMulH => between(corners(a.signed(), b.signed(), |x, y| (x * y) >> width)),
        Op::UDiv => {
            let least = if b.umin == 0 { 0 } else { a.umin / b.umax };
            Facts::wrapping(ty, least, if b.umax == 0 { 0 } else { a.umax / b.umin.max(1) })
        }
        Op::SDiv => {
            let divisors = [(b.smin, b.smax.min(-1)), (b.smin.max(1), b.smax)];
            let quotients = divisors
                .into_iter()
                .filter(|(lo, hi)| lo <= hi)
                .map(|(lo, hi)| between(corners(a.signed(), (lo.into(), hi.into()), |x, y| x / y)));
            quotients.chain((b.umin == 0).then(|| between((0, 0)))).reduce(Facts::join).unwrap_or(a)
        }
        Op::URem if a.umax < b.umin => a,
        Op::URem | Op::SRem => {
            let (dividend, divisor) = match op {
                Op::URem => (a.unsigned(), b.unsigned()),
                _ => (a.signed(), b.signed()),
            };
            let most = if b.umin == 0 { i128::MAX } else { divisor.1.max(-divisor.0) - 1 };
            let kept = low_bits(b.zeros.trailing_ones());
            between((dividend.0.min(0).max(-most), dividend.1.max(0).min(most)))
                .and(bits(a.zeros & kept, a.ones & kept))
        }
        Op::And => and(ty, a, b),
        Op::Or => and(ty, a.not(ty), b.not(ty)).not(ty),
        Op::Xor if b.ones == all_ones(ty) => a.not(ty),
        Op::Xor if a.ones == all_ones(ty) => b.not(ty),
        Op::Xor => bits(a.zeros & b.zeros | a.ones & b.ones, a.zeros & b.ones | a.ones & b.zeros)
            .and(shared_sign_bits(ty, a, b)),
        Op::Shl | Op::LShr | Op::AShr => {
            let near = (b.umin..=b.umax.min((width - 1).into())).filter(|&by| b.bits_allow(by));
            let amounts = near.map(|by| by as u32).chain((b.umax >= width.into()).then_some(width));
            amounts.map(|by| shift(op, ty, a, by)).reduce(Facts::join).unwrap_or(full)
        }
        Op::Fshl | Op::Fshr => {
            let funnel = |high: u64, low: u64| {
                evaluate(op, ty.element(), ty.element(), [high, low, c.umin].map(u128::from)) as u64
            };
            c.single().map_or(full, |_| bits(funnel(a.zeros, b.zeros), funnel(a.ones, b.ones)))
        }
        Op::UMin => either(ty, a, b, |other| Facts { umax: other.umax, ..full }),
        Op::UMax => either(ty, a, b, |other| Facts { umin: other.umin, ..full }),
        Op::SMin => either(ty, a, b, |other| Facts { smax: other.smax, ..full }),
        Op::SMax => either(ty, a, b, |other| Facts { smin: other.smin, ..full }),
        Op::Abs => {
            let [positive, negative] = a.by_sign(ty);
            let negated = negative.map(|half| sub(ty, Facts::exactly(ty, 0), half));
            positive.into_iter().chain(negated).reduce(Facts::join).unwrap_or(full)
        }
        Op::UAddSat => clamped(sum(a.unsigned(), b.unsigned()), full.unsigned()),
        Op::USubSat => clamped(difference(a.unsigned(), b.unsigned()), full.unsigned()),
        Op::SAddSat => clamped(sum(a.signed(), b.signed()), full.signed()),
        Op::SSubSat => clamped(difference(a.signed(), b.signed()), full.signed()),
        Op::Ctpop => {
            count(a.ones.count_ones().max((a.umin > 0).into()), width - a.zeros.count_ones())
        }
        Op::Ctlz => {
            count(a.umax.leading_zeros() - (64 - width), a.umin.leading_zeros() - (64 - width))
        }
        Op::Cttz => {
            let highest = if a.umin == 0 { width } else { a.umax.ilog2() };
            count(a.zeros.trailing_ones(), a.ones.trailing_zeros().min(highest))
        }
        Op::Bswap | Op::Bitreverse => bits(permuted(a.zeros), permuted(a.ones)),
        Op::Select => match a.single() {
            Some(0) => c,
            Some(_) => b,
            None => b.join(c),
        },
        Op::PoisonUnless => b,
        Op::ZExt => bits(a.zeros, a.ones).and(between(a.unsigned())),
        Op::SExt => bits(to_signed(from, a.zeros) as u64, to_signed(from, a.ones) as u64)
            .and(between(a.signed())),
        Op::Trunc => truncate(ty, a),
        Op::FNeg => {
            let swapped = (a.zeros ^ a.ones) & sign;
            bits(a.zeros ^ swapped, a.ones ^ swapped)
        }
        Op::FAbs => bits(a.zeros | sign, a.ones & !sign),
        Op::CopySign => bits(a.zeros & !sign | b.zeros & sign, a.ones & !sign | b.ones & sign),
        Op::UiToFp => bits(sign, 0),
        _ => full,
    }
}

/// The outcome of a comparison, if it has only one.
fn decide(op: Op, ty: Type, a: Facts, b: Facts) -> Option<bool> {
    let settle = |always: bool, never: bool| (always || never).then_some(always);
    let leaves = |(lo, hi): Bounds, (least, most): Bounds| {
        settle(hi < least || lo > most, least <= lo && hi <= most)
    };
    let full = Facts::unknown(ty);
    match op {
        Op::Eq | Op::Ne => a.and(b).normalized(ty).is_none().then_some(op == Op::Ne),
        Op::Ult => settle(a.umax < b.umin, a.umin >= b.umax),
        Op::Ule => settle(a.umax <= b.umin, a.umin > b.umax),
        Op::Slt => settle(a.smax < b.smin, a.smin >= b.smax),
        Op::Sle => settle(a.smax <= b.smin, a.smin > b.smax),
        Op::UAddO => leaves(sum(a.unsigned(), b.unsigned()), full.unsigned()),
        Op::SAddO => leaves(sum(a.signed(), b.signed()), full.signed()),
        Op::SSubO => leaves(difference(a.signed(), b.signed()), full.signed()),
        Op::UMulO => {
            leaves(corners(a.unsigned(), b.unsigned(), i128::saturating_mul), full.unsigned())
        }
        Op::SMulO => leaves(corners(a.signed(), b.signed(), i128::saturating_mul), full.signed()),
        _ => None,
    }
}

fn structure(op: Op, ty: Type, from: Type, [a, b, c]: [Facts; 3]) -> Facts {
    let or_zero = |picked: Facts, index: Facts, lanes: u32| match index.umax < lanes.into() {
        true => picked,
        false => picked.join(Facts::exactly(ty, 0)),
    };
    match op {
        Op::Bitcast => regroup(ty, from, a),
        Op::Concat if from.is_vector() => a.join(b),
        Op::Concat => {
            let shift = from.bits();
            let place = |low: u64, high: u64| low | high << shift;
            Facts {
                zeros: place(a.zeros, b.zeros),
                ones: place(a.ones, b.ones),
                umin: place(a.umin, b.umin),
                umax: place(a.umax, b.umax),
                smin: b.smin << shift | a.umin as i64,
                smax: b.smax << shift | a.umax as i64,
            }
        }
        Op::Hi if !from.is_vector() => field(ty, from, a, ty.bits()),
        Op::Extract => or_zero(a, b, from.lanes()),
        Op::Insert => a.join(b),
        Op::Shuffle if c.umax < from.lanes().into() => a,
        Op::Shuffle if c.umin >= from.lanes().into() => or_zero(b, c, 2 * from.lanes()),
        Op::Shuffle => or_zero(a.join(b), c, 2 * from.lanes()),
        Op::ReduceAdd => (1..from.lanes()).fold(a, |total, _| add(ty, total, a)),
        // What remains picks lanes of its one operand.
        _ => a,
    }
}

fn regroup(ty: Type, from: Type, a: Facts) -> Facts {
    if from.bits().is_multiple_of(ty.bits()) {
        let fields = (0..from.bits() / ty.bits()).map(|i| field(ty, from, a, i * ty.bits()));
        return fields.map(|each| each.settled(ty)).reduce(Facts::join).unwrap_or(a);
    }
    let in_every_lane = |known: u64| Facts::constant(ty, from.splat(known.into())).ones;
    Facts::bits(ty, in_every_lane(a.zeros), in_every_lane(a.ones))
}

/// The `ty` that starts at bit `offset` of a wider lane.
fn field(ty: Type, from: Type, a: Facts, offset: u32) -> Facts {
    truncate(ty, shift(Op::AShr, from, a, offset))
        .and(truncate(ty, shift(Op::LShr, from, a, offset)))
}

fn truncate(ty: Type, a: Facts) -> Facts {
    wrapped(ty, a.unsigned(), a.signed()).and(Facts::bits(ty, a.zeros, a.ones))
}

/// The low bits of a result that was worked out exactly, both unsigned and signed.
fn wrapped(ty: Type, unsigned: Bounds, signed: Bounds) -> Facts {
    Facts::between(ty, unsigned).and(Facts::between(ty, signed))
}

fn add(ty: Type, a: Facts, b: Facts) -> Facts {
    // Carries grow with the operands, so a carry is known where the sums of the least and of the
    // greatest bit patterns agree on it.
    let (least, most) = (a.ones.wrapping_add(b.ones), (!a.zeros).wrapping_add(!b.zeros));
    let known = (a.zeros | a.ones) & (b.zeros | b.ones) & !(least ^ most);
    wrapped(ty, sum(a.unsigned(), b.unsigned()), sum(a.signed(), b.signed())).and(Facts::bits(
        ty,
        known & !least,
        known & least,
    ))
}

fn sub(ty: Type, a: Facts, b: Facts) -> Facts {
    add(ty, a.not(ty), b).not(ty)
}

fn mul(ty: Type, a: Facts, b: Facts) -> Facts {
    for (factor, other) in [(a, b), (b, a)] {
        if let Some(power) = factor.single().filter(|each| each.is_power_of_two()) {
            return shift(Op::Shl, ty, other, power.ilog2());
        }
    }
    let (known, zeros) =
        (|x: Facts| (x.zeros | x.ones).trailing_ones(), |x: Facts| x.zeros.trailing_ones());
    let settled = low_bits((known(a) + zeros(b)).min(known(b) + zeros(a)));
    let low = a.ones.wrapping_mul(b.ones);
    let unsigned = match a.umax.checked_mul(b.umax) {
        Some(most) => ((a.umin * b.umin).into(), most.into()),
        None => (0, i128::MAX),
    };
    wrapped(ty, unsigned, corners(a.signed(), b.signed(), |x, y| x * y)).and(Facts::bits(
        ty,
        settled & !low,
        settled & low,
    ))
}

fn and(ty: Type, a: Facts, b: Facts) -> Facts {
    for (kept, mask) in [(a, b), (b, a)] {
        if kept.zeros | mask.ones == all_ones(ty) {
            return kept;
        }
    }
    let facts = Facts::bits(ty, a.zeros | b.zeros, a.ones & b.ones);
    Facts { umax: a.umax.min(b.umax), ..facts }.and(shared_sign_bits(ty, a, b))
}

/// A bitwise operator keeps as many sign bits as both its operands have.
fn shared_sign_bits(ty: Type, a: Facts, b: Facts) -> Facts {
    let smax = low_bits(ty.bits() - a.sign_bits(ty).min(b.sign_bits(ty))) as i64;
    Facts { smin: !smax, smax, ..Facts::unknown(ty) }
}

fn shift(op: Op, ty: Type, a: Facts, by: u32) -> Facts {
    let scaled = |(lo, hi): Bounds| (lo << by, hi << by);
    match op {
        _ if by == 0 => a,
        Op::AShr => {
            let by = by.min(ty.bits() - 1);
            let moved = |known| (to_signed(ty, known) >> by) as u64;
            let bits = Facts::bits(ty, moved(a.zeros), moved(a.ones));
            let (umin, umax) = (moved(a.umin) & all_ones(ty), moved(a.umax) & all_ones(ty));
            Facts { umin, umax, smin: a.smin >> by, smax: a.smax >> by, ..bits }
        }
        _ if by >= ty.bits() => Facts::exactly(ty, 0),
        Op::Shl => wrapped(ty, scaled(a.unsigned()), scaled(a.signed())).and(Facts::bits(
            ty,
            a.zeros << by | low_bits(by),
            a.ones << by,
        )),
        _ => Facts::wrapping(ty, a.umin >> by, a.umax >> by).and(Facts::bits(
            ty,
            a.zeros >> by | !(all_ones(ty) >> by),
            a.ones >> by,
        )),
    }
}

/// One of two operands, each chosen only when it is within the `bound` that the other sets.
fn either(ty: Type, a: Facts, b: Facts, bound: impl Fn(Facts) -> Facts) -> Facts {
    let chosen = [a.and(bound(b)), b.and(bound(a))].map(|each| each.normalized(ty));
    chosen.into_iter().flatten().reduce(Facts::join).unwrap_or(a)
}

pub(super) fn sum(a: Bounds, b: Bounds) -> Bounds {
    (a.0 + b.0, a.1 + b.1)
}

pub(super) fn difference(a: Bounds, b: Bounds) -> Bounds {
    (a.0 - b.1, a.1 - b.0)
}

/// The bounds of a function that is monotonic in each argument while the other is fixed.
fn corners(a: Bounds, b: Bounds, apply: impl Fn(i128, i128) -> i128) -> Bounds {
    let values = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
    values.into_iter().fold((i128::MAX, i128::MIN), |(lo, hi), x| (lo.min(x), hi.max(x)))
}
