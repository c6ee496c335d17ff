//! Bit-blasting: turns scalar nodes into gates, reusing earlier bits wherever algebra or facts show
//! them equal.
//!
//! Whenever the hypotheses hold, there are values for the free gates under which every word has its
//! node's value and every premise is true. Nothing else is needed for a proof to be sound.

mod arithmetic;
mod choices;
mod columns;
mod gates;
mod orders;
mod records;
mod shifts;

use rustc_hash::FxHashMap;

pub use choices::inner_nodes;

use super::choices::number_of;
use super::circuit::{Bit, Circuit};
use super::floats::FloatTheory;
use super::polynomial::Polynomial;
use super::polynomial_map::PolynomialMap;
use super::words::{self, Word, constant, not};
use crate::ir::{Dag, Facts, Node, Op, Type, Value};
use gates::gates;
use records::{Extremum, Order, Shift};

/// Which operators get circuits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlastMode {
    /// Products and quotients are free, and known only through algebra.
    Sketch,
    /// Everything but float rounding has its circuit.
    Full,
}

/// Whether a `live` node is a product or a quotient, which is where the modes differ most.
pub fn has_products(dag: &Dag, live: &[bool]) -> bool {
    dag.iter().any(|(value, node)| live[value.index()] && node.op.is_multiplicative())
}

/// The words of some of a DAG's nodes.
pub struct Blaster<'a> {
    pub dag: &'a Dag,
    pub circuit: Circuit,
    pub floats: FloatTheory,
    /// Absent when the DAG has no arithmetic.
    pub polynomials: Option<PolynomialMap>,
    /// Bits that are true wherever the hypotheses are.
    pub premises: Vec<Bit>,
    /// Whether the nodes being blasted make up the hypotheses. What is learnt of those from the
    /// hypotheses is kept as premises, or the hypotheses would simplify themselves away.
    pub is_in_hypotheses: bool,
    mode: BlastMode,
    facts: Vec<Facts>,
    words: Vec<Word>,
    /// For each gate, a bit that stands for it.
    replacements: Vec<Option<Bit>>,
    /// The polynomials of the word being made, which are recorded when its bits are final.
    unrecorded: Vec<(Polynomial, Word)>,
    zero_tests: FxHashMap<(Polynomial, usize), Bit>,
    /// The quotients of sizes, by their operands without leading zeros.
    quotients: FxHashMap<[Word; 2], Word>,
    /// The operands, signedness and quotient of each division.
    divisions: Vec<([Word; 2], bool, Word)>,
    orders: Vec<Order>,
    extrema: Vec<Extremum>,
    shifts: Vec<Shift>,
}

