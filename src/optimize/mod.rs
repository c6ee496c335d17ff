//! The pipeline from a function to its checked assembly. It takes values and returns values.

mod check;
pub mod egraph;
pub mod enumerate;
pub mod finish;
mod improve;
mod listing;
mod options;
pub mod region;
mod replace;
pub mod report;
pub mod select;
mod solve;
#[cfg(test)]
mod tests;
pub mod text;
mod timing;

use std::sync::{Arc, OnceLock};

pub use check::claim;
pub use options::{Level, Objective, Options, Verify};
pub use replace::Replacement;
pub(crate) use solve::Saturated;

use crate::diagnostic::Diagnostic;
use crate::ir::Function;
use crate::machine::asm;
use crate::machine::table::Weights;
use crate::machine::target::{Machine, Target};
use crate::solve::prove::Claim;
use egraph::RuleSet;
use enumerate::Enumerator;
use report::{FunctionReport, Status, Verdict};
use select::Index;

/// A target's rules and table, ready to optimize any number of functions on any number of threads.
pub struct Optimizer {
    machine: Arc<Machine>,
    options: Options,
    rule_index: egraph::RuleIndex,
    index: Index,
    /// For each of [`Optimizer::rule_names`].
    is_enabled: Vec<bool>,
    weights: Weights,
    /// Made when it is first needed, if the level and the switches allow it.
    enumerator: Option<OnceLock<Enumerator>>,
    /// At `-O3`, the same at `-O2`. Its result stands wherever ours is no cheaper.
    baseline: Option<Box<Optimizer>>,
}

/// What became of one function.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Its `file` is left empty.
    pub report: FunctionReport,
    /// A complete function or a listing in comments, unless it failed.
    pub assembly: String,
    /// What was checked, one for each region.
    pub claims: Vec<Claim>,
}

impl Optimizer {
    /// Loads the rules, or reports every mistake in the files among `options`.
    pub fn new(target: Target, options: Options) -> Result<Optimizer, Vec<Diagnostic>> {
        Ok(Optimizer::for_machine(target.load(&options.files)?, options))
    }

    /// The same, with one more rule, searcher or group switched off.
    pub(crate) fn without(&self, name: &str) -> Optimizer {
        let mut options = self.options.clone();
        options.disabled.push(name.to_owned());
        Optimizer::for_machine(Arc::clone(&self.machine), options)
    }

    pub(crate) fn for_machine(machine: impl Into<Arc<Machine>>, options: Options) -> Optimizer {
        let machine = machine.into();
        let is_wanted = |name: &str, group: &str, is_required: bool| {
            let is_among =
                |names: &[String]| names.iter().any(|each| each == name || each == group);
            !is_among(&options.disabled)
                && (options.only.is_empty() || is_required || is_among(&options.only))
        };
        let rule_index =
            egraph::RuleIndex::new(&machine.library.rules, options.level as u8, is_wanted);
        let has_searcher = |name: &str| is_wanted(name, egraph::SEARCHER_GROUP, false);
        let index = Index::new(machine.table(), has_searcher);
        let objective = options.objective.name();
        let weights = machine.table().objectives.iter().find(|(name, _)| name == objective);
        let weights = weights.expect("every target has every objective").1;
        let searches = options.level == Level::Search;
        let enumerator = (searches && has_searcher(enumerate::NAME)).then(OnceLock::new);
        let mut is_enabled = rule_index.is_enabled.clone();
        is_enabled.extend(select::SEARCHERS.iter().map(|each| has_searcher(each.name)));
        is_enabled.push(enumerator.is_some());
        let baseline = searches.then(|| {
            let options = Options { level: Level::Default, ..options.clone() };
            Box::new(Optimizer::for_machine(Arc::clone(&machine), options))
        });
        Optimizer { machine, options, rule_index, index, is_enabled, weights, enumerator, baseline }
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// Whether the rule or searcher at `index` among [`Optimizer::rule_names`] is in use.
    pub(crate) fn is_enabled(&self, index: usize) -> bool {
        self.is_enabled[index]
    }

    fn enumerator(&self) -> Option<&Enumerator> {
        let Options { effort, cache, .. } = &self.options;
        let new =
            || Enumerator::new(Arc::clone(&self.machine), self.weights, *effort, cache.clone());
        Some(self.enumerator.as_ref()?.get_or_init(new))
    }

    /// The index of search among [`Optimizer::rule_names`].
    pub(crate) fn search_rule(&self) -> usize {
        self.is_enabled.len() - 1
    }

    /// The name of whatever made an application in an e-graph's history.
    pub(crate) fn rule_name(&self, index: usize) -> &str {
        let rules = &self.machine.library.rules;
        let searcher = || searchers().nth(index - rules.len()).expect("it is in the list").0;
        rules.get(index).map_or_else(searcher, |rule| &rule.name)
    }

    pub(crate) fn rules(&self) -> RuleSet<'_> {
        RuleSet { rules: &self.machine.library.rules, rule_index: &self.rule_index }
    }

