//! A processor as data: its register banks, instructions, operand limits, hazards and costs.
//!
//! An instruction is described once, here. Selecting, printing, reading and lifting it all derive
//! from its [`Entry`].

use std::ops::{Add, RangeInclusive};
use std::sync::Arc;

use smallvec::SmallVec;

use super::alias::Alias;
use super::expr::{Expr, Head};
use super::known::Known;
use super::syntax::Span;
use super::template::Template;
use crate::ir::{Op, Type, set_bits, signed};

#[derive(Debug, Default)]
pub struct Table {
    pub banks: Vec<Bank>,
    pub modes: Vec<Mode>,
    pub entries: Vec<Entry>,
    pub limits: Vec<Limit>,
    pub hazards: Vec<Hazard>,
    pub intrinsics: Vec<Intrinsic>,
    pub producers: Vec<Producer>,
    pub known: Known,
    pub aliases: Vec<Alias>,
    /// How MIR spells assembly: a kind, its MIR and its assembly.
    pub spellings: Vec<(String, String, String)>,
    /// Each objective's name and weights.
    pub objectives: Vec<(String, Weights)>,
    /// Each cost class's name and figures.
    pub cost_classes: Vec<(String, PartialCost)>,
    /// The names of the bits of [`Traits`].
    pub traits: Vec<String>,
    /// The names of the register files. Banks in one file compete for its registers.
    pub files: Vec<String>,
}

/// An index into [`Table::banks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BankId(pub u8);

/// A set of the table's named properties of instructions, on which limits and hazards depend.
pub type Traits = u32;

/// A kind of place in which a value can be held.
#[derive(Debug)]
pub struct Bank {
    pub name: String,
    pub file: usize,
    pub holds: Holds,
    /// Whether it holds only values that all threads share.
    pub is_uniform: bool,
    /// Whether it is where floats and vectors go, in a processor that has another for integers.
    pub is_for_floats: bool,
    /// Whether writing part of a register clears the rest.
    pub clears_upper_bits: bool,
    /// A weight added for each read that may have to wait, as a guess at the wait states.
    pub surcharge: u32,
    /// The registers that have names of their own, with their numbers.
    pub named: Vec<(String, u16)>,
    /// The registers that may be used without saving them, best first.
    pub scratch: Vec<u16>,
    /// Prefixes of the MIR register classes and physical registers that stand for this bank.
    pub classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Values of up to `widest` bits, in one register of `unit` bits or an aligned pair. Scalars
    /// are padded to at least `scalar` bits, and the lanes of a vector until it has `vector` bits.
    Data { unit: u32, widest: u32, scalar: u32, vector: Option<u32> },
    /// One condition for each thread, in a pair of registers.
    Masks,
    /// Conditions that are all written at once. Each named register is one condition.
    Flags,
}

impl Bank {
    /// The shape in which a value of type `ty` is held, if it can be. The value is in the low
    /// bits of each lane, and the other bits are garbage.
    pub fn container(&self, ty: Type) -> Option<Type> {
        let Holds::Data { widest, scalar, vector, .. } = self.holds else {
            return (ty == Type::BOOL).then_some(ty);
        };
        let least = if ty.is_vector() { (vector? / ty.lanes()).max(8) } else { scalar };
        let container = ty.with_bits(ty.bits().next_power_of_two().max(least))?;
        (container.size() <= widest && ty.lanes().is_power_of_two()).then_some(container)
    }

    /// How many registers a value of type `ty` takes.
    pub fn units(&self, ty: Type) -> usize {
        match self.holds {
            Holds::Data { unit, .. } => {
                self.container(ty).unwrap_or(ty).size().div_ceil(unit) as usize
            }
            Holds::Masks => 2,
            Holds::Flags => 1,
        }
    }

    /// Whether a value of type `ty` is held with no gaps between its lanes.
    pub fn is_dense(&self, ty: Type) -> bool {
        let is_data = matches!(self.holds, Holds::Data { .. });
        is_data && self.container(ty).is_some_and(|each| !ty.is_vector() || each == ty)
    }
}

