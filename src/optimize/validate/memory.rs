//! What a load reads: the latest store to each byte along the path, or else what was there on entry.
//!
//! Between addresses with one base, the offsets decide. Otherwise the addresses are compared, in
//! units as large as the alignment of both allows.

use std::collections::BTreeSet;

use super::address::Address;
use super::bytes::ByteRun;
use super::flow::{Paths, choose};
use super::provenance::PointerOrigin;
use super::terms::TermBuilder;
use crate::ir::{Type, Value};

/// Some bytes of memory, with what is known of the way to them.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub address: Address,
    pub size: u32,
    /// A power of two that divides the size, and the address wherever the access runs.
    pub grain: u32,
    pub origin: PointerOrigin,
    /// How many acquires and releases come before it. Other threads may change memory at each, so
    /// every epoch has a memory of its own.
    pub epoch: u32,
}

#[derive(Clone, Copy)]
pub struct MemoryWrite {
    pub block: usize,
    pub extent: Footprint,
    /// Absent where the bytes become garbage.
    pub data: Option<Value>,
}

/// The bytes that have been looked at of what memory holds on entry.
#[derive(Default)]
pub struct InitialMemory {
    pub cells: Vec<(Footprint, ByteRun)>,
    /// Whether equal addresses with different bases have equal contents.
    pub is_consistent: bool,
}

/// One side's memory in its current block.
pub struct MemoryView<'a> {
    pub terms: &'a mut TermBuilder,
    pub initial: &'a mut InitialMemory,
    pub paths: &'a Paths,
    /// In the order in which they run.
    pub writes: &'a [MemoryWrite],
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Initial,
    Garbage,
    Known(ByteRun),
}

impl Footprint {
    /// Bytes of which nothing is promised.
    pub fn new(address: Address, size: u32) -> Footprint {
        Footprint { address, size, grain: 1, origin: PointerOrigin::UNKNOWN, epoch: 0 }
    }

    pub fn part(self, start: u32, size: u32) -> Footprint {
        let grain = 1 << (self.grain | start | size).trailing_zeros();
        Footprint { address: self.address.plus(start), size, grain, ..self }
    }

    /// Whether the offsets show that they share a byte, in any epochs.
    pub fn overlaps(self, other: Footprint) -> bool {
        self.has(other.address) || other.has(self.address)
    }

    pub fn has(self, address: Address) -> bool {
        address.position_in(self.address, self.size).is_some()
    }

    /// Its parts, cut at each of the `points` that the offsets put inside it.
    pub fn cut(self, points: impl IntoIterator<Item = Address>) -> Vec<Footprint> {
        let inside = points.into_iter().filter_map(|it| it.position_in(self.address, self.size));
        let cuts: BTreeSet<u32> = inside.map(|it| it as u32).chain([0, self.size]).collect();
        cuts.iter()
            .zip(cuts.iter().skip(1))
            .map(|(&from, &to)| self.part(from, to - from))
            .collect()
    }

    pub fn ends(self) -> [Address; 2] {
        [self.address, self.address.plus(self.size)]
    }

    /// Its parts of one size, which divides each of the `grains` and its own.
    fn units(self, grains: impl Iterator<Item = u32>) -> Vec<Footprint> {
        let Some(unit) = grains.min().map(|least| least.min(self.grain)) else { return vec![self] };
        (0..self.size / unit).map(|index| self.part(index * unit, unit)).collect()
    }
}

impl MemoryWrite {
    /// Its ends, and those of its lanes, each of which may be poison by itself.
    pub fn borders(&self, terms: &TermBuilder) -> impl Iterator<Item = Address> + use<> {
        let Footprint { address, size, .. } = self.extent;
        (0..=size).step_by(self.lane_size(terms) as usize).map(move |offset| address.plus(offset))
    }

    fn lane_size(&self, terms: &TermBuilder) -> u32 {
        self.data.map_or(self.extent.size, |data| terms.dag[data].ty.bits() / 8)
    }
}

