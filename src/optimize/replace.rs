//! A checked program for a region of someone else's code, if one is shorter than theirs.

use super::code::{RegionCode, VirtualCode};
use super::optimizer::Optimizer;
use super::options::Verify;
use super::outcome::{Outcome, RegionRun};
use super::reason::Failure;
use super::recorder::Recorder;
use super::run::PlanRun;
use super::solve;
use crate::machine::asm;
use crate::machine::table::{Cost, Holds, Operand, Table, Weights};
use crate::optimize::finish::{Program, Scheduled};
use crate::optimize::region::Region;
use crate::optimize::report::Verdict;
use crate::solve::prove::{self, Claim, ProofResult};

/// Instructions on virtual registers.
pub struct Replacement {
    pub program: Program,
    pub scheduled: Scheduled,
    pub verdict: Verdict,
    /// What extraction found it to weigh, with a share of the waits that it is likely to need.
    pub weight: u64,
    /// The part of its cost that need not be paid each time that the region runs.
    pub invariant: Cost,
    /// The assembly of the other instructions.
    pub repeated: Vec<String>,
    /// The rules and searchers that changed the e-graph.
    pub rules: Vec<String>,
}

impl Optimizer {
    pub(crate) fn weights(&self) -> Weights {
        self.passes().weights
    }

    /// The run that gives the cheapest program for a region, with its e-graphs.
    pub(crate) fn record_region(&self, region: Region) -> RegionRun {
        let PlanRun::<VirtualCode> { plan, code, statistics, windows } =
            solve::cheapest(self, &region, |_| true, &Recorder::Graphs);
        let print = |line| asm::print(self.machine(), line);
        let sequence = code.as_ref().map(|code| code.scheduled.insts.iter().map(print).collect());
        let sequence = sequence.map_err(Clone::clone);
        RegionRun { region, number: 0, plan, windows, search: statistics.search, sequence }
    }

    /// The cheapest program, for a caller that checks what it makes of that.
    pub(crate) fn select_unchecked(&self, region: &Region) -> Option<Replacement> {
        let run = solve::cheapest::<VirtualCode>(self, region, |_| true, &Recorder::Nothing);
        let (VirtualCode { program, scheduled, .. }, mut report) =
            (run.code.ok()?, Default::default());
        run.statistics.add_to(&self.machine().library, &mut report);
        let (weight, rules) = (report.egraph.extracted, report.rules.into_keys().collect());
        let (verdict, invariant, repeated) = (Verdict::Unchecked, Cost::default(), Vec::new());
        Some(Replacement { program, scheduled, verdict, weight, invariant, repeated, rules })
    }

    /// Whether a lemma that a replacement rests on stands, as far as the options ask for checks.
    pub(crate) fn upholds(&self, claim: &Claim) -> bool {
        let effort = self.passes().effort;
        match self.options().verify {
            Verify::Off => true,
            Verify::Test => {
                matches!(prove::test(claim, effort.test_rounds), ProofResult::Tested { .. })
            }
            Verify::Prove | Verify::Require => {
                prove::prove(claim, effort.proof) == ProofResult::Proved
            }
        }
    }

    /// The cheapest program of fewer than `length` instructions, without the invariant ones. The
    /// error is a check that failed.
    pub(crate) fn replace(
        &self,
        region: &Region,
        length: usize,
    ) -> Result<Option<Replacement>, Failure> {
        let (machine, verify) = (self.machine(), self.options().verify);
        let is_shorter = |code: &VirtualCode| {
            let invariant = total(&invariant_costs(machine.table(), region, code)).instructions;
            code.scheduled.insts.len() < length + invariant as usize
        };
        let bounded = Region { max_length: Some(length as u32 - 1), ..region.clone() };
        let run = solve::cheapest(self, &bounded, is_shorter, &Recorder::Nothing);
        let Some(code) = run.code.ok().filter(is_shorter) else { return Ok(None) };
        let lines = &code.scheduled.insts;
        let sequence: Vec<_> = lines.iter().map(|line| asm::print(machine, line)).collect();
        let mut outcome = Outcome::start(verify);
        outcome.check(self, lines, &sequence, || code.claim(machine, region))?;
        run.statistics.add_to(&machine.library, &mut outcome.report);
        let (verdict, rules) = (outcome.report.verdict, outcome.report.rules.into_keys().collect());
        let weight = outcome.report.egraph.extracted;
        let is_checked = verdict != Verdict::Unchecked || verify == Verify::Off;
        let costs = invariant_costs(machine.table(), region, &code);
        let repeated =
            sequence.into_iter().enumerate().filter(|line| costs.iter().all(|it| it.0 != line.0));
        let (invariant, repeated) = (total(&costs), repeated.map(|it| it.1).collect());
        let VirtualCode { program, scheduled, .. } = code;
        let replacement =
            Replacement { program, scheduled, verdict, weight, invariant, repeated, rules };
        Ok(is_checked.then_some(replacement))
    }
}

/// The positions and costs of the instructions that make data of nothing but shared constants and
/// invariant inputs. One whose result is updated in place later on would leave a copy behind.
fn invariant_costs(table: &Table, region: &Region, code: &VirtualCode) -> Vec<(usize, Cost)> {
    if !region.shares_constants {
        return Vec::new();
    }
    let is_still = |index: usize| region.invariant_inputs.unbounded_shr(index as u32) & 1 == 1;
    let inputs = code.program.inputs.iter().filter(|it| is_still(it.0));
    let mut still: Vec<u32> = inputs.flat_map(|it| it.2.numbers()).copied().collect();
    let mut made: Vec<(usize, Cost)> = Vec::new();
    for (position, inst) in code.scheduled.insts.iter().enumerate() {
        let entry = &table.entries[inst.instruction.entry];
        let mut is_invariant = !entry.is_pinned
            && matches!(inst.results[..], [it] if matches!(table.bank(it.bank).holds, Holds::Data { .. }));
        let (cost, _) = table.walk(&inst.instruction, |leaf| {
            if let Operand::Register(register) = leaf.operand {
                is_invariant &= register.numbers().iter().all(|it| still.contains(it));
            }
        });
        if is_invariant {
            still.extend(inst.results[0].numbers());
            made.push((position, cost));
        } else if let Some(Operand::Register(tied)) =
            entry.results[0].tied.map(|index| &inst.instruction.operands[index])
        {
            made.retain(|it| code.scheduled.insts[it.0].results[0].first() != tied.first());
        }
    }
    made
}

fn total(costs: &[(usize, Cost)]) -> Cost {
    costs.iter().fold(Cost::default(), |sum, it| sum + it.1)
}
