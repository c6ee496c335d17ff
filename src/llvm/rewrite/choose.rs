//! Chooses among solved cones those that pay, and do not collide with one another.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::change::{Change, InstOrigin};
use super::cone::Cone;
use super::dataflow::{Dataflow, DataflowNode, MOVE, NodeKind};
use super::edit::MirPatch;
use super::facts::FactProver;
use super::interface::Interface;
use super::lift::{LiftedCone, with_source};
use super::loops::LoopNest;
use super::rewriter::{MirRewriter, SharedReplacement};
use super::throughput::LoopThroughput;
use super::write::{ConeWriter, WrittenCone};
use crate::machine::table::{Cost, Operand, Weights};
use crate::optimize::Replacement;
use crate::read::mir::{InstId, RegId, RegKind};

/// How many instructions a change may add to the function, if fewer run.
const MAX_GROWTH: f64 = 3.0;

pub struct SolvedCone<'a> {
    pub cone: Cone,
    pub lifted: LiftedCone<'a>,
    pub solved: SharedReplacement,
    pub sharing: Sharing,
}

/// How often the invariant part of a cone's new code is paid for.
#[derive(Clone, Copy)]
pub struct Sharing {
    /// How often that part runs.
    pub frequency: f64,
    /// How many equal cones have one such part between them.
    pub cones: u32,
}

/// What some instructions take, in the text and in one call of the function.
#[derive(Default)]
struct Expense {
    length: f64,
    executed: f64,
    weight: f64,
}

impl Expense {
    /// `count` copies of something that runs `frequency` times. A negative count takes it away.
    fn add(&mut self, weights: Weights, cost: Cost, count: f64, frequency: f64) {
        self.length += count * f64::from(cost.instructions);
        self.executed += count * frequency * f64::from(cost.instructions);
        self.weight += count * frequency * f64::from(weights.of(cost));
    }
}

