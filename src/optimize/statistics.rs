//! What the report says of saturation and extraction, summed over windows and then over regions.

use std::collections::{BTreeMap, BTreeSet};

use super::passes::Saturated;
use super::{fusion, rule_list};
use crate::machine::rules::Library;
use crate::machine::table::Table;
use crate::optimize::egraph::RuleId;
use crate::optimize::report::{Enumeration, FunctionReport, SaturationLimit, Stop};
use crate::optimize::select::{Selection, Tile};
use crate::solve::extract::Solution;

/// The figures of one plan's windows.
#[derive(Default)]
pub struct Statistics {
    /// How often each rule and searcher changed an e-graph, or proposed an instruction.
    pub applications: BTreeMap<RuleId, u32>,
    pub search: Option<Enumeration>,
    folds: u32,
    /// The entry of each chosen instruction that covers several operations.
    fused: Vec<usize>,
    classes: u64,
    nodes: u64,
    rounds: u32,
    stop: Stop,
    limits: BTreeSet<SaturationLimit>,
    /// The rule that added most to the last e-graph that stopped at a limit.
    grown_by: Option<RuleId>,
    extracted: u64,
    lower_bound: u64,
}

impl Statistics {
    pub fn add(
        &mut self,
        table: &Table,
        saturated: &Saturated,
        selection: &Selection,
        solution: &Solution,
    ) {
        let graph = &saturated.imported.graph;
        for application in &graph.history {
            *self.applications.entry(application.rule).or_default() += 1;
        }
        for (index, &count) in selection.proposals.iter().enumerate().filter(|each| *each.1 > 0) {
            *self.applications.entry(RuleId::Proposer(index)).or_default() += count;
        }
        // An assumption is a constant too, but no output reads it.
        let is_reached = |id| saturated.snapshot.number(graph.egraph.find(id)).is_some();
        self.folds += graph.folds.iter().filter(|fold| is_reached(fold.class)).count() as u32;
        let chosen = solution.chosen.iter().filter_map(|(goal, &action)| Some((goal, action?)));
        let fused =
            chosen.filter(|&(goal, action)| fusion::is_fused(table, selection, goal, action));
        for action in fused.map(|(_, action)| action).collect::<BTreeSet<_>>() {
            if let Tile::Run(instruction, _) = &selection.tiles[action] {
                self.fused.push(instruction.entry);
            }
        }
        if let Some(more) = &saturated.enumeration {
            self.search.get_or_insert_default().absorb(more);
        }
        self.classes += graph.egraph.number_of_classes() as u64;
        self.nodes += graph.egraph.total_number_of_nodes() as u64;
        self.rounds = self.rounds.max(graph.round);
        self.stop = self.stop.then(saturated.stop);
        self.limits.extend(&graph.limits);
        self.grown_by = saturated.grown_by.or(self.grown_by);
        self.extracted += solution.cost;
        self.lower_bound += solution.lower_bound;
    }

    /// Adds the figures to those of the function's other regions.
    pub fn add_to(&self, library: &Library, report: &mut FunctionReport) {
        let name = |id| rule_list::get(library, id).name.to_owned();
        for (&id, count) in &self.applications {
            *report.rules.entry(name(id)).or_default() += count;
        }
        report.folds += self.folds;
        for &entry in &self.fused {
            *report.fused.entry(library.table.entries[entry].mnemonic().to_owned()).or_default() +=
                1;
        }
        if let Some(more) = &self.search {
            report.search.get_or_insert_default().absorb(more);
        }
        let total = &mut report.egraph;
        total.classes += self.classes;
        total.nodes += self.nodes;
        total.rounds = total.rounds.max(self.rounds);
        total.stop = total.stop.then(self.stop);
        total.limits.extend(&self.limits);
        if self.stop.is_limit() {
            total.grown_by = self.grown_by.map(name);
        }
        total.extracted += self.extracted;
        total.lower_bound += self.lower_bound;
        total.optimal = total.extracted == total.lower_bound;
    }
}
