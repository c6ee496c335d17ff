//! Passes over a function: groups of cones are solved, and those that do not collide are replaced.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use rayon::prelude::*;

use super::change::{InstOrigin, Refusal, RewrittenBody};
use super::choose::{Edits, SolvedCone, dying};
use super::cone::{self, Cone, ConeGroup, Partition};
use super::dataflow::{Dataflow, Pin};
use super::facts::{FactProver, FunctionFacts};
use super::interface::{Interface, OccupancyGuard};
use super::pressure::PressureLimit;
use super::rewriter::MirRewriter;
use super::{edit, lane_moves, lift};
use crate::machine::target::Machine;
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
    let next = original.first_free_number.max(interface.registers);
    let mut rounds = Rounds { rewriter, properties, interface, limit, next, body };

    let flow = Dataflow::new(machine, &original, interface.lifts_floats);
    // These come first, since a fused user could not take a move. One fold may leave another.
    for _ in 0..lane_moves::MAX_ROUNDS {
        if backend.lane_move.as_ref().is_some_and(|it| rounds.body.text.contains(it.opcode)) {
            rounds.on_latest(&flow, Rounds::fold_lane_moves)?;
        }
    }
    rounds.on_latest(&flow, |it, flow| it.run(flow, Partition::FanoutFree))?;
    // What only new code shares was chosen with its users in view.
    if !cone::groups(&flow, Partition::SharedDefinitions).is_empty() {
        rounds.on_latest(&flow, |it, flow| it.run(flow, Partition::SharedDefinitions))?;
    }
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

    fn fold_lane_moves(&mut self, flow: &Dataflow) -> Result<(), Refusal> {
        let folds = lane_moves::fold(flow, &self.body.origins, &mut self.next);
        if !folds.changes.is_empty() {
            let (text, origins) =
                edit::apply(flow, &self.body.origins, &folds.replaced, &folds.reads);
            self.body.advance(text, origins, folds.changes);
        }
        Ok(())
    }

    /// `flow` is that of the body as it stands.
    fn run(&mut self, flow: &Dataflow, partition: Partition) -> Result<(), Refusal> {
        let Rounds { rewriter, properties, interface, limit, next, body } = self;
        let facts = FunctionFacts::new(flow, &interface.arguments);
        let solved = solve(rewriter, flow, &facts, interface, partition);
        let mut prover = FactProver::new(&facts, &rewriter.optimizer);
        let cones = solved.iter().flat_map(|group| &group.0);
        let failures = cones.filter_map(|cone| cone.solved.get()?.as_ref().err());
        body.refusals.extend(failures.cloned().map(Refusal::Failed));

        let (count, mut crowded, mut wanted) = (body.changes.len(), BTreeSet::new(), None);
        for _ in 0..MAX_TRIES {
            let mut edits = Edits::new(rewriter, flow, interface, &body.origins, &crowded, next);
            let changes: Vec<_> = solved
                .iter()
                .filter_map(|(cones, shared)| edits.replace(cones, *shared, &mut prover))
                .collect();
            wanted.get_or_insert(changes.len());
            if changes.is_empty() {
                break;
            }
            let (text, origins) = edit::apply(flow, &body.origins, &edits.replaced, &edits.reads);
            let excesses = match limit {
                Some(limit) => limit.excesses(&read(&text, properties, flow.machine)?),
                None => Vec::new(),
            };
            if excesses.is_empty() {
                body.advance(text, origins, changes);
                break;
            }
            crowded.extend(excesses.iter().map(|id| origins[id.index()].inst));
        }
        let dropped = wanted.unwrap_or(0).saturating_sub(body.changes.len() - count);
        body.refusals.extend((dropped > 0).then_some(Refusal::Pressure(dropped)));
        Ok(())
    }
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
    partition: Partition,
) -> Vec<(Vec<SolvedCone<'a>>, Option<InstId>)> {
    let solve = |ConeGroup { cones, shared }: ConeGroup| {
        let solve = |cone: Cone| {
            let is_branch = |&id: &InstId| flow.nodes[id].pin == Some(Pin::Branch);
            (!interface.keeps_branches || !cone.members.iter().any(is_branch)).then_some(())?;
            let lifted = lift::lift(flow, facts, &cone, shared)?;
            let length: u32 = dying(flow, &cone, &lifted, &[]).map(|it| it.1.instructions).sum();
            // Where a shared definition dies, no cone need be shorter itself.
            let length = length + u32::from(shared.is_some());
            let pinned = cone.members.iter().filter(|&&id| flow.nodes[id].stays()).count();
            (length as usize > pinned).then_some(())?;
            let solved = rewriter.solve(&lifted.region, length)?;
            Some(SolvedCone { cone, lifted, solved })
        };
        Some((cones.into_iter().map(solve).collect::<Option<Vec<_>>>()?, shared))
    };
    cone::groups(flow, partition).into_par_iter().filter_map(solve).collect()
}