impl SolvedCone<'_> {
    fn replacement(&self) -> Option<&Replacement> {
        (*self.solved).as_ref().ok()?.as_ref()
    }

    /// Whether the new branch tests a loop's variable whose update has sunk to just before it. The
    /// two values could then not share a register.
    pub fn tests_stale_variable(&self, flow: &Dataflow) -> bool {
        let Some(Replacement { program, scheduled, .. }) = self.replacement() else { return false };
        let is_updated = |(_, phi): (InstId, &DataflowNode)| {
            let mut updates =
                phi.reads.iter().filter_map(|it| flow.function.regs[it.reg].definition);
            phi.inst.syntax.opcode == "PHI" && updates.any(|it| self.cone.sunk.contains(&it))
        };
        let stale = program.inputs.iter().filter(|input| {
            self.lifted.inputs[input.0]
                .reg()
                .and_then(|it| flow.definition(it))
                .is_some_and(is_updated)
        });
        let (stale, mut is_tested): (Vec<_>, _) =
            (stale.map(|it| Operand::Register(it.2)).collect(), false);
        if let Some(branch) = scheduled.insts.last() {
            flow.machine
                .table()
                .walk(&branch.instruction, |it| is_tested |= stale.contains(it.operand));
        }
        is_tested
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
    nest: &'r LoopNest,
    origins: &'r [InstOrigin],
    /// The original instructions at which no more registers may be live.
    crowded: &'r BTreeSet<InstId>,
    /// The number of the next virtual register.
    next: &'r mut u32,
    pub patch: MirPatch,
    throughput: LoopThroughput<'r, 'a>,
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
        nest: &'r LoopNest,
        origins: &'r [InstOrigin],
        crowded: &'r BTreeSet<InstId>,
        next: &'r mut u32,
    ) -> Self {
        let (patch, gone, lost, needed) = Default::default();
        let throughput = LoopThroughput::new(flow, nest);
        Edits {
            rewriter,
            flow,
            interface,
            nest,
            origins,
            crowded,
            next,
            patch,
            throughput,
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
        let frequency = |id: InstId| self.nest.frequency(flow.function.insts[id].block);
        let (weights, mut gain, mut invariant) =
            (self.rewriter.optimizer.weights(), Expense::default(), 0);
        for solved @ SolvedCone { cone, lifted, sharing, .. } in cones {
            let writer = ConeWriter::new(flow, restrictions, cone, lifted, self.next);
            let written = writer.write(solved.replacement()?)?;
            let dying: Vec<_> = dying(flow, cone, lifted, &written.reads).collect();
            let last = *lifted.stages.last()?;
            let (once, share) = (solved.replacement()?.invariant, 1.0 / f64::from(sharing.cones));
            gain.add(weights, written.cost, -1.0, frequency(last));
            gain.add(weights, once, 1.0, frequency(last));
            gain.add(weights, once, -share, sharing.frequency);
            invariant += once.instructions;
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
        old.iter().for_each(|&(id, cost)| gain.add(weights, cost, 1.0, frequency(id)));
        // Frequencies are often guesses, so code that is no shorter must be clearly faster.
        let hottest = old.iter().map(|it| frequency(it.0)).fold(0.0, f64::max);
        let is_clear = match gain.length {
            0.5.. => true,
            -0.5.. => gain.executed >= hottest / 4.0,
            length => gain.executed >= hottest / 2.0 && -length <= MAX_GROWTH,
        };
        let pays = is_clear && gain.executed > 0.0 && gain.weight > 0.0;
        let saved = (before.instructions + invariant).saturating_sub(after.instructions);
        let reads: Vec<_> = all.iter().flat_map(|written| written.reads.iter().copied()).collect();
        let lost: Vec<_> = cones.iter().flat_map(|cone| cone.lost(flow)).collect();
        let collides = reads.iter().any(|reg| self.lost.contains(reg) || lost.contains(reg))
            || lost.iter().any(|reg| self.needed.contains(reg))
            || cones.iter().flat_map(|it| &it.cone.members).any(|id| self.gone.contains(id));
        if !pays || collides {
            return None;
        }
        let mut repeated = Vec::new();
        for solved @ SolvedCone { lifted, .. } in cones {
            let block = flow.nodes[*lifted.stages.last()?].inst.block;
            repeated.push((block, &solved.replacement()?.repeated[..]));
            if !lifted.assumed.iter().all(|&reg| prover.proves(reg, block)) {
                log::debug!("a replacement is dropped, since a fact of it is not proved");
                return None;
            }
        }
        let old: Vec<_> = old.into_iter().map(|it| it.0).collect();
        if !self.interface.is_for_size && !self.throughput.admit(&old, &repeated) {
            log::debug!(
                "a replacement is dropped, since its loop's busiest pipe would have more to do"
            );
            return None;
        }

        let replacements = || cones.iter().filter_map(SolvedCone::replacement);
        let roots = cones.iter().flat_map(|cone| &cone.lifted.stages);
        let change = Change {
            before: old.iter().map(|&id| flow.line(id)).collect(),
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
            self.patch.replaced.extend(solved.lifted.stages.iter().copied().zip(written.stages));
            self.patch.replaced.extend(solved.cone.sunk.iter().map(|&id| (id, Vec::new())));
            self.patch.reads.extend(written.reads);
        }
        Some(change)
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
        let is_in_place = matches!(node.reads[..], [low, high] if low.is_paired_with(high));
        let overwritten = flow.needlessly_overwritten(id).filter(|&reg| {
            flow.needs_move(reg, id)
                && !cone
                    .members
                    .iter()
                    .chain(&lifted.folded)
                    .any(|&it| flow.function.regs[reg].definition == Some(it))
        });
        let copies = if is_in_place { 0 } else { copied.count() + overwritten.iter().len() };
        (id, (0..copies).fold(node.cost, |cost, _| cost + MOVE))
    })
}
