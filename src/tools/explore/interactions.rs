//! How rules bear on each other: one makes what another matches, or takes a win that another
//! would have had.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::EntityRef;

use super::credit::{Contributor, ContributorKind, Credit, Creditor};
use super::diagram::{Card, CardRow, Diagram};
use super::study::recorded_windows;
use crate::ir::Function;
use crate::optimize::{Optimizer, Recorder};
use crate::solve::extract::{self, GoalId};

/// How often extraction is repeated to find a result that does without one rule.
const MAX_EXTRACTIONS: usize = 3;

/// A name and its group.
pub type RuleName = (String, String);

pub type RulePair<'a> = (&'a (RuleName, RuleName), &'a Interaction);

/// By the first rule and the second.
#[derive(Default)]
pub struct RulePairs(pub BTreeMap<(RuleName, RuleName), Interaction>);

#[derive(Clone, Copy, Default)]
pub struct Interaction {
    /// How often the second matched what the first made.
    pub feeds: u64,
    /// E-graphs whose result rests on that.
    pub wins_together: u64,
    /// E-graphs whose result rests on the first, and would rest on the second without it.
    pub wins_taken: u64,
}

pub fn interactions(optimizer: &Optimizer, function: &Function) -> RulePairs {
    let mut pairs = RulePairs::default();
    for window in recorded_windows(optimizer, function, &Recorder::RedundantRules) {
        pairs.absorb(window.study(optimizer, None, |study| Creditor::new(study).interactions()));
    }
    pairs
}

impl<'a> Creditor<'a> {
    fn interactions(&self) -> RulePairs {
        let (replay, credit) = (&self.replay, self.of_result());
        let mut pairs = BTreeMap::<(Contributor, Contributor), Interaction>::new();
        let mut feed = |first, second, wins: bool| {
            let pair = pairs.entry((self.contributor(first), second)).or_default();
            pair.feeds += 1;
            pair.wins_together |= u64::from(wins);
        };
        for (id, step) in replay.steps.iter() {
            let mut feeders = replay.premises(step);
            feeders.extend(replay.makers(&step.matched));
            for first in feeders {
                let wins = [first, id].iter().all(|each| credit.steps.contains(each));
                feed(first, self.contributor(id), wins);
            }
        }
        for tile in credit.tiles.values() {
            for second in tile.selectors() {
                tile.steps.iter().for_each(|&first| feed(first, second, true));
            }
        }
        let winners = self.contributors(&credit);
        let taken = self.forestalled(&credit).into_iter().chain(self.outbid(&credit, &winners));
        for pair in taken.filter(|(_, loser)| !winners.contains(loser)) {
            pairs.entry(pair).or_default().wins_taken = 1;
        }
        let owned = |it: Contributor| (it.name.to_owned(), it.group.to_owned());
        RulePairs(pairs.into_iter().map(|((a, b), it)| ((owned(a), owned(b)), it)).collect())
    }

    /// The pairs in which the second rule found an equality of the result without the first's help,
    /// but found it later.
    fn forestalled(&self, credit: &Credit) -> Vec<(Contributor<'a>, Contributor<'a>)> {
        let (replay, mut pairs) = (&self.replay, Vec::new());
        for late in &replay.redundant {
            let mut path = BTreeSet::new();
            replay.closure.explain(&[(late.from, late.to)], |step| _ = path.insert(step));
            // A rule that undoes a step has the same two sides, but starts from the newer one.
            let starts_there = path.iter().any(|&step| replay.steps[step].from == late.from);
            if starts_there && path.is_subset(&credit.steps) {
                let (own, loser) =
                    (replay.premises(late), Contributor::of_step(self.study.optimizer, late));
                let own = replay.with_premises(own);
                pairs.extend(path.difference(&own).map(|&step| (self.contributor(step), loser)));
            }
        }
        pairs
    }

    /// The pairs in which the second rule leads to the runner-up, once the instructions that rest
    /// on the first are ruled out.
    fn outbid(
        &self,
        credit: &Credit<'a>,
        winners: &BTreeSet<Contributor<'a>>,
    ) -> Vec<(Contributor<'a>, Contributor<'a>)> {
        let is_rewrite = |it: &&Contributor| {
            matches!(it.kind, ContributorKind::Rule | ContributorKind::Searcher)
        };
        let mut pairs = Vec::new();
        for &winner in winners.iter().filter(is_rewrite) {
            let Some(without) = self.runner_up(credit, winner) else { continue };
            let losers = self.contributors(&without);
            pairs.extend(losers.iter().filter(is_rewrite).map(|&loser| (winner, loser)));
        }
        pairs
    }

    fn runner_up(&self, credit: &Credit<'a>, winner: Contributor) -> Option<Credit<'a>> {
        let mut problem = self.study.selection.problem.clone();
        let impossible = GoalId::new(problem.goals);
        problem.goals += 1;
        // What was chosen elsewhere is free, so that it stays as it is.
        credit.tiles.keys().for_each(|&action| problem.actions[action].cost = 0);
        let mut latest = None;
        for extractions in 0..=MAX_EXTRACTIONS {
            let tiles = latest.as_ref().unwrap_or(credit).tiles.iter();
            let resting = tiles.filter(|(_, tile)| self.rests_on(tile, |it| it == winner));
            let resting: Vec<_> = resting.map(|(&action, _)| action).collect();
            if resting.is_empty() || extractions == MAX_EXTRACTIONS {
                return latest.filter(|_| resting.is_empty());
            }
            resting.into_iter().for_each(|action| problem.actions[action].needs.push(impossible));
            latest = Some(self.of(&extract::solve(&problem, 0)?));
        }
        None
    }
}

impl RulePairs {
    pub fn absorb(&mut self, other: RulePairs) {
        for (pair, more) in other.0 {
            let sum = self.0.entry(pair).or_default();
            sum.feeds += more.feeds;
            sum.wins_together += more.wins_together;
            sum.wins_taken += more.wins_taken;
        }
    }
}

/// A card for each rule, with a row for each rule that it feeds or takes wins from.
pub fn interaction_diagram(pairs: &[RulePair]) -> Diagram {
    let names: BTreeSet<&RuleName> = pairs.iter().flat_map(|((from, to), _)| [from, to]).collect();
    let card = |&name: &&RuleName| {
        let mut rows = Vec::new();
        for ((_, to), it) in pairs.iter().filter(|((from, _), _)| from == name) {
            let mut row = |text, is_strong| {
                let targets = names.iter().position(|&each| each == to).into_iter().collect();
                rows.push(CardRow { text, is_strong, targets });
            };
            if it.feeds > 0 {
                row(
                    format!("feeds {} times, wins {}", it.feeds, it.wins_together),
                    it.wins_together > 0,
                );
            }
            if it.wins_taken > 0 {
                row(format!("takes the win {} times", it.wins_taken), false);
            }
        }
        Card { title: name.0.clone(), rows }
    };
    Diagram(names.iter().map(card).collect())
}
