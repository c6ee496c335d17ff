//! The error of both readers, before it is given a file name and a line.

/// Why a function cannot be read, and the byte of the file to blame.
#[derive(Clone, Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

pub fn fault<T>(offset: usize, message: impl Into<String>) -> Result<T, Fault> {
    Err(Fault { offset, message: message.into() })
}
