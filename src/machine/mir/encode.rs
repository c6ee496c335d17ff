//! From an instruction of the table to its opcode and operands in MIR.

use std::cell::RefCell;
use std::fmt::Write;

use super::template::{KEPT, LABEL, register_size, with_results};
use crate::ir::Type;
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{Entry, Holds, Operand, Place, Source, Table};

/// An instruction of MIR whose registers are still the table's.
#[derive(Debug, Default)]
pub struct EncodedInst {
    pub defs: Vec<EncodedOperand>,
    /// Whether it computes on floats. Ours never raise an exception that a program observes.
    pub is_float: bool,
    pub opcode: String,
    pub operands: Vec<EncodedOperand>,
    pub implicit: Vec<ImplicitOperand>,
    /// The register whose other bits it keeps, where that is an implicit operand.
    pub preserved: Option<EncodedOperand>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EncodedOperand {
    /// A register, taken at `size` bits. That may be more than its value has.
    Register {
        register: Register,
        size: u32,
    },
    Immediate(i64),
    /// Without its sigil, as `wzr`.
    Physical(String),
    /// A register like the first result, whose bits do not matter.
    Undefined,
    /// Whatever the instruction that is replaced has here. The assembly shows this one.
    Kept(Box<EncodedOperand>),
    /// The block that a branch goes to, which is kept too.
    Label,
}

impl EncodedOperand {
    pub fn is_kept(&self) -> bool {
        matches!(self, EncodedOperand::Kept(_) | EncodedOperand::Label)
    }
}

/// A physical register that an instruction reads or writes without naming it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImplicitOperand {
    pub name: String,
    pub is_def: bool,
    /// The table's operand or result that it is, if it is one.
    pub register: Option<Register>,
}

/// Whether an entry has MIR. A fixed expansion has none, because llc has expanded the operation
/// that it stands for by the time that it prints MIR.
pub fn is_encodable(entry: &Entry) -> bool {
    entry.shape.mir_templates().next().is_some() && !entry.is_expansion()
}

/// The MIR of an instruction, unless its entry or the form of an operand has none.
pub fn encode(table: &Table, inst: &MachineInst) -> Option<EncodedInst> {
    encode_as(table, inst, 0)
}

/// The same by any of the entry's templates.
pub fn encode_as(table: &Table, inst: &MachineInst, template: usize) -> Option<EncodedInst> {
    let entry = &table.entries[inst.instruction.entry];
    let template = with_results(table, entry, entry.shape.mir_templates().nth(template)?);
    let registers = RefCell::new(Vec::new());
    let number = |out: &mut String, bits: u64, previous: u64, ty: Type, style: &str| match table
        .encoding(style)
    {
        Some(encoding) => _ = write!(out, "{}", encoding.encode(bits, previous) as i64),
        None => asm::write_number(out, bits, ty, style),
    };
    let name = |out: &mut String, register: Register, ty: Type, style: &str| {
        if table.bank(register.bank).holds == Holds::Branches {
            out.push_str(LABEL);
        } else if table.bank(register.bank).holds != Holds::Flags {
            let mut registers = registers.borrow_mut();
            let size = register_size(table, register.bank, ty, style);
            let _ = write!(out, "%{}", registers.len());
            registers.push(EncodedOperand::Register { register, size });
        } else if !style.is_empty() {
            number(out, register.first().into(), 0, Type::int(64), style);
        }
    };
    let text = asm::fill(table, inst, &template, &name, &number)?;

    let registers = registers.into_inner();
    let plain = |word: &str| match word.strip_prefix('%') {
        Some(index) => registers.get(index.parse::<usize>().ok()?).cloned(),
        None if word == LABEL => Some(EncodedOperand::Label),
        None if word == "undef" => Some(EncodedOperand::Undefined),
        None if word.starts_with(char::is_alphabetic) => {
            Some(EncodedOperand::Physical(word.into()))
        }
        None => Some(EncodedOperand::Immediate(table.known.integer(word)? as i64)),
    };
    let operand = |word: &str| match word.strip_prefix(KEPT) {
        Some(shown) => Some(EncodedOperand::Kept(plain(shown)?.into())),
        None => plain(word),
    };
    let list = |text: &str| -> Option<Vec<_>> {
        text.split(',').map(str::trim).filter(|word| !word.is_empty()).map(operand).collect()
    };
    let (defs, rest) = text.split_once(" = ").unwrap_or(("", &text));
    let (opcode, rest) = rest.split_once(' ').unwrap_or((rest, ""));
    let (explicit, preserved) = rest.split_once("implicit ").unwrap_or((rest, ""));
    Some(EncodedInst {
        defs: list(defs)?,
        is_float: entry.has_floats(),
        opcode: opcode.to_owned(),
        operands: list(explicit)?,
        implicit: implicit_operands(table, inst),
        preserved: list(preserved)?.pop(),
    })
}

