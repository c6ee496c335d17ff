//! Follows symbolic values through allocated code, as the checker of regalloc2 does.
//!
//! Each virtual register is a symbol. The checker keeps the symbol that each physical register
//! holds, and requires every instruction to find the symbols that it reads in the original program.
//! It sees only that program and the result. It does not check wait states.
//!
//! A symbol is spelled as a random bit pattern that fills its register. So a copy can be run by its
//! meaning in the table, and one that moves the wrong half or too few bits loses the symbol.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Dag, Type, mask};
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{BankId, Holds, Operand, Place, Source, Table};
use crate::optimize::finish::Program;
use crate::optimize::finish::sequence::Allocated;

/// What is wrong, with the index of the allocated instruction.
#[derive(Debug, PartialEq)]
pub enum Miscompile {
    WrongOperand(usize),
    BrokenConstraint(usize),
    /// It writes a register that is the caller's, or one that it still needs.
    Clobber(usize),
    WrongOutput,
}

pub fn check(table: &Table, program: &Program, code: &[Allocated]) -> Result<(), Miscompile> {
    let mut file = RegisterFile::new(table);
    let fixed = |number: Option<u16>, like: &Register| {
        Register::new(like.bank, number.unwrap().into(), like.numbers().len())
    };
    for (_, placement, vregs) in &program.inputs {
        file.define(fixed(placement.register, vregs), *vregs);
    }
    let written = program.insts.iter().flat_map(|inst| &inst.results);
    let defined = written.chain(program.inputs.iter().map(|input| &input.2));
    let defined: FxHashSet<u32> = defined.flat_map(Register::numbers).copied().collect();
    let has = |file: &RegisterFile, at: Register, vregs: Register| {
        let mut units = at.numbers().iter().zip(vregs.numbers());
        (at.bank, at.numbers().len()) == (vregs.bank, vregs.numbers().len())
            && units.all(|(&at, vreg)| !defined.contains(vreg) || file.holds(vregs.bank, at, *vreg))
    };
    for (index, Allocated { inst, action, is_copy, .. }) in code.iter().enumerate() {
        if !meets_constraints(table, inst) {
            return Err(Miscompile::BrokenConstraint(index));
        } else if clobbers(table, inst) {
            return Err(Miscompile::Clobber(index));
        } else if *is_copy {
            file.copy(inst);
            continue;
        }
        let original = &program.insts[action.unwrap().index()];
        let mut pairs = operands(table, inst).into_iter().zip(operands(table, original));
        if !pairs.all(|((at, ..), (vregs, ..))| has(&file, at, vregs)) {
            return Err(Miscompile::WrongOperand(index));
        }
        inst.results.iter().for_each(|result| file.forget_flags(result.bank));
        inst.results.iter().zip(&original.results).for_each(|(&at, &vregs)| file.define(at, vregs));
    }
    let mut outputs = program.outputs.iter();
    match outputs.all(|(_, placement, vregs)| has(&file, fixed(placement.register, vregs), *vregs))
    {
        true => Ok(()),
        false => Err(Miscompile::WrongOutput),
    }
}

/// The registers that an instruction reads, each with its declared place and its position.
pub fn operands(table: &Table, inst: &MachineInst) -> Vec<(Register, Place, usize)> {
    let mut operands = Vec::new();
    table.walk(&inst.instruction, |leaf| {
        if let (Operand::Register(at), Source::Register(place)) =
            (leaf.operand, &leaf.parameter.source)
        {
            operands.push((*at, *place, leaf.position));
        }
    });
    operands
}

/// Whether pairs are aligned, and fixed and tied registers are where the entry says.
fn meets_constraints(table: &Table, inst: &MachineInst) -> bool {
    let (entry, operands) = (&table.entries[inst.instruction.entry], operands(table, inst));
    let is_placed = |at: &Register, place: Place| {
        place.pinned.is_none_or(|number| at.first() == u32::from(number))
            && !matches!(*at.numbers(), [low, high] if low % 2 == 1 || high != low + 1)
    };
    operands.iter().all(|(at, place, _)| is_placed(at, *place))
        && (!entry.reads_list || operands[0].0.first() + 1 == operands[1].0.first())
        && inst.results.iter().zip(&entry.results).all(|(at, result)| {
            let mut tied = operands.iter().filter(|each| Some(each.2) == result.tied);
            is_placed(at, result.place) && tied.all(|each| each.0.first() == at.first())
        })
}

