//! The trace of the source. No node of it has undefined behaviour: that is stated by the events of
//! the block where it would happen.

use super::address::POINTER;
use super::bytes::byte_vectors;
use super::flow::{BlockExit, Paths, choose};
use super::provenance::{PointerOrigin, origins};
use super::terms::Copies;
use super::trace::{AccessPromises, MAX_BLOCKS, SourceEvent, Trace, Transfer, Unvalidated};
use crate::ir::{
    Access, AlignedPointer, Block, Boundary, BoundaryKind, Dag, Facts, Flags, Function,
    MemoryBuiltin, MemoryOrder, Node, Op, Signature, Type, Value, poison,
};
use crate::machine::table::Table;

/// No page, and no granule of memory tags, is smaller. So a load cannot fault if it stays in an
/// aligned block of at most this many bytes, of which the source accesses one.
const SAFE_BLOCK: u64 = 16;

/// The most bytes that are allocated, copied or filled at once.
const MAX_BUILTIN_BYTES: u64 = 1024;

pub fn trace(
    table: &Table,
    dag: &mut Dag,
    function: &Function,
    signature: &Signature,
    arguments: &[Value],
) -> Result<Trace<SourceEvent>, Unvalidated> {
    admit(function)?;
    let last = function.live_blocks().count();
    let mut walk = SourceWalk {
        table,
        dag,
        function,
        origins: origins(function, signature),
        copies: Copies::default(),
        paths: Paths::default(),
        events: Vec::new(),
        returns: Vec::new(),
    };
    for (passed, &value) in signature.parameters.iter().zip(arguments) {
        walk.copies.bind(passed.value, value);
    }
    let blocks = function.live_blocks().map(|block| walk.block(block, last));
    let mut blocks = blocks.collect::<Result<Vec<_>, _>>()?;
    blocks.push((Vec::new(), BlockExit::default()));
    walk.paths.enter();
    let returns = std::mem::take(&mut walk.returns);
    Ok(Trace { blocks, results: walk.join(&returns)?.ok_or(Unvalidated::NoReturn)? })
}

/// Fails if the function has a loop, or a boundary of which nothing is known.
pub fn admit(function: &Function) -> Result<(), Unvalidated> {
    for (index, block) in function.live_blocks().enumerate() {
        for Boundary { kind, builtin, text, .. } in &block.boundaries {
            if matches!(kind, BoundaryKind::Other) && builtin.is_none() {
                return Err(Unvalidated::Boundary(text.clone()));
            } else if kind.successors().iter().any(|&next| next <= index) {
                return Err(Unvalidated::SourceLoop);
            } else if index >= MAX_BLOCKS {
                return Err(Unvalidated::TooLarge);
            }
        }
    }
    Ok(())
}

struct SourceWalk<'a> {
    table: &'a Table,
    dag: &'a mut Dag,
    function: &'a Function,
    origins: Vec<PointerOrigin>,
    copies: Copies,
    paths: Paths,
    /// Those of the current block.
    events: Vec<SourceEvent>,
    /// Each block that returns, with its results in the function's own DAG.
    returns: Vec<(usize, Vec<Value>)>,
}

