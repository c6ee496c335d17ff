//! Loads and stores as placements in a bank of memory.

use rustc_hash::FxHashMap;

use super::interface::{Placement, Region, RegionInput, RegionOutput};
use super::pieces::{assemble, extract};
use crate::ir::{Dag, Node, Op, Type, Value, mask};
use crate::machine::table::BankId;
use crate::machine::target::Machine;

/// Some bytes of memory, as they are in one stage.
#[derive(Clone, Copy)]
pub struct Location {
    pub bank: BankId,
    pub address: Value,
    pub stage: usize,
}

/// The types in which a value of type `ty` is loaded and stored, lowest address first.
pub fn transfers(machine: &Machine, ty: Type) -> Vec<Type> {
    let is_whole = ty.bits() >= 8 && ty.size().is_power_of_two() && machine.processor().has_vectors;
    let is_held = |bank| machine.table().bank(bank).is_dense(ty);
    if is_whole && ty.is_vector() && machine.default_bank(ty, false, false).is_some_and(is_held) {
        return vec![ty];
    }
    if !ty.lanes().is_power_of_two() && matches!(ty.bits(), 8 | 16 | 32) {
        return vec![ty.element(); ty.lanes() as usize];
    }
    let (mut left, mut types) = (ty.size().next_multiple_of(8), Vec::new());
    while left > 0 {
        left -= types.push_mut(Type::int(1 << left.min(64).ilog2())).size();
    }
    types
}

/// An address as a base and a constant offset.
pub fn base_and_offset(dag: &Dag, mut address: Value) -> (Value, u128) {
    let mut offset = 0u128;
    while let (Op::Add, &[base, added]) = (dag[address].op, dag[address].operands())
        && let Some(added) = dag.as_constant(added)
    {
        (address, offset) = (base, offset.wrapping_add(added));
    }
    (address, offset & mask(dag[address].ty.bits()))
}

impl Location {
    pub fn plus(self, dag: &mut Dag, bytes: u32) -> Location {
        let (base, offset) = base_and_offset(dag, self.address);
        let offset = dag.constant(dag[base].ty, offset + u128::from(bytes));
        let address = if bytes == 0 { self.address } else { dag.op(Op::Add, &[base, offset]) };
        Location { address, ..self }
    }

    pub fn holding(self, value: Value) -> Placement {
        Placement { address: Some(self.address), ..Placement::new(value, self.bank, self.stage) }
    }
}

impl Region {
    /// A new value of type `ty` that is in memory, and stands for the function's `origin`.
    pub fn load(&mut self, machine: &Machine, mut at: Location, ty: Type, origin: Value) -> Value {
        let mut parts = Vec::new();
        for part in transfers(machine, ty) {
            let placement = at.holding(*parts.push_mut(self.dag.input(part)));
            self.inputs.push(RegionInput { placement, origin, name: String::new() });
            at = at.plus(&mut self.dag, part.size() / 8);
        }
        let dag = &mut self.dag;
        if parts.iter().all(|&part| dag[part].ty == dag[parts[0]].ty) {
            return assemble(dag, &parts, ty);
        }
        let (mut whole, mut below) = (dag.constant(Type::int(ty.size()), 0), 0);
        for part in parts {
            let (wide, by) =
                (dag.resize(part, ty.size(), Op::ZExt), dag.constant(dag[whole].ty, below));
            let placed = dag.op(Op::Shl, &[wide, by]);
            (whole, below) =
                (dag.op(Op::Or, &[whole, placed]), below + u128::from(dag[part].ty.size()));
        }
        dag.bitcast(whole, ty)
    }

    /// Stores `value`, a part in each stage from that of `at` on, and returns how many that takes.
    pub fn store(
        &mut self,
        machine: &Machine,
        mut at: Location,
        value: Value,
        origin: Value,
    ) -> usize {
        let (ty, mut below) = (self.dag[value].ty, 0);
        let types = transfers(machine, ty);
        for (index, &part) in (0..).zip(&types) {
            let dag = &mut self.dag;
            let value = if part.size() == ty.size() {
                dag.bitcast(value, part)
            } else if part == ty.element() {
                extract(dag, value, index)
            } else {
                let bits = dag.bitcast(value, Type::int(ty.size()));
                let by = dag.constant(dag[bits].ty, below);
                let shifted = if below == 0 { bits } else { dag.op(Op::LShr, &[bits, by]) };
                dag.resize(shifted, part.size(), Op::ZExt)
            };
            self.outputs.push(RegionOutput { value, parts: vec![at.holding(value)], origin });
            at = Location { stage: at.stage + 1, ..at.plus(&mut self.dag, part.size() / 8) };
            below += u128::from(part.size());
        }
        types.len()
    }
}

