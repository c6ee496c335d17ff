//! The entries that each mnemonic and each MIR opcode may mean.

use rustc_hash::FxHashMap;

use crate::machine::table::Table;

#[derive(Debug)]
pub struct Mnemonics(FxHashMap<String, Vec<usize>>);

impl Mnemonics {
    pub fn of(table: &Table) -> Mnemonics {
        let mut all = FxHashMap::<String, Vec<usize>>::default();
        for (index, entry) in table.entries.iter().enumerate() {
            for (_, template) in entry.shape.fields.iter().filter(|_| !entry.is_expansion()) {
                match all.get_mut(template.mnemonic()) {
                    Some(entries) => entries.push(index),
                    None => drop(all.insert(template.mnemonic().to_owned(), vec![index])),
                }
            }
        }
        Mnemonics(all)
    }

    pub fn entries(&self, mnemonic: &str) -> &[usize] {
        self.0.get(mnemonic).map_or(&[], Vec::as_slice)
    }
}
