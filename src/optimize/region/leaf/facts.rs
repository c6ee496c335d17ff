//! Gives each block its own view of the values that the branches before it have tested.
//!
//! What a branch shows is true only in the blocks that its edge dominates, so it must not enter a
//! class of the e-graph. Instead those blocks use another value: a constant, or a new parameter of
//! which more is known.

use rustc_hash::FxHashMap;

use super::cfg::BlockParameter;
use crate::ir::{BlockFacts, Dag, Facts, Function, Node, Op, Value};
use crate::machine::target::Machine;
use crate::optimize::region::input_ranges;

pub struct Scopes<'a> {
    function: &'a Function,
    facts: BlockFacts,
    narrows: bool,
    /// For each block so far, the values that are others there.
    renamed: Vec<FxHashMap<Value, Value>>,
}

impl<'a> Scopes<'a> {
    pub fn new(machine: &Machine, function: &'a Function, narrows: bool) -> Self {
        let facts = BlockFacts::new(function, input_ranges(machine, function));
        Scopes { function, facts, narrows, renamed: Vec::new() }
    }

    /// Starts the next block, and gives the parameters for [`Scopes::narrowed_on_entry`].
    pub fn enter(&mut self, dag: &mut Dag, block: usize) -> Vec<BlockParameter> {
        let mut renamed =
            self.renamed.get(self.facts.dominator(block)).cloned().unwrap_or_default();
        for &(value, facts) in self.facts.learnt(block) {
            // A condition is worth replacing. Another constant would only take one more register.
            let ty = dag[value].ty;
            if let Some(bits) = facts.as_constant(ty).filter(|_| ty.bits() == 1) {
                renamed.insert(value, dag.constant(ty, bits));
            }
        }
        let parameter = |value: Value| {
            let narrowed = dag.input(dag[value].ty);
            renamed.insert(value, narrowed);
            BlockParameter { value: narrowed, facts: self.facts(block, value), is_float: false }
        };
        let parameters = self.narrowed_on_entry(block).into_iter().map(parameter).collect();
        self.renamed.push(renamed);
        parameters
    }

    /// The values of which the edge into `block` shows something that a later operation may use.
    pub fn narrowed_on_entry(&self, block: usize) -> Vec<Value> {
        let (dag, start) = (&self.function.dag, self.function.blocks[block].values.start);
        let may_use = |node: &Node| {
            !matches!(node.op, Op::Add | Op::Sub | Op::Xor | Op::Select) && !node.op.is_float()
        };
        let is_used = |value: &Value| {
            let mut later = dag.iter().skip(start).map(|(_, node)| node);
            later.any(|node| node.operands().contains(value) && may_use(node))
        };
        let learnt = self.facts.learnt(block).iter().map(|it| it.0).filter(|_| self.narrows);
        let is_number = |value: &Value| dag[*value].ty.bits() > 1 && !dag[*value].ty.is_vector();
        learnt.filter(is_number).filter(is_used).collect()
    }

    /// Gives `value` of `block` its place in `dag`, as `node` on that block's view of the operands.
    pub fn define(&mut self, dag: &mut Dag, block: usize, value: Value, node: Node) {
        let settled = self.facts(block, value).as_constant(node.ty);
        let seen = node.map_operands(|operand| self.value(block, operand));
        if let Some(bits) = settled.filter(|_| node.op.arity() > 0 && node.ty.bits() == 1) {
            self.renamed[block].insert(value, dag.constant(node.ty, bits));
        } else if seen != node {
            self.renamed[block].insert(value, dag.push(seen));
        } else if node != dag[value] {
            dag.replace(value, node);
        }
    }

    /// What stands for `value` in `block`.
    pub fn value(&self, block: usize, value: Value) -> Value {
        self.renamed[block].get(&value).copied().unwrap_or(value)
    }

    pub fn facts(&self, block: usize, value: Value) -> Facts {
        self.facts.at(block, value)
    }
}
