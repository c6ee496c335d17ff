//! What was done to a function's MIR, and what was not.

use crate::machine::table::Cost;
use crate::machine::target::Declined;
use crate::optimize::Failure;
use crate::optimize::region::Region;
use crate::optimize::report::Verdict;

/// The blocks of a function after rewriting.
#[derive(Default)]
pub struct RewrittenBody {
    /// The new text, which means nothing unless there are changes.
    pub text: String,
    pub changes: Vec<Change>,
    /// The text and the number of changes before the last round that changed anything. That round
    /// may have undone shared definitions, which can take more registers.
    pub(super) checkpoint: Option<(String, usize)>,
    pub refusals: Vec<Refusal>,
}

impl RewrittenBody {
    pub fn refused(why: Refusal) -> RewrittenBody {
        RewrittenBody { refusals: vec![why], ..RewrittenBody::default() }
    }

    /// Takes back the changes of the last round, or else all.
    pub fn roll_back(&mut self) {
        let (text, count) = self.checkpoint.take().unwrap_or_default();
        self.text = text;
        self.changes.truncate(count);
    }
}

/// Cones that were replaced together.
#[derive(Clone, serde::Serialize)]
pub struct Change {
    pub before: Vec<String>,
    pub after: Vec<String>,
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
}

/// Why a function, or a cone with a cheaper sequence, is left alone.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{message} in `{line}`")]
    Unreadable { message: String, line: String },
    #[error("its attributes cannot be read")]
    Attributes,
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error(transparent)]
    Failed(#[from] Failure),
}
