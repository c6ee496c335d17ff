//! Decision procedures and combinatorial solvers. None of them knows what an instruction is.

pub mod extract;
pub mod prove;
mod sat;
