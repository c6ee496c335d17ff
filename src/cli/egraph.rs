//! `satsel egraph`: the saturated e-graph of one function.

use std::path::PathBuf;

use super::arguments::{Selection, Tuning};
use super::batch::{Batch, Job};
use super::console::Console;
use super::input::Source;
use super::output::{self, Output};
use super::{Ending, Error, Result};

/// Write the saturated e-graph of a function, with its costs, facts and chosen nodes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  satsel egraph f.ll --target gfx950 --function f -o f.json")]
pub struct Arguments {
    /// LLVM IR, bitcode or MIR, or - for standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    selection: Selection,
    /// What to write
    #[arg(long, default_value = "json")]
    format: Format,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The format of egraph-serialize.
    Json,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let inputs = self.tuning.paths().chain([&*self.input]);
        output::refuse_overwriting(inputs, self.output.as_deref())?;
        let (sources, options) = ([Source::file(&self.input)], self.tuning.options()?);
        let mut output = Output::create(self.output.as_deref())?;
        let batch = Batch::new(&sources, &self.selection, &options, console);
        let work = |job: Job| job.optimizer.egraph(job.function);
        match batch.first(work)?.and_then(|graph| graph) {
            Ok(graph) => {
                match self.format {
                    Format::Json => {
                        // Its facts are in a hash map, whose order would change from run to run.
                        let mut json = serde_json::to_value(&graph).map_err(Error::new)?;
                        json.sort_all_objects();
                        output.write_json(&json)?;
                    }
                }
                output.finish().map(|()| Ending::Success)
            }
            Err(error) => {
                console.error(error);
                Ok(Ending::SomeFailed)
            }
        }
    }
}
