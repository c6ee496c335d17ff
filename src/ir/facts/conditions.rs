//! Facts as hypotheses for the prover.

use super::Facts;
use crate::ir::{Dag, Op, Value, mask};

impl Facts {
    /// What they say of `value`, as conditions.
    pub fn conditions(self, dag: &mut Dag, value: Value) -> Vec<Value> {
        let ty = dag[value].ty;
        let unknown = Facts::unknown(ty);
        let ((least, most), (lowest, highest)) = (self.unsigned_bounds(ty), self.signed_bounds(ty));
        let mut conditions = Vec::new();
        let mut between = |op, least: u128, most: u128| {
            let [least, most] = [least, most].map(|bound| dag.splat(ty, bound));
            conditions.extend([dag.op(op, &[least, value]), dag.op(op, &[value, most])]);
        };
        if (least, most) != unknown.unsigned_bounds(ty) {
            between(Op::Ule, least, most);
        }
        if (lowest, highest) != unknown.signed_bounds(ty) {
            between(Op::Sle, lowest as u128, highest as u128);
        }
        let ones = self.known_ones(ty);
        let fixed = (!self.maybe_ones(ty) | ones) & mask(ty.bits());
        if fixed != 0 {
            let [fixed, ones] = [fixed, ones].map(|bits| dag.splat(ty, bits));
            let masked = dag.op(Op::And, &[value, fixed]);
            conditions.push(dag.op(Op::Eq, &[masked, ones]));
        }
        conditions
    }
}
