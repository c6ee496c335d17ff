//! The top-down half of search: from the wanted values back to the pool.
//!
//! Each context is tried as the last instruction of a *goal*. One that can be undone gives a new
//! goal, which is looked up in the pool, and if it is among the easiest, pursued in its turn. Any
//! other context is run on the pool, a block of values and one test vector at a time.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::find::{Find, Price, Source, Step};
use super::inverse::Blocked;
use super::kernel::{LANES, Row, Wanted, matching, ones};
use super::menu::{self, Choice, SLOW};
use super::pool::{Context, Origin, Pool, Role, fingerprint};
use super::repertoire::Home;
use super::runner::Runner;
use super::{Meter, Stop};

/// How many goals are kept at each distance from the root.
const BEAM: usize = 48;
/// How many contexts a chain may have.
const MAX_DEPTH: u8 = 5;
/// By how many half levels a goal trails the pool for each doubling of its rank. Its distance from
/// the root adds one for each step.
const HANDICAP: u32 = 3;
/// How much more surprising than the pool a context with its value may be, when the value is run
/// through it, and when it is looked up.
const RUN_REACH: u8 = 3;
const LOOKUP_REACH: u8 = 8;
/// How far below the pool's level a blank must be for its bytes to be tried one by one.
/// A slow operation's surprise has that margin in it already.
const BYTEWISE_MARGIN: u8 = 2;

/// Is given each candidate that meets the root on the test vectors, and says whether it took it.
pub type Offer<'a> = &'a mut dyn FnMut(Find, &mut Meter) -> Result<bool, Stop>;

pub struct Pursuit {
    goals: Vec<Goal>,
    /// For each distance from the root, the easiest goals, with their ranks.
    beams: Vec<Vec<(u32, usize)>>,
    seen: FxHashSet<u64>,
    /// The least price of a candidate that was taken.
    pub best: u8,
}

struct Goal {
    wanted: Wanted,
    home: Home,
    size: u32,
    /// The goal that it serves, and the context whose hole it is.
    parent: Option<(usize, usize)>,
    depth: usize,
    /// The price of the contexts from the root to here.
    price: Price,
    /// For each context, the level below which values have been tried in it, if it has been tried.
    tried: Vec<u8>,
}

/// A context's mark in [`Goal::tried`] when no value could suit it.
const NEVER: u8 = u8::MAX;

/// What a chain of contexts ends in.
#[derive(Clone, Copy)]
enum End {
    Value(usize),
    Constant(Choice),
}

type Ends = SmallVec<[End; 4]>;

impl Pursuit {
    pub fn new(wanted: Wanted, home: Home, size: u32) -> Pursuit {
        let root = Goal {
            wanted,
            home,
            size,
            parent: None,
            depth: 0,
            price: Price::default(),
            tried: vec![],
        };
        Pursuit {
            goals: vec![root],
            beams: vec![vec![(0, 0)]],
            seen: FxHashSet::default(),
            best: u8::MAX,
        }
    }

    /// Tries what the pool has gained since the last call. With a complete pool it tries
    /// everything.
    pub fn advance(
        &mut self,
        pool: &Pool,
        runner: &mut Runner,
        meter: &mut Meter,
        offer: Offer,
    ) -> Result<(), Stop> {
        let level = if pool.is_complete() { NEVER - 2 * LOOKUP_REACH } else { pool.level };
        for depth in 0..usize::from(pool.limit.min(MAX_DEPTH)) {
            for (rank, (_, goal)) in
                (1u32..).zip(self.beams.get(depth).cloned().unwrap_or_default())
            {
                let handicap = (HANDICAP * rank.ilog2() + depth as u32).div_ceil(2) as u8;
                let mut chase = Chase { pursuit: self, pool, runner, meter, goal };
                chase.try_contexts(level.saturating_sub(handicap), offer)?;
            }
        }
        Ok(())
    }
}

