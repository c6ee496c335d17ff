//! `satsel completions` and `satsel man`, which describe the command line to other programs.

use std::path::PathBuf;

use super::ending::{Ending, Error, Result};
use super::output;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  satsel completions bash > ~/.local/share/bash-completion/completions/satsel")]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut root: clap::Command) -> Result<Ending> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut root, "satsel", &mut script);
        output::write(None, script).map(|()| Ending::Success)
    }
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel man | man -l -
  satsel man -o ~/.local/share/man/man1")]
pub struct Man {
    /// Write a page for every command into this directory instead
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self, root: clap::Command) -> Result<Ending> {
        let mut root = root.disable_help_subcommand(true);
        root.build();
        let mut commands = vec![&root];
        while let Some(command) = commands.pop() {
            let (man, mut page) = (clap_mangen::Man::new(command.clone()), Vec::new());
            man.render(&mut page).map_err(Error::new)?;
            let path = self.output.as_ref().map(|folder| folder.join(man.get_filename()));
            output::write(path.as_deref(), page)?;
            commands.extend(command.get_subcommands().filter(|_| path.is_some()));
        }
        Ok(Ending::Success)
    }
}
