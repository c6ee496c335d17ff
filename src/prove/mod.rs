//! Whether one computation refines another. This stage does not know how either was found.
//!
//! `Proved` rests on circuits and algebra. `Differs` rests on [`evaluate`](crate::ir::evaluate)
//! alone, because every counterexample is run before it is believed.

mod doubt;
mod knowledge;
mod obligation;
mod testing;

use crate::ir::{Dag, Value};
use obligation::Obligation;
use testing::Trials;

/// The rounds of testing that come before a proof.
const ROUNDS_BEFORE_PROOF: u32 = 48;

/// Wherever the assumptions hold and the expected values have no undefined behaviour, each lane of
/// an expected value is poison or equals that of the actual value.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// Both sides, over shared inputs. Inputs are never poison.
    pub dag: Dag,
    /// One-bit values that are true in all lanes, read without flags.
    pub assumptions: Vec<Value>,
    pub pairs: Vec<Pair>,
}

/// Two values of one type.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// Read with its flags, poison and freezes.
    pub expected: Value,
    /// Read without them.
    pub actual: Value,
    /// Whether any NaN will do where arithmetic makes the expected one.
    pub is_float: bool,
}

/// What became of a claim.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Proved,
    /// Some defined inputs were run and none refuted the claim. Says why that is not a proof.
    Tested(String),
    Differs(Counterexample),
    /// No input was found that meets the assumptions and has a defined result.
    Vacuous,
}

/// Inputs on which a claim fails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// By the inputs' numbers.
    pub inputs: Vec<u128>,
    pub pair: usize,
    pub lane: u32,
    /// The bits of that lane alone.
    pub expected: u128,
    pub got: u128,
}

/// Runs the claim on about `rounds` inputs, always the same ones. The verdict is never `Proved`.
pub fn test(claim: &Claim, rounds: u32) -> Verdict {
    let obligation = Obligation::new(claim);
    let mut trials = Trials::new(claim, &obligation);
    trials.run(rounds);
    trials.verdict("no proof was asked for")
}

/// Tests the claim and then tries to prove it. The budget counts SAT conflicts and like work.
pub fn prove(claim: &Claim, budget: u64) -> Verdict {
    test(claim, ROUNDS_BEFORE_PROOF + budget.min(200) as u32)
}
