//! Regions: pure code with the places where its inputs are and its outputs are wanted.
//!
//! A straight-line function is [framed](frame) by its calling convention as one region, and any
//! other is [cut](Cutter) into several. A region keeps the source's flags, because results are
//! checked against it. It is optimized as one or more [`Window`]s.

mod cut;
mod frame;
mod partition;
mod pieces;
mod undef;
mod unused_lanes;
mod window;

use rustc_hash::{FxHashMap, FxHashSet};

pub use cut::{Cutter, SchedulingRegion};
pub use frame::frame;
pub use pieces::assemble;
pub use window::{ValueId, Window};

use crate::ir::{Dag, Facts, Flags, Op, Value};
use crate::machine::rules::BankId;

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub dag: Dag,
    /// What holds on every execution.
    pub known: Vec<(Value, Facts)>,
    /// One-bit values that are true, or else the behaviour is undefined.
    pub assumptions: Vec<Value>,
    /// The inputs of the DAG that all threads share.
    pub uniform: Vec<Value>,
    pub inputs: Vec<RegionInput>,
    pub outputs: Vec<RegionOutput>,
}

/// A register-sized value in a place, at a point in the region.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub value: Value,
    pub bank: BankId,
    /// The physical register, where a calling convention fixes it.
    pub register: Option<u16>,
    /// How many of the region's boundaries come before it. An output may be computed from the
    /// inputs of its own stage and earlier ones.
    pub stage: usize,
}

#[derive(Clone, Debug)]
pub struct RegionInput {
    /// Its value is an input of the DAG, or a definition from an earlier block that the region
    /// may either read or fold.
    pub placement: Placement,
    /// The function's value of which it is part.
    pub origin: Value,
    /// What a listing calls it.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct RegionOutput {
    pub value: Value,
    /// The value's pieces, lowest first.
    pub parts: Vec<Placement>,
    /// The function's value that it stands for.
    pub origin: Value,
}

/// Copies to `into` the nodes that `roots` depend on, in their order. The copy does not go below
/// the values for which `leaf` gives a replacement, which must include every input.
fn copy_cone(
    source: &Dag,
    roots: impl IntoIterator<Item = Value>,
    into: &mut Dag,
    mut leaf: impl FnMut(Value, &mut Dag) -> Option<Value>,
) -> FxHashMap<Value, Value> {
    let (mut copies, mut inner) = (FxHashMap::default(), Vec::new());
    let mut visited = FxHashSet::default();
    let mut pending: Vec<Value> = roots.into_iter().collect();
    while let Some(value) = pending.pop() {
        if visited.insert(value) {
            if let Some(replacement) = leaf(value, into) {
                copies.insert(value, replacement);
            } else {
                inner.push(value);
                pending.extend(source[value].operands());
            }
        }
    }
    inner.sort_unstable();
    for value in inner {
        let node = source[value].map_operands(|operand| copies[&operand]);
        // Two freezes of one poison may differ.
        let copy = if node.op == Op::Freeze { into.push(node) } else { into.add(node) };
        copies.insert(value, copy);
    }
    copies
}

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
fn scalar_values(dag: &Dag, is_uniform_input: impl Fn(Value) -> bool) -> Vec<bool> {
    let mut is_scalar: Vec<bool> = Vec::with_capacity(dag.len());
    for (value, node) in dag.iter() {
        is_scalar.push(match node.op {
            Op::Input => is_uniform_input(value),
            op => !op.is_float() && node.operands().iter().all(|each| is_scalar[each.index()]),
        });
    }
    is_scalar
}
