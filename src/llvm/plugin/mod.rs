//! satsel inside LLVM's code generator: the library that is loaded there, and what answers it.
//!
//! The C++ under `plugin/` sends a [`Request`] for each function to a child process, and applies the
//! [`Response`]. In a user's build that child is a [`Server`]. Under `compile` it is a [`relay()`]
//! to the satsel that runs llc.

mod library;
mod protocol;
mod relay;
mod report;
mod respond;
mod server;

pub use library::{OPTIONS_VARIABLE, Plugin, PluginError, version};
pub use protocol::{Request, Response};
pub use relay::{answering, relay};
pub use report::BuildReport;
pub use respond::rewrite;
pub use server::Server;
