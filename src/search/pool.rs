//! The bottom-up half of search: all values and all contexts, in order of surprise.
//!
//! A *context* is an instruction with a hole for a register, or a blank for a constant. A value is
//! a seed, or a context on an earlier value. Values that agree on the test vectors are merged.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::find::{Cut, Price};
use super::kernel::{Inputs, LANES, Row};
use super::menu::{Choice, FAMILIAR, Menu};
use super::repertoire::{Home, MAX_OPERANDS, Operation, Repertoire};
use super::runner::Runner;
use super::vectors::Vectors;
use super::{Meter, Stop};
use crate::rules::Table;

/// These bound the memory of one search at about 100 MB, whatever its budget.
const MAX_VALUES: usize = 1 << 17;
const MAX_CONTEXTS: usize = 1 << 19;
/// The surprise added for a second use of a hole, for a blank, and for a computed operand beside
/// one.
const AGAIN: u8 = 1;
const BLANK: u8 = 1;
const BESIDE: u8 = 1;
/// The surprise added for a computed value, since there are many more of them than of contexts.
/// Conditions are few, and nothing is added for them.
const COMPUTED: u8 = 2;
/// No part of a candidate adds more surprise than this, so after so many idle levels none is left.
const LONGEST_GAP: u8 = 10;
/// The work of filing a value, and of trying a context.
const VALUE_WORK: u32 = 16;
const CONTEXT_WORK: u32 = 5;

pub struct Pool<'a> {
    pub table: &'a Table,
    pub repertoire: &'a Repertoire,
    cut: &'a Cut,
    menu: &'a Menu,
    seeds: Vec<Row>,
    /// The most instructions that a candidate may take.
    pub limit: u8,
    /// Everything less surprising than this has been made.
    pub level: u8,
    last_busy: u8,
    /// Whether something was left out for want of room.
    pub is_full: bool,
    pub values: Vec<Candidate>,
    pub shelves: Vec<Shelf>,
    pub contexts: Vec<Context>,
    pub arguments: Vec<Argument>,
    /// The value of each argument, unless it is open.
    pub argument_rows: Vec<Row>,
    /// For each level, where its values and its contexts start.
    starts: Vec<(usize, usize)>,
    /// For each kind of operand and level, its open arguments and its others.
    offers: Vec<Vec<[Range<u32>; 2]>>,
    /// The cheapest value with each fingerprint, and the price of the cheapest such context.
    known_values: FxHashMap<u64, u32>,
    known_contexts: FxHashMap<u64, u8>,
}

pub struct Candidate {
    pub row: Row,
    pub home: Home,
    pub defined: u32,
    pub price: Price,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Seed(usize),
    /// A context, and the value in its hole.
    Made(usize, usize),
}

/// Values that can stand in the same holes, stored across so that many are tried at once.
pub struct Shelf {
    pub home: Home,
    pub defined: u32,
    /// The new instructions that each takes.
    pub new: u8,
    pub members: Vec<u32>,
    /// For each level, how many members are less surprising.
    starts: Vec<usize>,
    /// For each run of [`LANES`] members, their bits on each vector.
    pub blocks: Vec<[Row; LANES]>,
}

impl Shelf {
    /// How many members are less surprising than `level`.
    fn count_below(&self, level: u8) -> usize {
        self.starts.get(usize::from(level)).copied().unwrap_or(self.members.len())
    }
}

/// An operand as a context has it.
pub struct Argument {
    pub role: Role,
    pub choice: Choice,

    price: Price,
    limits: u8,
    fingerprint: u64,
}

