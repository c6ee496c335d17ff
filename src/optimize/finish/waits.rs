//! The last pass over physical registers: fills or pads wait states, and shortens encodings.

use std::collections::VecDeque;

use super::sequence::{Allocated, Finished, FinishedStep};
use crate::machine::asm::{self, Effects, MachineInst, Pipeline};
use crate::machine::target::Machine;
use crate::solve::extract::ActionId;

/// How far ahead an instruction is looked for to fill a wait state.
const LOOK_AHEAD: usize = 12;

/// The finished steps, and the actions that are to blame for each copy and wait among them.
pub fn insert(machine: &Machine, insts: Vec<Allocated>) -> (Vec<FinishedStep>, Vec<ActionId>) {
    let table = machine.table();
    let mut pending: VecDeque<_> =
        insts.into_iter().map(|each| (Effects::of(table, &each.inst), each)).collect();
    let (mut steps, mut blamed) = (Vec::new(), Vec::new());
    let mut pipeline = Pipeline::new(table);
    while !pending.is_empty() {
        let can_go = |&index: &usize| {
            let effects = &pending[index].0;
            pipeline.stall(effects).is_none()
                && pending.range(..index).all(|(earlier, _)| earlier.is_independent_of(effects))
        };
        let next = (0..pending.len().min(LOOK_AHEAD)).find(can_go).unwrap_or(0);
        let (effects, Allocated { inst, action, is_copy, .. }) =
            pending.remove(next).expect("it is there");
        if let Some((states, _)) = pipeline.stall(&effects) {
            pipeline.wait(states);
            steps.push(FinishedStep::Wait(states));
            blamed.extend(action);
        }
        pipeline.issue(&effects);
        blamed.extend(action.filter(|_| is_copy));
        steps.push(FinishedStep::Run(inst));
    }
    (steps, blamed)
}

impl Finished {
    /// Puts each instruction in a shorter encoding where its registers allow.
    pub fn shorten(&mut self, machine: &Machine) {
        let bytes = |inst: &MachineInst| machine.table().walk(&inst.instruction, |_| {}).0.bytes;
        for step in &mut self.steps {
            let FinishedStep::Run(inst) = step else { continue };
            let text = machine.family().shortened(&asm::print(machine, inst));
            let readings = text.map(|text| asm::parse(machine, &text)).unwrap_or_default();
            if let Some(short) = readings.into_iter().find(|each| each.results == inst.results)
                && bytes(&short) < bytes(inst)
            {
                self.cost.bytes -= u64::from(bytes(inst) - bytes(&short));
                *inst = short;
            }
        }
    }
}
