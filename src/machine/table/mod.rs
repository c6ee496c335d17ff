//! A processor as data: its register banks, instructions, operand limits, hazards and costs.
//!
//! An instruction is described once, here. Selecting, printing, reading and lifting it all derive
//! from its [`Entry`]. A table is read from rule files, and knows nothing of their syntax.

mod alias;
mod bank;
mod cost;
mod encoding;
mod intrinsic;
mod known;
mod pipe;
mod processor;
mod template;
mod variant;

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use alias::Alias;
pub use bank::{Bank, BankId, Holds, Place};
pub use cost::{Cost, CostClassId, PartialCost, Weights};
pub use encoding::{Encoding, ImplicitRead};
pub use intrinsic::Intrinsic;
pub use known::{Category, Known, ObjectFormat, Patterns, Platform, Restriction};
pub use pipe::Pipe;
pub use processor::{Core, ExtensionSet, IsaExtension, Processor};
pub use template::{Piece, Template};
pub use variant::Variant;

use super::expr::{Expr, Head};
use super::span::Span;
use crate::ir::{MemoryOrder, Op, Type, set_bits, signed};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub banks: Vec<Bank>,
    pub modes: Vec<Mode>,
    pub entries: Vec<Entry>,
    pub limits: Vec<Limit>,
    pub hazards: Vec<Hazard>,
    pub intrinsics: Vec<Intrinsic>,
    /// The mnemonics, and parts of instructions' text, that llc does not select from plain IR.
    pub lacking: Vec<String>,
    /// The rules, groups and searchers of which llc has the like.
    pub llc_rules: Vec<String>,
    /// The lowerings of which it has not.
    pub llc_misses: Vec<String>,
    pub producers: Vec<Producer>,
    pub known: Known,
    pub aliases: Vec<Alias>,
    pub encodings: Vec<Encoding>,
    pub implicit_reads: Vec<ImplicitRead>,
    /// Each objective's name and weights.
    pub objectives: Vec<(String, Weights)>,
    /// Each cost class's name and figures.
    pub cost_classes: Vec<(String, PartialCost)>,
    pub pipes: Vec<Pipe>,
    /// The names of the bits of [`Traits`].
    pub traits: Vec<String>,
    /// The names of the register files. Banks in one file compete for its registers.
    pub files: Vec<String>,
    #[serde(skip)]
    pub variant: Variant,
}

/// A set of the table's named properties of instructions, on which limits and hazards depend.
pub type Traits = u32;

/// An instruction, or a fixed expansion of several.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub span: Span,
    pub shape: Form,
    pub results: Vec<Output>,
    /// Of a load or a store, the address as an expression of its operands.
    pub address: Option<Expr>,
    /// Whether it is a load, a store or a branch, which keeps its place.
    pub is_pinned: bool,
    /// Ways to make a constant: for each operand, an expression of the constant wanted.
    pub recipes: Vec<Recipe>,
    /// The searcher that proposes its operands, where no pattern can.
    pub searcher: Option<String>,
    /// Whether it leaves the bits above its result alone, in a bank that usually clears them.
    pub keeps_upper_bits: bool,
    /// Whether it is worth running for the low register alone of the pair that it writes.
    pub serves_low_half: bool,
    /// Whether its first two operands must be in consecutive registers.
    pub reads_list: bool,
    pub line_count: usize,
    /// The extension without which there is no such instruction.
    pub extension: Option<String>,
}

impl Entry {
    pub fn mnemonic(&self) -> &str {
        self.shape.field("").map_or("", Template::mnemonic)
    }

    /// Encodings of one instruction differ by a suffix, and are all meant by its plain name.
    pub fn is_called(&self, name: &str) -> bool {
        is_encoding_of(self.mnemonic(), name)
    }

    /// Whether it is that instruction, or a fixed expansion that has it.
    pub fn uses(&self, name: &str) -> bool {
        let mut mnemonics = self.shape.field("").into_iter().flat_map(Template::mnemonics);
        mnemonics.any(|mnemonic| is_encoding_of(mnemonic, name))
    }

    /// The operand that it overwrites if its text leaves that out, and then what its text has after
    /// its results: the index of an operand, or else a number.
    pub fn sources(&self) -> impl Iterator<Item = Result<usize, i128>> {
        let items = || self.shape.field("").into_iter().flat_map(Template::items);
        let tied = self.results[0].tied.map(Ok).filter(|tied| items().all(|it| it != *tied));
        let is_result = |it: &Result<_, _>| it.is_ok_and(|at| at >= self.shape.parameters.len());
        tied.into_iter().chain(items().filter(move |it| !is_result(it)))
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

    /// The operand that is the address, if that is all there is to the address.
    pub fn address_operand(&self) -> Option<usize> {
        match self.address.as_ref()?.head {
            Head::Variable(index) => Some(index),
            _ => None,
        }
    }

    /// Whether it reads a constant that is placed after the function.
    pub fn loads_literal(&self) -> bool {
        self.shape.field("").is_some_and(|text| text.outline().contains(", ="))
    }

    /// Whether it stands for several instructions, whose meaning as a whole is trusted.
    pub fn is_expansion(&self) -> bool {
        self.line_count > 1
    }
}

fn is_encoding_of(mnemonic: &str, name: &str) -> bool {
    let suffix = mnemonic.strip_prefix(name);
    suffix.is_some_and(|suffix| suffix.is_empty() || suffix.rfind('_') == Some(0))
}

/// What an instruction and a way of writing an operand have in common.
#[derive(Debug, Serialize, Deserialize)]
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
    /// Whether it adds to an accumulator, and is worth running on one that is zero.
    pub starts_sums: bool,
}

