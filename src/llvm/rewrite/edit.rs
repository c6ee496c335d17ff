//! Applies a function's replacements to its text. Whatever they do not touch keeps its bytes.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::InstOrigin;
use super::dataflow::Dataflow;
use crate::read::mir::syntax::RegisterFlags;
use crate::read::mir::{InstId, RegId};

/// The new lines for each root of a cone. One that sinks has none.
pub type Replaced = FxHashMap<InstId, Vec<String>>;

/// The function's text with each replaced instruction exchanged for its new lines, which read the
/// registers `reads`. Understood instructions that nothing mentions any more are removed. It is
/// given the `origins` of the old instructions, and returns those of the new.
pub fn apply(
    flow: &Dataflow,
    origins: &[InstOrigin],
    replaced: &Replaced,
    reads: &[RegId],
) -> (String, Vec<InstOrigin>) {
    let (function, is_kept) = (flow.function, survivors(flow, replaced, reads));
    let (text, mut edits) = (function.text, Vec::<(Range<usize>, String)>::new());
    let mut new_origins = Vec::new();
    let defined = replaced.values().flatten().filter_map(|line| line.split_once(':'));
    let defined: FxHashSet<&str> = defined.map(|(name, _)| name).collect();
    for ((id, inst), &origin) in function.insts.iter().zip(origins) {
        let span = inst.syntax.span.clone();
        let line_start = text[..span.start].rfind('\n').unwrap_or(0);
        if let Some(lines) = replaced.get(&id).filter(|lines| !lines.is_empty()) {
            let location: String =
                inst.syntax.annotations.iter().flat_map(|it| [", ", it]).collect();
            let located = |line: &String| match line.split_once(" :: ") {
                Some((operands, memory)) => format!("{operands}{location} :: {memory}"),
                None if line.ends_with("IMPLICIT_DEF") => line.clone(),
                None => format!("{line}{location}"),
            };
            let lines: Vec<String> = lines.iter().map(located).collect();
            new_origins.extend(lines.iter().map(|_| InstOrigin { is_new: true, ..origin }));
            edits.push((span.clone(), lines.join(&text[line_start..span.start])));
        } else if !is_kept[id] {
            edits.push((line_start..span.end, String::new()));
        } else {
            new_origins.push(origin);
            for register in inst.syntax.registers().filter(|register| register.is_virtual()) {
                let definition =
                    function.reg(register.name).and_then(|it| function.regs[it].definition);
                let is_gone =
                    definition.is_some_and(|at| !is_kept[at]) && !defined.contains(register.name);
                let span = register.span.clone();
                let unkilled = text[span.clone()].replace("killed ", "");
                if is_gone && inst.syntax.is_debug() {
                    edits.push((span, "$noreg".to_owned()));
                } else if is_gone {
                    // Only a lane that nothing reads can still mention a register that is gone.
                    edits.push((span, format!("undef {unkilled}")));
                } else if register.flags.contains(RegisterFlags::KILLED) {
                    // New code may read a register after what was its last use.
                    edits.push((span, unkilled));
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
    (out + &text[done..], new_origins)
}

/// For each instruction, whether it stays as it is.
fn survivors(flow: &Dataflow, replaced: &Replaced, reads: &[RegId]) -> SecondaryMap<InstId, bool> {
    let (mut is_kept, mut pending) = (SecondaryMap::new(), reads.to_vec());
    let mentions = |id: InstId| flow.function.insts[id].reads.iter().map(|read| read.reg);
    for id in flow.nodes.keys().filter(|&id| flow.nodes[id].stays() && !replaced.contains_key(&id))
    {
        is_kept[id] = true;
        pending.extend(mentions(id));
    }
    while let Some(reg) = pending.pop() {
        if let Some(id) = flow.function.regs[reg].definition
            && !replaced.contains_key(&id)
            && !std::mem::replace(&mut is_kept[id], true)
        {
            pending.extend(mentions(id));
        }
    }
    is_kept
}
