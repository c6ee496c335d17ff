//! AAPCS64 and Apple's variant of it, as llc follows them.

use crate::ir::{ElementKind, Extension, Passed, Type};
use crate::machine::target::{ArgumentLocation, Callee, Declined, Layout};

/// How many registers of each bank carry arguments, and results.
const REGISTERS: u16 = 8;

pub fn layout(callee: Callee) -> Result<Layout, Declined> {
    Ok(Layout {
        parameters: slots(callee, &callee.signature.parameters, !callee.platform.packs_pairs)?,
        results: slots(callee, &callee.signature.results, false)?,
        epilogue: Some("ret"),
        ..Layout::default()
    })
}

/// With `aligns_pairs`, a value that takes several x registers starts at an even one.
fn slots(
    callee: Callee,
    values: &[Passed],
    aligns_pairs: bool,
) -> Result<Vec<ArgumentLocation>, Declined> {
    let (mut general, mut float) = (0u16, 0u16);
    let slot = |passed: &Passed| {
        let ty = callee.function.dag[passed.value].ty;
        let (bank, piece) = legalize(passed, ty)?;
        let count = ty.size().div_ceil(piece.size()) as u16;
        let next = if bank == "gpr" { &mut general } else { &mut float };
        let is_split = bank == "gpr" && piece.bits() > 32 && (count > 1 || passed.lanes > 1);
        if aligns_pairs && is_split && passed.is_first_piece && !passed.is_in_homogeneous_array {
            *next = next.next_multiple_of(2);
        }
        let first = *next;
        *next += count;
        if *next > REGISTERS {
            return Err(Declined::OnStack);
        }
        let extension = match passed.extension {
            _ if bank != "gpr" || passed.is_vector => None,
            Some(how) => Some((how, ty.bits().next_power_of_two().max(32))),
            None => (ty == Type::BOOL).then_some((Extension::Zero, 8)),
        };
        Ok(ArgumentLocation { bank, piece, registers: (first..*next).collect(), extension })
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
