//! What is known of each value of a region before it enters an e-graph.

use crate::ir::{Dag, Facts, Flags, Op, Value};

/// What holds of each value, however the operations that LLVM leaves undefined are refined.
/// `is_in_domain` tells which of them are known to stay within their domain.
pub fn facts_of(
    dag: &Dag,
    known: impl IntoIterator<Item = (Value, Facts)>,
    is_in_domain: impl Fn(Value) -> bool,
) -> Vec<Facts> {
    let mut facts: Vec<Facts> = dag.iter().map(|(_, node)| Facts::unknown(node.ty)).collect();
    for (value, more) in known {
        facts[value.index()] = facts[value.index()].meet(more, dag[value].ty);
    }
    for (value, node) in dag.iter() {
        let operands: smallvec::SmallVec<[_; 3]> =
            node.operands().iter().map(|&each| (dag[each].ty, facts[each.index()])).collect();
        let is_short_shift = || {
            matches!(node.op, Op::Shl | Op::LShr | Op::AShr)
                && operands[1].1.unsigned_bounds(node.ty).1 < node.ty.bits().into()
        };
        let is_defined =
            || !node.flags.contains(Flags::PARTIAL) || is_in_domain(value) || is_short_shift();
        let derived = match node.op {
            Op::Const => Facts::constant(node.ty, node.payload),
            Op::Input | Op::Poison | Op::Undef => continue,
            Op::PoisonUnless => operands[1].1,
            op if is_defined() => Facts::of(op, node.ty, &operands),
            _ => continue,
        };
        facts[value.index()] = derived.meet(facts[value.index()], node.ty);
    }
    facts
}

/// For each value, whether it is shared by all threads and made without float arithmetic, which
/// only the vector unit has.
pub fn scalar_values(dag: &Dag, is_uniform_input: impl Fn(Value) -> bool) -> Vec<bool> {
    let mut is_scalar: Vec<bool> = Vec::with_capacity(dag.len());
    for (value, node) in dag.iter() {
        is_scalar.push(match node.op {
            Op::Input => is_uniform_input(value),
            op => !op.is_float() && node.operands().iter().all(|each| is_scalar[each.index()]),
        });
    }
    is_scalar
}
