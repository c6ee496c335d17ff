//! How long the windows of a corpus come out under some rules. Only those that a rule changed are
//! run again without it.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::corpus::Sample;
use crate::optimize::Optimizer;
use crate::optimize::egraph::RuleId;
use crate::optimize::region::Window;
use crate::optimize::select::Tile;

/// Some windows, with the results against which others are held.
pub struct Trial<'a> {
    samples: &'a [Sample],
    results: Vec<WindowResult>,
}

struct WindowResult {
    /// Those of the cheapest cover, if there is one.
    instructions: Option<i64>,
    /// The rules that changed the e-graph.
    rules: BTreeSet<RuleId>,
}

/// One window without some rules.
pub struct Rerun {
    /// An index into the trial's samples.
    pub sample: usize,
    /// How many more instructions it has, over all its places.
    pub lost: i64,
    result: WindowResult,
}

impl<'a> Trial<'a> {
    pub(super) fn new(optimizer: &Optimizer, samples: &'a [Sample]) -> Self {
        let results = samples.par_iter().map(|each| run(optimizer, &each.window)).collect();
        Trial { samples, results }
    }

    /// Runs the windows that one of `rules` changed, with an optimizer that lacks them.
    pub fn rerun(&self, without: &Optimizer, rules: &BTreeSet<RuleId>) -> Vec<Rerun> {
        let rerun = |(sample, with): (usize, &WindowResult)| {
            let Sample { window, places } = &self.samples[sample];
            let result = run(without, window);
            let more = result.instructions.zip(with.instructions).map_or(0, |(new, old)| new - old);
            Rerun { sample, lost: more * places.len() as i64, result }
        };
        let results = self.results.par_iter().enumerate();
        results.filter(|(_, with)| !with.rules.is_disjoint(rules)).map(rerun).collect()
    }

    /// Takes some reruns as the results from now on.
    pub fn adopt(&mut self, reruns: Vec<Rerun>) {
        for Rerun { sample, result, .. } in reruns {
            self.results[sample] = result;
        }
    }
}

fn run(optimizer: &Optimizer, window: &Window) -> WindowResult {
    let (passes, table) = (optimizer.passes(), optimizer.machine().table());
    let saturated = passes.saturate(window, Default::default());
    let selection = passes.select(window, &saturated);
    let length = |action| match &selection.tiles[action] {
        Tile::Run(instruction, _) => {
            table.entries[instruction.entry].shape.cost.instructions.into()
        }
        _ => 0i64,
    };
    let instructions = passes.extract(&selection).map(|cover| {
        let actions: BTreeSet<_> = cover.chosen.values().flatten().copied().collect();
        actions.into_iter().map(length).sum()
    });
    let rules = saturated.imported.graph.history.iter().map(|each| each.rule).collect();
    WindowResult { instructions, rules }
}
