//! What the IR that is embedded in MIR says of a function: its attributes and its arguments.

use rustc_hash::FxHashMap;

use crate::ir::{ElementKind, Extension, Facts, Op, Passed, Type};
use crate::read::{self, Dump};
use crate::rules::BankId;
use crate::target::{Machine, Slot};

/// The module at the head of a MIR file.
pub struct Embedded<'a> {
    dump: Dump<'a>,
    triple: String,
    /// The text of each group of attributes, by its name, such as `#0`.
    groups: FxHashMap<&'a str, &'a str>,
    /// The first line of each function.
    headers: FxHashMap<String, &'a str>,
}

/// What a function's MIR does not say itself.
#[derive(Default)]
pub struct Interface {
    pub arguments: Vec<Argument>,
    /// Whether it may flush denormals or round otherwise. MIR's own `mode` shows `dynamic` as `ieee`.
    pub has_other_floats: bool,
}

/// What holds of a physical register on entry.
pub struct Argument {
    bank: BankId,
    number: u16,
    ty: Type,
    pub facts: Facts,
}

impl<'a> Embedded<'a> {
    pub fn new(text: &'a str) -> Self {
        let triple = read::target_hint(text).triple.unwrap_or_default();
        let lines = || text.lines().map(str::trim_start);
        let groups = lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "));
        let headers = lines()
            .filter(|line| line.starts_with("define "))
            .filter_map(|line| Some((read::functions("", line).entries.pop()?.name, line)));
        Embedded {
            dump: read::functions("", text),
            triple,
            groups: groups.collect(),
            headers: headers.collect(),
        }
    }

    pub fn interface(&self, machine: &Machine, name: &str) -> Interface {
        let attributes = self.attributes(name);
        let modes = ["denormal-fp-math", "denormal-fp-math-f32"].map(|key| value(&attributes, key));
        let is_ieee = |mode: &str| mode.split(',').all(|each| each == "ieee");
        let has_other_floats =
            !modes.into_iter().flatten().all(is_ieee) || attributes.contains(" strictfp ");
        Interface { arguments: self.arguments(machine, name), has_other_floats }
    }

    /// A function's first line, with the groups that it names written out after it.
    fn attributes(&self, name: &str) -> String {
        let header = self.headers.get(name).copied().unwrap_or_default();
        let groups = header.split(' ').filter_map(|word| self.groups.get(word).copied());
        [header].into_iter().chain(groups).collect::<Vec<_>>().join(" ")
    }

    /// The integers that have a `range` and are `noundef`, or that the caller has extended.
    fn arguments(&self, machine: &Machine, name: &str) -> Vec<Argument> {
        let family = machine.family();
        let read = || {
            family.llc().is_conventional(&self.triple).then_some(())?;
            let function = self.dump.interface(name, machine)?;
            // Which registers a shader's arguments get depends on its body.
            let is_plain = |convention: &str| matches!(convention, "ccc" | "fastcc");
            let signature = function.signature.as_ref().filter(|it| is_plain(&it.convention))?;
            let layout = machine.layout(&function, signature).ok()?;
            let argument = |(passed, slot): (&Passed, &Slot)| {
                let (source, bank) = (function.dag[passed.value], slot.bank);
                let (&[number], ElementKind::Integer, false) =
                    (&slot.registers[..], passed.kind, passed.is_vector)
                else {
                    return None;
                };
                let range = function.inputs[source.payload as usize].range;
                let own = range.map(|(least, most)| Facts::range(source.ty, least, most));
                let (ty, facts) = match slot.extension {
                    Some((how, bits)) if bits > source.ty.bits() => {
                        let op = if how == Extension::Zero { Op::ZExt } else { Op::SExt };
                        let own = own.unwrap_or(Facts::unknown(source.ty));
                        (Type::int(bits), Facts::of(op, Type::int(bits), &[(source.ty, own)]))
                    }
                    _ => (source.ty, own?),
                };
                Some(Argument { bank: machine.table().bank_named(bank)?, number, ty, facts })
            };
            Some(signature.parameters.iter().zip(&layout.parameters).filter_map(argument).collect())
        };
        read().unwrap_or_default()
    }
}

/// The value of the attribute `"key"="value"`.
fn value<'t>(attributes: &'t str, key: &str) -> Option<&'t str> {
    attributes.split_once(&format!("\"{key}\"=\""))?.1.split('"').next()
}

impl Argument {
    /// Its type, if it is all of the physical `register`.
    pub fn type_in(&self, machine: &Machine, register: &str) -> Option<Type> {
        let number = register.trim_start_matches(|c: char| !c.is_ascii_digit()).parse();
        let is_it = number == Ok(self.number)
            && machine.bank_of_class(register) == Some(self.bank)
            && machine.family().register_class_type(register) == Some(self.ty);
        is_it.then_some(self.ty)
    }
}
