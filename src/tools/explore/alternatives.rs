//! What the actions that were not chosen would cost.
//!
//! An instruction's own cost says little: one of 104 beats one of 100 that needs two more before
//! it. So an action is priced with its operands. Those prices overlap where values are shared, so
//! the runner-up is not read from them, but found by extracting again without the winner.

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::study::Study;
use crate::optimize::select::Tile;
use crate::solve::extract::{self, ActionId, GoalId};

pub struct Alternatives<'a> {
    study: &'a Study<'a>,
    /// How each goal is met: as in the cover, or else by its cheapest tree. There is no cycle.
    choices: PrimaryMap<GoalId, Option<ActionId>>,
}

/// By how much the whole cover is dearer with the runner-up.
#[derive(Clone, Copy, Serialize)]
pub struct Margin {
    /// It is negative if the winner was preferred for needing fewer copies or waits, or if the
    /// first extraction ran out of budget.
    pub cost: i64,
    /// Whether no cover without the winner can be cheaper.
    pub exact: bool,
}

impl<'a> Alternatives<'a> {
    pub fn new(study: &'a Study<'a>) -> Self {
        let problem = &study.selection.problem;
        let (mut prices, mut choices) = (problem.per_goal(None::<u64>), problem.per_goal(None));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (id, action) in problem.actions.iter().rev() {
                let add = |sum: u64, &need: &GoalId| Some(sum.saturating_add(prices[need]?));
                let Some(price) = action.needs.iter().try_fold(action.cost.into(), add) else {
                    continue;
                };
                for &goal in &action.gives {
                    if prices[goal].is_none_or(|old| price < old) {
                        (prices[goal], choices[goal], has_changed) = (Some(price), Some(id), true);
                    }
                }
            }
        }
        for (goal, chosen) in study.cover().iter().flat_map(|cover| &cover.chosen) {
            choices[goal] = chosen.or(choices[goal]);
        }
        Alternatives { study, choices }
    }

    /// The cost of an action and of all that computes its operands, each counted once.
    pub fn with_operands(&self, action: ActionId) -> u64 {
        let selection = &self.study.selection;
        let (mut seen, mut pending, mut total) = (FxHashSet::default(), vec![action], 0);
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                let action = &selection.problem.actions[id];
                // What a boundary waits for is no operand of the value that it loads.
                let operands = action.needs.iter().filter(|&&need| selection.goals[need].is_some());
                pending.extend(operands.filter_map(|&need| self.choices[need]));
                total += u64::from(action.cost);
            }
        }
        total
    }

    /// What meets `goal` in the cheapest cover that meets it with none of the `banned` actions.
    pub fn runner_up(&self, goal: GoalId, banned: &[ActionId]) -> Option<(ActionId, Margin)> {
        let (selection, cover) = (&self.study.selection, self.study.cover()?);
        let mut problem = selection.problem.clone();
        let unreachable = GoalId::new(problem.goals);
        problem.goals += 1;
        banned.iter().for_each(|&action| problem.actions[action].needs.push(unreachable));
        problem.roots.push(goal);
        let other = extract::solve(&problem, self.study.passes.effort.extraction)?;

        // A copy of the same value is no other way to compute it.
        let subject = |goal: GoalId| selection.goals[goal].map(|goal| goal.subject);
        let mut action = other.chosen[goal]?;
        while let (Tile::Low | Tile::Half(_), &[source]) =
            (&selection.tiles[action], &problem.actions[action].needs[..])
            && subject(source) == subject(goal)
        {
            action = other.chosen[source]?;
        }
        let cost = other.cost.cast_signed() - cover.cost.cast_signed();
        Some((action, Margin { cost, exact: other.lower_bound == other.cost }))
    }
}
