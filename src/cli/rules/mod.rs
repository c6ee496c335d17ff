//! `satsel rules`: commands about the rules themselves.

mod check;
mod learn;
mod list;
mod study;

pub use check::vet;

use super::console::Console;
use super::{Ending, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List every rule and searcher, with its group, targets, widths and source
    List(list::Listing),
    /// Show one rule, and try to prove it
    Show(list::Show),
    Check(check::Arguments),
    Learn(learn::Arguments),
    /// Count what each rule does over a set of dumps
    Stats(study::Dumps),
    /// Measure what is lost when each rule is switched off
    Ablate(study::Ablate),
    /// Count how often each rule matches what another made
    Interactions(study::Interactions),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Ending> {
        match self {
            Command::List(arguments) => arguments.run(),
            Command::Show(arguments) => arguments.run(),
            Command::Stats(dumps) => dumps.stats(console),
            Command::Ablate(arguments) => arguments.run(console),
            Command::Interactions(arguments) => arguments.run(console),
            Command::Check(arguments) => arguments.run(console),
            Command::Learn(arguments) => arguments.run(console),
        }
    }
}
