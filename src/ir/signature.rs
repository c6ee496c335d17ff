//! What a function's first line says of how it is called.

use super::Value;

/// How a straight-line function is called.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// LLVM's name for the calling convention; `ccc` if none is written.
    pub convention: String,
    /// Aggregates are flattened into their members, and wide vectors into 128-bit pieces.
    pub parameters: Vec<Passed>,
    /// Flattened likewise.
    pub results: Vec<Passed>,
    /// The function's string attributes, such as `InitialPSInputAddr`, with their values.
    pub attributes: Vec<(String, String)>,
}

/// A parameter or a result.
#[derive(Clone, Debug)]
pub struct Passed {
    /// For a parameter, an input of the DAG.
    pub value: Value,
    /// The position in the source's list of the parameter that this is part of; 0 for a result.
    pub source_index: usize,
    pub kind: ElementKind,
    /// Whether it is declared as a vector, which matters when it has one lane.
    pub is_vector: bool,
    pub extension: Option<Extension>,
    pub inreg: bool,
}

/// What a calling convention needs to know of an element beyond its [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    /// An integer or a pointer.
    Integer,
    Float,
    BFloat,
}

/// `zeroext` or `signext`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    Zero,
    Sign,
}
