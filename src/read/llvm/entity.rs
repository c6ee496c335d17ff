//! Finds where the top-level entities of a module start and end, however they are cut into lines.

use std::ops::Range;

use crate::read::lex::{self, Token, TokenKind};

/// A definition or declaration at the top level of a module.
pub struct Entity<'a> {
    pub kind: EntityKind,
    /// As written, with its sigil. For a property of the target, `triple` or `datalayout`.
    pub name: &'a str,
    /// What follows its `=`. For a function, all that comes before its body.
    pub value: &'a str,
    pub span: Range<usize>,
    /// Whether all its brackets are closed. If not, its span runs up to the next function.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntityKind {
    Function,
    /// The header of a function that lacks its `define`.
    Orphan,
    Type,
    Metadata,
    Attributes,
    Comdat,
    Target,
    SourceName,
    /// A global, a declaration or the like, which may go on after any line end.
    Other,
}

/// The entity that `text[span]` starts with, unless that is prose.
pub fn entity(text: &str, span: Range<usize>) -> Option<Entity<'_>> {
    let line = lex::lines(text, span.clone()).next()?;
    let first = lex::tokens(text, line.clone()).next()?;
    let second = || lex::tokens(text, first.end()..span.end).next();
    let is_assigned = || second().is_some_and(|token| token.text == "=");
    let (kind, name) = match (first.kind, first.text) {
        (TokenKind::Word, "define") => return function(text, first.offset..span.end),
        (TokenKind::Word, "attributes") => {
            (EntityKind::Attributes, second().filter(|token| token.kind == TokenKind::Hash)?.text)
        }
        (TokenKind::Word, "target") => {
            let property = second().filter(|token| matches!(token.text, "triple" | "datalayout"));
            (EntityKind::Target, property?.text)
        }
        (TokenKind::Word, "source_filename") if is_assigned() => {
            (EntityKind::SourceName, first.text)
        }
        (TokenKind::Word, "module") if second()?.text == "asm" => (EntityKind::Other, ""),
        (TokenKind::Word, "declare" | "uselistorder" | "uselistorder_bb") => {
            (EntityKind::Other, "")
        }
        (TokenKind::Word, "$") if second()?.kind == TokenKind::String => {
            (EntityKind::Comdat, second()?.text)
        }
        (TokenKind::Word, word) if word.starts_with('$') && is_assigned() => {
            (EntityKind::Comdat, &word[1..])
        }
        (TokenKind::Local, name) if is_assigned() => (EntityKind::Type, name),
        (TokenKind::Metadata, name) if is_assigned() => (EntityKind::Metadata, name),
        (TokenKind::Global, _) if is_assigned() => (EntityKind::Other, ""),
        (TokenKind::Other, "^") => (EntityKind::Other, ""),
        _ => return orphan(text, line),
    };
    let (mut depth, mut last, mut value) = (0, first, None);
    for token in lex::tokens(text, first.end()..span.end) {
        let wants_more =
            matches!(last.text, "=" | "," | "type" | "distinct" | "comdat" | "declare")
                && (last.text != "comdat" || kind == EntityKind::Comdat)
                || value.is_none() && kind != EntityKind::Other;
        let is_next = token.starts_line && text[last.end()..token.offset].contains(['\n', '\r']);
        let ends = match depth {
            0 => is_next && !wants_more || token.text == "define",
            _ => starts_next(text, &token),
        };
        if ends {
            break;
        } else if value.is_none() && last.text == "=" {
            value = Some(token.offset);
        }
        (depth, last) = (token.nest(depth), token);
    }
    let value = &text[value.unwrap_or(last.end())..last.end()];
    Some(Entity { kind, name, value, span: first.offset..last.end(), is_whole: depth == 0 })
}

/// The function whose `define` is at the start of `span`. A sentence that starts so has no
/// `@name(`.
fn function(text: &str, span: Range<usize>) -> Option<Entity<'_>> {
    let mut end = span.end;
    let mut tokens = lex::tokens(text, span.clone()).skip(1).peekable();
    let name = tokens.find(|token| token.kind == TokenKind::Global || starts_next(text, token))?;
    if name.kind != TokenKind::Global || tokens.peek().is_some_and(|token| token.text != "(") {
        return None;
    }
    let (mut depth, mut body, mut has_code, mut is_whole) = (0, None, false, false);
    while let Some(token) = tokens.next() {
        if starts_next(text, &token) {
            end = token.offset;
            break;
        }
        body = if depth == 0 && token.text == "{" { Some(token.offset) } else { body };
        has_code |= depth > 0 && matches!(token.text, "ret" | "br" | "unreachable");
        depth = token.nest(depth);
        // Braces before the body belong to a constant or a metadata node.
        let goes_on = |next: &Token| !has_code && (!next.starts_line || next.text == "{");
        if depth == 0 && token.text == "}" && !tokens.peek().is_some_and(goes_on) {
            (end, is_whole) = (token.end(), true);
            break;
        }
    }
    let value = &text[span.start..body.unwrap_or(end)];
    Some(Entity {
        kind: EntityKind::Function,
        name: name.text,
        value,
        span: span.start..end,
        is_whole,
    })
}

/// A line such as `i32 @f(i32 %a) {`, which would otherwise pass for prose and lose its function.
fn orphan(text: &str, line: Range<usize>) -> Option<Entity<'_>> {
    let value = Some(&text[line.clone()]).filter(|line| line.contains('@'))?;
    let tokens = lex::fragment(value);
    let name =
        tokens.windows(2).find(|pair| pair[0].kind == TokenKind::Global && pair[1].text == "(")?;
    let (kind, name) = (EntityKind::Orphan, name[0].text);
    (tokens.last()?.text == "{").then_some(Entity {
        kind,
        name,
        value,
        span: line,
        is_whole: false,
    })
}

/// Whether an entity that is still open must have been cut short before `token`.
fn starts_next(text: &str, token: &Token) -> bool {
    match token.text {
        "define" | "declare" | "attributes" | "source_filename" | "---" => {
            token.starts_line && !text[token.end()..].starts_with(':')
        }
        // A stray quotation mark must not swallow the functions after it.
        string => token.kind == TokenKind::String && string.contains("\ndefine "),
    }
}
