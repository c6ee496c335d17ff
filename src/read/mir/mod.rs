//! The only reader of MIR.
//!
//! [`read`] makes a [`MachineFunction`]: instructions with their def-use chains, their blocks, and
//! what each does in outline. [`translate`] gives its values as a `Function`, for listings, and
//! `llvm::rewrite` edits it in place. Both rely on the judgements that are made here, such as which
//! instructions are pure and whether floats are IEEE's.

mod flow;
mod function;
mod generic;
mod graph;
mod link;
mod operation;
mod outline;
mod properties;
pub mod syntax;
mod translate;
mod translator;

pub use function::{BlockId, Inst, InstId, MachineFunction, Operation, Read, RegId, RegKind};
pub use graph::BlockGraph;
pub use link::read;
pub(super) use outline::outline;
pub use properties::Properties;
pub(super) use translate::translate;
