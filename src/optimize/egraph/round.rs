//! What a searcher sees of one round of saturation.

use super::snapshot::{FrozenNode, Snapshot};
use super::table_readers::TableReaders;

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
