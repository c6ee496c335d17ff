//! `satsel opt --emit mir`, which needs no LLVM. For selected MIR it is the middle step of `compile`,
//! and generic MIR is rewritten as IR is.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::write_report;
use crate::cli::arguments::DumpFilter;
use crate::cli::batch;
use crate::cli::console::{Console, counted};
use crate::cli::ending::{Ending, Result};
use crate::cli::input::DumpFile;
use crate::cli::output::OutputFile;
use crate::contain::contain;
use crate::llvm::rewrite::MirRewriter;
use crate::llvm::writeback::{self, FragmentSolver, RewrittenFunction};
use crate::llvm::{CompileReport, CompiledFunction, Rewritten, is_wanted};
use crate::machine::target::Target;
use crate::optimize::{Failure, Options};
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
        (None::<MirRewriters>, CompileReport::of("opt --emit mir"), 0);
    for (source, destination) in files {
        let read = read(source, selection);
        if let Ok((target, _)) = read
            && latest.as_ref().is_none_or(|it| it.selected.machine().target != target)
        {
            let optimizer = batch::load(target, options, console)?;
            let generic = FragmentSolver::for_generic_mir(&optimizer);
            latest = Some(MirRewriters {
                generic,
                selected: MirRewriter::new(target, options.clone())?,
            });
        }
        let rewritten = read.and_then(|(_, text)| {
            let rewriters = latest.as_ref().expect("they were just loaded");
            rewriters.rewrite(&source.name, &text, &selection.functions)
        });
        match rewritten {
            Ok((text, functions)) => {
                let output = OutputFile::create(Some(destination))?;
                let mut output = output.outliving_its_reader(report_path.is_some());
                output.write(text).and_then(|()| output.finish())?;
                for CompiledFunction { file, name, notes, .. } in &functions {
                    notes
                        .iter()
                        .for_each(|note| console.detail(format_args!("{file}: `{name}`: {note}")));
                }
                report.functions.extend(functions);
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

/// What rewrites the functions of one target.
struct MirRewriters {
    generic: FragmentSolver,
    selected: MirRewriter,
}

impl MirRewriters {
    /// The new text of a file, and the report of each `wanted` function.
    fn rewrite(
        &self,
        file: &str,
        text: &str,
        wanted: &[String],
    ) -> Result<(String, Vec<CompiledFunction>), String> {
        let dump = read::functions(file, text);
        let (mut generic, mut selected) = (Vec::new(), FxHashSet::default());
        for (position, entry) in dump.entries.iter().enumerate() {
            dump.parse(position, self.selected.machine()).map_err(|error| error.to_string())?;
            match is_wanted(wanted, &entry.name) {
                true if dump.is_generic(position) => generic.push(position),
                true => _ = selected.insert(&*entry.name),
                false => {}
            }
        }
        let rewrite = |&position: &usize| {
            let function = contain(|| writeback::rewrite_function(&self.generic, &dump, position));
            let function = function.map_err(Failure::Panicked).and_then(|it| Ok(it?));
            function.unwrap_or_else(|failure| RewrittenFunction {
                notes: vec![failure.to_string()],
                ..Default::default()
            })
        };
        let functions: Vec<_> = generic.par_iter().map(rewrite).collect();
        let mut text = writeback::with_functions(&dump, generic.iter().copied().zip(&functions));
        let report = |(&position, function): (&usize, RewrittenFunction)| {
            CompiledFunction::new(
                file,
                &dump.entries[position].name,
                function.changes,
                function.notes,
            )
        };
        let mut reports: Vec<_> = generic.iter().zip(functions).map(report).collect();
        if !selected.is_empty() {
            let rewritten = Rewritten::new(&self.selected, &text, |name| selected.contains(name));
            text = rewritten.text(&text);
            reports.extend(
                rewritten.into_changes().map(|(name, changes, notes)| {
                    CompiledFunction::new(file, &name, changes, notes)
                }),
            );
        }
        Ok((text, reports))
    }
}

/// The target of a source, and its YAML documents. A file of generic MIR keeps all its bytes.
fn read(source: &DumpFile, selection: &DumpFilter) -> Result<(Target, String), String> {
    let (file, text) = (&source.name, source.text().map_err(|error| error.to_string())?);
    let (dump, target) = selection.read(file, &text).map_err(|error| error.to_string())?;
    // To YAML, every kind of line end is the same.
    let documents = dump.module_text().map_err(|error| error.to_string())?;
    let documents = documents.replace("\r\n", "\n").replace('\r', "\n");
    if !dump.is_mir_file() {
        let pass = target.family.backend().last_pass;
        let advice = format!("make some with `llc -stop-after={pass}`, or use `satsel compile`");
        return Err(format!("{file} is not MIR in its YAML form; {advice}"));
    }
    let is_generic = (0..dump.entries.len()).any(|position| dump.is_generic(position));
    Ok((target, if is_generic { dump.text.to_owned() } else { documents }))
}
