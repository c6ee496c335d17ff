//! The chosen instructions on virtual registers, each of which is written once. The ignored half
//! of a pair is a register that nothing writes.

use rustc_hash::FxHashMap;

use crate::machine::asm::{MachineInst, Register};
use crate::machine::table::{Holds, Operand, Table};
use crate::optimize::region::{Placement, ValueId, Window};
use crate::optimize::select::{Selection, Tile};
use crate::solve::extract::Solution;

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// In an order in which they can run, but for flags that one may overwrite for another.
    pub insts: Vec<MachineInst>,
    /// For each instruction, the action that chose it.
    pub actions: Vec<usize>,
    /// The region's inputs that are read, by index.
    pub inputs: Vec<(usize, Placement, Register)>,
    /// The parts of the region's outputs, by output and part. Those that are poison are missing.
    pub outputs: Vec<((usize, usize), Placement, Register)>,
    /// One for each virtual register. For one among flags, it is its condition.
    pub conditions: Vec<Option<u16>>,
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
        let action_of =
            |goal: usize| solution.chosen[goal].expect("a solution meets what it needs");
        let mut held: Vec<Option<Register>> = vec![None; selection.goals.len()];
        let mut is_done = vec![false; selection.goals.len()];
        let mut insts = FxHashMap::default();
        let mut pending: Vec<usize> = selection.outputs.iter().rev().copied().collect();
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
                    let unwritten = Register::new(wanted.bank, self.conditions.len() as u32, 1);
                    self.conditions.push(None);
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
                        let results = fresh_results(&mut self.conditions, table, instruction.entry);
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

    fn input(&mut self, (value_id, placement): (ValueId, Placement), units: usize) -> Register {
        if let (ValueId::Input(index), false) = (value_id, self.value_ids.contains_key(&value_id)) {
            let register = Register::new(placement.bank, self.conditions.len() as u32, units);
            self.conditions.resize(self.conditions.len() + units, Some(0));
            self.inputs.push((index, placement, register));
            self.value_ids.insert(value_id, register);
        }
        self.value_ids[&value_id]
    }
}

/// New virtual registers for the results of an entry.
pub(super) fn fresh_results(
    conditions: &mut Vec<Option<u16>>,
    table: &Table,
    entry: usize,
) -> smallvec::SmallVec<[Register; 2]> {
    let fresh = table.entries[entry].results.iter().map(|result| {
        let (bank, first) = (table.bank(result.place.bank), conditions.len());
        let condition = (bank.holds == Holds::Flags).then_some(result.place.pinned.unwrap_or(0));
        conditions.resize(first + bank.units(result.ty), condition);
        Register::new(result.place.bank, first as u32, bank.units(result.ty))
    });
    fresh.collect()
}

/// The registers that a instruction reads, each with the position of its operand.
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
