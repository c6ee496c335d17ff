//! Places in a function, and which of them are sure to be passed when another is.

use crate::ir::Dominators;
use crate::read::{BareStatement, Skeleton, StatementId};

use cranelift_entity::SecondaryMap;

/// A stretch of a block that, once entered, runs to its end. So undefined behaviour anywhere in it
/// excuses all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stretch {
    pub block: usize,
    /// How many statements of the block that may never finish come before it.
    pub stops: usize,
}

impl Stretch {
    pub fn end_of(block: usize) -> Stretch {
        Stretch { block, stops: usize::MAX }
    }

    /// Where the result of `statement`, which starts here, exists.
    pub fn after(self, statement: &BareStatement) -> Stretch {
        Stretch { stops: self.stops + usize::from(may_stop(statement)), ..self }
    }
}

/// The stretch in which each statement starts.
pub fn stretches(skeleton: &Skeleton) -> SecondaryMap<StatementId, Stretch> {
    let (mut all, mut next) = (SecondaryMap::new(), Stretch::default());
    for (id, statement) in &skeleton.statements {
        all[id] = if next.block == statement.block {
            next
        } else {
            Stretch { block: statement.block, stops: 0 }
        };
        next = all[id].after(statement);
    }
    all
}

/// Whether `statement` is an `llvm.assume` of a condition alone.
pub fn is_assumption(statement: &BareStatement) -> bool {
    statement.callee() == Some("@llvm.assume")
        && statement.operands.len() == 1
        && !statement.has_word("[")
}

/// Whether the two versions must have `statement` in the same place.
pub fn is_boundary(statement: &BareStatement) -> bool {
    let is_debug_info = statement.callee().is_some_and(|name| name.starts_with("@llvm.dbg."));
    !statement.is_pure && !is_assumption(statement) && !is_debug_info
}

fn may_stop(statement: &BareStatement) -> bool {
    is_boundary(statement)
        && (matches!(statement.opcode, "call" | "invoke" | "callbr")
            || statement.has_word("volatile"))
}

/// The shape of a function whose blocks are in reverse postorder.
pub struct ControlFlow {
    dominators: Dominators,
    /// How many edges lead to each block.
    pub entries: Vec<usize>,
    pub has_loops: bool,
}

impl ControlFlow {
    pub fn new(successors: &[Vec<usize>]) -> ControlFlow {
        let edges =
            || (0..).zip(successors).flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
        let mut entries = vec![0; successors.len()];
        edges().for_each(|(_, to)| entries[to] += 1);
        let dominators = Dominators::new(successors);
        ControlFlow { dominators, entries, has_loops: edges().any(|(from, to)| to <= from) }
    }

    pub fn dominates(&self, first: usize, second: usize) -> bool {
        self.dominators.dominates(first, second)
    }

    /// Whether every run that comes to `second` passes all of `first`.
    pub fn covers(&self, first: Stretch, second: Stretch) -> bool {
        self.dominates(first.block, second.block)
            && (first.block != second.block || first.stops <= second.stops)
    }
}
