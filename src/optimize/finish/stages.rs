//! Joins the instructions of a function's stages with labels and returns.

use super::sequence::{Allocated, Finished, FinishedStep};
use super::waits;
use crate::machine::table::Weights;
use crate::machine::target::Machine;
use crate::optimize::region::Flow;

/// The steps and what is to blame for their copies and waits, but not yet their cost.
pub fn join(
    machine: &Machine,
    flow: &Flow,
    weights: Weights,
    mut insts: Vec<Allocated>,
) -> Finished {
    let (mut finished, targets) = (Finished::default(), flow.targets());
    debug_assert!(
        flow.stages.is_empty() || machine.table().hazards.is_empty(),
        "waits end with a stage"
    );
    for (number, stage) in flow.stages.iter().enumerate() {
        let rest = insts.split_off(insts.partition_point(|it| it.stage == number));
        let own = std::mem::replace(&mut insts, rest);
        let returns = flow.successors(number).is_empty();
        if let Ok(index) = targets.binary_search(&number) {
            // A return need not come right before another.
            finished
                .steps
                .pop_if(|last| returns && own.is_empty() && matches!(last, FinishedStep::Return));
            finished.steps.push(FinishedStep::Label(index as u32 + 1));
        }
        // Where time is the objective, code that is passed by still counts half, for its size.
        let skipped = if weights.path > 0 { Flow::RUNS - stage.frequency } else { 0 };
        let weight =
            own.iter().map(|it| weights.of(machine.table().walk(&it.inst.instruction, |_| {}).0));
        finished.discount +=
            u64::from(weight.sum::<u32>()) * u64::from(skipped) / u64::from(2 * Flow::RUNS);
        finished.append(machine, own);
        finished
            .steps
            .extend((returns && number + 1 < flow.stages.len()).then_some(FinishedStep::Return));
    }
    finished.append(machine, insts);
    finished
}

impl Finished {
    /// What sequences are compared by.
    pub fn weight(&self) -> u64 {
        self.cost.weight - self.discount
    }

    fn append(&mut self, machine: &Machine, insts: Vec<Allocated>) {
        let (steps, blamed) = waits::insert(machine, insts);
        self.steps.extend(steps);
        self.blamed.extend(blamed);
    }
}
