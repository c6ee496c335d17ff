//! The answers of `--why-not`, ranked by how near the thing came to the result.

use std::cmp::Reverse;

/// Why something is not in a function's result, or that it is.
pub struct Answer {
    pub progress: Progress,
    /// The cause, in a few sentences.
    pub text: String,
}

/// How far a rule or an instruction got. A nearer miss is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    /// The function has only so many e-graphs, and the one in question is not among them.
    NoRegion { regions: usize },
    /// It is switched off, or the processor lacks it.
    Unavailable,
    /// So many operators of the pattern matched.
    NoMatch(usize),
    /// It matches, and would add nothing or is held back.
    Unapplied,
    /// It changed the e-graph, and no instruction needs what it made.
    Unused,
    /// It matches, and so many of its guards fail.
    GuardFailed(Reverse<usize>),
    /// By this weight.
    Loses(Reverse<u64>),
    /// The result weighs so much more without it.
    Used(i64),
}

impl Progress {
    pub fn outcome(self) -> &'static str {
        match self {
            Progress::NoRegion { .. } => "nothing-computed",
            Progress::Unavailable => "unavailable",
            Progress::NoMatch(_) => "no-match",
            Progress::Unapplied => "changes-nothing",
            Progress::GuardFailed(_) => "guard-fails",
            Progress::Unused => "not-needed",
            Progress::Loses(_) => "loses",
            Progress::Used(_) => "used",
        }
    }

    pub fn is_used(self) -> bool {
        matches!(self, Progress::Used(_))
    }

    /// Whether the answer points at something in the function.
    pub fn has_place(self) -> bool {
        self > Progress::NoMatch(0)
    }

    pub(super) fn because(self, text: String) -> Answer {
        Answer { progress: self, text }
    }
}

/// The answer that got furthest. Of two, the earlier is taken.
pub(super) fn furthest(answers: impl Iterator<Item = Answer>) -> Option<Answer> {
    answers.min_by_key(|answer| Reverse(answer.progress))
}