impl Form {
    pub fn field(&self, style: &str) -> Option<&Template> {
        self.fields.iter().find(|(name, _)| name == style).map(|(_, template)| template)
    }

    /// The ways in which MIR writes an entry. The first is the one that is written. An entry of one
    /// operand also has that operand's own `mir`, which names no opcode.
    pub fn mir_templates(&self) -> impl Iterator<Item = &Template> {
        let own = self.fields.iter().filter(|(style, _)| style == "mir").map(|(_, it)| it);
        own.filter(|template| !matches!(template.0[..], [Piece::Hole { .. }]))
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
#[derive(Debug, Serialize, Deserialize)]
pub struct Mode {
    pub name: String,
    pub ty: Type,
    /// Each way, with its meanings. The first meaning defines it and the others equal the first.
    pub forms: Vec<(Form, Vec<Expr>)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub source: Source,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Register(Place),
    Immediate(Option<RangeInclusive<i128>>),
    /// An index into [`Table::modes`].
    Mode(usize),
}

/// A register that an instruction writes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Output {
    pub place: Place,
    pub ty: Type,
    /// The first defines it and the others equal the first. A temporary has none.
    pub meanings: Vec<Expr>,
    /// The operand whose register it overwrites.
    pub tied: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Recipe {
    pub operands: Vec<Expr>,
    pub guards: Vec<Expr>,
}

/// An instruction with one of `traits` reads only so many distinct values that are in one of
/// `banks` or are immediates of a form with one of `forms`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Limit {
    pub traits: Traits,
    pub banks: Vec<BankId>,
    pub forms: Traits,
    pub at_most: usize,
}

/// Wait states between an instruction that writes a register and one that uses it.
#[derive(Debug, Serialize, Deserialize)]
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

/// What is known of the result of a boundary whose callee or opcode starts with `name`.
#[derive(Debug, Serialize, Deserialize)]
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

    /// The entries that may be written, with their positions, but for those at `disabled`.
    pub fn selectable(&self, disabled: &[usize]) -> impl Iterator<Item = (usize, &Entry)> {
        let entries = self.entries.iter().enumerate();
        entries.filter(|(at, entry)| entry.shape.is_selectable && !disabled.contains(at))
    }

    pub fn encoding(&self, name: &str) -> Option<&Encoding> {
        self.encodings.iter().rfind(|each| each.name == name)
    }

    pub fn float_bank(&self) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.is_for_floats).map(|index| BankId(index as u8))
    }

    /// The bank whose entries make accesses of this kind.
    pub fn memory_bank(&self, address_space: u32, order: MemoryOrder) -> Option<BankId> {
        self.bank_holding(Holds::Memory {
            address_space,
            is_ordered: order == MemoryOrder::Ordered,
        })
    }

    pub fn bank_holding(&self, holds: Holds) -> Option<BankId> {
        self.banks.iter().position(|bank| bank.holds == holds).map(|index| BankId(index as u8))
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

    /// The other ways to write `instruction` that the aliases give.
    pub fn respellings(&self, instruction: &str) -> Vec<String> {
        alias::respellings(&self.aliases, instruction, self.known.immediate_prefix)
    }

    /// The intrinsics that IR may call to get an instruction of this entry's mnemonic.
    pub fn intrinsics_for<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a Intrinsic> {
        let is_for = |it: &&Intrinsic| it.mnemonic.as_ref().is_some_and(|it| entry.is_called(it));
        self.intrinsics.iter().filter(is_for)
    }

    /// Whether llc would select something else from an entry's meaning. It has the like of each
    /// fixed expansion, whatever instructions that is made of.
    pub fn llc_lacks(&self, entry: &Entry) -> bool {
        let text = entry.shape.field("").map(Template::outline).unwrap_or_default();
        let is_meant =
            |it: &String| if it.contains(' ') { text.contains(it) } else { entry.is_called(it) };
        !entry.is_expansion() && self.lacking.iter().any(is_meant)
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
            let mut counted = SmallVec::<[_; 4]>::new();
            self.walk(instruction, |leaf| {
                let counts = match leaf.parameter.source {
                    Source::Register(place) => limit.banks.contains(&place.bank),
                    _ => leaf.traits & limit.forms != 0,
                };
                let read = (leaf.operand, leaf.parameter.ty.size());
                if counts && !counted.contains(&read) {
                    counted.push(read);
                }
            });
            counted.len() <= limit.at_most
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
