//! The entries that each mnemonic and each MIR opcode may mean.

use rustc_hash::FxHashMap;

use crate::rules::Table;

#[derive(Debug, Default)]
pub struct Spellings(FxHashMap<String, Vec<usize>>);

impl Spellings {
    pub fn knows(&self, mnemonic: &str) -> bool {
        self.0.contains_key(mnemonic)
    }

    pub fn entries(&self, mnemonic: &str) -> &[usize] {
        self.0.get(mnemonic).map_or(&[], Vec::as_slice)
    }

    pub fn of(table: &Table) -> Spellings {
        let mut spellings = Spellings::default();
        for (index, entry) in table.entries.iter().enumerate() {
            for (_, template) in entry.shape.fields.iter().filter(|_| !entry.is_expansion()) {
                match spellings.0.get_mut(template.mnemonic()) {
                    Some(entries) => entries.push(index),
                    None => drop(spellings.0.insert(template.mnemonic().to_owned(), vec![index])),
                }
            }
        }
        spellings
    }
}
