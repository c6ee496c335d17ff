//! Matches text with an entry's template, and finds the operands that fill its holes.

use std::borrow::Cow;

use super::instruction::{MachineInst, Register};
use crate::ir::Type;
use crate::machine::table::{
    Form, Holds, Instruction, Operand, Piece, Place, Source, Table, Template,
};

/// How the tokens of assembly, or of MIR, are written. Each method reads from the start of `text`.
pub trait Notation {
    /// What follows a template's own text.
    fn literal<'t>(&self, expected: &str, text: &'t str) -> Option<Cow<'t, str>>;

    /// A register, and the length of its name.
    fn register(
        &self,
        text: &str,
        place: Place,
        ty: Type,
        style: &str,
    ) -> Option<(Register, usize)>;

    /// An immediate, and its length. `previous` is the immediate that is declared just before it.
    fn number(&self, text: &str, ty: Type, style: &str, previous: u64) -> Option<(u64, usize)>;
}

/// The instruction of this entry that `template` prints as `text`, if there is one.
pub fn match_template(
    table: &Table,
    entry: usize,
    template: &Template,
    text: &str,
    notation: &dyn Notation,
) -> Option<MachineInst> {
    let (form, results) = (&table.entries[entry].shape, &table.entries[entry].results);
    let captures = vec![Capture::Empty; form.parameters.len() + results.len()];
    let mut parser = Parser { table, entry, notation, captures, inst: None };
    parser.pieces(&Rest { pieces: &template.0, form, base: 0, outer: None }, text);
    parser.inst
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
    notation: &'a dyn Notation,
    captures: Vec<Capture>,
    inst: Option<MachineInst>,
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
                let left = self.notation.literal(expected, text);
                left.is_some_and(|text| self.pieces(&after, &text))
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
            let (register, length) = self.notation.register(text, place, ty, style)?;
            Some((Capture::Register(register), length))
        };
        let before = self.captures[at];
        let found = match after.form.parameters.get(index).map(|each| (&each.source, each.ty)) {
            None => {
                let result =
                    &table.entries[self.entry].results[index - after.form.parameters.len()];
                register(result.place, result.ty)
            }
            Some((Source::Register(place), ty)) => register(*place, ty),
            Some((Source::Immediate(_), ty)) => {
                let previous = match self.captures[after.base..at].last() {
                    Some(&Capture::Immediate(bits)) => bits,
                    _ => 0,
                };
                let number = self.notation.number(text, ty, style, previous);
                number.map(|(bits, length)| (Capture::Immediate(bits), length))
            }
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
            _ => match result.tied.map(|tied| self.captures[tied]) {
                Some(Capture::Register(register)) => Some(register),
                _ => self.implied(result.place, result.ty),
            },
        });
        let Some(results) = results.collect() else { return false };
        let instruction = Instruction { entry: self.entry, operands: operands.into() };
        let mut inst = MachineInst { results, instruction };
        if let Some(tied) = entry.results[0].tied
            && self.captures[tied] == Capture::Empty
        {
            let result = inst.results[0];
            let units = self.table.bank(result.bank).units(entry.shape.parameters[tied].ty);
            let register = Register::new(result.bank, result.first(), units);
            inst.instruction.operands[tied] = Operand::Register(register);
        }
        self.inst = Some(inst);
        true
    }

    /// The register that a template need not name, because there is only one that it can be.
    fn implied(&self, place: Place, ty: Type) -> Option<Register> {
        let bank = self.table.bank(place.bank);
        let is_alone = bank.holds == Holds::Flags && bank.named.len() == 1;
        let only = (is_alone || bank.is_memory()).then_some(0);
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
