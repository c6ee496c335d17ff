//! Addresses that are a register and a constant, and accesses that move that register on.

use smallvec::SmallVec;

use super::instruction::{MachineInst, Register};
use crate::ir::Op;
use crate::machine::expr::Head;
use crate::machine::table::{Entry, Instruction, Operand, Output, Parameter, Source, Table};

/// `next = base + by`
#[derive(Clone, Copy)]
pub struct Increment {
    pub base: Register,
    pub next: Register,
    pub by: u64,
}

impl Increment {
    /// What `inst` does, if that is only to add a constant to a register.
    pub fn of(table: &Table, inst: &MachineInst) -> Option<Increment> {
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
        is_plain.then_some(Increment { base, next: inst.results[0], by })
    }

    /// The instruction of the entry `number` that does this and `access`, if there is one. It adds
    /// first if `is_before`.
    pub fn indexing(
        self,
        table: &Table,
        number: usize,
        access: &MachineInst,
        is_before: bool,
    ) -> Option<MachineInst> {
        let entry = &table.entries[number];
        let mut operands = data_for(table, access, entry, &entry.results[1..])?;
        // An architecture may leave open what is stored from the register that is written back.
        let (pointers, mut count) = ([self.base, self.next].map(Operand::Register), 0);
        table.walk(&access.instruction, |it| count += usize::from(pointers.contains(it.operand)));
        let fits = entry.results[0].tied == Some(operands.len())
            && entry.address_operand().is_none() == is_before
            && entry.shape.admits(|_| Some(self.by.into()));
        (fits && count == 1).then_some(())?;
        operands.extend([Operand::Register(self.base), Operand::Immediate(self.by)]);
        let results = [self.next].into_iter().chain(access.results.iter().copied()).collect();
        Some(MachineInst { instruction: Instruction { entry: number, operands }, results })
    }
}

impl MachineInst {
    /// The register and the constant whose sum its address is, if it is one.
    pub fn base_and_offset(&self, table: &Table) -> Option<(Register, u64)> {
        let entry = &table.entries[self.instruction.entry];
        let at = entry.address_operand()?;
        base_and_offset(table, &entry.shape.parameters[at], &self.instruction.operands[at])
    }

    /// The same access at `base + offset`, if the entry `number` can make that.
    pub fn rebased(
        &self,
        table: &Table,
        number: usize,
        (base, offset): (Register, u64),
    ) -> Option<MachineInst> {
        let entry = &table.entries[number];
        let mut operands = data_for(table, self, entry, &entry.results)?;
        let at = entry.address_operand().filter(|&at| at == operands.len())?;
        operands.push(offset_address(table, &entry.shape.parameters[at], base, offset)?);
        let instruction = Instruction { entry: number, operands };
        Some(MachineInst { instruction, results: self.results.clone() })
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

/// The same, if `other` takes them first, and makes of them `results` that are those of `access`.
fn data_for(
    table: &Table,
    access: &MachineInst,
    other: &Entry,
    results: &[Output],
) -> Option<SmallVec<[Operand<Register>; 3]>> {
    let plain = &table.entries[access.instruction.entry];
    let is_alike = |(a, b): (&Output, &Output)| {
        (a.place, a.ty, a.meanings.first()) == (b.place, b.ty, b.meanings.first())
    };
    let mut parameters = data(plain, access).map(|it| it.0).zip(&other.shape.parameters);
    (results.len() == plain.results.len()
        && results.iter().zip(&plain.results).all(is_alike)
        && parameters.all(|(a, b)| (a.ty, &a.source) == (b.ty, &b.source)))
    .then(|| data(plain, access).map(|it| it.1.clone()).collect())
}

/// The way to write `base + offset` for an address, if there is one.
pub fn offset_address(
    table: &Table,
    parameter: &Parameter,
    base: Register,
    offset: u64,
) -> Option<Operand<Register>> {
    let Source::Mode(mode) = parameter.source else { return None };
    let mut forms = table.modes[mode].forms.iter().enumerate().filter_map(|(index, (form, _))| {
        let all = [Operand::Register(base), Operand::Immediate(offset)];
        let operand = Operand::Form(index, all.get(..form.parameters.len())?.into());
        let takes_number =
            form.parameters.iter().skip(1).all(|it| matches!(it.source, Source::Immediate(_)));
        (form.is_selectable && takes_number && form.admits(|_| Some(offset.into())))
            .then_some(operand)
    });
    forms.find(|it| base_and_offset(table, parameter, it) == Some((base, offset)))
}

fn base_and_offset(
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
