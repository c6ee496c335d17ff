//! From a selected instruction of MIR to the entry of the table that says what it does.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::encode::encode_as;
use super::template::{KEPT, LABEL, register_size, with_results};
use crate::ir::{Op, Selected, SelectedOperand, SelectedRegister, Type, mask};
use crate::machine::asm::{self, MachineInst, Notation, Register};
use crate::machine::table::{Entry, Holds, Instruction, Place, Source, Table};
use crate::machine::target::Machine;

/// One reading of a selected instruction.
#[derive(Clone, Debug)]
pub struct Decoded {
    pub instruction: Instruction<Slot>,
    /// One for each of the entry's results.
    pub results: SmallVec<[Slot; 2]>,
    /// Whether the entry gives every bit of the registers that are written.
    pub is_whole: bool,
    /// Which of the entry's templates it has.
    pub template: usize,
    /// A bit for each of its sources that a new instruction must take over as it is.
    pub kept: u16,
}

/// Where an operand or a result of an entry is in the instruction of MIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// Its position among the registers that are read, or among those that are written.
    Register { index: usize, is_mask: bool },
    /// One of the conditions in the flags.
    Condition(u16),
    /// A physical register that is not followed.
    Fixed,
    /// Memory, or whether a branch is taken, by its number in the bank.
    Pinned(u16),
    /// The data of a load or a store, at a position as for a register, where no bank can hold it.
    /// Then only the address is understood.
    Opaque(usize),
}

/// The reading that suits best. All are right, but one opcode may be in the table for several
/// types, and a reading at the types of its sources lets more rules match.
pub fn decode(machine: &Machine, selected: &Selected) -> Option<Decoded> {
    let table = machine.table();
    let held = || sources(selected).map(|source| source.held);
    let has_masks = held().any(|ty| ty == Some(Type::BOOL));
    let lanes = held().next().flatten().filter(|ty| ty.is_vector());
    readings(machine, selected).into_iter().min_by_key(|decoded| {
        let entry = &table.entries[decoded.instruction.entry];
        let gives_mask = table.bank(entry.results[0].place.bank).holds == Holds::Masks;
        let has_other_lanes = lanes.is_some_and(|lanes| lanes != entry.results[0].ty);
        (!decoded.is_whole, gives_mask != has_masks, picks_lanes(table, entry), has_other_lanes)
    })
}

/// A reading whose operands and result are all vectors of `size` bits, though the registers are longer.
pub fn decode_short(machine: &Machine, selected: &Selected, size: u32) -> Option<Decoded> {
    readings(machine, selected).into_iter().find(|decoded| {
        let Entry { shape, results, .. } = &machine.table().entries[decoded.instruction.entry];
        let mut types = shape.parameters.iter().map(|it| it.ty).chain([results[0].ty]);
        types.all(|ty| ty.is_vector() && ty.size() == size)
    })
}

/// Every reading, in the order of the table.
pub(super) fn readings(machine: &Machine, selected: &Selected) -> Vec<Decoded> {
    let (table, entries) = (machine.table(), machine.entries_with_opcode(selected.opcode));
    let registers: Vec<_> = selected.results.iter().chain(sources(selected)).collect();
    let mut notation = MirNotation { machine, registers, is_pinned: false };
    let mut texts = vec![text(selected, false)];
    texts.extend(
        notation.registers.iter().any(|it| it.fixed.is_some()).then(|| text(selected, true)),
    );
    let mut all = Vec::new();
    for (text, &index) in texts.iter().flat_map(|text| entries.iter().map(move |it| (text, it))) {
        let entry = &table.entries[index];
        notation.is_pinned = entry.is_pinned;
        let found = entry.shape.mir_templates().enumerate().find_map(|(number, template)| {
            let template = with_results(table, entry, template);
            Some((asm::match_template(table, index, &template, text, &notation)?, number))
        });
        all.extend(found.and_then(|(inst, number)| in_slots(&notation, selected, &inst, number)));
    }
    all
}

fn sources<'s, 'a>(selected: &'s Selected<'a>) -> impl Iterator<Item = &'s SelectedRegister<'a>> {
    selected.sources.iter().filter_map(|operand| match operand {
        SelectedOperand::Register(register) => Some(register),
        SelectedOperand::Immediate(_) | SelectedOperand::Label => None,
    })
}

/// What templates are matched with. Registers are numbered from 0, results first.
fn text(selected: &Selected, names_fixed: bool) -> String {
    let mut numbers = 0..;
    let mut register = |register: &SelectedRegister| match (numbers.next(), register.fixed) {
        (_, Some(name)) if names_fixed => name.to_owned(),
        (number, _) => {
            let implicit = if register.is_implicit { "implicit " } else { "" };
            format!("{implicit}%{}", number.unwrap_or(0))
        }
    };
    let results: Vec<String> = selected.results.iter().map(&mut register).collect();
    let source = |operand: &SelectedOperand| match operand {
        SelectedOperand::Register(source) => register(source),
        SelectedOperand::Immediate(number) => number.to_string(),
        SelectedOperand::Label => LABEL.to_owned(),
    };
    let sources: Vec<String> = selected.sources.iter().map(source).collect();
    let equals = if results.is_empty() { "" } else { " = " };
    [&results.join(", "), equals, selected.opcode, " ", &sources.join(", ")].concat()
}

