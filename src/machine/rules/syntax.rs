//! The surface of rule files: s-expressions that remember where they were written.

use std::rc::Rc;

use crate::machine::expr::integer;
pub use crate::machine::span::Span;
use crate::space::is_space;

/// How deeply lists and macro calls may nest. Later passes recurse over expressions.
pub const MAX_NESTING: usize = 200;

/// A mistake in a rule file.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub span: Span,
    pub message: String,
}

pub type Parsed<T> = Result<T, Mistake>;

#[derive(Clone, Debug)]
pub struct Sexp {
    pub kind: SexpKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SexpKind {
    Atom(Rc<str>),
    Text(Rc<str>),
    List(Rc<[Sexp]>),
}

/// Reads all the top-level forms of a file.
pub fn parse(file: u32, text: &str) -> Parsed<Vec<Sexp>> {
    // Each open list, with the position in `items` at which its own start.
    let mut open: Vec<(Span, usize)> = Vec::new();
    let mut items = Vec::new();
    let mut rest = skip_spaces(text);
    while let Some(&first) = rest.as_bytes().first() {
        let span = Span { file, offset: (text.len() - rest.len()) as u32, expansion: None };
        let line = || &rest[..span_while(rest, |byte| !matches!(byte, b'\n' | b'\r'))];
        let starts_line = || {
            let before = text[..span.offset as usize].rsplit(['\n', '\r']).next();
            before.unwrap_or_default().chars().all(is_space)
        };
        let length = match first {
            b';' => line().len(),
            _ if open.is_empty() && first != b'(' && starts_line() && is_prose(line()) => {
                line().len()
            }
            b'(' if open.len() == MAX_NESTING => {
                return span.fail(format!("lists nest more than {MAX_NESTING} deep"));
            }
            b'(' => {
                open.push((span, items.len()));
                1
            }
            b')' => {
                let Some((span, start)) = open.pop() else {
                    return span.fail("this `)` closes nothing");
                };
                let list = items.drain(start..).collect();
                items.push(Sexp { kind: SexpKind::List(list), span });
                1
            }
            b'"' => {
                let Some(length) = rest[1..].find('"') else {
                    return span.fail("this string is never closed");
                };
                items.push(Sexp { kind: SexpKind::Text(rest[1..=length].into()), span });
                length + 2
            }
            _ => {
                let length = atom_length(rest);
                items.push(Sexp { kind: SexpKind::Atom(rest[..length].into()), span });
                length
            }
        };
        rest = skip_spaces(&rest[length..]);
    }
    match open.first() {
        Some((span, _)) => span.fail("this `(` is never closed"),
        None => Ok(items),
    }
}

/// How many bytes at the start of `text` are `wanted`. Every run reads all the built-in files, and
/// their words are so short that this is several times as fast as a search by characters.
pub fn span_while(text: &str, is_wanted: impl Fn(u8) -> bool) -> usize {
    let (bytes, mut length) = (text.as_bytes(), 0);
    while length < bytes.len() && is_wanted(bytes[length]) {
        length += 1;
    }
    length
}

fn skip_spaces(text: &str) -> &str {
    let rest = &text[span_while(text, |byte| matches!(byte, b' ' | b'\n'))..];
    match rest.as_bytes().first() {
        Some(b'!'..=b'~') => rest,
        _ => rest.trim_start_matches(is_space),
    }
}

fn atom_length(text: &str) -> usize {
    let plain =
        span_while(text, |byte| matches!(byte, b'!' | b'#'..=b'\'' | b'*'..=b':' | b'<'..=b'~'));
    if matches!(text.as_bytes().get(plain), Some(b' ' | b')')) {
        return plain;
    }
    text.find(|c: char| is_space(c) || matches!(c, '(' | ')' | ';' | '"')).unwrap_or(text.len())
}

/// Whether a line between forms is a title or a sentence, and not a form that has lost its brackets.
fn is_prose(line: &str) -> bool {
    let words: Vec<&str> = line.split(|c| is_space(c) || c == '(').collect();
    let is_code = |word: &&str| *word == "=>" || word.starts_with([':', '?', '$']);
    line.starts_with(|c: char| c.is_uppercase() || matches!(c, '#' | '*' | '-' | '/'))
        && !words.iter().any(is_code)
}

impl Span {
    pub fn fail<T>(self, message: impl Into<String>) -> Parsed<T> {
        Err(Mistake { span: self, message: message.into() })
    }
}

impl Sexp {
    pub fn as_atom(&self) -> Option<&str> {
        if let SexpKind::Atom(atom) = &self.kind { Some(atom) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Sexp]> {
        if let SexpKind::List(items) = &self.kind { Some(items) } else { None }
    }

    /// The first atom of a list, and the items after it.
    pub fn as_call(&self) -> Option<(&str, &[Sexp])> {
        let (head, rest) = self.as_list()?.split_first()?;
        Some((head.as_atom()?, rest))
    }

    pub fn atom(&self) -> Parsed<&str> {
        self.as_atom().map_or_else(|| self.span.fail("expected a name"), Ok)
    }

    pub fn list(&self) -> Parsed<&[Sexp]> {
        self.as_list().map_or_else(|| self.span.fail("expected a list"), Ok)
    }

    pub fn text(&self) -> Parsed<&str> {
        match &self.kind {
            SexpKind::Text(text) => Ok(text),
            _ => self.span.fail("expected a string"),
        }
    }

    /// A list's items, or anything else as a list of one.
    pub fn items(&self) -> &[Sexp] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    pub fn number<T: TryFrom<i128>>(&self) -> Parsed<T> {
        match self.as_atom().and_then(integer).map(T::try_from) {
            Some(Ok(number)) => Ok(number),
            Some(Err(_)) => self.span.fail("this number is out of range"),
            None => self.span.fail("expected a number"),
        }
    }
}

/// A form's leading items, and its `:key value` options.
pub struct Arguments<'a> {
    pub positional: &'a [Sexp],
    options: Vec<(&'a str, &'a Sexp)>,
}

impl<'a> Arguments<'a> {
    /// Splits `items`, and rejects any key that is not `known`. An empty list admits every key.
    pub fn new(items: &'a [Sexp], known: &[&str]) -> Parsed<Self> {
        let key = |item: &'a Sexp| item.as_atom()?.strip_prefix(':');
        let first = items.iter().position(|item| key(item).is_some()).unwrap_or(items.len());
        let options = items[first..].chunks(2).map(|pair| match (key(&pair[0]), pair.get(1)) {
            (None, _) => pair[0].span.fail("expected an option, which starts with `:`"),
            (Some(name), _) if !known.is_empty() && !known.contains(&name) => {
                let hint = crate::diagnostic::suggestion(name, known.iter().copied());
                pair[0].span.fail(format!("unknown option `:{name}`{hint}"))
            }
            (Some(name), None) => pair[0].span.fail(format!("`:{name}` needs a value")),
            (Some(name), Some(value)) => Ok((name, value)),
        });
        Ok(Arguments { positional: &items[..first], options: options.collect::<Parsed<_>>()? })
    }

