//! What is known of each value of a region before it enters an e-graph.

use crate::ir::{Dag, DagFacts, Facts, Flags, Op, Value};

/// What holds of each value, however the operations that LLVM leaves undefined are refined.
/// `is_in_domain` tells which of them are known to stay within their domain.
pub fn facts_of(
    dag: &Dag,
    known: impl IntoIterator<Item = (Value, Facts)>,
    is_in_domain: impl Fn(Value) -> bool,
) -> Vec<Facts> {
    propagated(dag, known, is_in_domain).into_vec()
}

/// The same, in a form that can still be propagated backwards.
pub fn propagated(
    dag: &Dag,
    known: impl IntoIterator<Item = (Value, Facts)>,
    is_in_domain: impl Fn(Value) -> bool,
) -> DagFacts<'_> {
    let mut facts = DagFacts::new(dag, known);
    facts.forward(|value, operands| {
        let node = &dag[value];
        let is_short_shift = || {
            matches!(node.op, Op::Shl | Op::LShr | Op::AShr)
                && operands[1].1.unsigned_bounds(node.ty).1 < node.ty.bits().into()
        };
        !node.flags.contains(Flags::PARTIAL) || is_in_domain(value) || is_short_shift()
    });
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
