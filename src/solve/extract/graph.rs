//! Some of a problem's actions, indexed by the goals that they need and give.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap};

use super::problem::{Action, ActionId, GoalId, Problem};

/// Stands for the cost of what cannot be reached.
pub const UNREACHED: u64 = u64::MAX;

/// A queue of goals or actions that yields the cheapest first, and of those the earliest.
pub type Queue<T> = BinaryHeap<Reverse<(u64, T)>>;

/// Goals and actions keep the numbers that they have in the problem.
pub struct AndOrGraph<'a> {
    pub problem: &'a Problem,
    /// The actions that belong to the graph, in order.
    pub members: Vec<ActionId>,
    pub givers: Lists,
    /// An action is listed as often as it names the goal.
    pub users: Lists,
}

impl<'a> AndOrGraph<'a> {
    pub fn new(
        problem: &'a Problem,
        members: impl IntoIterator<Item = ActionId>,
    ) -> AndOrGraph<'a> {
        let members: Vec<ActionId> = members.into_iter().collect();
        let givers = Lists::inverting(problem, &members, |action| &action.gives);
        let users = Lists::inverting(problem, &members, |action| &action.needs);
        AndOrGraph { problem, members, givers, users }
    }

    pub fn action(&self, index: ActionId) -> &'a Action {
        &self.problem.actions[index]
    }

    /// For each action of the problem, how many goals it needs.
    pub fn need_counts(&self) -> PrimaryMap<ActionId, u32> {
        self.problem.actions.values().map(|action| action.needs.len() as u32).collect()
    }

    /// For each goal, whether the `allowed` actions can reach it.
    pub fn reached(&self, allowed: impl Fn(ActionId) -> bool) -> PrimaryMap<GoalId, bool> {
        let mut waiting = self.need_counts();
        let mut reached = self.problem.per_goal(false);
        let mut ready: Vec<ActionId> =
            self.members.iter().copied().filter(|&a| waiting[a] == 0).collect();
        while let Some(action) = ready.pop() {
            for &goal in self.action(action).gives.iter().filter(|_| allowed(action)) {
                if !std::mem::replace(&mut reached[goal], true) {
                    for &user in &self.users[goal] {
                        waiting[user] -= 1;
                        ready.extend((waiting[user] == 0).then_some(user));
                    }
                }
            }
        }
        reached
    }

    /// The actions that can run, can help a root and are not dominated. Some cheapest plan uses
    /// only these.
    pub fn worth_keeping(&self) -> impl Iterator<Item = ActionId> {
        let reached = self.reached(|_| true);
        let mut kept = self.problem.per_action(false);
        let mut seen = self.problem.per_goal(false);
        let mut wanted = self.problem.roots.clone();
        while let Some(goal) = wanted.pop() {
            if std::mem::replace(&mut seen[goal], true) {
                continue;
            }
            for &index in &self.givers[goal] {
                let needs = &self.action(index).needs;
                let can_help = needs.iter().all(|&need| reached[need] && need != goal);
                let is_beaten =
                    || self.givers[goal].iter().any(|&rival| self.dominates(rival, index));
                if !kept[index] && can_help && !is_beaten() {
                    kept[index] = true;
                    wanted.extend(needs);
                }
            }
        }
        self.members.iter().copied().filter(move |&index| kept[index])
    }

    fn dominates(&self, better: ActionId, worse: ActionId) -> bool {
        let (a, b) = (self.action(better), self.action(worse));
        let within =
            |part: &[GoalId], whole: &[GoalId]| part.iter().all(|goal| whole.contains(goal));
        (a.cost, better) < (b.cost, worse)
            && within(&a.needs, &b.needs)
            && within(&b.gives, &a.gives)
    }
}

/// A list of actions for each goal, all in one allocation.
pub struct Lists {
    starts: Vec<usize>,
    actions: Vec<ActionId>,
}

impl Lists {
    fn inverting(
        problem: &Problem,
        members: &[ActionId],
        goals: impl Fn(&Action) -> &[GoalId],
    ) -> Lists {
        let mut starts = vec![0; problem.goals + 1];
        for &index in members {
            goals(&problem.actions[index]).iter().for_each(|&goal| starts[goal.index()] += 1);
        }
        for goal in 0..problem.goals {
            starts[goal + 1] += starts[goal];
        }
        // Each list is filled from its end, which leaves `starts` at its beginning.
        let mut actions = vec![ActionId::new(0); starts[problem.goals]];
        for &index in members.iter().rev() {
            for &goal in goals(&problem.actions[index]) {
                starts[goal.index()] -= 1;
                actions[starts[goal.index()]] = index;
            }
        }
        Lists { starts, actions }
    }
}

impl Index<GoalId> for Lists {
    type Output = [ActionId];

    fn index(&self, goal: GoalId) -> &[ActionId] {
        &self.actions[self.starts[goal.index()]..self.starts[goal.index() + 1]]
    }
}
