//! Which truth tables are worth an e-node of their own.

use rustc_hash::FxHashSet;

use crate::ir::TruthTable;

#[derive(Default)]
pub struct TableReaders {
    /// Whether an instruction computes any table.
    pub has_instruction: bool,
    /// The tables that some rule matches, in any order of their operands.
    in_rules: FxHashSet<TruthTable>,
}

impl TableReaders {
    pub fn add_rule(&mut self, table: TruthTable) {
        self.in_rules.extend(TruthTable::ORDERS.map(|order| table.moved(order)));
    }

    pub fn has_rule(&self, table: TruthTable) -> bool {
        self.in_rules.contains(&table)
    }
}
