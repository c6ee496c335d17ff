//! Parses statements by the instruction table, and lifts the instructions to a claim.

use super::reason::Unsupported;
use super::statements::AsmStatement;
use crate::machine::asm::{self, Effects, MachineInst};
use crate::machine::table::Holds;
use crate::machine::target::Machine;
use crate::optimize::region::Region;
use crate::solve::prove::Claim;

/// How often an earlier instruction's reading may be taken back.
const MAX_BACKTRACKS: usize = 64;

/// An instruction that does some work.
pub struct ParsedInst<'a> {
    pub(super) statement: &'a AsmStatement,
    pub(super) readings: Vec<MachineInst>,
    /// The wait states for which the instructions just before it idle.
    pub(super) waited: u32,
}

/// The instructions of `body` that do some work, each with all the table's readings of it.
pub fn steps<'a>(
    machine: &Machine,
    body: &[&'a AsmStatement],
) -> Result<Vec<ParsedInst<'a>>, Unsupported<'a>> {
    let (family, known) = (machine.family(), &machine.table().known);
    let (mut steps, mut waited) = (Vec::new(), 0u32);
    for &statement in body {
        // A wait for memory, which the code does not touch, takes one state.
        let drains = || family.drained(&statement.text, known).map(|_| 1);
        if let Some(states) = family.waited(&statement.text, known).or_else(drains) {
            waited = waited.saturating_add(states);
            continue;
        }
        // Registers may be in capitals, and some keywords must be.
        let spellings = [statement.text.clone(), statement.text.to_lowercase()];
        let mut readings = (spellings.iter().map(|text| asm::parse(machine, text)))
            .find(|readings| !readings.is_empty())
            .ok_or(Unsupported::UnknownInstruction(statement))?;
        readings.sort_by_key(|inst| is_partial(machine, inst));
        steps.push(ParsedInst { statement, readings, waited: std::mem::take(&mut waited) });
    }
    Ok(steps)
}

/// Whether an instruction writes part of a register and keeps the rest, which lifting takes for
/// garbage.
pub fn is_partial(machine: &Machine, inst: &MachineInst) -> bool {
    let entry = &machine.table().entries[inst.instruction.entry];
    let result = &entry.results[0];
    let Holds::Data { unit, .. } = machine.table().bank(result.place.bank).holds else {
        return false;
    };
    entry.keeps_upper_bits && result.ty.size() < unit
}

/// Chooses a reading of each step so that all lift. A register may be read as a lane mask or as
/// data, and which was meant may only show when a later step uses it.
pub fn lift<'a>(
    machine: &Machine,
    region: &Region,
    steps: &[ParsedInst<'a>],
) -> Result<(Vec<MachineInst>, Claim), Unsupported<'a>> {
    let (mut choices, mut backtracks, mut furthest) = (vec![0; steps.len()], 0, 0);
    loop {
        let insts: Vec<MachineInst> = steps
            .iter()
            .zip(&choices)
            .map(|(step, &choice)| step.readings[choice].clone())
            .collect();
        let stuck = match crate::optimize::claim(machine, region, &insts) {
            Ok(claim) => return Ok((insts, claim)),
            Err(stuck) => stuck,
        };
        furthest = furthest.max(stuck);
        let has_more = |&index: &usize| choices[index] + 1 < steps[index].readings.len();
        let culprit = feeders(machine, &insts, stuck).find(has_more);
        backtracks += usize::from(culprit != Some(stuck));
        let Some(culprit) = culprit.filter(|_| backtracks <= MAX_BACKTRACKS) else {
            return Err(match steps.get(furthest) {
                Some(step) => Unsupported::MixesMasks(step.statement),
                None => Unsupported::MaskResult,
            });
        };
        choices[culprit] += 1;
        choices[culprit + 1..].fill(0);
    }
}

/// The index `last`, then those of the instructions on which it depends, latest first. If `last` is
/// past the end, all indexes.
fn feeders(machine: &Machine, insts: &[MachineInst], last: usize) -> impl Iterator<Item = usize> {
    let mut needed = Vec::new();
    (0..insts.len().min(last + 1)).rev().filter(move |&index| {
        let Effects { reads, writes, .. } = Effects::of(machine.table(), &insts[index]);
        let before = needed.len();
        needed.retain(|unit| !writes.contains(unit));
        let feeds = needed.len() < before || index == last || last >= insts.len();
        needed.extend(reads.into_iter().filter(|_| feeds));
        feeds
    })
}
