//! One table instruction from its MIR text, and back.
//!
//! In these texts `%2:32` is the third of a list of registers, taken at 32 bits, and `%zero:32` is
//! the zero register. Implicit operands are left out, and so is a result in a fixed register.
//! An entry's `:mir` template is used if it has one, and otherwise its assembly by way of the
//! `spelling` forms.

use std::fmt::Write;

use smallvec::SmallVec;

use super::parse::parse_with;
use super::{MachineInst, Register, parse, print, print_with};
use crate::ir::{Op, Type};
use crate::machine::table::{BankId, Entry, Holds, Operand, Place, Source, Table};
use crate::machine::target::{Machine, Side};

/// What a `:mir` template prints for flags, which the writer moves among the implicit operands.
const FLAGS: &str = "flags";

/// All that a selected instruction's meaning depends on. Its registers are numbered from 0,
/// results first.
#[derive(PartialEq, Eq, Hash)]
pub struct Selected<'a> {
    pub opcode: &'a str,
    /// The sizes of the registers before the `=`.
    pub results: SmallVec<[u32; 2]>,
    pub sources: SmallVec<[Word; 4]>,
    pub reads_flags: bool,
}

/// An explicit source.
#[derive(PartialEq, Eq, Hash)]
pub enum Word {
    Register { size: u32 },
    Immediate(i128),
}

/// Whether the register with some number and size can be a template's operand of a place and type.
pub type Fits<'a> = &'a dyn Fn(usize, u32, Place, Type) -> bool;

/// Whether `opcode` has a chance of being read.
pub fn knows(machine: &Machine, opcode: &str) -> bool {
    !machine.entries_called(opcode).is_empty() || machine.grammar().knows(opcode)
}

/// Every reading of an instruction. A register of data keeps its number, and one among flags is
/// numbered by its condition.
pub fn read(machine: &Machine, selected: &Selected, fits: Fits) -> Vec<MachineInst> {
    let (table, text) = (machine.table(), &selected.text());
    let register = |text: &str, place: Place, ty: Type, _: &str| {
        let (token, bank) = (text.split(',').next()?, table.bank(place.bank));
        if bank.holds == Holds::Flags {
            return (token == FLAGS).then_some((Register::new(place.bank, 0, 1), token.len()));
        }
        let (number, size) = token.strip_prefix('%')?.split_once(':')?;
        let fits = fits(number.parse().ok()?, size.parse().ok()?, place, ty);
        fits.then_some((Register::new(place.bank, number.parse().ok()?, 1), token.len()))
    };
    let sources = text.split_once(" = ").map_or(&**text, |(_, sources)| sources);
    let sources =
        if selected.reads_flags { format!("{sources}, {FLAGS}") } else { sources.to_owned() };
    let mut lines = parse_with(machine, &sources, "mir", &register);
    for assembly in machine.grammar().translate(text, Side::Mir) {
        lines.extend(parse(machine, &assembly).into_iter().map(|mut line| {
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
pub fn write(machine: &Machine, line: &MachineInst) -> Option<String> {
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
        let assembly = print(machine, line);
        let text = machine.grammar().translate(&assembly, Side::Assembly).into_iter().next()?;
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
    let sources = print_with(table, line, "mir", &name)?;
    let sources = sources.strip_suffix(FLAGS).map_or(&*sources, |s| s.trim_end_matches(", "));
    (!sources.contains(FLAGS)).then(|| text + sources)
}

impl Selected<'_> {
    fn text(&self) -> String {
        let mut numbers = 0..;
        let mut register = |size: &u32| format!("%{}:{size}", numbers.next().unwrap_or(0));
        let results: Vec<String> = self.results.iter().map(&mut register).collect();
        let source = |word: &Word| match word {
            Word::Register { size } => register(size),
            Word::Immediate(number) => number.to_string(),
        };
        let sources: Vec<String> = self.sources.iter().map(source).collect();
        let equals = if results.is_empty() { "" } else { " = " };
        [&results.join(", "), equals, self.opcode, " ", &sources.join(", ")].concat()
    }
}

/// An entry of one operand also has the styles of that operand, which name no opcode.
pub fn has_template(entry: &Entry) -> bool {
    entry.shape.field("mir").is_some_and(|template| !template.mnemonic().is_empty())
}

/// How many bits the register has that holds a `ty`.
pub fn register_size(table: &Table, bank: BankId, ty: Type) -> u32 {
    match table.bank(bank).holds {
        Holds::Masks => table.bank(bank).mask_bits,
        _ => table.bank(bank).container(ty).map_or(0, Type::size),
    }
}

/// Whether the entry moves single lanes about, which hides any halves that it keeps together.
pub fn picks_lanes(table: &Table, entry: &Entry) -> bool {
    let is_lane = |source: &Source| {
        matches!(source, Source::Mode(_))
            && table.banks_of(source).first().copied() == table.float_bank()
    };
    table.float_bank().is_some()
        && (entry.has_operator(|op| op == Op::Shuffle)
            || entry.shape.parameters.iter().any(|each| is_lane(&each.source)))
}
