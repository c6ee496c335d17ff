//! The ways from one stage of a region to another.

use smallvec::SmallVec;

/// The stages of a whole function, in the order of its code. Every branch goes forwards.
///
/// A flow without stages stands for any number of them in a row, between which unknown instructions
/// run. That is the flow of a region within one block.
#[derive(Debug, Default)]
pub struct Flow {
    pub stages: Vec<Stage>,
    /// Each output of the region that is passed to a later stage, and the input that it is there.
    pub phis: Vec<(usize, usize)>,
}

/// Instructions that run together, of which the last may be a store or a branch.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// Whether the next stage may follow. A stage with no way on returns.
    pub falls_through: bool,
    /// Where its branch goes.
    pub target: Option<usize>,
    /// Whether its access is volatile or atomic.
    pub is_strict: bool,
    /// Whether it ends with a store.
    pub stores: bool,
    /// The last stage that always runs before it.
    pub(super) dominator: usize,
    /// In how many of [`Flow::RUNS`] runs it is taken to run.
    pub frequency: u32,
}

impl Flow {
    pub const RUNS: u32 = 1 << 16;

    /// A branch is taken to go either way as often.
    pub fn new(mut stages: Vec<Stage>, phis: Vec<(usize, usize)>) -> Flow {
        stages[0].frequency = Flow::RUNS;
        let (mut is_reached, mut flow) = (vec![false; stages.len()], Flow { stages, phis });
        for stage in 0..flow.stages.len() {
            let successors = flow.successors(stage);
            for &next in &successors {
                debug_assert!(next > stage, "branches go forwards");
                flow.stages[next].dominator = match std::mem::replace(&mut is_reached[next], true) {
                    true => flow.common_dominator(flow.stages[next].dominator, stage),
                    false => stage,
                };
                flow.stages[next].frequency +=
                    flow.stages[stage].frequency / successors.len() as u32;
            }
        }
        flow
    }

    pub fn successors(&self, stage: usize) -> SmallVec<[usize; 2]> {
        let Some(own) = self.stages.get(stage) else {
            return SmallVec::from_elem(stage.saturating_add(1), 1);
        };
        own.falls_through.then_some(stage + 1).into_iter().chain(own.target).collect()
    }

    /// The last stage that runs whenever either of the two does, and no later than it.
    pub fn common_dominator(&self, one: usize, other: usize) -> usize {
        // Where no stages are listed, each follows the one before.
        if self.stages.is_empty() {
            return one.min(other);
        }
        crate::ir::common_dominator(one, other, |stage| self.stages[stage].dominator)
    }

    /// The last stage that dominates `wanted` and has the memory of the stage `loaded`.
    pub fn latest_load(&self, loaded: usize, mut wanted: usize) -> usize {
        let mut later = self.stages.iter().skip(loaded);
        let last = later.position(|it| it.stores || it.is_strict).map(|count| loaded + count);
        while !self.stages.is_empty() && wanted > last.unwrap_or(wanted) {
            wanted = self.stages[wanted].dominator;
        }
        if self.stages.is_empty() { loaded } else { wanted.max(loaded) }
    }

    /// Whether the stages from `first` to `last` always run together.
    pub fn is_straight(&self, first: usize, last: usize) -> bool {
        let is_entered = |stage| self.stages.iter().any(|it| it.target == Some(stage));
        (first..last)
            .all(|stage| self.successors(stage)[..] == [stage + 1] && !is_entered(stage + 1))
    }

    /// The stages that branches go to, in order. Their labels count from 1.
    pub fn targets(&self) -> Vec<usize> {
        let mut targets: Vec<_> = self.stages.iter().filter_map(|stage| stage.target).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}
