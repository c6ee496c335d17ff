//! From chosen instructions to a finished sequence: scheduled, with registers and wait states.
//!
//! Whether a copy or a wait is needed depends on the whole sequence, so no action of extraction can
//! be charged for it. This stage measures them and says which instructions brought them, so that
//! another extraction can be tried.

mod accesses;
mod allocate;
mod error;
mod listing;
mod liveness;
mod moves;
mod pairs;
mod program;
mod schedule;
mod sequence;
mod stages;
mod strategy;
#[cfg(test)]
mod tests;
mod text;
mod vregs;
mod waits;
mod write_back;

use rustc_hash::FxHashMap;

pub use error::AllocationError;
pub use listing::Names;
pub use program::Program;
pub use schedule::{Scheduled, schedule};
pub use sequence::{Finished, FinishedStep};
pub use strategy::Strategy;
pub use text::{TextLine, comment, function};

use crate::machine::asm::Effects;
use crate::machine::table::{Cost, Table, Weights};
use crate::machine::target::Machine;
use crate::optimize::report::SequenceCost;

/// The cheapest of up to `attempts` schedules, or why registers cannot be found.
pub fn finish(
    machine: &Machine,
    program: &Program,
    weights: Weights,
    attempts: u64,
) -> Result<Finished, AllocationError> {
    let run = |attempt: u64| {
        let strategy = Strategy::nth(attempt);
        let scheduled = schedule(machine.table(), program, strategy);
        if !program.flow.stages.is_empty() && !scheduled.is_in_order(machine.table(), program) {
            return Err(AllocationError::TooEarly);
        }
        let allocated = allocate::allocate(machine, program, &scheduled, strategy)?;
        let mut finished = stages::join(machine, &program.flow, weights, allocated);
        finished.blamed.extend(&scheduled.rematerialized);
        Ok(Finished { cost: cost(machine.table(), weights, &finished.steps), ..finished })
    };
    let mut best = run(0);
    // The second strategy needs the fewest registers, so it is always tried before giving up.
    for attempt in 1..attempts.max(2) {
        if best.as_ref().is_ok_and(|best| best.blamed.is_empty() || attempt >= attempts) {
            break;
        }
        match (run(attempt), &best) {
            (Ok(new), Ok(old)) if new.weight() >= old.weight() => {}
            (Err(_), Ok(_)) => {}
            (new, _) => best = new,
        }
    }
    best
}

/// What a sequence costs, on virtual or physical registers.
pub fn cost(table: &Table, weights: Weights, steps: &[FinishedStep]) -> SequenceCost {
    let mut total = SequenceCost::default();
    let mut ready = FxHashMap::default();
    for step in steps {
        let cost = match step {
            FinishedStep::Label(_) | FinishedStep::Return => continue,
            FinishedStep::Wait(states) => {
                Cost { instructions: 1, issue: *states, latency: 0, bytes: 4 }
            }
            FinishedStep::Run(inst) => {
                let effects = Effects::of(table, inst);
                let start = effects.reads.iter().filter_map(|unit| ready.get(unit)).max();
                let end = start.unwrap_or(&0) + u64::from(effects.cost.latency);
                ready.extend(effects.writes.iter().map(|&unit| (unit, end)));
                total.latency = total.latency.max(end);
                effects.cost
            }
        };
        total.instructions += u64::from(cost.instructions);
        total.issue += u64::from(cost.issue);
        total.bytes += u64::from(cost.bytes);
        total.weight += u64::from(weights.of(cost));
    }
    total.weight += u64::from(weights.path) * total.latency;
    total
}
