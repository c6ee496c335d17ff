//! Reads LLVM IR and MIR text into [`Function`]s. This stage knows only `ir`.
//!
//! Reading has two steps. [`functions`] finds where each function is, in one quick pass over the
//! lines, and [`Dump::parse`] reads one of them, on any thread. A fault in one function leaves the
//! others readable, and an instruction without a known meaning is a boundary, never a fault.

mod build;
mod decode;
mod hint;
mod lex;
mod literal;
mod llvm;
pub mod mir;
mod order;
mod split;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use decode::{DecodeError, decode, unfence};
pub use hint::{TargetHint, target_hint};

use crate::diagnostic::Diagnostic;
use crate::ir::{Dialect, Function};

/// Finds the functions in `text`, which comes from [`decode`]. `file` names it in diagnostics.
pub fn functions<'a>(file: &'a str, text: &'a str) -> Dump<'a> {
    let (entries, modules) = split::split(text);
    let mut diagnostics = Vec::new();
    // A module may hold only data or declarations.
    let is_module = || text.lines().any(|line| line.trim_start().starts_with("source_filename"));
    if entries.is_empty() && !is_module() {
        let message = "found no function: expected LLVM IR (`define`) or MIR (`name:` and `body:`)";
        diagnostics.push(Diagnostic::at(file, text, 0, message));
    }
    Dump { entries, diagnostics, file, text, modules }
}

/// The functions of one file, found but not yet read.
#[derive(Debug)]
pub struct Dump<'a> {
    /// In the order of the file.
    pub entries: Vec<Entry>,
    /// What is wrong with the file as a whole.
    pub diagnostics: Vec<Diagnostic>,
    file: &'a str,
    text: &'a str,
    modules: Vec<llvm::Module<'a>>,
}

/// Where a function is.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The symbol, without quotes or escapes.
    pub name: String,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// For MIR, the bytes that [`mir::syntax::parse`] reads. For LLVM IR, `None`.
    pub mir_body: Option<Range<usize>>,
    /// From the start of its first line to its end, or to somewhere before the next function.
    span: Range<usize>,
    /// The index of the module whose types, attributes and metadata it refers to.
    module: usize,
    /// The line of an earlier function of the same name.
    duplicate_of: Option<usize>,
    /// Whether a log says that it is too far through the back end to be optimized.
    has_left_ssa: bool,
}

impl Dump<'_> {
    /// The line on which a function starts.
    pub fn first_line(&self, entry: &Entry) -> &str {
        self.text[entry.span.start..].lines().next().unwrap_or_default()
    }

    /// The signature that the IR embedded in MIR gives a function, with its parameters' facts.
    pub fn interface(&self, name: &str, dialect: &dyn Dialect) -> Option<Function> {
        let mut modules = self.modules.iter();
        let function = modules
            .find_map(|module| llvm::interface(module.definition(name)?, module, dialect))?;
        Some(Function { name: name.to_owned(), ..function })
    }

    /// Reads the function `entries[index]`.
    pub fn parse(&self, index: usize, dialect: &dyn Dialect) -> Result<Function, Diagnostic> {
        let entry = &self.entries[index];
        let (module, start) = (&self.modules[entry.module], entry.span.start);
        let function = match (entry.duplicate_of, &entry.mir_body) {
            (Some(line), _) => {
                fault(start, format!("`{}` is already defined on line {line}", entry.name))
            }
            (_, Some(body)) => mir::function(self.text, entry, body.clone(), module, dialect),
            (_, None) => llvm::function(self.text, entry.span.clone(), module, dialect),
        };
        match function {
            Ok(function) => Ok(Function { name: entry.name.clone(), ..function }),
            Err(Fault { offset, message }) => {
                // Counting lines from the function's start keeps a file of faults linear.
                let (text, offset) = (&self.text[start..], offset.saturating_sub(start));
                Err(Diagnostic::at(self.file, text, offset, message).below(entry.line - 1))
            }
        }
    }
}

/// Why a function cannot be read, and the byte of the file to blame.
#[derive(Clone, Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

fn fault<T>(offset: usize, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { offset, message: message.into() })
}
