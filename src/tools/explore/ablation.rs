//! What is lost when a rule or an instruction is switched off. Only the functions that it touched
//! are run again.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::ir::Function;
use crate::machine::table::Entry;
use crate::machine::target::Target;
use crate::optimize::Optimizer;
use crate::optimize::report::{FunctionReport, Status};

/// What to switch off, one at a time.
#[derive(Clone, Copy)]
pub enum Ablated<'a> {
    /// Each rule and searcher, and each instruction that covers several operations.
    Rules,
    Groups,
    /// Only these rules, groups or instructions.
    Named(&'a [String]),
}

/// Optimizers that each lack one thing. Making one takes longer than most functions do.
#[derive(Default)]
pub struct Ablator(Mutex<FxHashMap<(Target, String), SharedOptimizer>>);

type SharedOptimizer = Arc<OnceLock<Optimizer>>;

impl Ablator {
    /// For each thing that touched a function, what is lost without it.
    pub fn ablate(
        &self,
        optimizer: &Optimizer,
        function: &Function,
        ablated: Ablated,
    ) -> Vec<(String, Option<Loss>)> {
        let with = optimizer.optimize(function).report;
        let fired = optimizer.rules().filter(|rule| with.rules.contains_key(rule.name));
        let names: BTreeSet<&str> = match ablated {
            _ if with.status == Status::Failed => BTreeSet::new(),
            Ablated::Rules => with.rules.keys().chain(with.fused.keys()).map(|it| &**it).collect(),
            Ablated::Groups => fired.map(|rule| rule.group).collect(),
            Ablated::Named(names) => {
                names.iter().map(|it| &**it).filter(|it| is_touched(optimizer, &with, it)).collect()
            }
        };
        let loss = |name: &str| (name.to_owned(), self.loss(optimizer, function, &with, name));
        names.into_iter().map(loss).collect()
    }

    /// What a function whose report is `with` loses without `name`.
    pub(super) fn loss(
        &self,
        optimizer: &Optimizer,
        function: &Function,
        with: &FunctionReport,
        name: &str,
    ) -> Option<Loss> {
        let key = (optimizer.machine().target, name.to_owned());
        let shared =
            Arc::clone(self.0.lock().expect("nothing panics here").entry(key).or_default());
        let without = shared.get_or_init(|| optimizer.without(name));
        Loss::between(with, &without.optimize(function).report)
    }
}

/// Whether a rule or a group changed a function's e-graphs, or an instruction is in its code.
pub(super) fn is_touched(optimizer: &Optimizer, report: &FunctionReport, name: &str) -> bool {
    let is_written = |entry: &Entry| {
        report.sequence.iter().any(|line| line.split_whitespace().next() == Some(entry.mnemonic()))
    };
    let mut entries = optimizer.machine().table().entries.iter();
    optimizer.rules().any(|rule| rule.is_called(name) && report.rules.contains_key(rule.name))
        || entries.any(|entry| entry.is_called(name) && is_written(entry))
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
