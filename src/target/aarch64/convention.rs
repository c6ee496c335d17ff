//! AAPCS64, as llc follows it on Linux.

use crate::ir::{ElementKind, Extension, Function, Passed, Signature, Type};
use crate::target::{Layout, Slot};

/// How many registers of each bank carry arguments, and results.
const REGISTERS: u16 = 8;

pub fn layout(function: &Function, signature: &Signature) -> Result<Layout, String> {
    if !matches!(signature.convention.as_str(), "ccc" | "fastcc") {
        return Err(format!("the calling convention is {}", signature.convention));
    }
    Ok(Layout {
        parameters: slots(function, &signature.parameters)?,
        results: slots(function, &signature.results)?,
        prologue: None,
        epilogue: Some("ret"),
    })
}

fn slots(function: &Function, values: &[Passed]) -> Result<Vec<Slot>, String> {
    let (mut general, mut float) = (0u16, 0u16);
    let slot = |passed: &Passed| {
        let ty = function.dag[passed.value].ty;
        let is_general = passed.kind == ElementKind::Integer && !passed.is_vector;
        let (bank, next) = if is_general { ("gpr", &mut general) } else { ("fpr", &mut float) };
        let (piece, count) = match ty.bits() {
            _ if passed.is_vector => (vector_piece(ty, passed.kind)?, 1),
            65.. if is_general => (Type::int(64), 2),
            _ => (ty, 1),
        };
        let first = next.next_multiple_of(count);
        *next = first + count;
        if *next > REGISTERS {
            return Err("an argument or the result is on the stack".to_owned());
        }
        let extension = match passed.extension {
            _ if !is_general => None,
            Some(how) => Some((how, ty.bits().next_power_of_two().max(32))),
            None => (ty == Type::BOOL).then_some((Extension::Zero, 8)),
        };
        Ok(Slot { bank, piece, registers: (first..*next).collect(), extension })
    };
    values.iter().map(slot).collect()
}

/// A short vector of integers has its lanes widened, as the bank does. Others gain lanes.
fn vector_piece(ty: Type, kind: ElementKind) -> Result<Type, String> {
    let is_standard = matches!(ty.bits(), 8 | 16 | 32 | 64);
    let widened = ty.bits().next_power_of_two().max(8) * ty.lanes();
    let piece = if kind == ElementKind::Integer && ty.is_vector() && ty.lanes().is_power_of_two() {
        (widened <= Type::MAX_SIZE && ty.bits() <= 64).then_some(ty)
    } else if is_standard && (ty.lanes().is_power_of_two() || ty.size() > 32) {
        Type::new(ty.bits(), ty.size().next_power_of_two().max(64) / ty.bits())
    } else {
        None
    };
    piece.ok_or_else(|| format!("{ty} is passed in pieces"))
}
