//! The facts of operands, from those of their result. This is how an assumption spreads.

use super::forward::{difference, sum};
use super::{Bounds, Facts, all_ones, is_wide, low_bits, sign_bit};
use crate::ir::{Op, Shape, Type};

impl Facts {
    /// What holds of the operands of `op` when `result` holds of it, including what held of them
    /// already. Entries past the operator's arity mean nothing.
    pub fn of_operands(op: Op, ty: Type, result: Facts, operands: &[(Type, Facts)]) -> [Facts; 3] {
        let mut facts = [0, 1, 2].map(|i| operands.get(i).map_or(result, |operand| operand.1));
        if operands.is_empty() || is_wide(ty) || operands.iter().any(|&(each, _)| is_wide(each)) {
            return facts;
        }
        let (from, [a, b, c]) = (operands[0].0, facts);
        let learnt = match (op.shape(), result.single()) {
            (Shape::Compare, Some(truth)) => compared(op, from, truth == 1, a, b),
            (Shape::Compare, None) => return facts,
            _ if op == Op::Select => return selected(ty, result, [a, b, c]),
            _ => computed(op, ty, from, result, a, b),
        };
        for ((slot, learnt), &(ty, _)) in facts.iter_mut().zip(learnt).zip(operands) {
            *slot = slot.meet(learnt, ty);
        }
        facts
    }
}

fn compared(op: Op, ty: Type, truth: bool, a: Facts, b: Facts) -> [Facts; 2] {
    let full = Facts::unknown(ty);
    let unsigned = |bounds| inside(ty, bounds, full.unsigned());
    let signed = |bounds| inside(ty, bounds, full.signed());
    match (op, truth) {
        (Op::Eq, true) | (Op::Ne, false) => [b, a],
        (Op::Eq | Op::Ne, _) => [(a, b), (b, a)].map(|(own, other)| match other.single() {
            // A range can only lose an end, as that of a counter does where its loop goes on.
            Some(lane) if lane == own.umax => unsigned((0, i128::from(lane) - 1)),
            Some(lane) if lane == own.umin => unsigned((i128::from(lane) + 1, i128::MAX)),
            Some(lane) => Facts::wrapping(ty, lane.wrapping_add(1), lane.wrapping_sub(1)),
            None => full,
        }),
        (Op::Ult | Op::Ule | Op::Slt | Op::Sle, _) => {
            let gap = i128::from(matches!(op, Op::Ult | Op::Slt) == truth);
            let view =
                if matches!(op, Op::Ult | Op::Ule) { Facts::unsigned } else { Facts::signed };
            let below = |other| inside(ty, (i128::MIN, view(other).1 - gap), view(full));
            let above = |other| inside(ty, (view(other).0 + gap, i128::MAX), view(full));
            if truth { [below(b), above(a)] } else { [above(b), below(a)] }
        }
        (Op::UAddO, false) => {
            [b, a].map(|other| unsigned(difference(full.unsigned(), other.unsigned())))
        }
        (Op::UAddO, true) => {
            [b, a].map(|other| unsigned((i128::from(full.umax - other.umax) + 1, i128::MAX)))
        }
        (Op::SAddO, false) => [b, a].map(|other| signed(difference(full.signed(), other.signed()))),
        (Op::SSubO, false) => {
            [signed(sum(full.signed(), b.signed())), signed(difference(a.signed(), full.signed()))]
        }
        (Op::UMulO, false) => {
            [b, a].map(|other| Facts { umax: full.umax / other.umin.max(1), ..full })
        }
        (Op::SMulO, false) => [b, a].map(|other| {
            let (least, most) = full.signed();
            match other.signed() {
                (factor @ 1.., _) => signed((least / factor, most / factor)),
                (_, factor @ ..0) => signed((most / factor, least / factor)),
                _ => full,
            }
        }),
        _ => [full; 2],
    }
}

