//! The target's LLVM intrinsics.

use serde::{Deserialize, Serialize};

use crate::ir::Type;
use crate::machine::expr::Expr;

/// The meaning of an intrinsic, at one set of types.
#[derive(Debug, Serialize, Deserialize)]
pub struct Intrinsic {
    /// Without its type suffixes.
    pub name: String,
    pub parameters: Vec<Type>,
    pub meaning: Expr,
    /// The instruction for which it is written, if it is.
    pub mnemonic: Option<String>,
    pub suffix: String,
}

impl Intrinsic {
    pub fn written_name(&self) -> String {
        self.name.clone() + &self.suffix
    }
}
