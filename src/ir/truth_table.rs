//! Bitwise functions of three values.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Bit `4a + 2b + c` is the result where the operands have the bits `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TruthTable(pub u8);

impl TruthTable {
    /// The functions that return their first, second and third operand.
    pub const OPERANDS: [TruthTable; 3] = [TruthTable(0xf0), TruthTable(0xcc), TruthTable(0xaa)];
    /// Every order of three operands.
    pub const ORDERS: [[usize; 3]; 6] =
        [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

    /// The function on each bit. The result may have stray bits above the operands' width.
    pub fn evaluate(self, [a, b, c]: [u128; 3]) -> u128 {
        let row = |index: u32| u128::from(self.0 >> index & 1).wrapping_neg();
        let choose = |by: u128, one: u128, zero: u128| by & one | !by & zero;
        let pair = |index| choose(c, row(index + 1), row(index));
        choose(a, choose(b, pair(6), pair(4)), choose(b, pair(2), pair(0)))
    }

    /// The same function after each operand `i` has moved to the position `positions[i]`.
    pub fn moved(self, positions: [usize; 3]) -> TruthTable {
        TruthTable(self.evaluate(positions.map(|at| Self::OPERANDS[at].0.into())) as u8)
    }

    pub fn depends_on(self, operand: usize) -> bool {
        let ones = Self::OPERANDS[operand].0;
        (self.0 & ones) >> (4 >> operand) != self.0 & !ones
    }
}

impl fmt::Display for TruthTable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:#04x}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_operands_keeps_the_function() {
        let values = [0x1234_5678, 0x0ff0_aa55, 0xdead_beef];
        for table in (0..=255).map(TruthTable) {
            assert_eq!(table.moved([0, 1, 2]), table);
            for order in TruthTable::ORDERS {
                let moved = table.moved(order);
                assert_eq!(moved.evaluate(values), table.evaluate(order.map(|at| values[at])));
                assert!((0..3).all(|at| table.depends_on(at) == moved.depends_on(order[at])));
            }
        }
        assert_eq!([0, 1, 2].map(|at| TruthTable(0xee).depends_on(at)), [false, true, true]);
    }
}