fn clobbers(table: &Table, inst: &MachineInst) -> bool {
    let entry = &table.entries[inst.instruction.entry];
    let overlap = |a: Register, b: Register| {
        table.bank(a.bank).file == table.bank(b.bank).file
            && a.numbers().iter().any(|number| b.numbers().contains(number))
    };
    inst.results.iter().zip(&entry.results).any(|(&at, result)| {
        let bank = table.bank(at.bank);
        let is_scratch = at.numbers().iter().all(|&each| bank.scratch.contains(&(each as u16)));
        // An expansion writes its temporaries before it has read all its operands.
        let is_early = entry.is_expansion() && result.meanings.is_empty();
        bank.holds != Holds::Flags
            && (!is_scratch && result.place.pinned.is_none()
                || is_early && operands(table, inst).iter().any(|each| overlap(each.0, at)))
    })
}

/// The contents of the physical registers, by file and number.
pub struct RegisterFile<'a> {
    table: &'a Table,
    contents: FxHashMap<(usize, u32), u128>,
}

impl<'a> RegisterFile<'a> {
    pub fn new(table: &'a Table) -> Self {
        RegisterFile { table, contents: FxHashMap::default() }
    }

    pub fn write(&mut self, bank: BankId, number: u32, symbol: u32) {
        self.contents.insert((self.table.bank(bank).file, number), self.spelling(bank, symbol));
    }

    pub fn holds(&self, bank: BankId, number: u32, symbol: u32) -> bool {
        self.bits(bank, number) == self.spelling(bank, symbol)
    }

    /// Runs an instruction that only moves bits.
    pub fn copy(&mut self, inst: &MachineInst) {
        let (table, to) = (self.table, inst.results[0]);
        let width = self.width(to.bank);
        let joined = |from: &Register| {
            let units = from.numbers().iter().rev().map(|&each| self.bits(from.bank, each));
            units.fold(0u128, |high, low| high.unbounded_shl(width) | low)
        };
        let bits = if table.bank(to.bank).holds == Holds::Masks {
            // The meaning of a mask is one thread's bit, which could not spell a symbol.
            joined(&operands(table, inst)[0].0)
        } else {
            let mut dag = Dag::default();
            let read = &mut |dag: &mut Dag, from: &Register, ty: Type| {
                Some(dag.constant(ty, joined(from) & mask(ty.size())))
            };
            let results = asm::meanings(table, &mut dag, &inst.instruction, read).unwrap();
            dag.evaluate(&[])[results[0].unwrap().index()]
        };
        for (half, &number) in (0..).zip(to.numbers()) {
            let unit = (table.bank(to.bank).file, number);
            self.contents.insert(unit, bits >> (half * width) & mask(width));
        }
    }

    fn define(&mut self, at: Register, vregs: Register) {
        let units = at.numbers().iter().zip(vregs.numbers());
        units.for_each(|(&number, &vreg)| self.write(at.bank, number, vreg));
    }

    /// Writing one condition overwrites all the others.
    fn forget_flags(&mut self, bank: BankId) {
        let bank = self.table.bank(bank);
        self.contents.retain(|&(file, _), _| bank.holds != Holds::Flags || file != bank.file);
    }

    fn bits(&self, bank: BankId, number: u32) -> u128 {
        self.contents.get(&(self.table.bank(bank).file, number)).copied().unwrap_or(0)
    }

    fn spelling(&self, bank: BankId, symbol: u32) -> u128 {
        fastrand::Rng::with_seed(symbol.into()).u128(..) & mask(self.width(bank))
    }

    fn width(&self, bank: BankId) -> u32 {
        match self.table.bank(bank).holds {
            Holds::Data { unit, .. } => unit,
            _ => 32,
        }
    }
}
