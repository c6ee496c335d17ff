//! What the term bank holds: values, the buckets that group them, and contexts.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::optimize::enumerate::compiled::{Home, MAX_OPERANDS};
use crate::optimize::enumerate::components::OperandChoice;
use crate::optimize::enumerate::find::Price;
use crate::optimize::enumerate::kernel::Inputs;
use crate::optimize::enumerate::row::{COLUMNS, ValueRow};

/// A value, as its bits on each test vector.
pub struct EnumeratedValue {
    pub row: ValueRow,
    pub home: Home,
    /// How many bits of its register are known.
    pub defined: u32,
    pub price: Price,
    pub origin: ValueOrigin,
}

#[derive(Clone, Copy)]
pub enum ValueOrigin {
    Seed(usize),
    /// A context, and the value in its hole.
    Made(usize, usize),
}

/// Values that fit the same holes. They are also stored transposed, so that one row holds many
/// values on one test vector.
pub struct ValueBucket {
    pub home: Home,
    pub defined: u32,
    /// The new instructions that each takes.
    pub new: u8,
    pub members: Vec<u32>,
    /// For each level, how many members are shorter.
    pub(super) starts: Vec<usize>,
    /// For each run of [`COLUMNS`] members, their bits on each vector.
    pub blocks: Vec<[ValueRow; COLUMNS]>,
}

impl ValueBucket {
    /// How many members have a description length below `level`.
    pub(super) fn count_below(&self, level: u8) -> usize {
        self.starts.get(usize::from(level)).copied().unwrap_or(self.members.len())
    }
}

/// An operand as a context has it.
pub struct ContextArgument {
    pub role: Role,
    pub choice: OperandChoice,
    pub(super) price: Price,
    pub(super) limits: u8,
    pub(super) fingerprint: u64,
}

impl ContextArgument {
    pub(super) fn is_open(&self) -> bool {
        matches!(self.role, Role::Blank | Role::Hole(..))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant,
    Value(usize),
    /// A register in this home, of which so many bits are read.
    Hole(Home, u32),
    Blank,
}

#[derive(Clone, Copy, Default)]
pub struct Context {
    pub operation: usize,
    pub arguments: [u32; MAX_OPERANDS],
    /// The operands that are holes or a blank.
    pub open: Inputs,
    /// The home of the holes and the most bits that one reads, unless it has a blank.
    pub hole: Option<(Home, u32)>,
    /// For each hole whose spelling changes its register, that kernel.
    pub decorations: [Option<u16>; MAX_OPERANDS],
    pub is_invertible: bool,
    /// Whether one of its kernels takes two columns as one value.
    pub is_paired: bool,
    /// The price of its arguments and of its own instruction.
    pub price: Price,
    pub description_length: u8,
}

/// Two things with one fingerprint are taken as one, which can lose a find but not make a wrong
/// one.
pub fn fingerprint(thing: impl Hash) -> u64 {
    FxBuildHasher.hash_one(thing)
}
