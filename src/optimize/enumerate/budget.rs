//! Counts the work of one search, and ends the search when its budget is spent.

/// Counts work against a budget.
pub struct WorkMeter {
    pub(super) budget: u64,
    pub(super) spent: u64,
    pub(super) candidates: u64,
}

/// Why a search is cut short.
pub enum Interruption {
    Spent,
    /// A candidate was refuted by the vector with this index, which must join the test vectors.
    Refine(usize),
}

impl WorkMeter {
    #[inline]
    pub fn spend(&mut self, work: u32) -> Result<(), Interruption> {
        self.spent += u64::from(work);
        if self.spent > self.budget { Err(Interruption::Spent) } else { Ok(()) }
    }
}
