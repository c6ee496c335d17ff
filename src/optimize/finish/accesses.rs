//! The loads and stores among a program's instructions.

use super::program::Program;
use crate::ir::Op;
use crate::machine::asm::{MachineInst, Register};
use crate::machine::expr::Head;
use crate::machine::table::{Entry, Operand, Parameter, Source, Table};

#[derive(Clone, Copy)]
pub struct Touch {
    pub inst: usize,
    pub is_store: bool,
    pub stage: usize,
    pub bytes: u64,
    /// The register and the constant whose sum the address is, if it is one.
    pub at: Option<(Register, u64)>,
}

impl Program {
    pub(super) fn touches(&self, table: &Table) -> Vec<Touch> {
        (0..self.insts.len()).filter_map(|inst| self.touch(table, inst)).collect()
    }

    fn touch(&self, table: &Table, index: usize) -> Option<Touch> {
        let (inst, entry) =
            (&self.insts[index], &table.entries[self.insts[index].instruction.entry]);
        let at = entry.address_operand()?;
        let is_store = table.bank(inst.results[0].bank).is_memory();
        let (stage, ty) = if is_store {
            (self.outputs.iter().find(|it| it.2 == inst.results[0])?.1.stage, entry.results[0].ty)
        } else {
            let (parameter, Operand::Register(loaded)) =
                data(entry, inst).find(|it| is_in_memory(table, it.0))?
            else {
                return None;
            };
            (self.inputs.iter().find(|it| it.2 == *loaded)?.1.stage, parameter.ty)
        };
        let at =
            base_and_offset(table, &entry.shape.parameters[at], &inst.instruction.operands[at]);
        Some(Touch { inst: index, is_store, stage, bytes: (ty.size() / 8).into(), at })
    }
}

/// The operands of an access other than its address.
pub fn data<'a>(
    entry: &'a Entry,
    inst: &'a MachineInst,
) -> impl Iterator<Item = (&'a Parameter, &'a Operand<Register>)> {
    let all = entry.shape.parameters.iter().zip(&inst.instruction.operands).enumerate();
    all.filter(|it| Some(it.0) != entry.address_operand()).map(|it| it.1)
}

fn is_in_memory(table: &Table, parameter: &Parameter) -> bool {
    matches!(parameter.source, Source::Register(place) if table.bank(place.bank).is_memory())
}

pub fn base_and_offset(
    table: &Table,
    parameter: &Parameter,
    address: &Operand<Register>,
) -> Option<(Register, u64)> {
    let (form, operands) = match address {
        Operand::Form(form, operands) => (form, operands),
        Operand::Register(base) => return Some((*base, 0)),
        Operand::Immediate(_) => return None,
    };
    let meaning = &table.form(parameter, *form).1[0];
    let is_sum = meaning.head == Head::Op(Op::Add)
        && meaning.operands.iter().all(|it| matches!(it.head, Head::Variable(_)));
    match operands[..] {
        [Operand::Register(base)] if matches!(meaning.head, Head::Variable(_)) => Some((base, 0)),
        [Operand::Register(base), Operand::Immediate(offset)] if is_sum => Some((base, offset)),
        _ => None,
    }
}
