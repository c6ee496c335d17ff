//! What a table cannot say about a family of processors: its calling convention, the names of its
//! registers and the text around a function.

use super::backend::Backend;
use super::convention::{Callee, Layout};
use super::declined::Declined;
use super::special::{Arrival, Special};
use crate::ir::Type;
use crate::machine::table::{Known, ObjectFormat, Processor};

/// The code that a family of processors needs beside its files under `rules/`.
pub trait Family: Sync {
    /// What a `processor` form calls it, which is also its folder under `rules/`.
    fn name(&self) -> &'static str;

    /// The code for one of its processors, if they do not all have the same.
    fn generation(&self, _processor: &Processor) -> Option<&'static dyn Family> {
        None
    }

    fn backend(&self) -> &'static Backend;

    fn pointer_bits(&self, address_space: u32) -> u32;

    /// The type of a value in a MIR register class or physical register.
    fn register_class_type(&self, class: &str) -> Option<Type>;

    /// The offset and size, in bits, of a MIR sub-register index.
    fn subregister(&self, name: &str) -> Option<(u32, u32)>;

    /// Where a function's parameters and results are, or why they are not all in registers.
    /// All that the signature holds is on the lists of what is known.
    fn layout(&self, callee: Callee) -> Result<Layout, Declined>;

    /// Appends the name of a register that holds a `ty`, in a template's `style`.
    fn write_register(&self, out: &mut String, bank: &str, number: u16, ty: Type, style: &str);

    /// The instruction that copies one register.
    fn copy(&self, bank: &str, to: u16, from: u16) -> String;

    /// Instructions, to be tried in turn, that fill the aligned pair at `to` at once.
    fn pair_copies(&self, _bank: &str, _to: u16, _from: [u16; 2]) -> Vec<String> {
        Vec::new()
    }

    /// The instruction that idles for `states` wait states.
    fn wait(&self, states: u32) -> String;

    /// How many wait states an instruction idles for, if that is all it does.
    fn waited(&self, instruction: &str, known: &Known) -> Option<u32>;

    /// A bit for each kind of pending access that an instruction waits out, if that is all it does.
    fn drained(&self, _instruction: &str, _known: &Known) -> Option<u32> {
        None
    }

    /// The two instructions of a line that issues both at once, each as it is written alone.
    fn issued_together(&self, _line: &str) -> Option<[String; 2]> {
        None
    }

    /// What an instruction of a listing is, if the table cannot say. A symbolic operand is replaced
    /// by the register with the number `spare`.
    fn special(&self, _instruction: &str, _spare: u16, _known: &Known) -> Option<Special> {
        None
    }

    fn is_landing_pad(&self, _instruction: &str, _arrival: Arrival, _known: &Known) -> bool {
        false
    }

    /// A shorter encoding's spelling, which the table accepts only if the registers allow it.
    fn shortened(&self, _instruction: &str) -> Option<String> {
        None
    }

    /// What the table may call a mnemonic that a person wrote.
    fn spellings(&self, mnemonic: &str) -> Vec<String> {
        vec![mnemonic.to_owned()]
    }

    /// An instruction of the table as the tools of a platform write it.
    fn in_dialect(&self, instruction: &str, _format: ObjectFormat) -> String {
        instruction.to_owned()
    }

    /// What the table may call an instruction that is written in some other dialect.
    fn translations(&self, _instruction: &str) -> Vec<String> {
        Vec::new()
    }

    /// What starts a comment.
    fn comment(&self) -> &'static str;

    /// The power of two to which a function is aligned.
    fn alignment(&self, layout: &Layout) -> u32;
}
