//! What the plug-in did in one compilation, or in many. `docs/plugin.md` describes the JSON.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::protocol::Request;
use crate::llvm::rewrite::{Change, RewrittenBody};
use crate::machine::target::Target;
use crate::optimize::report::Verdict;
use crate::tools::report::{Header, NotAReport};

#[derive(Serialize, Deserialize)]
pub struct BuildReport {
    #[serde(flatten)]
    header: Header,
    pub functions: Vec<ServedFunction>,
}

#[derive(Serialize, Deserialize)]
pub struct ServedFunction {
    pub file: String,
    pub name: String,
    pub target: String,
    /// That of its weakest change, against the MIR that LLVM selected.
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    pub saved: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<Change>,
    rules: Vec<String>,
}

impl Default for BuildReport {
    fn default() -> BuildReport {
        BuildReport { header: Header::of(BuildReport::COMMAND), functions: Vec::new() }
    }
}

impl BuildReport {
    pub const COMMAND: &str = "plugin";

    pub fn parse(text: &str) -> Result<BuildReport, NotAReport> {
        Header::expect(BuildReport::COMMAND, text)?;
        serde_json::from_str(text).map_err(|why| NotAReport::Malformed(BuildReport::COMMAND, why))
    }

    /// Takes from an `older` report the functions that this one lacks, and puts the files in order.
    pub fn fill_from(&mut self, mut older: BuildReport) {
        let known: FxHashSet<_> = self.functions.iter().map(ServedFunction::key).collect();
        older.functions.retain(|function| !known.contains(&function.key()));
        self.functions.append(&mut older.functions);
        self.functions.sort_by(|a, b| (&a.file, &a.target).cmp(&(&b.file, &b.target)));
    }
}

impl ServedFunction {
    pub(super) fn new(request: &Request, target: Target, body: RewrittenBody) -> ServedFunction {
        let RewrittenBody { changes, refusals, .. } = body;
        ServedFunction {
            file: request.file.clone(),
            name: request.name.clone(),
            target: target.to_string(),
            verdict: changes.iter().map(|change| change.verdict).min(),
            saved: changes.iter().map(|change| change.saved).sum(),
            notes: refusals.iter().map(ToString::to_string).collect(),
            rules: Change::rules(&changes),
            changes,
        }
    }

    fn key(&self) -> [&str; 3] {
        [&self.file, &self.target, &self.name]
    }
}
