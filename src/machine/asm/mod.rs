//! Instructions on registers: printed, parsed, lifted to their meaning and checked for hazards,
//! all by way of the instruction table.

mod dialect;
mod hazards;
mod instruction;
mod lift;
pub mod mir;
mod parse;
mod print;
mod restrictions;
#[cfg(test)]
mod samples;
mod views;

pub use hazards::{Effects, Pipeline, RegisterUnit};
pub use instruction::{MachineInst, Register};
pub use lift::{Lifter, meanings};
pub use parse::parse;
pub use print::{print, print_with};
pub use restrictions::{first_forbidden, is_allowed};
#[cfg(test)]
pub use samples::samples;
pub use views::{half, low_bits};
