//! The control flow of a machine function, as analyses walk it.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::function::{BlockId, Inst, MachineFunction, Read};
use super::syntax::MirOperand;
use crate::ir::Dominators;
use crate::read::order::dominators_first;

/// Blocks that no run reaches are left out.
pub struct BlockGraph {
    /// In reverse postorder.
    pub order: Vec<BlockId>,
    pub predecessors: SecondaryMap<BlockId, Vec<BlockId>>,
    positions: SecondaryMap<BlockId, Option<usize>>,
    by_number: FxHashMap<u32, BlockId>,
    dominators: Dominators,
}

impl BlockGraph {
    pub fn new(function: &MachineFunction) -> BlockGraph {
        let successors = |block: BlockId| function.blocks[block].successors.iter().copied();
        let indexes = |block| successors(block).map(BlockId::index).collect();
        let (order, reached) = dominators_first(function.blocks.keys().map(indexes).collect());
        let order: Vec<_> = order[..reached].iter().copied().map(BlockId::new).collect();
        let (mut positions, mut predecessors) =
            (SecondaryMap::new(), SecondaryMap::<_, Vec<_>>::new());
        for (position, &block) in order.iter().enumerate() {
            positions[block] = Some(position);
            successors(block).for_each(|next| predecessors[next].push(block));
        }
        let in_order = |&block| successors(block).filter_map(|next| positions[next]).collect();
        let dominators = Dominators::new(&order.iter().map(in_order).collect::<Vec<_>>());
        let by_number = function.blocks.iter().map(|(id, block)| (block.number, id)).collect();
        BlockGraph { order, predecessors, positions, by_number, dominators }
    }

    pub fn dominates(&self, first: BlockId, second: BlockId) -> bool {
        let positions = self.positions[first].zip(self.positions[second]);
        positions.is_some_and(|(first, second)| self.dominators.dominates(first, second))
    }

    /// Whether an edge goes against the order, and so closes a loop.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.positions[from] >= self.positions[to]
    }

    /// The block from which alone `block` is entered. The function's caller enters the first.
    pub fn sole_predecessor(&self, block: BlockId) -> Option<BlockId> {
        match self.predecessors[block][..] {
            [only] if block.index() > 0 => Some(only),
            _ => None,
        }
    }

    /// The block that a branch names.
    pub fn target(&self, branch: &Inst) -> Option<BlockId> {
        self.by_number.get(&branch.syntax.targets().next()?).copied()
    }

    /// What a phi reads, and at the end of which block. It is `None` unless all that is clear.
    pub fn incoming<'a>(&self, phi: &Inst<'a>) -> Option<Vec<(Read<'a>, BlockId)>> {
        let pairs = phi.syntax.operands.chunks(2);
        (phi.syntax.opcode == "PHI" && pairs.len() == phi.reads.len()).then_some(())?;
        let edge = |(pair, &read): (&[MirOperand], _)| match pair {
            [MirOperand::Register(value), MirOperand::Block(from)] if !value.is_undef() => {
                Some((read, *self.by_number.get(from)?))
            }
            _ => None,
        };
        let mut edges: Vec<_> = pairs.zip(&phi.reads).map(edge).collect::<Option<_>>()?;
        edges.retain(|&(_, from)| self.positions[from].is_some());
        Some(edges)
    }
}
