//! The extractor's input, an AND/OR graph of goals and actions, and its output.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use smallvec::SmallVec;

/// An OR node: something that any one of several actions can give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GoalId(u32);
entity_impl!(GoalId, "g");

/// An AND node: an action, which needs all of its goals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ActionId(u32);
entity_impl!(ActionId, "a");

/// A planning problem in which nothing is ever undone. Free actions and cycles are allowed.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The number of goals.
    pub goals: usize,
    pub actions: PrimaryMap<ActionId, Action>,
    /// The goals that must be reached.
    pub roots: Vec<GoalId>,
}

impl Problem {
    pub fn goal_ids(&self) -> impl Iterator<Item = GoalId> + use<> {
        (0..self.goals).map(GoalId::new)
    }

    /// A table with `value` for each goal.
    pub fn per_goal<T: Clone>(&self, value: T) -> PrimaryMap<GoalId, T> {
        vec![value; self.goals].into()
    }

    /// A table with `value` for each action.
    pub fn per_action<T: Clone>(&self, value: T) -> PrimaryMap<ActionId, T> {
        vec![value; self.actions.len()].into()
    }
}

/// A step that is paid for once, however many of its results are used.
#[derive(Clone, Debug, Default)]
pub struct Action {
    pub cost: u32,
    pub needs: SmallVec<[GoalId; 4]>,
    pub gives: SmallVec<[GoalId; 2]>,
}

/// A plan that reaches every root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    /// The action for each goal that is used. No goal depends on itself.
    pub chosen: PrimaryMap<GoalId, Option<ActionId>>,
    pub cost: u64,
    /// No plan costs less. It equals `cost` when the plan is known to be optimal.
    pub lower_bound: u64,
}
