//! Edits to the text of one function, which leave every other byte as it is.

use std::ops::Range;

use crate::read::{Outline, StatementId};

#[derive(Clone)]
pub struct TextEdit {
    pub place: Range<usize>,
    pub text: String,
}

impl TextEdit {
    /// Puts `lines` in the place of a statement, with its indentation and its debug location.
    pub fn replacing(outline: &Outline, id: StatementId, lines: &[String]) -> TextEdit {
        let statement = &outline.statements[id];
        let located = |line: &String| match (statement.location, &outline.generic) {
            (None, _) => line.clone(),
            (Some(node), None) => format!("{line}, !dbg {node}"),
            // In MIR, a comma follows only an operand.
            (Some(node), _) if line.ends_with("_DEF") => format!("{line} debug-location {node}"),
            (Some(node), _) => format!("{line}, debug-location {node}"),
        };
        let lines: Vec<_> = lines.iter().map(located).collect();
        TextEdit { place: statement.span.clone(), text: lines.join(&separator(outline, id)) }
    }

    /// Puts a line before a statement.
    pub fn inserting(outline: &Outline, before: StatementId, line: &str) -> TextEdit {
        let start = outline.statements[before].span.start;
        TextEdit { place: start..start, text: line.to_owned() + &separator(outline, before) }
    }

    /// Removes a statement, and its line if nothing else is on it. Debug records of its result say
    /// from then on that the variable has no known value.
    pub fn removing(outline: &Outline, id: StatementId) -> Vec<TextEdit> {
        let (text, statement) = (outline.text, &outline.statements[id]);
        let start = text[..statement.span.start].trim_end_matches([' ', '\t']).len();
        let rest = text[statement.span.end..].trim_start_matches([' ', '\t']);
        let is_alone = text[..start].ends_with(['\n', '\r']) && rest.starts_with(['\n', '\r']);
        let place = match is_alone {
            true => start..text.len() - rest.len() + line_end(rest).len(),
            false => statement.span.clone(),
        };
        let records = statement.result.iter().flat_map(|&it| &outline.locals[it].debug_mentions);
        let unknown = if outline.generic.is_some() { "$noreg" } else { "poison" };
        let records = records.map(|place| TextEdit { place: place.clone(), text: unknown.into() });
        records.chain([TextEdit { place, text: String::new() }]).collect()
    }
}

/// `text[span]` after the edits, which lie in it and do not overlap.
pub fn apply<'a>(
    text: &str,
    span: Range<usize>,
    edits: impl IntoIterator<Item = &'a TextEdit>,
) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|edit| (edit.place.start, edit.place.end));
    let (mut edited, mut done) = (String::new(), span.start);
    for TextEdit { place, text: new } in edits {
        edited.extend([&text[done..place.start], new]);
        done = place.end;
    }
    edited + &text[done..span.end]
}

/// The first line end in `text`.
pub fn line_end(text: &str) -> &'static str {
    match text.find(['\n', '\r']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') => "\r",
        _ => "\n",
    }
}

/// What stands between a statement and one on the next line that is indented like it.
fn separator(outline: &Outline, id: StatementId) -> String {
    let (before, rest) = outline.text.split_at(outline.statements[id].span.start);
    line_end(rest).to_owned() + &before[before.trim_end_matches([' ', '\t']).len()..]
}