/// An instruction, or a fixed expansion of several.
#[derive(Debug)]
pub struct Entry {
    pub span: Span,
    pub shape: Form,
    pub results: Vec<Output>,
    /// Ways to make a constant: for each operand, an expression of the constant wanted.
    pub recipes: Vec<Recipe>,
    /// The searcher that proposes its operands, where no pattern can.
    pub searcher: Option<String>,
    /// Whether it leaves the bits above its result alone, in a bank that usually clears them.
    pub keeps_upper_bits: bool,
    /// Whether it is worth running for the low register alone of the pair that it writes.
    pub serves_low_half: bool,
    pub line_count: usize,
}

impl Entry {
    pub fn mnemonic(&self) -> &str {
        self.shape.field("").map_or("", Template::mnemonic)
    }

    /// Encodings of one instruction differ by a suffix, and are all meant by its plain name.
    pub fn is_called(&self, name: &str) -> bool {
        let suffix = self.mnemonic().strip_prefix(name);
        suffix.is_some_and(|suffix| suffix.is_empty() || suffix.rfind('_') == Some(0))
    }

    /// Whether what it computes depends on the float mode.
    pub fn has_floats(&self) -> bool {
        self.has_operator(Op::is_float)
    }

    pub fn has_operator(&self, is_wanted: impl Fn(Op) -> bool) -> bool {
        let mut is_found = false;
        for meaning in self.results.iter().flat_map(|result| &result.meanings) {
            meaning
                .for_each(&mut |it| is_found |= matches!(it.head, Head::Op(op) if is_wanted(op)));
        }
        is_found
    }

    /// Whether it stands for several instructions, whose meaning as a whole is trusted.
    pub fn is_expansion(&self) -> bool {
        self.line_count > 1
    }
}

/// What an instruction and a way of writing an operand have in common.
#[derive(Debug)]
pub struct Form {
    pub parameters: Vec<Parameter>,
    /// Its text under each style. The style `""` is assembly, and `mir` is MIR.
    pub fields: Vec<(String, Template)>,
    /// Conditions on its immediates.
    pub guards: Vec<Expr>,
    pub cost: Cost,
    pub cost_class: Option<CostClassId>,
    /// The figures that were given for it alone, which its class does not change.
    pub own_cost: PartialCost,
    pub traits: Traits,
    /// False if it only serves to read other compilers' code.
    pub is_selectable: bool,
}

impl Form {
    pub fn field(&self, style: &str) -> Option<&Template> {
        self.fields.iter().find(|(name, _)| name == style).map(|(_, template)| template)
    }

    /// Whether the immediates that `value` gives are all in range and meet the guards.
    pub fn admits(&self, value: impl Fn(usize) -> Option<u128>) -> bool {
        let in_range = |(index, parameter): (usize, &Parameter)| match &parameter.source {
            Source::Immediate(Some(range)) => value(index).is_some_and(|bits| {
                let is_signed = *range.start() < 0;
                let number = if is_signed { signed(bits, parameter.ty.size()) } else { bits as _ };
                range.contains(&number)
            }),
            _ => true,
        };
        self.parameters.iter().enumerate().all(in_range)
            && self.guards.iter().all(|guard| guard.evaluate(&value) == Some(1))
    }
}

/// A kind of operand that can be written in several ways, each with its own meaning: a shifted
/// register, a source with modifiers, a register or a constant.
#[derive(Debug)]
pub struct Mode {
    pub name: String,
    pub ty: Type,
    /// Each way, with its meanings. The first meaning defines it and the others equal the first.
    pub forms: Vec<(Form, Vec<Expr>)>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub source: Source,
}

#[derive(Debug)]
pub enum Source {
    Register(Place),
    Immediate(Option<RangeInclusive<i128>>),
    /// An index into [`Table::modes`].
    Mode(usize),
}

/// A bank, and perhaps one register of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub bank: BankId,
    pub pinned: Option<u16>,
}

