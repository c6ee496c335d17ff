//! What the functions of a module share. Definitions are kept as text, and read when they are used.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::ir::{Attribute, Dialect};
use crate::read::build::Floats;
use crate::read::lex::{self, Cursor, Kind, Token};

/// The keywords whose value follows them without brackets or `=`.
const TAKE_A_VALUE: [&str; 5] = ["align", "cc", "section", "partition", "gc"];
/// The keywords that a typed constant follows. They come after a function's attributes.
const TAKE_A_CONSTANT: [&str; 3] = ["prefix", "prologue", "personality"];

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub triple: Option<&'a str>,
    pub data_layout: Option<&'a str>,
    /// By name, with the sigil.
    pub types: FxHashMap<&'a str, &'a str>,
    /// The metadata nodes that list numbers, by name.
    number_lists: FxHashMap<&'a str, &'a str>,
    attribute_groups: FxHashMap<&'a str, &'a str>,
    /// How the linker chooses among the copies of each group.
    comdats: FxHashMap<Cow<'a, str>, &'a str>,
    /// The first line of each function of a module that is embedded in MIR.
    definitions: FxHashMap<String, &'a str>,
}

/// All that follows a function's parameters.
#[derive(Default)]
pub struct FunctionAttributes {
    pub all: Vec<Attribute>,
    /// The floats that may round or flush in another way than the operators do.
    pub unusual_floats: Floats,
}

impl<'a> Module<'a> {
    /// The module of the next dump in a log, which numbers its attributes and metadata afresh.
    pub fn successor(&self) -> Self {
        Module { triple: self.triple, data_layout: self.data_layout, ..Module::default() }
    }

    /// Notes what a trimmed line defines, if anything.
    pub fn add_line(&mut self, line: &'a str) {
        if !line.starts_with(['%', '!', '$', 'a', 't']) {
            return;
        }
        let Some((name, value)) = line.split_once('=') else { return };
        let (name, value) = (name.trim_ascii_end(), value.trim_ascii_start());
        if name.starts_with('%') {
            self.types.extend(value.strip_prefix("type ").map(|body| (name, body)));
        } else if name.starts_with('!') {
            if value
                .strip_prefix("!{")
                .is_some_and(|list| list.trim_start().starts_with(['i', 'f']))
            {
                self.number_lists.insert(name, value);
            }
        } else if let Some(group) = name.strip_prefix("attributes") {
            self.attribute_groups.insert(group.trim_start(), value);
        } else if let Some(group) = name.strip_prefix('$') {
            let kind = value.strip_prefix("comdat").and_then(|rest| rest.split_whitespace().next());
            self.comdats.extend(kind.map(|kind| (lex::unquote(group), kind)));
        } else if let Some(property) = name.strip_prefix("target") {
            let quoted = value.split('"').nth(1).filter(|text| !text.is_empty());
            match property.trim_start() {
                "triple" => self.triple = quoted,
                "datalayout" => self.data_layout = quoted,
                _ => {}
            }
        }
    }

    /// Whether pointers and the order of lanes are as the reader takes them to be.
    pub fn has_known_layout(&self, dialect: &dyn Dialect) -> bool {
        dialect.knows_layout(self.triple, self.data_layout)
    }

    /// The first number of a specification in the data layout, such as 32 for `p3` in `p3:32:32`.
    pub fn specified(&self, name: &str) -> Option<u32> {
        let mut specifications = self.data_layout?.split('-');
        let numbers = specifications.find_map(|each| each.strip_prefix(name)?.strip_prefix(':'))?;
        numbers.split(':').next()?.parse().ok()
    }

    /// The selection kind of a comdat. A function may have been pasted without its group.
    pub fn comdat_kind(&self, group: &str) -> &'a str {
        self.comdats.get(group).unwrap_or(&"any")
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

    /// The text of a metadata node that lists numbers.
    pub fn number_list(&self, name: &str) -> Option<&'a str> {
        self.number_lists.get(name).copied()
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
        for attribute in attribute_list(tokens) {
            self.unusual_floats = self.unusual_floats.max(match attribute.key.as_str() {
                "strictfp" | "denormal_fpenv" => Floats::All,
                _ if attribute.value.split(',').all(|mode| mode == "ieee") => Floats::None,
                "denormal-fp-math-f32" => Floats::Single,
                "denormal-fp-math" => Floats::All,
                _ => Floats::None,
            });
            self.all.push(attribute);
        }
    }
}

/// Every keyword, string attribute and kind of metadata among `tokens`, known or not.
pub fn attribute_list(tokens: &[Token]) -> Vec<Attribute> {
    let (mut cursor, mut attributes) = (Cursor::new(tokens), Vec::new());
    while let Some(kind) = cursor.kind() {
        let key = cursor.take();
        let value = match kind {
            Kind::Metadata => {
                cursor.eat("distinct");
                // A node is named, or written in place as `!{...}` or `!DISubprogram(...)`.
                cursor.take();
                if cursor.kind() == Some(Kind::Open) {
                    cursor.group();
                }
                String::new()
            }
            Kind::Word if TAKE_A_CONSTANT.contains(&key) => {
                let ends = |token: &Token| {
                    token.kind == Kind::Metadata || TAKE_A_CONSTANT.contains(&token.text)
                };
                lex::one_line(cursor.until(ends).rest())
            }
            Kind::Word if cursor.peek() == "(" => lex::one_line(cursor.group().rest()),
            Kind::Word | Kind::String if cursor.eat("=") || TAKE_A_VALUE.contains(&key) => {
                lex::unquote(cursor.take()).into_owned()
            }
            Kind::Word | Kind::String => String::new(),
            _ => continue,
        };
        let (key, is_string) = (lex::unquote(key).into_owned(), kind == Kind::String);
        attributes.push(Attribute { key, value, is_string });
    }
    attributes
}
