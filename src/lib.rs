//! An equality-saturation superoptimizer for gfx950 and AArch64.

mod asm;
mod diagnostic;
mod extract;
mod ir;
mod optimize;
mod prove;
mod read;
mod report;
mod rules;
mod sat;
mod target;

pub use diagnostic::Diagnostic;
pub use optimize::{Level, Objective, Options, Verify};
pub use report::{FunctionReport, Search, SequenceCost, Status, Verdict};
pub use rules::RuleFile;
pub use target::Target;
