//! Puts a window into an e-graph. This is the one place where poison is settled: flags are dropped
//! or have become assumptions, and operations outside LLVM's domain get the target's behaviour.

use egg::Id;
use smallvec::SmallVec;

use super::analysis::{ClassData, ENode};
use super::graph::Graph;
use super::rule_id::RuleId;
use super::rule_index::RuleSet;
use super::saturate::instantiate;
use super::{guards, nans};
use crate::ir::{Flags, Node, Op, Type, Value};
use crate::machine::expr::Dimensions;
use crate::optimize::region::Window;

/// An e-graph with the classes of a window's placements.
pub struct Imported {
    pub graph: Graph,
    pub inputs: Vec<Id>,
    /// The outputs, and then the window's addresses.
    pub outputs: Vec<Id>,
    pub log: ImportLog,
}

/// What import did, for those who explain a result.
#[derive(Default)]
pub struct ImportLog {
    /// The class of each value of the window that is needed.
    pub classes: Vec<Option<Id>>,
    /// The values that a refinement replaced.
    pub refined: Vec<(Value, RuleId)>,
    /// The classes that were united as two views of the same lanes.
    pub aliases: Vec<(Id, Id)>,
    /// The size of the e-graph afterwards.
    pub size: usize,
}

/// `is_packed` tells whether the target can do an operation on two lanes of a type at once.
pub fn import(window: &Window, rules: &RuleSet, is_packed: &dyn Fn(Op, Type) -> bool) -> Imported {
    let placements =
        window.inputs.iter().chain(&window.outputs).flat_map(|(_, placement)| placement.values());
    let aliased = window.aliases.iter().flat_map(|&(a, b)| [a, b]);
    let is_needed =
        window.dag.reachable(placements.chain(aliased).chain(window.assumptions.iter().copied()));
    let graph = Graph { has_shared_nan: nans::has_shared_nan(window), ..Graph::default() };
    let log = ImportLog { classes: vec![None; window.dag.len()], ..ImportLog::default() };
    let mut importer = Importer { window, rules, graph, log };
    for (value, node) in window.dag.iter().filter(|(value, _)| is_needed[value.index()]) {
        let (id, note) = (importer.node(value, node), &window.notes[value.index()]);
        importer.log.classes[value.index()] = Some(id);
        let mut known = ClassData::new(node.ty, note.facts, note.is_uniform);
        // A frozen value shares its operand's class, which freezing does not make noundef.
        known.is_noundef = note.is_noundef && node.op != Op::Freeze;
        importer.graph.learn(id, &known);
        if let Some(twin) = note.twin {
            importer.pack(twin, value, is_packed);
        }
    }
    for &(a, b) in &window.aliases {
        importer.alias(importer.class(a), importer.class(b));
    }
    importer.graph.rebuild();
    let classes = |placements: &[(_, crate::optimize::region::Placement)]| {
        placements.iter().map(|(_, placement)| importer.class(placement.value)).collect()
    };
    let (inputs, mut outputs): (_, Vec<_>) = (classes(&window.inputs), classes(&window.outputs));
    outputs.extend(window.addresses().map(|address| importer.class(address)));
    let log = ImportLog { size: importer.graph.size(), ..importer.log };
    Imported { graph: importer.graph, inputs, outputs, log }
}

struct Importer<'a> {
    window: &'a Window,
    rules: &'a RuleSet<'a>,
    graph: Graph,
    log: ImportLog,
}

