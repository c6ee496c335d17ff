//! What the functions of a module share. Definitions are kept as text, and read when they are used.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::entity::{Entity, EntityKind};
use crate::ir::{Attribute, Dialect};
use crate::read::build::Floats;
use crate::read::lex::{self, Cursor, Token, TokenKind};
use crate::read::{Fault, Subtarget, fault, literal};
use crate::space::is_space;

/// The keywords whose value follows them without brackets or `=`.
const TAKE_A_VALUE: [&str; 5] = ["align", "cc", "section", "partition", "gc"];
/// The keywords that a typed constant follows. They come after a function's attributes.
const TAKE_A_CONSTANT: [&str; 3] = ["prefix", "prologue", "personality"];

const FLAGS: &str = "!llvm.module.flags";

#[derive(Debug, Default)]
pub struct Globals<'a> {
    pub triple: Option<&'a str>,
    pub data_layout: Option<&'a str>,
    types: Definitions<'a>,
    /// The metadata nodes that list numbers, and the list of the module's flags.
    metadata: Definitions<'a>,
    attribute_groups: Definitions<'a>,
    /// How the linker chooses among the copies of each group.
    comdats: Definitions<'a>,
    /// The name and the header of each function, as they are written.
    headers: Vec<(&'a str, &'a str)>,
    /// The headers of a module that is embedded in MIR, by name.
    embedded_headers: FxHashMap<String, &'a str>,
}

/// The text after the `=` of each name.
type Definitions<'a> = FxHashMap<Cow<'a, str>, &'a str>;

/// All that follows a function's parameters.
#[derive(Default)]
pub struct FunctionAttributes {
    pub all: Vec<Attribute>,
    /// The floats that may round or flush in another way than the operators do.
    pub unusual_floats: Floats,
    /// The groups that it names and the module does not define.
    pub missing_groups: Vec<String>,
}

impl<'a> Globals<'a> {
    /// Notes what an entity other than a function defines. It is a fault if that has another
    /// definition already.
    pub(in crate::read) fn add(&mut self, entity: &Entity<'a>) -> Result<(), Fault> {
        let &Entity { kind, name, value, is_whole, .. } = entity;
        let mut words = lex::tokens(value, 0..value.len()).map(|token| (token.text, token.end()));
        let (first, after_first) = words.next().unwrap_or_default();
        let rest = value[after_first..].trim_start_matches(is_space);
        let is_list = first == "!" && words.nth(1).is_some_and(|it| it.0.starts_with(['i', 'f']));
        let earlier = match kind {
            EntityKind::Type if first == "type" => self.types.insert(lex::local_name(name), rest),
            EntityKind::Metadata if is_list || name == FLAGS => {
                self.metadata.insert(name.into(), value)
            }
            EntityKind::Attributes => self.attribute_groups.insert(name.into(), value),
            EntityKind::Comdat => self.comdats.insert(lex::unquote(name), rest),
            EntityKind::Target => {
                let property =
                    if name == "triple" { &mut self.triple } else { &mut self.data_layout };
                let new = Some(first.trim_matches('"')).filter(|text| !text.is_empty());
                std::mem::replace(property, new).filter(|&earlier| Some(earlier) != new)
            }
            _ => return Ok(()),
        };
        match earlier.filter(|&earlier| earlier != value && earlier != rest) {
            Some(_) => fault(entity.span.start, format!("`{name}` is defined a second time")),
            None if !is_whole => fault(entity.span.start, "a bracket here is never closed"),
            None => Ok(()),
        }
    }

    /// Notes a function's header. One that is embedded in MIR can then be found by its name.
    pub(in crate::read) fn add_header(&mut self, function: &Entity<'a>, embedded: Option<String>) {
        self.headers.push((function.name, function.value));
        self.embedded_headers.extend(embedded.map(|name| (name, function.value)));
    }

    pub(in crate::read) fn inherit_target(&mut self, earlier: &Self) {
        self.triple = self.triple.or(earlier.triple);
        self.data_layout = self.data_layout.or(earlier.data_layout);
    }

