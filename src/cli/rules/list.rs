//! `satsel rules list` and `show`: the names that `--disable` and `--only` take.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::cli::arguments::{rule_files, target_parser};
use crate::cli::ending::{Ending, Result};
use crate::cli::output;
use crate::cli::table::{self, TableFormat};
use crate::diagnostic::suggestion;
use crate::machine::rules::{Guard, Rule};
use crate::machine::target::Target;
use crate::machine::verify::{self, Coverage, Equation, Standing};
use crate::optimize::egraph::RuleId;
use crate::optimize::rule_list::{self, ListedRule, RuleBody};
use crate::optimize::{Options, vet};

#[derive(clap::Args)]
pub struct ListArguments {
    /// Only this processor's
    #[arg(short, long, value_parser = target_parser())]
    target: Option<Target>,
    /// The rules in this file too (repeatable)
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Leave out these
    #[arg(long, value_name = "RULE|GROUP", value_delimiter = ',')]
    disable: Vec<String>,
    /// Only these
    #[arg(long, value_name = "RULE|GROUP", value_delimiter = ',')]
    only: Vec<String>,
    /// Try to prove each rule, and show how that went
    #[arg(long)]
    prove: bool,
    /// What to write
    #[arg(long, default_value = "table")]
    format: TableFormat,
}

#[derive(clap::Args)]
pub struct Show {
    /// A rule or searcher
    name: String,
    #[command(flatten)]
    listing: ListArguments,
}

const COLUMNS: [&str; 7] = ["name", "group", "targets", "widths", "proof", "source", "rule"];

/// A rule or a searcher, once for all the targets that have it.
struct RuleRow {
    name: String,
    group: String,
    targets: Vec<&'static str>,
    widths: String,
    proof: &'static str,
    source: String,
    text: String,
}

impl RuleRow {
    fn cells(&self) -> [String; COLUMNS.len()] {
        let RuleRow { name, group, targets, widths, proof, source, text } = self;
        let is_everywhere = *targets == Target::names();
        let targets = if is_everywhere { "all".to_owned() } else { targets.join(",") };
        let cells: [&str; COLUMNS.len()] = [name, group, &targets, widths, proof, source, text];
        cells.map(str::to_owned)
    }
}

impl ListArguments {
    pub fn run(self) -> Result<Ending> {
        output::write(None, render(self.format, &self.rows(&|_| true)?)).map(|()| Ending::Success)
    }

    fn rows(&self, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<RuleRow>> {
        let files = rule_files(self.rules.iter().map(PathBuf::as_path))?;
        let (disabled, only) = (self.disable.clone(), self.only.clone());
        let options = Options { files, disabled, only, ..Options::default() };
        let mut rows = BTreeMap::new();
        for target in self.target.map_or(Target::all().collect(), |target| vec![target]) {
            // A refuted rule is listed like any other, so no optimizer is made.
            let library = &target.with_every_extension().load(&options.files)?.library;
            vet::switches(library, &options)?;
            let equations = verify::equations(library);
            for listed @ ListedRule { id, name, group, body, span } in rule_list::all(library) {
                if !is_wanted(name) || !self.admits(listed) {
                    continue;
                }
                let rule = listed.written();
                let text = match body {
                    RuleBody::Written(rule) => text(rule),
                    RuleBody::Searcher(summary) => summary.to_owned(),
                };
                let new = || RuleRow {
                    name: name.to_owned(),
                    group: group.to_owned(),
                    targets: Vec::new(),
                    widths: widths(rule),
                    proof: match id {
                        RuleId::Written(index) if self.prove => standing(&equations[index]),
                        RuleId::Written(_) => "-",
                        _ => "each result",
                    },
                    source: match span.map(|span| library.position(span)) {
                        Some((file, line)) => format!("{file}:{line}"),
                        None => "a searcher".to_owned(),
                    },
                    text: text.clone(),
                };
                let key = (group.to_owned(), name.to_owned(), text.clone());
                rows.entry(key).or_insert_with(new).targets.push(target.name());
            }
        }
        Ok(rows.into_values().collect())
    }

    fn admits(&self, rule: ListedRule) -> bool {
        !rule.is_among(&self.disable) && (self.only.is_empty() || rule.is_among(&self.only))
    }
}

impl Show {
    pub fn run(self) -> Result<Ending> {
        let (name, mut listing) = (self.name, ListArguments { prove: true, ..self.listing });
        let rows = listing.rows(&|each| each == name)?;
        if rows.is_empty() {
            listing.prove = false;
            let all = listing.rows(&|_| true)?;
            let hint = suggestion(&name, all.iter().map(|row| row.name.as_str()));
            return Err(format!("there is no rule `{name}`{hint}").into());
        }
        let fields = rows.iter().flat_map(|row| COLUMNS.iter().zip(row.cells()));
        let text = match listing.format {
            TableFormat::Table => fields.map(|(key, value)| format!("{key:8} {value}\n")).collect(),
            format => render(format, &rows),
        };
        output::write(None, text).map(|()| Ending::Success)
    }
}

fn render(format: TableFormat, rows: &[RuleRow]) -> String {
    let rows: Vec<_> = rows.iter().map(|row| row.cells().map(Value::from)).collect();
    table::render(format, COLUMNS, &rows)
}

fn standing(equation: &Equation) -> &'static str {
    match verify::check(equation, Coverage::Usual).standing {
        Standing::Proved => "proved",
        Standing::Tested => "tested",
        Standing::Refuted => "refuted",
        Standing::Unknown => "unknown",
        Standing::Useless => "never applying",
    }
}

fn widths(rule: Option<&Rule>) -> String {
    match rule.and_then(|rule| rule.widths.as_ref()) {
        Some(widths) => widths.iter().map(u8::to_string).collect::<Vec<_>>().join(","),
        None => "all".to_owned(),
    }
}

fn text(rule: &Rule) -> String {
    let name = |index: usize| rule.variables[index].name.clone();
    let guards = rule.guards.iter().map(|guard| match guard {
        Guard::Holds(condition) => format!(" :if {}", condition.show(&name)),
        Guard::Exists(expr) => format!(" :if (exists {})", expr.show(&name)),
        Guard::Unless(condition) => format!(" :unless {}", condition.show(&name)),
        Guard::Is(property, index) => {
            format!(" :if ({} {})", property.name(), name(*index))
        }
    });
    format!("{} => {}{}", rule.left.show(&name), rule.right.show(&name), guards.collect::<String>())
}
