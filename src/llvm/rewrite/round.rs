//! Passes over a function: groups of cones are solved, and those that do not collide are replaced.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::change::{Change, Refusal, RewrittenBody};
use super::cone::{self, Cone, ConeGroup, Partition};
use super::dataflow::{Dataflow, MOVE, NodeKind};
use super::edit::{self, Replaced};
use super::interface::Interface;
use super::lift::{self, LiftedCone};
use super::rewriter::{MirRewriter, SharedReplacement};
use super::write::{ConeWriter, WrittenCone};
use crate::machine::table::Cost;
use crate::optimize::Replacement;
use crate::read::Fault;
use crate::read::mir::{self, InstId, Properties, RegId};

/// Rewrites the blocks of one function.
pub fn rewrite(
    rewriter: &MirRewriter,
    blocks: &str,
    properties: &Properties,
    interface: &Interface,
) -> Result<RewrittenBody, Refusal> {
    let (machine, mut body) = (rewriter.machine(), RewrittenBody::default());
    blocks.clone_into(&mut body.text);
    for partition in [Partition::FanoutFree, Partition::SharedDefinitions] {
        let (text, count) = (std::mem::take(&mut body.text), body.changes.len());
        let function = mir::read(&text, 0..text.len(), properties, machine)
            .map_err(|fault| unreadable(&text, fault))?;
        let marks = machine.family().backend().whole_wave_marks;
        let mut opcodes = function.insts.values().map(|inst| inst.syntax.opcode);
        if opcodes.any(|opcode| marks.iter().any(|mark| opcode.contains(mark))) {
            return Ok(RewrittenBody::default());
        }
        let new =
            round(rewriter, &Dataflow::new(machine, &function), interface, partition, &mut body);
        drop(function);
        match new {
            Some(new) => (body.text, body.checkpoint) = (new, Some((text, count))),
            None => body.text = text,
        }
    }
    Ok(body)
}

fn unreadable(text: &str, Fault { offset, message }: Fault) -> Refusal {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default().trim().to_owned();
    Refusal::Unreadable { message, line }
}

/// The function's new text, if anything is replaced.
fn round(
    rewriter: &MirRewriter,
    flow: &Dataflow,
    interface: &Interface,
    partition: Partition,
    body: &mut RewrittenBody,
) -> Option<String> {
    let facts = lift::facts(flow, &interface.arguments);
    let solve = |ConeGroup { cones, shared }: ConeGroup| {
        let solve = |cone: Cone| {
            let lifted = lift::lift(flow, &facts, &cone, shared)?;
            let length: u32 = dying(flow, &cone, &lifted, &[]).map(|it| it.1.instructions).sum();
            // Where a shared definition dies, no cone need be shorter itself.
            let solved = rewriter.solve(&lifted.region, length + u32::from(shared.is_some()))?;
            Some(SolvedCone { cone, lifted, solved })
        };
        Some((cones.into_iter().map(solve).collect::<Option<Vec<_>>>()?, shared))
    };
    let solved: Vec<_> = cone::groups(flow, partition).into_par_iter().filter_map(solve).collect();

    let (next, (replaced, reads, gone, needed)) =
        (flow.function.first_free_number, Default::default());
    let mut edits = Edits { rewriter, flow, interface, next, replaced, reads, gone, needed };
    for (cones, shared) in &solved {
        let failures = cones.iter().filter_map(|cone| cone.solved.get()?.as_ref().err());
        body.refusals.extend(failures.cloned().map(Refusal::Failed));
        body.changes.extend(edits.replace(cones, *shared));
    }
    (!edits.replaced.is_empty()).then(|| edit::apply(flow, &edits.replaced, &edits.reads))
}

struct SolvedCone<'a> {
    cone: Cone,
    lifted: LiftedCone<'a>,
    solved: SharedReplacement,
}

impl SolvedCone<'_> {
    fn replacement(&self) -> Option<&Replacement> {
        self.solved.get()?.as_ref().ok()?.as_ref()
    }
}

