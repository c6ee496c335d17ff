//! The instructions of a listing that the table cannot describe, because they use the program
//! counter, a symbol or a key.

#[derive(Debug, PartialEq, Eq)]
pub enum Special {
    Return,
    Trap,
    /// Signs the return address, which is in the register with this number.
    Sign(u16, SigningKey),
    Authenticate(u16, SigningKey),
    AuthenticateAndReturn(u16, SigningKey),
    /// Goes to the address in the register with this number.
    IndirectJump(u16),
    /// It does what `instruction` does, if the spare register there holds a part of an address.
    Symbolic {
        instruction: String,
        /// A label, perhaps with a number added.
        target: String,
        part: AddressPart,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SigningKey(pub char);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressPart {
    Whole,
    /// The start of its page of 4 KiB.
    Page,
    /// Its offset in that page.
    Offset,
}

/// The indirect ways to reach an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    Call,
    Jump,
}
