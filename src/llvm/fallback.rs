//! Why a function, or a whole module, gets llc's own code.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::regression::Regression;
use super::tool::ToolError;

/// Why one function gets llc's own code. A report holds the message.
#[derive(Debug, thiserror::Error)]
pub enum Fallback {
    #[error(transparent)]
    Function(Regression),
    #[error(transparent)]
    Module(Arc<ModuleFallback>),
}

/// Why a whole module gets llc's own code.
#[derive(Debug, thiserror::Error)]
pub enum ModuleFallback {
    #[error("MIR is written for LLVM {wanted}, and this llc is version {found}")]
    Version { wanted: u32, found: u32 },
    #[error("llc cannot stop and start again on MIR: {}", first_line(.0))]
    Unreadable(ToolError),
    #[error("its MIR does not give the same code back, even unedited")]
    Lossy,
    #[error("llc rejects the rewritten module: {}", first_line(.0))]
    Rejected(ToolError),
    #[error("some function was still worse after {builds} builds")]
    Unsettled { builds: usize },
}

impl Serialize for Fallback {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn first_line(error: &ToolError) -> String {
    error.to_string().lines().take(1).collect()
}
