//! What is reported of each function of a module. `docs/compile.md` describes the JSON.

use serde::Serialize;

use super::assembly::Measures;
use crate::llvm::rewrite::Change;
use crate::optimize::report::Verdict;

#[derive(Default, Serialize)]
pub struct Function {
    pub file: String,
    pub name: String,
    pub code: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// What the verdict compares our instructions with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_to: Option<&'static str>,
    pub before: Measures,
    pub after: Measures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    /// How the code that llc finished differs from the IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llc_differs: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    pub rules: Vec<String>,
    /// Plain llc's text, and ours.
    #[serde(skip)]
    pub codes: [String; 2],
}

/// Who selected a function's instructions.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Llc,
    Spliced,
}

impl Function {
    /// A function with these changes to its MIR, of which no code has been measured.
    pub fn new(file: &str, name: &str, changes: Vec<Change>, notes: Vec<String>) -> Function {
        let mut rules: Vec<String> = changes.iter().flat_map(|it| it.rules.clone()).collect();
        rules.sort_unstable();
        rules.dedup();
        let verdict = changes.iter().map(|change| change.verdict).min();
        Function {
            file: file.to_owned(),
            name: name.to_owned(),
            code: if changes.is_empty() { Origin::Llc } else { Origin::Spliced },
            verdict,
            relative_to: verdict.map(|_| "mir"),
            notes,
            changes,
            rules,
            ..Function::default()
        }
    }
}
