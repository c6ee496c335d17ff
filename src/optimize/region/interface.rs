//! A region, with the places of its inputs and outputs.

use std::sync::Arc;

use super::flow::Flow;
use crate::ir::{Dag, Facts, Value};
use crate::machine::table::BankId;

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub dag: Dag,
    /// What holds on every execution.
    pub known: Vec<(Value, Facts)>,
    /// One-bit values that are true, or else the behaviour is undefined.
    pub assumptions: Vec<Value>,
    /// The inputs of the DAG that all threads share.
    pub uniform: Vec<Value>,
    pub inputs: Vec<RegionInput>,
    pub outputs: Vec<RegionOutput>,
    /// Whether its constants are put in registers less often than it runs.
    pub shares_constants: bool,
    /// If so, a bit for each of its `inputs` that holds as still as a constant.
    pub invariant_inputs: u64,
    /// A bit for each of its `inputs` that other code reads too, so that it takes a copy to overwrite.
    pub lasting_inputs: u64,
    /// The most instructions that code may have and be of use, without the invariant ones.
    pub max_length: Option<u32>,
    pub flow: Arc<Flow>,
}

impl Region {
    /// The addresses of its loads and stores.
    pub fn addresses(&self) -> impl Iterator<Item = Value> {
        let inputs = self.inputs.iter().map(|input| &input.placement);
        inputs.chain(self.outputs.iter().flat_map(|it| &it.parts)).filter_map(|it| it.address)
    }
}

/// Where a live-in or a live-out of one register or pair is: its bank, perhaps its register, and
/// its stage.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub value: Value,
    pub bank: BankId,
    /// The physical register, where a calling convention fixes it.
    pub register: Option<u16>,
    /// How many of the region's boundaries come before it. An output may be computed from the
    /// inputs of its own stage and earlier ones.
    pub stage: usize,
    /// In a bank of memory, where the value is. Such an input is loaded in its own stage by each
    /// instruction that reads it, if any does. Such an output is stored, once, at the end of its
    /// stage, where an output in a bank of branches is branched on.
    pub address: Option<Value>,
}

impl Placement {
    /// In any register of `bank`.
    pub fn new(value: Value, bank: BankId, stage: usize) -> Placement {
        Placement { value, bank, register: None, stage, address: None }
    }

    /// The value, and then its address.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        [self.value].into_iter().chain(self.address)
    }
}

#[derive(Clone, Debug)]
pub struct RegionInput {
    /// Its value is an input of the DAG, or a definition from an earlier block that the region
    /// may either read or fold.
    pub placement: Placement,
    /// The function's value of which it is part.
    pub origin: Value,
    /// What a listing calls it.
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct RegionOutput {
    pub value: Value,
    /// The value's pieces, lowest first.
    pub parts: Vec<Placement>,
    /// The function's value that it stands for.
    pub origin: Value,
}
