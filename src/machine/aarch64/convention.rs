//! AAPCS64 and Apple's variant of it, as llc follows them.

use crate::ir::{ElementKind, Extension, Passed, Type};
use crate::machine::target::{ArgumentLocation, Callee, Declined, Layout};

/// How many registers of each bank carry arguments, and results.
const REGISTERS: u16 = 8;

/// The register of an `sret` parameter.
const INDIRECT_RESULT: u16 = 8;

/// The register of a `swiftself` parameter. It stays the caller's.
const SWIFT_SELF: u16 = 20;

/// The number of `sp` among the general registers.
pub const STACK_POINTER: u16 = 31;

pub fn layout(callee: Callee) -> Result<Layout, Declined> {
    let results = slots(callee, &callee.signature.results, false)?;
    if results.iter().any(|slot| !slot.stack.is_empty()) {
        return Err(Declined::OnStack);
    }
    Ok(Layout {
        parameters: slots(callee, &callee.signature.parameters, !callee.platform.packs_pairs)?,
        results,
        epilogue: Some("ret"),
        stack_pointer: Some(("gpr", STACK_POINTER)),
        needs_landing_pads: (callee.signature.string("branch-target-enforcement"))
            .is_some_and(|value| value != "false"),
        ..Layout::default()
    })
}

/// With `aligns_pairs`, a value that takes several x registers starts at an even one, and nothing
/// on the stack takes less than eight bytes.
fn slots(
    callee: Callee,
    values: &[Passed],
    aligns_pairs: bool,
) -> Result<Vec<ArgumentLocation>, Declined> {
    let (mut general, mut float, mut offset) = (0u16, 0u16, 0u32);
    let slot = |passed: &Passed| {
        let ty = callee.function.dag[passed.value].ty;
        let (bank, piece) = legalize(passed, ty)?;
        if passed.is_sret || passed.is_swift_self {
            if passed.inreg || ty != Type::int(64) || bank != "gpr" || passed.is_vector {
                let what = "an `sret` or a `swiftself` that is `inreg` or is no long pointer";
                return Err(Declined::Passing(what.into()));
            }
            let register = if passed.is_sret { INDIRECT_RESULT } else { SWIFT_SELF };
            let (registers, stack) = (vec![register], Vec::new());
            return Ok(ArgumentLocation { bank, piece, registers, stack, extension: None });
        }
        let count = ty.size().div_ceil(piece.size()) as u16;
        let next = if bank == "gpr" { &mut general } else { &mut float };
        let is_split = bank == "gpr" && piece.bits() > 32 && (count > 1 || passed.lanes > 1);
        if aligns_pairs && is_split && passed.is_first_piece && !passed.is_in_homogeneous_array {
            *next = next.next_multiple_of(2);
        }
        let registers: Vec<u16> = (*next..REGISTERS.min(*next + count)).collect();
        *next += count;
        let mut stack = Vec::new();
        if *next > REGISTERS {
            // llc keeps an array together, and packs the lanes of a split vector in its own way.
            // It crashes on some vectors that it pads.
            let is_in_lanes =
                passed.lanes > 1 && !(piece.is_vector() && passed.lanes.is_power_of_two());
            if passed.is_in_homogeneous_array || is_in_lanes || count > 1 && !aligns_pairs {
                return Err(Declined::OnStack);
            }
            let table = callee.table;
            let held = table.bank_named(bank).and_then(|it| table.bank(it).container(piece));
            let bits = held.filter(|_| piece.is_vector()).unwrap_or(piece).size();
            let bytes = bits.div_ceil(8).next_power_of_two().max(if aligns_pairs { 8 } else { 1 });
            offset = offset.next_multiple_of(bytes * u32::from(count));
            stack.extend((0..u32::from(count)).map(|index| offset + index * bytes));
            offset += bytes * u32::from(count);
        }
        let least = if stack.is_empty() { 32 } else { 8 };
        let extension = match passed.extension {
            _ if bank != "gpr" || passed.is_vector => None,
            Some(how) => Some((how, ty.bits().next_power_of_two().max(least))),
            None => (ty == Type::BOOL).then_some((Extension::Zero, 8)),
        };
        Ok(ArgumentLocation { bank, piece, registers, stack, extension })
    };
    values.iter().map(slot).collect()
}

/// The bank of `passed`, whose own type is `ty`, and what each of its registers holds. A vector
/// that no one step makes into a NEON type is passed a lane at a time.
fn legalize(passed: &Passed, ty: Type) -> Result<(&'static str, Type), Declined> {
    let (bits, lanes) = (ty.bits(), passed.lanes);
    let is_integer = passed.kind == ElementKind::Integer;
    let is_standard = matches!(bits, 8 | 16 | 32 | 64);
    if passed.is_vector {
        // Lanes are widened, as the bank does it.
        let promoted = bits.next_power_of_two().max(8) * lanes;
        if is_integer && lanes > 1 && lanes.is_power_of_two() && promoted <= Type::MAX_SIZE {
            return Ok(("fpr", ty));
        }
        // Lanes are added, or the vector is cut in halves.
        let size = (bits * lanes).next_power_of_two();
        if is_standard && (lanes.is_power_of_two() || matches!(size, 64 | 128)) {
            let piece = Type::new(bits, size.clamp(64, Type::MAX_SIZE) / bits);
            return Ok(("fpr", piece.expect("it fills a register")));
        }
    }
    match bits {
        _ if !is_integer => Ok(("fpr", ty.element())),
        64 if passed.is_vector => Ok(("fpr", ty.element())),
        ..=64 => Ok(("gpr", ty.element())),
        _ if passed.is_vector && bits < 128 => Err(Declined::Passing(format!("lanes of i{bits}"))),
        _ => Ok(("gpr", Type::int(64))),
    }
}