fn implicit_operands(table: &Table, inst: &MachineInst) -> Vec<ImplicitOperand> {
    let (entry, mut all) = (&table.entries[inst.instruction.entry], Vec::<ImplicitOperand>::new());
    let mut add = |Place { bank, pinned }: Place, register: Register, is_def| {
        let bank = table.bank(bank);
        let pinned = pinned.filter(|_| !bank.is_pinned());
        let named = bank.named.iter().find(|(_, number)| Some(*number) == pinned);
        let name =
            if bank.holds == Holds::Flags { Some(&bank.name) } else { named.map(|it| &it.0) };
        let is_new = |name: &&String| all.iter().all(|it| (&it.name, it.is_def) != (*name, is_def));
        if let Some(name) = name.filter(is_new).cloned() {
            all.push(ImplicitOperand { name, is_def, register: Some(register) });
        }
    };
    for (result, &register) in entry.results.iter().zip(&inst.results) {
        add(result.place, register, true);
    }
    table.walk(&inst.instruction, |leaf| {
        if let (Source::Register(place), Operand::Register(register)) =
            (&leaf.parameter.source, leaf.operand)
        {
            add(*place, *register, false);
        }
    });
    let read = table.implicit_reads.iter().filter(|each| {
        each.traits & entry.shape.traits != 0 || each.is_for_floats && entry.has_floats()
    });
    let operand =
        |name: &String| ImplicitOperand { name: name.clone(), is_def: false, register: None };
    all.extend(read.map(|each| operand(&each.register)));
    all
}

impl EncodedInst {
    /// Its line of MIR. `name` gives the text of a register, or of an undefined or kept operand,
    /// and is told whether that is written. `is_dead` tells which implicit results nothing reads.
    pub fn text(
        &self,
        mut name: impl FnMut(&EncodedOperand, bool) -> Option<String>,
        is_dead: impl Fn(&ImplicitOperand) -> bool,
    ) -> Option<String> {
        let mut word = |operand: &EncodedOperand, is_def: bool| match operand {
            EncodedOperand::Immediate(number) => Some(number.to_string()),
            EncodedOperand::Physical(register) => Some(format!("${register}")),
            _ => name(operand, is_def),
        };
        let defs: Vec<_> = self.defs.iter().map(|def| word(def, true)).collect::<Option<_>>()?;
        let operands = self.operands.iter().map(|operand| word(operand, false));
        let mut operands: Vec<String> = operands.collect::<Option<_>>()?;
        operands.extend(self.implicit.iter().map(|operand| match operand.is_def {
            true if is_dead(operand) => format!("implicit-def dead ${}", operand.name),
            true => format!("implicit-def ${}", operand.name),
            false => format!("implicit ${}", operand.name),
        }));
        if let Some(preserved) = &self.preserved {
            operands.push(format!("implicit {}(tied-def 0)", word(preserved, false)?));
        }
        let equals = if defs.is_empty() { "" } else { " = " };
        let flag = if self.is_float { "nofpexcept " } else { "" };
        Some([&defs.join(", "), equals, flag, &self.opcode, " ", &operands.join(", ")].concat())
    }
}
