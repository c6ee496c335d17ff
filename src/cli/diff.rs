//! `satsel diff`: what got better or worse between two reports.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::console::counted;
use super::ending::{Ending, Result};
use super::input;
use super::output::OutputFile;
use super::table::{self, PageFormat};
use crate::tools::diff::{ChangedFunction, Completeness, Diff, Run, Solved, Yardstick};

/// Show what got better or worse between two reports, and exit with 1 on any loss
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  satsel opt dumps/ --target gfx950 -o out/ --report old.json
  satsel opt dumps/ --target gfx950 -o out/ --report new.json --rules mine.rules
  satsel diff old.json new.json")]
pub struct DiffArguments {
    /// A report of `satsel opt` or of `satsel compile`
    old: PathBuf,
    /// A later one of the same command
    new: PathBuf,
    /// How to show the changes
    #[arg(long, default_value = "table")]
    format: PageFormat,
    /// What makes a function better or worse
    #[arg(long, default_value = "cost")]
    by: Yardstick,
}

impl DiffArguments {
    pub fn run(self) -> Result<Ending> {
        let read = |path: &Path| -> Result<Run> {
            let run = Run::parse(&input::text(path)?);
            Ok(run.map_err(|why| format!("{} {why}", input::name(path)))?)
        };
        let diff = Diff::between(&read(&self.old)?, &read(&self.new)?, self.by).map_err(|why| {
            let [old, new] = [&self.old, &self.new].map(|path| input::name(path));
            format!("{old} and {new} cannot be compared: {why}")
        })?;
        let mut out = OutputFile::create(None)?.outliving_its_reader(true);
        match self.format {
            PageFormat::Json => out.write_json(&diff)?,
            format => out.write(rows(&diff, format) + &summary(&diff, self.by))?,
        }
        out.finish().map(|()| Ending::with_failures(diff.losses()))
    }
}

fn rows(diff: &Diff, format: PageFormat) -> String {
    let columns = ["change", "instructions", "cost", "result", "function", "file", "rules"];
    let rows: Vec<_> = diff.functions.iter().map(row).collect();
    match format {
        _ if rows.is_empty() => String::new(),
        PageFormat::Markdown => table::markdown(columns, &rows) + "\n",
        _ => table::aligned(columns, &rows) + "\n",
    }
}

fn row(function: &ChangedFunction) -> [Value; 7] {
    let ChangedFunction { file, name, changes, old, new, rules_came, rules_went } = function;
    let sides = [old, new].map(Option::as_ref);
    let figure = |of: fn(&Solved) -> u64| match sides
        .map(|side| side.filter(|it| it.code != Completeness::Failed).map(of))
    {
        [Some(old), Some(new)] => step([old, new]),
        sides => sides.map(|it| it.map_or("-".to_owned(), |it| it.to_string())).join(" -> "),
    };
    let result = |side: Option<&Solved>| {
        let code = side.map(|it| json!(it.code));
        let verdict = side.filter(|it| it.code != Completeness::Failed).map(|it| json!(it.verdict));
        let words: Vec<_> = code.iter().chain(&verdict).filter_map(Value::as_str).collect();
        if words.is_empty() { "-".to_owned() } else { words.join(", ") }
    };
    let mut results = Vec::from(sides.map(result));
    results.dedup();
    let came = rules_came.iter().map(|rule| format!("+{rule}"));
    let rules: Vec<_> = rules_went.iter().map(|rule| format!("-{rule}")).chain(came).collect();
    let changes: Vec<_> = changes.iter().map(ToString::to_string).collect();
    let (instructions, cost) = (figure(|it| it.instructions), figure(|it| it.cost));
    let (name, file) = (name.clone(), file.clone());
    [changes.join(", "), instructions, cost, results.join(" -> "), name, file, rules.join(" ")]
        .map(Value::from)
}

fn summary(diff: &Diff, asked: Yardstick) -> String {
    let mut counts = BTreeMap::new();
    for change in diff.functions.iter().flat_map(|function| &function.changes) {
        *counts.entry(change).or_insert(0) += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(change, count)| format!("{count} {change}")).collect();
    let changes = if counts.is_empty() { "no change".to_owned() } else { counts.join(", ") };
    let cost = match diff.by == asked {
        true => format!("cost {}", step(diff.totals.cost)),
        false => "costs are not compared, as the runs weigh instructions differently".to_owned(),
    };
    let (both, instructions) = (diff.totals.functions, step(diff.totals.instructions));
    format!(
        "{changes}; {} solved in both: instructions {instructions}, {cost}\n",
        counted(both, "function")
    )
}

fn step([old, new]: [u64; 2]) -> String {
    match old == new {
        true => old.to_string(),
        false => format!("{old} -> {new} ({:+})", i128::from(new) - i128::from(old)),
    }
}
