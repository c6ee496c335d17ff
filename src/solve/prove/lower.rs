//! Lowers a claim to an [`Obligation`].

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::choices::Choices;
use super::claim::Claim;
use super::obligation::{Check, Obligation};
use super::substitute::ordered;
use crate::ir::{Dag, Flags, Node, Op, Type, Value, poison};

pub fn lower(claim: &Claim) -> Obligation {
    let source = &claim.dag;
    let first_stage = claim.pairs.iter().map(|pair| pair.stage).min().unwrap_or(0);
    let stages = stages(claim, first_stage);
    let is_machine = source.reachable(claim.pairs.iter().map(|pair| pair.actual));
    let mut this = Lowering::new(source);
    for (value, node) in source.iter() {
        if let Some(stage) = stages[value.index()] {
            this.lower_source(value, node, stage);
        }
        if is_machine[value.index()] {
            this.lower_machine(value, node);
        }
    }
    let mut care = Vec::new();
    for &assumption in &claim.assumptions {
        care.push(this.read(assumption));
        care.extend(this.defined[assumption.index()]);
    }
    care.extend(this.traps.remove(&first_stage).unwrap_or_default());
    let survivals = this.survivals();
    let mut checks = Vec::new();
    for pair in &claim.pairs {
        let (expected, actual) = (this.read(pair.expected), this.actual[pair.actual.index()]);
        let ty = this.dag[expected].ty;
        assert_eq!(ty, this.dag[actual].ty, "the sides of a pair have one type");
        let survives = survivals.range(..=pair.stage).next_back();
        let survives = survives.map(|(_, &condition)| this.spread(condition, ty));
        let defined = this.both(this.defined[pair.expected.index()], survives);
        checks.push(Check { expected, actual, defined: this.or_all(defined, ty, true) });
    }
    let Lowering { dag, promises, choices, .. } = this;
    let Choices { of_source: choices, of_machine: machine_nans, .. } = choices;
    let places = (0..checks.len()).map(|pair| (pair, 0)).collect();
    let obligation = Obligation { dag, care, checks, places, promises, choices, machine_nans };
    let has_choices = !obligation.choices.is_empty() || !obligation.machine_nans.is_empty();
    if has_choices { obligation.scalarized() } else { obligation }
}

/// For each node of the source's, the earliest stage at which something reads it.
fn stages(claim: &Claim, first_stage: usize) -> Vec<Option<usize>> {
    let mut stages = vec![None; claim.dag.len()];
    let lower_to = |known: &mut Option<usize>, stage: usize| {
        *known = Some(known.map_or(stage, |known| known.min(stage)));
    };
    claim.assumptions.iter().for_each(|each| stages[each.index()] = Some(first_stage));
    claim.pairs.iter().for_each(|pair| lower_to(&mut stages[pair.expected.index()], pair.stage));
    for (value, node) in claim.dag.iter().rev() {
        if let Some(stage) = stages[value.index()] {
            node.operands().iter().for_each(|each| lower_to(&mut stages[each.index()], stage));
        }
    }
    stages
}

struct Lowering<'a> {
    source: &'a Dag,
    dag: Dag,
    inputs: Vec<Value>,
    /// For each node of the claim, its value as the source reads it and as the machine does.
    expected: Vec<Value>,
    actual: Vec<Value>,
    /// For each node of the source's, the mask of its lanes that are not poison. It is `None` if no
    /// lane can be.
    defined: Vec<Option<Value>>,
    /// By stage, the conditions whose failure is undefined behaviour.
    traps: BTreeMap<usize, Vec<Value>>,
    promises: Vec<Value>,
    choices: Choices,
}

impl<'a> Lowering<'a> {
    fn new(source: &'a Dag) -> Self {
        let mut dag = Dag::default();
        Lowering {
            source,
            inputs: source.input_types().iter().map(|&ty| dag.input(ty)).collect(),
            dag,
            expected: vec![Value::default(); source.len()],
            actual: vec![Value::default(); source.len()],
            defined: vec![None; source.len()],
            traps: BTreeMap::new(),
            promises: Vec::new(),
            choices: Choices::default(),
        }
    }

    fn lower_source(&mut self, value: Value, node: &Node, stage: usize) {
        let lowered = node.map_operands(|operand| self.read(operand));
        let plain = self.plain(lowered);
        let operand = node.operands().first().and_then(|first| self.defined[first.index()]);
        self.expected[value.index()] = match (node.op, operand) {
            (Op::Freeze, Some(defined)) => self.choices.frozen(&mut self.dag, plain, defined),
            _ => self.choices.source_result(&mut self.dag, lowered, plain),
        };
        self.defined[value.index()] = self.definedness(node, lowered, stage);
    }

    fn lower_machine(&mut self, value: Value, node: &Node) {
        let lowered = node.map_operands(|operand| self.actual[operand.index()]);
        let plain = self.plain(lowered);
        self.actual[value.index()] = self.choices.machine_result(&mut self.dag, lowered, plain);
    }

    /// What one use in the source sees of a value.
    fn read(&mut self, value: Value) -> Value {
        let lowered = self.expected[value.index()];
        match self.source[value].op {
            Op::Undef => self.choices.undef(&mut self.dag, lowered),
            _ => lowered,
        }
    }

