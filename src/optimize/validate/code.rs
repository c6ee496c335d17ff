//! The code that is validated: the table's instructions, and the few that have no entry.

use crate::machine::asm::{CodeLine, MachineInst, Register};
use crate::machine::target::{AddressPart, SigningKey};

/// A function's lines in the order of its text, with the constants that it names.
#[derive(Default)]
pub struct LeafCode {
    pub lines: Vec<LeafLine>,
    /// The bytes of each read-only object. The code itself is an object without any.
    pub objects: Vec<Vec<u8>>,
    pub symbols: Vec<SymbolRegister>,
}

pub enum LeafLine {
    /// A branch goes to the next label with its number, or else to the last one before it.
    Inst(MachineInst),
    Label(u32),
    Return,
    /// It must not be reached, and neither must the end of the lines.
    Trap,
    /// Signs the return address, which is in this register.
    Sign(Register, SigningKey),
    Authenticate(Register, SigningKey),
    /// Goes to the label whose address is in a register. Each label comes with the index of the
    /// symbol that is its address.
    IndirectJump(Register, Vec<(u32, usize)>),
}

/// A register that no processor has, which stands for a symbolic operand.
#[derive(Clone, Copy)]
pub struct SymbolRegister {
    pub register: Register,
    /// An index into [`LeafCode::objects`].
    pub object: usize,
    pub addend: i64,
    pub part: AddressPart,
}

impl LeafCode {
    pub fn of(code: &[CodeLine]) -> LeafCode {
        let lines = code.iter().map(|line| match line {
            CodeLine::Inst(inst) => LeafLine::Inst(inst.clone()),
            CodeLine::Label(number) => LeafLine::Label(*number),
            CodeLine::Return => LeafLine::Return,
        });
        LeafCode { lines: lines.collect(), ..LeafCode::default() }
    }
}
