//! The term bank's storage, and the limits on its size.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::items::{Context, ContextArgument, EnumeratedValue, ValueBucket};
use crate::machine::table::Table;
use crate::optimize::enumerate::compiled::CompiledTable;
use crate::optimize::enumerate::components::ComponentLibrary;
use crate::optimize::enumerate::find::Cut;
use crate::optimize::enumerate::row::ValueRow;

/// These bound the memory of one search at about 100 MB, whatever its budget.
pub const MAX_VALUES: usize = 1 << 17;

pub const MAX_CONTEXTS: usize = 1 << 19;

/// The work of storing a value, and of trying a context.
pub const VALUE_WORK: u32 = 16;

pub const CONTEXT_WORK: u32 = 5;

pub struct TermBank<'a> {
    pub table: &'a Table,
    pub compiled: &'a CompiledTable,
    pub(super) cut: &'a Cut,
    pub(super) components: &'a ComponentLibrary,
    pub(super) seeds: Vec<ValueRow>,
    /// The most instructions that a candidate may take.
    pub limit: u8,
    /// Everything with a shorter description length than this has been made.
    pub level: u8,
    pub(super) last_busy: u8,
    /// Whether something was left out for want of room.
    pub is_full: bool,
    pub values: Vec<EnumeratedValue>,
    pub(super) buckets: Vec<ValueBucket>,
    pub contexts: Vec<Context>,
    pub(super) arguments: Vec<ContextArgument>,
    /// The value of each argument, unless it is open.
    pub argument_rows: Vec<ValueRow>,
    /// For each level, where its values and its contexts start.
    pub(super) starts: Vec<(usize, usize)>,
    /// For each kind of operand and level, its open arguments and its others.
    pub(super) offers: Vec<Vec<[Range<u32>; 2]>>,
    /// The cheapest value with each fingerprint, and the price of the cheapest such context.
    pub(super) known_values: FxHashMap<u64, u32>,
    pub(super) known_contexts: FxHashMap<u64, u8>,
}
