//! What the IR that is embedded in MIR says of a function: its attributes and its arguments.

use super::change::Refusal;
use crate::ir::{ElementKind, Extension, Facts, Function, Op, Passed, Signature, Type};
use crate::machine::table::{BankId, Restriction};
use crate::machine::target::{ArgumentLocation, Machine};
use crate::read::Dump;

/// What a function's MIR does not say itself.
#[derive(Default)]
pub struct Interface {
    pub arguments: Vec<ArgumentFacts>,
    /// What its attributes and `"target-features"` forbid. llc adds its own `-mattr` to those.
    pub restrictions: Vec<Restriction>,
    /// Whether it is `optsize` or `minsize`.
    pub is_for_size: bool,
    /// Whether it is hardened against speculation, which llc does only for branches on flags.
    pub keeps_branches: bool,
    /// Whether its float arithmetic is known to be the table's, with no exception to be observed.
    pub lifts_floats: bool,
    /// How often each block runs, in the order of the text. It is empty if that is not known.
    pub frequencies: Vec<u64>,
    /// How many virtual registers are taken, though the text may not mention them.
    pub registers: u32,
    pub caution: Caution,
}

/// How much is risked that only the finished code can show, such as its occupancy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Caution {
    /// Whoever finishes the MIR can measure it.
    #[default]
    Measured,
    /// The same at the quick level, which regroups too little to keep values alive for longer.
    Quick,
    /// Register pressure is estimated.
    Estimated,
    /// So it is, and each cone is replaced alone, with no value shared or moved.
    Strict,
}

/// What holds of a physical register on entry.
pub struct ArgumentFacts {
    bank: BankId,
    number: u16,
    ty: Type,
    pub facts: Facts,
}

impl Interface {
    /// Of the function `name` in a file of MIR. The error says why it is not known which
    /// instructions that may use.
    pub fn new(machine: &Machine, dump: &Dump, name: &str) -> Result<Interface, Refusal> {
        if !dump.has_embedded_module() {
            return Ok(Interface::default());
        }
        let function = dump.interface(name, machine);
        let read = function.as_ref().and_then(|it| Some((it, it.signature.as_ref()?)));
        let (function, signature) = read.ok_or(Refusal::Attributes)?;
        Ok(Interface {
            arguments: arguments(machine, function, signature).unwrap_or_default(),
            restrictions: machine.restrictions(signature)?,
            is_for_size: ["optsize", "minsize"].iter().any(|it| signature.keyword(it).is_some()),
            keeps_branches: signature.keyword("speculative_load_hardening").is_some(),
            lifts_floats: (machine.family().backend().lifts_floats)(signature),
            ..Interface::default()
        })
    }
}

/// The integers that have a `range` and are `noundef`, or that the caller has extended.
fn arguments(
    machine: &Machine,
    function: &Function,
    signature: &Signature,
) -> Option<Vec<ArgumentFacts>> {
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
        Some(ArgumentFacts { bank: machine.table().bank_named(bank)?, number, ty, facts })
    };
    Some(signature.parameters.iter().zip(&layout.parameters).filter_map(argument).collect())
}

impl ArgumentFacts {
    /// Its type, if it is all of the physical `register`.
    pub fn type_in(&self, machine: &Machine, register: &str) -> Option<Type> {
        let number = register.trim_start_matches(|c: char| !c.is_ascii_digit()).parse();
        let is_it = number == Ok(self.number)
            && machine.bank_of_class(register) == Some(self.bank)
            && machine.family().register_class_type(register) == Some(self.ty);
        is_it.then_some(self.ty)
    }
}
