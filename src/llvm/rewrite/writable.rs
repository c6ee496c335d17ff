//! Holds selection to the instructions that MIR can say.

use crate::machine::asm::{MachineInst, Register, mir};
use crate::machine::table::{Entry, Instruction, Operand, Place, Source};
use crate::machine::target::Machine;

/// Takes out of selection whatever cannot be written as MIR.
pub fn restrict(machine: &mut Machine) {
    let llc = machine.family().backend();
    let (float_bank, table) = (machine.table().float_bank(), machine.table());
    let is_writable = |(index, entry): (usize, &Entry)| {
        let reads = entry.shape.parameters.iter().flat_map(|each| table.banks_of(&each.source));
        let mut all = entry.results.iter().map(|each| each.place.bank).chain(reads);
        let is_spelled = machine.grammar().knows(entry.mnemonic())
            && (all.all(|bank| Some(bank) != float_bank) || spells_vectors(machine, index));
        (mir::has_template(entry) || is_spelled)
            && !entry.is_expansion()
            && !table.has_trait(entry, llc.cross_lane_trait)
    };
    let writable: Vec<bool> = table.entries.iter().enumerate().map(is_writable).collect();
    let table = &mut machine.library.table;
    for (entry, is_writable) in table.entries.iter_mut().zip(writable) {
        entry.shape.is_selectable &= is_writable;
    }
    for mode in &mut table.modes {
        if mode.forms.iter().any(|(form, _)| form.field("mir").is_some()) {
            let forms = mode.forms.iter_mut();
            forms.for_each(|(form, _)| form.is_selectable &= form.field("mir").is_some());
        }
    }
}

/// Whether the entry is on whole vectors, and has a spelling at its shape.
fn spells_vectors(machine: &Machine, index: usize) -> bool {
    let (table, entry) = (machine.table(), &machine.table().entries[index]);
    let results = &entry.results[..];
    let sample = || {
        let operands = entry.shape.parameters.iter().zip(1..).map(|(each, number)| {
            let is_whole = |bank| each.ty.is_vector() && table.bank(bank).is_dense(each.ty);
            Some(match each.source {
                Source::Register(Place { bank, .. }) if is_whole(bank) => {
                    Operand::Register(Register::new(bank, number, 1))
                }
                Source::Immediate(_) => Operand::Immediate(1),
                _ => return None,
            })
        });
        let instruction = Instruction { entry: index, operands: operands.collect::<Option<_>>()? };
        let results = smallvec::smallvec![Register::new(results[0].place.bank, 0, 1)];
        mir::write(machine, &MachineInst { instruction, results })
    };
    matches!(results, [result] if result.ty.is_vector()) && sample().is_some()
}
