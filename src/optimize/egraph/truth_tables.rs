//! The searcher `truth-table`: gives each bitwise function of up to three values a `bitop3` node.
//!
//! Cuts are enumerated as in technology mapping. A cut's table is computed from its leaves, so a
//! term that is shared needs no special case. Leaves are sorted, and those that the table does not
//! depend on are dropped. So two networks that compute one function of the same values get the same
//! e-node, which unites their classes: `(or (xor (and a b) c) b)` and `(or b c)` are both `0xfc`
//! of `b` and `c`.

use std::cmp::Reverse;

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::analysis::ENode;
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::snapshot::{Class, Snapshot};
use crate::ir::{Op, OpSet, TruthTable, Type, mask};

/// How many cuts are kept for a class. Those nearest the inputs are kept: saturation makes many
/// cuts over complements and other inner terms, which cover much and save nothing.
const MAX_CUTS: usize = 14;
/// The same where no instruction computes a table. Then only a cut that simplifies is of use, and
/// the work grows with the square of this number.
const MAX_SIMPLIFYING_CUTS: usize = 4;
/// Cuts grow by at least one level in each pass over the classes.
const MAX_PASSES: u32 = 6;

pub(super) const BITWISE: OpSet = Op::And.bit() | Op::Or.bit() | Op::Xor.bit();

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    let Round { snapshot, table_readers, .. } = round;
    let cuts = enumerate(round);
    // A cut of one operation says no more than that operation's own node.
    let fusions = || {
        let classes = snapshot.classes.iter().zip(&cuts).filter(|(class, _)| !class.is_leaf);
        classes.flat_map(|(class, cuts)| {
            cuts.iter().filter(|cut| cut.size > 1).map(move |cut| (class, cut))
        })
    };
    let mut counts = FxHashMap::<_, u32>::default();
    for (_, cut) in fusions().filter(|_| !table_readers.has_instruction) {
        *counts.entry((cut.leaves, cut.table)).or_default() += 1;
    }
    for (class, cut) in fusions() {
        let is_useful = table_readers.has_instruction
            || cut.leaves().len() < 2
            || table_readers.has_rule(cut.table)
            || counts[&(cut.leaves, cut.table)] > 1;
        if is_useful {
            let leaves: SmallVec<[Id; 3]> = cut.leaves().iter().map(|&id| id_of(id)).collect();
            graph.equate(rule, class.id, (&leaves, Default::default()), |graph| {
                Some(add_table(graph, cut.table, class.known.ty, &leaves))
            });
        }
    }
}

fn add_table(graph: &mut Graph, table: TruthTable, ty: Type, leaves: &[Id]) -> Id {
    match *leaves {
        [] => graph.splat(ty, table.evaluate([0; 3])),
        [only] if table == TruthTable::OPERANDS[0] => only,
        // The table does not depend on an operand past the leaves, so any will do.
        [.., last] => {
            let operands = std::array::from_fn(|at| *leaves.get(at).unwrap_or(&last));
            graph.egraph.add(ENode::bitop3(table, ty, operands))
        }
    }
}

/// The cuts of each class, apart from the class as its own leaf.
fn enumerate(round: &Round) -> Vec<Vec<BitwiseCut>> {
    let Round { snapshot, simplest, table_readers, .. } = round;
    let most = if table_readers.has_instruction { MAX_CUTS } else { MAX_SIMPLIFYING_CUTS };
    let count = snapshot.classes.len();
    let (mut cuts, mut found) = (vec![Vec::<BitwiseCut>::new(); count], Vec::new());
    // When each class was last visited, and when its cuts last changed.
    let (mut visited, mut changed, mut now) = (vec![0; count], vec![0; count], 0u32);
    let uncovered = |cut: &BitwiseCut| {
        cut.leaves().iter().filter_map(|&id| Some(simplest[snapshot.number(id_of(id))?].0)).max()
    };
    for _ in 0..MAX_PASSES {
        let start = now;
        for class in (0..count).rev().filter(|&class| snapshot[class].ops & BITWISE != 0) {
            now += 1;
            let since = std::mem::replace(&mut visited[class], now);
            let members = snapshot.members(class).iter().filter(|member| {
                member.op.is_in(BITWISE) && member.operands().any(|each| changed[each] >= since)
            });
            found.clone_from(&cuts[class]);
            for member in members {
                let [left, right] = [0, 1].map(|at| with_own(snapshot, &cuts, member.operand(at)));
                for a in left {
                    for cut in right.clone().filter_map(|b| a.merged(member.op, &b)) {
                        cut.add_to(&mut found, &snapshot[class]);
                    }
                }
            }
            if found != cuts[class] {
                found.sort_by_cached_key(|cut| {
                    (uncovered(cut), cut.leaves().len(), Reverse(cut.size))
                });
                found.truncate(most);
            }
            if found != cuts[class] {
                cuts[class].clone_from(&found);
                changed[class] = now;
            }
        }
        if changed.iter().all(|&time| time <= start) {
            break;
        }
    }
    cuts
}

