//! Decides an equation at one shape, by cases on its constants if it is too hard as a whole.
//!
//! A split proves the equation for each value on a list, and once more for all other values, so it
//! is sound whatever the guards say. It pays when the guards allow no other value, as
//! `(is-power-of-two #c)` does with the list of powers, and when the constant is a shift amount.

use super::equation::{Equation, Instance};
use super::shapes::Coverage;
use crate::ir::{Op, mask};
use crate::machine::expr::Dimensions;
use crate::solve::prove::{self, Claim, ProofResult};

/// The prover's budget for one question.
const BUDGET: u64 = 4_000;
/// Its budget for whether guards can hold.
const GUARD_BUDGET: u64 = 1_000;
/// Its budget where a split may be cheaper, and where a proof is out of reach already so that only
/// a counterexample is of interest.
const QUICK_BUDGET: u64 = 200;
/// The most cases into which one equation is split over all its shapes, unless the check is
/// thorough. It keeps a rule with two shift amounts at every width to seconds.
const MAX_CASES: usize = 20_000;
/// The proof for all shift amounts above the width is slow, so it counts as this many cases.
const CASES_PER_REMAINDER: usize = 150;
/// Where there is no proof, each constant is tested at every value up to this.
const MAX_PROBED: u128 = 1024;
const PROBE_ROUNDS: u32 = 16;

const UNMET: &str = "no input was found that meets the guards";

/// What is known of an equation. The weakest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// There is a counterexample.
    Refuted,
    /// At some shape there is no proof, and testing gave no confidence.
    Unknown,
    /// At some shape there is no proof, and all tests passed.
    Tested,
    Proved,
    /// It is well-typed at no shape, or its guards never hold.
    Useless,
}

#[derive(Clone)]
pub struct Decision {
    pub standing: Standing,
    pub detail: String,
}

impl Decision {
    fn new(standing: Standing, detail: impl Into<String>) -> Decision {
        Decision { standing, detail: detail.into() }
    }

    fn is_open(&self) -> bool {
        matches!(self.standing, Standing::Unknown | Standing::Tested)
    }
}

/// Lists values that guards often confine a constant of some width to. Each list has zero.
/// Shift amounts come last, because they are tried even where the guards allow other values.
type CaseList = fn(u32) -> Vec<u128>;

const CASE_LISTS: [CaseList; 4] = [
    |bits| near_powers(bits, &[0]),
    |bits| near_powers(bits, &[0, 1, u128::MAX]),
    |bits| {
        near_powers(bits, &[0, 1, u128::MAX]).iter().flat_map(|c| [*c, c.wrapping_neg()]).collect()
    },
    |bits| (0..=u128::from(bits)).collect(),
];

/// Zero and each power of two, plus each of `offsets`.
fn near_powers(bits: u32, offsets: &[u128]) -> Vec<u128> {
    let powers = (0..bits).map(|bit| 1u128 << bit).chain([0]);
    powers.flat_map(|power| offsets.iter().map(move |offset| power.wrapping_add(*offset))).collect()
}

/// Decides the shapes of one equation in turn, and tries first the splits that worked before.
pub struct Decider<'a> {
    equation: &'a Equation<'a>,
    /// The constants on which to split, outermost first.
    splits: Vec<(usize, CaseList)>,
    cases_left: usize,
    has_given_up: bool,
    is_hasty: bool,
}

