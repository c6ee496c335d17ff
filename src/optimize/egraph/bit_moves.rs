//! Searchers for words that only rearrange the bits of others.
//!
//! `bit-groups` moves together the bits that go the same way. It finds two halves, say, in the four
//! bytes that a permutation is lifted to.
//!
//! `bits-by-product` moves several bits of one word, each by its own distance, with one product:
//! four neighbouring bits go to four bytes as `(and (mul x 0x204081) 0x01010101)`.
//!
//! `shared-bytes` serves words that take bytes from three or four others, as in a transposition. Two
//! halves that draw on the same sources are made as one word, so a permutation of two words does
//! work for two results.

use std::collections::{BTreeMap, BTreeSet};

use egg::Id;
use rustc_hash::FxHashMap;

use super::bit_layout::{BitGroup, BitLayout, BitLayouts, WORD, with_constant};
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use crate::ir::Op;

/// Fewer groups than this are as cheap to shift one by one.
const MIN_MULTIPLIED: usize = 3;

pub(super) fn by_groups(round: &Round, graph: &mut Graph, rule: RuleId) {
    for (class, layout) in BitLayouts::of_joined_words(round) {
        let id = round.snapshot[class].id;
        let is_of_word = |it: &BitGroup| it.source != id && graph.known(it.source).ty == WORD;
        // A zero joins nothing, and plain rules remove it.
        let is_idle = round.simplest[class].1.is_some_and(|member| {
            let is_zero = |at| round.snapshot[member.operand(at)].known.constant == Some(0);
            member.op != Op::Concat && (is_zero(0) || is_zero(1))
        });
        if layout.0.len() < MIN_MULTIPLIED
            && !is_idle
            && layout.0.iter().all(is_of_word)
            && graph.size() < round.node_limit
        {
            graph.equate(rule, id, Default::default(), |graph| Some(layout.build(graph)));
        }
    }
}

pub(super) fn by_product(round: &Round, graph: &mut Graph, rule: RuleId) {
    for (class, layout) in BitLayouts::of_joined_words(round) {
        let sources = layout.0.chunk_by(|a, b| a.source == b.source);
        let product = sources.filter(|it| it.len() >= MIN_MULTIPLIED).find_map(Product::moving);
        let Some(product) = product.filter(|_| graph.size() < round.node_limit) else { continue };
        graph.equate(rule, round.snapshot[class].id, Default::default(), |graph| {
            let (moved, rest) = (product.build(graph), layout.clone().masked(!product.mask));
            let rest = (rest.bits() != 0).then(|| rest.build(graph));
            Some(rest.map_or(moved, |rest| graph.add(Op::Or, WORD, &[moved, rest])))
        });
    }
}

/// The bits `mask` of `field * factor >> excess`.
struct Product {
    field: BitLayout,
    factor: u32,
    excess: i32,
    mask: u32,
}

impl Product {
    /// The product that makes these groups of one source, if its partial products do not overlap
    /// and so cannot carry.
    fn moving(groups: &[BitGroup]) -> Option<Product> {
        let read = groups.iter().fold(0, |all, group| all | group.origin());
        let mask = groups.iter().fold(0, |all, group| all | group.mask);
        let lowest = read.trailing_zeros() as i32;
        let excess = (-lowest - groups.first()?.distance).max(0);
        (excess as u32 <= mask.leading_zeros()).then_some(())?;
        let (mut factor, mut taken) = (0, 0);
        for group in groups {
            let power = 1u32.checked_shl((group.distance + lowest + excess) as u32)?;
            let partial = (read >> lowest).wrapping_mul(power);
            (taken & partial == 0).then_some(())?;
            (factor, taken) = (factor | power, taken | partial);
        }
        let field = BitLayout::of(groups[0].source, read).shifted(-lowest);
        Some(Product { field, factor, excess, mask })
    }

    fn build(&self, graph: &mut Graph) -> Id {
        let field = self.field.build(graph);
        let product = with_constant(graph, Op::Mul, field, self.factor);
        BitLayout::of(product, self.mask << self.excess).shifted(-self.excess).build(graph)
    }
}

pub(super) fn by_shared_bytes(round: &Round, graph: &mut Graph, rule: RuleId) {
    let sources = |it: &BitLayout| BTreeSet::from_iter(it.0.iter().map(|group| group.source));
    let is_of_bytes = |group: &BitGroup| {
        group.distance % 8 == 0 && group.mask.to_le_bytes().iter().all(|it| matches!(it, 0 | 0xff))
    };
    let words: Vec<_> = BitLayouts::of_joined_words(round)
        .filter(|(_, it)| it.0.len() > 2 && it.bits() == u32::MAX && it.0.iter().all(is_of_bytes))
        .filter(|(_, it)| sources(it).len() > 2)
        .map(|(class, it)| (class, [0, 16].map(|at| it.field(at, 16))))
        .collect();
    let mut alike = BTreeMap::<_, BTreeSet<&BitLayout>>::new();
    for half in words.iter().flat_map(|word| &word.1).filter(|it| it.0.len() > 1) {
        alike.entry(sources(half)).or_default().insert(half);
    }
    // For a half, the word that has it, and at which bit.
    let mut homes = FxHashMap::default();
    for halves in alike.into_values().map(Vec::from_iter) {
        for pair in halves.chunks_exact(2) {
            let both = pair[0].clone().joined(pair[1].clone().shifted(16));
            homes.extend([(pair[0], (both.clone(), 0)), (pair[1], (both, 16))]);
        }
    }
    for (class, halves) in &words {
        if halves.iter().all(|it| !homes.contains_key(it)) || graph.size() >= round.node_limit {
            continue;
        }
        graph.equate(rule, round.snapshot[*class].id, Default::default(), |graph| {
            let [low, high] = halves.each_ref().map(|half| match homes.get(half) {
                Some((word, at)) => BitLayout::of(word.build(graph), u32::MAX).field(*at, 16),
                None => half.clone(),
            });
            Some(low.joined(high.shifted(16)).build(graph))
        });
    }
}
