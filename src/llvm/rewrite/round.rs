//! Passes over a function: groups of cones are solved, and those that do not collide are replaced.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::change::{Change, InstOrigin, Refusal, RewrittenBody};
use super::cone::{self, Cone, ConeGroup, Partition};
use super::dataflow::{Dataflow, MOVE, NodeKind};
use super::edit::{self, Replaced};
use super::interface::{Interface, OccupancyGuard};
use super::lift::{self, LiftedCone};
use super::pressure::PressureLimit;
use super::rewriter::{MirRewriter, SharedReplacement};
use super::write::{ConeWriter, WrittenCone};
use crate::machine::table::Cost;
use crate::machine::target::Machine;
use crate::optimize::Replacement;
use crate::read::Fault;
use crate::read::mir::{self, InstId, MachineFunction, Properties, RegId};

/// How often a round's changes are made, each time without those that took too many registers.
const MAX_TRIES: usize = 4;

/// Rewrites the blocks of one function.
pub fn rewrite(
    rewriter: &MirRewriter,
    blocks: &str,
    properties: &Properties,
    interface: &Interface,
) -> Result<RewrittenBody, Refusal> {
    let rewriter = if interface.is_for_size { rewriter.for_size() } else { rewriter };
    let (machine, mut body) = (rewriter.machine(), RewrittenBody::default());
    let backend = machine.family().backend();
    let original = read(blocks, properties, machine)?;
    let mut opcodes = original.insts.values().map(|inst| inst.syntax.opcode);
    if opcodes.any(|opcode| backend.whole_wave_marks.iter().any(|mark| opcode.contains(mark))) {
        return Ok(body);
    }
    blocks.clone_into(&mut body.text);
    body.origins = original.insts.keys().map(|inst| InstOrigin { inst, is_new: false }).collect();
    body.original_length = original.insts.len();
    let occupancy =
        backend.occupancy.as_ref().filter(|_| interface.guard == OccupancyGuard::Estimate);
    let limit = occupancy.map(|it| PressureLimit::new(it, machine.target.features(), &original));
    // No number is given twice, since a debug instruction may name a register that is gone.
    let mut next = original.first_free_number.max(interface.registers);
    for partition in [Partition::FanoutFree, Partition::SharedDefinitions] {
        let (text, origins, count) = (body.text.clone(), body.origins.clone(), body.changes.len());
        let latest = (count > 0).then(|| read(&text, properties, machine)).transpose()?;
        let flow = &Dataflow::new(machine, latest.as_ref().unwrap_or(&original));
        let solved = solve(rewriter, flow, interface, partition);
        let cones = solved.iter().flat_map(|group| &group.0);
        let failures = cones.filter_map(|cone| cone.solved.get()?.as_ref().err());
        body.refusals.extend(failures.cloned().map(Refusal::Failed));

        let (mut crowded, mut wanted) = (BTreeSet::new(), None);
        for _ in 0..MAX_TRIES {
            let (next, (replaced, reads, gone, needed)) = (&mut next, Default::default());
            let (origins, crowded_now) = (&origins[..], &crowded);
            let mut edits = Edits {
                rewriter,
                flow,
                interface,
                origins,
                crowded: crowded_now,
                next,
                replaced,
                reads,
                gone,
                needed,
            };
            let changes: Vec<_> =
                solved.iter().filter_map(|(cones, shared)| edits.replace(cones, *shared)).collect();
            wanted.get_or_insert(changes.len());
            if changes.is_empty() {
                break;
            }
            let (new, new_origins) = edit::apply(flow, origins, &edits.replaced, &edits.reads);
            let excesses = match &limit {
                Some(limit) => limit.excesses(&read(&new, properties, machine)?),
                None => Vec::new(),
            };
            if excesses.is_empty() {
                body.checkpoint = Some((text.clone(), origins.to_vec(), count));
                (body.text, body.origins) = (new, new_origins);
                body.changes.extend(changes);
                break;
            }
            crowded.extend(excesses.iter().map(|id| new_origins[id.index()].inst));
        }
        let dropped = wanted.unwrap_or(0).saturating_sub(body.changes.len() - count);
        body.refusals.extend((dropped > 0).then_some(Refusal::Pressure(dropped)));
    }
    Ok(body)
}

fn read<'a>(
    text: &'a str,
    properties: &Properties<'a>,
    machine: &Machine,
) -> Result<MachineFunction<'a>, Refusal> {
    mir::read(text, 0..text.len(), properties, machine).map_err(|fault| unreadable(text, fault))
}

fn unreadable(text: &str, Fault { offset, message }: Fault) -> Refusal {
    let start = text[..offset].rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default().trim().to_owned();
    Refusal::Unreadable { message, line }
}

/// The groups of which each cone has a replacement, with the definition that they share.
fn solve<'a>(
    rewriter: &MirRewriter,
    flow: &'a Dataflow<'a>,
    interface: &Interface,
    partition: Partition,
) -> Vec<(Vec<SolvedCone<'a>>, Option<InstId>)> {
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
    cone::groups(flow, partition).into_par_iter().filter_map(solve).collect()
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
    origins: &'r [InstOrigin],
    /// The original instructions at which no more registers may be live.
    crowded: &'r BTreeSet<InstId>,
    /// The number of the next virtual register.
    next: &'r mut u32,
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
            let writer = ConeWriter::new(flow, restrictions, cone, lifted, self.next);
            let written = writer.write(solved.replacement()?)?;
            let dying: Vec<_> = dying(flow, cone, lifted, &written.reads).collect();
            // What dies outside the cone cannot pay for work here if its block may be colder.
            let pays = |id| cone.contains(id) || self.runs_as_often(id, lifted.roots[0]);
            let here = dying.iter().filter(|it| pays(it.0)).map(|it| it.1.instructions);
            (written.cost.instructions <= here.sum()).then_some(())?;
            old.extend(dying);
            all.push(written);
        }
        // New code may keep any of its sources alive from the first old instruction to the last.
        let places = || old.iter().map(|it| self.origins[it.0.index()].inst);
        self.crowded.range(places().min()?..=places().max()?).next().is_none().then_some(())?;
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
        let roots = cones.iter().flat_map(|cone| &cone.lifted.roots);
        let change = Change {
            before: old.iter().map(line).collect(),
            after: all.iter().flat_map(|written| written.stages.concat()).collect(),
            saved,
            costs: [before, after],
            verdict: replacements().map(|it| it.verdict).min()?,
            rules: replacements().flat_map(|it| it.rules.iter().cloned()).collect(),
            regions: cones.iter().map(|cone| cone.lifted.region.clone()).collect(),
            root: roots.map(|root| self.origins[root.index()].inst).max(),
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

    fn runs_as_often(&self, one: InstId, other: InstId) -> bool {
        let block = |id| self.flow.function.insts[id].block.index();
        let frequency = |id| self.interface.frequencies.get(block(id));
        frequency(one).zip(frequency(other)).is_some_and(|(one, other)| one >= other)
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
