//! The facts of a DAG's values wherever some hypotheses are true.

use crate::ir::{Dag, DagFacts, Facts, Type, Value};

/// How many times facts are carried back from the hypotheses and forward again.
const SWEEPS: usize = 2;

/// The facts of each node, of which only the `live` ones are worked out. If the hypotheses cannot
/// all hold, the facts are arbitrary.
pub fn given(dag: &Dag, live: &[bool], hypotheses: &[Value]) -> Vec<Facts> {
    let truths = hypotheses.iter().map(|&each| (each, Facts::constant(Type::BOOL, 1)));
    let mut facts = DagFacts::new(dag, truths);
    let premises = dag.reachable(hypotheses.iter().copied());
    for _ in 0..SWEEPS {
        facts.forward(|value, _| premises[value.index()]);
        facts.backward(premises.clone(), |_| true);
    }
    facts.forward(|value, _| live[value.index()]);
    facts.into_vec()
}
