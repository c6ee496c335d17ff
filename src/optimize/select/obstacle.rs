//! Says why a selection has no solution.

use cranelift_entity::PrimaryMap;

use super::selection::Selection;
use crate::ir::{Op, Type};
use crate::machine::table::Table;
use crate::solve::extract::GoalId;

/// Why the table cannot compute a window.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("no instruction computes `{}` from {from} to {to}", op.name())]
    Operation { op: Op, from: Type, to: Type },
    #[error("no instruction puts a needed {ty} in {bank}")]
    Bank { ty: Type, bank: String },
    /// Every goal can be reached, so the selection has a solution after all.
    #[error("no sequence of instructions was found")]
    Unknown,
}

impl Selection<'_> {
    /// For each goal, whether some sequence of actions reaches it.
    pub fn possible_goals(&self) -> PrimaryMap<GoalId, bool> {
        let mut is_possible = self.problem.per_goal(false);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for action in self.problem.actions.values().rev() {
                if action.needs.iter().all(|&need| is_possible[need]) {
                    for &goal in &action.gives {
                        has_changed |= !std::mem::replace(&mut is_possible[goal], true);
                    }
                }
            }
        }
        is_possible
    }

    /// The value furthest from the outputs that no bank can be given, though its operands can.
    pub fn obstacle(&self, table: &Table) -> Obstacle {
        let (is_possible, snapshot) = (self.possible_goals(), self.subjects.snapshot);
        let goals = || {
            self.goals
                .values()
                .zip(is_possible.values())
                .filter_map(|(goal, &is)| Some(((*goal)?, is)))
        };
        let mut is_stuck = vec![None; snapshot.classes.len()];
        for (goal, is_possible) in goals() {
            if let Some(class) = self.subjects.class(goal.subject) {
                is_stuck[class] = Some(!is_possible && is_stuck[class] != Some(false));
            }
        }
        let stuck = (0..is_stuck.len()).filter(|&class| is_stuck[class] == Some(true));
        let culprit = stuck
            .flat_map(|class| snapshot.members(class).iter().map(move |each| (class, each)))
            .filter(|(_, member)| !member.op.is_fused())
            .filter(|(_, member)| member.operands().all(|each| is_stuck[each] != Some(true)))
            .min_by_key(|(class, _)| snapshot[*class].id);
        if let Some((class, member)) = culprit {
            let (from, to) = (snapshot[member.operand(0)].known.ty, snapshot[class].known.ty);
            return Obstacle::Operation { op: member.op, from, to };
        }
        let goal = goals().find(|(_, is_possible)| !is_possible).map(|(goal, _)| goal);
        goal.map_or(Obstacle::Unknown, |goal| Obstacle::Bank {
            ty: self.subjects.ty(goal.subject),
            bank: table.bank(goal.bank).name.clone(),
        })
    }
}
