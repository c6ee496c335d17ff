//! The chosen instructions on virtual registers, each of which is written once. The ignored half
//! of a pair is a register that nothing writes.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::vregs::{VReg, VirtualRegisters};
use crate::machine::asm::{MachineInst, Register};
use crate::machine::table::{Operand, Table};
use crate::optimize::region::{Flow, Placement, ValueId, Window};
use crate::optimize::select::{Selection, Tile};
use crate::solve::extract::{ActionId, GoalId, Solution};

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Each comes after those whose results it reads. One may still overwrite flags that a later
    /// one needs, which the scheduler mends.
    pub insts: Vec<MachineInst>,
    /// For each instruction, the action that chose it.
    pub actions: Vec<ActionId>,
    /// The region's inputs that are read, by index.
    pub inputs: Vec<(usize, Placement, Register)>,
    /// The parts of the region's outputs, by output and part. Those that are poison are missing.
    pub outputs: Vec<((usize, usize), Placement, Register)>,
    pub vregs: VirtualRegisters,
    pub flow: Arc<Flow>,
    /// The registers of the inputs read so far, and of what windows pass on.
    value_ids: FxHashMap<ValueId, Register>,
}

impl Program {
    /// Appends the instructions of a solution. A region's windows are appended in their order.
    pub fn append(
        &mut self,
        table: &Table,
        window: &Window,
        selection: &Selection,
        solution: &Solution,
    ) {
        self.flow = Arc::clone(&window.flow);
        let action_of =
            |goal: GoalId| solution.chosen[goal].expect("a solution meets what it needs");
        let mut held = selection.problem.per_goal(None::<Register>);
        let mut is_done = selection.problem.per_goal(false);
        let mut insts = FxHashMap::default();
        let mut pending: Vec<GoalId> = selection.outputs.iter().rev().copied().collect();
        while let Some(&goal) = pending.last() {
            let action = action_of(goal);
            let needs = &selection.problem.actions[action].needs;
            if let Some(&need) = needs.iter().find(|&&need| !is_done[need]) {
                pending.push(need);
                continue;
            }
            pending.pop();
            let (Some(wanted), false) =
                (selection.goals[goal], std::mem::replace(&mut is_done[goal], true))
            else {
                continue;
            };
            let need = |index: usize| held[needs[index]].expect("needs come first");
            let units = table.bank(wanted.bank).units(selection.subjects.ty(wanted.subject));
            held[goal] = Some(match &selection.tiles[action] {
                Tile::Input(index) => self.input(window.inputs[*index], units),
                Tile::Low if units == 1 => need(0).unit(0),
                Tile::Low => need(0),
                Tile::High => need(0).unit(1),
                Tile::Pair => Register::pair(need(0), need(1)),
                Tile::Half(half) => {
                    let unwritten = self.vregs.fresh(wanted.bank, 1);
                    match half {
                        0 => Register::pair(need(0), unwritten),
                        _ => Register::pair(unwritten, need(0)),
                    }
                }
                Tile::Stage => unreachable!("a stage gives no value"),
                Tile::Run(instruction, results) => {
                    let inst = *insts.entry(action).or_insert_with(|| {
                        let register =
                            |each: &_| held[selection.number(each)].expect("needs come first");
                        let instruction = table.rename(instruction, register);
                        let results = self.vregs.fresh_results(table, instruction.entry);
                        self.insts.push(MachineInst { instruction, results });
                        self.actions.push(action);
                        self.insts.len() - 1
                    });
                    let given =
                        selection.problem.actions[action].gives.iter().position(|&g| g == goal);
                    let result = results[given.expect("the action gives the goal")];
                    let register = self.insts[inst].results[result];
                    if units == 1 { register.unit(0) } else { register }
                }
            });
        }
        for (&(value_id, placement), &goal) in window.outputs.iter().zip(&selection.outputs) {
            let register = held[goal].expect("outputs are met");
            match value_id {
                ValueId::Output(output, part) => {
                    self.outputs.push(((output, part), placement, register))
                }
                _ => drop(self.value_ids.insert(value_id, register)),
            }
        }
    }

