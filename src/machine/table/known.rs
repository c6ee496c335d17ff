//! The lists of what satsel understands in a module and in a listing. What is on none of them is
//! declined, so that a new attribute or directive cannot make a result wrong.

use std::fmt;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::bank::BankId;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Known {
    /// One for each [`Category`].
    pub lists: [Patterns; Category::ALL.len()],
    /// The first is that of a module without a triple.
    pub platforms: Vec<Platform>,
    /// Each applies to the functions that have the attribute or feature that is its cause.
    pub restrictions: Vec<Restriction>,
    /// What an integer may start with, and the radix of the digits that follow.
    pub radixes: Vec<(String, u32)>,
    /// The directives that emit integers, and how many bytes each of those takes.
    pub data_widths: Vec<(String, usize)>,
    /// What may stand before an immediate, and may as well be left out.
    pub immediate_prefix: Option<char>,
}

impl Known {
    pub fn has(&self, category: Category, name: &str) -> bool {
        self.lists[category as usize].contains(name)
    }

    pub fn platform(&self, triple: Option<&str>) -> Option<&Platform> {
        self.platforms.iter().find(|each| triple.is_none_or(|it| each.triples.contains(it)))
    }

    /// An integer of up to 64 bits as an assembler reads it, with an optional minus sign.
    pub fn integer(&self, text: &str) -> Option<i128> {
        let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (digits, radix) = self.radixes.iter().find_map(|(prefix, radix)| {
            Some((unsigned.strip_prefix(prefix).filter(|digits| !digits.is_empty())?, *radix))
        })?;
        let magnitude = u64::from_str_radix(digits, radix).ok()?;
        (!digits.starts_with('+')).then_some(sign * i128::from(magnitude))
    }
}

/// What a list holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Category {
    /// The parts of a data layout, between its dashes.
    DataLayout,
    Convention,
    /// A function's attributes without quotes, its linkage and its kinds of metadata.
    Keyword,
    StringAttribute,
    /// String attributes that ask for code which `check` reads, and which `opt` does not write.
    CheckedAttribute,
    /// The attributes of parameters and results.
    ValueAttribute,
    /// The entries of `"target-features"`.
    Feature,
    /// The scalars and vectors of a signature.
    Type,
    /// Directives that may stand anywhere outside the function that is checked.
    Directive,
    /// Directives that may also stand among its instructions, because they emit nothing there.
    InertDirective,
    /// Instructions, with their operands, that do nothing.
    IdleInstruction,
}

impl Category {
    /// Each with its name in a `known` form, and in a message.
    pub const ALL: [(Category, &str, &str); 11] = [
        (Category::DataLayout, "data-layout", "data layout specification"),
        (Category::Convention, "convention", "calling convention"),
        (Category::Keyword, "keyword", "function attribute"),
        (Category::StringAttribute, "string-attribute", "function attribute"),
        (Category::CheckedAttribute, "checked-attribute", "function attribute"),
        (Category::ValueAttribute, "value-attribute", "parameter or result attribute"),
        (Category::Feature, "feature", "target feature"),
        (Category::Type, "type", "parameter or result type"),
        (Category::Directive, "directive", "directive"),
        (Category::InertDirective, "inert-directive", "directive"),
        (Category::IdleInstruction, "idle-instruction", "instruction"),
    ];
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Category::ALL[*self as usize].2)
    }
}

/// The triples that agree on the calling convention and the object format.
#[derive(Debug, Serialize, Deserialize)]
pub struct Platform {
    pub triples: Patterns,
    pub object_format: ObjectFormat,
    /// Whether the triples are another processor's, whose features say nothing of this one.
    pub is_foreign: bool,
    /// Whether an argument in several integer registers may start at an odd one.
    pub packs_pairs: bool,
    /// How many registers it fills before an entry point's first argument.
    pub preloaded: u16,
    /// The registers that no function may write.
    pub reserved: Vec<(BankId, u16)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectFormat {
    #[default]
    Elf,
    MachO,
    Coff,
}

/// What some functions must do without.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Restriction {
    /// The attribute, feature or triple that asks for it.
    pub cause: String,
    pub banks: Vec<BankId>,
    pub registers: Vec<(BankId, u16)>,
    pub mnemonics: Vec<String>,
    /// If there are any, `banks` and `mnemonics` are forbidden only just before one of these.
    pub successors: Vec<String>,
    /// Whether it forbids the constants that are placed among the code.
    pub has_no_literals: bool,
    /// Whether it forbids an access that is not aligned to its size.
    pub aligns_accesses: bool,
}

/// A set of names. In a pattern, `*` stands for any text and `#` for any run of digits and dots.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Patterns {
    exact: FxHashSet<String>,
    wild: Vec<String>,
}

impl Patterns {
    pub fn add(&mut self, pattern: String) {
        if pattern.contains(['*', '#']) {
            self.wild.push(pattern);
        } else {
            self.exact.insert(pattern);
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.exact.contains(name)
            || self.wild.iter().any(|pattern| matches(pattern.as_bytes(), name.as_bytes()))
    }
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let Some(at) = pattern.iter().position(|byte| b"*#".contains(byte)) else {
        return pattern == name;
    };
    let Some(name) = name.strip_prefix(&pattern[..at]) else { return false };
    let is_covered = |byte: &&u8| pattern[at] == b'*' || byte.is_ascii_digit() || **byte == b'.';
    let longest = name.iter().take_while(is_covered).count();
    (0..=longest).rev().any(|length| matches(&pattern[at + 1..], &name[length..]))
}
