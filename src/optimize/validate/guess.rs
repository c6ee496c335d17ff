//! Finds which of the source's addresses one of the code's is likely to be, by running both on some
//! inputs. Nothing rests on a guess until it is proved.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::address::Address;
use super::encode::ReplayedAccess;
use super::memory::Footprint;
use crate::ir::{Dag, Op, Value, evaluate, mask};

const SAMPLES: usize = 32;

/// The values of a DAG's nodes on each sample, as far as the DAG had grown when it was last asked.
#[derive(Default)]
pub struct Simulation {
    values: Vec<[u128; SAMPLES]>,
}

impl Simulation {
    /// The address of `extent`, with the base of one of the `accesses`, that is right on the most
    /// samples. Those on which `gate` holds count for more.
    pub fn guess(
        &mut self,
        dag: &Dag,
        accesses: &[ReplayedAccess],
        extent: Footprint,
        gate: Value,
    ) -> Option<Address> {
        self.extend(dag);
        let mut votes: BTreeMap<(Value, i64), [u128; SAMPLES]> = BTreeMap::new();
        for sample in 0..SAMPLES {
            let of = |value: Value| self.values[value.index()][sample];
            for access in accesses {
                let base = access.extent.address.base;
                let distance = of(extent.address.base).wrapping_sub(of(base)) as i64;
                let address = Address { base, ..extent.address }.plus(distance);
                if access.extent.overlaps(Footprint { address, ..extent }) {
                    let weight = 1 + SAMPLES as u128 * (of(gate) & of(access.gate));
                    let vote = &mut votes.entry((base, address.offset)).or_default()[sample];
                    *vote = weight.max(*vote);
                }
            }
        }
        let ((base, offset), _) = votes.into_iter().max_by_key(|it| it.1.iter().sum::<u128>())?;
        Some(Address { base, offset })
    }

    fn extend(&mut self, dag: &Dag) {
        for (value, node) in dag.since(self.values.len()) {
            let mut rng = Rng::with_seed(value.index() as u64);
            let on = |sample: usize| match node.op {
                // Small numbers keep most flags' promises, and take both ways of most branches.
                Op::Input => node.ty.pack(|_| rng.u128(..) & mask([1, 3, 6, 14, 128][sample % 5])),
                Op::Const | Op::Poison | Op::Undef => node.payload,
                op => {
                    let at = |position: usize| {
                        let operand = node.operands().get(position);
                        operand.map_or(0, |it| self.values[it.index()][sample])
                    };
                    evaluate(op, node.ty, dag[node.operands()[0]].ty, [0, 1, 2].map(at))
                }
            };
            self.values.push(std::array::from_fn(on));
        }
    }
}
