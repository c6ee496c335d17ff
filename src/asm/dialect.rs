//! Answers the readers' questions from a machine's table.

use std::fmt::Write;

use super::{Register, meanings, parse_with};
use crate::ir::{Dag, Dialect, MachineOperand, Type, Value};
use crate::rules::{Holds, Place};
use crate::target::Machine;

impl Dialect for Machine {
    fn pointer_bits(&self, address_space: u32) -> u32 {
        self.family().pointer_bits(address_space)
    }

    fn intrinsic(&self, dag: &mut Dag, name: &str, operands: &[Value], ty: Type) -> Option<Value> {
        let intrinsic = self.table().intrinsics.iter().find(|each| {
            let suffix = name.strip_prefix(&each.name);
            suffix.is_some_and(|suffix| suffix.split('.').skip(1).all(is_type_suffix))
                && suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
                && each.meaning.fixed_type() == ty
                && each.parameters.iter().copied().eq(operands.iter().map(|&each| dag[each].ty))
        })?;
        Some(intrinsic.meaning.build(dag, operands))
    }

    fn register_class_type(&self, class: &str) -> Option<Type> {
        self.family().register_class_type(class)
    }

    fn subregister(&self, name: &str) -> Option<(u32, u32)> {
        self.family().subregister(name)
    }

    /// Only a bank with one condition can be followed as one value.
    fn is_flag_register(&self, name: &str) -> bool {
        let bank = self.bank_of_class(name).map(|bank| self.table().bank(bank));
        bank.is_some_and(|bank| bank.holds == Holds::Flags && bank.named.len() == 1)
    }

    /// Matches the operands against the table's `mir` templates, with `%N` for the Nth.
    fn instruction(
        &self,
        dag: &mut Dag,
        opcode: &str,
        operands: &[MachineOperand],
    ) -> Option<Vec<Value>> {
        let mut text = opcode.to_owned();
        for (index, operand) in operands.iter().enumerate() {
            let separator = if index == 0 { "" } else { "," };
            let _ = match operand {
                MachineOperand::Value(_) => write!(text, "{separator} %{index}"),
                MachineOperand::Immediate(number) => write!(text, "{separator} {number}"),
            };
        }
        let value = |register: &Register| match operands[register.first() as usize] {
            MachineOperand::Value(value) => Some(value),
            MachineOperand::Immediate(_) => None,
        };
        let read = |text: &str, place: Place, ty: Type, _: &str| {
            let digits = text.strip_prefix('%')?.split(',').next()?;
            let register = Register::new(place.bank, digits.parse().ok()?, 1);
            let fits = dag[value(&register)?].ty.size() == ty.size();
            fits.then_some((register, digits.len() + 1))
        };
        let instruction = parse_with(self, &text, "mir", &read).into_iter().next()?.instruction;
        let read = &mut |dag: &mut Dag, each: &Register, ty| Some(dag.bitcast(value(each)?, ty));
        meanings(self.table(), dag, &instruction, read)?.into_iter().collect()
    }
}

/// Whether a part of an intrinsic's name is a type, as `v8i16` and `f32` are.
fn is_type_suffix(part: &str) -> bool {
    part.replacen('f', "i", 1).parse::<Type>().is_ok()
}
