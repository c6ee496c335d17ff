//! Answers the readers' questions from a machine's table.

use super::mir::{self, Selected, Word};
use super::{MachineInst, Register, low_bits, meanings};
use crate::ir::{Dag, Dialect, MachineInstruction, MachineOperand, Type, Value};
use crate::machine::table::{Category, Holds};
use crate::machine::target::Machine;

impl Dialect for Machine {
    fn pointer_bits(&self, address_space: u32) -> u32 {
        self.family().pointer_bits(address_space)
    }

    fn knows_layout(&self, triple: Option<&str>, data_layout: Option<&str>) -> bool {
        let known = &self.table().known;
        match data_layout {
            Some(layout) => layout.split('-').all(|each| known.has(Category::DataLayout, each)),
            None => known.platform(triple).is_some(),
        }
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

    fn conditions(&self, register: &str) -> usize {
        let bank = self.bank_of_class(register).map(|bank| self.table().bank(bank));
        bank.filter(|bank| bank.holds == Holds::Flags).map_or(0, |bank| bank.named.len())
    }

    fn zero_register(&self, name: &str) -> Option<Type> {
        self.family()
            .backend()
            .zero_registers
            .contains(&name)
            .then(|| self.register_class_type(name))?
    }

    fn instruction(&self, dag: &mut Dag, instruction: &MachineInstruction) -> Option<Vec<Value>> {
        let &MachineInstruction { opcode, results, sources, flags } = instruction;
        if let (&[size], &[MachineOperand::Immediate(bits)]) = (results, sources)
            && self.family().backend().constants.contains(&opcode)
        {
            return Some(vec![dag.constant(Type::new(size, 1)?, bits as u128)]);
        }
        let (table, line) = (self.table(), reading(self, dag, instruction)?);
        let is_flags = |bank| table.bank(bank).holds == Holds::Flags;
        let read = &mut |dag: &mut Dag, register: &Register, ty: Type| {
            let number = register.first() as usize;
            if is_flags(register.bank) {
                return flags.get(number).copied();
            }
            let value = source(instruction, number)?;
            (ty.size() <= dag[value].ty.size()).then(|| low_bits(dag, value, ty))
        };
        let values = meanings(table, dag, &line.instruction, read)?;
        let mut all: Vec<_> =
            table.entries[line.instruction.entry].results.iter().zip(values).collect();
        // The conditions come last, in the order of their numbers.
        all.sort_by_key(|(it, _)| is_flags(it.place.bank).then_some(it.place.pinned));
        all.into_iter().map(|(_, value)| value).collect()
    }
}

/// The table's instruction that best says what a selected one does.
fn reading(machine: &Machine, dag: &Dag, instruction: &MachineInstruction) -> Option<MachineInst> {
    let &MachineInstruction { opcode, results, sources, flags } = instruction;
    mir::knows(machine, opcode).then_some(())?;
    let word = |operand: &MachineOperand| match *operand {
        MachineOperand::Value(value) => Word::Register { size: dag[value].ty.size() },
        MachineOperand::Immediate(number) => Word::Immediate(number),
    };
    let (sources, reads_flags) = (sources.iter().map(word).collect(), !flags.is_empty());
    let selected = Selected { opcode, results: results.into(), sources, reads_flags };
    // A lane mask is a value of one bit here, so sizes tell the operands of templates apart.
    let lines = mir::read(machine, &selected, &|_, size, _, ty| size == ty.size());

    let table = machine.table();
    let entry = |line: &MachineInst| &table.entries[line.instruction.entry];
    let fills_registers = |line: &MachineInst| {
        let written = entry(line).results.iter();
        let written = written.filter(|it| table.bank(it.place.bank).holds != Holds::Flags);
        mir::has_template(entry(line)) || written.map(|it| it.ty.size()).eq(results.iter().copied())
    };
    lines
        .into_iter()
        .filter(fills_registers)
        .min_by_key(|line| mir::picks_lanes(table, entry(line)))
}

/// The value in the register with this number.
fn source(instruction: &MachineInstruction, number: usize) -> Option<Value> {
    let mut values = instruction.sources.iter().filter_map(|operand| match *operand {
        MachineOperand::Value(value) => Some(value),
        MachineOperand::Immediate(_) => None,
    });
    values.nth(number.checked_sub(instruction.results.len())?)
}

/// Whether a part of an intrinsic's name is a type, as `v8i16` and `f32` are.
fn is_type_suffix(part: &str) -> bool {
    part.replacen('f', "i", 1).parse::<Type>().is_ok()
}
