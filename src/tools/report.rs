//! The envelope of every report, and the report of `opt` over a set of files.
//!
//! Functions are ordered by file and then by position, so how a set was split leaves no trace.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::machine::target::Target;
use crate::optimize::report::FunctionReport;

/// The version of the format, which changes only when a key changes its meaning.
pub(super) const VERSION: u32 = 1;

/// What every report starts with. Each command flattens it into its own.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub(super) version: u32,
    /// The command that wrote it. The reports of the first release do not say.
    #[serde(default = "first_command")]
    pub(super) command: String,
}

fn first_command() -> String {
    "opt".to_owned()
}

impl Header {
    pub fn of(command: &str) -> Header {
        Header { version: VERSION, command: command.to_owned() }
    }

    /// Holds that `text` is a report of the `wanted` command, in a version that is known.
    pub fn expect(wanted: &'static str, text: &str) -> Result<(), NotAReport> {
        match serde_json::from_str(text).map_err(|why| NotAReport::Malformed(wanted, why))? {
            Header { command, .. } if command != wanted => {
                Err(NotAReport::OtherCommand(wanted, command))
            }
            Header { version: VERSION, .. } => Ok(()),
            Header { version, .. } => Err(NotAReport::OtherVersion(version)),
        }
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
pub(super) struct FileReport {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Why none of its functions is reported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// Why a text is not read as a report of some command. The message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum NotAReport {
    #[error("is not a report of `satsel {0}`: {1}")]
    Malformed(&'static str, serde_json::Error),
    #[error("is not a report of `satsel {0}`: `satsel {1}` wrote it")]
    OtherCommand(&'static str, String),
    #[error("is not a report of `satsel opt`: its functions have no status")]
    NoStatus,
    #[error("has version {0}, and this satsel reads {VERSION}")]
    OtherVersion(u32),
}

/// Why two reports cannot be merged.
#[derive(Debug, thiserror::Error)]
#[error("{file} is reported for {} and for {}", .targets[0], .targets[1])]
pub struct TargetClash {
    file: String,
    targets: [String; 2],
}

/// As much of a report as it takes to tell those of the first release apart.
#[derive(Deserialize)]
struct ReportOutline {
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
    pub fn of_file(name: &str, target: Result<Target, &impl ToString>) -> OptReport {
        let error = target.err().map(ToString::to_string);
        let file = FileReport { target: target.ok().map(|target| target.to_string()), error };
        OptReport { files: [(name.to_owned(), file)].into(), ..OptReport::default() }
    }

    pub fn parse(text: &str) -> Result<OptReport, NotAReport> {
        Header::expect("opt", text)?;
        let malformed = |why| NotAReport::Malformed("opt", why);
        let ReportOutline { functions } = serde_json::from_str(text).map_err(malformed)?;
        if functions.iter().any(|function| function.status.is_none()) {
            return Err(NotAReport::NoStatus);
        }
        serde_json::from_str(text).map_err(malformed)
    }

    pub fn append(&mut self, mut part: OptReport) {
        for (name, file) in part.files {
            self.files.entry(name).or_insert(file);
        }
        self.functions.append(&mut part.functions);
    }

    /// Takes from an `older` report the files that this one lacks.
    pub fn fill_from(&mut self, mut older: OptReport) -> Result<(), TargetClash> {
        for (name, file) in &older.files {
            if let Some(newer) = self.files.get(name)
                && let Some((one, another)) = file.target.clone().zip(newer.target.clone())
                && one != another
            {
                return Err(TargetClash { file: name.clone(), targets: [one, another] });
            }
        }
        older.functions.retain(|function| !self.files.contains_key(&function.file));
        for function in &older.functions {
            older.files.entry(function.file.clone()).or_default();
        }
        self.append(older);
        Ok(())
    }

    /// Puts the files in order. The functions of each keep theirs.
    pub fn sort(&mut self) {
        self.functions.sort_by(|a, b| Path::new(&a.file).cmp(Path::new(&b.file)));
    }
}
