//! Moves cheap definitions to their users in other blocks.
//!
//! llc selects one block at a time, so an extension or a half of a vector folds into its user only
//! there. A definition moves if every user takes it for nothing, and none is in a hotter loop.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::analysis::FunctionAnalysis;
use super::edit::TextEdit;
use super::groups::StatementGroup;
use super::solver::FragmentSolver;
use crate::read::{Outline, StatementId};

/// The instructions that others commonly fold into an operand.
const CHEAP: [&str; 3] = ["zext", "sext", "shufflevector"];

/// Definitions that move, with their users.
pub struct Sinking {
    pub group: StatementGroup,
    pub moved: BTreeSet<StatementId>,
}

pub fn sinking(solver: &FragmentSolver, analysis: &FunctionAnalysis) -> Vec<Sinking> {
    let outline = analysis.outline;
    let block = |id: StatementId| outline.statements[id].block;
    let is_cheap =
        |id: StatementId| analysis.is_movable[id] && CHEAP.contains(&outline.statements[id].opcode);
    // Last first, so that a definition may follow a user that moves.
    let mut moved = BTreeSet::new();
    let mut users = BTreeMap::<StatementId, BTreeSet<StatementId>>::new();
    for id in outline.statements.keys().rev().filter(|&id| is_cheap(id)) {
        let of_user = |user: &StatementId| users.get(user).cloned().unwrap_or([*user].into());
        let all: BTreeSet<_> = outline.users(id).iter().flat_map(of_user).collect();
        let is_away = |&user: &StatementId| {
            analysis.is_movable[user]
                && block(user) != block(id)
                && !analysis.loops.is_hotter(block(user), block(id))
        };
        if !all.is_empty() && all.iter().all(is_away) {
            moved.insert(id);
            users.insert(id, all);
        }
    }
    let weight = |members: BTreeSet<StatementId>, root: StatementId| {
        let group = StatementGroup { members, roots: vec![root] };
        solver.estimate(&analysis.fragment(&group.inputs(outline), &group.outputs(outline))?)
    };
    let takes_all = |user: StatementId| {
        let near = below(outline, user, |id| is_cheap(id) && block(id) == block(user));
        let far = below(outline, user, |id| moved.contains(&id) || near.contains(&id));
        weight(far, user).zip(weight(near, user)).is_some_and(|(far, near)| far <= near)
    };

    // Definitions that share a user move together or not at all.
    let (mut sinkings, mut seen) = (Vec::new(), BTreeSet::new());
    for &first in &moved {
        let (mut members, mut pending) = (BTreeSet::new(), vec![first]);
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                members.insert(id);
                pending.extend(users.get(&id).into_iter().flatten());
                pending.extend(below(outline, id, |it| moved.contains(&it)));
            }
        }
        let (moved, roots): (BTreeSet<_>, BTreeSet<_>) =
            members.iter().partition(|it| moved.contains(it));
        let has_work = || moved.iter().any(|&id| weight([id].into(), id) > Some(0));
        if has_work() && roots.iter().all(|&user| takes_all(user)) {
            let group = StatementGroup { members, roots: Vec::from_iter(roots) };
            sinkings.push(Sinking { group, moved });
        }
    }
    sinkings
}

/// A statement with those of its operands' definitions, to any depth, that are `wanted`.
fn below(
    outline: &Outline,
    root: StatementId,
    is_wanted: impl Fn(StatementId) -> bool,
) -> BTreeSet<StatementId> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![root]);
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            let definitions = outline.operands(id).filter_map(|it| outline.locals[it].definition);
            pending.extend(definitions.filter(|&it| is_wanted(it)));
        }
    }
    found
}

impl Sinking {
    /// Each block gets its own copies, before the first user that needs them. The second result is
    /// the copies alone.
    pub fn edits(
        &self,
        outline: &Outline,
        fresh_name: &mut dyn FnMut() -> String,
    ) -> (Vec<TextEdit>, Vec<String>) {
        let mut edits: Vec<_> =
            self.moved.iter().flat_map(|&id| TextEdit::removing(outline, id)).collect();
        let (mut names, mut copies) = (FxHashMap::default(), Vec::new());
        for &user in &self.group.roots {
            let block = outline.statements[user].block;
            let mut lines = Vec::new();
            for id in below(outline, user, |id| self.moved.contains(&id)) {
                let statement = &outline.statements[id];
                let Some(local) =
                    statement.result.filter(|&it| id != user && !names.contains_key(&(block, it)))
                else {
                    continue;
                };
                let name = |it| names.get(&(block, it)).unwrap_or(&outline.locals[it].name).clone();
                let (operation, name) = (outline.renamed(id, name), fresh_name());
                let location = statement.location.map(|node| format!(", !dbg {node}"));
                lines.push(format!("{name} = {operation}{}", location.unwrap_or_default()));
                names.insert((block, local), name);
            }
            edits.extend(lines.iter().map(|line| TextEdit::inserting(outline, user, line)));
            copies.append(&mut lines);
            for (local, place) in &outline.statements[user].mentions {
                let renamed = names.get(&(block, *local));
                edits.extend(
                    renamed.map(|name| TextEdit { place: place.clone(), text: name.clone() }),
                );
            }
        }
        (edits, copies)
    }
}
