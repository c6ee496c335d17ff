//! The cheapest different sequences for a region, each finished and checked like a result.
//!
//! Covers are ranked by partitioning, after Lawler: each one that is taken gives rise to further
//! problems, in each of which one of its instructions is ruled out.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::code::{RegionCode, VirtualCode};
use super::optimizer::Optimizer;
use super::outcome::{Outcome, RegionRun};
use super::passes::Passes;
use super::plan::VectorForm;
use super::reason::Failure;
use super::recorder::Recorder;
use super::report::{SequenceCost, Status, Verdict};
use super::{listing, solve};
use crate::ir::Function;
use crate::machine::asm;
use crate::machine::target::Layout;
use crate::optimize::finish::{Finished, Program};
use crate::optimize::select::{Selection, Tile};
use crate::solve::extract::{self, ActionId, GoalId, Solution};

/// How many different sequences are finished for each that is asked for. Extraction does not see
/// copies and waits, so its order is not quite theirs.
const SURPLUS: usize = 4;
/// How many extractions a region may take for each sequence that is asked for.
const EXTRACTIONS: usize = 200;

/// One way to compute a region.
#[derive(Clone, Debug, Serialize)]
pub struct SequenceVariant {
    pub sequence: Vec<String>,
    pub cost: SequenceCost,
    pub verdict: Verdict,
    /// Whether it is the one that `opt` writes.
    pub is_result: bool,
}

/// The variants of a region, cheapest first.
#[derive(Serialize)]
pub struct RegionVariants {
    /// The number of its first e-graph among the function's.
    pub region: usize,
    pub variants: Vec<SequenceVariant>,
}

impl Optimizer {
    /// Up to `count` variants for each region that computes something, or only for the one that
    /// has the `wanted` e-graph, and the number of e-graphs. A variant that fails its check is a
    /// defect like a wrong result, and fails the function.
    pub(crate) fn variants(
        &self,
        function: &Function,
        count: usize,
        wanted: Option<usize>,
    ) -> Result<(Vec<RegionVariants>, usize), Failure> {
        let Outcome { report, failure, regions, .. } = self.record(function, &Recorder::Graphs);
        failure.map_or(Ok(()), Err)?;
        let signature = function.signature.as_ref().filter(|_| report.status == Status::Compiled);
        let layout = signature.and_then(|it| self.machine().layout(function, it).ok());
        let (mut all, mut total) = (Vec::new(), 0);
        for run in &regions {
            let region = total;
            total += run.windows.len();
            if wanted.is_some_and(|wanted| !(region..total).contains(&wanted)) {
                continue;
            }
            let passes = self.passes_at(run.plan.level);
            let selections = run.windows.iter().map(|it| passes.select(&it.window, &it.saturated));
            let (selections, layout) = (selections.collect(), layout.as_ref());
            let ranking =
                CoverRanking { optimizer: self, passes, function, run, layout, selections };
            all.push(RegionVariants { region, variants: ranking.cheapest(count)? });
        }
        Ok((all, total))
    }
}

struct CoverRanking<'a> {
    optimizer: &'a Optimizer,
    passes: &'a Passes,
    function: &'a Function,
    run: &'a RegionRun,
    /// Present if the function is compiled whole.
    layout: Option<&'a Layout>,
    /// One for each window.
    selections: Vec<Selection<'a>>,
}

/// The actions that are ruled out, each with its window.
type Exclusions = BTreeSet<(usize, ActionId)>;

enum VariantCode {
    Whole(Finished),
    Listed(Box<VirtualCode>),
}

