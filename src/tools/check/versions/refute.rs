//! Makes a counterexample small, and decides whether a run of the function can really show it.

use rustc_hash::FxHashSet;

use super::flow::is_boundary;
use super::join::Version;
use super::pointers::{self, BaseId};
use crate::ir::{Op, Type, Value, mask};
use crate::read::{BareStatement, StatementId};
use crate::solve::prove::{Claim, Counterexample, ProofResult, Refinement, prove};

/// The prover's budget for each smaller counterexample, and how many are asked for.
const BUDGET: u64 = 300;
const MAX_ATTEMPTS: u32 = 160;

/// A counterexample with as little poison and as small lanes as can be found.
pub fn smallest(refinement: &Refinement, found: Counterexample) -> Counterexample {
    let claim = Claim { gap: None, ..refinement.claim.clone() };
    let inputs = claim.dag.iter().filter(|(_, node)| node.op == Op::Input);
    let inputs: Vec<Value> = inputs.map(|(value, _)| value).collect();
    let mut search = Shrinker { claim, found, attempts: MAX_ATTEMPTS };
    let lanes = |search: &Shrinker, number: usize| {
        let value = inputs[number];
        (0..search.claim.dag[value].ty.lanes()).map(move |lane| (value, lane))
    };
    for &number in refinement.poison_inputs.iter().flatten() {
        lanes(&search, number).for_each(|lane| search.lower(&[lane], |bound| bound));
    }
    let all: Vec<_> =
        (0..refinement.poison_inputs.len()).flat_map(|number| lanes(&search, number)).collect();
    // One width for all comes first, so that no lane is made small at the cost of another.
    search.lower(&all, |width| mask(width.min(128) as u32));
    all.iter().for_each(|&lane| search.lower(&[lane], |bound| bound));
    search.found
}

struct Shrinker {
    /// With the bounds so far as assumptions, which `found` meets.
    claim: Claim,
    found: Counterexample,
    attempts: u32,
}

impl Shrinker {
    /// Bisects for the least step at which all `lanes` can be at most `bound(step)`, and keeps them so.
    fn lower(&mut self, lanes: &[(Value, u32)], bound: impl Fn(u128) -> u128) {
        let step_of = |this: &Self| {
            let bits = |&(value, lane): &(Value, u32)| {
                let node = this.claim.dag[value];
                node.ty.lane(this.found.inputs[node.payload as usize], lane)
            };
            let most = lanes.iter().map(bits).max().unwrap_or(0);
            (0..=128).find(|&step| bound(step) >= most).unwrap_or(most)
        };
        let (mut least, mut known) = (0, step_of(self));
        while least < known && self.attempts > 0 {
            self.attempts -= 1;
            let step = if least == 0 { 0 } else { least + (known - least) / 2 };
            match prove(&self.bounded(lanes, bound(step)), BUDGET) {
                ProofResult::Differs(found) => {
                    self.found = found;
                    known = step_of(self);
                }
                _ => least = step + 1,
            }
        }
        self.claim = self.bounded(lanes, bound(known));
    }

    fn bounded(&self, lanes: &[(Value, u32)], bound: u128) -> Claim {
        let mut claim = self.claim.clone();
        for &(value, lane) in lanes {
            let ty: Type = claim.dag[value].ty;
            let most = mask(ty.bits());
            let bounds = claim
                .dag
                .constant(ty, ty.pack(|at| if at == lane { bound.min(most) } else { most }));
            claim.assumptions.push(claim.dag.op(Op::Ule, &[value, bounds]));
        }
        claim
    }
}

/// The part of a function that runs in a known way, whatever its parameters are.
pub struct KnownRun {
    /// The parameters that point to what is loaded and stored. Their bits cannot be picked freely.
    pub addresses: FxHashSet<BaseId>,
}

impl KnownRun {
    /// The run that shows a difference at `goal`, if there is one for all values of the parameters
    /// and loads. `operand` is the one that differs, if it is not the behaviour that is undefined.
    ///
    /// The run stays in the first block, and ends at the return or at the call of an unknown
    /// function. Each load reads an object of its own, so that it can give anything.
    pub fn to(
        first: &Version,
        (goal, operand): (Option<StatementId>, Option<usize>),
        is_unknown_call: impl Fn(&BareStatement) -> bool,
        is_harmless: impl Fn(&BareStatement) -> bool,
    ) -> Option<KnownRun> {
        let statements = &first.skeleton.statements;
        let (mut parameters, mut addresses) = (FxHashSet::default(), FxHashSet::default());
        // The object that the difference has been stored in.
        let mut shown = None;
        for (id, statement) in statements.iter().filter(|(_, it)| is_boundary(it)) {
            match statement.opcode {
                // No caller sees what is stored in a copy.
                "parameter" if !statement.has_word("byval") => {
                    _ = parameters.insert(first.bases[id])
                }
                "parameter" | "define" => {}
                "ret" => return Some(KnownRun { addresses }),
                "load" | "store" => {
                    let base = first.bases[pointers::address(statement)?.definition?];
                    let is_fresh = addresses.insert(base);
                    let is_load = statement.opcode == "load";
                    let is_opaque = is_load && statement.result.has_pointer;
                    if !parameters.contains(&base)
                        || is_load && !is_fresh
                        || is_opaque
                        || shown == Some(base)
                    {
                        return None;
                    } else if goal == Some(id) {
                        shown = Some((!is_load && operand == Some(0)).then_some(base)?);
                    }
                }
                _ if goal == Some(id) => {
                    return (shown.is_none() && is_unknown_call(statement))
                        .then_some(KnownRun { addresses });
                }
                _ if is_harmless(statement) => {}
                _ => return None,
            }
        }
        None
    }
}
