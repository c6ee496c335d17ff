//! Builds a [`Function`] from the operations that LLVM IR and generic MIR have in common.
//!
//! Operations take and give [`Wide`] values, so a reader need not care whether a vector fits one
//! node. Each gives `None` where it has no meaning at the types given, and the reader then makes a
//! boundary; an ill-typed node is never built. Only constants are shared, because equal nodes in
//! different blocks cannot stand for each other.

mod arithmetic;
mod builder;
mod intrinsics;
mod lanes;
mod value;
mod wide;

pub use builder::{Builder, Floats, Members};
pub use intrinsics::{Call, is_barrier, is_ignored};
pub use value::{Wide, WideType};
