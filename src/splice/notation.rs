//! One table instruction from its MIR text, and back.
//!
//! In these texts `%2:32` is the third of a list of registers, taken at 32 bits, and `%zero:32` is
//! the zero register. Implicit operands are left out, and so is a result in a fixed register.
//! An entry's `:mir` template is used if it has one, and otherwise its assembly by way of the
//! `spelling` forms.

use std::fmt::Write;

use super::spelling::{Grammar, Side};
use crate::asm::{self, Line, Register};
use crate::ir::{Op, Type};
use crate::rules::{BankId, Entry, Expr, Head, Holds, Instruction, Operand, Place, Source, Table};
use crate::target::Machine;

/// What a `:mir` template prints for flags, which the writer moves among the implicit operands.
const FLAGS: &str = "flags";

pub struct Notation {
    grammar: Grammar,
}

impl Notation {
    pub fn new(machine: &Machine) -> Notation {
        let computed = (machine.family().llc().computed_spellings)();
        Notation {
            grammar: Grammar::new(machine.table().spellings.iter().cloned().chain(computed)),
        }
    }

    /// Takes out of selection whatever cannot be written as MIR.
    pub fn restrict(&self, machine: &mut Machine) {
        let llc = machine.family().llc();
        let (float_bank, table) = (machine.table().float_bank(), &machine.library.table);
        let is_writable = |(index, entry): (usize, &Entry)| {
            let reads = entry.shape.parameters.iter().flat_map(|each| banks(table, &each.source));
            let mut all = entry.results.iter().map(|each| each.place.bank).chain(reads);
            let is_spelled = self.grammar.knows(entry.mnemonic())
                && (all.all(|bank| Some(bank) != float_bank)
                    || self.spells_vectors(machine, index));
            (has_template(entry) || is_spelled)
                && !entry.is_expansion()
                && !table.has_trait(entry, llc.cross_lane_trait)
        };
        let writable: Vec<bool> = table.entries.iter().enumerate().map(is_writable).collect();
        let table = &mut machine.library.table;
        for (entry, is_writable) in table.entries.iter_mut().zip(writable) {
            entry.shape.is_selectable &= is_writable;
        }
        for mode in &mut table.modes {
            if mode.forms.iter().any(|(form, _)| form.field("mir").is_some()) {
                let forms = mode.forms.iter_mut();
                forms.for_each(|(form, _)| form.is_selectable &= form.field("mir").is_some());
            }
        }
    }

    /// Whether the entry is on whole vectors, and has a spelling at its shape.
    fn spells_vectors(&self, machine: &Machine, index: usize) -> bool {
        let (table, entry) = (machine.table(), &machine.table().entries[index]);
        let results = &entry.results[..];
        let sample = || {
            let operands = entry.shape.parameters.iter().zip(1..).map(|(each, number)| {
                let is_whole = |bank| each.ty.is_vector() && table.bank(bank).is_dense(each.ty);
                Some(match each.source {
                    Source::Register(Place { bank, .. }) if is_whole(bank) => {
                        Operand::Register(Register::new(bank, number, 1))
                    }
                    Source::Immediate(_) => Operand::Immediate(1),
                    _ => return None,
                })
            });
            let instruction =
                Instruction { entry: index, operands: operands.collect::<Option<_>>()? };
            let results = smallvec::smallvec![Register::new(results[0].place.bank, 0, 1)];
            self.write(machine, &Line { instruction, results })
        };
        matches!(results, [result] if result.ty.is_vector()) && sample().is_some()
    }

    /// Whether `opcode` has a chance of being read.
    pub fn knows(&self, machine: &Machine, opcode: &str) -> bool {
        self.grammar.knows(opcode) || machine.spellings.knows(opcode)
    }

