//! Selection: every way in which the table's instructions can compute a saturated e-graph.
//!
//! Saturation is over values; selection is over [`Goal`]s, which are values in places. Goals are
//! found from the outputs down, so only what could be used is matched. The result is a covering
//! problem for `extract`, with a [`Tile`] to explain each of its actions.

mod agenda;
mod filter;
mod goal;
mod immediates;
mod index;
mod instructions;
mod matcher;
mod obstacle;
mod operands;
mod pinned;
mod searchers;
mod selection;
mod selector;
mod subjects;
mod views;

use cranelift_entity::PrimaryMap;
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
use crate::machine::table::Table;
use crate::optimize::egraph::Snapshot;
use crate::optimize::region::{ValueId, Window};
use crate::solve::extract::{GoalId, Problem};
use agenda::Agenda;
use instructions::{Finder, GOALS_PER_CLASS};
use selector::{Available, Selector};

/// What reading a definition from an earlier block costs. It is a little less than computing it
/// again, and more than folding it, so that a definition with no other user disappears.
const READ_FOLDABLE: u32 = 60;

/// `inputs` and `outputs` are the canonical ids of the window's inputs and outputs, and after the
/// outputs come its addresses. Both must be among the snapshot's roots, which need not reach every
/// input.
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
        finder: Finder::new(context, snapshot, idle_banks(context.table, snapshot, window)),
        problem: Problem {
            goals: 0,
            actions: PrimaryMap::with_capacity(2 * room),
            roots: Vec::new(),
        },
        tiles: PrimaryMap::with_capacity(2 * room),
        goals: PrimaryMap::with_capacity(room),
        numbers: FxHashMap::with_capacity_and_hasher(room, FxBuildHasher),
        instances: FxHashMap::with_capacity_and_hasher(2 * room, FxBuildHasher),
        agenda: Agenda::new(window.max_length),
        inputs: FxHashMap::default(),
        bitcasts: views::bitcasts(snapshot),
        shares_constants: window.shares_constants,
        is_invariant: invariant_classes(snapshot, window, inputs),
        last_register: placements.filter_map(|(_, placement)| placement.register).max(),
    };
    let root = |id: &Id| selector.finder.subjects.of_id(*id).expect("outputs are roots");
    let roots: Vec<Subject> = outputs.iter().map(root).collect();
    let mut addresses = roots[window.outputs.len()..].iter().copied();
    let mut available = Vec::new();
    for (index, ((_, placement), class)) in window.inputs.iter().zip(inputs).enumerate() {
        let address = placement.address.and_then(|_| addresses.next());
        let Some(subject) = selector.finder.subjects.of_id(*class) else { continue };
        // Of two loads that are known to be equal, one serves, at its own address and stage.
        let loads = &mut selector.finder.addresses;
        if !loads.contains_key(&(subject, placement.bank)) {
            loads.extend(address.map(|address| ((subject, placement.bank), address)));
            available.push((subject, index, *placement));
        }
    }
    let mut wanted = Vec::new();
    for ((_, placement), &subject) in window.outputs.iter().zip(&roots) {
        let need = placement.register.map_or(RegisterConstraint::Any, RegisterConstraint::At);
        let goal = Goal { subject, bank: placement.bank, need };
        let number = if context.table.bank(placement.bank).is_pinned() {
            let address = placement.address.and_then(|_| addresses.next());
            selector.pinned_goal(goal, address)
        } else {
            selector.goal(goal)
        };
        selector.agenda.push(&[number], false);
        wanted.push((placement.stage, number));
    }
    let stages = selector.stages(window, &wanted);
    for (subject, index, placement) in available {
        let is_there = window.dag[placement.value].op == Op::Input || placement.address.is_some();
        let cost = if is_there { 0 } else { READ_FOLDABLE };
        let is_lasting = matches!(window.inputs[index].0, ValueId::Input(at) if window.lasting_inputs.unbounded_shr(at as u32) & 1 == 1);
        let after = stages.get(&placement.stage).copied();
        let input = Available { index, placement, cost, is_lasting, after };
        selector.inputs.entry(subject).or_default().push(input);
    }
    while let Some(next) = selector.agenda.pop() {
        if let Some(goal) = selector.goals[next] {
            selector.expand(goal, next, wanted.iter().any(|&(_, root)| root == next));
        }
    }
    let outputs: Vec<GoalId> = wanted.into_iter().map(|(_, goal)| goal).collect();
    let Selector { finder, problem, tiles, goals, numbers, .. } = selector;
    let problem = Problem { goals: goals.len(), roots: outputs.clone(), ..problem };
    let (subjects, proposals) = finder.finish();
    Selection { problem, tiles, goals, subjects, outputs, proposals, numbers }
}

/// For each class, whether it follows from constants and invariant inputs. It is empty if no input
/// is invariant.
fn invariant_classes(snapshot: &Snapshot, window: &Window, inputs: &[Id]) -> Vec<bool> {
    if window.invariant_inputs == 0 {
        return Vec::new();
    }
    let mut found: Vec<_> = snapshot.classes.iter().map(|it| it.known.constant.is_some()).collect();
    for ((id, _), &class) in window.inputs.iter().zip(inputs) {
        if let (ValueId::Input(index), Some(class)) = (*id, snapshot.number(class)) {
            found[class] |= window.invariant_inputs.unbounded_shr(index as u32) & 1 == 1;
        }
    }
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for class in 0..found.len() {
            let mut members = snapshot.members(class).iter().filter(|it| it.op != Op::Input);
            if !found[class] && members.any(|it| it.operands().all(|operand| found[operand])) {
                (found[class], has_grown) = (true, true);
            }
        }
    }
    found
}

/// A bit for each bank of memory that nothing is in, and for the bank for floats and vectors if
/// there are none. Trying every integer in that would double the work for nothing.
fn idle_banks(table: &Table, snapshot: &Snapshot, window: &Window) -> u64 {
    let is_for_floats = |class: usize| {
        snapshot[class].known.ty.is_vector()
            || snapshot.members(class).iter().any(|each| each.op.is_float())
    };
    let idle = table.banks.iter().enumerate().filter(|(_, bank)| {
        bank.is_memory() || bank.is_for_floats && !(0..snapshot.classes.len()).any(is_for_floats)
    });
    let idle = idle.fold(0, |all, (index, _)| all | 1 << index);
    window.inputs.iter().chain(&window.outputs).fold(idle, |all, (_, it)| all & !(1 << it.bank.0))
}
