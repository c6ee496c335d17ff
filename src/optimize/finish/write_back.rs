//! Folds the addition that moves a pointer on into an access through that pointer, which is then
//! pre-indexed or post-indexed.

use super::accesses::Touch;
use super::program::{Program, reads};
use crate::machine::asm::{Increment, MachineInst, Register};
use crate::machine::table::Table;

impl Program {
    /// It may use the `entries` of the table.
    pub fn write_back(&mut self, table: &Table, entries: &[usize]) {
        while let Some((touch, addition, inst)) = self.next_write_back(table, entries) {
            // In the order of their stages, the pointer's readers all come after a store.
            let stages = self.stages(table);
            let (early, late) = (touch.inst.min(addition), touch.inst.max(addition));
            let is_first = !touch.is_store && stages[early] == stages[late];
            let (kept, gone) = if is_first { (early, late) } else { (touch.inst, addition) };
            self.insts[kept] = inst;
            let mut order: Vec<_> = (0..self.insts.len()).filter(|&it| it != gone).collect();
            order.sort_by_key(|&it| stages[it]);
            self.reorder(&order);
        }
    }

    /// An access, the position of the addition, and the instruction that does both.
    fn next_write_back(
        &self,
        table: &Table,
        entries: &[usize],
    ) -> Option<(Touch, usize, MachineInst)> {
        let touches = Some(self.touches(table)).filter(|it| !it.is_empty())?;
        let stages = self.stages(table);
        let readers = |register: Register| {
            let reads_it = move |&it: &usize| {
                reads(table, &self.insts[it]).iter().any(|read| read.1 == register)
            };
            (0..self.insts.len()).filter(reads_it)
        };
        self.insts.iter().enumerate().find_map(|(addition, inst)| {
            let step = Increment::of(table, inst)?;
            // A base that is needed afterwards would take a copy.
            let is_its_end = |touch: &Touch| {
                readers(step.base).all(|it| it == addition || it == touch.inst)
                    && self.outputs.iter().all(|it| it.2 != step.base)
            };
            let is_in_time = |touch: &Touch| {
                let (own, wanted) = (stages[touch.inst], stages[addition]);
                let is_later = |reader: usize| reader == touch.inst || stages[reader] > own;
                self.flow.common_dominator(own, wanted) == own
                    && (!touch.is_store || readers(step.next).all(is_later))
            };
            touches.iter().find_map(|touch| {
                let is_before = match touch.at? {
                    at if at == (step.base, 0) => false,
                    at if at == (step.base, step.by) || at == (step.next, 0) => true,
                    _ => return None,
                };
                let access = &self.insts[touch.inst];
                (is_its_end(touch) && is_in_time(touch)).then_some(())?;
                let indexed = |&entry: &usize| step.indexing(table, entry, access, is_before);
                Some((*touch, addition, entries.iter().find_map(indexed)?))
            })
        })
    }
}
