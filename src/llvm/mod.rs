//! Whole modules through llc, with regions of their IR and selected MIR replaced by cheaper ones.
//!
//! What is written comes from one run of llc. Labels, call-graph register allocation and metadata
//! tie a module's functions together, so text from two runs is never joined. To take a function's
//! changes back, llc is run again without them.

mod assembly;
mod build;
pub mod compare;
mod compiler;
mod fallback;
mod llc;
mod metrics;
pub mod plugin;
mod regression;
mod report;
pub mod rewrite;
mod rewritten;
mod route;
mod scope;
mod tool;
mod uniformity;
mod unnamed;
pub mod writeback;

#[cfg(test)]
pub use assembly::instructions;
pub use compiler::{CompileError, CompiledModule, Compiler, Purpose};
pub use llc::{FileType, Llc};
pub use report::{CodeOrigin, CompileReport, CompiledFunction, StoredCompileReport};
pub use rewritten::Rewritten;
pub use scope::is_wanted;
pub use tool::Tool;
