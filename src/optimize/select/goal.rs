//! The terms of the covering problem: goals, the tiles that meet them, and hints.
//!
//! A goal is a value in a location, like a nonterminal of a tree grammar. For example, the class of
//! `a + b` in a vector register is one goal, and in a scalar register another.

use egg::Id;
use smallvec::SmallVec;

use super::subjects::{Subject, Subjects};
use crate::machine::table::{BankId, Instruction, Table};

/// A value in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Goal {
    pub subject: Subject,
    pub bank: BankId,
    pub need: RegisterConstraint,
}

/// What a goal asks of its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RegisterConstraint {
    Any,
    /// It can be the low (0) or the high (1) half of a pair without a copy.
    Parity(u16),
    /// It can be this register, or it is this condition among flags.
    At(u16),
    /// The bits above the value are zero.
    Cleared,
    /// It is the low (0) or the high (1) half of a pair whose other half is ignored.
    Half(u16),
}

/// An instruction that is known to compute a class, though no pattern may show it. Selection
/// takes hints whose ids are canonical and are among the snapshot's roots.
#[derive(Clone, Debug)]
pub struct Hint {
    pub class: Id,
    /// Its registers are classes in places.
    pub instruction: Instruction<(Id, BankId, RegisterConstraint)>,
    pub result: usize,
}

impl Hint {
    /// The instruction, on goals.
    pub fn on_goals(&self, table: &Table, subjects: &Subjects) -> Instruction<Goal> {
        let subject = |class| subjects.of_id(class).expect("a hint's classes are roots");
        let goal = |&(class, bank, need): &_| Goal { subject: subject(class), bank, need };
        table.rename(&self.instruction, goal)
    }
}

/// What an action does.
#[derive(Clone, Debug)]
pub enum Tile {
    /// Reads the window's input with this index.
    Input(usize),
    /// Passes a boundary.
    Stage,
    /// Takes the register of the goal that it needs, or the low one of a pair.
    Low,
    /// Takes the high register of a pair.
    High,
    /// Takes two registers as a pair.
    Pair,
    /// Takes a register as the low (0) or the high (1) half of a pair. Nothing writes the other.
    Half(u16),
    /// Runs an instruction, and gives each goal from the result with the index beside it.
    Run(Instruction<Goal>, SmallVec<[usize; 2]>),
}
