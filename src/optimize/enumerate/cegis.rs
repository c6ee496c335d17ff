//! The search of one cut, by counterexample-guided inductive synthesis (CEGIS).
//!
//! Candidates are enumerated until one agrees with the cut on the test vectors, and the prover then
//! decides. A counterexample becomes a test vector, and enumeration starts again.

use super::budget::{Interruption, WorkMeter};
use super::compiled::CompiledTable;
use super::components::ComponentLibrary;
use super::evaluator::ContextEvaluator;
use super::find::{self, Cut, Find, SearchOutcome};
use super::operand::RegisterSource;
use super::row::COLUMNS;
use super::term_bank::TermBank;
use super::top_down::TopDownSearch;
use super::vectors::{CandidateVerdict, TestVectors};
use crate::machine::table::Table;

/// The work of finding out whether the machine can run a candidate.
const LEGALITY_WORK: u32 = 40;

/// A counterexample starts the search again if less than this part of the budget would be lost, or
/// if so many candidates have been refuted.
const CHEAP_RESTART: u64 = 16;

const MAX_REFUTED: u32 = 24;

/// The search of one cut.
pub struct CutSearch<'a> {
    tables: (&'a Table, &'a CompiledTable),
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
    pub fn new(tables: (&'a Table, &'a CompiledTable), cut: &'a Cut, budget: u64) -> Self {
        let vectors = TestVectors::new(tables.0, cut);
        CutSearch {
            tables,
            cut,
            vectors,
            budget,
            best: None,
            restarted: 0,
            refuted: 0,
            has_undecided: false,
        }
    }

    pub fn run(mut self) -> SearchOutcome {
        let mut meter = WorkMeter { budget: self.budget, spent: 0, candidates: 0 };
        self.try_without_instructions();
        let (table, compiled) = self.tables;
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

    /// What a better sequence must be below: so many instructions, and whether one of them waits.
    fn to_beat(&self) -> (u8, bool) {
        let of_find = |find: &Find| (find.length, find.waits(self.tables, self.cut));
        self.best.as_ref().map_or((self.cut.length, self.cut.waits), of_find)
    }

    /// The most instructions that a better sequence can have.
    fn limit(&self) -> u8 {
        let (length, waits) = self.to_beat();
        (length + u8::from(waits)).saturating_sub(1)
    }

    /// The root may be a seed or a constant.
    fn try_without_instructions(&mut self) {
        let (wanted, cut) = (self.vectors.wanted(), self.cut);
        let constant = (RegisterSource::Constant(wanted.bits[0]), 1, [wanted.bits[0]; COLUMNS]);
        let seed = |(index, seed): (usize, &find::Seed)| {
            (RegisterSource::Seed(index), seed.price.total(), self.vectors.seed(index))
        };
        let answers: Vec<_> = cut.seeds.iter().enumerate().map(seed).chain([constant]).collect();
        for (answer, length, row) in answers {
            let find = Find::new(Vec::new(), answer, length);
            if length <= self.limit()
                && wanted.is_met_by(&row)
                && find.is_legal(self.tables, cut)
                && let (CandidateVerdict::Proved { needs_premises }, _) =
                    self.vectors.judge(self.tables, &find)
            {
                self.best = Some(Find { needs_premises, ..find });
            }
        }
    }

    /// Searches on the present vectors, and says whether it left nothing out.
    fn enumerate(
        &mut self,
        components: &ComponentLibrary,
        meter: &mut WorkMeter,
    ) -> Result<bool, Interruption> {
        let (tables @ (table, _), cut) = (self.tables, self.cut);
        (self.restarted, self.refuted) = (meter.spent, 0);
        let mut term_bank = TermBank::new(tables, (cut, components), &self.vectors, self.limit());
        let (home, size) = cut.destination(table);
        let (mut top_down, mut evaluator) =
            (TopDownSearch::new(self.vectors.wanted(), home, size), ContextEvaluator::default());
        while term_bank.limit > 0 && !term_bank.is_complete() {
            term_bank.grow(&mut evaluator, meter)?;
            if term_bank.has_grown() || term_bank.is_complete() {
                top_down.advance(&term_bank, &mut evaluator, meter, &mut |find, meter| {
                    self.judge(find, meter).map(|()| self.limit())
                })?;
            }
            term_bank.limit = self.limit();
        }
        Ok(self.refuted == 0 && !self.has_undecided && !term_bank.is_full)
    }

    /// Takes a candidate that agrees on the vectors, if it is better and can be proved.
    fn judge(&mut self, mut find: Find, meter: &mut WorkMeter) -> Result<(), Interruption> {
        meter.spend(LEGALITY_WORK)?;
        find.length += find.copies(self.tables, self.cut);
        let is_better = (find.length, find.waits(self.tables, self.cut)) < self.to_beat();
        if !is_better || !find.is_legal(self.tables, self.cut) {
            return Ok(());
        }
        let (verdict, work) = self.vectors.judge(self.tables, &find);
        meter.spent += work;
        match verdict {
            CandidateVerdict::Proved { needs_premises } => {
                self.best = Some(Find { needs_premises, ..find })
            }
            CandidateVerdict::Undecided => self.has_undecided = true,
            CandidateVerdict::Refuted(vector) => {
                self.refuted += 1;
                let is_cheap = meter.spent - self.restarted < self.budget / CHEAP_RESTART;
                if vector >= self.vectors.chosen() && (is_cheap || self.refuted >= MAX_REFUTED) {
                    return Err(Interruption::Refine(vector));
                }
            }
        }
        Ok(())
    }
}
