//! Which application of a rule added each node of an e-graph.

use egg::{Id, Language};
use rustc_hash::FxHashMap;

use super::study::Study;
use crate::optimize::egraph::{ENode, Graph};

pub struct Provenance<'a> {
    graph: &'a Graph,
    /// The oldest id of each node, by its final form.
    origins: FxHashMap<ENode, Id>,
    /// The application that added each id.
    makers: Vec<Option<usize>>,
}

impl<'a> Provenance<'a> {
    pub fn new(study: &Study<'a>) -> Self {
        let graph = study.graph;
        let (mut makers, mut origins) = (vec![None; graph.size()], FxHashMap::default());
        for (index, application) in graph.history.iter().enumerate() {
            application.added.clone().for_each(|id| _ = makers[id].get_or_insert(index));
        }
        for (id, node) in (0usize..).map(Id::from).zip(graph.egraph.nodes()) {
            origins.entry(normal_form(graph, *node)).or_insert(id);
        }
        Provenance { graph, origins, makers }
    }

    /// The application that added a node, unless it was imported.
    pub fn maker(&self, node: ENode) -> Option<usize> {
        self.makers[usize::from(*self.origins.get(&normal_form(self.graph, node))?)]
    }
}

fn normal_form(graph: &Graph, node: ENode) -> ENode {
    let node = node.map_children(|id| graph.egraph.find(id));
    node.commuted().map_or(node, |other| node.min(other))
}