/// A register that an instruction writes.
#[derive(Debug)]
pub struct Output {
    pub place: Place,
    pub ty: Type,
    /// The first defines it and the others equal the first. A temporary has none.
    pub meanings: Vec<Expr>,
    /// The operand whose register it overwrites.
    pub tied: Option<usize>,
}

#[derive(Debug)]
pub struct Recipe {
    pub operands: Vec<Expr>,
    pub guards: Vec<Expr>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, Hash,
)]
pub struct Cost {
    pub instructions: u32,
    /// Cycles for which the unit is busy.
    pub issue: u32,
    pub latency: u32,
    pub bytes: u32,
}

/// An index into [`Table::cost_classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CostClassId(pub usize);

/// Some of the figures of a [`Cost`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PartialCost {
    pub instructions: Option<u32>,
    pub issue: Option<u32>,
    pub latency: Option<u32>,
    pub bytes: Option<u32>,
}

impl PartialCost {
    /// These figures, and `other`'s where they are missing.
    pub fn or(self, other: PartialCost) -> PartialCost {
        PartialCost {
            instructions: self.instructions.or(other.instructions),
            issue: self.issue.or(other.issue),
            latency: self.latency.or(other.latency),
            bytes: self.bytes.or(other.bytes),
        }
    }

    pub fn unwrap_or(self, default: Cost) -> Cost {
        Cost {
            instructions: self.instructions.unwrap_or(default.instructions),
            issue: self.issue.unwrap_or(default.issue),
            latency: self.latency.unwrap_or(default.latency),
            bytes: self.bytes.unwrap_or(default.bytes),
        }
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            instructions: self.instructions + other.instructions,
            issue: self.issue + other.issue,
            latency: self.latency + other.latency,
            bytes: self.bytes + other.bytes,
        }
    }
}

/// How an objective turns costs into one number, about 100 for a plain instruction.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Weights {
    pub each: Cost,
    /// The weight of a cycle on the finished sequence's critical path.
    pub path: u32,
}

impl Weights {
    pub fn of(&self, cost: Cost) -> u32 {
        self.each.instructions * cost.instructions
            + self.each.issue * cost.issue
            + self.each.latency * cost.latency
            + self.each.bytes * cost.bytes
    }
}

/// An instruction with one of `traits` reads at most one value that is in one of `banks` or is an
/// immediate of a form with one of `forms`.
#[derive(Debug)]
pub struct Limit {
    pub traits: Traits,
    pub banks: Vec<BankId>,
    pub forms: Traits,
}

/// Wait states between an instruction that writes a register and one that uses it.
#[derive(Debug)]
pub struct Hazard {
    pub name: String,
    pub writer: Traits,
    pub user: Traits,
    /// Users with one of these traits are exempt.
    pub exempt: Traits,
    pub file: usize,
    /// Whether writing the register again counts as a use.
    pub on_overwrite: bool,
    pub waits: u32,
}

/// The meaning of one of the target's LLVM intrinsics, at one set of types.
#[derive(Debug)]
pub struct Intrinsic {
    pub name: String,
    pub parameters: Vec<Type>,
    pub meaning: Expr,
}

/// What is known of the result of a boundary whose callee or opcode starts with `name`.
#[derive(Debug)]
pub struct Producer {
    pub name: String,
    pub at_most: Option<u128>,
    pub is_uniform: bool,
}

/// An entry with its operands. `R` names a register: a wanted value, a virtual or a real one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<R> {
    pub entry: usize,
    pub operands: SmallVec<[Operand<R>; 3]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand<R> {
    Register(R),
    Immediate(u64),
    /// One of a mode's forms, with that form's operands.
    Form(usize, Arc<[Operand<R>]>),
}

/// A register or an immediate among an instruction's operands.
pub struct Leaf<'a, R> {
    /// The position of the instruction's own operand of which it is part.
    pub position: usize,
    pub parameter: &'a Parameter,
    pub operand: &'a Operand<R>,
    /// The traits of the form that it belongs to.
    pub traits: Traits,
}