/// The replacements that a round has settled on so far.
struct Edits<'r, 'a> {
    rewriter: &'r MirRewriter,
    flow: &'r Dataflow<'a>,
    interface: &'r Interface,
    /// The number of the next virtual register.
    next: u32,
    replaced: Replaced,
    /// The registers that the new lines read.
    reads: Vec<RegId>,
    /// The members of replaced cones, and the definitions that new code reads.
    gone: FxHashSet<InstId>,
    needed: FxHashSet<InstId>,
}

impl<'a> Edits<'_, 'a> {
    /// Replaces all the cones or none.
    fn replace(&mut self, cones: &[SolvedCone<'a>], shared: Option<InstId>) -> Option<Change> {
        let (flow, restrictions) = (self.flow, &self.interface.restrictions[..]);
        let mut old: Vec<_> = shared.iter().map(|&id| (id, flow.nodes[id].cost)).collect();
        let mut all: Vec<WrittenCone> = Vec::new();
        for solved @ SolvedCone { cone, lifted, .. } in cones {
            let writer = ConeWriter::new(flow, restrictions, cone, lifted, &mut self.next);
            let written = writer.write(solved.replacement()?)?;
            let dying: Vec<_> = dying(flow, cone, lifted, &written.reads).collect();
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
        let sources: Vec<_> = reads.filter_map(|&reg| flow.function.regs[reg].definition).collect();
        if saved == 0 || weights.of(after) >= weights.of(before) || self.collides(cones, &sources) {
            return None;
        }

        let replacements = || cones.iter().filter_map(SolvedCone::replacement);
        let line = |&(id, _): &(InstId, _)| {
            flow.function.text[flow.function.insts[id].syntax.span.clone()].to_owned()
        };
        let change = Change {
            before: old.iter().map(line).collect(),
            after: all.iter().flat_map(|written| written.stages.concat()).collect(),
            saved,
            costs: [before, after],
            verdict: replacements().map(|it| it.verdict).min()?,
            rules: replacements().flat_map(|it| it.rules.iter().cloned()).collect(),
            regions: cones.iter().map(|cone| cone.lifted.region.clone()).collect(),
        };
        log::debug!("{:?} becomes {:?}", change.before, change.after);
        self.needed.extend(sources);
        for (solved, written) in cones.iter().zip(all) {
            self.gone.extend(&solved.cone.members);
            self.replaced.extend(solved.lifted.roots.iter().copied().zip(written.stages));
            self.reads.extend(written.reads);
        }
        Some(change)
    }

    /// Whether the cones overlap an earlier change, or some new code would read what is removed.
    fn collides(&self, cones: &[SolvedCone], sources: &[InstId]) -> bool {
        let is_removed = |id: &InstId| self.gone.contains(id) && !self.replaced.contains_key(id);
        let is_needed = |id: &InstId| self.needed.contains(id) || sources.contains(id);
        sources.iter().any(is_removed)
            || cones.iter().any(|SolvedCone { cone, lifted, .. }| {
                let mut members = cone.members.iter();
                members
                    .any(|id| self.gone.contains(id) || !lifted.roots.contains(id) && is_needed(id))
            })
    }
}

/// The instructions that die with a cone if the new code reads only `reads`, with their costs.
fn dying<'a>(
    flow: &'a Dataflow,
    cone: &'a Cone,
    lifted: &'a LiftedCone,
    reads: &'a [RegId],
) -> impl Iterator<Item = (InstId, Cost)> + 'a {
    let is_unused = move |&&id: &&InstId| {
        let mut regs = flow.nodes[id].inst.writes.iter();
        regs.all(|reg| !reads.contains(reg) && !cone.is_read_outside(flow, *reg))
    };
    lifted.folded.iter().filter(is_unused).chain(&cone.members).map(move |&id| {
        let node = &flow.nodes[id];
        // A half that is also wanted elsewhere has to be copied into its pair.
        let copied = node.reads.iter().filter(|read| {
            matches!(node.kind, NodeKind::Pair) && cone.is_read_outside(flow, read.reg)
        });
        (id, copied.fold(node.cost, |cost, _| cost + MOVE))
    })
}
