//! Turns what search finds into rules that give the same at `-O2`.
//!
//! Each find is made as general as can be proved. The rules are then tried on the functions that
//! they came from, and one stays only if the others, and the built-in ones, do worse without it.

mod draft;
mod formulas;
mod generalize;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::ir::Function;
use crate::optimize::{Level, Optimizer, Options, Verify};
use crate::report::FunctionReport;
use crate::rules::RuleFile;
use crate::search::Equality;
use crate::target::Target;
use draft::Draft;

/// A file of rules, best first.
pub struct Learned {
    pub rules: Vec<Ranked>,
    /// How many distinct finds there were, and how many distinct rules were proved of them.
    pub finds: usize,
    pub proved: usize,
    /// The instructions that all the rules together save.
    pub saved: i64,
    target: Target,
}

pub struct Ranked {
    text: String,
    /// The instructions lost without it, and the functions that lose them.
    saves: i64,
    functions: Vec<String>,
}

/// The rules that `finds` suggest, as far as they shorten `functions`.
pub fn learn(
    target: Target,
    options: &Options,
    finds: &[Equality],
    functions: &[Function],
) -> Result<Learned, Vec<Diagnostic>> {
    let by_text = |drafts: Vec<Draft>| -> Vec<Draft> {
        let texts = drafts.into_iter().map(|draft| (draft.body(), draft));
        texts.collect::<BTreeMap<_, _>>().into_values().collect()
    };
    let concrete = by_text(finds.iter().filter_map(Draft::of).collect());
    let mut drafts = by_text(concrete.par_iter().filter_map(generalize::generalize).collect());
    // Of two rules that do the same, it is the later that stays.
    drafts.sort_by_key(Draft::generality);
    let names = names(&drafts);
    let texts: Vec<String> =
        drafts.iter().zip(&names).map(|(draft, name)| draft.text(name)).collect();

    let mut options = Options { level: Level::Default, verify: Verify::Off, ..options.clone() };
    let before = reports(&Optimizer::new(target, options.clone())?, functions.iter().collect());
    options.files.push(RuleFile::new("learned.rules", texts.concat()));
    options.only.extend((!options.only.is_empty()).then(|| "learned".to_owned()));
    let mut trial = Trial::new(Optimizer::new(target, options)?, functions);
    let mut useful: Vec<usize> = (0..names.len()).collect();
    // A rule may have been of use only beside one that was dropped after it.
    let mut count = usize::MAX;
    while useful.len() < count {
        count = useful.len();
        useful.retain(|&rule| !trial.drop_if_idle(&names[rule]));
    }

    let rank = |rule: usize| {
        let losses = trial.losses(&names[rule]).2;
        let losers = losses.iter().filter(|(_, lost)| *lost > 0);
        let functions = losers.map(|&(function, _)| functions[function].name.clone()).collect();
        Ranked {
            text: texts[rule].clone(),
            saves: losses.iter().map(|(_, lost)| lost).sum(),
            functions,
        }
    };
    let mut rules: Vec<Ranked> = useful.into_iter().map(rank).collect();
    rules.sort_by_key(|rule| Reverse(rule.saves));
    let saved = before.iter().zip(&trial.reports).map(|(old, new)| lost(new, old)).sum();
    Ok(Learned { rules, finds: concrete.len(), proved: drafts.len(), saved, target })
}

/// Each rule's operators, with a number where two would be alike.
fn names(drafts: &[Draft]) -> Vec<String> {
    let mut uses = BTreeMap::<String, u32>::new();
    let name = |draft: &Draft| {
        let stem = draft.name();
        match *uses.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => stem,
            count => format!("{stem}-{count}"),
        }
    };
    drafts.iter().map(name).collect()
}

fn reports(optimizer: &Optimizer, functions: Vec<&Function>) -> Vec<FunctionReport> {
    functions.into_par_iter().map(|function| optimizer.optimize(function).report).collect()
}

/// How many instructions more the second has.
fn lost(first: &FunctionReport, second: &FunctionReport) -> i64 {
    let change = second.cost.instructions as i64 - first.cost.instructions as i64;
    if first.status == second.status { change } else { 0 }
}

/// The functions at `-O2`, under the rules that have not been dropped.
struct Trial<'a> {
    optimizer: Optimizer,
    functions: &'a [Function],
    reports: Vec<FunctionReport>,
}

impl<'a> Trial<'a> {
    fn new(optimizer: Optimizer, functions: &'a [Function]) -> Self {
        Trial { reports: reports(&optimizer, functions.iter().collect()), optimizer, functions }
    }

    /// The optimizer without a rule, and for each function that the rule touches, its report then
    /// and what it loses.
    fn losses(&self, rule: &str) -> (Optimizer, Vec<FunctionReport>, Vec<(usize, i64)>) {
        let touched: Vec<usize> = (0..self.reports.len())
            .filter(|&at| self.reports[at].rules.contains_key(rule))
            .collect();
        let without = self.optimizer.without(rule);
        let after = reports(&without, touched.iter().map(|&at| &self.functions[at]).collect());
        let losses = touched
            .iter()
            .zip(&after)
            .map(|(&at, new)| (at, lost(&self.reports[at], new)))
            .collect();
        (without, after, losses)
    }

    fn drop_if_idle(&mut self, rule: &str) -> bool {
        let (without, after, losses) = self.losses(rule);
        let is_idle = losses.iter().map(|(_, lost)| lost).sum::<i64>() <= 0;
        if is_idle {
            self.optimizer = without;
            losses.iter().zip(after).for_each(|(&(at, _), report)| self.reports[at] = report);
        }
        is_idle
    }
}

impl fmt::Display for Learned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.name();
        writeln!(
            f,
            "; Rules that satsel learned for {target}, by the instructions lost without each."
        )?;
        for Ranked { text, saves, functions } in &self.rules {
            let example =
                functions.first().map_or(String::new(), |name| name.escape_debug().to_string());
            match functions.len() {
                0 | 1 => write!(f, "\n; Saves {saves} in `{example}`.\n{text}")?,
                count => write!(
                    f,
                    "\n; Saves {saves} in {count} functions, such as `{example}`.\n{text}"
                )?,
            }
        }
        Ok(())
    }
}
