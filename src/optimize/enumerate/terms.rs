//! Terms on a cut's inputs: taken from the e-graph, tidied after lifting, and shown.

use super::kernel::is_searched;
use crate::ir::{Dag, Facts, Node, Op, Value, mask, print};
use crate::optimize::egraph::{FrozenNode, Snapshot};

/// The most nodes that a cut's DAG may have.
const MAX_NODES: usize = 160;

/// What a find proved: two values are equal on all inputs that agree with their facts.
#[derive(Clone, Debug)]
pub struct Equality {
    /// The inputs are its first nodes.
    pub dag: Dag,
    pub facts: Vec<Facts>,
    pub left: Value,
    pub right: Value,
}

/// Builds the smallest terms of classes over some others.
pub struct Extractor<'a> {
    snapshot: &'a Snapshot,
    /// For each class that has a term, its size as a tree, and the member at its top.
    smallest: Vec<Option<(u32, Option<FrozenNode>)>>,
    values: Vec<Option<Value>>,
    pub dag: Dag,
}

impl<'a> Extractor<'a> {
    pub fn new(snapshot: &'a Snapshot, inputs: &[usize]) -> Self {
        let (mut dag, mut values) = (Dag::default(), vec![None; snapshot.classes.len()]);
        let mut smallest: Vec<_> =
            snapshot.classes.iter().map(|class| class.known.constant.map(|_| (0, None))).collect();
        for &input in inputs {
            (values[input], smallest[input]) =
                (Some(dag.input(snapshot[input].known.ty)), Some((0, None)));
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for class in (0..smallest.len()).rev() {
                for &member in snapshot
                    .members(class)
                    .iter()
                    .filter(|each| is_searched(each.op) && !each.op.is_fused())
                {
                    let add =
                        |size: u32, operand: usize| Some(size.saturating_add(smallest[operand]?.0));
                    if let Some(size) = member.operands().try_fold(1, add)
                        && size < smallest[class].map_or(u32::MAX, |(size, _)| size)
                    {
                        (smallest[class], has_changed) = (Some((size, Some(member))), true);
                    }
                }
            }
        }
        Extractor { snapshot, smallest, values, dag }
    }

    /// The classes whose terms have been built.
    pub fn built(&self) -> impl Iterator<Item = usize> {
        (0..self.values.len()).filter(|&class| self.values[class].is_some())
    }

    /// The term of a class, unless it has none on the inputs or the DAG is full.
    pub fn value(&mut self, class: usize) -> Option<Value> {
        let mut pending = vec![class];
        while let Some(&class) = pending.last() {
            let (known, member) = (&self.snapshot[class].known, self.smallest[class]?.1);
            let operands = || member.iter().flat_map(FrozenNode::operands);
            if let Some(operand) = operands().find(|&operand| self.values[operand].is_none()) {
                pending.push(operand);
                continue;
            }
            pending.pop();
            if self.values[class].is_none() {
                (self.dag.len() < MAX_NODES).then_some(())?;
                let operands: Vec<Value> =
                    operands().filter_map(|each| self.values[each]).collect();
                self.values[class] = Some(match member {
                    Some(member) => self.dag.typed(member.op, known.ty, &operands),
                    None => self.dag.constant(known.ty, known.constant?),
                });
            }
        }
        self.values[class]
    }
}

/// Copies the nodes that `long` has beyond `dag` into it, without the idle operations that an
/// instruction's meaning has once its immediates are known. It gives the new value of each node.
pub fn tidy(dag: &mut Dag, long: &Dag) -> Vec<Value> {
    let mut values: Vec<Value> = dag.iter().map(|(value, _)| value).collect();
    for (_, node) in long.iter().skip(values.len()) {
        values.push(tidied(dag, node.map_operands(|operand| values[operand.index()])));
    }
    values
}

fn tidied(dag: &mut Dag, node: Node) -> Value {
    let &[first, ..] = node.operands() else { return dag.add(node) };
    let (inner, all) = (dag[first], mask(node.ty.size()));
    let constant = |at: usize| dag.as_constant(*node.operands().get(at)?);
    match (node.op, constant(0), constant(1)) {
        (Op::Select, Some(condition), _) if !node.ty.is_vector() => {
            node.operands()[2 - condition as usize]
        }
        (op, Some(_), None) if op.is_commutative() && op.arity() == 2 => {
            tidied(dag, Node::new(op, node.ty, &[node.operands()[1], first]))
        }
        (Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Shl | Op::LShr | Op::AShr, _, Some(0)) => first,
        (Op::And | Op::Mul, _, Some(0)) => node.operands()[1],
        (Op::And, _, Some(bits)) if bits == all => first,
        (Op::Or, _, Some(bits)) if bits == all => node.operands()[1],
        (Op::Trunc | Op::ZExt, ..) if inner.op == Op::ZExt || inner.op == node.op => {
            dag.resize(inner.operands()[0], node.ty.bits(), Op::ZExt)
        }
        (Op::Bitcast, ..) if inner.op == Op::Bitcast => dag.bitcast(inner.operands()[0], node.ty),
        (op, ..) => dag.typed(op, node.ty, node.operands()),
    }
}

/// A value in the syntax of rules, with each input shown by `name`. A part that is shared is
/// written once, after the whole.
pub fn show(dag: &Dag, root: Value, name: &dyn Fn(usize) -> String) -> String {
    let (is_shown, mut uses) = (dag.reachable([root]), vec![0; dag.len()]);
    let shown = || dag.iter().filter(|(value, _)| is_shown[value.index()]);
    shown().flat_map(|(_, node)| node.operands()).for_each(|operand| uses[operand.index()] += 1);
    let (mut texts, mut shared) = (vec![String::new(); dag.len()], Vec::new());
    for (value, node) in shown() {
        let operands = node.operands().iter().map(|at| &texts[at.index()]);
        let text = match node.op {
            Op::Input => name(node.payload as usize),
            Op::Const => print::constant(node.ty, node.payload),
            op => print::operation(op, node.ty, operands),
        };
        texts[value.index()] = match uses[value.index()] > 1 && node.op.arity() > 0 {
            true => {
                shared.push(format!("t{} = {text}", shared.len()));
                format!("t{}", shared.len() - 1)
            }
            false => text,
        };
    }
    let root = std::mem::take(&mut texts[root.index()]);
    if shared.is_empty() { root } else { format!("{root} where {}", shared.join(", ")) }
}
