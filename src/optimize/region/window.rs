//! Windows: a region as the e-graph takes it, with its assumptions spelled out, and split into
//! lanes where the target wants that.

use std::sync::Arc;

use super::analysis::propagated;
use super::flow::{Flow, Stage};
use super::interface::{Placement, Region};
use super::pieces::extract;
use super::undef;
use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value, lanes, poison};

/// What one e-graph is made from.
#[derive(Clone, Debug, Default)]
pub struct Window {
    pub dag: Dag,
    /// What is known of each value.
    pub notes: Vec<Annotation>,
    /// Conditions that hold unless every output is poison.
    pub assumptions: Vec<Value>,
    /// Pairs of values that are equal.
    pub aliases: Vec<(Value, Value)>,
    pub inputs: Vec<(ValueId, Placement)>,
    pub outputs: Vec<(ValueId, Placement)>,
    /// As its region does.
    pub shares_constants: bool,
    pub invariant_inputs: u64,
    pub lasting_inputs: u64,
    pub max_length: Option<u32>,
    /// That of its region.
    pub flow: Arc<Flow>,
}

/// Names a value that enters or leaves a window, so that the windows of a region can be joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueId {
    /// The region's input with this index.
    Input(usize),
    /// A part of one of the region's outputs.
    Output(usize, usize),
    /// A value that one window computes for later ones.
    Between(Value),
}

#[derive(Clone, Copy, Debug)]
pub struct Annotation {
    pub facts: Facts,
    /// For an input, whether all threads share it.
    pub is_uniform: bool,
    pub is_noundef: bool,
    /// Whether its flags' conditions are among the assumptions.
    pub is_assumed: bool,
    /// The lane below it in the source's vector, which a packed instruction could compute with it.
    pub twin: Option<Value>,
}

impl Window {
    /// The address of each input that is in memory, and then of each output that is.
    pub fn addresses(&self) -> impl Iterator<Item = Value> {
        self.inputs.iter().chain(&self.outputs).filter_map(|(_, placement)| placement.address)
    }

    /// Follows the addresses into a new DAG.
    pub(super) fn map_addresses(&mut self, map: impl Fn(Value) -> Value) {
        for (_, placement) in self.inputs.iter_mut().chain(&mut self.outputs) {
            placement.address = placement.address.map(&map);
        }
    }

    /// With `in_lanes`, all arithmetic is scalar, and vectors appear only in its inputs and
    /// outputs.
    pub fn new(region: &Region, in_lanes: bool) -> Window {
        Window::assuming(region, in_lanes, poison::assumed)
    }

    /// A window that also assumes the flags which would spoil only their own lane, if there are
    /// any. What is made of it must be proved before it is used.
    pub fn hopeful(region: &Region) -> Option<Window> {
        let has_vectors = region.dag.iter().any(|(_, node)| node.ty.is_vector());
        let window =
            has_vectors.then(|| Window::assuming(region, false, poison::assumed_by_lanes))?;
        (window.assumptions.len() > Window::new(region, false).assumptions.len()).then_some(window)
    }

