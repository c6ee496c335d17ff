//! What a function's first line and its module say of how it is called.
//!
//! Nothing is left out here. Which of it is understood is for a target to say.

use std::fmt;

use super::Value;

/// How a function is called.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub triple: Option<String>,
    pub data_layout: Option<String>,
    /// Whether the function has only a number, as `@0` has.
    pub is_unnamed: bool,
    /// LLVM's name for the calling convention; `ccc` if none is written.
    pub convention: String,
    /// Aggregates are flattened into their members, and wide vectors into 128-bit pieces.
    pub parameters: Vec<Passed>,
    /// Flattened likewise.
    pub results: Vec<Passed>,
    /// The function's attributes, with its linkage, its section and the names of its metadata.
    pub attributes: Vec<Attribute>,
    /// The attributes of all its parameters and of its result.
    pub value_attributes: Vec<Attribute>,
    /// The scalars and vectors in the signature, such as `<3 x float>`. Any pointer is `ptr`.
    pub types: Vec<String>,
    /// The first type that cannot be held as values, or `...`. With one, `parameters` and `results`
    /// are incomplete.
    pub opaque_type: Option<String>,
}

impl Signature {
    /// The value of a keyword such as `section`, which is empty if it takes none.
    pub fn keyword(&self, key: &str) -> Option<&str> {
        self.find(key, false)
    }

    /// The value of a string attribute such as `"target-cpu"`.
    pub fn string(&self, key: &str) -> Option<&str> {
        self.find(key, true)
    }

    fn find(&self, key: &str, is_string: bool) -> Option<&str> {
        let is_it = |each: &&Attribute| each.key == key && each.is_string == is_string;
        self.attributes.iter().rfind(is_it).map(|attribute| attribute.value.as_str())
    }

    /// The entries of `"target-features"`, with their signs.
    pub fn features(&self) -> impl Iterator<Item = &str> {
        let features = self.string("target-features").unwrap_or_default();
        features.split(',').filter(|feature| !feature.is_empty())
    }
}

/// `nounwind`, `align 8`, `memory(none)` or `"frame-pointer"="all"`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub key: String,
    /// Without quotes or brackets, and empty if there is none.
    pub value: String,
    /// Whether the key is in quotes.
    pub is_string: bool,
}

/// `key` or `key=value`, however the source wrote it.
impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.as_str() {
            "" => f.write_str(&self.key),
            value => write!(f, "{}={value}", self.key),
        }
    }
}

/// A parameter or a result, or one piece of it.
#[derive(Clone, Debug)]
pub struct Passed {
    /// For a parameter, an input of the DAG.
    pub value: Value,
    /// The position in the source's list of the parameter that this is part of; 0 for a result.
    pub source_index: usize,
    pub kind: ElementKind,
    /// Whether it is declared as a vector, which matters when it has one lane.
    pub is_vector: bool,
    /// How many lanes the whole vector has.
    pub lanes: u32,
    /// Whether it is the first piece of its scalar or vector.
    pub is_first_piece: bool,
    /// Whether the parameter is an array whose members all have one type.
    pub is_in_homogeneous_array: bool,
    pub extension: Option<Extension>,
    pub inreg: bool,
    /// Whether it points to where the result goes.
    pub is_sret: bool,
    /// Whether it is Swift's context, which has a register of its own.
    pub is_swift_self: bool,
    pub is_noalias: bool,
    /// How many bytes may be loaded through it, whether or not the function does.
    pub dereferenceable: u64,
}

impl Passed {
    /// An integer or a vector of them that is a whole parameter and has no attribute.
    #[cfg(test)]
    pub fn plain(value: Value, ty: super::Type, source_index: usize) -> Passed {
        Passed {
            value,
            source_index,
            kind: ElementKind::Integer,
            is_vector: ty.is_vector(),
            lanes: ty.lanes(),
            is_first_piece: true,
            is_in_homogeneous_array: false,
            extension: None,
            inreg: false,
            is_sret: false,
            is_swift_self: false,
            is_noalias: false,
            dereferenceable: 0,
        }
    }
}

/// What a calling convention needs to know of an element beyond its [`Type`](super::Type).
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
