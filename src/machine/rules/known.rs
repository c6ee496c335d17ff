//! The lists of what satsel understands in a module and in a listing. What is on none of them is
//! declined, so that a new attribute or directive cannot make a result wrong.

use std::fmt;

use rustc_hash::FxHashSet;

use super::syntax::{Arguments, Parsed, Sexp, Span};
use super::table::{BankId, Table};
use crate::diagnostic::suggestion;

#[derive(Debug, Default)]
pub struct Known {
    /// One for each [`Category`].
    lists: [Patterns; Category::ALL.len()],
    /// The first is that of a module without a triple.
    platforms: Vec<Platform>,
    /// Each applies to the functions that have the attribute or feature that is its cause.
    pub restrictions: Vec<Restriction>,
    /// What an integer may start with, and the radix of the digits that follow.
    radixes: Vec<(String, u32)>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// The parts of a data layout, between its dashes.
    DataLayout,
    Convention,
    /// A function's attributes without quotes, its linkage and its kinds of metadata.
    Keyword,
    StringAttribute,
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
    const ALL: [(Category, &str, &str); 10] = [
        (Category::DataLayout, "data-layout", "data layout specification"),
        (Category::Convention, "convention", "calling convention"),
        (Category::Keyword, "keyword", "function attribute"),
        (Category::StringAttribute, "string-attribute", "function attribute"),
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
#[derive(Debug)]
pub struct Platform {
    triples: Patterns,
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ObjectFormat {
    #[default]
    Elf,
    MachO,
    Coff,
}

/// What some functions must do without.
#[derive(Clone, Debug, Default)]
pub struct Restriction {
    /// The attribute, feature or triple that asks for it.
    pub cause: String,
    pub banks: Vec<BankId>,
    pub registers: Vec<(BankId, u16)>,
    pub mnemonics: Vec<String>,
    /// If there are any, `mnemonics` are forbidden only just before one of these.
    pub successors: Vec<String>,
}

/// A set of names. In a pattern, `*` stands for any text and `#` for any run of digits and dots.
#[derive(Debug, Default)]
struct Patterns {
    exact: FxHashSet<String>,
    wild: Vec<String>,
}

impl Patterns {
    fn add<'a>(&mut self, items: impl IntoIterator<Item = &'a Sexp>) -> Parsed<()> {
        for item in items {
            let pattern = word(item)?;
            if pattern.contains(['*', '#']) {
                self.wild.push(pattern);
            } else {
                self.exact.insert(pattern);
            }
        }
        Ok(())
    }

    fn contains(&self, name: &str) -> bool {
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

impl Table {
    /// `(known CATEGORY PATTERN...)`
    pub(super) fn add_known(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let Some((first, patterns)) = items.split_first() else {
            return span.fail("expected `(known CATEGORY NAME...)`");
        };
        let (name, names) = (first.atom()?, Category::ALL.map(|(_, name, _)| name));
        match names.iter().position(|each| *each == name) {
            Some(index) => self.known.lists[index].add(patterns),
            None => first.span.fail(format!("unknown list `{name}`{}", suggestion(name, names))),
        }
    }

    /// `(platform TRIPLE... :object FORMAT :reserves REGISTERS :preloads N :is PROPERTIES)`
    pub(super) fn add_platform(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["object", "reserves", "preloads", "is"])?;
        let mut triples = Patterns::default();
        triples.add(arguments.positional)?;
        let platform = Platform {
            triples,
            object_format: match arguments.get("object").map_or(Ok("elf"), Sexp::atom)? {
                "elf" => ObjectFormat::Elf,
                "mach-o" => ObjectFormat::MachO,
                "coff" => ObjectFormat::Coff,
                _ => return span.fail("the object formats are `elf`, `mach-o` and `coff`"),
            },
            is_foreign: arguments.is("foreign"),
            packs_pairs: arguments.is("packs-pairs"),
            preloaded: arguments.number("preloads", 0)?,
            reserved: self.reserved(&arguments)?,
        };
        self.known.platforms.push(platform);
        Ok(())
    }

    /// `(restriction CAUSE :banks BANKS :reserves REGISTERS :instructions NAMES :before NAMES)`
    pub(super) fn add_restriction(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["banks", "reserves", "instructions", "before"])?;
        let [cause] = arguments.positional else {
            return span.fail("expected one attribute or feature before the options");
        };
        let banks = arguments.items("banks").map(|each| Ok(self.place(each)?.bank));
        let restriction = Restriction {
            cause: word(cause)?,
            banks: banks.collect::<Parsed<_>>()?,
            registers: self.reserved(&arguments)?,
            mnemonics: arguments.items("instructions").map(word).collect::<Parsed<_>>()?,
            successors: arguments.items("before").map(word).collect::<Parsed<_>>()?,
        };
        self.known.restrictions.push(restriction);
        Ok(())
    }

    /// `(radix "PREFIX" N)`. The first prefix that fits applies.
    pub(super) fn add_radix(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [prefix, radix] = items else { return span.fail("expected `(radix \"PREFIX\" N)`") };
        match radix.number()? {
            number @ 2..=36 => self.known.radixes.push((word(prefix)?, number)),
            _ => return radix.span.fail("a radix is from 2 to 36"),
        }
        Ok(())
    }

    /// `(immediate-prefix "CHARACTER")`
    pub(super) fn set_immediate_prefix(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let prefix = if let [only] = items { only.text()?.parse().ok() } else { None };
        if prefix.is_none() {
            return span.fail("expected `(immediate-prefix \"CHARACTER\")`");
        }
        self.known.immediate_prefix = prefix;
        Ok(())
    }

    fn reserved(&self, arguments: &Arguments) -> Parsed<Vec<(BankId, u16)>> {
        let register = |item: &Sexp| match item.items() {
            [bank, number] => Ok((self.place(bank)?.bank, number.number()?)),
            _ => item.span.fail("expected `(BANK NUMBER)`"),
        };
        arguments.items("reserves").map(register).collect()
    }
}

/// A name, which needs quotes only if it has a space.
fn word(item: &Sexp) -> Parsed<String> {
    item.atom().or_else(|_| item.text()).map(str::to_owned)
}
