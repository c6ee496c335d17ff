//! Regions: pure code with the places where its inputs are and its outputs are wanted.
//!
//! A straight-line function is [framed](frame) by its calling convention as one region, and so
//! is a [`LeafFunction`] with memory and branches. Any other is [cut](Cutter) into several. A region
//! keeps the source's flags, because results are checked against it. It is optimized as one or more
//! [`Window`]s.

mod analysis;
mod cone;
mod cut;
mod flow;
mod fragment;
mod frame;
mod interface;
mod leaf;
mod memory;
mod padding;
mod partition;
mod pieces;
mod pinned;
mod twins;
mod undef;
mod unused_lanes;
mod window;

pub use analysis::{input_ranges, producer};
pub use cut::{Cutter, SchedulingRegion, listed_name};
pub use flow::Flow;
pub use fragment::{Fragment, FragmentKey, LiveIn};
pub use frame::frame;
pub use interface::{Placement, Region, RegionInput, RegionOutput};
pub use leaf::{LeafFunction, NotALeaf};
pub use pieces::{Residence, assemble, disassemble};
pub use pinned::PinnedBoundary;
#[cfg(test)]
pub use window::Annotation;
pub use window::{ValueId, Window};
