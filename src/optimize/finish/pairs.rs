//! Joins two loads, or two stores, of bytes that lie side by side into one instruction.

use smallvec::SmallVec;

use super::accesses::Touch;
use super::program::Program;
use crate::ir::Type;
use crate::machine::asm::{MachineInst, Register, data, offset_address};
use crate::machine::expr::Head;
use crate::machine::table::{Instruction, Output, Source, Table};

/// How many later accesses are looked at for a partner.
const REACH: usize = 16;

impl Program {
    /// It may use the `entries` of the table.
    pub fn pair_accesses(&mut self, table: &Table, entries: &[usize]) {
        let mut touches = self.touches(table);
        if touches.len() < 2 {
            return;
        }
        touches.sort_by_key(|it| (it.stage, it.is_store));
        let (mut is_joined, mut is_gone) =
            (vec![false; touches.len()], vec![false; self.insts.len()]);
        for first in 0..touches.len() {
            let partners = (first + 1..touches.len()).take(REACH);
            let mut partners = partners.filter(|&second| !is_joined[first] && !is_joined[second]);
            let found = partners.find_map(|second| {
                Some((second, self.joined(table, entries, &touches[first..=second])?))
            });
            let Some((second, inst)) = found else { continue };
            let [one, other] = [touches[first], touches[second]];
            let (early, late) = (one.inst.min(other.inst), one.inst.max(other.inst));
            // A load must come before the users of both results, and a store after both its data.
            let (kept, gone) = if one.is_store { (late, early) } else { (early, late) };
            for (_, placement, _) in
                self.outputs.iter_mut().filter(|it| inst.results.contains(&it.2))
            {
                placement.stage = if one.is_store { other.stage } else { placement.stage };
            }
            if one.is_store {
                // The first store now happens with the second, and what came between was disjoint.
                touches[second] = Touch { at: None, ..other };
            }
            (self.insts[kept], is_gone[gone]) = (inst, true);
            (is_joined[first], is_joined[second]) = (true, true);
        }
        self.reorder(&Vec::from_iter((0..is_gone.len()).filter(|&inst| !is_gone[inst])));
    }

    /// The one instruction for the first and the last of `touches`.
    fn joined(&self, table: &Table, entries: &[usize], touches: &[Touch]) -> Option<MachineInst> {
        let [first, between @ .., second] = touches else { return None };
        let ((base, one), (other_base, other)) = first.at.zip(second.at)?;
        let stages = self.flow.stages.get(first.stage..=second.stage)?;
        let is_apart = |touch: &Touch| {
            touch.at.is_some_and(|(its_base, at)| {
                its_base == base
                    && at.wrapping_sub(one) >= first.bytes
                    && one.wrapping_sub(at) >= touch.bytes
            })
        };
        let is_movable = match first.is_store {
            true => {
                self.flow.is_straight(first.stage, second.stage) && between.iter().all(is_apart)
            }
            false => first.stage == second.stage,
        };
        let is_alike =
            (base, first.is_store, first.bytes) == (other_base, second.is_store, second.bytes);
        (is_alike && is_movable && stages.iter().all(|it| !it.is_strict)).then_some(())?;
        let (offset, halves) = match (other.wrapping_sub(one), one.wrapping_sub(other)) {
            (up, _) if up == first.bytes => (one, [first, second]),
            (_, down) if down == first.bytes => (other, [second, first]),
            _ => return None,
        };
        let halves = halves.map(|touch| &self.insts[touch.inst]);
        entries.iter().find_map(|&entry| pair(table, entry, halves, base, offset))
    }
}

/// The instruction of the entry `number` that does what the two `halves` do, if there is one.
fn pair(
    table: &Table,
    number: usize,
    halves: [&MachineInst; 2],
    base: Register,
    offset: u64,
) -> Option<MachineInst> {
    let entry = &table.entries[number];
    let at = entry.address_operand().filter(|&at| at == 2 && entry.results.len() == 2)?;
    let mut operands = SmallVec::new();
    for ((half, parameter), result) in
        halves.iter().zip(&entry.shape.parameters).zip(&entry.results)
    {
        let single = &table.entries[half.instruction.entry];
        let [(own, operand)] = data(single, half).collect::<Vec<_>>()[..] else { return None };
        let is_same_source = match (&own.source, &parameter.source) {
            (Source::Register(a), Source::Register(b)) => a.bank == b.bank,
            (Source::Mode(a), Source::Mode(b)) => a == b,
            _ => false,
        };
        let outline = |ty: Type, result: &Output| {
            let conversion = Some(result.meanings[0].head).filter(|it| matches!(it, Head::Op(_)));
            (ty.size(), result.ty.size(), result.place.bank, conversion)
        };
        (is_same_source && outline(own.ty, &single.results[0]) == outline(parameter.ty, result))
            .then_some(())?;
        operands.push(operand.clone());
    }
    operands.push(offset_address(table, &entry.shape.parameters[at], base, offset)?);
    let results = halves.iter().map(|half| half.results[0]).collect();
    Some(MachineInst { instruction: Instruction { entry: number, operands }, results })
}
