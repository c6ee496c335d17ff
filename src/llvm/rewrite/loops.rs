//! How often each block runs, and where what a loop does not change can be made instead.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::dataflow::Dataflow;
use super::interface::{Caution, Interface};
use crate::read::mir::{BlockId, Inst, InstId, RegId, RegKind};

/// How many times more often a block is taken to run for each loop around it, if nothing says.
pub const LOOP_WEIGHT: u64 = 8;
/// How many scratch registers a loop is taken to need for values that last less than a turn.
const TEMPORARIES: usize = 3;
/// A block is cold if it runs less often than this in one call.
const COLD_FREQUENCY: f64 = 1.0 / 16.0;

pub struct LoopNest {
    /// How often each block runs for one call.
    frequencies: SecondaryMap<BlockId, f64>,
    loops: Vec<NaturalLoop>,
    innermost: SecondaryMap<BlockId, Option<usize>>,
}

pub struct NaturalLoop {
    blocks: FxHashSet<BlockId>,
    /// Those from which it may be left.
    exiting: Vec<BlockId>,
    /// The registers that it, or a loop around it, keeps from turn to turn.
    kept: FxHashSet<RegId>,
    /// Absent unless the loop is entered in one way, and has registers to spare.
    entry: Option<LoopEntry>,
}

/// The end of the one block that leads into a loop and nowhere else.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoopEntry {
    pub last: InstId,
    /// Whether that is a jump, so that new code goes before it.
    pub is_jump: bool,
}

impl LoopNest {
    pub fn new(flow: &Dataflow, interface: &Interface) -> LoopNest {
        let (graph, mut loops) = (&flow.graph, Vec::<NaturalLoop>::new());
        let mut innermost = SecondaryMap::<_, Option<usize>>::new();
        let mut frequencies = SecondaryMap::with_default(1.0);
        let has_occupancy = flow.machine.family().backend().occupancy.is_some();
        let may_hoist = !interface.is_for_size
            && match interface.caution {
                Caution::Measured | Caution::Quick => true,
                Caution::Estimated => !has_occupancy,
                Caution::Strict => false,
            };
        // An outer loop's header comes first.
        for &header in &graph.order {
            let (mut pending, outside): (Vec<_>, Vec<_>) =
                graph.predecessors[header].iter().partition(|&&it| graph.dominates(header, it));
            if pending.is_empty() {
                continue;
            }
            let mut blocks = FxHashSet::from_iter([header]);
            while let Some(block) = pending.pop() {
                if blocks.insert(block) {
                    pending.extend(&graph.predecessors[block]);
                }
            }
            let outer = innermost[header].map(|it| &loops[it].kept);
            let mut kept = outer.cloned().unwrap_or_default();
            kept.extend(kept_values(flow, header, &blocks));
            for &block in &blocks {
                innermost[block] = Some(loops.len());
                frequencies[block] *= LOOP_WEIGHT as f64;
            }
            let entry = match outside[..] {
                [only] if may_hoist && header.index() > 0 => end_of(flow, only),
                _ => None,
            };
            let entry = entry.filter(|_| has_occupancy || has_room(flow, &blocks, &kept));
            let may_leave = |block: &BlockId| {
                flow.function.blocks[*block].successors.iter().any(|it| !blocks.contains(it))
            };
            let exiting =
                blocks.iter().copied().filter(|it| entry.is_some() && may_leave(it)).collect();
            loops.push(NaturalLoop { blocks, exiting, kept, entry });
        }
        for (block, &count) in flow.function.blocks.keys().zip(&interface.frequencies) {
            frequencies[block] = count.max(1) as f64 / interface.frequencies[0].max(1) as f64;
        }
        if interface.is_for_size {
            frequencies.clear();
        }
        LoopNest { frequencies, loops, innermost }
    }

    pub fn frequency(&self, block: BlockId) -> f64 {
        self.frequencies[block]
    }

    /// The number of the innermost loop around a block.
    pub fn innermost(&self, block: BlockId) -> Option<usize> {
        self.innermost[block]
    }

    /// The blocks of that loop which are in no loop inside it.
    pub fn own_blocks(&self, inner: usize) -> impl Iterator<Item = BlockId> {
        self.loops[inner]
            .blocks
            .iter()
            .copied()
            .filter(move |&it| self.innermost[it] == Some(inner))
    }

