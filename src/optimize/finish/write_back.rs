//! Folds the addition that moves a pointer on into an access through that pointer, which is then
//! pre-indexed or post-indexed.

use super::accesses::{Touch, data};
use super::program::{Program, reads};
use crate::ir::Op;
use crate::machine::asm::{MachineInst, Register};
use crate::machine::expr::Head;
use crate::machine::table::{Instruction, Operand, Output, Table};

/// `next = base + by`
#[derive(Clone, Copy)]
struct Increment {
    inst: usize,
    base: Register,
    next: Register,
    by: u64,
}

impl Program {
    /// It may use the `entries` of the table.
    pub fn write_back(&mut self, table: &Table, entries: &[usize]) {
        while let Some((touch, increment, inst)) = self.next_write_back(table, entries) {
            // In the order of their stages, the pointer's readers all come after a store.
            let stages = self.stages(table);
            let (early, late) = (touch.inst.min(increment.inst), touch.inst.max(increment.inst));
            let is_first = !touch.is_store && stages[early] == stages[late];
            let (kept, gone) = if is_first { (early, late) } else { (touch.inst, increment.inst) };
            self.insts[kept] = inst;
            let mut order: Vec<_> = (0..self.insts.len()).filter(|&it| it != gone).collect();
            order.sort_by_key(|&it| stages[it]);
            self.reorder(&order);
        }
    }

    fn next_write_back(
        &self,
        table: &Table,
        entries: &[usize],
    ) -> Option<(Touch, Increment, MachineInst)> {
        let touches = Some(self.touches(table)).filter(|it| !it.is_empty())?;
        let stages = self.stages(table);
        let readers = |register: Register| {
            let reads_it = move |&it: &usize| {
                reads(table, &self.insts[it]).iter().any(|read| read.1 == register)
            };
            (0..self.insts.len()).filter(reads_it)
        };
        let increments = self.insts.iter().enumerate();
        increments.filter_map(|(index, inst)| increment(table, index, inst)).find_map(|step| {
            // A base that is needed afterwards would take a copy.
            let is_its_end = |touch: &Touch| {
                readers(step.base).all(|it| it == step.inst || it == touch.inst)
                    && self.outputs.iter().all(|it| it.2 != step.base)
            };
            let is_in_time = |touch: &Touch| {
                let (own, wanted) = (stages[touch.inst], stages[step.inst]);
                let is_later = |reader: usize| reader == touch.inst || stages[reader] > own;
                self.flow.common_dominator(own, wanted) == own
                    && (!touch.is_store || readers(step.next).all(is_later))
            };
            touches.iter().find_map(|touch| {
                let is_before = match touch.at? {
                    at if at == (step.base, 0) => false,
                    at if at == (step.base, step.by) || at == (step.next, 0) => true,
                    _ => return None,
                };
                let access = &self.insts[touch.inst];
                (is_its_end(touch) && is_in_time(touch)).then_some(())?;
                let indexed = |&entry: &usize| indexed(table, entry, access, step, is_before);
                Some((*touch, step, entries.iter().find_map(indexed)?))
            })
        })
    }
}

/// What `inst` does, if that is only to add a constant to a register.
fn increment(table: &Table, index: usize, inst: &MachineInst) -> Option<Increment> {
    let entry = &table.entries[inst.instruction.entry];
    let ([result], &[Operand::Register(base), Operand::Form(form, ref operands)]) =
        (&entry.results[..], &inst.instruction.operands[..])
    else {
        return None;
    };
    let immediate = |at: usize| match operands[at] {
        Operand::Immediate(bits) => Some(bits.into()),
        _ => None,
    };
    let added = table.form(&entry.shape.parameters[1], form).1[0].evaluate(&immediate)? as u64;
    let meaning = result.meanings.first().filter(|it| it.fixed_type().size() == 64)?;
    let by = match meaning.head {
        Head::Op(Op::Add) => added,
        Head::Op(Op::Sub) => added.wrapping_neg(),
        _ => return None,
    };
    let is_plain = meaning.operands.iter().map(|it| it.head).eq([0, 1].map(Head::Variable));
    is_plain.then_some(Increment { inst: index, base, next: inst.results[0], by })
}

/// The instruction of the entry `number` that does `access` and `step`, if there is one.
fn indexed(
    table: &Table,
    number: usize,
    access: &MachineInst,
    step: Increment,
    is_before: bool,
) -> Option<MachineInst> {
    let (entry, plain) = (&table.entries[number], &table.entries[access.instruction.entry]);
    let (own, mut operands): (Vec<_>, smallvec::SmallVec<_>) =
        data(plain, access).map(|(parameter, operand)| (parameter, operand.clone())).unzip();
    let outline = |it: &Output| (it.place, it.ty, it.meanings.first().cloned());
    let mut parameters = own.iter().zip(&entry.shape.parameters);
    let is_alike = entry.results[0].tied == Some(own.len())
        && entry.address_operand().is_none() == is_before
        && entry.results[1..].iter().map(outline).eq(plain.results.iter().map(outline))
        && parameters.all(|(a, b)| (a.ty, &a.source) == (b.ty, &b.source));
    // An architecture may leave open what is stored from the register that is written back.
    let pointers =
        reads(table, access).into_iter().filter(|it| [step.base, step.next].contains(&it.1));
    (is_alike && pointers.count() == 1 && entry.shape.admits(|_| Some(step.by.into())))
        .then_some(())?;
    operands.extend([Operand::Register(step.base), Operand::Immediate(step.by)]);
    let results = [step.next].into_iter().chain(access.results.iter().copied()).collect();
    Some(MachineInst { instruction: Instruction { entry: number, operands }, results })
}
