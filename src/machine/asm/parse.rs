//! Reads an instruction by matching its text against the table's templates.

use std::borrow::Cow;
use std::iter::{once, once_with};

use super::instruction::{MachineInst, Register};
use super::matching::{Notation, match_template};
use super::print::write_physical;
use crate::ir::{Op, Type, evaluate, mask, signed};
use crate::machine::table::{Holds, Known, Place};
use crate::machine::target::Machine;

/// Every reading of one line of assembly. They differ in which bank they take a register for.
pub fn parse(machine: &Machine, text: &str) -> Vec<MachineInst> {
    let mut readings = spellings(machine, text).map(|text| parse_as_spelled(machine, &text));
    readings.find(|lines| !lines.is_empty()).unwrap_or_default()
}

/// The readings of each instruction that one line stands for. An alias may give several.
pub fn parse_sequence(machine: &Machine, text: &str) -> Option<Vec<Vec<MachineInst>>> {
    spellings(machine, text).find_map(|text| {
        let readings = text.split(';').map(|part| parse(machine, part.trim()));
        readings.map(|each| (!each.is_empty()).then_some(each)).collect()
    })
}

/// A line as it is and then as each other dialect may mean it, each before its aliases. Most lines
/// are read at once, so the rest is made only when it is asked for.
fn spellings(machine: &Machine, text: &str) -> impl Iterator<Item = String> {
    let translations = once_with(|| machine.family().translations(text)).flatten();
    once(text.to_owned()).chain(translations).flat_map(move |text| {
        once(text.clone()).chain(once_with(move || machine.table().respellings(&text)).flatten())
    })
}

fn parse_as_spelled(machine: &Machine, text: &str) -> Vec<MachineInst> {
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let table = machine.table();
    let mut readings = machine.family().spellings(mnemonic).into_iter().map(|spelling| {
        let text = format!("{spelling} {operands}");
        let reading = |&entry: &usize| {
            let template = table.entries[entry].shape.field("")?;
            match_template(table, entry, template, &text, &AssemblyNotation(machine))
        };
        let insts = machine.entries_called(&spelling).iter().filter_map(reading);
        insts.filter(|inst| table.permits(&inst.instruction)).collect::<Vec<_>>()
    });
    readings.find(|insts| !insts.is_empty()).unwrap_or_default()
}

struct AssemblyNotation<'a>(&'a Machine);

impl Notation for AssemblyNotation<'_> {
    fn literal<'t>(&self, expected: &str, text: &'t str) -> Option<Cow<'t, str>> {
        strip_literal(Some(&self.0.table().known), expected, text).map(Cow::from)
    }

    fn register(
        &self,
        text: &str,
        place: Place,
        ty: Type,
        style: &str,
    ) -> Option<(Register, usize)> {
        read_physical(self.0, text, place, ty, style)
    }

    fn number(&self, text: &str, ty: Type, style: &str, _: u64) -> Option<(u64, usize)> {
        read_number(&self.0.table().known, text, ty, style)
    }
}

/// Finds the number in a register's name, and sees whether the target would print it so.
fn read_physical(
    machine: &Machine,
    text: &str,
    place: Place,
    ty: Type,
    style: &str,
) -> Option<(Register, usize)> {
    let bank = machine.table().bank(place.bank);
    let digits = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '[');
    let number = digits.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let number = number.filter(|_| bank.holds != Holds::Flags);
    let mut name = String::new();
    number.into_iter().chain(bank.named.iter().map(|(_, number)| *number)).find_map(
        |number: u16| {
            let register = Register::new(place.bank, number.into(), bank.units(ty));
            name.clear();
            write_physical(machine, &mut name, register, ty, style);
            let rest = text.strip_prefix(&name)?;
            let is_whole = !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
            let is_aligned = bank.may_start(number.into(), bank.units(ty));
            let is_allowed = is_aligned && place.pinned.is_none_or(|pinned| pinned == number);
            (is_whole && is_allowed).then_some((register, name.len()))
        },
    )
}

/// What follows `expected` in `text`. Spaces do not count, and a number after the `known` prefix
/// of immediates may be written in any way.
pub fn strip_literal<'t>(
    known: Option<&Known>,
    mut expected: &str,
    mut text: &'t str,
) -> Option<&'t str> {
    while let Some(next) = expected.trim_start().chars().next() {
        (expected, text) = (&expected.trim_start()[next.len_utf8()..], text.trim_start());
        let Some(known) = known.filter(|known| known.immediate_prefix == Some(next)) else {
            text = text.strip_prefix(next)?;
            continue;
        };
        text = text.strip_prefix(next).unwrap_or(text);
        let value = |token: &str| match known.integer(token) {
            Some(integer) => Some((integer as f64).to_bits()),
            None => token.parse().ok().filter(|_| token.contains('.')).map(f64::to_bits),
        };
        let (wanted, found) = (number_token(expected), number_token(text));
        if value(wanted).is_some() && value(wanted) == value(found) {
            (expected, text) = (&expected[wanted.len()..], &text[found.len()..]);
        }
    }
    Some(text)
}

/// The start of `text` that a number could be made of.
pub fn number_token(text: &str) -> &str {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+');
    text.split(|c| !is_part(c)).next().unwrap_or_default()
}

/// An integer that fits `ty` as signed or unsigned, or under the style `f` a float.
pub fn read_number(known: &Known, text: &str, ty: Type, style: &str) -> Option<(u64, usize)> {
    let token = number_token(text);
    let bits = match known.integer(token) {
        _ if style == "high" => return None,
        Some(number) => {
            let bits = number as u128 & mask(ty.size());
            // An assembler computes in 64 bits, and GCC prints negative bytes so.
            let is_negative = signed(bits, ty.size()) == signed(number as u128 & mask(64), 64);
            (bits == number as u128 || is_negative).then_some(bits)?
        }
        None if style == "f" && token.contains('.') => {
            let double = token.parse::<f64>().ok()?.to_bits().into();
            evaluate(Op::FpTrunc, ty, Type::int(64), [double, 0, 0])
        }
        None => return None,
    };
    Some((bits as u64, token.len()))
}
