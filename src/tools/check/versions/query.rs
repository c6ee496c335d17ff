//! Cuts a small claim out of the joint DAG, and proves it.
//!
//! A node at which the claim is cut becomes an input with the node's facts. That is sound anywhere,
//! and loses least a little below the nodes that both versions read.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::flow::Stretch;
use super::joint::{JointDag, REQUIREMENT_DEPTH};
use crate::ir::{Dag, Facts, Flags, Node, Op, Value};
use crate::solve::prove::{ProofResult, Refinement, prove};

/// The most hypotheses that are picked for one claim.
const MAX_HYPOTHESES: usize = 16;

/// How much of the joint DAG a claim takes in.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// How many levels of the nodes that both versions read.
    pub depth: u32,
    pub max_nodes: usize,
    /// Whether the first version may choose anew what other proofs rely on.
    pub reopens: bool,
}

impl Horizon {
    pub const WHOLE: Horizon = Horizon { depth: u32::MAX, max_nodes: usize::MAX, reopens: true };

    pub const fn new(depth: u32, max_nodes: usize) -> Horizon {
        Horizon { depth, max_nodes, reopens: false }
    }
}

/// At `stretch`, the second value of each pair refines the first.
pub struct LocalClaim {
    pub pairs: Vec<(Value, Value)>,
    pub stretch: Stretch,
}

/// The nodes of one claim, and whether each is an input of it.
#[derive(PartialEq)]
pub struct Excerpt {
    nodes: BTreeMap<Value, bool>,
    hypotheses: Vec<Value>,
}

/// A claim, and the node of the joint DAG that each of its first inputs stands for.
pub struct Query {
    pub refinement: Refinement,
    pub inputs: Vec<Value>,
}

impl LocalClaim {
    /// Tries each horizon in turn, and settles the choices that a proof has made.
    pub fn holds(&self, joint: &mut JointDag, horizons: &[Horizon], budget: u64) -> bool {
        let mut last = None;
        for &horizon in horizons {
            let excerpt = self.excerpt(joint, horizon);
            if last.as_ref() == Some(&excerpt) {
                continue;
            }
            match prove(&self.query(joint, &excerpt, |_| None).refinement.claim, budget) {
                ProofResult::Proved => {
                    let opened = excerpt.nodes.iter().filter(|(_, is_input)| !**is_input);
                    for (&value, _) in opened {
                        if joint.choosers.contains_key(&value) {
                            joint.settle(value);
                        }
                    }
                    return true;
                }
                _ => last = Some(excerpt),
            }
        }
        false
    }

    /// The nodes within `horizon`, with the hypotheses that speak of them if it has any depth.
    pub fn excerpt(&self, joint: &JointDag, horizon: Horizon) -> Excerpt {
        let bare = self.excerpt_with(joint, horizon, Vec::new());
        let mut hypotheses = Vec::new();
        let known = bare.nodes.keys().rev().flat_map(|&value| joint.known_of(value, self.stretch));
        for condition in known.take_while(|_| horizon.depth > 0) {
            if hypotheses.len() == MAX_HYPOTHESES {
                break;
            } else if !hypotheses.contains(&condition) {
                hypotheses.push(condition);
            }
        }
        if hypotheses.is_empty() { bare } else { self.excerpt_with(joint, horizon, hypotheses) }
    }

    pub fn excerpt_with(
        &self,
        joint: &JointDag,
        horizon: Horizon,
        hypotheses: Vec<Value>,
    ) -> Excerpt {
        // Users come after their operands, so a node is taken only when all its readers are known.
        let mut pending: BTreeMap<Value, Readers> = BTreeMap::new();
        let reach = |pending: &mut BTreeMap<Value, Readers>, value, readers: Readers| {
            let known = pending.entry(value).or_insert(readers);
            *known = Readers {
                sides: known.sides | readers.sides,
                levels: known.levels.max(readers.levels),
            };
        };
        for &(first, second) in &self.pairs {
            reach(&mut pending, first, Readers { sides: 1, levels: u32::MAX });
            reach(&mut pending, second, Readers { sides: 2, levels: u32::MAX });
        }
        let levels = if horizon.reopens { u32::MAX } else { REQUIREMENT_DEPTH + 1 };
        hypotheses.iter().for_each(|&it| reach(&mut pending, it, Readers { sides: 0, levels }));
        let (mut nodes, mut may_choose) = (BTreeMap::new(), true);
        while let Some((value, Readers { sides, mut levels })) = pending.pop_last() {
            let node = &joint.dag[value];
            if sides == 3 && !joint.has_undef[value.index()] {
                levels = levels.min(horizon.depth);
            }
            let is_given = !horizon.reopens
                && joint.choosers.contains_key(&value)
                && !(may_choose && sides != 0 && joint.is_open(value, self.stretch.block));
            let is_beyond = levels == 0 || nodes.len() >= horizon.max_nodes;
            let is_input = node.op == Op::Input || node.op.arity() > 0 && (is_given || is_beyond);
            nodes.insert(value, is_input);
            if is_input {
                // A choice must not be made to suit an input that depends on it.
                may_choose &= node.op == Op::Input || joint.is_settled(value);
            } else {
                for &operand in node.operands() {
                    reach(&mut pending, operand, Readers { sides, levels: levels - 1 });
                }
            }
        }
        Excerpt { nodes, hypotheses }
    }

    /// The claim over `excerpt`. `fixed` may give an input one value for all its lanes.
    pub fn query(
        &self,
        joint: &JointDag,
        excerpt: &Excerpt,
        fixed: impl Fn(Value) -> Option<u128>,
    ) -> Query {
        let (mut dag, mut copies) = (Dag::default(), FxHashMap::default());
        let (mut inputs, mut known) = (Vec::new(), Vec::new());
        for (&value, &is_input) in &excerpt.nodes {
            let node = joint.dag[value];
            let copy = if is_input {
                dag.input(node.ty)
            } else {
                dag.push(node.map_operands(|it| copies[&it]))
            };
            if is_input {
                let exactly = fixed(value).map(|lane| Facts::range(node.ty, lane, lane));
                if joint.is_noundef[value.index()] || exactly.is_some() {
                    dag.flag(copy, Flags::NOUNDEF);
                }
                known.push((inputs.len(), exactly.unwrap_or(joint.facts[value.index()])));
                inputs.push(value);
            }
            copies.insert(value, copy);
        }
        let mut pairs: Vec<_> = self.pairs.iter().map(|(a, b)| (copies[a], copies[b])).collect();
        for hypothesis in &excerpt.hypotheses {
            let (condition, ty) = (copies[hypothesis], joint.dag[*hypothesis].ty);
            let truth = dag.splat(ty, 1);
            let node = Node::new(Op::PoisonUnless, ty, &[condition, truth]);
            pairs.push((dag.push(node.with_flags(Flags::NOUNDEF)), truth));
        }
        Query { refinement: Refinement::new(&dag, &dag, &pairs, &known), inputs }
    }
}

impl Excerpt {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.nodes.keys().copied()
    }
}

/// Who reads a node.
#[derive(Clone, Copy)]
struct Readers {
    /// A bit for each version.
    sides: u8,
    /// How many levels are wanted from here down.
    levels: u32,
}
