//! What MIR writes differently from assembly: encoded immediates, and implicit operands.

use serde::{Deserialize, Serialize};

use crate::machine::expr::Expr;

/// A way in which MIR writes an immediate or a condition. Both expressions are of the number `n`
/// and of `previous`, which is the immediate that is declared just before it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Encoding {
    pub name: String,
    pub to_code: Expr,
    pub to_value: Expr,
}

impl Encoding {
    pub fn encode(&self, value: u64, previous: u64) -> u64 {
        apply(&self.to_code, [value, previous])
    }

    pub fn decode(&self, code: u64, previous: u64) -> u64 {
        apply(&self.to_value, [code, previous])
    }
}

fn apply(expr: &Expr, variables: [u64; 2]) -> u64 {
    expr.evaluate(|index| Some(variables[index].into())).unwrap_or(0) as u64
}

/// A physical register that MIR lists as read by some instructions.
#[derive(Debug, Serialize, Deserialize)]
pub struct ImplicitRead {
    pub register: String,
    /// The bits of the traits that those instructions have.
    pub traits: u32,
    /// Whether it is also read by all that compute on floats.
    pub is_for_floats: bool,
}