    fn assuming(
        region: &Region,
        in_lanes: bool,
        assumed: fn(&Dag, &[Value]) -> Vec<bool>,
    ) -> Window {
        let roots: Vec<Value> = region.outputs.iter().map(|output| output.value).collect();
        let addresses: Vec<Value> = region.addresses().collect();
        let dag =
            undef::settle(&region.dag, &[&roots[..], &addresses, &region.assumptions].concat());
        let assumptions = region.assumptions.clone();
        let &Region { shares_constants, invariant_inputs, lasting_inputs, max_length, .. } = region;
        let mut window = Window {
            dag: dag.clone(),
            assumptions,
            shares_constants,
            invariant_inputs,
            lasting_inputs,
            max_length,
            flow: Arc::clone(&region.flow),
            ..Window::default()
        };
        let inputs = region.inputs.iter().enumerate();
        window.inputs =
            inputs.map(|(index, input)| (ValueId::Input(index), input.placement)).collect();
        for (index, output) in region.outputs.iter().enumerate() {
            let parts = output.parts.iter().enumerate();
            window
                .outputs
                .extend(parts.map(|(part, placement)| (ValueId::Output(index, part), *placement)));
        }
        // A boundary between two outputs may not return, and then the later code never runs.
        let is_one_stage = window.outputs.is_sorted_by(|a, b| a.1.stage == b.1.stage)
            || !region.flow.stages.is_empty() && region.flow.targets().is_empty();
        let mut assumed = assumed(&dag, if is_one_stage { &roots } else { &[] });
        // Poison in the data excuses no access at a wrong address.
        for (is_assumed, bears) in assumed.iter_mut().zip(bears_on(&dag, &addresses)) {
            *is_assumed &= !bears;
        }
        let noundef = poison::noundef(&region.dag);
        for (value, node) in dag.iter() {
            if is_one_stage && assumed[value.index()] {
                // No rule can use what these say, and nearly every address has them.
                let node = node.with_flags(node.flags - Flags::NUSW - Flags::IN_BOUNDS);
                window.assumptions.extend(poison::conditions(&mut window.dag, node));
            }
        }
        let is = |set: &[bool], value: Value| set.get(value.index()) == Some(&true);
        let note = |(value, node): (Value, &Node)| Annotation {
            is_noundef: is(&noundef, value),
            is_assumed: is_one_stage && is(&assumed, value),
            ..Annotation::blank(node.ty)
        };
        window.notes = window.dag.iter().map(note).collect();
        region.uniform.iter().for_each(|value| window.notes[value.index()].is_uniform = true);
        for &(value, facts) in &region.known {
            let note = &mut window.notes[value.index()];
            note.facts = note.facts.meet(facts, window.dag[value].ty);
        }
        if window.dag.iter().any(|(_, node)| node.ty.is_vector()) {
            window =
                if in_lanes { window.in_lanes() } else { window.padded().without_unused_lanes() };
        } else if in_lanes {
            window.pair_outputs();
        }
        window.drop_poison_outputs();
        window.spread_assumptions();
        window
    }

    fn in_lanes(mut self) -> Window {
        let (mut dag, lanes) = lanes::scalarize(&self.dag);
        let inputs: Vec<_> =
            dag.iter().filter(|(_, node)| node.op == Op::Input).map(|(v, _)| v).collect();
        let mut notes = Vec::new();
        for (_, placement) in &mut self.inputs {
            let (source, scalars) = (&self.dag[placement.value], &lanes[placement.value.index()]);
            notes.extend(
                (source.op == Op::Input).then(|| {
                    (inputs[source.payload as usize], self.notes[placement.value.index()])
                }),
            );
            placement.value = match source.op {
                Op::Input => inputs[source.payload as usize],
                _ => gather(&mut dag, scalars, source.ty),
            };
            for (index, &lane) in (0..).zip(scalars).filter(|_| source.ty.is_vector()) {
                self.aliases.push((lane, extract(&mut dag, placement.value, index)));
            }
        }
        for (_, placement) in &mut self.outputs {
            placement.value =
                gather(&mut dag, &lanes[placement.value.index()], self.dag[placement.value].ty);
        }
        self.map_addresses(|address| lanes[address.index()][0]);
        for (scalars, note) in lanes.iter().zip(&self.notes) {
            notes.extend(scalars.iter().enumerate().map(|(index, &lane)| {
                (lane, Annotation { twin: (index % 2 == 1).then(|| scalars[index - 1]), ..*note })
            }));
        }
        self.assumptions =
            self.assumptions.iter().flat_map(|v| &lanes[v.index()]).copied().collect();
        self.notes = dag.iter().map(|(_, node)| Annotation::blank(node.ty)).collect();
        let mut is_noted = vec![false; dag.len()];
        for (value, more) in notes {
            let note = &mut self.notes[value.index()];
            note.facts = note.facts.meet(more.facts, dag[value].ty);
            note.is_uniform |= more.is_uniform;
            // A later node with this lane only moves or freezes it, and says nothing of its flags.
            if !std::mem::replace(&mut is_noted[value.index()], true) {
                *note = Annotation { facts: note.facts, ..more };
            }
        }
        Window { dag, ..self }
    }

