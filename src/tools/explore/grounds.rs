//! The rules and searchers that a result rests on, out of all that changed its e-graphs.

use std::collections::BTreeSet;

use super::credit::{ContributorKind, Creditor};
use super::study::{self, StudiedWindow};
use crate::ir::Function;
use crate::optimize::Optimizer;
use crate::optimize::region::Region;

pub fn rules_behind_function(optimizer: &Optimizer, function: &Function) -> BTreeSet<String> {
    rules_behind(optimizer, &study::windows(optimizer, function))
}

/// The same for a region of someone else's code.
pub fn rules_behind_region(optimizer: &Optimizer, region: &Region) -> BTreeSet<String> {
    // The region stands for a function of its own.
    let mut region = region.clone();
    region.inputs.iter_mut().for_each(|input| input.origin = input.placement.value);
    region.outputs.iter_mut().for_each(|output| output.origin = output.value);
    let function = Function { dag: region.dag.clone(), ..Function::default() };
    rules_behind(optimizer, &study::opened(&function, vec![optimizer.record_region(region)]))
}

fn rules_behind(optimizer: &Optimizer, windows: &[StudiedWindow]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for window in windows {
        window.study(optimizer, None, |study| {
            let creditor = Creditor::new(study);
            let contributors = creditor.contributors(&creditor.of_result()).into_iter();
            let rules = contributors.filter(|it| it.kind <= ContributorKind::Searcher);
            names.extend(rules.map(|rule| rule.name.to_owned()));
        });
    }
    names
}
