//! The searcher `dot-products`: finds, among the terms of a sum, the products or the distances of
//! the lanes of two words, or the lanes of one. They are written lane by lane, in the one order that
//! a table spells.

use std::collections::BTreeMap;

use egg::Id;

use super::bit_layout::{BitLayout, BitLayouts, MOVES, WORD, with_constant};
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use crate::ir::{Op, OpSet, Type, mask};

pub(super) const READS: OpSet =
    MOVES | Op::Mul.bit() | Op::Abs.bit() | Op::Sub.bit() | Op::UMax.bit() | Op::UMin.bit();

/// A sum is followed until it has this many terms.
const MAX_TERMS: usize = 40;

/// The sums that are looked for. Where one kind's lanes would fit another's, the narrower is first.
const KINDS: [(LaneTerm, u32, bool); 9] = [
    (LaneTerm::Product, 4, false),
    (LaneTerm::Product, 4, true),
    (LaneTerm::Product, 8, false),
    (LaneTerm::Product, 8, true),
    (LaneTerm::Product, 16, false),
    (LaneTerm::Product, 16, true),
    (LaneTerm::Distance, 8, false),
    (LaneTerm::Distance, 16, false),
    (LaneTerm::Alone, 8, false),
];

/// What a term makes of its lanes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LaneTerm {
    Product,
    Distance,
    /// The term is a lane, which counts as both.
    Alone,
}

/// What the terms of a dot product are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Lane {
    term: LaneTerm,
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
        for lane in KINDS.map(|(term, bits, is_signed)| Lane { term, bits, is_signed }) {
            while let Some(dot) = find(round, &mut layouts, &terms, lane) {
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
    let count = (WORD.bits() / lane.bits) as usize;
    (terms.len() >= count).then_some(())?;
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
        let Some(factors) = lane.term.lanes(round, term).filter(|it| it.iter().all(fits)) else {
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
        products.windows(count).find_map(|products| {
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
            let product = self.lane.term.build(graph, factors);
            sum = Some(sum.map_or(product, |sum| graph.add(Op::Add, WORD, &[sum, product])));
        }
        sum.expect("a word has lanes")
    }
}

impl LaneTerm {
    /// The two values of which `class` is such a term.
    fn lanes(self, round: &Round, class: usize) -> Option<[usize; 2]> {
        let pairs = |class, op| {
            round.snapshot.with_op(class, op).map(|member| [0, 1].map(|at| member.operand(at)))
        };
        match self {
            LaneTerm::Product => operands(round, class, Op::Mul),
            // Rules have brought the other spellings to this one.
            LaneTerm::Distance => pairs(class, Op::Sub).find_map(|[greater, lesser]| {
                let is_lesser = |&[a, b]: &[usize; 2]| {
                    pairs(lesser, Op::UMin).any(|it| it == [a, b] || it == [b, a])
                };
                pairs(greater, Op::UMax).find(is_lesser)
            }),
            LaneTerm::Alone => Some([class; 2]),
        }
    }

    fn build(self, graph: &mut Graph, lanes: [Id; 2]) -> Id {
        match self {
            LaneTerm::Product => graph.add(Op::Mul, WORD, &lanes),
            LaneTerm::Distance => {
                let ends = [Op::UMax, Op::UMin].map(|op| graph.add(op, WORD, &lanes));
                graph.add(Op::Sub, WORD, &ends)
            }
            LaneTerm::Alone => lanes[0],
        }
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
        if self.bits < 8 {
            let spare = WORD.bits() - self.bits;
            let raised = with_constant(graph, Op::Shl, lowered, spare);
            return with_constant(graph, Op::AShr, raised, spare);
        }
        let narrow = graph.add(Op::Trunc, Type::int(self.bits), &[lowered]);
        graph.add(Op::SExt, WORD, &[narrow])
    }
}
