//! Picks the cuts of a solution that are worth searching.
//!
//! A cut is a chosen value with the instructions below it, down to a few inputs. Its own
//! instructions are those that nothing else needs. A cut that ends in a mask or a truncation
//! demands only those bits of what lies below, and its find is an equality all the same.

use std::cmp::Reverse;

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::find::{Cut, Price, Seed, fits_lane};
use super::is_searched;
use super::terms::Extractor;
use crate::extract::Solution;
use crate::ir::Type;
use crate::rules::{Head, Holds, Place, Table};
use crate::select::{Choice, Goal, Need, Selection};

const MAX_INPUTS: usize = 4;
/// How many goals a cut may cover, and how many of its instructions are counted.
const MAX_COVERED: usize = 24;
const MAX_LENGTH: u8 = 16;
/// How many cuts of one value are looked at, and how many of them are searched.
const MAX_FRONTIERS: usize = 300;
const MAX_CUTS: usize = 3;
/// How many chosen values beside the inputs are seeds, and how many of the e-graph's others.
const MAX_CHOSEN_SEEDS: usize = 12;
const MAX_OTHER_SEEDS: usize = 10;
/// The most new instructions that one of those others may take.
const MAX_SEED_PRICE: u8 = 2;

/// A cut, with its place in an e-graph.
pub struct Site {
    pub cut: Cut,
    /// Whether most of its instructions are also in a cut that is searched in depth.
    pub(super) is_inner: bool,
    pub(super) root: Id,
    pub(super) inputs: Vec<Id>,
    /// A seed that is a constant may have no class.
    pub(super) seeds: Vec<Option<Id>>,
}

/// The sites of a solution, from its inputs to its outputs.
pub fn sites(table: &Table, selection: &Selection, solution: &Solution) -> Vec<Site> {
    let mut chosen = Chosen { table, selection, solution, order: Vec::new() };
    chosen.order = chosen.cone(&selection.outputs, |_| false);
    let roots = chosen.order.iter().filter(|&&goal| chosen.is_root(goal));
    let mut sites: Vec<(Frontier, Site)> = roots.flat_map(|&root| chosen.sites(root)).collect();
    let mut longest_first: Vec<_> = sites.iter_mut().rev().collect();
    longest_first.sort_by_key(|(_, site)| Reverse(site.cut.length));
    let mut covered = FxHashSet::default();
    for (Frontier { own, .. }, site) in longest_first {
        site.is_inner =
            2 * own.iter().filter(|&action| covered.contains(action)).count() > own.len();
        covered.extend(own.iter().copied().filter(|_| !site.is_inner));
    }
    sites.into_iter().map(|(_, site)| site).collect()
}

/// A solution as a DAG of goals.
struct Chosen<'a> {
    table: &'a Table,
    selection: &'a Selection<'a>,
    solution: &'a Solution,
    /// Operands come first.
    order: Vec<usize>,
}

/// A way to cut below a root.
#[derive(Clone)]
struct Frontier {
    /// Sorted. None is a constant.
    leaves: SmallVec<[usize; 6]>,
    covered: Vec<usize>,
    /// The actions that would go if the root were computed from the leaves in another way.
    own: Vec<usize>,
}

