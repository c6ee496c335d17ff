//! Picks the source's choices so that it gives what the machine does.
//!
//! A witness is a term over the other inputs, as in Skolemization. Any term is sound, so they are
//! guessed from how the two sides behave on samples, and the proof then shows that they work.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::choices::{ChoiceKind, Nan, SourceChoice};
use super::obligation::Obligation;
use super::substitute::Substitution;
use super::testing::{ROUNDS_BEFORE_PROOF, RandomTests};
use crate::ir::{Dag, Op, Type, Value, evaluate, mask};

/// Where witnesses are looked for. The earlier ones leave the easier proof.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Policy {
    /// A NaN is the one that the machine makes in the same step. All else is the default,
    /// unless the machine has the very node of an alternative.
    Nans,
    /// A choice copies a value of the machine's that equals the choosing node on the samples.
    Twins,
    /// A choice that reaches a result is read off the machine's result.
    Results,
}

/// The obligation with the default for every choice but a NaN that the machine makes alike.
pub fn defaults(obligation: &Obligation) -> Obligation {
    WitnessSearch::run(obligation, &[], Policy::Nans)
}

/// The obligation with the witnesses that fail on the fewest of the `samples`.
pub fn best(obligation: &Obligation, samples: &[Vec<u128>]) -> Obligation {
    let mut tried = Vec::new();
    for policy in [Policy::Nans, Policy::Twins, Policy::Results] {
        let fixed = WitnessSearch::run(obligation, samples, policy);
        let fails = |inputs: &&Vec<u128>| fixed.difference(&fixed.dag.evaluate(inputs)).is_some();
        match samples.iter().filter(fails).count() {
            0 => return fixed,
            failures => tried.push((failures, fixed)),
        }
    }
    tried.into_iter().min_by_key(|(failures, _)| *failures).expect("there are policies").1
}

struct WitnessSearch<'a> {
    policy: Policy,
    samples: &'a [Vec<u128>],
    /// The value of each copied node on each sample, as far as that has been needed.
    runs: Vec<Vec<u128>>,
    /// The copies of the machine's values, and of its results of float arithmetic.
    machine: Vec<Value>,
    machine_nans: Vec<Nan>,
    /// For a node of the source's, the machine's value that it must have if it reaches a result.
    wanted: FxHashMap<Value, Value>,
}

