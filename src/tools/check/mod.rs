//! Whether anyone's straight-instruction assembly does what a function says.
//!
//! The assembly is parsed and lifted through the instruction table, as satsel's own results are.
//! `Differs` always has a witness: inputs that were run, or an instruction that breaks the
//! machine's or the convention's rules. Whatever is not understood is `Unsupported`.

mod disassembly;
mod discipline;
mod listing;
mod statements;
mod witness;

use serde::Serialize;

pub use listing::AssemblyFile;

use crate::ir::{Function, Op};
use crate::machine::asm::{self, Effects, MachineInst};
use crate::machine::rules::Holds;
use crate::machine::target::Machine;
use crate::optimize::region::{self, Region};
use crate::solve::prove::{self, Claim};
use statements::AsmStatement;
use witness::Witness;

/// The prover's budget for one function.
const BUDGET: u64 = 20_000;
/// How often an earlier instruction's reading may be taken back.
const MAX_BACKTRACKS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AssemblyVerdict {
    Proved,
    Tested,
    Differs,
    Unsupported,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub verdict: AssemblyVerdict,
    /// Why it is not proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Witness>,
}

impl Judgement {
    pub fn new(verdict: AssemblyVerdict, reason: impl Into<String>) -> Judgement {
        Judgement { verdict, reason: Some(reason.into()), counterexample: None }
    }
}

/// Compares `function` with the code that has its label in `listing`.
pub fn check(machine: &Machine, function: &Function, listing: &AssemblyFile) -> Judgement {
    let framed = region::frame(machine, function, false).map_err(|declined| declined.to_string());
    let judged = framed.and_then(|(region, layout)| {
        let body = listing.body(machine, &layout)?;
        let steps = steps(machine, &body)?;
        let (insts, claim) = lift(machine, &region, &steps)?;
        let table = machine.table();
        let broken = discipline::missing_prologue(machine, &layout, &body)
            .or_else(|| discipline::missing_wait(table, &steps, &insts))
            .or_else(|| discipline::clobber(table, &layout, &steps, &insts));
        if let Some(reason) = broken {
            return Ok(Judgement::new(AssemblyVerdict::Differs, reason));
        }
        if let Some((index, broken)) = asm::first_forbidden(table, &layout, &insts) {
            return Err(format!("{} uses {broken}", steps[index].statement));
        }
        if let Some(index) = discipline::crossing(machine, &layout, &insts) {
            return Err(format!("{} moves a value between threads", steps[index].statement));
        }
        match prove::prove(&claim, BUDGET) {
            prove::ProofResult::Proved => Ok(Judgement {
                verdict: AssemblyVerdict::Proved,
                reason: None,
                counterexample: None,
            }),
            prove::ProofResult::Tested { reason } => {
                Ok(Judgement::new(AssemblyVerdict::Tested, reason))
            }
            prove::ProofResult::Unexplained(found) => {
                let witness = Witness::new(machine, function, &region, &claim, &found);
                let reason =
                    format!("an open choice or the bits of a NaN may explain this: {witness}");
                Ok(Judgement::new(AssemblyVerdict::Tested, reason))
            }
            prove::ProofResult::Differs(found) => {
                if let Some(index) = insts.iter().position(|inst| is_partial(machine, inst))
                    && reads_garbage(&region, &claim, found.pair)
                {
                    let statement = steps[index].statement;
                    return Err(format!(
                        "the result may rely on bits that {statement} leaves alone"
                    ));
                }
                let witness = Witness::new(machine, function, &region, &claim, &found);
                let judgement = Judgement::new(AssemblyVerdict::Differs, witness.to_string());
                Ok(Judgement { counterexample: Some(witness), ..judgement })
            }
            prove::ProofResult::Vacuous => Err("no input was found for which it is defined".into()),
        }
    });
    judged.unwrap_or_else(|reason| Judgement::new(AssemblyVerdict::Unsupported, reason))
}

/// Whether a instruction writes part of a register and keeps the rest, which lifting takes for garbage.
fn is_partial(machine: &Machine, inst: &MachineInst) -> bool {
    let entry = &machine.table().entries[inst.instruction.entry];
    let result = &entry.results[0];
    let Holds::Data { unit, .. } = machine.table().bank(result.place.bank).holds else {
        return false;
    };
    entry.keeps_upper_bits && result.ty.size() < unit
}

/// Whether the code's side of a pair depends on an input that lifting made up.
fn reads_garbage(region: &Region, claim: &Claim, pair: usize) -> bool {
    let is_live = claim.dag.reachable([claim.pairs[pair].actual]);
    let mut made = claim.dag.iter().skip(region.dag.len());
    made.any(|(value, node)| node.op == Op::Input && is_live[value.index()])
}

/// An instruction that does some work.
struct ParsedInst<'a> {
    statement: &'a AsmStatement,
    readings: Vec<MachineInst>,
    /// The wait states for which the instructions just before it idle.
    waited: u32,
}

fn steps<'a>(machine: &Machine, body: &[&'a AsmStatement]) -> Result<Vec<ParsedInst<'a>>, String> {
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
            .ok_or_else(|| format!("{statement} is not in the instruction table"))?;
        readings.sort_by_key(|inst| is_partial(machine, inst));
        steps.push(ParsedInst { statement, readings, waited: std::mem::take(&mut waited) });
    }
    Ok(steps)
}

/// Chooses a reading of each step so that all lift. A register may be read as a lane mask or as
/// data, and which was meant may only show when a later step uses it.
fn lift(
    machine: &Machine,
    region: &Region,
    steps: &[ParsedInst],
) -> Result<(Vec<MachineInst>, Claim), String> {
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
                Some(step) => format!("{} mixes lane masks with data", step.statement),
                None => "a result's register holds a lane mask".to_owned(),
            });
        };
        choices[culprit] += 1;
        choices[culprit + 1..].fill(0);
    }
}

/// The instruction `last`, then those on which it depends, latest first. Past the end, all instructions.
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
