//! Rewrites llc's selected SSA MIR, and hands it back as text.
//!
//! Each function is cut into [cones](cone). A cone is replaced only if the new instructions run
//! less often and cost less than those that they make dead, and are checked against them. So
//! verdicts here are relative to the MIR. Whatever is not understood passes through untouched.
//! At the end, [motion] takes what is invariant out of loops, and makes each value once. Then
//! [write_back] joins the steps of pointers to accesses.
//!
//! Loads, stores and branches are members of cones, and are [pinned]: each stays where it is, and
//! the claim is that its address, its data and its condition are equal to the old ones.

mod change;
mod choose;
mod cone;
mod dataflow;
mod edit;
mod evaluate;
mod facts;
mod interface;
mod lane_moves;
mod lift;
mod loops;
mod motion;
mod padding;
mod partial;
mod pinned;
mod pressure;
mod readers;
mod rewriter;
mod round;
mod throughput;
mod twins;
mod write;
mod write_back;

pub use change::{Change, Refusal, RewrittenBody};
pub use dataflow::{GLUE, MOVE};
pub use interface::{Caution, Interface};
pub use loops::LOOP_WEIGHT;
pub use rewriter::MirRewriter;
pub use round::rewrite;