    /// The name and group of every rule and searcher.
    pub(crate) fn rule_names(&self) -> Vec<(&str, &str)> {
        let rules = self.machine.library.rules.iter().map(|rule| (&*rule.name, &*rule.group));
        rules.chain(searchers().map(|(name, _)| (name, egraph::SEARCHER_GROUP))).collect()
    }

    /// Compiles a function whole if it can be, and lists its regions otherwise.
    pub(crate) fn optimize(&self, function: &Function) -> Outcome {
        let start = || {
            let (name, verdict) = (function.name.clone(), self.strongest_verdict());
            let report = FunctionReport { name, verdict, ..FunctionReport::default() };
            Outcome { report, ..Outcome::default() }
        };
        let mut outcome = start();
        let done = match self.compile(function, &mut outcome) {
            Err(Refusal::Listed(reason)) => {
                outcome = start();
                outcome.report.notes.push(format!("listed, because {reason}"));
                self.list(function, &mut outcome)
            }
            done => done,
        };
        outcome.report.notes.extend_from_slice(&function.notes);
        if let Err(Refusal::Failed(error) | Refusal::Listed(error)) = done {
            let report = FunctionReport {
                verdict: Verdict::Unchecked,
                error: Some(error),
                ..start().report
            };
            return Outcome { report, claims: outcome.claims, assembly: String::new() };
        }
        outcome
    }

    fn compile(&self, function: &Function, outcome: &mut Outcome) -> Result<(), Refusal> {
        let (region, layout) = region::frame(&self.machine, function, self.options.assume_noundef)
            .map_err(|declined| Refusal::Listed(declined.to_string()))?;
        let mut finished =
            self.solve_whole(&region, &mut outcome.report).map_err(Refusal::Listed)?;
        finished.shorten(&self.machine);
        let lines = finished.insts();
        if let Some((_, broken)) = asm::first_forbidden(self.machine.table(), &layout, &lines) {
            return Err(Refusal::Listed(format!("its cheapest code uses {broken}")));
        }
        let sequence = finished.sequence(&self.machine);
        self.check(outcome, &lines, &sequence, || claim(&self.machine, &region, &lines))?;
        outcome.assembly = finish::function(&self.machine, &layout, &sequence);
        let report = &mut outcome.report;
        (report.status, report.sequence, report.cost) = (Status::Compiled, sequence, finished.cost);
        Ok(())
    }
}

/// The name and summary of every searcher.
pub(crate) fn searchers() -> impl Iterator<Item = (&'static str, &'static str)> {
    let saturating = egraph::SEARCHERS.iter().map(|each| (each.name, each.summary));
    let selecting = select::SEARCHERS.iter().map(|each| (each.name, each.summary));
    saturating.chain(selecting).chain([(enumerate::NAME, enumerate::SUMMARY)])
}

/// Why a function is not compiled.
enum Refusal {
    /// Its regions can still be listed.
    Listed(String),
    Failed(String),
}
