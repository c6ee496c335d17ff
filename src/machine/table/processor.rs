//! What sets a processor apart from the others of its family.

use serde::{Deserialize, Serialize};

use crate::machine::span::Span;

#[derive(Debug, Serialize, Deserialize)]
pub struct Processor {
    /// The name that `--target` and `"target-cpu"` give.
    pub name: String,
    pub span: Span,
    /// Names the folder of its rules and tables, and the code that goes with them.
    pub family: String,
    /// What `when` and `unless` test in rule files.
    pub features: Vec<String>,
    /// The stems of its cost files, in the order in which they are read.
    pub costs: Vec<String>,
    /// The first parts of the triples that mean this processor, unless another is named.
    pub architectures: Vec<String>,
    /// Whether it computes on whole vectors. Otherwise vectors are split into their lanes.
    pub has_vectors: bool,
    /// The share of the usual nodes that saturation may add at the default level.
    pub node_percent: usize,
    pub extensions: Vec<IsaExtension>,
    pub cores: Vec<Core>,
}

/// A bit for each of a processor's extensions.
pub type ExtensionSet = u64;

/// A name in `"target-features"` that decides which instructions there are.
#[derive(Debug, Serialize, Deserialize)]
pub struct IsaExtension {
    pub name: String,
    /// Itself, and all that come with it.
    pub implied: ExtensionSet,
    /// What makes an assembler accept its instructions, if the table has any.
    pub directive: Option<String>,
}

/// The names in `"target-cpu"` that agree on their costs and extensions.
#[derive(Debug, Serialize, Deserialize)]
pub struct Core {
    pub names: Vec<String>,
    pub costs: Vec<String>,
    pub extensions: ExtensionSet,
}
