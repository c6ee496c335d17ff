//! Chooses among solved cones those that pay, and do not collide with one another.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::change::{Change, InstOrigin};
use super::cone::Cone;
use super::dataflow::{Dataflow, MOVE, NodeKind};
use super::edit::Replaced;
use super::facts::FactProver;
use super::interface::Interface;
use super::lift::{LiftedCone, with_source};
use super::rewriter::{MirRewriter, SharedReplacement};
use super::write::{ConeWriter, WrittenCone};
use crate::machine::table::Cost;
use crate::optimize::Replacement;
use crate::read::mir::{InstId, RegId, RegKind};

pub struct SolvedCone<'a> {
    pub cone: Cone,
    pub lifted: LiftedCone<'a>,
    pub solved: SharedReplacement,
}

impl SolvedCone<'_> {
    fn replacement(&self) -> Option<&Replacement> {
        self.solved.get()?.as_ref().ok()?.as_ref()
    }

    /// The registers that nothing writes once it is replaced.
    fn lost(&self, flow: &Dataflow) -> Vec<RegId> {
        let written = self.cone.members.iter().flat_map(|&id| &flow.nodes[id].inst.writes).copied();
        let is_virtual = |reg: &RegId| flow.function.regs[*reg].kind == RegKind::Virtual;
        written
            .filter(is_virtual)
            .filter(|&reg| !self.lifted.outputs.contains(&Some(reg)))
            .collect()
    }
}

/// The replacements that a round has settled on so far.
pub struct Edits<'r, 'a> {
    rewriter: &'r MirRewriter,
    flow: &'r Dataflow<'a>,
    interface: &'r Interface,
    origins: &'r [InstOrigin],
    /// The original instructions at which no more registers may be live.
    crowded: &'r BTreeSet<InstId>,
    /// The number of the next virtual register.
    next: &'r mut u32,
    pub replaced: Replaced,
    /// The registers that the new lines read.
    pub reads: Vec<RegId>,
    /// The members of replaced cones, the registers that go with them, and those that new code reads.
    gone: FxHashSet<InstId>,
    lost: FxHashSet<RegId>,
    needed: FxHashSet<RegId>,
}

impl<'r, 'a> Edits<'r, 'a> {
    pub fn new(
        rewriter: &'r MirRewriter,
        flow: &'r Dataflow<'a>,
        interface: &'r Interface,
        origins: &'r [InstOrigin],
        crowded: &'r BTreeSet<InstId>,
        next: &'r mut u32,
    ) -> Self {
        let (replaced, reads, gone, lost, needed) = Default::default();
        Edits {
            rewriter,
            flow,
            interface,
            origins,
            crowded,
            next,
            replaced,
            reads,
            gone,
            lost,
            needed,
        }
    }

