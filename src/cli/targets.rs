//! `satsel targets`: the processors, with their cores and extensions.

use serde_json::{Value, json};

use super::ending::{Ending, Result};
use super::output::OutputFile;
use super::table::{self, TableFormat};
use crate::machine::target::Target;

/// List the processors, and what `--cpu` and `--features` take
#[derive(clap::Args)]
pub struct TargetsArguments {
    /// How to print the list
    #[arg(long, value_enum, default_value = "table")]
    format: TableFormat,
}

impl TargetsArguments {
    pub fn run(self) -> Result<Ending> {
        let row = |target: Target, cpu: &str, extensions: Target| -> [Value; 4] {
            let features = Vec::from_iter(extensions.extensions()).join(",");
            [json!(target.name()), json!(cpu), json!(target.costs().join(",")), json!(features)]
        };
        let mut rows = Vec::new();
        for target in Target::all() {
            rows.push(row(target, "", target.with_every_extension()));
            let mut names: Vec<_> = target.core_names().collect();
            names.sort_unstable();
            let cores =
                names.into_iter().flat_map(|name| Some((name, target.with_cpu(name).ok()?)));
            rows.extend(cores.map(|(name, core)| row(core, name, core)));
        }
        let mut output = OutputFile::create(None)?;
        output.write(table::render(self.format, ["target", "cpu", "costs", "features"], &rows))?;
        output.finish().map(|()| Ending::Success)
    }
}
