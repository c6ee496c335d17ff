//! Runs the stages one by one under a clock, for `benches/`.

use std::time::{Duration, Instant};

use super::{Optimizer, claim};
use crate::optimize::finish::{self, Program};
use crate::optimize::region;
use crate::read;
use crate::solve::extract;
use crate::solve::prove;

/// The time spent in each stage.
#[derive(Default)]
struct Clock(Vec<(&'static str, Duration)>);

impl Clock {
    fn time<T>(&mut self, stage: &'static str, run: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = run();
        match self.0.iter_mut().find(|(name, _)| *name == stage) {
            Some((_, total)) => *total += start.elapsed(),
            None => self.0.push((stage, start.elapsed())),
        }
        result
    }
}

impl Optimizer {
    /// The time that each stage takes on the functions of `text` that fit one window, with one
    /// extraction each. It is no part of the supported interface.
    #[doc(hidden)]
    pub fn time_stages(&self, text: &str) -> Vec<(&'static str, Duration)> {
        let mut clock = Clock::default();
        let dump = clock.time("read", || read::functions("", text));
        for index in 0..dump.entries.len() {
            self.time_function(&dump, index, &mut clock);
        }
        clock.0
    }

    fn time_function(&self, dump: &read::Dump, index: usize, clock: &mut Clock) -> Option<()> {
        let (machine, effort) = (self.machine(), self.effort());
        let function = clock.time("read", || dump.parse(index, machine)).ok()?;
        let (region, _) = clock.time("region", || region::frame(machine, &function, false)).ok()?;
        let [window] = clock.time("region", || self.windows(&region, false)).try_into().ok()?;
        let saturated = clock.time("saturate", || self.saturate(&window));
        let selection = clock.time("select", || self.select(&window, &saturated));
        let solution =
            clock.time("extract", || extract::solve(&selection.problem, effort.extraction))?;
        let finished = clock.time("emit", || {
            let mut program = Program::default();
            program.append(machine.table(), &window, &selection, &solution);
            finish::finish(machine, &program, self.weights, effort.schedules)
        });
        let claim = clock.time("lift", || claim(machine, &region, &finished.ok()?.insts()).ok())?;
        clock.time("test", || prove::test(&claim, effort.test_rounds));
        clock.time("prove", || prove::prove(&claim, effort.proof));
        Some(())
    }
}
