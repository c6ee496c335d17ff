//! The arguments of the commands that answer a question about one function.

use std::path::PathBuf;

use clap::Args;

use super::arguments::{DumpFilter, Tuning};
use super::batch::{Batch, Job};
use super::console::{Console, counted};
use super::ending::{Ending, Result};
use super::input::DumpFile;
use super::output::OutputFile;
use crate::optimize::{Options, Verify};
use crate::tools::explore::{self, StudiedWindow};

/// The function that a question is about.
#[derive(Args)]
pub struct OneFunction {
    /// LLVM IR, bitcode or MIR, or - for standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    selection: DumpFilter,
    /// Only this one of the function's regions, counted from 0
    #[arg(long, value_name = "N")]
    region: Option<usize>,
    #[command(flatten)]
    tuning: Tuning,
}

impl OneFunction {
    /// Writes what `ask` says about the function and its numbered regions.
    pub fn answer(
        &self,
        console: &Console,
        mut output: OutputFile,
        ask: impl Fn(Job, Vec<(usize, StudiedWindow)>) -> Result<String>,
    ) -> Result<Ending> {
        // No code is written, so none is checked. The choice of instructions does not depend on it.
        let options = Options { verify: Verify::Off, ..self.tuning.options()? };
        let sources = [DumpFile::file(&self.input)];
        let work = |job: Job| {
            let mut windows: Vec<_> =
                explore::windows(job.optimizer, job.function).into_iter().enumerate().collect();
            let count = windows.len();
            windows.retain(|(number, _)| self.region.is_none_or(|wanted| wanted == *number));
            if self.region.is_some() && windows.is_empty() {
                return Err(format!(
                    "the function has {}, counted from 0",
                    counted(count, "region")
                )
                .into());
            }
            ask(job, windows)
        };
        match Batch::new(&sources, &self.selection, &options, console).first(work)? {
            Ok(answer) => {
                output.write(answer?).and_then(|()| output.finish()).map(|()| Ending::Success)
            }
            Err(error) => {
                console.error(error);
                Ok(Ending::SomeFailed)
            }
        }
    }
}
