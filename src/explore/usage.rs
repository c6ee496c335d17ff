//! What the rules do in a function, in a form that adds up over many.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::derivation::Provenance;
use super::diagram::{Card, Diagram, Row};
use super::parts;
use crate::egraph::{Probe, Stop};
use crate::ir::Function;
use crate::optimize::Optimizer;
use crate::report::Status;
use crate::select::{self, Choice};

#[derive(Default)]
pub struct Usage {
    pub rules: BTreeMap<String, RuleUsage>,
    /// By the rule that made a node, and the rule that matched it.
    pub feeds: BTreeMap<(String, String), Feed>,
}

#[derive(Clone, Default)]
pub struct RuleUsage {
    /// Matches whose guards held.
    pub matches: u64,
    /// Applications that changed the e-graph.
    pub applications: u64,
    pub nodes: u64,
    pub time: Duration,
    /// E-graphs in which the chosen instructions rest on it.
    pub wins: u64,
    /// E-graphs that stopped at a limit, with this rule as the one that added most.
    pub blowups: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Feed {
    pub count: u64,
    /// E-graphs whose result rests on the second rule matching what the first made, so that
    /// neither would have led to it alone.
    pub wins: u64,
}

pub fn usage(optimizer: &Optimizer, function: &Function) -> Usage {
    let mut usage = Usage::default();
    for part in parts(optimizer, function) {
        part.study(optimizer, Probe::profiling(), |study| {
            let (history, provenance) = (&study.graph.history, Provenance::new(study));
            let name = |rule: usize| optimizer.rule_name(rule).to_owned();
            let winning = study
                .solution
                .as_ref()
                .map(|each| provenance.of_solution(each))
                .unwrap_or_default();
            let mut own = Usage::default();
            for (rule, &(matches, time)) in study.graph.probe.profile.iter().flatten().enumerate() {
                if !time.is_zero() {
                    own.rules
                        .insert(name(rule), RuleUsage { matches, time, ..RuleUsage::default() });
                }
            }
            for (index, application) in history.iter().enumerate() {
                let (rule, wins) = (
                    own.rules.entry(name(application.rule)).or_default(),
                    winning.contains(&index),
                );
                rule.applications += 1;
                rule.matches = rule.matches.max(rule.applications);
                rule.nodes += application.added.len() as u64;
                rule.wins |= u64::from(wins);
                for premise in provenance.premises(index) {
                    let feed = own
                        .feeds
                        .entry((name(history[premise].rule), name(application.rule)))
                        .or_default();
                    (feed.count, feed.wins) = (feed.count + 1, feed.wins | u64::from(wins));
                }
            }
            let chosen: BTreeSet<_> =
                study.solution.iter().flat_map(|each| each.chosen.iter().flatten()).collect();
            for (searcher, &count) in select::SEARCHERS.iter().zip(&study.selection.proposals) {
                let is_its = |&&action: &&usize| match &study.selection.choices[action] {
                    Choice::Run(each, _) => {
                        optimizer.machine().table().entries[each.entry].searcher.as_deref()
                            == Some(searcher.name)
                    }
                    _ => false,
                };
                let (matches, wins) = (count.into(), chosen.iter().any(is_its).into());
                let usage =
                    RuleUsage { matches, applications: matches, wins, ..RuleUsage::default() };
                own.rules.insert(searcher.name.to_owned(), usage);
            }
            if let Some(grower) = own.rules.values_mut().max_by_key(|rule| rule.nodes) {
                grower.blowups = (study.saturated.stop != Stop::Saturated).into();
            }
            usage.absorb(own);
        });
    }
    usage
}

impl Usage {
    pub fn absorb(&mut self, other: Usage) {
        for (name, more) in other.rules {
            let rule = self.rules.entry(name).or_default();
            rule.matches += more.matches;
            rule.applications += more.applications;
            rule.nodes += more.nodes;
            rule.time += more.time;
            rule.wins += more.wins;
            rule.blowups += more.blowups;
        }
        for (pair, more) in other.feeds {
            let feed = self.feeds.entry(pair).or_default();
            (feed.count, feed.wins) = (feed.count + more.count, feed.wins + more.wins);
        }
    }
}

/// For each rule that changed the function's e-graph, or else each such group, the instructions
/// and weight that are lost without it. `None` means that the function no longer compiles.
pub fn ablate(
    optimizer: &Optimizer,
    function: &Function,
    by_group: bool,
) -> Vec<(String, Option<(i64, i64)>)> {
    let with = optimizer.optimize(function).report;
    let touched =
        optimizer.rule_names().into_iter().filter(|(name, _)| with.rules.contains_key(*name));
    let touched: BTreeSet<&str> =
        touched.map(|(name, group)| if by_group { group } else { name }).collect();
    let without = |name: &str| {
        let without = optimizer.without(name).optimize(function).report;
        let is_whole = without.status == with.status && without.notes.len() <= with.notes.len();
        let more = |a: u64, b: u64| a as i64 - b as i64;
        let lost = (
            more(without.cost.instructions, with.cost.instructions),
            more(without.cost.weight, with.cost.weight),
        );
        (name.to_owned(), is_whole.then_some(lost))
    };
    touched.into_iter().filter(|_| with.status != Status::Failed).map(without).collect()
}

/// A card for each rule, with a row for each rule that it feeds.
pub fn feed_diagram(feeds: &[(&(String, String), &Feed)]) -> Diagram {
    let names: BTreeSet<&String> = feeds.iter().flat_map(|((from, to), _)| [from, to]).collect();
    let card = |&name: &&String| {
        let rows = feeds.iter().filter(|((from, _), _)| from == name).map(|((_, to), feed)| Row {
            text: format!("feeds {} times, wins {}", feed.count, feed.wins),
            is_strong: feed.wins > 0,
            targets: names.iter().position(|&each| each == to).into_iter().collect(),
        });
        Card { title: name.clone(), rows: rows.collect() }
    };
    Diagram(names.iter().map(card).collect())
}
