//! What a calling convention is told about a function, and what it answers.

use super::symbol::Symbol;
use crate::ir::{Extension, Function, Signature, Type};
use crate::machine::table::{Platform, Processor, Restriction, Table};

/// All that a calling convention depends on.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub processor: &'a Processor,
    pub table: &'a Table,
    pub platform: &'a Platform,
    pub function: &'a Function,
    pub signature: &'a Signature,
}

/// What a calling convention says about one function.
#[derive(Debug, Default)]
pub struct Layout {
    /// One for each of the signature's parameters. An unused one may have no registers.
    pub parameters: Vec<ArgumentLocation>,
    pub results: Vec<ArgumentLocation>,
    /// The instructions that must come first.
    pub prologue: &'static [&'static str],
    /// The return, unless the function falls off its end.
    pub epilogue: Option<&'static str>,
    /// Whether the hardware starts it, so that no register is a caller's.
    pub is_entry_point: bool,
    /// Its bank and number. A family that has none here compiles only straight-line code from
    /// registers to registers.
    pub stack_pointer: Option<(&'static str, u16)>,
    /// Whether an indirect call or jump faults unless it arrives at a landing pad.
    pub needs_landing_pads: bool,
    pub symbol: Symbol,
    /// What its platform and attributes forbid it to use.
    pub restrictions: Vec<Restriction>,
}

/// Where one parameter or result is.
#[derive(Debug)]
pub struct ArgumentLocation {
    pub bank: &'static str,
    /// The type of the piece in each of `registers`. The pieces hold the value, lowest bits first.
    pub piece: Type,
    pub registers: Vec<u16>,
    /// Instead of `registers`, the offset of each piece from the stack pointer on entry. A vector
    /// lies there as it would in a register, and a scalar in as many bytes as it needs.
    pub stack: Vec<u32>,
    /// How a scalar is extended, and to how many bits.
    pub extension: Option<(Extension, u32)>,
}
