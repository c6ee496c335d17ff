//! The two forms of a region's code: on physical registers for a complete function, and on virtual
//! ones for a listing or for another compiler.

use super::check;
use super::passes::Passes;
use super::reason::NoCode;
use crate::machine::target::Machine;
use crate::optimize::finish::{self, Finished, FinishedStep, Program, Scheduled, Strategy};
use crate::optimize::region::Region;
use crate::optimize::report::SequenceCost;
use crate::solve::extract::ActionId;
use crate::solve::prove::Claim;

/// What a plan ends in, and what plans are compared by.
pub trait RegionCode: Sized {
    /// Finishes a program, trying up to `schedules` orders of it.
    fn finish(passes: &Passes, program: Program, schedules: u64) -> Result<Self, NoCode>;

    fn weight(&self) -> u64;

    /// The actions of the instructions that needed a copy or a wait.
    fn blamed(&self) -> &[ActionId];

    /// That it computes the region's outputs, unless it cannot be lifted.
    fn claim(&self, machine: &Machine, region: &Region) -> Option<Claim>;
}

impl RegionCode for Finished {
    fn finish(passes: &Passes, program: Program, schedules: u64) -> Result<Self, NoCode> {
        finish::finish(&passes.machine, &program, passes.weights, schedules)
            .map_err(NoCode::Unallocated)
    }

    fn weight(&self) -> u64 {
        self.cost.weight
    }

    fn blamed(&self) -> &[ActionId] {
        &self.blamed
    }

    fn claim(&self, machine: &Machine, region: &Region) -> Option<Claim> {
        check::claim(machine, region, &self.insts()).ok()
    }
}

/// Scheduled instructions on virtual registers. Copies and waits are for whoever allocates them.
pub struct VirtualCode {
    pub program: Program,
    pub scheduled: Scheduled,
    pub cost: SequenceCost,
}

impl VirtualCode {
    pub fn new(passes: &Passes, program: Program) -> VirtualCode {
        let table = passes.machine.table();
        let scheduled = finish::schedule(table, &program, Strategy::IN_ORDER);
        let steps: Vec<_> = scheduled.insts.iter().cloned().map(FinishedStep::Run).collect();
        VirtualCode { program, scheduled, cost: finish::cost(table, passes.weights, &steps) }
    }
}

impl RegionCode for VirtualCode {
    fn finish(passes: &Passes, program: Program, _: u64) -> Result<Self, NoCode> {
        Ok(VirtualCode::new(passes, program))
    }

    fn weight(&self) -> u64 {
        self.cost.weight
    }

    fn blamed(&self) -> &[ActionId] {
        &[]
    }

    fn claim(&self, machine: &Machine, region: &Region) -> Option<Claim> {
        check::virtual_claim(machine, region, &self.program, &self.scheduled).ok()
    }
}
