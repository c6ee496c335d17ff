//! Finds the rules that are missing, by enumeration.
//!
//! Equal terms should get equally cheap code. Small terms are grouped by their values on test
//! vectors, as in Ruler, and each is compiled alone. A term whose code is longer than that of an
//! equal term, or than a sequence that `-O3` finds in the table, is a gap. Test vectors only suggest
//! that two terms are equal, so each gap is proved before it is reported.

mod terms;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::ir::{Dag, Facts, Node, Type, Value};
use crate::machine::asm;
use crate::optimize::region::{Fragment, LiveIn, Residence};
use crate::optimize::{Level, Optimizer, Options, Verify};
use crate::solve::prove::{self, Claim, Pair, ProofResult};
use terms::TermPool;
pub use terms::{Grammar, is_enumerable};

/// The prover's budget for the equality of two terms.
const PROOF_BUDGET: u64 = 2_000;

/// How far to look.
#[derive(Clone, Copy)]
pub struct GapBounds {
    /// The most operations in a term.
    pub size: usize,
    /// How many terms of each size are held against an equal term.
    pub terms: usize,
    /// How many terms of each size are held against the table.
    pub searches: usize,
}

pub struct CostGap {
    /// In the syntax of rules, as is `equal`.
    pub term: String,
    pub code: Vec<String>,
    /// The term whose code is `better`, unless that came from search.
    pub equal: Option<String>,
    pub better: Vec<String>,
    /// How many other gaps differ from this one only in their constants.
    pub alike: usize,
}

#[derive(Default)]
pub struct Gaps {
    /// Smallest first. None contains a smaller one.
    pub found: Vec<CostGap>,
    pub enumerated: usize,
    pub compared: usize,
    pub searched: usize,
}

pub fn find(optimizer: &Optimizer, grammar: &Grammar, bounds: GapBounds) -> Gaps {
    let options = Options { verify: Verify::Off, ..optimizer.options().clone() };
    let searcher = optimizer.with(Options { level: Level::Search, ..options.clone() });
    let optimizer = optimizer.with(options);
    let (mut terms, mut gaps, mut reported) = (TermPool::new(grammar), Gaps::default(), Vec::new());
    for size in 1..=bounds.size {
        let mut layer = terms.grow(size < bounds.size);
        gaps.enumerated += layer.new.len() + layer.equal.len();
        let is_fresh = |term: Node| !reported.iter().any(|&gap| terms.contains(term, gap));
        layer.equal.retain(|&(term, _)| terms.is_canonical(term) && is_fresh(term));
        layer.new.retain(|&term| terms.is_canonical(term) && is_fresh(term));
        let (pairs, firsts) =
            (spread(&layer.equal, bounds.terms), spread(&layer.new, bounds.searches));
        gaps.compared += pairs.len();
        gaps.searched += firsts.len();

        let compile = |optimizer, term| TermCode::of(optimizer, &terms, term);
        let by_term = pairs.par_iter().filter_map(|&(a, b)| {
            let [a, b] = [compile(&optimizer, a)?, compile(&optimizer, b)?];
            let (worse, better) = if a.loses_to(&b) { (a, b) } else { (b, a) };
            let is_gap = worse.loses_to(&better) && is_fresh(worse.term);
            (is_gap && are_equal(&terms, worse.term, better.term)).then_some((worse, better))
        });
        let by_search = firsts.par_iter().filter_map(|&term| {
            let worse = compile(&optimizer, term).filter(|it| it.lines.len() > 1)?;
            compile(&searcher, term).filter(|it| worse.loses_to(it)).map(|it| (worse, it))
        });
        let losses: Vec<_> = by_term.chain(by_search).collect();

        let mut shapes = FxHashMap::<String, usize>::default();
        for (worse, better) in losses {
            if reported.contains(&worse.term) {
                continue;
            }
            reported.push(worse.term);
            let at = *shapes.entry(terms.shape(worse.term)).or_insert(gaps.found.len());
            match gaps.found.get_mut(at) {
                Some(first) => first.alike += 1,
                None => gaps.found.push(CostGap {
                    term: terms.text(worse.term),
                    equal: (better.term != worse.term).then(|| terms.text(better.term)),
                    code: worse.lines,
                    better: better.lines,
                    alike: 0,
                }),
            }
        }
    }
    gaps
}

/// At most `count` of the items, at even distances.
fn spread<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (0..count).map(|index| items[index * items.len() / count]).collect()
}

/// The code for one term, on virtual registers.
struct TermCode {
    term: Node,
    lines: Vec<String>,
    weight: u64,
}

impl TermCode {
    fn of(optimizer: &Optimizer, terms: &TermPool, term: Node) -> Option<TermCode> {
        let (mut dag, inputs) = blank(terms.variable_types());
        let root = terms.copy(term, &mut dag, &inputs);
        let residence = Residence { is_passed: true, ..Residence::default() };
        let live_in = |&value: &Value| {
            let facts = Facts::unknown(dag[value].ty);
            LiveIn { value, residence, facts, is_noundef: true }
        };
        let inputs: Vec<_> = inputs.iter().map(live_in).collect();
        let fragment = Fragment::cut(&dag, &inputs, &[(root, residence)])?;
        let machine = optimizer.machine();
        let code = optimizer.select_unchecked(&fragment.region(machine))?;
        let lines = code.scheduled.insts.iter().map(|line| asm::print(machine, line)).collect();
        Some(TermCode { term, lines, weight: code.weight })
    }

    /// Longer code that weighs no more, such as two shifts for a product, is no loss.
    fn loses_to(&self, other: &TermCode) -> bool {
        self.lines.len() > other.lines.len() && self.weight > other.weight
    }
}

fn are_equal(terms: &TermPool, a: Node, b: Node) -> bool {
    let (mut dag, inputs) = blank(terms.variable_types());
    let pairs = vec![Pair::new(terms.copy(a, &mut dag, &inputs), terms.copy(b, &mut dag, &inputs))];
    prove::prove(&Claim { dag, pairs, ..Claim::default() }, PROOF_BUDGET) == ProofResult::Proved
}

/// A DAG of nothing but inputs.
fn blank(types: &[Type]) -> (Dag, Vec<Value>) {
    let mut dag = Dag::default();
    let inputs = types.iter().map(|&ty| dag.input(ty)).collect();
    (dag, inputs)
}
