//! The ways to cut below a root, and the instructions that each would free.
//!
//! An instruction that two results read is freed by neither alone. A cut with several results
//! counts it for each, and searches each in turn. Extraction then decides whether the finds together
//! beat the shared code.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::{Chosen, Frontier, MAX_INPUTS};
use crate::machine::expr::Head;
use crate::optimize::enumerate::kernel::is_searched;
use crate::optimize::select::Tile;
use crate::solve::extract::{ActionId, GoalId};

/// How many goals a cut may cover, and how many cuts of one value are looked at.
const MAX_COVERED: usize = 24;
const MAX_FRONTIERS: usize = 300;
/// How many results a cut may have, and how many instructions they may share.
const MAX_RESULTS: usize = 3;
const MAX_SHARED: usize = 4;

impl Chosen<'_> {
    /// The ways to cut below a root that free an instruction, shallowest first.
    pub fn frontiers(&self, root: GoalId) -> Vec<Frontier> {
        let mut all =
            vec![Frontier { leaves: smallvec![root], covered: Vec::new(), own: Vec::new() }];
        let (mut seen, mut next) = (FxHashSet::default(), 0);
        while let Some(frontier) = all.get(next).filter(|_| all.len() < MAX_FRONTIERS).cloned() {
            for &goal in frontier.leaves.iter().filter(|&&goal| self.can_cover(goal)) {
                let mut deeper = frontier.clone();
                deeper.covered.push(goal);
                deeper.leaves.extend_from_slice(self.needs(goal));
                deeper
                    .leaves
                    .retain(|leaf| !deeper.covered.contains(leaf) && self.class(*leaf).is_some());
                deeper.leaves.sort_unstable();
                deeper.leaves.dedup();
                let is_small =
                    deeper.leaves.len() <= MAX_INPUTS && deeper.covered.len() <= MAX_COVERED;
                if is_small && seen.insert(deeper.leaves.clone()) {
                    all.push(deeper);
                }
            }
            next += 1;
        }
        all.retain_mut(|frontier| {
            let is_cut = (1..=MAX_INPUTS).contains(&self.inputs(frontier).len())
                && frontier.leaves.iter().all(|&leaf| self.fits(leaf) && !self.is_same(leaf, root));
            frontier.own = if is_cut { self.own(root, &frontier.leaves) } else { Vec::new() };
            !frontier.own.is_empty()
        });
        all
    }

    /// The instructions between a root and some leaves that nothing else needs.
    fn own(&self, root: GoalId, leaves: &[GoalId]) -> Vec<ActionId> {
        let needed =
            self.cone(&[&self.selection.outputs, leaves].concat(), |goal| self.is_same(goal, root));
        let needed = needed.into_iter().filter(|&goal| !self.is_same(goal, root));
        let needed: FxHashSet<ActionId> = needed.map(|goal| self.action(goal)).collect();
        let cone = self.cone(&[root], |goal| leaves.contains(&goal));
        let mut own: Vec<ActionId> = cone.into_iter().map(|goal| self.action(goal)).collect();
        own.retain(|action| self.instructions(*action) > 0 && !needed.contains(action));
        own.sort_unstable();
        own.dedup();
        own
    }

    /// Those of `frontiers` that have other results than the root, with the instructions that the
    /// results share as their own. The longest come first.
    pub fn joint_frontiers(&self, root: GoalId, frontiers: &[Frontier]) -> Vec<Frontier> {
        let mut joint: Vec<_> =
            frontiers.iter().filter_map(|each| self.jointly(root, each)).collect();
        joint.sort_by_cached_key(|each| (Reverse(self.length(each)), self.inputs(each).len()));
        joint
    }

    fn jointly(&self, root: GoalId, frontier: &Frontier) -> Option<Frontier> {
        let is_run = |goal: GoalId| self.instructions(self.action(goal)) > 0;
        let actions = |goals: &[GoalId]| -> FxHashSet<ActionId> {
            goals.iter().filter(|&&goal| is_run(goal)).map(|&goal| self.action(goal)).collect()
        };
        let inside = actions(&frontier.covered);
        let mut shared: Vec<_> =
            inside.iter().copied().filter(|it| !frontier.own.contains(it)).collect();
        (1..=MAX_SHARED).contains(&shared.len()).then_some(())?;
        let has_shared =
            |goals: Vec<GoalId>| goals.iter().any(|&goal| shared.contains(&self.action(goal)));
        // An output, or what a leaf is made from, stays whatever becomes of the results.
        if has_shared(self.cone(&self.selection.outputs, is_run))
            || has_shared(self.cone(&frontier.leaves, |_| false))
            || shared.contains(&self.action(root))
        {
            return None;
        }
        let is_result = |goal: &GoalId| {
            !inside.contains(&self.action(*goal))
                && has_shared(self.cone(self.needs(*goal), is_run))
        };
        let others: Vec<GoalId> = self.order.iter().copied().filter(is_result).collect();
        shared.extend(&frontier.own);
        shared.sort_unstable();
        (actions(&others).len() < MAX_RESULTS).then(|| Frontier { own: shared, ..frontier.clone() })
    }

    fn can_cover(&self, goal: GoalId) -> bool {
        match &self.selection.tiles[self.action(goal)] {
            Tile::Input(_) => false,
            Tile::Run(instruction, _) => {
                let (entry, mut is_plain) = (&self.table.entries[instruction.entry], true);
                for meaning in entry.results.iter().filter_map(|each| each.meanings.first()) {
                    meaning.for_each(&mut |part| {
                        is_plain &= !matches!(part.head, Head::Op(op) if !is_searched(op))
                    });
                }
                is_plain && !entry.is_expansion() && !entry.is_pinned
            }
            _ => true,
        }
    }
}
