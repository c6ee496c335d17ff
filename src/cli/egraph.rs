//! `satsel egraph`: the saturated e-graph of one function.

use std::path::PathBuf;

use super::console::Console;
use super::ending::{Ending, Result};
use super::one_function::OneFunction;
use super::output::{self, OutputFile};
use crate::tools::explore;

/// Write the saturated e-graph of a function, with its costs, facts and chosen nodes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel egraph f.ll --target gfx950 --function f -o f.json
  satsel egraph f.ll --target aarch64 --format html -o f.html")]
pub struct EgraphArguments {
    /// What to write [default: by the extension of OUT, or else json]
    #[arg(long)]
    format: Option<GraphFormat>,
    /// Show the state after this round of saturation; 0 is the input
    #[arg(long, value_name = "N")]
    iteration: Option<u32>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    function: OneFunction,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum GraphFormat {
    /// The format of egraph-serialize.
    Json,
    /// For Graphviz.
    Dot,
    /// A picture.
    Svg,
    /// A page on which to step through the rounds.
    Html,
}

impl EgraphArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        output::refuse_overwriting(self.function.paths(), self.output.as_deref())?;
        let extension = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let implied = extension.and_then(|name| clap::ValueEnum::from_str(name, true).ok());
        let format = self.format.or(implied).unwrap_or(GraphFormat::Json);
        if format == GraphFormat::Html && self.iteration.is_some() {
            console.warning("the page has every round, so `--iteration` changes nothing");
        }
        let output = OutputFile::create(self.output.as_deref())?;
        self.function.answer(console, output, |job, windows| {
            let optimizer = job.optimizer;
            if format == GraphFormat::Json {
                let windows = windows.iter().map(|(number, window)| (*number, window));
                let graph = explore::serialized(optimizer, windows, self.iteration);
                // Its facts are in a hash map, whose order would change from run to run.
                let mut json = serde_json::to_value(&graph).map_err(|error| error.to_string())?;
                json.sort_all_objects();
                return Ok(format!("{json:#}\n"));
            }
            let (_, window) = windows.first().ok_or("the function computes nothing")?;
            if let count @ 2.. = windows.len() {
                console.warning(format_args!(
                    "this is the first of {count} regions; choose with `--region`"
                ));
            }
            let diagram = || explore::picture(optimizer, window, self.iteration).diagram();
            Ok(match format {
                GraphFormat::Dot => diagram().dot(),
                GraphFormat::Svg => diagram().svg(),
                _ => explore::egraph_page(optimizer, window, &job.function.name),
            })
        })
    }
}
