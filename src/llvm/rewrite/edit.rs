//! Applies a function's replacements to its text. Whatever they do not touch keeps its bytes.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::body::Body;
use crate::read::mir::syntax::RegisterFlags;

/// `text` with each node of `replaced` exchanged for its new lines, which read the names `reads`.
/// Understood instructions that nothing mentions any more are removed.
pub fn apply(
    text: &str,
    body: &Body,
    replaced: &FxHashMap<usize, Vec<String>>,
    reads: &[usize],
) -> String {
    let is_kept = survivors(body, replaced, reads);
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (index, node) in body.nodes.iter().enumerate() {
        let span = node.source.span.clone();
        let line_start = text[..span.start].rfind('\n').unwrap_or(0);
        if let Some(lines) = replaced.get(&index) {
            let location: String =
                node.source.annotations.iter().flat_map(|it| [", ", it]).collect();
            let located = |line: &String| match line.ends_with("IMPLICIT_DEF") {
                true => line.clone(),
                false => format!("{line}{location}"),
            };
            let lines: Vec<String> = lines.iter().map(located).collect();
            edits.push((span.clone(), lines.join(&text[line_start..span.start])));
        } else if !is_kept[index] {
            edits.push((line_start..span.end, String::new()));
        } else {
            for register in node.source.registers().filter(|register| register.is_virtual()) {
                let (name, span) = (body.numbers[register.name], register.span.clone());
                let is_gone = body.definition(name).is_some_and(|(at, _)| match is_kept[at] {
                    true => false,
                    false => !replaced.contains_key(&at) || !defines(&replaced[&at], register.name),
                });
                if is_gone && node.source.is_debug() {
                    edits.push((span, "$noreg".to_owned()));
                } else if is_gone {
                    // Only a lane that nothing reads can still mention a register that is gone.
                    edits.push((
                        span.clone(),
                        format!("undef {}", text[span].replace("killed ", "")),
                    ));
                } else if register.flags.contains(RegisterFlags::KILLED) {
                    // New code may read a register after what was its last use.
                    edits.push((span.clone(), text[span].replace("killed ", "")));
                }
            }
        }
    }
    let (mut out, mut done) = (String::with_capacity(text.len()), 0);
    for (span, new) in edits {
        out += &text[done..span.start];
        out += &new;
        done = span.end;
    }
    out + &text[done..]
}

fn defines(lines: &[String], name: &str) -> bool {
    lines.iter().any(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(':')))
}

/// For each node, whether it stays as it is.
fn survivors(body: &Body, replaced: &FxHashMap<usize, Vec<String>>, reads: &[usize]) -> Vec<bool> {
    let mut is_kept: Vec<bool> = body.nodes.iter().map(|node| node.is_opaque()).collect();
    let opaque = body.nodes.iter().filter(|node| node.is_opaque());
    let mut pending: Vec<usize> =
        opaque.flat_map(|it| &it.mentions).chain(reads).copied().collect();
    while let Some(name) = pending.pop() {
        if let Some((index, node)) = body.definition(name)
            && !replaced.contains_key(&index)
            && !std::mem::replace(&mut is_kept[index], true)
        {
            pending.extend(&node.mentions);
        }
    }
    is_kept
}
