//! What the IR that is embedded in MIR says of a function: its attributes and its arguments.

use crate::ir::{ElementKind, Extension, Facts, Function, Op, Passed, Signature, Type};
use crate::machine::table::{BankId, Restriction};
use crate::machine::target::{ArgumentLocation, Machine};
use crate::read::{self, Dump};

/// The module at the head of a MIR file, if it has one.
pub struct Embedded<'a>(Option<Dump<'a>>);

/// What a function's MIR does not say itself.
#[derive(Default)]
pub struct Interface {
    pub arguments: Vec<Argument>,
    /// What its attributes and `"target-features"` forbid. llc adds its own `-mattr` to those.
    pub restrictions: Vec<Restriction>,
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
    pub fn new(text: Option<&'a str>) -> Self {
        Embedded(text.map(|text| read::functions("", text)))
    }

    /// The error says why it is not known which instructions the function may use.
    pub fn interface(&self, machine: &Machine, name: &str) -> Result<Interface, String> {
        let Some(dump) = &self.0 else { return Ok(Interface::default()) };
        let function = dump.interface(name, machine);
        let read = function.as_ref().and_then(|it| Some((it, it.signature.as_ref()?)));
        let (function, signature) = read.ok_or("its attributes cannot be read")?;
        let modes = ["denormal-fp-math", "denormal-fp-math-f32"].map(|key| signature.string(key));
        let is_ieee = |mode: &str| mode.split(',').all(|each| each == "ieee");
        Ok(Interface {
            arguments: arguments(machine, function, signature).unwrap_or_default(),
            restrictions: machine.restrictions(signature).map_err(|it| it.to_string())?,
            has_other_floats: !modes.into_iter().flatten().all(is_ieee)
                || ["strictfp", "denormal_fpenv"].iter().any(|it| signature.keyword(it).is_some()),
        })
    }
}

/// The integers that have a `range` and are `noundef`, or that the caller has extended.
fn arguments(
    machine: &Machine,
    function: &Function,
    signature: &Signature,
) -> Option<Vec<Argument>> {
    // Which registers a shader's arguments get depends on its body.
    let layout = machine.layout(function, signature).ok().filter(|it| !it.is_entry_point)?;
    let argument = |(passed, slot): (&Passed, &ArgumentLocation)| {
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
