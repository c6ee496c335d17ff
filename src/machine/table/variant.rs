//! How a processor departs from the entries that its family shares. It matters only while they are
//! read.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::known::Patterns;

#[derive(Debug, Default)]
pub struct Variant {
    /// The mnemonics that it does not have, as the family spells them.
    pub absent: Patterns,
    /// Its own name for each of the family's mnemonics and opcodes that it has renamed.
    pub spellings: FxHashMap<String, String>,
}

impl Variant {
    pub fn lacks(&self, instruction: &str) -> bool {
        instruction.split(' ').next().is_some_and(|mnemonic| self.absent.contains(mnemonic))
    }

    /// `text` with its own names. A name keeps the suffix of its encoding, unless it has a spelling
    /// with that suffix.
    pub fn respell<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.spellings.is_empty() {
            return text.into();
        }
        let ends_word = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        let pieces = text.split_inclusive(ends_word).flat_map(|piece| {
            let word = piece.trim_end_matches(ends_word);
            let stem = word.rsplit_once('_').map_or(word, |(stem, _)| stem);
            let own = [word, stem].into_iter().find_map(|it| self.spellings.get_key_value(it));
            own.map_or(["", piece], |(usual, own)| [own, &piece[usual.len()..]])
        });
        pieces.collect::<String>().into()
    }
}
