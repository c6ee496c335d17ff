//! The pipeline from a function to its checked assembly. It takes values and returns values.
//!
//! Read from the top down:
//!
//! - `text` reads a dump, and `function` compiles a function whole or has `listing` list it.
//!   `replace` does the same job for one region of someone else's code.
//! - `solve` runs each [`Plan`] of a region, and takes the cheapest result.
//! - `run` takes one plan through the [`Passes`]: saturate, select, extract, finish.
//! - `check` compares the final instructions with the source.

mod check;
mod code;
pub mod egraph;
pub mod enumerate;
pub mod finish;
mod function;
pub mod fusion;
mod improve;
mod listing;
mod optimizer;
mod options;
mod outcome;
mod passes;
mod plan;
mod reason;
mod recorder;
pub mod region;
mod replace;
pub mod report;
pub mod rule_list;
mod run;
pub mod select;
mod solve;
mod statistics;
#[cfg(test)]
mod tests;
pub mod text;
mod timing;
pub mod validate;
mod variants;
pub mod vet;

pub use check::claim;
pub use optimizer::Optimizer;
pub use options::{Level, Objective, Options, Verify};
pub use outcome::{Outcome, RegionRun};
pub use passes::{Passes, Saturated};
pub use plan::{Plan, VectorForm};
pub use reason::Failure;
pub use recorder::Recorder;
pub use replace::Replacement;
pub use run::WindowRun;
pub use variants::SequenceVariant;
