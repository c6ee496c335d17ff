//! What each loop asks of the processor's pipes, so that no change gives the busiest more to do.
//!
//! Fewer instructions can be slower. Six plain additions pass in one cycle of Neoverse V2, but only
//! two that extend an operand.

use rustc_hash::FxHashMap;

use super::dataflow::{Dataflow, GLUE, NodeKind};
use super::loops::LoopNest;
use crate::machine::asm;
use crate::read::mir::{BlockId, InstId};

/// Sums of the same cycles in another order may differ by this part.
const ROUNDING: f64 = 1e-9;

/// The cycles of each pipe in one call of the function.
type PipeCycles = Vec<f64>;

/// Of each loop, without the loops inside it.
pub struct LoopThroughput<'r, 'a> {
    flow: &'r Dataflow<'a>,
    nest: &'r LoopNest,
    /// What the old code takes. It is found only once a change adds to some pipe.
    original: FxHashMap<usize, PipeCycles>,
    /// What the changes so far have added to that.
    added: FxHashMap<usize, PipeCycles>,
}

impl<'r, 'a> LoopThroughput<'r, 'a> {
    pub fn new(flow: &'r Dataflow<'a>, nest: &'r LoopNest) -> Self {
        LoopThroughput { flow, nest, original: FxHashMap::default(), added: FxHashMap::default() }
    }

    /// Counts a change from the instructions `old` to the assembly `new`, unless it would slow a loop.
    pub fn admit(&mut self, old: &[InstId], new: &[(BlockId, &[String])]) -> bool {
        let (flow, nest) = (self.flow, self.nest);
        let mut changes = FxHashMap::<usize, PipeCycles>::default();
        for &(block, lines) in new {
            let Some(inner) = nest.innermost(block) else { continue };
            count(flow, changes.entry(inner).or_default(), lines, nest.frequency(block));
        }
        for &id in old {
            let block = flow.function.insts[id].block;
            let Some(cycles) = nest.innermost(block).and_then(|it| changes.get_mut(&it)) else {
                continue;
            };
            count(flow, cycles, assembly(flow, id).as_slice(), -nest.frequency(block));
        }
        // Which instruction copies between banks is not settled yet, so its pipe is not known.
        let is_known = old.iter().all(|&id| !matches!(flow.nodes[id].kind, NodeKind::Broadcast));
        if is_known && changes.iter().any(|(&inner, change)| self.slows(inner, change)) {
            return false;
        }
        for (inner, change) in changes {
            let added = self.added.entry(inner).or_default();
            *added = sum(&change, added);
        }
        true
    }

    fn slows(&mut self, inner: usize, change: &[f64]) -> bool {
        let (flow, nest) = (self.flow, self.nest);
        if change.iter().all(|&cycles| cycles <= 0.0) {
            return false;
        }
        let original = self.original.entry(inner).or_insert_with(|| {
            let mut cycles = PipeCycles::new();
            for block in nest.own_blocks(inner) {
                let insts = flow.function.blocks[block].insts.iter();
                let lines: Vec<_> = insts.filter_map(|&id| assembly(flow, id)).collect();
                count(flow, &mut cycles, &lines, nest.frequency(block));
            }
            cycles
        });
        let before = sum(original, self.added.entry(inner).or_default());
        let busiest = |cycles: &[f64]| cycles.iter().copied().fold(0.0, f64::max);
        busiest(&sum(&before, change)) > busiest(&before) * (1.0 + ROUNDING)
    }
}

fn count(flow: &Dataflow, cycles: &mut PipeCycles, lines: &[String], frequency: f64) {
    let pipes = flow.machine.table().pipes.iter();
    *cycles = sum(&Vec::from_iter(pipes.map(|it| frequency * it.cycles(lines))), cycles);
}

/// `more` may be empty.
fn sum(cycles: &[f64], more: &[f64]) -> PipeCycles {
    cycles.iter().enumerate().map(|(pipe, it)| it + more.get(pipe).unwrap_or(&0.0)).collect()
}

/// An instruction as the pipes' patterns read it, unless it makes no code. For one that the table
/// does not have, its opcode stands in, which mostly starts like its mnemonic.
pub fn assembly(flow: &Dataflow, id: InstId) -> Option<String> {
    let syntax = &flow.function.insts[id].syntax;
    (syntax.opcode != "PHI" && !GLUE.contains(&syntax.opcode) && !syntax.is_debug()).then(|| {
        let known = flow.machine_inst(id, |_, _| 0).map(|it| asm::print(flow.machine, &it));
        known.unwrap_or_else(|| syntax.opcode.to_lowercase())
    })
}
