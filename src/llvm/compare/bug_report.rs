//! The contents of an LLVM bug report for each group of wins.

use super::reduce::reduce;
use super::wins::{Win, WinGroup, tidy_instructions};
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

/// A bug report for each group, from the smallest function that is found to show its win.
pub fn bug_reports(groups: &[WinGroup]) -> Result<Vec<BugReport>, ExportError> {
    let wins = groups.iter().zip(reduce(groups)?);
    wins.map(|(group, reduced)| bug_report(reduced.as_ref().unwrap_or(&group.example))).collect()
}

fn bug_report(win: &Win) -> Result<BugReport, ExportError> {
    let (module, index) = &win.place;
    let input = module.llc.extract(&module.text, &[&win.name])?;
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
