//! Prints instructions on virtual registers, under the names that the dump gives their values.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::Type;
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{Holds, Operand, Piece, Template};
use crate::machine::target::Machine;

/// The names of virtual registers. One that has none is called by its number.
#[derive(Default)]
pub struct Names {
    whole: FxHashMap<Register, String>,
    halves: FxHashMap<u32, String>,
    /// Keeps the numbers of one region's temporaries apart from another's.
    prefix: String,
}

impl Names {
    pub fn new(prefix: String) -> Names {
        Names { prefix, ..Names::default() }
    }

    /// Names a register, unless it or a part of it has a name already.
    pub fn give(&mut self, register: Register, name: &str) {
        let is_named = |&unit: &u32| {
            self.halves.contains_key(&unit)
                || self.whole.contains_key(&Register::new(register.bank, unit, 1))
        };
        if register.numbers().iter().any(is_named) {
            return;
        }
        self.whole.insert(register, name.to_owned());
        if let [low, high] = *register.numbers() {
            self.halves.extend([(low, format!("{name}.lo")), (high, format!("{name}.hi"))]);
        }
    }

    pub fn rename(&mut self, register: Register, name: String) {
        self.whole.insert(register, name);
    }

    /// Numbers the results of `inst` that have no name.
    pub fn number_results(&mut self, machine: &Machine, inst: &MachineInst) {
        for &register in &inst.results {
            if machine.table().bank(register.bank).is_allocated() {
                self.give(register, &format!("%{}{}", self.prefix, self.whole.len()));
            }
        }
    }

    pub fn of(&self, register: Register) -> String {
        match (self.whole.get(&register), register.numbers()) {
            (Some(name), _) => name.clone(),
            (None, [unit]) => self.halves.get(unit).cloned().unwrap_or_else(|| "%_".to_owned()),
            (None, _) => format!("[{}, {}]", self.of(register.unit(0)), self.of(register.unit(1))),
        }
    }

    /// The instructions of `inst`: one, or several for an expansion.
    pub fn print(&self, machine: &Machine, inst: &MachineInst) -> Vec<String> {
        let name = |out: &mut String, register: Register, ty: Type, style: &str| {
            let bank = machine.table().bank(register.bank);
            if bank.holds == Holds::Flags {
                return out.push_str(&bank.named[register.first() as usize].0);
            }
            if bank.is_pinned() {
                return out.push_str(&self.of(register));
            }
            let mut physical = String::new();
            machine.family().write_register(&mut physical, &bank.name, 0, ty, style);
            let arrangement = physical.find('.').map_or("", |at| &physical[at..]);
            let _ = write!(out, "{}{arrangement}", self.of(register));
        };
        let mut text = asm::print_with(machine.table(), inst, "", &name).unwrap_or_default();
        // Assembly names a register once where it is both read and written. Here it has two names.
        let entry = &machine.table().entries[inst.instruction.entry];
        let is_written = |at| entry.shape.field("").is_some_and(|text| has_hole(text, at));
        let mut tied = entry.results.iter().filter_map(|result| result.tied);
        if let Some(at) = tied.find(|&at| !is_written(at)) {
            machine.table().walk(&inst.instruction, |leaf| match leaf.operand {
                Operand::Register(register) if leaf.position == at => {
                    let _ = write!(text, " (tied to {})", self.of(*register));
                }
                _ => {}
            });
        }
        text.lines().map(str::to_owned).collect()
    }
}

fn has_hole(template: &Template, operand: usize) -> bool {
    template.0.iter().any(|piece| match piece {
        Piece::Text(_) => false,
        Piece::Hole { index, .. } => *index == operand,
        Piece::Optional { inner, .. } => has_hole(inner, operand),
    })
}
