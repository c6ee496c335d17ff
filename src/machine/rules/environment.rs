//! The variables of `for`, `let` and `define`, and their substitution into atoms and strings.

use std::rc::Rc;

use super::syntax::{Parsed, Sexp, SexpKind, span_while};
use crate::diagnostic::suggestion;
use crate::machine::span::{ExpansionId, Span};

/// How long one atom or string may become by substitution.
const MAX_TEXT_BYTES: usize = 1 << 16;

/// The variables that one row, `let` binding or call adds to those around it.
#[derive(Default)]
pub struct Environment {
    pub names: Rc<[Rc<str>]>,
    pub values: Vec<MacroValue>,
    pub outer: Option<Rc<Environment>>,
    /// The row or call whose body is being expanded.
    pub expansion: Option<ExpansionId>,
}

/// The value of a variable.
///
/// Whether `(neg abs)` is a call or a list of two words depends on where the variable is used. So
/// a value is expanded as code at once, and a mistake in it counts only if it is used as code.
#[derive(Clone)]
pub struct MacroValue {
    pub code: Parsed<Sexp>,
    /// The value as it was written, if reading it as data could give something else.
    pub written: Option<(Sexp, Rc<Environment>)>,
}

impl MacroValue {
    pub fn plain(value: Sexp) -> MacroValue {
        MacroValue { code: Ok(value), written: None }
    }

    pub fn as_atom(&self) -> Option<&str> {
        self.code.as_ref().ok()?.as_atom()
    }
}

impl Environment {
    /// `span`, as a place in the body that is being expanded.
    pub fn place(&self, span: Span) -> Span {
        Span { expansion: self.expansion, ..span }
    }

    pub fn get(&self, name: &str, span: Span) -> Parsed<&MacroValue> {
        let scopes = || std::iter::successors(Some(self), |scope| scope.outer.as_deref());
        for scope in scopes() {
            let mut bound = scope.names.iter().zip(&scope.values);
            if let Some((_, value)) = bound.rfind(|(bound, _)| ***bound == *name) {
                return Ok(value);
            }
        }
        let hint = suggestion(name, scopes().flat_map(|it| it.names.iter().map(|each| &**each)));
        span.fail(format!("no `for`, `let` or `define` binds `${name}`{hint}"))
    }

    /// Replaces each `$name` or `${name}` in an atom or a string, and `${name^}` in capitals.
    pub fn interpolate(&self, item: &Sexp, text: &str) -> Parsed<Sexp> {
        let span = self.place(item.span);
        let mut result = String::with_capacity(2 * text.len());
        let mut rest = text;
        while let Some((before, after)) = split_at_variable(rest) {
            if after.starts_with('@') {
                return span.fail("`$@NAME` must stand alone, as an item of a list");
            }
            let (name, after) = split_name(after);
            let (name, in_capitals) = name.strip_suffix('^').map_or((name, false), |it| (it, true));
            match &self.get(name, span)?.code.as_ref().map_err(Clone::clone)?.kind {
                SexpKind::Atom(piece) | SexpKind::Text(piece) if in_capitals => {
                    result.extend([before, &piece.to_ascii_uppercase()]);
                }
                SexpKind::Atom(piece) | SexpKind::Text(piece) => result.extend([before, piece]),
                SexpKind::List(_) => return span.fail(format!("`${name}` is a list, not text")),
            }
            if result.len() > MAX_TEXT_BYTES {
                return span.fail(format!("this expands to more than {MAX_TEXT_BYTES} bytes"));
            }
            rest = after;
        }
        let text = (result + rest).into();
        let kind =
            if item.as_atom().is_some() { SexpKind::Atom(text) } else { SexpKind::Text(text) };
        Ok(Sexp { kind, span })
    }
}

/// The text before the first `$`, and the text after it.
pub fn split_at_variable(text: &str) -> Option<(&str, &str)> {
    let at = span_while(text, |byte| byte != b'$');
    (at < text.len()).then(|| (&text[..at], &text[at + 1..]))
}

/// The variable's name, if `item` is an atom that is only `prefix` and a name.
pub fn lone_variable<'a>(item: &'a Sexp, prefix: &str) -> Option<&'a str> {
    let atom = item.as_atom().filter(|atom| matches!(atom.as_bytes(), [b'$', ..]))?;
    let (name, rest) = split_name(atom.strip_prefix(prefix)?);
    (rest.is_empty() && !matches!(name.as_bytes(), [] | [.., b'^'])).then_some(name)
}

/// Splits what follows a `$` into the variable's name and the rest.
fn split_name(text: &str) -> (&str, &str) {
    if let [b'{', ..] = text.as_bytes()
        && let Some(parts) = text[1..].split_once('}')
    {
        return parts;
    }
    text.split_at(span_while(text, |byte| byte.is_ascii_alphanumeric()))
}
