//! The e-graph of values: its language, its analyses, and saturation by rules and searchers.
//!
//! Only equalities enter it. They hold on every input that meets the region's assumptions. It
//! holds no instructions: `select` matches those against a [`Snapshot`] afterwards.

mod analysis;
mod bit_layout;
mod bit_moves;
mod bit_reversals;
mod bit_steps;
mod changes;
mod demanded;
mod dot_products;
#[cfg(test)]
mod firing;
mod graph;
mod guards;
mod import;
mod matcher;
mod nans;
mod permutations;
mod round;
mod rule_id;
mod rule_index;
mod saturate;
mod searchers;
mod snapshot;
mod sums;
mod table_readers;
mod truth_tables;

pub use analysis::{Analyses, ClassData, ENode};
pub use graph::{Application, Graph, Hooks};
pub use guards::{estimate, holds, lookup};
pub use import::{Imported, import};
pub use matcher::matches;
pub use rule_id::RuleId;
pub use rule_index::{RuleIndex, RuleSet};
pub use saturate::{Budget, saturate};
pub use searchers::{SEARCHERS, TRUTH_TABLE};
pub use snapshot::{Class, FrozenNode, Snapshot};
