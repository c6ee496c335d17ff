//! The bottom-up half of search: all values and all contexts, in order of description length.
//!
//! A *context* is an instruction with a hole for a register, or a blank for a constant. A value is
//! a seed, or a context on an earlier value. Values that agree on the test vectors are merged.

mod contexts;
mod values;

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use contexts::{Context, Role};
pub use values::ValueOrigin;

use super::compiled::CompiledTable;
use super::components::{ComponentLibrary, FAMILIAR};
use super::evaluator::ContextEvaluator;
use super::find::Cut;
use super::kernel::ValueRow;
use super::vectors::TestVectors;
use super::{Interruption, WorkMeter};
use crate::machine::rules::Table;
use contexts::ContextArgument;
use values::{EnumeratedValue, ValueBucket};

/// These bound the memory of one search at about 100 MB, whatever its budget.
const MAX_VALUES: usize = 1 << 17;
const MAX_CONTEXTS: usize = 1 << 19;
/// No part of a candidate adds more description length than this, so after so many idle levels none is left.
const LONGEST_GAP: u8 = 10;
/// The work of rule index a value, and of trying a context.
const VALUE_WORK: u32 = 16;
const CONTEXT_WORK: u32 = 5;

pub struct TermBank<'a> {
    pub table: &'a Table,
    pub compiled: &'a CompiledTable,
    cut: &'a Cut,
    components: &'a ComponentLibrary,
    seeds: Vec<ValueRow>,
    /// The most instructions that a candidate may take.
    pub limit: u8,
    /// Everything less surprising than this has been made.
    pub level: u8,
    last_busy: u8,
    /// Whether something was left out for want of room.
    pub is_full: bool,
    pub values: Vec<EnumeratedValue>,
    buckets: Vec<ValueBucket>,
    pub contexts: Vec<Context>,
    arguments: Vec<ContextArgument>,
    /// The value of each argument, unless it is open.
    pub argument_rows: Vec<ValueRow>,
    /// For each level, where its values and its contexts start.
    starts: Vec<(usize, usize)>,
    /// For each kind of operand and level, its open arguments and its others.
    offers: Vec<Vec<[Range<u32>; 2]>>,
    /// The cheapest value with each fingerprint, and the price of the cheapest such context.
    known_values: FxHashMap<u64, u32>,
    known_contexts: FxHashMap<u64, u8>,
}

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

/// Two things with one fingerprint are taken as one, which can lose a find but not make a wrong
/// one.
pub fn fingerprint(thing: impl Hash) -> u64 {
    FxBuildHasher.hash_one(thing)
}
