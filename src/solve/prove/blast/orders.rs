//! Comparisons, and the minima and maxima that choose by them.
//!
//! A solver is slow to see that an order is transitive, so what follows from that is stated.

use super::Blaster;
use super::records::{Extremum, Order};
use crate::ir::{Node, Op};
use crate::solve::prove::circuit::Bit;
use crate::solve::prove::words::Word;

/// How many extrema within one another a law looks through.
const MAX_NESTING: u32 = 3;

impl Blaster<'_> {
    pub(super) fn less(&mut self, a: &[Bit], b: &[Bit], is_signed: bool) -> Bit {
        let bit = self.circuit.less(a, b, is_signed);
        self.orders.push(Order { bit, sides: [a.to_vec(), b.to_vec()], is_signed });
        self.resolve(bit)
    }

    /// In choosing between parts of the very words that were compared, `a < b` is as good as
    /// `a <= b`. Always using the same one makes all ways of writing a minimum alike.
    pub(super) fn select(&mut self, condition: Bit, yes: &[Bit], no: &[Bit]) -> Word {
        let mut condition = self.resolve(condition);
        let is_choice = |order: &&Order| {
            let [a, b] = &order.sides;
            let mut parts = a.chunks(yes.len()).zip(b.chunks(yes.len()));
            self.resolve(order.bit).gate() == condition.gate()
                && parts.any(|part| part == (yes, no) || part == (no, yes))
        };
        if let Some(order) = self.orders.iter().filter(|_| !condition.is_constant()).find(is_choice)
        {
            let [a, b] = &order.sides;
            let other = !self.circuit.less(b, a, order.is_signed);
            if b < a || self.resolve(other).is_constant() {
                condition = self.resolve(other).flipped_if(condition != self.resolve(order.bit));
            }
        }
        self.circuit.select(condition, yes, no)
    }

    pub(super) fn extremum(&mut self, node: Node, a: &[Bit], b: &[Bit]) -> Word {
        let (op, half) = (node.op, a.len() / 2);
        let is_less = self.less(a, b, is_signed(op));
        let result = self.select(self.decided(node, is_less).flipped_if(is_maximum(op)), a, b);
        // Its high half is that of the high halves, which narrower registers compute on their own.
        if self.dag.iter().any(|(_, it)| it.op == op && Some(it.ty) == node.ty.halved()) {
            let (a, b, known) = (&a[half..], &b[half..], self.circuit.len());
            let is_less = self.less(a, b, is_signed(op));
            let high = self.select(is_less.flipped_if(is_maximum(op)), a, b);
            for (&bit, &kept) in high.iter().zip(&result[half..]).filter(|it| it.0.gate() >= known)
            {
                self.equate(bit, kept);
            }
        }
        let operands = [a.to_vec(), b.to_vec()];
        self.extrema.push(Extremum { op, operands, result: result.clone() });
        result
    }

    /// Where a word is compared both with an extremum and with one of its operands, says how the
    /// first comparison follows from those with all its operands.
    pub fn state_order_laws(&mut self) {
        let resolved =
            |it: &Order| (it.bit, it.sides.each_ref().map(|it| self.resolved(it)), it.is_signed);
        let orders: Vec<_> =
            self.orders.iter().filter(|_| !self.extrema.is_empty()).map(resolved).collect();
        for ((bit, sides, signed), side) in orders.iter().flat_map(|it| [(it, 0), (it, 1)]) {
            let other = &sides[1 - side];
            let ops = if *signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
            for op in ops {
                let leaves = self.leaves(op, &sides[side], self.extrema.len(), MAX_NESTING);
                let is_related = |(_, pair, _): &(Bit, [Word; 2], bool)| {
                    pair.contains(other) && leaves.iter().any(|it| it != other && pair.contains(it))
                };
                if leaves.len() == 1 || leaves.contains(other) || !orders.iter().any(is_related) {
                    continue;
                }
                // A maximum is below a word if all its operands are, and a minimum is above it so.
                let needs_all = is_maximum(op) == (side == 0);
                let mut parts = Word::new();
                for leaf in &leaves {
                    let [a, b] = if side == 0 { [leaf, other] } else { [other, leaf] };
                    parts.push(self.circuit.less(a, b, *signed).flipped_if(needs_all));
                }
                let whole = self.circuit.any(&self.resolved(&parts)).flipped_if(needs_all);
                let differs = self.circuit.xor(self.resolve(*bit), whole);
                self.premises.push(!differs);
            }
        }
    }

    /// The words of which `word` is the `op`, by the first `count` extrema.
    fn leaves(&self, op: Op, word: &[Bit], count: usize, depth: u32) -> Vec<Word> {
        let is_it = |it: &Extremum| depth > 0 && it.op == op && self.resolved(&it.result) == word;
        let Some(at) = self.extrema[..count].iter().position(is_it) else {
            return vec![word.to_vec()];
        };
        let operands = self.extrema[at].operands.iter();
        operands.flat_map(|it| self.leaves(op, &self.resolved(it), at, depth - 1)).collect()
    }
}

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SMin | Op::SMax)
}

fn is_maximum(op: Op) -> bool {
    matches!(op, Op::UMax | Op::SMax)
}
