//! Selection: every way in which the table's instructions can compute a saturated e-graph.
//!
//! Saturation is over values; selection is over [`Goal`]s, which are values in places. Goals are
//! found from the outputs down, so only what could be used is matched. The result is a covering
//! problem for `extract`, with a [`Tile`] to explain each of its actions.

mod immediates;
mod index;
mod instructions;
mod matcher;
mod obstacle;
mod searchers;
mod subjects;
mod views;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

pub use index::Index;
pub use searchers::SEARCHERS;
pub use subjects::{Subject, Subjects};

use crate::ir::Op;
use crate::machine::rules::{BankId, Holds, Instruction, Operand, Table, Weights};
use crate::optimize::egraph::Snapshot;
use crate::optimize::region::{Placement, Window};
use crate::solve::extract::{Action, Problem};
use instructions::Finder;

/// What reading a definition from an earlier block costs. It is a little less than computing it
/// again, and more than folding it, so that a definition with no other user disappears.
const READ_FOLDABLE: u32 = 60;

/// About how many goals a class brings, each with two actions. It only saves tables from growing.
const GOALS_PER_CLASS: usize = 2;

/// A value in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    pub subject: Subject,
    pub bank: BankId,
    pub need: RegisterConstraint,
}

/// What a goal asks of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterConstraint {
    Any,
    /// It can be the low (0) or the high (1) half of a pair without a copy.
    Parity(u16),
    /// It can be this register, or it is this condition among flags.
    At(u16),
    /// The bits above the value are zero.
    Cleared,
    /// It is the low (0) or the high (1) half of a pair whose other half is ignored.
    Half(u16),
}

/// An instruction that is known to compute a class, though no pattern may show it.
#[derive(Clone, Debug)]
pub struct Hint {
    pub class: usize,
    /// Its registers are classes in places.
    pub instruction: Instruction<(usize, BankId, RegisterConstraint)>,
    pub result: usize,
}

impl Hint {
    /// The instruction, on goals.
    pub fn on_goals(&self, table: &Table, subjects: &Subjects) -> Instruction<Goal> {
        let goal = |&(class, bank, need): &_| Goal { subject: subjects.of(class), bank, need };
        table.rename(&self.instruction, goal)
    }
}

/// What an action does.
#[derive(Clone, Debug)]
pub enum Tile {
    /// Reads the window's input with this index.
    Input(usize),
    /// Passes a boundary.
    Stage,
    /// Takes the register of the goal that it needs, or the low one of a pair.
    Low,
    /// Takes the high register of a pair.
    High,
    /// Takes two registers as a pair.
    Pair,
    /// Takes a register as the low (0) or the high (1) half of a pair. Nothing writes the other.
    Half(u16),
    /// Runs an instruction, and gives each goal from the result with the index beside it.
    Run(Instruction<Goal>, SmallVec<[usize; 2]>),
}

/// A covering problem and what its numbers mean.
pub struct Selection<'a> {
    pub problem: Problem,
    /// One for each action.
    pub tiles: Vec<Tile>,
    /// One for each goal. A stage has none.
    pub goals: Vec<Option<Goal>>,
    pub subjects: Subjects<'a>,
    /// The goal of each of the window's outputs.
    pub outputs: Vec<usize>,
    /// How many instructions each of [`SEARCHERS`] proposed.
    pub proposals: Vec<u32>,
    numbers: FxHashMap<Goal, usize>,
}

impl Selection<'_> {
    pub fn number(&self, goal: &Goal) -> usize {
        self.numbers[goal]
    }
}

/// What selection needs beside an e-graph.
#[derive(Clone, Copy)]
pub struct SelectionContext<'a> {
    pub table: &'a Table,
    pub index: &'a Index,
    pub weights: Weights,
    pub hints: &'a [Hint],
}

/// `inputs` and `outputs` are the classes of the window's placements. An input may be unreached.
pub fn select<'a>(
    context: SelectionContext<'a>,
    snapshot: &'a Snapshot,
    window: &Window,
    inputs: &[Option<usize>],
    outputs: &[usize],
) -> Selection<'a> {
    let room = GOALS_PER_CLASS * snapshot.classes.len();
    let mut selector = Selector {
        table: context.table,
        finder: Finder::new(context, snapshot),
        problem: Problem { goals: 0, actions: Vec::with_capacity(2 * room), roots: Vec::new() },
        tiles: Vec::with_capacity(2 * room),
        goals: Vec::with_capacity(room),
        numbers: FxHashMap::with_capacity_and_hasher(room, FxBuildHasher),
        instances: FxHashMap::with_capacity_and_hasher(2 * room, FxBuildHasher),
        inputs: FxHashMap::default(),
        bitcasts: views::bitcasts(snapshot),
    };
    selector.finder.idle_bank = idle_bank(context.table, snapshot, window);
    let mut wanted = Vec::new();
    for ((_, placement), &class) in window.outputs.iter().zip(outputs) {
        let (subject, need) = (
            selector.finder.subjects.of(class),
            placement.register.map_or(RegisterConstraint::Any, RegisterConstraint::At),
        );
        wanted.push((placement.stage, selector.goal(Goal { subject, bank: placement.bank, need })));
    }
    let stages = selector.stages(window, &wanted);
    for (index, ((_, placement), class)) in window.inputs.iter().zip(inputs).enumerate() {
        if let Some(class) = *class {
            let cost = if window.dag[placement.value].op == Op::Input { 0 } else { READ_FOLDABLE };
            let input = Available {
                index,
                placement: *placement,
                cost,
                after: stages.get(&placement.stage).copied(),
            };
            selector.inputs.entry(selector.finder.subjects.of(class)).or_default().push(input);
        }
    }
    let mut next = 0;
    while let Some(&goal) = selector.goals.get(next) {
        if let Some(goal) = goal {
            selector.expand(goal, next, wanted.iter().any(|&(_, root)| root == next));
        }
        next += 1;
    }
    let outputs: Vec<usize> = wanted.into_iter().map(|(_, goal)| goal).collect();
    let Selector { finder, problem, tiles, goals, numbers, .. } = selector;
    let problem = Problem { goals: goals.len(), roots: outputs.clone(), ..problem };
    let (subjects, proposals) = finder.finish();
    Selection { problem, tiles, goals, subjects, outputs, proposals, numbers }
}

