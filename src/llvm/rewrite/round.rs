//! Passes over a function: groups of cones are solved, and those that do not collide are replaced.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::change::{InstOrigin, Refusal, RewrittenBody};
use super::choose::{Edits, Sharing, SolvedCone, dying};
use super::cone::{self, Cone, ConeGroup, Partition};
use super::dataflow::{Dataflow, Pin};
use super::edit::Folds;
use super::facts::{FactProver, FunctionFacts};
use super::interface::{Caution, Interface};
use super::lift::LiftedCone;
use super::loops::LoopNest;
use super::pressure::PressureLimit;
use super::rewriter::MirRewriter;
use super::{edit, lane_moves, lift, motion, twins, write_back};
use crate::digest::Digest;
use crate::machine::target::Machine;
use crate::optimize::rule_list::Fold;
use crate::read::Fault;
use crate::read::mir::{self, InstId, MachineFunction, Properties};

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
    let rewriter = if interface.caution == Caution::Quick { rewriter.quick() } else { rewriter };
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
    let is_estimated = matches!(interface.caution, Caution::Estimated | Caution::Strict);
    let occupancy = backend.occupancy.as_ref().filter(|_| is_estimated);
    let limit = occupancy.map(|it| PressureLimit::new(it, machine.target.features(), &original));
    // No number is given twice, since a debug instruction may name a register that is gone.
    let next = original.first_free_number.max(interface.registers);
    let mut rounds = Rounds { rewriter, properties, interface, limit, next, body };

    let flow = Dataflow::new(machine, &original, interface.lifts_floats);
    // These come first, since a fused user could not take a move. One fold may leave another.
    for _ in 0..lane_moves::MAX_ROUNDS {
        if backend.lane_move.as_ref().is_some_and(|it| rounds.body.text.contains(it.opcode))
            && rewriter.has_fold(Fold::LaneMoves)
        {
            rounds.on_latest(&flow, Rounds::fold_lane_moves)?;
        }
    }
    rounds.on_latest(&flow, |it, flow| it.run(flow, cone::groups(flow, Partition::FanoutFree)))?;
    if interface.caution == Caution::Strict {
        return Ok(rounds.body);
    }
    // What only new code shares was chosen with its users in view.
    let shared = |flow: &Dataflow| {
        let partitions = [Partition::SharedSources, Partition::SharedDefinitions];
        Vec::from_iter(partitions.into_iter().flat_map(|it| cone::groups(flow, it)))
    };
    rounds.on_sites(&flow, shared, Rounds::run)?;
    // These come last, since no later round would take a packed instruction apart.
    rounds.on_sites(&flow, twins::groups, Rounds::run)?;
    if !rounds.body.changes.is_empty() {
        rounds.on_latest(&flow, Rounds::tidy)?;
    }
    // No cone can hold an access that moves its base on.
    rounds.on_sites(&flow, |flow| write_back::find(rewriter, flow), Rounds::fold_write_backs)?;
    Ok(rounds.body)
}

/// What lasts from one round over a function to the next.
struct Rounds<'r> {
    rewriter: &'r MirRewriter,
    properties: &'r Properties<'r>,
    interface: &'r Interface,
    limit: Option<PressureLimit<'r>>,
    /// The number of the next virtual register.
    next: u32,
    body: RewrittenBody,
}

impl Rounds<'_> {
    /// Runs a round on the body as it stands, which is the `original` until something changes.
    fn on_latest(
        &mut self,
        original: &Dataflow,
        round: impl FnOnce(&mut Self, &Dataflow) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        if self.body.changes.is_empty() {
            return round(self, original);
        }
        let text = self.body.text.clone();
        let latest = read(&text, self.properties, original.machine)?;
        round(self, &Dataflow::new(original.machine, &latest, self.interface.lifts_floats))
    }

    /// The same for a round on what `find` gives. If the `original` has nothing of the kind, the
    /// body is not read again.
    fn on_sites<T>(
        &mut self,
        original: &Dataflow,
        find: impl Fn(&Dataflow) -> Vec<T>,
        round: impl FnOnce(&mut Self, &Dataflow, Vec<T>) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        match find(original) {
            sites if sites.is_empty() => Ok(()),
            sites if self.body.changes.is_empty() => round(self, original, sites),
            _ => self.on_latest(original, |it, flow| round(it, flow, find(flow))),
        }
    }

    fn fold_lane_moves(&mut self, flow: &Dataflow) -> Result<(), Refusal> {
        let folds = lane_moves::fold(flow, &self.body.origins, &mut self.next);
        self.apply(flow, folds);
        Ok(())
    }

    fn fold_write_backs(
        &mut self,
        flow: &Dataflow,
        found: Vec<write_back::WriteBack>,
    ) -> Result<(), Refusal> {
        let (context, origins) = ((self.rewriter, self.interface), &self.body.origins);
        let folds = write_back::fold(context, flow, &found, origins, &mut self.next);
        self.apply(flow, folds);
        Ok(())
    }

    fn apply(&mut self, flow: &Dataflow, folds: Folds) {
        if !folds.changes.is_empty() {
            let body = &mut self.body;
            (body.text, body.origins) = edit::apply(flow, &body.origins, &folds.patch);
            body.changes.extend(folds.changes);
        }
    }

    fn tidy(&mut self, flow: &Dataflow) -> Result<(), Refusal> {
        let nest = LoopNest::new(flow, self.interface);
        if let Some((text, origins)) = motion::tidy(flow, &nest, &self.body.origins)
            && excesses(self.limit.as_ref(), &text, self.properties, flow.machine)?.is_empty()
        {
            (self.body.text, self.body.origins) = (text, origins);
        }
        Ok(())
    }

    /// `flow` is that of the body as it stands. Of two groups that collide, the earlier is replaced.
    fn run(&mut self, flow: &Dataflow, groups: Vec<ConeGroup>) -> Result<(), Refusal> {
        let Rounds { rewriter, properties, interface, limit, next, body } = self;
        let facts = FunctionFacts::new(flow, &interface.arguments);
        let nest = LoopNest::new(flow, interface);
        let solved = solve(rewriter, flow, &facts, interface, &nest, groups);
        let mut prover = FactProver::new(&facts, &rewriter.optimizer);
        let cones = solved.iter().flat_map(|group| &group.0);
        let failures = cones.filter_map(|cone| (*cone.solved).as_ref().err());
        body.refusals.extend(failures.cloned().map(Refusal::Failed));

        let (count, mut crowded, mut wanted) = (body.changes.len(), BTreeSet::new(), None);
        for _ in 0..MAX_TRIES {
            let mut edits =
                Edits::new(rewriter, flow, interface, &nest, &body.origins, &crowded, next);
            let changes: Vec<_> = solved
                .iter()
                .filter_map(|(cones, shared)| edits.replace(cones, *shared, &mut prover))
                .collect();
            wanted.get_or_insert(changes.len());
            if changes.is_empty() {
                break;
            }
            let (text, origins) = edit::apply(flow, &body.origins, &edits.patch);
            let excesses = excesses(limit.as_ref(), &text, properties, flow.machine)?;
            if excesses.is_empty() {
                (body.text, body.origins) = (text, origins);
                body.changes.extend(changes);
                break;
            }
            crowded.extend(excesses.iter().map(|id| origins[id.index()].inst));
        }
        let dropped = wanted.unwrap_or(0).saturating_sub(body.changes.len() - count);
        body.refusals.extend((dropped > 0).then_some(Refusal::Pressure(dropped)));
        Ok(())
    }
}

