//! Which functions rely on each other's text, and so must all come from one build.

use super::assembly::{Owner, Part, symbols};
use super::{Chosen, Numbers};
use crate::target::Llc;

/// The register counts that an indirect call assumes, which are the most that any function uses.
const MAXIMA: &str = "amdgpu.max_num_";
/// What ties all functions of a module together: those counts, and labels that are numbered
/// throughout it.
const MODULE_WIDE: &[&str] = &[MAXIMA, "Ltmp", ".Lpost_getpc", "OUTLINED_FUNCTION"];

pub struct Ties {
    /// Whether the whole module stands or falls together.
    pub is_one_group: bool,
    /// For each function, the number of a function that stands for its group.
    pub groups: Vec<usize>,
    /// For each function, whether another may rely on the registers that it uses.
    pub is_relied_on: Vec<bool>,
}

impl Ties {
    /// `old` and `new` are the parts of two builds, in one order.
    pub fn of(
        llc: &Llc,
        old: &[Part],
        new: &[Part],
        functions: &[Chosen],
        numbers: &Numbers,
    ) -> Ties {
        let has_indirect_calls = functions.iter().any(|it| it.reference.contains(MAXIMA));
        let concerns_all = |(old, new): (&Part, &Part)| match old.owner {
            _ if old.text == new.text => false,
            Owner::Module => true,
            Owner::Maximum => false,
            Owner::Metadata(name) => !numbers.contains_key(name),
            Owner::Code(_) => {
                MODULE_WIDE.iter().any(|it| old.text.contains(it) || new.text.contains(it))
            }
        };
        let is_one_group = has_indirect_calls || old.iter().zip(new).any(concerns_all);

        let mut calls = Vec::new();
        let mut is_relied_on = vec![has_indirect_calls; functions.len()];
        if llc.allocates_across_calls {
            for (caller, function) in functions.iter().enumerate() {
                for &callee in symbols(function.reference).filter_map(|it| numbers.get(it)) {
                    calls.push((caller, callee));
                    is_relied_on[callee] = true;
                }
            }
        }
        let groups = if is_one_group {
            vec![0; functions.len()]
        } else {
            let differs = functions.iter().map(|it| it.reference != new[it.part].text);
            groups_by_calls(&calls, differs.collect())
        };
        Ties { is_one_group, groups, is_relied_on }
    }
}

/// A number for each function, shared with its callers if its text or a callee's `differs`.
fn groups_by_calls(calls: &[(usize, usize)], mut differs: Vec<bool>) -> Vec<usize> {
    let mut groups: Vec<usize> = (0..differs.len()).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &(caller, callee) in calls {
            if differs[callee] && (!differs[caller] || groups[caller] != groups[callee]) {
                let least = groups[caller].min(groups[callee]);
                (groups[caller], groups[callee], differs[caller]) = (least, least, true);
                has_changed = true;
            }
        }
    }
    groups
}
