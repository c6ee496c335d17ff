//! Exact search by core-guided MaxSAT: stratified OLL, with the landmarks as its first cores.
//!
//! The clauses describe only plans that are cheaper than the best known and waste no action, so
//! when they cannot be satisfied the best plan is optimal. Cycles are forbidden as they turn up.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::graph::AndOrGraph;
use super::landmarks::Landmarks;
use super::problem::{ActionId, GoalId};
use crate::solve::sat::{Lit, Solver};

/// Each stratum takes in the penalties down to this fraction of the heaviest one left out.
const STRATUM_RATIO: u64 = 2;

/// Counting this many actions of landmarks takes one from the budget. A problem that cannot pay for
/// its counters would not be settled anyway.
const LITERALS_PER_UNIT: u64 = 2;

/// Looks for plans cheaper than the best, and returns a lower bound on them. `offer` is given sets
/// of actions in which to look for a plan, and answers with the best cost so far.
pub fn search(
    graph: &AndOrGraph,
    landmarks: &Landmarks,
    budget: &mut u64,
    offer: &mut impl FnMut(&[ActionId]) -> u64,
) -> u64 {
    // The actions that the landmarks have paid for in full are often most of an optimal plan.
    let paid = graph.members.iter().copied().filter(|&action| landmarks.remaining[action] == 0);
    let mut upper = offer(&paid.collect::<Vec<_>>());
    let graph = AndOrGraph::new(graph.problem, landmarks.affordable(graph, upper));
    let reached = graph.reached(|_| true);
    if graph.problem.roots.iter().any(|&root| !reached[root]) {
        return upper;
    }
    let is_kept = |action: &&ActionId| graph.members.binary_search(action).is_ok();
    let literals = landmarks.cuts.iter().flat_map(|(cut, _)| cut).filter(is_kept).count() as u64;
    let Some(left) = budget.checked_sub(literals / LITERALS_PER_UNIT) else {
        return landmarks.bound;
    };
    *budget = left;
    let mut search = CoreGuidedSearch::new(&graph, landmarks);
    let mut stratum = search.stratum_below(u64::MAX).unwrap_or(1);
    while search.lower < upper {
        let assumptions = search.assumptions(stratum, upper);
        match search.solver.solve(&assumptions, budget) {
            None => return search.lower,
            Some(false) if search.solver.core().is_empty() => break,
            Some(false) => search.take_core(),
            Some(true) => {
                let taken = |&action: &ActionId| search.solver.value(search.actions[&action]);
                let actions: Vec<ActionId> = graph.members.iter().copied().filter(taken).collect();
                if search.forbid_cycles(&AndOrGraph::new(graph.problem, actions.iter().copied())) {
                    continue;
                }
                upper = offer(&actions);
                if !search.relax_cores() {
                    let Some(next) = search.stratum_below(stratum) else { return search.lower };
                    stratum = next;
                }
            }
        }
    }
    upper
}

/// Every model costs `lower`, plus its penalties, plus its surplus in the unrelaxed cores.
struct CoreGuidedSearch<'a> {
    graph: &'a AndOrGraph<'a>,
    solver: Solver,
    actions: FxHashMap<ActionId, Lit>,
    goals: FxHashMap<GoalId, Lit>,
    lower: u64,
    penalties: Vec<Penalty>,
    /// Cores wait here until no more are found, which keeps the formula small meanwhile.
    unrelaxed: Vec<Counter>,
}

/// A literal that costs something when it is true.
struct Penalty {
    literal: Lit,
    weight: u64,
    /// The counter whose newest output this is.
    counter: Option<Counter>,
}

/// A sequential counter of a core's literals, built one threshold at a time.
struct Counter {
    inputs: Vec<Lit>,
    /// The price of each true input after the first.
    weight: u64,
    /// With `k` rows built, entry `i` is true if `k` of the first `k + i` inputs are.
    row: Vec<Lit>,
}

impl Counter {
    /// Builds the next row and returns its output, unless all inputs are counted.
    fn raise(&mut self, solver: &mut Solver) -> Option<Lit> {
        let skipped = if self.row.is_empty() { 0 } else { self.inputs.len() + 1 - self.row.len() };
        let mut row: Vec<Lit> = Vec::with_capacity(self.inputs.len() - skipped);
        for (i, &input) in self.inputs[skipped..].iter().enumerate() {
            let enough = solver.consequence();
            solver.add([!input, enough].into_iter().chain(self.row.get(i).map(|&fewer| !fewer)));
            if let Some(&earlier) = row.last() {
                solver.add([!earlier, enough]);
            }
            row.push(enough);
        }
        self.row = row;
        self.row.last().copied()
    }
}

