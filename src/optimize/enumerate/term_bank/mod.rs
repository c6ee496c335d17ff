//! The bottom-up half of search: a bank of values and contexts, in order of description length.
//!
//! A *context* is an instruction with a *hole* for a register, as in `add _, x`, or a *blank* for a
//! constant, as in `and x, #_`. A value is a seed, or a context with an earlier value in its hole.
//! Values that agree on the test vectors are kept once, which is observational equivalence. A
//! *level* is all that has one description length.

mod contexts;
mod items;
mod store;
mod values;

use rustc_hash::FxHashMap;

pub use items::{Context, Role, ValueOrigin, fingerprint};
pub use store::TermBank;

use super::budget::{Interruption, WorkMeter};
use super::compiled::CompiledTable;
use super::components::{ComponentLibrary, FAMILIAR};
use super::evaluator::ContextEvaluator;
use super::find::Cut;
use super::vectors::TestVectors;
use crate::machine::table::Table;

/// No component is longer than this, so after this many empty levels nothing is left to make.
const LONGEST_GAP: u8 = 10;

impl<'a> TermBank<'a> {
    pub fn new(
        (table, compiled): (&'a Table, &'a CompiledTable),
        (cut, components): (&'a Cut, &'a ComponentLibrary),
        vectors: &TestVectors,
        limit: u8,
    ) -> Self {
        TermBank {
            table,
            compiled,
            cut,
            components,
            seeds: (0..cut.seeds.len()).map(|seed| vectors.seed(seed)).collect(),
            limit,
            level: 0,
            last_busy: 0,
            is_full: false,
            values: Vec::new(),
            buckets: Vec::new(),
            contexts: Vec::new(),
            arguments: Vec::new(),
            argument_rows: Vec::new(),
            starts: Vec::new(),
            offers: vec![Vec::new(); compiled.kinds.len()],
            known_values: FxHashMap::default(),
            known_contexts: FxHashMap::default(),
        }
    }

    /// Whether the last level added a value or a context.
    pub fn has_grown(&self) -> bool {
        self.starts.last().is_some_and(|&start| start != (self.values.len(), self.contexts.len()))
    }

    /// Whether it holds every value and context within the limit.
    pub fn is_complete(&self) -> bool {
        self.level > self.last_busy + LONGEST_GAP
    }

    /// Makes everything at the next level.
    pub fn grow(
        &mut self,
        evaluator: &mut ContextEvaluator,
        meter: &mut WorkMeter,
    ) -> Result<(), Interruption> {
        let before = (self.values.len(), self.contexts.len(), self.arguments.len());
        self.starts.push((self.values.len(), self.contexts.len()));
        self.add_values(evaluator, meter)?;
        if let Some(level) = self.level.checked_sub(FAMILIAR) {
            self.add_arguments(level, evaluator, meter)?;
        }
        self.add_contexts(meter)?;
        if before != (self.values.len(), self.contexts.len(), self.arguments.len()) {
            self.last_busy = self.level;
        }
        self.level += 1;
        Ok(())
    }
}