/// The work on one goal.
struct Chase<'a, 'p> {
    pursuit: &'a mut Pursuit,
    pool: &'a Pool<'p>,
    runner: &'a mut Runner,
    meter: &'a mut Meter,
    goal: usize,
}

impl Chase<'_, '_> {
    fn goal(&self) -> &Goal {
        &self.pursuit.goals[self.goal]
    }

    fn limit(&self) -> u8 {
        self.pool.limit.min(self.pursuit.best.saturating_sub(1))
    }

    fn try_contexts(&mut self, level: u8, offer: Offer) -> Result<(), Stop> {
        let (pool, wanted) = (self.pool, self.goal().wanted);
        let (contexts, order) = (pool.contexts_below(level), telling_order(&wanted));
        let mut inner = wanted;
        let tried = &mut self.pursuit.goals[self.goal].tried;
        tried.resize(tried.len().max(contexts.len()), 0);
        self.meter.spend(contexts.len() as u32 / 4)?;
        for (index, context) in contexts.iter().enumerate() {
            let (goal, operation) = (self.goal(), &pool.repertoire.operations[context.operation]);
            let (from, price) = (goal.tried[index], goal.price + context.price);
            let suits = goal.home.accepts(operation.home) && operation.defined >= goal.size;
            if from == NEVER || !suits || price.total() > self.limit() {
                continue;
            }
            let room = self.limit() - price.total();
            let reach = |more: u8| pool.level.min(level + more - context.surprise);
            if from > 0
                && context.hole.is_some()
                && pool.fitting(context, room, from..reach(LOOKUP_REACH)).next().is_none()
            {
                continue;
            }
            let mut inverted = Err(Blocked::Unknown);
            if context.is_invertible {
                let work = self.runner.prepare(pool, context, None);
                inner = wanted;
                inverted = self.runner.invert(pool, context, &mut inner);
                self.meter.candidates += 1;
                self.meter.spend(2 * work + 2)?;
            }
            let (ends, to) = match (inverted, context.hole) {
                (Err(Blocked::Impossible), _) => (Ends::new(), NEVER),
                (Ok(()), None) => (self.constant(context, &inner), NEVER),
                (Err(Blocked::Unknown), None)
                    if self.goal == 0
                        && (context.surprise + BYTEWISE_MARGIN < level
                            || operation.work >= SLOW) =>
                {
                    (self.solve_bytewise(context, &order)?, NEVER)
                }
                (Err(Blocked::Unknown), None) => continue,
                (Ok(()), Some(_)) => {
                    if from == 0 && room > 0 && self.limit() > 2 {
                        self.consider(index, &inner, price)?;
                    }
                    (
                        self.look_up(context, &inner, room, from, reach(LOOKUP_REACH))?,
                        reach(LOOKUP_REACH),
                    )
                }
                (Err(Blocked::Unknown), Some(_)) => (
                    self.run_on_pool(context, &order, room, from, reach(RUN_REACH))?,
                    reach(RUN_REACH),
                ),
            };
            self.pursuit.goals[self.goal].tried[index] = to.max(from);
            for end in ends {
                self.offer(index, end, price, offer)?;
            }
        }
        Ok(())
    }

    fn look_up(
        &mut self,
        context: &Context,
        wanted: &Wanted,
        room: u8,
        from: u8,
        to: u8,
    ) -> Result<Ends, Stop> {
        let (pool, mut ends) = (self.pool, Ends::new());
        let probe = (0..LANES).find(|&lane| wanted.bits[lane] != 0).unwrap_or(0);
        let is_whole = |size| wanted.care.iter().all(|&care| care == ones(size));
        let (home, size) = context.hole.expect("only holes are looked up");
        // A value that is wanted whole is found by its fingerprint, however surprising it is.
        if room > 0 && is_whole(size) {
            self.meter.spend(2)?;
            ends.extend(pool.find(home, home.size(pool.table), &wanted.bits).map(End::Value));
        }
        for (shelf, members) in pool.fitting(context, room, from..to) {
            let mut work = members.len() / LANES + 1;
            for (block, open) in blocks(members.clone()) {
                let found = open
                    & matching(&shelf.blocks[block][probe], wanted.bits[probe], wanted.care[probe]);
                work += found.count_ones() as usize / 2;
                let values = lanes(found).map(|lane| shelf.members[block * LANES + lane] as usize);
                ends.extend(
                    values.filter(|&each| wanted.is_met_by(&pool.values[each].row)).map(End::Value),
                );
            }
            self.meter.candidates += members.len() as u64;
            self.meter.spend(work as u32)?;
        }
        Ok(ends)
    }

