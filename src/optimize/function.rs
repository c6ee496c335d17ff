//! One function: compiled whole if it can be, and listed region by region otherwise.

use super::code::RegionCode;
use super::listing;
use super::optimizer::Optimizer;
use super::outcome::{Outcome, RegionRun};
use super::reason::{Failure, WhyListed};
use super::recorder::Recorder;
use super::run::PlanRun;
use super::solve;
use crate::ir::Function;
use crate::machine::asm;
use crate::optimize::finish::{self, Finished};
use crate::optimize::region;
use crate::optimize::report::Status;

/// Why a function is not compiled whole.
enum NotCompiled {
    Listed(WhyListed),
    Failed(Failure),
}

impl Optimizer {
    /// The report's `file` is left empty.
    pub(crate) fn optimize(&self, function: &Function) -> Outcome {
        self.record(function, &Recorder::Nothing)
    }

    /// [`Optimizer::optimize`], keeping what `recorder` asks for. The result is the same.
    pub(crate) fn record(&self, function: &Function, recorder: &Recorder) -> Outcome {
        log::debug!("optimizing `{}` for {}", function.name, self.machine().target);
        let mut outcome = Outcome::start(self.options().verify);
        let done = match self.compile_whole(function, recorder, &mut outcome) {
            Ok(()) => Ok(()),
            Err(NotCompiled::Failed(failure)) => Err(failure),
            Err(NotCompiled::Listed(why)) => {
                log::debug!("it is listed, because {why}");
                listing::list(self, function, &why, recorder, &mut outcome)
            }
        };
        match done {
            Ok(()) => outcome.report.notes.extend_from_slice(&function.notes),
            Err(failure) => {
                let Outcome { claims, regions, .. } = outcome;
                outcome = Outcome { claims, regions, ..Outcome::failed(failure) };
            }
        }
        outcome.report.name.clone_from(&function.name);
        outcome
    }

    /// `outcome` is untouched if the function is to be listed.
    fn compile_whole(
        &self,
        function: &Function,
        recorder: &Recorder,
        outcome: &mut Outcome,
    ) -> Result<(), NotCompiled> {
        let (machine, assume_noundef) = (self.machine(), self.options().assume_noundef);
        let framed = recorder.time("region", || region::frame(machine, function, assume_noundef));
        let (region, layout) = framed.map_err(|why| NotCompiled::Listed(why.into()))?;
        let PlanRun::<Finished> { plan, code, statistics, windows } =
            solve::cheapest(self, &region, |_| true, recorder);
        let mut finished = code.map_err(|why| NotCompiled::Listed(why.into()))?;
        finished.shorten(machine);
        let lines = finished.insts();
        if let Some((_, forbidden)) = asm::first_forbidden(machine.table(), &layout, &lines) {
            return Err(NotCompiled::Listed(WhyListed::Forbidden(forbidden.to_string())));
        }

        let sequence = finished.sequence(machine);
        let claim = || finished.claim(machine, &region);
        let checked = recorder.time("check", || outcome.check(self, &lines, &sequence, claim));
        statistics.add_to(&machine.library, &mut outcome.report);
        if recorder.keeps_graphs() {
            let (search, sequence) = (statistics.search, Ok(sequence.clone()));
            outcome.regions.push(RegionRun { region, number: 0, plan, windows, search, sequence });
        }
        checked.map_err(NotCompiled::Failed)?;
        outcome.assembly = finish::function(machine, &layout, &sequence);
        let report = &mut outcome.report;
        (report.status, report.sequence, report.cost) = (Status::Compiled, sequence, finished.cost);
        Ok(())
    }
}
