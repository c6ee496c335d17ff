//! An equality-saturation superoptimizer for gfx950 and AArch64.
//!
//! Start with [`Optimizer`]. `docs/library.md` has a tour.

/// Runs the examples of the manual's page on the library.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

mod cli;
mod contain;
mod diagnostic;
mod digest;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod ir;
mod llvm;
mod machine;
mod memo;
mod optimize;
mod read;
mod solve;
mod space;
mod tools;

#[doc(hidden)]
pub use cli::run as run_command_line;
pub use diagnostic::Diagnostic;
pub use egg;
pub use machine::rules::RuleFile;
pub use machine::target::{Target, UnknownSubtarget, UnknownTarget};
pub use optimize::egraph::{Analyses, ENode};
pub use optimize::enumerate::Cache;
pub use optimize::report::{
    Enumeration, Exhausted, FunctionReport, Saturation, SaturationLimit, SequenceCost, Status,
    Stop, Verdict,
};
pub use optimize::text::Optimized;
pub use optimize::{Level, Objective, Optimizer, Options, Verify};
pub use tools::explore::{Explanation, Explored, RewriteStep, SaturatedGraph};