/// The part of `bounds` that lies within `limits`.
fn inside(ty: Type, bounds: Bounds, limits: Bounds) -> Facts {
    Facts::between(ty, (bounds.0.max(limits.0), bounds.1.min(limits.1)))
}

fn selected(ty: Type, result: Facts, [condition, yes, no]: [Facts; 3]) -> [Facts; 3] {
    let possible =
        |arm: Facts, truth| condition.bits_allow(truth) && arm.and(result).normalized(ty).is_some();
    match (possible(yes, 1), possible(no, 0)) {
        (true, false) => [Facts::exactly(Type::BOOL, 1), yes.meet(result, ty), no],
        (false, true) => [Facts::exactly(Type::BOOL, 0), yes, no.meet(result, ty)],
        _ => [condition, yes, no],
    }
}

fn computed(op: Op, ty: Type, from: Type, result: Facts, a: Facts, b: Facts) -> [Facts; 2] {
    let full = Facts::unknown(from);
    let apply = |op, x, y| Facts::of(op, ty, &[(ty, x), (ty, y)]);
    let bits = |zeros, ones| Facts::bits(from, zeros, ones);
    let amount = b.single().filter(|&by| by < ty.bits().into()).map(|by| by as u32);
    let first = match (op, amount) {
        (Op::Add, _) => return [b, a].map(|other| apply(Op::Sub, result, other)),
        (Op::Sub, _) => return [apply(Op::Add, result, b), apply(Op::Sub, a, result)],
        (Op::Xor, _) => return [b, a].map(|other| apply(Op::Xor, result, other)),
        (Op::And, _) => {
            return [b, a].map(|other| Facts {
                umin: result.umin,
                ..bits(result.zeros & other.ones, result.ones)
            });
        }
        (Op::Or, _) => {
            return [b, a].map(|other| Facts {
                umax: result.umax,
                ..bits(result.zeros, result.ones & other.zeros)
            });
        }
        (Op::UMin, _) => return [Facts { umin: result.umin, ..full }; 2],
        (Op::UMax, _) => return [Facts { umax: result.umax, ..full }; 2],
        (Op::SMin, _) => return [Facts { smin: result.smin, ..full }; 2],
        (Op::SMax, _) => return [Facts { smax: result.smax, ..full }; 2],
        (Op::PoisonUnless, _) => return [a, result],
        (Op::ZExt, _) => {
            inside(from, result.unsigned(), full.unsigned()).and(bits(result.zeros, result.ones))
        }
        (Op::SExt, _) => {
            inside(from, result.signed(), full.signed()).and(bits(result.zeros, result.ones))
        }
        (Op::Trunc, _) if a.umax <= all_ones(ty) => Facts::of(Op::ZExt, from, &[(ty, result)]),
        (Op::Trunc, _) if a.sign_bits(from) > from.bits() - ty.bits() => {
            Facts::of(Op::SExt, from, &[(ty, result)])
        }
        (Op::Trunc, _) => bits(result.zeros, result.ones),
        (Op::Shl, Some(by)) if a.umax <= all_ones(ty) >> by => apply(Op::LShr, result, b),
        (Op::Shl, Some(by)) if a.sign_bits(ty) > by => apply(Op::AShr, result, b),
        (Op::Shl, Some(by)) => bits(result.zeros >> by, result.ones >> by),
        (Op::LShr | Op::AShr, Some(by)) => {
            let view = if op == Op::LShr { Facts::unsigned } else { Facts::signed };
            let (lo, hi) = view(result);
            inside(ty, (lo << by, hi << by | i128::from(low_bits(by))), view(full))
                .and(bits(result.zeros << by, result.ones << by))
        }
        (Op::Hi, _) if !from.is_vector() => {
            bits(result.zeros << ty.bits(), result.ones << ty.bits())
        }
        (Op::FAbs, _) => bits(result.zeros & !sign_bit(ty), result.ones),
        (Op::Splat, _) => result,
        _ => a,
    };
    [first, b]
}