    /// The instruction that writes each virtual register.
    pub(super) fn writers(&self) -> PrimaryMap<VReg, Option<usize>> {
        let mut writers = self.vregs.table(None);
        for (index, inst) in self.insts.iter().enumerate() {
            for vreg in inst.results.iter().flat_map(VReg::all) {
                debug_assert!(writers[vreg].is_none(), "a virtual register is written once");
                writers[vreg] = Some(index);
            }
        }
        writers
    }

    /// Each instruction's stage: the last that dominates its users, but a load passes no store.
    pub(super) fn stages(&self, table: &Table) -> Vec<usize> {
        let (writers, mut stages) = (self.writers(), vec![usize::MAX; self.insts.len()]);
        let want = |stages: &mut [usize], register: Register, stage: usize| {
            for inst in VReg::all(&register).filter_map(|vreg| writers[vreg]) {
                stages[inst] = match stages[inst] {
                    usize::MAX => stage,
                    other => self.flow.common_dominator(other, stage),
                };
            }
        };
        self.outputs.iter().for_each(|(_, placement, at)| want(&mut stages, *at, placement.stage));
        let loads = self.inputs.iter().filter(|(_, it, _)| it.address.is_some());
        let loads: FxHashMap<_, _> = loads.map(|&(_, it, register)| (register, it.stage)).collect();
        for (index, inst) in self.insts.iter().enumerate().rev() {
            let loaded = reads(table, inst).into_iter().find_map(|it| loads.get(&it.1));
            // What nothing reads goes last.
            let wanted = stages[index].min(self.flow.stages.len().wrapping_sub(1));
            let stage = loaded.map_or(wanted, |&own| self.flow.latest_load(own, wanted));
            stages[index] = stage;
            reads(table, inst).into_iter().for_each(|(_, at)| want(&mut stages, at, stage));
        }
        stages
    }

    /// The same instructions, each right before its first user, and the longest chain first. Windows
    /// are appended whole, so in their order many results may wait for the last.
    pub fn depth_first(&self, table: &Table) -> Program {
        let (mut writers, mut heights) = (self.vregs.table(None), Vec::new());
        let mut operands: Vec<Vec<usize>> = Vec::new();
        for (index, inst) in self.insts.iter().enumerate() {
            let read = reads(table, inst);
            let mut own: Vec<usize> =
                read.iter().flat_map(|it| VReg::all(&it.1)).filter_map(|it| writers[it]).collect();
            own.sort_by_key(|&operand| heights[operand]);
            heights.push(own.last().map_or(0, |&operand| heights[operand] + 1));
            operands.push(own);
            inst.results.iter().flat_map(VReg::all).for_each(|vreg| writers[vreg] = Some(index));
        }
        let mut outputs = self.outputs.clone();
        outputs.sort_by_key(|it| std::cmp::Reverse(it.1.stage));
        let mut pending: Vec<usize> =
            outputs.iter().flat_map(|it| VReg::all(&it.2)).filter_map(|it| writers[it]).collect();
        let (mut order, mut is_placed) = (Vec::new(), vec![false; self.insts.len()]);
        while let Some(&inst) = pending.last() {
            match operands[inst].pop() {
                Some(operand) => pending.push(operand),
                None => order.extend(
                    pending.pop().filter(|_| !std::mem::replace(&mut is_placed[inst], true)),
                ),
            }
        }
        let mut program = self.clone();
        program.reorder(&order);
        program
    }

    /// Keeps only the instructions at these positions, in this order.
    pub(super) fn reorder(&mut self, order: &[usize]) {
        (self.insts, self.actions) =
            order.iter().map(|&it| (self.insts[it].clone(), self.actions[it])).unzip();
    }

    fn input(&mut self, (value_id, placement): (ValueId, Placement), units: usize) -> Register {
        if let (ValueId::Input(index), false) = (value_id, self.value_ids.contains_key(&value_id)) {
            let register = self.vregs.fresh(placement.bank, units);
            self.inputs.push((index, placement, register));
            self.value_ids.insert(value_id, register);
        }
        self.value_ids[&value_id]
    }
}

/// The registers that an instruction reads, each with the position of its operand.
pub(super) fn reads(
    table: &Table,
    inst: &MachineInst,
) -> smallvec::SmallVec<[(usize, Register); 4]> {
    let mut registers = smallvec::SmallVec::new();
    table.walk(&inst.instruction, |leaf| {
        if let Operand::Register(register) = leaf.operand {
            registers.push((leaf.position, *register));
        }
    });
    registers
}