impl CoverRanking<'_> {
    fn cheapest(&self, count: usize) -> Result<Vec<SequenceVariant>, Failure> {
        let mut finished: Vec<_> = self.candidates(count);
        finished.sort_by_key(|(variant, _)| variant.cost.weight);
        let mut variants = Vec::new();
        for (variant, code) in finished {
            if variants.len() < count {
                let verdict = self.check(&variant.sequence, &code)?;
                variants.extend(verdict.map(|verdict| SequenceVariant { verdict, ..variant }));
            }
        }
        Ok(variants)
    }

    /// Different sequences, not yet checked. The first is the result.
    fn candidates(&self, count: usize) -> Vec<(SequenceVariant, VariantCode)> {
        let first: Option<Vec<Solution>> =
            self.run.windows.iter().map(|it| it.solution.clone()).collect();
        let (Some(first), Ok(written)) = (first, &self.run.sequence) else { return Vec::new() };
        let (mut covers, mut queue) =
            (vec![(Exclusions::new(), first)], BinaryHeap::from([Reverse((0, 0))]));
        let (mut tried, mut seen) = (FxHashSet::default(), FxHashSet::default());
        let mut found = Vec::new();
        while let Some(Reverse((_, index))) = queue.pop().filter(|_| found.len() < SURPLUS * count)
        {
            let (excluded, solutions) = covers[index].clone();
            // Two covers may differ only in the registers that they leave to the allocator.
            let plain = VirtualCode::new(self.passes, self.program(&solutions));
            if seen.insert(self.text(&plain))
                && let Some((mut variant, code)) = self.finish(plain)
                && found
                    .iter()
                    .all(|(other, _): &(SequenceVariant, _)| other.sequence != variant.sequence)
            {
                if index == 0 {
                    (variant.sequence, variant.is_result) = (written.clone(), true);
                }
                found.push((variant, code));
            }
            for (window, solution) in solutions.iter().enumerate() {
                let chosen = solution.chosen.values().flatten().copied();
                let tiles = &self.selections[window].tiles;
                for action in chosen.filter(|&it| !matches!(tiles[it], Tile::Stage)) {
                    let mut excluded = excluded.clone();
                    excluded.insert((window, action));
                    if tried.len() < EXTRACTIONS * count
                        && tried.insert(excluded.clone())
                        && let Some(other) = self.extract(window, &excluded)
                    {
                        let mut solutions = solutions.clone();
                        solutions[window] = other;
                        queue.push(Reverse((
                            solutions.iter().map(|it| it.cost).sum(),
                            covers.len(),
                        )));
                        covers.push((excluded, solutions));
                    }
                }
            }
        }
        found
    }

    fn extract(&self, window: usize, excluded: &Exclusions) -> Option<Solution> {
        let mut problem = self.selections[window].problem.clone();
        for &(_, action) in excluded.iter().filter(|(each, _)| *each == window) {
            problem.actions[action].needs.push(GoalId::new(problem.goals));
        }
        problem.goals += 1;
        extract::solve(&problem, self.passes.effort.extraction)
    }

    fn program(&self, solutions: &[Solution]) -> Program {
        let mut program = Program::default();
        for ((run, selection), solution) in
            self.run.windows.iter().zip(&self.selections).zip(solutions)
        {
            program.append(self.passes.machine.table(), &run.window, selection, solution);
        }
        program
    }

    fn text(&self, code: &VirtualCode) -> Vec<String> {
        listing::sequence(
            self.optimizer.machine(),
            self.function,
            &self.run.region,
            code,
            self.run.number,
        )
    }

    /// The code as `opt` would write it, unless it cannot be written.
    fn finish(&self, plain: VirtualCode) -> Option<(SequenceVariant, VariantCode)> {
        let machine = self.optimizer.machine();
        let (sequence, cost, code) = match self.layout {
            None if !plain.scheduled.is_in_order(machine.table(), &plain.program) => return None,
            None => (self.text(&plain), plain.cost, VariantCode::Listed(Box::new(plain))),
            Some(layout) => {
                let schedules =
                    if self.selections.len() == 1 { self.passes.effort.schedules } else { 1 };
                let mut code = Finished::finish(self.passes, plain.program, schedules).ok()?;
                code.shorten(machine);
                asm::first_forbidden(machine.table(), layout, &code.insts())
                    .is_none()
                    .then_some(())?;
                (code.sequence(machine, layout), code.cost, VariantCode::Whole(code))
            }
        };
        Some((
            SequenceVariant { sequence, cost, verdict: Verdict::Unchecked, is_result: false },
            code,
        ))
    }

    /// The verdict, unless the code rests on a guess that does not hold or, where proofs are
    /// required, is not proved.
    fn check(&self, sequence: &[String], code: &VariantCode) -> Result<Option<Verdict>, Failure> {
        let (optimizer, region) = (self.optimizer, &self.run.region);
        let (lines, claim) = match code {
            VariantCode::Whole(code) => {
                let claim = |layout| {
                    code.whole_claim(optimizer.machine(), self.function, layout, region).ok()?
                };
                (code.insts(), self.layout.and_then(claim))
            }
            VariantCode::Listed(code) => {
                (code.scheduled.insts.clone(), code.claim(optimizer.machine(), region))
            }
        };
        if self.run.plan.vectors == VectorForm::Speculative
            && !solve::is_proved(optimizer, claim.as_ref())
        {
            return Ok(None);
        }
        let mut outcome = Outcome::start(optimizer.options().verify);
        match outcome.check(optimizer, &lines, sequence, || claim) {
            Err(Failure::NotProved(_)) => Ok(None),
            checked => checked.map(|()| Some(outcome.report.verdict)),
        }
    }
}
