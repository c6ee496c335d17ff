//! Finds a function's facts in a few passes over its blocks.
//!
//! A loop's phi starts with what enters the loop, and is weakened until the loop keeps it true. One
//! more pass then takes back what was given up needlessly.

use cranelift_entity::SecondaryMap;

use super::snippet::{Snippet, tracked};
use super::{BranchGuard, FunctionFacts};
use crate::ir::{Facts, Type};
use crate::llvm::rewrite::dataflow::{Dataflow, Pin};
use crate::llvm::rewrite::interface::ArgumentFacts;
use crate::read::mir::{BlockId, InstId, RegId};

/// After so many passes without a fixed point, nothing is known of the phis of loops.
const MAX_PASSES: usize = 12;
/// The most branches from which one register learns.
const MAX_GUARDS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum LoopPhase {
    /// Back edges have not been reached.
    Enter,
    Widen,
    Narrow,
    GiveUp,
}

/// The registers that a phi takes, each with the block that it comes from.
type PhiSources = Vec<(RegId, BlockId)>;

#[derive(Clone, Default)]
struct BlockState {
    phis: Vec<(RegId, Type, PhiSources)>,
    body: Snippet,
    /// What was last known of the inputs of the body, and of those of the branch.
    seen: [Option<Vec<Option<Facts>>>; 2],
}

struct FactSolver<'f, 'a> {
    facts: FunctionFacts<'f, 'a>,
    /// How often each phi has been weakened.
    steps: SecondaryMap<RegId, u8>,
}

impl<'f, 'a> FunctionFacts<'f, 'a> {
    pub fn new(flow: &'f Dataflow<'a>, arguments: &[ArgumentFacts]) -> Self {
        let (defined, guards, tested_in) =
            (given(flow, arguments), Default::default(), Default::default());
        let facts = FunctionFacts { flow, defined, guards, tested_in };
        let mut solver = FactSolver { facts, steps: SecondaryMap::new() };
        let order = &flow.graph.order;
        let mut states: Vec<_> = order.iter().map(|&block| solver.prepare(block)).collect();
        let mut pass = |phase| {
            let visits = order.iter().zip(&mut states);
            visits.fold(false, |any, (&block, state)| solver.visit(block, state, phase) | any)
        };
        pass(LoopPhase::Enter);
        let is_stable = (0..MAX_PASSES).any(|_| !pass(LoopPhase::Widen));
        pass(if is_stable { LoopPhase::Narrow } else { LoopPhase::GiveUp });
        solver.facts
    }
}

/// What is known of arguments, and of the results of loads and of the table's producers.
fn given(flow: &Dataflow, arguments: &[ArgumentFacts]) -> SecondaryMap<RegId, Option<Facts>> {
    let (machine, mut given, mut is_on_entry) = (flow.machine, SecondaryMap::new(), true);
    let mut by_opcode = rustc_hash::FxHashMap::default();
    for node in flow.nodes.values() {
        let (inst, syntax) = (node.inst, &node.inst.syntax);
        // Nothing has overwritten an argument for as long as only virtual registers are copied to.
        is_on_entry &= syntax.is_debug()
            || inst.scheduling_region == 0
                && syntax.opcode == "COPY"
                && syntax.defs.iter().all(|def| def.is_virtual());
        let (&[reg], true) = (&inst.writes[..], node.stays()) else { continue };
        let Some(ty) = tracked(flow, reg) else { continue };
        let passed = syntax.operands.first().and_then(|it| it.register()).filter(|_| is_on_entry);
        let passed = passed.and_then(|register| {
            arguments.iter().find(|it| it.type_in(machine, register.name) == Some(ty))
        });
        let produced = *by_opcode.entry((syntax.opcode, ty)).or_insert_with(|| {
            let mut producers = machine.table().producers.iter();
            let most =
                producers.find(|it| syntax.opcode.starts_with(&it.name)).and_then(|it| it.at_most);
            most.map(|most| Facts::range(ty, 0, most))
                .or_else(|| machine.loaded_facts(syntax.opcode, ty))
        });
        given[reg] = passed.map(|it| it.facts).or(produced).and_then(|it| if_any(it, ty));
    }
    given
}

fn if_any(facts: Facts, ty: Type) -> Option<Facts> {
    (facts != Facts::unknown(ty)).then_some(facts)
}

impl FactSolver<'_, '_> {
    fn prepare(&mut self, block: BlockId) -> BlockState {
        let flow = self.facts.flow;
        let insts = flow.function.blocks[block].insts.iter().copied();
        let phis = insts.clone().map(|id| flow.nodes[id].inst).filter_map(|phi| {
            let (incoming, reg) = (self.facts.incoming(phi)?, phi.writes[0]);
            Some((reg, tracked(flow, reg)?, incoming))
        });
        let phis = phis.collect();
        let is_wanted = |&reg: &RegId| match flow.is_flags(reg) {
            true => flow.users[reg].iter().any(|&user| !flow.nodes[user].stays()),
            false => !flow.users[reg].is_empty() && !flow.is_for_floats(reg),
        };
        let has_use = |&id: &InstId| {
            !flow.nodes[id].stays() && flow.nodes[id].inst.writes.iter().any(is_wanted)
        };
        let body = Snippet::new(flow, insts.clone().filter(has_use));
        let branch = insts.rev().find(|&id| flow.nodes[id].pin == Some(Pin::Branch));
        self.facts.guards[block] = branch.and_then(|branch| self.guard(block, branch));
        BlockState { phis, body, seen: Default::default() }
    }

