//! What is remembered of an operation, for the laws that relate it to later ones.

use crate::ir::Op;
use crate::solve::prove::circuit::Bit;
use crate::solve::prove::words::Word;

/// A bit that says whether one word is less than another.
pub struct Order {
    pub bit: Bit,
    pub sides: [Word; 2],
    pub is_signed: bool,
}

/// A minimum or a maximum.
pub struct Extremum {
    pub op: Op,
    pub operands: [Word; 2],
    pub result: Word,
}

pub struct Shift {
    pub op: Op,
    pub source: Word,
    pub amount: Word,
    pub result: Word,
}
