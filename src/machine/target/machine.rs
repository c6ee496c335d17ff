//! A target with its rules and table loaded.

use std::sync::OnceLock;

use super::family::Family;
use super::grammar::Grammar;
use super::mnemonics::Mnemonics;
use super::processors::Target;
use crate::diagnostic::Diagnostic;
use crate::ir::Type;
use crate::machine::rules::{Library, RuleFile};
use crate::machine::table::{BankId, Holds, Processor, Table};

impl Target {
    /// Loads the built-in rules and table, then `extra`.
    pub(crate) fn load(self, extra: &[RuleFile]) -> Result<Machine, Vec<Diagnostic>> {
        let library = Library::load([&self.built_in_files()?, extra].concat(), &self.features())?;
        // Few runs need these, but mistakes in files that were edited must be told now.
        if RuleFile::folder_in_use().is_some() {
            self.load_mir_folder()?;
        }
        Ok(Machine { target: self, library, mnemonics: OnceLock::new(), grammar: OnceLock::new() })
    }

    fn load_mir_folder(self) -> Result<Library, Vec<Diagnostic>> {
        let folder = format!("{}/mir", self.processor.family);
        let files = if RuleFile::is_built_in_folder(&folder) {
            RuleFile::built_in(&folder)?
        } else {
            Vec::new()
        };
        Library::load(files, &self.features())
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

    pub fn processor(&self) -> &'static Processor {
        self.target.processor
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
