//! What each side does, block by block, before anything is known of memory.

use super::flow::BlockExit;
use super::interface::EntryArguments;
use super::provenance::PointerOrigin;
use crate::ir::{Dag, MemoryOrder, Value};

/// The most blocks on either side. The work on joins is quadratic in it.
pub const MAX_BLOCKS: usize = 2_000;

/// Both sides of a function, in one DAG.
pub struct Traces {
    pub(super) dag: Dag,
    pub(super) source: Trace<SourceEvent>,
    pub(super) code: Trace<CodeEvent>,
    pub(super) entry: EntryState,
    pub(super) arguments: EntryArguments,
}

/// Blocks that come after their predecessors. Every return goes to the last.
pub struct Trace<E> {
    pub blocks: Vec<(Vec<E>, BlockExit)>,
    pub results: Vec<Value>,
}

/// The addresses that only the code has.
pub struct EntryState {
    pub stack_pointer: Value,
    /// Each read-only object's address, which is an input, and its bytes.
    pub objects: Vec<(Value, Vec<u8>)>,
}

/// A load or a store of one value, whose lanes are whole bytes.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub is_store: bool,
    pub address: Value,
    /// For a load, an input that nothing else defines.
    pub data: Value,
    pub order: MemoryOrder,
}

pub enum SourceEvent {
    Access(Transfer, AccessPromises),
    /// The behaviour is undefined unless all lanes are true.
    Assume(Value),
    /// Likewise unless this many bytes at each address are the same ones, or have none in common.
    SameOrApart([Value; 2], u32),
    /// A variable in the frame: its address, which is an input, and its size.
    Allocate(Value, u32),
}

/// What the source says about an access, beside what it does.
#[derive(Clone)]
pub struct AccessPromises {
    pub alignment: u64,
    /// How many bytes after it may be loaded too.
    pub slack: u32,
    pub origin: PointerOrigin,
    pub alias_metadata: String,
}

pub enum CodeEvent {
    Access(Transfer, AccessContext),
    /// A value that the code must have, and the one that it has.
    Require(LeafRequirement, [Value; 2]),
    /// A line, with the stack pointer before and after it.
    MoveStack(usize, [Value; 2]),
}

#[derive(Clone, Copy)]
pub struct AccessContext {
    pub line: usize,
    /// Whether the instruction transfers another value too.
    pub is_paired: bool,
    /// Before and after the instruction.
    pub stack_pointer: [Value; 2],
}

/// What one pair of a claim stands for. A number is the index of a line, unless it has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafRequirement {
    Result {
        piece: usize,
    },
    /// The bytes at this address are right at the end.
    Memory(Value),
    /// The source allows an access at this address.
    Allowed(usize, Value),
    /// An access lies between the stack pointer and the end of the arguments.
    InFrame(usize),
    /// A load lies inside the constant that it is addressed from.
    InObject(usize),
    /// The stack pointer is aligned where it is used, and never above where it started.
    StackPointer(usize),
    /// The caller gets back the register that this line is the first to write.
    Restored(usize),
    /// The return address is signed as it came, and authenticated as it was signed.
    Signed(usize),
    /// An indirect jump goes to one of its labels.
    Lands(usize),
    /// A trap is not reached. The number of lines stands for their end.
    Unreached(usize),
    /// Something about the volatile or atomic access that comes at this position.
    Observed {
        position: usize,
        aspect: &'static str,
    },
    /// A step of the abstract claim's argument, which right code may fail.
    Lemma,
}

impl LeafRequirement {
    /// The index of the line that it is asked of.
    pub fn line(self) -> Option<usize> {
        use LeafRequirement::*;
        match self {
            Allowed(line, _) | InFrame(line) | InObject(line) | StackPointer(line) => Some(line),
            Restored(line) | Signed(line) | Lands(line) | Unreached(line) => Some(line),
            Result { .. } | Memory(_) | Observed { .. } | Lemma => None,
        }
    }
}

/// Why no claim can be stated. A number is the index of a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unvalidated {
    #[error("its result is not understood")]
    NoSignature,
    #[error("the target's stack is not described")]
    NoStack,
    #[error("the meaning of `{0:.80}` is not known")]
    Boundary(String),
    #[error("it uses a value that is no parameter")]
    OtherInput,
    #[error("it has a loop")]
    SourceLoop,
    #[error("it never returns")]
    NoReturn,
    #[error("no one instruction need make the volatile or atomic access `{0:.80}`")]
    OddWidth(String),
    #[error("it accesses one place both plainly and as volatile or atomic")]
    MixedOrders,
    #[error("an access follows an acquire or a release on some paths and not on others")]
    UnevenOrdering,
    #[error("the address of a local variable escapes, or is one of several")]
    EscapedLocal,
    #[error("it has too many blocks, or too many accesses that may overlap")]
    TooLarge,
    #[error("the code has a loop")]
    CodeLoop,
    #[error("the code never returns")]
    CodeNeverReturns,
    #[error("an instruction {1}")]
    Line(usize, LineFault),
}

/// What is not understood about one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineFault {
    #[error("goes to a label that is not there")]
    NoLabel,
    #[error("has an effect that is not defined")]
    Undefined,
    #[error("moves the stack pointer by an amount that is not constant")]
    VariableFrame,
    #[error("accesses data that is not known")]
    UnknownData,
}

impl Unvalidated {
    /// The index of the line that is to blame, and its fault.
    pub fn line(&self) -> Option<(usize, LineFault)> {
        if let Unvalidated::Line(line, fault) = *self { Some((line, fault)) } else { None }
    }
}

impl Traces {
    /// Whether the source has an acquire or a release.
    pub fn has_ordered_access(&self) -> bool {
        self.source_accesses().any(|(transfer, _)| transfer.order == MemoryOrder::Ordered)
    }

    pub fn has_alias_metadata(&self) -> bool {
        self.source_accesses().any(|(_, promises)| !promises.alias_metadata.is_empty())
    }

    fn source_accesses(&self) -> impl Iterator<Item = (&Transfer, &AccessPromises)> {
        self.source.blocks.iter().flat_map(|block| &block.0).filter_map(|event| match event {
            SourceEvent::Access(transfer, promises) => Some((transfer, promises)),
            _ => None,
        })
    }
}
