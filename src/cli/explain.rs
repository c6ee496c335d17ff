//! `satsel explain`: why a function got its instructions, and why not others.

use super::console::Console;
use super::ending::{Ending, Error, Result};
use super::one_function::OneFunction;
use super::output::OutputFile;
use crate::tools::explore;

/// Show the rules that lead from a function to its instructions, or why one is not among them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel explain f.ll --target gfx950 --function f
  satsel explain f.ll --target aarch64 --function f --why-not bfi")]
pub struct ExplainArguments {
    /// Say why this rule or instruction is not in the result
    #[arg(long, value_name = "RULE|INSTRUCTION")]
    why_not: Option<String>,
    /// What to write
    #[arg(long, default_value = "text")]
    format: ExplainFormat,
    #[command(flatten)]
    function: OneFunction,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ExplainFormat {
    Text,
    Json,
}

impl ExplainArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        self.function.answer(console, OutputFile::create(None)?, |job, windows| {
            let (optimizer, name) = (job.optimizer, &job.function.name);
            let (numbers, windows): (Vec<_>, Vec<_>) = windows.into_iter().unzip();
            let (text, json) = match &self.why_not {
                Some(subject) => {
                    let answer =
                        explore::why_not(optimizer, &windows, subject).map_err(Error::new)?;
                    (
                        format!("{answer}\n"),
                        serde_json::json!({ "name": name, "why_not": subject, "answer": answer }),
                    )
                }
                None => {
                    let regions: Vec<_> =
                        windows.iter().map(|window| explore::explain(optimizer, window)).collect();
                    let texts =
                        numbers.iter().zip(&regions).map(|(number, region)| match regions.len() {
                            1 => region.to_string(),
                            _ => format!("== region {number}\n{region}"),
                        });
                    (texts.collect(), serde_json::json!({ "name": name, "regions": regions }))
                }
            };
            Ok(match self.format {
                ExplainFormat::Text => text,
                ExplainFormat::Json => format!("{json:#}\n"),
            })
        })
    }
}
