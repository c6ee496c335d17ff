//! Proves a large claim a piece at a time, so that the work is linear in its size.
//!
//! Each value of the actual side that agrees with an expected one on the samples is proved equal to
//! it, and replaced by it. Such a proof sees only the nodes down to those that both sides share.
//! These become inputs with their facts, so what holds of a piece holds in the whole.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::knowledge;
use super::obligation::Check;
use crate::ir::{Dag, Facts, Node, Op, Type, Value, evaluate};

/// How many tested inputs are kept for every node.
const MAX_SAMPLES: usize = 24;
/// The most operations in a piece.
const MAX_NODES: usize = 400;
/// The pieces that are tried for one value. A shallow one comes first, because the unused bits of a
/// register may have a long history that the value does not need.
const ATTEMPTS: [PieceLimit; 3] = [
    PieceLimit { depth: 12, shared: 0 },
    PieceLimit { depth: 40, shared: 0 },
    PieceLimit { depth: 40, shared: 24 },
];
/// How many expected values are tried for one actual value.
const MAX_TWINS: usize = 2;
/// A value that cannot be replaced is part of most later pieces, and spoils them too. After this
/// many such values in a row, in the DAG's order or each computed from the last, the proof is given
/// up.
const MAX_FAILURES: usize = 12;

/// How far down a piece goes.
#[derive(Clone, Copy)]
struct PieceLimit {
    depth: u32,
    /// How many of the operations that both sides share it takes in.
    shared: usize,
}

/// A small claim: the `checks` hold wherever the `care` conditions do.
pub struct ProofPiece {
    pub dag: Dag,
    pub care: Vec<Value>,
    pub checks: Vec<Check>,
    /// Inputs that meet the conditions.
    pub samples: Vec<Vec<u128>>,
}

/// Proves the `checks` wherever the `hypotheses` hold, or gives up. `decide` says whether a piece
/// holds, and the first piece that it cannot decide ends the proof.
pub fn prove(
    dag: &Dag,
    hypotheses: &[Value],
    checks: &[Check],
    inputs: &[Vec<u128>],
    decide: &mut dyn FnMut(ProofPiece) -> Option<bool>,
) -> Option<()> {
    let is_met = |bits: &Vec<u128>| hypotheses.iter().all(|each| bits[each.index()] == 1);
    let samples = inputs.iter().map(|each| dag.evaluate(each)).filter(is_met);
    let mut merger = Merger {
        dag: dag.clone(),
        facts: knowledge::given(dag, &vec![true; dag.len()], hypotheses),
        samples: samples.take(MAX_SAMPLES).collect(),
        twins: FxHashMap::default(),
        decide,
    };
    let is_expected = dag.reachable(checks.iter().map(|check| check.expected));
    let is_actual = dag.reachable(checks.iter().map(|check| check.actual));
    for (value, node) in dag.iter() {
        if is_expected[value.index()] && node.op != Op::Const {
            merger.offer(value);
        }
    }
    let mut merged: Vec<Value> = dag.iter().map(|(value, _)| value).collect();
    let (mut failures, mut chains) = (0, vec![0; dag.len()]);
    for (value, node) in dag.iter().filter(|(_, node)| !node.operands().is_empty()) {
        if is_actual[value.index()] && !is_expected[value.index()] {
            let copy = merger.add(node.map_operands(|operand| merged[operand.index()]));
            let twins = merger.twins.get(&merger.signature(copy)).cloned().unwrap_or_default();
            let mut twin = twins.contains(&copy).then_some(copy);
            for &each in &twins {
                if twin.is_none() && merger.are_equal(each, copy)? {
                    twin = Some(each);
                }
            }
            merged[value.index()] = twin.unwrap_or(copy);
            let longest = node.operands().iter().map(|each| chains[each.index()]).max();
            let after = |run| if twin.is_some() { 0 } else { run + usize::from(!twins.is_empty()) };
            (failures, chains[value.index()]) = (after(failures), after(longest.unwrap_or(0)));
            if failures.max(chains[value.index()]) > MAX_FAILURES {
                return None;
            }
        }
    }
    let mut holds = |check: &Check| merger.are_equal(check.expected, merged[check.actual.index()]);
    checks.iter().all(|check| holds(check) == Some(true)).then_some(())
}

