//! `satsel report`, which merges reports, and the writing of those that `opt` and `compile` make.

use std::path::PathBuf;

use walkdir::WalkDir;

use super::console::{Console, counted};
use super::ending::{Ending, Error, Result};
use super::input;
use super::output::{self, OutputFile};
use crate::llvm::StoredCompileReport;
use crate::llvm::plugin::BuildReport;
use crate::tools::explore;
use crate::tools::report::{Header, OptReport};

/// Merge reports into the one that a single run would have written
#[derive(clap::Args)]
#[command(after_help = "Example:\n  satsel report part-*.json -o all.json")]
pub struct ReportArguments {
    /// Reports of `opt`, of `compile` or of the plug-in, or directories of them. Where two have the same
    /// file, the later one counts
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl ReportArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let paths = self.files()?;
        output::refuse_overwriting(paths.iter().map(PathBuf::as_path), self.output.as_deref())?;
        let (mut of_compile, mut of_opt, mut of_build) =
            (None::<StoredCompileReport>, OptReport::default(), None::<BuildReport>);
        for (index, path) in paths.iter().rev().enumerate() {
            let text = input::text(path)?;
            let blame = |why| format!("{} {why}", input::name(path));
            if of_compile.is_some()
                || index == 0 && Header::expect(StoredCompileReport::COMMAND, &text).is_ok()
            {
                let report = StoredCompileReport::parse(&text).map_err(blame)?;
                of_compile =
                    of_compile.into_iter().chain([report]).reduce(StoredCompileReport::with_older);
                continue;
            } else if index == 0 && Header::expect(BuildReport::COMMAND, &text).is_ok() {
                of_build = Some(BuildReport::default());
            }
            match &mut of_build {
                Some(all) => all.fill_from(BuildReport::parse(&text).map_err(blame)?),
                None => {
                    of_opt
                        .fill_from(OptReport::parse(&text).map_err(blame)?)
                        .map_err(Error::new)?;
                }
            }
        }
        let mut output = OutputFile::create(self.output.as_deref())?;
        if let Some(report) = of_compile {
            return write_gains(&report, output).map(|()| Ending::Success);
        }
        match of_build {
            None => write(of_opt, output)?,
            Some(_) if output.has_extension("html") => {
                return Err(Error::new(
                    "only the reports of `opt` and `compile` can be written as a page",
                ));
            }
            Some(report) => {
                output.write_json(&report).and_then(|()| output.finish())?;
                let saved = || report.functions.iter().map(|function| function.saved as usize);
                console.summary(format_args!(
                    "{}: {} changed, {} saved before registers were allocated",
                    counted(saved().count(), "function"),
                    saved().filter(|&it| it > 0).count(),
                    counted(saved().sum(), "instruction"),
                ));
            }
        }
        Ok(Ending::Success)
    }

    /// A directory stands for the JSON files in it but the output, in the order of their names.
    fn files(&self) -> Result<Vec<PathBuf>> {
        let (mut files, own) = (Vec::new(), self.output.as_deref().map(output::resolved));
        for path in &self.reports {
            if !path.is_dir() {
                files.push(path.clone());
                continue;
            }
            let before = files.len();
            for entry in WalkDir::new(path).sort_by_file_name() {
                let file = entry.map_err(Error::new)?.into_path();
                let is_report = file.extension().is_some_and(|it| it == "json");
                files.extend((is_report && Some(output::resolved(&file)) != own).then_some(file));
            }
            if files.len() == before {
                let advice = "where the linker generates the code, it needs `--load-pass-plugin`";
                return Err(format!("there is no report in {}; {advice}", input::name(path)).into());
            }
        }
        Ok(files)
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

/// The same for a report of `compile`.
pub fn write_gains(report: &impl serde::Serialize, mut output: OutputFile) -> Result<()> {
    if output.has_extension("html") {
        output.write(explore::gains_page(report))?;
    } else {
        output.write_json(report)?;
    }
    output.finish()
}
