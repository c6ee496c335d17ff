//! A straight-line function as one region, whose inputs and outputs are in the registers of its
//! calling convention.

use rustc_hash::FxHashMap;

use super::cone::copy_cone;
use super::interface::{Placement, Region, RegionInput, RegionOutput};
use super::memory::Location;
use super::pieces::{assemble, disassemble};
use crate::ir::{Extension, Facts, Flags, Function, MemoryOrder, Node, Op, Type, Value, mask};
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
    let parameters = region.parameters(machine, function, &layout, assume_noundef);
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
        region.result(machine, slot, copies[&passed.value], passed.value, 0);
    }
    Ok((region, layout))
}

impl Region {
    /// Makes inputs of a function's parameters, and gives the region's value for each.
    pub(super) fn parameters(
        &mut self,
        machine: &Machine,
        function: &Function,
        layout: &Layout,
        assume_noundef: bool,
    ) -> FxHashMap<Value, Value> {
        let (mut parameters, mut stack) = (FxHashMap::default(), None);
        let all = function.signature.iter().flat_map(|signature| &signature.parameters);
        for (passed, slot) in all.zip(&layout.parameters) {
            let source = &function.dag[passed.value];
            let flags = if assume_noundef { Flags::NOUNDEF } else { source.flags };
            let value = if slot.stack.is_empty() {
                self.parameter(machine, passed.value, source.ty, slot, flags)
            } else {
                let stack = *stack.get_or_insert_with(|| self.stack(machine, layout, passed.value));
                self.stack_parameter(machine, passed.value, source.ty, slot, stack)
            };
            if let Some((least, most)) = function.inputs[source.payload as usize].range {
                self.known.push((value, Facts::range(source.ty, least, most)));
            }
            parameters.insert(passed.value, value);
        }
        parameters
    }

    /// Makes an output of a result, which `stage` returns.
    pub(super) fn result(
        &mut self,
        machine: &Machine,
        slot: &ArgumentLocation,
        mut value: Value,
        origin: Value,
        stage: usize,
    ) {
        let bank = machine.table().bank_named(slot.bank).expect("conventions name real banks");
        let mut piece = slot.piece;
        if let Some((how, bits)) = slot.extension {
            let op = if how == Extension::Zero { Op::ZExt } else { Op::SExt };
            value = self.dag.resize(value, bits, op);
            piece = Type::int(bits / slot.registers.len() as u32);
        }
        let parts = disassemble(&mut self.dag, value, piece).into_iter().zip(&slot.registers);
        let parts = parts.map(|(value, &at)| Placement {
            register: Some(at),
            ..Placement::new(value, bank, stage)
        });
        self.outputs.push(RegionOutput { value, parts: parts.collect(), origin });
    }

    /// Makes an input of the stack pointer, and gives the memory that it points to.
    fn stack(&mut self, machine: &Machine, layout: &Layout, origin: Value) -> Location {
        let (table, address) =
            (machine.table(), self.dag.input(Type::int(machine.family().pointer_bits(0))));
        let (bank, number) =
            layout.stack_pointer.expect("a convention with a stack says where it is");
        let bank = table.bank_named(bank).expect("conventions name real banks");
        let placement = Placement { register: Some(number), ..Placement::new(address, bank, 0) };
        self.inputs.push(RegionInput { placement, origin, name: String::new() });
        let bank = table.memory_bank(0, MemoryOrder::Plain).expect("a stack is in memory");
        Location { bank, address, stage: 0 }
    }

    fn stack_parameter(
        &mut self,
        machine: &Machine,
        origin: Value,
        ty: Type,
        slot: &ArgumentLocation,
        stack: Location,
    ) -> Value {
        let bank = machine.table().bank_named(slot.bank).expect("conventions name real banks");
        let held = match machine.table().bank(bank).container(slot.piece) {
            Some(container) if slot.piece.is_vector() => container,
            _ => Type::int(slot.piece.bits().next_power_of_two().max(8)),
        };
        let part = |&offset: &u32| {
            let at = stack.plus(&mut self.dag, offset);
            let loaded = self.load(machine, at, held, origin);
            self.dag.resize(loaded, slot.piece.bits(), Op::ZExt)
        };
        let parts: Vec<Value> = slot.stack.iter().map(part).collect();
        assemble(&mut self.dag, &parts, ty)
    }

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
