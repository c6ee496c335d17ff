//! What loads, stores, branches and phis do. One with an operand that is not known has no kind.

use super::reader::IrReader;
use super::value::TypedValue;
use crate::ir::{Access, BoundaryKind, ElementKind, MemoryOrder, Value};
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
        let wide = ty.plain()?.wide()?;
        (wide.size() <= 128 || wide.bits.is_multiple_of(8)).then_some(())?;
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
        let natural = wide.size().div_ceil(8).next_power_of_two().min(16);
        let alignment = written.map_or(natural.into(), |bytes| bytes as u64);
        Some(Access { address, address_space, pieces, alignment, order })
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
