//! Instructions on physical registers, before and after wait states are inserted.

use crate::machine::asm::MachineInst;
use crate::optimize::report::SequenceCost;
use crate::solve::extract::ActionId;

/// One step of a finished sequence.
#[derive(Clone, Debug)]
pub enum FinishedStep {
    Run(MachineInst),
    /// Idles for so many wait states.
    Wait(u32),
    Label(u32),
    /// A return other than the one at the end.
    Return,
}

/// A sequence on physical registers.
#[derive(Clone, Debug, Default)]
pub struct Finished {
    pub steps: Vec<FinishedStep>,
    pub cost: SequenceCost,
    /// The share of the weight that is not counted, because branches pass it by.
    pub discount: u64,
    /// The actions of the instructions that needed a copy or a wait, once for each.
    pub blamed: Vec<ActionId>,
}

/// An instruction on physical registers, with its action. A copy has the action that needed it, if
/// any.
pub struct Allocated {
    pub inst: MachineInst,
    pub action: Option<ActionId>,
    pub is_copy: bool,
    pub stage: usize,
}
