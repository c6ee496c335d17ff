//! Runs instructions on symbolic registers, to learn what they compute.
//!
//! One thread is modelled, so a lane mask is one bit. Bits that nothing has defined are fresh
//! inputs of the DAG: a proof must hold whatever they are.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::instruction::{MachineInst, Register};
use crate::ir::{Dag, Op, Type, Value, mask};
use crate::machine::table::{BankId, Form, Holds, Instruction, Operand, Parameter, Table};

/// Appends the meaning of each of an instruction's results; a temporary has none. `read` gives
/// the value of an operand's register at a type.
pub fn meanings<R>(
    table: &Table,
    dag: &mut Dag,
    instruction: &Instruction<R>,
    read: &mut dyn FnMut(&mut Dag, &R, Type) -> Option<Value>,
) -> Option<Vec<Option<Value>>> {
    let entry = &table.entries[instruction.entry];
    let operands = operand_values(table, dag, instruction, read)?;
    let results = entry.results.iter();
    Some(results.map(|result| Some(result.meanings.first()?.build(dag, &operands))).collect())
}

/// Appends the value of each of an instruction's operands, as its meaning sees them.
pub fn operand_values<R>(
    table: &Table,
    dag: &mut Dag,
    instruction: &Instruction<R>,
    read: &mut dyn FnMut(&mut Dag, &R, Type) -> Option<Value>,
) -> Option<SmallVec<[Value; 4]>> {
    form_values(table, dag, &table.entries[instruction.entry].shape, &instruction.operands, read)
}

/// Appends the address of a load or a store. `read` is asked for no register in memory.
pub fn address<R>(
    table: &Table,
    dag: &mut Dag,
    instruction: &Instruction<R>,
    read: &mut dyn FnMut(&mut Dag, &R, Type) -> Option<Value>,
) -> Option<Value> {
    let entry = &table.entries[instruction.entry];
    let (address, mut values) = (entry.address.as_ref()?, SmallVec::<[Value; 4]>::new());
    for (index, each) in entry.shape.parameters.iter().zip(&instruction.operands).enumerate() {
        let is_used = address.variables() >> index & 1 == 1;
        values.push(if is_used {
            operand_value(table, dag, each, read)?
        } else {
            Value::default()
        });
    }
    Some(address.build(dag, &values))
}

fn form_values<R>(
    table: &Table,
    dag: &mut Dag,
    form: &Form,
    operands: &[Operand<R>],
    read: &mut dyn FnMut(&mut Dag, &R, Type) -> Option<Value>,
) -> Option<SmallVec<[Value; 4]>> {
    form.parameters.iter().zip(operands).map(|each| operand_value(table, dag, each, read)).collect()
}

fn operand_value<R>(
    table: &Table,
    dag: &mut Dag,
    (parameter, operand): (&Parameter, &Operand<R>),
    read: &mut dyn FnMut(&mut Dag, &R, Type) -> Option<Value>,
) -> Option<Value> {
    match operand {
        Operand::Register(register) => read(dag, register, parameter.ty),
        Operand::Immediate(bits) => Some(dag.constant(parameter.ty, (*bits).into())),
        Operand::Form(choice, inner) => {
            let (form, meanings) = table.form(parameter, *choice);
            let values = form_values(table, dag, form, inner, read)?;
            Some(meanings[0].build(dag, &values))
        }
    }
}

/// How many bits of a callee-saved register are the caller's. No convention saves more.
pub const SAVED_BITS: u32 = 64;

/// The contents of the registers.
#[derive(Clone)]
pub struct Lifter<'t> {
    table: &'t Table,
    cells: FxHashMap<(usize, u32), Cell>,
}

#[derive(Clone, Copy, PartialEq)]
struct Cell {
    /// What was written to this register, or to the pair of which it is part.
    value: Value,
    /// Which of a pair this is.
    unit: usize,
    is_mask: bool,
    /// Whether the bits above the value are zeros, rather than garbage.
    is_cleared: bool,
}

