//! An instruction of the table on particular registers, physical or virtual.

use smallvec::SmallVec;

use crate::machine::table::{BankId, Holds, Instruction, Table};

/// One register or a pair. A physical pair is consecutive, and a virtual one need not be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub bank: BankId,
    numbers: [u32; 2],
    count: u8,
}

impl Register {
    /// `count` consecutive registers.
    pub fn new(bank: BankId, first: u32, count: usize) -> Register {
        Register { bank, numbers: [first, first + count as u32 - 1], count: count as u8 }
    }

    pub fn pair(low: Register, high: Register) -> Register {
        Register { bank: low.bank, numbers: [low.first(), high.first()], count: 2 }
    }

    pub fn first(self) -> u32 {
        self.numbers[0]
    }

    pub fn numbers(&self) -> &[u32] {
        &self.numbers[..self.count.into()]
    }

    /// One register of a pair.
    pub fn unit(self, index: usize) -> Register {
        Register::new(self.bank, self.numbers[index], 1)
    }

    pub fn map(self, rename: impl FnMut(u32) -> u32) -> Register {
        Register { numbers: self.numbers.map(rename), ..self }
    }
}

/// One line of a function whose branches all go forwards.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeLine {
    Inst(MachineInst),
    /// Where a branch goes whose result has this number.
    Label(u32),
    Return,
}

/// An instruction with the registers that it writes, one for each of its entry's results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineInst {
    pub instruction: Instruction<Register>,
    pub results: SmallVec<[Register; 2]>,
}

impl MachineInst {
    /// Where it may go, if it is a branch.
    pub fn label(&self, table: &Table) -> Option<u32> {
        let result = self.results.first()?;
        (table.bank(result.bank).holds == Holds::Branches).then_some(result.first())
    }

    /// Whether it is a branch that is always taken.
    pub fn is_jump(&self, table: &Table) -> bool {
        self.label(table).is_some() && self.instruction.operands.is_empty()
    }
}
