//! The result of selection: a covering problem, with the meaning of each goal and action.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::goal::{Goal, Tile};
use super::subjects::Subjects;
use crate::solve::extract::{ActionId, GoalId, Problem};

/// A covering problem and what its numbers mean.
pub struct Selection<'a> {
    pub problem: Problem,
    /// One for each action.
    pub tiles: PrimaryMap<ActionId, Tile>,
    /// One for each goal. A stage has none.
    pub goals: PrimaryMap<GoalId, Option<Goal>>,
    pub subjects: Subjects<'a>,
    /// The goal of each of the window's outputs.
    pub outputs: Vec<GoalId>,
    /// How many instructions each of [`SEARCHERS`](super::SEARCHERS) proposed.
    pub proposals: Vec<u32>,
    pub(super) numbers: FxHashMap<Goal, GoalId>,
}

impl Selection<'_> {
    pub fn number(&self, goal: &Goal) -> GoalId {
        self.numbers[goal]
    }
}
