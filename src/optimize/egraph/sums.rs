//! The searcher `sums`: regroups additions by way of their normal form.
//!
//! Rules for associativity make about 3^n nodes of a sum of n terms, and never end once terms
//! cancel. Here a sum is flattened to its terms with their coefficients, sums with equal terms are
//! united, and only groupings that take off one term at a time are added.
//!
//! A select among the terms takes the rest of the sum into its arms, if something cancels there. So
//! `(sub (umax (add x 1) y) x)` becomes a choice between 1 and `(sub y x)`.

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::snapshot::FrozenNode;
use crate::ir::{Op, OpSet, Type, mask, signed};

pub const READS: OpSet = Op::Add.bit()
    | Op::Sub.bit()
    | Op::Mul.bit()
    | Op::Shl.bit()
    | Op::Xor.bit()
    | Op::Select.bit();

/// A sum with more terms than this is left as it is written.
const MAX_TERMS: usize = 8;
/// Up to this many terms, constant included, every order is tried. That takes n 2^(n-1) nodes.
const ALL_ORDERS: usize = 4;
const ALL_ORDERS_WHEN_QUICK: usize = 2;
/// How many of the selects in one class may take a sum into their arms.
const MAX_SELECTS: usize = 2;

/// Classes with their coefficients, in order, and a constant. Numbers are modulo the lane's width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Sum {
    ty: Type,
    terms: SmallVec<[(usize, u128); 4]>,
    constant: u128,
}

impl Sum {
    fn term(ty: Type, class: usize, coefficient: u128) -> Sum {
        Sum { ty, terms: smallvec![(class, coefficient)], constant: 0 }
    }

    fn constant(ty: Type, constant: u128) -> Sum {
        Sum { ty, terms: SmallVec::new(), constant }
    }

