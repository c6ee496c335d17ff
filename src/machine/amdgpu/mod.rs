//! AMD's gfx9 GPUs.

mod backend;
mod convention;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use crate::ir::Type;
use crate::machine::table::Known;
use crate::machine::target::{Backend, Callee, Declined, Family, Layout};

/// The number of the first of the two scalar registers that are called `vcc`.
const VCC: u16 = 106;

/// The counters of pending accesses, and their bits in the operand of `s_waitcnt`.
const COUNTERS: [(&str, u32); 3] = [("vmcnt", 0xc00f), ("expcnt", 0x70), ("lgkmcnt", 0xf00)];

pub struct Gfx9;

impl Family for Gfx9 {
    fn name(&self) -> &'static str {
        "amdgpu"
    }

    fn backend(&self) -> &'static Backend {
        &backend::BACKEND
    }

    /// Region, local, private and 32-bit constant pointers are short, and buffer pointers long.
    fn pointer_bits(&self, address_space: u32) -> u32 {
        match address_space {
            2 | 3 | 5 | 6 => 32,
            7 => 160,
            8 => 128,
            9 => 192,
            _ => 64,
        }
    }

    fn register_class_type(&self, class: &str) -> Option<Type> {
        let bits = match class.strip_prefix('$') {
            Some("scc") => 1,
            Some("vcc" | "exec") => 64,
            Some(physical) if physical.get(1..4) == Some("gpr") => 32 * physical.split('_').count(),
            Some(_) => return None,
            None => class.split('_').nth(1)?.parse().ok()?,
        };
        Type::new(bits as u32, 1)
    }

    fn subregister(&self, name: &str) -> Option<(u32, u32)> {
        let first: u8 = name.split('_').next()?.strip_prefix("sub")?.parse().ok()?;
        let is_whole = name.split('_').all(|part| part.starts_with("sub"));
        is_whole.then(|| (32 * u32::from(first), 32 * name.split('_').count() as u32))
    }

    fn layout(&self, callee: Callee) -> Result<Layout, Declined> {
        convention::layout(callee)
    }

    /// The styles `lo` and `hi` name one register of a pair.
    fn write_register(&self, out: &mut String, bank: &str, number: u16, ty: Type, style: &str) {
        let letter = if bank == "vgpr" { 'v' } else { 's' };
        let is_pair = (bank == "mask" || ty.size() > 32) && !matches!(style, "lo" | "hi");
        let number = number + u16::from(style == "hi");
        let _ = match (letter, number, is_pair) {
            ('s', VCC, true) => write!(out, "vcc"),
            ('s', VCC, false) => write!(out, "vcc_lo"),
            ('s', 107, false) => write!(out, "vcc_hi"),
            (_, _, true) => write!(out, "{letter}[{number}:{}]", u32::from(number) + 1),
            (_, _, false) => write!(out, "{letter}{number}"),
        };
    }

    fn copy(&self, bank: &str, to: u16, from: u16) -> String {
        let mnemonic = if bank == "vgpr" { "v_mov_b32_e32" } else { "s_mov_b32" };
        format!("{mnemonic} {}, {}", name(bank, to, 32), name(bank, from, 32))
    }

    fn pair_copies(&self, bank: &str, to: u16, [low, high]: [u16; 2]) -> Vec<String> {
        let pair = |number: u16| name(bank, number & !1, 64);
        let mut copies = Vec::new();
        if low.is_multiple_of(2) && high == low + 1 {
            let mnemonic = if bank == "vgpr" { "v_mov_b64_e32" } else { "s_mov_b64" };
            copies.push(format!("{mnemonic} {}, {}", pair(to), pair(low)));
        } else if bank == "vgpr" {
            let halves = format!("op_sel:[{},{}]", low % 2, high % 2);
            copies.push(format!(
                "v_pk_mov_b32 {}, {}, {} {halves}",
                pair(to),
                pair(low),
                pair(high)
            ));
        }
        copies
    }

    fn wait(&self, states: u32) -> String {
        format!("s_nop {}", states - 1)
    }

    fn waited(&self, instruction: &str, known: &Known) -> Option<u32> {
        let count = known.integer(instruction.strip_prefix("s_nop ")?)?;
        Some((count & 15) as u32 + 1)
    }

    /// The operand is counters with their limits, as in `vmcnt(0) & expcnt(1)`, or their encoding.
    fn drained(&self, instruction: &str, known: &Known) -> Option<u32> {
        let operand = instruction.strip_prefix("s_waitcnt ")?;
        let mut encoding = COUNTERS.iter().fold(0, |all, (_, field)| all | field);
        match known.integer(operand) {
            Some(number) => encoding = number as u32,
            None => {
                for item in operand.split([' ', ',', '&']).filter(|item| !item.is_empty()) {
                    let (name, limit) = item.strip_suffix(')')?.split_once('(')?;
                    let (_, field) = COUNTERS.iter().find(|(counter, _)| *counter == name)?;
                    let is_drained = known.integer(limit)? == 0;
                    encoding = if is_drained { encoding & !field } else { encoding | field };
                }
            }
        }
        Some(COUNTERS.iter().map(|(_, field)| field).filter(|&field| encoding & field == 0).sum())
    }

    fn shortened(&self, instruction: &str) -> Option<String> {
        instruction.split_once("_e64 ").map(|(name, operands)| format!("{name}_e32 {operands}"))
    }

    fn spellings(&self, mnemonic: &str) -> Vec<String> {
        let bare = mnemonic.strip_suffix("_e64").unwrap_or(mnemonic);
        let suffixed = ["", "_e32", "_e64", "_sdwa"].map(|suffix| format!("{mnemonic}{suffix}"));
        suffixed.into_iter().chain([bare.to_owned()]).collect()
    }

    fn comment(&self) -> &'static str {
        ";"
    }

    /// A shader is an entry point, which the hardware wants on 256 bytes.
    fn alignment(&self, layout: &Layout) -> u32 {
        if layout.is_entry_point { 8 } else { 2 }
    }
}

fn name(bank: &str, number: u16, bits: u32) -> String {
    let mut name = String::new();
    Gfx9.write_register(&mut name, bank, number, Type::int(bits), "");
    name
}
