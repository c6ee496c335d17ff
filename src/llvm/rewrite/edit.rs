//! Applies a function's replacements to its text. Whatever they do not touch keeps its bytes.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, InstOrigin};
use super::dataflow::Dataflow;
use super::loops::LoopEntry;
use crate::read::mir::syntax::RegisterFlags;
use crate::read::mir::{InstId, RegId};

#[derive(Default)]
pub struct MirPatch {
    /// The new lines for each root of a cone. One that sinks, or is hoisted, has none.
    pub replaced: FxHashMap<InstId, Vec<String>>,
    pub hoisted: FxHashMap<LoopEntry, Vec<String>>,
    /// The registers that the new lines read.
    pub reads: Vec<RegId>,
}

/// Changes that need no cone, with the patch that makes them.
#[derive(Default)]
pub struct Folds {
    pub patch: MirPatch,
    pub changes: Vec<Change>,
}

/// The function's text with the new lines. Understood instructions that nothing mentions any more
/// are removed. It is given the `origins` of the old instructions, and returns those of the new.
pub fn apply(
    flow: &Dataflow,
    origins: &[InstOrigin],
    patch: &MirPatch,
) -> (String, Vec<InstOrigin>) {
    let MirPatch { replaced, hoisted, .. } = patch;
    let (function, is_kept) = (flow.function, survivors(flow, patch));
    let (text, mut edits) = (function.text, Vec::<(Range<usize>, String)>::new());
    let mut new_origins = Vec::new();
    let lines = replaced.values().chain(hoisted.values()).flatten();
    let results = lines.filter_map(|line| line.split_once(" = ")).flat_map(|it| it.0.split(", "));
    let defined: FxHashSet<&str> = results.filter_map(|it| Some(it.split_once(':')?.0)).collect();
    for ((id, inst), &origin) in function.insts.iter().zip(origins) {
        let span = inst.syntax.span.clone();
        let line_start = text[..span.start].rfind('\n').unwrap_or(0);
        let hoist = |is_jump, at: usize, edits: &mut Vec<_>, origins: &mut Vec<_>| {
            for line in hoisted.get(&LoopEntry { last: id, is_jump }).into_iter().flatten() {
                edits.push((at..at, [&text[line_start..inst.syntax.span.start], line].concat()));
                origins.push(InstOrigin { is_new: true, ..origin });
            }
        };
        hoist(true, line_start, &mut edits, &mut new_origins);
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
        hoist(false, span.end, &mut edits, &mut new_origins);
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
fn survivors(flow: &Dataflow, patch: &MirPatch) -> SecondaryMap<InstId, bool> {
    let MirPatch { replaced, reads, .. } = patch;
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
