//! The result of selection: a covering problem, with the meaning of each goal and action.

use rustc_hash::FxHashMap;

use super::goal::{Goal, Tile};
use super::subjects::Subjects;
use crate::solve::extract::Problem;

/// A covering problem and what its numbers mean.
pub struct Selection<'a> {
    pub problem: Problem,
    /// One for each action.
    pub tiles: Vec<Tile>,
    /// One for each goal. A stage has none.
    pub goals: Vec<Option<Goal>>,
    pub subjects: Subjects<'a>,
    /// The goal of each of the window's outputs.
    pub outputs: Vec<usize>,
    /// How many instructions each of [`SEARCHERS`](super::SEARCHERS) proposed.
    pub proposals: Vec<u32>,
    pub(super) numbers: FxHashMap<Goal, usize>,
}

impl Selection<'_> {
    pub fn number(&self, goal: &Goal) -> usize {
        self.numbers[goal]
    }
}
