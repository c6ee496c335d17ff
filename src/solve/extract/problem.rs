//! The extractor's input, an AND/OR graph of goals and actions, and its output.

use smallvec::SmallVec;

/// A planning problem in which nothing is ever undone. Free actions and cycles are allowed.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The number of goals.
    pub goals: usize,
    pub actions: Vec<Action>,
    /// The goals that must be reached.
    pub roots: Vec<usize>,
}

/// A step that is paid for once, however many of its results are used.
#[derive(Clone, Debug, Default)]
pub struct Action {
    pub cost: u32,
    pub needs: SmallVec<[usize; 4]>,
    pub gives: SmallVec<[usize; 2]>,
}

/// A plan that reaches every root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    /// The action for each goal that is used. No goal depends on itself.
    pub chosen: Vec<Option<usize>>,
    pub cost: u64,
    /// No plan costs less. It equals `cost` when the plan is known to be optimal.
    pub lower_bound: u64,
}
