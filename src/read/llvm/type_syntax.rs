//! Parses types, and lays them out in memory.

use std::rc::Rc;

use smallvec::SmallVec;

use super::reader::IrReader;
use super::types::{
    Aggregate, Field, MAX_MEMBERS, MAX_NESTING, Plain, Ty, TypeLayout, address_space, integer_bits,
    starts_type,
};
use crate::ir::ElementKind;
use crate::read::lex::{self, Cursor, TokenKind};
use crate::read::literal;

impl<'a> IrReader<'a> {
    /// Takes a type, or nothing if none starts here. A function type stands for its result.
    pub(super) fn ty(&mut self, cursor: &mut Cursor<'_, 'a>) -> Ty {
        self.nested_type(cursor, 0)
    }

    fn nested_type(&mut self, cursor: &mut Cursor<'_, 'a>, depth: u32) -> Ty {
        if !starts_type(cursor) {
            return Ty::Opaque;
        }
        let (kind, first) = (cursor.kind(), cursor.peek());
        let inside = if kind == Some(TokenKind::Open) { Some(cursor.group()) } else { None };
        let mut pointer_space = None;
        if inside.is_none() && cursor.take() == "ptr" {
            pointer_space = Some(address_space(cursor));
        }
        loop {
            match cursor.peek() {
                "(" => _ = cursor.group(),
                "*" | "addrspace" => {
                    pointer_space = Some(address_space(cursor));
                    cursor.eat("*");
                }
                _ => break,
            }
        }
        match (pointer_space, inside) {
            (Some(space), _) => self.pointer(space),
            _ if depth >= MAX_NESTING => Ty::Opaque,
            (_, Some(inside)) => self.bracketed(first, inside, depth + 1).unwrap_or_default(),
            _ if kind == Some(TokenKind::Local) => self.named(first, depth + 1),
            _ if first == "void" => Ty::Void,
            _ => integer_bits(first)
                .map(|bits| (ElementKind::Integer, bits))
                .or_else(|| literal::float_type(first))
                .map_or(Ty::Opaque, |(kind, bits)| Ty::Plain(Plain::scalar(kind, bits))),
        }
    }

    /// A pointer is opaque if the module gives it another width than the target does.
    pub(super) fn pointer(&self, address_space: Option<u32>) -> Ty {
        let Some(space) = address_space.filter(|_| self.has_known_layout) else {
            return Ty::Opaque;
        };
        let bits = self.builder.dialect.pointer_bits(space);
        if space != 0 && self.globals.specified(&format!("p{space}")).is_some_and(|it| it != bits) {
            return Ty::Opaque;
        }
        Ty::Plain(Plain { address_space, ..Plain::scalar(ElementKind::Integer, bits) })
    }

    fn named(&mut self, name: &'a str, depth: u32) -> Ty {
        if let Some(ty) = self.named_types.get(name) {
            return ty.clone();
        }
        // A type that contains itself finds this entry.
        self.named_types.insert(name, Ty::Opaque);
        let tokens = lex::fragment(self.globals.named_type(name).unwrap_or_default());
        let ty = self.nested_type(&mut Cursor::new(&tokens), depth);
        self.named_types.insert(name, ty.clone());
        ty
    }

    fn bracketed(&mut self, bracket: &str, mut inside: Cursor<'_, 'a>, depth: u32) -> Option<Ty> {
        let is_packed = bracket == "<" && inside.peek() == "{";
        if bracket == "{" || is_packed {
            let items = if is_packed { inside.group() } else { inside }.items();
            let fields = items.map(|mut item| self.nested_type(&mut item, depth)).collect();
            return Some(self.structure(fields, is_packed));
        }
        let length: u64 = inside.take().parse().ok()?;
        inside.expect("x").ok()?;
        let element = self.nested_type(&mut inside, depth);
        if bracket == "<" {
            // What a bitcast does to a vector depends on the byte order.
            let element = element.plain().filter(|it| !it.is_vector && self.has_known_layout)?;
            return Some(Ty::Plain(Plain {
                lanes: length.try_into().ok()?,
                is_vector: true,
                ..element
            }));
        }
        let layout = (self.layout(&element)).and_then(|layout| {
            Some(TypeLayout { size: layout.size.checked_mul(length)?, ..layout })
        });
        let members = (element.members())
            .filter(|members| length.saturating_mul(members.len().max(1) as u64) <= MAX_MEMBERS)
            .map(|members| members.repeat(length as usize));
        let fields = vec![Field { ty: element, offset: Some(0), first_member: 0 }];
        Some(Ty::Aggregate(Rc::new(Aggregate {
            fields,
            array_length: Some(length),
            layout,
            members,
        })))
    }

    pub(super) fn structure(&self, types: SmallVec<[Ty; 4]>, is_packed: bool) -> Ty {
        let mut layout = Some(TypeLayout { size: 0, alignment: 1 });
        let mut members = Some(Vec::new());
        let mut fields = Vec::with_capacity(types.len());
        for ty in types {
            let mut offset = None;
            layout = layout.zip(self.layout(&ty)).and_then(|(before, field)| {
                let alignment = if is_packed { 1 } else { field.alignment };
                offset = before.size.checked_next_multiple_of(alignment);
                let size = offset?.checked_add(field.size)?;
                Some(TypeLayout { size, alignment: alignment.max(before.alignment) })
            });
            let first_member = members.as_ref().map_or(0, Vec::len);
            members = members.and_then(|mut members| {
                members.extend(ty.members()?);
                (members.len() as u64 <= MAX_MEMBERS).then_some(members)
            });
            fields.push(Field { ty, offset, first_member });
        }
        let layout = layout.and_then(|TypeLayout { size, alignment }| {
            Some(TypeLayout { size: size.checked_next_multiple_of(alignment)?, alignment })
        });
        Ty::Aggregate(Rc::new(Aggregate { fields, array_length: None, layout, members }))
    }

    pub(super) fn layout(&self, ty: &Ty) -> Option<TypeLayout> {
        let plain = match ty {
            Ty::Plain(plain) => plain,
            Ty::Aggregate(aggregate) => return aggregate.layout,
            Ty::Void | Ty::Opaque => return None,
        };
        let bytes = (u64::from(plain.bits) * u64::from(plain.lanes)).div_ceil(8);
        let alignment = match bytes {
            _ if plain.is_vector || plain.is_pointer() || plain.kind != ElementKind::Integer => {
                bytes.next_power_of_two()
            }
            // Without a data layout the target's applies, and targets differ only on wide integers.
            ..=8 if self.globals.data_layout.is_none() => bytes.next_power_of_two(),
            ..=4 => bytes.next_power_of_two(),
            5..=8 => u64::from(self.globals.specified("i64")?) / 8,
            _ => u64::from(self.globals.specified("i128").or(self.globals.specified("i64"))?) / 8,
        };
        Some(TypeLayout { size: bytes.checked_next_multiple_of(alignment)?, alignment })
    }
}
