//! A counterexample in terms of a function's parameters, registers and memory.

use std::fmt;

use serde::Serialize;

use super::statements::AsmStatement;
use crate::ir::{Function, Type, Value};
use crate::machine::target::Machine;
use crate::machine::verify::show_bits;
use crate::optimize::region::{Region, RegionInput};
use crate::optimize::validate::{ArgumentPiece, ArgumentPlace, Encoded, LeafRequirement};
use crate::solve::prove::{Claim, Counterexample};

/// Inputs on which the second side is wrong. Values are in hexadecimal.
#[derive(Debug, Serialize)]
pub struct Witness {
    inputs: Vec<WitnessInput>,
    /// What is loaded on these inputs, as it is on entry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    memory: Vec<WitnessBytes>,
    /// Which part of the result differs, if it has several, or what else does.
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

/// Some bytes, as one little-endian number.
#[derive(Debug, PartialEq, Serialize)]
struct WitnessBytes {
    address: String,
    bytes: u32,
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
            memory: Vec::new(),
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
        let ty = claim.dag[claim.pairs[found.pair].expected].ty;
        let part = result_parts(claim.pairs.len(), found.pair, ty, found);
        Witness {
            inputs: region.inputs.iter().filter_map(argument).collect(),
            ..Witness::of_values(Vec::new(), &part, found.expected, Some(found.got))
        }
    }

    /// For code with memory or branches. `statement` is that of the requirement which fails.
    pub fn of_leaf(
        machine: &Machine,
        function: &Function,
        encoded: &Encoded,
        found: &Counterexample,
        statement: Option<&AsmStatement>,
    ) -> Witness {
        let (dag, pair) = (&encoded.claim.dag, encoded.claim.pairs[found.pair]);
        let bits = dag.evaluate(&found.inputs);
        let show = |value: Value| format!("{:#x}", bits[value.index()]);
        let argument = |&ArgumentPiece { origin, place, content }: &ArgumentPiece| {
            let (ty, mut register) = (dag[content].ty, String::new());
            match place {
                ArgumentPlace::Register(it) => {
                    let bank = &machine.table().bank(it.bank).name;
                    machine.family().write_register(&mut register, bank, it.first() as u16, ty, "");
                }
                ArgumentPlace::Stack(offset) => register = format!("stack+{offset}"),
            }
            let (parameter, value) =
                (function.names.get(&origin)?.clone(), show_bits(ty, bits[content.index()]));
            Some(WitnessInput { parameter, register: Some(register), value })
        };
        let mut witness = Witness::of_values(Vec::new(), &[], found.expected, Some(found.got));
        witness.inputs = encoded.arguments.iter().filter_map(argument).collect();
        for load in encoded.loads.iter().filter(|load| bits[load.runs.index()] == 1) {
            let bytes = dag[load.content].ty.size() / 8;
            let held =
                WitnessBytes { address: show(load.address), bytes, value: show(load.content) };
            if !witness.memory.contains(&held) {
                witness.memory.push(held);
            }
        }
        let (ty, line) = (dag[pair.expected].ty, statement.map(ToString::to_string));
        let mut instead = |expected: &str, got: &str| {
            (witness.expected, witness.got) = (expected.to_owned(), got.to_owned());
            line.clone()
        };
        witness.part = match encoded.requirements[found.pair] {
            LeafRequirement::Result { piece } => {
                let is_result =
                    |it: &&LeafRequirement| matches!(it, LeafRequirement::Result { .. });
                let parts = result_parts(
                    encoded.requirements.iter().filter(is_result).count(),
                    piece,
                    ty,
                    found,
                );
                (!parts.is_empty()).then(|| parts.join(", "))
            }
            LeafRequirement::Memory(address) => {
                Some(format!("the i{} at {}", ty.size(), show(address)))
            }
            LeafRequirement::Observed { position, aspect } => {
                Some(format!("the {aspect} of volatile or atomic access {}", position + 1))
            }
            LeafRequirement::Restored(_) => {
                line.map(|it| format!("the caller's register that {it} overwrites"))
            }
            LeafRequirement::Allowed(_, address) => {
                instead(&format!("no such access to {}", show(address)), "one")
            }
            LeafRequirement::InFrame(_) | LeafRequirement::InObject(_) => {
                instead("an access in bounds", "one outside")
            }
            LeafRequirement::StackPointer(_) => {
                instead("an aligned stack pointer in the frame", "another")
            }
            LeafRequirement::Signed(_) => {
                instead("the return address and stack pointer of the call", "others")
            }
            LeafRequirement::Lands(_) | LeafRequirement::Unreached(_) => {
                instead("a return", "a fault")
            }
            LeafRequirement::Lemma => None,
        };
        witness
    }
}

/// Which of `count` pieces differs and which lane, as far as there are several.
fn result_parts(count: usize, piece: usize, ty: Type, found: &Counterexample) -> Vec<String> {
    let piece = (count > 1).then(|| format!("piece {piece}"));
    piece.into_iter().chain(ty.is_vector().then(|| format!("lane {}", found.lane))).collect()
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, WitnessInput { parameter, register, value }) in self.inputs.iter().enumerate() {
            let opening = if index == 0 { "with " } else { "" };
            write!(f, "{opening}{parameter} = {value}")?;
            register.iter().try_for_each(|register| write!(f, " in {register}"))?;
            write!(f, ", ")?;
        }
        for WitnessBytes { address, bytes, value } in &self.memory {
            write!(f, "i{} {value} at {address}, ", 8 * bytes)?;
        }
        write!(f, "expected {} and got {}", self.expected, self.got)?;
        self.part.iter().try_for_each(|part| write!(f, " in {part}"))
    }
}