    /// `self + factor * other`
    fn plus(&self, other: &Sum, factor: u128) -> Sum {
        let scaled =
            |a: u128, b: u128| a.wrapping_add(b.wrapping_mul(factor)) & mask(self.ty.bits());
        let mut sum = Sum { constant: scaled(self.constant, other.constant), ..self.clone() };
        for &(class, coefficient) in &other.terms {
            match sum.terms.binary_search_by_key(&class, |term| term.0) {
                Ok(at) => sum.terms[at].1 = scaled(sum.terms[at].1, coefficient),
                Err(at) => sum.terms.insert(at, (class, scaled(0, coefficient))),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    fn times(&self, factor: u128) -> Sum {
        Sum::constant(self.ty, 0).plus(self, factor)
    }

    /// The class that it is, if it does nothing to it.
    fn as_class(&self) -> Option<usize> {
        if let ([(class, 1)], 0) = (&self.terms[..], self.constant) { Some(*class) } else { None }
    }

    fn len(&self) -> usize {
        self.terms.len() + usize::from(self.constant != 0)
    }

    /// Whether every class is subtracted, so that the sum is better built negated.
    fn is_negative(&self) -> bool {
        let is_below_zero = |&(_, each): &(usize, u128)| {
            signed(each, self.ty.bits()) < 0 && each != 1 << (self.ty.bits() - 1)
        };
        !self.terms.is_empty() && self.terms.iter().all(is_below_zero)
    }

    /// The terms that share a factor, and those that are subtracted, if they are several but not all.
    fn kindred_parts(&self) -> SmallVec<[Sum; 2]> {
        let number = |coefficient| signed(coefficient, self.ty.bits());
        let part = |is_in: &dyn Fn(i128) -> bool| {
            let terms = self.terms.iter().copied().filter(|term| is_in(number(term.1))).collect();
            Sum { ty: self.ty, terms, constant: 0 }
        };
        let factors = self.terms.iter().map(|term| number(term.1).unsigned_abs());
        let scaled = factors.filter(|&it| it > 1).map(|it| part(&|each| each.unsigned_abs() == it));
        let parts = scaled.max_by_key(Sum::len).into_iter().chain([part(&|each| each < 0)]);
        parts.filter(|part| (2..self.len()).contains(&part.len())).collect()
    }

    /// Each term and the constant, as a sum of its own. The constant is last.
    fn parts(&self) -> impl Iterator<Item = Sum> {
        let terms = self.terms.iter().map(|&(class, each)| Sum::term(self.ty, class, each));
        terms.chain((self.constant != 0).then(|| Sum::constant(self.ty, self.constant)))
    }
}

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    let (snapshot, simplest) = (round.snapshot, round.simplest);
    let mut order: Vec<usize> = (0..snapshot.classes.len()).collect();
    order.sort_by_key(|&class| simplest[class].0);
    let atom = |(number, class): (usize, &super::Class)| {
        let ty = class.known.ty;
        let element = class.known.constant.and_then(|bits| ty.splatted(bits));
        element.map_or_else(|| Sum::term(ty, number, 1), |element| Sum::constant(ty, element))
    };
    let mut sums: Vec<Sum> = snapshot.classes.iter().enumerate().map(atom).collect();
    for &class in &order {
        if let Some(sum) = simplest[class].1.and_then(|member| flatten(&sums, member, class)) {
            sums[class] = sum;
        }
    }
    // A sum is regrouped where something other than a larger sum uses it.
    let mut is_outermost = vec![false; sums.len()];
    is_outermost[..snapshot.root_count].fill(true);
    let mut others = Vec::new();
    for &class in &order {
        for &member in snapshot.members(class) {
            let sum = flatten(&sums, member, class);
            if sum.is_none() && simplest[class].1 == Some(member) {
                member.operands().for_each(|operand| is_outermost[operand] = true);
            }
            let is_new = |sum: &Sum| *sum != sums[class] && sum.terms.iter().all(|t| t.0 != class);
            others.extend(sum.filter(is_new).map(|sum| (class, sum)));
        }
    }
    let mut builder = SumBuilder { round, rule, built: FxHashMap::default() };
    for (class, sum) in
        order.iter().map(|&class| (class, &sums[class])).chain(others.iter().map(|(c, s)| (*c, s)))
    {
        let id = snapshot[class].id;
        let first = match sum.as_class() {
            Some(only) => snapshot[only].id,
            None => builder.built.entry(sum.clone()).or_insert((id, false)).0,
        };
        if first != id {
            graph.equate(rule, id, Default::default(), |_| Some(first));
        }
    }
    let is_changed = |class: usize| round.distances[class] <= 3;
    for &class in order.iter().filter(|&&class| is_outermost[class] && is_changed(class)) {
        builder.regroup(graph, &sums[class]);
        builder.distribute(graph, &sums, class);
    }
    // A class that is a sum in a second way is worth regrouping if that way is short.
    for (class, sum) in
        others.iter().filter(|(class, _)| is_outermost[*class] && is_changed(*class))
    {
        if sum.len() <= sums[*class].len().max(3) {
            builder.regroup(graph, sum);
        }
    }
}

/// The member as a sum of its operands' terms, if it is linear.
fn flatten(sums: &[Sum], member: FrozenNode, class: usize) -> Option<Sum> {
    let (a, b) = (&sums[member.operand(0)], &sums[member.operand(1)]);
    let ty = sums[class].ty;
    let ones = mask(ty.bits());
    let number = |sum: &Sum| sum.terms.is_empty().then_some(sum.constant);
    let sum = match (member.op, number(a), number(b)) {
        _ if ty.bits() == 1 => return None,
        (Op::Add, ..) => a.plus(b, 1),
        (Op::Sub, ..) => a.plus(b, ones),
        (Op::Mul, _, Some(factor)) => a.times(factor),
        (Op::Mul, Some(factor), _) => b.times(factor),
        (Op::Shl, _, Some(amount)) if amount < ty.bits().into() => a.times(1 << amount),
        (Op::Xor, _, Some(bits)) if bits == ones => b.plus(a, ones),
        (Op::Xor, Some(bits), _) if bits == ones => a.plus(b, ones),
        _ => return None,
    };
    (sum.len() <= MAX_TERMS).then_some(sum)
}

struct SumBuilder<'a> {
    round: &'a Round<'a>,
    rule: RuleId,
    /// Each sum's class, and whether its groupings have been added.
    built: FxHashMap<Sum, (Id, bool)>,
}

impl SumBuilder<'_> {
    /// Adds groupings of `sum` to its class.
    fn regroup(&mut self, graph: &mut Graph, sum: &Sum) -> Id {
        if let Some(class) = sum.as_class() {
            return self.round.snapshot[class].id;
        }
        let existing = self.built.get(sum).copied();
        let is_full = graph.size() >= self.round.node_limit;
        if let Some((id, is_done)) = existing
            && (is_done || is_full)
        {
            return id;
        }
        let mut class = existing.map(|(id, _)| id);
        for grouping in self.groupings(sum, is_full) {
            let build =
                |graph: &mut Graph, builder: &mut Self| builder.build(graph, sum, &grouping);
            match class {
                Some(id) => graph
                    .equate(self.rule, id, Default::default(), |graph| Some(build(graph, self))),
                None => class = Some(build(graph, self)),
            }
        }
        let id = class.expect("every sum has a grouping");
        self.built.insert(sum.clone(), (id, true));
        id
    }

