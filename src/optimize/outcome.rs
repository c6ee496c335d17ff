//! What became of a function, and the check that each region's code passes on its way there.

use super::optimizer::Optimizer;
use super::options::Verify;
use super::plan::Plan;
use super::reason::{CodeDefect, Failure, NoCode, WhyNotProved};
use super::run::WindowRun;
use crate::machine::asm::MachineInst;
use crate::optimize::region::Region;
use crate::optimize::report::{Enumeration, FunctionReport, Verdict};
use crate::solve::prove::{self, Claim, Counterexample, ProofResult};

/// What the prover's budget is divided by for code with a fixed expansion. Such code is never
/// `proved`, so the prover only hunts for a counterexample.
const EXPANSION_DIVISOR: u64 = 4;

#[derive(Default)]
pub struct Outcome {
    pub report: FunctionReport,
    /// A complete function or a listing in comments, unless it failed.
    pub assembly: String,
    /// What the report's `error` says.
    pub failure: Option<Failure>,
    /// What was checked, one for each region.
    pub claims: Vec<Claim>,
    /// The regions that compute something, first to last, if the recorder keeps e-graphs.
    pub regions: Vec<RegionRun>,
}

/// The run of a region's winning plan, for those who study it.
pub struct RegionRun {
    pub region: Region,
    /// What a listing numbers its temporaries by.
    pub number: usize,
    pub plan: Plan,
    pub windows: Vec<WindowRun>,
    /// The work of search, even if a plan without search won.
    pub search: Option<Enumeration>,
    /// The region's part of the report's `sequence`.
    pub sequence: Result<Vec<String>, NoCode>,
}

impl Outcome {
    /// An outcome without regions yet. Its verdict is the strongest that checking can leave.
    pub(super) fn start(verify: Verify) -> Outcome {
        let verdict = match verify {
            Verify::Prove | Verify::Require => Verdict::Proved,
            Verify::Test => Verdict::Tested,
            Verify::Off => Verdict::Unchecked,
        };
        Outcome { report: FunctionReport { verdict, ..Default::default() }, ..Outcome::default() }
    }

    pub(super) fn failed(failure: Failure) -> Outcome {
        let report = FunctionReport { error: Some(failure.to_string()), ..Default::default() };
        Outcome { report, failure: Some(failure), ..Outcome::default() }
    }

    /// The outcome for the function `name` of `file`, whether or not it could be worked on.
    pub fn of(file: &str, name: String, result: Result<Outcome, Failure>) -> Outcome {
        let mut outcome = result.unwrap_or_else(Outcome::failed);
        (outcome.report.file, outcome.report.name) = (file.to_owned(), name);
        outcome
    }

    /// Checks one region's lines, whose text is `sequence`, and lowers the verdict to suit.
    pub(super) fn check(
        &mut self,
        optimizer: &Optimizer,
        lines: &[MachineInst],
        sequence: &[String],
        claim: impl FnOnce() -> Option<Claim>,
    ) -> Result<(), Failure> {
        let (verify, effort) = (optimizer.options().verify, optimizer.passes().effort);
        if verify == Verify::Off {
            return Ok(());
        }
        let wrong = |defect| Failure::WrongCode { sequence: sequence.to_vec(), defect };
        let claim = claim().ok_or_else(|| wrong(CodeDefect::Unliftable))?;
        let entries = &optimizer.machine().table().entries;
        let has_expansion = lines.iter().any(|it| entries[it.instruction.entry].is_expansion());
        let result = match verify {
            Verify::Test => prove::test(&claim, effort.test_rounds),
            _ if has_expansion => prove::prove(&claim, effort.proof / EXPANSION_DIVISOR),
            _ => prove::prove(&claim, effort.proof),
        };
        let input_count = claim.dag.input_types().len();
        self.claims.push(claim);
        let why = match result {
            // A difference that a choice of the source's might explain still fails our own code.
            ProofResult::Differs(found) | ProofResult::Unexplained(found) => {
                let Counterexample { mut inputs, lane, expected, got, .. } = found;
                inputs.truncate(input_count);
                return Err(wrong(CodeDefect::Differs { inputs, lane, expected, got }));
            }
            ProofResult::Proved if has_expansion => WhyNotProved::TrustedExpansion,
            ProofResult::Proved => return Ok(()),
            ProofResult::Tested { .. } if verify == Verify::Test => return Ok(()),
            ProofResult::Tested { reason } => WhyNotProved::Undecided(reason),
            ProofResult::Vacuous => WhyNotProved::Vacuous,
        };
        log::debug!("{why}");
        if verify == Verify::Require {
            return Err(Failure::NotProved(why));
        }
        let left = if why == WhyNotProved::Vacuous { Verdict::Unchecked } else { Verdict::Tested };
        self.report.verdict = self.report.verdict.min(left);
        let note = why.to_string();
        if !self.report.notes.contains(&note) {
            self.report.notes.push(note);
        }
        Ok(())
    }
}
