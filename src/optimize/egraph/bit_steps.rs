//! The searcher `bits-by-steps`: spreads or gathers the fields of a word in a few doubling steps.
//!
//! Fields that move by 0, d, 2d and 3d need not be moved one by one. The word is joined with itself
//! shifted by 2d, then by d, and the copies that land elsewhere are masked away. So four nibbles go
//! to four bytes in two steps, and eight bits are gathered in three.

use egg::Id;

use super::bit_layout::{BitGroup, BitLayout, BitLayouts, WORD, shift, with_constant};
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use crate::ir::Op;

/// Fewer groups than this are as cheap to shift one by one.
const MIN_GROUPS: usize = 4;

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    for (class, layout) in BitLayouts::of_joined_words(round).filter(|_| !round.is_quick) {
        let groups = &layout.0[..];
        if groups.len() < MIN_GROUPS || groups.iter().any(|it| it.source != groups[0].source) {
            continue;
        }
        // The steps may go either way, from the least distance or from the greatest.
        for base in [groups[0].distance, groups[groups.len() - 1].distance] {
            let ladder = Ladder::moving(groups, base).filter(|_| graph.size() < round.node_limit);
            if let Some(ladder) = ladder {
                let id = round.snapshot[class].id;
                graph.equate(rule, id, Default::default(), |graph| Some(ladder.build(graph)));
            }
        }
    }
}

/// A field of a word, the steps that it is taken through, and a last shift.
struct Ladder {
    field: BitLayout,
    rungs: Vec<Rung>,
    base: i32,
}

/// `(x | x << distance) & mask`, where a negative distance shifts right.
struct Rung {
    distance: i32,
    mask: u32,
}

impl Ladder {
    /// The steps that move each group by its distance less `base`, if no two bits collide on the way.
    fn moving(groups: &[BitGroup], base: i32) -> Option<Ladder> {
        let reach = |group: &BitGroup| (group.distance - base).unsigned_abs();
        let unit = groups.iter().map(reach).filter(|&it| it != 0).min()?;
        let count = groups.len().next_power_of_two() as u32;
        groups.iter().all(|it| reach(it) % unit == 0 && reach(it) / unit < count).then_some(())?;
        let direction = if base == groups[0].distance { 1 } else { -1 };
        let powers = (0..count.ilog2()).map(|power| 1 << power);
        // Fields that move apart take the long steps first, and those that gather take them last.
        [powers.clone().rev().collect::<Vec<u32>>(), powers.collect()].iter().find_map(|order| {
            let mut places: Vec<u32> = groups.iter().map(|it| it.origin()).collect();
            let field = BitLayout::of(groups[0].source, union(&places));
            let mut rungs = Vec::new();
            for &power in order {
                let (distance, before) = (direction * (power * unit) as i32, union(&places));
                let (mut stayed, mut moved) = (0, 0);
                for (place, group) in places.iter_mut().zip(groups) {
                    match (reach(group) / unit) & power {
                        0 => stayed |= *place,
                        _ => {
                            *place = shift(*place, distance);
                            moved |= *place;
                        }
                    }
                }
                (stayed & shift(before, distance) == 0 && moved & before == 0).then_some(())?;
                rungs.push(Rung { distance, mask: stayed | moved });
            }
            // A step may have shifted bits out of the word.
            let is_whole = places.iter().zip(groups).all(|(&at, it)| shift(at, base) == it.mask);
            is_whole.then_some(Ladder { field, rungs, base })
        })
    }

    fn build(&self, graph: &mut Graph) -> Id {
        let mut word = self.field.build(graph);
        let (mut bits, mut wanted) = (self.field.bits(), self.field.bits());
        for (at, rung) in self.rungs.iter().enumerate() {
            let copy = BitLayout::of(word, u32::MAX).shifted(rung.distance).build(graph);
            word = graph.add(Op::Or, WORD, &[word, copy]);
            (bits, wanted) = (bits | shift(bits, rung.distance), rung.mask);
            // Stray copies may stay for as long as no later step lands one on another bit.
            let mut later = self.rungs[at + 1..].iter().scan(bits & !wanted, |strays, next| {
                *strays |= shift(*strays, next.distance);
                Some(*strays & next.mask)
            });
            if later.any(|hit| hit != 0) {
                (word, bits) = (with_constant(graph, Op::And, word, wanted), wanted);
            }
        }
        BitLayout::of(word, wanted).shifted(self.base).build(graph)
    }
}

fn union(masks: &[u32]) -> u32 {
    masks.iter().fold(0, |all, mask| all | mask)
}
