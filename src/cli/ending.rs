//! How a command ends: having run to its end, or with an error that stopped it.

use std::fmt::Display;
use std::io;
use std::path::Path;

use crate::diagnostic::Diagnostic;

/// How a command that ran to its end went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Success,
    SomeFailed,
}

impl Ending {
    pub fn with_failures(count: usize) -> Ending {
        if count == 0 { Ending::Success } else { Ending::SomeFailed }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command stopped early.
pub enum Error {
    Fatal(Vec<String>),
    /// Whoever read the output has seen enough.
    ClosedPipe,
}

impl Error {
    pub fn new(message: impl Display) -> Error {
        Error::Fatal(vec![message.to_string()])
    }

    pub fn writing(path: &Path, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::ClosedPipe,
            _ => Error::new(format!("cannot write {}: {error}", path.display())),
        }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Error {
        Error::new(message)
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Error {
        Error::new(message)
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(diagnostics: Vec<Diagnostic>) -> Error {
        Error::Fatal(diagnostics.iter().map(Diagnostic::to_string).collect())
    }
}
