//! The LM-cut lower bound of Helmert and Domshlak.
//!
//! A landmark is a set of actions of which every plan has one. Each landmark takes its weight from
//! the costs of its actions, so a plan costs at least the weights plus what remains of its own.

use std::cmp::Reverse;

use cranelift_entity::PrimaryMap;

use super::graph::{AndOrGraph, Queue, UNREACHED};
use super::problem::{ActionId, GoalId};

/// Landmarks, and the costs that they leave.
pub struct Landmarks {
    /// Each landmark's actions and weight.
    pub cuts: Vec<(Vec<ActionId>, u64)>,
    /// The sum of the weights.
    pub bound: u64,
    /// What is left of each action's cost.
    pub remaining: PrimaryMap<ActionId, u64>,
    /// For each goal, the remaining cost of the dearest chain of actions that it cannot avoid.
    height: PrimaryMap<GoalId, u64>,
}

/// Cuts landmarks until there are none left, they weigh `enough`, or the budget is spent.
pub fn find(graph: &AndOrGraph, enough: u64, budget: &mut u64) -> Landmarks {
    let mut found = Landmarks {
        cuts: Vec::new(),
        bound: 0,
        remaining: graph.problem.actions.values().map(|action| action.cost.into()).collect(),
        height: graph.problem.per_goal(UNREACHED),
    };
    let mut queue = Queue::new();
    found.lower_heights(graph, &graph.members, &mut queue);
    let mut zone = graph.problem.per_goal(usize::MAX);
    while found.bound < enough && *budget > 0 {
        let Some(root) = found.highest(&graph.problem.roots).filter(|&root| found.height[root] > 0)
        else {
            break;
        };
        let cut = found.cut(graph, root, &mut zone);
        let weight = cut
            .iter()
            .map(|&action| found.remaining[action])
            .min()
            .expect("the root can be reached");
        cut.iter().for_each(|&action| found.remaining[action] -= weight);
        found.lower_heights(graph, &cut, &mut queue);
        found.cuts.push((cut, weight));
        found.bound += weight;
        *budget -= 1;
    }
    found
}

impl Landmarks {
    /// The actions that a plan cheaper than `limit` could have a use for. Such a plan pays for a
    /// chain up to the action, and for another from there to a root.
    pub fn affordable(&self, graph: &AndOrGraph, limit: u64) -> Vec<ActionId> {
        let mut kept = graph.problem.per_action(false);
        let mut seen = graph.problem.per_goal(false);
        let mut queue: Queue<GoalId> =
            graph.problem.roots.iter().map(|&root| Reverse((self.bound, root))).collect();
        while let Some(Reverse((above, goal))) = queue.pop() {
            if std::mem::replace(&mut seen[goal], true) {
                continue;
            }
            for &action in &graph.givers[goal] {
                if above.saturating_add(self.height_of(graph, action)) < limit {
                    kept[action] = true;
                    let unseen = graph.action(action).needs.iter().filter(|&&need| !seen[need]);
                    queue.extend(
                        unseen.map(|&need| Reverse((above + self.remaining[action], need))),
                    );
                }
            }
        }
        graph.members.iter().copied().filter(|&action| kept[action]).collect()
    }

    /// The ways into the zone from which `root` is free, where each action is taken to need only
    /// its highest goal. `zone` holds the number of the last cut whose zone each goal was in.
    fn cut(
        &self,
        graph: &AndOrGraph,
        root: GoalId,
        zone: &mut PrimaryMap<GoalId, usize>,
    ) -> Vec<ActionId> {
        let stamp = self.cuts.len();
        let (mut pending, mut cut) = (vec![root], Vec::new());
        while let Some(goal) = pending.pop() {
            if std::mem::replace(&mut zone[goal], stamp) == stamp {
                continue;
            }
            for &action in &graph.givers[goal] {
                match self.remaining[action] {
                    0 => pending.extend(self.highest(&graph.action(action).needs)),
                    _ => cut.push(action),
                }
            }
        }
        // The first action of a plan to enter the zone needs nothing in it.
        cut.retain(|&action| graph.action(action).needs.iter().all(|&need| zone[need] != stamp));
        cut.sort_unstable();
        cut.dedup();
        cut
    }

    /// Brings the heights up to date after the actions in `cheaper` have become so.
    fn lower_heights(
        &mut self,
        graph: &AndOrGraph,
        cheaper: &[ActionId],
        queue: &mut Queue<GoalId>,
    ) {
        cheaper.iter().for_each(|&action| self.relax(graph, action, queue));
        while let Some(Reverse((height, goal))) = queue.pop() {
            if height == self.height[goal] {
                graph.users[goal].iter().for_each(|&action| self.relax(graph, action, queue));
            }
        }
    }

    fn relax(&mut self, graph: &AndOrGraph, action: ActionId, queue: &mut Queue<GoalId>) {
        let height = self.height_of(graph, action);
        for &goal in &graph.action(action).gives {
            if height < self.height[goal] {
                self.height[goal] = height;
                queue.push(Reverse((height, goal)));
            }
        }
    }

    fn height_of(&self, graph: &AndOrGraph, action: ActionId) -> u64 {
        let needs = graph.action(action).needs.iter();
        needs
            .fold(0, |most, &need| self.height[need].max(most))
            .saturating_add(self.remaining[action])
    }

    fn highest(&self, goals: &[GoalId]) -> Option<GoalId> {
        goals.iter().copied().max_by_key(|&goal| self.height[goal])
    }
}
