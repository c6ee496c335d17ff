//! Says why a selection has no solution.

use super::selection::Selection;
use crate::machine::table::Table;

impl Selection<'_> {
    /// For each goal, whether some sequence of actions reaches it.
    pub fn possible_goals(&self) -> Vec<bool> {
        let mut is_possible = vec![false; self.goals.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for action in self.problem.actions.iter().rev() {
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
    pub fn obstacle(&self, table: &Table) -> String {
        let (is_possible, snapshot) = (self.possible_goals(), self.subjects.snapshot);
        let goals =
            || self.goals.iter().zip(&is_possible).filter_map(|(goal, &is)| Some(((*goal)?, is)));
        let mut is_stuck = vec![None; snapshot.classes.len()];
        for (goal, is_possible) in goals() {
            if let Some(class) = self.subjects.class(goal.subject) {
                is_stuck[class] = Some(!is_possible && is_stuck[class] != Some(false));
            }
        }
        let stuck = (0..is_stuck.len()).filter(|&class| is_stuck[class] == Some(true));
        let culprit = stuck
            .flat_map(|class| snapshot.members(class).iter().map(move |each| (class, each)))
            .filter(|(_, member)| member.operands().all(|each| is_stuck[each] != Some(true)))
            .min_by_key(|(class, _)| snapshot[*class].id);
        if let Some((class, member)) = culprit {
            let (from, to) = (snapshot[member.operand(0)].known.ty, snapshot[class].known.ty);
            return format!("no instruction computes `{}` from {from} to {to}", member.op.name());
        }
        let goal = goals().find(|(_, is_possible)| !is_possible).map(|(goal, _)| goal);
        let place = goal.map(|goal| {
            format!("{} in {}", self.subjects.ty(goal.subject), table.bank(goal.bank).name)
        });
        format!("no instruction puts a needed {}", place.unwrap_or_default())
    }
}
