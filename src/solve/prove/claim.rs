//! What the prover is asked, and what it answers.

use std::fmt;
use std::sync::Arc;

use crate::ir::{Dag, Value};

/// For all inputs, and whichever NaNs the machine computes, the source can choose so that an
/// assumption fails, or its behaviour is undefined, or each lane of an expected value is poison or
/// equals that of the actual value.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// Both sides, over shared inputs. Inputs are never undef or poison.
    pub dag: Dag,
    /// One-bit values of the source's that are true, and not poison, in all lanes.
    pub assumptions: Vec<Value>,
    pub pairs: Vec<Pair>,
    /// Set if the claim is not quite the question that is to be answered.
    pub gap: Option<Gap>,
}

/// How a claim differs from the question that it stands for.
#[derive(Clone, Debug)]
pub enum Gap {
    /// A proof would not cover all that the actual side may do. A counterexample stands.
    Incomplete {
        reason: Unproved,
        /// A claim whose proof does cover it, and whose counterexamples mean nothing.
        stronger: Option<Box<Claim>>,
    },
    /// It asks for more than is needed. A proof stands, and a counterexample may be spurious.
    Abstract(ExactClaim),
}

/// States the claim that an abstract one stands for, unless that is too large. Their first inputs
/// are the same.
#[derive(Clone)]
pub struct ExactClaim(pub Arc<dyn Fn() -> Option<Claim> + Send + Sync>);

impl fmt::Debug for ExactClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ExactClaim")
    }
}

/// Two values of one type.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The source's, read with its flags, undef, poison and freezes.
    pub expected: Value,
    /// The machine's, read without them.
    pub actual: Value,
    /// How many calls and other boundaries come before it is used. A call may never return, so
    /// undefined behaviour in the pairs of later stages does not excuse this one.
    pub stage: usize,
}

impl Pair {
    /// A pair of the first stage.
    pub fn new(expected: Value, actual: Value) -> Pair {
        Pair { expected, actual, stage: 0 }
    }
}

/// What became of a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProofResult {
    Proved,
    /// The claim held on all the defined inputs that were run.
    Tested {
        /// Why that is not a proof.
        reason: Unproved,
    },
    /// The sides differ here, but a choice of the source's may explain it, or the machine has to
    /// make a NaN that no known processor would.
    Unexplained(Counterexample),
    Differs(Counterexample),
    /// No input was found that meets the assumptions and has a defined result.
    Vacuous,
}

/// Why a claim has no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unproved {
    #[error("no proof was asked for")]
    NotAsked,
    #[error("the code is too large to prove whole, and a piece of it was not proved")]
    TooLarge,
    #[error("the proof's budget ran out")]
    OutOfBudget,
    #[error("the results may be equal, but not by the known laws of floats")]
    Uninterpreted,
    /// The witnesses that were picked for the source's choices fail on some input.
    #[error("the results differ only as the source allows, by no rule that was found")]
    NoWitness,
    #[error("no input was found for which it is defined")]
    NoInput,
    #[error("the second side's floats have freedoms that were not matched with the first's")]
    Freedoms,
    #[error("the second side computes a value from undef, and each use may see another")]
    Undef,
    #[error("an address depends on a frozen poison, or on a float that has several right values")]
    ChosenAddress,
    #[error("it relies on accesses not overlapping, which their metadata may or may not promise")]
    AliasMetadata,
}

/// Inputs on which a claim fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// By the inputs' numbers. What the two sides chose comes after the claim's own inputs.
    pub inputs: Vec<u128>,
    pub pair: usize,
    pub lane: u32,
    /// The bits of that lane alone.
    pub expected: u128,
    pub got: u128,
}
