//! The instructions that only wait: for some cycles, or for pending accesses.

use super::generation::Amdgpu;
use crate::machine::table::Known;

/// What llc starts an entry point of gfx1250 with. It sets how accesses are replayed after a fault.
pub const REPLAY_MODE: &str = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1";

/// How many wait states an instruction idles for. On gfx12 no hazard of the table counts them.
pub fn waited(generation: Amdgpu, instruction: &str, known: &Known) -> Option<u32> {
    match instruction.split_once(' ').unwrap_or((instruction, "")) {
        ("s_nop", count) => Some((known.integer(count)? & 15) as u32 + 1),
        _ if generation != Amdgpu::Gfx12 => None,
        ("v_nop", "") | ("s_delay_alu" | "s_wait_alu" | "s_wait_xcnt", _) => Some(0),
        _ => (instruction == REPLAY_MODE).then_some(0),
    }
}

/// The operand of `s_waitcnt` is counters with their limits, as in `vmcnt(0) & expcnt(1)`, or their
/// encoding.
pub fn drained_by_fields(generation: Amdgpu, instruction: &str, known: &Known) -> Option<u32> {
    let vector = if generation == Amdgpu::Gfx6 { 0xf } else { 0xc00f };
    let counters = [("vmcnt", vector), ("expcnt", 0x70), ("lgkmcnt", 0xf00)];
    let operand = instruction.strip_prefix("s_waitcnt ")?;
    let mut encoding = counters.iter().fold(0, |all, (_, field)| all | field);
    match known.integer(operand) {
        Some(number) => encoding = number as u32,
        None => {
            for item in operand.split([' ', ',', '&']).filter(|item| !item.is_empty()) {
                let (name, limit) = item.strip_suffix(')')?.split_once('(')?;
                let (_, field) = counters.iter().find(|(counter, _)| *counter == name)?;
                let is_drained = known.integer(limit)? == 0;
                encoding = if is_drained { encoding & !field } else { encoding | field };
            }
        }
    }
    Some(counters.iter().map(|(_, field)| field).filter(|&field| encoding & field == 0).sum())
}

/// On gfx12 the mnemonic names one counter or two, as `s_wait_loadcnt_dscnt` does.
pub fn drained_by_name(instruction: &str, known: &Known) -> Option<u32> {
    const COUNTERS: [&str; 4] = ["loadcnt", "storecnt", "dscnt", "kmcnt"];
    let (names, limits) = instruction.strip_prefix("s_wait_")?.split_once(' ')?;
    let bit = |name| Some(1 << COUNTERS.iter().position(|&it| it == name)?);
    let named: u32 = names.split('_').try_fold(0, |all, name| Some(all | bit(name)?))?;
    Some(if known.integer(limits)? == 0 { named } else { 0 })
}
