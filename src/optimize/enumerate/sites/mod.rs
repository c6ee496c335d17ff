//! Picks the cuts of a solution that are worth searching.
//!
//! A cut is a chosen value with the instructions below it, down to a few inputs. Its own
//! instructions are those that nothing else needs. If the root is a mask or a truncation, the
//! instructions below it need only get the kept bits right. The find is still an exact equality,
//! because it is stated at the root.

mod seeds;

use std::cmp::Reverse;

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::find::{Cut, Seed, fits_column};
use super::kernel::is_searched;
use super::terms::Extractor;
use crate::ir::Type;
use crate::machine::expr::Head;
use crate::machine::table::{Holds, Place, Table};
use crate::optimize::select::{Goal, RegisterConstraint, Selection, Tile};
use crate::solve::extract::{ActionId, GoalId, Solution};

const MAX_INPUTS: usize = 4;
/// How many goals a cut may cover, and how many of its instructions are counted.
const MAX_COVERED: usize = 24;
const MAX_LENGTH: u8 = 16;
/// How many cuts of one value are looked at, and how many of them are searched.
const MAX_FRONTIERS: usize = 300;
const MAX_CUTS: usize = 3;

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
    order: Vec<GoalId>,
}

/// A way to cut below a root.
#[derive(Clone)]
struct Frontier {
    /// Sorted. None is a constant.
    leaves: SmallVec<[GoalId; 6]>,
    covered: Vec<GoalId>,
    /// The actions that would go if the root were computed from the leaves in another way.
    own: Vec<ActionId>,
}

impl Chosen<'_> {
    fn goal(&self, goal: GoalId) -> Goal {
        self.selection.goals[goal].expect("stages are passed over")
    }

    fn class(&self, goal: GoalId) -> Option<usize> {
        self.selection.subjects.class(self.goal(goal).subject)
    }

    fn ty(&self, goal: GoalId) -> Type {
        self.selection.subjects.ty(self.goal(goal).subject)
    }

    /// How many bits of its register a goal spans.
    fn held_size(&self, goal: GoalId) -> Option<u32> {
        self.table.bank(self.goal(goal).bank).container(self.ty(goal)).map(Type::size)
    }

    fn place(&self, goal: GoalId) -> Place {
        let Goal { bank, need, .. } = self.goal(goal);
        match (self.table.bank(bank).holds, need) {
            (Holds::Flags, RegisterConstraint::At(condition)) => {
                Place { bank, pinned: Some(condition) }
            }
            _ => Place { bank, pinned: None },
        }
    }

    fn action(&self, goal: GoalId) -> ActionId {
        self.solution.chosen[goal].expect("a solution meets what it needs")
    }

    fn needs(&self, goal: GoalId) -> &[GoalId] {
        match self.selection.tiles[self.action(goal)] {
            Tile::Input(_) => &[],
            _ => &self.selection.problem.actions[self.action(goal)].needs,
        }
    }

    fn instructions(&self, action: ActionId) -> u8 {
        let Tile::Run(instruction, _) = &self.selection.tiles[action] else { return 0 };
        self.table.entries[instruction.entry].shape.cost.instructions.min(MAX_LENGTH.into()) as u8
    }

    fn is_same(&self, a: GoalId, b: GoalId) -> bool {
        (self.goal(a).subject, self.place(a)) == (self.goal(b).subject, self.place(b))
    }

    /// Whether an action for `goal` is a free view of the same register, with no more bits.
    fn is_narrowing(&self, goal: GoalId, action: ActionId) -> bool {
        let is_same_register = |&need: &GoalId| {
            let units = |goal| self.table.bank(self.goal(goal).bank).units(self.ty(goal));
            self.held_size(goal) <= self.held_size(need) && units(goal) == units(need)
        };
        matches!(self.selection.tiles[action], Tile::Low | Tile::Half(_))
            && self.selection.problem.actions[action].needs.iter().all(is_same_register)
    }

    /// The goals that `roots` need, operands first. Nothing below a goal that `is_last` is visited.
    fn cone(&self, roots: &[GoalId], is_last: impl Fn(GoalId) -> bool) -> Vec<GoalId> {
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
    fn is_root(&self, goal: GoalId) -> bool {
        let mut users = self.order.iter().filter(|&&user| self.needs(user).contains(&goal));
        let is_seen_whole = self.selection.outputs.contains(&goal)
            || users.any(|&user| !self.is_narrowing(user, self.action(user)));
        let is_extension = matches!(self.selection.tiles[self.action(goal)], Tile::Low)
            && self.needs(goal).iter().any(|&need| self.ty(need).size() < self.ty(goal).size());
        is_seen_whole && !is_extension && self.class(goal).is_some() && self.fits(goal)
    }

    fn fits(&self, goal: GoalId) -> bool {
        let place = self.place(goal);
        !self.table.bank(place.bank).is_pinned() && fits_column(self.table, place, self.ty(goal))
    }

    fn can_cover(&self, goal: GoalId) -> bool {
        match &self.selection.tiles[self.action(goal)] {
            Tile::Input(_) => false,
            Tile::Run(instruction, _) => {
                let (entry, mut is_plain) = (&self.table.entries[instruction.entry], true);
                for meaning in entry.results.iter().filter_map(|each| each.meanings.first()) {
                    meaning.for_each(&mut |part| {
                        is_plain &= !matches!(part.head, Head::Op(op) if !is_searched(op))
                    });
                }
                is_plain && !entry.is_expansion() && !entry.is_pinned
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
    fn sites(&self, root: GoalId) -> Vec<(Frontier, Site)> {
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

    /// The ways to cut below a root that free an instruction, shallowest first.
    fn frontiers(&self, root: GoalId) -> Vec<Frontier> {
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
                // Two more leaves are allowed on the way, because paths may join again further
                // down.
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

    /// The instructions between a root and some leaves that nothing else needs.
    fn own(&self, root: GoalId, leaves: &[GoalId]) -> Vec<ActionId> {
        let needed =
            self.cone(&[&self.selection.outputs, leaves].concat(), |goal| self.is_same(goal, root));
        let needed = needed.into_iter().filter(|&goal| !self.is_same(goal, root));
        let needed: FxHashSet<ActionId> = needed.map(|goal| self.action(goal)).collect();
        let cone = self.cone(&[root], |goal| leaves.contains(&goal));
        let mut own: Vec<ActionId> = cone.into_iter().map(|goal| self.action(goal)).collect();
        own.retain(|action| self.instructions(*action) > 0 && !needed.contains(action));
        own.sort_unstable();
        own.dedup();
        own
    }

    fn site(&self, root: GoalId, frontier: &Frontier) -> Option<Site> {
        let (subjects, inputs) = (&self.selection.subjects, self.inputs(frontier));
        let snapshot = subjects.snapshot;
        let mut terms = Extractor::new(snapshot, &inputs);
        let value = terms.value(self.class(root)?)?;
        let (mut seeds, mut classes) = (Vec::new(), Vec::new());
        for (goal, price, description_length) in self.seeds(root, frontier) {
            let constant = subjects.constant(self.goal(goal).subject);
            let constant = constant.map(|bits| terms.dag.constant(self.ty(goal), bits));
            if let Some(value) = constant.or_else(|| terms.value(self.class(goal)?)) {
                seeds.push(Seed { value, place: self.place(goal), price, description_length });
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
}
