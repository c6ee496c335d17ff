//! What is known of each value of a region before it enters an e-graph.

use crate::ir::{Dag, DagFacts, Facts, Flags, Function, Node, Op, Value};
use crate::machine::table::Producer;
use crate::machine::target::Machine;

/// What the table knows of the boundary that made an `input`.
pub fn producer<'m>(
    machine: &'m Machine,
    function: &Function,
    input: &Node,
) -> Option<&'m Producer> {
    let name = function.inputs[input.payload as usize].producer.as_ref()?;
    machine.table().producers.iter().find(|each| name.starts_with(&each.name))
}

/// The ranges that a function's inputs are in, by the dump and by the table.
pub fn input_ranges(
    machine: &Machine,
    function: &Function,
) -> impl Iterator<Item = (Value, Facts)> {
    function.dag.iter().filter(|(_, node)| node.op == Op::Input).flat_map(move |(value, node)| {
        let bound = producer(machine, function, node).and_then(|each| Some((0, each.at_most?)));
        let ranges = [function.inputs[node.payload as usize].range, bound].into_iter().flatten();
        let opcode = function.inputs[node.payload as usize].producer.as_ref();
        let loaded = opcode.and_then(|opcode| machine.loaded_facts(opcode, node.ty));
        let ranges = ranges.map(move |(least, most)| Facts::range(node.ty, least, most));
        ranges.chain(loaded).map(move |facts| (value, facts))
    })
}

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
