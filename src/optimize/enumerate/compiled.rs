//! The instruction table, compiled for search. Nothing here names an instruction, so a new entry
//! is searched as soon as it is in the table.

use std::ops::{Range, RangeInclusive};

use smallvec::SmallVec;

use super::kernel::{Frame, Kernel};
use super::operand::{RegisterSource, Term};
use super::row::{COLUMNS, MAX_SIZE, WantedBits, ones};
use crate::ir::{Op, Type, signed};
use crate::machine::table::{self, BankId, Entry, Holds, Place, Table};

/// The most operands that a searched instruction has.
pub const MAX_OPERANDS: usize = 4;

#[derive(Default)]
pub struct CompiledTable {
    pub operations: Vec<CompiledOperation>,
    /// For each kind of operand, the ways to write one.
    pub kinds: Vec<Vec<Spelling>>,
    /// No two are equal, so their indexes tell meanings apart.
    pub kernels: Vec<Kernel>,
    /// The kinds that only views have.
    pub view_kinds: Range<usize>,
    /// The operations that may put a constant in a register.
    pub(super) moves: Vec<usize>,
}

/// Where a value is, as far as that decides who can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Home {
    pub bank: BankId,
    pub registers: u8,
    /// In a bank of flags, the condition, if some operand can read only that one.
    pub condition: Option<u16>,
}

impl Home {
    pub fn new(table: &Table, place: Place, ty: Type) -> Home {
        let bank = table.bank(place.bank);
        let condition = place.pinned.filter(|_| bank.holds == Holds::Flags);
        Home { bank: place.bank, registers: bank.units(ty) as u8, condition }
    }

    /// Whether a reader of this home can take a value that is at `other`.
    #[inline]
    pub fn accepts(self, other: Home) -> bool {
        (self.bank, self.registers) == (other.bank, other.registers)
            && (self.condition.is_none() || self.condition == other.condition)
    }

    /// How many bits it holds, up to what a column does.
    pub fn size(self, table: &Table) -> u32 {
        self.whole_size(table).min(MAX_SIZE)
    }

    pub fn whole_size(self, table: &Table) -> u32 {
        match table.bank(self.bank).holds {
            Holds::Data { unit, .. } => unit * u32::from(self.registers),
            _ => 1,
        }
    }
}

/// How an operation is carried out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Means {
    Instruction {
        entry: usize,
        result: usize,
    },
    /// With no instruction: `trunc` and `hi` take one register of a pair, and `concat` takes two
    /// registers as a pair.
    View(Op),
}

/// One result of one entry, or a view.
pub struct CompiledOperation {
    pub means: Means,
    /// The part of the result that is used: all of it, or its low half.
    pub ty: Type,
    pub home: Home,
    /// If the result is one register of a pair: the low (0) or the high (1).
    pub half: Option<u16>,
    /// How many bits of the register it defines.
    pub defined: u32,
    pub kernel: usize,
    pub work: u32,
    pub weight: u32,
    /// The kind of each operand, which is the kernel's input with the same index, and its type.
    pub kinds: SmallVec<[usize; MAX_OPERANDS]>,
    pub types: SmallVec<[Type; MAX_OPERANDS]>,
    /// The table's limits that apply to it, as a bit set.
    pub limits: u8,
    /// The pairs of operands that can change places.
    pub symmetries: SmallVec<[(usize, usize); 3]>,
    pub has_vectors: bool,
}

impl CompiledOperation {
    pub fn entry<'t>(&self, table: &'t Table) -> Option<&'t Entry> {
        match self.means {
            Means::Instruction { entry, .. } => Some(&table.entries[entry]),
            Means::View(_) => None,
        }
    }

    pub fn is_view(&self) -> bool {
        matches!(self.means, Means::View(_))
    }

    /// Whether an operand or the result is too large for a column.
    pub fn is_wide(&self) -> bool {
        self.types.iter().chain([&self.ty]).any(|ty| ty.size() > MAX_SIZE)
    }
}

/// The inputs of a spelling's kernel.
pub const REGISTER: usize = 0;
pub const IMMEDIATE: usize = 1;

/// One way to write an operand, with its modes flattened.
pub struct Spelling {
    /// The mode and form at each level. A plain register or immediate has none.
    pub(super) path: SmallVec<[(usize, usize); 3]>,
    /// Where its register is, and how many bits of it are read.
    pub register: Option<(Home, u32)>,
    /// The type of its immediate, and the values allowed.
    pub(super) immediate: Option<(Type, Option<RangeInclusive<i128>>)>,
    pub kernel: usize,
    /// The table's limits against which it counts, as a bit set.
    pub limits: u8,
}

