//! The e-graph of values: its language, its analyses, and saturation by rules and searchers.
//!
//! Only equalities enter it. They hold on every input that meets the region's assumptions. It
//! holds no instructions: `select` matches those against a [`Snapshot`] afterwards.

mod analysis;
mod demanded;
mod filing;
mod graph;
mod guards;
mod import;
mod matcher;
mod nans;
mod saturate;
mod snapshot;
mod sums;

pub use analysis::ENode;
pub use filing::{Filing, RuleSet};
pub use graph::{Application, Graph, Probe};
pub use guards::{estimate, holds};
pub use import::{Imported, import};
pub use matcher::matches;
pub use saturate::{Budget, SEARCHER_GROUP, SEARCHERS, Stop, saturate};
pub use snapshot::{Class, Member, Snapshot};
