//! Removes the plain loads whose value is known, and the plain stores that nothing can read.

use cranelift_entity::SecondaryMap;

use super::cfg::{Cfg, CfgBlockId, CfgTransfer};
use crate::ir::{MemoryOrder, Op, Value};

/// How many earlier accesses are remembered, which keeps the work linear.
const MAX_KNOWN: usize = 32;

/// The bytes that a transfer touches.
#[derive(Clone, Copy, PartialEq)]
struct ByteRange {
    base: Value,
    offset: u64,
    bytes: u64,
}

impl ByteRange {
    fn may_overlap(self, other: ByteRange) -> bool {
        self.base != other.base
            || self.offset.wrapping_sub(other.offset) < other.bytes
            || other.offset.wrapping_sub(self.offset) < self.bytes
    }
}

impl Cfg {
    pub fn forward_stores(&mut self) {
        let counts = self.predecessor_counts();
        let mut on_entry = SecondaryMap::<CfgBlockId, Vec<(ByteRange, Value)>>::new();
        for block in self.order() {
            let mut known = std::mem::take(&mut on_entry[block]);
            let mut transfers = std::mem::take(&mut self.blocks[block].transfers);
            transfers.retain(|transfer| self.is_needed(transfer, &mut known));
            let mut overwritten = Vec::new();
            transfers.reverse();
            transfers.retain(|transfer| self.is_seen(transfer, &mut overwritten));
            transfers.reverse();
            self.blocks[block].transfers = transfers;
            for edge in self.blocks[block].exit.edges().iter().filter(|it| counts[it.to] == 1) {
                on_entry[edge.to].clone_from(&known);
            }
        }
    }

    /// `known` is what memory holds before the transfer, and becomes what it holds afterwards.
    fn is_needed(&mut self, transfer: &CfgTransfer, known: &mut Vec<(ByteRange, Value)>) -> bool {
        let (extent, ty) = (self.extent(transfer), self.dag[transfer.value].ty);
        if transfer.order != MemoryOrder::Plain {
            known.clear();
            return true;
        }
        if transfer.is_store {
            known.retain(|it| !it.0.may_overlap(extent));
        } else if let Some(&(_, value)) =
            known.iter().find(|it| it.0 == extent && self.dag[it.1].ty == ty)
        {
            self.replaced.insert(transfer.value, value);
            return false;
        }
        known.insert(0, (extent, transfer.value));
        known.truncate(MAX_KNOWN);
        true
    }

    /// `overwritten` is what is stored after the transfer, before anything can read it.
    fn is_seen(&self, transfer: &CfgTransfer, overwritten: &mut Vec<ByteRange>) -> bool {
        let extent = self.extent(transfer);
        if transfer.order != MemoryOrder::Plain {
            overwritten.clear();
        } else if !transfer.is_store {
            overwritten.retain(|it| !it.may_overlap(extent));
        } else if overwritten.contains(&extent) {
            return false;
        } else {
            overwritten.insert(0, extent);
            overwritten.truncate(MAX_KNOWN);
        }
        true
    }

    fn extent(&self, transfer: &CfgTransfer) -> ByteRange {
        let (mut base, mut offset) = (self.resolve(transfer.address), 0u64);
        while let (Op::Add, &[inner, added]) = (self.dag[base].op, self.dag[base].operands())
            && let Some(added) = self.dag.as_constant(added)
        {
            (base, offset) = (self.resolve(inner), offset.wrapping_add(added as u64));
        }
        ByteRange { base, offset, bytes: self.dag[transfer.value].ty.size().div_ceil(8).into() }
    }
}
