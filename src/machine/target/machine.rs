//! A target with its rules and table loaded.

use std::sync::OnceLock;

use super::family::Family;
use super::mnemonics::Mnemonics;
use super::processors::Target;
use crate::diagnostic::Diagnostic;
use crate::ir::Type;
use crate::machine::rules::{Library, RuleFile};
use crate::machine::table::{BankId, IsaExtension, Processor, Table};

impl Target {
    /// Loads the built-in rules and table, then `extra`.
    pub(crate) fn load(self, extra: &[RuleFile]) -> Result<Machine, Vec<Diagnostic>> {
        let files = self.built_in_files()?;
        // Other files may use the built-in macros, which a library does not keep.
        let is_prebuilt = extra.is_empty() && self == self.plain();
        let library = if is_prebuilt && RuleFile::folder_in_use().is_none() {
            Library::restore(self.prebuilt(), files)
        } else {
            Library::load([&files, extra].concat(), &self.features())?
        };
        Ok(Machine { target: self, library, mnemonics: OnceLock::new(), opcodes: OnceLock::new() })
    }

    /// Its library, as the build script has loaded and serialized it.
    fn prebuilt(self) -> &'static [u8] {
        let all = include_bytes!(concat!(env!("OUT_DIR"), "/libraries"));
        let all: Vec<(&str, &[u8])> = postcard::from_bytes(all).expect("the build script wrote it");
        all.into_iter().find(|it| it.0 == self.name()).expect("it has every processor").1
    }
}

/// A target with its rules and table loaded.
#[derive(Debug)]
pub struct Machine {
    pub target: Target,
    pub library: Library,
    /// Each is made when it is first needed, which keeps start-up short.
    mnemonics: OnceLock<Mnemonics>,
    opcodes: OnceLock<Mnemonics>,
}

impl Machine {
    pub fn table(&self) -> &Table {
        &self.library.table
    }

    pub fn processor(&self) -> &'static Processor {
        self.target.processor
    }

    pub fn family(&self) -> &'static dyn Family {
        self.target.family
    }

    /// The extensions that some of these entries need, in the order of their declarations.
    pub fn extensions_needed(
        &self,
        entries: impl Iterator<Item = usize> + Clone,
    ) -> impl Iterator<Item = &'static IsaExtension> {
        let needed = entries.filter_map(|entry| self.table().entries[entry].extension.as_ref());
        let all = self.processor().extensions.iter();
        all.filter(move |it| it.directive.is_some() && needed.clone().any(|name| *name == it.name))
    }

    /// The indexes of the entries that a mnemonic may mean.
    pub fn entries_called(&self, mnemonic: &str) -> &[usize] {
        self.mnemonics.get_or_init(|| Mnemonics::of_assembly(self.table())).entries(mnemonic)
    }

    /// The indexes of the entries that an opcode of MIR may mean.
    pub fn entries_with_opcode(&self, opcode: &str) -> &[usize] {
        self.opcodes.get_or_init(|| Mnemonics::of_mir(self.table())).entries(opcode)
    }

    /// Where a value is held when nothing says otherwise: the first bank that can hold it.
    pub fn default_bank(&self, ty: Type, is_uniform: bool, is_float: bool) -> Option<BankId> {
        let table = self.table();
        let preferred = table.float_bank().filter(|_| is_float);
        let mut banks = (0..table.banks.len()).map(|index| BankId(index as u8));
        preferred.into_iter().chain(&mut banks).find(|&id| {
            let bank = table.bank(id);
            let can_hold = bank.is_allocated() && bank.container(ty).is_some();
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
