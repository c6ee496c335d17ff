//! The top-down half of search: from the wanted values back to the term bank.
//!
//! Each context is tried as the last instruction of a goal, starting with the cut's root. If it can
//! be inverted, it gives a subgoal: to get `r` from `xor _, x`, the hole must be `r ^ x`. The
//! subgoal is looked up in the term bank, and the easiest subgoals are expanded in turn, as in beam
//! search. Any other context is run on the term bank, a block of values and one test vector at a
//! time.

mod ends;
mod subgoals;
mod writer;

use rustc_hash::FxHashSet;

pub use subgoals::TopDownSearch;

use super::budget::{Interruption, WorkMeter};
use super::compiled::{Home, Means};
use super::components::SLOW;
use super::evaluator::ContextEvaluator;
use super::find::{Find, Price};
use super::inverse::Blocked;
use super::row::WantedBits;
use super::term_bank::{TermBank, fingerprint};
use crate::ir::Op;
use ends::{End, Ends, telling_order};
use subgoals::{Expansion, Subgoal};
use writer::StepWriter;

/// How many goals are kept at each distance from the root.
const BEAM: usize = 48;
/// How many contexts a chain may have.
const MAX_DEPTH: u8 = 5;
/// Less promising subgoals try fewer contexts. A subgoal's level is the term bank's, less this many
/// half levels for each doubling of its rank in the beam, and half a level for each step of depth.
/// So the fourth subgoal at depth 2 is (3 * 2 + 2) / 2 = 4 levels behind.
const HANDICAP: u32 = 3;
/// By how many levels a context and the value in its hole may together exceed the subgoal's level.
/// Running a value through a context costs more than looking it up, so it has less reach.
const RUN_REACH: u8 = 3;
const LOOKUP_REACH: u8 = 8;
/// Solving for a blank a byte at a time is slow, so it waits until the context is this many levels
/// old. A slow operation has been delayed already.
const BYTEWISE_MARGIN: u8 = 2;

/// Receives each candidate that agrees on the test vectors, and returns the most instructions that a
/// better one may now have.
pub type Offer<'a> = &'a mut dyn FnMut(Find, &mut WorkMeter) -> Result<u8, Interruption>;

/// The index of the goal that is the cut's root.
const ROOT: usize = 0;
/// A context's mark in [`Subgoal::tried`] when no value could suit it.
const NEVER: u8 = u8::MAX;

impl TopDownSearch {
    pub fn new(wanted: WantedBits, home: Home, size: u32) -> TopDownSearch {
        let root = Subgoal {
            wanted,
            home,
            size,
            parent: None,
            depth: 0,
            price: Price::default(),
            tried: vec![],
        };
        TopDownSearch {
            goals: vec![root],
            beams: vec![vec![(0, ROOT)]],
            seen: FxHashSet::default(),
            limit: u8::MAX,
        }
    }

    /// Tries what the term bank has gained since the last call. With a complete term bank it tries
    /// everything.
    pub fn advance(
        &mut self,
        term_bank: &TermBank,
        evaluator: &mut ContextEvaluator,
        meter: &mut WorkMeter,
        offer: Offer,
    ) -> Result<(), Interruption> {
        let level =
            if term_bank.is_complete() { NEVER - 2 * LOOKUP_REACH } else { term_bank.level };
        for depth in 0..usize::from(MAX_DEPTH) {
            for (rank, (_, goal)) in
                (1u32..).zip(self.beams.get(depth).cloned().unwrap_or_default())
            {
                let handicap = (HANDICAP * rank.ilog2() + depth as u32).div_ceil(2) as u8;
                let mut expansion = Expansion { top_down: self, term_bank, evaluator, meter, goal };
                expansion.try_contexts(level.saturating_sub(handicap), offer)?;
            }
        }
        Ok(())
    }
}

impl Expansion<'_, '_> {
    fn goal(&self) -> &Subgoal {
        &self.top_down.goals[self.goal]
    }

    fn limit(&self) -> u8 {
        self.term_bank.limit.min(self.top_down.limit)
    }

