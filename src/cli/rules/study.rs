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
use crate::optimize::egraph::RuleId;
use crate::optimize::{Options, Verify, rule_list, vet};
use crate::tools::explore::{self, Ablated, Ablator, Loss, RulePair, RulePairs, Usage};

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

    pub fn stats(self, console: &Console) -> Result<Ending> {
        let mut usage = Usage::default();
        let work = |job: Job| explore::usage(job.optimizer, job.function);
        let (targets, ending) = self.each(console, work, |more| usage.absorb(more))?;
        let (options, mut names) = (self.options()?, BTreeSet::new());
        for target in targets {
            let machine = target.load(&options.files)?;
            // A fold adds to no e-graph, so there is nothing to count.
            let all =
                rule_list::all(&machine.library).filter(|it| !matches!(it.id, RuleId::Fold(_)));
            let enabled = all.filter(|rule| rule.is_enabled(options.level, &options));
            names.extend(enabled.map(|rule| (rule.name.to_owned(), rule.group.to_owned())));
        }
        let has_acted = |name: &&(String, String)| usage.0[*name].applications > 0;
        names.extend(usage.0.keys().filter(has_acted).cloned());
        let used = |name: (String, String)| {
            (usage.0.get(&name).cloned().unwrap_or_default(), name.0, name.1)
        };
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
    /// Measure only these rules, groups or instructions, each with all the rest left on
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "groups")]
    measure: Vec<String>,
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
    /// Refuses a name that `--disable` would refuse, before any work is done.
    fn require_names(&self) -> Result<()> {
        let options = Options { disabled: self.measure.clone(), ..self.dumps.options()? };
        // Any target's names are accepted. Files that load for none are reported by the run.
        let machine =
            Target::all().find_map(|it| it.with_every_extension().load(&options.files).ok());
        Ok(machine.map_or(Ok(()), |machine| vet::switches(&machine.library, &options))?)
    }

    pub fn run(self, console: &Console) -> Result<Ending> {
        let ablated = match (self.groups, &self.measure[..]) {
            (true, _) => Ablated::Groups,
            (false, []) => Ablated::Rules,
            (false, names) => Ablated::Named(names),
        };
        if !self.measure.is_empty() {
            self.require_names()?;
        }
        let untouched = self.measure.iter().map(|name| (name.clone(), Losses::default()));
        let (mut losses, ablator) = (untouched.collect::<BTreeMap<_, _>>(), Ablator::default());
        let work = |job: Job| ablator.ablate(job.optimizer, job.function, ablated);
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
    /// A reader gets a table for each kind of interaction, and a program gets one row for each pair.
    fn table(&self, pairs: &[RulePair]) -> String {
        let row = |(((first, first_group), (second, second_group)), it): &RulePair| {
            let [feeds, together, taken] =
                [it.feeds, it.wins_together, it.wins_taken].map(|n| json!(n));
            [
                json!(first),
                json!(second),
                feeds,
                together,
                taken,
                json!(first_group),
                json!(second_group),
            ]
        };
        let format = self.dumps.format;
        if !matches!(format, TableFormat::Table) {
            let columns =
                ["rule", "feeds", "times", "wins_together", "wins_taken", "group", "its_group"];
            return table::render(format, columns, &pairs.iter().map(row).collect::<Vec<_>>());
        }
        let taken = pairs.iter().filter(|(_, it)| it.wins_taken > 0).map(row);
        let mut taken: Vec<_> = taken.map(|[a, b, _, _, wins, c, d]| [a, b, wins, c, d]).collect();
        taken.sort_by_key(|row| Reverse(row[2].as_u64()));
        let fed = pairs.iter().filter(|(_, it)| it.feeds > 0).map(row);
        let mut fed: Vec<_> =
            fed.map(|[a, b, times, wins, _, c, d]| [a, b, times, wins, c, d]).collect();
        fed.sort_by_key(|row| Reverse((row[3].as_u64(), row[2].as_u64())));
        let fed = table::render(
            format,
            ["rule", "feeds", "times", "wins_together", "group", "its_group"],
            &fed,
        );
        if taken.is_empty() {
            return fed;
        }
        let columns = ["rule", "takes_wins_from", "wins_taken", "group", "its_group"];
        format!("{}\n{fed}", table::render(format, columns, &taken))
    }

    pub fn run(self, console: &Console) -> Result<Ending> {
        let inputs =
            self.dumps.inputs.iter().map(PathBuf::as_path).chain(self.dumps.tuning.paths());
        output::refuse_overwriting(inputs, self.picture.as_deref())?;
        let mut all = RulePairs::default();
        let work = |job: Job| explore::interactions(job.optimizer, job.function);
        let (_, ending) = self.dumps.each(console, work, |more| all.absorb(more))?;
        let mut pairs: Vec<_> = all.0.iter().collect();
        pairs.sort_by_key(|(_, it)| Reverse((it.wins_together + it.wins_taken, it.feeds)));
        output::write(None, self.table(&pairs))?;
        if let Some(path) = &self.picture {
            let diagram = explore::interaction_diagram(&pairs[..pairs.len().min(PICTURED_PAIRS)]);
            let is_dot = path.extension().is_some_and(|extension| extension == "dot");
            output::write(Some(path), if is_dot { diagram.dot() } else { diagram.svg() })?;
        }
        Ok(ending)
    }
}
