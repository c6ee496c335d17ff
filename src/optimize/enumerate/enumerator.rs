//! Gives each cut its budget, and searches it unless its outcome is remembered.

use std::sync::Arc;

use super::cache::{Cache, Memory};
use super::cegis::CutSearch;
use super::compiled::CompiledTable;
use super::find::{Find, SearchOutcome};
use super::sites::{CutScope, SearchPurpose, Site};
use super::vectors::{CandidateVerdict, TestVectors};
use crate::machine::table::{Table, Weights};
use crate::machine::target::Machine;

/// The work for a cut at effort 1, for each instruction that it could lose up to [`MAX_SHARES`].
/// The unit is one operator on one row.
const SHARE: u64 = 3_000_000;

const MAX_SHARES: u8 = 6;

/// The work for a cut that lies mostly inside a longer one. The longer search covers most of its
/// candidates, so it gets much less.
const INNER_CUT_WORK: u64 = 1_000_000;

/// The work for a cut of a kind that gains less often.
const EXTRA_CUT_WORK: u64 = 2_000_000;

/// What the work is divided by in a search for rules. They are short, and so are found early.
const RULES_DIVISOR: u64 = 6;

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

    pub fn search(&self, site: &Site, purpose: SearchPurpose) -> SearchOutcome {
        let cut = &site.cut;
        let shares = u64::from(MAX_SHARES.min(cut.length + u8::from(cut.waits) - 1));
        let work = match site.scope {
            CutScope::Main => SHARE * shares,
            CutScope::Inner => INNER_CUT_WORK,
            CutScope::ManyInputs | CutScope::Joint => EXTRA_CUT_WORK,
        };
        let divisor = if purpose == SearchPurpose::Rules { RULES_DIVISOR } else { 1 };
        let budget = work / divisor * u64::from(self.effort);
        let holds = |find: &Find| {
            let judged =
                || TestVectors::new(self.machine.table(), cut).judge(self.tables(), find).0;
            find.is_legal(self.tables(), cut) && matches!(judged(), CandidateVerdict::Proved { .. })
        };
        self.memory.recall(cut, budget, holds, || CutSearch::new(self.tables(), cut, budget).run())
    }

    pub fn table(&self) -> &Table {
        self.machine.table()
    }

    pub(super) fn tables(&self) -> (&Table, &CompiledTable) {
        (self.machine.table(), &self.compiled)
    }
}
