//! The cheapest acyclic way to reach some goals. This stage knows nothing of instructions.
//!
//! A greedy plan gives an upper bound and landmarks give a lower one. Where they differ, the
//! bounds rule out most actions and MaxSAT decides among the rest.

mod graph;
mod greedy;
mod landmarks;
mod maxsat;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use graph::AndOrGraph;
use greedy::RelaxedPlan;

/// A planning problem in which nothing is ever undone. Free actions and cycles are allowed.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    /// The number of goals.
    pub goals: usize,
    pub actions: Vec<Action>,
    /// The goals that must be reached.
    pub roots: Vec<usize>,
}

/// A step that is paid for once, however many of its results are used.
#[derive(Clone, Debug, Default)]
pub struct Action {
    pub cost: u32,
    pub needs: SmallVec<[usize; 4]>,
    pub gives: SmallVec<[usize; 2]>,
}

/// A plan that reaches every root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    /// The action for each goal that is used. No goal depends on itself.
    pub chosen: Vec<Option<usize>>,
    pub cost: u64,
    /// No plan costs less. It equals `cost` when the plan is known to be optimal.
    pub lower_bound: u64,
}

/// The cheapest plan found, unless a root cannot be reached. Where replacing one action by an
/// earlier one costs nothing, the earlier one is chosen.
///
/// The budget counts landmarks, their encoding, calls of the SAT solver and its conflicts. With
/// none, the plan is greedy and its lower bound is zero.
pub fn solve(problem: &Problem, mut budget: u64) -> Option<Solution> {
    let whole = AndOrGraph::new(problem, 0..problem.actions.len());
    let mut best = greedy::plan(&whole)?;
    if budget == 0 || best.cost == 0 {
        return Some(best.into_solution(0));
    }
    let graph = AndOrGraph::new(problem, whole.worth_keeping());
    let landmarks = landmarks::find(&graph, best.cost, &mut budget);
    let mut lower_bound = landmarks.bound;
    if lower_bound < best.cost && budget > 0 {
        let mut offer = |actions: &[usize]| {
            let found = greedy::plan(&AndOrGraph::new(problem, actions.iter().copied()));
            if let Some(plan) = found.filter(|plan| plan.cost < best.cost) {
                best = RelaxedPlan::continuing(&whole, &best, &plan);
            }
            best.cost
        };
        lower_bound = maxsat::search(&graph, &landmarks, &mut budget, &mut offer);
    }
    Some(best.into_solution(lower_bound))
}