impl<'a> Decider<'a> {
    pub fn new(equation: &'a Equation, coverage: Coverage) -> Decider<'a> {
        let cases_left = if coverage == Coverage::Thorough { usize::MAX } else { MAX_CASES };
        let is_hasty = coverage == Coverage::Hasty;
        Decider { equation, splits: Vec::new(), cases_left, has_given_up: false, is_hasty }
    }

    pub fn decide(&mut self, dimensions: &Dimensions) -> Decision {
        let decision = self.case(dimensions, &mut Vec::new());
        self.has_given_up |= decision.is_open();
        if decision.is_open() && !self.is_hasty {
            self.probe(dimensions, decision)
        } else {
            decision
        }
    }

    /// Tests each constant at small values. Random ones seldom meet guards that do arithmetic.
    fn probe(&self, dimensions: &Dimensions, mut decision: Decision) -> Decision {
        let variables = self.equation.variables.iter().enumerate();
        for (index, variable) in variables.filter(|(_, variable)| variable.is_constant) {
            let width = dimensions.resolve(variable.ty).map_or(u128::BITS, |ty| ty.bits());
            for bits in 0..=MAX_PROBED.min(mask(width)) {
                let instance = self.equation.instance(dimensions, &[(index, bits)]);
                let Some(instance) = instance.filter(|each| !each.is_ruled_out()) else { continue };
                match prove::test(&instance.claim, PROBE_ROUNDS) {
                    ProofResult::Differs(found) => {
                        let detail = self.equation.describe(&instance, &found);
                        return Decision::new(Standing::Refuted, detail);
                    }
                    ProofResult::Tested { .. } if decision.standing == Standing::Unknown => {
                        decision = Decision::new(Standing::Tested, "few constants meet the guards");
                    }
                    _ => {}
                }
            }
        }
        decision
    }

    /// Decides the case in which some constants have `fixed` values.
    fn case(&mut self, dimensions: &Dimensions, fixed: &mut Vec<(usize, u128)>) -> Decision {
        let instance = self.equation.instance(dimensions, fixed).expect("shapes are well-typed");
        if instance.is_ruled_out() {
            return Decision::new(Standing::Useless, "");
        }
        if self.has_given_up || self.cases_left == 0 && fixed.is_empty() {
            return self.ask(&instance, QUICK_BUDGET);
        }
        if let Some(&split) = self.splits.get(fixed.len())
            && let Some(decision) = self.split(dimensions, fixed, &instance, split)
        {
            return decision;
        }
        let constants = self.equation.variables.iter().enumerate().filter(|(index, each)| {
            each.is_constant && fixed.iter().all(|(other, _)| other != index)
        });
        let constants: Vec<usize> = constants.map(|(index, _)| index).collect();
        let whole = self.ask(&instance, if constants.is_empty() { BUDGET } else { QUICK_BUDGET });
        if !whole.is_open() || constants.is_empty() || self.is_hasty && !fixed.is_empty() {
            return whole;
        }
        for split in constants.into_iter().flat_map(|index| CASE_LISTS.map(|each| (index, each))) {
            self.splits.truncate(fixed.len());
            self.splits.push(split);
            if let Some(decision) = self.split(dimensions, fixed, &instance, split) {
                return decision;
            }
        }
        self.splits.truncate(fixed.len());
        self.ask(&instance, BUDGET)
    }

    /// Decides by cases, unless the values outside the list are still too hard.
    fn split(
        &mut self,
        dimensions: &Dimensions,
        fixed: &mut Vec<(usize, u128)>,
        instance: &Instance,
        (variable, list): (usize, CaseList),
    ) -> Option<Decision> {
        let (mut others, value) = (instance.clone(), instance.variables[variable]);
        let Claim { dag, assumptions, .. } = &mut others.claim;
        let ty = Some(dag[value].ty).filter(|ty| !ty.is_vector())?;
        let mut values: Vec<u128> = list(ty.bits()).iter().map(|c| c & mask(ty.bits())).collect();
        values.sort_unstable();
        values.dedup();
        // One comparison is far easier on the prover than a run of exclusions.
        let run = (0..).zip(&values).take_while(|(index, bits)| index == *bits).count();
        for (index, &bits) in values.iter().enumerate().skip(run - 1) {
            let constant = dag.constant(ty, bits);
            assumptions
                .push(dag.op(if index < run { Op::Ult } else { Op::Ne }, &[constant, value]));
        }
        let mut weakest = match prove::satisfiable(dag, assumptions, GUARD_BUDGET) {
            Some(false) => Decision::new(Standing::Useless, ""),
            _ if run == values.len() && self.equation.shifts_by(variable) => {
                self.cases_left = self.cases_left.saturating_sub(CASES_PER_REMAINDER);
                Some(self.ask(&others, BUDGET)).filter(|each| !each.is_open())?
            }
            _ => return None,
        };
        self.cases_left = self.cases_left.saturating_sub(values.len());
        for bits in values {
            if weakest.standing == Standing::Refuted || self.is_hasty && self.has_given_up {
                break;
            }
            fixed.push((variable, bits));
            let decision = self.case(dimensions, fixed);
            fixed.pop();
            self.has_given_up |= decision.is_open();
            weakest = std::cmp::min_by_key(weakest, decision, |each| each.standing);
        }
        Some(weakest)
    }

    fn ask(&self, instance: &Instance, budget: u64) -> Decision {
        let forth = self.ask_about(instance, &instance.claim, budget);
        let back =
            self.equation.converse(instance).map(|claim| self.ask_about(instance, &claim, budget));
        back.filter(|back| back.standing < forth.standing).unwrap_or(forth)
    }

    fn ask_about(&self, instance: &Instance, claim: &Claim, budget: u64) -> Decision {
        let Claim { dag, assumptions, .. } = claim;
        match prove::prove(claim, budget) {
            ProofResult::Proved => Decision::new(Standing::Proved, ""),
            ProofResult::Tested { reason } => Decision::new(Standing::Tested, reason.to_string()),
            ProofResult::Differs(found) | ProofResult::Unexplained(found) => {
                Decision::new(Standing::Refuted, self.equation.describe(instance, &found))
            }
            ProofResult::Vacuous => match prove::satisfiable(dag, assumptions, GUARD_BUDGET) {
                Some(false) => Decision::new(Standing::Useless, ""),
                _ => Decision::new(Standing::Unknown, UNMET),
            },
        }
    }
}
