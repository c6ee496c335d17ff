//! `satsel opt --emit mir`: the middle step of `compile` alone, which needs no LLVM.

use std::path::{Path, PathBuf};

use super::{Function, Report, pipeline};
use crate::cli::arguments::Selection;
use crate::cli::console::{Console, counted};
use crate::cli::input::{self, Source};
use crate::cli::output::{self, Output};
use crate::cli::{Ending, Error, Result, batch};
use crate::splice::{self, Splicer};
use crate::{Options, read};

/// Writes each source, rewritten, to the path beside it.
pub fn rewrite(
    files: &[(&Source, PathBuf)],
    selection: &Selection,
    options: &Options,
    report_path: Option<&Path>,
    console: &Console,
) -> Result<Ending> {
    let mut splicers: Vec<Splicer> = Vec::new();
    let mut report = Report::default();
    for (Source { path, name: file, .. }, destination) in files {
        let text = input::unfenced_text(path)?;
        let target = selection.target.map_or_else(|| batch::named_target(file, &text), Ok)?;
        if splicers.last().is_none_or(|last| last.machine().target != target) {
            batch::load(target, options, console)?;
            splicers.push(Splicer::new(target, options.clone())?);
        }
        let splicer = splicers.last().expect("one was just made");
        let (dump, documents) = (read::functions(file, &text), splice::documents(&text));
        if documents.iter().all(|(name, _)| name.is_none()) {
            let pass = target.family.llc().stop_after;
            let advice =
                format!("make some with `llc -stop-after={pass}`, or use `satsel compile`");
            return Err(Error::new(format!("{file} is not MIR in its YAML form; {advice}")));
        }
        for index in 0..dump.entries.len() {
            dump.parse(index, splicer.machine()).map_err(Error::new)?;
        }
        let mut edits = pipeline::rewrite(splicer, &documents, &selection.functions);
        let mut out = String::new();
        for (name, document) in documents {
            let Some((name, edit)) = name.and_then(|name| edits.remove_entry(name)) else {
                out += document;
                continue;
            };
            out += &edit.text;
            let (file, name, notes) = (file.clone(), name.to_owned(), edit.refusals);
            let function = Function { file, name, notes, ..Function::default() };
            report.functions.push(match edit.changes.is_empty() {
                true => function,
                false => pipeline::spliced(function, edit.changes),
            });
        }
        output::write(Some(destination), out)?;
    }
    if let Some(path) = report_path {
        let mut output = Output::create(Some(path))?;
        output.write_json(&report)?;
        output.finish()?;
    }
    let changes = || report.functions.iter().flat_map(|function| &function.changes);
    console.summary(format_args!(
        "{}: {} replaced, {} saved",
        counted(report.functions.len(), "function"),
        counted(changes().count(), "region"),
        counted(changes().map(|change| change.saved as usize).sum(), "instruction"),
    ));
    Ok(Ending::Success)
}