impl Argument {
    fn is_open(&self) -> bool {
        matches!(self.role, Role::Blank | Role::Hole(..))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Constant,
    Value(usize),
    /// A register in this home, of which so many bits are read.
    Hole(Home, u32),
    Blank,
}

#[derive(Clone, Copy, Default)]
pub struct Context {
    pub operation: usize,
    pub arguments: [u32; MAX_OPERANDS],
    /// The operands that are holes or a blank.
    pub open: Inputs,
    /// The home of the holes and the most bits that one reads, unless it has a blank.
    pub hole: Option<(Home, u32)>,
    /// For each hole whose spelling changes its register, that kernel.
    pub decorations: [Option<u16>; MAX_OPERANDS],
    pub is_invertible: bool,
    /// With its own instruction.
    pub price: Price,
    pub surprise: u8,
}

impl<'a> Pool<'a> {
    pub fn new(
        (table, repertoire): (&'a Table, &'a Repertoire),
        (cut, menu): (&'a Cut, &'a Menu),
        vectors: &Vectors,
        limit: u8,
    ) -> Self {
        Pool {
            table,
            repertoire,
            cut,
            menu,
            seeds: (0..cut.seeds.len()).map(|seed| vectors.seed(seed)).collect(),
            limit,
            level: 0,
            last_busy: 0,
            is_full: false,
            values: Vec::new(),
            shelves: Vec::new(),
            contexts: Vec::new(),
            arguments: Vec::new(),
            argument_rows: Vec::new(),
            starts: Vec::new(),
            offers: vec![Vec::new(); repertoire.kinds.len()],
            known_values: FxHashMap::default(),
            known_contexts: FxHashMap::default(),
        }
    }

    /// Whether the last level added a value or a context.
    pub fn has_grown(&self) -> bool {
        self.starts.last().is_some_and(|&start| start != (self.values.len(), self.contexts.len()))
    }

    /// Whether it holds every value and context within the limit.
    pub fn is_complete(&self) -> bool {
        self.level > self.last_busy + LONGEST_GAP
    }

    /// The contexts that are less surprising than `level`.
    pub fn contexts_below(&self, level: u8) -> &[Context] {
        &self.contexts[..self.starts.get(usize::from(level)).map_or(self.contexts.len(), |at| at.1)]
    }

    /// The shelves whose values can fill a context's hole for at most `room` new instructions, each
    /// with its members at some levels.
    pub fn fitting(
        &self,
        context: &Context,
        room: u8,
        levels: Range<u8>,
    ) -> impl Iterator<Item = (&Shelf, Range<usize>)> + use<'_> {
        let hole = context.hole;
        let suits = move |shelf: &&Shelf| {
            shelf.new <= room
                && hole
                    .is_some_and(|(home, size)| home.accepts(shelf.home) && shelf.defined >= size)
        };
        let shelves = self.shelves.iter().filter(suits);
        let members = shelves.map(move |shelf| {
            (shelf, shelf.count_below(levels.start)..shelf.count_below(levels.end))
        });
        members.filter(|(_, members)| !members.is_empty())
    }

    /// The value that is exactly `row`.
    pub fn find(&self, home: Home, defined: u32, row: &Row) -> Option<usize> {
        self.known_values.get(&fingerprint((home, defined, row))).map(|&value| value as usize)
    }

    /// Makes everything at the next level.
    pub fn grow(&mut self, runner: &mut Runner, meter: &mut Meter) -> Result<(), Stop> {
        let before = (self.values.len(), self.contexts.len(), self.arguments.len());
        self.starts.push((self.values.len(), self.contexts.len()));
        self.shelves.iter_mut().for_each(|shelf| shelf.starts.push(shelf.members.len()));
        self.add_values(runner, meter)?;
        if let Some(level) = self.level.checked_sub(FAMILIAR) {
            self.add_arguments(level, runner, meter)?;
        }
        let root = self.cut.home(self.table, self.cut.root, self.cut.place);
        for &(operation, surprise) in &self.menu.operations {
            let empty = Context {
                operation,
                price: Price::of(1),
                surprise: self.level,
                ..Context::default()
            };
            let is_of_use =
                self.limit > 1 || root.accepts(self.repertoire.operations[operation].home);
            if let Some(rest) = self.level.checked_sub(surprise).filter(|_| is_of_use) {
                self.add_contexts(empty, 0, rest, meter)?;
            }
        }
        if before != (self.values.len(), self.contexts.len(), self.arguments.len()) {
            self.last_busy = self.level;
        }
        self.level += 1;
        Ok(())
    }

