//! Instructions on registers: printed, parsed, lifted to their meaning and checked for hazards,
//! all by way of the instruction table.

mod hazards;
mod indexing;
mod instruction;
mod lift;
mod matching;
mod parse;
mod print;
mod restrictions;
#[cfg(test)]
mod samples;

pub use hazards::{Effects, Pipeline, RegisterUnit};
pub use indexing::{Increment, data, offset_address};
pub use instruction::{CodeLine, MachineInst, Register};
pub use lift::{Lifter, SAVED_BITS, address, meanings, operand_values};
pub use matching::{Notation, match_template};
pub use parse::{number_token, parse, parse_sequence, read_number, strip_literal};
pub use print::{fill, print, print_with, write_number};
pub use restrictions::{first_forbidden, is_allowed};
#[cfg(test)]
pub use samples::samples;
