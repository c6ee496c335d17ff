//! Returns, traps, landing pads, pointer authentication, and the operands that are symbols.

use crate::machine::table::Known;
use crate::machine::target::{AddressPart, Arrival, SigningKey, Special};

/// The register that holds the return address.
const LINK: u16 = 30;

/// The hints that have names. Compilers write the numbers where an assembler may lack those.
const HINTS: [(i128, &str); 7] = [
    (25, "paciasp"),
    (27, "pacibsp"),
    (29, "autiasp"),
    (31, "autibsp"),
    (34, "bti c"),
    (36, "bti j"),
    (38, "bti jc"),
];

pub fn read(instruction: &str, spare: u16, known: &Known) -> Option<Special> {
    let instruction = by_name(instruction, known);
    let (mnemonic, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let key = |at: usize| SigningKey(char::from(mnemonic.as_bytes()[at]));
    Some(match (mnemonic, operands) {
        ("ret", "" | "x30" | "lr") => Special::Return,
        ("brk" | "udf", _) => Special::Trap,
        ("paciasp" | "pacibsp", "") | ("pacia" | "pacib", "x30, sp") => Special::Sign(LINK, key(4)),
        ("autiasp" | "autibsp", "") | ("autia" | "autib", "x30, sp") => {
            Special::Authenticate(LINK, key(4))
        }
        ("retaa" | "retab", "") => Special::AuthenticateAndReturn(LINK, key(4)),
        ("br", _) => {
            Special::IndirectJump(operands.strip_prefix('x')?.parse().ok().filter(|&it| it < LINK)?)
        }
        _ => symbolic(mnemonic, operands, spare)?,
    })
}

pub fn is_landing_pad(instruction: &str, arrival: Arrival, known: &Known) -> bool {
    matches!(
        (by_name(instruction, known), arrival),
        ("bti jc", _) | ("bti c" | "paciasp" | "pacibsp", Arrival::Call) | ("bti j", Arrival::Jump)
    )
}

fn by_name<'t>(instruction: &'t str, known: &Known) -> &'t str {
    let number = instruction.strip_prefix("hint ").map(|rest| rest.trim_start_matches('#'));
    let number = number.and_then(|number| known.integer(number));
    HINTS.iter().find(|hint| Some(hint.0) == number).map_or(instruction, |hint| hint.1)
}

/// An instruction whose last operand is a symbol, as ELF or Mach-O writes it.
fn symbolic(mnemonic: &str, operands: &str, spare: u16) -> Option<Special> {
    let (first, last) = operands.rsplit_once(',')?;
    let last = last.trim().trim_start_matches('#');
    let (last, bracket) = last.strip_suffix(']').map_or((last, ""), |inside| (inside, "]"));
    let offset = last.strip_prefix(":lo12:").or(last.strip_suffix("@PAGEOFF"));
    let (instruction, target, part) = match (mnemonic, offset) {
        ("add" | "ldr" | "ldrb" | "ldrh" | "ldrsb" | "ldrsh" | "ldrsw", Some(target)) => {
            (format!("{mnemonic} {first}, x{spare}{bracket}"), target, AddressPart::Offset)
        }
        ("adrp", None) => {
            (format!("mov {first}, x{spare}"), last.trim_end_matches("@PAGE"), AddressPart::Page)
        }
        ("adr", None) => (format!("mov {first}, x{spare}"), last, AddressPart::Whole),
        ("ldr" | "ldrsw", None) if !operands.contains(['[', '=']) => {
            (format!("{mnemonic} {first}, [x{spare}]"), last, AddressPart::Whole)
        }
        _ => return None,
    };
    Some(Special::Symbolic { instruction, target: target.to_owned(), part })
}