impl WitnessSearch<'_> {
    fn run(obligation: &Obligation, samples: &[Vec<u128>], policy: Policy) -> Obligation {
        let choices: FxHashMap<Value, SourceChoice> =
            obligation.choices.iter().map(|choice| (choice.input, *choice)).collect();
        let mut copy = Substitution::new(&obligation.dag);
        for (value, node) in obligation.dag.iter().filter(|(_, node)| node.op == Op::Input) {
            let input = copy.dag.input(node.ty);
            if !choices.contains_key(&value) {
                copy.bind(value, input);
            }
        }
        let actual = obligation.checks.iter().map(|check| check.actual);
        let is_machine = obligation.dag.reachable(actual.clone());
        copy.copy(actual.clone(), |_, _| {
            unreachable!("the machine reads no choice of the source's")
        });
        let results: Vec<Value> = actual.map(|value| copy.get(value)).collect();
        let is_computed = copy.dag.reachable(results);
        let values = copy.dag.iter().map(|(value, _)| value);
        let machine = values.filter(|value| is_computed[value.index()]).collect();
        let nans = obligation
            .machine_nans
            .iter()
            .map(|each| each.nan)
            .filter(|nan| is_machine[nan.bits.index()]);
        let nans =
            nans.map(|nan| Nan { number: copy.get(nan.number), bits: copy.get(nan.bits), ..nan });
        let machine_nans = nans.filter(|nan| is_computed[nan.bits.index()]).collect();
        let wanted = wanted(obligation, &mut copy);
        let mut search =
            WitnessSearch { policy, samples, runs: vec![], machine, machine_nans, wanted };
        copy.copy(obligation.roots(), |copy, input| search.witness(copy, choices[&input]));
        obligation.copied(copy).compacted()
    }

    fn witness(&mut self, copy: &mut Substitution, choice: SourceChoice) -> Value {
        let default = copy.get(choice.default);
        let wanted = self.wanted.get(&choice.input).copied();
        let (twin, read_off) = match choice.kind {
            ChoiceKind::Nan(nan) => {
                let number = copy.get(nan.number);
                (self.nan_twin(&mut copy.dag, Nan { number, ..nan }, wanted), wanted)
            }
            ChoiceKind::Either { usual, other }
                if self.has_only(copy.get(other), copy.get(usual)) =>
            {
                return copy.dag.constant(Type::BOOL, 1);
            }
            _ if self.policy == Policy::Nans => return default,
            ChoiceKind::Signalling | ChoiceKind::Approximate => return default,
            ChoiceKind::Undef => (None, wanted),
            ChoiceKind::Frozen { defined } => {
                let defined = copy.get(defined);
                (self.frozen_twin(&mut copy.dag, default, defined, wanted), wanted)
            }
            ChoiceKind::Either { usual, other } => {
                let wanted = self.wanted.get(&other).copied();
                let ways = [usual, other].map(|way| copy.get(way));
                let dag = &mut copy.dag;
                let taken = ways.iter().position(|&way| self.is_computed(dag, way));
                let is_wanted = wanted.map(|wanted| dag.op(Op::Eq, &[ways[1], wanted]));
                (taken.map(|way| dag.constant(Type::BOOL, way as u128)), is_wanted)
            }
        };
        match self.policy {
            Policy::Nans => twin,
            Policy::Twins => twin.or(read_off),
            Policy::Results => read_off.or(twin),
        }
        .unwrap_or(default)
    }

    /// The bits of the NaN that the machine gives where it computes `nan.number` or its negation.
    fn nan_twin(&mut self, dag: &mut Dag, nan: Nan, wanted: Option<Value>) -> Option<Value> {
        self.evaluate(dag);
        let ty = dag[nan.number].ty;
        let sign = 1 << (ty.bits() - 1);
        let is_nan = |bits: u128| bits & !sign > (sign - 1) & !mask(nan.fraction);
        let ours = &self.runs[nan.number.index()];
        let is_alike = |other: Value, flip: u128| {
            let mut both = ours.iter().zip(&self.runs[other.index()]);
            dag[other].ty == ty
                && (other == nan.number && flip == 0 || !self.samples.is_empty())
                && both.all(|(&a, &b)| a == b ^ flip || is_nan(a) && is_nan(b))
        };
        let steps = self.machine_nans.iter().map(|each| (each.number, each.bits));
        // Code that tests for a NaN may supply one of its own.
        let others = self.machine.iter().filter(|_| self.policy != Policy::Nans).map(|&x| (x, x));
        let candidates = others.chain(steps).flat_map(|each| [(each, sign), (each, 0)]);
        let quiet = (sign - 1) & !mask(nan.fraction - 1);
        let ((_, bits), flip) = candidates
            .filter(|&((number, _), flip)| is_alike(number, flip))
            .max_by_key(|&((number, bits), flip)| {
                let hits = self.hits(bits, wanted, |bits| (bits | quiet) ^ flip);
                (hits, number == nan.number)
            })?;
        Some(if flip == 0 { bits } else { dag.op(Op::FNeg, &[bits]) })
    }

    /// A value of the machine's whose low bits are `operand` wherever that is `defined`.
    fn frozen_twin(
        &mut self,
        dag: &mut Dag,
        operand: Value,
        defined: Value,
        wanted: Option<Value>,
    ) -> Option<Value> {
        self.evaluate(dag);
        let bits = dag[operand].ty.bits();
        let is_defined = |&sample: &usize| self.runs[defined.index()][sample] == 1;
        let compared: Vec<usize> = (0..self.samples.len()).filter(is_defined).collect();
        let is_alike = |other: &Value| {
            let [ours, theirs] = [operand, *other].map(|each| &self.runs[each.index()]);
            !dag[*other].ty.is_vector()
                && dag[*other].ty.bits() >= bits
                && !compared.is_empty()
                && compared.iter().all(|&sample| ours[sample] == theirs[sample] & mask(bits))
        };
        let twins = self.machine.iter().copied().filter(is_alike);
        let twin = twins.max_by_key(|&twin| self.hits(twin, wanted, |all| all & mask(bits)))?;
        Some(dag.resize(twin, bits, Op::ZExt))
    }

    /// Whether the machine has the very node `present`, and not `absent`.
    fn has_only(&self, present: Value, absent: Value) -> bool {
        self.machine.binary_search(&present).is_ok() && self.machine.binary_search(&absent).is_err()
    }

    /// Whether the machine computes the float `value`, give or take its sign.
    fn is_computed(&mut self, dag: &Dag, value: Value) -> bool {
        self.evaluate(dag);
        let (ty, ours) = (dag[value].ty, &self.runs[value.index()]);
        self.machine.iter().any(|other| {
            let mut both = ours.iter().zip(&self.runs[other.index()]);
            dag[*other].ty == ty && both.all(|(a, b)| (a ^ b) & mask(ty.bits() - 1) == 0)
        })
    }

    /// On how many samples `value`, once adjusted, is the wanted one.
    fn hits(&self, value: Value, wanted: Option<Value>, adjust: impl Fn(u128) -> u128) -> usize {
        let wanted = wanted.into_iter().flat_map(|wanted| &self.runs[wanted.index()]);
        wanted.zip(&self.runs[value.index()]).filter(|&(&a, &b)| a == adjust(b)).count()
    }

    fn evaluate(&mut self, dag: &Dag) {
        for (_, node) in dag.iter().skip(self.runs.len()) {
            let on = |(sample, inputs): (usize, &Vec<u128>)| match node.op {
                Op::Const => node.payload,
                Op::Input => inputs[node.payload as usize],
                op => {
                    let at = |i| {
                        node.operands().get(i).map_or(0, |x: &Value| self.runs[x.index()][sample])
                    };
                    evaluate(op, node.ty, dag[node.operands()[0]].ty, [0, 1, 2].map(at))
                }
            };
            self.runs.push(self.samples.iter().enumerate().map(on).collect());
        }
    }
}

