//! `satsel opt --emit mir`: the middle step of `compile` alone, which needs no LLVM.

use std::path::{Path, PathBuf};

use super::rewritten::Rewritten;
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
    let mut latest: Option<Splicer> = None;
    let mut report = Report::default();
    for (Source { path, name: file, .. }, destination) in files {
        let text = input::unfenced_text(path)?;
        let target = selection.target.map_or_else(|| batch::named_target(file, &text), Ok)?;
        let splicer = &*match &mut latest {
            Some(splicer) if splicer.machine().target == target => splicer,
            other => {
                // This checks the switches and the user's rules, as `opt` does.
                batch::load(target, options, console)?;
                other.insert(Splicer::new(target, options.clone())?)
            }
        };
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
        let mut rewritten = Rewritten::new(splicer, &text, &selection.functions);
        let mut refusals = rewritten.take_refusals();
        for name in rewritten.names() {
            let notes = refusals.remove(name).unwrap_or_default();
            let function = Function {
                file: file.clone(),
                name: name.to_owned(),
                notes,
                ..Function::default()
            };
            report.functions.push(match rewritten.changes(name) {
                [] => function,
                changes => pipeline::spliced(function, changes.to_vec()),
            });
        }
        output::write(Some(destination), rewritten.text())?;
    }
    report.write(report_path.map(|path| Output::create(Some(path))).transpose()?)?;
    let changes = || report.functions.iter().flat_map(|function| &function.changes);
    console.summary(format_args!(
        "{}: {} replaced, {} saved",
        counted(report.functions.len(), "function"),
        counted(changes().count(), "region"),
        counted(changes().map(|change| change.saved as usize).sum(), "instruction"),
    ));
    Ok(Ending::Success)
}
