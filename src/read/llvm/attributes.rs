//! The flags, attributes and metadata that say something about a value.

use smallvec::SmallVec;

use super::Globals;
use super::types::starts_type;
use crate::ir::{ElementKind, Extension, Flags};
use crate::read::lex::{self, Cursor, Token, TokenKind};
use crate::read::literal;

#[derive(Default)]
pub struct Attributes {
    pub flags: Flags,
    pub is_noundef: bool,
    /// The value is poison outside these ranges, whose ends are excluded, if there are any.
    pub ranges: SmallVec<[(u128, u128); 1]>,
    pub promises: Promises,
    /// By how many units in the last place `!fpmath` lets the value be off, rounded up.
    pub max_error: Option<u16>,
    pub extension: Option<Extension>,
    pub inreg: bool,
    pub is_sret: bool,
    pub is_swift_self: bool,
    pub is_noalias: bool,
    /// In bytes.
    pub dereferenceable: u64,
    pub alias_metadata: String,
    pub convention: Option<String>,
}

impl Attributes {
    /// Takes every word before the next type or value.
    pub fn take(cursor: &mut Cursor) -> Attributes {
        let mut attributes = Attributes::default();
        while matches!(cursor.kind(), Some(TokenKind::Word | TokenKind::String))
            && !starts_type(cursor)
            && !starts_constant(cursor.peek())
        {
            let word = cursor.take();
            let arguments = (cursor.peek() == "(").then(|| cursor.group());
            match word {
                "noundef" => attributes.is_noundef = true,
                "range" => attributes.add_ranges(arguments.map_or(&[], |inside| inside.rest())),
                "zeroext" => attributes.extension = Some(Extension::Zero),
                "signext" => attributes.extension = Some(Extension::Sign),
                "inreg" => attributes.inreg = true,
                "cc" => attributes.convention = Some(format!("cc{}", cursor.take())),
                "nonnull" => attributes.promises.is_nonnull = true,
                "sret" => attributes.is_sret = true,
                "swiftself" => attributes.is_swift_self = true,
                "noalias" => attributes.is_noalias = true,
                "dereferenceable" => {
                    let bytes = arguments.and_then(|inside| inside.peek().parse().ok());
                    attributes.dereferenceable = bytes.unwrap_or(0);
                    attributes.promises.is_dereferenceable = true;
                }
                "nofpclass" => {
                    let names = arguments.map_or(&[][..], |inside| inside.rest());
                    let classes = names.iter().filter_map(|name| float_classes(name.text));
                    attributes.promises.excluded_classes = classes.fold(0, |all, each| all | each);
                }
                "align" => {
                    let bytes = arguments.map_or_else(|| cursor.take(), |inside| inside.peek());
                    attributes.promises.alignment = literal::integer(bytes).unwrap_or(0);
                }
                _ if is_convention(word) => attributes.convention = Some(word.to_owned()),
                _ if cursor.eat("=") => _ = cursor.take(),
                _ => attributes.flags |= literal::flag(word).unwrap_or_default(),
            }
        }
        attributes
    }

    /// Adds what an instruction's `!range`, `!fpmath`, `!noundef` and alias metadata say.
    pub fn add_metadata(&mut self, metadata: &[Token], globals: &Globals) {
        for mut attachment in Cursor::new(metadata).items() {
            let kind = attachment.take();
            let list = || {
                let named = globals.number_list(attachment.peek());
                named.map_or_else(|| attachment.rest().to_vec(), lex::fragment)
            };
            match kind {
                "!noundef" => self.is_noundef = true,
                "!tbaa" | "!alias.scope" | "!noalias" | "!invariant.load" => {
                    self.alias_metadata.extend([kind, attachment.peek()]);
                }
                "!range" => self.add_ranges(&list()),
                "!fpmath" => {
                    let units = |token: &Token| literal::float(token.text, ElementKind::Float, 64);
                    let units =
                        list().iter().find_map(units).map(|bits| f64::from_bits(bits as u64));
                    self.max_error = units.map(|units| units.ceil() as u16);
                }
                _ => {}
            }
        }
    }

    /// Reads the integers among `tokens` in pairs. Of two promises the first is kept, which is
    /// weaker than both.
    fn add_ranges(&mut self, tokens: &[Token]) {
        let bounds: SmallVec<[u128; 2]> =
            tokens.iter().filter_map(|token| literal::integer(token.text)).collect();
        if self.ranges.is_empty() && !lex::is_open(tokens) && bounds.len().is_multiple_of(2) {
            self.ranges.extend(bounds.chunks(2).map(|pair| (pair[0], pair[1])));
        }
    }
}

/// Takes the flags that follow an opcode.
pub fn take_flags(cursor: &mut Cursor) -> Flags {
    let mut flags = Flags::empty();
    while let Some(flag) = literal::flag(cursor.peek()) {
        flags |= flag;
        cursor.take();
    }
    flags
}

fn starts_constant(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
        || matches!(
            word,
            "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" | "splat"
        )
        || ["u0x", "s0x", "f0x"].iter().any(|start| word.starts_with(start))
}

fn is_convention(word: &str) -> bool {
    let families = ["amdgpu_", "aarch64_", "arm_", "ptx_", "spir_", "riscv_", "x86_"];
    word.ends_with("cc")
        || word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok())
        || families.iter().any(|family| word.starts_with(family))
}

/// What the attributes of a value say of it, beyond its range.
#[derive(Clone, Copy, Default)]
pub struct Promises {
    pub is_nonnull: bool,
    pub is_dereferenceable: bool,
    /// In bytes, or 0.
    pub alignment: u128,
    /// The classes that a float is not in, as a mask of `llvm.is.fpclass`.
    pub excluded_classes: u128,
}

/// The mask of a class that `nofpclass` names.
pub fn float_classes(word: &str) -> Option<u128> {
    Some(match word {
        "snan" => 0x1,
        "qnan" => 0x2,
        "nan" => 0x3,
        "ninf" => 0x4,
        "nnorm" => 0x8,
        "nsub" => 0x10,
        "nzero" => 0x20,
        "pzero" => 0x40,
        "zero" => 0x60,
        "psub" => 0x80,
        "sub" => 0x90,
        "pnorm" => 0x100,
        "norm" => 0x108,
        "pinf" => 0x200,
        "inf" => 0x204,
        "all" => 0x3ff,
        _ => return literal::integer(word),
    })
}
