//! Sequences parallel moves: turns copies that happen at once into instructions that run in turn.
//!
//! A move is ready when no other still reads its destination. If none is, the rest are cycles, such
//! as `v0 <- v1, v1 <- v0`, and one value is first saved in a spare register.

use super::error::AllocationError;
use super::sequence::Allocated;
use crate::machine::asm::{self, MachineInst};
use crate::machine::table::BankId;
use crate::machine::target::Machine;
use crate::solve::extract::ActionId;

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub bank: BankId,
    pub to: u16,
    pub from: u16,
    pub action: Option<ActionId>,
}

/// `is_free` tells which registers may be used to break a cycle.
pub fn sequence(
    machine: &Machine,
    moves: impl Iterator<Item = Move>,
    stage: usize,
    is_free: &dyn Fn(BankId, u16) -> bool,
) -> Result<Vec<Allocated>, AllocationError> {
    let (table, family) = (machine.table(), machine.family());
    let read = |bank: BankId, text: &str| {
        asm::parse(machine, text).into_iter().find(|inst| inst.results[0].bank == bank)
    };
    let single = |Move { bank, to, from, .. }: Move| -> Result<MachineInst, AllocationError> {
        let text = family.copy(&table.bank(bank).name, to, from);
        read(bank, &text).ok_or_else(|| AllocationError::MissingCopy { text: text.clone() })
    };
    let mut pending: Vec<Move> = Vec::new();
    for each in moves.filter(|each| each.to != each.from) {
        if !pending.iter().any(|other| (other.bank, other.to) == (each.bank, each.to)) {
            pending.push(each);
        }
    }
    let mut insts = Vec::new();
    while let Some(&first) = pending.first() {
        let is_ready = |group: &[usize]| {
            let overwrites = |other: &Move| {
                group
                    .iter()
                    .any(|&each| (pending[each].bank, pending[each].to) == (other.bank, other.from))
            };
            pending
                .iter()
                .enumerate()
                .all(|(index, other)| group.contains(&index) || !overwrites(other))
        };
        let pair = (0..pending.len()).find_map(|low| {
            let Move { bank, to, from, .. } = pending[low];
            let high = pending.iter().position(|each| (each.bank, each.to) == (bank, to + 1))?;
            (to % 2 == 0 && is_ready(&[low, high])).then_some(())?;
            let texts = family.pair_copies(&table.bank(bank).name, to, [from, pending[high].from]);
            Some((texts.iter().find_map(|text| read(bank, text))?, [low.max(high), low.min(high)]))
        });
        let (inst, action) = if let Some((inst, both)) = pair {
            (inst, both.map(|index| pending.remove(index))[0].action)
        } else if let Some(index) = (0..pending.len()).find(|&index| is_ready(&[index])) {
            let ready = pending.remove(index);
            (single(ready)?, ready.action)
        } else {
            let is_spare = |&number: &u16| {
                is_free(first.bank, number) && pending.iter().all(|each| each.from != number)
            };
            let spare = table.bank(first.bank).scratch.iter().copied().find(is_spare);
            let spare = spare.ok_or(AllocationError::NoSpareRegister)?;
            for each in
                pending.iter_mut().filter(|each| (each.bank, each.from) == (first.bank, first.to))
            {
                each.from = spare;
            }
            (single(Move { to: spare, from: first.to, ..first })?, first.action)
        };
        insts.push(Allocated { inst, action, is_copy: true, stage });
    }
    Ok(insts)
}
