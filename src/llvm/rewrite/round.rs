//! One pass over a function: its plans are solved, and those that do not collide are carried out.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Body, Kind, MOVE};
use super::cone::{self, Cone, Plan, Shape};
use super::lift::{self, Lifted};
use super::write::{Writer, Written};
use super::{Change, Interface, MirRewriter, Solved, Spliced, edit};
use crate::machine::table::Cost;
use crate::optimize::Replacement;
use crate::read::mir::syntax;

/// The function's new text, if anything is replaced. The error is a line that cannot be read.
pub fn round(
    rewriter: &MirRewriter,
    text: &str,
    interface: &Interface,
    shape: Shape,
    spliced: &mut Spliced,
) -> Result<Option<String>, String> {
    let Some(span) = body_span(text) else { return Ok(None) };
    let blocks = syntax::parse(text, span.clone()).map_err(|fault| {
        let start = text[..fault.offset].rfind('\n').map_or(0, |at| at + 1);
        format!("{} in `{}`", fault.message, text[start..].lines().next().unwrap_or("").trim())
    })?;
    let (machine, yaml) = (rewriter.machine(), &text[..span.start]);
    let mut opcodes = blocks.iter().flat_map(|it| &it.instructions).map(|it| it.opcode);
    let marks = machine.family().backend().whole_wave_marks;
    if opcodes.any(|opcode| marks.iter().any(|mark| opcode.contains(mark))) {
        return Ok(None);
    }
    let body = Body::new(machine, yaml, &blocks, interface);
    let facts = lift::facts(machine, &body, &interface.arguments);
    let solve = |Plan { cones, shared }: Plan| {
        let part = |cone: Cone| {
            let lifted = lift::lift(machine, &body, &facts, &cone, shared)?;
            let length: u32 = dying(&body, &cone, &lifted, &[]).map(|it| it.1.instructions).sum();
            // Where a shared definition dies, no cone need be shorter itself.
            let solved = rewriter.solve(&lifted.region, length + u32::from(shared.is_some()))?;
            Some(Part { cone, lifted, solved })
        };
        Some((cones.into_iter().map(part).collect::<Option<Vec<_>>>()?, shared))
    };
    let solved: Vec<_> = cone::plans(&body, shape).into_par_iter().filter_map(solve).collect();

    let next = first_free_number(yaml, &body);
    let (replaced, reads, gone, needed) = Default::default();
    let mut round = Round { rewriter, text, body: &body, next, replaced, reads, gone, needed };
    for (parts, shared) in &solved {
        let refusals = parts.iter().filter_map(|part| part.solved.get()?.as_ref().err());
        spliced.refusals.extend(refusals.map(ToString::to_string));
        spliced.changes.extend(round.carry_out(parts, *shared));
    }
    let Round { replaced, reads, .. } = round;
    Ok((!replaced.is_empty()).then(|| edit::apply(text, &body, &replaced, &reads)))
}

/// One cone of a plan, with its solution.
struct Part<'a> {
    cone: Cone,
    lifted: Lifted<'a>,
    solved: Solved,
}

impl Part<'_> {
    fn replacement(&self) -> Option<&Replacement> {
        self.solved.get()?.as_ref().ok()?.as_ref()
    }
}

struct Round<'r, 'a> {
    rewriter: &'r MirRewriter,
    text: &'r str,
    body: &'r Body<'a>,
    /// The number of the next virtual register.
    next: usize,
    /// The new lines for each root, and the names that they read.
    replaced: FxHashMap<usize, Vec<String>>,
    reads: Vec<usize>,
    /// The members of replaced cones, and the definitions that new code reads.
    gone: FxHashSet<usize>,
    needed: FxHashSet<usize>,
}

