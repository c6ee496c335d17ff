//! `satsel rules stats`, `ablate` and `interactions`: what the rules do over a set of dumps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::json;

use crate::cli::arguments::{DumpFilter, Tuning};
use crate::cli::batch::{Batch, Job};
use crate::cli::console::Console;
use crate::cli::ending::{Ending, Result};
use crate::cli::table::{self, TableFormat};
use crate::cli::{input, output};
use crate::machine::target::Target;
use crate::optimize::{Options, Verify, rule_list};
use crate::tools::explore::{self, Loss, Usage};

/// How many pairs of rules a picture of interactions shows, most winning first.
const PICTURED_PAIRS: usize = 40;

#[derive(clap::Args)]
pub struct Dumps {
    /// LLVM IR, bitcode or MIR: files, directories, or - for standard input
    #[arg(required = true, value_name = "FILE|DIR")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    selection: DumpFilter,
    /// What to write
    #[arg(long, default_value = "table")]
    format: TableFormat,
    #[command(flatten)]
    tuning: Tuning,
}

impl Dumps {
    /// Runs `work` on every function, and gives the targets met and how the run ended.
    fn each<R: Send>(
        &self,
        console: &Console,
        work: impl Fn(Job) -> R + Sync,
        mut take: impl FnMut(R),
    ) -> Result<(Vec<Target>, Ending)> {
        let (sources, options) = (input::discover(&self.inputs)?, self.options()?);
        let (batch, mut targets) =
            (Batch::new(&sources, &self.selection, &options, console), vec![]);
        let ending = batch.each(work, |target, result| {
            targets.extend((!targets.contains(&target)).then_some(target));
            take(result);
            Ok(())
        })?;
        console.clear();
        Ok((targets, ending))
    }

    /// No code is written, so none is checked.
    fn options(&self) -> Result<Options> {
        Ok(Options { verify: Verify::Off, ..self.tuning.options()? })
    }

    fn usage(&self, console: &Console) -> Result<(Usage, Vec<Target>, Ending)> {
        let mut usage = Usage::default();
        let work = |job: Job| explore::usage(job.optimizer, job.function);
        let (targets, ending) = self.each(console, work, |more| usage.absorb(more))?;
        Ok((usage, targets, ending))
    }

    pub fn stats(self, console: &Console) -> Result<Ending> {
        let (usage, targets, ending) = self.usage(console)?;
        let (options, mut names) = (self.options()?, BTreeSet::new());
        for target in targets {
            let machine = target.load(&options.files)?;
            let all = rule_list::all(&machine.library);
            let enabled = all.filter(|rule| rule.is_enabled(options.level, &options));
            names.extend(enabled.map(|rule| (rule.name.to_owned(), rule.group.to_owned())));
        }
        let used =
            |(name, group)| (usage.rules.get(&name).cloned().unwrap_or_default(), name, group);
        let mut rules: Vec<_> = names.into_iter().map(used).collect();
        rules.sort_by_key(|(rule, ..)| Reverse((rule.wins, rule.applications)));
        let rows = rules.iter().map(|(rule, name, group)| {
            let note = match (rule.applications, rule.blowups) {
                (0, _) => "never fires".to_owned(),
                (_, 0) => String::new(),
                (_, count) => format!("grew most in {count} e-graphs that hit a limit"),
            };
            let [matches, applied, nodes, time, wins] = [
                rule.matches,
                rule.applications,
                rule.nodes,
                rule.time.as_micros() as u64,
                rule.wins,
            ]
            .map(|n| json!(n));
            [json!(name), json!(group), matches, applied, nodes, time, wins, json!(note)]
        });
        let columns =
            ["rule", "group", "matches", "applications", "nodes", "microseconds", "wins", "note"];
        output::write(None, table::render(self.format, columns, &rows.collect::<Vec<_>>()))?;
        Ok(ending)
    }
}

#[derive(clap::Args)]
pub struct Ablate {
    /// Switch off whole groups instead of single rules
    #[arg(long)]
    groups: bool,
    #[command(flatten)]
    dumps: Dumps,
}

/// What is lost without a rule, over all the functions that it touches.
#[derive(Default)]
struct Losses {
    touched: u64,
    broken: u64,
    instructions: i64,
    weight: i64,
}

impl Ablate {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let mut losses = BTreeMap::<String, Losses>::new();
        let work = |job: Job| explore::ablate(job.optimizer, job.function, self.groups);
        let (_, ending) = self.dumps.each(console, work, |function| {
            for (name, loss) in function {
                let sum = losses.entry(name).or_default();
                let Loss { instructions, weight } = loss.unwrap_or_default();
                sum.touched += 1;
                sum.broken += u64::from(loss.is_none());
                sum.instructions += instructions;
                sum.weight += weight;
            }
        })?;
        let mut losses: Vec<_> = losses.into_iter().collect();
        losses.sort_by_key(|(_, loss)| Reverse((loss.broken, loss.weight)));
        let rows = losses.iter().map(|(name, loss)| {
            [
                json!(name),
                json!(loss.touched),
                json!(loss.instructions),
                json!(loss.weight),
                json!(loss.broken),
            ]
        });
        let first = if self.groups { "group" } else { "rule" };
        let columns = [first, "functions", "instructions_lost", "weight_lost", "not_compiled"];
        output::write(None, table::render(self.dumps.format, columns, &rows.collect::<Vec<_>>()))?;
        Ok(ending)
    }
}

#[derive(clap::Args)]
pub struct Interactions {
    /// Draw the pairs that win most, as SVG or, if the name ends in .dot, as DOT
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    dumps: Dumps,
}

impl Interactions {
    pub fn run(self, console: &Console) -> Result<Ending> {
        let inputs =
            self.dumps.inputs.iter().map(PathBuf::as_path).chain(self.dumps.tuning.paths());
        output::refuse_overwriting(inputs, self.picture.as_deref())?;
        let (usage, _, ending) = self.dumps.usage(console)?;
        let mut feeds: Vec<_> = usage.feeds.iter().collect();
        feeds.sort_by_key(|(_, feed)| Reverse((feed.wins, feed.count)));
        let rows = feeds.iter().map(|((from, to), feed)| {
            [json!(from), json!(to), json!(feed.count), json!(feed.wins)]
        });
        let columns = ["rule", "feeds", "times", "wins_together"];
        output::write(None, table::render(self.dumps.format, columns, &rows.collect::<Vec<_>>()))?;
        if let Some(path) = &self.picture {
            let diagram = explore::feed_diagram(&feeds[..feeds.len().min(PICTURED_PAIRS)]);
            let is_dot = path.extension().is_some_and(|extension| extension == "dot");
            output::write(Some(path), if is_dot { diagram.dot() } else { diagram.svg() })?;
        }
        Ok(ending)
    }
}
