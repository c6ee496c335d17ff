//! A report of `opt` or of `compile`, as far as a diff needs it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::optimize::report::{FunctionReport, Status, Verdict};
use crate::tools::report::{FileReport, Header, VERSION};

/// The results of one run.
pub struct Run {
    pub(super) command: String,
    pub(super) targets: BTreeSet<String>,
    pub(super) functions: Vec<Solved>,
}

/// One function's result.
#[derive(Clone, Serialize)]
pub struct Solved {
    #[serde(skip)]
    pub(super) file: String,
    #[serde(skip)]
    pub(super) name: String,
    pub code: Completeness,
    /// Absent if the code is llc's own.
    pub verdict: Option<Verdict>,
    pub instructions: u64,
    pub cost: u64,
    #[serde(skip)]
    pub(super) unselected: u32,
    #[serde(skip)]
    pub(super) sequence: Vec<String>,
    #[serde(skip)]
    pub(super) rules: BTreeSet<String>,
}

/// How much of a function has code. The least sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Completeness {
    Failed,
    /// Listed, with regions left out.
    Partial,
    Listed,
    Compiled,
}

/// Why a text is not read as a report. The message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum NotARun {
    #[error("is not a report of `satsel opt` or `satsel compile`: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("is not a report of `satsel opt` or `satsel compile`: `satsel {0}` wrote it")]
    OtherCommand(String),
    #[error("has version {0}, and this satsel reads {VERSION}")]
    OtherVersion(u32),
}

#[derive(Deserialize)]
struct AnyReport {
    #[serde(flatten)]
    header: Header,
    #[serde(default)]
    files: BTreeMap<String, FileReport>,
    #[serde(default)]
    functions: serde_json::Value,
}

/// The keys of a function in the report of `compile`.
#[derive(Deserialize)]
struct BuiltFunction {
    file: String,
    name: String,
    verdict: Option<Verdict>,
    after: BuiltSize,
    llc_differs: Option<String>,
    rules: BTreeSet<String>,
}

#[derive(Deserialize)]
struct BuiltSize {
    instructions: u64,
    weighted: u64,
}

impl Run {
    pub fn parse(text: &str) -> Result<Run, NotARun> {
        let AnyReport { header, files, functions } = serde_json::from_str(text)?;
        let has = |key| functions[0].get(key).is_some();
        // The first release did not say which command wrote a report.
        let command = match &*header.command {
            "opt" if has("after") => "compile",
            "opt" if has("name") && !has("status") => "check",
            "opt" if functions.is_number() => "compare",
            command => command,
        };
        let functions = match command {
            _ if header.version != VERSION => return Err(NotARun::OtherVersion(header.version)),
            "opt" => Vec::deserialize(&functions)?.into_iter().map(Solved::by_opt).collect(),
            "compile" => {
                Vec::deserialize(&functions)?.into_iter().map(Solved::by_compile).collect()
            }
            other => return Err(NotARun::OtherCommand(other.to_owned())),
        };
        let targets = files.into_values().filter_map(|file| file.target).collect();
        Ok(Run { command: command.to_owned(), targets, functions })
    }
}

impl Solved {
    fn by_opt(report: FunctionReport) -> Solved {
        let code = match report.status {
            Status::Compiled => Completeness::Compiled,
            Status::Listed if report.unselected == 0 => Completeness::Listed,
            Status::Listed => Completeness::Partial,
            Status::Failed => Completeness::Failed,
        };
        let mnemonics = report.sequence.iter().filter_map(|line| line.split(' ').next());
        let rules = report.rules.into_keys().chain(mnemonics.map(str::to_owned)).collect();
        Solved {
            file: report.file,
            name: report.name,
            code,
            verdict: Some(report.verdict),
            instructions: report.cost.instructions,
            cost: report.cost.weight,
            unselected: report.unselected,
            sequence: report.sequence,
            rules,
        }
    }

    fn by_compile(built: BuiltFunction) -> Solved {
        let BuiltFunction { file, name, verdict, after, llc_differs, rules } = built;
        let code = llc_differs.map_or(Completeness::Compiled, |_| Completeness::Failed);
        let (instructions, cost, sequence) = (after.instructions, after.weighted, Vec::new());
        Solved { file, name, code, verdict, instructions, cost, unselected: 0, sequence, rules }
    }
}
