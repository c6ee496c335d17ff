//! The order in which goals are expanded.
//!
//! Where code may have only so many instructions, goals are taken in layers, by the fewest
//! instructions that lie between them and an output. The last layer has no room for another one, so
//! nothing is matched there.

use std::collections::VecDeque;

use cranelift_entity::EntitySet;

use crate::solve::extract::GoalId;

pub struct Agenda {
    layer: VecDeque<GoalId>,
    next_layer: VecDeque<GoalId>,
    taken: EntitySet<GoalId>,
    /// How many instructions may compute a goal of this layer.
    room: Option<u32>,
}

impl Agenda {
    pub fn new(max_length: Option<u32>) -> Agenda {
        let (layer, next_layer, taken) = Default::default();
        Agenda { layer, next_layer, taken, room: max_length }
    }

    pub fn has_room(&self) -> bool {
        self.room != Some(0)
    }

    /// Adds the needs of a tile for the goal in hand. `is_counted` says that the tile takes room.
    pub fn push(&mut self, needs: &[GoalId], is_counted: bool) {
        let is_deeper = is_counted && self.room.is_some();
        let layer = if is_deeper { &mut self.next_layer } else { &mut self.layer };
        layer.extend(needs.iter().filter(|&&goal| !self.taken.contains(goal)));
    }

    /// Keeps a goal from being expanded.
    pub fn skip(&mut self, goal: GoalId) {
        self.taken.insert(goal);
    }

    /// Yields each goal once.
    pub fn pop(&mut self) -> Option<GoalId> {
        loop {
            if self.layer.is_empty() {
                std::mem::swap(&mut self.layer, &mut self.next_layer);
                self.room = self.room.map(|room| room.saturating_sub(1));
            }
            let goal = self.layer.pop_front()?;
            if self.taken.insert(goal) {
                return Some(goal);
            }
        }
    }
}