impl<'a> CoreGuidedSearch<'a> {
    fn new(graph: &'a AndOrGraph<'a>, landmarks: &Landmarks) -> CoreGuidedSearch<'a> {
        let mut solver = Solver::new();
        let actions = graph.members.iter().map(|&action| (action, solver.variable())).collect();
        let (goals, penalties, unrelaxed) = Default::default();
        let mut search = CoreGuidedSearch {
            graph,
            solver,
            actions,
            goals,
            lower: landmarks.bound,
            penalties,
            unrelaxed,
        };
        for &root in &graph.problem.roots {
            let root = search.goal(root);
            search.solver.add([root]);
        }
        for &action in &graph.members {
            search.encode(action);
            let (literal, weight) = (search.actions[&action], landmarks.remaining[action]);
            search.penalties.push(Penalty { literal, weight, counter: None });
        }
        // Landmarks that differ only in actions ruled out since can share a counter.
        for (cut, weight) in &landmarks.cuts {
            let inputs: Vec<Lit> =
                cut.iter().filter_map(|action| search.actions.get(action)).copied().collect();
            match search.unrelaxed.iter_mut().find(|counter| counter.inputs == inputs) {
                Some(counter) => counter.weight += weight,
                None => {
                    search.solver.add(inputs.iter().copied());
                    search.unrelaxed.push(Counter { inputs, weight: *weight, row: Vec::new() });
                }
            }
        }
        search.relax_cores();
        search
    }

    /// The literal that says a goal is used, which implies that some action gives it.
    fn goal(&mut self, goal: GoalId) -> Lit {
        *self.goals.entry(goal).or_insert_with(|| {
            let used = self.solver.variable();
            self.solver.add(
                self.graph.givers[goal].iter().map(|giver| self.actions[giver]).chain([!used]),
            );
            used
        })
    }

    fn encode(&mut self, index: ActionId) {
        let (graph, taken) = (self.graph, self.actions[&index]);
        let action = graph.action(index);
        for &need in &action.needs {
            let used = self.goal(need);
            self.solver.add([!taken, used]);
            // Cycles of two, such as a copy there and back, are too common to leave until found.
            let comes_first = |giver: &&ActionId| {
                !action.gives.iter().all(|goal| graph.action(**giver).needs.contains(goal))
            };
            let earlier = graph.givers[need].iter().filter(comes_first);
            if earlier.clone().count() < graph.givers[need].len() {
                self.solver.add(earlier.map(|giver| self.actions[giver]).chain([!taken]));
            }
        }
    }

    /// Forbids the penalties that would cost `upper`, and assumes away the stratum's others.
    fn assumptions(&mut self, stratum: u64, upper: u64) -> Vec<Lit> {
        self.penalties.retain(|penalty| {
            let is_too_dear = self.lower + penalty.weight >= upper;
            if is_too_dear {
                self.solver.add([!penalty.literal]);
            }
            penalty.weight > 0 && !is_too_dear
        });
        let heavy = self.penalties.iter().filter(|penalty| penalty.weight >= stratum);
        heavy.map(|penalty| !penalty.literal).collect()
    }

    fn stratum_below(&self, stratum: u64) -> Option<u64> {
        let weights = self.penalties.iter().map(|penalty| penalty.weight);
        let heaviest = weights.filter(|weight| (1..stratum).contains(weight)).max()?;
        Some(heaviest.div_ceil(STRATUM_RATIO))
    }

    fn take_core(&mut self) {
        let inputs = self.solver.core().to_vec();
        let members = self.penalties.iter_mut().filter(|penalty| inputs.contains(&penalty.literal));
        let members: Vec<&mut Penalty> = members.collect();
        let weight = members
            .iter()
            .map(|penalty| penalty.weight)
            .min()
            .expect("a core is made of assumptions");
        for penalty in members {
            penalty.weight -= weight;
            self.unrelaxed.extend(penalty.counter.take());
        }
        self.lower += weight;
        self.solver.add(inputs.iter().copied());
        self.unrelaxed.push(Counter { inputs, weight, row: Vec::new() });
    }

    /// Puts a price on one more true literal in each waiting core. Says whether any was waiting.
    fn relax_cores(&mut self) -> bool {
        let waiting = std::mem::take(&mut self.unrelaxed);
        let any = !waiting.is_empty();
        for mut counter in waiting.into_iter().filter(|counter| counter.inputs.len() > 1) {
            if counter.row.is_empty() {
                counter.raise(&mut self.solver);
            }
            if let Some(literal) = counter.raise(&mut self.solver) {
                self.penalties.push(Penalty {
                    literal,
                    weight: counter.weight,
                    counter: Some(counter),
                });
            }
        }
        any
    }

    /// If the actions of `model` reach a root only by going in circles, adds clauses against that.
    fn forbid_cycles(&mut self, model: &AndOrGraph) -> bool {
        let reached = model.reached(|_| true);
        let mut stuck: Vec<GoalId> =
            model.problem.roots.iter().copied().filter(|&root| !reached[root]).collect();
        let mut loops: Vec<Vec<GoalId>> = Vec::new();
        while let Some(goal) = stuck.pop() {
            let mut unfounded = unfounded_set(model, &reached, goal);
            // What the last goal found waits for is a subset, and a smaller set says more.
            loop {
                let inner = unfounded_set(model, &reached, unfounded[unfounded.len() - 1]);
                if inner.len() == unfounded.len() {
                    break;
                }
                unfounded = inner;
            }
            loops.push(unfounded);
        }
        for unfounded in &loops {
            let is_outside = |giver: &&ActionId| {
                !self.graph.action(**giver).needs.iter().any(|need| unfounded.contains(need))
            };
            let givers = unfounded.iter().flat_map(|&goal| &self.graph.givers[goal]);
            let entries: Vec<Lit> =
                givers.filter(is_outside).map(|giver| self.actions[giver]).collect();
            for goal in unfounded {
                self.solver.add(entries.iter().copied().chain([!self.goals[goal]]));
            }
        }
        !loops.is_empty()
    }
}

/// Goals, `start` among them, such that each of the model's actions for one needs another.
fn unfounded_set(
    model: &AndOrGraph,
    reached: &PrimaryMap<GoalId, bool>,
    start: GoalId,
) -> Vec<GoalId> {
    let (mut set, mut next) = (vec![start], 0);
    while let Some(&goal) = set.get(next) {
        for &giver in &model.givers[goal] {
            let missing = model.action(giver).needs.iter().find(|&&need| !reached[need]);
            set.extend(missing.filter(|need| !set.contains(need)));
        }
        next += 1;
    }
    set
}
