//! What the rules do in a function, in a form that adds up over many.

use std::collections::BTreeMap;
use std::time::Duration;

use super::credit::{Contributor, Creditor};
use super::study::{Study, recorded_windows};
use crate::ir::Function;
use crate::optimize::egraph::RuleId;
use crate::optimize::select::Tile;
use crate::optimize::{Optimizer, Recorder, fusion};

/// By name and group.
#[derive(Default)]
pub struct Usage(pub BTreeMap<(String, String), RuleUsage>);

#[derive(Clone, Default)]
pub struct RuleUsage {
    /// Matches whose guards held.
    pub matches: u64,
    /// Applications that changed the e-graph, or an instruction's uses in the result.
    pub applications: u64,
    pub nodes: u64,
    pub time: Duration,
    /// E-graphs in which the chosen instructions rest on it.
    pub wins: u64,
    /// E-graphs that stopped at a limit, with this rule as the one that added most.
    pub blowups: u64,
}

pub fn usage(optimizer: &Optimizer, function: &Function) -> Usage {
    let mut usage = Usage::default();
    for window in recorded_windows(optimizer, function, &Recorder::ProfiledGraphs) {
        usage.absorb(window.study(optimizer, None, |study| study.usage()));
    }
    usage
}

impl Study<'_> {
    fn usage(&self) -> Usage {
        let creditor = Creditor::new(self);
        let (credit, table) = (creditor.of_result(), self.optimizer.machine().table());
        let rule = |id| Contributor::rule(self.optimizer.rule(id));
        let mut all = BTreeMap::<Contributor, RuleUsage>::new();
        for (&id, &(matches, time)) in self.graph.hooks.profile.iter().flatten() {
            let usage = all.entry(rule(id)).or_default();
            (usage.matches, usage.time) = (usage.matches + matches, usage.time + time);
        }
        for step in creditor.replay.steps.keys() {
            all.entry(creditor.contributor(step)).or_default().applications += 1;
        }
        for application in &self.graph.history {
            all.entry(rule(application.rule)).or_default().nodes += application.added.len() as u64;
        }
        for (index, &count) in self.selection.proposals.iter().enumerate() {
            all.entry(rule(RuleId::Proposer(index))).or_default().applications += u64::from(count);
        }
        for (action, tile) in self.selection.tiles.iter() {
            let is_fused = |&goal| fusion::is_fused(table, &self.selection, goal, action);
            if let Tile::Run(instruction, _) = tile
                && self.selection.problem.actions[action].gives.iter().any(is_fused)
            {
                let entry = &table.entries[instruction.entry];
                all.entry(Contributor::instruction(entry)).or_default().matches += 1;
            }
        }
        for entry in credit.tiles.values().filter_map(|tile| tile.fused) {
            all.entry(Contributor::instruction(entry)).or_default().applications += 1;
        }
        for winner in creditor.contributors(&credit) {
            all.entry(winner).or_default().wins = 1;
        }
        if let Some(grower) = self.saturated.grown_by {
            all.entry(rule(grower)).or_default().blowups = 1;
        }
        let owned = |(Contributor { name, group, .. }, usage): (Contributor, RuleUsage)| {
            let matches = usage.matches.max(usage.applications);
            ((name.to_owned(), group.to_owned()), RuleUsage { matches, ..usage })
        };
        Usage(all.into_iter().map(owned).collect())
    }
}

impl Usage {
    pub fn absorb(&mut self, other: Usage) {
        for (name, more) in other.0 {
            let rule = self.0.entry(name).or_default();
            rule.matches += more.matches;
            rule.applications += more.applications;
            rule.nodes += more.nodes;
            rule.time += more.time;
            rule.wins += more.wins;
            rule.blowups += more.blowups;
        }
    }
}
