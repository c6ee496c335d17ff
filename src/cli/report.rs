//! `satsel report`, which merges reports, and the writing of the one that `opt` makes.

use std::path::PathBuf;

use super::ending::{Ending, Error, Result};
use super::input;
use super::output::{self, OutputFile};
use crate::tools::explore;
use crate::tools::report::OptReport;

/// Merge reports into the one that a single run would have written
#[derive(clap::Args)]
#[command(after_help = "Example:\n  satsel report part-*.json -o all.json")]
pub struct ReportArguments {
    /// Reports of `satsel opt`. Where two have the same file, the later one counts
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl ReportArguments {
    pub fn run(self) -> Result<Ending> {
        let inputs = self.reports.iter().map(PathBuf::as_path);
        output::refuse_overwriting(inputs, self.output.as_deref())?;
        let mut all = OptReport::default();
        for path in self.reports.iter().rev() {
            let older = OptReport::parse(&input::text(path)?);
            let older = older.map_err(|why| format!("{} {why}", input::name(path)))?;
            all.fill_from(older).map_err(Error::new)?;
        }
        write(all, OutputFile::create(self.output.as_deref())?)?;
        Ok(Ending::Success)
    }
}

/// Writes JSON, or a page if the output's name ends in `.html`.
pub fn write(mut report: OptReport, mut output: OutputFile) -> Result<()> {
    report.sort();
    if output.has_extension("html") {
        output.write(explore::report_page(&report))?;
    } else {
        output.write_json(&report)?;
    }
    output.finish()
}
