//! Picks the cuts of a solution that are worth searching.
//!
//! A cut is a chosen value with the instructions below it, down to a few inputs. Its own
//! instructions are those that nothing else needs. If the root is a mask or a truncation, the
//! instructions below it need only get the kept bits right. The find is still an exact equality,
//! because it is stated at the root.

mod frontiers;
mod seeds;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use egg::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::find::{Cut, Price, Seed};
use super::premises::Relations;
use super::row::MAX_SIZE;
use super::terms::Extractor;
use crate::ir::Type;
use crate::machine::table::{Holds, Place, Table};
use crate::optimize::egraph::Graph;
use crate::optimize::region::Window;
use crate::optimize::select::{Goal, RegisterConstraint, Selection, Tile};
use crate::solve::extract::{ActionId, GoalId, Solution};

/// How many inputs most cuts have at most, and how many one more cut of each value may have.
const FEW_INPUTS: usize = 4;
const MAX_INPUTS: usize = 6;
/// How many of a cut's instructions are counted.
const MAX_LENGTH: u8 = 16;
/// How many cuts of one value with few inputs are searched.
const MAX_CUTS: usize = 3;

/// A cut, with its place in an e-graph.
pub struct Site {
    pub cut: Cut,
    pub scope: CutScope,
    pub(super) root: Id,
    pub(super) inputs: Vec<Id>,
    /// A seed that is a constant may have no class.
    pub(super) seeds: Vec<Option<Id>>,
}

/// What kind of cut a site has, which decides its budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CutScope {
    Main,
    /// Most of its instructions are also in a main cut.
    Inner,
    ManyInputs,
    /// It is one result of a cut with several, and counts the instructions that they share.
    Joint,
}

/// What the finds are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SearchPurpose {
    Code,
    /// A rule has one result and few variables, and knows only their facts.
    Rules,
}

/// The sites of a solution, from its inputs to its outputs.
pub fn sites(
    table: &Table,
    (window, graph): (&Window, &Graph),
    (selection, solution): (&Selection, &Solution),
    purpose: SearchPurpose,
) -> Vec<Site> {
    let relations = (purpose == SearchPurpose::Code)
        .then(|| Relations::new(graph, selection.subjects.snapshot));
    let mut chosen =
        Chosen { table, window, selection, solution, purpose, relations, order: Vec::new() };
    chosen.order = chosen.cone(&selection.outputs, |_| false);
    let roots = chosen.order.iter().filter(|&&goal| chosen.is_root(goal));
    let mut sites: Vec<(Frontier, Site)> = roots.flat_map(|&root| chosen.sites(root)).collect();
    let mut longest_first: Vec<_> =
        sites.iter_mut().rev().filter(|it| it.1.scope == CutScope::Main).collect();
    longest_first.sort_by_key(|(_, site)| Reverse(site.cut.length));
    let mut covered = FxHashSet::default();
    for (Frontier { own, .. }, site) in longest_first {
        let is_wide = site.cut.is_wide;
        if 2 * own.iter().filter(|&&action| covered.contains(&(action, is_wide))).count()
            > own.len()
        {
            site.scope = CutScope::Inner;
        } else {
            covered.extend(own.iter().map(|&action| (action, is_wide)));
        }
    }
    sites.into_iter().map(|(_, site)| site).collect()
}

/// A solution as a DAG of goals.
struct Chosen<'a> {
    table: &'a Table,
    window: &'a Window,
    selection: &'a Selection<'a>,
    solution: &'a Solution,
    purpose: SearchPurpose,
    relations: Option<Relations>,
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

