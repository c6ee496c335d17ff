//! Parts of MIR's registers, in the forms in which the table's meanings have them.

use crate::ir::{Dag, Op, Type, Value};

/// How many halvings and joinings deep a value is given its user's lanes.
const RETYPE_DEPTH: u32 = 3;

/// The low bits of `whole`, as a `ty` that is no larger.
pub fn low_bits(dag: &mut Dag, whole: Value, ty: Type) -> Value {
    let low = match dag[whole].ty.size() {
        held if held == ty.size() => whole,
        held if held == 2 * ty.size() && ty.is_vector() => half(dag, whole, Op::Lo),
        held => {
            let bits = dag.bitcast(whole, Type::int(held));
            dag.resize(bits, ty.size(), Op::ZExt)
        }
    };
    retyped(dag, low, ty, RETYPE_DEPTH)
}

/// The `Lo` or `Hi` half of a value.
pub fn half(dag: &mut Dag, value: Value, which: Op) -> Value {
    let node = dag[value];
    match (node.op, which) {
        (Op::Concat, _) if node.ty.size() > 64 => node.operands()[usize::from(which == Op::Hi)],
        (_, Op::Lo) if !node.ty.is_vector() => dag.resize(value, node.ty.size() / 2, Op::ZExt),
        _ => dag.op(which, &[value]),
    }
}

/// The same bits as a `ty`. MIR's registers have no lanes, so halves are taken and joined in the
/// lanes of their user, where the table's meanings can match them.
fn retyped(dag: &mut Dag, value: Value, ty: Type, depth: u32) -> Value {
    let node = dag[value];
    if node.ty == ty || depth == 0 || !ty.is_vector() {
        return dag.bitcast(value, ty);
    }
    let is_low_half = || dag[node.operands()[0]].ty == Type::int(128) && node.ty == Type::int(64);
    let (op, inner) = match node.op {
        Op::Bitcast => return retyped(dag, node.operands()[0], ty, depth - 1),
        Op::Lo | Op::Hi => (node.op, ty.doubled()),
        Op::Trunc if is_low_half() => (Op::Lo, ty.doubled()),
        Op::Concat => (node.op, ty.halved().filter(|half| half.is_vector())),
        _ => (node.op, None),
    };
    let Some(inner) = inner else { return dag.bitcast(value, ty) };
    let operands = node.operands().iter().map(|&operand| retyped(dag, operand, inner, depth - 1));
    let operands: Vec<Value> = operands.collect();
    dag.op(op, &operands)
}
