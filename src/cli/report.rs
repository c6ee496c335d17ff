//! The file that `--report` writes, and `satsel report`, which merges several.
//!
//! Functions are ordered by file and then by position, so how a set was split leaves no trace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::output::{self, Output};
use super::{Ending, Result, input};
use crate::{FunctionReport, Target};

/// The version of the format, which changes only when a key changes its meaning.
pub const VERSION: u32 = 1;

/// Merge reports into the one that a single run would have written
#[derive(clap::Args)]
#[command(after_help = "Example:\n  satsel report part-*.json -o all.json")]
pub struct Arguments {
    /// Reports of `satsel opt`. Where two have the same function, the later one counts
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<Ending> {
        let inputs = self.reports.iter().map(PathBuf::as_path);
        output::refuse_overwriting(inputs, self.output.as_deref())?;
        let (mut all, mut later) = (Report::default(), FxHashSet::default());
        for path in self.reports.iter().rev() {
            let mut part = Report::read(path)?;
            for (name, file) in &part.files {
                if let Some(other) = all.files.get(name)
                    && let Some((one, another)) = file.target.as_ref().zip(other.target.as_ref())
                    && one != another
                {
                    return Err(format!("{name} is reported for {one} and for {another}").into());
                }
            }
            let key = |function: &FunctionReport| (function.file.clone(), function.name.clone());
            part.functions.retain(|function| !later.contains(&key(function)));
            later.extend(part.functions.iter().map(key));
            all.append(part);
        }
        all.write(Output::create(self.output.as_deref())?)?;
        Ok(Ending::Success)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    version: u32,
    #[serde(default)]
    files: BTreeMap<String, FileReport>,
    pub functions: Vec<FunctionReport>,
}

#[derive(Serialize, Deserialize)]
struct FileReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// Why none of its functions is reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl Default for Report {
    fn default() -> Report {
        Report { version: VERSION, files: BTreeMap::new(), functions: Vec::new() }
    }
}

impl Report {
    /// The report of one file, as yet without its functions.
    pub fn of_file(name: &str, target: &Result<Target, String>) -> Report {
        let (target, error) = (target.as_ref().ok().map(Target::to_string), target.clone().err());
        Report {
            files: [(name.to_owned(), FileReport { target, error })].into(),
            ..Self::default()
        }
    }

    pub fn read(path: &Path) -> Result<Report> {
        let name = input::name(path);
        match serde_json::from_str::<Report>(&input::text(path)?) {
            Ok(report) if report.version == VERSION => Ok(report),
            Ok(Report { version, .. }) => {
                Err(format!("{name} has version {version}, and this satsel reads {VERSION}").into())
            }
            Err(error) => Err(format!("{name} is not a report of `satsel opt`: {error}").into()),
        }
    }

    pub fn append(&mut self, mut part: Report) {
        for (name, file) in part.files {
            self.files.entry(name).or_insert(file);
        }
        self.functions.append(&mut part.functions);
    }

    pub fn write(mut self, mut output: Output) -> Result<()> {
        self.functions.sort_by(|a, b| Path::new(&a.file).cmp(Path::new(&b.file)));
        if output.has_extension("html") {
            output.write(crate::explore::report_page(&self))?;
        } else {
            output.write_json(&self)?;
        }
        output.finish()
    }
}