    /// Whether a block runs too seldom to be worth much work.
    pub fn is_cold(&self, block: BlockId) -> bool {
        self.frequencies[block] < COLD_FREQUENCY
    }

    /// The loop out of which the invariant code of `block` is moved, and where to. A search that can
    /// end in several ways before `block` often does, whatever frequencies are guessed.
    pub fn hoisting(&self, flow: &Dataflow, block: BlockId) -> Option<(&NaturalLoop, LoopEntry)> {
        let inner = &self.loops[self.innermost[block]?];
        let before = flow.function.insts[inner.entry?.last].block;
        let mut earlier_exits =
            inner.exiting.iter().filter(|&&it| !flow.graph.dominates(block, it));
        (self.frequency(block) >= 2.0 * self.frequency(before) && earlier_exits.nth(1).is_none())
            .then_some((inner, inner.entry?))
    }
}

impl LoopEntry {
    /// That of the new code. A barrier itself still belongs to the region that it ends.
    pub fn scheduling_region(self, flow: &Dataflow) -> u32 {
        let last = &flow.function.insts[self.last];
        last.scheduling_region + u32::from(last.is_barrier && !self.is_jump)
    }
}

impl NaturalLoop {
    pub fn is_invariant(&self, flow: &Dataflow, reg: RegId) -> bool {
        let is_outside = |inst: &Inst| !self.blocks.contains(&inst.block);
        match &flow.function.regs[reg] {
            it if it.kind == RegKind::Virtual && !it.is_variable => {
                flow.function.definition(reg).is_some_and(is_outside)
            }
            it => it.kind == RegKind::Zero,
        }
    }
}

fn end_of(flow: &Dataflow, block: BlockId) -> Option<LoopEntry> {
    let (insts, block) = (&flow.function.insts, &flow.function.blocks[block]);
    let ends = |id: InstId| {
        let syntax = &insts[id].syntax;
        syntax.opcode != "PHI" && syntax.targets().next().is_some()
            || syntax.opcode.ends_with("_term")
    };
    let mut code = block.insts.iter().rev().copied().filter(|&id| !insts[id].syntax.is_debug());
    let last =
        code.next().filter(|&id| block.successors.len() == 1 && !insts[id].syntax.is_bundled)?;
    let is_jump = ends(last);
    let is_plain = !is_jump || insts[last].syntax.operands.len() == 1;
    (is_plain && !code.any(ends)).then_some(LoopEntry { last, is_jump })
}

/// A loop's variables, and what it reads from outside.
fn kept_values(flow: &Dataflow, header: BlockId, blocks: &FxHashSet<BlockId>) -> Vec<RegId> {
    let (function, mut kept) = (flow.function, Vec::new());
    let is_outside =
        |reg: &RegId| function.definition(*reg).is_some_and(|it| !blocks.contains(&it.block));
    for inst in instructions(flow, blocks) {
        match inst.syntax.opcode {
            "PHI" => kept.extend(inst.writes.iter().filter(|_| inst.block == header)),
            _ => kept.extend(inst.reads.iter().map(|read| read.reg).filter(is_outside)),
        }
    }
    kept
}

/// Whether a loop makes no call, and could keep one more value in a scratch register.
fn has_room(flow: &Dataflow, blocks: &FxHashSet<BlockId>, kept: &FxHashSet<RegId>) -> bool {
    let banks: Vec<_> = kept.iter().filter_map(|&reg| flow.banks[reg]).collect();
    let count = |bank| TEMPORARIES + banks.iter().filter(|&&it| it == bank).count();
    instructions(flow, blocks).all(|inst| !inst.is_barrier && !flow.function.is_call(inst))
        && banks.iter().all(|&bank| count(bank) < flow.machine.table().bank(bank).scratch.len())
}

fn instructions<'a>(
    flow: &Dataflow<'a>,
    blocks: &FxHashSet<BlockId>,
) -> impl Iterator<Item = &'a Inst<'a>> {
    let function = flow.function;
    blocks.iter().flat_map(|&it| &function.blocks[it].insts).map(|&it| &function.insts[it])
}
