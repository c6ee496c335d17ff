//! What is reported of each function of a module. `docs/compile.md` describes the JSON.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::fallback::Fallback;
use super::metrics::{CodeMetrics, LoopReport};
use super::route::FunctionEdit;
use crate::llvm::rewrite::Change;
use crate::optimize::report::Verdict;
use crate::tools::report::{Header, NotAReport};

/// The report of `compile`, and of `opt --emit mir`.
#[derive(Serialize)]
pub struct CompileReport {
    #[serde(flatten)]
    header: Header,
    pub functions: Vec<CompiledFunction>,
}

/// Reports of `compile` that are read back, to be merged or shown.
#[derive(Serialize, Deserialize)]
pub struct StoredCompileReport {
    #[serde(flatten)]
    header: Header,
    functions: Vec<StoredFunction>,
}

#[derive(Serialize, Deserialize)]
struct StoredFunction {
    file: String,
    name: String,
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

#[derive(Default, Serialize)]
pub struct CompiledFunction {
    pub file: String,
    pub name: String,
    pub code: CodeOrigin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// What the verdict compares our instructions with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_to: Option<Reference>,
    pub before: CodeMetrics,
    pub after: CodeMetrics,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<LoopReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<Fallback>,
    /// How the code that llc finished differs from the IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llc_differs: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// What `compile` changed in the IR before llc read it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ir_changes: Vec<Change>,
    pub rules: Vec<String>,
    /// Plain llc's text, and ours.
    #[serde(skip)]
    pub codes: [String; 2],
}

/// Who selected a function's instructions.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CodeOrigin {
    #[default]
    Llc,
    Spliced,
}

/// What new instructions were validated against.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reference {
    /// The instructions that llc selected, which are trusted to implement the IR.
    Mir,
    /// The IR that was read.
    Ir,
}

impl CompileReport {
    pub fn of(command: &str) -> CompileReport {
        CompileReport { header: Header::of(command), functions: Vec::new() }
    }
}

impl StoredCompileReport {
    pub const COMMAND: &str = "compile";

    pub fn parse(text: &str) -> Result<Self, NotAReport> {
        Header::expect(Self::COMMAND, text)?;
        serde_json::from_str(text).map_err(|why| NotAReport::Malformed(Self::COMMAND, why))
    }

    /// Takes from an `older` report the files that this one lacks, and puts the files in order.
    pub fn with_older(mut self, mut older: Self) -> Self {
        let known: FxHashSet<_> = self.functions.iter().map(|it| &it.file).collect();
        older.functions.retain(|function| !known.contains(&function.file));
        self.functions.append(&mut older.functions);
        self.functions.sort_by(|a, b| a.file.cmp(&b.file));
        self
    }
}

impl CompiledFunction {
    /// A function with changes to its IR, and then to its MIR.
    pub(super) fn edited(file: &str, name: &str, edit: FunctionEdit) -> Self {
        let FunctionEdit { ir_changes, changes, notes } = edit;
        let new = if changes.is_empty() { CompiledFunction::of_ir } else { CompiledFunction::new };
        let count = changes.len();
        let mut function = new(file, name, changes.into_iter().chain(ir_changes).collect(), notes);
        function.ir_changes = function.changes.split_off(count);
        function
    }

    /// Whether less of it runs than of llc's code, or as much and it is shorter.
    pub fn is_improved(&self) -> bool {
        let [before, after] = [&self.before, &self.after].map(|it| (it.weighted, it.instructions));
        after < before
    }

    /// A function with these changes to its IR.
    pub fn of_ir(file: &str, name: &str, changes: Vec<Change>, notes: Vec<String>) -> Self {
        let function = CompiledFunction::new(file, name, changes, notes);
        CompiledFunction { relative_to: function.verdict.and(Some(Reference::Ir)), ..function }
    }

    /// A function with these changes to its MIR, of which no code has been measured.
    pub fn new(
        file: &str,
        name: &str,
        changes: Vec<Change>,
        notes: Vec<String>,
    ) -> CompiledFunction {
        let rules = Change::rules(&changes);
        let verdict = changes.iter().map(|change| change.verdict).min();
        CompiledFunction {
            file: file.to_owned(),
            name: name.to_owned(),
            code: if changes.is_empty() { CodeOrigin::Llc } else { CodeOrigin::Spliced },
            verdict,
            relative_to: verdict.map(|_| Reference::Mir),
            notes,
            changes,
            rules,
            ..CompiledFunction::default()
        }
    }
}
