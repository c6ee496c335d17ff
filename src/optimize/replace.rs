//! A checked program for a region of someone else's code, if one is shorter than theirs.

use super::check::virtual_claim;
use super::{Optimizer, Outcome, Refusal, Verify};
use crate::machine::asm;
use crate::machine::table::Weights;
use crate::optimize::finish::{self, Program, Scheduled};
use crate::optimize::region::Region;
use crate::optimize::report::Verdict;

/// Instructions on virtual registers.
pub struct Replacement {
    pub program: Program,
    pub scheduled: Scheduled,
    pub verdict: Verdict,
    /// The rules and searchers that changed the e-graph.
    pub rules: Vec<String>,
}

impl Optimizer {
    pub(crate) fn weights(&self) -> Weights {
        self.weights
    }

    /// A program of fewer than `length` instructions. The error is a check that failed.
    pub(crate) fn replace(
        &self,
        region: &Region,
        length: usize,
    ) -> Result<Option<Replacement>, String> {
        let mut outcome = Outcome::default();
        outcome.report.verdict = self.strongest_verdict();
        let Ok(program) = self.solve(region, &mut outcome.report) else { return Ok(None) };
        let scheduled =
            finish::schedule(self.machine.table(), &program, finish::Strategy::IN_ORDER);
        if scheduled.insts.len() >= length {
            return Ok(None);
        }
        let lines = &scheduled.insts;
        let sequence: Vec<_> = lines.iter().map(|line| asm::print(&self.machine, line)).collect();
        let claim = || virtual_claim(&self.machine, region, &program, &scheduled);
        if let Err(Refusal::Failed(error) | Refusal::Listed(error)) =
            self.check(&mut outcome, lines, &sequence, claim)
        {
            return Err(error);
        }
        let (verdict, rules) = (outcome.report.verdict, outcome.report.rules.into_keys().collect());
        let is_checked = verdict != Verdict::Unchecked || self.options.verify == Verify::Off;
        Ok(is_checked.then_some(Replacement { program, scheduled, verdict, rules }))
    }
}
