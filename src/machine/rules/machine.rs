//! Reads the forms that describe a processor apart from its instructions.

use super::entries::parse_cost;
use super::known::add_patterns;
use super::syntax::{Arguments, Parsed, Sexp, Span, atoms};
use crate::machine::table::*;

impl Table {
    /// `(bank NAME :file FILE :holds data|masks|flags|memory|branches OPTION...)`
    pub(super) fn add_bank(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        const KEYS: &[&str] = &[
            "file",
            "holds",
            "unit",
            "widest",
            "scalar",
            "vector",
            "is",
            "named",
            "scratch",
            "classes",
            "surcharge",
            "threads",
            "space",
        ];
        let arguments = Arguments::new(items, KEYS)?;
        arguments.check_properties(&[
            "uniform",
            "floats",
            "clears-upper",
            "aligned-pairs",
            "ordered",
        ])?;
        let holds = match arguments.get("holds").map_or(Ok("data"), Sexp::atom)? {
            "data" => Holds::Data {
                unit: arguments.number("unit", 32)?,
                widest: arguments.number("widest", 64)?,
                scalar: arguments.number("scalar", 32)?,
                vector: arguments.get("vector").map(Sexp::number).transpose()?,
            },
            "masks" => Holds::Masks,
            "flags" => Holds::Flags,
            "memory" => Holds::Memory {
                address_space: arguments.number("space", 0)?,
                is_ordered: arguments.is("ordered"),
            },
            "branches" => Holds::Branches,
            _ => return span.fail("a bank holds `data`, `masks`, `flags`, `memory` or `branches`"),
        };
        let (mask_bits, unit) =
            (arguments.number("threads", 0)?, arguments.number::<u32>("unit", 32)?);
        let mask_units =
            [1, 2].into_iter().find(|&units| units * unit as usize == mask_bits as usize);
        if holds == Holds::Masks && mask_units.is_none() {
            return span.fail("expected `:threads N`, the bits of one register or of two");
        }
        let named = arguments.items("named").enumerate().map(|(index, each)| match each.items() {
            [name, number] => Ok((name.atom()?.to_owned(), number.number()?)),
            _ => Ok((each.atom()?.to_owned(), index as u16)),
        });
        let mut scratch = Vec::new();
        for run in arguments.items("scratch") {
            match run.items() {
                [first, last] => scratch.extend(first.number::<u16>()?..=last.number()?),
                _ => scratch.push(run.number()?),
            }
        }
        let bank = Bank {
            name: name(&arguments, span)?,
            file: self.file(&arguments, span)?,
            holds,
            is_uniform: arguments.is("uniform"),
            is_for_floats: arguments.is("floats"),
            clears_upper_bits: arguments.is("clears-upper"),
            aligns_pairs: arguments.is("aligned-pairs"),
            mask_bits,
            mask_units: mask_units.unwrap_or(0),
            surcharge: arguments.number("surcharge", 0)?,
            named: named.collect::<Parsed<_>>()?,
            scratch,
            classes: atoms(arguments.items("classes"))?,
        };
        self.banks.push(bank);
        Ok(())
    }

