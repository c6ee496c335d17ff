//! Boundaries: the instructions that keep their place and order, and what is known of each.

use super::Value;

/// An instruction that stays where it is: a load, call, phi or branch, or anything unknown.
#[derive(Clone, Debug, Default)]
pub struct Boundary {
    pub kind: BoundaryKind,
    /// What it does, if its kind is `Other` and it only allocates, copies or fills memory.
    pub builtin: Option<MemoryBuiltin>,
    /// The instruction as written, without its metadata.
    pub text: String,
    /// The attachments by which an alias analysis may tell it from other accesses, as written.
    pub alias_metadata: String,
    /// The DAG's length just before it. Nodes below this index come first.
    pub position: usize,
    pub uses: Vec<Use>,
    /// The inputs that it defines.
    pub results: Vec<Value>,
    /// Whether it may change the exec mask or the float mode, so that no work may cross it.
    pub is_barrier: bool,
    /// Whether work had better not come between it and the boundary before, because a branch may
    /// have been taken there, or the flags of a boundary are live.
    pub follows_closely: bool,
}

/// What a boundary does. Blocks are named by their positions in the function.
#[derive(Clone, Debug, Default)]
pub enum BoundaryKind {
    /// Anything, as far as is known.
    #[default]
    Other,
    /// Its pieces are the boundary's results.
    Load(Access),
    Store(Access),
    /// For each predecessor that can run, a value for each of the boundary's results.
    Phi {
        incoming: Vec<(usize, Vec<Value>)>,
        is_float: bool,
    },
    Jump(usize),
    /// Goes to the block of the case that equals `selector`. A conditional `br` has the one case 1.
    Switch {
        selector: Value,
        cases: Vec<(u128, usize)>,
        otherwise: usize,
    },
    /// With a value for each of the signature's results.
    Return(Vec<Value>),
    Unreachable,
}

/// An operation on a constant number of bytes, none of which is volatile.
#[derive(Clone, Copy, Debug)]
pub enum MemoryBuiltin {
    /// An `alloca`. Its address is the boundary's result.
    Allocate {
        size: u64,
    },
    /// Unless they `may_overlap`, the two ranges are the same or apart.
    Copy {
        to: AlignedPointer,
        from: AlignedPointer,
        size: u64,
        may_overlap: bool,
    },
    Fill {
        to: AlignedPointer,
        byte: Value,
        size: u64,
    },
}

/// An address in the default address space, and the power of two that it is a multiple of.
#[derive(Clone, Copy, Debug)]
pub struct AlignedPointer {
    pub address: Value,
    pub alignment: u64,
}

/// A read or a write of consecutive bytes.
#[derive(Clone, Debug)]
pub struct Access {
    pub address: Value,
    pub address_space: u32,
    /// The data, lowest address first, with no gap. All but the last are whole bytes. The spare
    /// bits of the last byte are stored as zeros, and a load may rely on that, as llc's does.
    pub pieces: Vec<Value>,
    /// The power of two that the address is promised to be a multiple of.
    pub alignment: u64,
    pub order: MemoryOrder,
}

/// How far an access is tied to its width and its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryOrder {
    /// It may be merged, split, repeated or left out.
    Plain,
    /// It is volatile, or atomic and at most `monotonic`. It happens once, at its width, and in its
    /// order among all that are not plain.
    Relaxed,
    /// It also orders other accesses: a load acquires, and a store releases.
    Ordered,
}

/// A value that a boundary reads.
#[derive(Clone, Debug)]
pub struct Use {
    pub value: Value,
    /// The register class, bank or physical register in which MIR wants it.
    pub register_class: Option<String>,
    /// Whether it is known to be read as a float, so that one NaN serves for another.
    pub is_float: bool,
}

impl BoundaryKind {
    /// The blocks that it may go to.
    pub fn successors(&self) -> Vec<usize> {
        match self {
            BoundaryKind::Jump(next) => vec![*next],
            BoundaryKind::Switch { cases, otherwise, .. } => {
                cases.iter().map(|case| case.1).chain([*otherwise]).collect()
            }
            _ => Vec::new(),
        }
    }
}
