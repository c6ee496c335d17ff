//! The table's instructions as MIR, in both directions, by each entry's `:mir` template.
//!
//! A template gives the opcode and the explicit operands. The implicit ones follow from the entry:
//! the flags and fixed registers that it reads or writes, and the table's `implicit` forms.
//! Memory is no operand in MIR.

mod decode;
mod dialect;
mod encode;
mod template;
#[cfg(test)]
mod tests;
mod views;

pub use decode::{Decoded, Slot, decode, decode_short};
pub use encode::{EncodedInst, EncodedOperand, ImplicitOperand, encode, encode_as, is_encodable};
pub use views::{half, low_bits};
