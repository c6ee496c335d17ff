//! Values that take several registers: cut into pieces, and put together again.

use crate::ir::{Dag, Op, Type, Value, lanes, mask};
use crate::machine::table::BankId;
use crate::machine::target::Machine;

/// What decides where a value is held, when nothing names a bank.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Residence {
    pub is_uniform: bool,
    pub is_float: bool,
    /// Whether narrow lanes share registers, as they do after a load.
    pub is_packed: bool,
    /// Whether it is an argument or a result, so that even a condition is in a word.
    pub is_passed: bool,
}

/// The bank that holds a value, which is the `given` one if that can, and the type of its pieces.
pub fn place(
    machine: &Machine,
    ty: Type,
    given: Option<BankId>,
    Residence { is_uniform, is_float, is_packed, is_passed }: Residence,
) -> (BankId, Type) {
    let word = || machine.default_bank(Type::int(32), is_uniform, false);
    let given = given.or_else(|| word().filter(|_| is_passed && ty.bits() == 1));
    let shares_words = ty.bits() == 16 || is_packed && ty.bits() == 8;
    let packed = (shares_words && ty.size().is_multiple_of(32)).then_some(Type::int(32));
    let whole = (!ty.is_vector() || machine.processor().has_vectors).then_some(ty);
    let pieces = [whole, packed, Some(ty.element()), Some(Type::int(64))];
    let pieces = || pieces.into_iter().flatten().filter(|&piece| !is_ragged(piece));
    let fits = |bank: BankId, piece| machine.table().bank(bank).container(piece).is_some();
    let default = |piece| Some((machine.default_bank(piece, is_uniform, is_float)?, piece));
    (given.and_then(|bank| Some((bank, pieces().find(|&piece| fits(bank, piece))?))))
        .or_else(|| pieces().find_map(default))
        .expect("some bank holds 64 bits")
}

/// The value of type `ty` that `parts` hold, lowest first. Bits or lanes past it are ignored.
pub fn assemble(dag: &mut Dag, parts: &[Value], ty: Type) -> Value {
    let piece = dag[parts[0]].ty;
    match *parts {
        [whole] if piece.size() == ty.size() => dag.bitcast(whole, ty),
        [padded] if piece.is_vector() => with_lanes(dag, padded, ty.lanes()),
        _ if is_by_lanes(ty, piece) => {
            let mut all = Vec::new();
            for &part in parts {
                let count = dag[part].ty.size() / ty.bits();
                let bits = dag.resize(part, count * ty.bits(), Op::ZExt);
                all.extend(lanes::split(dag, bits, count));
            }
            let first = dag.typed(Op::Splat, ty, &all[..1]);
            (1..ty.lanes()).fold(first, |vector, lane| {
                let index = dag.constant(Type::int(8), lane.into());
                dag.op(Op::Insert, &[vector, all[lane as usize], index])
            })
        }
        _ => {
            let parts: Vec<_> =
                parts.iter().map(|&p| dag.resize(p, piece.bits(), Op::ZExt)).collect();
            let joined = lanes::join(dag, &parts);
            let bits = dag.resize(joined, ty.size(), Op::ZExt);
            dag.bitcast(bits, ty)
        }
    }
}

/// `value` in pieces of type `piece`, lowest first. The last may be narrower.
pub fn disassemble(dag: &mut Dag, value: Value, piece: Type) -> Vec<Value> {
    let ty = dag[value].ty;
    if piece.size() == ty.size() {
        return vec![dag.bitcast(value, piece)];
    }
    if piece.is_vector() {
        let (padded, is_own) = (with_lanes(dag, value, piece.lanes()), mask(ty.lanes()));
        let is_own = dag.constant(piece.condition(), is_own & mask(piece.lanes()));
        return vec![dag.op(Op::PoisonUnless, &[is_own, padded])];
    }
    if piece == ty.element() {
        return (0..ty.lanes()).map(|index| extract(dag, value, index)).collect();
    }
    if is_by_lanes(ty, piece) {
        let all: Vec<Value> = (0..ty.lanes()).map(|index| extract(dag, value, index)).collect();
        let pieces = all.chunks((piece.size() / ty.bits()) as usize);
        return pieces.map(|piece| lanes::join(dag, piece)).collect();
    }
    let bits = dag.bitcast(value, Type::int(ty.size()));
    if ty.size().is_multiple_of(piece.size()) {
        return lanes::split(dag, bits, ty.size() / piece.size());
    }
    let part = |offset: u32| {
        let amount = dag.constant(dag[bits].ty, offset.into());
        let shifted = if offset == 0 { bits } else { dag.op(Op::LShr, &[bits, amount]) };
        dag.resize(shifted, piece.size().min(ty.size() - offset), Op::ZExt)
    };
    (0..ty.size()).step_by(piece.size() as usize).map(part).collect()
}

/// Whether a vector is taken lane by lane. As one integer, it would have a width that no register
/// has, and a poison lane would spoil every piece.
fn is_by_lanes(ty: Type, piece: Type) -> bool {
    !ty.lanes().is_power_of_two() && !piece.is_vector() && piece.bits().is_multiple_of(ty.bits())
}

/// Whether a scalar takes more than a word and fills no register. No instruction reads or extends
/// one, so it is passed in pieces of 64 bits.
pub fn is_ragged(ty: Type) -> bool {
    !ty.is_vector() && ty.bits() > 32 && !ty.bits().is_power_of_two()
}

pub fn extract(dag: &mut Dag, vector: Value, index: u32) -> Value {
    let index = dag.constant(Type::int(8), index.into());
    dag.op(Op::Extract, &[vector, index])
}

/// The first `count` lanes of `value`, which repeats some where it has too few.
fn with_lanes(dag: &mut Dag, value: Value, count: u32) -> Value {
    let ty = dag[value].ty;
    let shaped = |bits| Type::new(bits, count).expect("a register holds at most 16 lanes");
    match (ty.lanes(), count) {
        (_, 1) => extract(dag, value, 0),
        (1, _) => dag.typed(Op::Splat, shaped(ty.bits()), &[value]),
        (lanes, _) if lanes == 2 * count => dag.op(Op::Lo, &[value]),
        (lanes, _) if count == 2 * lanes => dag.op(Op::Concat, &[value, value]),
        (lanes, _) => {
            let indexes = dag.constant(shaped(8), shaped(8).pack(|i| i.min(lanes - 1).into()));
            dag.op(Op::Shuffle, &[value, value, indexes])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_hold_a_value_lowest_first_and_give_it_back() {
        let vector = |bits, lanes| Type::new(bits, lanes).unwrap();
        let (word, bits) = (Type::int(32), 0x0f1e_2d3c_4b5a_6978_8796_a5b4_c3d2_e1f0);
        for (ty, piece, count) in [
            (Type::int(128), Type::int(64), 2),
            (Type::int(96), word, 3),
            (Type::int(40), word, 2),
            (vector(32, 3), word, 3),
            (vector(16, 4), word, 2),
        ] {
            let mut dag = Dag::default();
            let value = dag.input(ty);
            let parts = disassemble(&mut dag, value, piece);
            let whole = assemble(&mut dag, &parts, ty);
            let values = dag.evaluate(&[bits & mask(ty.size())]);
            assert_eq!((parts.len(), dag[whole].ty), (count, ty));
            assert_eq!(values[parts[0].index()], bits & mask(piece.size()), "{ty}");
            assert_eq!(values[whole.index()], values[value.index()], "{ty}");
        }
    }
}
