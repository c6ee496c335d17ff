//! Random testing of a claim.
//!
//! Inputs are drawn from corner values, the claim's own constants and random bits. An input that
//! leaves a result undefined is repaired: a part of it on which a broken condition depends is drawn
//! again.

use fastrand::Rng;

use super::claim::{Counterexample, ProofResult, Unproved};
use super::explain::{ChoiceVerdict, explain};
use super::knowledge;
use super::obligation::Obligation;
use crate::ir::{Facts, Op, Type, Value, evaluate, mask, signed};

/// The rounds of testing that come before a proof.
pub const ROUNDS_BEFORE_PROOF: u32 = 48;

/// The rounds that start from an input which is suspected to refute the claim.
const SUSPECT_ROUNDS: u32 = 16;

/// How many repairs, for each round asked for, may be tried in all.
const REPAIRS_PER_ROUND: u32 = 4;

/// How many repairs of one input are tried before another is drawn.
const MAX_REPAIRS: u32 = 24;

/// After this many differences that could be neither explained nor refuted, no more are examined.
const MAX_UNEXPLAINED: usize = 48;

/// The random tests of one claim so far.
pub struct RandomTests<'a> {
    /// What is run: the claim with witnesses for the source's choices.
    obligation: &'a Obligation,
    /// The claim with those choices open.
    open: &'a Obligation,
    /// The inputs run so far that met the assumptions and had a defined lane.
    pub defined_inputs: Vec<Vec<u128>>,
    /// The inputs on which the witnesses fail, though other choices do or may succeed.
    pub excused: Vec<Vec<u128>>,
    unexplained: Vec<Counterexample>,
    counterexample: Option<Counterexample>,
}

impl<'a> RandomTests<'a> {
    /// Tests of an obligation in which the source has no choices.
    pub fn new(obligation: &'a Obligation) -> RandomTests<'a> {
        RandomTests::explaining(obligation, obligation)
    }

    pub fn explaining(obligation: &'a Obligation, open: &'a Obligation) -> RandomTests<'a> {
        RandomTests {
            obligation,
            open,
            defined_inputs: Vec::new(),
            excused: Vec::new(),
            unexplained: Vec::new(),
            counterexample: None,
        }
    }

    pub fn run(&mut self, rounds: u32) {
        self.run_from(rounds, &[]);
    }

    /// Runs inputs that start as `suspect` does, but for repairs, and then others. Without a
    /// suspect it does nothing.
    pub fn run_near(&mut self, suspect: &[u128]) {
        if !suspect.is_empty() {
            self.run_from(SUSPECT_ROUNDS, suspect);
            self.run(ROUNDS_BEFORE_PROOF);
        }
    }

    fn run_from(&mut self, rounds: u32, start: &[u128]) {
        let obligation = self.obligation;
        let mut generator = InputGenerator::new(obligation, rounds.into());
        let mut repairs = rounds.saturating_mul(REPAIRS_PER_ROUND);
        for _ in 0..rounds {
            let mut inputs = generator.draw();
            for ((input, bits), ty) in
                inputs.iter_mut().zip(start).zip(obligation.dag.input_types())
            {
                *input = bits & mask(ty.size());
            }
            let mut bits = self.try_input(&inputs);
            for _ in 0..MAX_REPAIRS.min(repairs) {
                let results = obligation.checks.iter().map(|check| &check.defined);
                if self.is_refuted()
                    || obligation
                        .care
                        .iter()
                        .chain(results)
                        .all(|&each| obligation.holds(&bits, each))
                {
                    break;
                }
                let Some(repaired) = generator.repair(&inputs, &bits) else { break };
                let after = self.try_input(&repaired);
                if generator.broken(&after).count() <= generator.broken(&bits).count() {
                    (inputs, bits) = (repaired, after);
                }
                repairs -= 1;
            }
            if self.is_refuted() {
                return;
            }
        }
    }

    /// Runs one input, and returns the values of the obligation's nodes.
    pub fn try_input(&mut self, inputs: &[u128]) -> Vec<u128> {
        let obligation = self.obligation;
        let bits = obligation.dag.evaluate(inputs);
        if self.is_refuted() || !obligation.is_cared_for(&bits) {
            return bits;
        }
        let checks = &obligation.checks;
        if checks.is_empty() || checks.iter().any(|check| bits[check.defined.index()] != 0) {
            self.defined_inputs.push(inputs.to_vec());
        }
        if let Some((index, lane)) = obligation.difference(&bits)
            && self.unexplained.len() < MAX_UNEXPLAINED
        {
            let (check, (pair, first_lane)) = (checks[index], obligation.places[index]);
            let [expected, got] = [check.expected, check.actual]
                .map(|side| obligation.dag[side].ty.lane(bits[side.index()], lane));
            let lane = first_lane + lane;
            self.examine(
                index,
                Counterexample { inputs: inputs.to_vec(), pair, lane, expected, got },
            );
        }
        bits
    }

