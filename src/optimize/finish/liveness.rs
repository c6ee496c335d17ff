//! Live ranges and live intervals: when a register is occupied, and by which value.

use smallvec::{SmallVec, smallvec};

use super::vregs::VReg;
use crate::optimize::region::Flow;

/// A value's live range in a register, from one point to another, both included.
#[derive(Clone, Copy, Debug)]
pub struct LiveRange {
    pub start: u32,
    pub end: u32,
    /// The virtual register whose value it holds. Copies of one value may share a register.
    pub value: VReg,
}

impl LiveRange {
    /// The parts from which one of the `uses` can be reached. `starts` has each stage's first point.
    pub fn needed_parts(
        self,
        uses: &[u32],
        flow: &Flow,
        starts: &[u32],
    ) -> SmallVec<[LiveRange; 2]> {
        let stage_of = |point: u32| starts.partition_point(|&start| start <= point) - 1;
        let (first, last) = (stage_of(self.start), stage_of(self.end));
        if first == last {
            return smallvec![self];
        }
        let (mut is_live_in, mut parts) = (vec![false; last + 1], SmallVec::new());
        for stage in (first..=last).rev() {
            let end =
                match flow.successors(stage).iter().any(|&it| is_live_in.get(it) == Some(&true)) {
                    true => Some(starts[stage + 1] - 1),
                    false => uses.iter().copied().filter(|&it| stage_of(it) == stage).max(),
                };
            is_live_in[stage] = end.is_some();
            parts.extend(end.map(|end| LiveRange {
                start: self.start.max(starts[stage]),
                end,
                ..self
            }));
        }
        parts
    }
}

/// The live ranges of one register, in order. No two overlap.
#[derive(Clone, Debug, Default)]
pub struct LiveInterval(Vec<LiveRange>);

impl LiveInterval {
    fn overlapping(&self, start: u32, end: u32) -> std::ops::Range<usize> {
        let first = self.0.partition_point(|other| other.end < start);
        first..first + self.0[first..].partition_point(|other| other.start <= end)
    }

    pub fn admits(&self, live_range: &LiveRange) -> bool {
        self.0[self.overlapping(live_range.start, live_range.end)]
            .iter()
            .all(|other| other.value == live_range.value)
    }

    /// Whether the register holds nothing from `start` to `end`, both included.
    pub fn is_vacant(&self, start: u32, end: u32) -> bool {
        self.overlapping(start, end).is_empty()
    }

    pub fn admits_all(&self, other: &LiveInterval) -> bool {
        other.0.iter().all(|live_range| self.admits(live_range))
    }

    /// Adds a live range that it admits.
    pub fn insert(&mut self, live_range: LiveRange) {
        let range = self.overlapping(live_range.start, live_range.end);
        let joined = self.0[range.clone()].iter().fold(live_range, |joined, other| LiveRange {
            start: joined.start.min(other.start),
            end: joined.end.max(other.end),
            ..joined
        });
        self.0.splice(range, [joined]);
    }

    pub fn absorb(&mut self, other: &LiveInterval) {
        other.0.iter().for_each(|&live_range| self.insert(live_range));
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
