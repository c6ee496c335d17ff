//! The component library of one cut: the operations, operand spellings and constants that its
//! candidates are made of.
//!
//! Each component has a description length in bits, and a candidate's is the sum of its
//! components'. Shorter candidates are tried first, so those that resemble the cut come long before
//! the rest. For a cut that has `xor` and no `mul`, an `xor` instruction takes 3 bits and a
//! multiplication 4.

use rustc_hash::FxHashSet;

use super::compiled::{CompiledOperation, CompiledTable, Home, completions};
use super::find::{Cut, Price};
use super::kernel::Stride;
use super::row::{MAX_SIZE, ones};
use super::vectors::TestVectors;
use crate::ir::{Node, Op, OpSet, Shape, Type, signed};
use crate::machine::table::Table;

/// How many constants are enumerated. Any other is only solved for.
const MAX_CONSTANTS: usize = 24;
/// The description length of an operation whose operators are all in the cut, and of any other.
pub const FAMILIAR: u8 = 3;
const UNFAMILIAR: u8 = 4;
/// What is added for a condition in a cut that has none, for a width or lanes that it lacks, and for
/// a constant's register.
const FOREIGN: u8 = 2;

/// The work from which an operation is slow. Each doubling of it adds one bit to its description
/// length.
pub const SLOW: u32 = 24;
/// If an operand has more forms than this, such as shifts and extensions of a register, each takes
/// one more bit.
const MANY_FORMS: usize = 8;

/// Operators that often do each other's work, so that one makes the others familiar.
const KIN: [&[Op]; 3] = [
    &[Op::Add, Op::Or],
    &[Op::Shl, Op::LShr, Op::Fshl, Op::Fshr],
    &[Op::Select, Op::UMin, Op::UMax, Op::SMin, Op::SMax],
];

pub struct ComponentLibrary {
    /// Indexes into the compiled table, with their description length.
    pub operations: Vec<(usize, u8)>,
    /// For each kind of operand, the ways to write a register, and its constants.
    pub registers: Vec<Vec<OperandChoice>>,
    pub constants: Vec<Vec<OperandChoice>>,
    /// The constants that are enumerated, likeliest first.
    pub numbers: Vec<u64>,
    /// Whether some of the operations are views.
    pub has_views: bool,
}

/// A spelling with its immediate.
#[derive(Clone, Copy, Default)]
pub struct OperandChoice {
    pub spelling: usize,
    pub immediate: u64,
    /// Its value, if it is a constant.
    pub constant: Option<u64>,
    pub price: Price,
    pub description_length: u8,
}

impl ComponentLibrary {
    pub fn new(
        table: &Table,
        compiled: &CompiledTable,
        cut: &Cut,
        vectors: &TestVectors,
    ) -> ComponentLibrary {
        let profile = CutProfile::new(table, compiled, cut);
        let (homes, operations) = profile.reachable();
        let numbers = numbers(cut, vectors, profile.widest.min(MAX_SIZE));
        let mut components = ComponentLibrary {
            operations: operations
                .iter()
                .map(|&index| (index, profile.description_length(index)))
                .collect(),
            registers: vec![Vec::new(); compiled.kinds.len()],
            constants: vec![Vec::new(); compiled.kinds.len()],
            numbers,
            has_views: operations.iter().any(|&index| compiled.operations[index].is_view()),
        };
        let mut is_done = vec![false; compiled.kinds.len()];
        for operation in operations.iter().map(|&index| &compiled.operations[index]) {
            for (&kind, &ty) in operation.kinds.iter().zip(&operation.types) {
                if !std::mem::replace(&mut is_done[kind], true) {
                    components.registers[kind] =
                        profile.registers(kind, &homes, &components.numbers);
                    components.constants[kind] = profile.constants(kind, ty, &components.numbers);
                }
            }
        }
        components
    }
}

