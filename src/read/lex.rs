//! The tokens that LLVM IR and MIR share, and a cursor over them. Any text can be lexed.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

use super::{Fault, fault};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(skip br"[ \t\r]+")]
#[logos(skip br"/\*[^*]*\*/")]
#[logos(skip(br"(;|#[ \t#])[^\n]*", allow_greedy = true))]
pub enum Kind {
    /// A keyword, number, label or physical register.
    #[regex(br"[-+a-zA-Z0-9_$.]+")]
    Word,
    #[regex(br#"%([-a-zA-Z0-9_$.]+|"[^"\n]*")"#)]
    Local,
    #[regex(br#"@([-a-zA-Z0-9_$.]+|"[^"\n]*")"#)]
    Global,
    #[regex(br"![-a-zA-Z0-9_$.]+")]
    Metadata,
    /// An attribute group or a debug record.
    #[regex(br"#[a-zA-Z0-9_]+")]
    Hash,
    #[regex(br#""[^"]*""#)]
    String,
    #[regex(br"[(\[{<]")]
    Open,
    #[regex(br"[)\]}>]")]
    Close,
    #[token(b"\n")]
    Newline,
    /// Punctuation and stray characters. A run of non-ASCII bytes is one token, so that every
    /// token is whole characters.
    #[regex(br"[\x80-\xff]+")]
    #[regex(br"[\x00-\x7f]", priority = 0)]
    #[token(b"::")]
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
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
            Kind::Open => depth + 1,
            Kind::Close => depth.saturating_sub(1),
            _ => depth,
        }
    }
}

/// The tokens of `text[span]`, without comments and line ends.
pub fn tokens(text: &str, span: Range<usize>) -> impl Iterator<Item = Token<'_>> {
    let (base, text) = (span.start, &text[span]);
    let mut is_new_line = true;
    Kind::lexer(text.as_bytes()).spanned().filter_map(move |(kind, span)| {
        let kind = kind.unwrap_or(Kind::Other);
        let starts_line = std::mem::replace(&mut is_new_line, kind == Kind::Newline);
        let token = Token { kind, offset: base + span.start, text: text.get(span)?, starts_line };
        (kind != Kind::Newline).then_some(token)
    })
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

/// A name or string without its quotes and its `\XX` escapes.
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
    Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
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

    pub fn kind(&self) -> Option<Kind> {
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
            let stops = depth == 0 && (token.kind == Kind::Close || stop(token));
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
