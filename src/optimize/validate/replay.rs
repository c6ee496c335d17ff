//! Replays each side's trace: gives its loads their values, states the source's promises, and holds
//! each access of the code's against those of the source.

use super::address::Address;
use super::encode::{Encoder, InitialLoad, Precision, Replayed, ReplayedAccess};
use super::flow::{both, either, implies};
use super::guess::Simulation;
use super::locals::LocalVariables;
use super::memory::{Footprint, MemoryView, MemoryWrite};
use super::private::PrivateMemory;
use super::provenance::PointerOrigin;
use super::terms::Taint;
use super::trace::{AccessContext, CodeEvent, LeafRequirement, SourceEvent, Transfer, Unvalidated};
use crate::ir::{MemoryOrder, Op, Type, Value};

/// Bytes that the source lets the code access wherever `gate` holds.
struct Permit {
    start: Address,
    size: u64,
    gate: Value,
    /// The access that gives it, unless these bytes are only known to be readable.
    access: Option<Footprint>,
}

impl Encoder<'_> {
    pub fn replay_source(&mut self) -> Result<Replayed, Unvalidated> {
        let (mut side, trace) = (Replayed::default(), &self.traces.source);
        let mut locals = LocalVariables::default();
        for (events, exit) in &trace.blocks {
            self.enter(&mut side)?;
            for event in events {
                match event {
                    SourceEvent::Assume(condition) => {
                        let condition = self.copy(*condition);
                        self.assume(side.gate, condition);
                    }
                    &SourceEvent::SameOrApart(ends, size) => {
                        self.assume_same_or_apart(side.gate, ends, size)
                    }
                    &SourceEvent::Allocate(address, size) => {
                        locals.allocate(self, &side, address, size)
                    }
                    SourceEvent::Access(transfer, _) if locals.access(self, &side, transfer)? => {}
                    SourceEvent::Access(transfer, promises) => {
                        let bytes = self.extent(&side, transfer)?;
                        let grain =
                            1 << (promises.alignment | u64::from(bytes.size)).trailing_zeros();
                        let extent = Footprint { grain, origin: promises.origin, ..bytes };
                        let is_observed = transfer.order != MemoryOrder::Plain;
                        let access = self.perform(&mut side, transfer, extent, is_observed)?;
                        access.promises = Some(promises.clone());
                    }
                }
            }
            self.leave(&mut side, exit);
        }
        side.results = trace.results.iter().map(|&result| self.copy(result)).collect();
        let seen = side.accesses.iter().flat_map(|it| [it.transfer.data, it.gate]);
        if seen
            .chain(side.results.iter().copied())
            .any(|it| self.terms.taint(it).contains(Taint::LOCAL))
        {
            return Err(Unvalidated::EscapedLocal);
        }
        for observed in side.accesses.iter().filter(|it| it.position.is_some()) {
            let mut plain = side.accesses.iter().filter(|it| it.position.is_none());
            if plain.any(|it| it.extent.overlaps(observed.extent)) {
                return Err(Unvalidated::MixedOrders);
            }
        }
        if self.is_exact() {
            self.assume_promises(&side.accesses);
        }
        Ok(side)
    }

    pub fn replay_code(&mut self, source: &Replayed) -> Result<Replayed, Unvalidated> {
        let (mut side, trace) = (Replayed::default(), &self.traces.code);
        let (mut private, mut simulation) = (PrivateMemory::new(self), Simulation::default());
        let permits = [false, true].map(|is_store| self.permits(source, is_store));
        for (events, exit) in &trace.blocks {
            self.enter(&mut side)?;
            for event in events {
                match *event {
                    CodeEvent::Require(requirement, values) => {
                        let values = values.map(|value| self.copy(value));
                        self.require(requirement, side.gate, values);
                    }
                    CodeEvent::MoveStack(line, ends) => {
                        private.move_stack(self, &side, line, ends)?
                    }
                    CodeEvent::Access(ref transfer, context) => {
                        if !private.access(self, &side, transfer, context)? {
                            let permits = &permits[usize::from(transfer.is_store)];
                            let known = (source, &permits[..], &mut simulation);
                            self.code_access(&mut side, transfer, context, known)?;
                        }
                    }
                }
            }
            self.leave(&mut side, exit);
        }
        side.results = trace.results.iter().map(|&result| self.copy(result)).collect();
        Ok(side)
    }

    fn code_access(
        &mut self,
        side: &mut Replayed,
        transfer: &Transfer,
        AccessContext { line, is_paired, .. }: AccessContext,
        (source, permits, simulation): (&Replayed, &[Permit], &mut Simulation),
    ) -> Result<(), Unvalidated> {
        let mut extent = self.extent(side, transfer)?;
        let observed = || source.accesses.iter().filter(|it| it.position.is_some());
        let is_observed = |extent| observed().any(|it| it.extent.overlaps(extent));
        let mut likely = extent;
        if !is_observed(extent) && !covers(permits.iter(), extent) {
            let guess = simulation.guess(&self.terms.dag, &source.accesses, extent, side.gate);
            likely.address = guess.unwrap_or(extent.address);
        }
        if !self.is_exact() && likely.address != extent.address {
            self.require_equal(source, side.gate, [likely.address, extent.address]);
            extent = likely;
        }
        let is_observed = transfer.order == MemoryOrder::Ordered || is_observed(likely);
        if !is_observed {
            extent = self.require_permit(permits, extent, side.gate, line);
            self.unaligned = self.unaligned.or((extent.grain < extent.size).then_some(line));
        }
        self.perform(side, transfer, extent, is_observed)?.is_paired = is_paired;
        Ok(())
    }

    /// The bytes that `transfer` accesses.
    fn extent(&mut self, side: &Replayed, transfer: &Transfer) -> Result<Footprint, Unvalidated> {
        let value = self.copy(transfer.address);
        let taint = self.terms.taint(value);
        self.has_frozen_address |= taint.contains(Taint::FROZEN);
        self.has_chosen_address |= taint.intersects(Taint::CHOICE - Taint::UNDEF);
        let epoch = match side.progress.epoch {
            _ if self.is_exact() => 0,
            epoch => epoch.ok_or(Unvalidated::UnevenOrdering)?,
        };
        let size = self.traces.dag[transfer.data].ty.size() / 8;
        Ok(Footprint { epoch, ..Footprint::new(self.terms.address(value), size) })
    }

    /// Makes an access that the caller can see.
    fn perform<'s>(
        &mut self,
        side: &'s mut Replayed,
        transfer: &Transfer,
        extent: Footprint,
        is_observed: bool,
    ) -> Result<&'s mut ReplayedAccess, Unvalidated> {
        let (mut data, gate) = (self.copy(transfer.data), side.gate);
        let (ty, fresh) = (self.terms.dag[data].ty, Some(self.terms.bytes(data)));
        let position = is_observed.then(|| self.count_observed(side, transfer.order));
        if transfer.is_store {
            side.writes.push(MemoryWrite { block: side.paths.current(), extent, data: Some(data) });
        } else {
            let runs = match position {
                Some(position) => vec![self.observed_value(side, position)],
                None => self.view(side, &side.writes).read(extent, fresh),
            };
            data = self.terms.assemble(&runs, ty);
            self.bind(transfer.data, data);
            if self.is_exact() {
                let runs =
                    if is_observed { runs } else { self.view(side, &[]).read(extent, fresh) };
                let content = self.terms.assemble(&runs, ty);
                let address = self.terms.address_value(extent.address);
                self.loads.push(InitialLoad { runs: gate, address, content });
            }
        }
        self.check_size()?;
        let transfer = Transfer { address: self.copy(transfer.address), data, ..*transfer };
        let (is_paired, promises) = (false, None);
        side.accesses.push(ReplayedAccess {
            transfer,
            extent,
            gate,
            position,
            is_paired,
            promises,
        });
        Ok(side.accesses.last_mut().expect("it was just added"))
    }

    pub fn view<'v>(&'v mut self, side: &'v Replayed, writes: &'v [MemoryWrite]) -> MemoryView<'v> {
        MemoryView {
            terms: &mut self.terms,
            initial: &mut self.initial,
            paths: &side.paths,
            writes,
        }
    }

    /// What the source lets the code store to, or load from.
    fn permits(&mut self, source: &Replayed, is_store: bool) -> Vec<Permit> {
        let mut permits = Vec::new();
        for access in source.accesses.iter().filter(|it| it.position.is_none()) {
            let ReplayedAccess { extent, gate, .. } = *access;
            let (start, size) = (extent.address, extent.size.into());
            if access.transfer.is_store || !is_store {
                permits.push(Permit { start, size, gate, access: Some(extent) });
            }
            let slack = access.promises.as_ref().map_or(0, |it| it.slack).into();
            if slack > 0 && !is_store {
                permits.push(Permit {
                    start: start.plus(extent.size),
                    size: slack,
                    gate,
                    access: None,
                });
            }
        }
        for &(pointer, size) in self.traces.arguments.readable.iter().filter(|_| !is_store) {
            let (pointer, gate) = (self.copy(pointer), self.truth(true));
            permits.push(Permit { start: self.terms.address(pointer), size, gate, access: None });
        }
        permits
    }

    /// Asks that the source allow `extent` wherever `gate` holds, and adds to it what the accesses
    /// that allow it promise.
    fn require_permit(
        &mut self,
        all: &[Permit],
        extent: Footprint,
        gate: Value,
        line: usize,
    ) -> Footprint {
        let is_current = |it: &&Permit| it.access.is_none_or(|it| it.epoch == extent.epoch);
        let mut permits: Vec<&Permit> = all.iter().filter(is_current).collect();
        let is_certain = |it: &&Permit| self.is_always(it.gate);
        let overlaps = |it: &&Permit| it.access.is_some_and(|it| it.overlaps(extent));
        let mut givers: Vec<&Permit> = permits.iter().copied().filter(overlaps).collect();
        // A promise counts only if the access that makes it runs whenever this one does.
        if self.is_exact() || covers(permits.iter().copied().filter(is_certain), extent) {
            givers.retain(is_certain);
        }
        let mut promised = extent;
        if covers(givers.iter().copied(), extent) {
            let accesses = || givers.iter().filter_map(|it| it.access);
            let bits = accesses().fold(extent.size, |bits, it| {
                bits | it.grain | it.address.past(extent.address).expect("they overlap") as u32
            });
            promised.grain = 1 << bits.trailing_zeros();
            let origin = accesses().map(|it| it.origin).reduce(PointerOrigin::or);
            promised.origin = origin.expect("some access covers it");
            permits = givers;
        } else if !self.is_exact() {
            permits.retain(|it| it.start.base == extent.address.base);
        }
        let mut allowed = self.truth(true);
        let mut conditions = Vec::new();
        for byte in (0..extent.size).map(|offset| extent.address.plus(offset)) {
            let is_allowed = permits.iter().fold(self.truth(false), |any, permit| {
                let is_within = self.terms.is_within(byte, permit.start, permit.size);
                let applies = both(&mut self.terms.dag, is_within, permit.gate);
                either(&mut self.terms.dag, any, applies)
            });
            if !conditions.contains(&is_allowed) {
                conditions.push(is_allowed);
                allowed = both(&mut self.terms.dag, allowed, is_allowed);
            }
        }
        let requirement = LeafRequirement::Allowed(line, self.terms.address_value(extent.address));
        if self.terms.taint(allowed).intersects(Taint::CHOICE) {
            let (forbidden, no) = (self.terms.dag.not(allowed), self.truth(false));
            let expected = self.terms.dag.op(Op::PoisonUnless, &[forbidden, no]);
            self.pair(requirement, expected, gate);
        } else {
            // As an equation that always holds, it shares the prover's work with the other pairs.
            let actual = either(&mut self.terms.dag, allowed, gate);
            self.pair(requirement, allowed, actual);
        }
        promised
    }

    /// Asks that an address of the code's be one with a base of the source's wherever `gate` holds.
    fn require_equal(&mut self, source: &Replayed, gate: Value, [wanted, actual]: [Address; 2]) {
        for access in source.accesses.iter().filter(|it| it.extent.address.base == wanted.base) {
            self.assume_defined(access.gate, access.transfer.address);
        }
        let wanted = self.terms.address_value(wanted.plus(actual.offset.wrapping_neg()));
        self.require(LeafRequirement::Lemma, gate, [wanted, actual.base]);
    }

    fn assume_same_or_apart(&mut self, gate: Value, ends: [Value; 2], size: u32) {
        let ends = ends.map(|end| self.copy(end));
        if ends.iter().all(|&end| !self.terms.taint(end).intersects(Taint::CHOICE)) {
            let [to, from] = ends.map(|end| self.terms.address(end));
            let (is_same, meet) =
                (self.terms.coincide(to, from), self.terms.meet((to, size), (from, size)));
            let promise = implies(&mut self.terms.dag, meet, is_same);
            self.assume(gate, promise);
        }
    }

    /// Assumes that addresses are not poison, are aligned, and overlap only where they may.
    fn assume_promises(&mut self, accesses: &[ReplayedAccess]) {
        let promised = accesses.iter().filter_map(|it| Some((it, it.promises.as_ref()?)));
        for (index, (access, promises)) in promised.clone().enumerate() {
            let (Footprint { address, size, origin, .. }, gate) = (access.extent, access.gate);
            self.assume_defined(gate, access.transfer.address);
            if promises.alignment > 1 {
                let low = promises.alignment - 1;
                let [low, wanted] = [low, address.offset.wrapping_neg() as u64 & low]
                    .map(|bits| self.terms.dag.constant(Type::int(64), bits.into()));
                let actual = self.terms.op(Op::And, &[address.base, low]);
                let is_aligned = self.terms.op(Op::Eq, &[actual, wanted]);
                self.assume(gate, is_aligned);
            }
            for (other, others) in promised.clone().take(index) {
                let is_trusted = self.precision == Precision::TrustingMetadata
                    && address.base != other.extent.address.base
                    && may_exclude(&promises.alias_metadata, &others.alias_metadata);
                let has_store = access.transfer.is_store || other.transfer.is_store;
                if has_store && (is_trusted || origin.excludes(other.extent.origin)) {
                    let meet =
                        self.terms.meet((address, size), (other.extent.address, other.extent.size));
                    let dag = &mut self.terms.dag;
                    let (both_run, are_apart) = (both(dag, gate, other.gate), dag.not(meet));
                    self.assume(both_run, are_apart);
                }
            }
        }
    }
}

/// Whether the offsets show each byte of `extent` to be in one of the `permits`.
fn covers<'p>(permits: impl Iterator<Item = &'p Permit> + Clone, extent: Footprint) -> bool {
    (0..extent.size).map(|offset| extent.address.plus(offset)).all(|byte| {
        permits.clone().any(|permit| byte.position_in(permit.start, permit.size).is_some())
    })
}

/// Whether some analysis might conclude from their metadata that two accesses do not overlap.
fn may_exclude(first: &str, second: &str) -> bool {
    let is_invariant = |metadata: &str| metadata.contains("!invariant.load");
    let are_unlike = !first.is_empty() && !second.is_empty() && first != second;
    is_invariant(first) || is_invariant(second) || are_unlike
}
