//! Code with memory and branches. Its claim is asked at each precision in turn, until an answer
//! stands.

mod constants;
mod listing;

pub use listing::LeafListing;

use super::judgement::{BUDGET, CheckVerdict, Judgement};
use super::reason::Unsupported;
use super::witness::Witness;
use crate::ir::{Function, Op};
use crate::machine::target::{Layout, Machine};
use crate::optimize::validate::{Encoded, LeafRequirement, Precision, Traces, Unvalidated};
use crate::solve::prove::{self, Counterexample, ProofResult};

/// A claim gets a budget for each result, store and access that it covers, up to this many.
const MAX_BUDGETS: usize = 5;

pub fn validate<'a>(
    machine: &Machine,
    function: &Function,
    layout: &Layout,
    listing: &LeafListing<'a>,
) -> Result<Judgement, Unsupported<'a>> {
    let has = |linkage| function.signature.as_ref().is_some_and(|it| it.keyword(linkage).is_some());
    if layout.needs_landing_pads
        && let Some(violation) = listing.missing_pad(machine, !has("internal") && !has("private"))
    {
        return Ok(Judgement::new(CheckVerdict::Differs, violation));
    }
    listing.admit(machine, layout)?;
    let blame = |why: Unvalidated| {
        let line = why.line().and_then(|(line, fault)| Some((listing.statement(line)?, fault)));
        line.map_or(why.into(), |(statement, fault)| Unsupported::Line(statement, fault))
    };
    let traces = Traces::new(machine, function, layout, &listing.code).map_err(blame)?;
    let (mut precision, mut suspect) = (Precision::Abstract, Vec::new());
    loop {
        let encoded = traces.encode(precision).map_err(blame)?;
        let budget = BUDGET * encoded.claim.pairs.len().min(MAX_BUDGETS) as u64;
        let (found, is_certain) = match prove::prove_suspecting(&encoded.claim, budget, &suspect) {
            ProofResult::Differs(found) => (found, !encoded.has_chosen_address),
            ProofResult::Unexplained(found) => (found, false),
            ProofResult::Vacuous => return Err(Unsupported::Vacuous),
            // Only the abstract claim knows of other threads.
            _ if precision != Precision::Abstract && traces.has_ordered_access() => {
                return Err(Unsupported::Reordered);
            }
            _ if let Some(restriction) =
                layout.restrictions.iter().find(|it| it.aligns_accesses)
                && let Some(statement) =
                    encoded.unaligned.and_then(|line| listing.statement(line)) =>
            {
                return Err(Unsupported::Unaligned(statement, restriction.cause.clone()));
            }
            ProofResult::Proved => return Ok(Judgement::PROVED),
            ProofResult::Tested { reason } => {
                return Ok(Judgement::new(CheckVerdict::Tested, reason));
            }
        };
        let requirement = encoded.requirements[found.pair];
        log::debug!("`{}` fails {requirement:?} at {precision:?}", function.name);
        precision = match precision {
            Precision::Abstract => Precision::Exact,
            Precision::Exact if traces.has_alias_metadata() => Precision::TrustingMetadata,
            _ => {
                excuse(machine, listing, &encoded, &found)?;
                let line = requirement.line().and_then(|line| listing.statement(line));
                let witness = Witness::of_leaf(machine, function, &encoded, &found, line);
                return Ok(if is_certain {
                    Judgement::differs(witness)
                } else {
                    Judgement::unexplained(&witness)
                });
            }
        };
        suspect = found.inputs;
    }
}

/// Fails if a counterexample may only show what is not modelled.
fn excuse<'a>(
    machine: &Machine,
    listing: &LeafListing<'a>,
    encoded: &Encoded,
    found: &Counterexample,
) -> Result<(), Unsupported<'a>> {
    let requirement = encoded.requirements[found.pair];
    match (requirement, requirement.line().and_then(|line| listing.statement(line))) {
        (LeafRequirement::Unreached(_), None) => Err(Unsupported::RunsOn),
        (LeafRequirement::InObject(_), Some(statement)) => {
            Err(Unsupported::PastConstant(statement))
        }
        (LeafRequirement::Lands(_), Some(statement)) => Err(Unsupported::Leaves(statement)),
        _ => match listing.partial_write(machine) {
            Some(statement) if reads_garbage(encoded, found.pair) => {
                Err(Unsupported::PartialWrite(statement))
            }
            _ => Ok(()),
        },
    }
}

/// Whether the code's side of a pair depends on an input that is neither passed nor loaded.
fn reads_garbage(Encoded { claim, arguments, loads, .. }: &Encoded, pair: usize) -> bool {
    let given = arguments.iter().map(|it| it.content).chain(loads.iter().map(|it| it.content));
    let is_given = claim.dag.reachable(given.chain([claim.pairs[pair].expected]));
    let is_read = claim.dag.reachable([claim.pairs[pair].actual]);
    let mut inputs = claim.dag.iter().filter(|it| it.1.op == Op::Input);
    inputs.any(|(value, _)| is_read[value.index()] && !is_given[value.index()])
}
