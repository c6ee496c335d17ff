//! What `-O3` adds to a saturated e-graph: the finds of search, until it has no more to give.

use rayon::prelude::*;

use super::passes::{Passes, Saturated};
use crate::machine::table::Table;
use crate::machine::target::Target;
use crate::optimize::egraph::{RuleId, Snapshot};
use crate::optimize::enumerate::{self, Cut, Entered, Enumerator};
use crate::optimize::region::Window;
use crate::optimize::report::{Enumeration, Exhausted};
use crate::optimize::select::{Hint, Selection, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// How often the instructions are chosen again and their new cuts searched.
const MAX_PASSES: usize = 3;

pub fn improve(
    passes: &Passes,
    enumerator: &Enumerator,
    window: &Window,
    saturated: &mut Saturated,
) {
    let (table, mut summary) = (passes.machine.table(), Enumeration::default());
    for _ in 0..MAX_PASSES {
        let selection = passes.select(window, saturated);
        let Some(solution) = passes.extract(&selection) else { break };
        let sites = enumerate::sites(table, &selection, &solution);
        let outcomes: Vec<_> = sites.par_iter().map(|site| enumerator.search(site)).collect();

        let (graph, known) = (&mut saturated.imported.graph, saturated.finds.len());
        summary.exhaustive.clear();
        for (site, outcome) in sites.iter().zip(outcomes) {
            summary.cuts += 1;
            summary.cached += u64::from(outcome.is_cached);
            summary.candidates += outcome.candidates;
            if let Some(find) = outcome.find {
                let entered = enumerate::enter(enumerator, graph, RuleId::Enumerator, site, &find);
                saturated.finds.push(entered);
            } else if let Some(constants) = outcome.exhausted {
                summary.exhaustive.push(exhausted(passes.machine.target, &site.cut, &constants));
            }
        }
        log::debug!("search improves {} of {} cuts", saturated.finds.len() - known, sites.len());
        if saturated.finds.len() == known {
            break;
        }
        graph.rebuild();
        saturated.take_in_finds(table);
    }
    saturated.enumeration = Some(summary);
}

fn exhausted(target: Target, cut: &Cut, constants: &[u64]) -> Exhausted {
    let at_most = u32::from(cut.length) - 1;
    let noun = if at_most == 1 { "instruction" } else { "instructions" };
    Exhausted {
        cut: cut.to_string(),
        at_most,
        constants: constants.iter().map(|number| format!("{number:#x}")).collect(),
        claim: format!(
            "no sequence of at most {at_most} {noun} from the {target} table computes this cut \
             more cheaply, with these constants or one solved for"
        ),
    }
}

impl Saturated {
    /// The find whose last instruction is what an action runs for a goal.
    pub(crate) fn find_behind(
        &self,
        table: &Table,
        selection: &Selection,
        goal: GoalId,
        action: ActionId,
    ) -> Option<&Entered> {
        let Tile::Run(instruction, _) = &selection.tiles[action] else { return None };
        let (subject, mut hints) = (selection.goals[goal]?.subject, self.hints.iter());
        self.finds.iter().find(|find| {
            hints.by_ref().take(find.steps.len()).last().is_some_and(|hint| {
                selection.subjects.of_id(hint.class) == Some(subject)
                    && hint.on_goals(table, &selection.subjects) == *instruction
            })
        })
    }

    /// Takes a new snapshot, which also has the classes that only the finds' instructions reach.
    fn take_in_finds(&mut self, table: &Table) {
        let (graph, outputs) = (&self.imported.graph, &self.imported.outputs);
        let steps = || self.finds.iter().flat_map(|find| &find.steps);
        let mut roots = outputs.clone();
        for Hint { class, instruction, .. } in steps() {
            roots.push(*class);
            table.rename(instruction, |read| roots.push(read.0));
        }
        let mut snapshot = Snapshot::of(graph, &roots);
        let find = |id| graph.egraph.find(id);
        let number = |id| snapshot.number(find(id)).expect("it is among the roots");
        let hint = |Hint { class, instruction, result }: &Hint| Hint {
            class: find(*class),
            instruction: table.rename(instruction, |&(id, bank, need)| (find(id), bank, need)),
            result: *result,
        };
        self.hints = steps().map(hint).collect();
        snapshot.root_count = outputs.iter().map(|&id| number(id) + 1).max().unwrap_or(0);
        self.snapshot = snapshot;
    }
}