impl Chosen<'_> {
    fn goal(&self, goal: usize) -> Goal {
        self.selection.goals[goal].expect("stages are passed over")
    }

    fn class(&self, goal: usize) -> Option<usize> {
        self.selection.subjects.class(self.goal(goal).subject)
    }

    fn ty(&self, goal: usize) -> Type {
        self.selection.subjects.ty(self.goal(goal).subject)
    }

    fn place(&self, goal: usize) -> Place {
        let Goal { bank, need, .. } = self.goal(goal);
        match (self.table.bank(bank).holds, need) {
            (Holds::Flags, Need::At(condition)) => Place { bank, pinned: Some(condition) },
            _ => Place { bank, pinned: None },
        }
    }

    fn action(&self, goal: usize) -> usize {
        self.solution.chosen[goal].expect("a solution meets what it needs")
    }

    fn needs(&self, goal: usize) -> &[usize] {
        match self.selection.choices[self.action(goal)] {
            Choice::Input(_) => &[],
            _ => &self.selection.problem.actions[self.action(goal)].needs,
        }
    }

    fn instructions(&self, action: usize) -> u8 {
        let Choice::Run(instruction, _) = &self.selection.choices[action] else { return 0 };
        self.table.entries[instruction.entry].shape.cost.instructions.min(MAX_LENGTH.into()) as u8
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        (self.goal(a).subject, self.place(a)) == (self.goal(b).subject, self.place(b))
    }

    /// Whether an action for `goal` shows the same register again, with no more bits.
    fn is_narrowing(&self, goal: usize, action: usize) -> bool {
        let size =
            |goal| self.table.bank(self.goal(goal).bank).container(self.ty(goal)).map(Type::size);
        let is_same_register = |&need: &usize| {
            let units = |goal| self.table.bank(self.goal(goal).bank).units(self.ty(goal));
            size(goal) <= size(need) && units(goal) == units(need)
        };
        matches!(self.selection.choices[action], Choice::Low | Choice::Half(_))
            && self.selection.problem.actions[action].needs.iter().all(is_same_register)
    }

    /// The goals that `roots` need, operands first. Nothing below a goal that `is_last` is visited.
    fn cone(&self, roots: &[usize], is_last: impl Fn(usize) -> bool) -> Vec<usize> {
        let (mut order, mut seen) = (Vec::new(), FxHashSet::default());
        let mut pending: Vec<_> = roots.iter().rev().map(|&goal| (goal, false)).collect();
        while let Some((goal, is_leaving)) = pending.pop() {
            if is_leaving {
                order.push(goal);
            } else if seen.insert(goal) {
                pending.push((goal, true));
                let needs = self.needs(goal).iter().rev().filter(|_| !is_last(goal));
                pending.extend(needs.map(|&need| (need, false)));
            }
        }
        order
    }

    /// A value that is only seen through a narrower view is searched as that view.
    fn is_root(&self, goal: usize) -> bool {
        let mut users = self.order.iter().filter(|&&user| self.needs(user).contains(&goal));
        let is_seen_whole = self.selection.outputs.contains(&goal)
            || users.any(|&user| !self.is_narrowing(user, self.action(user)));
        let is_extension = matches!(self.selection.choices[self.action(goal)], Choice::Low)
            && self.needs(goal).iter().any(|&need| self.ty(need).size() < self.ty(goal).size());
        is_seen_whole && !is_extension && self.class(goal).is_some() && self.fits(goal)
    }

    fn fits(&self, goal: usize) -> bool {
        fits_lane(self.table, self.place(goal), self.ty(goal))
    }

    fn can_cover(&self, goal: usize) -> bool {
        match &self.selection.choices[self.action(goal)] {
            Choice::Input(_) => false,
            Choice::Run(instruction, _) => {
                let (entry, mut is_plain) = (&self.table.entries[instruction.entry], true);
                for meaning in entry.results.iter().filter_map(|each| each.meanings.first()) {
                    meaning.for_each(&mut |part| {
                        is_plain &= !matches!(part.head, Head::Op(op) if !is_searched(op))
                    });
                }
                is_plain && !entry.is_expansion()
            }
            _ => true,
        }
    }

    fn inputs(&self, frontier: &Frontier) -> SmallVec<[usize; 6]> {
        let leaves = self.order.iter().filter(|goal| frontier.leaves.contains(goal));
        leaves.filter_map(|&goal| self.class(goal)).fold(SmallVec::new(), |mut classes, class| {
            classes.extend((!classes.contains(&class)).then_some(class));
            classes
        })
    }

    /// The cuts that free the most instructions for their number of inputs.
    fn sites(&self, root: usize) -> Vec<(Frontier, Site)> {
        let mut frontiers = self.frontiers(root);
        frontiers.sort_by_cached_key(|each| {
            (Reverse(self.length(each)), self.inputs(each).len(), Reverse(each.covered.len()))
        });
        let mut kept: Vec<(Frontier, Site)> = Vec::new();
        for frontier in frontiers {
            let is_redundant = |(other, _): &(Frontier, Site)| {
                frontier.own.iter().all(|action| other.own.contains(action))
                    && self.inputs(other).len() <= self.inputs(&frontier).len()
            };
            if kept.len() < MAX_CUTS
                && !kept.iter().any(is_redundant)
                && let Some(site) = self.site(root, &frontier)
            {
                kept.push((frontier, site));
            }
        }
        kept
    }

    fn length(&self, frontier: &Frontier) -> u8 {
        let lengths = frontier.own.iter().map(|&action| self.instructions(action));
        lengths.fold(0, u8::saturating_add).min(MAX_LENGTH)
    }

    fn frontiers(&self, root: usize) -> Vec<Frontier> {
        let mut all =
            vec![Frontier { leaves: smallvec![root], covered: Vec::new(), own: Vec::new() }];
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(frontier) = all.get(next).filter(|_| all.len() < MAX_FRONTIERS).cloned() {
            for &goal in frontier.leaves.iter().filter(|&&goal| self.can_cover(goal)) {
                let mut deeper = frontier.clone();
                deeper.covered.push(goal);
                deeper.leaves.extend_from_slice(self.needs(goal));
                deeper
                    .leaves
                    .retain(|leaf| !deeper.covered.contains(leaf) && self.class(*leaf).is_some());
                deeper.leaves.sort_unstable();
                deeper.leaves.dedup();
                // Paths that part may meet again further down, so two inputs more are borne.
                let is_small =
                    deeper.leaves.len() <= MAX_INPUTS + 2 && deeper.covered.len() <= MAX_COVERED;
                if is_small && seen.insert(deeper.leaves.clone()) {
                    all.push(deeper);
                }
            }
            next += 1;
        }
        all.retain_mut(|frontier| {
            let is_cut = (1..=MAX_INPUTS).contains(&self.inputs(frontier).len())
                && frontier.leaves.iter().all(|&leaf| self.fits(leaf) && !self.is_same(leaf, root));
            frontier.own = if is_cut { self.own(root, &frontier.leaves) } else { Vec::new() };
            !frontier.own.is_empty()
        });
        all
    }

    fn own(&self, root: usize, leaves: &[usize]) -> Vec<usize> {
        let needed =
            self.cone(&[&self.selection.outputs, leaves].concat(), |goal| self.is_same(goal, root));
        let needed = needed.into_iter().filter(|&goal| !self.is_same(goal, root));
        let needed: FxHashSet<usize> = needed.map(|goal| self.action(goal)).collect();
        let cone = self.cone(&[root], |goal| leaves.contains(&goal));
        let mut own: Vec<usize> = cone.into_iter().map(|goal| self.action(goal)).collect();
        own.retain(|action| self.instructions(*action) > 0 && !needed.contains(action));
        own.sort_unstable();
        own.dedup();
        own
    }

    fn site(&self, root: usize, frontier: &Frontier) -> Option<Site> {
        let (subjects, inputs) = (&self.selection.subjects, self.inputs(frontier));
        let snapshot = subjects.snapshot;
        let mut terms = Extractor::new(snapshot, &inputs);
        let value = terms.value(self.class(root)?)?;
        let (mut seeds, mut classes) = (Vec::new(), Vec::new());
        for (goal, price, surprise) in self.seeds(root, frontier) {
            let constant = subjects.constant(self.goal(goal).subject);
            let constant = constant.map(|bits| terms.dag.constant(self.ty(goal), bits));
            if let Some(value) = constant.or_else(|| terms.value(self.class(goal)?)) {
                seeds.push(Seed { value, place: self.place(goal), price, surprise });
                classes.push(self.class(goal).map(|class| snapshot[class].id));
            }
        }
        let cut = Cut {
            dag: terms.dag,
            facts: inputs.iter().map(|&class| snapshot[class].known.facts).collect(),
            seeds,
            root: value,
            place: self.place(root),
            length: self.length(frontier),
            weight: frontier.own.iter().map(|&at| self.selection.problem.actions[at].cost).sum(),
        };
        let inputs = inputs.iter().map(|&class| snapshot[class].id).collect();
        Some(Site {
            cut,
            is_inner: false,
            root: snapshot[self.class(root)?].id,
            inputs,
            seeds: classes,
        })
    }

    /// The leaves, the chosen values that follow from them, and the cheapest others that do.
    fn seeds(&self, root: usize, frontier: &Frontier) -> Vec<(usize, Price, u8)> {
        let leaves = self.order.iter().filter(|goal| frontier.leaves.contains(goal));
        let mut seeds: Vec<_> = leaves.map(|&goal| (goal, Price::default(), 1)).collect();
        let mut prices: Vec<Option<(Price, usize)>> = vec![None; self.selection.goals.len()];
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
        let actions = self.selection.problem.actions.iter().enumerate().rev();
        let ways =
            actions.flat_map(|(action, each)| each.gives.iter().map(move |&goal| (goal, action)));
        let mut others = Vec::new();
        for _ in 0..=MAX_SEED_PRICE {
            others.extend(
                self.priced(ways.clone(), root, &mut prices, |at| Price::of(self.instructions(at))),
            );
        }
        let held = |goal: usize| {
            self.table.bank(self.goal(goal).bank).container(self.ty(goal)).map(Type::size)
        };
        let usual = || frontier.leaves.iter().chain(&chosen).chain([&root]);
        let is_usual = |goal: usize| {
            usual().any(|&each| {
                self.goal(each).bank == self.goal(goal).bank && held(goal) <= held(each)
            })
        };
        let is_condition = |goal: usize| held(goal) == Some(1);
        others.retain(|&goal| self.class(goal).is_some() && (is_condition(goal) || is_usual(goal)));
        others.sort_by_key(|&goal| (prices[goal].map(|each| each.0.total()), !is_condition(goal)));

        let mut add = |goals: &[usize], most: usize, surprise: &dyn Fn(usize, usize) -> u8| {
            let first = seeds.len();
            for (goal, (price, action)) in
                goals.iter().filter_map(|&goal| Some((goal, prices[goal]?)))
            {
                if seeds.len() < first + most
                    && price.total() < self.length(frontier)
                    && self.fits(goal)
                    && !self.is_narrowing(goal, action)
                    && seeds.iter().all(|&(other, ..)| !self.is_same(goal, other))
                {
                    seeds.push((goal, price, surprise(goal, seeds.len() - first)));
                }
            }
        };
        let nearest_first: Vec<usize> = chosen.iter().rev().copied().collect();
        add(&nearest_first, MAX_CHOSEN_SEEDS, &|_, rank| if rank < 3 { 3 } else { 4 });
        add(&others, MAX_OTHER_SEEDS, &|goal, _| if is_condition(goal) { 3 } else { 5 });
        seeds
    }

    /// Prices the goals that have none yet, by actions whose needs all have one, and lists them.
    fn priced(
        &self,
        ways: impl Iterator<Item = (usize, usize)>,
        root: usize,
        prices: &mut [Option<(Price, usize)>],
        own: impl Fn(usize) -> Price,
    ) -> Vec<usize> {
        let mut found = Vec::new();
        for (goal, action) in ways {
            let is_computed =
                !matches!(self.selection.choices[action], Choice::Input(_) | Choice::Stage);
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