impl<'t> Lifter<'t> {
    pub fn new(table: &'t Table) -> Self {
        Lifter { table, cells: FxHashMap::default() }
    }

    /// Runs one instruction. It fails if a lane mask is read as data, or data as a lane mask.
    pub fn execute(&mut self, dag: &mut Dag, line: &MachineInst) -> Option<()> {
        let table = self.table;
        let read = &mut |dag: &mut Dag, register: &Register, ty| self.read(dag, *register, ty);
        let values = meanings(table, dag, &line.instruction, read)?;
        for register in &line.results {
            let bank = table.bank(register.bank);
            if bank.holds == Holds::Flags {
                for (_, number) in &bank.named {
                    self.cells.remove(&(bank.file, (*number).into()));
                }
            }
        }
        let keeps_upper_bits = table.entries[line.instruction.entry].keeps_upper_bits;
        for (&register, value) in line.results.iter().zip(values) {
            let bank = table.bank(register.bank);
            match value {
                Some(value) => {
                    self.store(dag, register, value, bank.clears_upper_bits && !keeps_upper_bits);
                }
                None => self.forget(register),
            }
        }
        Some(())
    }

    /// The address that a load or a store would access now.
    pub fn address(&mut self, dag: &mut Dag, line: &MachineInst) -> Option<Value> {
        let table = self.table;
        address(table, dag, &line.instruction, &mut |dag, register, ty| {
            self.read(dag, *register, ty)
        })
    }

