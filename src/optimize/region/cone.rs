//! Copies the part of a DAG that some values depend on.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Dag, Op, Value};

/// Copies to `into` the nodes that `roots` depend on, in their order. The copy does not go below
/// the values for which `leaf` gives a replacement, which must include every input.
pub fn copy_cone(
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
