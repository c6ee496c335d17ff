//! The bottom-up half of search: all values and all contexts, in order of surprise.
//!
//! A *context* is an instruction with a hole for a register, or a blank for a constant. A value is
//! a seed, or a context on an earlier value. Values that agree on the test vectors are merged.

mod contexts;
mod values;

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use contexts::{Context, Role};
pub use values::Origin;

use super::find::Cut;
use super::kernel::Row;
use super::menu::{FAMILIAR, Menu};
use super::repertoire::Repertoire;
use super::runner::Runner;
use super::vectors::Vectors;
use super::{Meter, Stop};
use crate::machine::rules::Table;
use contexts::Argument;
use values::{Candidate, Shelf};

/// These bound the memory of one search at about 100 MB, whatever its budget.
const MAX_VALUES: usize = 1 << 17;
const MAX_CONTEXTS: usize = 1 << 19;
/// No part of a candidate adds more surprise than this, so after so many idle levels none is left.
const LONGEST_GAP: u8 = 10;
/// The work of rule index a value, and of trying a context.
const VALUE_WORK: u32 = 16;
const CONTEXT_WORK: u32 = 5;

pub struct Pool<'a> {
    pub table: &'a Table,
    pub repertoire: &'a Repertoire,
    cut: &'a Cut,
    menu: &'a Menu,
    seeds: Vec<Row>,
    /// The most instructions that a candidate may take.
    pub limit: u8,
    /// Everything less surprising than this has been made.
    pub level: u8,
    last_busy: u8,
    /// Whether something was left out for want of room.
    pub is_full: bool,
    pub values: Vec<Candidate>,
    shelves: Vec<Shelf>,
    pub contexts: Vec<Context>,
    arguments: Vec<Argument>,
    /// The value of each argument, unless it is open.
    pub argument_rows: Vec<Row>,
    /// For each level, where its values and its contexts start.
    starts: Vec<(usize, usize)>,
    /// For each kind of operand and level, its open arguments and its others.
    offers: Vec<Vec<[Range<u32>; 2]>>,
    /// The cheapest value with each fingerprint, and the price of the cheapest such context.
    known_values: FxHashMap<u64, u32>,
    known_contexts: FxHashMap<u64, u8>,
}

impl<'a> Pool<'a> {
    pub fn new(
        (table, repertoire): (&'a Table, &'a Repertoire),
        (cut, menu): (&'a Cut, &'a Menu),
        vectors: &Vectors,
        limit: u8,
    ) -> Self {
        Pool {
            table,
            repertoire,
            cut,
            menu,
            seeds: (0..cut.seeds.len()).map(|seed| vectors.seed(seed)).collect(),
            limit,
            level: 0,
            last_busy: 0,
            is_full: false,
            values: Vec::new(),
            shelves: Vec::new(),
            contexts: Vec::new(),
            arguments: Vec::new(),
            argument_rows: Vec::new(),
            starts: Vec::new(),
            offers: vec![Vec::new(); repertoire.kinds.len()],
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
    pub fn grow(&mut self, runner: &mut Runner, meter: &mut Meter) -> Result<(), Stop> {
        let before = (self.values.len(), self.contexts.len(), self.arguments.len());
        self.starts.push((self.values.len(), self.contexts.len()));
        self.add_values(runner, meter)?;
        if let Some(level) = self.level.checked_sub(FAMILIAR) {
            self.add_arguments(level, runner, meter)?;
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
