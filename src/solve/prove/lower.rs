//! Lowers a claim to an [`Obligation`].

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::choices::Choices;
use super::claim::Claim;
use super::masks::{Definedness, Masks};
use super::obligation::{Check, Obligation};
use super::substitute::ordered;
use crate::ir::{Dag, Node, Op, Value};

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
        let mut masks = Masks(&mut this.dag);
        let survives = survives.map(|(_, &condition)| masks.spread(condition, ty));
        let defined = masks.both(this.defined[pair.expected.index()], survives);
        checks.push(Check { expected, actual, defined: masks.or_all(defined, ty, true) });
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
        let masks: SmallVec<[_; 3]> =
            node.operands().iter().map(|each| self.defined[each.index()]).collect();
        let Definedness { lanes, traps, promises } = Masks(&mut self.dag).of(lowered, &masks);
        self.defined[value.index()] = lanes;
        self.promises.extend(promises);
        if !traps.is_empty() {
            self.traps.entry(stage).or_default().extend(traps);
        }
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
            self.promises.extend(&conditions);
            survives = Masks(&mut self.dag).all(survives, &conditions);
            survivals.extend(survives.map(|condition| (stage, condition)));
        }
        survivals
    }
}