/// The cheapest way to write an operand of `size` bits that has `bits` under `care`.
pub fn constant(
    (table, compiled): (&Table, &CompiledTable),
    kind: usize,
    (bits, care, size): (u64, u64, u32),
) -> Option<OperandChoice> {
    if let Some((spelling, immediate)) = compiled.immediate(table, kind, bits, care) {
        return Some(OperandChoice {
            spelling,
            immediate,
            constant: Some(bits),
            ..OperandChoice::default()
        });
    }
    let spelling = compiled.plain_register(table, kind)?;
    let (home, _) = compiled.kinds[kind][spelling].register?;
    let priced = |bits| (compiled.instructions_for(table, home, bits, size), bits);
    let guesses =
        completions(bits, care, size).into_iter().take(if care == ones(size) { 1 } else { 4 });
    let (price, bits) = guesses.map(priced).min_by_key(|(price, _)| *price)?;
    let (constant, price) = (Some(bits), Price::of(price));
    Some(OperandChoice { spelling, immediate: 0, constant, price, description_length: FOREIGN })
}

/// The description length of the thing at this index in a list.
fn ranked(index: usize) -> u8 {
    (index + 2).ilog2() as u8
}

struct CutProfile<'a> {
    table: &'a Table,
    compiled: &'a CompiledTable,
    cut: &'a Cut,
    /// The homes of the seeds, and the sizes in which the seeds and the root are held.
    homes: Vec<Home>,
    sizes: Vec<u32>,
    widest: u32,
    /// The operators in the cut, as a bit set.
    ops: OpSet,
}

impl<'a> CutProfile<'a> {
    fn new(table: &'a Table, compiled: &'a CompiledTable, cut: &'a Cut) -> Self {
        let seeds = cut.seeds.iter().map(|seed| (seed.value, seed.place));
        let homes = seeds.clone().map(|(value, place)| cut.home(table, value, place)).collect();
        let held = seeds.chain([(cut.root, cut.place)]).filter_map(|(value, place)| {
            Some(table.bank(place.bank).container(cut.dag[value].ty)?.size())
        });
        let sizes: Vec<u32> = held.chain([1]).collect();
        let widest = sizes.iter().copied().fold(32, u32::max);
        let with_kin = |op: Op| {
            let kin = KIN.into_iter().find(|kin| kin.contains(&op)).unwrap_or_default();
            kin.iter().copied().chain([op])
        };
        let ops = cut.dag.iter().flat_map(|(_, node)| with_kin(node.op));
        let ops = ops.fold(0, |all, op| all | op.bit());
        CutProfile { table, compiled, cut, homes, sizes, widest, ops }
    }

    /// Whether a value of this size is worth having in this home. One that is wider than any of the
    /// cut's takes an instruction to make and another to narrow.
    fn has_room(&self, home: Home, size: u32) -> bool {
        let may_widen = self.cut.length > 2 || self.table.bank(home.bank).is_for_floats;
        size <= self.widest || may_widen && size <= MAX_SIZE
    }

    fn is_foreign(&self, home: Home) -> bool {
        let is_known = |each: &Home| each.bank == home.bank;
        home.size(self.table) > 1
            && home.bank != self.cut.place.bank
            && !self.homes.iter().any(is_known)
    }

    fn is_allowed(&self, operation: &CompiledOperation) -> bool {
        let is_packed =
            |node: &Node| node.ty.is_vector() || node.op == Op::Concat && node.ty.size() == 32;
        let has_lanes = self.cut.dag.iter().any(|(_, node)| is_packed(node));
        let has_floats = self.cut.dag.iter().any(|(_, node)| node.op.is_float());
        let bank = self.table.bank(operation.home.bank);
        // A wide cut has the whole of each result whose low half is run a column at a time.
        let is_half = self.compiled.kernels[operation.kernel].stride == Stride::Column
            && operation.has_vectors;
        self.has_room(operation.home, operation.ty.size())
            && (if self.cut.is_wide { !is_half } else { !operation.is_wide() })
            && operation.weight < self.cut.weight
            && (!operation.has_vectors || has_lanes || bank.is_for_floats)
            && (has_floats || !self.compiled.kernels[operation.kernel].ops(!0).any(Op::is_float))
            // No searched instruction moves a value from a thread's register to a shared one.
            && (bank.is_uniform || !self.table.bank(self.cut.place.bank).is_uniform)
            // A visit to another bank takes an instruction each way.
            && (self.cut.length > 3 || !self.is_foreign(operation.home))
    }

