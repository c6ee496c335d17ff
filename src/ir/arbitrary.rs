//! Random types, values and DAGs for property tests. All are well typed by construction.

use fastrand::Rng;

use super::{Dag, Flags, Node, Op, Type, Value, mask};

pub fn ty(rng: &mut Rng) -> Type {
    loop {
        let bits = rng.choice([1, 2, 3, 5, 8, 8, 16, 16, 24, 32, 32, 64, 64, 65, 128]).unwrap();
        if let Some(ty) = Type::new(bits, rng.choice([1, 1, 1, 1, 2, 3, 4]).unwrap()) {
            return ty;
        }
    }
}

/// A value whose lanes are often small, extreme or a run of ones.
pub fn bits(ty: Type, rng: &mut Rng) -> u128 {
    ty.pack(|_| {
        let lane = match rng.u32(..5) {
            0 => rng.u128(..4),
            1 => rng.u32(..=ty.bits()).into(),
            2 => mask(rng.u32(..=ty.bits())) << rng.u32(..ty.bits()),
            _ => rng.u128(..) & mask(rng.u32(..=2 * ty.bits()).min(128)),
        };
        if rng.u32(..3) == 0 { !lane } else { lane }
    })
}

/// A result type and operand types that `op`, which is no leaf, accepts.
pub fn signature(op: Op, rng: &mut Rng) -> (Type, [Type; 3]) {
    loop {
        if let Some(signature) = signature_from(op, ty(rng), rng) {
            return signature;
        }
    }
}

fn signature_from(op: Op, first: Type, rng: &mut Rng) -> Option<(Type, [Type; 3])> {
    let index = Type::int(8);
    let operands = match op {
        Op::Select | Op::PoisonUnless => [first.condition(), first, first],
        Op::Extract => [first, index, index],
        Op::Insert => [first, first.element(), index],
        Op::Shuffle => [first, first, Type::new(8, rng.u32(1..=4))?],
        _ => [first; 3],
    };
    let used = &operands[..op.arity()];
    let result = op
        .result_type(used)
        .or_else(|| (0..20).map(|_| ty(rng)).find(|&ty| op.accepts(ty, used)))?;
    op.accepts(result, used).then_some((result, operands))
}

/// The flags that LLVM allows on `op`.
pub fn flags_of(op: Op) -> Flags {
    use Op::*;
    match op {
        Add | Sub | Mul | Trunc => Flags::NUW | Flags::NSW,
        Shl => Flags::NUW | Flags::NSW | Flags::PARTIAL,
        LShr | AShr | UDiv | SDiv => Flags::EXACT | Flags::PARTIAL,
        URem | SRem | Ctlz | Cttz | Abs | FpToSi | FpToUi | Extract | Insert => Flags::PARTIAL,
        Or => Flags::DISJOINT,
        ZExt | UiToFp => Flags::NNEG,
        Eq | Ne | Ult | Ule | Slt | Sle => Flags::SAMESIGN,
        _ => Flags::empty(),
    }
}

/// A DAG of `size` operations that `allowed` accepts, some with flags, and those operations.
pub fn dag(size: usize, allowed: impl Fn(Op, Type) -> bool, rng: &mut Rng) -> (Dag, Vec<Value>) {
    let (mut dag, mut made) = (Dag::default(), Vec::<Value>::new());
    while made.len() < size {
        let op = Op::plain()[rng.usize(..Op::plain().len())];
        let first = rng.choice(&made).map_or_else(|| ty(rng), |&value| dag[value].ty);
        let signature = (op.arity() > 0).then(|| signature_from(op, first, rng)).flatten();
        let Some((result, types)) =
            signature.filter(|(ty, _)| allowed(op, *ty) && allowed(op, first))
        else {
            continue;
        };
        let operands = types.map(|ty| {
            let fitting: Vec<Value> =
                dag.iter().filter(|(_, node)| node.ty == ty).map(|each| each.0).collect();
            match rng.u32(..6) {
                0 => dag.constant(ty, bits(ty, rng)),
                1 | 2 if !fitting.is_empty() => fitting[rng.usize(..fitting.len())],
                3.. if !fitting.is_empty() => {
                    *made.iter().rfind(|&&each| dag[each].ty == ty).unwrap_or(&fitting[0])
                }
                _ => dag.input(ty),
            }
        });
        let flags = flags_of(op) & Flags::from_bits_truncate((rng.u16(..) & rng.u16(..)).into());
        made.push(dag.add(Node::new(op, result, &operands[..op.arity()]).with_flags(flags)));
    }
    (dag, made)
}

pub fn inputs(dag: &Dag, rng: &mut Rng) -> Vec<u128> {
    dag.input_types().iter().map(|&ty| bits(ty, rng)).collect()
}