/// A match, with its numbered registers as positions.
fn in_slots(
    notation: &MirNotation,
    selected: &Selected,
    inst: &MachineInst,
    template: usize,
) -> Option<Decoded> {
    let (table, written) = (notation.machine.table(), selected.results.len());
    let slot = |register: &Register, positions: std::ops::Range<usize>| {
        let (holds, number) = (table.bank(register.bank).holds, register.first() as usize);
        match holds {
            Holds::Flags => Slot::Condition(number as u16),
            Holds::Memory { .. } | Holds::Branches => Slot::Pinned(number as u16),
            _ if positions.contains(&number) && notation.is_opaque(number) => {
                Slot::Opaque(number - positions.start)
            }
            _ if positions.contains(&number) => {
                Slot::Register { index: number - positions.start, is_mask: holds == Holds::Masks }
            }
            _ => Slot::Fixed,
        }
    };
    let (read, mut reads_flags) = (written..written + sources(selected).count(), false);
    let instruction = table.rename(&inst.instruction, |register| {
        reads_flags |= table.bank(register.bank).holds == Holds::Flags;
        slot(register, read.clone())
    });
    let results: SmallVec<_> = inst.results.iter().map(|it| slot(it, 0..written)).collect();
    let mut is_whole = true;
    for (result, slot) in table.entries[instruction.entry].results.iter().zip(&results) {
        if let &Slot::Register { index, is_mask: false } = slot {
            is_whole &= result.ty.size() == selected.results[index].size;
        }
    }
    let mut kept = 0;
    if notation.is_pinned {
        let operands = encode_as(table, inst, template)?.operands;
        kept = operands.iter().rev().fold(0, |all, each| all << 1 | u16::from(each.is_kept()));
    }
    let decoded = Decoded { instruction, results, is_whole, template, kept };
    (reads_flags == selected.reads_flags).then_some(decoded)
}

/// Whether the entry moves single lanes about, which hides any halves that it keeps together.
fn picks_lanes(table: &Table, entry: &Entry) -> bool {
    let is_lane = |source: &Source| {
        matches!(source, Source::Mode(_))
            && table.banks_of(source).first().copied() == table.float_bank()
    };
    table.float_bank().is_some()
        && (entry.has_operator(|op| op == Op::Shuffle)
            || entry.shape.parameters.iter().any(|each| is_lane(&each.source)))
}

fn after_operand(text: &str) -> &str {
    &text[text.find(',').unwrap_or(text.len())..]
}

struct MirNotation<'a> {
    machine: &'a Machine,
    /// By their numbers in the text.
    registers: Vec<&'a SelectedRegister<'a>>,
    /// Whether the entry that is tried is a load, a store or a branch.
    is_pinned: bool,
}

impl MirNotation<'_> {
    fn is_opaque(&self, number: usize) -> bool {
        let SelectedRegister { class, size, .. } = *self.registers[number];
        let holds = || Some(self.machine.table().bank(self.machine.bank_of_class(class)?).holds);
        self.is_pinned && !matches!(holds(), Some(Holds::Data { widest, .. }) if size <= widest)
    }
}

impl Notation for MirNotation<'_> {
    fn literal<'t>(&self, expected: &str, text: &'t str) -> Option<Cow<'t, str>> {
        let strip = |expected: &str, text| asm::strip_literal(None, expected, text);
        if let Some((before, after)) = expected.split_once(KEPT) {
            let text = strip(before, text).filter(|it| !it.trim().is_empty())?;
            return self.literal(after_operand(after), after_operand(text));
        }
        match expected.split_once("0b") {
            // A template may put a number together from four bits.
            Some((before, bits)) => {
                let text = strip(before, text)?.trim_start();
                let (number, rest) = text.split_at(asm::number_token(text).len());
                let spelled =
                    format!("{:04b}{rest}", number.parse::<u8>().ok().filter(|&it| it < 16)?);
                Some(asm::strip_literal(None, bits, &spelled)?.to_owned().into())
            }
            // The flags may be listed last, where they have no text.
            None if text.is_empty() && expected.trim() == "," => Some(text.into()),
            None => strip(expected, text).map(Cow::from),
        }
    }

    fn register(
        &self,
        text: &str,
        place: Place,
        ty: Type,
        style: &str,
    ) -> Option<(Register, usize)> {
        let (table, bank) = (self.machine.table(), self.machine.table().bank(place.bank));
        if bank.holds == Holds::Flags {
            let (code, length) = match style {
                "" => (0, 0),
                _ => self.number(text, Type::int(64), style, 0)?,
            };
            let is_condition = code < bank.named.len() as u64;
            return is_condition.then(|| (Register::new(place.bank, code as u32, 1), length));
        }
        if bank.holds == Holds::Branches {
            return text.starts_with(LABEL).then(|| (Register::new(place.bank, 0, 1), LABEL.len()));
        }
        let digits = asm::number_token(text.strip_prefix('%')?);
        let number: u32 = digits.parse().ok()?;
        let SelectedRegister { class, size, .. } = **self.registers.get(number as usize)?;
        let fits = self.is_opaque(number as usize)
            || table.bank(self.machine.bank_of_class(class)?).file == bank.file
                && size == register_size(table, place.bank, ty, style)
                && (bank.holds == Holds::Masks || bank.is_dense(ty) && ty.size() <= size);
        fits.then(|| (Register::new(place.bank, number, 1), 1 + digits.len()))
    }

    fn number(&self, text: &str, ty: Type, style: &str, previous: u64) -> Option<(u64, usize)> {
        let table = self.machine.table();
        let Some(encoding) = table.encoding(style) else {
            return asm::read_number(&table.known, text, ty, style);
        };
        let token = asm::number_token(text);
        let code = table.known.integer(token)? as u64;
        let bits = encoding.decode(code, previous) & mask(ty.size()) as u64;
        // A code that no value has, or that is not the usual one, is not read.
        (encoding.encode(bits, previous) == code).then_some((bits, token.len()))
    }
}
