//! satsel inside LLVM's code generator: the library that is loaded there, and what answers it.
//!
//! The C++ under `plugin/` sends a [`Request`] for each function to a child process, and applies the
//! [`Answer`]. In a user's build that child is a [`Server`]. Under `compile`, which runs llc more
//! than once, it first records the requests and then plays back a [`Script`].

mod answer;
mod library;
mod protocol;
mod report;
mod server;

pub use answer::rewrite;
pub use library::{OPTIONS_VARIABLE, Plugin, PluginError, version};
pub use protocol::{Answer, Request, Script};
pub use report::BuildReport;
pub use server::Server;