    /// The registers of `self` where `condition` holds, and otherwise those of `other`. No value
    /// may take a pair of registers, or be a lane mask.
    pub fn join(mut self, dag: &mut Dag, condition: Value, mut other: Self) -> Self {
        let mut keys: Vec<_> = self.cells.keys().chain(other.cells.keys()).copied().collect();
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let cells = [&self, &other].map(|lifter| lifter.cells.get(&key).copied());
            let bank = self.table.banks.iter().position(|bank| bank.file == key.0);
            let bank = BankId(bank.expect("a file has a bank") as u8);
            if cells[0] == cells[1] || self.table.bank(bank).is_pinned() {
                continue;
            }
            let is_cleared = cells.map(|cell| cell.is_some_and(|it| it.is_cleared));
            let widest =
                cells.iter().flatten().map(|it| dag[it.value].ty).max_by_key(|it| it.size());
            let ty = match self.table.bank(bank).holds {
                // Zeros above the value on one side only must become part of the value.
                Holds::Data { unit, .. } if is_cleared[0] != is_cleared[1] => Type::int(unit),
                _ => widest.expect("one of them has it"),
            };
            let [yes, no] = [&mut self, &mut other].map(|lifter| {
                lifter.read(dag, Register::new(bank, key.1, 1), ty).expect("it is no lane mask")
            });
            let (value, is_cleared) =
                (dag.select_whole(condition, yes, no), is_cleared == [true; 2]);
            self.cells.insert(key, Cell { value, unit: 0, is_mask: false, is_cleared });
        }
        self
    }

    /// Puts `value` in a register, with garbage in the bits that it does not fill.
    pub fn write(&mut self, dag: &mut Dag, register: Register, value: Value) {
        self.store(dag, register, value, false);
    }

    fn forget(&mut self, register: Register) {
        let file = self.table.bank(register.bank).file;
        register.numbers().iter().for_each(|&number| _ = self.cells.remove(&(file, number)));
    }

    fn store(&mut self, dag: &mut Dag, register: Register, mut value: Value, is_cleared: bool) {
        let (bank, ty) = (self.table.bank(register.bank), dag[value].ty);
        let is_data = matches!(bank.holds, Holds::Data { .. });
        if let Some(container) = bank.container(ty).filter(|&each| is_data && each != ty) {
            value = dag.typed(Op::ZExt, container, &[value]);
            if !is_cleared {
                let (garbage, above) =
                    (dag.input(container), dag.splat(container, !mask(ty.bits())));
                let garbage = dag.op(Op::And, &[garbage, above]);
                value = dag.op(Op::Or, &[value, garbage]);
            }
        }
        for (unit, &number) in register.numbers().iter().enumerate() {
            let is_mask = bank.holds == Holds::Masks;
            let cell = Cell { value, unit, is_mask, is_cleared };
            let replaced = self.cells.insert((bank.file, number), cell);
            // What is left of a lane mask is garbage.
            let beside = (bank.file, number ^ 1);
            if let (Some(old @ Cell { is_mask: true, .. }), [_]) = (replaced, register.numbers())
                && self.cells.get(&beside).is_some_and(|it| it.is_mask && it.unit != old.unit)
            {
                self.cells.remove(&beside);
            }
        }
    }

    /// The value of type `ty` that a register holds.
    pub fn read(&mut self, dag: &mut Dag, register: Register, ty: Type) -> Option<Value> {
        let bank = self.table.bank(register.bank);
        let container = bank.container(ty)?;
        let cell = |lifter: &Self, unit: usize| {
            lifter.cells.get(&(bank.file, *register.numbers().get(unit)?)).copied()
        };
        let whole = cell(self, 0).filter(|low| {
            let is_alone = register.numbers().len() == 1;
            low.unit == 0 && (is_alone || cell(self, 1) == Some(Cell { unit: 1, ..*low }))
        });
        let bits = match (bank.holds, whole) {
            (Holds::Flags, _) => {
                let fresh =
                    || Cell { value: dag.input(ty), unit: 0, is_mask: false, is_cleared: false };
                return Some(
                    self.cells.entry((bank.file, register.first())).or_insert_with(fresh).value,
                );
            }
            (Holds::Memory { .. } | Holds::Branches, _) => {
                let held = cell(self, 0).filter(|it| dag[it.value].ty.size() == ty.size())?;
                return Some(dag.bitcast(held.value, ty));
            }
            (Holds::Masks, Some(cell)) if cell.is_mask => return Some(cell.value),
            (Holds::Masks, _) => return None,
            (_, Some(cell)) if !cell.is_mask && bank.units(ty) == 2 => cell.value,
            (Holds::Data { unit, .. }, _) if bank.units(ty) == 2 => {
                let [low, high] = [0, 1].map(|i| self.read_unit(dag, register.unit(i), unit, unit));
                let [low, high] = [low?, high?].map(|half| dag.bitcast(half, Type::int(unit)));
                dag.op(Op::Concat, &[low, high])
            }
            (Holds::Data { unit, .. }, _) => {
                self.read_unit(dag, register.unit(0), unit, container.size())?
            }
        };
        let held = dag.bitcast(bits, container);
        Some(dag.resize(held, ty.bits(), Op::ZExt))
    }

    /// The low `size` bits of one register of `unit` bits, as any type of that size.
    fn read_unit(&mut self, dag: &mut Dag, at: Register, unit: u32, size: u32) -> Option<Value> {
        let key = (self.table.bank(at.bank).file, at.first());
        let fresh = || Cell {
            value: dag.input(Type::int(size)),
            unit: 0,
            is_mask: false,
            is_cleared: false,
        };
        let cell = self.cells.entry(key).or_insert_with(fresh);
        if cell.is_mask {
            return None;
        }
        let held = dag[cell.value].ty.size();
        if held == size {
            return Some(cell.value);
        }
        let mut bits = dag.bitcast(cell.value, Type::int(held));
        if held > unit && cell.unit == 1 {
            bits = dag.op(Op::Hi, &[bits]);
        }
        // Garbage is kept, so that a second read sees the same.
        while !cell.is_cleared && dag[bits].ty.size() < size {
            let garbage = dag.input(dag[bits].ty);
            bits = dag.op(Op::Concat, &[bits, garbage]);
            cell.value = bits;
        }
        Some(dag.resize(bits, size, Op::ZExt))
    }
}
