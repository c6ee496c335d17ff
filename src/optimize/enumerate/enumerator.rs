//! Gives each cut its budget, and searches it unless its outcome is remembered.

use std::sync::Arc;

use super::cache::{Cache, Memory};
use super::cegis::CutSearch;
use super::compiled::CompiledTable;
use super::find::{Find, SearchOutcome};
use super::sites::Site;
use super::vectors::{CandidateVerdict, TestVectors};
use crate::machine::table::{Table, Weights};
use crate::machine::target::Machine;

/// The work for a cut at effort 1, for each instruction that it could lose up to [`MAX_SHARES`].
/// The unit is one operator on one row.
const SHARE: u64 = 1_500_000;

const MAX_SHARES: u8 = 6;

/// The work for a cut that lies mostly inside a longer one. The longer search covers most of its
/// candidates, so it gets much less.
const INNER_CUT_WORK: u64 = 400_000;

/// A table, ready to be searched on any number of threads.
pub struct Enumerator {
    machine: Arc<Machine>,
    compiled: CompiledTable,
    effort: u32,
    memory: Memory,
}

impl Enumerator {
    pub fn new(
        machine: Arc<Machine>,
        weights: Weights,
        disabled: &[usize],
        effort: u32,
        cache: Option<Cache>,
    ) -> Self {
        let compiled = CompiledTable::new(machine.table(), weights, disabled);
        let memory = Memory::new(cache, &machine, weights, disabled);
        Enumerator { machine, compiled, effort, memory }
    }

    pub fn search(&self, site: &Site) -> SearchOutcome {
        let cut = &site.cut;
        let shares = u64::from(MAX_SHARES.min(cut.length - 1));
        let budget =
            if site.is_inner { INNER_CUT_WORK } else { SHARE * shares } * u64::from(self.effort);
        let holds = |find: &Find| {
            let judged =
                || TestVectors::new(self.machine.table(), cut).judge(self.tables(), find).0;
            find.is_legal(self.tables(), cut) && matches!(judged(), CandidateVerdict::Proved)
        };
        self.memory.recall(cut, budget, holds, || CutSearch::new(self.tables(), cut, budget).run())
    }

    pub(super) fn tables(&self) -> (&Table, &CompiledTable) {
        (self.machine.table(), &self.compiled)
    }
}