    /// Makes twins of two results of one stage that are the same operation on floats.
    fn pair_outputs(&mut self) {
        if let [(_, low), (_, high)] = self.outputs[..]
            && low.stage == high.stage
            && low.value < high.value
            && self.dag[low.value].op.makes_float()
        {
            self.notes[high.value.index()].twin = Some(low.value);
        }
    }

    /// A register that may hold anything needs no instruction.
    fn drop_poison_outputs(&mut self) {
        let mut is_poison: Vec<bool> = Vec::with_capacity(self.dag.len());
        for (_, node) in self.dag.iter() {
            let mut operands = node.operands().iter().map(|each| is_poison[each.index()]);
            is_poison.push(match node.op {
                Op::Poison => true,
                Op::PoisonUnless if self.dag.as_constant(node.operands()[0]) == Some(0) => true,
                Op::Concat => operands.all(|is| is),
                Op::Select => operands.skip(1).all(|is| is),
                Op::Freeze => false,
                op => {
                    op.is_lanewise()
                        && !node.flags.contains(Flags::PARTIAL)
                        && operands.any(|is| is)
                }
            });
        }
        // A stage ends with its branch, whatever that tests.
        let may_branch =
            |stage| self.flow.stages.get(stage).is_some_and(|it: &Stage| it.target.is_some());
        self.outputs.retain(|(_, it)| {
            !is_poison[it.value.index()] || it.address.is_some() || may_branch(it.stage)
        });
    }

    /// Turns the assumptions into facts about the values that they mention.
    fn spread_assumptions(&mut self) {
        let given = self.dag.iter().map(|(value, _)| (value, self.notes[value.index()].facts));
        let truths = self.assumptions.iter().map(|&each| {
            let ty = self.dag[each].ty;
            (each, Facts::constant(ty, ty.splat(1)))
        });
        let stated: Vec<_> = given.chain(truths).collect();
        let mut is_news = vec![false; self.dag.len()];
        for (value, facts) in &stated {
            is_news[value.index()] |= *facts != Facts::unknown(self.dag[*value].ty);
        }
        let is_assumed = |value: Value| self.notes[value.index()].is_assumed;
        let mut facts = propagated(&self.dag, stated, is_assumed);
        facts.backward(is_news, |value| {
            !self.dag[value].flags.contains(Flags::PARTIAL) || is_assumed(value)
        });
        let facts = facts.into_vec();
        self.notes.iter_mut().zip(facts).for_each(|(note, facts)| note.facts = facts);
    }
}

impl Annotation {
    pub fn blank(ty: Type) -> Annotation {
        let facts = Facts::unknown(ty);
        Annotation { facts, is_uniform: false, is_noundef: false, is_assumed: false, twin: None }
    }
}

/// For each value, whether it depends on an input on which one of `roots` does.
fn bears_on(dag: &Dag, roots: &[Value]) -> Vec<bool> {
    let mut bears = dag.reachable(roots.iter().copied());
    for (value, node) in dag.iter().filter(|(_, node)| node.op != Op::Input) {
        bears[value.index()] = node.operands().iter().any(|operand| bears[operand.index()]);
    }
    bears
}

/// The value of type `ty` with these lanes.
fn gather(dag: &mut Dag, lanes: &[Value], ty: Type) -> Value {
    if !ty.is_vector() {
        return lanes[0];
    }
    let is_poison = |lane: Value| match (dag[lane].op, dag[lane].operands()) {
        (Op::PoisonUnless, &[condition, _]) => dag.as_constant(condition) == Some(0),
        (op, _) => op == Op::Poison,
    };
    let is_own = |&(_, &lane): &(u128, &Value)| lane != lanes[0] && !is_poison(lane);
    let others: Vec<_> = (0..).zip(lanes).filter(is_own).collect();
    let first = dag.typed(Op::Splat, ty, &lanes[..1]);
    others.into_iter().fold(first, |vector, (index, &lane)| {
        let index = dag.constant(Type::int(8), index);
        dag.op(Op::Insert, &[vector, lane, index])
    })
}
