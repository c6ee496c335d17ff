//! What `-O3` adds to a saturated e-graph: the finds of search, until it has no more to give.

use rayon::prelude::*;

use super::optimizer::Optimizer;
use super::options::Level;
use super::passes::{Passes, Saturated};
use crate::machine::table::Table;
use crate::machine::target::Target;
use crate::optimize::egraph::{RuleId, Snapshot};
use crate::optimize::enumerate::{
    self, Cut, CutScope, Entered, Enumerator, Equality, SearchOutcome, SearchPurpose, Site,
};
use crate::optimize::region::Window;
use crate::optimize::report::{Enumeration, Exhausted};
use crate::optimize::select::{Hint, Selection, Tile};
use crate::solve::extract::{self, ActionId, GoalId, Solution};

/// How many covers are cut and searched.
const MAX_PASSES: usize = 4;

/// What the cost of each instruction of the cheapest cover is divided by, to give its handicap when
/// another cover is sought.
const HANDICAP_DIVISOR: u32 = 3;

/// Searches the cheapest cover for as long as that gets cheaper. The first time that it does not,
/// the runner-up is searched instead: its cuts have other seeds, and may lead further.
pub fn improve(
    passes: &Passes,
    enumerator: &Enumerator,
    window: &Window,
    saturated: &mut Saturated,
) {
    let (mut summary, mut least, mut may_stray) = (Enumeration::default(), u64::MAX, true);
    for _ in 0..MAX_PASSES {
        let selection = passes.select(window, saturated);
        let Some(mut cover) = passes.extract(&selection) else { break };
        let has_gained = cover.cost < least;
        if has_gained {
            least = cover.cost;
            summary.exhaustive.clear();
        } else if std::mem::take(&mut may_stray)
            && let Some(other) = runner_up(passes, &selection, &cover)
        {
            cover = other;
        } else {
            break;
        }
        let searched =
            search(enumerator, window, saturated, (&selection, &cover), SearchPurpose::Code);
        for (site, outcome) in &searched {
            summary.cuts += 1;
            summary.cached += u64::from(outcome.is_cached);
            summary.candidates += outcome.candidates;
            if let (None, Some(constants)) = (&outcome.find, &outcome.exhausted)
                && has_gained
                && site.scope != CutScope::Joint
            {
                summary.exhaustive.push(exhausted(passes.machine.target, &site.cut, constants));
            }
        }
        saturated.enter(enumerator, &searched);
    }
    saturated.enumeration = Some(summary);
}

impl Optimizer {
    /// What a brief search proves of the code that `-O2` has for a window, if that makes it cheaper.
    /// The optimizer must be at [`Level::Search`].
    pub(crate) fn finds_for_rules(&self, window: &Window) -> Option<Vec<Equality>> {
        let (passes, enumerator) =
            (self.passes_at(Level::Default), self.passes().enumerator(self.options())?);
        let mut saturated = passes.saturate(window, Default::default());
        let selection = passes.select(window, &saturated);
        let cover = passes.extract(&selection)?;
        let searched =
            search(enumerator, window, &saturated, (&selection, &cover), SearchPurpose::Rules);
        saturated.enter(enumerator, &searched);
        let has_gained = !saturated.finds.is_empty()
            && passes.extract(&passes.select(window, &saturated))?.cost < cover.cost;
        has_gained.then(|| saturated.finds.into_iter().map(|find| find.equality).collect())
    }
}

/// Each cut of a cover, with what came of searching it.
fn search(
    enumerator: &Enumerator,
    window: &Window,
    saturated: &Saturated,
    cover: (&Selection, &Solution),
    purpose: SearchPurpose,
) -> Vec<(Site, SearchOutcome)> {
    let sites =
        enumerate::sites(enumerator.table(), (window, &saturated.imported.graph), cover, purpose);
    let outcomes: Vec<_> = sites.par_iter().map(|site| enumerator.search(site, purpose)).collect();
    sites.into_iter().zip(outcomes).collect()
}

/// A cover that is nearly as cheap as `cheapest` and has few of its instructions.
fn runner_up(passes: &Passes, selection: &Selection, cheapest: &Solution) -> Option<Solution> {
    let mut problem = selection.problem.clone();
    for &action in cheapest.chosen.values().flatten() {
        let cost = selection.problem.actions[action].cost;
        problem.actions[action].cost = cost + cost / HANDICAP_DIVISOR;
    }
    extract::solve(&problem, passes.effort.reextraction)
        .filter(|other| other.chosen != cheapest.chosen)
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

    /// Adds the finds among some outcomes.
    fn enter(&mut self, enumerator: &Enumerator, searched: &[(Site, SearchOutcome)]) {
        let (graph, known) = (&mut self.imported.graph, self.finds.len());
        for (site, outcome) in searched {
            let enter = |find| enumerate::enter(enumerator, graph, RuleId::Enumerator, site, find);
            self.finds.extend(outcome.find.as_ref().map(enter));
        }
        log::debug!("search improves {} of {} cuts", self.finds.len() - known, searched.len());
        if self.finds.len() > known {
            graph.rebuild();
            self.take_in_finds(enumerator.table());
        }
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
