//! A function as read from a dump: pure values, and the boundaries between which they stand.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::selected::{PhysicalRegister, Selected};
use super::{Boundary, BoundaryKind, Dag, Signature, Type, Value};

/// One function. All its pure computation is in one DAG, whose inputs are the parameters and the
/// results of boundaries.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The symbol, without quotes or escapes.
    pub name: String,
    pub dag: Dag,
    /// What is known of each of the DAG's inputs, by number.
    pub inputs: Vec<InputFacts>,
    /// The conditions that `llvm.assume` and the attributes of parameters promise. Each holds only
    /// once it has been passed, which in straight-line code is wherever a result is used.
    pub assumptions: Vec<Value>,
    /// Every block comes after the blocks that dominate it.
    pub blocks: Vec<Block>,
    /// The dump's names, with their sigils.
    pub names: FxHashMap<Value, String>,
    /// The register class, bank or physical register that MIR gives a value, as it is written.
    pub register_classes: FxHashMap<Value, String>,
    /// Present in IR, unless a result is not understood. Its results are those of the last return.
    pub signature: Option<Signature>,
    /// What the user should know of how the dump was read.
    pub notes: Vec<String>,
}

/// What holds of an input on every execution, whether or not it is poison.
#[derive(Clone, Debug, Default)]
pub struct InputFacts {
    /// An inclusive range of each lane, which may wrap round.
    pub range: Option<(u128, u128)>,
    /// Whether all threads of a wave see one value.
    pub uniform: bool,
    /// The intrinsic or MIR opcode that made the value, about which a target may know more.
    pub producer: Option<String>,
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: String,
    /// The indexes of the nodes made while reading it. Leaves among them belong to no block.
    pub values: Range<usize>,
    pub boundaries: Vec<Boundary>,
    /// The indexes of the function's assumptions that hold if it runs.
    pub assumptions: Range<usize>,
    /// Whether no path from the entry leads to it. Such blocks come last.
    pub is_dead: bool,
}

impl Function {
    /// The blocks that can run.
    pub fn live_blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.is_dead)
    }

    /// Whether it only computes its results from its parameters.
    pub fn is_straight_line(&self) -> bool {
        let mut boundaries = self.live_blocks().flat_map(|block| &block.boundaries);
        boundaries.all(|it| matches!(it.kind, BoundaryKind::Return(_)))
    }
}

/// What a reader asks of the target, so that it need not know any.
pub trait Dialect {
    /// The width of a pointer into an address space.
    fn pointer_bits(&self, address_space: u32) -> u32;

    /// Whether the readers' types follow a module's data layout, or the one that its triple
    /// implies.
    fn knows_layout(&self, _triple: Option<&str>, _data_layout: Option<&str>) -> bool {
        true
    }

    /// Appends the meaning of a target's intrinsic, named with its `llvm.` prefix and its type
    /// suffixes, if it has one at these types.
    fn intrinsic(&self, dag: &mut Dag, name: &str, operands: &[Value], ty: Type) -> Option<Value>;

    /// The type of a value in a MIR register class, such as `vgpr_32`.
    fn register_class_type(&self, _class: &str) -> Option<Type> {
        None
    }

    /// The offset and the size in bits of a sub-register, such as `sub1`.
    fn subregister(&self, _name: &str) -> Option<(u32, u32)> {
        None
    }

    fn physical_register(&self, _name: &str) -> PhysicalRegister {
        PhysicalRegister::Other
    }

    /// Whether an instruction is known to clear the bits above a result of this class.
    fn clears_upper_bits(&self, _opcode: &str, _class: &str) -> bool {
        false
    }

    /// Appends the meaning of a selected instruction, given the values of the registers and of the
    /// conditions that it reads. The result is a value for each of its explicit results, and then
    /// for each condition that it sets, as far as those are known.
    fn instruction(
        &self,
        _dag: &mut Dag,
        _selected: &Selected,
        _sources: &[Value],
        _conditions: &[Value],
    ) -> Option<Vec<Value>> {
        None
    }
}
