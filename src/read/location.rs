//! Where the modules and functions of a file are.

use std::ops::Range;
use std::sync::OnceLock;

use super::fault::Fault;
use super::llvm::Globals;

/// A part of a file with its own types, attributes and metadata.
#[derive(Debug, Default)]
pub struct Module<'a> {
    pub globals: Globals<'a>,
    /// Its id, if it is part of an offload bundle.
    pub bundle: Option<String>,
    pub(super) span: Range<usize>,
    /// The lines in it that are neither IR nor MIR.
    pub(super) prose: Vec<Range<usize>>,
    /// Its lines of `---` and `...`, which are prose unless it is MIR.
    pub(super) document_marks: Vec<Range<usize>>,
    pub(super) has_entities: bool,
    pub(super) has_functions: bool,
    pub(super) has_source_name: bool,
    pub(super) orders_uses: OnceLock<bool>,
    /// What spoils all its functions.
    pub(super) fault: Option<Fault>,
}

/// Where a function is.
#[derive(Clone, Debug)]
pub struct FunctionLocation {
    /// The symbol, without quotes or escapes.
    pub name: String,
    /// The line on which it starts, counted from 1.
    pub line: usize,
    /// For MIR, the bytes that [`parse`](super::mir::syntax::parse) reads. For LLVM IR, `None`.
    pub mir_body: Option<Range<usize>>,
    pub span: Range<usize>,
    /// The index of the module whose types, attributes and metadata it refers to.
    pub module: usize,
    /// What is known to be wrong with it before it is read.
    pub(super) fault: Option<Box<Fault>>,
    /// Whether a log says that it is too far through the back end to be optimized.
    pub(super) has_left_ssa: bool,
}

impl FunctionLocation {
    /// The text that rewriting replaces: the body in MIR, and the whole function in IR.
    pub fn code(&self) -> Range<usize> {
        self.mir_body.as_ref().unwrap_or(&self.span).clone()
    }
}