fn with_own<'a>(
    snapshot: &Snapshot,
    cuts: &'a [Vec<BitwiseCut>],
    class: usize,
) -> impl Iterator<Item = BitwiseCut> + Clone + use<'a> {
    let Class { id, known, .. } = &snapshot[class];
    let (leaf, table) = match known.constant {
        Some(0) => (NO_LEAF, TruthTable(0)),
        Some(bits) if bits == mask(known.ty.size()) => (NO_LEAF, TruthTable(0xff)),
        _ => (usize::from(*id) as u32, TruthTable::OPERANDS[0]),
    };
    let own = BitwiseCut { leaves: [leaf, NO_LEAF, NO_LEAF], table, size: 0 };
    std::iter::once(own).chain(cuts[class].iter().copied())
}

/// It sorts after every id.
const NO_LEAF: u32 = u32::MAX;

fn id_of(leaf: u32) -> Id {
    Id::from(leaf as usize)
}

#[derive(Clone, Copy, PartialEq)]
struct BitwiseCut {
    /// Different ids in rising order, and then [`NO_LEAF`]. The table depends on each id.
    leaves: [u32; 3],
    table: TruthTable,
    /// How many operations it covers, counted as a tree.
    size: u8,
}

impl BitwiseCut {
    fn leaves(&self) -> &[u32] {
        &self.leaves[..self.leaves.partition_point(|&leaf| leaf != NO_LEAF)]
    }

    /// The cut of `op` on two cuts, unless they have more than three leaves between them.
    fn merged(&self, op: Op, other: &BitwiseCut) -> Option<BitwiseCut> {
        let next = |cut: &BitwiseCut, taken: usize| *cut.leaves.get(taken).unwrap_or(&NO_LEAF);
        let (mut leaves, mut positions, mut taken) = ([NO_LEAF; 3], [[0; 3]; 2], [0; 2]);
        for (position, leaf) in leaves.iter_mut().enumerate() {
            let heads = [next(self, taken[0]), next(other, taken[1])];
            *leaf = heads[0].min(heads[1]);
            for side in 0..2 {
                if heads[side] == *leaf {
                    positions[side][taken[side]] = position;
                    taken[side] += 1;
                }
            }
        }
        if next(self, taken[0]).min(next(other, taken[1])) != NO_LEAF {
            return None;
        }
        let (a, b) = (self.table.moved(positions[0]).0, other.table.moved(positions[1]).0);
        let table = TruthTable(match op {
            Op::And => a & b,
            Op::Or => a | b,
            _ => a ^ b,
        });
        let size = self.size.saturating_add(other.size).saturating_add(1);
        Some(BitwiseCut { leaves, table, size }.without_idle_leaves())
    }

    fn without_idle_leaves(self) -> BitwiseCut {
        if (0..3).all(|at| self.leaves[at] == NO_LEAF || self.table.depends_on(at)) {
            return self;
        }
        let (mut leaves, mut positions) = ([NO_LEAF; 3], [0; 3]);
        for (position, at) in (0..3).filter(|&at| self.table.depends_on(at)).enumerate() {
            (leaves[position], positions[at]) = (self.leaves[at], position);
        }
        BitwiseCut { leaves, table: self.table.moved(positions), ..self }
    }

    /// Adds it to the cuts of `class`, which has one for each set of leaves: the first that is
    /// found, or that of a single operation.
    fn add_to(self, cuts: &mut Vec<BitwiseCut>, class: &Class) {
        match cuts.iter_mut().find(|other| other.leaves == self.leaves) {
            Some(other) if self.size == 1 => *other = self,
            None if !self.leaves.contains(&(usize::from(class.id) as u32)) => cuts.push(self),
            _ => {}
        }
    }
}
