//! The values of the term bank. Each is kept once, at its least price, in the bucket for the holes
//! that it fits.

use std::ops::Range;

use super::items::{EnumeratedValue, ValueBucket, ValueOrigin};
use super::store::{MAX_VALUES, VALUE_WORK};
use super::{Context, TermBank, fingerprint};
use crate::optimize::enumerate::budget::{Interruption, WorkMeter};
use crate::optimize::enumerate::compiled::{CompiledOperation, Home};
use crate::optimize::enumerate::evaluator::ContextEvaluator;
use crate::optimize::enumerate::row::{COLUMNS, ValueRow};

/// The description length added for a computed value, since there are many more of them than of
/// contexts. Conditions are few, and nothing is added for them.
const COMPUTED: u8 = 2;

impl TermBank<'_> {
    /// The buckets whose values can fill a context's hole for at most `room` new instructions, each
    /// with its members at some levels.
    pub fn fitting(
        &self,
        context: &Context,
        room: u8,
        levels: Range<u8>,
    ) -> impl Iterator<Item = (&ValueBucket, Range<usize>)> + use<'_> {
        let hole = context.hole;
        let suits = move |bucket: &&ValueBucket| {
            bucket.new <= room
                && hole
                    .is_some_and(|(home, size)| home.accepts(bucket.home) && bucket.defined >= size)
        };
        let buckets = self.buckets.iter().filter(suits);
        let members = buckets.map(move |bucket| {
            (bucket, bucket.count_below(levels.start)..bucket.count_below(levels.end))
        });
        members.filter(|(_, members)| !members.is_empty())
    }

    /// The value that is exactly `row`.
    pub fn find(&self, home: Home, defined: u32, row: &ValueRow) -> Option<usize> {
        self.known_values.get(&fingerprint((home, defined, row))).map(|&value| value as usize)
    }

    pub(super) fn values_at(&self, level: u8) -> Range<usize> {
        let start =
            |level: u8| self.starts.get(usize::from(level)).map_or(self.values.len(), |at| at.0);
        start(level)..start(level + 1)
    }

    /// Makes the values of this level. Its seeds come first.
    pub(super) fn add_values(
        &mut self,
        evaluator: &mut ContextEvaluator,
        meter: &mut WorkMeter,
    ) -> Result<(), Interruption> {
        self.buckets.iter_mut().for_each(|bucket| bucket.starts.push(bucket.members.len()));
        for (index, seed) in self.cut.seeds.iter().enumerate() {
            if seed.description_length == self.level {
                let home = self.cut.home(self.table, seed.value, seed.place);
                let (row, defined) = (self.seeds[index], self.cut.span(self.table, home));
                meter.spend(VALUE_WORK)?;
                self.file(EnumeratedValue {
                    row,
                    home,
                    defined,
                    price: seed.price,
                    origin: ValueOrigin::Seed(index),
                });
            }
        }
        let mut inners = Vec::new();
        meter.spend(self.contexts.len() as u32 / 2)?;
        for index in 0..self.contexts.len() {
            let context = self.contexts[index];
            let CompiledOperation { home, defined, .. } =
                self.compiled.operations[context.operation];
            let own = context.description_length + if defined > 1 { COMPUTED } else { 0 };
            // A value is of use only if another instruction can still follow it.
            let room = self.limit.checked_sub(context.price.total() + 1);
            let (Some(room), Some(level)) = (room, self.level.checked_sub(own)) else { continue };
            let fitting = self.fitting(&context, room, level..level + 1);
            inners.extend(
                fitting
                    .flat_map(|(bucket, members)| &bucket.members[members])
                    .map(|&each| each as usize),
            );
            let mut work = None;
            for inner in inners.drain(..) {
                let price = context.price + self.values[inner].price;
                if price.total() < self.limit {
                    let work = *work.get_or_insert_with(|| evaluator.prepare(self, &context, None));
                    let row = evaluator.apply(self, &context, &self.values[inner].row);
                    meter.candidates += 1;
                    meter.spend(work + VALUE_WORK)?;
                    if row.iter().any(|&bits| bits != row[0]) {
                        let origin = ValueOrigin::Made(index, inner);
                        self.file(EnumeratedValue { row: *row, home, defined, price, origin });
                    }
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, candidate: EnumeratedValue) {
        let EnumeratedValue { row, home, defined, price, .. } = &candidate;
        let key = fingerprint((*home, *defined, row));
        let is_no_dearer = |&old: &u32| self.values[old as usize].price.total() <= price.total();
        self.is_full |= self.values.len() >= MAX_VALUES;
        if self.values.len() >= MAX_VALUES || self.known_values.get(&key).is_some_and(is_no_dearer)
        {
            return;
        }
        self.known_values.insert(key, self.values.len() as u32);
        let (home, defined, new) = (*home, *defined, price.new);
        let is_its =
            |each: &ValueBucket| (each.home, each.defined, each.new) == (home, defined, new);
        let at = self.buckets.iter().position(is_its).unwrap_or_else(|| {
            let starts = vec![0; self.starts.len()];
            self.buckets.push(ValueBucket {
                home,
                defined,
                new,
                members: vec![],
                starts,
                blocks: vec![],
            });
            self.buckets.len() - 1
        });
        let ValueBucket { members, blocks, .. } = &mut self.buckets[at];
        blocks.resize(members.len() / COLUMNS + 1, [[0; COLUMNS]; COLUMNS]);
        for (across, &bits) in blocks[members.len() / COLUMNS].iter_mut().zip(row) {
            across[members.len() % COLUMNS] = bits;
        }
        members.push(self.values.len() as u32);
        self.values.push(candidate);
    }
}
