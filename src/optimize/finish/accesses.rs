//! The loads and stores among a program's instructions.

use super::program::Program;
use crate::machine::asm::{Register, data};
use crate::machine::table::{Operand, Parameter, Source, Table};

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
        entry.address_operand()?;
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
        let at = inst.base_and_offset(table);
        Some(Touch { inst: index, is_store, stage, bytes: (ty.size() / 8).into(), at })
    }
}

fn is_in_memory(table: &Table, parameter: &Parameter) -> bool {
    matches!(parameter.source, Source::Register(place) if table.bank(place.bank).is_memory())
}
