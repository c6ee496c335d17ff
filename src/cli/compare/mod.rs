//! `satsel compare`: what llc misses, grouped by shape and ranked by what it would save.

mod export;
mod slices;
mod wins;

use std::fmt::Write;
use std::path::PathBuf;

use serde::Serialize;

use super::compile::Modules;
use super::console::{Console, counted, printable};
use super::ending::{Ending, Result};
use super::output;
use crate::tools::report::Header;
use wins::{Group, Wins};

/// Show where satsel's code is shorter than llc's
///
/// Wins of the same shape are grouped, and the groups that save most come first.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  satsel compare kernel.ll --target gfx950
  satsel compare dumps/ --target aarch64 --format markdown --export reports/")]
pub struct Arguments {
    /// How to show the wins
    #[arg(long, default_value = "table")]
    format: Format,
    /// Write what an LLVM bug report needs for each shape into this directory
    #[arg(long, value_name = "DIR", value_parser = output::folder)]
    export: Option<PathBuf>,
    #[command(flatten)]
    modules: Modules,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Markdown,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    header: Header,
    #[serde(flatten)]
    comparison: Comparison,
}

#[derive(Default, Serialize)]
struct Comparison {
    functions: usize,
    llc_instructions: u64,
    satsel_instructions: u64,
    groups: Vec<Group>,
    /// The functions for which llc's code differs from the IR.
    differences: Vec<Difference>,
}

#[derive(Serialize)]
struct Difference {
    file: String,
    name: String,
    how: String,
}

impl Arguments {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let sources = self.modules.sources()?;
        if let Some(folder) = &self.export {
            export::refuse_overwriting(folder, self.modules.paths(&sources))?;
        }
        let (mut comparison, mut wins) = (Comparison::default(), Wins::default());
        let failures = self.modules.each(&sources, console, |_, compiler, compiled| {
            for function in &compiled.functions {
                comparison.functions += 1;
                comparison.llc_instructions += function.before.instructions;
                comparison.satsel_instructions += function.after.instructions;
                let (file, name) = (function.file.clone(), function.name.clone());
                let how = function.llc_differs.clone();
                comparison.differences.extend(how.map(|how| Difference { file, name, how }));
            }
            wins.add(compiler, compiled, Some(self.modules.wanted()));
            Ok(())
        })?;
        comparison.groups = wins.ranked();
        if let Some(folder) = &self.export {
            export::write_all(folder, &comparison.groups)?;
        }
        console.clear();
        let mut out = output::OutputFile::create(None)?;
        match self.format {
            Format::Json => {
                out.write_json(&Report { header: Header::of("compare"), comparison })?
            }
            format => out.write(comparison.text(format == Format::Markdown))?,
        }
        out.finish().map(|()| Ending::with_failures(failures))
    }
}

impl Comparison {
    fn text(&self, is_markdown: bool) -> String {
        let heading = if is_markdown { "## " } else { "" };
        let mut out = format!(
            "{}: {} instructions for llc's {}, with wins of {}\n",
            counted(self.functions, "function"),
            self.satsel_instructions,
            self.llc_instructions,
            counted(self.groups.len(), "shape"),
        );
        let quoted = |text: &str| if is_markdown { code_span(text) } else { printable(text) };
        for Difference { file, name, how } in &self.differences {
            let (name, file, how) = (code_span(name), quoted(file), quoted(how));
            let _ = writeln!(out, "\nllc's code for {name} in {file} differs from the IR: {how}");
        }
        for (rank, Group { shape, count, saved, example }) in (1..).zip(&self.groups) {
            let (saved, places) =
                (counted(*saved as usize, "instruction"), counted(*count, "place"));
            let _ = writeln!(out, "\n{heading}{rank}. {shape}\n");
            let _ = writeln!(
                out,
                "Saves {saved} in {places}, as in {} of {}:\n",
                code_span(&example.name),
                quoted(&example.file)
            );
            let code = |side: &wins::Code, row: usize| match side.instructions.get(row) {
                Some(text) if is_markdown => code_span(text).replace('|', "\\|"),
                text => text.cloned().unwrap_or_default(),
            };
            let sides = [&example.llc, &example.satsel];
            let length = sides.iter().map(|side| side.instructions.len()).max().unwrap_or(0);
            let mut rows = vec![["llc", "satsel"].map(String::from)];
            rows.extend(is_markdown.then(|| ["---", "---"].map(String::from)));
            rows.extend((0..length).map(|row| sides.map(|side| code(side, row))));
            rows.push(sides.map(|wins::Code { cost, .. }| {
                let instructions = counted(cost.instructions as usize, "instruction");
                format!(
                    "{instructions}, {} bytes, {}",
                    cost.bytes,
                    counted(cost.issue as usize, "cycle")
                )
            }));
            let width = rows.iter().map(|[left, _]| left.len()).max().unwrap_or(0);
            for [left, right] in rows {
                let row = match is_markdown {
                    true => format!("| {left} | {right} |"),
                    false => format!("  {left:width$} | {right}"),
                };
                let _ = writeln!(out, "{}", row.trim_end());
            }
        }
        out
    }
}

/// `text` between more backticks than it has itself, so that Markdown shows it as it is.
fn code_span(text: &str) -> String {
    let ticks = "`".repeat(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0));
    let space = if text.contains('`') { " " } else { "" };
    format!("{ticks}{space}{}{space}{ticks}", printable(text))
}
