//! Names for classes, so that a shared term is written once.

use std::collections::BTreeMap;

use egg::{Id, Language};

use crate::ir::print;
use crate::optimize::Saturated;
use crate::optimize::egraph::{ENode, Graph};

pub struct Terms<'a> {
    graph: &'a Graph,
    inputs: BTreeMap<Id, &'a str>,
    /// The oldest node of each class. Its operands are in older classes.
    oldest: BTreeMap<Id, ENode>,
}

impl<'a> Terms<'a> {
    pub fn new(saturated: &'a Saturated, input_names: &'a [String]) -> Self {
        let (graph, mut oldest) = (&saturated.imported.graph, BTreeMap::new());
        let find = |id: Id| graph.egraph.find(id);
        for (index, node) in graph.egraph.nodes().iter().enumerate() {
            oldest.entry(find(index.into())).or_insert(node.map_children(find));
        }
        let inputs = saturated.imported.inputs.iter().zip(input_names).rev();
        Terms { graph, inputs: inputs.map(|(&id, name)| (find(id), &**name)).collect(), oldest }
    }

    /// A constant's value, an input's name, or else `v` and a number.
    pub fn name(&self, id: Id) -> String {
        let id = self.graph.egraph.find(id);
        let known = self.graph.known(id);
        match (known.constant, self.inputs.get(&id)) {
            (Some(bits), _) => print::constant(known.ty, bits),
            (_, Some(name)) => (*name).to_owned(),
            _ => format!("v{id}"),
        }
    }

    /// A node, on its operands' names.
    pub fn node(&self, node: &ENode) -> String {
        let (table, operands) = (node.table().map(|it| it.to_string()), node.children().iter());
        print::operation(
            node.op,
            node.ty,
            table.into_iter().chain(operands.map(|&id| self.name(id))),
        )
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
        let find = |id: Id| self.graph.egraph.find(id);
        let (mut seen, mut order) = (rustc_hash::FxHashSet::default(), Vec::new());
        let mut pending: Vec<(Id, bool)> = roots.into_iter().map(|id| (find(id), false)).collect();
        pending.reverse();
        while let Some((id, is_leaving)) = pending.pop() {
            if is_leaving {
                order.push(id);
            } else if seen.insert(id) {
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

    pub fn is_input(&self, id: Id) -> bool {
        self.inputs.contains_key(&self.graph.egraph.find(id))
    }
}
