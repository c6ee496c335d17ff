//! What is known while one function of LLVM IR is read.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::globals::Globals;
use super::types::Ty;
use super::value::TypedValue;
use crate::ir::{Attribute, Signature};
use crate::read::build::Builder;

pub struct IrReader<'a> {
    pub(super) builder: Builder<'a>,
    pub(super) globals: &'a Globals<'a>,
    /// If not, pointers and vectors are opaque.
    pub(super) has_known_layout: bool,
    pub(super) named_types: FxHashMap<&'a str, Ty>,
    /// Every name that the function defines, with its value once that has been read.
    pub(super) locals: FxHashMap<Cow<'a, str>, Option<TypedValue>>,
    /// The position of each block that can run.
    pub(super) labels: FxHashMap<Cow<'a, str>, usize>,
    pub(super) parameters: Vec<Cow<'a, str>>,
    /// The function's own attributes.
    pub(super) attributes: Vec<Attribute>,
    /// The attributes of the function's result.
    pub(super) returned: Attributes,
    /// Present for as long as nothing rules it out.
    pub(super) signature: Option<Signature>,
    /// Whether the function has `null_pointer_is_valid`.
    pub(super) is_null_valid: bool,
    /// Whether the current block can run. If not, its operands may be defined anywhere.
    pub(super) is_reachable: bool,
    /// The inputs that stand for globals' addresses in the current block.
    pub(super) addresses: FxHashMap<&'a str, TypedValue>,
    /// Whether the current instruction is pure once its globals' addresses are inputs.
    pub(super) computes_on_addresses: bool,
}
