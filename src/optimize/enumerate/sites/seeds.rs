//! Picks the values that a cut's candidates may read without computing them, and prices each.

use cranelift_entity::PrimaryMap;

use super::{Chosen, Frontier, SeedGoal};
use crate::optimize::enumerate::find::Price;
use crate::optimize::select::{RegisterConstraint, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// How many chosen values beside the inputs are seeds, and how many of the e-graph's others.
const MAX_CHOSEN_SEEDS: usize = 12;
const MAX_OTHER_SEEDS: usize = 10;
/// The most new instructions that one of those others may take.
const MAX_SEED_PRICE: u8 = 2;

/// For each goal that follows from the leaves, its price and the action that gives it.
type Prices = PrimaryMap<GoalId, Option<(Price, ActionId)>>;

impl Chosen<'_> {
    /// The leaves, the chosen values that follow from them, and the cheapest others that do.
    pub fn seeds(&self, root: GoalId, frontier: &Frontier) -> Vec<SeedGoal> {
        let leaves = self.order.iter().filter(|goal| frontier.leaves.contains(goal));
        let mut seeds: Vec<_> = leaves.map(|&goal| (goal, Price::default(), 1)).collect();
        let mut prices: Prices = self.selection.problem.per_goal(None);
        seeds.iter().for_each(|&(goal, price, _)| prices[goal] = Some((price, self.action(goal))));
        let chosen = self.priced(
            self.order.iter().map(|&goal| (goal, self.action(goal))),
            root,
            &mut prices,
            |action| {
                let bit = frontier.own.iter().position(|&own| own == action);
                Price { new: 0, kept: bit.map_or(0, |bit| 1 << (bit % 32)) }
            },
        );
        let actions = || self.selection.problem.actions.iter().rev();
        let ways = || {
            actions().flat_map(|(action, each)| each.gives.iter().map(move |&goal| (goal, action)))
        };
        let mut others = Vec::new();
        for _ in 0..=MAX_SEED_PRICE {
            others.extend(
                self.priced(ways(), root, &mut prices, |at| Price::of(self.instructions(at))),
            );
        }
        let held = |goal: GoalId| self.held_size(goal);
        let usual = || frontier.leaves.iter().chain(&chosen).chain([&root]);
        let is_usual = |goal: GoalId| {
            usual().any(|&each| {
                self.goal(each).bank == self.goal(goal).bank && held(goal) <= held(each)
            })
        };
        let is_condition = |goal: GoalId| held(goal) == Some(1);
        others.retain(|&goal| self.class(goal).is_some() && (is_condition(goal) || is_usual(goal)));
        others.sort_by_key(|&goal| (prices[goal].map(|each| each.0.total()), !is_condition(goal)));

        let mut add =
            |goals: &[GoalId], most: usize, description_length: &dyn Fn(GoalId, usize) -> u8| {
                let first = seeds.len();
                for (goal, (price, action)) in
                    goals.iter().filter_map(|&goal| Some((goal, prices[goal]?)))
                {
                    if seeds.len() < first + most
                        && price.total() < self.length(frontier)
                        && self.fits(goal)
                        && self.is_wide(goal) <= self.is_wide_cut(root, frontier)
                        && !self.is_narrowing(goal, action)
                        && seeds.iter().all(|&(other, ..)| !self.is_same(goal, other))
                    {
                        seeds.push((goal, price, description_length(goal, seeds.len() - first)));
                    }
                }
            };
        let nearest_first: Vec<GoalId> = chosen.iter().rev().copied().collect();
        add(&nearest_first, MAX_CHOSEN_SEEDS, &|_, rank| if rank < 3 { 3 } else { 4 });
        add(&others, MAX_OTHER_SEEDS, &|goal, _| if is_condition(goal) { 3 } else { 5 });
        let seed = |(goal, price, description_length)| SeedGoal {
            goal,
            half: self.half(goal, &prices),
            price,
            description_length,
        };
        seeds.into_iter().map(seed).collect()
    }

    /// The only half of a pair that a goal's register can be, if its bank aligns pairs.
    fn half(&self, goal: GoalId, prices: &Prices) -> Option<u16> {
        let bank = self.table.bank(self.goal(goal).bank);
        let action = self.solution.chosen[goal].or(prices[goal].map(|(_, action)| action));
        let action = action.filter(|_| bank.aligns_pairs)?;
        match (&self.selection.tiles[action], &self.selection.problem.actions[action].needs[..]) {
            (Tile::Input(index), _) => Some(self.window.inputs[*index].1.register? % 2),
            (Tile::High, _) => Some(1),
            (Tile::Low, &[whole]) if bank.units(self.ty(whole)) > bank.units(self.ty(goal)) => {
                Some(0)
            }
            (Tile::Low, &[same]) => self.half(same, prices),
            _ => None,
        }
    }

    /// The half of a pair that a goal asks for.
    pub fn wanted_half(&self, goal: GoalId) -> Option<u16> {
        match self.goal(goal).need {
            RegisterConstraint::At(at) | RegisterConstraint::Parity(at) => Some(at % 2),
            _ => None,
        }
    }

    /// Prices the goals that have none yet, by actions whose needs all have one, and lists them.
    fn priced(
        &self,
        ways: impl Iterator<Item = (GoalId, ActionId)>,
        root: GoalId,
        prices: &mut Prices,
        own: impl Fn(ActionId) -> Price,
    ) -> Vec<GoalId> {
        let mut found = Vec::new();
        for (goal, action) in ways {
            let is_computed = !matches!(self.selection.tiles[action], Tile::Input(_) | Tile::Stage);
            if is_computed && prices[goal].is_none() && !self.is_same(goal, root) {
                let mut needs = self.selection.problem.actions[action].needs.iter();
                let price = needs.try_fold(own(action), |sum, &need| Some(sum + prices[need]?.0));
                prices[goal] = price.filter(|price| price.new <= MAX_SEED_PRICE).zip(Some(action));
                found.extend(prices[goal].map(|_| goal));
            }
        }
        found
    }
}
