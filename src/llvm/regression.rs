//! The reasons for which a function's changes are taken back.

use super::assembly::{CodeMetrics, frame};
use crate::machine::target::Backend;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Regression {
    #[error("its calling convention does not survive MIR")]
    Convention,
    #[error("its frame code differs")]
    Frame,
    #[error("it is longer")]
    Longer,
    #[error("it is dearer, with loops weighted by depth")]
    Dearer,
    #[error("it uses more scratch")]
    Scratch,
    #[error("it has lower occupancy")]
    Occupancy,
    #[error("its registers would lower its callers' occupancy")]
    CallersOccupancy,
    #[error("a function that calls it came out worse")]
    Caller,
    #[error("it is no shorter")]
    NoGain,
}

impl Regression {
    /// The first way in which the code `new` fails to be better than `old`. After MIR text, another
    /// frame may show that something was lost.
    pub fn between(backend: &Backend, is_text: bool, old: &str, new: &str) -> Option<Regression> {
        let (before, after) = (CodeMetrics::of(old), CodeMetrics::of(new));
        let has_fewer_waves = (backend.waves)(new) < (backend.waves)(old);
        let is_as_long = after.instructions == before.instructions;
        let regressions = [
            (is_text && frame(backend, old) != frame(backend, new), Regression::Frame),
            (after.instructions > before.instructions, Regression::Longer),
            (after.weighted > before.weighted, Regression::Dearer),
            (after.scratch > before.scratch, Regression::Scratch),
            (after.occupancy < before.occupancy, Regression::Occupancy),
            (before.occupancy.is_none() && has_fewer_waves, Regression::CallersOccupancy),
            (is_as_long && after.weighted == before.weighted, Regression::NoGain),
        ];
        regressions.into_iter().find_map(|(holds, regression)| holds.then_some(regression))
    }
}