impl Importer<'_> {
    fn class(&self, value: Value) -> Id {
        self.log.classes[value.index()].expect("operands come first")
    }

    fn alias(&mut self, a: Id, b: Id) {
        if self.graph.egraph.union(a, b) {
            self.log.aliases.push((a, b));
        }
    }

    fn node(&mut self, value: Value, node: &Node) -> Id {
        let operands: SmallVec<[Id; 3]> = node.operands().iter().map(|&v| self.class(v)).collect();
        let source = |index: usize| &self.window.dag[node.operands()[index]];
        match node.op {
            Op::Const | Op::Poison => self.graph.constant(node.ty, node.payload),
            Op::Input => self.graph.egraph.add(ENode::leaf(Op::Input, node.ty, node.payload)),
            Op::PoisonUnless => operands[1],
            // No fact in the e-graph rests on poison that a freeze could stop, so a frozen value
            // may be whatever its operand is.
            Op::Freeze => operands[0],
            Op::SelfXor if source(0).op == Op::Freeze => {
                let frozen = self.graph.add(Op::Freeze, node.ty, &operands);
                let mut known = *self.graph.known(frozen);
                known.is_noundef = true;
                self.graph.learn(frozen, &known);
                self.graph.add(Op::SelfXor, node.ty, &[frozen])
            }
            Op::Insert if source(0).op == Op::Poison && node.ty.is_vector() => {
                self.graph.add(Op::Splat, node.ty, &[operands[1]])
            }
            _ if node.flags.contains(Flags::PARTIAL) => self.refined(value, node, &operands),
            // The source leaves open whether these pass over a signalling NaN.
            Op::MinNum | Op::MaxNum if !node.flags.contains(Flags::QUIETS) => {
                self.refined(value, node, &operands)
            }
            op => self.graph.add(op, node.ty, &operands),
        }
    }

    fn refined(&mut self, value: Value, node: &Node, operands: &[Id]) -> Id {
        let is_assumed =
            self.window.notes[value.index()].is_assumed && node.flags.contains(Flags::PARTIAL);
        for (index, rule) in self.rules.refinements(node.op) {
            let mut dimensions = Dimensions::default();
            let source = self.graph.known(operands[0]).ty;
            let applies = dimensions.bind(rule.left.ty, node.ty)
                && dimensions.bind(rule.left.operands[0].ty, source)
                && (rule.variables.iter().zip(operands)).all(|(each, &id)| {
                    !each.is_constant || self.graph.known(id).constant.is_some()
                })
                && rule.complete(&mut dimensions)
                && rule.guards.iter().all(|g| guards::holds(g, &self.graph, operands, &dimensions))
                && self.rules.is_checked(index, &dimensions);
            let build = |graph: &mut Graph| instantiate(&rule.right, graph, operands, &dimensions);
            if applies && is_assumed {
                let plain = self.graph.add(node.op, node.ty, operands);
                self.graph.equate(RuleId::Written(index), plain, (operands, dimensions), build);
                return plain;
            }
            if applies && let Some(refined) = build(&mut self.graph) {
                self.log.refined.push((value, RuleId::Written(index)));
                return refined;
            }
        }
        self.graph.add(node.op, node.ty, operands)
    }

    /// States that two lanes are the halves of one packed operation.
    fn pack(&mut self, low: Value, high: Value, is_packed: &dyn Fn(Op, Type) -> bool) {
        let (a, b) = (&self.window.dag[low], &self.window.dag[high]);
        let is_plain = |value: Value, node: &Node| {
            let is_by_constant =
                node.operands().last().is_some_and(|&n| self.window.dag[n].op == Op::Const);
            let is_total = !node.flags.contains(Flags::PARTIAL) || is_by_constant;
            node.operands().iter().all(|&each| self.window.dag[each].ty == a.ty)
                && (is_total || self.window.notes[value.index()].is_assumed)
        };
        let (Some(pair), Some(whole)) = (Type::new(a.ty.bits(), 2), a.ty.doubled()) else { return };
        let is_pair = (a.op, a.ty) == (b.op, b.ty) && is_plain(low, a) && is_plain(high, b);
        if !is_pair || self.log.classes[low.index()].is_none() || !is_packed(a.op, pair) {
            return;
        }
        let mut operands = SmallVec::<[Id; 3]>::new();
        for (&low, &high) in a.operands().iter().zip(b.operands()) {
            let both = self.graph.add(Op::Concat, whole, &[self.class(low), self.class(high)]);
            operands.push(self.graph.add(Op::Bitcast, pair, &[both]));
        }
        let packed = self.graph.add(a.op, pair, &operands);
        let bits = self.graph.add(Op::Bitcast, whole, &[packed]);
        let halves = [self.class(low), self.class(high)];
        let equal = [
            (self.graph.add(Op::Trunc, a.ty, &[bits]), halves[0]),
            (self.graph.add(Op::Hi, a.ty, &[bits]), halves[1]),
            (self.graph.add(Op::Concat, whole, &halves), bits),
        ];
        equal.into_iter().for_each(|(a, b)| self.alias(a, b));
    }
}
