//! Shifts by amounts that are not constant.

use super::Blaster;
use super::records::Shift;
use crate::ir::Op;
use crate::solve::prove::circuit::{Bit, Circuit};
use crate::solve::prove::words::Word;

impl Blaster<'_> {
    /// `Shl` or `LShr`. One that undoes the other is a mask, which a solver would have to find for
    /// each amount and bit anew.
    pub(super) fn shift(&mut self, op: Op, source: &[Bit], amount: &[Bit]) -> Word {
        let undoes = |it: &&Shift| {
            it.op != op
                && self.resolved(&it.result) == source
                && self.resolved(&it.amount) == amount
        };
        let original = self.shifts.iter().find(undoes).map(|it| self.resolved(&it.source));
        let mut shifted = |word: &[Bit]| match op {
            Op::Shl => self.circuit.shift_left(word, amount),
            _ => self.circuit.shift_right(word, amount, Bit::FALSE),
        };
        let result = match original {
            Some(original) => {
                let mask = shifted(&vec![Bit::TRUE; source.len()]);
                self.circuit.zip(&original, &mask, Circuit::and)
            }
            None => shifted(source),
        };
        let (source, amount) = (source.to_vec(), amount.to_vec());
        self.shifts.push(Shift { op, source, amount, result: result.clone() });
        result
    }
}
