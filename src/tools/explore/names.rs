//! Names for classes, so that a shared term is written once.

use std::collections::BTreeMap;

use egg::{Id, Language};

use super::source::SourceValues;
use crate::ir::{Op, Value, print};
use crate::optimize::Saturated;
use crate::optimize::egraph::{ENode, Graph};

pub struct Terms<'a> {
    graph: &'a Graph,
    inputs: BTreeMap<Id, &'a str>,
    /// The first of the input's values in each class. The dump's own names come first.
    values: BTreeMap<Id, &'a str>,
    /// The oldest node of each class. Its operands are in older classes.
    oldest: BTreeMap<Id, ENode>,
}

impl<'a> Terms<'a> {
    pub fn new(
        saturated: &'a Saturated,
        input_names: &'a [String],
        source: &'a SourceValues,
    ) -> Self {
        let (graph, mut oldest) = (&saturated.imported.graph, BTreeMap::new());
        let find = |id: Id| graph.egraph.find(id);
        for (index, node) in graph.egraph.nodes().iter().enumerate() {
            oldest.entry(find(index.into())).or_insert(node.map_children(find));
        }
        let inputs = saturated.imported.inputs.iter().zip(input_names).rev();
        let mut names: Vec<_> = source.names.iter().rev().collect();
        names.sort_by_key(|(value, _)| source.named.contains(value));
        let class = |value: &Value| saturated.imported.log.classes[value.index()].map(find);
        let values = names.into_iter().filter_map(|(value, name)| Some((class(value)?, &**name)));
        Terms {
            graph,
            values: values.collect(),
            inputs: inputs.map(|(&id, name)| (find(id), &**name)).collect(),
            oldest,
        }
    }

    /// A constant's value, the name of an input or of a value in the dump, or else `v` and a number.
    pub fn name(&self, id: Id) -> String {
        let id = self.graph.egraph.find(id);
        let known = self.graph.known(id);
        match (known.constant, self.inputs.get(&id).or(self.values.get(&id))) {
            (Some(bits), _) => print::constant(known.ty, bits),
            (_, Some(name)) => (*name).to_owned(),
            _ => format!("v{id}"),
        }
    }

    /// A node, on its operands' names.
    pub fn node(&self, node: &ENode) -> String {
        operation(node, node.children().iter().map(|&id| self.name(id)))
    }

    /// A class's name, with the node that first made it unless it is a leaf.
    pub fn describe(&self, id: Id) -> String {
        match self.definition(id) {
            Some(node) => format!("{} = {}", self.name(id), self.node(node)),
            None => self.name(id),
        }
    }

    fn definition(&self, id: Id) -> Option<&ENode> {
        let id = self.graph.egraph.find(id);
        let is_leaf = self.graph.known(id).constant.is_some() || self.inputs.contains_key(&id);
        self.oldest.get(&id).filter(|node| !is_leaf && !node.is_leaf())
    }

    /// The classes that `roots` are made from, and they themselves, operands first.
    pub fn cone(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.cone_of(roots, |_| true)
    }

    fn cone_of(
        &self,
        roots: impl IntoIterator<Item = Id>,
        is_wanted: impl Fn(Id) -> bool,
    ) -> Vec<Id> {
        let find = |id: Id| self.graph.egraph.find(id);
        let (mut seen, mut order) = (rustc_hash::FxHashSet::default(), Vec::new());
        let mut pending: Vec<(Id, bool)> = roots.into_iter().map(|id| (find(id), false)).collect();
        pending.reverse();
        while let Some((id, is_leaving)) = pending.pop() {
            if is_leaving {
                order.push(id);
            } else if is_wanted(id) && seen.insert(id) {
                let operands = self.definition(id).map_or(&[][..], Language::children);
                pending.push((id, true));
                pending.extend(operands.iter().rev().map(|&each| (each, false)));
            }
        }
        order
    }

    /// One line for each class in the cone of `roots` that is not a leaf.
    pub fn definitions(&self, roots: impl IntoIterator<Item = Id>) -> Vec<String> {
        let inner = self.cone(roots).into_iter().filter(|&id| self.definition(id).is_some());
        inner.map(|id| self.describe(id)).collect()
    }

    /// The same, without the classes that the input names.
    pub fn further_definitions(&self, roots: impl IntoIterator<Item = Id>) -> Vec<String> {
        let is_new = |id| !self.has_own_name(id);
        self.cone_of(roots, is_new).into_iter().map(|id| self.describe(id)).collect()
    }

    /// Whether a class is called by a constant, an input or a value of the input.
    pub fn has_own_name(&self, id: Id) -> bool {
        let id = self.graph.egraph.find(id);
        self.definition(id).is_none() || self.values.contains_key(&id)
    }

    pub fn is_input(&self, id: Id) -> bool {
        self.inputs.contains_key(&self.graph.egraph.find(id))
    }
}

/// A node's operator on some operands.
pub fn operation(node: &ENode, operands: impl Iterator<Item = String>) -> String {
    let table = node.table().map(|table| table.to_string());
    let operands: Vec<String> = table.into_iter().chain(operands).collect();
    match node.op {
        Op::SelfXor => print::operation(Op::Xor, node.ty, [&operands[0]; 2]),
        op => print::operation(op, node.ty, operands),
    }
}
