//! Answers questions about a run: which rules led to the result, why another did not, what the
//! rules do over many functions, and what the e-graph looks like. Nothing here changes a result.

mod ablation;
mod alternatives;
mod answer;
mod congruence;
mod credit;
mod diagram;
mod explain;
mod export;
mod grounds;
mod interactions;
mod library;
mod names;
mod page;
mod picture;
mod provenance;
mod replay;
mod source;
mod study;
mod term_search;
mod usage;
mod why_not;

pub use ablation::{Ablated, Ablator, Loss};
pub use answer::{Answer, Progress};
pub use explain::{Explanation, RewriteStep, explain};
pub use export::FunctionGraphs;
pub use grounds::{rules_behind_function, rules_behind_region};
pub use interactions::{RulePair, RulePairs, interaction_diagram, interactions};
pub use library::{Explored, SaturatedGraph};
pub use page::{egraph_page, gains_page, report_page};
pub use picture::egraph_diagram;
pub use study::{StudiedWindow, windows};
pub use usage::{Usage, usage};
pub use why_not::WhyNot;
