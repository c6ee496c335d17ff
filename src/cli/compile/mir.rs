//! `satsel opt --emit mir`: the middle step of `compile` alone, which needs no LLVM.

use std::path::{Path, PathBuf};

use super::write_report;
use crate::cli::arguments::DumpFilter;
use crate::cli::batch;
use crate::cli::console::{Console, counted};
use crate::cli::ending::{Ending, Result};
use crate::cli::input::DumpFile;
use crate::cli::output::OutputFile;
use crate::llvm::rewrite::MirRewriter;
use crate::llvm::{CompileReport, CompiledFunction, Rewritten, is_wanted};
use crate::machine::target::Target;
use crate::optimize::Options;
use crate::read;

/// Writes each source, rewritten, to the path beside it.
pub fn rewrite(
    files: &[(&DumpFile, PathBuf)],
    selection: &DumpFilter,
    options: &Options,
    report_path: Option<&Path>,
    console: &Console,
) -> Result<Ending> {
    let report_output = report_path.map(|path| OutputFile::create(Some(path))).transpose()?;
    let (mut latest, mut report, mut failures) =
        (None::<MirRewriter>, CompileReport::of("opt --emit mir"), 0);
    for (source, destination) in files {
        let read = read(source, selection);
        if let Ok((target, _)) = read
            && latest.as_ref().is_none_or(|rewriter| rewriter.machine().target != target)
        {
            // This checks the switches and the user's rules, as `opt` does.
            batch::load(target, options, console)?;
            latest = Some(MirRewriter::new(target, options.clone())?);
        }
        let rewritten = read.and_then(|(_, text)| {
            let rewriter = latest.as_ref().expect("it was just loaded");
            let dump = read::functions(&source.name, &text);
            for index in 0..dump.entries.len() {
                dump.parse(index, rewriter.machine()).map_err(|error| error.to_string())?;
            }
            Ok(Rewritten::new(rewriter, &text, |name| is_wanted(&selection.functions, name)))
        });
        match rewritten {
            Ok(rewritten) => {
                let output = OutputFile::create(Some(destination))?;
                let mut output = output.outliving_its_reader(report_path.is_some());
                output.write(rewritten.text()).and_then(|()| output.finish())?;
                report.functions.extend(rewritten.into_changes().map(|(name, changes, notes)| {
                    CompiledFunction::new(&source.name, &name, changes, notes)
                }));
            }
            Err(error) if failures + 1 == files.len() => return Err(error.into()),
            Err(error) => {
                failures += 1;
                console.error(error);
            }
        }
    }
    write_report(&report, report_output)?;
    let changes = || report.functions.iter().flat_map(|function| &function.changes);
    console.summary(format_args!(
        "{}: {} replaced, {} saved",
        counted(report.functions.len(), "function"),
        counted(changes().count(), "region"),
        counted(changes().map(|change| change.saved as usize).sum(), "instruction"),
    ));
    Ok(Ending::with_failures(failures))
}

/// The target of a source, and its YAML documents.
fn read(source: &DumpFile, selection: &DumpFilter) -> Result<(Target, String), String> {
    let (file, text) = (&source.name, source.text().map_err(|error| error.to_string())?);
    let (dump, target) = selection.read(file, &text).map_err(|error| error.to_string())?;
    // To YAML, every kind of line end is the same.
    let text = dump.module_text().map_err(|error| error.to_string())?.replace("\r\n", "\n");
    let text = text.replace('\r', "\n");
    if !dump.is_mir_file() {
        let pass = target.family.backend().last_pass;
        let advice = format!("make some with `llc -stop-after={pass}`, or use `satsel compile`");
        return Err(format!("{file} is not MIR in its YAML form; {advice}"));
    }
    Ok((target, text))
}
