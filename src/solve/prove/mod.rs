//! Whether one computation refines another. This stage does not know how either was found.
//!
//! `Proved` rests on circuits and algebra. Every counterexample is run by
//! [`evaluate`](crate::ir::evaluate) before it is believed, and then no choice of the source's may
//! explain it.

mod algebra;
mod bdd;
mod blast;
mod choices;
mod circuit;
mod claim;
mod diagrams;
mod explain;
mod floats;
mod knowledge;
mod lower;
mod masks;
mod obligation;
mod pieces;
mod polynomial;
mod polynomial_map;
mod refinement;
mod smt;
mod strategy;
mod substitute;
mod sweep;
mod testing;
#[cfg(test)]
mod tests;
mod whole_floats;
mod witness;
mod words;

pub use claim::{Claim, Counterexample, ExactClaim, Gap, Pair, ProofResult, Unproved};
pub use refinement::{Breach, Refinement, refinement};
pub use smt::smt;

use crate::ir::{Dag, Value};

use lower::lower;
use obligation::Obligation;
use strategy::Prover;
use testing::{ROUNDS_BEFORE_PROOF, RandomTests};
use witness::{samples, with_witnesses};

/// The further rounds for a claim that could not be proved.
const ROUNDS_AFTER_FAILURE: u32 = 512;

/// How often witnesses are picked, each time knowing the inputs on which the last ones failed.
const WITNESS_ROUNDS: u32 = 2;

/// Runs the claim on about `rounds` inputs, always the same ones. The verdict is never `Proved`.
pub fn test(claim: &Claim, rounds: u32) -> ProofResult {
    refined(claim, &[], &|claim, suspect| {
        let obligation = lower(claim);
        let fixed = with_witnesses(&obligation, &samples(&obligation));
        let mut tests = RandomTests::explaining(&fixed, &obligation);
        tests.run_near(suspect);
        tests.run(rounds);
        tests.verdict(Unproved::NotAsked)
    })
}

/// Tests the claim and then tries to prove it. The budget counts SAT conflicts and like work.
pub fn prove(claim: &Claim, budget: u64) -> ProofResult {
    prove_suspecting(claim, budget, &[])
}

/// The same, for a claim that may well fail where its first inputs are those of `suspect`.
pub fn prove_suspecting(claim: &Claim, budget: u64, suspect: &[u128]) -> ProofResult {
    refined(claim, suspect, &|claim, suspect| {
        let Some(Gap::Incomplete { reason, stronger }) = &claim.gap else {
            return prove_as_stated(claim, budget, suspect);
        };
        if stronger.as_ref().is_some_and(|it| prove(it, budget) == ProofResult::Proved) {
            return ProofResult::Proved;
        }
        match prove_as_stated(claim, budget, suspect) {
            ProofResult::Proved => ProofResult::Tested { reason: *reason },
            other => other,
        }
    })
}

/// What `decide` says of the claim, or of the exact one if it refutes an abstract one.
fn refined(
    claim: &Claim,
    suspect: &[u128],
    decide: &dyn Fn(&Claim, &[u128]) -> ProofResult,
) -> ProofResult {
    match (decide(claim, suspect), &claim.gap) {
        (
            ProofResult::Differs(found) | ProofResult::Unexplained(found),
            Some(Gap::Abstract(exact)),
        ) => match exact.0() {
            Some(exact) => decide(&exact, &found.inputs),
            None => ProofResult::Unexplained(found),
        },
        (result, _) => result,
    }
}

fn prove_as_stated(claim: &Claim, budget: u64, suspect: &[u128]) -> ProofResult {
    let obligation = lower(claim);
    let mut samples = samples(&obligation);
    for round in 1.. {
        let fixed = with_witnesses(&obligation, &samples);
        let mut tests = RandomTests::explaining(&fixed, &obligation);
        samples.iter().for_each(|inputs| _ = tests.try_input(inputs));
        let fits_samples = !tests.has_differed();
        tests.run_near(suspect);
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
fn attempt(fixed: &Obligation, tests: &mut RandomTests, budget: u64) -> Result<(), Unproved> {
    if tests.defined_inputs.is_empty() {
        tests.run(ROUNDS_BEFORE_PROOF);
    }
    let mut result = Err(Unproved::NoWitness);
    if !tests.has_differed() {
        result = Prover::new(fixed, tests, budget).prove(tests);
    }
    if result.is_err() && !tests.is_refuted() {
        tests.run(ROUNDS_AFTER_FAILURE);
    }
    let is_vacuous = tests.defined_inputs.is_empty()
        && Prover::new(fixed, tests, budget).find_input(tests, result.is_err()) == Some(false);
    result?;
    match (is_vacuous, tests.has_differed()) {
        (true, _) => Err(Unproved::NoInput),
        (_, true) => Err(Unproved::NoWitness),
        _ => Ok(()),
    }
}

/// Whether some input makes all lanes of the `assumptions` true, unless the budget runs out first.
pub fn satisfiable(dag: &Dag, assumptions: &[Value], budget: u64) -> Option<bool> {
    let claim = Claim { dag: dag.clone(), assumptions: assumptions.to_vec(), ..Claim::default() };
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
