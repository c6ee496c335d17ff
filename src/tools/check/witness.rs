//! A counterexample in terms of a function's parameters and registers.

use std::fmt;

use serde::Serialize;

use crate::ir::Function;
use crate::machine::target::Machine;
use crate::machine::verify::show_bits;
use crate::optimize::region::{Region, RegionInput};
use crate::solve::prove::{Claim, Counterexample};

/// Inputs on which the assembly is wrong. Values are in hexadecimal.
#[derive(Debug, Serialize)]
pub struct Witness {
    inputs: Vec<WitnessInput>,
    /// Which part of the result differs, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<String>,
    expected: String,
    got: String,
}

/// All that a register holds on entry, with any garbage above its parameter.
#[derive(Debug, Serialize)]
struct WitnessInput {
    parameter: String,
    register: String,
    value: String,
}

impl Witness {
    /// The claim's first inputs must be the region's.
    pub fn new(
        machine: &Machine,
        function: &Function,
        region: &Region,
        claim: &Claim,
        found: &Counterexample,
    ) -> Witness {
        let argument = |RegionInput { placement, origin, .. }: &RegionInput| {
            let (node, mut register) = (region.dag[placement.value], String::new());
            let bank = &machine.table().bank(placement.bank).name;
            machine.family().write_register(&mut register, bank, placement.register?, node.ty, "");
            let value = show_bits(node.ty, found.inputs[node.payload as usize]);
            Some(WitnessInput { parameter: function.names.get(origin)?.clone(), register, value })
        };
        let is_vector = claim.dag[claim.pairs[found.pair].expected].ty.is_vector();
        let piece = (claim.pairs.len() > 1).then(|| format!("piece {}", found.pair));
        let part: Vec<_> =
            piece.into_iter().chain(is_vector.then(|| format!("lane {}", found.lane))).collect();
        Witness {
            inputs: region.inputs.iter().filter_map(argument).collect(),
            part: (!part.is_empty()).then(|| part.join(", ")),
            expected: format!("{:#x}", found.expected),
            got: format!("{:#x}", found.got),
        }
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, WitnessInput { parameter, register, value }) in self.inputs.iter().enumerate() {
            let opening = if index == 0 { "with " } else { "" };
            write!(f, "{opening}{parameter} = {value} in {register}, ")?;
        }
        write!(f, "expected {} and got {}", self.expected, self.got)?;
        self.part.iter().try_for_each(|part| write!(f, " in {part}"))
    }
}
