//! A straight-line function as one region, whose inputs and outputs are in the registers of its
//! calling convention.

use rustc_hash::FxHashMap;

use super::cone::copy_cone;
use super::interface::{Placement, Region, RegionInput, RegionOutput};
use super::pieces::{assemble, disassemble};
use crate::ir::{Extension, Facts, Flags, Function, Node, Op, Type, Value, mask};
use crate::machine::target::{ArgumentLocation, Declined, Layout, Machine};

/// The region and its layout, or why the function cannot be compiled whole.
pub fn frame(
    machine: &Machine,
    function: &Function,
    assume_noundef: bool,
) -> Result<(Region, Layout), Declined> {
    let signature = function.signature.as_ref().filter(|_| function.is_straight_line());
    let signature = signature.ok_or(Declined::NotStraightLine)?;
    let layout = machine.layout(function, signature)?;
    if layout.parameters.iter().any(|slot| !slot.stack.is_empty()) {
        return Err(Declined::OnStack);
    }
    let mut region = Region::default();
    let mut parameters = FxHashMap::default();
    for (passed, slot) in signature.parameters.iter().zip(&layout.parameters) {
        let source = &function.dag[passed.value];
        let flags = if assume_noundef { Flags::NOUNDEF } else { source.flags };
        let value = region.parameter(machine, passed.value, source.ty, slot, flags);
        if let Some((least, most)) = function.inputs[source.payload as usize].range {
            region.known.push((value, Facts::range(source.ty, least, most)));
        }
        parameters.insert(passed.value, value);
    }
    let results = signature.results.iter().map(|result| result.value);
    // A parameter that is not passed has no value of which anything could be promised.
    let is_absent =
        |value: &Value| parameters.get(value).is_some_and(|&it| region.dag[it].op == Op::Poison);
    let has_all_parameters = !parameters.keys().any(is_absent);
    let assumptions = function.assumptions.iter().copied().filter(|_| has_all_parameters);
    let mut reads_other_input = false;
    let copies = copy_cone(
        &function.dag,
        results.chain(assumptions.clone()),
        &mut region.dag,
        |value, dag| {
            let Node { op, ty, .. } = function.dag[value];
            parameters.get(&value).copied().or_else(|| {
                reads_other_input |= op == Op::Input;
                (op == Op::Input).then(|| dag.input(ty))
            })
        },
    );
    if reads_other_input {
        return Err(Declined::OtherInput);
    }
    region.assumptions = assumptions.map(|condition| copies[&condition]).collect();
    for (passed, slot) in signature.results.iter().zip(&layout.results) {
        let bank = machine.table().bank_named(slot.bank).expect("conventions name real banks");
        let (mut value, mut piece) = (copies[&passed.value], slot.piece);
        if let Some((how, bits)) = slot.extension {
            let op = if how == Extension::Zero { Op::ZExt } else { Op::SExt };
            value = region.dag.resize(value, bits, op);
            piece = Type::int(bits / slot.registers.len() as u32);
        }
        let parts = disassemble(&mut region.dag, value, piece).into_iter().zip(&slot.registers);
        let parts = parts
            .map(|(value, &at)| Placement { register: Some(at), ..Placement::new(value, bank, 0) });
        region.outputs.push(RegionOutput { value, parts: parts.collect(), origin: passed.value });
    }
    Ok((region, layout))
}

impl Region {
    /// A parameter, as a view of whole registers with whatever garbage they hold.
    fn parameter(
        &mut self,
        machine: &Machine,
        origin: Value,
        ty: Type,
        slot: &ArgumentLocation,
        flags: Flags,
    ) -> Value {
        if slot.registers.is_empty() {
            return self.dag.add(Node::leaf(Op::Poison, ty, 0));
        }
        let id = machine.table().bank_named(slot.bank).expect("conventions name real banks");
        let bank = machine.table().bank(id);
        let container = bank.container(slot.piece).expect("conventions use real registers");
        let mut registers = Vec::new();
        for &number in &slot.registers {
            let value = self.dag.input(container);
            self.dag.flag(value, flags);
            let placement = Placement { register: Some(number), ..Placement::new(value, id, 0) };
            self.inputs.push(RegionInput { placement, origin, name: String::new() });
            self.uniform.extend(bank.is_uniform.then_some(value));
            registers.push(value);
        }
        if let Some((how, bits)) = slot.extension.filter(|(_, bits)| *bits > ty.bits()) {
            // The extension is in the last register.
            let below = container.size() * (registers.len() as u32 - 1);
            let (own, extended) = (ty.bits() - below, Type::int(bits - below));
            let (least, most) = match how {
                Extension::Zero => (0, mask(own)),
                Extension::Sign => (mask(extended.bits()) & !mask(own - 1), mask(own - 1)),
            };
            let last = assemble(&mut self.dag, &registers[registers.len() - 1..], extended);
            self.known.push((last, Facts::range(extended, least, most)));
        }
        let narrowed = |&each: &Value| self.dag.resize(each, slot.piece.bits(), Op::ZExt);
        let parts: Vec<Value> = registers.iter().map(narrowed).collect();
        assemble(&mut self.dag, &parts, ty)
    }
}
