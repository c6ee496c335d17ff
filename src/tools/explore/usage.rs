//! What the rules do in a function, in a form that adds up over many.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::derivation::Provenance;
use super::diagram::{Card, CardRow, Diagram};
use super::study::{Study, recorded_windows};
use crate::ir::Function;
use crate::machine::table::Entry;
use crate::optimize::{Optimizer, Recorder, select};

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
    for window in recorded_windows(optimizer, function, &Recorder::ProfiledGraphs) {
        usage.absorb(window.study(optimizer, None, |study| study.usage()));
    }
    usage
}

impl Study<'_> {
    fn usage(&self) -> Usage {
        let (history, provenance) = (&self.graph.history, Provenance::new(self));
        let name = |rule| self.optimizer.rule(rule).name.to_owned();
        let winning = provenance.of_result();
        let mut usage = Usage::default();
        for (&rule, &(matches, time)) in self.graph.hooks.profile.iter().flatten() {
            if !time.is_zero() {
                usage.rules.insert(name(rule), RuleUsage { matches, time, ..RuleUsage::default() });
            }
        }
        for (index, application) in history.iter().enumerate() {
            let wins = u64::from(winning.contains(&index));
            let rule = usage.rules.entry(name(application.rule)).or_default();
            rule.applications += 1;
            rule.matches = rule.matches.max(rule.applications);
            rule.nodes += application.added.len() as u64;
            rule.wins |= wins;
            for premise in provenance.premises(index) {
                let pair = (name(history[premise].rule), name(application.rule));
                let feed = usage.feeds.entry(pair).or_default();
                feed.count += 1;
                feed.wins |= wins;
            }
        }
        // These searchers propose instructions, and so leave nothing in the history.
        for (searcher, &count) in select::SEARCHERS.iter().zip(&self.selection.proposals) {
            let is_its = |entry: &Entry| entry.searcher.as_deref() == Some(searcher.name);
            let (matches, wins) = (count.into(), self.has_chosen(&is_its).into());
            let own = RuleUsage { matches, applications: matches, wins, ..RuleUsage::default() };
            usage.rules.insert(searcher.name.to_owned(), own);
        }
        if let Some(grower) = usage.rules.values_mut().max_by_key(|rule| rule.nodes) {
            grower.blowups = self.saturated.stop.is_limit().into();
        }
        usage
    }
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

/// A card for each rule, with a row for each rule that it feeds.
pub fn feed_diagram(feeds: &[(&(String, String), &Feed)]) -> Diagram {
    let names: BTreeSet<&String> = feeds.iter().flat_map(|((from, to), _)| [from, to]).collect();
    let card = |&name: &&String| {
        let rows =
            feeds.iter().filter(|((from, _), _)| from == name).map(|((_, to), feed)| CardRow {
                text: format!("feeds {} times, wins {}", feed.count, feed.wins),
                is_strong: feed.wins > 0,
                targets: names.iter().position(|&each| each == to).into_iter().collect(),
            });
        Card { title: name.clone(), rows: rows.collect() }
    };
    Diagram(names.iter().map(card).collect())
}
