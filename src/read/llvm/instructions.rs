//! What each instruction computes, or else the type of what it gives.

use super::attributes::{Attributes, take_flags};
use super::operands::{ConstantLane, lanes};
use super::reader::IrReader;
use super::types::{Field, Plain, Ty, address_space, starts_type};
use super::value::TypedValue;
use crate::ir::{ElementKind, Flags, Op};
use crate::read::Fault;
use crate::read::build::{Call, Members, Wide};
use crate::read::lex::{Cursor, TokenKind};

/// What reading an instruction gives. It is a boundary if the result is unknown.
#[derive(Default)]
pub struct InstructionResult<'a> {
    pub result: TypedValue,
    pub attributes: Attributes,
    /// The function called, or `asm`.
    pub callee: Option<&'a str>,
}

impl<'a> IrReader<'a> {
    pub(super) fn instruction(
        &mut self,
        mut cursor: Cursor<'_, 'a>,
    ) -> Result<InstructionResult<'a>, Fault> {
        let cursor = &mut cursor;
        let result = match cursor.take() {
            "tail" | "musttail" | "notail" if cursor.eat("call") => return self.call(cursor, true),
            "call" => return self.call(cursor, true),
            "invoke" | "callbr" => return self.call(cursor, false),
            "getelementptr" => self.address(cursor)?,
            opcode @ ("load" | "phi" | "landingpad" | "alloca" | "atomicrmw" | "cmpxchg"
            | "va_arg") => TypedValue::unknown(self.effect_type(opcode, cursor)),
            opcode => self.operation(opcode, cursor)?,
        };
        Ok(InstructionResult { result, ..InstructionResult::default() })
    }

    /// The result type of an instruction that is always a boundary.
    fn effect_type(&mut self, opcode: &str, cursor: &mut Cursor<'_, 'a>) -> Ty {
        match opcode {
            "alloca" => {
                let space = cursor.items().find(|item| item.peek() == "addrspace");
                return self.pointer(space.map_or(Some(0), |mut item| address_space(&mut item)));
            }
            "atomicrmw" | "cmpxchg" | "va_arg" => {
                cursor.until(|token| token.text == ",");
                cursor.take();
            }
            _ => _ = Attributes::take(cursor),
        }
        let ty = self.ty(cursor);
        if opcode != "cmpxchg" {
            return ty;
        }
        let flag = Ty::Plain(Plain::scalar(ElementKind::Integer, 1));
        self.structure([ty, flag].into_iter().collect(), false)
    }

    fn operation(
        &mut self,
        opcode: &str,
        cursor: &mut Cursor<'_, 'a>,
    ) -> Result<TypedValue, Fault> {
        let flags = take_flags(cursor);
        let predicate = if matches!(opcode, "icmp" | "fcmp") { cursor.take() } else { "" };
        // A flag that is not known may change the meaning.
        if !starts_type(cursor) && !cursor.is_empty() {
            return Ok(TypedValue::default());
        }
        Ok(match opcode {
            "add" | "sub" | "mul" | "udiv" | "sdiv" | "urem" | "srem" | "and" | "or" | "xor"
            | "shl" | "lshr" | "ashr" | "fadd" | "fsub" | "fmul" | "fdiv" | "frem" => {
                let (ty, operands) = self.pair(cursor)?;
                let result = operands.zip(Op::from_name(opcode)).and_then(|(operands, op)| {
                    self.builder.arithmetic(op, flags, &operands, ty.kind())
                });
                TypedValue::plain(ty, result)
            }
            "icmp" | "fcmp" => {
                let (ty, operands) = self.pair(cursor)?;
                let result = operands.and_then(|[a, b]| match opcode {
                    "icmp" => self.builder.compare(predicate, flags, a, b),
                    _ => self.builder.compare_floats(predicate, flags, [a, b], ty.kind()),
                });
                let bit = Plain::scalar(ElementKind::Integer, 1);
                let condition = |Plain { lanes, is_vector, .. }| Plain { lanes, is_vector, ..bit };
                TypedValue::plain(ty.map(condition), result)
            }
            "fneg" | "freeze" => {
                let op = if opcode == "fneg" { Op::FNeg } else { Op::Freeze };
                let TypedValue { ty, members } = self.operand(cursor)?;
                let apply = |member| self.builder.arithmetic(op, flags, &[member], ty.kind());
                let members = members.and_then(|all| all.into_iter().map(apply).collect());
                TypedValue::new(ty, members)
            }
            "select" => {
                let condition = self.operand(cursor)?;
                let (a, b) = (self.next_operand(cursor)?, self.next_operand(cursor)?);
                let members = self.select(flags, &condition, &a, &b);
                TypedValue::new(a.ty, members)
            }
            "trunc" | "zext" | "sext" | "fptrunc" | "fpext" | "fptoui" | "fptosi" | "uitofp"
            | "sitofp" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "addrspacecast" => {
                let source = self.operand(cursor)?;
                cursor.expect("to")?;
                let ty = self.ty(cursor);
                let result = self.cast(opcode, flags, &source, &ty);
                TypedValue::plain(ty, result)
            }
            "extractelement" => {
                let (vector, index) = (self.operand(cursor)?, self.next_operand(cursor)?);
                let operands = vector.wide().zip(index.wide());
                let result = operands.and_then(|(vector, at)| self.builder.extract(vector, at));
                TypedValue::plain(
                    vector.ty.map(|ty| Plain { lanes: 1, is_vector: false, ..ty }),
                    result,
                )
            }
            "insertelement" => {
                let vector = self.operand(cursor)?;
                let (element, index) = (self.next_operand(cursor)?, self.next_operand(cursor)?);
                let operands = vector.wide().zip(element.wide()).zip(index.wide());
                let result = operands.and_then(|((into, x), at)| self.builder.insert(into, x, at));
                TypedValue::plain(vector.ty, result)
            }
            "shufflevector" => self.shuffle(cursor)?,
            "extractvalue" => {
                let aggregate = self.operand(cursor)?;
                let Some(field) = field(&aggregate.ty, *cursor) else {
                    return Ok(TypedValue::default());
                };
                let members =
                    aggregate.members.zip(field.ty.members()).and_then(|(all, wanted)| {
                        Some(all.get(field.first_member..)?.get(..wanted.len())?.into())
                    });
                TypedValue::new(field.ty, members)
            }
            "insertvalue" => {
                let (TypedValue { ty, members }, new) =
                    (self.operand(cursor)?, self.next_operand(cursor)?);
                let members = members.zip(new.members).and_then(|(mut all, new)| {
                    let first = field(&ty, *cursor)?.first_member;
                    all.get_mut(first..)?.get_mut(..new.len())?.copy_from_slice(&new);
                    Some(all)
                });
                TypedValue::new(ty, members)
            }
            _ => TypedValue::default(),
        })
    }

    /// Takes a type and two values of it.
    fn pair(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<(Ty, Option<[Wide; 2]>), Fault> {
        let first = self.operand(cursor)?;
        cursor.expect(",")?;
        let second = self.value(cursor, first.ty.clone())?;
        Ok((second.ty.clone(), first.wide().zip(second.wide()).map(Into::into)))
    }

    fn select(
        &mut self,
        flags: Flags,
        test: &TypedValue,
        a: &TypedValue,
        b: &TypedValue,
    ) -> Option<Members> {
        let (test, kinds) = (test.wide()?, a.ty.members()?);
        let choices = a.members.as_ref()?.iter().zip(b.members.as_ref()?).zip(kinds);
        choices.map(|((&a, &b), ty)| self.builder.select(flags, [test, a, b], ty.kind)).collect()
    }

    fn cast(
        &mut self,
        opcode: &str,
        mut flags: Flags,
        source: &TypedValue,
        ty: &Ty,
    ) -> Option<Wide> {
        let (value, to) = (source.wide()?, ty.plain()?);
        match opcode {
            "bitcast" => return self.builder.bitcast(value, to.wide()?),
            "ptrtoint" | "inttoptr" => return self.builder.resize(value, to.bits, Op::ZExt),
            "fptosi" | "fptoui" => flags |= Flags::PARTIAL,
            _ => {}
        }
        let op = Op::from_name(opcode)?;
        self.builder.convert(op, flags, (value, source.ty.kind()), (to.bits, to.kind))
    }

    fn shuffle(&mut self, cursor: &mut Cursor<'_, 'a>) -> Result<TypedValue, Fault> {
        let (a, b) = (self.operand(cursor)?, self.next_operand(cursor)?);
        cursor.expect(",")?;
        let Some(mask) = self.ty(cursor).plain() else { return Ok(TypedValue::default()) };
        let result = a.wide().zip(b.wide()).and_then(|(a, b)| {
            let index =
                |lane: &ConstantLane| lane.bits().map(|at| at.try_into().unwrap_or(u32::MAX));
            let indexes: Vec<_> = lanes(*cursor, mask)?.iter().map(index).collect();
            self.builder.shuffle(&[a, b], &indexes)
        });
        Ok(TypedValue::plain(a.ty.map(|ty| Plain { lanes: mask.lanes, ..ty }), result))
    }

    fn call(
        &mut self,
        cursor: &mut Cursor<'_, 'a>,
        may_be_pure: bool,
    ) -> Result<InstructionResult<'a>, Fault> {
        let attributes = Attributes::take(cursor);
        let ty = self.ty(cursor);
        let callee = match (cursor.kind(), cursor.take()) {
            (Some(TokenKind::Global), name) => Some(name[1..].trim_matches('"')),
            (_, word) => Some(word).filter(|&word| word == "asm"),
        };
        if callee == Some("llvm.assume") && cursor.peek() == "(" {
            self.assume(cursor)?;
        }
        let mut members = None;
        let intrinsic = callee.filter(|name| name.starts_with("llvm.") && may_be_pure);
        let result = ty.members().and_then(|members| members.first()?.wide());
        if let (Some(name), Some(result), "(") = (intrinsic, result, cursor.peek())
            && let Some((operands, kind)) = self.arguments(cursor.group())?
        {
            let call = Call { flags: attributes.flags, operands: &operands, kind, result };
            members = self.builder.intrinsic(name, call);
        }
        Ok(InstructionResult { result: TypedValue::new(ty, members), attributes, callee })
    }

    /// The arguments and the kind of the first, if all are known scalars or vectors.
    pub(super) fn arguments(
        &mut self,
        list: Cursor<'_, 'a>,
    ) -> Result<Option<(Members, ElementKind)>, Fault> {
        let (mut operands, mut kind) = (Members::new(), None);
        for mut item in list.items() {
            let ty = self.ty(&mut item);
            // The words of a constant expression pass for attributes, and leave nothing.
            Attributes::take(&mut item);
            if item.is_empty() || ty.plain().is_none() {
                return Ok(None);
            }
            kind.get_or_insert(ty.kind());
            let Some(operand) = self.value(&mut item, ty)?.wide() else { return Ok(None) };
            operands.push(operand);
        }
        Ok(Some((operands, kind.unwrap_or(ElementKind::Integer))))
    }
}

/// The field of `ty` that the indexes at the cursor lead to.
fn field(ty: &Ty, mut cursor: Cursor) -> Option<Field> {
    let mut field = Field { ty: ty.clone(), offset: None, first_member: 0 };
    while cursor.eat(",") {
        let inner = field.ty.field(cursor.take().parse().ok()?)?;
        field =
            Field { first_member: field.first_member.checked_add(inner.first_member)?, ..inner };
    }
    Some(field)
}