    pub fn options(&self) -> impl Iterator<Item = (&'a str, &'a Sexp)> {
        self.options.iter().copied()
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &'a Sexp> {
        self.options().filter(move |(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&'a Sexp> {
        self.all(key).last()
    }

    /// The items of every value of `key`.
    pub fn items(&self, key: &str) -> impl Iterator<Item = &'a Sexp> {
        self.all(key).flat_map(Sexp::items)
    }

    /// Whether `word` is among the values of `:is`.
    pub fn is(&self, word: &str) -> bool {
        self.items("is").any(|each| each.as_atom() == Some(word))
    }

    /// Refuses a value of `:is` that is not `known`.
    pub fn check_properties(&self, known: &[&str]) -> Parsed<()> {
        self.items("is").try_for_each(|item| match item.atom()? {
            name if known.contains(&name) => Ok(()),
            name => {
                let hint = crate::diagnostic::suggestion(name, known.iter().copied());
                item.span.fail(format!("unknown property `{name}`{hint}"))
            }
        })
    }

    pub fn number<T: TryFrom<i128>>(&self, key: &str, default: T) -> Parsed<T> {
        self.get(key).map_or(Ok(default), Sexp::number)
    }
}

/// The text of each item, all of which must be atoms.
pub fn atoms<'a>(items: impl IntoIterator<Item = &'a Sexp>) -> Parsed<Vec<String>> {
    items.into_iter().map(|each| each.atom().map(str::to_owned)).collect()
}
