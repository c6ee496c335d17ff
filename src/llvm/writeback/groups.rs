//! Gathers statements into groups, each of which is rewritten as a whole or not at all.
//!
//! A *cone* is a statement with all that serves it alone. Small groups keep the changes small, and
//! leave flags on all the code that gains nothing. A shared value may go too if all its users fold
//! it, so its cone is also tried together with theirs.
//!
//! A *fan* is what several statements compute from one value and constants, such as both halves
//! of a product. One instruction may serve several of them.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;

use super::analysis::FunctionAnalysis;
use crate::read::{Local, LocalId, Outline, StatementId};

/// The most statements of a group. Those of a larger cone's first operands become cones too.
const MAX_STATEMENTS: usize = 40;

/// Statements of one block.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct StatementGroup {
    pub members: BTreeSet<StatementId>,
    /// The members whose results other statements read, in their order.
    pub roots: Vec<StatementId>,
}

impl StatementGroup {
    pub fn of(outline: &Outline, members: BTreeSet<StatementId>) -> StatementGroup {
        let is_root = |id: &StatementId| outline.users(*id).iter().any(|it| !members.contains(it));
        StatementGroup { roots: members.iter().copied().filter(is_root).collect(), members }
    }

    /// The locals that it reads and does not define, in the order of their first use.
    pub fn inputs(&self, outline: &Outline) -> Vec<LocalId> {
        let mut inputs = Vec::new();
        for local in self.members.iter().flat_map(|&id| outline.operands(id)) {
            let is_own =
                outline.locals[local].definition.is_some_and(|it| self.members.contains(&it));
            inputs.extend((!is_own && !inputs.contains(&local)).then_some(local));
        }
        inputs
    }

    pub fn outputs(&self, outline: &Outline) -> Vec<LocalId> {
        self.roots.iter().filter_map(|&id| outline.statements[id].result).collect()
    }
}

/// The fans with more than one result.
pub fn fans(analysis: &FunctionAnalysis) -> Vec<StatementGroup> {
    let outline = analysis.outline;
    let mut fans = BTreeSet::new();
    for (local, Local { users, .. }) in outline.locals.iter().filter(|it| it.1.users.len() > 1) {
        let mut by_block = BTreeMap::<usize, BTreeSet<StatementId>>::new();
        let mut pending: BTreeSet<_> = users.iter().copied().collect();
        while let Some(id) = pending.pop_first() {
            let members = by_block.entry(outline.statements[id].block).or_default();
            let is_inside = |it: LocalId| {
                it == local || outline.locals[it].definition.is_some_and(|it| members.contains(&it))
            };
            let joins = outline.operands(id).all(is_inside);
            if analysis.is_movable[id] && joins && !outline.users(id).is_empty() {
                members.insert(id);
                pending.extend(outline.users(id));
            }
        }
        let groups = by_block.into_values().map(|members| StatementGroup::of(outline, members));
        fans.extend(groups.filter(|it| it.roots.len() > 1 && it.members.len() <= MAX_STATEMENTS));
    }
    Vec::from_iter(fans)
}

/// The cones, which are disjoint, and then the unions of cones around shared values.
pub fn cones(analysis: &FunctionAnalysis) -> [Vec<StatementGroup>; 2] {
    let outline = analysis.outline;
    let mut root_of = SecondaryMap::<StatementId, Option<StatementId>>::new();
    let mut cones = BTreeMap::<StatementId, BTreeSet<StatementId>>::new();
    // The roots of the cones that read a statement, if only cones of its own block do.
    let readers = |id: StatementId, root_of: &SecondaryMap<_, Option<StatementId>>| {
        let block = outline.statements[id].block;
        let users = outline.users(id).iter();
        let roots = users.map(|&it| root_of[it].filter(|_| outline.statements[it].block == block));
        roots.collect::<Option<BTreeSet<StatementId>>>()
    };
    let is_wanted = |&id: &StatementId| analysis.is_movable[id] && !outline.users(id).is_empty();
    for id in outline.statements.keys().rev().filter(is_wanted) {
        let sole =
            readers(id, &root_of).filter(|it| it.len() == 1).and_then(|it| it.first().copied());
        let root = sole.filter(|root| cones[root].len() < MAX_STATEMENTS).unwrap_or(id);
        root_of[id] = Some(root);
        cones.entry(root).or_default().insert(id);
    }
    let around = |(&shared, own): (&StatementId, &BTreeSet<StatementId>)| {
        let theirs = readers(shared, &root_of)?.into_iter().flat_map(|root| &cones[&root]);
        let members: BTreeSet<_> = own.iter().chain(theirs).copied().collect();
        (members.len() <= MAX_STATEMENTS).then(|| StatementGroup::of(outline, members))
    };
    let unions = cones.iter().filter_map(around).collect();
    [cones.into_values().map(|members| StatementGroup::of(outline, members)).collect(), unions]
}
