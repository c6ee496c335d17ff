//! Writes a function's IR again, with pure code of which llc will make something cheaper.
//!
//! - `analysis` says which statements may change and what is known of each value, and `groups`
//!   gathers statements into fragments.
//! - `solver` selects instructions for a fragment as usual. `raise` turns those back into
//!   operations and calls of intrinsics, which `print` writes. Both the old and the new form are
//!   costed by a model of llc.
//! - `generic` writes them as generic MIR instead, if that is what was read.
//! - `sink` moves cheap definitions to their users.
//! - `function` edits the text, reads it again, and proves each change from what it read.

mod analysis;
mod edit;
mod function;
mod generic;
mod groups;
mod module;
mod print;
mod raise;
mod simplify;
mod sink;
mod solver;

pub use function::{RewrittenFunction, rewrite_function};
pub use module::with_functions;
pub use solver::FragmentSolver;
