//! Apple's dialect of NEON, in which the mnemonic has one arrangement and the registers have none:
//! `umull.4s v0, v1, v2` for `umull v0.4s, v1.4h, v2.4h`.

use std::ops::Range;

const WHOLE: [&str; 8] = ["16b", "8h", "4s", "2d", "8b", "4h", "2s", "1d"];
const ELEMENTS: [&str; 4] = ["b", "h", "s", "d"];

/// These are written alike in both dialects, and so is a dot product by one lane.
const UNCHANGED: [&str; 4] = ["fcvtl", "fcvtl2", "fcvtn", "fcvtn2"];

/// An instruction of Arm's dialect, as Apple writes it.
pub fn write(instruction: &str) -> String {
    let (mnemonic, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let arrangements: Vec<_> = arrangements(operands).collect();
    let is_changed = !UNCHANGED.contains(&mnemonic) && !operands.contains(".4b[");
    let Some(first) = arrangements.first().filter(|_| is_changed) else {
        return instruction.to_owned();
    };
    let is_copy_to_scalar = mnemonic == "mov" && operands.starts_with(['b', 'h', 's', 'd']);
    let suffix = if is_copy_to_scalar { "" } else { &operands[first.clone()] };
    let mut bare = operands.to_owned();
    arrangements.into_iter().rev().for_each(|range| bare.replace_range(range, ""));
    format!("{mnemonic}{suffix} {bare}")
}

/// What an instruction of Apple's dialect may be in Arm's. The first register has the mnemonic's
/// arrangement. No two instructions differ only in those of the others, so all are offered, and the
/// table knows at most one.
pub fn read(instruction: &str) -> Vec<String> {
    /// No instruction has more vector registers.
    const MAX_REGISTERS: usize = 5;
    let (head, operands) = instruction.split_once(' ').unwrap_or_default();
    let (mnemonic, own) = head.split_once('.').map_or((head, None), |it| (it.0, Some(it.1)));
    let places: Vec<_> = arrangements(operands).collect();
    if !(1..=MAX_REGISTERS).contains(&places.len()) || places.iter().any(|it| !it.is_empty()) {
        return Vec::new();
    }
    let choices = |nth: usize| -> Vec<&str> {
        let is_element = operands[places[nth].end..].starts_with('[');
        match own {
            Some(own) if nth == 0 => vec![own],
            _ if is_element => ELEMENTS.to_vec(),
            Some(own) => {
                [own].into_iter().chain(WHOLE.into_iter().filter(|&it| it != own)).collect()
            }
            None => Vec::new(),
        }
    };
    // Registers between the second and the last are like the second.
    let last = places.len() - 1;
    let mut readings = Vec::new();
    for first in choices(0) {
        for second in if last > 1 { choices(1) } else { vec![first] } {
            for third in if last > 0 { choices(last) } else { vec![first] } {
                let mut text = operands.to_owned();
                for (nth, place) in places.iter().enumerate().rev() {
                    let others = if nth == last { third } else { second };
                    let arrangement = if nth == 0 { first } else { others };
                    text.insert_str(place.end, &format!(".{arrangement}"));
                }
                readings.push(format!("{mnemonic} {text}"));
            }
        }
    }
    readings
}

/// Where each vector register has its dot and its arrangement, or would have them.
fn arrangements(operands: &str) -> impl Iterator<Item = Range<usize>> {
    operands.match_indices('v').filter_map(|(at, _)| {
        let word = operands[at + 1..].split([',', ' ', '[', '}']).next()?;
        let number = word.split('.').next()?;
        let is_register =
            (at == 0 || operands[..at].ends_with([',', ' ', '{'])) && number.parse::<u8>().is_ok();
        is_register.then_some(at + 1 + number.len()..at + 1 + word.len())
    })
}
