//! A counterexample in terms of a function's parameters and registers.

use std::fmt;

use serde::Serialize;

use crate::ir::{Function, Type};
use crate::machine::target::Machine;
use crate::machine::verify::show_bits;
use crate::optimize::region::{Region, RegionInput};
use crate::solve::prove::{Claim, Counterexample};

/// Inputs on which the second side is wrong. Values are in hexadecimal.
#[derive(Debug, Serialize)]
pub struct Witness {
    inputs: Vec<WitnessInput>,
    /// Which part of the result differs, if it has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<String>,
    expected: String,
    got: String,
}

/// A value of the IR, or all that its register holds on entry, with any garbage above it.
#[derive(Debug, Serialize)]
struct WitnessInput {
    parameter: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    register: Option<String>,
    value: String,
}

/// A value's name, type and bits, and a bit for each of its lanes that is poison.
pub type NamedValue = (String, Type, u128, u128);

impl WitnessInput {
    fn of((parameter, ty, bits, poison): NamedValue) -> WitnessInput {
        let lane = |at| show_lane((poison >> at & 1 == 0).then(|| ty.lane(bits, at)));
        let lanes = (0..ty.lanes()).map(lane).collect::<Vec<_>>().join(", ");
        let value = if ty.is_vector() { format!("<{lanes}>") } else { lanes };
        WitnessInput { parameter, register: None, value }
    }
}

fn show_lane(bits: Option<u128>) -> String {
    bits.map_or("poison".into(), |bits| format!("{bits:#x}"))
}

impl Witness {
    /// For IR that gives another lane, or poison if it `got` none.
    pub fn of_values(
        inputs: Vec<NamedValue>,
        parts: &[String],
        expected: u128,
        got: Option<u128>,
    ) -> Witness {
        Witness {
            inputs: inputs.into_iter().map(WitnessInput::of).collect(),
            part: (!parts.is_empty()).then(|| parts.join(", ")),
            expected: show_lane(Some(expected)),
            got: show_lane(got),
        }
    }

    pub fn of_undefined_behaviour(inputs: Vec<NamedValue>, place: String) -> Witness {
        let (expected, got) = ("defined behaviour".into(), "undefined behaviour".into());
        Witness { expected, got, ..Witness::of_values(inputs, &[place], 0, None) }
    }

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
            Some(WitnessInput {
                parameter: function.names.get(origin)?.clone(),
                register: Some(register),
                value,
            })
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
            write!(f, "{opening}{parameter} = {value}")?;
            register.iter().try_for_each(|register| write!(f, " in {register}"))?;
            write!(f, ", ")?;
        }
        write!(f, "expected {} and got {}", self.expected, self.got)?;
        self.part.iter().try_for_each(|part| write!(f, " in {part}"))
    }
}