impl SourceWalk<'_> {
    /// A return goes to the block `last`.
    fn block(
        &mut self,
        block: &Block,
        last: usize,
    ) -> Result<(Vec<SourceEvent>, BlockExit), Unvalidated> {
        let (index, function, mut exit) = (self.paths.enter(), self.function, BlockExit::default());
        for boundary in &block.boundaries {
            match &boundary.kind {
                BoundaryKind::Load(access) => self.access(boundary, access, false)?,
                BoundaryKind::Store(access) => self.access(boundary, access, true)?,
                BoundaryKind::Phi { incoming, .. } => {
                    let unknown = || Unvalidated::Boundary(boundary.text.clone());
                    let values = self.join(incoming)?.ok_or_else(unknown)?;
                    for (&result, value) in boundary.results.iter().zip(values) {
                        self.copies.bind(result, value);
                    }
                }
                BoundaryKind::Jump(next) => exit = BlockExit::to(*next),
                BoundaryKind::Switch { selector, cases, otherwise } => {
                    exit = self.switch(*selector, cases, *otherwise)?;
                }
                BoundaryKind::Return(values) => {
                    self.returns.push((index, values.clone()));
                    exit = BlockExit::to(last);
                }
                BoundaryKind::Other => self.builtin(boundary)?,
                BoundaryKind::Unreachable => {
                    let never = self.dag.constant(Type::BOOL, 0);
                    self.events.push(SourceEvent::Assume(never));
                }
            }
        }
        for (value, node) in function.dag.since(block.values.start).take(block.values.len()) {
            self.promises(value, node)?;
        }
        for &condition in &function.assumptions[block.assumptions.clone()] {
            let condition = self.copy(condition)?;
            self.events.push(SourceEvent::Assume(condition));
        }
        self.paths.leave(exit.clone());
        Ok((std::mem::take(&mut self.events), exit))
    }

    fn switch(
        &mut self,
        selector: Value,
        cases: &[(u128, usize)],
        otherwise: usize,
    ) -> Result<BlockExit, Unvalidated> {
        let selector = self.copy(selector)?;
        self.assume_defined(selector);
        let ty = self.dag[selector].ty;
        let cases = cases.iter().map(|&(bits, next)| {
            let case = self.dag.constant(ty, bits);
            let is_itself = ty == Type::BOOL && bits == 1;
            (if is_itself { selector } else { self.dag.op(Op::Eq, &[selector, case]) }, next)
        });
        Ok(BlockExit { cases: cases.collect(), otherwise: Some(otherwise) })
    }

    /// The values that arrive at the current block, unless a predecessor has none.
    fn join(
        &mut self,
        incoming: &[(usize, Vec<Value>)],
    ) -> Result<Option<Vec<Value>>, Unvalidated> {
        let mut copied = Vec::new();
        for (from, values) in incoming {
            let values = values.iter().map(|&value| self.copy(value));
            copied.push((*from, values.collect::<Result<Vec<_>, _>>()?));
        }
        let leaving = |from| copied.iter().find(|it| it.0 == from).map(|it| it.1.clone());
        let merged = self.paths.merge(self.paths.current(), leaving, |test, yes, no| {
            let arms = yes?.into_iter().zip(no?);
            Some(arms.map(|(yes, no)| choose(self.dag, test, yes, no)).collect())
        });
        Ok(merged.flatten())
    }

    fn access(
        &mut self,
        boundary: &Boundary,
        access: &Access,
        is_store: bool,
    ) -> Result<(), Unvalidated> {
        let mut data = Vec::new();
        for &piece in &access.pieces {
            let is_whole = access.pieces.len() == 1 && is_one_access(self.function.dag[piece].ty);
            if access.order != MemoryOrder::Plain && !is_whole {
                return Err(Unvalidated::OddWidth(boundary.text.clone()));
            }
            data.push(if is_store { self.stored(piece)? } else { self.loaded(piece) });
        }
        self.transfer(boundary, access, &data, is_store)
    }

    /// Makes `access`, with `data` in place of its pieces.
    fn transfer(
        &mut self,
        boundary: &Boundary,
        access: &Access,
        data: &[Value],
        is_store: bool,
    ) -> Result<(), Unvalidated> {
        let (Access { order, alignment, .. }, start) = (access, self.copy(access.address)?);
        if self.table.memory_bank(access.address_space, *order).is_none()
            || self.dag[start].ty != POINTER
            || !alignment.is_power_of_two()
        {
            return Err(Unvalidated::Boundary(boundary.text.clone()));
        }
        let total: u32 = data.iter().map(|&it| self.dag[it].ty.size() / 8).sum();
        let readable = total.next_multiple_of(SAFE_BLOCK.min(*alignment) as u32);
        let mut offset = 0u32;
        for &data in data {
            let distance = self.dag.constant(POINTER, offset.into());
            let address = self.dag.op(Op::Add, &[start, distance]);
            let alignment = 1 << (alignment | u64::from(offset)).trailing_zeros();
            offset += self.dag[data].ty.size() / 8;
            let promises = AccessPromises {
                alignment,
                slack: if offset == total { readable - total } else { 0 },
                origin: self.origins[access.address.index()],
                alias_metadata: boundary.alias_metadata.clone(),
            };
            let transfer = Transfer { is_store, address, data, order: *order };
            self.events.push(SourceEvent::Access(transfer, promises));
        }
        Ok(())
    }

    fn builtin(&mut self, boundary: &Boundary) -> Result<(), Unvalidated> {
        let unknown = || Unvalidated::Boundary(boundary.text.clone());
        match (boundary.builtin.ok_or_else(unknown)?, &boundary.results[..]) {
            (MemoryBuiltin::Allocate { size: size @ ..=MAX_BUILTIN_BYTES }, &[result]) => {
                (self.function.dag[result].ty == POINTER).then_some(()).ok_or_else(unknown)?;
                let address = self.dag.input(POINTER);
                self.copies.bind(result, address);
                self.events.push(SourceEvent::Allocate(address, size as u32));
            }
            (MemoryBuiltin::Fill { to, byte, size: size @ ..=MAX_BUILTIN_BYTES }, _)
                if self.function.dag[byte].ty == Type::int(8) =>
            {
                let byte = self.copy(byte)?;
                let fill = |ty: Type| match ty.is_vector() {
                    true => self.dag.typed(Op::Splat, ty, &[byte]),
                    false => byte,
                };
                let data: Vec<Value> = byte_vectors(size as u32).map(fill).collect();
                self.transfer_all(boundary, to, &data, true)?;
            }
            (
                MemoryBuiltin::Copy { to, from, size: size @ ..=MAX_BUILTIN_BYTES, may_overlap },
                _,
            ) => {
                let ends = [self.copy(to.address)?, self.copy(from.address)?];
                if !may_overlap && size > 0 && ends.iter().all(|&end| self.dag[end].ty == POINTER) {
                    self.events.push(SourceEvent::SameOrApart(ends, size as u32));
                }
                let data: Vec<Value> =
                    byte_vectors(size as u32).map(|ty| self.dag.input(ty)).collect();
                self.transfer_all(boundary, from, &data, false)?;
                self.transfer_all(boundary, to, &data, true)?;
            }
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// Plain accesses to consecutive values.
    fn transfer_all(
        &mut self,
        boundary: &Boundary,
        start: AlignedPointer,
        data: &[Value],
        is_store: bool,
    ) -> Result<(), Unvalidated> {
        let access = Access {
            address: start.address,
            address_space: 0,
            pieces: Vec::new(),
            alignment: start.alignment,
            order: MemoryOrder::Plain,
        };
        self.transfer(boundary, &access, data, is_store)
    }

    /// `piece` as it lies in memory.
    fn stored(&mut self, piece: Value) -> Result<Value, Unvalidated> {
        let (mut value, ty) = (self.copy(piece)?, self.function.dag[piece].ty);
        if !ty.size().is_multiple_of(8) {
            value = self.dag.bitcast(value, Type::int(ty.size()));
            value = self.dag.resize(value, in_memory(ty).size(), Op::ZExt);
        }
        Ok(self.dag.bitcast(value, in_memory(ty)))
    }

    /// Defines `piece` by a new input for the bytes that it is loaded from.
    fn loaded(&mut self, piece: Value) -> Value {
        let ty = self.function.dag[piece].ty;
        let data = self.dag.input(in_memory(ty));
        let mut value = data;
        if !ty.size().is_multiple_of(8) {
            let most = self.dag.constant(in_memory(ty), crate::ir::mask(ty.size()));
            let fits = self.dag.op(Op::Ule, &[data, most]);
            let own = self.dag.resize(data, ty.size(), Op::ZExt);
            value = self.dag.op(Op::PoisonUnless, &[fits, own]);
        }
        let value = self.dag.bitcast(value, ty);
        self.copies.bind(piece, value);
        data
    }

    /// States what running `node` promises.
    fn promises(&mut self, value: Value, node: &Node) -> Result<(), Unvalidated> {
        if node.flags.contains(Flags::NOUNDEF) {
            let copy = self.copy(value)?;
            self.assume_defined(copy);
        }
        let mut conditions = Vec::new();
        if node.op == Op::Input
            && let Some((least, most)) = self.function.inputs[node.payload as usize].range
        {
            let copy = self.copy(value)?;
            conditions = Facts::range(node.ty, least, most).conditions(self.dag, copy);
        } else if poison::can_trap(node) {
            let [dividend, divisor] =
                [self.copy(node.operands()[0])?, self.copy(node.operands()[1])?];
            let [zero, one, least, minus_one] =
                [0, 1, 1 << (node.ty.bits() - 1), u128::MAX].map(|it| self.dag.splat(node.ty, it));
            conditions.push(self.dag.op(Op::Ne, &[divisor, zero]));
            if poison::can_overflow(&self.function.dag, node) {
                // The dividend's poison matters only if the divisor is -1.
                let negates = self.dag.op(Op::Eq, &[divisor, minus_one]);
                let other = if one == least { zero } else { one };
                let negated = self.dag.op(Op::Select, &[negates, dividend, other]);
                conditions.push(self.dag.op(Op::Ne, &[negated, least]));
            }
        }
        self.events.extend(conditions.into_iter().map(SourceEvent::Assume));
        Ok(())
    }

    fn assume_defined(&mut self, value: Value) {
        let condition = poison::true_unless_poison(self.dag, value);
        self.events.push(SourceEvent::Assume(condition));
    }

    /// A value of the function's, without the flags whose breach is undefined behaviour.
    fn copy(&mut self, root: Value) -> Result<Value, Unvalidated> {
        for value in self.copies.missing(&self.function.dag, root) {
            let mut node = self.copies.over_copies(self.function.dag[value]);
            node.flags.remove(Flags::NOUNDEF);
            if poison::can_trap(&node) {
                node.flags.remove(Flags::PARTIAL);
            }
            let copy = match node.op {
                Op::Input => return Err(Unvalidated::OtherInput),
                // Two freezes of one poison may differ.
                Op::Freeze => self.dag.push(node),
                _ => self.dag.add(node),
            };
            self.copies.bind(value, copy);
        }
        Ok(self.copies.of(root))
    }
}

/// The type of the bytes that hold a `ty`, with a lane for each part that is poison by itself.
fn in_memory(ty: Type) -> Type {
    match ty.size() {
        _ if ty.bits().is_multiple_of(8) => ty,
        size if size.is_multiple_of(8) => Type::new(8, size / 8).expect("it is as large"),
        size => Type::int(size.next_multiple_of(8)),
    }
}

/// Whether a back end has no reason to split an access of this type.
fn is_one_access(ty: Type) -> bool {
    match ty.is_vector() {
        true => matches!(ty.size(), 64 | 128) && ty.bits() >= 8,
        false => matches!(ty.size().div_ceil(8), 1 | 2 | 4 | 8),
    }
}
