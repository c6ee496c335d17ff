//! Reads an instruction by matching its text against the table's templates.

use super::instruction::{MachineInst, Register};
use super::print::write_physical;
use crate::ir::{Op, Type, evaluate, mask, signed};
use crate::machine::table::{
    Form, Holds, Instruction, Known, Operand, Piece, Place, Source, Table,
};
use crate::machine::target::Machine;

/// Reads a register of some place, type and style from the start of a text, and gives its length.
pub type ReadRegister<'a> = &'a dyn Fn(&str, Place, Type, &str) -> Option<(Register, usize)>;

/// Every reading of one line of assembly. They differ in which bank they take a register for.
pub fn parse(machine: &Machine, text: &str) -> Vec<MachineInst> {
    let lines = parse_as_spelled(machine, text);
    if !lines.is_empty() {
        return lines;
    }
    let others = machine.table().respellings(text);
    let mut readings = others.iter().map(|text| parse_as_spelled(machine, text));
    readings.find(|lines| !lines.is_empty()).unwrap_or_default()
}

fn parse_as_spelled(machine: &Machine, text: &str) -> Vec<MachineInst> {
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let read = |text: &str, place, ty, style: &str| read_physical(machine, text, place, ty, style);
    let mut readings = machine.family().spellings(mnemonic).into_iter().map(|spelling| {
        let mut lines = parse_with(machine, &format!("{spelling} {operands}"), "", &read);
        lines.retain(|line| machine.table().permits(&line.instruction));
        lines
    });
    readings.find(|lines| !lines.is_empty()).unwrap_or_default()
}

/// Every reading of `text` by the templates of one style.
pub fn parse_with(
    machine: &Machine,
    text: &str,
    style: &str,
    read: ReadRegister,
) -> Vec<MachineInst> {
    let table = machine.table();
    let mnemonic = text.split_whitespace().next().unwrap_or("");
    let entries = machine.entries_called(mnemonic).iter();
    let reading = |&entry: &usize| {
        let (shape, results) = (&table.entries[entry].shape, &table.entries[entry].results);
        let captures = vec![Capture::Empty; shape.parameters.len() + results.len()];
        let mut parser =
            Parser { table, entry, is_mir: !style.is_empty(), read, captures, line: None };
        let mut templates = shape.fields.iter().filter(|(name, _)| name == style);
        templates.any(|(_, template)| {
            parser.pieces(&Rest { pieces: &template.0, form: shape, base: 0, outer: None }, text)
        });
        parser.line
    };
    entries.filter_map(reading).collect()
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

/// What is known so far of an operand or a result.
#[derive(Clone, Copy, PartialEq)]
enum Capture {
    Empty,
    Register(Register),
    Immediate(u64),
    /// A form's index, and where its own operands' captures start.
    Form(usize, usize),
}

/// The pieces that remain to be matched, innermost template first.
#[derive(Clone, Copy)]
struct Rest<'a> {
    pieces: &'a [Piece],
    form: &'a Form,
    base: usize,
    outer: Option<&'a Rest<'a>>,
}

struct Parser<'a> {
    table: &'a Table,
    entry: usize,
    is_mir: bool,
    read: ReadRegister<'a>,
    captures: Vec<Capture>,
    line: Option<MachineInst>,
}

