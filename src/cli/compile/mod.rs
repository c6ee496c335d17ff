//! `satsel compile`: whole modules through llc, with its regions replaced by cheaper ones.

pub mod mir;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use super::arguments::{DumpFilter, Tuning};
use super::batch;
use super::console::{Console, counted};
use super::ending::{Ending, Error, Result};
use super::input::{self, DumpFile, ReadError};
use super::output::{self, OutputFile};
use crate::diagnostic::Diagnostic;
use crate::llvm::rewrite::MirRewriter;
use crate::llvm::{
    CompileError, CompileReport, CompiledFunction, CompiledModule, Compiler, FileType, Llc,
    Purpose, StoredCompileReport,
};
use crate::machine::target::{Target, Unusable};

/// Compile modules as `llc -O3` would, with cheaper instructions where they are found
///
/// llc selects instructions, satsel replaces those that it can better, and llc does the rest. A
/// function that comes out worse in any way gets plain llc's code.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel compile kernel.ll --target gfx950 -o kernel.s --report kernel.json
  clang -O2 -S -emit-llvm -o - x.c | satsel compile - -c -o x.o
  satsel compile modules/ --target aarch64 -o out/ -- -relocation-model=pic")]
pub struct CompileArguments {
    /// A file for the output, or a directory that mirrors the input
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write object files instead of assembly
    #[arg(short = 'c')]
    is_object: bool,
    /// Write a report of every function and loop, as JSON or, for a name in .html, as a page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    modules: ModuleArguments,
}

/// What to compile and how, for every command that runs llc.
#[derive(clap::Args)]
pub struct ModuleArguments {
    /// LLVM IR or bitcode: files, directories, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    selection: DumpFilter,
    /// The llc to run [default: llc-22 or llc on PATH]
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Pass MIR to llc as text, and do not build or load the plug-in
    #[arg(long)]
    no_plugin: bool,
    /// More arguments for llc
    #[arg(last = true, value_name = "LLC_ARGS")]
    llc_arguments: Vec<String>,
    #[command(flatten)]
    tuning: Tuning,
}

/// Why a file gives no output, though the others may.
#[derive(Debug, thiserror::Error)]
enum ModuleError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error(transparent)]
    Unusable(#[from] Unusable),
    #[error("{0}")]
    NotOneModule(Diagnostic),
    #[error("{0} is MIR; use `satsel opt --emit mir`")]
    IsMir(String),
    #[error("{0}: {1}")]
    NotCompiled(String, CompileError),
}

impl CompileArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let (started, sources) = (Instant::now(), self.modules.sources()?);
        let paths = self.destinations(&sources)?;
        output::refuse_overwriting(
            self.modules.paths(&sources),
            paths.iter().chain(&self.report).map(PathBuf::as_path),
        )?;
        let report_output =
            self.report.as_deref().map(|it| OutputFile::create(Some(it))).transpose()?;

        let mut report = CompileReport::of(StoredCompileReport::COMMAND);
        let mut refused = 0;
        let purpose =
            Purpose::Shipping(if self.is_object { FileType::Object } else { FileType::Assembly });
        let failures = self.modules.each(&sources, purpose, console, |index, _, compiled| {
            let errors: Vec<String> = compiled.functions.iter().filter_map(wrong_code).collect();
            report.functions.extend(compiled.functions);
            if errors.is_empty() {
                let output = OutputFile::create(Some(&paths[index]))?;
                let mut output = output.outliving_its_reader(self.report.is_some());
                return output.write(compiled.code).and_then(|()| output.finish());
            }
            let name = &sources[index].name;
            errors.iter().for_each(|error| console.error(format_args!("{name}: {error}")));
            refused += 1;
            Ok(())
        })?;
        report_output.map_or(Ok(()), |output| super::report::write_gains(&report, output))?;
        let functions = &report.functions;
        let improved = functions.iter().filter(|it| it.is_improved()).count();
        let before: u64 = functions.iter().map(|it| it.before.instructions).sum();
        let after: u64 = functions.iter().map(|it| it.after.instructions).sum();
        console.summary(format_args!(
            "{}: {improved} improved, {after} instructions for llc's {before} in {:.2} s",
            counted(functions.len(), "function"),
            started.elapsed().as_secs_f64()
        ));
        Ok(Ending::with_failures(failures + refused))
    }

    /// Where the output for each source goes.
    fn destinations(&self, sources: &[DumpFile]) -> Result<Vec<PathBuf>> {
        let extension = if self.is_object { "o" } else { "s" };
        let is_folder = |path: &&Path| output::is_folder(path, &self.modules.inputs, extension);
        Ok(match self.output.as_deref().filter(is_folder) {
            Some(folder) => output::mirror(sources, folder, extension),
            None if sources.len() > 1 => {
                return Err(Error::new("several modules need a directory for `-o`"));
            }
            None if self.is_object && self.output.is_none() => {
                return Err(Error::new("`-c` needs `-o`"));
            }
            None => vec![self.output.clone().unwrap_or_else(|| "-".into())],
        })
    }
}

