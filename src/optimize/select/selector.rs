//! Builds the covering problem: expands each goal into the actions that can meet it.

use std::hash::BuildHasher;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::agenda::Agenda;
use super::goal::{Goal, RegisterConstraint, Tile};
use super::instructions::{Candidate, Finder};
use super::subjects::Subject;
use crate::machine::table::{Cost, Holds, Table};
use crate::optimize::region::{Placement, Window};
use crate::solve::extract::{Action, ActionId, GoalId, Problem};

/// What the register allocator's copy is taken to cost.
pub(super) const COPY: Cost = Cost { instructions: 1, issue: 1, latency: 1, bytes: 4 };

/// What is added for updating an input in place, where a copy that this needs would not be counted.
/// It outweighs the bytes of a literal, unless bytes are the objective.
const UNSEEN_COPY: u32 = 4;

/// What the cost of making a constant is divided by, where it is made once for many uses.
const SHARED_CONSTANT_DIVISOR: u32 = 5;

#[derive(Clone, Copy)]
pub struct Available {
    pub(super) index: usize,
    pub(super) placement: Placement,
    pub(super) cost: u32,
    /// Whether code outside the window is known to read it.
    pub(super) is_lasting: bool,
    /// The stage goal that must be reached first.
    pub(super) after: Option<GoalId>,
}

pub struct Selector<'a> {
    pub(super) table: &'a Table,
    pub(super) finder: Finder<'a>,
    pub(super) agenda: Agenda,
    pub(super) problem: Problem,
    pub(super) tiles: PrimaryMap<ActionId, Tile>,
    pub(super) goals: PrimaryMap<GoalId, Option<Goal>>,
    pub(super) numbers: FxHashMap<Goal, GoalId>,
    /// The action of each instruction, by its hash, so that one with several results is paid for once.
    pub(super) instances: FxHashMap<u64, ActionId>,
    pub(super) inputs: FxHashMap<Subject, SmallVec<[Available; 1]>>,
    pub(super) bitcasts: FxHashMap<usize, Vec<usize>>,
    /// The highest register that an input or an output starts at.
    pub(super) last_register: Option<u16>,
    pub(super) shares_constants: bool,
    /// By class, as far as any is: whether it is made as seldom as a shared constant.
    pub(super) is_invariant: Vec<bool>,
}

