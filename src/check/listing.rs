//! Splits assembly, as a compiler or a person writes it, into labels and statements.

use rustc_hash::FxHashMap;

use crate::target::Layout;

/// Prefixes of the directives that put nothing in the way of the instructions round them.
const INERT_DIRECTIVES: [&str; 12] = [
    ".arch",
    ".cfi_",
    ".file",
    ".global",
    ".globl",
    ".hidden",
    ".ident",
    ".loc",
    ".protected",
    ".set",
    ".type",
    ".weak",
];
/// Prefixes of the directives that pad, with idle instructions unless they are given a filling.
const ALIGNMENTS: [&str; 3] = [".align", ".balign", ".p2align"];
/// The directives that follow the end of a function.
const CLOSING_DIRECTIVES: [&str; 5] = [".size", ".section", ".text", ".data", ".end"];
/// What starts a label that is no symbol.
const LOCAL: &str = ".L";

/// A file of assembly.
#[derive(Default)]
pub struct Listing {
    statements: Vec<Statement>,
    /// The index of the statement that follows each label.
    labels: FxHashMap<String, usize>,
}

/// An instruction or a directive, with single spaces and its first word in lower case.
pub struct Statement {
    pub line: usize,
    pub text: String,
    /// Whether a symbol's label stands before it.
    starts_symbol: bool,
}

impl Listing {
    /// `comment` starts a comment, as `//` always does. Otherwise `;` separates statements.
    pub fn parse(text: &str, comment: &str) -> Listing {
        let (mut listing, mut starts_symbol) = (Listing::default(), false);
        for (index, line) in without_comments(text, comment).lines().enumerate() {
            let mut rest = line.trim();
            while !rest.is_empty() && !rest.starts_with('#') {
                if let Some((name, after)) = label(rest) {
                    starts_symbol |= !name.starts_with(LOCAL);
                    listing.labels.entry(name).or_insert(listing.statements.len());
                    rest = after.trim_start();
                    continue;
                }
                let (statement, after) = rest.split_once(';').unwrap_or((rest, ""));
                let mut text = statement.split_whitespace().collect::<Vec<_>>().join(" ");
                if let Some(length) = statement.split_whitespace().next().map(str::len) {
                    text[..length].make_ascii_lowercase();
                    let starts_symbol = std::mem::take(&mut starts_symbol);
                    listing.statements.push(Statement { line: index + 1, text, starts_symbol });
                }
                rest = after.trim_start();
            }
        }
        listing
    }

    /// What runs from the label `name` to the return, or why that cannot be told. A directive that
    /// might emit code is kept, so that it is not mistaken for nothing.
    pub fn body(&self, name: &str, layout: &Layout) -> Result<Vec<&Statement>, String> {
        let name = name.trim_start_matches('\u{1}');
        let start = self.labels.get(name).or_else(|| self.labels.get(&format!("{LOCAL}{name}")));
        let start = *start.ok_or("the assembly has no such label")?;
        let is_end = |index: usize, statement: &Statement| {
            CLOSING_DIRECTIVES.contains(&statement.mnemonic())
                || layout.epilogue.is_none() && statement.starts_symbol && index > 0
        };
        let mut body = Vec::new();
        for (index, statement) in self.statements[start..].iter().enumerate() {
            if is_end(index, statement) {
                break;
            } else if layout.epilogue.is_some_and(|end| end.eq_ignore_ascii_case(&statement.text)) {
                return Ok(body);
            } else if !statement.is_inert() {
                body.push(statement);
            }
        }
        match (layout.epilogue, body.last()) {
            (None, _) => Ok(body),
            (Some(wanted), Some(last)) => Err(format!("it ends in {last}, not in `{wanted}`")),
            (Some(wanted), None) => Err(format!("it does not end in `{wanted}`")),
        }
    }
}

impl Statement {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    fn is_inert(&self) -> bool {
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|each| self.text.starts_with(each));
        let has_filling = || self.text.split(',').nth(1).is_some_and(|it| !it.trim().is_empty());
        is_among(&INERT_DIRECTIVES) || is_among(&ALIGNMENTS) && !has_filling()
    }
}

impl std::fmt::Display for Statement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` (line {})", self.text, self.line)
    }
}

/// The text with its comments left out and its line breaks kept.
fn without_comments(text: &str, comment: &str) -> String {
    let (mut kept, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(first) = rest.chars().next() {
        let line_end = || rest.find('\n').unwrap_or(rest.len());
        let (length, is_comment) = if rest.starts_with("//") || rest.starts_with(comment) {
            (line_end(), true)
        } else if let Some(inside) = rest.strip_prefix("/*") {
            (inside.find("*/").map_or(rest.len(), |end| end + 4), true)
        } else if first == '"' {
            (rest[1..].find(['"', '\n']).map_or(rest.len(), |end| end + 2), false)
        } else {
            (first.len_utf8(), false)
        };
        let (taken, after) = rest.split_at(length);
        kept.extend(taken.chars().filter(|&c| !is_comment || c == '\n'));
        rest = after;
    }
    kept
}

/// The label with which `text` starts, and what follows its colon.
fn label(text: &str) -> Option<(String, &str)> {
    let (name, after) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c: char| c.is_whitespace() || matches!(c, ':' | ';'))?),
    };
    Some((name.to_owned(), after.trim_start().strip_prefix(':')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(text: &str, name: &str, epilogue: Option<&'static str>) -> Result<Vec<String>, String> {
        let (listing, layout) =
            (Listing::parse(text, "//"), Layout { epilogue, ..Layout::default() });
        Ok(listing.body(name, &layout)?.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn comments_labels_and_inert_directives_are_dropped() {
        let text = "\"a//b\": // x: y\n.cfi_startproc\n/* ret\n*/ .Lx: NEG\tw0,  w0; nop\nret\nnop";
        assert_eq!(
            body(text, "a//b", Some("ret")).unwrap(),
            ["`neg w0, w0` (line 4)", "`nop` (line 4)"]
        );
    }

    #[test]
    fn a_directive_that_emits_code_is_kept() {
        assert_eq!(body("f:\n.inst 1\nret", "f", Some("ret")).unwrap(), ["`.inst 1` (line 2)"]);
        let padded = "f:\n.p2align 4\n.p2align 4, , 8\n.balign 16, 1\nret";
        assert_eq!(body(padded, "f", Some("ret")).unwrap(), ["`.balign 16, 1` (line 4)"]);
    }

    #[test]
    fn only_a_function_without_a_return_may_fall_off_its_end() {
        assert_eq!(body("f: nop\ng: nop", "f", None).unwrap(), ["`nop` (line 1)"]);
        assert!(
            body("f: b g\n.size f, 4\ng: ret", "f", Some("ret")).unwrap_err().contains("`b g`")
        );
    }
}
