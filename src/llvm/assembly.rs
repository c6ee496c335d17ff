//! llc's assembly, divided among its functions by the comments that llc writes.

use std::collections::BTreeSet;

use crate::machine::target::Backend;

/// Each function's name and text, with the figures that llc states after its code.
pub fn functions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    const TRAILERS: [&str; 3] = ["\t.set ", ";", "\t.section\t.AMDGPU.csdata"];
    let (mut lines, mut offset) = (text.split_inclusive('\n').peekable(), 0);
    std::iter::from_fn(move || {
        let (name, start) = lines.find_map(|line| {
            offset += line.len();
            Some((line.split_once(" -- Begin function ")?.1.trim_end(), offset - line.len()))
        })?;
        let mut has_ended = false;
        let is_trailer = |line: &str| TRAILERS.iter().any(|it| line.starts_with(it));
        while let Some(line) = lines.next_if(|line| {
            !line.contains(" -- Begin function ") && (!has_ended || is_trailer(line))
        }) {
            has_ended |= line.ends_with(" -- End function\n");
            offset += line.len();
        }
        Some((name, &text[start..offset]))
    })
}

/// Whether two texts differ in nothing but their comments.
pub fn are_alike(one: &str, other: &str, comment: &str) -> bool {
    fn code<'a>(text: &'a str, comment: &str) -> impl Iterator<Item = &'a str> {
        // A string may hold what would start a comment elsewhere.
        let lines = text.lines().map(move |line| match line.split_once(comment) {
            Some((code, _)) if !code.contains('"') => code.trim_end(),
            _ => line,
        });
        lines.filter(|line| !line.is_empty())
    }
    code(one, comment).eq(code(other, comment))
}

/// The instruction on a line, without its comment.
pub fn instruction(line: &str) -> Option<&str> {
    let text =
        line.strip_prefix('\t').filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()));
    Some(text?.split(';').next()?.split("//").next()?.trim_end())
}

/// The label at which a function's code starts, as it is written, with its colon.
pub fn label(code: &str) -> Option<&str> {
    let line =
        code.lines().find(|line| !line.starts_with(['\t', ' ', ';', '/']) && line.contains(':'))?;
    let end = if line.starts_with('"') { line.find("\":")? + 1 } else { line.find(':')? };
    Some(&line[..=end])
}

pub fn instructions(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(instruction)
}

/// The instructions that set up or take down the stack frame, and the CFI that describes it.
pub fn frame<'a>(backend: &Backend, code: &'a str) -> BTreeSet<&'a str> {
    let described = code.lines().filter(|line| line.starts_with("\t.cfi_def_cfa"));
    instructions(code).filter_map(backend.frame_effect).chain(described).collect()
}

/// The words of the code that could name functions. A private one's symbol has a prefix.
pub fn symbols(code: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    let addressing = instructions(code).filter(|it| it.contains('@'));
    let words = addressing.flat_map(move |it| it.split(move |c| !is_part(c)).chain(it.split('"')));
    words.map(|word| word.strip_prefix(".L").unwrap_or(word))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_comments_may_differ() {
        let alike = |one, other| super::are_alike(one, other, ";");
        assert!(alike("; %bb.0:\n\ts_nop 0 ; a\n", "\ts_nop 0\n"));
        assert!(!alike("\ts_nop 0\n", "\ts_nop 1\n"));
        assert!(!alike("\t.ascii \"a;b\"\n", "\t.ascii \"a;c\"\n"));
    }
}
