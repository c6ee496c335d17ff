//! The file that `--report` writes, and `satsel report`, which merges several.
//!
//! Functions are ordered by file and then by position, so how a set was split leaves no trace.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::ending::{Ending, Result};
use super::input;
use super::output::{self, OutputFile};
use crate::machine::target::Target;
use crate::optimize::report::FunctionReport;

/// The version of the format, which changes only when a key changes its meaning.
const VERSION: u32 = 1;

/// What every report starts with.
#[derive(Serialize, Deserialize)]
pub struct Header {
    version: u32,
    /// The command that wrote it. The reports of the first release do not say.
    #[serde(default = "first_command")]
    command: String,
}

fn first_command() -> String {
    "opt".to_owned()
}

impl Header {
    pub fn of(command: &str) -> Header {
        Header { version: VERSION, command: command.to_owned() }
    }
}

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
            let mut part = OptReport::read(path)?;
            for (name, file) in &part.files {
                if let Some(other) = all.files.get(name)
                    && let Some((one, another)) = file.target.as_ref().zip(other.target.as_ref())
                    && one != another
                {
                    return Err(format!("{name} is reported for {one} and for {another}").into());
                }
            }
            part.functions.retain(|function| !all.files.contains_key(&function.file));
            for function in &part.functions {
                part.files.entry(function.file.clone()).or_default();
            }
            all.append(part);
        }
        all.write(OutputFile::create(self.output.as_deref())?)?;
        Ok(Ending::Success)
    }
}

#[derive(Serialize, Deserialize)]
pub struct OptReport {
    #[serde(flatten)]
    header: Header,
    #[serde(default)]
    files: BTreeMap<String, FileReport>,
    pub functions: Vec<FunctionReport>,
}

#[derive(Default, Serialize, Deserialize)]
struct FileReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    /// Why none of its functions is reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// As much of any report as it takes to tell its kind.
#[derive(Deserialize)]
struct ReportOutline {
    #[serde(flatten)]
    header: Header,
    #[serde(default)]
    functions: Vec<FunctionOutline>,
}

#[derive(Deserialize)]
struct FunctionOutline {
    status: Option<IgnoredAny>,
}

impl Default for OptReport {
    fn default() -> OptReport {
        OptReport { header: Header::of("opt"), files: BTreeMap::new(), functions: Vec::new() }
    }
}

impl OptReport {
    /// The report of one file, as yet without its functions.
    pub fn of_file(name: &str, target: &Result<Target, String>) -> OptReport {
        let (target, error) = (target.as_ref().ok().map(Target::to_string), target.clone().err());
        OptReport {
            files: [(name.to_owned(), FileReport { target, error })].into(),
            ..Self::default()
        }
    }

    pub fn read(path: &Path) -> Result<OptReport> {
        let name = input::name(path);
        let text = input::text(path)?;
        let refuse = |why: &dyn Display| format!("{name} is not a report of `satsel opt`: {why}");
        let outline: ReportOutline = serde_json::from_str(&text).map_err(|error| refuse(&error))?;
        let Header { version, command } = outline.header;
        if command != "opt" {
            return Err(refuse(&format_args!("`satsel {command}` wrote it")).into());
        } else if version != VERSION {
            return Err(
                format!("{name} has version {version}, and this satsel reads {VERSION}").into()
            );
        } else if outline.functions.iter().any(|function| function.status.is_none()) {
            return Err(refuse(&"its functions have no status").into());
        }
        Ok(serde_json::from_str(&text).map_err(|error| refuse(&error))?)
    }

    pub fn append(&mut self, mut part: OptReport) {
        for (name, file) in part.files {
            self.files.entry(name).or_insert(file);
        }
        self.functions.append(&mut part.functions);
    }

    pub fn write(mut self, mut output: OutputFile) -> Result<()> {
        self.functions.sort_by(|a, b| Path::new(&a.file).cmp(Path::new(&b.file)));
        if output.has_extension("html") {
            output.write(crate::tools::explore::report_page(&self))?;
        } else {
            output.write_json(&self)?;
        }
        output.finish()
    }
}
