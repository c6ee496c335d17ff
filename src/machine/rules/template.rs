//! Reads the text of an instruction, with holes for its operands.

use super::syntax::{Parsed, Span};
use crate::machine::table::{Piece, Template};

impl Template {
    pub(super) fn parse(text: &str, names: &[&str], span: Span) -> Parsed<Template> {
        let mut pieces = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (piece, after) = if let Some(opened) = rest.strip_prefix("<<") {
                let parts = opened.split_once(">>").and_then(|(group, after)| {
                    group.split_once('=').map(|(inner, default)| (inner, default, after))
                });
                let Some((inner, default, after)) = parts else {
                    return span.fail("expected `<<TEXT=DEFAULT>>`");
                };
                let inner = Template::parse(inner, names, span)?;
                (Piece::Optional { inner, default: default.to_owned() }, after)
            } else if let Some(opened) = rest.strip_prefix('{').filter(|it| !it.starts_with(' ')) {
                let Some((hole, after)) = opened.split_once('}') else {
                    return span.fail("a `{` is never closed");
                };
                let (name, style) = hole.split_once(':').unwrap_or((hole, ""));
                let Some(index) = names.iter().position(|each| *each == name) else {
                    return span.fail(format!("`{{{name}}}` names no operand"));
                };
                (Piece::Hole { index, style: style.to_owned() }, after)
            } else {
                let hole = rest.match_indices('{').find(|&(at, _)| !rest[at..].starts_with("{ "));
                let end = [hole.map(|(at, _)| at), rest.find("<<")].into_iter().flatten().min();
                let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
                (Piece::Text(text.to_owned()), after)
            };
            pieces.push(piece);
            rest = after;
        }
        Ok(Template(pieces))
    }
}
