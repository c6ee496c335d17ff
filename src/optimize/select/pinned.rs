//! Tiles for stores and branches. Each meets one output of the window, and is never shared.

use smallvec::{SmallVec, smallvec};

use super::goal::{Goal, Tile};
use super::selector::Selector;
use super::subjects::Subject;
use crate::ir::Type;
use crate::solve::extract::GoalId;

impl Selector<'_> {
    /// A new goal that stores its subject at `address`, or branches on it.
    pub(super) fn pinned_goal(&mut self, goal: Goal, address: Option<Subject>) -> GoalId {
        let number = self.goals.push(Some(goal));
        self.agenda.skip(number);
        for subject in self.with_same_bits(goal.subject) {
            for candidate in self.finder.pinned(subject, goal.bank, address).iter() {
                let needs = self.needs(candidate);
                let tile = Tile::Run(candidate.instruction.clone(), smallvec![candidate.result]);
                self.agenda.push(&needs, true);
                self.record(tile, candidate.cost, needs, number);
            }
        }
        number
    }

    /// Memory has no lanes, so any of these may be stored for `subject`.
    fn with_same_bits(&mut self, subject: Subject) -> SmallVec<[Subject; 4]> {
        let subjects = &mut self.finder.subjects;
        let (ty, mut all) = (subjects.ty(subject), smallvec![subject]);
        if let Some(bits) = subjects.constant(subject).filter(|_| ty.is_vector()) {
            all.push(subjects.intern(Type::int(ty.size()), bits));
        }
        let casts = subjects.class(subject).and_then(|class| self.bitcasts.get(&class));
        all.extend(casts.into_iter().flatten().map(|&class| subjects.of(class)));
        all
    }
}
