//! An order of the free gates in which decision diagrams stay small.
//!
//! Bits that meet in one column of an operation should be neighbours, and a carry should run from
//! each column to the next. For `(a >> 2) + b` that gives `a2 b0 a3 b1` and so on. Where two
//! operations disagree, the earlier one has its way.

use super::Blaster;
use crate::ir::{Op, Shape};
use crate::solve::prove::circuit::{Bit, Gate};

impl Blaster<'_> {
    /// All free gates, with the lowest columns first.
    pub fn by_columns(&self) -> Vec<usize> {
        let is_free = |gate: usize| self.circuit[gate] == Gate::Free;
        // For each gate that is a bit of some word, a free gate of the same column.
        let mut homes: Vec<_> =
            (0..self.circuit.len()).map(|it| is_free(it).then_some(it)).collect();
        let mut columns = Columns((0..homes.len()).map(|gate| (gate, 0)).collect());
        let mut meetings = Vec::new();
        for ((_, node), word) in self.dag.iter().zip(&self.words).filter(|it| !it.1.is_empty()) {
            let (operands, has_carries) = match node.op {
                Op::And | Op::Or | Op::Xor => (node.operands(), false),
                Op::Select => (&node.operands()[1..], false),
                Op::Shl | Op::LShr | Op::AShr => (&node.operands()[..1], false),
                Op::Fshl | Op::Fshr | Op::Concat => continue,
                op if op.shape() == Shape::Compare => (node.operands(), true),
                _ if node.operands().iter().all(|&it| self.dag[it].ty == node.ty) => {
                    (node.operands(), true)
                }
                _ => continue,
            };
            let words = || operands.iter().map(|operand| &self.words[operand.index()]);
            let width = words().map(Vec::len).min().filter(|&it| it > 1).unwrap_or(0);
            for column in 0..width {
                let home = |word: &[Bit], column: usize| homes[word[column].gate()];
                let first = words().find_map(|word| home(word, column));
                for word in words() {
                    meetings.extend(first.zip(home(word, column)));
                    if let (true, 1..) = (has_carries, column)
                        && let (Some(lower), Some(this)) =
                            (home(word, column - 1), home(word, column))
                    {
                        columns.place(lower, this, 1);
                    }
                }
                if let Some(bit) = word.get(column).filter(|it| word.len() > 1 && !it.is_constant())
                {
                    homes[bit.gate()] = homes[bit.gate()].or(first);
                }
            }
        }
        meetings.into_iter().for_each(|(a, b)| columns.place(a, b, 0));
        let mut gates: Vec<usize> = (0..homes.len()).filter(|&it| is_free(it)).collect();
        gates.sort_by_cached_key(|&gate| columns.find(gate));
        gates
    }
}

/// A union-find of gates, in which each knows how many columns it is above its parent.
struct Columns(Vec<(usize, isize)>);

impl Columns {
    /// Puts `upper` so many columns above `lower`, unless their distance is settled already.
    fn place(&mut self, lower: usize, upper: usize, distance: isize) {
        let ((kept, below), (moved, above)) = (self.find(lower), self.find(upper));
        if kept != moved {
            self.0[moved] = (kept, below + distance - above);
        }
    }

    /// The root of a gate's set, and how many columns the gate is above it.
    fn find(&mut self, gate: usize) -> (usize, isize) {
        let (mut root, mut height) = self.0[gate];
        while self.0[root].0 != root {
            (root, height) = (self.0[root].0, height + self.0[root].1);
        }
        self.0[gate] = (root, height);
        (root, height)
    }
}