    /// The homes that values can get to from the seeds', and the operations that take them there.
    fn reachable(&self) -> (Vec<Home>, Vec<usize>) {
        let CompiledTable { operations, kinds, .. } = self.compiled;
        let allowed = (0..operations.len()).filter(|&index| self.is_allowed(&operations[index]));
        let (mut waiting, mut homes, mut usable) =
            (Vec::from_iter(allowed), self.homes.clone(), vec![]);
        loop {
            let before = usable.len();
            waiting.retain(|&index| {
                let spellings = operations[index].kinds.iter().flat_map(|&kind| &kinds[kind]);
                let is_usable = spellings.filter_map(|each| each.register).any(|(home, size)| {
                    self.has_room(home, size) && homes.iter().any(|&each| home.accepts(each))
                });
                if is_usable {
                    usable.push(index);
                    if !homes.contains(&operations[index].home) {
                        homes.push(operations[index].home);
                    }
                }
                !is_usable
            });
            if usable.len() == before {
                usable.sort_unstable();
                return (homes, usable);
            }
        }
    }

    fn description_length(&self, index: usize) -> u8 {
        let operation = &self.compiled.operations[index];
        let is_familiar = |op: Op| op.is_in(self.ops) || op.shape() == Shape::Convert;
        let registers =
            (0..).zip(&operation.kinds).filter(|&(_, &kind)| self.compiled.has_register(kind));
        let mut ops =
            self.compiled.kernels[operation.kernel].ops(registers.map(|(at, _)| 1 << at).sum());
        let is_familiar = operation.is_view() || ops.all(is_familiar);
        let is_odd_size =
            !self.sizes.contains(&operation.ty.size()) || self.is_foreign(operation.home);
        let mut types = operation.types.iter().chain([&operation.ty]);
        let is_too_wide = !self.table.bank(operation.home.bank).is_for_floats
            && types.clone().any(|ty| ty.size() > self.widest);
        let is_odd_shape =
            |ty: &Type| ty.is_vector() && self.cut.dag.iter().all(|it| it.1.ty != *ty);
        let has_odd_shape = self.cut.is_wide && types.any(is_odd_shape);
        // Each condition of an instruction is an operation of its own. Lengthening them keeps one
        // comparison from crowding out the other instructions.
        let results = operation.entry(self.table).map_or(1, |entry| entry.results.len());
        let siblings = results.ilog2().saturating_sub(1) as u8;
        let has_conditions = Op::Select.is_in(self.ops)
            || self.cut.dag.iter().any(|(_, node)| node.ty == Type::BOOL);
        let condition = if operation.ty == Type::BOOL && !has_conditions { FOREIGN } else { 0 };
        // Slow meanings come later, so that each level takes about as long.
        let slowness = (operation.work / SLOW + 1).ilog2().min(5) as u8;
        (if is_familiar { FAMILIAR } else { UNFAMILIAR })
            + u8::from(is_odd_size)
            + FOREIGN * u8::from(is_too_wide || has_odd_shape)
            + siblings
            + condition
            + slowness
    }

    fn registers(&self, kind: usize, homes: &[Home], numbers: &[u64]) -> Vec<OperandChoice> {
        let CompiledTable { kinds, kernels, .. } = self.compiled;
        let usable = kinds[kind].iter().enumerate().filter_map(|(index, spelling)| {
            let (home, size) = spelling.register?;
            let is_usable = self.has_room(home, size) && homes.iter().any(|&at| home.accepts(at));
            is_usable.then_some((index, spelling, kernels[spelling.kernel].is_identity()))
        });
        let decorated = usable.clone().filter(|(.., is_plain)| !is_plain).count();
        let mut choices = Vec::new();
        for (index, spelling, is_plain) in usable {
            let description_length = if is_plain {
                0
            } else {
                (decorated + 1).ilog2() as u8 + u8::from(decorated > MANY_FORMS)
            };
            let choice =
                OperandChoice { spelling: index, description_length, ..OperandChoice::default() };
            let Some(size) = spelling.immediate_size() else {
                choices.push(choice);
                continue;
            };
            // An amount of zero would only spell the plain register again.
            let admitted = numbers.iter().map(|number| number & ones(size));
            let admitted = admitted.filter(|&bits| bits != 0 && spelling.admits(self.table, bits));
            choices.extend(admitted.enumerate().map(|(rank, immediate)| OperandChoice {
                immediate,
                description_length: description_length + ranked(rank),
                ..choice
            }));
        }
        choices
    }

