//! The facts of a DAG's values wherever some hypotheses are true.

use smallvec::SmallVec;

use crate::ir::{Dag, Facts, Node, Op, Type, Value};

/// How many times facts are carried back from the hypotheses and forward again.
const SWEEPS: usize = 2;

/// The facts of each node, of which only the `live` ones are worked out. If the hypotheses cannot
/// all hold, the facts are arbitrary.
pub fn given(dag: &Dag, live: &[bool], hypotheses: &[Value]) -> Vec<Facts> {
    let mut facts: Vec<Facts> = dag.iter().map(|(_, node)| Facts::unknown(node.ty)).collect();
    let premises = dag.reachable(hypotheses.iter().copied());
    let of_operands = |facts: &[Facts], node: &Node| -> SmallVec<[(Type, Facts); 3]> {
        node.operands().iter().map(|&each| (dag[each].ty, facts[each.index()])).collect()
    };
    let forward = |facts: &mut [Facts], among: &[bool]| {
        for (value, node) in dag.iter().filter(|(value, _)| among[value.index()]) {
            let computed = match node.op {
                Op::Const => Facts::constant(node.ty, node.payload),
                op => Facts::of(op, node.ty, &of_operands(facts, node)),
            };
            facts[value.index()] = facts[value.index()].meet(computed, node.ty);
        }
    };
    hypotheses.iter().for_each(|each| facts[each.index()] = Facts::constant(Type::BOOL, 1));
    for _ in 0..SWEEPS {
        forward(&mut facts, &premises);
        for (value, node) in dag.iter().rev().filter(|(value, _)| premises[value.index()]) {
            let learnt = Facts::of_operands(
                node.op,
                node.ty,
                facts[value.index()],
                &of_operands(&facts, node),
            );
            for (&operand, learnt) in node.operands().iter().zip(learnt) {
                facts[operand.index()] = facts[operand.index()].meet(learnt, dag[operand].ty);
            }
        }
    }
    forward(&mut facts, live);
    facts
}
