//! Which rule added each node of an e-graph, and in which round.

use egg::{Id, Language};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::credit::CONSTANT_FOLDING;
use super::study::Study;
use crate::ir::Op;
use crate::optimize::egraph::{ENode, Graph, RuleId};

/// Where a node came from. An e-node of the input has only its round, and an instruction neither.
#[derive(Default, Serialize)]
pub struct NodeOrigin {
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u32>,
}

pub struct Provenance<'a> {
    study: &'a Study<'a>,
    /// The oldest id of each node, by its final form.
    oldest: FxHashMap<ENode, Id>,
    /// The rule that added each id, and the round.
    makers: Vec<Option<(RuleId, u32)>>,
}

impl<'a> Provenance<'a> {
    pub fn new(study: &'a Study<'a>) -> Self {
        let graph = study.graph;
        let (mut makers, mut oldest) = (vec![None; graph.size()], FxHashMap::default());
        let applied = graph.history.iter().map(|each| (each.rule, each.round, &each.added));
        let others = graph.byproducts.iter().map(|each| (each.rule, each.round, &each.added));
        for (rule, round, added) in applied.chain(others) {
            // A last round that unites nothing is not counted.
            let maker = (rule, round.min(graph.round));
            added.clone().for_each(|id| _ = makers[id].get_or_insert(maker));
        }
        for (id, node) in (0usize..).map(Id::from).zip(graph.egraph.nodes()) {
            oldest.entry(normal_form(graph, *node)).or_insert(id);
        }
        Provenance { study, oldest, makers }
    }

    /// `node` is a member of one of the e-graph's classes.
    pub fn origin(&self, node: ENode) -> NodeOrigin {
        let id = usize::from(self.oldest[&normal_form(self.study.graph, node)]);
        let (rule, round) = match self.makers[id] {
            Some((rule, round)) => (Some(self.study.optimizer.rule(rule).name), round),
            None if id < self.study.saturated.imported.log.size => (None, 0),
            // The analyses add constants during the rebuild that follows some rules.
            None => {
                debug_assert!(node.op == Op::Const, "only a rule adds an operation");
                let before = self.makers[..id].iter().flatten().next_back();
                (Some(CONSTANT_FOLDING), before.map_or(0, |&(_, round)| round))
            }
        };
        NodeOrigin { rule: rule.map(str::to_owned), round: Some(round) }
    }
}

fn normal_form(graph: &Graph, node: ENode) -> ENode {
    let node = node.map_children(|id| graph.egraph.find(id));
    node.commuted().map_or(node, |other| node.min(other))
}
