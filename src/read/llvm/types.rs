//! LLVM's types, and the scalars and vectors they flatten to.

use std::fmt;
use std::rc::Rc;

use crate::ir::ElementKind;
use crate::read::build::WideType;
use crate::read::lex::{Cursor, TokenKind};
use crate::read::literal;

/// How deeply types and constants may nest. What is deeper is opaque.
pub const MAX_NESTING: u32 = 32;

/// The most scalars and vectors in an aggregate that is held as values.
pub const MAX_MEMBERS: u64 = 64;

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
    /// Present for a pointer.
    pub address_space: Option<u32>,
}

/// A struct or an array.
#[derive(Debug)]
pub struct Aggregate {
    /// An array has one field, which is repeated.
    pub fields: Vec<Field>,
    pub array_length: Option<u64>,
    pub layout: Option<TypeLayout>,
    pub members: Option<Vec<Plain>>,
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
    pub alignment: u64,
}

impl Plain {
    pub fn scalar(kind: ElementKind, bits: u32) -> Plain {
        Plain { kind, bits, lanes: 1, is_vector: false, address_space: None }
    }

    pub fn is_pointer(self) -> bool {
        self.address_space.is_some()
    }

    pub fn wide(self) -> Option<WideType> {
        WideType::new(self.bits, self.lanes)
    }
}

impl fmt::Display for Plain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = match (self.kind, self.bits) {
            _ if self.address_space == Some(0) => "ptr",
            _ if self.is_pointer() => {
                &format!("ptr addrspace({})", self.address_space.unwrap_or(0))
            }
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

pub fn integer_bits(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

/// Takes `addrspace(N)` if it is there. `None` is a space that has no number.
pub fn address_space(cursor: &mut Cursor) -> Option<u32> {
    if cursor.eat("addrspace") { cursor.group().peek().parse().ok() } else { Some(0) }
}
