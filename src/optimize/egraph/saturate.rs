//! Applies rules and searchers in rounds, until nothing changes or the budget is spent.

use std::hash::BuildHasher;

use egg::Id;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::analysis::ClassData;
use super::graph::{Classes, Graph, Hooks};
use super::matcher::{Match, RuleMatcher};
use super::rule_index::RuleSet;
use super::snapshot::{FrozenNode, Snapshot};
use super::{demanded, guards, nans, sums};
use crate::machine::expr::{Dimensions, Expr};
use crate::machine::rules::RuleKind;

/// Lowering is outside the budget, but a user's lowering rules may still never end.
const LOWERING: Budget = Budget { rounds: 24, nodes: 50_000, matches: 50_000 };

/// What no finite pattern can say. A searcher is listed, switched and counted like a rule.
pub struct Searcher {
    pub name: &'static str,
    pub summary: &'static str,
    search: fn(&Round, &mut Graph, usize),
}

/// The group of all searchers, for switching them off.
pub const SEARCHER_GROUP: &str = "searchers";

pub const SEARCHERS: [Searcher; 2] = [
    Searcher {
        name: "demanded-bits",
        summary: "simplifies an operand on the bits that its user reads",
        search: demanded::search,
    },
    Searcher {
        name: "sums",
        summary: "regroups sums by way of their normal form",
        search: sums::search,
    },
];

/// What a searcher sees.
pub(super) struct Round<'a> {
    pub snapshot: &'a Snapshot,
    pub simplest: &'a [(u32, Option<FrozenNode>)],
    /// For each class, how many operands down the nearest change since the last round is.
    pub distances: &'a [u8],
    /// The size at which to stop adding nodes.
    pub node_limit: usize,
    /// Whether the level is the quick one.
    pub is_quick: bool,
}

/// The limits of one saturation. They count work, so the result is the same on any machine.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub rounds: u32,
    /// How many nodes may be added after lowering.
    pub nodes: usize,
    /// How many matches one rule may have in one round.
    pub matches: usize,
}

/// Why saturation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    Saturated,
    RoundLimit,
    NodeLimit,
}

impl Stop {
    pub fn name(self) -> &'static str {
        ["saturated", "round-limit", "node-limit"][self as usize]
    }
}

/// Lowers, so that selection can succeed whatever the budget, and then saturates.
pub fn saturate(graph: &mut Graph, roots: &[Id], rules: &RuleSet, budget: Budget) -> Stop {
    let mut runner = Runner { roots, rules, seen: Vec::new(), applied: FxHashSet::default() };
    runner.run(graph, LOWERING, true);
    runner.seen.clear();
    runner.run(graph, budget, false)
}

type Subst = SmallVec<[Id; 4]>;

struct Runner<'a> {
    roots: &'a [Id],
    rules: &'a RuleSet<'a>,
    /// For each id, a hash of its class's members, and its knowledge, when it was last searched.
    seen: Vec<Option<(u64, ClassData)>>,
    applied: FxHashSet<(usize, Id, Subst)>,
}

