//! llc numbers a function's labels by its place in the output, which may differ between two runs.

use rustc_hash::FxHashMap;

use super::assembly::{Owner, parts};

/// What stands before a function's number in its labels.
const PREFIXES: [&str; 5] = ["LBB", "Lfunc_end", "Lfunc_begin", "LCPI", "LJTI"];

/// `ours`, with each function's labels numbered as in `plain`.
pub fn renumbered(plain: &str, ours: &str) -> String {
    let wanted: FxHashMap<&str, &str> = numbers(plain).collect();
    let changes = numbers(ours).filter_map(|(name, number)| Some((number, *wanted.get(name)?)));
    let changes: FxHashMap<&str, &str> = changes.filter(|(from, to)| from != to).collect();
    let mut out = String::with_capacity(ours.len());
    for part in parts(ours) {
        if changes.is_empty() || !matches!(part.owner, Owner::Code(_)) {
            out += part.text;
            continue;
        }
        for word in part.text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let label = PREFIXES.iter().find_map(|prefix| word.strip_prefix(prefix));
            match label.and_then(|rest| Some((rest, digits(rest), changes.get(digits(rest))?))) {
                Some((rest, from, to)) => {
                    out.extend([&word[..word.len() - rest.len()], to, &rest[from.len()..]]);
                }
                None => out += word,
            }
        }
    }
    out
}

fn numbers(text: &str) -> impl Iterator<Item = (&str, &str)> {
    parts(text).into_iter().filter_map(|part| match part.owner {
        Owner::Code(name) => Some((name, digits(part.text.split_once("Lfunc_end")?.1))),
        _ => None,
    })
}

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}
