//! The A profile of Armv8 and Armv9, with NEON.

mod apple;
mod backend;
mod convention;
mod special;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use crate::ir::Type;
use crate::machine::table::{Category, Known, ObjectFormat};
use crate::machine::target::{Arrival, Backend, Callee, Declined, Family, Layout, Special};

pub struct AArch64;

impl Family for AArch64 {
    fn name(&self) -> &'static str {
        "aarch64"
    }

    fn backend(&self) -> &'static Backend {
        &backend::BACKEND
    }

    /// The two short spaces are Windows' `__ptr32`, which every platform's data layout has.
    fn pointer_bits(&self, address_space: u32) -> u32 {
        if matches!(address_space, 270 | 271) { 32 } else { 64 }
    }

    fn register_class_type(&self, class: &str) -> Option<Type> {
        let bits = match class.strip_prefix('$') {
            Some(physical) => {
                let (letter, number) = physical.split_at_checked(1)?;
                (number == "zr" || number.parse::<u8>().is_ok()).then_some(())?;
                register_bits(letter)?
            }
            None => {
                let size = class.strip_prefix("gpr").or(class.strip_prefix("fpr"))?;
                size.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?
            }
        };
        Type::new(bits, 1)
    }

    fn subregister(&self, name: &str) -> Option<(u32, u32)> {
        let bits = if name == "sub_32" { 32 } else { register_bits(name.strip_suffix("sub")?)? };
        Some((0, bits))
    }

    fn layout(&self, callee: Callee) -> Result<Layout, Declined> {
        convention::layout(callee)
    }

    /// A style is the register's letter, as in `{a:v}.s[1]`, or an arrangement, as in `{a:16b}`.
    fn write_register(&self, out: &mut String, bank: &str, number: u16, ty: Type, style: &str) {
        let letter = |bits: u32| ["b", "h", "s", "d", "q"][bits.div_ceil(8).ilog2() as usize];
        let _ = match style {
            _ if bank == "gpr" && number == convention::STACK_POINTER => {
                let is_wide = style == "x" || style.is_empty() && ty.size() > 32;
                out.write_str(if is_wide { "sp" } else { "wsp" })
            }
            "" if bank == "gpr" => {
                write!(out, "{}{number}", if ty.size() > 32 { 'x' } else { 'w' })
            }
            "" if ty.is_vector() => write!(out, "v{number}.{}{}", ty.lanes(), letter(ty.bits())),
            "" => write!(out, "{}{number}", letter(ty.bits())),
            _ if style.len() == 1 => write!(out, "{style}{number}"),
            _ => write!(out, "v{number}.{style}"),
        };
    }

    fn copy(&self, bank: &str, to: u16, from: u16) -> String {
        match bank {
            "gpr" => format!("mov x{to}, x{from}"),
            _ => format!("mov v{to}.16b, v{from}.16b"),
        }
    }

    fn wait(&self, _: u32) -> String {
        "nop".to_owned()
    }

    fn waited(&self, instruction: &str, known: &Known) -> Option<u32> {
        known.has(Category::IdleInstruction, &instruction.replace(" #", " ")).then_some(1)
    }

    fn special(&self, instruction: &str, spare: u16, known: &Known) -> Option<Special> {
        special::read(instruction, spare, known)
    }

    fn is_landing_pad(&self, instruction: &str, arrival: Arrival, known: &Known) -> bool {
        special::is_landing_pad(instruction, arrival, known)
    }

    fn in_dialect(&self, instruction: &str, format: ObjectFormat) -> String {
        match format {
            ObjectFormat::MachO => apple::write(instruction),
            _ => instruction.to_owned(),
        }
    }

    fn translations(&self, instruction: &str) -> Vec<String> {
        apple::read(instruction)
    }

    fn comment(&self) -> &'static str {
        "//"
    }

    fn alignment(&self, _: &Layout) -> u32 {
        2
    }
}

fn register_bits(letter: &str) -> Option<u32> {
    Some(match letter {
        "b" => 8,
        "h" => 16,
        "w" | "s" => 32,
        "x" | "d" => 64,
        "q" => 128,
        _ => return None,
    })
}
