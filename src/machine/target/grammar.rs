//! Translates between an instruction's MIR and its assembly, by the table's `spelling` forms.
//!
//! The forms are a grammar with two sides. A text is parsed by one side and written by the other.

use rustc_hash::FxHashMap;

use crate::machine::expr::integer;

/// The kind that stands for a whole instruction.
const INSTRUCTION: &str = "instruction";
/// How deep kinds may nest, which stops one that mentions itself.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy)]
pub enum Side {
    Mir,
    Assembly,
}

#[derive(Debug, Default)]
pub struct Grammar {
    /// Each kind's pairs of MIR and assembly.
    kinds: FxHashMap<String, Vec<[String; 2]>>,
    /// The instructions by opcode and by mnemonic.
    instructions: FxHashMap<String, Vec<[String; 2]>>,
}

/// The holes filled so far, each with its translation.
type Filled<'a> = Vec<(&'a str, String)>;

impl Grammar {
    pub fn new(forms: impl Iterator<Item = (String, String, String)>) -> Grammar {
        let mut grammar = Grammar::default();
        for (kind, mir, assembly) in forms {
            let pair = [mir, assembly];
            if kind == INSTRUCTION {
                for word in pair.each_ref().map(|text| operation(text).to_owned()) {
                    grammar.instructions.entry(word).or_default().push(pair.clone());
                }
            } else {
                grammar.kinds.entry(kind).or_default().push(pair);
            }
        }
        grammar
    }

    pub fn knows(&self, operation: &str) -> bool {
        self.instructions.contains_key(operation)
    }

    /// Every translation of an instruction that is written in the manner of `side`. A hole that
    /// only the other side has takes its value from the hole `d`, as a tied operand does.
    pub fn translate(&self, text: &str, side: Side) -> Vec<String> {
        let pairs = self.instructions.get(operation(text)).map_or(&[][..], Vec::as_slice);
        let found = self.prefixes(pairs, text, side, 0).into_iter();
        found.filter(|(_, rest)| rest.is_empty()).map(|(translation, _)| translation).collect()
    }

    /// Each translation of a start of `text` by one of `pairs`, with what is left.
    fn prefixes<'t>(
        &self,
        pairs: &[[String; 2]],
        text: &'t str,
        side: Side,
        depth: usize,
    ) -> Vec<(String, &'t str)> {
        let mut found = Vec::new();
        for pair in pairs.iter().filter(|_| depth < MAX_DEPTH) {
            let (from, to) = (&pair[side as usize], &pair[1 - side as usize]);
            if !from.contains('{') {
                found.extend(text.strip_prefix(from.as_str()).map(|rest| (to.clone(), rest)));
                continue;
            }
            let states = self.matches(pair, text, side, depth).into_iter();
            found.extend(states.filter_map(|(filled, rest)| Some((fill(to, &filled)?, rest))));
        }
        found
    }

    /// Each way in which one side of `pair` fits a start of `text`, with what is left.
    fn matches<'p, 't>(
        &self,
        pair: &'p [String; 2],
        text: &'t str,
        side: Side,
        depth: usize,
    ) -> Vec<(Filled<'p>, &'t str)> {
        let mut states: Vec<(Filled, &str)> = vec![(Vec::new(), text)];
        for (literal, hole) in pieces(&pair[side as usize]) {
            for (filled, rest) in std::mem::take(&mut states) {
                let Some(rest) = rest.strip_prefix(literal) else { continue };
                let Some(name) = hole else {
                    states.push((filled, rest));
                    continue;
                };
                let earlier = filled.iter().find(|(other, _)| *other == name);
                for (value, rest) in self.hole(kind_of(&pair[0], name), rest, side, depth) {
                    if earlier.is_none_or(|(_, first)| *first == value) {
                        states.push(([&filled[..], &[(name, value)]].concat(), rest));
                    }
                }
            }
        }
        states
    }

    /// Each translation of a start of `text` as one of a `kind`, or else as a number.
    fn hole<'t>(
        &self,
        kind: Option<&str>,
        text: &'t str,
        side: Side,
        depth: usize,
    ) -> Vec<(String, &'t str)> {
        match kind.and_then(|kind| self.kinds.get(kind)) {
            Some(pairs) => self.prefixes(pairs, text, side, depth + 1),
            None => {
                let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '-');
                let (number, rest) = text.split_at(end.unwrap_or(text.len()));
                integer(number).map(|number| (number.to_string(), rest)).into_iter().collect()
            }
        }
    }
}

/// The opcode or the mnemonic.
fn operation(text: &str) -> &str {
    let after_results = text.split_once(" = ").map_or(text, |(_, rest)| rest);
    after_results.split(' ').next().unwrap_or("")
}

/// Each run of text, with the name of the hole after it.
fn pieces(pattern: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    pattern.split('}').map(|piece| match piece.split_once('{') {
        Some((literal, hole)) => (literal, hole.split(':').next()),
        None => (piece, None),
    })
}

/// Kinds are written on the side of MIR.
fn kind_of<'a>(mir: &'a str, name: &str) -> Option<&'a str> {
    mir.split(['{', '}']).find_map(|hole| hole.strip_prefix(name)?.strip_prefix(':'))
}

fn fill(pattern: &str, filled: &Filled) -> Option<String> {
    let value = |name: &str| filled.iter().find(|each| each.0 == name).map(|each| &*each.1);
    pieces(pattern).try_fold(String::new(), |text, (literal, hole)| {
        Some(text + literal + hole.map_or(Some(""), |name| value(name).or_else(|| value("d")))?)
    })
}
