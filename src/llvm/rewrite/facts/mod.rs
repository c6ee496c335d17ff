//! Known bits and ranges of a function's registers.
//!
//! They start at constants, arguments and the widths of loads, and flow through instructions and
//! phis. What a branch shows holds only on its edge, and in the blocks that only that edge leads to.
//! A replacement takes facts as hypotheses, so [`FactProver`] proves those that it was given.
//!
//! On a GPU the only conditions are those of scalar branches, so they speak of scalar registers
//! alone. A fact of a vector register comes from its definition, and holds in each lane that was
//! written, whenever that was.

mod prove;
mod snippet;
mod solve;

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub use prove::FactProver;

use super::dataflow::Dataflow;
use crate::ir::Facts;
use crate::read::mir::{BlockId, Inst, RegId};
use snippet::{Snippet, tracked};

pub struct FunctionFacts<'f, 'a> {
    flow: &'f Dataflow<'a>,
    /// What holds wherever a register is defined.
    defined: SecondaryMap<RegId, Option<Facts>>,
    guards: SecondaryMap<BlockId, Option<BranchGuard>>,
    /// The blocks whose branch may say something of a register.
    tested_in: SecondaryMap<RegId, SmallVec<[BlockId; 2]>>,
}

/// The conditional branch at the end of a block.
#[derive(Clone)]
struct BranchGuard {
    snippet: Snippet,
    /// Where it goes when it is not taken, and when it is, with what each edge shows.
    edges: [(BlockId, Vec<(RegId, Facts)>); 2],
}

/// An edge, by the block that it leaves and whether the branch there is taken.
type GuardedEdge = (BlockId, bool);

impl FunctionFacts<'_, '_> {
    /// What holds of a register everywhere.
    pub fn of(&self, reg: RegId) -> Option<Facts> {
        self.defined[reg]
    }

    /// What holds of it throughout a block.
    pub fn in_block(&self, reg: RegId, block: BlockId) -> Option<Facts> {
        self.with_edges(reg, self.edges_before(reg, block, None))
    }

    fn with_edges(
        &self,
        reg: RegId,
        edges: impl Iterator<Item = (GuardedEdge, Facts)>,
    ) -> Option<Facts> {
        let all = self.defined[reg].into_iter().chain(edges.map(|it| it.1));
        all.reduce(|all, more| tracked(self.flow, reg).map_or(all, |ty| all.meet(more, ty)))
    }

    /// The edges that show something of a register, and that were taken to come to `block`, or from
    /// there to `next`.
    fn edges_before(
        &self,
        reg: RegId,
        block: BlockId,
        next: Option<BlockId>,
    ) -> impl Iterator<Item = (GuardedEdge, Facts)> {
        let graph = &self.flow.graph;
        let edges = self.tested_in[reg].iter().flat_map(|&from| [(from, false), (from, true)]);
        edges.filter_map(move |edge @ (from, is_taken)| {
            let (to, shown) = &self.guards[from].as_ref()?.edges[usize::from(is_taken)];
            let facts = shown.iter().find(|it| it.0 == reg)?.1;
            let was_taken = (from, Some(*to)) == (block, next)
                || graph.sole_predecessor(*to) == Some(from) && graph.dominates(*to, block);
            was_taken.then_some((edge, facts))
        })
    }

    /// The registers that a phi takes, past any copy, and from where.
    fn incoming(&self, phi: &Inst) -> Option<Vec<(RegId, BlockId)>> {
        let (flow, ty) = (self.flow, tracked(self.flow, *phi.writes.first()?)?);
        let edges = flow.graph.incoming(phi)?.into_iter().map(|(read, from)| {
            let copy = flow.definition(read.reg).filter(|it| it.1.is_copy());
            let source = copy.map(|it| it.1.reads[0]).filter(|it| it.part.is_none());
            let reg = source.map(|it| it.reg).filter(|&it| tracked(flow, it).is_some());
            let reg = reg.unwrap_or(read.reg);
            (read.part.is_none() && tracked(flow, reg) == Some(ty)).then_some((reg, from))
        });
        edges.collect()
    }
}
