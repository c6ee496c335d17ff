//! `satsel rules list`: the names that `--disable` and `--only` take.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;

use crate::cli::arguments::{rule_files, target_parser};
use crate::cli::{Ending, Result, output};
use crate::optimize::searchers;
use crate::rules::Rule;
use crate::{Optimizer, Options, Target};

/// List every rule and searcher, with its group, its targets and what it rewrites
#[derive(clap::Args)]
#[command(after_help = "Example:\n  satsel rules list --target gfx950 | grep shl")]
pub struct Arguments {
    /// List only this processor's
    #[arg(short, long, value_parser = target_parser())]
    target: Option<Target>,
    /// List the rules in this file too (repeatable)
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<Ending> {
        let files = rule_files(self.rules.iter().map(PathBuf::as_path))?;
        let options = Options { files, ..Options::default() };
        let targets = self.target.map_or(Target::ALL.to_vec(), |target| vec![target]);
        let mut rows = BTreeMap::<(String, String, String), Vec<&str>>::new();
        for &target in &targets {
            let optimizer = Optimizer::new(target, options.clone())?;
            let rules = &optimizer.machine().library.rules;
            for (name, group) in optimizer.rule_names() {
                let rule = rules.iter().find(|rule| rule.name == name);
                let summary = || searchers().find(|each| each.0 == name).map(|each| each.1.into());
                let what = rule.map(sides).or_else(summary).unwrap_or_default();
                let row = (group.to_string(), name.to_string(), what);
                rows.entry(row).or_default().push(target.name());
            }
        }
        let rows = rows.into_iter().map(|((group, name, what), users)| {
            let is_common = users.len() == Target::ALL.len();
            [name, group, if is_common { "all".to_owned() } else { users.join(",") }, what]
        });
        let rows: Vec<[String; 4]> = rows.collect();
        let [a, b, c] = [0, 1, 2].map(|i| rows.iter().map(|row| row[i].len()).max().unwrap_or(0));
        let mut text = String::new();
        for [name, group, users, what] in &rows {
            let _ = writeln!(text, "{name:a$}  {group:b$}  {users:c$}  {what}");
        }
        output::write(None, text).map(|()| Ending::Success)
    }
}

fn sides(rule: &Rule) -> String {
    let name = |index: usize| rule.variables[index].name.clone();
    let guarded = if rule.guards.is_empty() { "" } else { " :if ..." };
    format!("{} => {}{guarded}", rule.left.show(&name), rule.right.show(&name))
}
