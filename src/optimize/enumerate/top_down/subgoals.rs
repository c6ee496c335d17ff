//! The state of the top-down search: its subgoals, and the one that is being expanded.

use rustc_hash::FxHashSet;

use crate::optimize::enumerate::budget::WorkMeter;
use crate::optimize::enumerate::compiled::Home;
use crate::optimize::enumerate::evaluator::ContextEvaluator;
use crate::optimize::enumerate::find::Price;
use crate::optimize::enumerate::row::WantedBits;
use crate::optimize::enumerate::term_bank::TermBank;

pub struct TopDownSearch {
    pub(super) goals: Vec<Subgoal>,
    /// For each distance from the root, the easiest goals, with their ranks.
    pub(super) beams: Vec<Vec<(u32, usize)>>,
    pub(super) seen: FxHashSet<u64>,
    /// The most instructions that a candidate may have, after those that were taken.
    pub(super) limit: u8,
}

pub struct Subgoal {
    pub(super) wanted: WantedBits,
    pub(super) home: Home,
    pub(super) size: u32,
    /// The goal that it serves, and the context whose hole it is.
    pub(super) parent: Option<(usize, usize)>,
    pub(super) depth: usize,
    /// The price of the contexts from the root to here.
    pub(super) price: Price,
    /// For each context, the level below which values have been tried in it, if it has been tried.
    pub(super) tried: Vec<u8>,
}

/// The expansion of one subgoal: trying each context as its last instruction.
pub struct Expansion<'a, 'p> {
    pub(super) top_down: &'a mut TopDownSearch,
    pub(super) term_bank: &'a TermBank<'p>,
    pub(super) evaluator: &'a mut ContextEvaluator,
    pub(super) meter: &'a mut WorkMeter,
    pub(super) goal: usize,
}
