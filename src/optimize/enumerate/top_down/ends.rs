//! Finds what completes a context so that it meets a goal: a value of the term bank for its hole,
//! or a constant for its blank.

use std::ops::Range;

use smallvec::SmallVec;

use super::subgoals::Expansion;
use crate::ir::set_bits;
use crate::optimize::enumerate::budget::Interruption;
use crate::optimize::enumerate::components::{self, OperandChoice};
use crate::optimize::enumerate::row::{COLUMNS, MAX_SIZE, ValueRow, WantedBits, matching, ones};
use crate::optimize::enumerate::term_bank::Context;

/// What a chain of contexts ends in.
#[derive(Clone, Copy)]
pub enum End {
    Value(usize),
    Constant(OperandChoice),
}

pub type Ends = SmallVec<[End; 4]>;

impl Expansion<'_, '_> {
    /// The values at `levels` that are what is `wanted` of a hole, for at most `room` new
    /// instructions.
    pub fn look_up(
        &mut self,
        context: &Context,
        wanted: &WantedBits,
        room: u8,
        levels: Range<u8>,
    ) -> Result<Ends, Interruption> {
        let (term_bank, mut ends) = (self.term_bank, Ends::new());
        let probe = (0..COLUMNS).find(|&column| wanted.bits[column] != 0).unwrap_or(0);
        let is_whole = |size| wanted.care.iter().all(|&care| care == ones(size));
        let (home, size) = context.hole.expect("only holes are looked up");
        // A value that is wanted whole is found by its fingerprint, whatever its level.
        if room > 0 && is_whole(size) {
            self.meter.spend(2)?;
            ends.extend(
                term_bank
                    .find(home, home.size(term_bank.table).max(size), &wanted.bits)
                    .map(End::Value),
            );
        }
        for (bucket, members) in term_bank.fitting(context, room, levels) {
            let mut work = members.len() / COLUMNS + 1;
            for (block, open) in blocks(members.clone()) {
                let found = open
                    & matching(
                        &bucket.blocks[block][probe],
                        wanted.bits[probe],
                        wanted.care[probe],
                    );
                work += found.count_ones() as usize / 2;
                let values =
                    set_bits(found).map(|column| bucket.members[block * COLUMNS + column] as usize);
                ends.extend(
                    values
                        .filter(|&each| wanted.is_met_by(&term_bank.values[each].row))
                        .map(End::Value),
                );
            }
            self.meter.candidates += members.len() as u64;
            self.meter.spend(work as u32)?;
        }
        Ok(ends)
    }

    /// The same for a context that cannot be undone, and so is run on each value.
    pub fn run_on_term_bank(
        &mut self,
        context: &Context,
        order: &[usize],
        room: u8,
        levels: Range<u8>,
    ) -> Result<Ends, Interruption> {
        let mut ends = Ends::new();
        for (bucket, members) in self.term_bank.fitting(context, room, levels) {
            self.meter.candidates += members.len() as u64;
            let mut alive = blocks(members).collect();
            self.sift(context, order, u64::MAX, &mut alive, |block, vector| {
                &bucket.blocks[block][vector]
            })?;
            let survivors = alive
                .into_iter()
                .flat_map(|(block, set)| set_bits(set).map(move |column| block * COLUMNS + column));
            ends.extend(survivors.map(|member| End::Value(bucket.members[member] as usize)));
        }
        Ok(ends)
    }

    /// Keeps, of some blocks' columns, those with which a context meets the goal in the bits of
    /// `care`.
    fn sift<'r>(
        &mut self,
        context: &Context,
        order: &[usize],
        care: u64,
        alive: &mut SmallVec<[(usize, u32); 16]>,
        row: impl Fn(usize, usize) -> &'r ValueRow,
    ) -> Result<(), Interruption> {
        let wanted = &self.top_down.goals[self.goal].wanted;
        for &vector in order {
            let work = self.evaluator.prepare(self.term_bank, context, Some(vector));
            let runs = alive.len() as u32 * (1 + u32::from(context.is_paired));
            self.meter.spend(work * (runs + 1))?;
            let asked = (vector, wanted.bits[vector] & care, wanted.care[vector] & care);
            alive.retain(|(block, set)| {
                *set = self
                    .evaluator
                    .sift((self.term_bank, context), asked, *set, |at| row(*block, at));
                *set != 0
            });
            if alive.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// The constant for a blank, if one value meets what every vector wants of it.
    pub fn constant(&self, context: &Context, wanted: &WantedBits) -> Ends {
        let (set, clear) = wanted.ones_and_zeros();
        let is_one_value = set & clear == 0;
        is_one_value
            .then(|| self.spelled(context, set, set | clear))
            .flatten()
            .into_iter()
            .collect()
    }

    /// The kind and the size of a context's blank.
    fn blank(&self, context: &Context) -> (usize, u32) {
        let operation = &self.term_bank.compiled.operations[context.operation];
        let position = context.open.trailing_zeros() as usize;
        (operation.kinds[position], operation.types[position].size())
    }

    fn spelled(&self, context: &Context, bits: u64, care: u64) -> Option<End> {
        let (kind, size) = self.blank(context);
        components::constant(
            (self.term_bank.table, self.term_bank.compiled),
            kind,
            (bits, care, size),
        )
        .map(End::Constant)
    }

    /// Solves for a blank that cannot be undone, on the guess that each of its bytes decides the
    /// same byte of the result, given those below. That finds amounts, factors, tables and
    /// selectors.
    pub fn solve_bytewise(
        &mut self,
        context: &Context,
        order: &[usize],
    ) -> Result<Ends, Interruption> {
        let (size, mut known) = (self.blank(context).1.min(MAX_SIZE), 0);
        let is_one_bit = self.goal().size == 1;
        for shift in (0..size).step_by(8).filter(|_| !is_one_bit) {
            let guess = |at: usize| known | (at as u64) << shift;
            let rows: [ValueRow; 256 / COLUMNS] = std::array::from_fn(|block| {
                std::array::from_fn(|column| guess(block * COLUMNS + column))
            });
            let mut alive = blocks(0..256).collect();
            self.meter.candidates += 256;
            self.sift(context, order, ones(shift + 8), &mut alive, |block, _| &rows[block])?;
            let Some(&(block, set)) = alive.first() else { break };
            let next = rows[block][set.trailing_zeros() as usize];
            self.sift(context, order, u64::MAX, &mut alive, |block, _| &rows[block])?;
            if let Some(&(block, set)) = alive.first() {
                let bits = rows[block][set.trailing_zeros() as usize] & ones(size);
                return Ok(self.spelled(context, bits, ones(size)).into_iter().collect());
            }
            known = next;
        }
        Ok(Ends::new())
    }
}

/// The blocks that hold a range of members, each with the set of its columns that are in the range.
fn blocks(members: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (members.start / COLUMNS..members.end.div_ceil(COLUMNS)).map(move |block| {
        let below =
            |end: usize| ones(end.saturating_sub(block * COLUMNS).min(COLUMNS) as u32) as u32;
        (block, below(members.end) & !below(members.start))
    })
}

/// The test vectors that constrain the result. Those with rare wanted values come first, because
/// they rule out the most candidates.
pub fn telling_order(wanted: &WantedBits) -> Vec<usize> {
    let mut order: Vec<usize> = (0..COLUMNS).filter(|&column| wanted.care[column] != 0).collect();
    let repeats = |column: usize| {
        wanted.bits[..column].iter().filter(|&&each| each == wanted.bits[column]).count()
    };
    order.sort_by_cached_key(|&column| (repeats(column), wanted.bits[column] == 0));
    order
}