    fn run_on_pool(
        &mut self,
        context: &Context,
        order: &[usize],
        room: u8,
        from: u8,
        to: u8,
    ) -> Result<Ends, Stop> {
        let mut ends = Ends::new();
        for (shelf, members) in self.pool.fitting(context, room, from..to) {
            self.meter.candidates += members.len() as u64;
            let mut alive = blocks(members).collect();
            self.sift(context, order, u64::MAX, &mut alive, |block, vector| {
                &shelf.blocks[block][vector]
            })?;
            let survivors = alive
                .into_iter()
                .flat_map(|(block, set)| lanes(set).map(move |lane| block * LANES + lane));
            ends.extend(survivors.map(|member| End::Value(shelf.members[member] as usize)));
        }
        Ok(ends)
    }

    /// Keeps, of some blocks' lanes, those with which a context meets the goal in the bits of
    /// `care`.
    fn sift<'r>(
        &mut self,
        context: &Context,
        order: &[usize],
        care: u64,
        alive: &mut SmallVec<[(usize, u32); 16]>,
        row: impl Fn(usize, usize) -> &'r Row,
    ) -> Result<(), Stop> {
        let wanted = &self.pursuit.goals[self.goal].wanted;
        for &vector in order {
            let work = self.runner.prepare(self.pool, context, Some(vector));
            self.meter.spend(work * (alive.len() as u32 + 1))?;
            alive.retain(|(block, set)| {
                let results = self.runner.apply(self.pool, context, row(*block, vector));
                *set &= matching(results, wanted.bits[vector] & care, wanted.care[vector] & care);
                *set != 0
            });
            if alive.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// The constant for a blank, if one value meets what every vector wants of it.
    fn constant(&self, context: &Context, wanted: &Wanted) -> Ends {
        let (set, clear) = wanted.ones_and_zeros();
        (set & clear == 0)
            .then(|| self.spelled(context, set, set | clear))
            .into_iter()
            .flatten()
            .collect()
    }

    fn blank(&self, context: &Context) -> (usize, u32) {
        let operation = &self.pool.repertoire.operations[context.operation];
        let position = context.open.trailing_zeros() as usize;
        let parameter = &self.pool.table.entries[operation.entry].shape.parameters[position];
        (operation.kinds[position], parameter.ty.size())
    }

    fn spelled(&self, context: &Context, bits: u64, care: u64) -> Option<End> {
        let (kind, size) = self.blank(context);
        menu::constant((self.pool.table, self.pool.repertoire), kind, (bits, care, size))
            .map(End::Constant)
    }

    /// Solves for a blank that cannot be undone, on the guess that each of its bytes decides the
    /// same byte of the result, given those below. That finds amounts, factors, tables and
    /// selectors.
    fn solve_bytewise(&mut self, context: &Context, order: &[usize]) -> Result<Ends, Stop> {
        let (size, mut known) = (self.blank(context).1, 0);
        let is_one_bit = self.goal().size == 1;
        for shift in (0..size).step_by(8).filter(|_| !is_one_bit) {
            let guess = |at: usize| known | (at as u64) << shift;
            let rows: [Row; 256 / LANES] = std::array::from_fn(|block| {
                std::array::from_fn(|lane| guess(block * LANES + lane))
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

    /// Makes a context's hole a goal, if it is among the easiest for its price.
    fn consider(&mut self, index: usize, wanted: &Wanted, price: Price) -> Result<(), Stop> {
        self.meter.spend(4)?;
        let (context, depth) = (&self.pool.contexts[index], self.goal().depth + 1);
        let Pursuit { goals, beams, seen, .. } = &mut *self.pursuit;
        let left = 256 * difficulty(wanted) / difficulty(&goals[0].wanted).max(1);
        let spent = 256 * u32::from(price.total()) / (u32::from(self.pool.limit) + 1);
        let rank = left + spent + 2 * u32::from(context.surprise);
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
            goals.push(Goal {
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
    fn offer(&mut self, context: usize, end: End, price: Price, offer: Offer) -> Result<(), Stop> {
        let length = match end {
            End::Value(value) => price + self.pool.values[value].price,
            End::Constant(choice) => price + choice.price,
        };
        if length.total() > self.limit() {
            return Ok(());
        }
        let mut writer = Writer { pool: self.pool, steps: Vec::new() };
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
                (writer.step(context, Some(answer), None), &self.pursuit.goals[parent]);
        }
        if offer(Find { steps: writer.steps, answer, length: length.total() }, self.meter)? {
            self.pursuit.best = length.total();
        }
        Ok(())
    }
}

/// The blocks that hold a range of members, each with the set of its lanes that are in the range.
fn blocks(members: std::ops::Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (members.start / LANES..members.end.div_ceil(LANES)).map(move |block| {
        let below = |end: usize| ones(end.saturating_sub(block * LANES).min(LANES) as u32) as u32;
        (block, below(members.end) & !below(members.start))
    })
}

fn lanes(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The vectors that matter, with those first that want the rarest values.
fn telling_order(wanted: &Wanted) -> Vec<usize> {
    let mut order: Vec<usize> = (0..LANES).filter(|&lane| wanted.care[lane] != 0).collect();
    let repeats =
        |lane: usize| wanted.bits[..lane].iter().filter(|&&each| each == wanted.bits[lane]).count();
    order.sort_by_cached_key(|&lane| (repeats(lane), wanted.bits[lane] == 0));
    order
}

/// How many bits are wanted. Those that are wanted the same on every vector count for less.
fn difficulty(wanted: &Wanted) -> u32 {
    let (set, clear) = wanted.ones_and_zeros();
    wanted.care.iter().map(|care| care.count_ones() + 3 * (care & set & clear).count_ones()).sum()
}

/// Writes out the instructions of values and contexts.
struct Writer<'a, 'p> {
    pool: &'a Pool<'p>,
    steps: Vec<Step>,
}

impl Writer<'_, '_> {
    fn value(&mut self, value: usize) -> Source {
        match self.pool.values[value].origin {
            Origin::Seed(seed) => Source::Seed(seed),
            Origin::Made(context, inner) => {
                let inner = self.value(inner);
                self.step(context, Some(inner), None)
            }
        }
    }

    fn step(&mut self, context: usize, hole: Option<Source>, blank: Option<Choice>) -> Source {
        let (pool, context) = (self.pool, &self.pool.contexts[context]);
        let kinds = &pool.repertoire.operations[context.operation].kinds;
        let operands = pool.arguments_of(context).zip(kinds).map(|(argument, &kind)| {
            let choice = blank.filter(|_| argument.role == Role::Blank).unwrap_or(argument.choice);
            let spelling = &pool.repertoire.kinds[kind][choice.spelling];
            let register = match argument.role {
                Role::Value(value) => Some(self.value(value)),
                Role::Hole(..) => hole,
                Role::Constant | Role::Blank => {
                    spelling.register.and(choice.constant).map(Source::Constant)
                }
            };
            spelling.term(pool.table, register, choice.immediate)
        });
        let step = Step { operation: context.operation, operands: operands.collect() };
        Source::Step(self.steps.iter().position(|each| *each == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        }))
    }
}
