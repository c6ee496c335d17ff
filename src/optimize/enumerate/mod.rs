//! Search beyond the rules: shorter sequences for small cuts of the chosen instructions, made
//! directly from the table. `docs/search.md` describes the method and its terms.
//!
//! [`sites`] picks the cuts. For each, a term bank of values grows from its inputs while a top-down search works
//! back from its root, and where they meet on the test vectors the prover decides. [`enter`] puts
//! what it proved in the e-graph. An outcome depends on nothing but the cut and the budget.

mod cache;
mod compiled;
mod components;
mod entry;
mod evaluator;
mod find;
mod inverse;
mod kernel;
mod sites;
mod term_bank;
mod terms;
#[cfg(test)]
mod tests;
mod top_down;
mod vectors;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use cache::Cache;
pub use entry::{Entered, Placed, enter};
pub use find::Cut;
pub use sites::{Site, sites};
pub use terms::{Equality, show};

use crate::ir::Op;
use crate::machine::rules::{Table, Weights};
use crate::machine::target::Machine;
use cache::Memory;
use compiled::CompiledTable;
use components::ComponentLibrary;
use evaluator::ContextEvaluator;
use find::{Find, RegisterSource};
use term_bank::TermBank;
use top_down::TopDownSearch;
use vectors::{CandidateVerdict, TestVectors};

/// The name under which finds are listed, switched, counted and explained.
pub const NAME: &str = "search";
pub const SUMMARY: &str = "enumerates instructions for small cuts, at -O3";

/// The work for a cut at effort 1, for each instruction that it could lose up to [`MAX_SHARES`].
/// The unit is one operator on one row.
const SHARE: u64 = 1_500_000;
const MAX_SHARES: u8 = 6;
/// The work for a cut that is part of a longer one. What only it can show is seldom far to seek.
const INNER_CUT_WORK: u64 = 400_000;
/// The work of finding out whether the machine can run a candidate.
const LEGALITY_WORK: u32 = 20;
/// A counterexample starts the search again if less than this part of the budget would be lost, or
/// if so many candidates have been refuted.
const CHEAP_RESTART: u64 = 16;
const MAX_REFUTED: u32 = 24;

/// A table, ready to be searched on any number of threads.
pub struct Enumerator {
    machine: Arc<Machine>,
    compiled: CompiledTable,
    effort: u32,
    memory: Memory,
}

/// What came of searching one cut.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SearchOutcome {
    /// The shortest sequence found. It is proved.
    pub find: Option<Find>,
    /// If every sequence shorter than the best known was ruled out, the constants enumerated.
    pub exhausted: Option<Vec<u64>>,
    pub candidates: u64,
    /// Whether an earlier run left it in the cache.
    #[serde(skip)]
    pub is_cached: bool,
}

impl Enumerator {
    pub fn new(machine: Arc<Machine>, weights: Weights, effort: u32, cache: Option<Cache>) -> Self {
        let compiled = CompiledTable::new(machine.table(), weights);
        let memory = Memory::new(cache, &machine, weights);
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
        self.memory.recall(cut, budget, holds, || CutSearch::new(self, cut, budget).run())
    }

    fn tables(&self) -> (&Table, &CompiledTable) {
        (self.machine.table(), &self.compiled)
    }
}

/// Whether a cut or a candidate may have this operator. A NaN made by arithmetic has no certain
/// bits, and only a rule may look through a written `xor x, x`.
fn is_searched(op: Op) -> bool {
    !op.makes_float() && op < Op::Freeze
}

/// Counts work against a budget.
struct WorkMeter {
    budget: u64,
    spent: u64,
    candidates: u64,
}

/// Why a search is cut short.
enum Interruption {
    Spent,
    /// The test vectors need this one among them.
    Refine(usize),
}

impl WorkMeter {
    #[inline]
    fn spend(&mut self, work: u32) -> Result<(), Interruption> {
        self.spent += u64::from(work);
        if self.spent > self.budget { Err(Interruption::Spent) } else { Ok(()) }
    }
}

/// The search of one cut.
struct CutSearch<'a> {
    enumerator: &'a Enumerator,
    cut: &'a Cut,
    vectors: TestVectors<'a>,
    budget: u64,
    best: Option<Find>,
    /// The work done when the vectors last changed, and the candidates refuted since.
    restarted: u64,
    refuted: u32,
    /// Whether a candidate was neither proved nor refuted.
    has_undecided: bool,
}

