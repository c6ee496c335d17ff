//! The values of a machine function's registers, as far as it has been translated.

use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::function::{Inst, MachineFunction, Operation, Read, RegId, RegKind};
use super::syntax::MirRegister;
use crate::ir::{Op, Type};
use crate::read::build::{Builder, Members, Wide, WideType};

pub struct Translator<'a> {
    pub source: &'a MachineFunction<'a>,
    pub builder: Builder<'a>,
    /// One value for a virtual register, and one for each condition among flags.
    pub values: SecondaryMap<RegId, Members>,
}

impl<'a> Translator<'a> {
    /// The values that a pure instruction gives its explicit results, then its flags. Those at the
    /// end that have no meaning are left out.
    pub fn results(&mut self, inst: &Inst<'a>) -> Option<Members> {
        let moved = match inst.operation {
            Operation::Pinned | Operation::MaskedCopy => return None,
            Operation::Generic => return self.generic(&inst.syntax.opcode[2..], &inst.syntax),
            Operation::Selected => return self.selected(inst),
            Operation::Copy => {
                let (source, regs) = (inst.reads[0], &self.source.regs);
                let value = self.value(source)?;
                // The dialect may hold a value, such as a lane mask, in a type of its own.
                if source.part.is_none() && regs[source.reg].ty == regs[inst.writes[0]].ty {
                    return Some(smallvec![value]);
                }
                value
            }
            Operation::Concat => {
                let parts = self.all_bits(&inst.reads)?;
                self.builder.merge(&parts)?
            }
            Operation::Insert { offset } => {
                let values = self.all_bits(&inst.reads)?;
                self.builder.with_bit_field(values[0], offset, values[1])?
            }
            Operation::ZeroExtend => {
                let low = self.all_bits(&inst.reads)?;
                let low = self.builder.merge(&low)?;
                self.builder.resize(low, self.source.size(inst.writes[0].into())?, Op::ZExt)?
            }
        };
        Some(smallvec![self.builder.bitcast(moved, self.source.regs[inst.writes[0]].ty?)?])
    }

    fn selected(&mut self, inst: &Inst<'a>) -> Option<Members> {
        let held = |read: Read| {
            let ty = self.values[read.reg].first().filter(|_| read.part.is_none())?.ty;
            Type::new(ty.size(), 1)
        };
        let selected = self.source.selected(inst, held)?;
        let (registers, flags) =
            inst.reads.split_at(inst.reads.len() - usize::from(selected.reads_flags));
        let mut values: Members =
            registers.iter().map(|&read| self.value(read)).collect::<Option<_>>()?;
        values.extend(flags.iter().flat_map(|flags| self.values[flags.reg].iter().copied()));
        let mut results = self.builder.ask_dialect(&values, |dialect, dag, values| {
            let (sources, conditions) = values.split_at(registers.len());
            dialect.instruction(dag, &selected, sources, conditions)
        })?;
        for (result, def) in results.iter_mut().zip(&inst.syntax.defs) {
            if let Some(ty) = self.type_of(def).filter(|ty| ty.size() == result.ty.size()) {
                *result = self.builder.bitcast(*result, ty)?;
            }
        }
        Some(results)
    }

    /// The values of `reads`, if each fills its register.
    fn all_bits(&mut self, reads: &[Read]) -> Option<Members> {
        let source = self.source;
        let value = |&read| self.value(read).filter(|it| Some(it.ty.size()) == source.size(read));
        reads.iter().map(value).collect()
    }

    pub fn value(&mut self, Read { reg, part }: Read) -> Option<Wide> {
        let whole = match self.source.regs[reg].kind {
            RegKind::Zero => self.builder.repeat(self.source.regs[reg].ty?, 0)?,
            _ => *self.values[reg].first()?,
        };
        match part {
            Some(part) if part.size > 0 => self.builder.bit_field(whole, part.offset, part.size),
            Some(_) => None,
            None => Some(whole),
        }
    }

    /// The value of an operand of a generic instruction, which has no sub-registers.
    pub fn read(&mut self, register: &MirRegister) -> Option<Wide> {
        self.value(
            self.source.reg(register.name).filter(|_| register.subregister.is_none())?.into(),
        )
    }

    pub fn type_of(&self, register: &MirRegister) -> Option<WideType> {
        self.source.regs[self.source.reg(register.name)?].ty
    }
}