impl CompiledTable {
    /// The spelling of a kind that is a constant with `bits` under `care`, and its immediate.
    pub fn immediate(
        &self,
        table: &Table,
        kind: usize,
        bits: u64,
        care: u64,
    ) -> Option<(usize, u64)> {
        let mut constants =
            self.kinds[kind].iter().enumerate().filter(|(_, s)| s.register.is_none());
        constants.find_map(|(index, spelling)| {
            let (kernel, mut frame) = (&self.kernels[spelling.kernel], Frame::default());
            let (mut inner, mut inner_care) = (bits, care);
            if !kernel.is_identity() {
                let mut wanted = WantedBits { bits: [bits; COLUMNS], care: [care; COLUMNS] };
                frame.start(kernel);
                frame.run_without(kernel, 1 << IMMEDIATE);
                if spelling.immediate.is_none() {
                    return wanted.is_met_by(frame.run(kernel)).then_some((index, 0));
                }
                (kernel.invertible & 1 << IMMEDIATE != 0)
                    .then(|| frame.invert(kernel, IMMEDIATE, &mut wanted))?
                    .ok()?;
                (inner, inner_care) = (wanted.bits[0], wanted.care[0]);
            }
            let size = spelling.immediate.as_ref()?.0.size();
            let mut guesses = completions(inner, inner_care, size).into_iter();
            Some((index, guesses.find(|&each| spelling.admits(table, each))?))
        })
    }

    pub fn has_register(&self, kind: usize) -> bool {
        self.kinds[kind].iter().any(|each| each.register.is_some())
    }

    /// The spelling of a kind that is a register as it is.
    pub fn plain_register(&self, table: &Table, kind: usize) -> Option<usize> {
        self.kinds[kind].iter().position(|spelling| {
            let is_data = |(home, _): (Home, u32)| home.size(table) > 1;
            spelling.register.is_some_and(is_data) && self.kernels[spelling.kernel].is_identity()
        })
    }

    /// A guess at how many instructions put a constant in a register: one if a move takes it.
    pub fn instructions_for(&self, table: &Table, home: Home, bits: u64, size: u32) -> u8 {
        let takes_it = |each: &CompiledOperation| {
            let (kernel, mut frame) = (&self.kernels[each.kernel], Frame::default());
            let mut wanted = WantedBits { bits: [bits; COLUMNS], care: [ones(size); COLUMNS] };
            frame.start(kernel);
            frame.run_without(kernel, 1);
            frame.invert(kernel, 0, &mut wanted).ok()?;
            let (_, immediate) =
                self.immediate(table, each.kinds[0], wanted.bits[0], wanted.care[0])?;
            each.entry(table)?.shape.admits(|_| Some(immediate.into())).then_some(())
        };
        let moves = self.moves.iter().map(|&index| &self.operations[index]);
        let mut moves = moves.filter(|each| each.home == home && each.defined >= size);
        if moves.any(|each| takes_it(each).is_some()) { 1 } else { 2 }
    }
}

/// Likely values of `size` bits that have `bits` under `care`.
pub fn completions(bits: u64, care: u64, size: u32) -> [u64; 4] {
    let free = ones(size) & !care;
    let span = ones(64 - bits.leading_zeros()) & !ones(bits.trailing_zeros());
    let above = !ones(64 - care.leading_zeros());
    [0, free, free & span, free & above].map(|filled| bits | filled)
}

impl Spelling {
    pub fn immediate_size(&self) -> Option<u32> {
        self.immediate.as_ref().map(|(ty, _)| ty.size())
    }

    /// Whether its immediate can be `bits`.
    pub fn admits(&self, table: &Table, bits: u64) -> bool {
        let Some((ty, range)) = &self.immediate else { return true };
        let is_in = |range: &RangeInclusive<i128>| match *range.start() < 0 {
            true => range.contains(&signed(bits.into(), ty.size())),
            false => range.contains(&bits.into()),
        };
        let meets_guards = |&(mode, form): &(usize, usize)| {
            let mut guards = table.modes[mode].forms[form].0.guards.iter();
            guards.all(|guard| guard.evaluate(|_| Some(bits.into())) == Some(1))
        };
        range.as_ref().is_none_or(is_in) && self.path.last().is_none_or(meets_guards)
    }

    /// The operand, with this register and immediate where it has them.
    pub fn term(&self, table: &Table, register: Option<RegisterSource>, immediate: u64) -> Term {
        let leaf = |is_register: bool| match register {
            Some(source) if is_register => Term::Read(source),
            _ => Term::Immediate(immediate),
        };
        let Some((&(mode, form), outer)) = self.path.split_last() else { return leaf(true) };
        let parameters = table.modes[mode].forms[form].0.parameters.iter();
        let leaves = parameters.map(|each| leaf(matches!(each.source, table::Source::Register(_))));
        let innermost = Term::Form(form, leaves.collect());
        outer.iter().rev().fold(innermost, |inner, &(_, form)| Term::Form(form, vec![inner]))
    }
}
