//! LLVM's types: their syntax, their layout in memory, and the scalars and vectors they flatten to.

use std::fmt;
use std::rc::Rc;

use smallvec::SmallVec;

use super::IrReader;
use crate::ir::ElementKind;
use crate::read::build::WideType;
use crate::read::lex::{self, Cursor, TokenKind};
use crate::read::literal;

/// How deeply types and constants may nest. What is deeper is opaque.
pub const MAX_NESTING: u32 = 32;

/// The most scalars and vectors in an aggregate that is held as values.
const MAX_MEMBERS: u64 = 64;

#[derive(Clone, Debug, Default)]
pub enum Ty {
    Void,
    Plain(Plain),
    Aggregate(Rc<Aggregate>),
    /// A type about which nothing is known.
    #[default]
    Opaque,
}

/// A scalar or a vector of fixed length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plain {
    pub kind: ElementKind,
    pub bits: u32,
    pub lanes: u32,
    pub is_vector: bool,
    pub is_pointer: bool,
}

/// A struct or an array.
#[derive(Debug)]
pub struct Aggregate {
    /// An array has one field, which is repeated.
    fields: Vec<Field>,
    array_length: Option<u64>,
    layout: Option<TypeLayout>,
    members: Option<Vec<Plain>>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub ty: Ty,
    /// In bytes, if the layout up to here is known.
    pub offset: Option<u64>,
    /// How many flattened members come before it.
    pub first_member: usize,
}

/// In bytes. The size includes the padding up to the next element of an array.
#[derive(Clone, Copy, Debug)]
pub struct TypeLayout {
    pub size: u64,
    alignment: u64,
}

impl Plain {
    pub fn scalar(kind: ElementKind, bits: u32) -> Plain {
        Plain { kind, bits, lanes: 1, is_vector: false, is_pointer: false }
    }

    pub fn wide(self) -> Option<WideType> {
        WideType::new(self.bits, self.lanes)
    }
}

impl fmt::Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = match (self.kind, self.bits) {
            _ if self.is_pointer => "ptr",
            (ElementKind::Integer, bits) => &format!("i{bits}"),
            (ElementKind::BFloat, _) => "bfloat",
            (ElementKind::Float, 16) => "half",
            (ElementKind::Float, 32) => "float",
            (ElementKind::Float, _) => "double",
        };
        if self.is_vector {
            write!(f, "<{} x {element}>", self.lanes)
        } else {
            f.write_str(element)
        }
    }
}

impl Ty {
    pub fn plain(&self) -> Option<Plain> {
        if let Ty::Plain(plain) = self { Some(*plain) } else { None }
    }

    /// This type changed by `change` if it is plain, and otherwise an opaque one.
    pub fn map(&self, change: impl FnOnce(Plain) -> Plain) -> Ty {
        self.plain().map_or(Ty::Opaque, |plain| Ty::Plain(change(plain)))
    }

    pub fn kind(&self) -> ElementKind {
        self.plain().map_or(ElementKind::Integer, |plain| plain.kind)
    }

    /// What a value of this type is flattened to, if it can be held.
    pub fn members(&self) -> Option<&[Plain]> {
        match self {
            Ty::Void => Some(&[]),
            Ty::Plain(plain) => plain.wide().map(|_| std::slice::from_ref(plain)),
            Ty::Aggregate(aggregate) => aggregate.members.as_deref(),
            Ty::Opaque => None,
        }
    }

    pub fn field(&self, index: u64) -> Option<Field> {
        let Ty::Aggregate(aggregate) = self else { return None };
        let Some(length) = aggregate.array_length else {
            return aggregate.fields.get(usize::try_from(index).ok()?).cloned();
        };
        let ty = aggregate.fields.first().filter(|_| index < length)?.ty.clone();
        let members = ty.members().map_or(0, <[_]>::len);
        Some(Field { ty, offset: None, first_member: members.saturating_mul(index as usize) })
    }

    pub fn array_element(&self) -> Option<Ty> {
        let Ty::Aggregate(aggregate) = self else { return None };
        aggregate.array_length.and(aggregate.fields.first()).map(|field| field.ty.clone())
    }
}

/// Whether a type starts at the cursor.
pub fn starts_type(cursor: &Cursor) -> bool {
    let word = cursor.peek();
    match cursor.kind() {
        Some(TokenKind::Word) => {
            integer_bits(word).is_some()
                || literal::float_type(word).is_some()
                || matches!(word, "ptr" | "void" | "label" | "token" | "metadata" | "target")
                || matches!(word, "fp128" | "x86_fp80" | "ppc_fp128" | "x86_mmx" | "x86_amx")
        }
        Some(TokenKind::Open) => word != "(",
        kind => kind == Some(TokenKind::Local),
    }
}

fn integer_bits(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

/// Takes `addrspace(N)` if it is there. `None` is a space that has no number.
pub fn address_space(cursor: &mut Cursor) -> Option<u32> {
    if cursor.eat("addrspace") { cursor.group().peek().parse().ok() } else { Some(0) }
}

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
        Ty::Plain(Plain { is_pointer: true, ..Plain::scalar(ElementKind::Integer, bits) })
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
            _ if plain.is_vector || plain.is_pointer || plain.kind != ElementKind::Integer => {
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