    /// The `"target-cpu"` of each function that has one.
    pub fn processors(&self) -> impl Iterator<Item = String> {
        self.subtargets().filter_map(|(_, subtarget)| subtarget.cpu)
    }

    /// Each function's name and subtarget.
    pub(in crate::read) fn subtargets(&self) -> impl Iterator<Item = (Cow<'a, str>, Subtarget)> {
        self.headers.iter().map(|(name, header)| {
            let attributes = self.of_header(header).all;
            let value = |key| {
                let named = attributes.iter().rfind(|it| it.is_string && it.key == key)?;
                (!named.value.is_empty()).then(|| named.value.clone())
            };
            let features = value("target-features").unwrap_or_default();
            (lex::unquote(&name[1..]), Subtarget { cpu: value("target-cpu"), features })
        })
    }

    /// The functions whose header has a keyword that `is_wanted`.
    pub fn functions_with(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
        let has_word = move |header: &str| {
            lex::tokens(header, 0..header.len())
                .any(|it| it.kind == TokenKind::Word && is_wanted(it.text))
        };
        let found = self.headers.iter().filter(move |(_, header)| has_word(header));
        found.map(|(name, _)| lex::unquote(&name[1..]).into_owned())
    }

    /// The value of a numeric module flag, such as `PIC Level`.
    pub fn flag(&self, name: &str) -> Option<u128> {
        let list = lex::fragment(self.metadata.get(FLAGS)?);
        list.iter().filter_map(|node| self.metadata.get(node.text)).find_map(|node| {
            let tokens = lex::fragment(node);
            let [.., key, _, _, value, _] = &tokens[..] else { return None };
            literal::integer(value.text).filter(|_| lex::unquote(key.text) == name)
        })
    }

    /// The body of the type that has this name, which is written with its sigil.
    pub(super) fn named_type(&self, name: &str) -> Option<&'a str> {
        self.types.get(&*lex::local_name(name)).copied()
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

    pub fn embedded_header(&self, function: &str) -> Option<&'a str> {
        self.embedded_headers.get(function).copied()
    }

    /// The floats for which the embedded definition of a MIR function asks for a mode.
    pub(in crate::read) fn unusual_floats(&self, function: &str) -> Floats {
        self.embedded_header(function).map_or(Floats::None, |it| self.of_header(it).unusual_floats)
    }

    fn of_header(&self, header: &str) -> FunctionAttributes {
        self.attributes(&lex::fragment(header))
    }

    /// The text of a metadata node that lists numbers.
    pub fn number_list(&self, name: &str) -> Option<&'a str> {
        self.metadata.get(name).copied()
    }

    /// The attributes among `tokens`, and in the groups that they name.
    pub(super) fn attributes(&self, tokens: &[Token]) -> FunctionAttributes {
        let mut attributes = FunctionAttributes::default();
        attributes.add(tokens);
        for token in tokens.iter().filter(|token| token.kind == TokenKind::Hash) {
            match self.attribute_groups.get(token.text) {
                Some(group) => attributes.add(&lex::fragment(group)),
                None => attributes.missing_groups.push(token.text.to_owned()),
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
            TokenKind::Metadata => {
                cursor.eat("distinct");
                // A node is named, or written in place as `!{...}` or `!DISubprogram(...)`.
                cursor.take();
                if cursor.kind() == Some(TokenKind::Open) {
                    cursor.group();
                }
                String::new()
            }
            TokenKind::Word if TAKE_A_CONSTANT.contains(&key) => {
                let ends = |token: &Token| {
                    token.kind == TokenKind::Metadata || TAKE_A_CONSTANT.contains(&token.text)
                };
                lex::one_line(cursor.until(ends).rest())
            }
            TokenKind::Word if cursor.peek() == "(" => lex::one_line(cursor.group().rest()),
            TokenKind::Word | TokenKind::String
                if cursor.eat("=") || TAKE_A_VALUE.contains(&key) =>
            {
                lex::unquote(cursor.take()).into_owned()
            }
            TokenKind::Word | TokenKind::String => String::new(),
            _ => continue,
        };
        let (key, is_string) = (lex::unquote(key).into_owned(), kind == TokenKind::String);
        attributes.push(Attribute { key, value, is_string });
    }
    attributes
}
