//! `satsel compile`: whole modules through llc, with its regions replaced by cheaper ones.

mod builds;
mod llc;
pub mod mir;
mod pipeline;
mod rewritten;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use serde::Serialize;

pub use pipeline::{Compiled, Compiler, Function, Origin, Scope};

use super::arguments::{Selection, Tuning};
use super::console::{Console, counted};
use super::input::{self, Source};
use super::output::{self, Output};
use super::{Ending, Error, Result, batch};
use crate::splice::Splicer;
use crate::{Level, Target};
use llc::Llc;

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
pub struct Arguments {
    /// A file for the output, or a directory that mirrors the input
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write object files instead of assembly
    #[arg(short = 'c')]
    is_object: bool,
    /// Write a JSON report of every function
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Try no other settings of llc for their own sake, as at -O1
    #[arg(long)]
    no_tuning: bool,
    #[command(flatten)]
    modules: Modules,
}

/// What to compile and how, for every command that runs llc.
#[derive(clap::Args)]
pub struct Modules {
    /// LLVM IR or bitcode: files, directories, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// The llc to run [default: llc-22 or llc on PATH]
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// More arguments for llc
    #[arg(last = true, value_name = "LLC_ARGS")]
    llc_arguments: Vec<String>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Default, Serialize)]
struct Report {
    functions: Vec<Function>,
}

impl Report {
    fn write(&self, output: Option<Output>) -> Result<()> {
        let Some(mut output) = output else { return Ok(()) };
        output.write_json(self)?;
        output.finish()
    }
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let (started, sources) = (Instant::now(), self.modules.sources()?);
        let paths = self.destinations(&sources)?;
        let inputs = sources.iter().map(|source| &*source.path).chain(self.modules.tuning.paths());
        output::refuse_overwriting(inputs, paths.iter().chain(&self.report).map(PathBuf::as_path))?;
        let report_output =
            self.report.as_deref().map(|it| Output::create(Some(it))).transpose()?;

        let mut report = Report::default();
        let failures =
            self.modules.each(&sources, !self.no_tuning, console, |index, _, compiled| {
                let Compiled { assembly, functions, llc, .. } = compiled;
                let bytes = if self.is_object { llc.assemble(&assembly)? } else { assembly.into() };
                report.functions.extend(functions);
                output::write(Some(&paths[index]), bytes)
            })?;
        report.write(report_output)?;
        let functions = &report.functions;
        let improved = functions.iter().filter(|it| it.code != Origin::Llc).count();
        let before: u64 = functions.iter().map(|it| it.before.instructions).sum();
        let after: u64 = functions.iter().map(|it| it.after.instructions).sum();
        console.summary(format_args!(
            "{}: {improved} improved, {after} instructions for llc's {before} in {:.2} s",
            counted(functions.len(), "function"),
            started.elapsed().as_secs_f64()
        ));
        Ok(Ending::with_failures(failures))
    }

    /// Where the output for each source goes.
    fn destinations(&self, sources: &[Source]) -> Result<Vec<PathBuf>> {
        let is_many = sources.len() > 1 || self.modules.inputs[0].is_dir();
        let is_folder = |path: &&Path| {
            is_many || path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator)
        };
        Ok(match self.output.as_deref().filter(is_folder) {
            Some(folder) => output::mirror(sources, folder, if self.is_object { "o" } else { "s" }),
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

impl Modules {
    pub fn sources(&self) -> Result<Vec<Source>> {
        input::discover(&self.inputs)
    }

    /// Hands each source's index, compiler and result to `deliver`, and returns how many failed. It
    /// is an error if all do.
    pub fn each(
        &self,
        sources: &[Source],
        may_tune: bool,
        console: &Console,
        mut deliver: impl FnMut(usize, &Rc<Compiler>, Compiled) -> Result<()>,
    ) -> Result<usize> {
        let mut compilers: Vec<(Target, Rc<Compiler>)> = Vec::new();
        let (mut failures, mut unseen) = (0, self.selection.functions.clone());
        let tunes = may_tune && self.tuning.level > Level::Quick;
        let scope = Scope { wanted: unseen.clone(), tunes, tries_whole: true };
        console.expect(sources.len());
        for (index, Source { path, name, .. }) in sources.iter().enumerate() {
            console.working_on(name);
            let read = input::unfenced_text(path).and_then(|text| {
                let target =
                    self.selection.target.map_or_else(|| batch::named_target(name, &text), Ok);
                Ok((target?, text))
            });
            if let Ok((target, _)) = read
                && compilers.iter().all(|known| known.0 != target)
            {
                compilers.push((target, Rc::new(self.compiler(target, console)?)));
            }
            let compiled = read.and_then(|(target, text)| {
                let compiler = compilers.iter().find(|known| known.0 == target);
                let compiler = &compiler.expect("it was just loaded").1;
                let compiled =
                    compiler.compile(&scope, name, &text).map_err(|it| format!("{name}: {it}"))?;
                Ok((compiler, compiled))
            });
            match compiled {
                Ok((compiler, compiled)) => {
                    for warning in &compiled.warnings {
                        console.warning(format_args!("{name}: {warning}"));
                    }
                    compiled.functions.iter().for_each(|function| tell(console, function));
                    unseen.retain(|wanted| compiled.functions.iter().all(|it| it.name != *wanted));
                    deliver(index, compiler, compiled)?;
                }
                Err(error) if failures + 1 == sources.len() => return Err(error.into()),
                Err(error) => {
                    failures += 1;
                    console.error(error);
                }
            }
            console.step();
        }
        for name in unseen {
            console.warning(format_args!("no function is named `{name}`"));
        }
        Ok(failures)
    }

    fn compiler(&self, target: Target, console: &Console) -> Result<Compiler> {
        let options = self.tuning.options()?;
        let llc = Llc::find(self.llc.as_deref(), target, &self.llc_arguments)?;
        let optimizer = batch::load(target, &options, console)?;
        Ok(Compiler { llc, optimizer, splicer: Splicer::new(target, options)? })
    }
}

fn tell(console: &Console, function: &Function) {
    let Function { file, name, before, after, fallback, llc_differs, notes, .. } = function;
    if let Some(how) = llc_differs {
        console.warning(format_args!("{file}: `{name}`: llc's code differs from the IR: {how}"));
    }
    let (before, after) = (before.instructions, after.instructions);
    let fallback = fallback.iter().map(|why| format!("our changes are not used: {why}"));
    let notes: String = fallback.chain(notes.iter().cloned()).map(|it| format!("; {it}")).collect();
    console
        .detail(format_args!("{file}: `{name}`: {after} instructions for llc's {before}{notes}"));
}
