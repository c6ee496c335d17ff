//! What a reader of MIR and a target's table tell each other about one selected instruction.

use smallvec::SmallVec;

use super::types::Type;

/// All that the meaning of a selected instruction depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selected<'a> {
    pub opcode: &'a str,
    /// The registers before the `=`.
    pub results: SmallVec<[SelectedRegister<'a>; 1]>,
    /// Its other operands, without the implicit physical registers.
    pub sources: SmallVec<[SelectedOperand<'a>; 3]>,
    pub reads_flags: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SelectedOperand<'a> {
    Register(SelectedRegister<'a>),
    Immediate(i128),
    /// The block that a branch goes to.
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SelectedRegister<'a> {
    pub class: &'a str,
    /// In bits.
    pub size: u32,
    /// The word by which a template may also name it, such as `wzr`.
    pub fixed: Option<&'a str>,
    pub is_implicit: bool,
    /// The type of the value in it, if that is known. One opcode may serve several types, as
    /// scalar logic serves both numbers and lane masks.
    pub held: Option<Type>,
}

/// What a physical register is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhysicalRegister {
    /// Conditions that are all written at once. A target has one such register.
    Flags {
        conditions: usize,
    },
    /// It reads as zero and ignores writes.
    Zero,
    /// It says how floats are computed.
    FloatMode,
    /// It says which threads run.
    ExecMask,
    Other,
}
