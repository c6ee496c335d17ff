//! An equality-saturation superoptimizer for gfx950 and AArch64.

mod asm;
mod audit;
mod check;
mod cli;
mod contain;
mod diagnostic;
mod digest;
mod egraph;
mod emit;
mod explore;
mod extract;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
mod ir;
mod learn;
mod llvm;
mod optimize;
mod prove;
mod read;
mod region;
mod report;
mod rules;
mod sat;
mod search;
mod select;
mod splice;
mod target;
mod text;

#[doc(hidden)]
pub use cli::run as run_command_line;
pub use diagnostic::Diagnostic;
pub use optimize::{Level, Objective, Optimizer, Options, Verify};
pub use report::{Enumeration, Exhausted, FunctionReport, Search, SequenceCost, Status, Verdict};
pub use rules::RuleFile;
pub use search::Cache;
pub use target::Target;
pub use text::Optimized;
