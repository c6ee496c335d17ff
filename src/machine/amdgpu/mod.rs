//! AMD's GPUs.

mod backend;
mod convention;
mod generation;
#[cfg(test)]
mod tests;
mod waits;

use std::fmt::Write;

pub use generation::Amdgpu;

use crate::ir::Type;
use crate::machine::table::{Known, Processor};
use crate::machine::target::{Backend, Callee, Declined, Family, Layout};

/// The number of the first of the two scalar registers that are called `vcc`.
const VCC: u16 = 106;

/// On gfx12, the short encodings of 16-bit instructions reach only so many vector registers.
const LOW_REGISTERS: u16 = 128;

impl Family for Amdgpu {
    fn name(&self) -> &'static str {
        "amdgpu"
    }

    fn generation(&self, processor: &Processor) -> Option<&'static dyn Family> {
        processor.features.iter().find_map(|feature| match feature.as_str() {
            "gfx6" => Some(&Amdgpu::Gfx6 as &dyn Family),
            "gfx12" => Some(&Amdgpu::Gfx12),
            _ => None,
        })
    }

    fn backend(&self) -> &'static Backend {
        match self {
            Amdgpu::Gfx6 => &backend::GFX6,
            Amdgpu::Gfx9 => &backend::GFX9,
            Amdgpu::Gfx12 => &backend::GFX12,
        }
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
            Some("vcc_lo" | "exec_lo") if *self == Amdgpu::Gfx12 => 32,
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
        convention::layout(*self, callee)
    }

    /// The styles `lo` and `hi` name one register of a pair.
    fn write_register(&self, out: &mut String, bank: &str, number: u16, ty: Type, style: &str) {
        let letter = if bank == "vgpr" { 'v' } else { 's' };
        let is_long_mask = bank == "mask" && *self != Amdgpu::Gfx12;
        let is_pair = (is_long_mask || ty.size() > 32) && !matches!(style, "lo" | "hi");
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
        format!("{mnemonic} {}, {}", self.register(bank, to, 32), self.register(bank, from, 32))
    }

    fn pair_copies(&self, bank: &str, to: u16, [low, high]: [u16; 2]) -> Vec<String> {
        let pair = |number: u16| self.register(bank, number & !1, 64);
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
        waits::waited(*self, instruction, known)
    }

    fn drained(&self, instruction: &str, known: &Known) -> Option<u32> {
        match self {
            Amdgpu::Gfx12 => waits::drained_by_name(instruction, known),
            _ => waits::drained_by_fields(*self, instruction, known),
        }
    }

    fn issued_together(&self, line: &str) -> Option<[String; 2]> {
        let (first, second) = line.split_once("::").filter(|_| *self == Amdgpu::Gfx12)?;
        Some([issued_alone(first)?, issued_alone(second)?])
    }

    fn shortened(&self, instruction: &str) -> Option<String> {
        let (name, operands) = instruction.split_once("_e64 ")?;
        let mut numbers = operands.split(", ").filter_map(|it| it.strip_prefix('v')?.parse().ok());
        let is_out_of_reach = *self == Amdgpu::Gfx12
            && name.contains("16")
            && numbers.any(|number: u16| number >= LOW_REGISTERS);
        (!is_out_of_reach).then(|| format!("{name}_e32 {operands}"))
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

impl Amdgpu {
    fn register(self, bank: &str, number: u16, bits: u32) -> String {
        let mut name = String::new();
        self.write_register(&mut name, bank, number, Type::int(bits), "");
        name
    }
}

/// Half of a dual-issue line. There a choice need not name VCC, and a truth table's third source
/// is zero.
fn issued_alone(half: &str) -> Option<String> {
    let (name, operands) = half.trim().strip_prefix("v_dual_")?.split_once(' ')?;
    Some(match name {
        "cndmask_b32" if operands.split(',').count() == 3 => format!("v_{name} {operands}, vcc_lo"),
        "bitop2_b32" => {
            let (sources, table) = operands.split_once(" bitop3:")?;
            format!("v_bitop3_b32 {sources}, 0 bitop3:{table}")
        }
        _ => format!("v_{name} {operands}"),
    })
}
