//! The memory that only the code has: its frame, its arguments on the stack and its constants.
//!
//! No pointer of the source's leads there. An address counts as private if it is made from the stack
//! pointer or from a constant's label, and must then be shown to stay inside.

use super::address::Address;
use super::encode::{Encoder, Replayed};
use super::execute::STACK_ALIGNMENT;
use super::flow::choose;
use super::interface::ArgumentPlace;
use super::memory::{Footprint, InitialMemory, MemoryView, MemoryWrite};
use super::terms::Taint;
use super::trace::{AccessContext, LeafRequirement, LineFault, Transfer, Unvalidated};
use crate::ir::Value;

/// The arguments on the stack take a multiple of this many bytes, which the callee may overwrite.
const SLOT: u32 = 8;

/// The largest frame, and the largest constant that may be read at an offset that varies.
const MAX_FRAME: i64 = 1 << 24;
const MAX_TABLE: usize = 4096;

/// Its addresses are relative to the stack pointer on entry.
pub struct PrivateMemory {
    stack_pointer: Value,
    /// Where the arguments start.
    origin: Address,
    argument_size: u32,
    initial: InitialMemory,
    writes: Vec<MemoryWrite>,
}

impl PrivateMemory {
    pub fn new(encoder: &mut Encoder) -> PrivateMemory {
        let traces = encoder.traces;
        let origin = encoder.terms.origin();
        let (mut cells, mut argument_size) = (Vec::new(), 0);
        for piece in &traces.arguments.pieces {
            if let ArgumentPlace::Stack(offset) = piece.place {
                let content = encoder.copy(piece.content);
                let bytes = encoder.terms.bytes(content);
                cells.push((Footprint::new(origin.plus(offset), bytes.len), bytes));
                argument_size = (offset + bytes.len).next_multiple_of(SLOT).max(argument_size);
            }
        }
        let stack_pointer = encoder.copy(traces.entry.stack_pointer);
        let initial = InitialMemory { cells, is_consistent: true };
        PrivateMemory { stack_pointer, origin, argument_size, initial, writes: Vec::new() }
    }

    /// Makes the access if it is private, and says whether it is.
    pub fn access(
        &mut self,
        encoder: &mut Encoder,
        side: &Replayed,
        transfer: &Transfer,
        AccessContext { line, stack_pointer, .. }: AccessContext,
    ) -> Result<bool, Unvalidated> {
        let address = encoder.copy(transfer.address);
        let taint = encoder.terms.taint(address);
        if !taint.intersects(Taint::STACK | Taint::OBJECT) {
            return Ok(false);
        } else if taint.contains(Taint::MIXED) {
            return Err(Unvalidated::Line(line, LineFault::UnknownData));
        }
        let address = encoder.terms.address(address);
        if taint.contains(Taint::OBJECT) {
            let loaded = load_constant(encoder, side.gate, transfer, address, line);
            return loaded.map(|()| true).ok_or(Unvalidated::Line(line, LineFault::UnknownData));
        }
        let [before, after] = stack_pointer.map(|value| self.depth(encoder, value, line));
        let (before, after, data) = (before?, after?, encoder.copy(transfer.data));
        let (bytes, yes) = (encoder.terms.bytes(data), encoder.truth(true));
        let extent = Footprint::new(encoder.terms.relative(address, self.stack_pointer), bytes.len);
        let lowest = before.min(after);
        let starts = (i64::from(self.argument_size) - i64::from(bytes.len) - lowest + 1).max(0);
        let fits = encoder.terms.is_within(extent.address, self.origin.plus(lowest), starts as u64);
        encoder.require(LeafRequirement::InFrame(line), side.gate, [yes, fits]);
        let is_aligned = encoder.truth(before.trailing_zeros() >= STACK_ALIGNMENT);
        encoder.require(LeafRequirement::StackPointer(line), side.gate, [yes, is_aligned]);
        if transfer.is_store {
            self.writes.push(MemoryWrite { block: side.paths.current(), extent, data: Some(data) });
        } else {
            let (terms, initial) = (&mut encoder.terms, &mut self.initial);
            let mut view = MemoryView { terms, initial, paths: &side.paths, writes: &self.writes };
            let runs = view.read(extent, Some(bytes));
            let value = encoder.terms.assemble(&runs, encoder.terms.dag[data].ty);
            encoder.bind(transfer.data, value);
        }
        encoder.check_size().map(|()| true)
    }

    pub fn move_stack(
        &mut self,
        encoder: &mut Encoder,
        side: &Replayed,
        line: usize,
        ends: [Value; 2],
    ) -> Result<(), Unvalidated> {
        let [before, after] = ends.map(|value| self.depth(encoder, value, line));
        let (before, after) = (before?, after?);
        let truths = [true, after <= 0].map(|truth| encoder.truth(truth));
        encoder.require(LeafRequirement::StackPointer(line), side.gate, truths);
        // A signal's handler may overwrite whatever is below the stack pointer.
        if after > before {
            let extent = Footprint::new(self.origin.plus(before), (after - before) as u32);
            self.writes.push(MemoryWrite { block: side.paths.current(), extent, data: None });
        }
        Ok(())
    }

    /// How far a value of the stack pointer is above the one on entry.
    fn depth(&self, encoder: &mut Encoder, value: Value, line: usize) -> Result<i64, Unvalidated> {
        let value = encoder.copy(value);
        let address = encoder.terms.address(value);
        let depth = encoder.terms.relative(address, self.stack_pointer).past(self.origin);
        let depth = depth.filter(|depth| (-MAX_FRAME..MAX_FRAME).contains(depth));
        depth.ok_or(Unvalidated::Line(line, LineFault::VariableFrame))
    }
}

/// Gives a load its value, if it is addressed from one constant whose bytes are known.
fn load_constant(
    encoder: &mut Encoder,
    gate: Value,
    transfer: &Transfer,
    address: Address,
    line: usize,
) -> Option<()> {
    let (traces, ty) = (encoder.traces, encoder.traces.dag[transfer.data].ty);
    let (offset, bytes) = traces.entry.objects.iter().find_map(|(start, bytes)| {
        let start = encoder.copy(*start);
        let offset = encoder.terms.relative(address, start);
        let is_number = !encoder.terms.taint(offset.base).intersects(Taint::STACK | Taint::OBJECT);
        (is_number && !transfer.is_store).then_some((offset, bytes))
    })?;
    let (size, terms) = (ty.size() as usize / 8, &mut encoder.terms);
    let origin = terms.origin();
    let word = |start: usize| {
        let own = bytes.get(start..)?.get(..size)?;
        Some(own.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)))
    };
    let value = if let Some(start) = offset.past(origin) {
        terms.dag.constant(ty, word(start.try_into().ok()?)?)
    } else {
        let mut value = terms.dag.constant(ty, word(0).filter(|_| bytes.len() <= MAX_TABLE)?);
        for start in 1..=bytes.len() - size {
            let hits = terms.coincide(offset, origin.plus(start as i64));
            let here = terms.dag.constant(ty, word(start)?);
            value = choose(&mut terms.dag, hits, here, value);
        }
        let fits = terms.is_within(offset, origin, (bytes.len() - size + 1) as u64);
        let yes = encoder.truth(true);
        encoder.require(LeafRequirement::InObject(line), gate, [yes, fits]);
        value
    };
    encoder.bind(transfer.data, value);
    Some(())
}