    /// `(limit NAME :for TRAITS :banks BANKS :forms TRAITS :at-most N)`
    pub(super) fn add_limit(&mut self, items: &[Sexp], _: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["for", "banks", "forms", "at-most"])?;
        let banks = arguments.items("banks").map(|each| Ok(self.place(each)?.bank));
        let banks = banks.collect::<Parsed<_>>()?;
        let (traits, forms) = (self.traits(&arguments, "for")?, self.traits(&arguments, "forms")?);
        self.limits.push(Limit { traits, banks, forms, at_most: arguments.number("at-most", 1)? });
        Ok(())
    }

    /// `(lacks MNEMONIC...)`
    pub(super) fn add_absent(&mut self, items: &[Sexp], _: Span) -> Parsed<()> {
        add_patterns(&mut self.variant.absent, items)
    }

    /// `(spelling USUAL OWN)`
    pub(super) fn add_spelling(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let [usual, own] = items else { return span.fail("expected `(spelling USUAL OWN)`") };
        self.variant.spellings.insert(usual.atom()?.to_owned(), own.atom()?.to_owned());
        Ok(())
    }

    /// `(hazard NAME :writer TRAITS :user TRAITS :exempt TRAITS :file FILE :waits N :on overwrite)`
    pub(super) fn add_hazard(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments =
            Arguments::new(items, &["writer", "user", "exempt", "file", "waits", "on"])?;
        let hazard = Hazard {
            name: name(&arguments, span)?,
            writer: self.traits(&arguments, "writer")?,
            user: self.traits(&arguments, "user")?,
            exempt: self.traits(&arguments, "exempt")?,
            file: self.file(&arguments, span)?,
            on_overwrite: arguments.get("on").and_then(Sexp::as_atom) == Some("overwrite"),
            waits: arguments.number("waits", 1)?,
        };
        self.hazards.push(hazard);
        Ok(())
    }

    /// `(producer PREFIX :at-most N :is uniform)`
    pub(super) fn add_producer(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["at-most", "is"])?;
        self.producers.push(Producer {
            name: name(&arguments, span)?,
            at_most: arguments.get("at-most").map(Sexp::number).transpose()?,
            is_uniform: arguments.is("uniform"),
        });
        Ok(())
    }

    /// `(implicit REGISTER :for TRAITS)`, among which `floats` may stand.
    pub(super) fn add_implicit_read(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["for"])?;
        let (register, traits) = (name(&arguments, span)?, self.traits(&arguments, "for")?);
        let is_for_floats = arguments.items("for").any(|each| each.as_atom() == Some("floats"));
        self.implicit_reads.push(ImplicitRead { register, traits, is_for_floats });
        Ok(())
    }

    /// `(objective NAME :instructions N :issue N :latency N :bytes N :path N)`
    pub(super) fn add_objective(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let keys = ["instructions", "issue", "latency", "bytes", "path"];
        let arguments = Arguments::new(items, &keys)?;
        let name = name(&arguments, span)?;
        let each = parse_cost(&arguments)?.unwrap_or(Cost::default());
        let path = arguments.number::<u8>("path", 0)?.into();
        self.objectives.retain(|(other, _)| *other != name);
        self.objectives.push((name, Weights { each, path }));
        Ok(())
    }

    /// `(pipe NAME :units N :cycles N :for PATTERNS)`. A later form of that name adds to it.
    pub(super) fn add_pipe(&mut self, items: &[Sexp], span: Span) -> Parsed<()> {
        let arguments = Arguments::new(items, &["units", "cycles", "for"])?;
        let name = name(&arguments, span)?;
        let at = self.pipes.iter().position(|pipe| pipe.name == name).unwrap_or_else(|| {
            self.pipes.push(Pipe { name, units: 1, users: Vec::new() });
            self.pipes.len() - 1
        });
        let (pipe, mut patterns) = (&mut self.pipes[at], Patterns::default());
        pipe.units = arguments.number("units", pipe.units)?;
        if pipe.units == 0 {
            return span.fail("a pipe has at least one unit");
        }
        add_patterns(&mut patterns, arguments.get("for").map_or(&[], Sexp::items))?;
        pipe.users.push((patterns, arguments.number("cycles", 1)?));
        Ok(())
    }

    pub(super) fn traits(&mut self, arguments: &Arguments, key: &str) -> Parsed<Traits> {
        arguments.items(key).try_fold(0, |all, each| {
            match Traits::checked_shl(1, intern(&mut self.traits, each.atom()?) as u32) {
                Some(bit) => Ok(all | bit),
                None => each.span.fail(format!("more than {} traits", Traits::BITS)),
            }
        })
    }

    fn file(&mut self, arguments: &Arguments, span: Span) -> Parsed<usize> {
        match arguments.get("file") {
            Some(file) => Ok(intern(&mut self.files, file.atom()?)),
            None => span.fail("`:file` is missing"),
        }
    }
}

fn name(arguments: &Arguments, span: Span) -> Parsed<String> {
    match arguments.positional {
        [name] => name.atom().map(str::to_owned),
        _ => span.fail("expected one name before the options"),
    }
}

fn intern(names: &mut Vec<String>, name: &str) -> usize {
    names.iter().position(|each| each == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    })
}
