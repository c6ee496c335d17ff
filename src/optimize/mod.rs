//! The pipeline from a function to its checked assembly.

mod options;

pub use options::{Level, Objective, Options, Verify};
