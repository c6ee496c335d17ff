//! A quick test of a subject against a meaning, which spares most calls of the matcher.

use super::matcher::is_comparison;
use super::subjects::{SubjectOutline, pairs};
use crate::ir::{Op, OpSet};
use crate::machine::expr::{Expr, Head};

/// It admits every subject that the matcher would, and few others.
#[derive(Clone, Copy, Debug)]
pub struct Filter {
    /// The operator of the member that the top of the meaning would match.
    head: OpSet,
    /// For two of that member's operands, the [`pairs`] of which it must have one.
    below: [OpSet; 2],
    /// It must compare values of this width, if the meaning does. See [`SubjectOutline::compared`].
    compared: u128,
    /// A subject with one of these operators may match without such a member.
    others: OpSet,
    /// So may one whose lanes are no wider than this, as the operand of an extension.
    narrow: u32,
    /// In any case, the e-graph must have these operators.
    inside: OpSet,
}

impl Filter {
    pub const ANY: Filter = Filter::by_top(OpSet::MAX);

    pub const fn by_top(others: OpSet) -> Filter {
        Filter { head: 0, below: [0; 2], compared: 0, others, narrow: 0, inside: 0 }
    }

    pub fn of(pattern: &Expr) -> Filter {
        Filter { inside: inescapable(pattern), ..Filter::of_top(pattern) }
    }

    fn of_top(pattern: &Expr) -> Filter {
        let (head, others) = ways_in(pattern);
        let Some(op) = head else { return Filter::by_top(others) };
        if let (Op::ZExt | Op::SExt, [inner]) = (op, &*pattern.operands)
            && matches!(inner.head, Head::Variable(_))
        {
            let narrow = inner.fixed_type().bits();
            return Filter { narrow, ..Filter::by_top(op.bit() | Op::Const.bit()) };
        }
        let mut below = [OpSet::MAX; 3];
        for (slot, operand) in below.iter_mut().zip(&pattern.operands) {
            *slot = pairs(op, operand_tops(operand));
        }
        below.sort_by_key(|ops| ops.count_ones());
        let compared = match is_comparison(pattern) {
            true => 1 << (pattern.operands[0].fixed_type().bits() - 1),
            false => u128::MAX,
        };
        Filter { head: op.bit(), below: [below[0], below[1]], compared, ..Filter::by_top(others) }
    }

    /// The operators of which a subject must have one. Every subject has `Input`.
    pub fn tops(&self) -> OpSet {
        let is_open = self.others == OpSet::MAX || self.narrow > 0;
        if is_open { Op::Input.bit() } else { self.head | self.others }
    }

    pub fn admits(&self, outline: &SubjectOutline) -> bool {
        let by_top = self.others & outline.top != 0
            || self.head & outline.top != 0
                && self.below.iter().all(|pairs| pairs & outline.below != 0)
                && self.compared & outline.compared != 0
            || outline.bits <= self.narrow;
        by_top && self.inside & !outline.anywhere == 0
    }
}

/// The operators of `pattern` that only a member can match. Masks, conversions, negations and moves
/// of lanes may be implied, and facts may settle a comparison or a choice.
fn inescapable(pattern: &Expr) -> OpSet {
    let inner = || pattern.operands.iter().fold(0, |all, operand| all | inescapable(operand));
    match pattern.head {
        _ if pattern.is_constant || is_comparison(pattern) => 0,
        Head::Op(Op::Select) if is_comparison(&pattern.operands[0]) => 0,
        Head::Op(Op::And | Op::Xor | Op::Sub | Op::ZExt | Op::SExt | Op::Trunc) => inner(),
        Head::Op(Op::Lo | Op::Hi | Op::Bitcast | Op::Splat | Op::Concat) => inner(),
        Head::Op(op) => op.bit() | inner(),
        _ => 0,
    }
}

/// Two things hold only below the top. A negation matches a constant, where otherwise each constant
/// would ask for a further one without end. And a mask of immediates may be all ones.
fn operand_tops(operand: &Expr) -> OpSet {
    tops(operand)
        | match (operand.head, &operand.operands[..]) {
            (Head::Op(Op::Sub), [zero, _]) if zero.head == Head::Literal(0) => Op::Const.bit(),
            (Head::Op(Op::And), [inner, mask]) if mask.is_constant => tops(inner),
            _ => 0,
        }
}

fn tops(pattern: &Expr) -> OpSet {
    let (head, others) = ways_in(pattern);
    head.map_or(0, Op::bit) | others
}

/// How the matcher can get into `pattern`, once it has looked through any truncation of the
/// subject: by a member with the first operator, or else where the subject has one of the others.
fn ways_in(pattern: &Expr) -> (Option<Op>, OpSet) {
    let Head::Op(op) = pattern.head else {
        return (None, if pattern.is_constant { Op::Const.bit() } else { OpSet::MAX });
    };
    match (op, &pattern.operands[..]) {
        _ if pattern.is_constant => (None, Op::Const.bit()),
        (Op::Lo, [inner]) if !inner.fixed_type().is_vector() => {
            (None, Op::Trunc.bit() | tops(inner))
        }
        (Op::Hi, [Expr { head: Head::Variable(_), .. }]) => (None, OpSet::MAX),
        (Op::ZExt | Op::SExt | Op::Trunc, [inner]) => (Some(op), tops(inner)),
        (Op::And, [inner, mask]) if mask.variables() == 0 => {
            (Some(op), Op::ZExt.bit() | tops(inner))
        }
        (Op::And, _) => (Some(op), Op::ZExt.bit()),
        (Op::Bitcast | Op::Splat | Op::Concat | Op::Xor, _) => (Some(op), Op::Const.bit()),
        (Op::Select, [condition, yes, no]) if is_comparison(condition) => {
            let arms = [yes, no].into_iter().filter(|arm| !arm.is_constant);
            (Some(op), arms.fold(0, |all, arm| all | tops(arm)))
        }
        _ => (Some(op), 0),
    }
}
