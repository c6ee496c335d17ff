//! Runs a claim on chosen inputs.
//!
//! Inputs are drawn from corner values, the claim's own constants and random bits. One that leaves
//! a result undefined is repaired, by drawing again an input on which a broken condition depends.

use fastrand::Rng;

use super::doubt::{Doubt, Doubts};
use super::obligation::Obligation;
use super::{Claim, Counterexample, Verdict, knowledge};
use crate::ir::{Facts, Op, Type, Value, evaluate, mask, signed};

/// How many repairs, for each round asked for, may be tried in all.
const REPAIRS_PER_ROUND: u32 = 4;

/// How many repairs of one input are tried before another is drawn.
const MAX_REPAIRS: u32 = 24;

/// The runs of one claim so far.
pub struct Trials<'a> {
    claim: &'a Claim,
    obligation: &'a Obligation,
    /// The inputs run so far that met the assumptions and had a defined lane.
    pub defined_inputs: Vec<Vec<u128>>,
    counterexample: Option<Counterexample>,
    /// The doubt about a difference that was no counterexample.
    doubt: Doubt,
}

impl<'a> Trials<'a> {
    pub fn new(claim: &'a Claim, obligation: &'a Obligation) -> Trials<'a> {
        Trials {
            claim,
            obligation,
            defined_inputs: Vec::new(),
            counterexample: None,
            doubt: Doubt::None,
        }
    }

    pub fn run(&mut self, rounds: u32) {
        let obligation = self.obligation;
        let mut source = Source::new(obligation, rounds.into());
        let mut repairs = rounds.saturating_mul(REPAIRS_PER_ROUND);
        for _ in 0..rounds {
            let mut inputs = source.draw();
            let mut bits = self.try_input(&inputs);
            for _ in 0..MAX_REPAIRS.min(repairs) {
                let results = obligation.checks.iter().map(|check| &check.defined);
                if self.is_refuted()
                    || obligation
                        .care
                        .iter()
                        .chain(results)
                        .all(|&each| holds(obligation, &bits, each))
                {
                    break;
                }
                let Some(repaired) = source.repair(&inputs, &bits) else { break };
                let after = self.try_input(&repaired);
                if source.broken(&after).count() <= source.broken(&bits).count() {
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
        if self.is_refuted() || !obligation.care.iter().all(|&each| holds(obligation, &bits, each))
        {
            return bits;
        }
        let value = |value: Value| bits[value.index()];
        if obligation.checks.is_empty()
            || obligation.checks.iter().any(|check| value(check.defined) != 0)
        {
            self.defined_inputs.push(inputs.to_vec());
        }
        let mut doubts = None;
        for (pair, check) in obligation.checks.iter().enumerate() {
            let (ty, compared) =
                (obligation.dag[check.expected].ty, value(check.defined) & !value(check.excused));
            for lane in (0..ty.lanes()).filter(|lane| compared >> lane & 1 == 1) {
                let [expected, got] =
                    [check.expected, check.actual].map(|side| ty.lane(value(side), lane));
                if expected == got {
                    continue;
                }
                let doubts =
                    doubts.get_or_insert_with(|| Doubts::new(self.claim, obligation, &bits));
                match doubts.about(&self.claim.pairs[pair], lane) {
                    Doubt::None => {
                        self.counterexample = Some(Counterexample {
                            inputs: inputs.to_vec(),
                            pair,
                            lane,
                            expected,
                            got,
                        });
                        return bits;
                    }
                    doubt => self.doubt = self.doubt.max(doubt),
                }
            }
        }
        bits
    }

    pub fn is_refuted(&self) -> bool {
        self.counterexample.is_some()
    }

    /// Whether the sides have differed, even excusably, so that no proof can be found.
    pub fn has_differed(&self) -> bool {
        self.is_refuted() || self.doubt != Doubt::None
    }

    /// What the runs show. `unproved` says why there is no proof, if they do not.
    pub fn verdict(self, unproved: &'static str) -> Verdict {
        match self.counterexample {
            Some(counterexample) => Verdict::Differs(counterexample),
            None if self.defined_inputs.is_empty() => Verdict::Vacuous,
            None => Verdict::Tested {
                reason: self.doubt.reason().unwrap_or(unproved),
                has_differed: self.doubt != Doubt::None,
            },
        }
    }
}

fn holds(obligation: &Obligation, bits: &[u128], condition: Value) -> bool {
    bits[condition.index()] == mask(obligation.dag[condition].ty.size())
}

/// Where inputs come from.
struct Source<'a> {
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

impl<'a> Source<'a> {
    fn new(obligation: &'a Obligation, seed: u64) -> Source<'a> {
        let (mut constants, mut floats) = (vec![0], Vec::new());
        for (_, node) in obligation.dag.iter() {
            let ty = node.ty;
            if node.op == Op::Const && ty.bits() > 1 {
                constants.extend(
                    (0..ty.lanes()).map(|i| signed(ty.lane(node.payload, i), ty.bits()) as u128),
                );
            } else if node.op.is_float() && !matches!(node.op, Op::SiToFp | Op::UiToFp) {
                floats.push(obligation.dag[node.operands()[0]].ty.element());
            }
        }
        let conditions = [&obligation.care[..], &obligation.promises].concat();
        Source { obligation, rng: Rng::with_seed(seed), constants, floats, conditions, facts: None }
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
        self.conditions.iter().copied().filter(move |&each| !holds(self.obligation, bits, each))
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
