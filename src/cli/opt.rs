//! `satsel opt`: from dumps to assembly and a report.

use std::path::{Path, PathBuf};
use std::time::Instant;

use super::arguments::{DumpFilter, Shard, Tuning};
use super::batch::{Batch, File, Job};
use super::console::{Console, counted};
use super::ending::{Ending, Result};
use super::input::{self, DumpFile};
use super::output::{self, OutputFile};
use super::resume::{Journal, Record};
use super::{compile, emit, report};
use crate::digest::Digest;
use crate::machine::target::Target;
use crate::optimize::report::{FunctionReport, Status, Verdict};
use crate::optimize::text::Done;
use crate::optimize::{Options, Outcome, Verify};
use crate::solve::prove;
use crate::tools::report::OptReport;

/// The longest part of a file's name that is taken from a function's.
const NAME_CHARACTERS: usize = 100;

/// Find the cheapest instructions for each function
///
/// A straight-line function whose arguments and result are in registers becomes a complete
/// function. Any other becomes a listing of its regions, in comments.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel opt kernel.ll --target gfx950
  clang -O2 -S -emit-llvm f.c -o - | satsel opt - --target aarch64
  satsel opt dumps/ --emit llvm -o better/
  satsel opt dumps/ -o out/ --report out.json --resume
  satsel opt f.mir --target gfx950 --function main --rules mine.rules")]
pub struct OptArguments {
    /// LLVM IR, bitcode or MIR: files, directories, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    selection: DumpFilter,
    /// A file for the output, or a directory that mirrors the input
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to write
    #[arg(long, default_value = "assembly", conflicts_with_all = ["emit_smt", "resume"])]
    emit: Emit,
    /// Write a report of every function: JSON, or a page if the name ends in .html
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write each result's proof obligation as SMT-LIB, for another solver
    #[arg(long, value_name = "DIR", value_parser = output::folder)]
    emit_smt: Option<PathBuf>,
    /// Do only part I of N of the files
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Skip the files that an earlier run into the same directory finished
    #[arg(long, requires = "output")]
    resume: bool,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// Complete functions and listings
    Assembly,
    /// The LLVM IR that was read, with pure code of which llc will make something cheaper
    Llvm,
    /// The generic or selected MIR that was read, with its regions replaced where ours are cheaper
    Mir,
}

