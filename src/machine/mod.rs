//! What is known of processors: the rule language and its tables, assembly and MIR by those tables,
//! and the little code that each family needs. No other folder names a target.

mod aarch64;
mod amdgpu;
pub mod asm;
pub mod expr;
pub mod mir;
pub mod rules;
pub mod span;
pub mod table;
pub mod target;
pub mod verify;