    fn examine(&mut self, check: usize, found: Counterexample) {
        match explain(self.open, &found.inputs, check) {
            ChoiceVerdict::Allowed => self.excused.push(found.inputs),
            ChoiceVerdict::Unknown => self.keep_unexplained(found),
            ChoiceVerdict::Forbidden => {
                // Code may rely on how processors pass NaNs on. That is no proof, but neither is a
                // counterexample that no processor would show.
                let inputs = self.open.with_propagated_nans(found.inputs.clone());
                if inputs == found.inputs {
                    self.counterexample = Some(found);
                } else {
                    self.try_input(&inputs);
                    self.keep_unexplained(found);
                }
            }
        }
    }

    fn keep_unexplained(&mut self, found: Counterexample) {
        self.excused.push(found.inputs.clone());
        self.unexplained.push(found);
    }

    pub fn is_refuted(&self) -> bool {
        self.counterexample.is_some()
    }

    /// Whether the sides have differed, so that no proof can be found with these witnesses.
    pub fn has_differed(&self) -> bool {
        self.is_refuted() || !self.excused.is_empty()
    }

    /// Whether the sides have differed, but other witnesses may do better.
    pub fn blames_witnesses(&self) -> bool {
        self.has_differed() && !self.is_refuted()
    }

    /// What the runs show. `unproved` says why there is no proof, if they do not.
    pub fn verdict(self, unproved: Unproved) -> ProofResult {
        match (self.counterexample, self.unexplained.into_iter().next()) {
            (Some(found), _) => ProofResult::Differs(found),
            (_, Some(found)) => ProofResult::Unexplained(found),
            _ if self.defined_inputs.is_empty() => ProofResult::Vacuous,
            _ if self.excused.is_empty() => ProofResult::Tested { reason: unproved },
            _ => ProofResult::Tested { reason: Unproved::NoWitness },
        }
    }
}

/// Draws and repairs the inputs of tests.
struct InputGenerator<'a> {
    obligation: &'a Obligation,
    rng: Rng,
    /// The lanes of the claim's constants, sign-extended.
    constants: Vec<u128>,
    /// The widths of the floats that the claim reads.
    floats: Vec<Type>,
    conditions: Vec<Value>,
    /// What the conditions say of each node, once a repair has needed it.
    facts: Option<Vec<Facts>>,
}

