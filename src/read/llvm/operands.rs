//! Operands: named values and constants. Constant expressions are unknown.

use smallvec::smallvec;

use super::attributes::Attributes;
use super::reader::IrReader;
use super::types::{MAX_NESTING, Plain, Ty};
use super::value::TypedValue;
use crate::ir::{ElementKind, InputFacts};
use crate::read::build::{Members, Wide};
use crate::read::lex::{self, Cursor, TokenKind};
use crate::read::{Fault, fault, literal};

impl<'a> IrReader<'a> {
    /// Takes a type and a value.
    pub(super) fn operand(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<TypedValue, Fault> {
        let ty = self.ty(cursor);
        self.value(cursor, ty)
    }

    /// Takes a comma, a type and a value.
    pub(super) fn next_operand(
        &mut self,
        cursor: &mut Cursor<'_, 'a>,
    ) -> Result<TypedValue, Fault> {
        cursor.expect(",")?;
        self.operand(cursor)
    }

    /// Takes a value whose type has been read.
    pub(super) fn value(
        &mut self,
        cursor: &mut Cursor<'_, 'a>,
        ty: Ty,
    ) -> Result<TypedValue, Fault> {
        let written = cursor.until(|token| matches!(token.text, "," | "to"));
        let token = match written.rest() {
            [] => return cursor.expected("a value"),
            [token] if token.kind == TokenKind::Local => token,
            [token] if token.kind == TokenKind::Global && self.computes_on_addresses => {
                return Ok(self.global_address(token.text, ty));
            }
            [token, extra, ..] if token.kind == TokenKind::Local => {
                return fault(extra.offset, format!("expected `,` after `{}`", token.text));
            }
            _ => {
                let members = self.constant(written, &ty, 0);
                return Ok(TypedValue::new(ty, members));
            }
        };
        let local = match self.locals.get(&lex::local_name(token.text)) {
            Some(Some(local)) => local,
            Some(None) if !self.is_reachable => return Ok(TypedValue::unknown(ty)),
            Some(None) => {
                return fault(
                    token.offset,
                    format!("`{}` is used before it is defined", token.text),
                );
            }
            None => return fault(token.offset, format!("`{}` is not defined", token.text)),
        };
        // A pointer's address space may be implied by the data layout, so it is not held to this.
        if let (Some(defined), Some(used)) = (local.ty.plain(), ty.plain())
            && defined != used
            && !(defined.is_pointer() && used.is_pointer())
        {
            return fault(token.offset, format!("`{}` was defined with another type", token.text));
        }
        Ok(TypedValue::new(ty, local.members.clone()))
    }

    /// The result of a boundary that stands for the linker's work, once in each block.
    fn global_address(&mut self, name: &'a str, ty: Ty) -> TypedValue {
        if let Some(known) = self.addresses.get(name) {
            return TypedValue::new(ty, known.members.clone());
        }
        let start = self.builder.position();
        self.builder.boundary(format!("address of {name}"), false);
        let facts = InputFacts { uniform: true, ..InputFacts::default() };
        let address = self.inputs(ty, &Attributes::default(), facts);
        if let Some(wide) = address.wide() {
            self.builder.name(&[wide], name, None);
            self.builder.promise_noundef(wide, start);
        }
        self.addresses.insert(name, address.clone());
        address
    }

    fn constant(&mut self, mut cursor: Cursor<'_, 'a>, ty: &Ty, depth: u32) -> Option<Members> {
        let types = ty.members().filter(|_| depth < MAX_NESTING)?;
        if let Some(lane) = untyped_lane(cursor.peek()) {
            return types.iter().map(|&ty| self.plain_constant(ty, |_| lane)).collect();
        } else if let Some(plain) = ty.plain() {
            let lanes = lanes(cursor, plain)?;
            return Some(smallvec![self.plain_constant(plain, |i| lanes[i as usize])?]);
        } else if cursor.kind() != Some(TokenKind::Open) {
            return None;
        } else if cursor.peek() == "<" {
            cursor = cursor.group();
        }
        let mut members = Members::new();
        for mut item in cursor.group().items() {
            let ty = self.ty(&mut item);
            members.extend(self.constant(item, &ty, depth + 1)?);
        }
        Some(members)
    }

    fn plain_constant(&mut self, ty: Plain, lane: impl Fn(u32) -> ConstantLane) -> Option<Wide> {
        let bits =
            |index| if lane(index) == ConstantLane::Undef { Some(0) } else { lane(index).bits() };
        let value = self.builder.constant(ty.wide()?, bits)?;
        self.builder.undef_lanes(value, |index| lane(index) == ConstantLane::Undef)
    }
}

/// One lane of a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConstantLane {
    Bits(u128),
    Undef,
    Poison,
}

impl ConstantLane {
    pub fn bits(self) -> Option<u128> {
        if let ConstantLane::Bits(bits) = self { Some(bits) } else { None }
    }
}

pub type ConstantLanes = smallvec::SmallVec<[ConstantLane; 4]>;

/// Reads a constant of a type that can be held.
pub fn lanes(mut cursor: Cursor, ty: Plain) -> Option<ConstantLanes> {
    let count = ty.wide()?.lanes as usize;
    let element = |item: Cursor| match item.rest() {
        [_, value] => lane(value.text, ty),
        _ => None,
    };
    match cursor.peek() {
        "<" => cursor.group().items().map(element).collect::<Option<ConstantLanes>>(),
        "splat" if cursor.eat("splat") => Some(smallvec![element(cursor.group())?; count]),
        word if cursor.rest().len() == 1 => Some(smallvec![lane(word, ty)?; count]),
        _ => None,
    }
    .filter(|lanes| lanes.len() == count)
}

fn lane(word: &str, ty: Plain) -> Option<ConstantLane> {
    untyped_lane(word).or_else(|| match ty.kind {
        ElementKind::Integer => literal::integer(word).map(ConstantLane::Bits),
        _ => literal::float(word, ty.kind, ty.bits).map(ConstantLane::Bits),
    })
}

/// What each lane is, for a word that may stand for a value of any type.
fn untyped_lane(word: &str) -> Option<ConstantLane> {
    match word {
        "undef" => Some(ConstantLane::Undef),
        "poison" => Some(ConstantLane::Poison),
        "zeroinitializer" => Some(ConstantLane::Bits(0)),
        _ => None,
    }
}
