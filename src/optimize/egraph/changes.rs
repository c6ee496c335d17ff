//! What has changed since the last round, so that a round repeats little of its work.

use egg::Id;
use rustc_hash::FxHashSet;

use super::analysis::ClassData;
use super::snapshot::{FrozenNode, Snapshot};
use crate::ir::Op;

/// How many operands down a change is looked for.
const HORIZON: u8 = 5;

/// The e-graph as the rounds so far have seen it.
#[derive(Default)]
pub struct Seen {
    /// By id.
    classes: Vec<Option<ClassData>>,
    /// Each with its class, since a union shows a member to new users.
    members: FxHashSet<(Id, Op, [Option<Id>; 3])>,
}

/// The changes in one snapshot.
pub struct Changes {
    /// For each class, how many operands down the nearest class with any change is.
    pub distances: Vec<u8>,
    /// For each class, the least depth of a pattern that can match anew there. A variable sees new
    /// facts, but it takes an operator to see a new member.
    depths: Vec<u8>,
    /// In the order of [`Snapshot::member_numbers`].
    is_new: Vec<bool>,
}

impl Seen {
    /// Takes in a snapshot of an e-graph with `size` ids.
    pub fn update(&mut self, snapshot: &Snapshot, size: usize) -> Changes {
        self.classes.resize(size, None);
        let (mut distances, mut depths, mut is_new) = (Vec::new(), Vec::new(), Vec::new());
        for (number, class) in snapshot.classes.iter().enumerate() {
            // A union may change a member's operands and nothing else.
            is_new.extend(snapshot.members(number).iter().map(|member| {
                let id = |at| (at < member.op.arity()).then(|| snapshot[member.operand(at)].id);
                self.members.insert((class.id, member.op, [0, 1, 2].map(id)))
            }));
            let known = self.classes[usize::from(class.id)].replace(class.known);
            let has_new_member = is_new[snapshot.member_numbers(number)].contains(&true);
            let depth = match (known != Some(class.known), has_new_member) {
                (true, _) => 0,
                (false, true) => 1,
                (false, false) => HORIZON,
            };
            depths.push(depth);
            distances.push(if depth == HORIZON { HORIZON } else { 0 });
        }
        Changes { distances: spread(snapshot, distances), depths: spread(snapshot, depths), is_new }
    }
}

impl Changes {
    /// As if nothing had been seen before.
    pub fn everything(snapshot: &Snapshot) -> Changes {
        let (zeros, is_new) = (vec![0; snapshot.classes.len()], Vec::new());
        Changes { distances: zeros.clone(), depths: zeros, is_new }
    }

    /// The least depth of a pattern that can match anew at the member with this number.
    pub fn depth(&self, number: usize, member: &FrozenNode) -> u8 {
        match self.is_new.get(number) {
            Some(false) => member.operands().map(|it| self.depths[it] + 1).min().unwrap_or(HORIZON),
            _ => 0,
        }
    }
}

/// Lowers each class's figure to one more than the least of its operands'.
fn spread(snapshot: &Snapshot, mut figures: Vec<u8>) -> Vec<u8> {
    for _ in 1..HORIZON {
        let mut has_changed = false;
        for class in (0..figures.len()).rev() {
            if figures[class] > 1 {
                let operands = snapshot.members(class).iter().flat_map(FrozenNode::operands);
                let least = operands.map(|it| figures[it] + 1).fold(figures[class], u8::min);
                has_changed |= std::mem::replace(&mut figures[class], least) != least;
            }
        }
        if !has_changed {
            break;
        }
    }
    figures
}