impl ModuleArguments {
    pub fn sources(&self) -> Result<Vec<DumpFile>> {
        let sources = input::discover(&self.inputs)?;
        self.selection.require_functions(&sources).map(|()| sources)
    }

    /// All the files that are read.
    pub fn paths<'a>(&'a self, sources: &'a [DumpFile]) -> impl Iterator<Item = &'a Path> {
        sources.iter().map(|source| &*source.path).chain(self.tuning.paths())
    }

    /// The target of a source, and its module as llc is to read it.
    fn read(&self, source: &DumpFile) -> Result<(Target, String), ModuleError> {
        let text = source.text()?;
        let (dump, target) = self.selection.read(&source.name, &text)?;
        if dump.has_mir() {
            return Err(ModuleError::IsMir(source.name.clone()));
        }
        Ok((target, dump.module_text().map_err(ModuleError::NotOneModule)?))
    }

    /// The only functions to improve, unless there are none.
    pub fn wanted(&self) -> &[String] {
        &self.selection.functions
    }

    /// Hands each source's index, compiler and result to `deliver`, and returns how many failed. It
    /// is an error if all do.
    pub fn each(
        &self,
        sources: &[DumpFile],
        purpose: Purpose,
        console: &Console,
        mut deliver: impl FnMut(usize, &Rc<Compiler>, CompiledModule) -> Result<()>,
    ) -> Result<usize> {
        let mut compilers: Vec<(Target, Rc<Compiler>)> = Vec::new();
        let mut failures = 0;
        console.expect(sources.len());
        for (index, source @ DumpFile { name, .. }) in sources.iter().enumerate() {
            console.working_on(name);
            let read = self.read(source);
            if let Ok((target, _)) = read
                && compilers.iter().all(|known| known.0 != target)
            {
                compilers.push((target, Rc::new(self.compiler(target, purpose, console)?)));
            }
            let compiled = read.and_then(|(target, text)| {
                let compiler = compilers.iter().find(|known| known.0 == target);
                let compiler = &compiler.expect("it was just loaded").1;
                let compiled = compiler
                    .compile(self.wanted(), name, &text)
                    .map_err(|why| ModuleError::NotCompiled(name.clone(), why))?;
                Ok((compiler, compiled))
            });
            match compiled {
                Ok((compiler, compiled)) => {
                    if !compiled.warnings.is_empty() {
                        console.warning(format_args!("{name}: {}", compiled.warnings));
                    }
                    if let Some(why) = &compiled.fallback {
                        console.note(format_args!("{name} gets llc's own code: {why}"));
                    }
                    compiled.functions.iter().for_each(|function| tell(console, function));
                    deliver(index, compiler, compiled)?;
                }
                Err(error) if failures + 1 == sources.len() => return Err(Error::new(error)),
                Err(error) => {
                    failures += 1;
                    console.error(error);
                }
            }
            console.step();
        }
        Ok(failures)
    }

    fn compiler(&self, target: Target, purpose: Purpose, console: &Console) -> Result<Compiler> {
        let options = self.tuning.options()?;
        let llc =
            Llc::find(self.llc.as_deref(), target, self.selection.for_llc(), &self.llc_arguments)
                .map_err(Error::new)?;
        let optimizer = batch::load(target, &options, console)?;
        let tell = |why: &_| console.detail(format_args!("MIR goes to llc as text: {why}"));
        let plugin = (!self.no_plugin).then(|| llc.plugin().inspect_err(tell).ok()).flatten();
        Ok(Compiler::new(llc, plugin, optimizer, MirRewriter::new(target, options)?, purpose))
    }
}

fn write_report(report: &CompileReport, output: Option<OutputFile>) -> Result<()> {
    let Some(mut output) = output else { return Ok(()) };
    output.write_json(report)?;
    output.finish()
}

/// The error for a function whose code is shown to be wrong.
fn wrong_code(function: &CompiledFunction) -> Option<String> {
    let (name, how) = (&function.name, function.llc_differs.as_ref()?);
    Some(format!("nothing is written, because llc's code for `{name}` differs from the IR: {how}"))
}

fn tell(console: &Console, function: &CompiledFunction) {
    let CompiledFunction { file, name, before, after, fallback, notes, .. } = function;
    let (before, after) = (before.instructions, after.instructions);
    let fallback = fallback.iter().map(|why| format!("our changes are not used: {why}"));
    let notes: String = fallback.chain(notes.iter().cloned()).map(|it| format!("; {it}")).collect();
    console
        .detail(format_args!("{file}: `{name}`: {after} instructions for llc's {before}{notes}"));
}
