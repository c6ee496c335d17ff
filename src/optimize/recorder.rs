//! What a caller wants kept of a run, beside its code and report. By default that is nothing, and
//! each e-graph is dropped as soon as its instructions are chosen.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::optimize::egraph::Hooks;

#[derive(Default)]
pub enum Recorder {
    #[default]
    Nothing,
    /// The e-graphs and extractions of each region's winning plan.
    Graphs,
    /// The same, with each rule's matches and time.
    ProfiledGraphs,
    /// The same, with the uses of rules that came too late to change anything.
    RedundantRules,
    /// The time that each pass takes over all plans, in the order of their first use.
    Times(RefCell<Vec<(&'static str, Duration)>>),
}

impl Recorder {
    pub(super) fn keeps_graphs(&self) -> bool {
        matches!(self, Recorder::Graphs | Recorder::ProfiledGraphs | Recorder::RedundantRules)
    }

    pub(super) fn hooks(&self) -> Hooks {
        match self {
            Recorder::ProfiledGraphs => Hooks::profiling(),
            Recorder::RedundantRules => Hooks { redundant: Some(Vec::new()), ..Hooks::default() },
            _ => Hooks::default(),
        }
    }

    /// Runs `work`, and charges it to `pass` if times are kept.
    pub(super) fn time<T>(&self, pass: &'static str, work: impl FnOnce() -> T) -> T {
        let start = matches!(self, Recorder::Times(_)).then(Instant::now);
        let result = work();
        if let (Recorder::Times(times), Some(start)) = (self, start) {
            let mut times = times.borrow_mut();
            match times.iter_mut().find(|(name, _)| *name == pass) {
                Some((_, total)) => *total += start.elapsed(),
                None => times.push((pass, start.elapsed())),
            }
        }
        result
    }
}