/// The bank for floats and vectors, if there are none. Trying every integer in it would double the
/// work for nothing.
fn idle_bank(table: &Table, snapshot: &Snapshot, window: &Window) -> Option<BankId> {
    let bank = table.float_bank()?;
    let is_placement =
        window.inputs.iter().chain(&window.outputs).any(|(_, placement)| placement.bank == bank);
    let is_its = |class: usize| {
        snapshot[class].known.ty.is_vector()
            || snapshot.members(class).iter().any(|each| each.op.is_float())
    };
    (!is_placement && !(0..snapshot.classes.len()).any(is_its)).then_some(bank)
}

#[derive(Clone, Copy)]
struct Available {
    index: usize,
    placement: Placement,
    cost: u32,
    /// The stage goal that must be reached first.
    after: Option<usize>,
}

struct Selector<'a> {
    table: &'a Table,
    finder: Finder<'a>,
    problem: Problem,
    tiles: Vec<Tile>,
    goals: Vec<Option<Goal>>,
    numbers: FxHashMap<Goal, usize>,
    /// The action of each instruction, so that one with several results is paid for once.
    instances: FxHashMap<Instruction<Goal>, usize>,
    inputs: FxHashMap<Subject, SmallVec<[Available; 1]>>,
    bitcasts: FxHashMap<usize, Vec<usize>>,
}

impl Selector<'_> {
    fn goal(&mut self, goal: Goal) -> usize {
        *self.numbers.entry(goal).or_insert_with(|| {
            self.goals.push(Some(goal));
            self.goals.len() - 1
        })
    }

    fn act(&mut self, tile: Tile, cost: u32, needs: SmallVec<[usize; 4]>, gives: usize) {
        self.problem.actions.push(Action { cost, needs, gives: smallvec![gives] });
        self.tiles.push(tile);
    }

    /// A goal for each stage at which inputs appear, which needs the outputs of earlier stages.
    fn stages(&mut self, window: &Window, outputs: &[(usize, usize)]) -> FxHashMap<usize, usize> {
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
                self.goals.push(None);
                self.act(Tile::Stage, 0, needs, self.goals.len() - 1);
                goals.insert(stage, self.goals.len() - 1);
                previous = Some((stage, self.goals.len() - 1));
            }
        }
        goals
    }

    fn expand(&mut self, goal: Goal, number: usize, is_output: bool) {
        if let RegisterConstraint::Half(half) = goal.need {
            let needs =
                smallvec![self.goal(Goal { need: RegisterConstraint::Parity(half), ..goal })];
            return self.act(Tile::Half(half), 0, needs, number);
        }
        for input in self.inputs.get(&goal.subject).cloned().unwrap_or_default() {
            let suits = match (goal.need, input.placement.register) {
                (RegisterConstraint::Cleared, _) => false,
                (RegisterConstraint::At(wanted), Some(at)) => wanted == at,
                (RegisterConstraint::Parity(wanted), Some(at)) => wanted == at % 2,
                _ => true,
            };
            if input.placement.bank == goal.bank && suits {
                let needs = input.after.into_iter().collect();
                self.act(Tile::Input(input.index), input.cost, needs, number);
            }
        }
        let bank = self.table.bank(goal.bank);
        let is_data = matches!(bank.holds, Holds::Data { .. });
        // Only an output is read from the first thread when it is not known to be uniform.
        let may_be_here = !bank.is_uniform || self.finder.subjects.is_uniform(goal.subject);
        if is_data && may_be_here {
            self.views(goal, number);
        }
        if !may_be_here && !is_output {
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
                    bank.units(result.ty) == 1 || at % 2 == 0
                }
                RegisterConstraint::Any | RegisterConstraint::Half(_) => true,
            };
            if suits {
                self.run(&candidate.instruction, candidate.cost, candidate.result, number);
            }
        }
    }

    fn run(&mut self, instruction: &Instruction<Goal>, cost: u32, result: usize, gives: usize) {
        if let Some(&action) = self.instances.get(instruction) {
            let given = &mut self.problem.actions[action].gives;
            if let Tile::Run(_, results) = &mut self.tiles[action]
                && !given.contains(&gives)
            {
                given.push(gives);
                results.push(result);
            }
            return;
        }
        let mut needs = SmallVec::new();
        self.table.walk(instruction, |leaf| {
            if let Operand::Register(goal) = leaf.operand {
                let goal = self.goal(*goal);
                if !needs.contains(&goal) {
                    needs.push(goal);
                }
            }
        });
        self.instances.insert(instruction.clone(), self.tiles.len());
        self.act(Tile::Run(instruction.clone(), smallvec![result]), cost, needs, gives);
    }
}
