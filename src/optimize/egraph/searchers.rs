//! The searchers that run during saturation.

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::{demanded, sums};

/// Rust code for equalities that no finite pattern can say. It is listed, switched and counted
/// like a rule.
pub struct Searcher {
    pub name: &'static str,
    pub summary: &'static str,
    pub(super) search: fn(&Round, &mut Graph, RuleId),
}

pub const SEARCHERS: [Searcher; 2] = [
    Searcher {
        name: "demanded-bits",
        summary: "simplifies an operand on the bits that its user reads",
        search: demanded::search,
    },
    Searcher {
        name: "sums",
        summary: "regroups sums by way of their normal form",
        search: sums::search,
    },
];
