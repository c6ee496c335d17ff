//! The two forms of a region's code: on physical registers for a complete function, and on virtual
//! ones for a listing or for another compiler.

use super::check;
use super::passes::Passes;
use super::reason::NoCode;
use super::validate::{self, Unvalidated};
use crate::ir::Function;
use crate::machine::target::{Layout, Machine};
use crate::optimize::finish::{
    self, AllocationError, Finished, FinishedStep, Program, Scheduled, Strategy,
};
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
    fn finish(passes: &Passes, mut program: Program, schedules: u64) -> Result<Self, NoCode> {
        let (table, compound) = (passes.machine.table(), &passes.index.compound_accesses);
        program.pair_accesses(table, compound);
        if passes.has_write_back {
            program.write_back(table, compound);
        }
        let finish =
            |program: &Program| finish::finish(&passes.machine, program, passes.weights, schedules);
        let finished = finish(&program).or_else(|why| match why {
            AllocationError::OutOfRegisters { .. } => finish(&program.depth_first(table)),
            _ => Err(why),
        });
        finished.map_err(NoCode::Unallocated)
    }

    fn weight(&self) -> u64 {
        Finished::weight(self)
    }

    fn blamed(&self) -> &[ActionId] {
        &self.blamed
    }

    fn claim(&self, machine: &Machine, region: &Region) -> Option<Claim> {
        check::claim(machine, region, &self.insts()).ok()
    }
}

impl Finished {
    /// That it is the code of `function`. The region of a leaf has been through decisions of the
    /// optimizer's, so a leaf is held against the function itself.
    pub(super) fn whole_claim(
        &self,
        machine: &Machine,
        function: &Function,
        layout: &Layout,
        region: &Region,
    ) -> Result<Option<Claim>, Unvalidated> {
        if region.flow.stages.is_empty() {
            return Ok(self.claim(machine, region));
        }
        validate::claim(machine, function, layout, &self.lines()).map(Some)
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
        let code = VirtualCode::new(passes, program);
        let has_loads = code.program.inputs.iter().any(|it| it.1.address.is_some());
        let is_in_order =
            !has_loads || code.scheduled.is_in_order(passes.machine.table(), &code.program);
        is_in_order.then_some(code).ok_or(NoCode::Unallocated(AllocationError::TooEarly))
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
