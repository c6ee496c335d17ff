//! llc's assembly, divided among its functions by the comments that llc writes.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::machine::target::Backend;

/// How many times more often a block is taken to run for each loop around it.
const LOOP_WEIGHT: u64 = 8;
/// Loops deeper than this weigh no more.
const MAX_LOOP_DEPTH: u32 = 12;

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

/// What one function's code takes. What llc does not state for the target is absent.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct CodeMetrics {
    pub instructions: u64,
    /// Instructions, with those in loops weighted by depth.
    pub weighted: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch: Option<u64>,
}

impl CodeMetrics {
    pub fn of(code: &str) -> CodeMetrics {
        let stated = |key: &str| code.split_once(key)?.1.lines().next()?.trim().parse().ok();
        let mut measures = CodeMetrics {
            vector_registers: stated("; TotalNumVgprs:").or_else(|| stated("; NumVgprs:")),
            scalar_registers: stated("; TotalNumSgprs:"),
            occupancy: stated("; Occupancy:"),
            scratch: stated("; ScratchSize:"),
            ..CodeMetrics::default()
        };
        let mut depth = 0;
        for line in code.lines() {
            if line.starts_with(".LBB") || line.starts_with("LBB") || line.contains(" %bb.") {
                depth = 0;
            }
            let is_own = line.contains("Loop Header: ") || line.contains("in Loop: ");
            if let Some((_, number)) = line.split_once("Depth=").filter(|_| is_own) {
                depth = number.trim().parse().unwrap_or(0).min(MAX_LOOP_DEPTH);
            }
            if instruction(line).is_some() {
                measures.instructions += 1;
                measures.weighted += LOOP_WEIGHT.pow(depth);
            }
        }
        measures
    }
}

/// The instruction on a line, without its comment.
fn instruction(line: &str) -> Option<&str> {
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
