//! Selects, and the operators that choose between two values by a test of their own.

use smallvec::SmallVec;

use super::Blaster;
use crate::ir::{Node, Op, Value, signed};
use crate::solve::prove::circuit::Bit;
use crate::solve::prove::words::{Word, constant, not, sign, with_sign};

/// The operations that `node` has inside it and other code may have as values of their own. The
/// first is the condition on which `node` chooses.
pub fn inner_nodes(node: &Node) -> SmallVec<[Node; 2]> {
    let &[a, b] = node.operands() else { return SmallVec::new() };
    let test = |op, operands: [Value; 2]| Node::new(op, node.ty.condition(), &operands);
    let value = |op| Node::new(op, node.ty, &[a, b]);
    SmallVec::from_buf(match node.op {
        Op::UMin | Op::UMax => [test(Op::Ult, [a, b]), test(Op::Ult, [b, a])],
        Op::SMin | Op::SMax => [test(Op::Slt, [a, b]), test(Op::Slt, [b, a])],
        Op::UAddSat => [test(Op::UAddO, [a, b]), value(Op::Add)],
        Op::USubSat => [test(Op::Ult, [a, b]), value(Op::Sub)],
        Op::SAddSat => [test(Op::SAddO, [a, b]), value(Op::Add)],
        Op::SSubSat => [test(Op::SSubO, [a, b]), value(Op::Sub)],
        _ => return SmallVec::new(),
    })
}

impl Blaster<'_> {
    pub(super) fn saturated(&mut self, node: Node, a: &[Bit], b: &[Bit]) -> Word {
        let op = node.op;
        let signed_limit = with_sign(&vec![!sign(a); a.len()], sign(a));
        let (wraps, limit) = match op {
            Op::UAddSat => (self.circuit.carry(a, b, Bit::FALSE), vec![Bit::TRUE; a.len()]),
            Op::USubSat => (self.less(a, b, false), constant(0, a.len())),
            Op::SAddSat => (self.circuit.overflows(a, b, Bit::FALSE), signed_limit),
            _ => (self.circuit.overflows(a, &not(b), Bit::TRUE), signed_limit),
        };
        let sum = self.sum(a, b, matches!(op, Op::USubSat | Op::SSubSat));
        let wraps = self.decided(node, wraps);
        let word = self.select(wraps, &limit, &sum);
        // Code without flags compares by testing a saturated difference.
        let (test, order) = match op {
            Op::USubSat => {
                (!self.circuit.equal(&word, &constant(0, a.len())), self.less(b, a, false))
            }
            Op::SSubSat => (sign(&word), self.less(a, b, true)),
            _ => return word,
        };
        self.equate(test, order);
        word
    }

    /// A select that adds a constant or not is also a sum with its condition.
    pub(super) fn chosen(&mut self, node: Node, condition: Bit, yes: &[Bit], no: &[Bit]) -> Word {
        let (dag, word) = (self.dag, self.select(condition, yes, no));
        let step = |to: Value, from: Value| match (dag[to].op, dag[to].operands()) {
            (Op::Add, &[x, by] | &[by, x]) if x == from => dag.as_constant(by),
            _ => None,
        };
        let arms = &node.operands()[1..];
        let (base, is_taken, step) = match (step(arms[0], arms[1]), step(arms[1], arms[0])) {
            (Some(step), _) => (no, condition, step),
            (_, Some(step)) => (yes, !condition, step),
            _ => return word,
        };
        self.identify(word, |polynomials| {
            let steps =
                polynomials.exact(&[is_taken], false).scaled(&signed(step, node.ty.bits()).into());
            Some(&polynomials.modular(base) + &steps)
        })
    }

    pub(super) fn absolute(&mut self, a: &[Bit]) -> Word {
        let negated = self.sum(&constant(0, a.len()), a, true);
        self.select(sign(a), &negated, a)
    }

    /// The word of a node that spells an absolute value or a saturated difference with a minimum
    /// or a maximum, made as that operator's own is.
    pub(super) fn respelled(&mut self, node: Node) -> Option<Word> {
        let (dag, &[a, b]) = (self.dag, node.operands()) else { return None };
        let other = |of: Value, op: Op, known: Value| match (dag[of].op == op, dag[of].operands()) {
            (true, &[x, y]) if x == known => Some(y),
            (true, &[x, y]) if y == known && op.is_commutative() => Some(x),
            _ => None,
        };
        let negates = |of: Value, x: Value| match (dag[of].op, dag[of].operands()) {
            (Op::Sub, &[zero, y]) => y == x && dag.as_constant(zero) == Some(0),
            _ => false,
        };
        let [x, y] = match node.op {
            Op::SMax if negates(b, a) => return Some(self.absolute(&self.word(a))),
            Op::SMax if negates(a, b) => return Some(self.absolute(&self.word(b))),
            Op::Sub => (other(b, Op::UMin, a).map(|y| [a, y]))
                .or_else(|| other(a, Op::UMax, b).map(|x| [x, b]))?,
            _ => return None,
        };
        let saturating = Node::new(Op::USubSat, node.ty, &[x, y]);
        let word = self.saturated(saturating, &self.word(x), &self.word(y));
        let (a, b) = (self.word(a), self.word(b));
        Some(self.identify(word, |polynomials| {
            Some(&polynomials.modular(&a) - &polynomials.modular(&b))
        }))
    }

    /// `bit`, which is the condition inside `node`, or its value if the hypotheses settle it.
    pub(super) fn decided(&self, node: Node, bit: Bit) -> Bit {
        let condition = inner_nodes(&node)[0];
        self.fact(condition.op, condition.operands()).map_or(bit, |truth| Bit::from(truth == 1))
    }
}