/// The values whose low bytes are some of those of a load, which a narrower load could give.
#[derive(Default)]
pub struct LoadSlices(FxHashMap<Value, Slice>);

#[derive(Clone, Copy)]
struct Slice {
    at: Location,
    bytes: u32,
    origin: Value,
}

impl LoadSlices {
    /// Notes the loads among the region's inputs from `first` on.
    pub fn add_loads(&mut self, region: &Region, first: usize) {
        for &RegionInput { placement, origin, .. } in &region.inputs[first..] {
            let Placement { value, bank, stage, address: Some(address), .. } = placement else {
                continue;
            };
            let (at, bytes) = (Location { bank, address, stage }, region.dag[value].ty.size() / 8);
            self.0.insert(value, Slice { at, bytes, origin });
        }
    }

    /// Lets each lane of a loaded vector be loaded by itself.
    pub fn add_lanes(&mut self, region: &mut Region, vector: Value) {
        let ty = region.dag[vector].ty;
        for lane in (0..ty.lanes()).filter(|_| ty.is_vector()) {
            let index = region.dag.constant(Type::int(8), lane.into());
            self.add(region, Node::new(Op::Extract, ty.element(), &[vector, index]));
        }
    }

    /// Adds `node` to the region. If it is in memory as it stands, or is an extension of what is,
    /// the region gets an input that says so.
    pub fn add(&mut self, region: &mut Region, node: Node) -> Value {
        let value =
            if node.op == Op::Freeze { region.dag.push(node) } else { region.dag.add(node) };
        let Some((&source, &slice)) =
            node.operands().first().and_then(|it| self.0.get_key_value(it))
        else {
            return value;
        };
        let (from, is_scalar) = (region.dag[source].ty, !node.ty.is_vector());
        let constant = node.operands().get(1).and_then(|&it| region.dag.as_constant(it));
        let skipped = match (node.op, constant.and_then(|it| u32::try_from(it).ok())) {
            (Op::Bitcast | Op::Lo, _) => 0,
            (Op::Trunc, _) if is_scalar => 0,
            (Op::Hi, _) => from.size() / 2,
            (Op::Extract, Some(lane)) if lane < from.lanes() => lane * from.bits(),
            (Op::LShr | Op::AShr, Some(by)) if is_scalar => by,
            (Op::And, Some(bits @ (0xff | 0xffff | 0xffff_ffff))) if is_scalar => {
                return self.extended(region, source, bits.count_ones(), Op::ZExt).unwrap_or(value);
            }
            _ => return value,
        };
        if !skipped.is_multiple_of(8) || skipped / 8 >= slice.bytes {
            return value;
        }
        let at = slice.at.plus(&mut region.dag, skipped / 8);
        let bytes = (slice.bytes - skipped / 8).min(node.ty.size() / 8);
        let is_new = self.0.insert(value, Slice { at, bytes, ..slice }).is_none();
        if is_new && 8 * bytes == node.ty.size() && node.ty.bits() >= 8 {
            let placement = at.holding(value);
            region.inputs.push(RegionInput {
                placement,
                origin: slice.origin,
                name: String::new(),
            });
        }
        if matches!(node.op, Op::LShr | Op::AShr) && skipped + 8 * bytes == from.size() {
            let extension = if node.op == Op::LShr { Op::ZExt } else { Op::SExt };
            return self.extended(region, value, 8 * bytes, extension).unwrap_or(value);
        }
        value
    }

    /// The low `bits` of a slice, extended again.
    fn extended(&mut self, region: &mut Region, value: Value, bits: u32, op: Op) -> Option<Value> {
        let (ty, slice) = (region.dag[value].ty, self.0[&value]);
        (bits.is_power_of_two() && bits < ty.bits() && bits <= 8 * slice.bytes).then_some(())?;
        let low = self.add(region, Node::new(Op::Trunc, Type::int(bits), &[value]));
        let extended = region.dag.typed(op, ty, &[low]);
        self.0.insert(extended, Slice { bytes: bits / 8, ..slice });
        Some(extended)
    }
}
