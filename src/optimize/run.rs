//! Takes one plan through the passes, to a plain result.

use super::code::RegionCode;
use super::improve::improve;
use super::optimizer::Optimizer;
use super::passes::{Passes, Saturated};
use super::plan::Plan;
use super::reason::NoCode;
use super::recorder::Recorder;
use super::statistics::Statistics;
use crate::optimize::finish::Program;
use crate::optimize::region::Window;
use crate::optimize::select::Selection;
use crate::solve::extract::{self, Solution};

/// What is added to an instruction's cost, for the next extraction, when it needed a copy or a
/// wait.
const PENALTY: u32 = 70;

/// What one plan made of a region.
pub struct PlanRun<C> {
    pub plan: Plan,
    pub code: Result<C, NoCode>,
    pub statistics: Statistics,
    /// Empty unless the recorder keeps e-graphs. It ends at the first window that has no cover.
    pub windows: Vec<WindowRun>,
}

/// A window with its e-graph and the extraction that became code.
pub struct WindowRun {
    pub window: Window,
    pub saturated: Saturated,
    /// A cover of what [`Passes::select`] gives for the two, unless there is none.
    pub solution: Option<Solution>,
    /// Whether a cover of less weight was given up, for the copies and waits that it needed.
    pub is_rescored: bool,
}

pub fn run<C: RegionCode>(
    optimizer: &Optimizer,
    plan: Plan,
    windows: Vec<Window>,
    recorder: &Recorder,
) -> PlanRun<C> {
    let passes = optimizer.passes_at(plan.level);
    let (table, is_alone) = (passes.machine.table(), windows.len() == 1);
    let (mut statistics, mut kept) = (Statistics::default(), Vec::new());
    let (mut program, mut code) = (Program::default(), None);
    for window in windows {
        let mut saturated =
            recorder.time("saturate", || passes.saturate(&window, recorder.hooks()));
        if let Some(enumerator) = passes.enumerator(optimizer.options()) {
            recorder.time("search", || improve(passes, enumerator, &window, &mut saturated));
        }
        let mut selection = recorder.time("select", || passes.select(&window, &saturated));
        let mut solution = recorder.time("extract", || passes.extract(&selection));
        let first_cost = solution.as_ref().map(|first| first.cost);
        match &mut solution {
            None => code = Some(Err(NoCode::Uncovered(selection.obstacle(table)))),
            Some(solution) => {
                if is_alone {
                    code = Some(rescore(passes, &window, &mut selection, solution, recorder));
                } else {
                    program.append(table, &window, &selection, solution);
                }
                statistics.add(table, &saturated, &selection, solution);
            }
        }
        drop(selection);
        if recorder.keeps_graphs() {
            let is_rescored = solution.as_ref().map(|last| last.cost) > first_cost;
            kept.push(WindowRun { window, saturated, solution, is_rescored });
        }
        if code.is_some() {
            break;
        }
    }
    let code = code.unwrap_or_else(|| recorder.time("finish", || C::finish(passes, program, 1)));
    PlanRun { plan, code, statistics, windows: kept }
}

/// Finishes the only window of a region. Extraction cannot see copies and waits, so it is repeated
/// with a penalty on the instructions that brought them. `solution` becomes the cover of the best
/// code, at its cost without penalties.
fn rescore<C: RegionCode>(
    passes: &Passes,
    window: &Window,
    selection: &mut Selection,
    solution: &mut Solution,
    recorder: &Recorder,
) -> Result<C, NoCode> {
    let finish = |selection: &Selection, solution: &Solution| {
        let mut program = Program::default();
        program.append(passes.machine.table(), window, selection, solution);
        recorder.time("finish", || C::finish(passes, program, passes.effort.schedules))
    };
    let mut best = finish(selection, solution)?;
    let (floor, mut blamed) = (solution.cost, best.blamed().to_vec());
    let (mut penalized, mut latest) = (Vec::new(), None);
    for _ in 0..passes.effort.rescorings {
        if blamed.is_empty() || best.weight() <= floor {
            break;
        }
        blamed.iter().for_each(|&action| selection.problem.actions[action].cost += PENALTY);
        penalized.extend_from_slice(&blamed);
        let again = || extract::solve(&selection.problem, passes.effort.reextraction);
        let Some(next) = recorder.time("extract", again) else { break };
        if next.chosen == *latest.as_ref().unwrap_or(&solution.chosen) {
            continue;
        }
        let Ok(code) = finish(selection, &next) else { break };
        log::trace!("another extraction weighs {}, against {}", code.weight(), best.weight());
        blamed = code.blamed().to_vec();
        if code.weight() < best.weight() {
            let is_chosen = |action| next.chosen.values().any(|&each| each == Some(action));
            let paid = penalized.iter().filter(|&&action| is_chosen(action));
            solution.cost = next.cost - u64::from(PENALTY) * paid.count() as u64;
            solution.chosen.clone_from(&next.chosen);
            best = code;
        }
        latest = Some(next.chosen);
    }
    debug_assert!(solution.lower_bound <= solution.cost, "no cover is below the bound");
    Ok(best)
}
