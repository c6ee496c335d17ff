//! Volatile and atomic accesses. Both sides must make the same sequence of them, and a load may
//! read anything, but the same on both sides.

use super::bytes::ByteRun;
use super::encode::{COUNT, Encoder, Replayed, ReplayedAccess};
use super::flow::{both, choose};
use super::trace::LeafRequirement;
use crate::ir::{MemoryOrder, Op, Type, Value};

/// The size of the widest access.
const MAX_BYTES: u32 = Type::MAX_SIZE / 8;

const ASPECTS: [&str; 3] = ["presence, kind or width", "address", "data"];

impl Encoder<'_> {
    /// Counts one more such access, and returns its position.
    pub fn count_observed(&mut self, side: &mut Replayed, order: MemoryOrder) -> Value {
        let (progress, one) = (&mut side.progress, self.terms.dag.constant(COUNT, 1));
        let position = progress.observed;
        progress.observed = self.terms.op(Op::Add, &[position, one]);
        progress.epoch = progress.epoch.map(|it| it + u32::from(order == MemoryOrder::Ordered));
        position
    }

    /// What a load reads that is next in `side`.
    pub fn observed_value(&mut self, side: &Replayed, position: Value) -> ByteRun {
        let earlier = observed(side).count();
        while self.observed_values.len() <= earlier {
            self.observed_values.push(self.terms.fresh_bytes(MAX_BYTES).value);
        }
        let value = (0..earlier).fold(self.observed_values[earlier], |later, index| {
            let is_here = self.is_at(position, index);
            choose(&mut self.terms.dag, is_here, self.observed_values[index], later)
        });
        self.terms.bytes(value)
    }

    pub fn compare_observed(&mut self, sides: [&Replayed; 2]) {
        let described = sides.map(|side| {
            let describe = |it: &ReplayedAccess| Some((it.gate, it.position?, self.describe(it)));
            observed(side).filter_map(describe).collect::<Vec<_>>()
        });
        let Some(&(.., example)) = described.iter().flatten().next() else { return };
        let nothing = example.map(|value| self.terms.dag.constant(self.terms.dag[value].ty, 0));
        for position in 0..described[0].len().max(described[1].len()) {
            let [expected, actual] = described.each_ref().map(|accesses| {
                accesses.iter().fold(nothing, |rest, &(gate, at, aspects)| {
                    let (is_here, dag) = (self.is_at(at, position), &mut self.terms.dag);
                    let happens = both(dag, is_here, gate);
                    std::array::from_fn(|index| choose(dag, happens, aspects[index], rest[index]))
                })
            });
            for (index, aspect) in ASPECTS.into_iter().enumerate() {
                self.pair(
                    LeafRequirement::Observed { position, aspect },
                    expected[index],
                    actual[index],
                );
            }
        }
    }

    /// A value for each of the [`ASPECTS`].
    fn describe(&mut self, access: &ReplayedAccess) -> [Value; 3] {
        let ReplayedAccess { transfer, extent, is_paired, .. } = *access;
        let marks = [transfer.is_store, transfer.order == MemoryOrder::Ordered, is_paired];
        let kind = marks.into_iter().fold(extent.size, |kind, mark| 2 * kind + u32::from(mark));
        let bytes = Type::new(8, MAX_BYTES).expect("it is the widest type");
        let zeros = self.terms.dag.constant(bytes, 0);
        let stored = if transfer.is_store { transfer.data } else { zeros };
        let runs = [stored, zeros].map(|value| self.terms.bytes(value));
        [
            self.terms.dag.constant(COUNT, kind.into()),
            self.terms.address_value(extent.address),
            self.terms.assemble(&runs, bytes),
        ]
    }

    fn is_at(&mut self, position: Value, index: usize) -> Value {
        let index = self.terms.dag.constant(COUNT, index as u128);
        self.terms.op(Op::Eq, &[position, index])
    }
}

fn observed(side: &Replayed) -> impl Iterator<Item = &ReplayedAccess> {
    side.accesses.iter().filter(|access| access.position.is_some())
}
