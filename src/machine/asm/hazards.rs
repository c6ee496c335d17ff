//! Counts the wait states that an instruction needs after those before it.

use smallvec::SmallVec;

use super::instruction::{MachineInst, Register};
use crate::machine::table::{Cost, Hazard, Holds, Operand, Table, Traits};

/// A register as hazards see it: its file and its number.
pub type RegisterUnit = (usize, u32);

/// What an instruction reads, writes and costs.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub cost: Cost,
    pub traits: Traits,
    pub reads: SmallVec<[RegisterUnit; 6]>,
    pub writes: SmallVec<[RegisterUnit; 4]>,
}

impl Effects {
    /// All the conditions in a bank of flags count as one register.
    pub fn of(table: &Table, line: &MachineInst) -> Effects {
        let add = |register: &Register, units: &mut dyn FnMut(RegisterUnit)| {
            let bank = table.bank(register.bank);
            for &number in register.numbers() {
                units((bank.file, if bank.holds == Holds::Flags { 0 } else { number }));
            }
        };
        let mut effects = Effects::default();
        (effects.cost, effects.traits) = table.walk(&line.instruction, |leaf| {
            if let Operand::Register(register) = leaf.operand {
                add(register, &mut |unit| effects.reads.push(unit));
            }
        });
        for register in &line.results {
            add(register, &mut |unit| {
                if effects.writes.last() != Some(&unit) {
                    effects.writes.push(unit);
                }
            });
        }
        effects
    }

    /// Whether the two may change places.
    pub fn is_independent_of(&self, other: &Effects) -> bool {
        let touches = |of: &Effects, unit| of.reads.contains(unit) || of.writes.contains(unit);
        !self.writes.iter().any(|unit| touches(other, unit))
            && !other.writes.iter().any(|unit| touches(self, unit))
    }

    /// The worst hazard from `writer` to this instruction.
    pub fn hazard_after<'t>(&self, writer: &Effects, table: &'t Table) -> Option<&'t Hazard> {
        let applies = |hazard: &&Hazard| {
            let uses = |unit: &RegisterUnit| {
                self.reads.contains(unit) || hazard.on_overwrite && self.writes.contains(unit)
            };
            hazard.writer & writer.traits != 0
                && hazard.user & self.traits != 0
                && hazard.exempt & self.traits == 0
                && writer.writes.iter().any(|unit| unit.0 == hazard.file && uses(unit))
        };
        table.hazards.iter().filter(applies).max_by_key(|hazard| hazard.waits)
    }
}

/// The instructions issued lately, with how many wait states ago.
pub struct Pipeline<'t> {
    table: &'t Table,
    longest_wait: u32,
    recent: Vec<(u32, Effects)>,
}

impl<'t> Pipeline<'t> {
    pub fn new(table: &'t Table) -> Self {
        let longest_wait = table.hazards.iter().map(|hazard| hazard.waits).max().unwrap_or(0);
        Pipeline { table, longest_wait, recent: Vec::new() }
    }

    /// How many wait states must still pass before `next`, and why.
    pub fn stall(&self, next: &Effects) -> Option<(u32, &'t Hazard)> {
        let stalls = self.recent.iter().filter_map(|(age, writer)| {
            let hazard = next.hazard_after(writer, self.table)?;
            (hazard.waits > *age).then(|| (hazard.waits - age, hazard))
        });
        stalls.max_by_key(|(states, _)| *states)
    }

    pub fn wait(&mut self, states: u32) {
        self.recent.retain_mut(|(age, _)| {
            *age += states;
            *age < self.longest_wait
        });
    }

    pub fn issue(&mut self, effects: &Effects) {
        self.wait(effects.cost.instructions);
        if self.longest_wait > 0 {
            self.recent.push((0, effects.clone()));
        }
    }
}
