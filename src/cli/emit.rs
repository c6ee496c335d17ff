//! `satsel opt --emit llvm`: each dump again, with cheaper pure code.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::batch::{Batch, File, Job};
use super::console::{Console, counted};
use super::ending::{Ending, Result};
use super::output::OutputFile;
use crate::llvm::writeback::{self, FragmentSolver, RewrittenFunction};
use crate::llvm::{CodeOrigin, CompileReport, CompiledFunction};
use crate::memo::Memo;
use crate::optimize::Failure;
use crate::optimize::report::Verdict;
use crate::optimize::text::Done;

/// Writes each source of the batch to the path at its index. A function that cannot be read is an
/// error, and is written as it was.
pub fn rewrite(batch: &Batch, paths: &[PathBuf], report_path: Option<&Path>) -> Result<Ending> {
    let (started, console) = (Instant::now(), batch.console);
    let report_output = report_path.map(|path| OutputFile::create(Some(path))).transpose()?;
    let solvers = Memo::default();
    let work = |Job { optimizer, dump, position, .. }: Job| {
        let target = optimizer.machine().target;
        let solver = solvers.get(target, || Arc::new(FragmentSolver::new(optimizer)));
        writeback::rewrite_function(&solver, dump, position).map(|function| (position, function))
    };
    let (mut report, mut failures) = (CompileReport::of("opt --emit llvm"), 0);
    let unread = batch.run(work, |File { source, dump, functions, .. }| {
        let (file, Some(dump)) = (&batch.sources[source].name, dump) else { return Ok(()) };
        if dump.has_mir() {
            failures += 1;
            console.error(format_args!("{file} is MIR; use `--emit mir`"));
            return Ok(());
        }
        let mut rewritten: Vec<(usize, RewrittenFunction)> = Vec::new();
        for Done { name, result } in functions {
            match result.and_then(|it| it.map_err(Failure::from)) {
                Ok((position, mut function)) => {
                    let (changes, notes) = (
                        std::mem::take(&mut function.changes),
                        std::mem::take(&mut function.notes),
                    );
                    report.functions.push(CompiledFunction::of_ir(file, &name, changes, notes));
                    report.functions.last().into_iter().for_each(|it| tell(console, it));
                    rewritten.push((position, function));
                }
                Err(failure) => {
                    failures += 1;
                    console.failure(file, &name, &failure);
                }
            }
        }
        let output = OutputFile::create(Some(&paths[source]))?;
        let mut output = output.outliving_its_reader(report_path.is_some());
        output.write(writeback::with_functions(dump, rewritten.iter().map(|it| (it.0, &it.1))))?;
        output.finish()
    })?;
    if let Some(mut output) = report_output {
        output.write_json(&report)?;
        output.finish()?;
    }
    console.summary(format_args!(
        "{} in {:.2} s",
        summary(&report),
        started.elapsed().as_secs_f64()
    ));
    Ok(Ending::with_failures(unread + failures))
}

fn tell(console: &Console, CompiledFunction { file, name, changes, notes, .. }: &CompiledFunction) {
    let notes: String = notes.iter().map(|note| format!("; {note}")).collect();
    console.detail(format_args!("{file}: `{name}`: {}{notes}", counted(changes.len(), "change")));
}

fn summary(report: &CompileReport) -> String {
    let changes = || report.functions.iter().flat_map(|function| &function.changes);
    let counts = [Verdict::Proved, Verdict::Tested, Verdict::Unchecked]
        .map(|verdict| (changes().filter(|it| it.verdict == verdict).count(), verdict));
    let counts =
        counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!(", {count} {word}"));
    format!(
        "{}: {} rewritten, {}{}, about {} saved",
        counted(report.functions.len(), "function"),
        report.functions.iter().filter(|it| it.code != CodeOrigin::Llc).count(),
        counted(changes().count(), "change"),
        counts.collect::<String>(),
        counted(changes().map(|change| change.saved as usize).sum(), "instruction"),
    )
}