/// Carries each of the machine's results back through the source's nodes that only move bits.
fn wanted(obligation: &Obligation, copy: &mut Substitution) -> FxHashMap<Value, Value> {
    let results = obligation.checks.iter().map(|check| (check.expected, copy.get(check.actual)));
    let mut wanted: FxHashMap<Value, Value> = results.collect();
    let source = &obligation.dag;
    for (value, node) in source.iter().rev() {
        let Some(&whole) = wanted.get(&value) else { continue };
        for (position, &operand) in node.operands().iter().enumerate() {
            let (dag, ty) = (&mut copy.dag, source[operand].ty);
            let part = match (node.op, position) {
                (Op::Select, 1..) | (Op::And | Op::Or | Op::FAbs, _) | (Op::CopySign, 0) => whole,
                (Op::FNeg, _) => dag.op(Op::FNeg, &[whole]),
                (Op::ZExt | Op::SExt, _) | (Op::Concat, 0) => dag.typed(Op::Trunc, ty, &[whole]),
                (Op::Concat, _) => dag.typed(Op::Hi, ty, &[whole]),
                (Op::Shl, 0) if source[node.operands()[1]].op == Op::Const => {
                    let amount = dag.add(source[node.operands()[1]]);
                    dag.op(Op::LShr, &[whole, amount])
                }
                _ => continue,
            };
            wanted.entry(operand).or_insert(part);
        }
    }
    wanted
}

/// Inputs by which to pick witnesses, if any are needed.
pub fn samples(obligation: &Obligation) -> Vec<Vec<u128>> {
    if obligation.choices.is_empty() {
        return Vec::new();
    }
    let unchecked = defaults(obligation).unchecked();
    let mut tests = RandomTests::new(&unchecked);
    tests.run(ROUNDS_BEFORE_PROOF);
    tests.defined_inputs
}

pub fn with_witnesses<'a>(
    obligation: &'a Obligation,
    samples: &[Vec<u128>],
) -> Cow<'a, Obligation> {
    match obligation.choices.is_empty() {
        true => Cow::Borrowed(obligation),
        false => Cow::Owned(best(obligation, samples)),
    }
}
