//! Search beyond the rules: an enumerative superoptimizer for small cuts of the chosen
//! instructions. `docs/search.md` describes the method and its terms.
//!
//! [`sites`] picks the cuts. For each, a term bank grows bottom up from its inputs while a top-down
//! search works back from its root. A candidate in which the two meet agrees with the cut on the
//! test vectors, and the prover then decides. [`enter`] adds a proved sequence, a *find*, to the
//! e-graph. An outcome depends on nothing but the cut and the budget.

mod budget;
mod cache;
mod cegis;
mod compiled;
mod compiler;
mod components;
mod entry;
mod enumerator;
mod evaluator;
mod find;
mod inverse;
mod kernel;
mod kernel_op;
mod operand;
mod premises;
mod row;
mod sites;
mod term_bank;
mod terms;
#[cfg(test)]
mod tests;
mod top_down;
mod vectors;

pub use cache::Cache;
pub use entry::{Entered, enter};
pub use enumerator::Enumerator;
pub use find::{Cut, SearchOutcome};
pub use sites::{CutScope, SearchPurpose, Site, sites};
pub use terms::{Equality, show};

/// The name under which finds are listed, switched, counted and explained.
pub const NAME: &str = "search";
pub const SUMMARY: &str = "enumerates instructions for small cuts, at -O3";
