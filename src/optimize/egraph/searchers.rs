//! The searchers that run during saturation.

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::{demanded, permutations, sums, truth_tables};
use crate::ir::{Op, OpSet};

/// Rust code for equalities that no finite pattern can say. It is listed, switched and counted
/// like a rule.
pub struct Searcher {
    pub name: &'static str,
    pub summary: &'static str,
    /// The operators that it looks through. An explanation finds the terms that it read by these.
    pub reads: OpSet,
    /// Whether it waits until the others have nothing to add, or have spent the budget.
    pub is_closing: bool,
    pub(super) search: fn(&Round, &mut Graph, RuleId),
}

/// The searcher that adds `bitop3` nodes. An entry that names it takes its operands from them.
pub const TRUTH_TABLE: &str = "truth-table";

pub const SEARCHERS: [Searcher; 4] = [
    Searcher {
        name: "demanded-bits",
        summary: "simplifies an operand on the bits that its user reads",
        is_closing: false,
        reads: OpSet::MAX,
        search: demanded::search,
    },
    Searcher {
        name: "sums",
        summary: "regroups sums by way of their normal form",
        is_closing: false,
        reads: Op::Add.bit() | Op::Sub.bit() | Op::Mul.bit() | Op::Shl.bit() | Op::Xor.bit(),
        search: sums::search,
    },
    Searcher {
        name: "permutations",
        summary: "any chain of moves of lanes => a shuffle, or two levels of them",
        is_closing: false,
        reads: permutations::MOVES,
        search: permutations::search,
    },
    Searcher {
        name: TRUTH_TABLE,
        summary: "a bitwise function of up to three values => (bitop3 TABLE ?a ?b ?c)",
        is_closing: true,
        reads: truth_tables::BITWISE,
        search: truth_tables::search,
    },
];
