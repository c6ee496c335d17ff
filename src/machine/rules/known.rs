//! Reads the forms that say what is understood in a module and in a listing.

use super::syntax::{Arguments, Parsed, Sexp, Span};
use crate::diagnostic::suggestion;
use crate::machine::table::{
    Alias, BankId, Category, ObjectFormat, Patterns, Platform, Restriction, Table,
};

impl Table {
    /// `(known CATEGORY PATTERN...)`
    pub(super) fn add_known(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let Some((first, patterns)) = items.split_first() else {
            return span.fail("expected `(known CATEGORY NAME...)`");
        };
        let (name, names) = (first.atom()?, Category::ALL.map(|(_, name, _)| name));
        match names.iter().position(|each| *each == name) {
            Some(index) => add_patterns(&mut self.known.lists[index], patterns),
            None => first.span.fail(format!("unknown list `{name}`{}", suggestion(name, names))),
        }
    }

    /// `(platform TRIPLE... :object FORMAT :reserves REGISTERS :preloads N :is PROPERTIES)`
    pub(super) fn add_platform(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["object", "reserves", "preloads", "is"])?;
        let mut triples = Patterns::default();
        add_patterns(&mut triples, arguments.positional)?;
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

    /// `(restriction CAUSE :banks BANKS :reserves REGISTERS :instructions NAMES :before NAMES
    /// :is PROPERTIES)`
    pub(super) fn add_restriction(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments =
            Arguments::new(items, &["banks", "reserves", "instructions", "before", "is"])?;
        arguments.check_properties(&["without-literals", "aligned"])?;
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
            has_no_literals: arguments.is("without-literals"),
            aligns_accesses: arguments.is("aligned"),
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

    /// `(data-width BYTES DIRECTIVE...)`
    pub(super) fn add_data_width(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [bytes, directives @ ..] = items else {
            return span.fail("expected `(data-width BYTES DIRECTIVE...)`");
        };
        let width @ 1..=8 = bytes.number()? else {
            return bytes.span.fail("a width is from 1 to 8 bytes");
        };
        for directive in directives {
            self.known.data_widths.push((word(directive)?, width));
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

    /// `(alias "WRITTEN" "MEANT")`
    pub(super) fn add_alias(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [written, meant] = items else {
            return span.fail("expected `(alias \"WRITTEN\" \"MEANT\")`");
        };
        let braces = written.text()?.chars().filter(|c| matches!(c, '{' | '}'));
        let braces: String = braces.collect();
        if braces.len() > 8 || braces != "{}".repeat(braces.len() / 2) {
            return written.span.fail("expected at most four holes, each written `{NAME}`");
        }
        self.aliases.push(Alias::new(written.text()?, meant.text()?, self.known.immediate_prefix));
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

pub(super) fn add_patterns(patterns: &mut Patterns, items: &[Sexp]) -> Parsed<()> {
    items.iter().try_for_each(|item| word(item).map(|pattern| patterns.add(pattern)))
}