/// The instructions of `text` at which too many registers are live.
fn excesses(
    limit: Option<&PressureLimit>,
    text: &str,
    properties: &Properties,
    machine: &Machine,
) -> Result<Vec<InstId>, Refusal> {
    limit.map_or(Ok(Vec::new()), |limit| Ok(limit.excesses(&read(text, properties, machine)?)))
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
    facts: &FunctionFacts,
    interface: &Interface,
    nest: &LoopNest,
    groups: Vec<ConeGroup>,
) -> Vec<(Vec<SolvedCone<'a>>, Option<InstId>)> {
    let lift = |ConeGroup { cones, shared }: ConeGroup| {
        let lift = |cone: Cone| {
            let is_branch = |&id: &InstId| flow.nodes[id].pin == Some(Pin::Branch);
            (!interface.keeps_branches || !cone.members.iter().any(is_branch)).then_some(())?;
            Some((lift::lift(flow, facts, &cone, shared)?, cone))
        };
        Some((cones.into_iter().map(lift).collect::<Option<Vec<_>>>()?, shared))
    };
    let groups: Vec<_> = groups.into_par_iter().filter_map(lift).collect();
    let root = |lifted: &LiftedCone| flow.nodes[lifted.stages[lifted.stages.len() - 1]].inst;
    let kind = |lifted: &LiftedCone| {
        let nodes: Vec<_> = lifted.region.dag.iter().map(|it| it.1).collect();
        Digest::of((root(lifted).scheduling_region, nodes))
    };
    let mut repeats = FxHashMap::<_, u32>::default();
    for (lifted, _) in groups.iter().flat_map(|group| &group.0) {
        *repeats.entry(kind(lifted)).or_default() += 1;
    }

    let solve = |(mut lifted, cone): (LiftedCone<'a>, Cone), shared: Option<InstId>| {
        let block = root(&lifted).block;
        let mut length: u32 = dying(flow, &cone, &lifted, &[]).map(|it| it.1.instructions).sum();
        let pinned = cone.members.iter().filter(|&&id| flow.nodes[id].stays()).count();
        // Where a shared definition dies, no cone need be shorter itself, and a cold one may grow.
        if let Some(shared) = shared {
            let is_colder =
                nest.frequency(block) <= 0.75 * nest.frequency(flow.nodes[shared].inst.block);
            length += 1 + u32::from(is_colder);
        }
        (length as usize > pinned).then_some(())?;
        let mut sharing = Sharing { frequency: nest.frequency(block), cones: 1 };
        if length > 1 && interface.caution != Caution::Strict {
            sharing.cones = repeats[&kind(&lifted)];
            lifted.region.shares_constants = sharing.cones > 1;
            if let Some((inner, entry)) = nest.hoisting(flow, block) {
                let inputs = lifted.inputs.iter().zip(0..u64::BITS);
                let still =
                    inputs.filter(|it| it.0.reg().is_some_and(|it| inner.is_invariant(flow, it)));
                lifted.region.invariant_inputs = still.map(|it| 1 << it.1).sum();
                lifted.region.shares_constants = true;
                sharing.frequency = nest.frequency(flow.nodes[entry.last].inst.block);
                // Equal cones share their constants, but not what they make of their own inputs.
                sharing.cones = if lifted.region.invariant_inputs == 0 { sharing.cones } else { 1 };
            }
        }
        let rewriter = if nest.is_cold(block) { rewriter.quick() } else { rewriter };
        let solved = rewriter.solve(&lifted.region, length)?;
        let mut solved = SolvedCone { cone, lifted, solved, sharing };
        if solved.tests_stale_variable(flow) {
            solved.solved = rewriter.on_flags().solve(&solved.lifted.region, length)?;
        }
        Some(solved)
    };
    let solve = |(cones, shared): (Vec<_>, _)| {
        Some((cones.into_iter().map(|it| solve(it, shared)).collect::<Option<_>>()?, shared))
    };
    groups.into_par_iter().filter_map(solve).collect()
}
