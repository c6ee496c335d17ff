//! `satsel rules`: commands about the rules themselves.

mod check;
mod list;

pub use check::vet;

use super::console::Console;
use super::{Ending, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    List(list::Arguments),
    Check(check::Arguments),
}

impl Command {
    pub fn run(self, console: &Console) -> Result<Ending> {
        match self {
            Command::List(arguments) => arguments.run(),
            Command::Check(arguments) => arguments.run(console),
        }
    }
}
