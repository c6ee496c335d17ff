//! Errors that point into a file.

use std::fmt;

/// The widest excerpt shown, so that a megabyte on one line does not flood the terminal.
const EXCERPT_CHARACTERS: usize = 120;

/// What is wrong with an input, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    file: Box<str>,
    line: usize,
    column: usize,
    message: String,
    excerpt: Box<str>,
    caret: usize,
    /// Other places that bear on it, such as the macro calls that led to it.
    notes: Box<[Diagnostic]>,
}

impl Diagnostic {
    /// Blames the character at byte `offset` of `text`.
    pub(crate) fn at(file: &str, text: &str, offset: usize, message: impl Into<String>) -> Self {
        let offset =
            (0..=offset.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
        let column = text[start..offset].chars().count();
        let skipped = column.saturating_sub(EXCERPT_CHARACTERS / 2);
        let excerpt = (text[start..].lines().next().unwrap_or("").chars())
            .skip(skipped)
            .take(EXCERPT_CHARACTERS)
            .map(|c| if c.is_control() { ' ' } else { c });
        Diagnostic {
            file: file.into(),
            line: text[..start].bytes().filter(|&b| b == b'\n').count() + 1,
            column: column + 1,
            message: message.into(),
            excerpt: excerpt.collect(),
            caret: column - skipped,
            notes: Box::default(),
        }
    }

    pub(crate) fn with_notes(self, notes: impl IntoIterator<Item = Diagnostic>) -> Self {
        Diagnostic { notes: notes.into_iter().collect(), ..self }
    }

    /// Blames a whole line, without quoting it.
    pub(crate) fn on_line(file: &str, line: usize, message: impl Into<String>) -> Self {
        Diagnostic { line, column: 0, ..Diagnostic::at(file, "", 0, message) }
    }

    /// A mistake that has no place in a file, such as one in the options.
    pub(crate) fn nowhere(message: impl Into<String>) -> Self {
        Diagnostic::on_line("", 0, message)
    }

    /// The same diagnostic, for a text that starts after `lines` lines of its file.
    pub(crate) fn below(self, lines: usize) -> Self {
        Diagnostic { line: self.line + lines, ..self }
    }

    /// The line, counted from 1. It is 0 if the mistake is in no file.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, "")?;
        self.notes.iter().try_for_each(|note| {
            f.write_str("\n")?;
            note.write(f, "note: ")
        })
    }
}

impl Diagnostic {
    fn write(&self, f: &mut fmt::Formatter<'_>, label: &str) -> fmt::Result {
        let Diagnostic { file, line, column, message, excerpt, caret, .. } = self;
        match (line, column) {
            (0, _) => write!(f, "{label}{message}")?,
            (_, 0) => write!(f, "{file}:{line}: {label}{message}")?,
            _ => write!(f, "{file}:{line}:{column}: {label}{message}")?,
        }
        if !excerpt.trim().is_empty() {
            write!(f, "\n  | {excerpt}\n  | {:caret$}^", "")?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostic {}

/// The end of a message about an unknown `word`: the nearest of `known`, if one is near.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SIMILAR_ENOUGH: f64 = 0.75;
    known
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(similarity, _)| *similarity > SIMILAR_ENOUGH)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| format!("; did you mean `{candidate}`?"))
        .unwrap_or_default()
}
