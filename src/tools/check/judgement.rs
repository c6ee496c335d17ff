//! What `check` says of one function.

use std::fmt::Display;

use serde::Serialize;

use super::witness::Witness;

/// The prover's budget for one claim.
pub const BUDGET: u64 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckVerdict {
    Proved,
    Tested,
    Differs,
    Unsupported,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub verdict: CheckVerdict,
    /// Why it is not proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Witness>,
}

impl Judgement {
    pub const PROVED: Judgement =
        Judgement { verdict: CheckVerdict::Proved, reason: None, counterexample: None };

    pub fn differs(witness: Witness) -> Judgement {
        let judgement = Judgement::new(CheckVerdict::Differs, &witness);
        Judgement { counterexample: Some(witness), ..judgement }
    }

    pub fn unexplained(witness: &Witness) -> Judgement {
        let reason = format!("an open choice or the bits of a NaN may explain this: {witness}");
        Judgement::new(CheckVerdict::Tested, reason)
    }

    pub fn new(verdict: CheckVerdict, reason: impl Display) -> Judgement {
        Judgement { verdict, reason: Some(reason.to_string()), counterexample: None }
    }
}
