//! What is lost when a rule is switched off. Only the functions whose e-graphs it changed are run
//! again.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::ir::Function;
use crate::optimize::Optimizer;
use crate::optimize::report::{FunctionReport, Status};

/// For each rule that changed a function's e-graph, or else each such group, what is lost without
/// it.
pub fn ablate(
    optimizer: &Optimizer,
    function: &Function,
    by_group: bool,
) -> Vec<(String, Option<Loss>)> {
    let trial = Trial::new(optimizer, std::slice::from_ref(function));
    let with = &trial.reports[0];
    let names: BTreeSet<&str> = (optimizer.rules())
        .filter(|rule| with.status != Status::Failed && with.rules.contains_key(rule.name))
        .map(|rule| if by_group { rule.group } else { rule.name })
        .collect();
    let losses = |name: &str| {
        let reruns = trial.rerun(&optimizer.without(name), name);
        reruns.into_iter().map(|rerun| (name.to_owned(), rerun.loss)).collect::<Vec<_>>()
    };
    names.into_iter().flat_map(losses).collect()
}

/// How much dearer a function comes out.
#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub instructions: i64,
    pub weight: i64,
}

impl Loss {
    /// None if some of the function no longer gets code, so that the costs cannot be compared.
    pub fn between(with: &FunctionReport, without: &FunctionReport) -> Option<Loss> {
        let is_whole = without.status == with.status && without.unselected <= with.unselected;
        is_whole.then_some(Loss {
            instructions: without.cost.instructions as i64 - with.cost.instructions as i64,
            weight: without.cost.weight as i64 - with.cost.weight as i64,
        })
    }
}

/// Some functions, with the results against which others are held.
pub struct Trial<'a> {
    functions: &'a [Function],
    pub reports: Vec<FunctionReport>,
}

/// One function without a rule.
pub struct Rerun {
    /// An index into the trial's functions.
    pub function: usize,
    pub loss: Option<Loss>,
    report: FunctionReport,
}

impl<'a> Trial<'a> {
    pub fn new(optimizer: &Optimizer, functions: &'a [Function]) -> Self {
        let reports = functions.par_iter().map(|each| optimizer.optimize(each).report).collect();
        Trial { functions, reports }
    }

    /// Runs the functions that the rule or group `name` changed, with an optimizer that lacks it.
    pub fn rerun(&self, without: &Optimizer, name: &str) -> Vec<Rerun> {
        let rules: Vec<_> = without.rules().filter(|rule| rule.is_called(name)).collect();
        let is_touched =
            |report: &FunctionReport| rules.iter().any(|rule| report.rules.contains_key(rule.name));
        let rerun = |(function, with): (usize, &FunctionReport)| {
            let report = without.optimize(&self.functions[function]).report;
            Rerun { function, loss: Loss::between(with, &report), report }
        };
        self.reports
            .par_iter()
            .enumerate()
            .filter(|(_, with)| is_touched(with))
            .map(rerun)
            .collect()
    }

    /// Takes some reruns as the results from now on.
    pub fn adopt(&mut self, reruns: Vec<Rerun>) {
        for Rerun { function, report, .. } in reruns {
            self.reports[function] = report;
        }
    }
}
