//! The source's variables on the stack. Each is a memory of its own that the code need not have, so
//! its address may be used only to access it.

use super::bytes::byte_vectors;
use super::encode::{Encoder, Replayed};
use super::memory::{Footprint, InitialMemory, MemoryView, MemoryWrite};
use super::terms::Taint;
use super::trace::{Transfer, Unvalidated};
use crate::ir::{Node, Op, Type, Value};

#[derive(Default)]
pub struct LocalVariables(Vec<LocalVariable>);

struct LocalVariable {
    address: Value,
    size: u32,
    /// Their addresses are offsets.
    writes: Vec<MemoryWrite>,
}

impl LocalVariables {
    /// Adds a variable that is filled with undef.
    pub fn allocate(&mut self, encoder: &mut Encoder, side: &Replayed, address: Value, size: u32) {
        let (address, terms) = (encoder.copy(address), &mut encoder.terms);
        let (mut writes, mut next) = (Vec::new(), terms.origin());
        for bytes in byte_vectors(size) {
            let data = Some(terms.add(Node::leaf(Op::Undef, Type::int(bytes.size()), 0)));
            let extent = Footprint::new(next, bytes.lanes());
            writes.push(MemoryWrite { block: side.paths.current(), extent, data });
            next = next.plus(bytes.lanes());
        }
        self.0.push(LocalVariable { address, size, writes });
    }

    /// Makes the access if it is to a variable, and says whether it is.
    pub fn access(
        &mut self,
        encoder: &mut Encoder,
        side: &Replayed,
        transfer: &Transfer,
    ) -> Result<bool, Unvalidated> {
        let pointer = encoder.copy(transfer.address);
        if !encoder.terms.taint(pointer).contains(Taint::LOCAL) {
            return Ok(false);
        }
        let (data, terms) = (encoder.copy(transfer.data), &mut encoder.terms);
        let (address, origin, size) =
            (terms.address(pointer), terms.origin(), terms.bytes(data).len);
        let found = self.0.iter_mut().find_map(|variable| {
            let offset = terms.relative(address, variable.address);
            let is_number = !terms.taint(offset.base).intersects(Taint::CHOICE);
            is_number.then_some((variable, Footprint::new(offset, size)))
        });
        let (variable, extent) = found.ok_or(Unvalidated::EscapedLocal)?;
        let starts = (variable.size + 1).saturating_sub(size);
        let fits = terms.is_within(extent.address, origin, starts.into());
        if transfer.is_store {
            variable.writes.push(MemoryWrite {
                block: side.paths.current(),
                extent,
                data: Some(data),
            });
        } else {
            let (initial, writes) = (&mut InitialMemory::default(), &variable.writes[..]);
            let runs = MemoryView { terms, initial, paths: &side.paths, writes }.read(extent, None);
            let value = terms.assemble(&runs, terms.dag[data].ty);
            encoder.bind(transfer.data, value);
        }
        encoder.assume(side.gate, fits);
        if extent.address.base != origin.base {
            encoder.assume_defined(side.gate, pointer);
        }
        encoder.check_size().map(|()| true)
    }
}
