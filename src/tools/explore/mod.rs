//! Answers questions about a run: which rules led to the result, why another did not, what the
//! rules do over many functions, and what the e-graph looks like. Nothing here changes a result.

mod ablation;
mod alternatives;
mod derivation;
mod diagram;
mod explain;
mod export;
mod names;
mod page;
mod picture;
mod study;
mod usage;
mod why_not;

pub use ablation::{Loss, Rerun, Trial, ablate};
pub use explain::explain;
pub use export::FunctionGraphs;
pub use page::{egraph_page, report_page};
pub use picture::egraph_diagram;
pub use study::{StudiedWindow, finds, windows};
pub use usage::{Usage, feed_diagram, usage};
pub use why_not::why_not;
