//! What loads, stores, branches and phis do. One with an operand that is not known has no kind.

use super::attributes::Attributes;
use super::reader::IrReader;
use super::types::{Plain, Ty};
use super::value::TypedValue;
use crate::ir::{
    Access, AlignedPointer, BoundaryKind, ElementKind, MemoryBuiltin, MemoryOrder, Value,
};
use crate::read::lex::{self, Cursor};
use crate::read::literal;

impl<'a> IrReader<'a> {
    /// The kind of an instruction other than a phi. A load has no pieces yet.
    pub(super) fn effect(&mut self, mut cursor: Cursor<'_, 'a>) -> Option<BoundaryKind> {
        let cursor = &mut cursor;
        Some(match cursor.take() {
            "load" => BoundaryKind::Load(self.access(cursor, false)?),
            "store" => BoundaryKind::Store(self.access(cursor, true)?),
            "unreachable" => BoundaryKind::Unreachable,
            "br" if cursor.peek() == "label" => BoundaryKind::Jump(self.label(cursor)?),
            "br" => {
                let selector = self.single(cursor)?;
                let (taken, otherwise) = (self.label(cursor)?, self.label(cursor)?);
                BoundaryKind::Switch { selector, cases: vec![(1, taken)], otherwise }
            }
            "switch" => {
                let (selector, otherwise) = (self.single(cursor)?, self.label(cursor)?);
                let (mut list, mut cases) = (cursor.group(), Vec::new());
                while !list.is_empty() {
                    let case = self.single(&mut list)?;
                    let case = self.builder.function.dag.as_constant(case)?;
                    cases.push((case, self.label(&mut list)?));
                }
                BoundaryKind::Switch { selector, cases, otherwise }
            }
            _ => return None,
        })
    }

    /// What an `alloca`, or a call of `callee`, does to memory.
    pub(super) fn builtin(
        &mut self,
        mut cursor: Cursor<'_, 'a>,
        callee: Option<&str>,
    ) -> Option<MemoryBuiltin> {
        if cursor.eat("alloca") {
            let ty = self.ty(&mut cursor);
            let is_one = match cursor.rest() {
                [_, word, _] => word.text == "align",
                rest => rest.is_empty(),
            };
            return is_one.then_some(MemoryBuiltin::Allocate { size: self.layout(&ty)?.size });
        }
        let (name, _) = callee?.strip_prefix("llvm.mem")?.split_once(".p0")?;
        cursor.until(|token| token.kind == lex::TokenKind::Global);
        cursor.take();
        let arguments: Vec<Cursor> = cursor.group().items().collect();
        let [to, source, size, is_volatile] = arguments[..] else { return None };
        let size = literal::integer(size.rest().last()?.text)?.try_into().ok()?;
        (is_volatile.rest().last()?.text == "false").then_some(())?;
        let (to, source) = (self.argument(to)?, self.argument(source)?);
        match name.trim_end_matches(".inline") {
            "set" => Some(MemoryBuiltin::Fill { to, byte: source.address, size }),
            "cpy" | "move" => {
                Some(MemoryBuiltin::Copy { to, from: source, size, may_overlap: name == "move" })
            }
            _ => None,
        }
    }

    /// A scalar argument, with any alignment that it promises.
    fn argument(&mut self, mut cursor: Cursor<'_, 'a>) -> Option<AlignedPointer> {
        let ty = self.ty(&mut cursor);
        (ty.plain()?.address_space.unwrap_or(0) == 0).then_some(())?;
        let alignment = Attributes::take(&mut cursor).promises.alignment.max(1).try_into().ok()?;
        let value = self.value(&mut cursor, ty).ok()?;
        let [address] = self.pieces(&value)?[..] else { return None };
        Some(AlignedPointer { address, alignment })
    }

    /// The kind of a phi, once all that it names has been read.
    pub(super) fn phi(&mut self, mut cursor: Cursor<'_, 'a>) -> Option<BoundaryKind> {
        cursor.eat("phi").then_some(())?;
        super::attributes::take_flags(&mut cursor);
        let (ty, mut incoming) = (self.ty(&mut cursor), Vec::new());
        self.computes_on_addresses = false;
        for mut item in cursor.items() {
            let mut entry = item.group();
            if let Some(&block) = self.labels.get(&lex::local_name(entry.rest().last()?.text)) {
                let value = self.value(&mut entry, ty.clone()).ok()?;
                incoming.push((block, self.pieces(&value)?));
            }
        }
        Some(BoundaryKind::Phi { incoming, is_float: ty.kind() != ElementKind::Integer })
    }

    /// The values that hold all of `value`.
    pub(super) fn pieces(&self, value: &TypedValue) -> Option<Vec<Value>> {
        let members = value.members.as_ref()?.iter();
        Some(members.flat_map(|&member| self.builder.pieces(member)).copied().collect())
    }

    fn access(&mut self, cursor: &mut Cursor<'_, 'a>, is_store: bool) -> Option<Access> {
        let (is_atomic, is_volatile) = (cursor.eat("atomic"), cursor.eat("volatile"));
        let ty = self.ty(cursor);
        let natural = self.natural_alignment(&ty)?;
        let mut pieces = Vec::new();
        if is_store {
            let data = self.value(cursor, ty).ok()?;
            pieces = self.pieces(&data)?;
        }
        cursor.eat(",").then_some(())?;
        let is_ordering = |word: &str| matches!(word, "acquire" | "release" | "seq_cst");
        let mut pointer = cursor.until(|token| {
            is_ordering(token.text)
                || matches!(token.text, "," | "syncscope" | "unordered" | "monotonic")
        });
        let pointer = self.operand(&mut pointer).ok()?;
        let (address_space, &[address]) =
            (pointer.ty.plain()?.address_space?, &self.pieces(&pointer)?[..])
        else {
            return None;
        };
        let order = match cursor.rest().iter().any(|token| is_ordering(token.text)) {
            true => MemoryOrder::Ordered,
            false if is_atomic || is_volatile => MemoryOrder::Relaxed,
            false => MemoryOrder::Plain,
        };
        cursor.until(|token| token.text == "align");
        let written = cursor.eat("align").then(|| literal::integer(cursor.take())).flatten();
        let alignment = written.map_or(natural, |bytes| bytes as u64);
        Some(Access { address, address_space, pieces, alignment, order })
    }

    /// The alignment of a type whose pieces lie in memory with no gap.
    fn natural_alignment(&mut self, ty: &Ty) -> Option<u64> {
        if let Some(plain) = ty.plain() {
            let wide = plain.wide().filter(|it| it.size() <= 128 || it.bits.is_multiple_of(8))?;
            return Some(wide.size().div_ceil(8).next_power_of_two().min(16).into());
        }
        let bytes = |member: &Plain| {
            member.wide().filter(|it| it.bits.is_multiple_of(8)).map(|it| u64::from(it.size() / 8))
        };
        let (size, layout) =
            (ty.members()?.iter().map(bytes).sum::<Option<u64>>()?, self.layout(ty)?);
        (size == layout.size && size > 0).then_some(layout.alignment)
    }

    fn single(&mut self, cursor: &mut Cursor<'_, 'a>) -> Option<Value> {
        let operand = self.operand(cursor).ok()?;
        let [value] = self.pieces(&operand)?[..] else { return None };
        Some(value)
    }

    fn label(&self, cursor: &mut Cursor<'_, 'a>) -> Option<usize> {
        cursor.eat(",");
        cursor.eat("label").then_some(())?;
        self.labels.get(&lex::local_name(cursor.take())).copied()
    }
}