    /// The value of a node, whose operands are lowered, if nothing is chosen.
    fn plain(&mut self, node: Node) -> Value {
        match (node.op, node.operands()) {
            (Op::Input, _) => self.inputs[node.payload as usize],
            (Op::Const | Op::Undef, _) => self.dag.constant(node.ty, node.payload),
            (Op::Poison | Op::SelfXor, _) => self.dag.constant(node.ty, 0),
            (Op::Freeze, &[operand]) | (Op::PoisonUnless, &[_, operand]) => operand,
            _ => ordered(&mut self.dag, node),
        }
    }

    /// For each stage that can have undefined behaviour, the condition that there is none up to and
    /// including that stage.
    fn survivals(&mut self) -> BTreeMap<usize, Value> {
        let (mut survivals, mut survives) = (BTreeMap::new(), None);
        for (stage, conditions) in std::mem::take(&mut self.traps) {
            for mut condition in conditions {
                self.promises.push(condition);
                if self.dag[condition].ty.is_vector() {
                    condition = self.dag.op(Op::ReduceUMin, &[condition]);
                }
                survives = self.both(survives, Some(condition));
            }
            survivals.extend(survives.map(|condition| (stage, condition)));
        }
        survivals
    }

    /// The lanes of `node` that are not poison. `lowered` is the node with its operands lowered.
    fn definedness(&mut self, node: &Node, lowered: Node, stage: usize) -> Option<Value> {
        let masks: SmallVec<[_; 3]> =
            node.operands().iter().map(|each| self.defined[each.index()]).collect();
        let mut defined = match node.op {
            Op::Poison => Some(self.dag.constant(node.ty.condition(), 0)),
            Op::Freeze => None,
            _ if masks.iter().all(Option::is_none) => None,
            _ => self.inherited(lowered, &masks),
        };
        let mut poisoning = lowered;
        if poison::can_trap(node) {
            let traps = poison::conditions(&mut self.dag, lowered.with_flags(Flags::PARTIAL));
            self.traps.entry(stage).or_default().extend(traps.into_iter().chain(masks[1]));
            poisoning.flags.remove(Flags::PARTIAL);
        }
        for condition in poison::conditions(&mut self.dag, poisoning) {
            self.promises.push(condition);
            let condition = self.spread(condition, node.ty);
            defined = self.both(defined, Some(condition));
        }
        if node.flags.contains(Flags::NOUNDEF) {
            self.traps.entry(stage).or_default().extend(defined.take());
        }
        defined
    }

    /// The lanes of `node` that catch no poison from its operands, whose own lanes are `masks`.
    fn inherited(&mut self, node: Node, masks: &[Option<Value>]) -> Option<Value> {
        let (ty, operands) = (node.ty, node.operands());
        let from = self.dag[operands[0]].ty;
        match node.op {
            Op::Select if masks[1] == masks[2] => self.both(masks[0], masks[1]),
            Op::Select => {
                let [yes, no] = [masks[1], masks[2]].map(|arm| self.or_all(arm, ty, true));
                let chosen = self.dag.op(Op::Select, &[operands[0], yes, no]);
                self.both(masks[0], Some(chosen))
            }
            op if op.is_lanewise() || is_scalar_halving(node, from) => {
                masks.iter().fold(None, |all, &mask| self.both(all, mask))
            }
            Op::Bitcast => {
                let bits = self.dag.resize(masks[0]?, from.bits(), Op::SExt);
                let (regrouped, whole) =
                    (self.dag.bitcast(bits, ty), self.dag.splat(ty, u128::MAX));
                Some(self.dag.op(Op::Eq, &[regrouped, whole]))
            }
            op if op.reduces_with().is_some() => Some(self.dag.op(Op::ReduceUMin, &[masks[0]?])),
            _ => {
                // A lane picked from past the end is zero, so it is the poison that must be moved.
                let mut poisoned: SmallVec<[_; 3]> =
                    masks.iter().map(|mask| mask.map(|mask| self.dag.not(mask))).collect();
                let index = if has_index(node.op) {
                    poisoned.pop().and(masks[masks.len() - 1])
                } else {
                    None
                };
                let moved = self.moved(node, &poisoned);
                let (defined, index) =
                    (self.dag.not(moved), index.map(|index| self.spread(index, ty)));
                self.both(Some(defined), index)
            }
        }
    }

    /// Moves one-bit `marks` of the operands' lanes as `node` moves the lanes themselves.
    fn moved(&mut self, node: Node, marks: &[Option<Value>]) -> Value {
        let mut operands: SmallVec<[Value; 3]> = node.operands().into();
        for (operand, &mark) in operands.iter_mut().zip(marks) {
            *operand = self.or_all(mark, self.dag[*operand].ty, false);
        }
        self.dag.typed(node.op, node.ty.condition(), &operands)
    }

    fn spread(&mut self, condition: Value, ty: Type) -> Value {
        if self.dag[condition].ty == ty.condition() {
            condition
        } else {
            self.dag.typed(Op::Splat, ty.condition(), &[condition])
        }
    }

    fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.dag.op(Op::And, &[a, b])),
            _ => a.or(b),
        }
    }

    fn or_all(&mut self, mask: Option<Value>, ty: Type, truth: bool) -> Value {
        mask.unwrap_or_else(|| self.dag.splat(ty.condition(), truth.into()))
    }
}

/// Whether the last operand says which lanes to move.
fn has_index(op: Op) -> bool {
    matches!(op, Op::Extract | Op::Insert | Op::Shuffle)
}

fn is_scalar_halving(node: Node, from: Type) -> bool {
    matches!(node.op, Op::Concat | Op::Hi) && !from.is_vector()
}
