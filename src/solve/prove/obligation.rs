//! A claim restated without flags: poison and undefined behaviour are ordinary one-bit values, and
//! whatever either side may choose is an input.
//!
//! Testing, proving and the SMT-LIB export all start from here, so they agree on what is claimed.

use super::choices::{MachineNan, SourceChoice};
use super::substitute::Substitution;
use crate::ir::{Dag, Op, Value, lanes, mask};

/// For all values of the other inputs, there are `choices` under which some of `care` is false or
/// every check holds.
#[derive(Clone, Default)]
pub struct Obligation {
    /// Its first inputs are the claim's. It has no flags, poison or freezes.
    pub dag: Dag,
    /// The assumptions, then the absence of undefined behaviour.
    pub care: Vec<Value>,
    pub checks: Vec<Check>,
    /// For each check, the pair that it is part of, and its first lane there.
    pub places: Vec<(usize, u32)>,
    /// Every condition that a flag makes, whether or not breaking it matters.
    pub promises: Vec<Value>,
    /// The source's choices. If either side has any, every node but an input is a scalar.
    pub choices: Vec<SourceChoice>,
    /// The machine's choices, which are inputs like the claim's.
    pub machine_nans: Vec<MachineNan>,
}

/// In each lane that is `defined`, the two values are equal.
#[derive(Clone, Copy)]
pub struct Check {
    pub expected: Value,
    pub actual: Value,
    pub defined: Value,
}

impl Check {
    fn map(self, mut map: impl FnMut(Value) -> Value) -> Check {
        Check { expected: map(self.expected), actual: map(self.actual), defined: map(self.defined) }
    }
}

impl Obligation {
    /// Whether all lanes of `condition` are true, given the `bits` of every node.
    pub fn holds(&self, bits: &[u128], condition: Value) -> bool {
        bits[condition.index()] == mask(self.dag[condition].ty.size())
    }

    pub fn is_cared_for(&self, bits: &[u128]) -> bool {
        self.care.iter().all(|&condition| self.holds(bits, condition))
    }

    /// The first check that fails, and its lane.
    pub fn difference(&self, bits: &[u128]) -> Option<(usize, u32)> {
        let failure = |(index, check): (usize, &Check)| {
            let ty = self.dag[check.expected].ty;
            let [expected, actual, defined] =
                [check.expected, check.actual, check.defined].map(|each| bits[each.index()]);
            let differs =
                |&lane: &u32| defined >> lane & 1 == 1 && ty.lane(expected ^ actual, lane) != 0;
            Some((index, (0..ty.lanes()).find(differs)?))
        };
        self.checks.iter().enumerate().find_map(failure).filter(|_| self.is_cared_for(bits))
    }

    /// `inputs`, with each NaN of the machine's as real processors make it.
    pub fn with_propagated_nans(&self, mut inputs: Vec<u128>) -> Vec<u128> {
        // Each pass settles one more link of every chain of NaNs.
        for _ in &self.machine_nans {
            let (bits, before) = (self.dag.evaluate(&inputs), inputs.clone());
            for MachineNan { nan, propagated } in &self.machine_nans {
                inputs[self.dag[nan.bits].payload as usize] = bits[propagated.index()];
            }
            if inputs == before {
                break;
            }
        }
        inputs
    }

    /// The same obligation, lane by lane.
    pub fn scalarized(&self) -> Obligation {
        let (dag, lanes) = lanes::scalarize(&self.dag);
        let all =
            |values: &[Value]| values.iter().flat_map(|v| &lanes[v.index()]).copied().collect();
        let each_lane = |value: Value| {
            let lanes = &lanes;
            (0..lanes[value.index()].len()).map(move |lane| move |v: Value| lanes[v.index()][lane])
        };
        let checks = self.checks.iter().flat_map(|it| each_lane(it.expected).map(|at| it.map(at)));
        let places = self.checks.iter().zip(&self.places).flat_map(|(check, &(pair, first))| {
            (0..self.dag[check.expected].ty.lanes()).map(move |lane| (pair, first + lane))
        });
        let choices = self.choices.iter().flat_map(|it| each_lane(it.input).map(|at| it.map(at)));
        let nans =
            self.machine_nans.iter().flat_map(|it| each_lane(it.nan.bits).map(|at| it.map(at)));
        Obligation {
            care: all(&self.care),
            checks: checks.collect(),
            places: places.collect(),
            promises: all(&self.promises),
            choices: choices.collect(),
            machine_nans: nans.collect(),
            dag,
        }
    }

    /// The same inputs are defined, and no check can fail.
    pub fn unchecked(mut self) -> Obligation {
        self.checks.iter_mut().for_each(|check| check.actual = check.expected);
        self
    }

    /// The values that the obligation speaks of.
    pub fn roots(&self) -> impl Iterator<Item = Value> + Clone {
        let sides = self.checks.iter().flat_map(|it| [it.expected, it.actual, it.defined]);
        sides.chain(self.care.iter().chain(&self.promises).copied())
    }

    /// The obligation over the copies of its [roots](Self::roots), in which nothing is left to
    /// choose.
    pub fn copied(&self, mut copy: Substitution) -> Obligation {
        Obligation {
            care: self.care.iter().map(|&each| copy.get(each)).collect(),
            checks: self.checks.iter().map(|check| check.map(|each| copy.get(each))).collect(),
            places: self.places.clone(),
            promises: self.promises.iter().map(|&each| copy.get(each)).collect(),
            dag: copy.dag,
            ..Obligation::default()
        }
    }

    /// The same without the nodes that no root depends on. The source must have no choices.
    pub fn compacted(&self) -> Obligation {
        let mut copy = Substitution::new(&self.dag);
        for (value, node) in self.dag.iter().filter(|(_, node)| node.op == Op::Input) {
            let input = copy.dag.input(node.ty);
            copy.bind(value, input);
        }
        copy.copy(self.roots(), |_, _| unreachable!("every input is bound"));
        self.copied(copy)
    }
}
