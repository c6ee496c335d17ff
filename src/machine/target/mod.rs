//! What a table cannot say about a processor: its calling convention, the names of its registers
//! and the text around a function. Each family has a folder, and nothing else names one.

mod admit;
mod backend;
mod choose;
mod grammar;
mod mnemonics;
mod symbol;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::OnceLock;

pub use admit::Declined;
pub use backend::Backend;
pub use choose::Unusable;
pub use grammar::Side;
pub use symbol::Symbol;

use super::{aarch64, amdgpu};
use crate::diagnostic::{Diagnostic, suggestion};
use crate::ir::{Extension, Function, Signature, Type};
use crate::machine::rules::{Library, RuleFile};
use crate::machine::table::{BankId, Holds, Known, Platform, Restriction, Table};
use grammar::Grammar;
use mnemonics::Mnemonics;

/// A processor that satsel can compile for.
#[derive(Clone, Copy)]
pub struct Target {
    pub(in crate::machine) name: &'static str,
    pub(crate) family: &'static dyn Family,
    /// What `when` and `unless` test in rule files.
    pub(crate) features: &'static [&'static str],
}

impl Target {
    /// Every target.
    pub const ALL: [Target; 4] = [amdgpu::GFX950, amdgpu::GFX942, amdgpu::GFX900, aarch64::ARMV8];

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Loads the built-in rules and table, then `extra`.
    pub(crate) fn load(self, extra: &[RuleFile]) -> Result<Machine, Vec<Diagnostic>> {
        let library = Library::load([&self.built_in_files()?, extra].concat(), self.features)?;
        // Few runs need these, but mistakes in files that were edited must be told now.
        if RuleFile::folder_in_use().is_some() {
            self.load_mir_folder()?;
        }
        Ok(Machine { target: self, library, mnemonics: OnceLock::new(), grammar: OnceLock::new() })
    }

    /// The rule files that every run for this target reads.
    pub(crate) fn built_in_files(self) -> Result<Vec<RuleFile>, Vec<Diagnostic>> {
        Ok([RuleFile::built_in("common")?, RuleFile::built_in(self.family.folder())?].concat())
    }

    fn load_mir_folder(self) -> Result<Library, Vec<Diagnostic>> {
        let folder = format!("{}/mir", self.family.folder());
        let files = if RuleFile::is_built_in_folder(&folder) {
            RuleFile::built_in(&folder)?
        } else {
            Vec::new()
        };
        Library::load(files, self.features)
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Target, String> {
        Target::ALL.into_iter().find(|target| target.name == name).ok_or_else(|| {
            let names = Target::ALL.map(Target::name);
            format!("the targets are {}{}", names.join(", "), suggestion(name, names))
        })
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        self.name == other.name
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A target with its rules and table loaded.
#[derive(Debug)]
pub struct Machine {
    pub target: Target,
    pub library: Library,
    /// Each is made when it is first needed, which keeps start-up short.
    mnemonics: OnceLock<Mnemonics>,
    grammar: OnceLock<Grammar>,
}

impl Machine {
    pub fn table(&self) -> &Table {
        &self.library.table
    }

    pub fn family(&self) -> &'static dyn Family {
        self.target.family
    }

    /// The indexes of the entries that a mnemonic or a MIR opcode may mean.
    pub fn entries_called(&self, mnemonic: &str) -> &[usize] {
        self.mnemonics.get_or_init(|| Mnemonics::of(self.table())).entries(mnemonic)
    }

    /// How MIR spells the instructions that have no `:mir` template.
    pub fn grammar(&self) -> &Grammar {
        self.grammar.get_or_init(|| {
            let own = self.target.load_mir_folder().expect("the folder has no mistake").table;
            let written = own.spellings.into_iter().chain(self.table().spellings.iter().cloned());
            Grammar::new(written.chain((self.family().backend().computed_spellings)()))
        })
    }

    /// Where a value is held when nothing says otherwise: the first bank that can hold it.
    pub fn default_bank(&self, ty: Type, is_uniform: bool, is_float: bool) -> Option<BankId> {
        let table = self.table();
        let preferred = table.float_bank().filter(|_| is_float);
        let mut banks = (0..table.banks.len()).map(|index| BankId(index as u8));
        preferred.into_iter().chain(&mut banks).find(|&id| {
            let bank = table.bank(id);
            let can_hold = bank.holds != Holds::Flags && bank.container(ty).is_some();
            can_hold && (is_uniform || !bank.is_uniform)
        })
    }

    /// The bank that a MIR register class, bank or physical register stands for.
    pub fn bank_of_class(&self, class: &str) -> Option<BankId> {
        let class = class.trim_start_matches('$');
        let is_named = |prefix: &String| class.starts_with(prefix.as_str());
        let index = self.table().banks.iter().position(|bank| bank.classes.iter().any(is_named))?;
        Some(BankId(index as u8))
    }
}

/// The code that a family of processors needs beside its files under `rules/`.
pub trait Family: Sync {
    /// Its folder under `rules/`.
    fn folder(&self) -> &'static str;

    fn backend(&self) -> &'static Backend;

    /// Whether a triple alone settles that this is the target.
    fn is_implied_by(&self, triple: Option<&str>) -> bool;

    /// Whether it computes on whole vectors. Otherwise vectors are split into their lanes.
    fn has_vectors(&self) -> bool;

    /// The share of the usual nodes that saturation may add at the default level.
    fn node_percent(&self) -> usize {
        100
    }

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

    /// A shorter encoding's spelling, which the table accepts only if the registers allow it.
    fn shortened(&self, _instruction: &str) -> Option<String> {
        None
    }

    /// What the table may call a mnemonic that a person wrote.
    fn spellings(&self, mnemonic: &str) -> Vec<String> {
        vec![mnemonic.to_owned()]
    }

    /// What starts a comment.
    fn comment(&self) -> &'static str;

    /// The power of two to which a function is aligned.
    fn alignment(&self, layout: &Layout) -> u32;
}

/// All that a calling convention depends on.
#[derive(Clone, Copy)]
pub struct Callee<'a> {
    pub target: Target,
    pub platform: &'a Platform,
    pub function: &'a Function,
    pub signature: &'a Signature,
}

/// What a calling convention says about one function.
#[derive(Debug, Default)]
pub struct Layout {
    /// One for each of the signature's parameters. An unused one may have no registers.
    pub parameters: Vec<ArgumentLocation>,
    pub results: Vec<ArgumentLocation>,
    /// The instruction that must come first, if any.
    pub prologue: Option<&'static str>,
    /// The return, unless the function falls off its end.
    pub epilogue: Option<&'static str>,
    /// Whether the hardware starts it, so that no register is a caller's.
    pub is_entry_point: bool,
    pub symbol: Symbol,
    /// What its platform and attributes forbid it to use.
    pub restrictions: Vec<Restriction>,
}

/// Where one parameter or result is.
#[derive(Debug)]
pub struct ArgumentLocation {
    pub bank: &'static str,
    /// The type of the piece in each of `registers`. The pieces hold the value, lowest bits first.
    pub piece: Type,
    pub registers: Vec<u16>,
    /// How a scalar is extended, and to how many bits.
    pub extension: Option<(Extension, u32)>,
}