impl<'a> CutSearch<'a> {
    fn new(enumerator: &'a Enumerator, cut: &'a Cut, budget: u64) -> Self {
        let vectors = TestVectors::new(enumerator.machine.table(), cut);
        CutSearch {
            enumerator,
            cut,
            vectors,
            budget,
            best: None,
            restarted: 0,
            refuted: 0,
            has_undecided: false,
        }
    }

    fn run(mut self) -> SearchOutcome {
        let mut meter = WorkMeter { budget: self.budget, spent: 0, candidates: 0 };
        self.try_without_instructions();
        let (table, compiled) = self.enumerator.tables();
        let components = (self.limit() > 0)
            .then(|| ComponentLibrary::new(table, compiled, self.cut, &self.vectors));
        let is_exhaustive = loop {
            match components
                .as_ref()
                .map_or(Ok(false), |components| self.enumerate(components, &mut meter))
            {
                Ok(is_exhaustive) => break is_exhaustive,
                Err(Interruption::Spent) => break false,
                Err(Interruption::Refine(vector)) => self.vectors.adopt(vector),
            }
        };
        let exhausted = components.filter(|_| is_exhaustive).map(|components| components.numbers);
        SearchOutcome { find: self.best, exhausted, candidates: meter.candidates, is_cached: false }
    }

    /// The most instructions that a better sequence can have.
    fn limit(&self) -> u8 {
        self.best.as_ref().map_or(self.cut.length, |find| find.length).saturating_sub(1)
    }

    /// The root may be a seed or a constant.
    fn try_without_instructions(&mut self) {
        let (wanted, cut) = (self.vectors.wanted(), self.cut);
        let constant =
            (RegisterSource::Constant(wanted.bits[0]), 1, [wanted.bits[0]; kernel::COLUMNS]);
        let seed = |(index, seed): (usize, &find::Seed)| {
            (RegisterSource::Seed(index), seed.price.total(), self.vectors.seed(index))
        };
        let answers: Vec<_> = cut.seeds.iter().enumerate().map(seed).chain([constant]).collect();
        for (answer, length, row) in answers {
            let find = Find { steps: Vec::new(), answer, length };
            if length <= self.limit()
                && wanted.is_met_by(&row)
                && find.is_legal(self.enumerator.tables(), cut)
                && let (CandidateVerdict::Proved, _) =
                    self.vectors.judge(self.enumerator.tables(), &find)
            {
                self.best = Some(find);
            }
        }
    }

    /// Searches on the present vectors, and says whether it left nothing out.
    fn enumerate(
        &mut self,
        components: &ComponentLibrary,
        meter: &mut WorkMeter,
    ) -> Result<bool, Interruption> {
        let (tables @ (table, _), cut) = (self.enumerator.tables(), self.cut);
        (self.restarted, self.refuted) = (meter.spent, 0);
        let mut term_bank = TermBank::new(tables, (cut, components), &self.vectors, self.limit());
        let (home, size) = cut.destination(table);
        let (mut top_down, mut evaluator) =
            (TopDownSearch::new(self.vectors.wanted(), home, size), ContextEvaluator::default());
        while term_bank.limit > 0 && !term_bank.is_complete() {
            term_bank.grow(&mut evaluator, meter)?;
            if term_bank.has_grown() || term_bank.is_complete() {
                top_down.advance(&term_bank, &mut evaluator, meter, &mut |find, meter| {
                    self.judge(find, meter)
                })?;
            }
            term_bank.limit = self.limit();
        }
        Ok(self.refuted == 0 && !self.has_undecided && !term_bank.is_full)
    }

    /// Takes a candidate that agrees on the vectors, if it can be proved.
    fn judge(&mut self, find: Find, meter: &mut WorkMeter) -> Result<bool, Interruption> {
        meter.spend(LEGALITY_WORK)?;
        if !find.is_legal(self.enumerator.tables(), self.cut) {
            return Ok(false);
        }
        let (verdict, work) = self.vectors.judge(self.enumerator.tables(), &find);
        meter.spent += work;
        match verdict {
            CandidateVerdict::Proved => self.best = Some(find),
            CandidateVerdict::Undecided => self.has_undecided = true,
            CandidateVerdict::Refuted(vector) => {
                self.refuted += 1;
                let is_cheap = meter.spent - self.restarted < self.budget / CHEAP_RESTART;
                if vector >= kernel::COLUMNS && (is_cheap || self.refuted >= MAX_REFUTED) {
                    return Err(Interruption::Refine(vector));
                }
            }
        }
        Ok(matches!(verdict, CandidateVerdict::Proved))
    }
}