impl<'a> Blaster<'a> {
    /// `facts` hold of each node wherever the hypotheses do.
    pub fn new(dag: &'a Dag, facts: Vec<Facts>, mode: BlastMode) -> Blaster<'a> {
        let is_arithmetic = |op: Op| matches!(op, Op::Add | Op::Sub) || op.is_multiplicative();
        let needs_algebra = dag.iter().any(|(_, node)| is_arithmetic(node.op));
        Blaster {
            dag,
            circuit: Circuit::new(),
            floats: FloatTheory::default(),
            polynomials: needs_algebra.then(PolynomialMap::default),
            premises: Vec::new(),
            is_in_hypotheses: true,
            mode,
            facts,
            words: vec![Word::new(); dag.len()],
            replacements: Vec::new(),
            unrecorded: Vec::new(),
            zero_tests: FxHashMap::default(),
            quotients: FxHashMap::default(),
            divisions: Vec::new(),
            orders: Vec::new(),
            extrema: Vec::new(),
            shifts: Vec::new(),
        }
    }

    /// Makes the word of a node whose operands have theirs.
    pub fn blast(&mut self, value: Value) {
        let (node, facts) = (self.dag[value], self.facts[value.index()]);
        let word = match facts.as_constant(node.ty) {
            Some(bits) if !self.is_in_hypotheses => constant(bits, node.ty.size() as usize),
            _ => self.compute(node),
        };
        self.impose(&word, node.ty, facts);
        for (polynomial, bits) in std::mem::take(&mut self.unrecorded) {
            let bits = self.resolved(&bits);
            self.polynomials.as_mut().expect("it made the polynomial").record(polynomial, &bits);
        }
        if let Some(number) = number_of(self.dag, value).filter(|_| node.op == Op::Select) {
            self.floats.read_alike(&self.resolved(&word), self.word(number));
        }
        self.words[value.index()] = word;
    }

    /// The node's bits, or none if it has not been blasted.
    pub fn word(&self, value: Value) -> Word {
        self.resolved(&self.words[value.index()])
    }

    /// For each gate, whether it is a bit of some node.
    pub fn outputs(&self) -> Vec<bool> {
        let mut outputs = vec![false; self.circuit.len()];
        self.words.iter().flatten().for_each(|&bit| outputs[self.resolve(bit).gate()] = true);
        outputs
    }

    /// Uses `kept` for `bit` from now on. They must be equal wherever the hypotheses hold.
    pub fn equate(&mut self, bit: Bit, kept: Bit) {
        let (bit, kept) = (self.resolve(bit), self.resolve(kept));
        if bit == kept {
            return;
        }
        if self.is_in_hypotheses || bit == !kept {
            let same = !self.circuit.xor(bit, kept);
            self.premises.push(same);
        }
        if bit != !kept {
            let (bit, kept) = if bit.is_constant() { (kept, bit) } else { (bit, kept) };
            self.replacements.resize(self.circuit.len(), None);
            self.replacements[bit.gate()] = Some(kept.flipped_if(bit.is_complement()));
        }
    }

    /// Replaces the bits that `facts` know by constants, and the sign bits by the lowest of them.
    fn impose(&mut self, word: &[Bit], ty: Type, facts: Facts) {
        if ty.is_vector() || facts == Facts::unknown(ty) {
            return;
        }
        let lowest_sign = word.len() - facts.sign_bits(ty) as usize;
        for (i, &bit) in word.iter().enumerate() {
            let is_known = (facts.zeros | facts.ones) >> i & 1 == 1;
            self.equate(
                bit,
                if is_known {
                    Bit::from(facts.ones >> i & 1 == 1)
                } else {
                    word[i.min(lowest_sign)]
                },
            );
        }
    }

    fn resolve(&self, mut bit: Bit) -> Bit {
        while let Some(Some(next)) = self.replacements.get(bit.gate()) {
            bit = next.flipped_if(bit.is_complement());
        }
        bit
    }

    fn resolved(&self, word: &[Bit]) -> Word {
        word.iter().map(|&bit| self.resolve(bit)).collect()
    }

    fn compute(&mut self, node: Node) -> Word {
        let (op, width) = (node.op, node.ty.size() as usize);
        let operands: Vec<Word> = node.operands().iter().map(|&each| self.word(each)).collect();
        let [a, b] = [0, 1].map(|i| operands.get(i).map_or(&[][..], |word| word));
        self.assume_no_overflow(node, a, b);
        if let Some(word) = self.respelled(node) {
            return word;
        }
        match op {
            Op::Abs => self.absolute(a),
            Op::Const => constant(node.payload, width),
            Op::Input => self.circuit.free_word(width),
            Op::Add | Op::Sub => self.sum(a, b, op == Op::Sub),
            Op::Mul => self.product(a, b),
            Op::Or | Op::Xor if width > 1 && self.fact(Op::And, node.operands()) == Some(0) => {
                self.disjoint_sum(op, a, b)
            }
            Op::Or | Op::Xor if width > 1 && self.is_beside_other_logic(node) => {
                self.sum_less_carries(op, a, b)
            }
            Op::Shl if words::as_constant(b).is_none() => self.scaled(a, b),
            Op::LShr if words::as_constant(b).is_none() => self.shift(op, a, b),
            Op::UMulH | Op::SMulH | Op::UMulO | Op::SMulO => self.long_product(op, a, b),
            Op::UDiv | Op::SDiv => self.quotient_of(node),
            Op::URem | Op::SRem => self.remainder(node, a, b),
            Op::UAddO => self.carry(a, b),
            Op::Eq | Op::Ne => {
                let is_equal = self.equal(a, b);
                if let Some(is_multiple) = self.is_multiple(node) {
                    self.equate(is_equal, is_multiple);
                }
                vec![is_equal.flipped_if(op == Op::Ne)]
            }
            Op::Slt => vec![self.less(a, b, true)],
            Op::Sle => vec![!self.less(b, a, true)],
            Op::Select => self.chosen(node, a[0], b, &operands[2]),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => self.extremum(node, a, b),
            Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => self.saturated(node, a, b),
            Op::Ult => self.borrow(a, b),
            Op::Ule => not(&self.borrow(b, a)),
            _ if op.is_float() => self.floats.apply(&mut self.circuit, op, width, &operands),
            _ => gates(&mut self.circuit, op, width, &operands),
        }
    }

    /// Whether the operands of `node` also meet in another of `and`, `or` and `xor`.
    fn is_beside_other_logic(&self, node: Node) -> bool {
        let (a, b) = (node.operands()[0], node.operands()[1]);
        let others = [Op::And, Op::Or, Op::Xor].into_iter().filter(|&op| op != node.op);
        let mut nodes =
            others.flat_map(|op| [[a, b], [b, a]].map(|both| Node::new(op, node.ty, &both)));
        nodes.any(|other| self.dag.find(other).is_some())
    }

    /// The value of a binary operation, if the hypotheses or the operands' facts settle it.
    fn fact(&self, op: Op, operands: &[Value]) -> Option<u128> {
        let (a, b) = (operands[0], operands[1]);
        let known = [a, b].map(|each| (self.dag[each].ty, self.facts[each.index()]));
        let ty: Type = op.result_type(&known.map(|each| each.0))?;
        let orders = [Some([a, b]), op.is_commutative().then_some([b, a])];
        let nodes =
            orders.iter().flatten().filter_map(|order| self.dag.find(Node::new(op, ty, order)));
        let stated = nodes.map(|value| self.facts[value.index()]);
        stated.chain([Facts::of(op, ty, &known)]).find_map(|facts| facts.as_constant(ty))
    }
}
