//! `satsel opt --emit mir`: the middle step of `compile` alone, which needs no LLVM.

use std::path::{Path, PathBuf};

use super::Report;
use crate::cli::arguments::Selection;
use crate::cli::console::{Console, counted};
use crate::cli::input::{self, Source};
use crate::cli::output::{self, Output};
use crate::cli::{Ending, Error, Result, batch};
use crate::llvm::{Function, Rewritten, is_wanted};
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
        let target = selection.target_for(file, &text)?;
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
            let pass = target.family.llc().last_pass;
            let advice =
                format!("make some with `llc -stop-after={pass}`, or use `satsel compile`");
            return Err(Error::new(format!("{file} is not MIR in its YAML form; {advice}")));
        }
        for index in 0..dump.entries.len() {
            dump.parse(index, splicer.machine()).map_err(Error::new)?;
        }
        let rewritten = Rewritten::new(splicer, &text, |it| is_wanted(&selection.functions, it));
        output::write(Some(destination), rewritten.text())?;
        let function =
            |(name, changes, notes): (String, _, _)| Function::new(file, &name, changes, notes);
        report.functions.extend(rewritten.into_changes().map(function));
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
