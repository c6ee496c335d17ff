//! The reasons not to compile a function whole.

use crate::machine::table::Category;

/// Why a function is neither compiled whole nor checked.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("it is not straight-line code from registers to registers")]
    NotStraightLine,
    #[error("it uses a value that is no parameter")]
    OtherInput,
    #[error("the triple `{0}` is not known")]
    Triple(String),
    #[error("the {0} `{1:.80}` is not known")]
    Unknown(Category, String),
    #[error("an argument or the result is on the stack")]
    OnStack,
    #[error("the way that llc passes {0} is not known")]
    Passing(String),
    #[error("an argument or the result is in a register that `{0}` forbids")]
    Restricted(String),
    #[error("its symbol's {0} cannot be written")]
    Symbol(&'static str),
}