    /// Every reading of `text`, whose registers are in `banks` and whose explicit operands are
    /// followed by the flags if it `reads_flags`. A register of data is numbered as in the text.
    pub fn read(
        &self,
        machine: &Machine,
        text: &str,
        banks: &[BankId],
        reads_flags: bool,
    ) -> Vec<Line> {
        let table = machine.table();
        let register = |text: &str, place: Place, ty: Type, _: &str| {
            let (token, bank) = (text.split(',').next()?, table.bank(place.bank));
            if bank.holds == Holds::Flags {
                return (token == FLAGS).then_some((Register::new(place.bank, 0, 1), token.len()));
            }
            let (number, size) = token.strip_prefix('%')?.split_once(':')?;
            let number: u32 = number.parse().ok()?;
            let fits = table.bank(*banks.get(number as usize)?).file == bank.file
                && size.parse() == Ok(register_size(table, place.bank, ty));
            fits.then_some((Register::new(place.bank, number, 1), token.len()))
        };
        let sources = text.split_once(" = ").map_or(text, |(_, sources)| sources);
        let sources = if reads_flags { format!("{sources}, {FLAGS}") } else { sources.to_owned() };
        let mut lines = asm::parse_with(machine, &sources, "mir", &register);
        for assembly in self.grammar.translate(text, Side::Mir) {
            lines.extend(asm::parse(machine, &assembly).into_iter().map(|mut line| {
                // Assembly does not name a tied operand, which in MIR is the first source.
                if let Some(tied) = table.entries[line.instruction.entry].results[0].tied {
                    let source = Register::new(line.results[0].bank, 1, 1);
                    line.instruction.operands[tied] = Operand::Register(source);
                }
                line
            }));
        }
        lines
    }

    /// The text of a line whose registers of data are numbered as the text should number them.
    pub fn write(&self, machine: &Machine, line: &Line) -> Option<String> {
        let table = machine.table();
        let entry = &table.entries[line.instruction.entry];
        let name = |out: &mut String, register: Register, ty: Type, _: &str| {
            let size = register_size(table, register.bank, ty);
            let _ = match table.bank(register.bank).holds {
                Holds::Flags => write!(out, "{FLAGS}"),
                _ => write!(out, "%{}:{size}", register.first()),
            };
        };
        if !has_template(entry) {
            let assembly = asm::print(machine, line);
            let text = self.grammar.translate(&assembly, Side::Assembly).into_iter().next()?;
            let Some(tied) = entry.results[0].tied else { return Some(text) };
            let Operand::Register(source) = line.instruction.operands[tied] else {
                return None;
            };
            let (result, rest) = text.split_once(" = ")?;
            let named = format!("%{}:{}", source.first(), result.split_once(':')?.1);
            return Some(format!("{result} = {}", rest.replacen(result, &named, 1)));
        }
        let mut text = String::new();
        for (result, &register) in entry.results.iter().zip(&line.results) {
            if table.bank(register.bank).holds != Holds::Flags && result.place.pinned.is_none() {
                text += if text.is_empty() { "" } else { ", " };
                name(&mut text, register, result.ty, "");
            }
        }
        text += if text.is_empty() { "" } else { " = " };
        let sources = asm::print_with(table, line, "mir", &name)?;
        let sources = sources.strip_suffix(FLAGS).map_or(&*sources, |s| s.trim_end_matches(", "));
        (!sources.contains(FLAGS)).then(|| text + sources)
    }
}

/// An entry of one operand also has the styles of that operand, which name no opcode.
fn has_template(entry: &Entry) -> bool {
    entry.shape.field("mir").is_some_and(|template| !template.mnemonic().is_empty())
}

/// How many bits the register has that holds a `ty`.
pub fn register_size(table: &Table, bank: BankId, ty: Type) -> u32 {
    match table.bank(bank).holds {
        Holds::Masks => 64,
        _ => table.bank(bank).container(ty).map_or(0, Type::size),
    }
}

/// Whether what the entry computes depends on the float mode.
pub fn has_floats(entry: &Entry) -> bool {
    has_operator(entry, Op::is_float)
}

/// Whether the entry moves single lanes about, which hides any halves that it keeps together.
pub fn picks_lanes(table: &Table, entry: &Entry) -> bool {
    let is_lane = |source: &Source| {
        matches!(source, Source::Mode(_))
            && banks(table, source).first().copied() == table.float_bank()
    };
    table.float_bank().is_some()
        && (has_operator(entry, |op| op == Op::Shuffle)
            || entry.shape.parameters.iter().any(|each| is_lane(&each.source)))
}

fn has_operator(entry: &Entry, is_wanted: impl Fn(Op) -> bool) -> bool {
    let mut pending: Vec<&Expr> = entry.results.iter().flat_map(|each| &each.meanings).collect();
    while let Some(expr) = pending.pop() {
        if matches!(expr.head, Head::Op(op) if is_wanted(op)) {
            return true;
        }
        pending.extend(expr.operands.iter());
    }
    false
}

/// The banks that an operand may be in.
fn banks(table: &Table, source: &Source) -> Vec<BankId> {
    match source {
        Source::Register(place) => vec![place.bank],
        Source::Immediate(_) => Vec::new(),
        Source::Mode(mode) => {
            let parameters = table.modes[*mode].forms.iter().flat_map(|(form, _)| &form.parameters);
            parameters.flat_map(|each| banks(table, &each.source)).collect()
        }
    }
}
