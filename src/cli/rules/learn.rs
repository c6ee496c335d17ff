//! `satsel rules learn`: from dumps to a file of rules.

use std::path::PathBuf;

use crate::cli::arguments::{DumpFilter, Tuning};
use crate::cli::batch::{Batch, Job};
use crate::cli::console::{Console, counted};
use crate::cli::ending::{Ending, Result};
use crate::cli::input;
use crate::cli::output::{self, OutputFile};
use crate::optimize::{Level, Options, Verify};
use crate::tools::learn::{self, Corpus};

/// Turn what -O3 finds in a set of dumps into rules for -O2
///
/// Each find is made as general as can be proved. A rule is kept if the dumps come out longer
/// without it, and the rules are ranked by how much. The dumps are searched whatever -O says.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel rules learn dumps/ --target aarch64 -o learned.rules --cache .satsel
  satsel opt f.ll --target aarch64 --rules learned.rules")]
pub struct LearnArguments {
    /// LLVM IR, bitcode or MIR: files, directories, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    selection: DumpFilter,
    /// A file for the rules
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

impl LearnArguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        // The batch only cuts the functions into regions.
        let options =
            Options { level: Level::Quick, verify: Verify::Off, ..self.tuning.options()? };
        let sources = input::discover(&self.inputs)?;
        let inputs = sources.iter().map(|source| &*source.path).chain(self.tuning.paths());
        output::refuse_overwriting(inputs, self.output.as_deref())?;
        let mut output = OutputFile::create(self.output.as_deref())?;

        let (mut target, mut corpus) = (None, Corpus::default());
        let work =
            |job: Job| (job.function.name.clone(), learn::windows_of(job.optimizer, job.function));
        let batch = Batch::new(&sources, &self.selection, &options, console);
        let ending = batch.each(work, |own, (name, windows)| {
            if target.get_or_insert(own).name() != own.name() {
                return Err("the dumps are for several targets; choose one with `--target`".into());
            }
            corpus.add(name, windows);
            Ok(())
        })?;
        let target = target.ok_or("there is no function to learn from")?;
        console.working_on("searching regions, and proving and ranking rules");
        let learned = learn::learn(target, &options, &corpus)?;
        output.write_beside(console, learned.to_string())?;
        output.finish()?;
        console.summary(format_args!(
            "{}: {}, {} proved, {} kept, {} saved at -O2",
            counted(corpus.functions.len(), "function"),
            counted(learned.finds, "find"),
            counted(learned.proved, "rule"),
            learned.rules.len(),
            counted(learned.saved.max(0) as usize, "instruction"),
        ));
        Ok(ending)
    }
}
