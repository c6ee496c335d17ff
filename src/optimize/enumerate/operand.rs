//! The operands of a found instruction, in a form that the cache can store.

use serde::{Deserialize, Serialize};

use crate::ir::{Dag, Op, Type, Value};

/// An operand of a found instruction: a register, an immediate, or a form with its own operands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Term {
    Read(RegisterSource),
    Immediate(u64),
    Form(usize, Vec<Term>),
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RegisterSource {
    Seed(usize),
    Step(usize),
    Constant(u64),
}

/// The low bits of `value` as any type, with zeros above them.
pub fn low_bits(dag: &mut Dag, value: Value, ty: Type) -> Value {
    if dag[value].ty == ty {
        return value;
    }
    let bits = dag.bitcast(value, Type::int(dag[value].ty.size()));
    let resized = dag.resize(bits, ty.size(), Op::ZExt);
    dag.bitcast(resized, ty)
}
