//! The searcher `dot-products`: finds, among the terms of a sum, the products of the bytes or the
//! halves of two words. They are written lane by lane, in the one order that a table spells.

use std::collections::BTreeMap;

use egg::Id;

use super::bit_layout::{BitLayout, BitLayouts, MOVES, WORD, with_constant};
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use crate::ir::{Op, OpSet, Type, mask};

pub(super) const READS: OpSet = MOVES | Op::Mul.bit();

/// A sum is followed until it has this many terms.
const MAX_TERMS: usize = 40;

/// What the factors of a dot product are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lane {
    bits: u32,
    is_signed: bool,
}

/// The lanes of two words, and the positions of their products among the terms of a sum.
struct DotProduct {
    lane: Lane,
    words: [BitLayout; 2],
    terms: Vec<usize>,
}

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    let (snapshot, mut layouts) = (round.snapshot, BitLayouts::new(round));
    let sums = (0..snapshot.classes.len()).filter(|&it| operands(round, it, Op::Add).is_some());
    let mut is_inner = vec![false; snapshot.classes.len()];
    for operand in sums.clone().filter_map(|it| operands(round, it, Op::Add)).flatten() {
        is_inner[operand] = operand >= snapshot.root_count;
    }
    for class in sums.filter(|&it| !is_inner[it]) {
        let (mut terms, mut dots) = (terms(round, class), Vec::new());
        for (bits, is_signed) in [(8, false), (8, true), (16, false), (16, true)] {
            while let Some(dot) = find(round, &mut layouts, &terms, Lane { bits, is_signed }) {
                let others = terms.iter().enumerate().filter(|it| !dot.terms.contains(&it.0));
                terms = others.map(|it| *it.1).collect();
                dots.push(dot);
            }
        }
        if dots.is_empty() || graph.size() >= round.node_limit {
            continue;
        }
        graph.equate(rule, snapshot[class].id, Default::default(), |graph| {
            let dots: Vec<Id> = dots.iter().map(|dot| dot.build(graph)).collect();
            let all = terms.iter().map(|&term| snapshot[term].id).chain(dots);
            all.reduce(|sum, term| graph.add(Op::Add, WORD, &[term, sum]))
        });
    }
}

/// The operands of a word whose simplest term is `op`.
fn operands(round: &Round, class: usize, op: Op) -> Option<[usize; 2]> {
    let member = round.simplest[class].1.filter(|member| member.op == op)?;
    (round.snapshot[class].known.ty == WORD).then(|| [0, 1].map(|at| member.operand(at)))
}

fn terms(round: &Round, sum: usize) -> Vec<usize> {
    let (mut terms, mut pending) = (Vec::new(), vec![sum]);
    while let Some(class) = pending.pop() {
        match operands(round, class, Op::Add).filter(|_| terms.len() + pending.len() < MAX_TERMS) {
            Some(both) => pending.extend(both),
            None => terms.push(class),
        }
    }
    terms
}

fn find(
    round: &Round,
    layouts: &mut BitLayouts,
    terms: &[usize],
    lane: Lane,
) -> Option<DotProduct> {
    let fits = |&class: &usize| {
        let facts = round.snapshot[class].known.facts;
        match lane.is_signed {
            true => facts.sign_bits(WORD) > WORD.bits() - lane.bits,
            false => facts.maybe_ones(WORD) <= mask(lane.bits),
        }
    };
    // By the sources of their factors, and in the order in which the first source has them.
    let mut alike = BTreeMap::<[Id; 2], Vec<_>>::new();
    for (position, &term) in terms.iter().enumerate() {
        let Some(factors) = operands(round, term, Op::Mul).filter(|it| it.iter().all(fits)) else {
            continue;
        };
        let mut factors = factors.map(|it| layouts.of(it).field(0, lane.bits));
        factors.sort_unstable();
        if let [Some(&a), Some(&b)] = factors.each_ref().map(|it| it.0.first()) {
            alike.entry([a.source, b.source]).or_default().push((a.origin(), factors, position));
        }
    }
    alike.into_values().find_map(|mut products| {
        products.sort_unstable();
        products.windows((WORD.bits() / lane.bits) as usize).find_map(|products| {
            let words = [0, 1].map(|side| {
                let lanes = (0..).step_by(lane.bits as usize).zip(products);
                let lanes = lanes.map(|(at, product)| product.1[side].clone().shifted(at));
                lanes.fold(BitLayout::default(), BitLayout::joined)
            });
            let terms = products.iter().map(|product| product.2).collect();
            // Lanes that have to be moved one by one are better multiplied where they are.
            words.iter().all(|it| it.0.len() == 1).then_some(DotProduct { lane, words, terms })
        })
    })
}

impl DotProduct {
    fn build(&self, graph: &mut Graph) -> Id {
        let (words, mut sum) = (self.words.each_ref().map(|word| word.build(graph)), None);
        for at in (0..WORD.bits()).step_by(self.lane.bits as usize) {
            let factors = words.map(|word| self.lane.read(graph, word, at));
            let product = graph.add(Op::Mul, WORD, &factors);
            sum = Some(sum.map_or(product, |sum| graph.add(Op::Add, WORD, &[sum, product])));
        }
        sum.expect("a word has lanes")
    }
}

impl Lane {
    /// The lane of `word` that starts at bit `at`, extended.
    fn read(self, graph: &mut Graph, word: Id, at: u32) -> Id {
        if at + self.bits == WORD.bits() {
            return with_constant(
                graph,
                if self.is_signed { Op::AShr } else { Op::LShr },
                word,
                at,
            );
        }
        let lowered = if at == 0 { word } else { with_constant(graph, Op::LShr, word, at) };
        if !self.is_signed {
            return with_constant(graph, Op::And, lowered, mask(self.bits) as u32);
        }
        let narrow = graph.add(Op::Trunc, Type::int(self.bits), &[lowered]);
        graph.add(Op::SExt, WORD, &[narrow])
    }
}
