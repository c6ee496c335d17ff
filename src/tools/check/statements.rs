//! Splits assembly, as a compiler or a person writes it, into labels and statements.

use std::fmt;

/// What separates statements on a line and what starts a comment, beside `//` and `/*`.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub comment: &'static str,
    pub separator: &'static str,
}

impl Syntax {
    pub fn with_comment(comment: &'static str) -> Syntax {
        Syntax { comment, separator: if comment == ";" { "%%" } else { ";" } }
    }
}

/// To an assembler a line that starts with `#` is a comment, but these show that the file is meant
/// for the C preprocessor.
const PREPROCESSOR: [&str; 5] = ["if", "ifdef", "ifndef", "define", "include"];

pub enum Item {
    Label(String),
    Statement(AsmStatement),
}

/// An instruction or a directive, with single spaces and its first word in lower case.
#[derive(Debug)]
pub struct AsmStatement {
    pub line: usize,
    pub text: String,
}

impl AsmStatement {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    pub fn operands(&self) -> &str {
        self.text.split_once(' ').map_or("", |(_, operands)| operands)
    }

    /// Whether it is a directive that follows the end of a function.
    pub fn closes_function(&self) -> bool {
        [".size", ".section", ".text", ".data"].contains(&self.mnemonic())
    }

    /// Its name, if it is a directive. That may come second, as in `sum .req x0`.
    pub fn directive(&self) -> Option<&str> {
        let is_name = |word: &&str| {
            word.strip_prefix('.').is_some_and(|rest| rest.eq_ignore_ascii_case("req"))
        };
        let is_assignment = self.text.split(' ').nth(1) == Some("=");
        let first = Some(self.mnemonic()).filter(|it| it.starts_with(['.', '#']) && !is_assignment);
        self.text.split(' ').nth(1).filter(is_name).or(first)
    }
}

impl fmt::Display for AsmStatement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` (line {})", self.text, self.line)
    }
}

pub fn items(text: &str, syntax: Syntax) -> Vec<Item> {
    let (mut items, mut pending, mut line) = (Vec::new(), String::new(), 1);
    let mut rest = text;
    loop {
        let (token, length) = token(rest, pending.is_empty(), syntax);
        let (taken, after) = rest.split_at(length);
        match token {
            AsmToken::Text if taken == ":" && label(&pending).is_some() => {
                items.extend(label(&std::mem::take(&mut pending)).map(Item::Label));
            }
            AsmToken::Text => pending.push_str(taken),
            AsmToken::Space if pending.is_empty() || pending.ends_with(' ') => {}
            AsmToken::Space => pending.push(' '),
            AsmToken::End if pending.is_empty() => {}
            AsmToken::End => {
                let mut text = std::mem::take(&mut pending);
                text.truncate(text.trim_end().len());
                let first_word = text.find(' ').unwrap_or(text.len());
                text[..first_word].make_ascii_lowercase();
                items.push(Item::Statement(AsmStatement { line, text }));
            }
        }
        if rest.is_empty() {
            return items;
        }
        (rest, line) = (after, line + taken.matches('\n').count());
    }
}

enum AsmToken {
    Text,
    /// A comment is one too.
    Space,
    /// The end of a statement.
    End,
}

/// The kind and length of what `text` starts with.
fn token(text: &str, starts_statement: bool, syntax: Syntax) -> (AsmToken, usize) {
    let Some(first) = text.chars().next() else { return (AsmToken::End, 0) };
    let to_line_end = || text.find(['\n', '\r']).unwrap_or(text.len());
    let is_preprocessed = || {
        let word = text[1..to_line_end()].split([' ', '\t', '<', '"', '(']).next();
        word.is_some_and(|word| PREPROCESSOR.contains(&word))
    };
    match first {
        '\n' | '\r' => (AsmToken::End, 1),
        '#' if starts_statement && !is_preprocessed() => (AsmToken::Space, to_line_end()),
        '"' => (AsmToken::Text, string_length(text)),
        '\'' if text.is_char_boundary(2) && text[2..].starts_with('\'') => (AsmToken::Text, 3),
        _ if text.starts_with("//") || text.starts_with(syntax.comment) => {
            (AsmToken::Space, to_line_end())
        }
        _ if text.starts_with("/*") => {
            (AsmToken::Space, text[2..].find("*/").map_or(text.len(), |end| end + 4))
        }
        _ if text.starts_with(syntax.separator) => (AsmToken::End, syntax.separator.len()),
        _ if first.is_whitespace() => (AsmToken::Space, first.len_utf8()),
        _ => (AsmToken::Text, first.len_utf8()),
    }
}

/// With both its quotes. A string may span lines.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    };
    text.bytes().position(closes).map_or(text.len(), |end| end + 1)
}

/// The name that `text` would define if a colon followed it.
fn label(text: &str) -> Option<String> {
    let text = text.trim_end();
    let Some(quoted) = text.strip_prefix('"') else {
        return (!text.is_empty() && !text.contains(' ')).then(|| text.to_owned());
    };
    let inside = quoted.strip_suffix('"').filter(|_| string_length(text) == text.len())?;
    Some(inside.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\"))
}
