//! `satsel compare`: what llc misses, grouped by kind and ranked by what it would save.

mod export;
mod text;

use std::path::PathBuf;

use super::compile::ModuleArguments;
use super::console::Console;
use super::ending::{Ending, Error, Result};
use super::output;
use super::table::PageFormat;
use crate::llvm::Purpose;
use crate::llvm::compare::{self, Comparison};

/// Show where satsel's code is shorter than llc's
///
/// Wins of the same kind are grouped, and the groups that save most come first.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel compare kernel.ll --target gfx950
  satsel compare dumps/ --target aarch64 --format markdown --export reports/")]
pub struct CompareArguments {
    /// How to show the wins
    #[arg(long, default_value = "table")]
    format: PageFormat,
    /// Write what an LLVM bug report needs for each group into this directory
    #[arg(long, value_name = "DIR", value_parser = output::folder)]
    export: Option<PathBuf>,
    #[command(flatten)]
    modules: ModuleArguments,
}

impl CompareArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let sources = self.modules.sources()?;
        if let Some(folder) = &self.export {
            export::refuse_overwriting(folder, self.modules.paths(&sources))?;
        }
        let mut comparison = Comparison::default();
        let failures =
            self.modules.each(&sources, Purpose::Comparing, console, |_, compiler, compiled| {
                comparison.add(compiler, compiled, self.modules.wanted());
                Ok(())
            })?;
        let report = comparison.into_report();
        if let Some(folder) = &self.export {
            export::write_all(folder, &compare::bug_reports(&report.groups).map_err(Error::new)?)?;
        }
        console.clear();
        let mut out = output::OutputFile::create(None)?;
        match self.format {
            PageFormat::Json => out.write_json(&report)?,
            format => out.write(text::of(&report, format == PageFormat::Markdown))?,
        }
        out.finish().map(|()| Ending::with_failures(failures))
    }
}
