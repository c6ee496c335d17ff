//! `satsel rules list` and `show`: the names that `--disable` and `--only` take.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::json;

use crate::audit::{self, Coverage};
use crate::cli::arguments::{rule_files, target_parser};
use crate::cli::table::{self, Format};
use crate::cli::{Ending, Result, output};
use crate::diagnostic::suggestion;
use crate::optimize::searchers;
use crate::rules::{Guard, Property, Rule};
use crate::{Optimizer, Options, Target};

#[derive(clap::Args)]
pub struct Listing {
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
    format: Format,
}

#[derive(clap::Args)]
pub struct Show {
    /// A rule or searcher
    name: String,
    #[command(flatten)]
    listing: Listing,
}

const COLUMNS: [&str; 7] = ["name", "group", "targets", "widths", "proof", "source", "rule"];

impl Listing {
    pub fn run(self) -> Result<Ending> {
        let rows = self.rows(&|_| true)?.into_iter().map(|row| row.map(|cell| json!(cell)));
        output::write(None, table::render(self.format, COLUMNS, &rows.collect::<Vec<_>>()))?;
        Ok(Ending::Success)
    }

    fn rows(&self, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<[String; 7]>> {
        let files = rule_files(self.rules.iter().map(PathBuf::as_path))?;
        let options = Options { files, ..Options::default() };
        let mut rows = BTreeMap::<(String, String, String), [String; 7]>::new();
        for target in self.target.map_or(Target::ALL.to_vec(), |target| vec![target]) {
            let optimizer = Optimizer::new(target, options.clone())?;
            let library = &optimizer.machine().library;
            let equations = audit::equations(library);
            for (index, (name, group)) in optimizer.rule_names().into_iter().enumerate() {
                let is_among =
                    |names: &[String]| names.iter().any(|each| each == name || each == group);
                if !is_wanted(name)
                    || is_among(&self.disable)
                    || !(self.only.is_empty() || is_among(&self.only))
                {
                    continue;
                }
                let rule = library.rules.get(index);
                let summary =
                    || searchers().find(|each| each.0 == name).map(|each| each.1.to_owned());
                let what = rule.map(text).or_else(summary).unwrap_or_default();
                let row = rows
                    .entry((group.to_owned(), name.to_owned(), what.clone()))
                    .or_insert_with(|| {
                        let widths = rule.and_then(|rule| rule.widths.as_ref());
                        let widths = widths.map_or("all".to_owned(), |each| {
                            format!("{each:?}").replace(['[', ']', ' '], "")
                        });
                        let proof = match rule {
                            None => "each result".to_owned(),
                            Some(_) if !self.prove => "-".to_owned(),
                            Some(_) => format!(
                                "{:?}",
                                audit::check(&equations[index], Coverage::Usual).standing
                            ),
                        };
                        let source = rule.map(|rule| library.position(rule.span));
                        let source = source.map_or("a searcher".to_owned(), |(file, line)| {
                            format!("{file}:{line}")
                        });
                        [
                            name.to_owned(),
                            group.to_owned(),
                            String::new(),
                            widths,
                            proof.to_lowercase(),
                            source,
                            what,
                        ]
                    });
                row[2] = [&row[2], target.name()].join(",").trim_start_matches(',').to_owned();
            }
        }
        let every_target = Target::ALL.map(Target::name).join(",");
        rows.values_mut()
            .filter(|row| row[2] == every_target)
            .for_each(|row| row[2] = "all".to_owned());
        Ok(rows.into_values().collect())
    }
}

impl Show {
    pub fn run(self) -> Result<Ending> {
        let (name, mut listing) = (self.name, Listing { prove: true, ..self.listing });
        let rows = listing.rows(&|each| each == name)?;
        if rows.is_empty() {
            listing.prove = false;
            let all = listing.rows(&|_| true)?;
            let hint = suggestion(&name, all.iter().map(|row| row[0].as_str()));
            return Err(format!("there is no rule `{name}`{hint}").into());
        }
        let fields = rows.iter().flat_map(|row| COLUMNS.iter().zip(row));
        let text = match listing.format {
            Format::Table => fields.map(|(key, value)| format!("{key:8} {value}\n")).collect(),
            format => table::render(
                format,
                COLUMNS,
                &rows.iter().map(|row| row.each_ref().map(|cell| json!(cell))).collect::<Vec<_>>(),
            ),
        };
        output::write(None, text).map(|()| Ending::Success)
    }
}

fn text(rule: &Rule) -> String {
    let name = |index: usize| rule.variables[index].name.clone();
    let guards = rule.guards.iter().map(|guard| match guard {
        Guard::Holds(condition) => format!(" :if {}", condition.show(&name)),
        Guard::Exists(expr) => format!(" :if (exists {})", expr.show(&name)),
        Guard::Is(property, index) => {
            format!(" :if ({} {})", Property::NAMED[*property as usize].0, name(*index))
        }
    });
    format!("{} => {}{}", rule.left.show(&name), rule.right.show(&name), guards.collect::<String>())
}
