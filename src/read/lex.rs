//! The tokens that LLVM IR and MIR share, and a cursor over them. Any text can be lexed.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

use super::decode::with_stray_bytes_marked;
use super::{Fault, fault};
use crate::space::is_space;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[[\s\u{200b}\u{2060}\u{feff}]--[\r\n]]+")]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[logos(skip(r"(;|#[ \t\u{a0}#])[^\r\n]*", allow_greedy = true))]
pub enum TokenKind {
    /// A keyword, number, label or physical register.
    #[regex(r"[-+a-zA-Z0-9_$.]+")]
    Word,
    #[regex(r#"%([-a-zA-Z0-9_$.]+|"[^"\n]*")"#)]
    Local,
    #[regex(r#"@([-a-zA-Z0-9_$.]+|"[^"\n]*")"#)]
    Global,
    #[regex(r"![-a-zA-Z0-9_$.]+")]
    Metadata,
    /// An attribute group or a debug record.
    #[regex(r"#[a-zA-Z0-9_]+")]
    Hash,
    #[regex(r#""[^"]*""#)]
    String,
    #[regex(r"[(\[{<]")]
    Open,
    #[regex(r"[)\]}>]")]
    Close,
    #[regex(r"[\r\n]")]
    Newline,
    /// Punctuation and stray characters.
    #[regex(r"[^\s]", priority = 0)]
    #[token("::")]
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The position in the file.
    pub offset: usize,
    pub starts_line: bool,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// The depth of brackets after this token.
    pub fn nest(&self, depth: usize) -> usize {
        match self.kind {
            TokenKind::Open => depth + 1,
            TokenKind::Close => depth.saturating_sub(1),
            _ => depth,
        }
    }
}

/// The tokens of `text[span]`, without comments and line ends.
pub fn tokens(text: &str, span: Range<usize>) -> impl Iterator<Item = Token<'_>> {
    let (base, text) = (span.start, &text[span]);
    let mut is_new_line = true;
    TokenKind::lexer(text).spanned().filter_map(move |(kind, span)| {
        let kind = kind.unwrap_or(TokenKind::Other);
        let starts_line = std::mem::replace(&mut is_new_line, kind == TokenKind::Newline);
        let token = Token { kind, offset: base + span.start, text: text.get(span)?, starts_line };
        (kind != TokenKind::Newline).then_some(token)
    })
}

/// The lines of `text[span]`, each with its end, which is `\n`, `\r\n` or `\r`.
pub fn lines(text: &str, mut span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let rest = Some(&text.as_bytes()[span.clone()]).filter(|rest| !rest.is_empty())?;
        let end = rest.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let length =
            end.map_or(rest.len(), |at| at + 1 + usize::from(rest[at..].starts_with(b"\r\n")));
        span.start += length;
        Some(span.start - length..span.start)
    })
}

/// `text` with a plain space for each odd one that is not in a string or a name.
pub fn with_plain_spaces(text: &str) -> Cow<'_, str> {
    let is_odd = |c: char| !c.is_ascii() && is_space(c);
    if text.is_ascii() || !text.contains(is_odd) {
        return Cow::Borrowed(text);
    }
    let (mut plain, mut end) = (String::with_capacity(text.len()), 0);
    for token in tokens(text, 0..text.len()) {
        plain.extend([&text[end..token.offset].replace(is_odd, " "), token.text]);
        end = token.end();
    }
    Cow::Owned(plain + &text[end..].replace(is_odd, " "))
}

/// All the tokens of a fragment whose position does not matter.
pub fn fragment(text: &str) -> Vec<Token<'_>> {
    tokens(text, 0..text.len()).collect()
}

/// Whether `tokens` leave a bracket open.
pub fn is_open(tokens: &[Token]) -> bool {
    tokens.iter().fold(0, |depth, token| token.nest(depth)) > 0
}

/// Tokens as one line: spaced as they are written, with one space for any gap.
pub fn one_line(tokens: &[Token]) -> String {
    let mut line = String::with_capacity(tokens.iter().map(|token| token.text.len() + 1).sum());
    let mut end = usize::MAX;
    for token in tokens {
        if token.offset > end {
            line.push(' ');
        }
        line.push_str(token.text);
        end = token.end();
    }
    if line.contains('\n') { line.replace('\n', "\\0A") } else { line }
}

/// A name or string without its quotes and its `\XX` escapes. A byte that is no character becomes
/// the replacement character and two hexadecimal digits.
pub fn unquote(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches('"');
    if !text.contains('\\') {
        return Cow::Borrowed(text);
    }
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let escaped = text.get(at + 1..at + 3).and_then(|hex| u8::from_str_radix(hex, 16).ok());
        let (byte, length) = match (byte, escaped) {
            (b'\\', Some(escaped)) => (escaped, 3),
            (b'\\', _) if text[at + 1..].starts_with('\\') => (byte, 2),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    Cow::Owned(with_stray_bytes_marked(bytes, char::REPLACEMENT_CHARACTER))
}

/// One spelling for all the ways of writing a local name or a label, without its sigil. A quoted
/// number is a name, so it keeps its quotes.
pub fn local_name(written: &str) -> Cow<'_, str> {
    let name = written.strip_prefix('%').unwrap_or(written);
    if !name.starts_with('"') {
        return Cow::Borrowed(name);
    }
    match unquote(name) {
        name if name.bytes().all(|byte| byte.is_ascii_digit()) => format!("\"{name}\"").into(),
        name => name,
    }
}

/// A position in a list of tokens. Past the end, every token is the empty string.
#[derive(Clone, Copy)]
pub struct Cursor<'t, 'a> {
    rest: &'t [Token<'a>],
    end: usize,
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(tokens: &'t [Token<'a>]) -> Self {
        Cursor { rest: tokens, end: tokens.last().map_or(0, Token::end) }
    }

    pub fn rest(&self) -> &'t [Token<'a>] {
        self.rest
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn offset(&self) -> usize {
        self.rest.first().map_or(self.end, |token| token.offset)
    }

    pub fn kind(&self) -> Option<TokenKind> {
        self.rest.first().map(|token| token.kind)
    }

    pub fn peek(&self) -> &'a str {
        self.rest.first().map_or("", |token| token.text)
    }

    pub fn take(&mut self) -> &'a str {
        self.rest.split_off_first().map_or("", |token| token.text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T, Fault> {
        match self.peek() {
            "" => fault(self.end, format!("expected {what}, but the instruction ends here")),
            found => fault(self.offset(), format!("expected {what}, found `{found:.40}`")),
        }
    }

    /// Takes a bracket and everything up to its match, and returns what is between them.
    pub fn group(&mut self) -> Self {
        self.take();
        let inside = self.until(|_| false);
        self.take();
        inside
    }

    /// Takes and returns the tokens before the first one outside brackets at which `stop` holds,
    /// or before a bracket that closes an earlier one.
    pub fn until(&mut self, stop: impl Fn(&Token) -> bool) -> Self {
        let mut depth = 0;
        let length = self.rest.iter().position(|token| {
            let stops = depth == 0 && (token.kind == TokenKind::Close || stop(token));
            depth = token.nest(depth);
            stops
        });
        let (taken, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        Cursor { rest: taken, end: self.offset() }
    }

    /// The parts between the commas that are outside brackets.
    pub fn items(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let item = (!self.is_empty()).then(|| self.until(|token| token.text == ","));
            self.take();
            item
        })
    }
}