    fn values_at(&self, level: u8) -> Range<usize> {
        let start =
            |level: u8| self.starts.get(usize::from(level)).map_or(self.values.len(), |at| at.0);
        start(level)..start(level + 1)
    }

    fn add_values(&mut self, runner: &mut Runner, meter: &mut Meter) -> Result<(), Stop> {
        for (index, seed) in self.cut.seeds.iter().enumerate() {
            if seed.surprise == self.level {
                let home = self.cut.home(self.table, seed.value, seed.place);
                let (row, defined) = (self.seeds[index], home.size(self.table));
                meter.spend(VALUE_WORK)?;
                self.file(Candidate {
                    row,
                    home,
                    defined,
                    price: seed.price,
                    origin: Origin::Seed(index),
                });
            }
        }
        let mut inners = Vec::new();
        meter.spend(self.contexts.len() as u32 / 2)?;
        for index in 0..self.contexts.len() {
            let context = self.contexts[index];
            let Operation { home, defined, .. } = self.repertoire.operations[context.operation];
            let own = context.surprise + if defined > 1 { COMPUTED } else { 0 };
            // A value is of use only if another instruction can still follow it.
            let room = self.limit.checked_sub(context.price.total() + 1);
            let (Some(room), Some(level)) = (room, self.level.checked_sub(own)) else { continue };
            let fitting = self.fitting(&context, room, level..level + 1);
            inners.extend(
                fitting
                    .flat_map(|(shelf, members)| &shelf.members[members])
                    .map(|&each| each as usize),
            );
            let mut work = None;
            for inner in inners.drain(..) {
                let price = context.price + self.values[inner].price;
                if price.total() < self.limit {
                    let work = *work.get_or_insert_with(|| runner.prepare(self, &context, None));
                    let row = runner.apply(self, &context, &self.values[inner].row);
                    meter.candidates += 1;
                    meter.spend(work + VALUE_WORK)?;
                    if row.iter().any(|&bits| bits != row[0]) {
                        let origin = Origin::Made(index, inner);
                        self.file(Candidate { row: *row, home, defined, price, origin });
                    }
                }
            }
        }
        Ok(())
    }

    fn file(&mut self, candidate: Candidate) {
        let Candidate { row, home, defined, price, .. } = &candidate;
        let key = fingerprint((*home, *defined, row));
        let is_no_dearer = |&old: &u32| self.values[old as usize].price.total() <= price.total();
        self.is_full |= self.values.len() >= MAX_VALUES;
        if self.values.len() >= MAX_VALUES || self.known_values.get(&key).is_some_and(is_no_dearer)
        {
            return;
        }
        self.known_values.insert(key, self.values.len() as u32);
        let (home, defined, new) = (*home, *defined, price.new);
        let is_its = |each: &Shelf| (each.home, each.defined, each.new) == (home, defined, new);
        let at = self.shelves.iter().position(is_its).unwrap_or_else(|| {
            let starts = vec![0; self.starts.len()];
            self.shelves.push(Shelf {
                home,
                defined,
                new,
                members: vec![],
                starts,
                blocks: vec![],
            });
            self.shelves.len() - 1
        });
        let Shelf { members, blocks, .. } = &mut self.shelves[at];
        blocks.resize(members.len() / LANES + 1, [[0; LANES]; LANES]);
        for (across, &bits) in blocks[members.len() / LANES].iter_mut().zip(row) {
            across[members.len() % LANES] = bits;
        }
        members.push(self.values.len() as u32);
        self.values.push(candidate);
    }

