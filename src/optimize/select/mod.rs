//! Selection: every way in which the table's instructions can compute a saturated e-graph.
//!
//! Saturation is over values; selection is over [`Goal`]s, which are values in places. Goals are
//! found from the outputs down, so only what could be used is matched. The result is a covering
//! problem for `extract`, with a [`Tile`] to explain each of its actions.

mod goal;
mod immediates;
mod index;
mod instructions;
mod matcher;
mod obstacle;
mod searchers;
mod selection;
mod selector;
mod subjects;
mod views;

use cranelift_entity::{EntityRef, PrimaryMap};
use egg::Id;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use goal::{Goal, Hint, RegisterConstraint, Tile};
pub use index::Index;
pub use instructions::SelectionContext;
pub use obstacle::Obstacle;
pub use searchers::SEARCHERS;
pub use selection::Selection;
pub use subjects::Subject;

use crate::ir::Op;
use crate::machine::table::{BankId, Table};
use crate::optimize::egraph::Snapshot;
use crate::optimize::region::Window;
use crate::solve::extract::{GoalId, Problem};
use instructions::{Finder, GOALS_PER_CLASS};
use selector::{Available, Selector};

/// What reading a definition from an earlier block costs. It is a little less than computing it
/// again, and more than folding it, so that a definition with no other user disappears.
const READ_FOLDABLE: u32 = 60;

/// `inputs` and `outputs` are the canonical ids of the window's inputs and outputs. The outputs must
/// be among the snapshot's roots, which need not reach every input.
pub fn select<'a>(
    context: SelectionContext<'a>,
    snapshot: &'a Snapshot,
    window: &Window,
    inputs: &[Id],
    outputs: &[Id],
) -> Selection<'a> {
    let room = GOALS_PER_CLASS * snapshot.classes.len();
    let placements = window.inputs.iter().chain(&window.outputs);
    let mut selector = Selector {
        table: context.table,
        finder: Finder::new(context, snapshot),
        problem: Problem {
            goals: 0,
            actions: PrimaryMap::with_capacity(2 * room),
            roots: Vec::new(),
        },
        tiles: PrimaryMap::with_capacity(2 * room),
        goals: PrimaryMap::with_capacity(room),
        numbers: FxHashMap::with_capacity_and_hasher(room, FxBuildHasher),
        instances: FxHashMap::with_capacity_and_hasher(2 * room, FxBuildHasher),
        inputs: FxHashMap::default(),
        bitcasts: views::bitcasts(snapshot),
        shares_constants: window.shares_constants,
        last_register: placements.filter_map(|(_, placement)| placement.register).max(),
    };
    selector.finder.idle_bank = idle_bank(context.table, snapshot, window);
    let mut wanted = Vec::new();
    for ((_, placement), &class) in window.outputs.iter().zip(outputs) {
        let subject = selector.finder.subjects.of_id(class).expect("outputs are roots");
        let need = placement.register.map_or(RegisterConstraint::Any, RegisterConstraint::At);
        wanted.push((placement.stage, selector.goal(Goal { subject, bank: placement.bank, need })));
    }
    let stages = selector.stages(window, &wanted);
    for (index, ((_, placement), class)) in window.inputs.iter().zip(inputs).enumerate() {
        if let Some(subject) = selector.finder.subjects.of_id(*class) {
            let cost = if window.dag[placement.value].op == Op::Input { 0 } else { READ_FOLDABLE };
            let input = Available {
                index,
                placement: *placement,
                cost,
                after: stages.get(&placement.stage).copied(),
            };
            selector.inputs.entry(subject).or_default().push(input);
        }
    }
    let mut next = GoalId::new(0);
    while let Some(&goal) = selector.goals.get(next) {
        if let Some(goal) = goal {
            selector.expand(goal, next, wanted.iter().any(|&(_, root)| root == next));
        }
        next = GoalId::new(next.index() + 1);
    }
    let outputs: Vec<GoalId> = wanted.into_iter().map(|(_, goal)| goal).collect();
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
