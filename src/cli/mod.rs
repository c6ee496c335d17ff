//! The command line: arguments, files, threads and messages.
//!
//! Each command has a file with its arguments and its `run`. Those that work on dumps share the
//! argument groups in `arguments` and the driver in `batch`. `docs/commands.md` is the manual.

mod arguments;
mod batch;
mod check;
mod compare;
mod compile;
mod console;
mod diff;
mod egraph;
mod emit;
mod ending;
mod explain;
mod input;
mod logging;
mod manual;
mod opt;
mod output;
mod plugin;
mod report;
mod resume;
mod rules;
mod table;
mod targets;
mod workers;

use std::num::NonZeroU16;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use console::Console;
use ending::{Ending, Error, Result};

/// The stack of a worker thread: what the main thread has, since it does the work under `-j 1`.
const STACK_BYTES: usize = 8 << 20;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let Cli { command, jobs, quiet, verbose } = Cli::parse();
    logging::start(verbose);
    let console = Console::new(quiet, verbose > 0);
    match start_threads(jobs).and_then(|()| command.run(&console)) {
        Ok(Ending::Success) | Err(Error::ClosedPipe) => ExitCode::SUCCESS,
        Ok(Ending::SomeFailed) => ExitCode::from(1),
        Err(Error::Fatal(messages)) => {
            messages.iter().for_each(|message| console.error(message));
            ExitCode::from(2)
        }
    }
}

/// Finds the cheapest gfx950 or AArch64 instructions for LLVM IR and MIR, and proves them right.
#[derive(Parser)]
#[command(name = "satsel", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", help_heading = "General")]
    jobs: Option<NonZeroU16>,
    /// Print only errors to standard error
    #[arg(short, long, global = true, conflicts_with = "verbose", help_heading = "General")]
    quiet: bool,
    /// Print a line for each function or rule; twice, log decisions too; three times, every step
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "General")]
    verbose: u8,
}

const EXAMPLES: &str = "\
Examples:
  satsel opt kernel.ll --target gfx950
  satsel opt dumps/ --target aarch64 -o out/ --report out.json
  satsel check f.ll f.s --target gfx950
  satsel rules check mine.rules

Exit status: 0 if all went well, 1 if some function or rule failed, 2 if nothing could be done.";

#[derive(Subcommand)]
enum Command {
    Opt(opt::OptArguments),
    Compile(compile::CompileArguments),
    Compare(compare::CompareArguments),
    Plugin(plugin::PluginArguments),
    #[command(hide = true)]
    Serve(plugin::ServeArguments),
    Check(check::CheckArguments),
    Explain(explain::ExplainArguments),
    Egraph(egraph::EgraphArguments),
    /// List, check and study rewrite rules
    #[command(subcommand)]
    Rules(rules::RulesCommand),
    Report(report::ReportArguments),
    Diff(diff::DiffArguments),
    Targets(targets::TargetsArguments),
    Completions(manual::Completions),
    Man(manual::Man),
}

impl Command {
    fn run(self, console: &Console) -> Result<Ending> {
        match self {
            Command::Opt(arguments) => arguments.run(console),
            Command::Compile(arguments) => arguments.run(console),
            Command::Compare(arguments) => arguments.run(console),
            Command::Plugin(arguments) => arguments.run(),
            Command::Serve(arguments) => arguments.run(console),
            Command::Check(arguments) => arguments.run(console),
            Command::Explain(arguments) => arguments.run(console),
            Command::Egraph(arguments) => arguments.run(console),
            Command::Rules(command) => command.run(console),
            Command::Report(arguments) => arguments.run(console),
            Command::Diff(arguments) => arguments.run(),
            Command::Targets(arguments) => arguments.run(),
            Command::Completions(arguments) => arguments.run(Cli::command()),
            Command::Man(arguments) => arguments.run(Cli::command()),
        }
    }
}

fn start_threads(jobs: Option<NonZeroU16>) -> Result<()> {
    let count = jobs.map_or(0, |jobs| jobs.get().into());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES);
    pool.build_global().map_err(|error| Error::new(format!("cannot start threads: {error}")))
}
