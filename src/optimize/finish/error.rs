//! Why instructions cannot be given registers.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AllocationError {
    #[error("it needs more {bank} registers than a caller gives up")]
    OutOfRegisters { bank: String },
    #[error("no register is free to exchange two others")]
    NoSpareRegister,
    #[error("an instruction needs a value that is not there yet")]
    TooEarly,
    #[error("the table lacks the copy `{text}`")]
    MissingCopy { text: String },
}