    /// Tries the contexts below `level` as the goal's last instruction, on the values that are new
    /// to each.
    fn try_contexts(&mut self, level: u8, offer: Offer) -> Result<(), Interruption> {
        let (term_bank, wanted) = (self.term_bank, self.goal().wanted);
        let (contexts, order) = (term_bank.contexts_below(level), telling_order(&wanted));
        let mut inner = wanted;
        let tried = &mut self.top_down.goals[self.goal].tried;
        tried.resize(tried.len().max(contexts.len()), 0);
        self.meter.spend(contexts.len() as u32 / 4)?;
        for (index, context) in contexts.iter().enumerate() {
            let (goal, operation) =
                (self.goal(), &term_bank.compiled.operations[context.operation]);
            let (from, price) = (goal.tried[index], goal.price + context.price);
            let suits = goal.home.accepts(operation.home) && operation.defined >= goal.size;
            if from == NEVER || !suits || price.total() > self.limit() {
                continue;
            }
            let room = self.limit() - price.total();
            let reach = |more: u8| term_bank.level.min(level + more - context.description_length);
            if from > 0
                && context.hole.is_some()
                && term_bank.fitting(context, room, from..reach(LOOKUP_REACH)).next().is_none()
            {
                continue;
            }
            let mut inverted = Err(Blocked::Unknown);
            if context.is_invertible {
                let work = self.evaluator.prepare(term_bank, context, None);
                inner = wanted;
                inverted = self.evaluator.invert(term_bank, context, &mut inner);
                self.meter.candidates += 1;
                self.meter.spend(2 * work + 2)?;
            }
            let is_ripe =
                || context.description_length + BYTEWISE_MARGIN < level || operation.work >= SLOW;
            let (ends, to) = match (inverted, context.hole) {
                (Err(Blocked::Impossible), _) => (Ends::new(), NEVER),
                (Ok(()), None) => (self.constant(context, &inner), NEVER),
                (Err(Blocked::Unknown), None) if self.goal == ROOT && is_ripe() => {
                    (self.solve_bytewise(context, &order)?, NEVER)
                }
                (Err(Blocked::Unknown), None) => continue,
                (Ok(()), Some(_)) => {
                    // Two instructions are a context and a value, but a view adds to the depth. The
                    // low half of each instruction's result is an operation already.
                    let is_deep = match operation.means {
                        Means::View(op) => op != Op::Trunc,
                        Means::Instruction { .. } => self.limit() > 2,
                    };
                    if from == 0 && room > 0 && is_deep {
                        self.consider(index, &inner, price)?;
                    }
                    let to = reach(LOOKUP_REACH);
                    (self.look_up(context, &inner, room, from..to)?, to)
                }
                (Err(Blocked::Unknown), Some(_)) => {
                    let to = reach(RUN_REACH);
                    (self.run_on_term_bank(context, &order, room, from..to)?, to)
                }
            };
            self.top_down.goals[self.goal].tried[index] = to.max(from);
            for end in ends {
                self.offer(index, end, price, offer)?;
            }
        }
        Ok(())
    }

    /// Makes a context's hole a goal, if it is among the easiest for its price.
    fn consider(
        &mut self,
        index: usize,
        wanted: &WantedBits,
        price: Price,
    ) -> Result<(), Interruption> {
        self.meter.spend(4)?;
        let (context, depth) = (&self.term_bank.contexts[index], self.goal().depth + 1);
        let TopDownSearch { goals, beams, seen, .. } = &mut *self.top_down;
        let left = 256 * difficulty(wanted) / difficulty(&goals[ROOT].wanted).max(1);
        let spent = 256 * u32::from(price.total()) / (u32::from(self.term_bank.limit) + 1);
        let rank = left + spent + 2 * u32::from(context.description_length);
        beams.resize(beams.len().max(depth + 1), Vec::new());
        let at = beams[depth].partition_point(|&(other, _)| other <= rank);
        let (home, size) = context.hole.expect("only holes become goals");
        if at < BEAM && seen.insert(fingerprint((wanted, home, price.total()))) {
            beams[depth].insert(at, (rank, goals.len()));
            if beams[depth].len() > BEAM
                && let Some((_, dropped)) = beams[depth].pop()
            {
                goals[dropped].tried = Vec::new();
            }
            let parent = Some((self.goal, index));
            goals.push(Subgoal {
                wanted: *wanted,
                home,
                size,
                parent,
                depth,
                price,
                tried: Vec::new(),
            });
        }
        Ok(())
    }

    /// Offers the chain of contexts from the root to one more, if it is the cheapest so far.
    fn offer(
        &mut self,
        context: usize,
        end: End,
        price: Price,
        offer: Offer,
    ) -> Result<(), Interruption> {
        let length = match end {
            End::Value(value) => price + self.term_bank.values[value].price,
            End::Constant(choice) => price + choice.price,
        };
        if length.total() > self.limit() {
            return Ok(());
        }
        let mut writer = StepWriter { term_bank: self.term_bank, steps: Vec::new() };
        let mut answer = match end {
            End::Value(value) => {
                let source = writer.value(value);
                writer.step(context, Some(source), None)
            }
            End::Constant(choice) => writer.step(context, None, Some(choice)),
        };
        let mut goal = self.goal();
        while let Some((parent, context)) = goal.parent {
            (answer, goal) =
                (writer.step(context, Some(answer), None), &self.top_down.goals[parent]);
        }
        self.top_down.limit = offer(Find::new(writer.steps, answer, length.total()), self.meter)?;
        Ok(())
    }
}

/// How many bits are wanted. Those that are wanted the same on every vector count for less.
fn difficulty(wanted: &WantedBits) -> u32 {
    let (set, clear) = wanted.ones_and_zeros();
    wanted.care.iter().map(|care| care.count_ones() + 3 * (care & set & clear).count_ones()).sum()
}
