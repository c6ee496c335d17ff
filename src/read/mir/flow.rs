//! Which blocks of MIR may follow which.

use rustc_hash::FxHashMap;

use super::syntax::{MirBlock, MirInstruction, MirOperand};
use crate::read::{Fault, fault};

/// The successors of each block, by index. Where none are listed, they are the blocks that it
/// branches to, and the next one unless it ends in a jump or a return.
pub fn successors(blocks: &[MirBlock]) -> Result<Vec<Vec<usize>>, Fault> {
    let mut indexes = FxHashMap::default();
    for (index, block) in blocks.iter().enumerate() {
        if indexes.insert(block.number, index).is_some() {
            return fault(block.offset, format!("`bb.{}` is defined twice", block.number));
        }
    }
    let of_block = |(index, block): (usize, &MirBlock)| {
        let targets = block.instructions.iter().flat_map(MirInstruction::targets);
        let (numbers, falls_through) = match &block.successors[..] {
            [] => (targets.collect(), index + 1 < blocks.len() && !ends_flow(block)),
            listed => (listed.to_vec(), false),
        };
        let index_of = |number| match indexes.get(&number) {
            Some(&index) => Ok(index),
            None => {
                fault(block.offset, format!("there is no `bb.{number}`; is the file cut short?"))
            }
        };
        numbers.into_iter().map(index_of).chain(falls_through.then_some(Ok(index + 1))).collect()
    };
    blocks.iter().enumerate().map(of_block).collect()
}

/// Whether a block ends in a return, or in a branch that reads nothing and so is always taken.
fn ends_flow(block: &MirBlock) -> bool {
    block.instructions.last().is_some_and(|last| {
        matches!(&last.operands[..], [MirOperand::Block(_)])
            || ["RET", "ENDPGM"].iter().any(|part| last.opcode.contains(part))
    })
}
