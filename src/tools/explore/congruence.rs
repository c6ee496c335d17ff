//! A congruence closure that can say why two terms are equal.
//!
//! It keeps the proof forest of Nieuwenhuis and Oliveras: each union adds one edge between the two
//! terms that it was about, so there is exactly one path between any two equal terms.

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use egg::{Id, Language};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::ir::Op;
use crate::optimize::egraph::ENode;

/// An operator on other terms. Unlike an e-node's, its operands are terms and not classes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TermId(u32);
entity_impl!(TermId, "t");

/// A step of a derivation. Earlier steps have lower numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(u32);
entity_impl!(StepId, "s");

#[derive(Clone, Copy)]
pub enum Justification {
    Step(StepId),
    /// The operands are equal, perhaps once the first two have changed places.
    Congruence {
        is_commuted: bool,
    },
    /// The two are views of one value in the input.
    Given,
}

#[derive(Default)]
pub struct CongruenceClosure {
    terms: PrimaryMap<TermId, TermData>,
    by_operands: FxHashMap<ENode, TermId>,
    /// The oldest term with each operator on each choice of classes.
    by_signature: FxHashMap<ENode, TermId>,
}

struct TermData {
    node: ENode,
    root: TermId,
    edge: Option<(TermId, Justification)>,
    /// Whether an older term has the same operator on the same classes.
    is_duplicate: bool,
    /// Empty except at a root.
    class: TermClass,
}

#[derive(Default)]
struct TermClass {
    members: SmallVec<[TermId; 4]>,
    users: SmallVec<[TermId; 4]>,
    constant: Option<TermId>,
    id: Option<Id>,
}

impl TermId {
    /// The term as an operand of an [`ENode`].
    pub fn operand(self) -> Id {
        self.index().into()
    }

    fn of_operand(id: Id) -> TermId {
        TermId::new(id.into())
    }
}

impl CongruenceClosure {
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// The term with exactly these operands.
    pub fn add(&mut self, node: ENode) -> TermId {
        let term = *self.by_operands.entry(node).or_insert(self.terms.next_key());
        if term == self.terms.next_key() {
            let constant = (node.op == Op::Const).then_some(term);
            let class = TermClass { members: smallvec![term], constant, ..TermClass::default() };
            self.terms.push(TermData { node, root: term, edge: None, is_duplicate: false, class });
            for operand in self.operands(term) {
                let root = self.root(operand);
                self.terms[root].class.users.push(term);
            }
            if let Some((other, why)) = self.congruent(term) {
                self.unite(term, other, why);
            }
        }
        term
    }

    /// The oldest term with this operator on the classes of these operands.
    pub fn lookup(&self, node: ENode) -> Option<TermId> {
        self.by_signature.get(&self.signature(node)).copied()
    }

    pub fn unite(&mut self, a: TermId, b: TermId, why: Justification) {
        let mut pending: SmallVec<[_; 4]> = smallvec![(a, b, why)];
        while let Some((mut a, mut b, why)) = pending.pop() {
            if self.are_equal(a, b) {
                continue;
            }
            if self.class(a).members.len() > self.class(b).members.len() {
                (a, b) = (b, a);
            }
            // The smaller tree is hung from `a`, by turning round the edges above it.
            let (mut next, mut edge) = (Some(a), Some((b, why)));
            while let Some(term) = next {
                let old = std::mem::replace(&mut self.terms[term].edge, edge);
                (next, edge) = (old.map(|(above, _)| above), old.map(|(_, why)| (term, why)));
            }
            let (old, root) = (self.root(a), self.root(b));
            let moved = std::mem::take(&mut self.terms[old].class);
            moved.members.iter().for_each(|&member| self.terms[member].root = root);
            for &user in &moved.users {
                pending.extend(self.congruent(user).map(|(other, why)| (user, other, why)));
            }
            let class = &mut self.terms[root].class;
            class.members.extend(moved.members);
            class.users.extend(moved.users);
            (class.constant, class.id) = (class.constant.or(moved.constant), class.id.or(moved.id));
        }
    }

