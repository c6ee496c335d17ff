//! What code can get wrong although each thread computes the right value: wait states, registers
//! that belong to the caller, and values that cross between threads.

use rustc_hash::{FxHashMap, FxHashSet};

use super::lift::ParsedInst;
use super::reason::Violation;
use super::statements::AsmStatement;
use crate::ir::{Dag, Type};
use crate::machine::asm::{
    Effects, Lifter, MachineInst, Pipeline, Register, RegisterUnit, SAVED_BITS,
};
use crate::machine::table::{Holds, Table};
use crate::machine::target::{ArgumentLocation, Layout, Machine};
use crate::solve::prove::{self, Claim, Pair, ProofResult};

/// The prover's budget for showing that one register is restored.
const BUDGET: u64 = 20_000;

/// A caller may leave loads to any register pending, and takes them as done after the call. So a
/// callee must wait for them before it does anything else, even if that is only to return.
pub fn missing_prologue<'a>(
    machine: &Machine,
    layout: &Layout,
    body: &[&'a AsmStatement],
) -> Option<Violation<'a>> {
    let (family, known, mut done) = (machine.family(), &machine.table().known, 0);
    let mut work = body.iter().filter(|each| family.waited(&each.text, known).is_none());
    let first = work.find(|statement| {
        let drained = family.drained(&statement.text, known);
        done |= drained.unwrap_or(0);
        drained.is_none()
    });
    let is_missing = |wait: &&str| family.drained(wait, known).is_some_and(|it| it & !done != 0);
    let prologue = layout.prologue.iter().copied().find(is_missing)?;
    Some(Violation::MissingPrologue { first: first.copied(), prologue })
}

/// The first instruction that comes too soon after another.
pub fn missing_wait<'a>(
    table: &'a Table,
    steps: &[ParsedInst<'a>],
    insts: &[MachineInst],
) -> Option<Violation<'a>> {
    let mut pipeline = Pipeline::new(table);
    steps.iter().zip(insts).find_map(|(step, inst)| {
        let effects = Effects::of(table, inst);
        pipeline.wait(step.waited);
        let stall = pipeline.stall(&effects);
        pipeline.issue(&effects);
        stall.map(|(states, hazard)| Violation::MissingWait {
            statement: step.statement,
            states,
            hazard: &hazard.name,
        })
    })
}

/// The first instruction that writes a callee-saved register which is not then restored.
pub fn clobber<'a>(
    table: &Table,
    layout: &Layout,
    steps: &[ParsedInst<'a>],
    insts: &[MachineInst],
) -> Option<Violation<'a>> {
    if layout.is_entry_point {
        return None;
    }
    let mut free = free_units(table, layout);
    steps.iter().zip(insts).find_map(|(step, inst)| {
        let mut written = Effects::of(table, inst).writes.into_iter();
        let is_lost = written.any(|unit| free.insert(unit) && !is_restored(table, unit, insts));
        is_lost.then_some(Violation::Clobber(step.statement))
    })
}

/// The registers that a function need not restore.
fn free_units(table: &Table, layout: &Layout) -> FxHashSet<RegisterUnit> {
    let mut free: FxHashSet<RegisterUnit> = units(table, &layout.results).collect();
    for bank in &table.banks {
        let named = bank.named.iter().map(|(_, number)| number);
        free.extend(bank.scratch.iter().chain(named).map(|&number| (bank.file, number.into())));
    }
    free
}

fn is_restored(table: &Table, (file, number): RegisterUnit, insts: &[MachineInst]) -> bool {
    let Some((bank, bits)) = table.banks.iter().find_map(|bank| match bank.holds {
        Holds::Data { unit, .. } if bank.file == file => Some((&bank.name, unit.min(SAVED_BITS))),
        _ => None,
    }) else {
        return true;
    };
    let compare = || {
        let register = Register::new(table.bank_named(bank)?, number, 1);
        let (mut dag, mut lifter) = (Dag::default(), Lifter::new(table));
        let expected = lifter.read(&mut dag, register, Type::int(bits))?;
        insts.iter().try_for_each(|inst| lifter.execute(&mut dag, inst))?;
        let actual = lifter.read(&mut dag, register, Type::int(bits))?;
        let pairs = vec![Pair::new(expected, actual)];
        Some(prove::prove(&Claim { dag, assumptions: Vec::new(), pairs, gap: None }, BUDGET))
    };
    compare() == Some(ProofResult::Proved)
}

/// Where a register's value comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Divergence {
    /// All threads have the same.
    #[default]
    Shared,
    /// Each thread has its own.
    Own,
    /// It depends on what this step took from one thread and gave to all.
    Broadcast(usize),
}

/// An instruction by which one thread's value reaches another's result, or a register that its
/// caller owns. The proof models a single thread, so it says nothing then. A result in a shared
/// register is one thread's by convention.
pub fn crossing(machine: &Machine, layout: &Layout, insts: &[MachineInst]) -> Option<usize> {
    let table = machine.table();
    let is_own = |slot: &&ArgumentLocation| {
        table.bank_named(slot.bank).is_some_and(|id| !table.bank(id).is_uniform)
    };
    // Threads may differ in any register that they do not share, whether or not it is a parameter.
    let on_entry = |&(file, _): &RegisterUnit| {
        let is_shared = table.banks.iter().any(|bank| bank.file == file && bank.is_uniform);
        if is_shared { Divergence::Shared } else { Divergence::Own }
    };
    let mut divergences: FxHashMap<RegisterUnit, Divergence> = FxHashMap::default();
    for (index, inst) in insts.iter().enumerate() {
        let reads = Effects::of(table, inst).reads;
        let read =
            reads.iter().map(|it| divergences.get(it).copied().unwrap_or(on_entry(it))).max();
        for register in &inst.results {
            let bank = table.bank(register.bank);
            let divergence = match read.unwrap_or_default() {
                Divergence::Own if bank.is_uniform && bank.holds != Holds::Masks => {
                    Divergence::Broadcast(index)
                }
                divergence => divergence,
            };
            let numbers = if bank.holds == Holds::Flags { &[0] } else { register.numbers() };
            divergences.extend(numbers.iter().map(|&number| ((bank.file, number), divergence)));
        }
    }
    let free = free_units(table, layout);
    let saved =
        divergences.keys().copied().filter(|it| !layout.is_entry_point && !free.contains(it));
    let observed = units(table, layout.results.iter().filter(is_own)).chain(saved);
    let broadcasts = observed.filter_map(|unit| match divergences.get(&unit) {
        Some(&Divergence::Broadcast(index)) => Some(index),
        _ => None,
    });
    broadcasts.min()
}

fn units<'a>(
    table: &'a Table,
    slots: impl IntoIterator<Item = &'a ArgumentLocation>,
) -> impl Iterator<Item = RegisterUnit> {
    slots.into_iter().flat_map(|slot| {
        let bank = table.bank(table.bank_named(slot.bank).expect("a convention names real banks"));
        let count = bank.units(slot.piece) as u32;
        let numbers = slot
            .registers
            .iter()
            .flat_map(move |&first| (0..count).map(move |i| u32::from(first) + i));
        numbers.map(|number| (bank.file, number))
    })
}
