//! Whether an instruction uses what a function's platform or attributes forbid.

use std::fmt;

use super::hazards::Effects;
use super::instruction::MachineInst;
use crate::machine::table::{BankId, Operand, Restriction, Table};
use crate::machine::target::Layout;

/// A restriction that an instruction breaks.
pub struct Forbidden<'a> {
    what: &'static str,
    restriction: &'a Restriction,
}

impl fmt::Display for Forbidden<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} that `{}` forbids", self.what, self.restriction.cause)
    }
}

/// The first of a whole function's lines, on physical registers, that breaks a restriction.
pub fn first_forbidden<'a>(
    table: &Table,
    layout: &'a Layout,
    lines: &[MachineInst],
) -> Option<(usize, Forbidden<'a>)> {
    layout.restrictions.iter().find_map(|restriction| {
        lines.iter().enumerate().find_map(|(index, line)| {
            let writes = Effects::of(table, line).writes;
            let is_written = |&(bank, number): &(BankId, u16)| {
                writes.contains(&(table.bank(bank).file, number.into()))
            };
            let Restriction { successors, .. } = restriction;
            let precedes = |next| is_among(table, successors, next);
            let what = if restriction.registers.iter().any(is_written) {
                "a register"
            } else if is_meant(table, restriction, line)
                && (successors.is_empty() || lines.get(index + 1).is_some_and(precedes))
            {
                "an instruction"
            } else {
                return None;
            };
            Some((index, Forbidden { what, restriction }))
        })
    })
}

/// Whether a restriction allows an instruction whose registers and neighbours llc will choose.
pub fn is_allowed(table: &Table, restriction: &Restriction, line: &MachineInst) -> bool {
    !restriction.successors.is_empty() || !is_meant(table, restriction, line)
}

fn is_meant(table: &Table, restriction: &Restriction, line: &MachineInst) -> bool {
    uses_bank(table, &restriction.banks, line)
        || is_among(table, &restriction.mnemonics, line)
        || restriction.has_no_literals && table.entries[line.instruction.entry].loads_literal()
}

fn uses_bank(table: &Table, banks: &[BankId], line: &MachineInst) -> bool {
    let mut is_used = line.results.iter().any(|result| banks.contains(&result.bank));
    table.walk(&line.instruction, |leaf| {
        is_used |= matches!(leaf.operand, Operand::Register(read) if banks.contains(&read.bank));
    });
    is_used
}

fn is_among(table: &Table, mnemonics: &[String], line: &MachineInst) -> bool {
    mnemonics.iter().any(|mnemonic| table.entries[line.instruction.entry].is_called(mnemonic))
}
