//! Runs the driver under a clock, for `benches/`.

use std::time::Duration;

use super::optimizer::Optimizer;
use super::recorder::Recorder;
use crate::read;

impl Optimizer {
    /// The time that each pass takes when the functions of `text` are optimized. It is no part of
    /// the supported interface.
    #[doc(hidden)]
    pub fn time_stages(&self, text: &str) -> Vec<(&'static str, Duration)> {
        let recorder = Recorder::Times(Default::default());
        let dump = recorder.time("read", || read::functions("", text));
        for position in 0..dump.entries.len() {
            if let Ok(function) = recorder.time("read", || dump.parse(position, self.machine())) {
                self.record(&function, &recorder);
            }
        }
        let Recorder::Times(times) = recorder else { unreachable!("it was made to keep times") };
        times.into_inner()
    }
}
