//! What is built on the optimizer: validating anyone's assembly, exploring rules, and learning them.

pub mod check;
pub mod diff;
pub mod explore;
pub mod gaps;
pub mod learn;
pub mod report;
