//! Fills an entry's template.

use std::fmt::Write;

use super::instruction::{MachineInst, Register};
use crate::ir::{Op, Type, evaluate, signed};
use crate::machine::table::{Form, Holds, Operand, Piece, Table, Template};
use crate::machine::target::Machine;

/// Appends the name of a register that holds a value of some type, in some style.
pub type WriteRegister<'a> = &'a dyn Fn(&mut String, Register, Type, &str);

/// Appends an immediate, given the one that is declared just before it, its type and a style.
pub type WriteNumber<'a> = &'a dyn Fn(&mut String, u64, u64, Type, &str);

/// The assembly of an instruction on physical registers. An expansion has several lines.
pub fn print(machine: &Machine, inst: &MachineInst) -> String {
    let name = |out: &mut String, register: Register, ty, style: &str| {
        write_physical(machine, out, register, ty, style);
    };
    print_with(machine.table(), inst, "", &name).expect("every entry has assembly")
}

pub(super) fn write_physical(
    machine: &Machine,
    out: &mut String,
    register: Register,
    ty: Type,
    style: &str,
) {
    let (bank, number) = (machine.table().bank(register.bank), register.first() as u16);
    match bank.named.iter().find(|(_, named)| *named == number) {
        Some((name, _)) if bank.holds == Holds::Flags => out.push_str(name),
        _ if bank.holds == Holds::Branches => _ = write!(out, "{number}f"),
        _ => machine.family().write_register(out, &bank.name, number, ty, style),
    }
}

/// The instruction in one of its entry's styles, unless the entry or an operand lacks that style.
pub fn print_with(
    table: &Table,
    inst: &MachineInst,
    style: &str,
    name: WriteRegister,
) -> Option<String> {
    let template = table.entries[inst.instruction.entry].shape.field(style)?;
    fill(table, inst, template, name, &|out, bits, _, ty, style| write_number(out, bits, ty, style))
}

/// One of an entry's templates with its holes filled, unless an operand lacks a style.
pub fn fill(
    table: &Table,
    inst: &MachineInst,
    template: &Template,
    name: WriteRegister,
    number: WriteNumber,
) -> Option<String> {
    let (shape, mut out) = (&table.entries[inst.instruction.entry].shape, String::new());
    let printer = Printer { table, inst, name, number };
    printer.fill(template, shape, &inst.instruction.operands, &mut out)?;
    Some(out)
}

struct Printer<'a> {
    table: &'a Table,
    inst: &'a MachineInst,
    name: WriteRegister<'a>,
    number: WriteNumber<'a>,
}

impl Printer<'_> {
    fn fill(
        &self,
        template: &Template,
        form: &Form,
        operands: &[Operand<Register>],
        out: &mut String,
    ) -> Option<()> {
        for piece in &template.0 {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Optional { inner, default } => {
                    let start = out.len();
                    self.fill(inner, form, operands, out)?;
                    if out[start..].trim() == default.trim() {
                        out.truncate(start);
                    }
                }
                Piece::Hole { index, style } if *index >= operands.len() => {
                    let index = index - operands.len();
                    let ty = self.table.entries[self.inst.instruction.entry].results[index].ty;
                    (self.name)(out, self.inst.results[index], ty, style);
                }
                Piece::Hole { index, style } => {
                    let parameter = &form.parameters[*index];
                    match &operands[*index] {
                        Operand::Register(each) => (self.name)(out, *each, parameter.ty, style),
                        Operand::Immediate(bits) => {
                            let previous = match operands[..*index].last() {
                                Some(&Operand::Immediate(bits)) => bits,
                                _ => 0,
                            };
                            (self.number)(out, *bits, previous, parameter.ty, style);
                        }
                        Operand::Form(choice, inner) => {
                            let form = &self.table.form(parameter, *choice).0;
                            self.fill(form.field(style)?, form, inner, out)?;
                        }
                    }
                }
            }
        }
        Some(())
    }
}

/// Styles: `x` is hexadecimal, `u` unsigned and `f` a float. The default is signed. `digits` is
/// four more digits for the hexadecimal number before it, and `high` is the number as the high half
/// of 64 bits. Those two cannot be read back.
pub fn write_number(out: &mut String, bits: u64, ty: Type, style: &str) {
    let _ = match style {
        "x" => write!(out, "{bits:#x}"),
        "digits" => write!(out, "{bits:04x}"),
        "high" => write!(out, "{}", (bits << 32) as i64),
        "u" => write!(out, "{bits}"),
        "f" if ty.size() == 64 => write!(out, "{:?}", f64::from_bits(bits)),
        "f" => {
            let double = evaluate(Op::FpExt, Type::int(64), ty, [bits.into(), 0, 0]);
            write!(out, "{:?}", f64::from_bits(double as u64))
        }
        _ => write!(out, "{}", signed(bits.into(), ty.size())),
    };
}
