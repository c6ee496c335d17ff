//! What the two sides must agree on at the end: results, memory, and the accesses that are observed.

use rustc_hash::FxHashSet;

use super::bytes::window;
use super::encode::{Encoder, Replayed};
use super::flow::choose;
use super::memory::{Footprint, MemoryWrite};
use super::provenance::PointerOrigin;
use super::trace::{LeafRequirement, Unvalidated};
use crate::ir::{Dag, Type, Value};

impl Encoder<'_> {
    pub fn compare(&mut self, source: &Replayed, code: &Replayed) -> Result<(), Unvalidated> {
        self.compare_observed([source, code]);
        for (piece, (&expected, &actual)) in source.results.iter().zip(&code.results).enumerate() {
            self.pair(LeafRequirement::Result { piece }, expected, actual);
        }
        let parts = self.written_parts([source, code]);
        for &part in &parts {
            self.compare_contents([source, code], part);
            self.check_size()?;
        }
        if !self.is_exact() {
            self.compare_orders([source, code], &parts);
        }
        Ok(())
    }

    /// What either side may store to, cut so that a store with its base covers all of a part or none.
    fn written_parts(&self, sides: [&Replayed; 2]) -> Vec<Footprint> {
        let all = || sides.iter().flat_map(|side| &side.accesses).filter(|it| it.transfer.is_store);
        let (mut parts, mut seen) = (Vec::new(), FxHashSet::default());
        for store in all() {
            // The address of a store that does not run need not be aligned.
            let grain = if self.is_always(store.gate) { store.extent.grain } else { 1 };
            let extent = Footprint { grain, origin: PointerOrigin::UNKNOWN, ..store.extent };
            let cut = extent.cut(all().flat_map(|other| other.extent.ends()));
            parts.extend(cut.into_iter().filter(|it| seen.insert((it.epoch, it.address))));
        }
        parts
    }

    /// The abstract claim looks only at the stores that have the base of `part`.
    fn compare_contents(&mut self, sides: [&Replayed; 2], part: Footprint) {
        let is_exact = self.is_exact();
        let counts = |it: &&MemoryWrite| is_exact || it.extent.address.base == part.address.base;
        let [expected, actual] = sides.map(|side| {
            let writes: Vec<MemoryWrite> = side.writes.iter().filter(counts).copied().collect();
            self.view(side, &writes).read(part, None)
        });
        let mut start = 0;
        for run in expected {
            let actual =
                self.terms.assemble(&window(&actual, start, run.len), Type::int(8 * run.len));
            let address = self.terms.address_value(part.address.plus(start));
            let expected = self.terms.scalar(run);
            self.pair(LeafRequirement::Memory(address), expected, actual);
            start += run.len;
        }
    }

    /// Parts with different bases may be the same bytes, so both sides must write the same one last.
    /// With equal contents for each base, that makes all memory equal.
    fn compare_orders(&mut self, sides: [&Replayed; 2], parts: &[Footprint]) {
        let origin = |part: Footprint| {
            let own = sides[0].writes.iter().filter(|write| writes_to(write, part));
            own.map(|it| it.extent.origin).reduce(PointerOrigin::or).unwrap_or(part.origin)
        };
        let parts: Vec<Footprint> =
            parts.iter().map(|&it| Footprint { origin: origin(it), ..it }).collect();
        for &part in &parts {
            for &other in parts.iter().filter(|it| it.address.base != part.address.base) {
                if part.epoch == other.epoch && !part.origin.excludes(other.origin) {
                    let dag = &mut self.terms.dag;
                    let [expected, actual] =
                        sides.map(|side| is_written_last(dag, side, part, other));
                    self.pair(LeafRequirement::Lemma, expected, actual);
                }
            }
        }
    }
}

/// Whether `part` is written, and `other` is not written afterwards.
fn is_written_last(dag: &mut Dag, side: &Replayed, part: Footprint, other: Footprint) -> Value {
    let truths = [0, 1].map(|truth| dag.constant(Type::BOOL, truth));
    let writes = side.writes.iter().filter(|it| writes_to(it, part) || writes_to(it, other));
    let writes: Vec<&MemoryWrite> = writes.collect();
    let step = |_: &mut Dag, block, before| {
        let last = writes.iter().rfind(|write| write.block == block);
        last.map_or(before, |write| truths[usize::from(writes_to(write, part))])
    };
    side.paths.carry(dag, truths[0], step, choose)
}

fn writes_to(write: &MemoryWrite, part: Footprint) -> bool {
    write.extent.epoch == part.epoch && write.extent.has(part.address)
}