impl OptArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let options = self.tuning.options()?;
        let sources = input::discover(&self.inputs)?;
        let extension = match self.emit {
            Emit::Assembly => "s",
            Emit::Llvm => "ll",
            Emit::Mir => "mir",
        };
        let folder =
            self.output.as_deref().filter(|it| output::is_folder(it, &self.inputs, extension));
        if self.resume && folder.is_none() {
            return Err("`--resume` needs a directory for `-o`".into());
        }
        if self.emit_smt.is_some() && options.verify == Verify::Off {
            return Err("`--verify off` makes no obligations for `--emit-smt`".into());
        }
        let mirrored = folder.map(|folder| output::mirror(&sources, folder, extension));
        let joined = self.output.iter().filter(|_| folder.is_none());
        let outputs = mirrored.iter().flatten().chain(joined).chain(&self.report);
        let inputs = sources.iter().map(|source| &*source.path).chain(self.tuning.paths());
        output::refuse_overwriting(inputs, outputs.map(PathBuf::as_path))?;

        if self.emit != Emit::Assembly {
            let alone = || vec![self.output.clone().unwrap_or_else(|| "-".into())];
            return self.rewrite(&sources, mirrored.unwrap_or_else(alone), &options, console);
        }
        let report =
            self.report.as_deref().map(|path| OutputFile::create(Some(path))).transpose()?;
        let joined =
            folder.is_none().then(|| OutputFile::create(self.output.as_deref())).transpose()?;
        let has_other_outputs = report.is_some() || self.emit_smt.is_some();
        let mut run = OptRun {
            console,
            started: Instant::now(),
            joined: joined.map(|output| output.outliving_its_reader(has_other_outputs)),
            journal: folder.map(|_| self.settings(&options).map(Journal::new)).transpose()?,
            is_filtered: !self.selection.functions.is_empty(),
            report: report.is_some().then(OptReport::default),
            tally: Tally::default(),
        };
        let (mut pending, mut paths) = (Vec::new(), Vec::new());
        for (index, source) in sources.iter().enumerate() {
            let path = mirrored.as_ref().map(|paths| &*paths[index]);
            if self.shard.is_none_or(|shard| shard.holds(&source.relative))
                && !path.is_some_and(|path| self.resume && run.skip(source, path))
            {
                pending.push(source.clone());
                paths.push(path);
            }
        }
        if pending.len() < sources.len() {
            self.selection.require_functions(&sources)?;
        }
        let unread = self.optimize(&pending, &paths, &options, &mut run)?;
        run.finish(report, unread)
    }

    /// Writes each source again, in its own language, to the path at its index.
    fn rewrite(
        &self,
        sources: &[DumpFile],
        paths: Vec<PathBuf>,
        options: &Options,
        console: &Console,
    ) -> Result<Ending> {
        if paths.len() < sources.len() {
            return Err("several files need a directory for `-o`".into());
        }
        self.selection.require_functions(sources)?;
        let mut files: Vec<_> = sources.iter().zip(paths).collect();
        files.retain(|(source, _)| self.shard.is_none_or(|shard| shard.holds(&source.relative)));
        let report = self.report.as_deref();
        if self.emit == Emit::Mir {
            return compile::mir::rewrite(&files, &self.selection, options, report, console);
        }
        let (sources, paths): (Vec<_>, Vec<_>) =
            files.into_iter().map(|it| (it.0.clone(), it.1)).unzip();
        let batch = Batch::new(&sources, &self.selection, options, console);
        emit::rewrite(&Batch { is_part: self.shard.is_some(), ..batch }, &paths, report)
    }

    /// All but the input on which the results depend.
    fn settings(&self, options: &Options) -> Result<Digest> {
        let Options { level, objective, verify, assume_noundef, effort, .. } = *options;
        let Options { files, disabled, only, .. } = options;
        let built_in: Result<Vec<_>, _> = Target::all().map(Target::built_in_files).collect();
        let switches = (level as u8, objective as u8, verify as u8, assume_noundef, effort);
        Ok(Digest::of((
            &self.selection,
            &self.emit_smt,
            switches,
            built_in?,
            files,
            disabled,
            only,
        )))
    }

    fn optimize(
        &self,
        sources: &[DumpFile],
        paths: &[Option<&Path>],
        options: &Options,
        run: &mut OptRun,
    ) -> Result<usize> {
        let (selection, is_joined) = (&self.selection, run.joined.is_some());
        let is_part = self.shard.is_some() || run.tally.skipped > 0;
        let batch = Batch {
            sources,
            selection,
            options,
            console: run.console,
            is_joined,
            renames: true,
            is_part,
        };
        let work = |job: Job| {
            let mut outcome = job.optimizer.optimize(job.function);
            let target = job.optimizer.machine().target;
            let is_other = target.name() != job.file_target.name();
            outcome.report.target = is_other.then(|| target.to_string());
            let claims = &std::mem::take(&mut outcome.claims);
            let obligations = self.emit_smt.iter().flat_map(|folder| {
                let folder = folder.join(&sources[job.source].relative);
                claims.iter().enumerate().map(move |(region, claim)| {
                    let symbol = file_name(&job.function.name);
                    let name = format!("{}-{symbol}-{region}.smt2", job.position);
                    (folder.join(name), prove::smt(claim))
                })
            });
            (outcome, obligations.collect())
        };
        batch.run(work, |file| run.write(&sources[file.source], paths[file.source], file))
    }
}

/// A function's name as part of a file's.
fn file_name(symbol: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    symbol.chars().take(NAME_CHARACTERS).map(safe).collect()
}

/// The SMT-LIB scripts of one function, each with its file.
type Scripts = Vec<(PathBuf, String)>;

/// Where the results go, and what they have come to.
struct OptRun<'a> {
    console: &'a Console,
    started: Instant,
    joined: Option<OutputFile>,
    /// Present if each file has an output of its own.
    journal: Option<Journal>,
    /// Whether only some functions are wanted, so that a file may have none.
    is_filtered: bool,
    report: Option<OptReport>,
    tally: Tally,
}

