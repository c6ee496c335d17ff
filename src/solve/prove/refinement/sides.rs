//! The two DAGs of a refinement, and the nodes of each that count.

use crate::ir::{Dag, Node, Value};

/// A DAG, and which of its nodes count.
pub struct LiveDag<'a> {
    pub dag: &'a Dag,
    pub is_live: Vec<bool>,
}

impl LiveDag<'_> {
    pub fn iter(&self) -> impl Iterator<Item = (Value, &Node)> {
        self.dag.iter().filter(|(value, _)| self.is_live[value.index()])
    }
}

pub struct Sides<'a> {
    pub source: LiveDag<'a>,
    pub target: LiveDag<'a>,
    pub pairs: &'a [(Value, Value)],
}

impl<'a> Sides<'a> {
    pub fn new(source: &'a Dag, target: &'a Dag, pairs: &'a [(Value, Value)]) -> Self {
        debug_assert!(source.input_types().starts_with(target.input_types()));
        let source =
            LiveDag { dag: source, is_live: source.reachable(pairs.iter().map(|it| it.0)) };
        let target =
            LiveDag { dag: target, is_live: target.reachable(pairs.iter().map(|it| it.1)) };
        Sides { source, target, pairs }
    }
}
