//! What a searcher sees of one round of saturation.

use super::snapshot::{FrozenNode, Snapshot};
use super::table_readers::TableReaders;
use crate::ir::Op;

pub struct Round<'a> {
    pub snapshot: &'a Snapshot,
    /// From [`Snapshot::simplest`].
    pub simplest: &'a [(u32, Option<FrozenNode>)],
    /// For each class, how many operands down the nearest change since the last round is.
    pub distances: &'a [u8],
    /// The size at which to stop adding nodes.
    pub node_limit: usize,
    /// Whether the level is the quick one.
    pub is_quick: bool,
    pub table_readers: &'a TableReaders,
}

impl Round<'_> {
    /// Whether the simplest term of a class puts it together from parts that have no bit in common.
    pub fn is_joined(&self, class: usize) -> bool {
        let ty = self.snapshot[class].known.ty;
        self.simplest[class].1.is_some_and(|member| {
            let ones = |at| self.snapshot[member.operand(at)].known.facts.maybe_ones(ty);
            member.op == Op::Concat
                || matches!(member.op, Op::Or | Op::Xor | Op::Add) && ones(0) & ones(1) == 0
        })
    }
}
