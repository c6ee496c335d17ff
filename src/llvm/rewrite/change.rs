//! What was done to a function's MIR, and what was not.

use crate::contain::contain;
use crate::machine::table::Cost;
use crate::machine::target::Declined;
use crate::optimize::Failure;
use crate::optimize::region::Region;
use crate::optimize::report::Verdict;
use crate::read::mir::InstId;

/// The blocks of a function after rewriting.
#[derive(Default)]
pub struct RewrittenBody {
    /// The new text, which means nothing unless there are changes.
    pub text: String,
    /// For each of its instructions.
    pub origins: Vec<InstOrigin>,
    /// How many instructions the function had.
    pub original_length: usize,
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusal>,
}

/// The instruction of the original function that one is, or whose place it takes.
#[derive(Clone, Copy)]
pub struct InstOrigin {
    pub inst: InstId,
    pub is_new: bool,
}

impl RewrittenBody {
    /// What `attempt` gives. After an error or a panic, it has no change and one refusal.
    pub fn contained(attempt: impl FnOnce() -> Result<RewrittenBody, Refusal>) -> RewrittenBody {
        let body = contain(attempt).unwrap_or_else(|panic| Err(Failure::Panicked(panic).into()));
        body.unwrap_or_else(|why| RewrittenBody { refusals: vec![why], ..RewrittenBody::default() })
    }
}

/// Cones that were replaced together.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Change {
    pub before: Vec<String>,
    pub after: Vec<String>,
    /// Without what moves out of a loop, or is made once for many cones.
    pub saved: u32,
    /// Before and after.
    #[serde(skip)]
    pub costs: [Cost; 2],
    pub verdict: Verdict,
    #[serde(skip)]
    pub rules: Vec<String>,
    /// What was solved, one for each cone.
    #[serde(skip)]
    pub regions: Vec<Region>,
    /// Of selected MIR, the last instruction of the original function whose place it takes.
    #[serde(skip)]
    pub root: Option<InstId>,
}

impl Change {
    /// The rules of any of `changes`, in order and each once.
    pub fn rules(changes: &[Change]) -> Vec<String> {
        let mut rules: Vec<String> = changes.iter().flat_map(|it| it.rules.clone()).collect();
        rules.sort_unstable();
        rules.dedup();
        rules
    }
}

/// Why a function, or a cone with a cheaper sequence, is left alone.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{message} in `{line}`")]
    Unreadable { message: String, line: String },
    #[error("its attributes cannot be read")]
    Attributes,
    #[error("the rule files do not load for its core and extensions")]
    RuleFiles,
    #[error("its instructions are not read as LLVM counts them")]
    Miscounted,
    #[error("{0} of its changes are not made, since their registers might lower its occupancy")]
    Pressure(usize),
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error(transparent)]
    Failed(#[from] Failure),
}