    fn constants(&self, kind: usize, ty: Type, numbers: &[u64]) -> Vec<OperandChoice> {
        let (size, mut seen) = (ty.size(), FxHashSet::default());
        let values = numbers.iter().map(|&number| ty.splat(number.into()) as u64);
        let choices = values.filter(|&bits| seen.insert(bits)).filter_map(|bits| {
            constant((self.table, self.compiled), kind, (bits, ones(size), size))
        });
        let has_registers = self.compiled.has_register(kind);
        let with_rank = |(rank, choice): (usize, OperandChoice)| OperandChoice {
            description_length: choice.description_length + ranked(rank) + u8::from(has_registers),
            ..choice
        };
        choices.enumerate().map(with_rank).collect()
    }
}

/// The cut's own constants, then their shapes as amounts and widths, then their neighbours.
fn numbers(cut: &Cut, vectors: &TestVectors, widest: u32) -> Vec<u64> {
    let is_read = cut.dag.reachable([cut.root]);
    let nodes = cut.dag.iter().rev().filter(|(value, _)| is_read[value.index()]);
    let constants = nodes.filter(|(_, node)| node.op == Op::Const && node.ty.bits() > 1);
    let lane = |ty: Type, bits| Some((ty.splatted(bits)? as u64, ty.bits().min(64)));
    let own: Vec<(u64, u32)> =
        constants.filter_map(|(_, node)| lane(node.ty, node.payload)).collect();
    let inputs = cut
        .dag
        .input_types()
        .iter()
        .enumerate()
        .filter(|(_, ty)| !ty.is_vector() && ty.size() <= MAX_SIZE);
    let observed = inputs.map(|(input, ty)| (vectors.seen_to_matter(input), ty.size()));
    let observed = [(vectors.seen_ones(), cut.dag[cut.root].ty.size())].into_iter().chain(observed);
    let masks = observed.filter(|&(bits, size)| bits != ones(size)).map(|(bits, _)| bits);
    let masks: Vec<u64> = masks.collect();

    let root = cut.dag[cut.root].ty;
    let width = u64::from(if root.is_vector() { root.bits().max(8) } else { widest });
    let plain = || own.iter().map(|&(bits, _)| bits);
    let mut numbers: Vec<u64> = plain().take(1).chain([1]).chain(plain()).chain([0]).collect();
    numbers.extend(&masks);
    numbers.push(u64::MAX);
    for bits in plain().chain(masks.iter().copied()).filter(|&bits| bits > 2) {
        let run = bits >> bits.trailing_zeros();
        if run & run.wrapping_add(1) == 0 {
            let shape = [run.count_ones(), bits.trailing_zeros(), 64 - bits.leading_zeros()];
            numbers.extend(shape.map(u64::from));
        }
    }
    numbers.extend(plain().filter(|&bits| bits < width).map(|amount| width - amount));
    numbers.extend([width - 1, 8, 16]);
    for &(bits, size) in &own {
        let extended = signed(bits.into(), size) as u64;
        let near = [extended.wrapping_neg(), extended.wrapping_add(1), extended.wrapping_sub(1)];
        numbers.extend([extended].into_iter().chain(near).chain([!extended]));
    }
    numbers.extend([2, 0xff, 0xffff, width]);
    let mut seen = FxHashSet::default();
    numbers.retain(|&number| seen.insert(number & ones(widest)));
    numbers.truncate(MAX_CONSTANTS);
    numbers
}