impl MemoryView<'_> {
    /// The bytes of `extent`, in runs that are each poison as a whole or not at all. `fresh` has as
    /// many bytes, for those that nothing has looked at yet.
    pub fn read(&mut self, extent: Footprint, fresh: Option<ByteRun>) -> Vec<ByteRun> {
        let is_ancestor = self.paths.ancestors();
        let is_near = |write: &MemoryWrite| write.extent.address.base == extent.address.base;
        let matters = |write: &&MemoryWrite| match is_near(write) {
            _ if !is_ancestor[write.block] || write.extent.epoch != extent.epoch => false,
            true => write.extent.overlaps(extent),
            false => !write.extent.origin.excludes(extent.origin),
        };
        let writes: Vec<MemoryWrite> = self.writes.iter().filter(matters).copied().collect();
        let grains = writes.iter().filter(|write| !is_near(write));
        let grains = grains.map(|it| it.extent.part(0, it.lane_size(self.terms)).grain);
        let grain = grains.min();
        let parts = extent.cut(writes.iter().flat_map(|write| write.borders(self.terms)));
        let mut runs = Vec::new();
        for part in parts.into_iter().flat_map(|part| part.units(grain.into_iter())) {
            let start = part.address.past(extent.address).expect("it is a part") as u32;
            let fresh = fresh.map(|fresh| fresh.part(start, part.size));
            let step = |this: &mut Self, block, content| {
                let own = writes.iter().filter(|write| write.block == block);
                own.fold(content, |content, write| this.overwrite(part, fresh, content, write))
            };
            let either = |this: &mut Self, test, yes, no| this.select(part, fresh, test, [yes, no]);
            let content = { self.paths }.carry(self, Content::Initial, step, either);
            runs.extend(self.runs(part, fresh, content));
        }
        runs
    }

    /// What `part` holds after `write`, which covers all of it or none.
    fn overwrite(
        &mut self,
        part: Footprint,
        fresh: Option<ByteRun>,
        mut content: Content,
        write: &MemoryWrite,
    ) -> Content {
        let Footprint { address, size, .. } = write.extent;
        let data = write.data.map(|data| self.terms.bytes(data));
        let at =
            |start| data.map_or(Content::Garbage, |it| Content::Known(it.part(start, part.size)));
        if address.base == part.address.base {
            return part.address.position_in(address, size).map_or(content, |it| at(it as u32));
        } else if data.is_none() {
            let hits = self.terms.is_within(part.address, address, size.into());
            return self.select(part, fresh, hits, [Content::Garbage, content]);
        }
        for start in (0..size).step_by(part.size as usize) {
            let hits = self.terms.coincide(part.address, address.plus(start));
            content = self.select(part, fresh, hits, [at(start), content]);
        }
        content
    }

    fn select(
        &mut self,
        part: Footprint,
        fresh: Option<ByteRun>,
        test: Value,
        arms: [Content; 2],
    ) -> Content {
        let [yes, no] = arms.map(|content| {
            let runs = self.runs(part, fresh, content);
            self.terms.assemble(&runs, Type::int(8 * part.size))
        });
        let chosen = choose(&mut self.terms.dag, test, yes, no);
        Content::Known(self.terms.bytes(chosen))
    }

    fn runs(&mut self, part: Footprint, fresh: Option<ByteRun>, content: Content) -> Vec<ByteRun> {
        match content {
            Content::Initial => self.initial.read(self.terms, part, fresh),
            Content::Garbage => vec![self.terms.fresh_bytes(part.size)],
            Content::Known(run) => vec![run],
        }
    }
}

impl InitialMemory {
    fn read(
        &mut self,
        terms: &mut TermBuilder,
        extent: Footprint,
        fresh: Option<ByteRun>,
    ) -> Vec<ByteRun> {
        let is_current = |cell: &&(Footprint, ByteRun)| cell.0.epoch == extent.epoch;
        let is_far = |cell: &&(Footprint, ByteRun)| cell.0.address.base != extent.address.base;
        let far =
            self.cells.iter().filter(|_| self.is_consistent).filter(is_current).filter(is_far);
        let far: Vec<(Footprint, ByteRun)> = far.copied().collect();
        let mut runs = Vec::new();
        for part in extent.cut(self.cells.iter().filter(is_current).flat_map(|it| it.0.ends())) {
            let known = self.cells.iter().filter(is_current).find_map(|(cell, run)| {
                Some(run.part(part.address.position_in(cell.address, cell.size)? as u32, part.size))
            });
            if let Some(run) = known {
                runs.push(run);
                continue;
            }
            for unit in part.units(far.iter().map(|cell| cell.0.grain)) {
                let start = unit.address.past(extent.address).expect("it is a part") as u32;
                let own = fresh.map(|fresh| fresh.part(start, unit.size));
                let mut run = own.unwrap_or_else(|| terms.fresh_bytes(unit.size));
                for (cell, held) in far.iter().rev() {
                    for start in (0..cell.size).step_by(unit.size as usize) {
                        let hits = terms.coincide(unit.address, cell.address.plus(start));
                        let [yes, no] =
                            [held.part(start, unit.size), run].map(|it| terms.scalar(it));
                        let chosen = choose(&mut terms.dag, hits, yes, no);
                        run = terms.bytes(chosen);
                    }
                }
                self.cells.push((unit, run));
                runs.push(run);
            }
        }
        runs
    }
}
