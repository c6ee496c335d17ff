//! The extractor against exhaustive search, on seeded random problems.

use cranelift_entity::EntityRef;
use fastrand::Rng;

use super::{Action, ActionId, GoalId, Problem, Solution, solve};

fn action(cost: u32, needs: &[usize], gives: &[usize]) -> Action {
    Action { cost, needs: goal_ids(needs), gives: goal_ids(gives) }
}

fn goal_ids<T: FromIterator<GoalId>>(goals: &[usize]) -> T {
    goals.iter().copied().map(GoalId::new).collect()
}

fn problem(goals: usize, actions: Vec<Action>, roots: &[usize]) -> Problem {
    Problem { goals, actions: actions.into(), roots: goal_ids(roots) }
}

fn random_problem(rng: &mut Rng) -> Problem {
    let goals = rng.usize(2..10);
    let some = |count, rng: &mut Rng| (0..count).map(|_| rng.usize(..goals)).collect::<Vec<_>>();
    let actions = (0..rng.usize(4..40)).map(|_| {
        let cost = rng.choice([0, 0, 100, 100, 104, 117, 200, 350]).unwrap();
        let needs = some(rng.usize(..4), rng);
        action(cost + 200 * u32::from(needs.is_empty()), &needs, &some(rng.usize(1..3), rng))
    });
    problem(goals, actions.collect(), &some(rng.usize(1..6), rng))
}

/// Shortest paths through all sets of goals.
fn brute_force(problem: &Problem) -> Option<u64> {
    let set = |goals: &[GoalId]| goals.iter().fold(0, |set, goal| set | 1usize << goal.index());
    let mut costs = vec![None::<u64>; 1 << problem.goals];
    costs[0] = Some(0);
    for held in 0..costs.len() {
        let Some(cost) = costs[held] else { continue };
        for action in problem.actions.values().filter(|action| set(&action.needs) & !held == 0) {
            let next = &mut costs[held | set(&action.gives)];
            *next = Some(next.unwrap_or(u64::MAX).min(cost + u64::from(action.cost)));
        }
    }
    (0..costs.len())
        .filter(|held| set(&problem.roots) & !held == 0)
        .filter_map(|held| costs[held])
        .min()
}

fn check(problem: &Problem, solution: &Solution) {
    let mut done = problem.per_goal(false);
    for _ in 0..problem.goals {
        for (goal, chosen) in solution.chosen.iter() {
            let Some(action) = chosen.map(|index| &problem.actions[index]) else { continue };
            done[goal] =
                action.gives.contains(&goal) && action.needs.iter().all(|&need| done[need]);
        }
    }
    assert!(problem.roots.iter().all(|&root| done[root]), "{problem:?} {solution:?}");
    let paid = problem
        .actions
        .iter()
        .filter(|(index, _)| solution.chosen.values().any(|&each| each == Some(*index)));
    assert_eq!(solution.cost, paid.map(|(_, action)| u64::from(action.cost)).sum::<u64>());
}

#[test]
fn agrees_with_brute_force() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..20_000 {
        let problem = random_problem(&mut rng);
        let optimum = brute_force(&problem);
        for budget in [0, 2, 8, 100_000] {
            let solution = solve(&problem, budget);
            assert_eq!(solution.is_some(), optimum.is_some());
            let Some((solution, optimum)) = solution.zip(optimum) else { continue };
            check(&problem, &solution);
            assert!((solution.lower_bound..=solution.cost).contains(&optimum), "{problem:?}");
            assert!(budget < 100_000 || solution.lower_bound == solution.cost, "{problem:?}");
        }
    }
}

#[test]
fn greedy_counts_shared_work_once() {
    let actions = vec![action(100, &[], &[0]), action(150, &[], &[1]), action(100, &[0], &[1])];
    assert_eq!(solve(&problem(2, actions, &[0, 1]), 0).unwrap().cost, 200);
}

#[test]
fn ties_go_to_the_earlier_action() {
    let actions = vec![action(0, &[0], &[1]), action(100, &[], &[1]), action(100, &[], &[0])];
    let problem = problem(2, actions, &[1]);
    for budget in [0, 100] {
        assert_eq!(
            solve(&problem, budget).unwrap().chosen.as_values_slice(),
            [2, 0].map(|n| Some(ActionId::new(n)))
        );
    }
}

/// Values in two banks with copies between them, each computed from a few earlier ones.
fn selection_problem(values: usize, rng: &mut Rng) -> Problem {
    let mut actions = Vec::new();
    for value in 0..values {
        let [near, far] = [2 * value, 2 * value + 1];
        actions.extend([
            action(100, &[near], &[far]),
            action(rng.choice([0, 104]).unwrap(), &[far], &[near]),
        ]);
        if value < 4 {
            actions.push(action(0, &[], &[near]));
            continue;
        }
        for _ in 0..rng.usize(1..6) {
            let bank = rng.usize(..2);
            let needs: Vec<usize> =
                (0..rng.usize(1..4)).map(|_| 2 * rng.usize(value / 2..value) + bank).collect();
            actions.push(action(rng.choice([100, 100, 104, 117]).unwrap(), &needs, &[near + bank]));
        }
    }
    problem(2 * values, actions, &[2 * values - 1, 2 * values - 4])
}

#[test]
fn selection_problems_are_solved_exactly() {
    let mut rng = Rng::with_seed(5);
    for values in [12, 25] {
        for _ in 0..20 {
            let problem = selection_problem(values, &mut rng);
            let (greedy, exact) = (solve(&problem, 0).unwrap(), solve(&problem, 100_000).unwrap());
            check(&problem, &exact);
            assert!(exact.lower_bound == exact.cost && exact.cost <= greedy.cost);
        }
    }
}