    /// Enters a term under its signature, and gives the other term that has it.
    fn congruent(&mut self, term: TermId) -> Option<(TermId, Justification)> {
        let signature = self.signature(self.node(term));
        let oldest = self.by_signature.entry(signature).or_insert(term);
        let other = std::mem::replace(oldest, term.min(*oldest));
        (other != term).then(|| {
            self.terms[term.max(other)].is_duplicate = true;
            (other, Justification::Congruence { is_commuted: !self.are_aligned(term, other) })
        })
    }

    fn are_aligned(&self, a: TermId, b: TermId) -> bool {
        self.operands(a).zip(self.operands(b)).all(|(a, b)| self.are_equal(a, b))
    }

    fn signature(&self, node: ENode) -> ENode {
        let node = node.map_children(|id| self.root(TermId::of_operand(id)).operand());
        node.commuted().map_or(node, |other| node.min(other))
    }

    pub fn node(&self, term: TermId) -> ENode {
        self.terms[term].node
    }

    pub fn operands(&self, term: TermId) -> impl Iterator<Item = TermId> + use<> {
        let node = self.node(term);
        (0..node.len()).map(move |index| TermId::of_operand(node.children()[index]))
    }

    pub fn root(&self, term: TermId) -> TermId {
        self.terms[term].root
    }

    pub fn are_equal(&self, a: TermId, b: TermId) -> bool {
        self.root(a) == self.root(b)
    }

    fn class(&self, term: TermId) -> &TermClass {
        &self.terms[self.root(term)].class
    }

    /// One term for each e-node of a term's class.
    pub fn members(&self, term: TermId) -> impl Iterator<Item = TermId> {
        self.class(term).members.iter().copied().filter(|&each| !self.terms[each].is_duplicate)
    }

    pub fn oldest(&self, term: TermId) -> TermId {
        self.class(term).members.iter().copied().fold(term, TermId::min)
    }

    /// The constant that a term is equal to.
    pub fn constant(&self, term: TermId) -> Option<TermId> {
        self.class(term).constant
    }

    /// The e-class of a term, unless the e-graph folded it without leaving a node.
    pub fn id(&self, term: TermId) -> Option<Id> {
        self.class(term).id
    }

    pub fn set_id(&mut self, term: TermId, id: Id) {
        let root = self.root(term);
        self.terms[root].class.id = Some(id);
    }

    /// Visits the steps that made the two terms of each pair equal. A pair that is not equal has none.
    pub fn explain(&self, pairs: &[(TermId, TermId)], mut visit: impl FnMut(StepId)) {
        let mut pending: SmallVec<[_; 8]> = pairs.into();
        let mut seen = FxHashSet::default();
        let ancestors = |term| -> SmallVec<[TermId; 16]> {
            std::iter::successors(Some(term), |&each| Some(self.terms[each].edge?.0)).collect()
        };
        while let Some((a, b)) = pending.pop() {
            if a == b || !self.are_equal(a, b) {
                continue;
            }
            let (mut left, mut right) = (ancestors(a), ancestors(b));
            while !left.is_empty() && left.last() == right.last() {
                left.pop();
                right.pop();
            }
            for term in left.into_iter().chain(right).filter(|&term| seen.insert(term)) {
                match self.terms[term].edge.expect("a common ancestor is above it") {
                    (_, Justification::Step(step)) => visit(step),
                    (_, Justification::Given) => {}
                    (other, Justification::Congruence { is_commuted }) => {
                        let mut theirs: SmallVec<[TermId; 3]> = self.operands(other).collect();
                        if is_commuted {
                            theirs.swap(0, 1);
                        }
                        pending.extend(self.operands(term).zip(theirs));
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Type;

    #[test]
    fn only_the_unions_between_two_terms_explain_them() {
        let (mut closure, ty) = (CongruenceClosure::default(), Type::int(8));
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|n| closure.add(ENode::leaf(Op::Input, ty, n)));
        let [first, second] = [[a, d], [d, c]]
            .map(|operands| closure.add(ENode::new(Op::Add, ty, &operands.map(TermId::operand))));
        for (step, (x, y)) in [(a, b), (b, e), (c, b)].into_iter().enumerate() {
            assert!(!closure.are_equal(first, second));
            closure.unite(x, y, Justification::Step(StepId::new(step)));
        }
        let mut steps = Vec::new();
        closure.explain(&[(first, second)], |step| steps.push(step.index()));
        steps.sort_unstable();
        assert_eq!(steps, [0, 2]);
    }
}
