//! The part of an e-graph that its roots reach, frozen into arrays that are quick to match on.

use std::ops::{Index, Range};

use egg::{Id, Language};

use super::analysis::ClassData;
use super::graph::Graph;
use crate::ir::{Op, TruthTable};

/// Classes are numbered in the order in which they are reached from the roots.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub classes: Vec<Class>,
    /// The first so many classes are the roots.
    pub root_count: usize,
    members: Vec<FrozenNode>,
    /// For each of egg's ids, its class's number, if it was reached.
    numbers: Vec<Option<u32>>,
}

#[derive(Debug)]
pub struct Class {
    pub id: Id,
    pub known: ClassData,
    /// The operators of its members, as a bit set.
    pub ops: u128,
    /// Whether it is a constant or an input. Neither is among the members.
    pub is_leaf: bool,
    members: Range<usize>,
}

/// An operation in a class. A constant class shows none, and inputs are not shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrozenNode {
    pub op: Op,
    /// Only [`Op::Bitop3`] has one.
    pub table: TruthTable,
    operands: [u32; 3],
}

impl FrozenNode {
    pub fn operand(&self, index: usize) -> usize {
        self.operands[index] as usize
    }

    pub fn operands(&self) -> impl Iterator<Item = usize> {
        self.operands[..self.op.arity()].iter().map(|&number| number as usize)
    }

    /// The member, then its mirror image if it has one.
    pub fn orders(self) -> impl Iterator<Item = FrozenNode> {
        let [a, b, c] = self.operands;
        let count = if self.op.is_commutative() && a != b { 2 } else { 1 };
        [self, FrozenNode { operands: [b, a, c], ..self }].into_iter().take(count)
    }

    /// The orders of a `bitop3`'s operands in which it has this table.
    pub fn orders_with(self, table: TruthTable) -> impl Iterator<Item = FrozenNode> {
        let orders = TruthTable::ORDERS.into_iter();
        orders.filter(move |&order| table.moved(order) == self.table).map(move |order| FrozenNode {
            table,
            operands: order.map(|at| self.operands[at]),
            ..self
        })
    }
}

impl Snapshot {
    /// `graph` must have been rebuilt.
    pub fn of(graph: &Graph, roots: &[Id]) -> Snapshot {
        let mut snapshot = Snapshot { numbers: vec![None; graph.size()], ..Snapshot::default() };
        for &root in roots {
            snapshot.reach(graph, graph.egraph.find(root));
        }
        snapshot.root_count = snapshot.classes.len();
        let mut next = 0;
        while let Some(class) = snapshot.classes.get(next) {
            let (first, mut ops) = (snapshot.members.len(), 0);
            let is_constant = class.known.constant.is_some();
            for node in graph.egraph[class.id].iter().take_while(|_| !is_constant) {
                let mut operands = [0; 3];
                for (slot, &child) in operands.iter_mut().zip(node.children()) {
                    *slot = snapshot.reach(graph, child);
                }
                // A node that needs its own value can never compute it.
                if !node.is_leaf() && !operands[..node.len()].contains(&(next as u32)) {
                    let table = node.table().unwrap_or_default();
                    snapshot.members.push(FrozenNode { op: node.op, table, operands });
                    ops |= 1 << node.op as u32;
                }
            }
            snapshot.classes[next].members = first..snapshot.members.len();
            snapshot.classes[next].ops = ops;
            next += 1;
        }
        snapshot
    }

    fn reach(&mut self, graph: &Graph, id: Id) -> u32 {
        *self.numbers[usize::from(id)].get_or_insert_with(|| {
            let known = *graph.known(id);
            let is_leaf =
                known.constant.is_some() || graph.egraph[id].iter().any(Language::is_leaf);
            self.classes.push(Class { id, known, ops: 0, is_leaf, members: 0..0 });
            self.classes.len() as u32 - 1
        })
    }

    /// The number of the class with this canonical id, if the roots reach it.
    pub fn number(&self, id: Id) -> Option<usize> {
        self.numbers.get(usize::from(id)).copied().flatten().map(|number| number as usize)
    }

    pub fn members(&self, class: usize) -> &[FrozenNode] {
        &self.members[self.classes[class].members.clone()]
    }

    /// The numbers of a class's members among those of all classes.
    pub fn member_numbers(&self, class: usize) -> Range<usize> {
        self.classes[class].members.clone()
    }

    /// A class's members with one operator.
    pub fn with_op(&self, class: usize, op: Op) -> impl Iterator<Item = FrozenNode> {
        let has_any = self.classes[class].ops >> op as u32 & 1 != 0;
        let members = if has_any { self.members(class) } else { &[] };
        members.iter().copied().filter(move |member| member.op == op)
    }

    /// For each class, the size of its smallest plain term as a tree, and the member at that term's
    /// top unless it is a leaf. Following these members never leads round a cycle.
    pub fn simplest(&self) -> Vec<(u32, Option<FrozenNode>)> {
        let size = |class: &Class| if class.is_leaf { 0 } else { u32::MAX };
        let mut best: Vec<_> = self.classes.iter().map(|class| (size(class), None)).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for class in (0..best.len()).rev() {
                for &member in self.members(class).iter().filter(|each| !each.op.is_fused()) {
                    // Narrowing is usually free, and a remainder is always a quotient's product.
                    let own = match member.op {
                        Op::Trunc => 1,
                        Op::URem | Op::SRem => 16,
                        _ => 4,
                    };
                    let size =
                        member.operands().map(|each| best[each].0).fold(own, u32::saturating_add);
                    if size < best[class].0 {
                        (best[class], has_changed) = ((size, Some(member)), true);
                    }
                }
            }
        }
        best
    }
}

impl Index<usize> for Snapshot {
    type Output = Class;

    fn index(&self, class: usize) -> &Class {
        &self.classes[class]
    }
}
