//! Why a function did not get the best outcome. Reports have these as text.

use crate::diagnostic::Diagnostic;
use crate::machine::target::Declined;
use crate::machine::target::Untargeted;
use crate::optimize::finish::AllocationError;
use crate::optimize::region::NotALeaf;
use crate::optimize::select::Obstacle;
use crate::optimize::validate::Unvalidated;
use crate::solve::prove::Unproved;

/// Why a plan gave a region no code.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoCode {
    /// The table's instructions do not cover the e-graph.
    #[error(transparent)]
    Uncovered(Obstacle),
    /// The chosen instructions cannot be given registers.
    #[error(transparent)]
    Unallocated(AllocationError),
}

/// Why a function is listed rather than compiled.
#[derive(Debug, thiserror::Error)]
pub enum WhyListed {
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error(transparent)]
    NotALeaf(#[from] NotALeaf),
    #[error(transparent)]
    NoCode(#[from] NoCode),
    /// With what the function's attributes or platform forbid.
    #[error("its cheapest code uses {0}")]
    Forbidden(String),
    #[error("its code could not be checked: {0}")]
    Unvalidated(Unvalidated),
}

/// Why code that passed its check is not proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WhyNotProved {
    #[error("not proved: a fixed expansion is trusted")]
    TrustedExpansion,
    /// The prover gave up, and tested it instead.
    #[error("not proved: {0}")]
    Undecided(Unproved),
    #[error("not proved: no input was found on which the source is defined")]
    Vacuous,
}

/// A region of a listing that has no instructions.
#[derive(Clone, Debug, thiserror::Error)]
#[error("a region of {block} is left out because of {value}: {why}")]
pub struct LeftOut {
    pub block: String,
    /// The name of the value at fault.
    pub value: String,
    pub why: NoCode,
}

/// Why nothing is written for a function, or for a region that was to be replaced.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Unreadable(#[from] Diagnostic),
    #[error(transparent)]
    Untargeted(#[from] Untargeted),
    /// With the message of the panic.
    #[error("{0}")]
    Panicked(String),
    #[error("this is a bug in satsel: `{}` {defect}", .sequence.join("; "))]
    WrongCode { sequence: Vec<String>, defect: CodeDefect },
    /// A proof was required.
    #[error(transparent)]
    NotProved(WhyNotProved),
    /// A proof was required, and a region has no code to prove.
    #[error("not proved: {0}")]
    Incomplete(LeftOut),
}

/// What the final check found wrong.
#[derive(Clone, Debug, thiserror::Error)]
pub enum CodeDefect {
    #[error("mixes up lane masks and data")]
    Unliftable,
    #[error("gives {got:#x} for {expected:#x} in lane {lane} on ({})", hexadecimal(.inputs))]
    Differs { inputs: Vec<u128>, lane: u32, expected: u128, got: u128 },
}

fn hexadecimal(numbers: &[u128]) -> String {
    numbers.iter().map(|number| format!("{number:#x}")).collect::<Vec<_>>().join(", ")
}