impl<'a> InputGenerator<'a> {
    fn new(obligation: &'a Obligation, seed: u64) -> InputGenerator<'a> {
        let (mut constants, mut floats) = (vec![0], Vec::new());
        for (_, node) in obligation.dag.iter() {
            let ty = node.ty;
            if node.op == Op::Const && ty.bits() > 1 {
                constants.extend(
                    (0..ty.lanes()).map(|i| signed(ty.lane(node.payload, i), ty.bits()) as u128),
                );
            } else if node.op.reads_float() {
                floats.push(obligation.dag[node.operands()[0]].ty.element());
            }
        }
        let conditions = [&obligation.care[..], &obligation.promises].concat();
        InputGenerator {
            obligation,
            rng: Rng::with_seed(seed),
            constants,
            floats,
            conditions,
            facts: None,
        }
    }

    fn draw(&mut self) -> Vec<u128> {
        let is_random = self.rng.u8(..8) == 0;
        let mut inputs: Vec<u128> = Vec::new();
        for &ty in self.obligation.dag.input_types() {
            let earlier = self.rng.choice(&inputs).copied().filter(|_| self.rng.u8(..6) == 0);
            let bits = match earlier {
                Some(earlier) => self.near(earlier),
                None if is_random => self.rng.u128(..),
                None => self.value(ty),
            };
            inputs.push(bits & mask(ty.size()));
        }
        inputs
    }

    fn broken(&self, bits: &[u128]) -> impl Iterator<Item = Value> {
        self.conditions.iter().copied().filter(move |&each| !self.obligation.holds(bits, each))
    }

    /// `inputs`, with one changed on which a broken condition depends.
    fn repair(&mut self, inputs: &[u128], bits: &[u128]) -> Option<Vec<u128>> {
        let dag = &self.obligation.dag;
        let broken: Vec<Value> = self.broken(bits).collect();
        // The walk down to an input remembers a value beside its path, which solves equations.
        let (mut value, mut beside) = (self.rng.choice(broken)?, 0);
        while dag[value].op != Op::Input {
            let operands = dag[value].operands();
            let variables = operands.iter().filter(|&&each| dag[each].op != Op::Const);
            let next = *variables.clone().nth(self.rng.usize(..variables.count().max(1)))?;
            if let Some(other) = operands.iter().find(|&&each| each != next) {
                beside = if dag[value].op == Op::Eq || self.rng.bool() {
                    bits[other.index()]
                } else {
                    beside
                };
            }
            value = next;
        }
        let (number, ty) = (dag[value].payload as usize, dag[value].ty);
        let drawn = match self.rng.u8(..5) {
            0 => self.near(beside),
            1 => inputs[number] & !beside,
            2 => ty.pack(|i| ty.lane(inputs[number], i) >> self.rng.u32(..ty.bits())),
            _ => self.value(ty),
        };
        let facts = self.facts.get_or_insert_with(|| {
            knowledge::given(dag, &vec![false; dag.len()], &self.conditions)
        });
        let mut repaired = inputs.to_vec();
        repaired[number] = ty.pack(|i| fitted(ty.lane(drawn, i), ty, facts[value.index()]));
        Some(repaired)
    }

    /// A value of `ty`. A register may hold narrower lanes than its type says.
    fn value(&mut self, ty: Type) -> u128 {
        let narrower = match self.rng.choice(&self.floats) {
            Some(float) if self.rng.bool() => float.bits(),
            _ if self.rng.u8(..4) == 0 => 8 << self.rng.u32(..3),
            _ => ty.bits(),
        };
        let lanes = Type::new(narrower, ty.size() / narrower)
            .filter(|_| narrower < ty.bits())
            .unwrap_or(ty);
        lanes.pack(|_| self.lane(lanes.element()))
    }

    fn lane(&mut self, ty: Type) -> u128 {
        let (bits, rng) = (ty.bits(), &mut self.rng);
        if self.floats.contains(&ty) && rng.u8(..3) > 0 {
            return self.float(ty);
        }
        let centre = match rng.u8(..10) {
            0 => 0,
            1 => 1 << (bits - 1),
            2 => 1 << rng.u32(..bits),
            3 => rng.u32(..=bits).into(),
            4 | 5 => self.constants[rng.usize(..self.constants.len())],
            6 => mask(rng.u32(..=bits)) << rng.u32(..bits),
            7 | 8 => rng.u128(..) & mask(rng.u32(1..=bits)),
            _ => rng.u128(..),
        };
        let near = self.near(centre);
        if self.rng.u8(..5) == 0 { near.wrapping_neg() } else { near }
    }

    fn float(&mut self, ty: Type) -> u128 {
        let number = |n: u8| evaluate(Op::UiToFp, ty, Type::int(8), [n.into(), 0, 0]);
        let (top, bottom) = match self.rng.u8(..6) {
            0 => (1, 0),
            1 => (self.rng.u8(..2), self.rng.u8(..2)),
            2 => (self.rng.u8(..), self.rng.u8(..)),
            _ => (self.rng.u8(..16), 2),
        };
        let quotient = evaluate(Op::FDiv, ty, ty, [number(top), number(bottom), 0]);
        self.near(quotient) ^ u128::from(self.rng.bool()) << (ty.bits() - 1)
    }

    fn near(&mut self, centre: u128) -> u128 {
        centre.wrapping_add_signed([0, 0, 0, 1, -1][self.rng.usize(..5)])
    }
}

/// `lane`, or something like it that the facts are likely to allow.
fn fitted(lane: u128, ty: Type, facts: Facts) -> u128 {
    if facts.allows(ty, lane) {
        return lane;
    }
    let (unsigned, signed) = (facts.umax - facts.umin, facts.smax.abs_diff(facts.smin));
    let (least, span) =
        if unsigned <= signed { (facts.umin, unsigned) } else { (facts.smin as u64, signed) };
    let offset = (lane as u64).wrapping_sub(least);
    let within = least.wrapping_add(span.checked_add(1).map_or(offset, |count| offset % count));
    (within & !facts.zeros | facts.ones).into()
}
