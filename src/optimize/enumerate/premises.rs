//! What the e-graph knows of a cut beyond each input's own facts.
//!
//! `add nsw a, b` tells nothing of `a` or of `b`, but the e-graph has `(saddo a b)` in the class of
//! false. A find may rely on that, as on the range of any value inside the cut.

use egg::{Id, Language};

use super::kernel::is_searched;
use super::terms::Extractor;
use crate::ir::{Dag, DagFacts, Facts, Op, Shape, Value};
use crate::optimize::egraph::{ENode, Graph, Snapshot};

/// The most conditions that a cut carries.
const MAX_PREMISES: usize = 16;

/// Conditions on a cut's inputs that hold wherever its root matters.
#[derive(Clone, Debug, Default)]
pub struct Premises {
    /// Its first nodes are the cut's inputs.
    pub dag: Dag,
    pub conditions: Vec<Value>,
}

impl Premises {
    /// Copies the conditions into a DAG that starts with the cut's inputs.
    pub fn append_to(&self, dag: &mut Dag) -> Vec<Value> {
        let is_needed = self.dag.reachable(self.conditions.iter().copied());
        let mut values: Vec<Value> = self.dag.iter().map(|(value, _)| value).collect();
        for (value, node) in
            self.dag.iter().filter(|it| is_needed[it.0.index()] && it.1.op != Op::Input)
        {
            values[value.index()] = dag.add(node.map_operands(|operand| values[operand.index()]));
        }
        self.conditions.iter().map(|condition| values[condition.index()]).collect()
    }
}

/// The e-nodes that are constant though their operands' facts do not show it.
pub struct Relations {
    /// Each with its value.
    nodes: Vec<(ENode, u128)>,
    /// It reaches their operands, which no output need read.
    snapshot: Snapshot,
}

impl Relations {
    /// `known` is the snapshot from which cuts are taken.
    pub fn new(graph: &Graph, known: &Snapshot) -> Relations {
        let is_relation = |node: &&ENode| {
            // Whether a product overflows is too much for the prover.
            let is_test =
                node.op.shape() == Shape::Compare && !matches!(node.op, Op::UMulO | Op::SMulO);
            let facts = |&id: &Id| (graph.known(id).ty, graph.known(id).facts);
            let operands: Vec<_> = node.children().iter().map(facts).collect();
            (is_test || node.op == Op::And)
                && is_searched(node.op)
                && node.children()[0] != node.children()[1]
                && Facts::of(node.op, node.ty, &operands).as_constant(node.ty).is_none()
        };
        let mut nodes = Vec::new();
        for class in graph.egraph.classes() {
            if let Some(bits) = class.data.constant {
                nodes.extend(class.iter().filter(is_relation).map(|&node| (node, bits)));
            }
        }
        // The source's own flags have the oldest operands.
        nodes.sort_by_key(|(node, _)| (node.children().iter().copied().max(), *node));
        let operands = nodes.iter().flat_map(|(node, _)| node.children()).copied();
        let roots: Vec<Id> = known.classes.iter().map(|class| class.id).chain(operands).collect();
        Relations { snapshot: Snapshot::of(graph, &roots), nodes }
    }

    /// The premises of a cut with these `inputs`, and with these other classes inside it. Both are
    /// numbered as in the snapshot that was given.
    pub fn premises(&self, inputs: &[usize], inner: impl Iterator<Item = usize>) -> Premises {
        let (snapshot, mut conditions) = (&self.snapshot, Vec::new());
        let mut terms = Extractor::new(snapshot, inputs);
        for (node, bits) in &self.nodes {
            let operand = |&id: &Id| terms.value(snapshot.number(id)?);
            if let Some(operands) = node.children().iter().map(operand).collect::<Option<Vec<_>>>()
            {
                let sides = [
                    terms.dag.typed(node.op, node.ty, &operands),
                    terms.dag.constant(node.ty, *bits),
                ];
                conditions.push(terms.dag.op(Op::Eq, &sides));
            }
        }
        let inner: Vec<_> = inner.filter_map(|class| Some((terms.value(class)?, class))).collect();
        let mut dag = terms.dag;
        let given =
            dag.iter().zip(inputs).map(|((value, _), &class)| (value, snapshot[class].known.facts));
        let mut derived = DagFacts::new(&dag, given);
        derived.forward(|_, _| true);
        let derived = derived.into_vec();
        conditions.retain(|it| derived[it.index()].as_constant(dag[*it].ty).is_none());
        for (value, class) in inner {
            let (facts, derived) = (snapshot[class].known.facts, derived[value.index()]);
            let implied = derived.conditions(&mut dag, value);
            let known = facts.meet(derived, dag[value].ty).conditions(&mut dag, value);
            conditions.extend(known.into_iter().filter(|it| !implied.contains(it)));
        }
        conditions.truncate(MAX_PREMISES);
        if conditions.is_empty() { Premises::default() } else { Premises { dag, conditions } }
    }
}