impl Parser<'_> {
    fn pieces(&mut self, rest: &Rest, text: &str) -> bool {
        let text = text.trim_start();
        let Some((piece, pieces)) = rest.pieces.split_first() else {
            return match rest.outer {
                Some(outer) => self.pieces(outer, text),
                None => text.is_empty() && self.finish(),
            };
        };
        let after = Rest { pieces, ..*rest };
        match piece {
            Piece::Text(expected) => {
                let left = strip_literal(&self.table.known, expected, text);
                left.is_some_and(|text| self.pieces(&after, text))
            }
            Piece::Optional { inner, default } => {
                let inner = Rest { pieces: &inner.0, outer: Some(&after), ..*rest };
                self.pieces(&inner, text) || self.pieces(&inner, &format!("{default} {text}"))
            }
            Piece::Hole { index, style } => self.hole(*index, style, &after, text),
        }
    }

    fn hole(&mut self, index: usize, style: &str, after: &Rest, text: &str) -> bool {
        let (table, at) = (self.table, after.base + index);
        let register = |place, ty| {
            (self.read)(text, place, ty, style)
                .map(|(each, length)| (Capture::Register(each), length))
        };
        let before = self.captures[at];
        let found = match after.form.parameters.get(index).map(|each| (&each.source, each.ty)) {
            None => {
                let result =
                    &table.entries[self.entry].results[index - after.form.parameters.len()];
                register(result.place, result.ty)
            }
            Some((Source::Register(place), ty)) => register(*place, ty),
            Some((Source::Immediate(_), ty)) => read_number(table, text, ty, style),
            Some((Source::Mode(mode), _)) => {
                let length = self.captures.len();
                return table.modes[*mode].forms.iter().enumerate().any(|(choice, (form, _))| {
                    let base = match before {
                        Capture::Empty => length,
                        Capture::Form(chosen, base) if chosen == choice => base,
                        _ => return false,
                    };
                    let Some(template) = form.field(style) else { return false };
                    self.captures.resize(length.max(base + form.parameters.len()), Capture::Empty);
                    self.captures[at] = Capture::Form(choice, base);
                    let inner = Rest { pieces: &template.0, form, base, outer: Some(after) };
                    let matched = self.pieces(&inner, text);
                    self.captures.truncate(length);
                    self.captures[at] = before;
                    matched
                });
            }
        };
        let Some((capture, length)) = found else { return false };
        self.captures[at] = capture;
        let matched =
            [Capture::Empty, capture].contains(&before) && self.pieces(after, &text[length..]);
        self.captures[at] = before;
        matched
    }

    fn finish(&mut self) -> bool {
        let entry = &self.table.entries[self.entry];
        let Some(operands) = self.operands(&entry.shape, 0) else { return false };
        let written = &self.captures[operands.len()..];
        let results = entry.results.iter().zip(written).map(|(result, capture)| match capture {
            Capture::Register(register) => Some(*register),
            // MIR templates leave out what is written, which stands before the opcode.
            _ if self.is_mir => Some(Register::new(result.place.bank, 0, 1)),
            _ => self.implied(result.place, result.ty),
        });
        let Some(results) = results.collect() else { return false };
        let mut instruction = Instruction { entry: self.entry, operands: operands.into() };
        let line = MachineInst { results, instruction: instruction.clone() };
        if let Some(tied) = entry.results[0].tied
            && self.captures[tied] == Capture::Empty
        {
            let units =
                self.table.bank(line.results[0].bank).units(entry.shape.parameters[tied].ty);
            let register = Register::new(line.results[0].bank, line.results[0].first(), units);
            instruction.operands[tied] = Operand::Register(register);
        }
        self.line = Some(MachineInst { instruction, ..line });
        true
    }

    /// The register that a template need not name, because there is only one that it can be.
    fn implied(&self, place: Place, ty: Type) -> Option<Register> {
        let bank = self.table.bank(place.bank);
        let only = (bank.holds == Holds::Flags && bank.named.len() == 1).then_some(0);
        Some(Register::new(place.bank, place.pinned.or(only)?.into(), bank.units(ty)))
    }

    fn operands(&self, form: &Form, base: usize) -> Option<Vec<Operand<Register>>> {
        let tied = self.table.entries[self.entry].results[0].tied.filter(|_| base == 0);
        let captures = &self.captures[base..][..form.parameters.len()];
        let immediate = |index: usize| match captures[index] {
            Capture::Immediate(bits) => Some(bits.into()),
            _ => None,
        };
        let operand = |(index, capture): (usize, &Capture)| {
            let parameter = &form.parameters[index];
            Some(match (*capture, &parameter.source) {
                (Capture::Register(register), _) => Operand::Register(register),
                (Capture::Immediate(bits), _) => Operand::Immediate(bits),
                (Capture::Form(choice, base), _) => {
                    let form = &self.table.form(parameter, choice).0;
                    Operand::Form(choice, self.operands(form, base)?.into())
                }
                // `finish` puts the result's register here.
                (Capture::Empty, _) if tied == Some(index) => Operand::Immediate(0),
                (Capture::Empty, Source::Register(place)) => {
                    Operand::Register(self.implied(*place, parameter.ty)?)
                }
                (Capture::Empty, _) => return None,
            })
        };
        form.admits(immediate).then(|| captures.iter().enumerate().map(operand).collect())?
    }
}

/// What follows `expected` in `text`. Spaces do not count, and a number after the prefix of
/// immediates may be written in any way.
fn strip_literal<'t>(known: &Known, mut expected: &str, mut text: &'t str) -> Option<&'t str> {
    while let Some(next) = expected.trim_start().chars().next() {
        (expected, text) = (&expected.trim_start()[next.len_utf8()..], text.trim_start());
        if Some(next) != known.immediate_prefix {
            text = text.strip_prefix(next)?;
            continue;
        }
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
fn number_token(text: &str) -> &str {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+');
    text.split(|c| !is_part(c)).next().unwrap_or_default()
}

/// An integer that fits `ty` as signed or unsigned, or under the style `f` a float.
fn read_number(table: &Table, text: &str, ty: Type, style: &str) -> Option<(Capture, usize)> {
    let token = number_token(text);
    let bits = match table.known.integer(token) {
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
    Some((Capture::Immediate(bits as u64), token.len()))
}
