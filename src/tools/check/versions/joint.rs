//! One DAG for both versions, in which equal code is one node, and what is known of each node.
//!
//! No node has undefined behaviour: a division is total, and what it requires is a [`Requirement`].
//! So a node means the same wherever it stands.

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::flow::{ControlFlow, Stretch};
use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value, evaluate, mask, poison};

/// On how many inputs each node is run, to find nodes that may be equal.
const SAMPLES: usize = 16;

/// How far below a requirement of the first version a node may be for it to be of use there.
pub const REQUIREMENT_DEPTH: u32 = 3;

pub type Samples = [u128; SAMPLES];

/// The behaviour is undefined unless all lanes of `condition` are true, and not poison.
#[derive(Clone, Copy)]
pub struct Requirement {
    pub condition: Value,
    pub stretch: Stretch,
}

pub struct JointDag {
    pub dag: Dag,
    pub flow: ControlFlow,
    /// What holds of each node where it is not poison.
    pub facts: Vec<Facts>,
    pub is_noundef: Vec<bool>,
    /// Whether each node depends on a written `undef`, and so is not one value.
    pub has_undef: Vec<bool>,
    pub samples: Vec<Samples>,
    /// The first version's requirements, which the second may rely on.
    pub hypotheses: Vec<Requirement>,
    /// The hypotheses that speak of each node.
    watchers: FxHashMap<Value, Vec<usize>>,
    /// The block of each node of the first version that [makes a choice](makes_choice).
    pub choosers: FxHashMap<Value, usize>,
    /// Nodes below which the first version has nothing left to choose. Proofs are made one by one,
    /// so a choice that one has relied on is given for all later ones.
    settled: FxHashSet<Value>,
    rng: Rng,
}

/// Whether `node` may have several results for the same operands.
pub fn makes_choice(node: &Node) -> bool {
    node.op == Op::Freeze
        || node.op.makes_float() && node.op.reads_float()
        || node.flags.intersects(Flags::FREEDOMS) && node.ty.bits() > 1
}

impl JointDag {
    pub fn new(flow: ControlFlow) -> JointDag {
        JointDag {
            dag: Dag::default(),
            flow,
            facts: Vec::new(),
            is_noundef: Vec::new(),
            has_undef: Vec::new(),
            samples: Vec::new(),
            hypotheses: Vec::new(),
            watchers: FxHashMap::default(),
            choosers: FxHashMap::default(),
            settled: FxHashSet::default(),
            rng: Rng::with_seed(0),
        }
    }

    pub fn input(&mut self, ty: Type, facts: Facts, is_noundef: bool) -> Value {
        let value = self.dag.input(ty);
        if is_noundef {
            self.dag.flag(value, Flags::NOUNDEF);
        }
        self.analyze(facts);
        value
    }

    /// Works out what is known of the nodes that were added since the last call. `stated` holds of
    /// a new input.
    fn analyze(&mut self, stated: Facts) {
        let added: Vec<Node> =
            self.dag.iter().rev().take(self.dag.len() - self.facts.len()).map(|it| *it.1).collect();
        for node in added.into_iter().rev() {
            let operands: SmallVec<[_; 3]> = node
                .operands()
                .iter()
                .map(|&it| (self.dag[it].ty, self.facts[it.index()]))
                .collect();
            let facts = match node.op {
                Op::Input => stated,
                Op::Const => Facts::constant(node.ty, node.payload),
                Op::PoisonUnless => operands[1].1.meet(self.promised_range(&node), node.ty),
                _ if operands.is_empty() || makes_choice(&node) => Facts::unknown(node.ty),
                op => Facts::of(op, node.ty, &operands),
            };
            let samples = std::array::from_fn(|round| self.sample(&node, facts, round));
            let inherits = node.operands().iter().any(|it| self.has_undef[it.index()]);
            self.has_undef.push(node.op == Op::Undef || inherits && node.op != Op::Freeze);
            self.is_noundef.push(poison::is_noundef(&self.dag, &node, &self.is_noundef));
            self.facts.push(facts);
            self.samples.push(samples);
        }
    }

    /// What a `poison-unless` says of its value, if it stands for a `range` that starts at zero.
    fn promised_range(&self, node: &Node) -> Facts {
        let (test, value) = (self.dag[node.operands()[0]], node.operands()[1]);
        let end = match (test.op, test.operands()) {
            (Op::Ult, &[tested, end]) if tested == value => self.dag.as_constant(end),
            _ => None,
        };
        match end.and_then(|end| node.ty.splatted(end)) {
            Some(end @ 1..) => Facts::range(node.ty, 0, end - 1),
            _ => Facts::unknown(node.ty),
        }
    }

    fn sample(&mut self, node: &Node, facts: Facts, round: usize) -> u128 {
        let at = |i: usize| node.operands().get(i).map_or(0, |it| self.samples[it.index()][round]);
        match node.op {
            Op::Input => node.ty.pack(|_| {
                // Small values are the likeliest to keep the promises of flags.
                let bits = self.rng.u128(..) & mask([128, 12, 128, 5][round % 4]);
                let (least, most) = facts.unsigned_bounds(node.ty);
                (most - least).checked_add(1).map_or(bits, |count| least + bits % count)
            }),
            Op::Const | Op::Poison | Op::Undef => node.payload,
            op => evaluate(op, node.ty, self.dag[node.operands()[0]].ty, [0, 1, 2].map(at)),
        }
    }

    /// Builds nodes other than inputs.
    pub fn build<T>(&mut self, build: impl FnOnce(&mut Dag) -> T) -> T {
        let built = build(&mut self.dag);
        self.analyze(Facts::unknown(Type::BOOL));
        built
    }

    pub fn assume(&mut self, hypothesis: Requirement) {
        let mut level = vec![hypothesis.condition];
        for _ in 0..=REQUIREMENT_DEPTH {
            level.retain(|&value| self.dag[value].op != Op::Const);
            for &value in &level {
                self.watchers.entry(value).or_default().push(self.hypotheses.len());
            }
            level = level.iter().flat_map(|&value| self.dag[value].operands()).copied().collect();
        }
        self.hypotheses.push(hypothesis);
    }

    /// The conditions that speak of `value`, and hold at `stretch`.
    pub fn known_of(&self, value: Value, stretch: Stretch) -> impl Iterator<Item = Value> {
        let watchers = self.watchers.get(&value).into_iter().flatten();
        let hypotheses = watchers.map(|&index| self.hypotheses[index]);
        hypotheses.filter(move |it| self.flow.covers(it.stretch, stretch)).map(|it| it.condition)
    }

    pub fn is_settled(&self, value: Value) -> bool {
        self.settled.contains(&value)
    }

    pub fn settle(&mut self, value: Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            if self.settled.insert(value) {
                pending.extend(self.dag[value].operands());
            }
        }
    }

    /// Whether the first version may still make the choice of `chooser` to suit code in `block`.
    /// A `freeze` outside a loop cannot give another value on each round.
    pub fn is_open(&self, chooser: Value, block: usize) -> bool {
        let is_in_step = self.dag[chooser].op != Op::Freeze
            || !self.flow.has_loops
            || self.choosers[&chooser] == block;
        is_in_step && !self.is_settled(chooser)
    }
}
