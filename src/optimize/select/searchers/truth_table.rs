//! The searcher `truth-table`: finds each bitwise function of up to three values.
//!
//! It proposes the operands `(a b c table)`, where bit `4a + 2b + c` of the table is the result
//! for those bits of the three. Tables are computed from a cut's leaves, so a term that is shared
//! or that occurs on both sides needs no special case.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use crate::ir::{Op, mask};
use crate::optimize::select::matcher::{OperandBinding, OperandBindings};
use crate::optimize::select::subjects::{Subject, Subjects};

/// How many cuts are kept for a class. Those nearest the inputs are kept: saturation makes many
/// cuts over complements and other inner terms, which cover much and save nothing.
const MAX_CUTS: usize = 14;
/// Cuts grow by at least one level in each pass over the classes.
const MAX_PASSES: usize = 6;
/// The truth tables of the three operands themselves.
const OPERANDS: [u8; 3] = [0xf0, 0xcc, 0xaa];

type Leaves = SmallVec<[Subject; 3]>;

#[derive(Clone, PartialEq)]
struct BitwiseCut {
    /// In order, and all different.
    leaves: Leaves,
    table: u8,
    /// How many operations it covers, counted as a tree.
    size: u8,
}

/// The cuts of each class, apart from the class as its own leaf.
pub struct Cuts(Vec<Vec<BitwiseCut>>);

pub fn propose(
    cuts: &mut Option<Cuts>,
    subjects: &mut Subjects,
    subject: Subject,
) -> Vec<OperandBindings> {
    let is_bitwise = [Op::And, Op::Or, Op::Xor].iter().any(|&op| op.is_in(subjects.ops(subject)));
    let Some(class) = subjects.class(subject).filter(|_| is_bitwise) else { return Vec::new() };
    let cuts = cuts.get_or_insert_with(|| Cuts::of(subjects));
    let operands = |cut: &BitwiseCut| {
        // The table does not depend on an operand past the leaves, so any will do.
        let last = *cut.leaves.last()?;
        let leaves =
            (0..3).map(|index| OperandBinding::Subject(*cut.leaves.get(index).unwrap_or(&last)));
        Some(leaves.chain([OperandBinding::Immediate(cut.table.into())]).collect())
    };
    cuts.0[class].iter().filter(|cut| cut.size > 1).filter_map(operands).collect()
}

impl Cuts {
    fn of(subjects: &Subjects) -> Cuts {
        let snapshot = subjects.snapshot;
        let mut cuts = Cuts(vec![Vec::new(); snapshot.classes.len()]);
        let simplest = snapshot.simplest();
        let uncovered = |cut: &BitwiseCut| {
            cut.leaves.iter().filter_map(|&leaf| Some(simplest[subjects.class(leaf)?].0)).max()
        };
        for _ in 0..MAX_PASSES {
            let mut has_changed = false;
            for class in (0..snapshot.classes.len()).rev() {
                let mut found = cuts.0[class].clone();
                for member in snapshot.members(class) {
                    let combine: fn(u8, u8) -> u8 = match member.op {
                        Op::And => |a, b| a & b,
                        Op::Or => |a, b| a | b,
                        Op::Xor => |a, b| a ^ b,
                        _ => continue,
                    };
                    let [left, right] = [0, 1].map(|i| cuts.with_own(subjects, member.operand(i)));
                    for cut in
                        left.iter().flat_map(|a| right.iter().filter_map(|b| merge(a, b, combine)))
                    {
                        let is_new = found.iter().all(|other| other.leaves != cut.leaves);
                        if is_new && !cut.leaves.contains(&subjects.of(class)) {
                            found.push(cut);
                        }
                    }
                }
                found.sort_by_cached_key(|cut| {
                    (uncovered(cut), cut.leaves.len(), Reverse(cut.size))
                });
                found.truncate(MAX_CUTS);
                has_changed |= found != cuts.0[class];
                cuts.0[class] = found;
            }
            if !has_changed {
                break;
            }
        }
        cuts
    }

    fn with_own(&self, subjects: &Subjects, class: usize) -> Vec<BitwiseCut> {
        let known = &subjects.snapshot[class].known;
        let (leaves, table) = match known.constant {
            Some(0) => (smallvec![], 0),
            Some(bits) if bits == mask(known.ty.size()) => (smallvec![], 0xff),
            _ => (smallvec![subjects.of(class)], OPERANDS[0]),
        };
        [BitwiseCut { leaves, table, size: 0 }]
            .into_iter()
            .chain(self.0[class].iter().cloned())
            .collect()
    }
}

fn merge(a: &BitwiseCut, b: &BitwiseCut, combine: fn(u8, u8) -> u8) -> Option<BitwiseCut> {
    let mut leaves = a.leaves.clone();
    for leaf in &b.leaves {
        if let Err(at) = leaves.binary_search(leaf) {
            (leaves.len() < 3).then(|| leaves.insert(at, *leaf))?;
        }
    }
    let table = combine(a.table_over(&leaves), b.table_over(&leaves));
    Some(BitwiseCut { leaves, table, size: a.size.saturating_add(b.size).saturating_add(1) })
}

impl BitwiseCut {
    /// Its table when the operands are `leaves`, among which are all its own.
    fn table_over(&self, leaves: &[Subject]) -> u8 {
        let own: [u8; 3] = std::array::from_fn(|index| {
            let position = self.leaves.get(index).and_then(|leaf| leaves.binary_search(leaf).ok());
            position.map_or(0, |position| OPERANDS[position])
        });
        (0..8).fold(0, |table, row| {
            let own_row = own.iter().fold(0, |own_row, operand| own_row << 1 | operand >> row & 1);
            table | (self.table >> own_row & 1) << row
        })
    }
}