impl Runner<'_> {
    fn run(&mut self, graph: &mut Graph, budget: Budget, is_lowering: bool) -> Stop {
        let node_limit = graph.size() + budget.nodes;
        for _ in 0..budget.rounds {
            if graph.hooks.last_round.is_some_and(|last| graph.round >= last) {
                break;
            }
            let snapshot = Snapshot::of(graph, self.roots);
            let distances = self.distances(graph, &snapshot);
            let changes = graph.history.len();
            let mut hooks = std::mem::take(&mut graph.hooks);
            let mut matches =
                self.search(graph, &mut hooks, &snapshot, &distances, budget, is_lowering);
            graph.hooks = hooks;
            graph.round += 1;
            if !is_lowering {
                let simplest = &snapshot.simplest();
                let (snapshot, distances) = (&snapshot, &distances[..]);
                let is_quick = self.rules.rule_index.level < 2;
                let round = Round { snapshot, simplest, distances, node_limit, is_quick };
                for (index, searcher) in (self.rules.rules.len()..).zip(&SEARCHERS) {
                    if self.rules.rule_index.is_enabled[index] {
                        let start = graph.hooks.start();
                        (searcher.search)(&round, graph, index);
                        graph.hooks.charge(index, 0, start);
                    }
                }
            }
            // When the budget ends within a round, it is the rules that grow terms that miss out.
            matches.sort_by_key(|(index, ..)| {
                let rule = &self.rules.rules[*index];
                !rule.right.operands.is_empty() && rule.kind != RuleKind::Lowering
            });
            for (index, class, bindings, dimensions) in matches {
                let right = &self.rules.rules[index].right;
                if graph.size() < node_limit || right.operands.is_empty() {
                    graph.equate(index, class, (&bindings, dimensions), |graph| {
                        instantiate(right, graph, &bindings, &dimensions)
                    });
                }
            }
            graph.rebuild();
            if graph.history.len() == changes {
                graph.round -= 1;
                return if graph.size() < node_limit { Stop::Saturated } else { Stop::NodeLimit };
            }
            if graph.size() >= node_limit {
                return Stop::NodeLimit;
            }
        }
        Stop::RoundLimit
    }

    /// A pattern can only match anew where a class within its depth has changed.
    fn distances(&mut self, graph: &Graph, snapshot: &Snapshot) -> Vec<u8> {
        const PASSES: usize = 4;
        self.seen.resize(graph.size(), None);
        let mut distances: Vec<u8> = (snapshot.classes.iter().enumerate())
            .map(|(number, class)| {
                // A union may change a member's operands and nothing else.
                let hash = |member: &FrozenNode| {
                    let id = |index| snapshot[member.operand(index)].id;
                    let ids = [0, 1, 2].map(|i| (i < member.op.arity()).then(|| id(i)));
                    FxBuildHasher.hash_one((member.op, ids))
                };
                let members = snapshot.members(number).iter().map(hash).fold(0, u64::wrapping_add);
                let now = Some((members, class.known));
                let before = std::mem::replace(&mut self.seen[usize::from(class.id)], now);
                if before == now { PASSES as u8 + 1 } else { 0 }
            })
            .collect();
        for _ in 0..PASSES {
            for class in (0..distances.len()).rev() {
                let operands = snapshot.members(class).iter().flat_map(FrozenNode::operands);
                let nearest = operands.map(|operand| distances[operand] + 1).min();
                distances[class] = distances[class].min(nearest.unwrap_or(u8::MAX));
            }
        }
        distances
    }

    fn search(
        &mut self,
        graph: &Graph,
        hooks: &mut Hooks,
        snapshot: &Snapshot,
        distances: &[u8],
        budget: Budget,
        is_lowering: bool,
    ) -> Vec<(usize, Id, Subst, Dimensions)> {
        let set = self.rules;
        let mut matches = Vec::new();
        let mut counts = vec![0u32; set.rules.len()];
        for (number, class) in snapshot.classes.iter().enumerate().rev() {
            let whole = class.known.constant.is_none().then_some(None);
            for member in snapshot.members(number).iter().copied().map(Some).chain(whole) {
                let below =
                    member.iter().flat_map(FrozenNode::operands).map(|each| distances[each] + 1);
                let distance = if distances[number] == 0 { 0 } else { below.min().unwrap_or(1) };
                for candidate in set.candidates(snapshot, class.known.ty, member) {
                    let (index, rule) = (candidate.rule, &set.rules[candidate.rule]);
                    let is_due = candidate.kind == RuleKind::Lowering
                        || candidate.kind == RuleKind::Rewrite && !is_lowering;
                    if !is_due
                        || distance > candidate.depth
                        || counts[index] as usize >= budget.matches
                    {
                        continue;
                    }
                    if graph.has_shared_nan
                        && candidate.kind == RuleKind::Rewrite
                        && nans::moves_nans(rule)
                    {
                        continue;
                    }
                    let (start, before) = (hooks.start(), counts[index]);
                    let found = &mut |found: &Match| {
                        let mut dimensions = found.dimensions;
                        if rule.complete(&mut dimensions) {
                            let classes = found.classes[..rule.variables.len()].iter();
                            let ids: Subst = classes.map(|&n| snapshot[n as usize].id).collect();
                            let holds = |guard| guards::holds(guard, graph, &ids, &dimensions);
                            if rule.guards.iter().all(holds)
                                && set.is_checked(index, &dimensions)
                                && self.applied.insert((index, class.id, ids.clone()))
                            {
                                matches.push((index, class.id, ids, dimensions));
                                counts[index] += 1;
                            }
                        }
                        (counts[index] as usize) < budget.matches
                    };
                    RuleMatcher { snapshot, found }.search(&rule.left, number, member);
                    hooks.charge(index, (counts[index] - before) as usize, start);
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
