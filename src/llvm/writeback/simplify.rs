//! Takes out of lifted instructions what only registers made necessary: extensions that are cut off
//! again, pairs that are split again, and operands that do nothing.

use crate::ir::{Dag, Node, Op, Type, Value, mask};

/// Adds an operation on values that are simplified already.
pub fn add(dag: &mut Dag, op: Op, ty: Type, operands: &[Value]) -> Value {
    let mut operands = operands.to_vec();
    if op.is_commutative() && dag.as_constant(operands[0]).is_some() {
        operands.swap(0, 1);
    }
    let simpler =
        without_identity(dag, op, ty, &operands).or_else(|| seen_through(dag, op, ty, &operands));
    simpler.unwrap_or_else(|| dag.typed(op, ty, &operands))
}

/// `value` with lanes of `bits` bits.
pub fn resize(dag: &mut Dag, value: Value, bits: u32, extension: Op) -> Value {
    let from = dag[value].ty;
    let op = if bits < from.bits() { Op::Trunc } else { extension };
    let ty = from.with_bits(bits).expect("the result fits");
    if bits == from.bits() { value } else { add(dag, op, ty, &[value]) }
}

fn without_identity(dag: &Dag, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let constant = |at: usize| dag[operands[at]].ty.splatted(dag.as_constant(operands[at])?);
    if op == Op::Select {
        return Some(operands[2 - constant(0)? as usize]);
    }
    let (&[a, b], ones) = (operands, mask(ty.bits())) else { return None };
    match (op, constant(1)?) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, 0)
        | (Op::Mul, 1) => Some(a),
        (Op::And | Op::Mul, 0) => Some(b),
        (Op::And, bits) if bits == ones => Some(a),
        (Op::Or, bits) if bits == ones => Some(b),
        // The mask of a narrow instruction, on a value that is narrow already.
        (Op::And, bits) if dag[a].op == Op::ZExt => {
            (mask(dag[dag[a].operands()[0]].ty.bits()) & !bits == 0).then_some(a)
        }
        _ => None,
    }
}

/// The operation on its first operand's own operands.
fn seen_through(dag: &mut Dag, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let inner: Node = dag[operands[0]];
    let &source = inner.operands().first()?;
    let from = dag[source].ty;
    Some(match (op, inner.op) {
        (Op::Trunc, Op::ZExt | Op::SExt | Op::Trunc) | (Op::ZExt | Op::SExt, Op::ZExt) => {
            resize(dag, source, ty.bits(), inner.op)
        }
        (Op::SExt, Op::SExt) => resize(dag, source, ty.bits(), Op::SExt),
        (Op::Trunc, Op::Concat) if !ty.is_vector() && ty.bits() <= from.bits() => {
            resize(dag, source, ty.bits(), Op::ZExt)
        }
        (Op::Trunc, Op::And) if keeps_low_bits(dag, inner.operands()[1], ty.bits()) => {
            resize(dag, source, ty.bits(), Op::ZExt)
        }
        (Op::Lo, Op::Concat) => source,
        (Op::Hi, Op::Concat) => inner.operands()[1],
        (Op::Hi, Op::ZExt) if !ty.is_vector() && from.bits() <= ty.bits() => dag.constant(ty, 0),
        (Op::Concat, Op::Trunc | Op::Lo) => {
            let high = dag[operands[1]];
            (from == ty && high.op == Op::Hi && high.operands() == [source]).then_some(source)?
        }
        (Op::Bitcast, Op::Bitcast) if from == ty => source,
        (Op::Bitcast, Op::Bitcast) => add(dag, op, ty, &[source]),
        (Op::Extract, Op::Splat) => source,
        (Op::Extract, Op::Insert) => {
            let (element, at) = (inner.operands()[1], inner.operands()[2]);
            match dag.as_constant(at)? == dag.as_constant(operands[1])? {
                true => element,
                false => add(dag, op, ty, &[source, operands[1]]),
            }
        }
        _ => return None,
    })
}

fn keeps_low_bits(dag: &Dag, constant: Value, bits: u32) -> bool {
    let lane = dag.as_constant(constant).and_then(|all| dag[constant].ty.splatted(all));
    lane.is_some_and(|lane| mask(bits) & !lane == 0)
}
