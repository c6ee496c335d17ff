//! Whether one computation refines another. This stage does not know how either was found.
//!
//! `Proved` rests on circuits and algebra. `Differs` rests on [`evaluate`](crate::ir::evaluate)
//! alone, because every counterexample is run before it is believed.

mod algebra;
mod blast;
mod circuit;
mod doubt;
mod floats;
mod knowledge;
mod ledger;
mod obligation;
mod pieces;
mod polynomial;
mod smt;
mod strategy;
mod sweep;
mod testing;
#[cfg(test)]
mod tests;
mod words;

use crate::ir::{Dag, Value};
use obligation::Obligation;
pub use smt::smt;
use strategy::Prover;
use testing::Trials;

/// The rounds of testing that come before a proof.
const ROUNDS_BEFORE_PROOF: u32 = 48;

/// The further rounds for a claim that could not be proved.
const ROUNDS_AFTER_FAILURE: u32 = 512;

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
    /// Some defined inputs were run and none refuted the claim.
    Tested {
        /// Why that is not a proof.
        reason: &'static str,
        /// Whether the sides differed on some, by a choice that the source leaves open.
        has_differed: bool,
    },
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
    let obligation = Obligation::new(claim);
    let mut trials = Trials::new(claim, &obligation);
    trials.run(ROUNDS_BEFORE_PROOF);
    let mut result = Err("");
    if !trials.has_differed() {
        let mut prover = Prover::new(&obligation, &trials, budget);
        result = prover.prove(&mut trials);
    }
    if result.is_err() && !trials.is_refuted() {
        trials.run(ROUNDS_AFTER_FAILURE);
    }
    let is_untried = trials.defined_inputs.is_empty();
    let is_vacuous = is_untried
        && Prover::new(&obligation, &trials, budget).find_input(&mut trials, result.is_err())
            == Some(false);
    match result {
        Ok(()) if !is_vacuous && !trials.has_differed() => Verdict::Proved,
        _ => trials.verdict(result.err().unwrap_or_default()),
    }
}

/// Whether some input makes all lanes of the `assumptions` true, unless the budget runs out first.
pub fn satisfiable(dag: &Dag, assumptions: &[Value], budget: u64) -> Option<bool> {
    let claim = Claim { dag: dag.clone(), assumptions: assumptions.to_vec(), pairs: Vec::new() };
    let obligation = Obligation::new(&claim);
    let mut trials = Trials::new(&claim, &obligation);
    trials.run(ROUNDS_BEFORE_PROOF);
    if !trials.defined_inputs.is_empty() {
        return Some(true);
    }
    Prover::new(&obligation, &trials, budget).find_input(&mut trials, false)
}
