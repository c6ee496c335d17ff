//! `satsel check`: whether someone else's assembly does what the IR says.

use std::path::PathBuf;

use serde::Serialize;

use super::arguments::{DumpFilter, rule_files};
use super::batch::{Batch, Job};
use super::console::{Console, counted, printable};
use super::ending::{Ending, Result};
use super::input::{self, DumpFile};
use super::output::{self, OutputFile};
use crate::optimize::Options;
use crate::optimize::text::Done;
use crate::read::{self, Language};
use crate::tools::check::{self, AssemblyFile, AssemblyVerdict, Judgement};
use crate::tools::report::Header;

/// Prove that straight-line assembly computes what the IR says
///
/// Each function is proved, tested, differs or is unsupported. A missing wait state and a
/// clobbered callee-saved register are differences too. Exits with 1 if any differs, or if none
/// could be compared.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  llc -O3 f.ll -o f.s && satsel check f.ll f.s --target aarch64")]
pub struct CheckArguments {
    /// The functions, as LLVM IR or bitcode
    #[arg(value_name = "IR")]
    input: PathBuf,
    /// Their assembly, with a label for each
    assembly: PathBuf,
    #[command(flatten)]
    selection: DumpFilter,
    /// Write a JSON report of every function
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Add the instructions that this file describes (repeatable)
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

#[derive(Serialize)]
struct CheckReport<'a> {
    #[serde(flatten)]
    header: Header,
    functions: Vec<CheckedFunction<'a>>,
}

#[derive(Serialize)]
struct CheckedFunction<'a> {
    file: &'a str,
    name: String,
    #[serde(flatten)]
    judgement: Judgement,
}

impl CheckArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let rules = || self.rules.iter().map(PathBuf::as_path);
        let inputs = rules().chain([&*self.input, &*self.assembly]);
        output::refuse_overwriting(inputs, self.report.as_deref())?;
        let sources = [DumpFile::file(&self.input)];
        let options = Options { files: rule_files(rules())?, ..Options::default() };
        let listing =
            AssemblyFile::new(read::unfenced(&input::text(&self.assembly)?, Language::Assembly));
        let report =
            self.report.as_deref().map(|path| OutputFile::create(Some(path))).transpose()?;
        let work = |job: Job| check::check(job.optimizer.machine(), job.function, &listing);
        let mut output = OutputFile::create(None)?.outliving_its_reader(true);
        let (mut functions, mut faults) = (Vec::new(), 0);
        Batch::new(&sources, &self.selection, &options, console).run(work, |file| {
            for Done { name, result } in file.functions {
                let judgement = result.unwrap_or_else(|error| {
                    faults += 1;
                    Judgement::new(AssemblyVerdict::Unsupported, error.to_string())
                });
                let verdict = format!("{:?}", judgement.verdict).to_lowercase();
                let reason =
                    judgement.reason.iter().map(|reason| format!(": {}", printable(reason)));
                let line =
                    format!("{}: {verdict}{}\n", printable(&name), reason.collect::<String>());
                output.write_beside(console, line)?;
                functions.push(CheckedFunction { file: &sources[0].name, name, judgement });
            }
            Ok(())
        })?;
        let count = |verdict| functions.iter().filter(|it| it.judgement.verdict == verdict).count();
        let [proved, tested, differing, unsupported] = [
            AssemblyVerdict::Proved,
            AssemblyVerdict::Tested,
            AssemblyVerdict::Differs,
            AssemblyVerdict::Unsupported,
        ]
        .map(count);
        let all = counted(functions.len(), "function");
        if let Some(mut output) = report {
            output.write_json(&CheckReport { header: Header::of("check"), functions })?;
            output.finish()?;
        }
        console.summary(format_args!(
            "{all}: {proved} proved, {tested} tested, {differing} differing, \
             {unsupported} unsupported"
        ));
        if proved + tested + differing == 0 {
            console.error("no function could be compared");
            return Ok(Ending::SomeFailed);
        }
        Ok(Ending::with_failures(differing + faults))
    }
}
