//! The contents of an LLVM bug report for each shape of win.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::slices::slices;
use super::wins::{Win, WinGroup, Wins, tidy_instructions};
use crate::llvm::assembly;
use crate::llvm::tool::ToolError;

/// The text of each of [`BugReport::FILES`].
pub struct BugReport([String; BugReport::FILES.len()]);

/// Why a win gives no bug report.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Extract(#[from] ToolError),
    /// An argument of llc cannot be written in a shell command.
    #[error(transparent)]
    Quote(#[from] shlex::QuoteError),
}

impl BugReport {
    pub const FILES: [&str; 6] =
        ["test.ll", "input.ll", "command.txt", "current.s", "expected.s", "rules.txt"];

    /// Each file's name and text.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, &String)> {
        BugReport::FILES.into_iter().zip(&self.0)
    }
}

/// A bug report for each group, from the smallest function that is found to show its shape.
pub fn bug_reports(groups: &[WinGroup]) -> Result<Vec<BugReport>, ExportError> {
    let mut reduced = FxHashMap::default();
    let of_group = |WinGroup { shape, example, .. }: &WinGroup| {
        let key = (Rc::as_ptr(&example.place.0), example.place.1);
        let smaller = reduced.entry(key).or_insert_with(|| wins_of_slices(example));
        bug_report(smaller.as_ref().and_then(|wins| wins.example(shape)).unwrap_or(example))
    };
    groups.iter().map(of_group).collect()
}

/// The wins in the slices of a win's function, which are all compiled as one module.
fn wins_of_slices(win: &Win) -> Option<Wins> {
    let module = &win.place.0;
    let has_uniform_bank =
        win.compiler.optimizer.machine().table().banks.iter().any(|bank| bank.is_uniform);
    let attributes: &[&str] = if has_uniform_bank { &["", "inreg"] } else { &[""] };
    let text = slices(&module.llc.extract(&module.text, &win.name).ok()?, attributes);
    let compiled = win.compiler.compile(&[], "", &text);
    let mut wins = Wins::default();
    wins.add(&win.compiler, compiled.ok()?, win.whole.as_ref().map(|_| &[][..]));
    Some(wins)
}

fn bug_report(win: &Win) -> Result<BugReport, ExportError> {
    let (module, index) = &win.place;
    let input = module.llc.extract(&module.text, &win.name)?;
    let arguments = module.llc.arguments();
    let arguments = shlex::try_join(arguments.iter().map(String::as_str))?;
    let [current, spliced] = &module.functions[*index].codes;
    let expected = win.whole.as_ref().unwrap_or(spliced);
    // To lit, `%` starts a substitution, and `END.` ends the commands.
    let mut test =
        format!("; RUN: llc {} < %s | FileCheck %s\n; END.\n\n", arguments.replace('%', "%%"));
    let check = |directive: &str, text: &str| {
        let has_pattern = text.contains("{{") || text.contains("[[");
        format!("; {directive}{}: {text}\n", if has_pattern { "{LITERAL}" } else { "" })
    };
    test.extend(assembly::label(expected).map(|label| check("CHECK-LABEL", label)));
    // Labels are numbered by the function's place in its module, so they cannot be checked.
    test.extend(
        tidy_instructions(expected).filter(|it| !it.contains(".L")).map(|it| check("CHECK", &it)),
    );
    Ok(BugReport([
        format!("{test}\n{input}"),
        input,
        format!("llc {arguments} input.ll -o current.s\n"),
        current.clone(),
        expected.clone(),
        win.rules.iter().flat_map(|rule| [rule, "\n"]).collect(),
    ]))
}
