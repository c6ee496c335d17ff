//! Whether one computation refines another. This stage does not know how either was found.
//!
//! `Proved` rests on circuits and algebra. Every counterexample is run by
//! [`evaluate`](crate::ir::evaluate) before it is believed, and then no choice of the source's may
//! explain it.

mod algebra;
mod blast;
mod choices;
mod circuit;
mod explain;
mod floats;
mod knowledge;
mod lower;
mod obligation;
mod pieces;
mod polynomial;
mod polynomial_map;
mod smt;
mod strategy;
mod substitute;
mod sweep;
mod testing;
#[cfg(test)]
mod tests;
mod witness;
mod words;

use std::borrow::Cow;

use crate::ir::{Dag, Value};
use lower::lower;
use obligation::Obligation;
pub use smt::smt;
use strategy::Prover;
use testing::RandomTests;

/// The rounds of testing that come before a proof.
const ROUNDS_BEFORE_PROOF: u32 = 48;

/// The further rounds for a claim that could not be proved.
const ROUNDS_AFTER_FAILURE: u32 = 512;

/// How often witnesses are picked, each time knowing the inputs on which the last ones failed.
const WITNESS_ROUNDS: u32 = 2;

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
        reason: &'static str,
    },
    /// The sides differ here, but a choice of the source's may explain it, or the machine has to
    /// make a NaN that no known processor would.
    Unexplained(Counterexample),
    Differs(Counterexample),
    /// No input was found that meets the assumptions and has a defined result.
    Vacuous,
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

/// Runs the claim on about `rounds` inputs, always the same ones. The verdict is never `Proved`.
pub fn test(claim: &Claim, rounds: u32) -> ProofResult {
    let obligation = lower(claim);
    let fixed = with_witnesses(&obligation, &samples(&obligation));
    let mut tests = RandomTests::explaining(&fixed, &obligation);
    tests.run(rounds);
    tests.verdict("no proof was asked for")
}

/// Tests the claim and then tries to prove it. The budget counts SAT conflicts and like work.
pub fn prove(claim: &Claim, budget: u64) -> ProofResult {
    let obligation = lower(claim);
    let mut samples = samples(&obligation);
    for round in 1.. {
        let fixed = with_witnesses(&obligation, &samples);
        let mut tests = RandomTests::explaining(&fixed, &obligation);
        samples.iter().for_each(|inputs| _ = tests.try_input(inputs));
        let fits_samples = !tests.has_differed();
        let result = attempt(&fixed, &mut tests, budget);
        match result {
            Ok(()) => break,
            Err(_) if fits_samples && round < WITNESS_ROUNDS && tests.blames_witnesses() => {
                samples.append(&mut tests.excused);
            }
            Err(reason) => return tests.verdict(reason),
        }
    }
    ProofResult::Proved
}

/// Proves an obligation in which the source has nothing left to choose, or says why not.
fn attempt(fixed: &Obligation, tests: &mut RandomTests, budget: u64) -> Result<(), &'static str> {
    if tests.defined_inputs.is_empty() {
        tests.run(ROUNDS_BEFORE_PROOF);
    }
    let mut result = Err("");
    if !tests.has_differed() {
        result = Prover::new(fixed, tests, budget).prove(tests);
    }
    if result.is_err() && !tests.is_refuted() {
        tests.run(ROUNDS_AFTER_FAILURE);
    }
    let is_vacuous = tests.defined_inputs.is_empty()
        && Prover::new(fixed, tests, budget).find_input(tests, result.is_err()) == Some(false);
    if is_vacuous || tests.has_differed() { result.and(Err("")) } else { result }
}

/// Inputs by which to pick witnesses, if any are needed.
fn samples(obligation: &Obligation) -> Vec<Vec<u128>> {
    if obligation.choices.is_empty() {
        return Vec::new();
    }
    let unchecked = witness::defaults(obligation).unchecked();
    let mut tests = RandomTests::new(&unchecked);
    tests.run(ROUNDS_BEFORE_PROOF);
    tests.defined_inputs
}

fn with_witnesses<'a>(obligation: &'a Obligation, samples: &[Vec<u128>]) -> Cow<'a, Obligation> {
    match obligation.choices.is_empty() {
        true => Cow::Borrowed(obligation),
        false => Cow::Owned(witness::best(obligation, samples)),
    }
}

/// Whether some input makes all lanes of the `assumptions` true, unless the budget runs out first.
pub fn satisfiable(dag: &Dag, assumptions: &[Value], budget: u64) -> Option<bool> {
    let claim = Claim { dag: dag.clone(), assumptions: assumptions.to_vec(), pairs: Vec::new() };
    has_input(&lower(&claim), budget)
}

/// The same for the conditions of an obligation without checks.
fn has_input(obligation: &Obligation, budget: u64) -> Option<bool> {
    let mut tests = RandomTests::new(obligation);
    tests.run(ROUNDS_BEFORE_PROOF);
    if !tests.defined_inputs.is_empty() {
        return Some(true);
    }
    Prover::new(obligation, &tests, budget).find_input(&mut tests, false)
}
