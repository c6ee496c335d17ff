//! One function: compiled whole if it can be, and listed region by region otherwise.

use super::listing;
use super::optimizer::Optimizer;
use super::options::Verify;
use super::outcome::{Outcome, RegionRun};
use super::reason::{Failure, NoCode, WhyListed};
use super::recorder::Recorder;
use super::run::PlanRun;
use super::solve;
use crate::ir::Function;
use crate::machine::asm;
use crate::machine::target::{Declined, Layout};
use crate::optimize::finish::{self, AllocationError, Finished};
use crate::optimize::region::{self, LeafFunction, NotALeaf, Region};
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
        let (region, layout, PlanRun { plan, code, statistics, windows }) =
            match recorder.time("region", || region::frame(machine, function, assume_noundef)) {
                Ok((region, layout)) => {
                    let run = solve::cheapest(self, &region, |_| true, recorder);
                    (region, layout, run)
                }
                Err(Declined::NotStraightLine | Declined::OnStack) => self
                    .cheapest_leaf(function, recorder)
                    .map_err(|why| NotCompiled::Listed(why.into()))?,
                Err(why) => return Err(NotCompiled::Listed(why.into())),
            };
        let mut finished = code.map_err(|why| NotCompiled::Listed(why.into()))?;
        finished.shorten(machine);
        let lines = finished.insts();
        if let Some((_, forbidden)) = asm::first_forbidden(machine.table(), &layout, &lines) {
            return Err(NotCompiled::Listed(WhyListed::Forbidden(forbidden.to_string())));
        }

        let text = finished.text(machine, &layout);
        let sequence: Vec<_> = text.iter().map(ToString::to_string).collect();
        let checked = recorder.time("check", || {
            let claim = match self.options().verify {
                Verify::Off => None,
                _ => finished.whole_claim(machine, function, &layout, &region)?,
            };
            Ok(outcome.check(self, &lines, &sequence, || claim))
        });
        let checked = checked.map_err(|why| NotCompiled::Listed(WhyListed::Unvalidated(why)))?;
        statistics.add_to(&machine.library, &mut outcome.report);
        if recorder.keeps_graphs() {
            let (search, sequence) = (statistics.search, Ok(sequence.clone()));
            outcome.regions.push(RegionRun { region, number: 0, plan, windows, search, sequence });
        }
        checked.map_err(NotCompiled::Failed)?;
        let entries = lines.iter().map(|it| it.instruction.entry);
        let extensions: Vec<_> = machine.extensions_needed(entries).collect();
        outcome.assembly = finish::function(machine, &layout, &extensions, &text);
        let report = &mut outcome.report;
        report.extensions = extensions.iter().map(|it| it.name.clone()).collect();
        report.sequence = text.into_iter().filter_map(finish::TextLine::into_instruction).collect();
        (report.status, report.cost) = (Status::Compiled, finished.cost);
        Ok(())
    }

    /// The best run among the shapes of a function with memory or branches.
    fn cheapest_leaf(
        &self,
        function: &Function,
        recorder: &Recorder,
    ) -> Result<(Region, Layout, PlanRun<Finished>), NotALeaf> {
        let machine = self.machine();
        let leaf = recorder.time("region", || {
            LeafFunction::new(machine, function, self.options().assume_noundef)
        })?;
        let cheapest = |folds_loads| {
            let runs = leaf.regions(folds_loads).map(|region| {
                let claim = |code: &Finished| {
                    code.whole_claim(machine, function, &leaf.layout, &region).ok()?
                };
                let run = solve::cheapest_claiming(self, &region, |_| true, claim, recorder);
                (region, run)
            });
            let best =
                runs.min_by_key(|(_, run)| run.code.as_ref().map_or(u64::MAX, Finished::weight));
            best.expect("a leaf has a shape")
        };
        let (mut region, mut run) = cheapest(true);
        if matches!(run.code, Err(NoCode::Unallocated(AllocationError::TooEarly))) {
            (region, run) = cheapest(false);
        }
        Ok((region, leaf.layout, run))
    }
}