    /// Adds the selects whose arms have the rest of the class's sum, where that makes one shorter.
    fn distribute(&mut self, graph: &mut Graph, sums: &[Sum], class: usize) {
        let (snapshot, sum) = (self.round.snapshot, &sums[class]);
        if self.round.is_quick || sum.len() < 2 {
            return;
        }
        for &(term, coefficient) in &sum.terms {
            let rest = sum.plus(&Sum::term(sum.ty, term, coefficient), u128::MAX);
            // A select is also there with its condition negated and its arms exchanged.
            let selects = snapshot.with_op(term, Op::Select);
            for select in selects.filter(|it| it.operand(1) < it.operand(2)).take(MAX_SELECTS) {
                let old = [1, 2].map(|at| &sums[select.operand(at)]);
                let new = old.map(|arm| rest.plus(arm, coefficient));
                let is_free = |at: usize| match new[at].terms.len() {
                    0 if signed(new[at].constant, sum.ty.bits()).abs() <= 1 => true,
                    terms => new[at].len() <= 1 && terms < rest.terms.len() + old[at].terms.len(),
                };
                let is_absorbed = (0..2).all(|at| new[at].len() <= old[at].len().max(1));
                if (is_free(0) || is_free(1) || is_absorbed) && graph.size() < self.round.node_limit
                {
                    graph.equate(self.rule, snapshot[class].id, Default::default(), |graph| {
                        let [yes, no] = new.each_ref().map(|arm| self.regroup(graph, arm));
                        let condition = snapshot[select.operand(0)].id;
                        Some(graph.add(Op::Select, sum.ty, &[condition, yes, no]))
                    });
                }
            }
        }
    }

    fn groupings(&self, sum: &Sum, is_full: bool) -> Vec<Grouping> {
        if sum.len() <= 1 {
            return vec![Grouping::Single];
        }
        let all_orders = if self.round.is_quick { ALL_ORDERS_WHEN_QUICK } else { ALL_ORDERS };
        let parts: Vec<Sum> = sum.parts().collect();
        let mut groupings = Vec::new();
        for (index, part) in parts.iter().enumerate().rev() {
            let is_shared = || self.built.contains_key(&sum.plus(part, u128::MAX));
            let is_last = index + 1 == parts.len();
            if is_last || !is_full && (sum.len() > 2 && (sum.len() <= all_orders || is_shared())) {
                groupings.push(Grouping::Split(part.clone()));
            }
            // A pair that the program computes anyway may be taken off whole.
            for pair in
                parts[..index].iter().map(|other| other.plus(part, 1)).filter(|_| parts.len() > 3)
            {
                if self
                    .built
                    .get(&pair)
                    .is_some_and(|(id, _)| self.round.snapshot.number(*id).is_some())
                {
                    groupings.push(Grouping::Split(pair));
                }
            }
        }
        if sum.len() > all_orders && !is_full && !self.round.is_quick {
            groupings.extend(sum.kindred_parts().into_iter().map(Grouping::Split));
        }
        let numbers = || {
            sum.terms.iter().map(|term| term.1).chain((sum.constant != 0).then_some(sum.constant))
        };
        let magnitudes = numbers().map(|each| signed(each, sum.ty.bits()).unsigned_abs());
        let factor = magnitudes.fold(0, greatest_common_divisor);
        if factor > 1 && factor < 1 << (sum.ty.bits() - 1) && !is_full {
            groupings.push(Grouping::Factor(factor));
        }
        groupings
    }

    fn build(&mut self, graph: &mut Graph, sum: &Sum, grouping: &Grouping) -> Id {
        let ty = sum.ty;
        match (grouping, &sum.terms[..]) {
            (Grouping::Single, []) => graph.splat(ty, sum.constant),
            (Grouping::Single, _) if sum.is_negative() => {
                let operands = [graph.splat(ty, 0), self.regroup(graph, &sum.times(u128::MAX))];
                graph.add(Op::Sub, ty, &operands)
            }
            (Grouping::Single, &[(class, factor), ..]) => {
                scale(graph, self.round.snapshot[class].id, ty, factor)
            }
            (Grouping::Factor(factor), _) => {
                let divided =
                    |each| (signed(each, ty.bits()) / *factor as i128) as u128 & mask(ty.bits());
                let terms = sum.terms.iter().map(|&(class, each)| (class, divided(each))).collect();
                let inner =
                    self.regroup(graph, &Sum { ty, terms, constant: divided(sum.constant) });
                scale(graph, inner, ty, *factor)
            }
            (Grouping::Split(part), _) => {
                let rest = sum.plus(part, u128::MAX);
                let (op, left, right) = if part.is_negative() {
                    (Op::Sub, rest, part.times(u128::MAX))
                } else if rest.is_negative() && (rest.constant == 0 || part.terms.is_empty()) {
                    (Op::Sub, part.clone(), rest.times(u128::MAX))
                } else {
                    (Op::Add, rest, part.clone())
                };
                let operands = [self.regroup(graph, &left), self.regroup(graph, &right)];
                graph.add(op, ty, &operands)
            }
        }
    }
}

enum Grouping {
    /// One term or a constant.
    Single,
    /// This part, added to the rest.
    Split(Sum),
    /// A common factor, times the rest.
    Factor(u128),
}

fn scale(graph: &mut Graph, class: Id, ty: Type, factor: u128) -> Id {
    let (op, by) = match factor {
        1 => return class,
        _ if factor.is_power_of_two() => (Op::Shl, factor.trailing_zeros().into()),
        _ => (Op::Mul, factor),
    };
    let by = graph.splat(ty, by);
    graph.add(op, ty, &[class, by])
}

fn greatest_common_divisor(mut a: u128, mut b: u128) -> u128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
