//! Takes out of lifted instructions what only registers made necessary: extensions that are cut off
//! again, pairs that are split again, and operands that do nothing.

use crate::ir::{Dag, Node, Op, Type, Value, mask};

/// Adds an operation on values that are simplified already.
pub fn add(dag: &mut Dag, op: Op, ty: Type, operands: &[Value]) -> Value {
    let mut operands = operands.to_vec();
    if op.is_commutative() && dag.as_constant(operands[0]).is_some() {
        operands.swap(0, 1);
    }
    if op == Op::Concat
        && !ty.is_vector()
        && let Some(whole) = joined(dag, ty, operands[0], operands[1])
    {
        return whole;
    } else if let Some(value) = spelled_out(dag, op, ty, &operands) {
        return value;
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

/// The operation on a whole pair that two halves are the parts of. llc splits it again, and knows
/// more of it than of the parts.
fn joined(dag: &mut Dag, ty: Type, low: Value, high: Value) -> Option<Value> {
    let operands = |value: Value, op| (dag[value].op == op).then(|| dag[value].operands().to_vec());
    if is_splat(dag, high, 0) {
        return Some(resize(dag, low, ty.bits(), Op::ZExt));
    } else if let Some(&[source, by]) = operands(high, Op::AShr).as_deref() {
        let is_sign = source == low && is_splat(dag, by, (ty.bits() / 2 - 1).into());
        return is_sign.then(|| resize(dag, low, ty.bits(), Op::SExt));
    }
    let (lows, outer) = (operands(low, Op::Sub)?, operands(high, Op::Sub)?);
    let (highs, borrow) = (operands(outer[0], Op::Sub)?, operands(outer[1], Op::ZExt)?);
    (operands(borrow[0], Op::Ult)? == lows).then_some(())?;
    let wholes = [0, 1].map(|at| add(dag, Op::Concat, ty, &[lows[at], highs[at]]));
    Some(dag.op(Op::Sub, &wholes))
}

/// An operator that IR lacks for integers, in terms of those that it has.
fn spelled_out(dag: &mut Dag, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
    let mut with = |op, value, lane| {
        let constant = dag.splat(ty, lane);
        add(dag, op, ty, &[value, constant])
    };
    Some(match op {
        Op::FNeg => with(Op::Xor, operands[0], 1 << (ty.bits() - 1)),
        Op::FAbs => with(Op::And, operands[0], mask(ty.bits() - 1)),
        Op::UMulH | Op::SMulH => {
            let wide = ty.with_bits(2 * ty.bits())?;
            let extension = if op == Op::UMulH { Op::ZExt } else { Op::SExt };
            let factors = [0, 1].map(|at| resize(dag, operands[at], wide.bits(), extension));
            let (product, by) = (dag.op(Op::Mul, &factors), dag.splat(wide, ty.bits().into()));
            let high = dag.op(Op::LShr, &[product, by]);
            resize(dag, high, ty.bits(), extension)
        }
        _ => return None,
    })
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
        // As the low bit of a register is tested.
        (Op::Ne, Op::And)
            if is_splat(dag, inner.operands()[1], 1) && is_splat(dag, operands[1], 0) =>
        {
            resize(dag, source, 1, Op::ZExt)
        }
        // A mask that was made with a carry. llc would make the bit, and then add.
        (Op::Add, Op::ZExt) if from.bits() == 1 && is_splat(dag, operands[1], mask(ty.bits())) => {
            let one = dag.splat(from, 1);
            let opposite = add(dag, Op::Xor, from, &[source, one]);
            resize(dag, opposite, ty.bits(), Op::SExt)
        }
        (Op::Xor, Op::Xor) if inner.operands()[1] == operands[1] => source,
        // A minimum reads each operand once, so it needs no `freeze`.
        (Op::Select, Op::Ult | Op::Ule | Op::Slt | Op::Sle) => {
            let is_signed = matches!(inner.op, Op::Slt | Op::Sle);
            let [least, most] = if is_signed { [Op::SMin, Op::SMax] } else { [Op::UMin, Op::UMax] };
            match *inner.operands() {
                [a, b] if operands[1..] == [a, b] => add(dag, least, ty, &[a, b]),
                [a, b] if operands[1..] == [b, a] => add(dag, most, ty, &[a, b]),
                _ => return None,
            }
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

fn is_splat(dag: &Dag, value: Value, lane: u128) -> bool {
    dag.as_constant(value) == Some(dag[value].ty.splat(lane))
}

fn keeps_low_bits(dag: &Dag, constant: Value, bits: u32) -> bool {
    let lane = dag.as_constant(constant).and_then(|all| dag[constant].ty.splatted(all));
    lane.is_some_and(|lane| mask(bits) & !lane == 0)
}