    fn add_arguments(
        &mut self,
        level: u8,
        runner: &mut Runner,
        meter: &mut Meter,
    ) -> Result<(), Stop> {
        let (menu, repertoire) = (self.menu, self.repertoire);
        for (kind, spellings) in repertoire.kinds.iter().enumerate() {
            let first = self.arguments.len();
            let mut made = Vec::new();
            let mut add = |role, choice: Choice, row: Row, price, fingerprint| {
                let limits =
                    if role == Role::Blank { 0 } else { spellings[choice.spelling].limits };
                made.push((Argument { role, choice, price, limits, fingerprint }, row));
            };
            if level == BLANK && !menu.constants[kind].is_empty() {
                let print = fingerprint(kind);
                add(Role::Blank, Choice::default(), [0; LANES], Price::default(), print);
            }
            for &choice in menu.constants[kind].iter().filter(|each| each.surprise == level) {
                let row = [choice.constant.unwrap_or_default(); LANES];
                add(Role::Constant, choice, row, choice.price, fingerprint(row));
            }
            for &choice in menu.registers[kind].iter().filter(|each| each.surprise <= level) {
                let spelling = &spellings[choice.spelling];
                let (home, size) = spelling.register.expect("it is among the registers");
                if choice.surprise == level {
                    let print = fingerprint((spelling.kernel, choice.immediate, home));
                    add(Role::Hole(home, size), choice, [0; LANES], Price::default(), print);
                }
                for value in self.beside(level - choice.surprise, home) {
                    let Candidate { row, defined, price, .. } = &self.values[value];
                    if *defined >= size {
                        let row = *runner.spell(repertoire, spelling, choice.immediate, row);
                        add(Role::Value(value), choice, row, *price, fingerprint(row));
                    }
                }
            }
            meter.spend(made.len() as u32 * VALUE_WORK)?;
            self.is_full |= first > MAX_VALUES;
            made.retain(|(each, _)| each.price.total() < self.limit && first <= MAX_VALUES);
            let (open, others): (Vec<_>, Vec<_>) =
                made.into_iter().partition(|(each, _)| each.is_open());
            let ranges = [open, others].map(|group| {
                let start = self.arguments.len() as u32;
                for (argument, row) in group {
                    self.arguments.push(argument);
                    self.argument_rows.push(row);
                }
                start..self.arguments.len() as u32
            });
            self.offers[kind].push(ranges);
        }
        Ok(())
    }

    /// The values in a home that have this surprise when they stand beside a hole.
    fn beside(&self, level: u8, home: Home) -> impl Iterator<Item = usize> {
        let is_seed = |&value: &usize| matches!(self.values[value].origin, Origin::Seed(_));
        let seeds = self.values_at(level).take_while(is_seed);
        // There are few conditions, and they are seldom anything but an operand beside others.
        let own = if home.size(self.table) == 1 { Some(level) } else { level.checked_sub(BESIDE) };
        // With a seed in the hole, it could as well be in the hole itself.
        let made = (own.into_iter().flat_map(|level| self.values_at(level))).filter(move |value| {
            !is_seed(value) && self.values[*value].price.total() + 2 <= self.limit
        });
        seeds.chain(made).filter(move |&value| home.accepts(self.values[value].home))
    }

