//! The searchers that run during saturation.

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::{
    bit_layout, bit_moves, bit_reversals, bit_steps, demanded, dot_products, permutations, sums,
    truth_tables,
};
use crate::ir::OpSet;

/// Rust code for equalities that no finite pattern can say. It is listed, switched and counted
/// like a rule.
pub struct Searcher {
    pub name: &'static str,
    pub summary: &'static str,
    /// The operators that it looks through. An explanation finds the terms that it read by these.
    pub reads: OpSet,
    /// Whether it waits until the others have nothing to add, or have spent the budget.
    pub is_closing: bool,
    /// Whether it runs on every processor, and not only where a rule file declares it.
    pub is_universal: bool,
    pub(super) search: fn(&Round, &mut Graph, RuleId),
}

/// The searcher that adds `bitop3` nodes. An entry that names it takes its operands from them.
pub const TRUTH_TABLE: &str = "truth-table";

pub const SEARCHERS: [Searcher; 10] = [
    Searcher {
        name: "demanded-bits",
        summary: "simplifies an operand on the bits that its user reads",
        is_closing: false,
        is_universal: true,
        reads: OpSet::MAX,
        search: demanded::search,
    },
    Searcher {
        name: "sums",
        summary: "regroups sums by way of their normal form",
        is_closing: false,
        is_universal: true,
        reads: sums::READS,
        search: sums::search,
    },
    Searcher {
        name: "permutations",
        summary: "any chain of moves of lanes => a shuffle, or two levels of them",
        is_closing: false,
        is_universal: true,
        reads: permutations::MOVES,
        search: permutations::search,
    },
    Searcher {
        name: "bit-reversals",
        summary: "bits of one value that are moved field by field => a reversal and a rotation",
        is_closing: false,
        is_universal: true,
        reads: bit_reversals::READS,
        search: bit_reversals::search,
    },
    Searcher {
        name: "bit-groups",
        summary: "bits that are moved part by part => one or two shifts and masks",
        is_closing: false,
        is_universal: false,
        reads: bit_layout::MOVES,
        search: bit_moves::by_groups,
    },
    Searcher {
        name: "bits-by-product",
        summary: "bits of one word that move by several distances => a product",
        is_closing: false,
        is_universal: false,
        reads: bit_layout::MOVES,
        search: bit_moves::by_product,
    },
    Searcher {
        name: "bits-by-steps",
        summary: "fields of one word that move by multiples of a distance => doubling steps",
        is_closing: false,
        is_universal: false,
        reads: bit_layout::MOVES,
        search: bit_steps::search,
    },
    Searcher {
        name: "shared-bytes",
        summary: "words with bytes of three or four others => halves of words that they share",
        is_closing: false,
        is_universal: false,
        reads: bit_layout::MOVES,
        search: bit_moves::by_shared_bytes,
    },
    Searcher {
        name: "dot-products",
        summary: "gathers the products or distances of words' lanes from the terms of a sum",
        is_closing: false,
        is_universal: false,
        reads: dot_products::READS,
        search: dot_products::search,
    },
    Searcher {
        name: TRUTH_TABLE,
        summary: "a bitwise function of up to three values => (bitop3 TABLE ?a ?b ?c)",
        is_closing: true,
        is_universal: true,
        reads: truth_tables::BITWISE,
        search: truth_tables::search,
    },
];
