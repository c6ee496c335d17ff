//! Random programs on virtual registers, valid by construction.
//!
//! Only their data flow matters: an operand may be any earlier register of its bank, and a pair
//! any two. Arguments and results crowd the same few registers, so that copies are needed.

use cranelift_entity::EntityRef;
use fastrand::Rng;

use super::checker::operands;
use crate::ir::{Dag, Type};
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{BankId, Holds, Place, Table};
use crate::optimize::finish::Program;
use crate::optimize::region::Placement;
use crate::solve::extract::ActionId;

/// How many of each bank's registers hold arguments, and may be asked to hold results.
const PASSED: usize = 6;

pub fn data_banks(table: &Table) -> Vec<BankId> {
    let banks = (0..table.banks.len() as u8).map(BankId);
    banks.filter(|&bank| matches!(table.bank(bank).holds, Holds::Data { .. })).collect()
}

/// An instance of each entry that selection can choose. Those that constrain their registers are
/// listed several times, since they are few and are the hard cases.
pub fn templates(table: &Table) -> Vec<MachineInst> {
    let (mut templates, mut rng) = (Vec::new(), Rng::with_seed(0));
    for (index, entry) in table.selectable(&[]).filter(|it| !it.1.is_pinned) {
        let Some(inst) = asm::samples(table, index, &mut rng).into_iter().next() else { continue };
        let reads = operands(table, &inst).into_iter().map(|each| each.1);
        let mut places = reads.chain(entry.results.iter().map(|each| each.place));
        let is_special =
            |at: Place| at.pinned.is_some() || table.bank(at.bank).holds == Holds::Flags;
        let is_hard = entry.is_expansion()
            || entry.reads_list
            || entry.results[0].tied.is_some()
            || places.any(is_special);
        templates.extend(std::iter::repeat_n(inst, if is_hard { 4 } else { 1 }));
    }
    templates
}

pub fn random_program(table: &Table, templates: &[MachineInst], rng: &mut Rng) -> Program {
    let (mut program, value) = (Program::default(), Dag::default().input(Type::BOOL));
    let placed =
        |bank, number| Placement { register: Some(number), ..Placement::new(value, bank, 0) };
    let mut live: Vec<Register> = Vec::new();
    for bank in data_banks(table) {
        for &number in &table.bank(bank).scratch[..PASSED] {
            live.push(program.vregs.fresh(bank, 1));
            program.inputs.push((program.inputs.len(), placed(bank, number), live[live.len() - 1]));
        }
    }
    for _ in 0..rng.usize(..24) {
        let template = &templates[rng.usize(..templates.len())];
        let reads = operands(table, template);
        let flags = reads.iter().filter(|each| table.bank(each.0.bank).holds == Holds::Flags);
        let pick = |&(like, place, _): &_| operand(table, &mut program, &live, like, place, rng);
        let picked: Option<Vec<Register>> = reads.iter().map(pick).collect();
        // Only one instruction's flags exist at a time.
        let Some(picked) = picked.filter(|_| flags.count() <= 1) else { continue };
        let mut picked = picked.into_iter();
        let instruction = table.rename(&template.instruction, |_| picked.next().unwrap());
        let results = program.vregs.fresh_results(table, instruction.entry);
        let declared = results.iter().zip(&table.entries[instruction.entry].results);
        live.extend(declared.filter(|(_, it)| !it.meanings.is_empty()).map(|(result, _)| *result));
        program.actions.push(ActionId::new(program.insts.len()));
        program.insts.push(MachineInst { instruction, results });
    }
    for bank in data_banks(table) {
        for &number in &table.bank(bank).scratch[..rng.usize(..=PASSED)] {
            let output = (program.outputs.len(), 0);
            program.outputs.push((output, placed(bank, number), unit(&live, bank, rng)));
        }
    }
    program
}

/// An earlier value that can stand where `like` does, if there is one.
fn operand(
    table: &Table,
    program: &mut Program,
    live: &[Register],
    like: Register,
    place: Place,
    rng: &mut Rng,
) -> Option<Register> {
    let bank = like.bank;
    let is_whole = |each: &&Register| {
        let condition = program.vregs.with_physical_flags(table, **each).first();
        let is_flags = table.bank(bank).holds == Holds::Flags;
        (each.bank, each.numbers().len()) == (bank, like.numbers().len())
            && place.pinned.is_none_or(|wanted| !is_flags || condition == u32::from(wanted))
    };
    let whole: Vec<Register> = live.iter().filter(is_whole).copied().collect();
    Some(match (table.bank(bank).holds, like.numbers().len(), rng.u8(..6)) {
        (Holds::Data { .. }, 1, _) => unit(live, bank, rng),
        (Holds::Data { .. }, _, 0) => {
            Register::pair(unit(live, bank, rng), program.vregs.fresh(bank, 1))
        }
        (Holds::Data { .. }, _, 1..=3) => {
            Register::pair(unit(live, bank, rng), unit(live, bank, rng))
        }
        _ => rng.choice(whole)?,
    })
}

/// One register of some earlier value in `bank`.
fn unit(live: &[Register], bank: BankId, rng: &mut Rng) -> Register {
    let candidates: Vec<&Register> = live.iter().filter(|each| each.bank == bank).collect();
    let register = candidates[rng.usize(..candidates.len())];
    register.unit(rng.usize(..register.numbers().len()))
}
