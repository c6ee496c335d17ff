//! `satsel rules`: commands about the rules themselves.

mod check;
mod gaps;
mod learn;
mod list;
mod study;

use super::console::Console;
use crate::cli::ending::{Ending, Result};

#[derive(clap::Subcommand)]
pub enum RulesCommand {
    /// List every rule and searcher, with its group, targets, widths and source
    List(list::ListArguments),
    /// Show one rule, and try to prove it
    Show(list::Show),
    Check(check::RulesCheckArguments),
    Learn(learn::LearnArguments),
    Gaps(gaps::GapsArguments),
    /// Count what each rule does over a set of dumps
    Stats(study::Dumps),
    /// Measure what is lost when each rule is switched off
    Ablate(study::Ablate),
    /// Count how often each rule matches what another made
    Interactions(study::Interactions),
}

impl RulesCommand {
    pub fn run(self, console: &Console) -> Result<Ending> {
        match self {
            RulesCommand::List(arguments) => arguments.run(),
            RulesCommand::Show(arguments) => arguments.run(),
            RulesCommand::Stats(dumps) => dumps.stats(console),
            RulesCommand::Ablate(arguments) => arguments.run(console),
            RulesCommand::Interactions(arguments) => arguments.run(console),
            RulesCommand::Check(arguments) => arguments.run(console),
            RulesCommand::Gaps(arguments) => arguments.run(console),
            RulesCommand::Learn(arguments) => arguments.run(console),
        }
    }
}
