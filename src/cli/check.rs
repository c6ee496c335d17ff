//! `satsel check`: whether someone else's assembly or IR does what the IR says.

use std::path::PathBuf;

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::arguments::{DumpFilter, rule_files};
use super::batch::{Batch, Job};
use super::console::{Console, counted, printable};
use super::ending::{Ending, Error, Result};
use super::input::{self, DumpFile};
use super::output::{self, OutputFile};
use crate::machine::target::Target;
use crate::optimize::Options;
use crate::optimize::text::Done;
use crate::read::{self, Dump, Language};
use crate::space::is_space;
use crate::tools::check::{self, AssemblyFile, CheckVerdict, Judgement, Versions};
use crate::tools::report::Header;

/// Prove that assembly without loops or calls, or rewritten IR, computes what the IR says
///
/// Each function is proved, tested, differs or is unsupported. A missing wait state and a
/// clobbered callee-saved register are differences too. Exits with 1 if any differs, or if none
/// could be compared.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  llc -O3 f.ll -o f.s && satsel check f.ll f.s --target aarch64
  satsel check before.ll after.ll --target gfx950")]
pub struct CheckArguments {
    /// The functions, as LLVM IR or bitcode
    #[arg(value_name = "IR")]
    input: PathBuf,
    /// Their assembly, with a label for each, or another version of their IR
    #[arg(value_name = "ASSEMBLY|IR")]
    second: PathBuf,
    #[command(flatten)]
    selection: DumpFilter,
    /// Write a JSON report of every function
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit with 1 unless every function is proved
    #[arg(long)]
    strict: bool,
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
        let inputs = rules().chain([&*self.input, &*self.second]);
        output::refuse_overwriting(inputs, self.report.as_deref())?;
        let sources = [DumpFile::file(&self.input)];
        let options = Options { files: rule_files(rules())?, ..Options::default() };
        let (name, text) = (input::name(&self.second), input::text(&self.second)?);
        let assembly = read::unfenced(&text, Language::Assembly);
        let (first_text, dumps);
        let versions = if is_ir(&text, &assembly) {
            first_text = sources[0].text()?;
            let first =
                self.selection.read_mixed(&sources[0].name, &first_text).map_err(Error::new)?;
            let mut second = read::functions(&name, &text);
            Target::choose(Some(first.1), &mut second).map_err(Error::new)?;
            dumps = (first.0, second);
            self.warn_of_new_functions(console, &dumps.0, &dumps.1);
            Some(Versions::new(&dumps.0, &dumps.1))
        } else {
            None
        };
        let listing = AssemblyFile::new(if versions.is_some() { String::new() } else { assembly });
        let report =
            self.report.as_deref().map(|path| OutputFile::create(Some(path))).transpose()?;
        let work = |job: Job| match &versions {
            Some(versions) => versions.check(job.optimizer.machine(), job.position),
            None => Ok(check::check(job.optimizer.machine(), job.function, &listing)),
        };
        let mut output = OutputFile::create(None)?.outliving_its_reader(true);
        let (mut functions, mut faults) = (Vec::new(), 0);
        Batch::new(&sources, &self.selection, &options, console).run(work, |file| {
            for Done { name, result } in file.functions {
                let result = result.and_then(|checked| Ok(checked?));
                let judgement = result.unwrap_or_else(|error| {
                    faults += 1;
                    Judgement::new(CheckVerdict::Unsupported, error.to_string())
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
            CheckVerdict::Proved,
            CheckVerdict::Tested,
            CheckVerdict::Differs,
            CheckVerdict::Unsupported,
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
        let unproved = if self.strict { tested + unsupported } else { faults };
        Ok(Ending::with_failures(differing + unproved))
    }

    fn warn_of_new_functions(&self, console: &Console, first: &Dump, second: &Dump) {
        let old: FxHashSet<&str> = first.entries.iter().map(|it| it.name.as_str()).collect();
        let mut new = second.entries.iter().filter(|it| !old.contains(it.name.as_str()));
        if let Some(function) = new.next().filter(|_| self.selection.functions.is_empty()) {
            let (count, name) = (counted(new.count() + 1, "function"), printable(&function.name));
            console.warning(format_args!("only {} has {count}, such as `{name}`", second.file));
        }
    }
}

/// Whether `text` is IR, and not `assembly` that quotes IR in comments or in a fence beside its own.
fn is_ir(text: &str, assembly: &str) -> bool {
    let defines = |text: &str| {
        text.lines().any(|line| line.trim_start_matches(is_space).starts_with("define"))
    };
    let functions = read::functions("", text).entries;
    let has_label = || functions.iter().any(|it| assembly.contains(&format!("{}:", it.name)));
    !functions.is_empty() && defines(text) && (defines(assembly) || !has_label())
}
