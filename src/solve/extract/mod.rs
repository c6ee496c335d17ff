//! The cheapest acyclic way to reach some goals. This stage knows nothing of instructions.
//!
//! A greedy plan gives an upper bound and landmarks give a lower one. Where they differ, the
//! bounds rule out most actions and MaxSAT decides among the rest.

mod graph;
mod greedy;
mod landmarks;
mod maxsat;
mod problem;
#[cfg(test)]
mod tests;

pub use problem::{Action, ActionId, GoalId, Problem, Solution};

use graph::AndOrGraph;
use greedy::RelaxedPlan;

/// The cheapest plan found, unless a root cannot be reached. Where replacing one action by an
/// earlier one costs nothing, the earlier one is chosen.
///
/// The budget counts landmarks, their encoding, calls of the SAT solver and its conflicts. With
/// none, the plan is greedy and its lower bound is zero.
pub fn solve(problem: &Problem, mut budget: u64) -> Option<Solution> {
    let whole = AndOrGraph::new(problem, problem.actions.keys());
    let mut best = greedy::plan(&whole)?;
    if budget == 0 || best.cost == 0 {
        return Some(best.into_solution(0));
    }
    let graph = AndOrGraph::new(problem, whole.worth_keeping());
    let landmarks = landmarks::find(&graph, best.cost, &mut budget);
    let mut lower_bound = landmarks.bound;
    if lower_bound < best.cost && budget > 0 {
        let mut offer = |actions: &[ActionId]| {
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
