//! Applies rules and searchers in rounds, until nothing changes or the budget is spent.
//!
//! A round searches only near what the last one changed. If that finds nothing, it goes on to the
//! rest of the e-graph, and only if that finds nothing either is the e-graph saturated.
//!
//! If a limit ends the rounds, a few more apply only the rules that simplify, so that what the last
//! one built can still meet its equals.
//!
//! Truth tables are added when the rounds stop, outside the budget: each round would change most of
//! them. If they unite classes and the budget allows, the rounds go on.

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::changes::{Changes, Seen};
use super::graph::{Application, Classes, Graph, Hooks};
use super::matcher::{Match, RuleMatcher};
use super::round::Round;
use super::rule_id::RuleId;
use super::rule_index::{IndexedRule, RuleSet};
use super::searchers::SEARCHERS;
use super::snapshot::Snapshot;
use super::{guards, nans};
use crate::ir::Op;
use crate::machine::expr::{Dimensions, Expr};
use crate::machine::rules::RuleKind;
use crate::optimize::report::{SaturationLimit, Stop};

/// Lowering is outside the budget, but a user's lowering rules may still never end.
const LOWERING: Budget =
    Budget { rounds: 24, nodes: 50_000, matches: 50_000, simplifying_rounds: 0 };

/// How many nodes the simplifying rounds may add, beyond the budget.
const SIMPLIFYING_NODES: usize = 40;

/// The limits of one saturation. They count work, so the result is the same on any machine.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub rounds: u32,
    /// How many nodes may be added after lowering.
    pub nodes: usize,
    /// How many matches one rule may have in one pass.
    pub matches: usize,
    /// How many rounds of simplifying rules follow, if a limit is reached.
    pub simplifying_rounds: u32,
}

/// Lowers, so that selection can succeed whatever the budget, and then saturates. Each limit that
/// is reached on the way is put in [`Graph::limits`].
pub fn saturate(graph: &mut Graph, roots: &[Id], rules: &RuleSet, budget: Budget) -> Stop {
    let (seen, applied, capped) = Default::default();
    let mut runner = Runner { roots, rules, seen, applied, capped };
    if runner.run(graph, LOWERING, Phase::Lowering).is_limit() {
        graph.limits.insert(SaturationLimit::Lowering);
    }
    runner.seen = Seen::default();
    let stop = runner.rewrite(graph, budget);
    graph.limits.extend(match stop {
        Stop::RoundLimit => Some(SaturationLimit::Rounds),
        Stop::NodeLimit => Some(SaturationLimit::Nodes),
        Stop::Saturated | Stop::NotRun => None,
    });
    let (rounds, nodes, limits) = (graph.round, graph.size(), &graph.limits);
    log::debug!("{stop} after {rounds} rounds, with {nodes} nodes; limits reached: {limits:?}");
    stop
}

/// The classes of a rule's variables.
type Subst = SmallVec<[Id; 4]>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// Only the rules that selection relies on.
    Lowering,
    Rewriting,
    /// Only those and the rules that make terms smaller, which tidy up after the last round.
    Simplifying,
    /// Only the closing searchers, and the rules on the truth tables that they add.
    Closing,
}

/// One search of a snapshot, whose matches are then applied.
#[derive(Clone, Copy)]
struct Pass<'a> {
    snapshot: &'a Snapshot,
    changes: &'a Changes,
    phase: Phase,
    /// Whether it searches what the round's first pass skipped.
    is_remainder: bool,
    node_limit: usize,
    match_limit: usize,
}

/// A match whose guards hold.
struct Admitted {
    rule: usize,
    class: Id,
    bindings: Subst,
    dimensions: Dimensions,
    growth: i8,
}

struct Runner<'a> {
    roots: &'a [Id],
    rules: &'a RuleSet<'a>,
    seen: Seen,
    applied: FxHashSet<(usize, Id, Subst)>,
    /// The rules whose search was cut short by the limit on matches, and has not been made up for.
    capped: FxHashSet<usize>,
}

