//! `getelementptr`, as sums and products with the poison that its flags give them.

use smallvec::SmallVec;

use super::reader::IrReader;
use super::types::{Plain, Ty, starts_type};
use super::value::TypedValue;
use crate::ir::{Flags, Op, signed};
use crate::read::Fault;
use crate::read::build::{Wide, WideType};
use crate::read::lex::{Cursor, TokenKind};

impl<'a> IrReader<'a> {
    pub(super) fn address(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<TypedValue, Fault> {
        let mut flags = Flags::empty();
        while cursor.kind() == Some(TokenKind::Word) && !starts_type(cursor) {
            match cursor.take() {
                "inbounds" => flags |= Flags::NSW | Flags::NUSW | Flags::IN_BOUNDS,
                "nusw" => flags |= Flags::NSW | Flags::NUSW,
                "nuw" => flags |= Flags::NUW,
                _ => return Ok(TypedValue::default()),
            }
        }
        let pointee = self.ty(cursor);
        cursor.expect(",")?;
        if !self.excludes_null(*cursor) {
            flags.remove(Flags::IN_BOUNDS);
        }
        let base = self.operand(cursor)?;
        let mut indexes = SmallVec::<[TypedValue; 3]>::new();
        let mut ty = base.ty.clone();
        while !cursor.is_empty() {
            let index = self.next_operand(cursor)?;
            match index.ty.plain() {
                Some(Plain { is_vector: false, .. }) => {}
                Some(Plain { lanes, .. }) => {
                    ty = ty.map(|ty| Plain { lanes, is_vector: true, ..ty })
                }
                None => ty = Ty::Opaque,
            }
            indexes.push(index);
        }
        // A wider pointer holds more than an address.
        let wide = ty.plain().and_then(Plain::wide).filter(|ty| ty.bits <= 64);
        let result = wide.and_then(|ty| self.offset_address(ty, flags, pointee, &base, &indexes));
        Ok(TypedValue::plain(ty, result))
    }

    fn offset_address(
        &mut self,
        ty: WideType,
        flags: Flags,
        mut pointee: Ty,
        base: &TypedValue,
        indexes: &[TypedValue],
    ) -> Option<Wide> {
        let mut address = self.builder.splat(base.wide()?, ty.lanes)?;
        let mut constant = 0u128;
        let mut sum_flags = flags - Flags::NSW;
        for (position, index) in indexes.iter().enumerate() {
            let index = index.wide()?;
            let known = self.builder.as_constant(index).filter(|_| index.ty.lanes == 1);
            if position > 0 {
                let Some(element) = pointee.array_element() else {
                    let field = pointee.field(known?.try_into().ok()?)?;
                    (constant, pointee) = (constant.wrapping_add(field.offset?.into()), field.ty);
                    continue;
                };
                pointee = element;
            }
            let stride = u128::from(self.layout(&pointee)?.size);
            if let Some(known) = known {
                let offset = stride.wrapping_mul(signed(known, index.ty.bits) as u128);
                constant = constant.wrapping_add(offset);
                continue;
            }
            let index = self.builder.resize(index, ty.bits, Op::SExt)?;
            let mut offset = self.builder.splat(index, ty.lanes)?;
            if stride != 1 {
                let stride = self.builder.repeat(ty, stride)?;
                offset = self.builder.flagged(
                    Op::Mul,
                    flags & (Flags::NSW | Flags::NUW),
                    &[offset, stride],
                )?;
            }
            // Constants are added last, and signed offsets may wrap in any order but their own.
            if constant != 0 {
                sum_flags &= Flags::NUW;
            }
            address = self.builder.flagged(Op::Add, sum_flags, &[address, offset])?;
        }
        if constant == 0 {
            return Some(address);
        }
        let offset = self.builder.repeat(ty, constant)?;
        self.builder.flagged(Op::Add, sum_flags, &[address, offset])
    }
}
