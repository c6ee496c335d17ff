//! Finds the inputs whose poison need not be spelled out.
//!
//! Poison in the source only ever allows more. So if a poison lane surely poisons the source
//! wherever the target may depend on it, the claim for ordinary values implies that for poison.

use super::sides::{LiveDag, Sides};
use crate::ir::{Dag, Flags, Node, Op, Type, Value, evaluate, mask, poison};

/// The numbers of the inputs that may be poison, and that the target may then misuse.
pub fn inputs_whose_poison_matters(sides: &Sides) -> Vec<usize> {
    let types = sides.source.dag.input_types();
    let mut is_open = vec![false; types.len()];
    for (_, node) in sides.target.iter().filter(|(_, node)| node.op == Op::Input) {
        is_open[node.payload as usize] = true;
    }
    for (_, node) in sides.source.dag.iter().filter(|(_, node)| node.op == Op::Input) {
        is_open[node.payload as usize] &= !node.flags.contains(Flags::NOUNDEF);
    }
    let matters = |number: usize, lane: u32| {
        let (poisoned, source_traps) = spread(&sides.source, number, lane, Extent::Surely);
        let (tainted, target_traps) = spread(&sides.target, number, lane, Extent::Possibly);
        let is_exposed =
            sides.pairs.iter().any(|(a, b)| tainted[b.index()] & !poisoned[a.index()] != 0);
        !source_traps && (target_traps || is_exposed)
    };
    let open = (0..types.len()).filter(|&number| is_open[number]);
    open.filter(|&number| (0..types[number].lanes()).any(|lane| matters(number, lane))).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// The lanes that are poison whatever the other inputs are.
    Surely,
    /// The lanes that may depend on the poison.
    Possibly,
}

/// The lanes of each node that one poison lane of an input reaches, and whether it reaches a place
/// where it is undefined behaviour.
fn spread(side: &LiveDag, number: usize, lane: u32, extent: Extent) -> (Vec<u128>, bool) {
    let (mut reached, mut traps) = (vec![0; side.dag.len()], false);
    for (value, node) in side.iter() {
        let at = |i| node.operands().get(i).map_or(0, |it: &Value| reached[it.index()]);
        let operands = [0, 1, 2].map(at);
        let lanes = match node.op {
            Op::Input if node.payload as usize == number => 1 << lane,
            _ if operands == [0; 3] => continue,
            _ => passed(side.dag, node, operands, extent),
        };
        traps |= lanes != 0 && node.flags.contains(Flags::NOUNDEF)
            || poison::can_trap(node)
                && (operands[1] != 0
                    || extent == Extent::Possibly && poison::can_overflow(side.dag, node));
        reached[value.index()] = lanes;
    }
    (reached, traps)
}

/// The lanes of `node` that are reached from these lanes of its operands.
fn passed(dag: &Dag, node: &Node, mut operands: [u128; 3], extent: Extent) -> u128 {
    let [a, b, c] = operands;
    let (from, all) = (dag[node.operands()[0]].ty, mask(node.ty.lanes()));
    match (node.op, extent) {
        (Op::Freeze, Extent::Surely) => return 0,
        (Op::Select, Extent::Surely) => return a | b & c,
        (op, _) if op.is_lanewise() => return a | b | c,
        (Op::Bitcast, _) => return regrouped(a, from, node.ty),
        (Op::Extract | Op::Insert | Op::Shuffle, _) => {
            let last = node.op.arity() - 1;
            match dag.as_constant(node.operands()[last]) {
                Some(index) => operands[last] = index,
                None => return if extent == Extent::Surely { 0 } else { all },
            }
        }
        (Op::Concat | Op::Lo | Op::Hi, _) if from.is_vector() => {}
        _ => return all,
    }
    evaluate(node.op, node.ty.condition(), from.condition(), operands)
}

/// The lanes of `to` that overlap these `lanes` of `from`.
fn regrouped(lanes: u128, from: Type, to: Type) -> u128 {
    let bits = from.pack(|lane| (lanes >> lane & 1).wrapping_neg());
    to.condition().pack(|lane| (to.lane(bits, lane) != 0).into())
}
