//! From a region to its cheapest code: runs each plan, and keeps the best result.

use super::code::RegionCode;
use super::optimizer::Optimizer;
use super::plan::{self, VectorForm};
use super::recorder::Recorder;
use super::run::{self, PlanRun};
use crate::optimize::region::Region;
use crate::solve::prove::{self, Claim, ProofResult};

/// The run whose code weighs least. Code that is not `wanted` loses to any that is. If no plan
/// gives code, it is the last run that says why.
pub fn cheapest<C: RegionCode>(
    optimizer: &Optimizer,
    region: &Region,
    wanted: impl Fn(&C) -> bool,
    recorder: &Recorder,
) -> PlanRun<C> {
    let claim = |code: &C| code.claim(optimizer.machine(), region);
    cheapest_claiming(optimizer, region, wanted, claim, recorder)
}

/// The same, where it is `claim` that must be proved of code that rests on a guess.
pub fn cheapest_claiming<C: RegionCode>(
    optimizer: &Optimizer,
    region: &Region,
    wanted: impl Fn(&C) -> bool,
    claim: impl Fn(&C) -> Option<Claim>,
    recorder: &Recorder,
) -> PlanRun<C> {
    let rank = |code: &C| (!wanted(code), code.weight());
    let (mut best, mut search) = (None::<PlanRun<C>>, None);
    let mut previous_has_code = false;
    for plan in plan::plans(optimizer.levels(), region) {
        // Where no code is short enough with vectors whole, none is in lanes.
        if plan.is_fallback && (previous_has_code || region.max_length.is_some()) {
            continue;
        }
        let passes = optimizer.passes_at(plan.level);
        let Some(windows) = recorder.time("region", || plan.windows(passes, region)) else {
            continue;
        };
        let run = run::run::<C>(optimizer, plan, windows, recorder);
        previous_has_code = run.code.is_ok();
        search = search.or_else(|| run.statistics.search.clone());
        let is_sound = plan.vectors != VectorForm::Speculative;
        let to_beat = best.as_ref().and_then(|best| best.code.as_ref().ok()).map(rank);
        let wins = match &run.code {
            Ok(code) => {
                log::debug!("{plan} weighs {}", code.weight());
                to_beat.is_none_or(|to_beat| rank(code) < to_beat)
                    && (is_sound
                        || recorder.time("check", || is_proved(optimizer, claim(code).as_ref())))
            }
            Err(why) => {
                log::debug!("{plan} gives no code: {why}");
                to_beat.is_none() && is_sound
            }
        };
        if wins {
            best = Some(run);
        }
    }
    let mut best = best.expect("the first plan always runs, and is sound");
    log::debug!("the result is that of {}", best.plan);
    // The work of search is reported even where the result of `-O2` stands.
    best.statistics.search = best.statistics.search.or(search);
    best
}

/// Whether code that rests on a guess may be used.
pub fn is_proved(optimizer: &Optimizer, claim: Option<&Claim>) -> bool {
    let budget = optimizer.passes().effort.proof;
    let is_proved = claim.is_some_and(|claim| prove::prove(claim, budget) == ProofResult::Proved);
    log::debug!("the speculative code is {}", if is_proved { "proved" } else { "not proved" });
    is_proved
}