impl Selector<'_> {
    pub fn goal(&mut self, goal: Goal) -> GoalId {
        *self.numbers.entry(goal).or_insert_with(|| self.goals.push(Some(goal)))
    }

    /// Adds a tile that is no instruction.
    pub fn act(&mut self, tile: Tile, cost: u32, needs: SmallVec<[GoalId; 4]>, gives: GoalId) {
        self.agenda.push(&needs, false);
        self.record(tile, cost, needs, gives);
    }

    pub fn record(&mut self, tile: Tile, cost: u32, needs: SmallVec<[GoalId; 4]>, gives: GoalId) {
        self.problem.actions.push(Action { cost, needs, gives: smallvec![gives] });
        self.tiles.push(tile);
    }

    /// A goal for each stage at which inputs appear, which needs the outputs of earlier stages.
    pub fn stages(
        &mut self,
        window: &Window,
        outputs: &[(usize, GoalId)],
    ) -> FxHashMap<usize, GoalId> {
        let mut stages: Vec<usize> =
            window.inputs.iter().map(|(_, placement)| placement.stage).collect();
        stages.sort_unstable();
        stages.dedup();
        let (mut goals, mut previous) = (FxHashMap::default(), None);
        for stage in stages {
            let (since, before) = previous.unzip();
            let due = outputs.iter().filter(|(due, _)| (since.unwrap_or(0)..stage).contains(due));
            let needs: SmallVec<_> = due.map(|&(_, goal)| goal).chain(before).collect();
            if !needs.is_empty() {
                let goal = self.goals.push(None);
                self.act(Tile::Stage, 0, needs, goal);
                goals.insert(stage, goal);
                previous = Some((stage, goal));
            }
        }
        goals
    }

    pub fn expand(&mut self, goal: Goal, number: GoalId, is_output: bool) {
        if let RegisterConstraint::Half(half) = goal.need {
            let needs =
                smallvec![self.goal(Goal { need: RegisterConstraint::Parity(half), ..goal })];
            return self.act(Tile::Half(half), 0, needs, number);
        }
        for input in self.inputs.get(&goal.subject).cloned().unwrap_or_default() {
            let suits = match (goal.need, input.placement.register) {
                (RegisterConstraint::Cleared, _) => false,
                (RegisterConstraint::At(wanted), Some(at)) => wanted == at,
                (RegisterConstraint::Parity(wanted), Some(at)) => {
                    !self.table.bank(goal.bank).aligns_pairs || wanted == at % 2
                }
                _ => true,
            };
            if input.placement.bank == goal.bank && suits {
                let needs = input.after.into_iter().collect();
                self.act(Tile::Input(input.index), input.cost, needs, number);
            }
        }
        let bank = self.table.bank(goal.bank);
        if bank.is_pinned() {
            return;
        }
        let is_data = matches!(bank.holds, Holds::Data { .. });
        // Only an output is read from the first thread when it is not known to be uniform.
        let may_be_here = !bank.is_uniform || self.finder.subjects.is_uniform(goal.subject);
        if is_data && may_be_here {
            self.views(goal, number);
        }
        let class = self.finder.subjects.class(goal.subject);
        let is_shared = self.shares_constants
            && class.is_none_or(|it| is_data && self.is_invariant.get(it) == Some(&true));
        if !may_be_here && !is_output || !is_shared && !self.agenda.has_room() {
            return;
        }
        let ty = self.finder.subjects.ty(goal.subject);
        for candidate in self.finder.candidates(goal.subject, goal.bank).iter() {
            let entry = &self.table.entries[candidate.instruction.entry];
            let result = &entry.results[candidate.result];
            let suits = match goal.need {
                RegisterConstraint::Cleared => {
                    result.ty.size() == ty.size() && !entry.keeps_upper_bits
                }
                // Moves within a bank are the register allocator's business.
                _ if candidate.is_move => false,
                RegisterConstraint::At(wanted) if !is_data => {
                    result.place.pinned.is_none_or(|at| at == wanted)
                }
                RegisterConstraint::At(at) | RegisterConstraint::Parity(at) => {
                    bank.may_start(at.into(), bank.units(result.ty))
                }
                RegisterConstraint::Any | RegisterConstraint::Half(_) => true,
            };
            if suits {
                let copy = candidate
                    .updated(entry)
                    .map_or(0, |it| self.cost_of_overwriting(it, candidate.needs.len() == 1));
                let divisor = if is_shared { SHARED_CONSTANT_DIVISOR } else { 1 };
                let action = self.run(candidate, (candidate.cost + copy) / divisor, number);
                self.agenda.push(&self.problem.actions[action].needs, !is_shared);
            }
        }
    }

    /// Code outside the window may read an input in a virtual register.
    fn cost_of_overwriting(&self, goal: Goal, is_sole_source: bool) -> u32 {
        let inputs = self.inputs.get(&goal.subject).into_iter().flatten();
        let inputs =
            inputs.filter(|it| it.placement.bank == goal.bank && it.placement.register.is_none());
        let cost = |it: &Available| {
            if it.is_lasting {
                self.finder.weight(COPY)
            } else {
                UNSEEN_COPY * u32::from(is_sole_source)
            }
        };
        inputs.map(cost).min().unwrap_or(0)
    }

    fn run(&mut self, candidate: &Candidate, cost: u32, gives: GoalId) -> ActionId {
        let &Candidate { ref instruction, result, .. } = candidate;
        let next = self.tiles.next_key();
        let action = *self.instances.entry(FxBuildHasher.hash_one(instruction)).or_insert(next);
        if let Some(Tile::Run(known, results)) = self.tiles.get_mut(action)
            && known == instruction
        {
            let given = &mut self.problem.actions[action].gives;
            if !given.contains(&gives) {
                given.push(gives);
                results.push(result);
            }
            return action;
        }
        let needs = self.needs(candidate);
        self.record(Tile::Run(instruction.clone(), smallvec![result]), cost, needs, gives);
        next
    }

    pub(super) fn needs(&mut self, candidate: &Candidate) -> SmallVec<[GoalId; 4]> {
        candidate.needs.iter().map(|&goal| self.goal(goal)).collect()
    }
}