impl Table {
    pub fn bank(&self, id: BankId) -> &Bank {
        &self.banks[usize::from(id.0)]
    }

    pub fn float_bank(&self) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.is_for_floats).map(|index| BankId(index as u8))
    }

    pub fn bank_named(&self, name: &str) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.name == name).map(|index| BankId(index as u8))
    }

    /// The banks that an operand may be in.
    pub fn banks_of(&self, source: &Source) -> Vec<BankId> {
        match source {
            Source::Register(place) => vec![place.bank],
            Source::Immediate(_) => Vec::new(),
            Source::Mode(mode) => {
                let parameters =
                    self.modes[*mode].forms.iter().flat_map(|(form, _)| &form.parameters);
                parameters.flat_map(|each| self.banks_of(&each.source)).collect()
            }
        }
    }

    pub fn has_trait(&self, entry: &Entry, name: &str) -> bool {
        set_bits(entry.shape.traits).any(|bit| self.traits[bit] == name)
    }

    /// The form that an operand of `parameter` takes, with its meanings.
    pub fn form(&self, parameter: &Parameter, index: usize) -> &(Form, Vec<Expr>) {
        let Source::Mode(mode) = parameter.source else { unreachable!("only modes have forms") };
        &self.modes[mode].forms[index]
    }

    /// Visits every register and immediate, and returns the cost and traits of the whole.
    pub fn walk<'a, R>(
        &'a self,
        instruction: &'a Instruction<R>,
        mut visit: impl FnMut(Leaf<'a, R>),
    ) -> (Cost, Traits) {
        let shape = &self.entries[instruction.entry].shape;
        self.walk_form(shape, &instruction.operands, None, &mut visit)
    }

    fn walk_form<'a, R>(
        &'a self,
        form: &'a Form,
        operands: &'a [Operand<R>],
        position: Option<usize>,
        visit: &mut impl FnMut(Leaf<'a, R>),
    ) -> (Cost, Traits) {
        let (mut cost, mut traits) = (form.cost, form.traits);
        for (index, (parameter, operand)) in form.parameters.iter().zip(operands).enumerate() {
            let position = position.unwrap_or(index);
            if let Operand::Form(choice, inner) = operand {
                let form = &self.form(parameter, *choice).0;
                let more = self.walk_form(form, inner, Some(position), visit);
                (cost, traits) = (cost + more.0, traits | more.1);
            } else {
                visit(Leaf { position, parameter, operand, traits: form.traits });
            }
        }
        (cost, traits)
    }

    /// Whether the operands keep to every [`Limit`].
    pub fn permits<R: PartialEq>(&self, instruction: &Instruction<R>) -> bool {
        let traits = self.entries[instruction.entry].shape.traits;
        self.limits.iter().filter(|limit| limit.traits & traits != 0).all(|limit| {
            let (mut first, mut is_alone) = (None, true);
            self.walk(instruction, |leaf| {
                let counts = match leaf.parameter.source {
                    Source::Register(place) => limit.banks.contains(&place.bank),
                    _ => leaf.traits & limit.forms != 0,
                };
                let read = (leaf.operand, leaf.parameter.ty.size());
                is_alone &= !counts || *first.get_or_insert(read) == read;
            });
            is_alone
        })
    }

    /// The instruction with each register renamed, in the order of [`Table::walk`].
    pub fn rename<R, S>(
        &self,
        instruction: &Instruction<R>,
        mut rename: impl FnMut(&R) -> S,
    ) -> Instruction<S> {
        fn renamed<R, S>(operand: &Operand<R>, rename: &mut impl FnMut(&R) -> S) -> Operand<S> {
            match operand {
                Operand::Register(register) => Operand::Register(rename(register)),
                Operand::Immediate(bits) => Operand::Immediate(*bits),
                Operand::Form(index, inner) => {
                    Operand::Form(*index, inner.iter().map(|each| renamed(each, rename)).collect())
                }
            }
        }
        let operands = instruction.operands.iter().map(|each| renamed(each, &mut rename));
        Instruction { entry: instruction.entry, operands: operands.collect() }
    }
}
