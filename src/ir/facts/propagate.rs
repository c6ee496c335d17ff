//! Carries facts through a DAG: forwards from operands to results, and backwards from assumptions.
//!
//! For example, stating that `ult (add x 1) 10` is true and going backwards gives `x` the range -1
//! to 8. Going forwards again passes that range on to the other users of `x`.

use smallvec::SmallVec;

use super::Facts;
use crate::ir::{Dag, Op, Type, Value};

/// The facts of every value of a DAG. They are sound as long as all that was stated holds.
pub struct DagFacts<'a> {
    dag: &'a Dag,
    facts: Vec<Facts>,
}

impl<'a> DagFacts<'a> {
    /// Only the `stated` facts, before any is propagated.
    pub fn new(dag: &'a Dag, stated: impl IntoIterator<Item = (Value, Facts)>) -> Self {
        let mut facts: Vec<Facts> = dag.iter().map(|(_, node)| Facts::unknown(node.ty)).collect();
        for (value, more) in stated {
            facts[value.index()] = facts[value.index()].meet(more, dag[value].ty);
        }
        DagFacts { dag, facts }
    }

    /// Adds what follows from its operands to each value that `is_wanted`, which is shown their
    /// facts.
    pub fn forward(&mut self, is_wanted: impl Fn(Value, &[(Type, Facts)]) -> bool) {
        for (value, node) in self.dag.iter() {
            let operands = self.of_operands(value);
            let derived = match node.op {
                Op::Input | Op::Poison | Op::Undef => continue,
                _ if !is_wanted(value, &operands) => continue,
                Op::Const => Facts::constant(node.ty, node.payload),
                Op::PoisonUnless => operands[1].1,
                op => Facts::of(op, node.ty, &operands),
            };
            self.facts[value.index()] = derived.meet(self.facts[value.index()], node.ty);
        }
    }

    /// Adds what follows from each value that `is_pending` to its operands, last value first. An
    /// operand that gains a fact becomes pending. Nothing is learnt through a value unless its
    /// operator `is_total` there, which rules out a shift that the target may refine.
    pub fn backward(&mut self, mut is_pending: Vec<bool>, is_total: impl Fn(Value) -> bool) {
        for (value, node) in self.dag.iter().rev() {
            if !is_pending[value.index()] || node.operands().is_empty() || !is_total(value) {
                continue;
            }
            let result = self.facts[value.index()];
            let implied = Facts::of_operands(node.op, node.ty, result, &self.of_operands(value));
            for (&operand, implied) in node.operands().iter().zip(implied) {
                let known = &mut self.facts[operand.index()];
                let both = known.meet(implied, self.dag[operand].ty);
                is_pending[operand.index()] |= both != *known;
                *known = both;
            }
        }
    }

    /// The facts, by the values' indexes.
    pub fn into_vec(self) -> Vec<Facts> {
        self.facts
    }

    fn of_operands(&self, value: Value) -> SmallVec<[(Type, Facts); 3]> {
        let operands = self.dag[value].operands().iter();
        operands.map(|&each| (self.dag[each].ty, self.facts[each.index()])).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assumption_reaches_the_other_users_of_its_operand() {
        let (mut dag, ty) = (Dag::default(), Type::int(8));
        let (x, one, ten) = (dag.input(ty), dag.constant(ty, 1), dag.constant(ty, 10));
        let next = dag.op(Op::Add, &[x, one]);
        let (is_small, later) = (dag.op(Op::Ult, &[next, ten]), dag.op(Op::Add, &[x, ten]));
        let bounds = |is_total: bool| {
            let mut facts = DagFacts::new(&dag, [(is_small, Facts::constant(Type::BOOL, 1))]);
            facts.forward(|_, _| true);
            facts.backward(dag.iter().map(|(each, _)| each == is_small).collect(), |_| is_total);
            facts.forward(|_, _| true);
            facts.into_vec()[later.index()].unsigned_bounds(ty)
        };
        assert_eq!((bounds(true), bounds(false)), ((9, 18), (0, 255)));
    }
}
