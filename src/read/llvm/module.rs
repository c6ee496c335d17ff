//! What the functions of a module share. Definitions are kept as text, and read when they are used.

use rustc_hash::FxHashMap;

use crate::read::build::Floats;
use crate::read::lex::{self, Cursor, Kind, Token};

#[derive(Debug, Default)]
pub struct Module<'a> {
    /// The alignment in bytes of integers wider than 64 bits, if there is a data layout. It is the
    /// one part of the layout on which the targets differ.
    pub wide_alignment: Option<u64>,
    /// By name, with the sigil.
    pub types: FxHashMap<&'a str, &'a str>,
    /// The metadata nodes that list integers, by name.
    integer_lists: FxHashMap<&'a str, &'a str>,
    attribute_groups: FxHashMap<&'a str, &'a str>,
    /// The first line of each function of a module that is embedded in MIR.
    definitions: FxHashMap<String, &'a str>,
}

/// The attributes of a function that matter here.
#[derive(Default)]
pub struct FunctionAttributes {
    pub strings: Vec<(String, String)>,
    /// The floats that may round or flush in another way than the operators do.
    pub unusual_floats: Floats,
}

impl<'a> Module<'a> {
    /// The module of the next dump in a log, which numbers its attributes and metadata afresh.
    pub fn successor(&self) -> Self {
        Module { wide_alignment: self.wide_alignment, ..Module::default() }
    }

    /// Notes what a trimmed line defines, if anything.
    pub fn add_line(&mut self, line: &'a str) {
        if !line.starts_with(['%', '!', 'a', 't']) {
            return;
        }
        let Some((name, value)) = line.split_once('=') else { return };
        let (name, value) = (name.trim_ascii_end(), value.trim_ascii_start());
        if name.starts_with('%') {
            self.types.extend(value.strip_prefix("type ").map(|body| (name, body)));
        } else if name.starts_with('!') {
            if value.strip_prefix("!{").is_some_and(|list| list.trim_start().starts_with('i')) {
                self.integer_lists.insert(name, value);
            }
        } else if let Some(group) = name.strip_prefix("attributes") {
            self.attribute_groups.insert(group.trim_start(), value);
        } else if name == "target datalayout" {
            self.wide_alignment = Some(if value.contains("i128:128") { 16 } else { 8 });
        }
    }

    pub fn add_definition(&mut self, name: String, line: &'a str) {
        self.definitions.insert(name, line);
    }

    pub fn definition(&self, function: &str) -> Option<&'a str> {
        self.definitions.get(function).copied()
    }

    /// The floats for which the embedded definition of a MIR function asks for a mode.
    pub fn unusual_floats(&self, function: &str) -> Floats {
        let line = self.definitions.get(function);
        line.map_or(Floats::None, |line| self.attributes(&lex::fragment(line)).unusual_floats)
    }

    /// The text of a metadata node that lists integers.
    pub fn integer_list(&self, name: &str) -> Option<&'a str> {
        self.integer_lists.get(name).copied()
    }

    /// The attributes among `tokens`, and in the groups that they name.
    pub fn attributes(&self, tokens: &[Token]) -> FunctionAttributes {
        let mut attributes = FunctionAttributes::default();
        attributes.add(tokens);
        for token in tokens.iter().filter(|token| token.kind == Kind::Hash) {
            if let Some(group) = self.attribute_groups.get(token.text) {
                attributes.add(&lex::fragment(group));
            }
        }
        attributes
    }
}

impl FunctionAttributes {
    fn add(&mut self, tokens: &[Token]) {
        let mut cursor = Cursor::new(tokens);
        while let Some(kind) = cursor.kind() {
            match cursor.take() {
                "strictfp" | "denormal_fpenv" => self.unusual_floats = Floats::All,
                "section" | "partition" | "gc" => _ = cursor.take(),
                key if kind == Kind::String => {
                    let key = lex::unquote(key);
                    let value = lex::unquote(if cursor.eat("=") { cursor.take() } else { "" });
                    self.unusual_floats = self.unusual_floats.max(match &*key {
                        _ if value.split(',').all(|mode| mode == "ieee") => Floats::None,
                        "denormal-fp-math-f32" => Floats::Single,
                        "denormal-fp-math" => Floats::All,
                        _ => Floats::None,
                    });
                    self.strings.push((key.into_owned(), value.into_owned()));
                }
                _ => {}
            }
        }
    }
}