    /// Replaces all the cones or none.
    pub fn replace(
        &mut self,
        cones: &[SolvedCone<'a>],
        shared: Option<InstId>,
        prover: &mut FactProver,
    ) -> Option<Change> {
        let (flow, restrictions) = (self.flow, &self.interface.restrictions[..]);
        let doomed = with_source(flow, shared).into_iter();
        let mut old: Vec<_> = doomed.map(|id| (id, flow.nodes[id].cost)).collect();
        let mut all: Vec<WrittenCone> = Vec::new();
        for solved @ SolvedCone { cone, lifted, .. } in cones {
            let writer = ConeWriter::new(flow, restrictions, cone, lifted, self.next);
            let written = writer.write(solved.replacement()?)?;
            let dying: Vec<_> = dying(flow, cone, lifted, &written.reads).collect();
            let last = *lifted.stages.last()?;
            // What dies outside the cone cannot pay for work here if its block may be colder.
            let pays = |id| cone.contains(id) || self.runs_as_often(id, last);
            let here = dying.iter().filter(|it| pays(it.0)).map(|it| it.1.instructions);
            (written.cost.instructions <= here.sum()).then_some(())?;
            (!written.reads.iter().any(|&reg| outlives_its_update(flow, cone, reg, last)))
                .then_some(())?;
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
        let reads: Vec<_> = all.iter().flat_map(|written| written.reads.iter().copied()).collect();
        let lost: Vec<_> = cones.iter().flat_map(|cone| cone.lost(flow)).collect();
        let collides = reads.iter().any(|reg| self.lost.contains(reg) || lost.contains(reg))
            || lost.iter().any(|reg| self.needed.contains(reg))
            || cones.iter().flat_map(|it| &it.cone.members).any(|id| self.gone.contains(id));
        if saved == 0 || weights.of(after) >= weights.of(before) || collides {
            return None;
        }
        for SolvedCone { lifted, .. } in cones {
            let block = flow.nodes[*lifted.stages.last()?].inst.block;
            if !lifted.assumed.iter().all(|&reg| prover.proves(reg, block)) {
                log::debug!("a replacement is dropped, since a fact of it is not proved");
                return None;
            }
        }

        let replacements = || cones.iter().filter_map(SolvedCone::replacement);
        let line = |&(id, _): &(InstId, _)| {
            flow.function.text[flow.function.insts[id].syntax.span.clone()].to_owned()
        };
        let roots = cones.iter().flat_map(|cone| &cone.lifted.stages);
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
        self.needed.extend(reads);
        self.lost.extend(lost);
        for (solved, written) in cones.iter().zip(all) {
            self.gone.extend(&solved.cone.members);
            self.replaced.extend(solved.lifted.stages.iter().copied().zip(written.stages));
            self.replaced.extend(solved.cone.sunk.iter().map(|&id| (id, Vec::new())));
            self.reads.extend(written.reads);
        }
        Some(change)
    }

    fn runs_as_often(&self, one: InstId, other: InstId) -> bool {
        let block = |id| self.flow.function.insts[id].block.index();
        let frequency = |id| self.interface.frequencies.get(block(id));
        frequency(one).zip(frequency(other)).is_some_and(|(one, other)| one >= other)
    }
}

/// Whether a read at `place` would be the first to keep a loop's variable alive beside its next
/// value. The two could then no longer share a register, and each iteration would copy one.
fn outlives_its_update(flow: &Dataflow, cone: &Cone, reg: RegId, place: InstId) -> bool {
    let Some((id, phi)) = flow.definition(reg).filter(|it| it.1.inst.syntax.opcode == "PHI") else {
        return false;
    };
    let mut updates = phi.reads.iter().filter_map(|read| flow.function.regs[read.reg].definition);
    updates.any(|update| {
        id < update
            && update < place
            && !cone.sunk.contains(&update)
            && flow.users[reg].iter().all(|&user| user <= update)
    })
}

/// The instructions that die with a cone if the new code reads only `reads`, with their costs.
pub fn dying<'a>(
    flow: &'a Dataflow,
    cone: &'a Cone,
    lifted: &'a LiftedCone,
    reads: &'a [RegId],
) -> impl Iterator<Item = (InstId, Cost)> + 'a {
    let is_unused = move |&&id: &&InstId| {
        let mut regs = flow.nodes[id].inst.writes.iter();
        regs.all(|reg| !reads.contains(reg) && !cone.is_read_outside(flow, *reg))
    };
    let is_read = move |id: InstId| flow.nodes[id].inst.writes.iter().any(|it| reads.contains(it));
    let unused = lifted.folded.iter().filter(is_unused).flat_map(|&id| with_source(flow, Some(id)));
    unused.filter(move |&id| !is_read(id)).chain(cone.members.iter().copied()).map(move |id| {
        let node = &flow.nodes[id];
        // A half that is also wanted elsewhere has to be copied into its pair.
        let copied = node.reads.iter().filter(|read| {
            matches!(node.kind, NodeKind::Pair) && cone.is_read_outside(flow, read.reg)
        });
        (id, copied.fold(node.cost, |cost, _| cost + MOVE))
    })
}
