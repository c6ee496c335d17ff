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
        let in_turn = match family.issued_together(&statement.text) {
            Some(pair) => in_turn(machine, &pair).map(Vec::from),
            None => readings(machine, &statement.text).map(|only| vec![only]),
        };
        for readings in in_turn.ok_or(Unsupported::UnknownInstruction(statement))? {
            steps.push(ParsedInst { statement, readings, waited: std::mem::take(&mut waited) });
        }
    }
    Ok(steps)
}

/// The table's readings of one instruction, if it has any.
fn readings(machine: &Machine, text: &str) -> Option<Vec<MachineInst>> {
    // Registers may be in capitals, and some keywords must be.
    let spellings = [text.to_owned(), text.to_lowercase()];
    let mut all = spellings.iter().map(|text| asm::parse(machine, text));
    let mut readings = all.find(|readings| !readings.is_empty())?;
    readings.sort_by_key(|inst| is_partial(machine, inst));
    Some(readings)
}

/// Two instructions that both read before either writes, in an order in which they do the same one
/// after the other. There is none if they exchange two registers.
fn in_turn(machine: &Machine, [a, b]: &[String; 2]) -> Option<[Vec<MachineInst>; 2]> {
    let (a, b) = (readings(machine, a)?, readings(machine, b)?);
    let [of_a, of_b] = [&a, &b].map(|it| Effects::of(machine.table(), &it[0]));
    let may_precede = |first: &Effects, second: &Effects| {
        first.writes.iter().all(|it| !second.reads.contains(it) && !second.writes.contains(it))
    };
    match may_precede(&of_a, &of_b) {
        true => Some([a, b]),
        false => may_precede(&of_b, &of_a).then_some([b, a]),
    }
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