impl<'a> Round<'_, 'a> {
    /// Replaces all the parts or none.
    fn carry_out(&mut self, parts: &[Part<'a>], shared: Option<usize>) -> Option<Change> {
        let (body, machine) = (self.body, self.rewriter.machine());
        let mut old: Vec<_> = shared.iter().map(|&index| (index, body.nodes[index].cost)).collect();
        let mut all: Vec<Written> = Vec::new();
        for part @ Part { cone, lifted, .. } in parts {
            let writer = Writer { machine, body, cone, lifted, next: &mut self.next };
            let written = writer.write(part.replacement()?)?;
            let dying: Vec<_> = dying(body, cone, lifted, &written.reads).collect();
            // What dies outside the cone may be in a colder block, and cannot pay for work here.
            let here = dying.iter().filter(|it| cone.contains(it.0)).map(|it| it.1.instructions);
            (written.cost.instructions <= here.sum()).then_some(())?;
            old.extend(dying);
            all.push(written);
        }
        let before = old.iter().fold(Cost::default(), |sum, each| sum + each.1);
        let after = all.iter().fold(Cost::default(), |sum, each| sum + each.cost);
        let weights = self.rewriter.optimizer.weights();
        let saved = before.instructions.saturating_sub(after.instructions);
        let reads = all.iter().flat_map(|written| &written.reads);
        let sources: Vec<usize> = reads.filter_map(|&name| body.names[name].definition).collect();
        if saved == 0 || weights.of(after) >= weights.of(before) || self.collides(parts, &sources) {
            return None;
        }

        let replacements = || parts.iter().filter_map(Part::replacement);
        let line =
            |&(index, _): &(usize, _)| self.text[body.nodes[index].source.span.clone()].into();
        let change = Change {
            before: old.iter().map(line).collect(),
            after: all.iter().flat_map(|written| written.stages.concat()).collect(),
            saved,
            costs: [before, after],
            verdict: replacements().map(|it| it.verdict).min()?,
            rules: replacements().flat_map(|it| it.rules.iter().cloned()).collect(),
        };
        self.needed.extend(sources);
        for (part, written) in parts.iter().zip(all) {
            self.gone.extend(&part.cone.members);
            self.replaced.extend(part.lifted.roots.iter().copied().zip(written.stages));
            self.reads.extend(written.reads);
        }
        Some(change)
    }

    /// Whether the parts overlap an earlier change, or some new code would read what is removed.
    fn collides(&self, parts: &[Part], sources: &[usize]) -> bool {
        let is_removed = |at: &usize| self.gone.contains(at) && !self.replaced.contains_key(at);
        let is_needed = |at: &usize| self.needed.contains(at) || sources.contains(at);
        sources.iter().any(is_removed)
            || parts.iter().any(|Part { cone, lifted, .. }| {
                let mut members = cone.members.iter();
                members
                    .any(|it| self.gone.contains(it) || !lifted.roots.contains(it) && is_needed(it))
            })
    }
}

/// The nodes that die with a cone if the new code reads only the names `reads`, with their costs.
fn dying<'a>(
    body: &'a Body,
    cone: &'a Cone,
    lifted: &'a Lifted,
    reads: &'a [usize],
) -> impl Iterator<Item = (usize, Cost)> + 'a {
    let is_unused = move |&&index: &&usize| {
        let mut names = body.nodes[index].writes.iter();
        names.all(|name| !reads.contains(name) && !cone.is_read_outside(body, *name))
    };
    lifted.folded.iter().filter(is_unused).chain(&cone.members).map(move |&index| {
        let node = &body.nodes[index];
        // A half that is also wanted elsewhere has to be copied into its pair.
        let copied = node.reads.iter().filter(|read| {
            matches!(node.kind, Kind::Pair) && cone.is_read_outside(body, read.name)
        });
        (index, copied.fold(node.cost, |cost, _| cost + MOVE))
    })
}

/// The indented lines after `body:`.
fn body_span(text: &str) -> Option<std::ops::Range<usize>> {
    let key = text.find("\nbody:")? + 1;
    let start = key + text[key..].find('\n')?;
    let lines = text[start..].split_inclusive('\n');
    let inside = lines.take_while(|line| line.starts_with(char::is_whitespace));
    Some(start..start + inside.map(str::len).sum::<usize>())
}

fn first_free_number(yaml: &str, body: &Body) -> usize {
    let listed = yaml.split("id: ").filter_map(|rest| rest.split([',', '\n', ' ']).next());
    let used = body.numbers.keys().map(|name| &name[1..]);
    listed.chain(used).filter_map(|it| it.parse::<u32>().ok()).max().map_or(0, |it| it as usize + 1)
}
