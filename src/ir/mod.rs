//! Types, operators, their meaning, DAGs and functions. This stage knows no other.
//!
//! Every operator is defined on all inputs. What LLVM leaves undefined is recorded beside a node
//! as [`Flags`], so that a DAG without its flags is a refinement of the DAG with them.

#[cfg(test)]
pub mod arbitrary;
mod boundary;
mod dag;
mod dominators;
mod eval;
mod facts;
mod float;
mod function;
pub mod lanes;
mod loops;
mod op;
pub mod poison;
pub mod print;
mod selected;
mod signature;
mod truth_table;
mod types;

pub use boundary::*;
pub use dag::{Dag, Flags, Node, Value};
pub use dominators::{Dominators, common_dominator};
pub use eval::evaluate;
pub use facts::{BlockFacts, DagFacts, Facts};
pub use float::fraction_bits;
#[cfg(test)]
pub use float::is_nan;
pub use function::*;
pub use loops::Loops;
pub use op::{Op, OpSet, Shape};
pub use selected::*;
pub use signature::*;
pub use truth_table::TruthTable;
pub use types::{Type, mask, set_bits, signed};