/// A goal that is to be a seed, with what a seed has beside its value and place.
struct SeedGoal {
    goal: GoalId,
    half: Option<u16>,
    price: Price,
    description_length: u8,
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
        let bank = self.table.bank(self.goal(goal).bank);
        let is_held = if self.is_wide(goal) {
            bank.units(self.ty(goal)) == 1
        } else {
            self.held_size(goal).is_some()
        };
        is_held && !bank.is_pinned()
    }

    fn is_wide(&self, goal: GoalId) -> bool {
        self.held_size(goal) > Some(MAX_SIZE)
    }

    fn is_wide_cut(&self, root: GoalId, frontier: &Frontier) -> bool {
        frontier.leaves.iter().chain([&root]).any(|&goal| self.is_wide(goal))
    }

    /// Whether one of a frontier's own instructions may have to wait for another.
    fn waits(&self, frontier: &Frontier) -> bool {
        let mut needs =
            frontier.own.iter().flat_map(|&at| &self.selection.problem.actions[at].needs);
        needs.any(|&need| {
            self.table.bank(self.goal(need).bank).surcharge > 0
                && frontier.own.contains(&self.action(need))
        })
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
        let (few, many): (Vec<_>, Vec<_>) =
            frontiers.into_iter().partition(|each| self.inputs(each).len() <= FEW_INPUTS);
        let mut kept: Vec<(Frontier, Site)> = Vec::new();
        let mut keep = |frontiers: &[Frontier], most: usize, scope: CutScope| {
            let end = kept.len() + most;
            for frontier in frontiers {
                let is_redundant = |(other, site): &(Frontier, Site)| {
                    frontier.own.iter().all(|action| other.own.contains(action))
                        && self.inputs(other).len() <= self.inputs(frontier).len()
                        && site.cut.is_wide <= self.is_wide_cut(root, frontier)
                };
                if kept.len() < end
                    && !kept.iter().any(is_redundant)
                    && let Some(site) = self.site(root, frontier, scope)
                {
                    kept.push((frontier.clone(), site));
                }
            }
        };
        keep(&few, MAX_CUTS, CutScope::Main);
        if self.purpose == SearchPurpose::Code {
            keep(&many, 1, CutScope::ManyInputs);
            keep(&self.joint_frontiers(root, &few), 1, CutScope::Joint);
        }
        kept
    }

    fn length(&self, frontier: &Frontier) -> u8 {
        let lengths = frontier.own.iter().map(|&action| self.instructions(action));
        lengths.fold(0, u8::saturating_add).min(MAX_LENGTH)
    }

    fn site(&self, root: GoalId, frontier: &Frontier, scope: CutScope) -> Option<Site> {
        let (subjects, inputs) = (&self.selection.subjects, self.inputs(frontier));
        let snapshot = subjects.snapshot;
        let mut terms = Extractor::new(snapshot, &inputs);
        let value = terms.value(self.class(root)?)?;
        let (mut seeds, mut classes) = (Vec::new(), Vec::new());
        let inner =
            terms.built().chain(frontier.covered.iter().filter_map(|&goal| self.class(goal)));
        let inner: BTreeSet<usize> = inner.collect();
        let premises = self.relations.as_ref().map(|it| it.premises(&inputs, inner.into_iter()));
        for SeedGoal { goal, half, price, description_length } in self.seeds(root, frontier) {
            let constant = subjects.constant(self.goal(goal).subject);
            let constant = constant.map(|bits| terms.dag.constant(self.ty(goal), bits));
            if let Some(value) = constant.or_else(|| terms.value(self.class(goal)?)) {
                let place = self.place(goal);
                seeds.push(Seed { value, place, half, price, description_length });
                classes.push(self.class(goal).map(|class| snapshot[class].id));
            }
        }
        let cut = Cut {
            dag: terms.dag,
            facts: inputs.iter().map(|&class| snapshot[class].known.facts).collect(),
            premises: premises.unwrap_or_default(),
            seeds,
            root: value,
            place: self.place(root),
            half: self.wanted_half(root),
            waits: self.purpose == SearchPurpose::Code && self.waits(frontier),
            is_wide: self.is_wide_cut(root, frontier),
            length: self.length(frontier),
            weight: frontier.own.iter().map(|&at| self.selection.problem.actions[at].cost).sum(),
        };
        let inputs = inputs.iter().map(|&class| snapshot[class].id).collect();
        Some(Site { cut, scope, root: snapshot[self.class(root)?].id, inputs, seeds: classes })
    }
}
