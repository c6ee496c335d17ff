//! Other spellings that assemblers accept for the table's instructions.

use serde::{Deserialize, Serialize};

/// Text that assembles as another text does. Both have holes, and a hole matches any text.
#[derive(Debug, Serialize, Deserialize)]
pub struct Alias {
    written: String,
    meant: String,
}

impl Alias {
    /// `prefix` is what may stand before an immediate.
    pub fn new(written: &str, meant: &str, prefix: Option<char>) -> Alias {
        Alias { written: plain_spelling(written, prefix), meant: meant.to_owned() }
    }

    /// What `instruction` stands for, if it is written in this way.
    fn apply(&self, instruction: &str) -> Option<String> {
        let mut holes = Vec::new();
        capture(&self.written, instruction, &mut holes).then_some(())?;
        Some(holes.iter().fold(self.meant.clone(), |text, (hole, part)| text.replace(hole, part)))
    }
}

/// Matches `text` with `pattern`, and gives each hole the shortest part that will do.
fn capture<'a>(pattern: &'a str, text: &'a str, holes: &mut Vec<(&'a str, &'a str)>) -> bool {
    let Some((start, end)) = pattern.find('{').zip(pattern.find('}')) else {
        return pattern == text;
    };
    let Some(text) = text.strip_prefix(&pattern[..start]) else { return false };
    text.char_indices().map(|(at, c)| at + c.len_utf8()).any(|length| {
        let is_match = capture(&pattern[end + 1..], &text[length..], holes);
        holes.extend(is_match.then(|| (&pattern[start..=end], &text[..length])));
        is_match
    })
}

/// The other ways to write `instruction`, by one alias and then by two.
pub fn respellings(aliases: &[Alias], instruction: &str, prefix: Option<char>) -> Vec<String> {
    /// No instruction is longer, and matching is not linear.
    const MAX_BYTES: usize = 100;
    let by_one = |text: &str| -> Vec<String> {
        let text = plain_spelling(text, prefix);
        aliases.iter().filter_map(|alias| alias.apply(&text)).collect()
    };
    let mut all = if instruction.len() > MAX_BYTES { Vec::new() } else { by_one(instruction) };
    let by_two: Vec<String> = all.iter().flat_map(|text| by_one(text)).collect();
    all.extend(by_two);
    all
}

/// `text` with one space after each comma, and without the prefixes of immediates.
fn plain_spelling(text: &str, prefix: Option<char>) -> String {
    let text = text.split(',').map(str::trim).collect::<Vec<_>>().join(", ");
    let Some(prefix) = prefix else { return text };
    let is_number = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let words = text.split(' ').map(|it| it.strip_prefix(prefix).filter(is_number).unwrap_or(it));
    words.collect::<Vec<_>>().join(" ")
}