impl OptRun<'_> {
    /// Takes an earlier run's word for a file, if that will do.
    fn skip(&mut self, source: &DumpFile, path: &Path) -> bool {
        let Some(part) = self.journal.as_ref().and_then(|it| it.finished(source, path)) else {
            return false;
        };
        part.functions.iter().for_each(|function| self.note(function));
        self.tally.skipped += 1;
        if let Some(report) = &mut self.report {
            report.append(part);
        }
        true
    }

    /// Writes one file's functions to `path`, or else to the joined output.
    fn write(
        &mut self,
        source: &DumpFile,
        path: Option<&Path>,
        file: File<(Outcome, Scripts)>,
    ) -> Result<()> {
        let mut part = OptReport::of_file(&source.name, file.target);
        let (mut text, mut others, mut counts) = (String::new(), Vec::new(), [0, 0]);
        for Done { name, result } in file.functions {
            let (result, obligations) = match result {
                Ok((outcome, obligations)) => (Ok(outcome), obligations),
                Err(failure) => (Err(failure), Vec::new()),
            };
            let Outcome { report, assembly, failure, .. } = Outcome::of(&source.name, name, result);
            if let Some(failure) = &failure {
                self.console.failure(&report.file, &report.name, failure);
            }
            self.note(&report);
            counts[usize::from(report.status == Status::Failed)] += 1;
            match &mut self.joined {
                Some(output) => output.write_beside(self.console, assembly)?,
                None => text += &assembly,
            }
            for (path, script) in obligations {
                output::write(Some(&path), &script)?;
                others.push((path.display().to_string(), Digest::of(script.as_bytes())));
            }
            if self.journal.is_some() || self.report.is_some() {
                part.functions.push(report);
            }
        }
        // A module of data alone has an empty output. Failure and filtering leave the old one.
        let [written, failed] = counts;
        let has_output = written > 0 || file.target.is_ok() && failed == 0 && !self.is_filtered;
        self.tally.has_output |= has_output;
        if let Some((path, journal)) = path.zip(self.journal.as_ref()).filter(|_| has_output) {
            output::write(Some(path), &text)?;
            if failed == 0 {
                let (key, output) = (journal.key(source, file.digest), Digest::of(text.as_bytes()));
                journal.record(path, &Record { key, output, others, report: &part })?;
            }
        }
        if let Some(report) = &mut self.report {
            report.append(part);
        }
        Ok(())
    }

    /// Counts a function, and describes it under `--verbose`.
    fn note(&mut self, report: &FunctionReport) {
        let FunctionReport { file, name, status, verdict, sequence, notes, .. } = report;
        self.tally.outcomes.push((*status, *verdict));
        self.tally.instructions += sequence.len();
        self.tally.unselected += report.unselected as usize;
        if self.console.is_verbose && *status != Status::Failed {
            let outcome = format!("{status:?}, {verdict:?}").to_lowercase();
            let size = counted(sequence.len(), "instruction");
            let mut notes: String = notes.iter().map(|note| format!("; {note}")).collect();
            notes.extend(report.egraph.limits.iter().map(|limit| format!("; reached the {limit}")));
            notes.extend(report.egraph.grown_by.iter().map(|rule| format!(", `{rule}` grew most")));
            self.console.detail(format_args!("{file}: `{name}`: {outcome}, {size}{notes}"));
        }
    }

    fn finish(self, report_output: Option<OutputFile>, unread: usize) -> Result<Ending> {
        self.joined.filter(|_| self.tally.has_output).map(OutputFile::finish).transpose()?;
        if let Some((report, output)) = self.report.zip(report_output) {
            report::write(report, output)?;
        }
        let seconds = self.started.elapsed().as_secs_f64();
        self.console.summary(format_args!("{} in {seconds:.2} s", self.tally.summary(unread)));
        Ok(Ending::with_failures(unread + self.tally.with_status(Status::Failed)))
    }
}

#[derive(Default)]
struct Tally {
    outcomes: Vec<(Status, Verdict)>,
    instructions: usize,
    /// The regions that got no instructions.
    unselected: usize,
    skipped: usize,
    has_output: bool,
}

impl Tally {
    fn with_status(&self, status: Status) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.0 == status).count()
    }

    fn summary(&self, unread: usize) -> String {
        let written = || self.outcomes.iter().filter(|outcome| outcome.0 != Status::Failed);
        let with_verdict = |verdict| written().filter(|outcome| outcome.1 == verdict).count();
        let counts = [
            (self.with_status(Status::Compiled), "compiled"),
            (self.with_status(Status::Listed), "listed"),
            (self.with_status(Status::Failed), "failed"),
            (with_verdict(Verdict::Proved), "proved"),
            (with_verdict(Verdict::Tested), "tested"),
            (with_verdict(Verdict::Unchecked), "unchecked"),
        ];
        let functions = counts.map(|(count, what)| (count, format!("{count} {what}")));
        let others = [
            (self.unselected, "region", "left out"),
            (unread, "file", "not read"),
            (self.skipped, "file", "done before"),
        ]
        .map(|(count, noun, what)| (count, format!("{} {what}", counted(count, noun))));
        let parts = functions.into_iter().chain(others).filter(|(count, _)| *count > 0);
        let mut parts: Vec<String> = parts.map(|(_, text)| text).collect();
        parts.push(counted(self.instructions, "instruction"));
        format!("{}: {}", counted(self.outcomes.len(), "function"), parts.join(", "))
    }
}