impl Runner<'_> {
    /// Runs rounds and closes them, for as long as closing gives the rules something new.
    fn rewrite(&mut self, graph: &mut Graph, mut budget: Budget) -> Stop {
        loop {
            let (size, round) = (graph.size(), graph.round);
            let stop = self.run(graph, budget, Phase::Rewriting);
            if stop.is_limit() {
                let (rounds, nodes) = (budget.simplifying_rounds, SIMPLIFYING_NODES);
                self.run(graph, Budget { rounds, nodes, ..budget }, Phase::Simplifying);
            }
            budget.nodes = budget.nodes.saturating_sub(graph.size() - size);
            if !self.close(graph, budget.matches) || stop != Stop::Saturated {
                return stop;
            }
            budget.rounds = budget.rounds.saturating_sub(graph.round - round);
        }
    }

    /// A round of the closing phase. True if it did more than add truth tables to classes.
    fn close(&mut self, graph: &mut Graph, match_limit: usize) -> bool {
        if graph.hooks.is_past(graph.round) {
            return false;
        }
        let (phase, node_limit, before) = (Phase::Closing, usize::MAX, graph.history.len());
        let snapshot = &Snapshot::of(graph, self.roots);
        let changes = &Changes::everything(snapshot);
        let pass = Pass { snapshot, changes, phase, is_remainder: false, node_limit, match_limit };
        graph.round += 1;
        self.run_searchers(graph, pass);
        if graph.history.len() == before {
            graph.round -= 1;
            return false;
        }
        graph.rebuild();
        let new_table = |graph: &Graph, application: &Application| {
            graph.egraph.nodes()[application.added.clone()].first()?.table()
        };
        let mut tables = graph.history[before..].iter().filter_map(|each| new_table(graph, each));
        if tables.any(|table| self.rules.rule_index.table_readers.has_rule(table)) {
            let snapshot = &Snapshot::of(graph, self.roots);
            let changes = &Changes::everything(snapshot);
            self.pass(graph, Pass { snapshot, changes, ..pass });
        }
        graph.history[before..].iter().any(|each| new_table(graph, each).is_none())
    }

    fn run(&mut self, graph: &mut Graph, budget: Budget, phase: Phase) -> Stop {
        let (node_limit, match_limit) = (graph.size() + budget.nodes, budget.matches);
        for _ in 0..budget.rounds {
            if graph.hooks.is_past(graph.round) {
                break;
            }
            let snapshot = &Snapshot::of(graph, self.roots);
            let changes = &self.seen.update(snapshot, graph.size());
            let before = graph.history.len();
            let is_unchanged = |graph: &Graph| graph.history.len() == before;
            graph.round += 1;
            let pass =
                Pass { snapshot, changes, phase, is_remainder: false, node_limit, match_limit };
            self.pass(graph, pass);
            // Rewriting runs the lowering rules too, so its remainder covers theirs.
            if phase == Phase::Rewriting && is_unchanged(graph) && graph.size() < node_limit {
                self.pass(graph, Pass { is_remainder: true, ..pass });
            }
            let (round, changes) = (graph.round, graph.history.len() - before);
            log::trace!("{phase:?}, round {round}: {changes} changes, {} nodes", graph.size());
            graph.round -= u32::from(is_unchanged(graph));
            if graph.size() >= node_limit {
                return Stop::NodeLimit;
            }
            if is_unchanged(graph) && (phase != Phase::Rewriting || self.capped.is_empty()) {
                return Stop::Saturated;
            }
        }
        Stop::RoundLimit
    }

    fn pass(&mut self, graph: &mut Graph, pass: Pass) {
        let mut hooks = std::mem::take(&mut graph.hooks);
        let mut matches = self.search(graph, &mut hooks, pass);
        graph.hooks = hooks;
        if !self.capped.is_empty() {
            graph.limits.insert(SaturationLimit::Matches);
        }
        // When the budget ends within a round, the rules that grow terms the most miss out, and of
        // their matches those farthest from the roots.
        let rank = |found: &Admitted| match self.rules.rules[found.rule].kind {
            RuleKind::Lowering => i8::MIN,
            _ => found.growth,
        };
        matches.sort_by_key(rank);
        let (plain, growing) = matches.split_at(matches.partition_point(|it| rank(it) <= 0));
        self.apply(graph, plain, pass.node_limit);
        if pass.phase == Phase::Rewriting {
            self.run_searchers(graph, pass);
        }
        self.apply(graph, growing, pass.node_limit);
        graph.rebuild();
    }

    fn apply(&self, graph: &mut Graph, matches: &[Admitted], node_limit: usize) {
        for &Admitted { rule: index, class, ref bindings, dimensions, .. } in matches {
            let rule = &self.rules.rules[index];
            if graph.size() < node_limit || rule.right.operands.is_empty() {
                log::trace!("`{}` matches v{class}", rule.name);
                graph.equate(RuleId::Written(index), class, (bindings, dimensions), |graph| {
                    instantiate(&rule.right, graph, bindings, &dimensions)
                });
            }
        }
    }

    fn run_searchers(&self, graph: &mut Graph, pass: Pass) {
        let Pass { snapshot, node_limit, .. } = pass;
        let all_changed = pass.is_remainder.then(|| vec![0; snapshot.classes.len()]);
        let distances = all_changed.as_deref().unwrap_or(&pass.changes.distances);
        let (simplest, index) = (&snapshot.simplest(), self.rules.rule_index);
        let (is_quick, table_readers) = (index.is_quick, &index.table_readers);
        let round = Round { snapshot, simplest, distances, node_limit, is_quick, table_readers };
        for (position, searcher) in SEARCHERS.iter().enumerate() {
            if index.has_searcher[position] && searcher.is_closing == (pass.phase == Phase::Closing)
            {
                let (id, start) = (RuleId::Searcher(position), graph.hooks.start());
                (searcher.search)(&round, graph, id);
                graph.hooks.charge(id, 0, start);
            }
        }
    }

    fn search(&mut self, graph: &Graph, hooks: &mut Hooks, pass: Pass) -> Vec<Admitted> {
        let (set, Pass { snapshot, changes, match_limit, .. }) = (self.rules, pass);
        let capped =
            if pass.is_remainder { std::mem::take(&mut self.capped) } else { <_>::default() };
        // Away from any change a pattern has no new match. But an old match may have come due, if
        // its guard looks elsewhere in the e-graph or if the limit on matches hid it.
        let is_due = |candidate: &IndexedRule, distance: u8| match pass.is_remainder {
            false => distance <= candidate.depth,
            true => {
                distance > candidate.depth && candidate.looks_elsewhere
                    || capped.contains(&candidate.rule)
            }
        };
        let (mut matches, present) = (Vec::new(), graph.egraph.analysis.ops);
        let mut counts = vec![0u32; set.rules.len()];
        for (number, class) in snapshot.classes.iter().enumerate() {
            let members = snapshot.members(number).iter().zip(snapshot.member_numbers(number));
            let members = members.map(|(member, at)| (Some(*member), changes.depth(at, member)));
            let whole = (None, changes.distances[number].min(1));
            for (member, distance) in members.chain(class.known.constant.is_none().then_some(whole))
            {
                // A rule on a truth table runs in the round that adds the table, and in no other.
                if member.is_some_and(|it| it.op == Op::Bitop3) != (pass.phase == Phase::Closing) {
                    continue;
                }
                for candidate in set.candidates(snapshot, present, class.known.ty, member) {
                    let (index, rule) = (candidate.rule, &set.rules[candidate.rule]);
                    let is_rewrite = candidate.kind == RuleKind::Rewrite;
                    if is_rewrite && pass.phase == Phase::Lowering
                        || is_rewrite && pass.phase == Phase::Simplifying && candidate.growth >= 0
                        || !is_due(candidate, distance)
                        || counts[index] as usize >= match_limit
                        || is_rewrite && graph.has_shared_nan && nans::moves_nans(rule)
                    {
                        continue;
                    }
                    let (start, before) = (hooks.start(), counts[index]);
                    let found = &mut |found: &Match| {
                        let mut dimensions = found.dimensions;
                        if rule.complete(&mut dimensions) {
                            let classes = found.classes[..rule.variables.len()].iter();
                            let bindings: Subst =
                                classes.map(|&n| snapshot[n as usize].id).collect();
                            let holds = |guard| guards::holds(guard, graph, &bindings, &dimensions);
                            if rule.guards.iter().all(holds)
                                && set.is_checked(index, &dimensions)
                                && self.applied.insert((
                                    index,
                                    class.id,
                                    Subst::from_slice(&bindings),
                                ))
                            {
                                let (class, growth) = (class.id, candidate.growth);
                                matches.push(Admitted {
                                    rule: index,
                                    class,
                                    bindings,
                                    dimensions,
                                    growth,
                                });
                                counts[index] += 1;
                            }
                        }
                        (counts[index] as usize) < match_limit
                    };
                    RuleMatcher { snapshot, found, steps: 0 }.search(&rule.left, number, member);
                    if counts[index] as usize >= match_limit {
                        log::debug!("`{}` reached the limit of {match_limit} matches", rule.name);
                        self.capped.insert(index);
                    }
                    hooks.charge(RuleId::Written(index), (counts[index] - before) as usize, start);
                }
            }
        }
        matches
    }
}

pub(super) fn instantiate(
    expr: &Expr,
    graph: &mut Graph,
    bindings: &[Id],
    dimensions: &Dimensions,
) -> Option<Id> {
    let mut classes = Classes { graph, bindings };
    let built = expr.fold(dimensions, &mut classes)?;
    Some(classes.class(built))
}
