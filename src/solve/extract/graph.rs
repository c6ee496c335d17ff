//! Some of a problem's actions, indexed by the goals that they need and give.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Index;

use super::problem::{Action, Problem};

/// Stands for the cost of what cannot be reached.
pub const UNREACHED: u64 = u64::MAX;

/// A queue of goals or actions that yields the cheapest first, and of those the earliest.
pub type Queue = BinaryHeap<Reverse<(u64, usize)>>;

/// Goals and actions keep the numbers that they have in the problem.
pub struct AndOrGraph<'a> {
    pub problem: &'a Problem,
    /// The actions that belong to the graph, in order.
    pub members: Vec<usize>,
    pub givers: Lists,
    /// An action is listed as often as it names the goal.
    pub users: Lists,
}

impl<'a> AndOrGraph<'a> {
    pub fn new(problem: &'a Problem, members: impl IntoIterator<Item = usize>) -> AndOrGraph<'a> {
        let members: Vec<usize> = members.into_iter().collect();
        let givers = Lists::inverting(problem, &members, |action| &action.gives);
        let users = Lists::inverting(problem, &members, |action| &action.needs);
        AndOrGraph { problem, members, givers, users }
    }

    pub fn action(&self, index: usize) -> &'a Action {
        &self.problem.actions[index]
    }

    /// For each action of the problem, how many goals it needs.
    pub fn need_counts(&self) -> Vec<u32> {
        self.problem.actions.iter().map(|action| action.needs.len() as u32).collect()
    }

    /// For each goal, whether the `allowed` actions can reach it.
    pub fn reached(&self, allowed: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut waiting = self.need_counts();
        let mut reached = vec![false; self.problem.goals];
        let mut ready: Vec<usize> =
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
    pub fn worth_keeping(&self) -> impl Iterator<Item = usize> {
        let reached = self.reached(|_| true);
        let mut kept = vec![false; self.problem.actions.len()];
        let mut seen = vec![false; self.problem.goals];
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

    fn dominates(&self, better: usize, worse: usize) -> bool {
        let (a, b) = (self.action(better), self.action(worse));
        let within = |part: &[usize], whole: &[usize]| part.iter().all(|goal| whole.contains(goal));
        (a.cost, better) < (b.cost, worse)
            && within(&a.needs, &b.needs)
            && within(&b.gives, &a.gives)
    }
}

/// A list of actions for each goal, all in one allocation.
pub struct Lists {
    starts: Vec<usize>,
    actions: Vec<usize>,
}

impl Lists {
    fn inverting(
        problem: &Problem,
        members: &[usize],
        goals: impl Fn(&Action) -> &[usize],
    ) -> Lists {
        let mut starts = vec![0; problem.goals + 1];
        for &index in members {
            goals(&problem.actions[index]).iter().for_each(|&goal| starts[goal] += 1);
        }
        for goal in 0..problem.goals {
            starts[goal + 1] += starts[goal];
        }
        // Each list is filled from its end, which leaves `starts` at its beginning.
        let mut actions = vec![0; starts[problem.goals]];
        for &index in members.iter().rev() {
            for &goal in goals(&problem.actions[index]) {
                starts[goal] -= 1;
                actions[starts[goal]] = index;
            }
        }
        Lists { starts, actions }
    }
}

impl Index<usize> for Lists {
    type Output = [usize];

    fn index(&self, goal: usize) -> &[usize] {
        &self.actions[self.starts[goal]..self.starts[goal + 1]]
    }
}