/// The claim's DAG, with the actual side's nodes added again over their replaced operands.
struct Merger<'a> {
    dag: Dag,
    facts: Vec<Facts>,
    /// The values of all nodes on some inputs that meet the hypotheses.
    samples: Vec<Vec<u128>>,
    /// The earliest expected values with each signature.
    twins: FxHashMap<(Type, u64), SmallVec<[Value; MAX_TWINS]>>,
    decide: &'a mut dyn FnMut(ProofPiece) -> Option<bool>,
}

impl Merger<'_> {
    /// Lets an expected value replace others. A machine may hold a wide one as two halves.
    fn offer(&mut self, value: Value) {
        let half = self.dag[value].ty.halved().filter(|half| half.bits() >= 32);
        let low = if self.dag[value].ty.is_vector() { Op::Lo } else { Op::Trunc };
        let halves = half.map(|ty| [low, Op::Hi].map(|op| self.add(Node::new(op, ty, &[value]))));
        for each in [value].into_iter().chain(halves.into_iter().flatten()) {
            let twins = self.twins.entry(self.signature(each)).or_default();
            if twins.len() < MAX_TWINS {
                twins.push(each);
            }
        }
    }

    fn signature(&self, value: Value) -> (Type, u64) {
        let bits = self.samples.iter().map(|bits| bits[value.index()]);
        (self.dag[value].ty, bits.fold(0, |hash, bits| FxBuildHasher.hash_one((hash, bits))))
    }

    fn add(&mut self, node: Node) -> Value {
        let value = self.dag.add(node);
        if value.index() == self.facts.len() {
            let known = |each: &Value| (self.dag[*each].ty, self.facts[each.index()]);
            let operands: SmallVec<[_; 3]> = node.operands().iter().map(known).collect();
            self.facts.push(Facts::of(node.op, node.ty, &operands));
            for bits in &mut self.samples {
                let at = |i: usize| node.operands().get(i).map_or(0, |each| bits[each.index()]);
                bits.push(evaluate(node.op, node.ty, operands[0].0, [0, 1, 2].map(at)));
            }
        }
        value
    }

    fn are_equal(&mut self, expected: Value, actual: Value) -> Option<bool> {
        if expected == actual {
            return Some(true);
        }
        for limit in ATTEMPTS {
            let piece = self.piece(expected, actual, limit);
            if (self.decide)(piece)? {
                return Some(true);
            }
        }
        Some(false)
    }

    fn piece(&self, expected: Value, actual: Value, limit: PieceLimit) -> ProofPiece {
        let (mut dag, mut care) = (Dag::default(), Vec::new());
        let (mut copies, mut leaves) = (FxHashMap::default(), Vec::new());
        for (value, is_leaf) in self.cone([expected, actual], limit).into_iter().rev() {
            let node = self.dag[value];
            let copy = if is_leaf {
                let input = dag.input(node.ty);
                care.extend(self.facts[value.index()].conditions(&mut dag, input));
                leaves.push(value);
                input
            } else {
                dag.add(node.map_operands(|operand| copies[&operand]))
            };
            copies.insert(value, copy);
        }
        let defined = dag.constant(Type::BOOL, 1);
        let check = Check { expected: copies[&expected], actual: copies[&actual], defined };
        let inputs = |bits: &Vec<u128>| leaves.iter().map(|leaf| bits[leaf.index()]).collect();
        let samples = self.samples.iter().map(inputs).collect();
        ProofPiece { dag, care, checks: vec![check], samples }
    }

    /// The nodes of a piece, last first, each with whether it becomes an input. All of a node's
    /// users come after it, so when it is taken it is known which sides reach it.
    fn cone(&self, sides: [Value; 2], mut limit: PieceLimit) -> Vec<(Value, bool)> {
        const BOTH: u8 = 0b11;
        let mut pending = BTreeMap::from([(sides[0], (0b01, 0)), (sides[1], (0b10, 0))]);
        let mut cone = Vec::new();
        while let Some((value, (reached_by, depth))) = pending.pop_last() {
            let node = &self.dag[value];
            let is_leaf = match node.op {
                Op::Const => false,
                Op::Input => true,
                _ if cone.len() >= MAX_NODES || depth >= limit.depth => true,
                _ => reached_by == BOTH && limit.shared == 0,
            };
            if !is_leaf && !node.operands().is_empty() {
                limit.shared -= usize::from(reached_by == BOTH);
                for &operand in node.operands() {
                    let (sides, least) = pending.entry(operand).or_insert((0, u32::MAX));
                    (*sides, *least) = (*sides | reached_by, (depth + 1).min(*least));
                }
            }
            cone.push((value, is_leaf));
        }
        cone
    }
}