    fn guard(&mut self, block: BlockId, branch: InstId) -> Option<BranchGuard> {
        let flow = self.facts.flow;
        let taken = flow.graph.target(flow.nodes[branch].inst)?;
        let other = match flow.function.blocks[block].successors[..] {
            [one, other] | [other, one] if one == taken && other != taken => other,
            _ => return None,
        };
        let snippet = Snippet::ending_in(flow, branch, 1);
        snippet.condition?;
        let mut is_useful = false;
        for (reg, _) in snippet.registers() {
            let is_later = |&user: &InstId| {
                let node = &flow.nodes[user];
                node.inst.block != block || node.is_opaque() || node.is_copy()
            };
            let tested_in = &mut self.facts.tested_in[reg];
            if tested_in.len() < MAX_GUARDS && flow.users[reg].iter().any(is_later) {
                tested_in.push(block);
                is_useful = true;
            }
        }
        is_useful.then(|| BranchGuard { snippet, edges: [other, taken].map(|to| (to, Vec::new())) })
    }

    /// Whether anything changed.
    fn visit(&mut self, block: BlockId, state: &mut BlockState, phase: LoopPhase) -> bool {
        let mut has_changed = false;
        for &(reg, ty, ref incoming) in &state.phis {
            let facts = if_any(self.phi(reg, ty, block, incoming, phase), ty);
            has_changed |= std::mem::replace(&mut self.facts.defined[reg], facts) != facts;
        }
        let mut news = |facts: &FunctionFacts, snippet: &Snippet, seen: &mut Option<Vec<_>>| {
            let inputs: Vec<_> =
                snippet.inputs.iter().map(|it| facts.in_block(it.0, block)).collect();
            (seen.as_ref() != Some(&inputs)).then_some(())?;
            has_changed = true;
            Some(seen.insert(inputs).clone())
        };
        if let Some(inputs) = news(&self.facts, &state.body, &mut state.seen[0]) {
            let all = state.body.facts(&inputs, None);
            for &(reg, value) in &state.body.results {
                self.facts.defined[reg] = if_any(all[value.index()], state.body.dag[value].ty);
            }
        }
        if let Some(BranchGuard { snippet, .. }) = &self.facts.guards[block]
            && let Some(inputs) = news(&self.facts, snippet, &mut state.seen[1])
        {
            let shown = [false, true].map(|is_taken| {
                let all = snippet.facts(&inputs, Some(is_taken));
                let is_news =
                    |&(reg, facts): &(RegId, Facts)| self.facts.in_block(reg, block) != Some(facts);
                let shown = snippet.registers().filter_map(|(reg, value)| {
                    Some((reg, if_any(all[value.index()], snippet.dag[value].ty)?))
                });
                shown.filter(is_news).collect()
            });
            let edges = self.facts.guards[block].iter_mut().flat_map(|guard| &mut guard.edges);
            edges.zip(shown).for_each(|(edge, shown)| edge.1 = shown);
        }
        has_changed
    }

    fn phi(
        &mut self,
        reg: RegId,
        ty: Type,
        block: BlockId,
        incoming: &[(RegId, BlockId)],
        phase: LoopPhase,
    ) -> Facts {
        let (facts, unknown) = (&self.facts, Facts::unknown(ty));
        let closes_loop = |it: &&(RegId, BlockId)| facts.flow.graph.is_back_edge(it.1, block);
        let reached = incoming.iter().filter(|it| phase != LoopPhase::Enter || !closes_loop(it));
        let each = reached.map(|&(reg, from)| {
            facts.with_edges(reg, facts.edges_before(reg, from, Some(block))).unwrap_or(unknown)
        });
        let (joined, old) =
            (each.reduce(Facts::join).unwrap_or(unknown), facts.of(reg).unwrap_or(unknown));
        let Some(&(_, latch)) = incoming.iter().find(closes_loop) else { return joined };
        match phase {
            LoopPhase::Enter | LoopPhase::Narrow => joined,
            LoopPhase::GiveUp => unknown,
            LoopPhase::Widen if old.join(joined) == old => old,
            LoopPhase::Widen => {
                let (joined, step) = (old.join(joined), self.steps[reg]);
                self.steps[reg] = step.saturating_add(1);
                let zeros = !u64::MAX.unbounded_shl(joined.zeros.trailing_ones());
                let aligned = unknown.meet(Facts { zeros, ..unknown }, ty);
                match step {
                    0 => joined,
                    1 => aligned.meet(self.up_to_exit(old, joined, ty, latch), ty),
                    2 => aligned,
                    _ => unknown,
                }
            }
        }
    }

    /// A range around `new`, whose bounds that have moved stop short of a constant which the
    /// loop's branch compares with. That is where a counter ends.
    fn up_to_exit(&self, old: Facts, new: Facts, ty: Type, latch: BlockId) -> Facts {
        let dag = self.facts.guards[latch].iter().map(|guard| &guard.snippet.dag);
        let constants = dag.flat_map(|dag| dag.iter().filter_map(|it| dag.as_constant(it.0)));
        let constants: Vec<_> = constants.filter_map(|it| u64::try_from(it).ok()).collect();
        let (mut least, mut most) = (new.umin, new.umax);
        if most > old.umax {
            let above = constants.iter().filter(|&&it| it > most).max();
            most = above.map_or(u64::MAX, |it| it - 1).min(Facts::unknown(ty).umax);
        }
        if least < old.umin {
            least = constants.iter().filter(|&&it| it < least).min().map_or(0, |it| it + 1);
        }
        Facts::range(ty, least.into(), most.into())
    }
}
