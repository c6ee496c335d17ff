//! Good plans, quickly: cheapest trees first, then exchanges of one action that count what is
//! shared, as a technology mapper recovers area.

use std::cmp::Reverse;

use cranelift_entity::PrimaryMap;

use super::graph::{AndOrGraph, Queue, UNREACHED};
use super::problem::{ActionId, GoalId, Solution};

/// How many times every used goal is offered its other actions.
const MAX_EXCHANGE_PASSES: usize = 4;

/// An action for every goal that can be reached, used or not, without a cycle among them.
pub struct RelaxedPlan {
    pub cost: u64,
    choice: PrimaryMap<GoalId, Option<ActionId>>,
    /// How many roots and paid actions need each goal.
    goal_uses: PrimaryMap<GoalId, u32>,
    /// How many used goals have chosen each action.
    action_uses: PrimaryMap<ActionId, u32>,
    pending: Vec<ActionId>,
}

/// A plan, unless a root cannot be reached.
pub fn plan(graph: &AndOrGraph) -> Option<RelaxedPlan> {
    let choice = cheapest_trees(graph, |_| 1);
    if graph.problem.roots.iter().any(|&root| choice[root].is_none()) {
        return None;
    }
    let first = RelaxedPlan::improving(graph, choice);
    // A tree pays for a shared goal at every use. Now that there is a guess at what is shared,
    // each use can pay its part.
    let is_paid_twice = |goal: GoalId| {
        let has_cost =
            |index| graph.action(index).cost > 0 || !graph.action(index).needs.is_empty();
        first.goal_uses[goal] > 1 && first.choice[goal].is_some_and(has_cost)
    };
    if !graph.problem.goal_ids().any(is_paid_twice) {
        return Some(first);
    }
    let second =
        RelaxedPlan::improving(graph, cheapest_trees(graph, |goal| first.goal_uses[goal].max(1)));
    Some(if second.cost < first.cost { second } else { first })
}

/// Knuth's generalization of Dijkstra's algorithm. Each user of a goal pays one of its `shares`.
fn cheapest_trees(
    graph: &AndOrGraph,
    shares: impl Fn(GoalId) -> u32,
) -> PrimaryMap<GoalId, Option<ActionId>> {
    let mut choice = graph.problem.per_goal(None);
    let mut offered = graph.problem.per_goal((UNREACHED, ActionId::from_u32(u32::MAX - 1)));
    let mut waiting = graph.need_counts();
    let mut price = graph.problem.per_goal(0u64);
    let mut queue = Queue::new();
    let mut offer = |index: ActionId,
                     price: &PrimaryMap<GoalId, u64>,
                     queue: &mut Queue<ActionId>| {
        let action = graph.action(index);
        let distinct =
            action.needs.iter().enumerate().filter(|&(i, need)| !action.needs[..i].contains(need));
        let total = distinct
            .fold(u64::from(action.cost), |sum, (_, &need)| sum.saturating_add(price[need]));
        let mut is_best = false;
        for &goal in &action.gives {
            is_best |= (total, index) < offered[goal];
            offered[goal] = offered[goal].min((total, index));
        }
        queue.extend(is_best.then_some(Reverse((total, index))));
    };
    for &index in graph.members.iter().filter(|&&index| waiting[index] == 0) {
        offer(index, &price, &mut queue);
    }
    while let Some(Reverse((total, index))) = queue.pop() {
        for &goal in &graph.action(index).gives {
            if choice[goal].is_some() {
                continue;
            }
            (choice[goal], price[goal]) = (Some(index), total / u64::from(shares(goal)));
            for &user in &graph.users[goal] {
                waiting[user] -= 1;
                if waiting[user] == 0 {
                    offer(user, &price, &mut queue);
                }
            }
        }
    }
    choice
}

impl RelaxedPlan {
    /// The plan that follows `better`, which knows only part of `graph`, and elsewhere `known`.
    pub fn continuing(
        graph: &AndOrGraph,
        known: &RelaxedPlan,
        better: &RelaxedPlan,
    ) -> RelaxedPlan {
        let choice =
            better.choice.values().zip(known.choice.values()).map(|(new, old)| new.or(*old));
        RelaxedPlan::improving(graph, choice.collect())
    }

    pub fn into_solution(self, lower_bound: u64) -> Solution {
        let used = self.choice.values().zip(self.goal_uses.values());
        let chosen = used.map(|(choice, &uses)| choice.filter(|_| uses > 0)).collect();
        Solution { chosen, cost: self.cost, lower_bound: lower_bound.min(self.cost) }
    }

    fn improving(graph: &AndOrGraph, choice: PrimaryMap<GoalId, Option<ActionId>>) -> RelaxedPlan {
        let problem = graph.problem;
        let mut plan = RelaxedPlan {
            cost: 0,
            choice,
            goal_uses: problem.per_goal(0),
            action_uses: problem.per_action(0),
            pending: Vec::new(),
        };
        for &root in &problem.roots {
            plan.goal_uses[root] += 1;
            if let (1, Some(action)) = (plan.goal_uses[root], plan.choice[root]) {
                plan.count_use(graph, action, 1);
            }
        }
        for _ in 0..MAX_EXCHANGE_PASSES {
            let mut changed = false;
            for goal in problem.goal_ids() {
                if plan.goal_uses[goal] > 0 {
                    graph.givers[goal]
                        .iter()
                        .for_each(|&rival| changed |= plan.exchange(graph, goal, rival));
                }
            }
            if !changed {
                break;
            }
        }
        plan
    }

    /// Lets `rival` give the used `goal` if that is cheaper, or as cheap and earlier.
    fn exchange(&mut self, graph: &AndOrGraph, goal: GoalId, rival: ActionId) -> bool {
        let Some(current) = self.choice[goal].filter(|&current| current != rival) else {
            return false;
        };
        if graph.action(rival).needs.iter().any(|&need| self.choice[need].is_none()) {
            return false;
        }
        // Taking before releasing touches only the parts in which the two plans differ.
        let before = self.cost;
        self.count_use(graph, rival, 1);
        self.count_use(graph, current, -1);
        if (self.cost, rival) < (before, current) && !self.depends_on(graph, rival, goal) {
            self.choice[goal] = Some(rival);
            return true;
        }
        self.count_use(graph, current, 1);
        self.count_use(graph, rival, -1);
        false
    }

    /// Adds or removes one use of an action, and pays for or gives back all that hangs on it.
    fn count_use(&mut self, graph: &AndOrGraph, action: ActionId, step: i32) {
        let toggles = |uses: &mut u32| {
            *uses = uses.wrapping_add_signed(step);
            *uses == u32::from(step > 0)
        };
        self.pending.push(action);
        while let Some(index) = self.pending.pop() {
            if toggles(&mut self.action_uses[index]) {
                let action = graph.action(index);
                self.cost = self.cost.wrapping_add_signed(i64::from(step) * i64::from(action.cost));
                for &need in &action.needs {
                    if toggles(&mut self.goal_uses[need]) {
                        self.pending.extend(self.choice[need]);
                    }
                }
            }
        }
    }

    fn depends_on(&self, graph: &AndOrGraph, action: ActionId, goal: GoalId) -> bool {
        let mut seen = graph.problem.per_goal(false);
        let mut pending = vec![action];
        while let Some(index) = pending.pop() {
            for &need in &graph.action(index).needs {
                if !std::mem::replace(&mut seen[need], true) {
                    pending.extend(self.choice[need]);
                }
            }
        }
        seen[goal]
    }
}