    /// Fills the operands from `position` on in every way whose surprise is `rest`.
    fn add_contexts(
        &mut self,
        context: Context,
        position: usize,
        rest: u8,
        meter: &mut Meter,
    ) -> Result<(), Stop> {
        let kinds = &self.repertoire.operations[context.operation].kinds;
        let Some(&kind) = kinds.get(position) else {
            self.keep(context);
            return meter.spend(CONTEXT_WORK);
        };
        let is_last = position + 1 == kinds.len();
        // A blank stands alone, and the last operand must be open if no other is.
        let open = (context.open == 0 || context.hole.is_some()).then_some(0);
        for group in open.into_iter().chain((!is_last || context.open != 0).then_some(1)) {
            let again = if group == 0 && context.open != 0 { AGAIN } else { 0 };
            let Some(rest) = rest.checked_sub(again) else { continue };
            for level in if is_last { rest } else { 0 }..=rest {
                let arguments = self.offers[kind][usize::from(level)][group].clone();
                meter.spend(arguments.len() as u32)?;
                for argument in arguments {
                    if let Some(longer) = self.with_argument(context, position, argument) {
                        self.add_contexts(longer, position + 1, rest - level, meter)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The context with one more operand, if they go together.
    fn with_argument(&self, mut context: Context, position: usize, index: u32) -> Option<Context> {
        let argument = &self.arguments[index as usize];
        let limits = self.repertoire.operations[context.operation].limits & argument.limits;
        let mut is_paid = false;
        for other in context.arguments[..position].iter().map(|&at| &self.arguments[at as usize]) {
            let is_same = other.role == argument.role
                && (other.role != Role::Constant || other.fingerprint == argument.fingerprint);
            (is_same || other.limits & limits == 0).then_some(())?;
            is_paid |= is_same;
        }
        match (argument.role, context.hole) {
            (Role::Blank, Some(_)) => return None,
            (Role::Hole(home, size), earlier) => {
                let (first, read) = earlier.unwrap_or((home, size));
                context.hole = Some((home == first).then_some((home, size.max(read)))?);
            }
            _ => {}
        }
        context.open |= u8::from(argument.is_open()) << position;
        context.arguments[position] = index;
        context.price = if is_paid { context.price } else { context.price + argument.price };
        (context.price.total() <= self.limit).then_some(context)
    }

    /// Keeps a context unless it breaks a guard, or another does the same for no more.
    fn keep(&mut self, mut context: Context) {
        let Repertoire { operations, kinds, kernels } = self.repertoire;
        let operation = &operations[context.operation];
        let (mut prints, mut has_register) = ([0; MAX_OPERANDS], false);
        context.is_invertible = context.open.is_power_of_two()
            && context.open & kernels[operation.kernel].invertible != 0;
        for (position, &kind) in operation.kinds.iter().enumerate() {
            let argument = &self.arguments[context.arguments[position] as usize];
            prints[position] = argument.fingerprint;
            has_register |= matches!(argument.role, Role::Value(_) | Role::Hole(..));
            let spelled = kinds[kind][argument.choice.spelling].kernel;
            if matches!(argument.role, Role::Hole(..)) && !kernels[spelled].is_identity() {
                context.decorations[position] = Some(spelled as u16);
                context.is_invertible &= kernels[spelled].invertible & 1 != 0;
            }
        }
        let immediate = |at: usize| {
            Some(self.arguments[context.arguments[at] as usize].choice.immediate.into())
        };
        let mut guards = self.table.entries[operation.entry].shape.guards.iter();
        if !has_register
            || context.hole.is_some() && guards.any(|each| each.evaluate(immediate) != Some(1))
        {
            return;
        }
        for &(first, second) in operation.symmetries.iter().chain(&operation.symmetries) {
            if prints[first] > prints[second] {
                prints.swap(first, second);
            }
        }
        let key = fingerprint((operation.kernel, operation.home, operation.defined, prints));
        let cheapest = self.known_contexts.entry(key).or_insert(u8::MAX);
        self.is_full |= self.contexts.len() >= MAX_CONTEXTS;
        if context.price.total() < *cheapest && self.contexts.len() < MAX_CONTEXTS {
            *cheapest = context.price.total();
            self.contexts.push(context);
        }
    }

    pub fn arguments_of(&self, context: &Context) -> impl Iterator<Item = &Argument> {
        let count = self.repertoire.operations[context.operation].kinds.len();
        context.arguments.into_iter().take(count).map(|at| &self.arguments[at as usize])
    }
}

/// Two things with one fingerprint are taken as one, which can lose a find but not make a wrong
/// one.
pub fn fingerprint(thing: impl Hash) -> u64 {
    FxBuildHasher.hash_one(thing)
}
