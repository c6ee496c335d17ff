//! Turns scalar nodes into bits, reusing earlier bits wherever algebra or facts show them equal.
//!
//! Whenever the hypotheses hold, there are values for the free gates under which every word has
//! its node's value and every premise is true. Nothing else is needed for a proof to be sound.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::circuit::{Bit, Circuit};
use super::floats::Floats;
use super::ledger::Ledger;
use super::polynomial::Polynomial;
use super::words::{self, Word, constant, not, resize, sign, with_sign};
use crate::ir::{Dag, Facts, Node, Op, Type, Value};

/// A product of more rows than this is left free by a `Sketch`.
const MAX_SKETCHED_ROWS: usize = 3;

/// Polynomials are not multiplied if that would make more terms than this.
const MAX_PRODUCT_TERMS: usize = 1024;

/// How much trouble a blaster takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Products and quotients are free, and known only through algebra.
    Sketch,
    /// Everything but float rounding has its circuit.
    Full,
}

/// The words of some of a DAG's nodes.
pub struct Blaster<'a> {
    pub dag: &'a Dag,
    pub circuit: Circuit,
    pub floats: Floats,
    /// Absent when the DAG has no arithmetic.
    pub ledger: Option<Ledger>,
    /// Bits that are true wherever the hypotheses are.
    pub premises: Vec<Bit>,
    /// Whether the nodes being blasted make up the hypotheses. What is learnt of those from the
    /// hypotheses is kept as premises, or the hypotheses would simplify themselves away.
    pub is_in_hypotheses: bool,
    mode: Mode,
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
}

/// A bit that says whether one word is less than another.
struct Order {
    bit: Bit,
    sides: [Word; 2],
    is_signed: bool,
}

impl<'a> Blaster<'a> {
    /// `facts` hold of each node wherever the hypotheses do.
    pub fn new(dag: &'a Dag, facts: Vec<Facts>, mode: Mode) -> Blaster<'a> {
        let needs_algebra = dag.iter().any(|(_, node)| (Op::Add..=Op::SRem).contains(&node.op));
        Blaster {
            dag,
            circuit: Circuit::new(),
            floats: Floats::default(),
            ledger: needs_algebra.then(Ledger::default),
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
            self.ledger.as_mut().expect("it made the polynomial").record(polynomial, &bits);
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
        match op {
            Op::Const => constant(node.payload, width),
            Op::Input => self.circuit.free_word(width),
            Op::Add | Op::Sub | Op::Mul => {
                if op == Op::Mul {
                    self.product(a, b)
                } else {
                    self.sum(a, b, op == Op::Sub)
                }
            }
            Op::Or | Op::Xor if width > 1 && self.fact(Op::And, node.operands()) == Some(0) => {
                let word =
                    self.circuit.zip(a, b, if op == Op::Or { Circuit::or } else { Circuit::xor });
                self.identify(word, |ledger| {
                    Some(&ledger.exact(a, false) + &ledger.exact(b, false))
                })
            }
            Op::Shl if words::as_constant(b).is_none() => {
                let (word, power) = (
                    self.circuit.shift_left(a, b),
                    self.circuit.shift_left(&constant(1, width), b),
                );
                self.identify(word, |ledger| modular_product(ledger, a, &power))
            }
            Op::UMulH | Op::SMulH | Op::UMulO | Op::SMulO => {
                let is_signed = matches!(op, Op::SMulH | Op::SMulO);
                let [x, y] = [a, b].map(|word| resize(word, 2 * a.len(), is_signed));
                let product = self.product(&x, &y);
                match op {
                    Op::UMulH | Op::SMulH => product[width..].to_vec(),
                    _ => {
                        vec![!self.circuit.equal(
                            &product,
                            &resize(&product[..a.len()], product.len(), is_signed),
                        )]
                    }
                }
            }
            Op::UDiv | Op::SDiv => self.quotient_of(node),
            Op::URem | Op::SRem => {
                let quotient = self.quotient_of(node);
                let multiple = self.product(&quotient, b);
                let word = self.circuit.subtract(a, &multiple);
                self.identify(word, |ledger| {
                    Some(&ledger.modular(a) - &modular_product(ledger, &quotient, b)?)
                })
            }
            Op::Eq | Op::Ne => vec![self.equal(a, b).flipped_if(op == Op::Ne)],
            Op::Slt => vec![self.less(a, b, true)],
            Op::Sle => vec![!self.less(b, a, true)],
            Op::Select => self.select(a[0], b, &operands[2]),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let is_less = self.less(a, b, matches!(op, Op::SMin | Op::SMax));
                self.select(is_less.flipped_if(matches!(op, Op::UMax | Op::SMax)), a, b)
            }
            Op::UAddSat | Op::USubSat | Op::SAddSat | Op::SSubSat => self.saturated(op, a, b),
            Op::Ult => self.borrow(a, b),
            Op::Ule => not(&self.borrow(b, a)),
            Op::UAddO => {
                let word = vec![self.circuit.carry(a, b, Bit::FALSE)];
                self.identify(word, |ledger| {
                    let sum = &ledger.exact(a, false) + &ledger.exact(b, false);
                    Some(ledger.algebra.floor(&sum, a.len()))
                })
            }
            _ if op.is_float() => self.floats.apply(&mut self.circuit, op, width, &operands),
            _ => gates(&mut self.circuit, op, width, &operands),
        }
    }

    fn sum(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Word {
        let word = if subtracts {
            self.circuit.subtract(a, b)
        } else {
            self.circuit.add(a, b, Bit::FALSE)
        };
        self.identify(word, |ledger| {
            let (a, b) = (ledger.modular(a), ledger.modular(b));
            Some(if subtracts { &a - &b } else { &a + &b })
        })
    }

    fn product(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let polynomial = self.ledger.as_mut().and_then(|ledger| modular_product(ledger, a, b));
        let is_large = words::rows(a).min(words::rows(b)) > MAX_SKETCHED_ROWS;
        let word = if is_large && self.mode == Mode::Sketch {
            self.circuit.free_word(a.len())
        } else {
            self.circuit.multiply(a, b)
        };
        self.identify(word, |_| polynomial)
    }

    fn saturated(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Word {
        let signed_limit = with_sign(&vec![!sign(a); a.len()], sign(a));
        let (wraps, limit) = match op {
            Op::UAddSat => (self.circuit.carry(a, b, Bit::FALSE), vec![Bit::TRUE; a.len()]),
            Op::USubSat => (self.less(a, b, false), constant(0, a.len())),
            Op::SAddSat => (self.circuit.overflows(a, b, Bit::FALSE), signed_limit),
            _ => (self.circuit.overflows(a, &not(b), Bit::TRUE), signed_limit),
        };
        let sum = self.sum(a, b, matches!(op, Op::USubSat | Op::SSubSat));
        self.select(wraps, &limit, &sum)
    }

    fn less(&mut self, a: &[Bit], b: &[Bit], is_signed: bool) -> Bit {
        let bit = self.circuit.less(a, b, is_signed);
        self.orders.push(Order { bit, sides: [a.to_vec(), b.to_vec()], is_signed });
        self.resolve(bit)
    }

    /// In choosing between parts of the very words that were compared, `a < b` is as good as
    /// `a <= b`. Always using the same one makes all ways of writing a minimum alike.
    fn select(&mut self, condition: Bit, yes: &[Bit], no: &[Bit]) -> Word {
        let mut condition = self.resolve(condition);
        let is_choice = |order: &&Order| {
            let [a, b] = &order.sides;
            let mut parts = a.chunks(yes.len()).zip(b.chunks(yes.len()));
            self.resolve(order.bit).gate() == condition.gate()
                && parts.any(|part| part == (yes, no) || part == (no, yes))
        };
        if let Some(order) = self.orders.iter().filter(|_| !condition.is_constant()).find(is_choice)
        {
            let [a, b] = &order.sides;
            let other = !self.circuit.less(b, a, order.is_signed);
            if b < a || self.resolve(other).is_constant() {
                condition = self.resolve(other).flipped_if(condition != self.resolve(order.bit));
            }
        }
        self.circuit.select(condition, yes, no)
    }

    fn borrow(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let word = vec![self.less(a, b, false)];
        self.identify(word, |ledger| {
            let difference = &ledger.exact(a, false) - &ledger.exact(b, false);
            Some(ledger.algebra.floor(&difference, a.len()).scaled(&IBig::NEG_ONE))
        })
    }

    /// Equations with the same difference, or the opposite one, share a bit.
    fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let bit = self.circuit.equal(a, b);
        let Some(ledger) = &mut self.ledger else { return bit };
        let (x, y) = (ledger.modular(a), ledger.modular(b));
        let keys = [&x - &y, &y - &x].map(|difference| (difference.reduced(a.len()), a.len()));
        for key in keys {
            let earlier = *self.zero_tests.entry(key).or_insert(bit);
            self.equate(bit, earlier);
        }
        bit
    }

    /// The quotient of a division or remainder `node`.
    pub fn quotient_of(&mut self, node: Node) -> Word {
        let sides = [0, 1].map(|i| self.word(node.operands()[i]));
        let is_signed = matches!(node.op, Op::SDiv | Op::SRem);
        let is_same =
            |known: &[Word; 2]| known.iter().zip(&sides).all(|(x, y)| self.resolved(x) == *y);
        if let Some((.., word)) =
            self.divisions.iter().find(|each| each.1 == is_signed && is_same(&each.0))
        {
            return self.resolved(word);
        }
        let word = self.new_quotient(node, &sides[0], &sides[1], is_signed);
        self.divisions.push((sides, is_signed, word.clone()));
        word
    }

    fn new_quotient(&mut self, node: Node, a: &[Bit], b: &[Bit], is_signed: bool) -> Word {
        let [x, y] = [a, b].map(|word| {
            self.circuit.negate_if(if is_signed { sign(word) } else { Bit::FALSE }, word)
        });
        let size = resize(&self.unsigned_quotient(&x, &y), a.len(), false);
        let is_negative = if is_signed { self.circuit.xor(sign(a), sign(b)) } else { Bit::FALSE };
        let word = self.circuit.negate_if(is_negative, &size);
        let known = [0, 1].map(|i| (node.ty, self.facts[node.operands()[i].index()]));
        self.impose(
            &word,
            node.ty,
            Facts::of(if is_signed { Op::SDiv } else { Op::UDiv }, node.ty, &known),
        );
        let word = self.resolved(&word);
        let (Some(divisor @ 1..), Some(_)) = (words::as_constant(b), &self.ledger) else {
            return word;
        };
        let remainder = if is_signed { Op::SRem } else { Op::URem };
        let is_exact = self.fact(remainder, node.operands()) == Some(0);
        let (least, most) = known[0].1.unsigned_bounds(node.ty);
        let twos = divisor.trailing_zeros() as usize;
        self.ledger.iter_mut().for_each(|ledger| ledger.rename(a, (least.into(), most.into())));
        if !is_exact {
            return word;
        }
        // An odd divisor that leaves no remainder can be undone by its inverse.
        let odd = words::as_constant(&resize(&b[twos..], 128, is_signed)).expect("it is constant");
        let inverse =
            (0..7).fold(odd, |x, _| x.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(x))));
        let shifted = resize(&a[twos..], a.len(), is_signed);
        self.identify(word, |ledger| Some(ledger.modular(&shifted).scaled(&inverse.into())))
    }

    fn unsigned_quotient(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        if let Some(power) = words::as_constant(b).filter(|divisor| divisor.is_power_of_two()) {
            return a[power.ilog2() as usize..].to_vec();
        }
        // Leading zeros are dropped, so that a narrowed division is the same division.
        let trimmed = |word: &[Bit]| {
            word[..word.iter().rposition(|&bit| bit != Bit::FALSE).map_or(0, |top| top + 1)]
                .to_vec()
        };
        let quotient = self.quotients.entry([a, b].map(trimmed)).or_insert_with_key(|[a, b]| {
            if self.mode == Mode::Sketch {
                self.circuit.free_word(a.len())
            } else {
                self.circuit.divide(a, b).0
            }
        });
        let quotient = quotient.clone();
        self.resolved(&quotient)
    }

    /// Tells the algebra when an addition, subtraction or multiplication is known not to wrap.
    fn assume_no_overflow(&mut self, node: Node, a: &[Bit], b: &[Bit]) {
        // A test for overflow comes before the operation if it is a hypothesis.
        let (op, operands, a, b) = match (node.op, node.operands()) {
            _ if self.ledger.is_none() => return,
            (Op::Add | Op::UAddO | Op::SAddO, &[x, y]) => (Op::Add, [x, y], a, b),
            (Op::Mul | Op::UMulO | Op::SMulO, &[x, y]) => (Op::Mul, [x, y], a, b),
            (Op::Sub | Op::SSubO | Op::Ult, &[x, y]) => (Op::Sub, [x, y], a, b),
            (Op::Ule, &[x, y]) => (Op::Sub, [y, x], b, a),
            _ => return,
        };
        let (operands, width) = (&operands, a.len());
        let fits = match op {
            Op::Add => [Op::UAddO, Op::SAddO].map(|op| self.fact(op, operands) == Some(0)),
            Op::Mul => [Op::UMulO, Op::SMulO].map(|op| self.fact(op, operands) == Some(0)),
            _ => [
                self.fact(Op::Ule, &[operands[1], operands[0]]) == Some(1)
                    || self.fact(Op::Ult, operands) == Some(0),
                self.fact(Op::SSubO, operands) == Some(0),
            ],
        };
        let Some(ledger) = &mut self.ledger else { return };
        for is_signed in [false, true].into_iter().filter(|&is_signed| fits[usize::from(is_signed)])
        {
            let (x, y) = (ledger.exact(a, is_signed), ledger.exact(b, is_signed));
            let exact = match op {
                Op::Add => &x + &y,
                Op::Sub => &x - &y,
                _ if x.terms().len() * y.terms().len() > MAX_PRODUCT_TERMS => continue,
                _ => x.times(&y),
            };
            // Nothing lies above an unsigned result, and above a signed one there is only its sign.
            let above =
                if is_signed { ledger.algebra.floor(&exact, width) } else { Polynomial::default() };
            ledger.algebra.assume_floor(&exact, width - usize::from(is_signed), &above);
        }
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

    /// Says that `word` holds the low bits of a polynomial, and takes over any bits known for it.
    fn identify(
        &mut self,
        word: Word,
        polynomial: impl FnOnce(&mut Ledger) -> Option<Polynomial>,
    ) -> Word {
        let Some(ledger) = &mut self.ledger else { return word };
        let Some(polynomial) = polynomial(ledger) else { return word };
        let known = ledger.recall(&polynomial, word.len());
        word.iter().zip(&known).for_each(|(&bit, &known)| self.equate(bit, known));
        let word = self.resolved(&word);
        if known.len() < word.len() {
            self.unrecorded.push((polynomial, word.clone()));
        }
        word
    }
}

fn modular_product(ledger: &mut Ledger, a: &[Bit], b: &[Bit]) -> Option<Polynomial> {
    let (a, b) = (ledger.modular(a), ledger.modular(b));
    (a.terms().len() * b.terms().len() <= MAX_PRODUCT_TERMS).then(|| a.times(&b))
}

/// The circuit of an operator about which algebra has nothing to say.
fn gates(circuit: &mut Circuit, op: Op, width: usize, operands: &[Word]) -> Word {
    let [a, b, c] = [0, 1, 2].map(|i| operands.get(i).map_or(&[][..], |word| word));
    match op {
        Op::And => circuit.zip(a, b, Circuit::and),
        Op::Or => circuit.zip(a, b, Circuit::or),
        Op::Xor => circuit.zip(a, b, Circuit::xor),
        Op::Shl => circuit.shift_left(a, b),
        Op::LShr => circuit.shift_right(a, b, Bit::FALSE),
        Op::AShr => circuit.shift_right(a, b, sign(a)),
        Op::Fshl | Op::Fshr => {
            let amount = match width.is_power_of_two() {
                true => c[..width.ilog2() as usize].to_vec(),
                false => circuit.divide(c, &constant(width as u128, width)).1,
            };
            match op {
                Op::Fshl => circuit.shift_left(&[b, a].concat(), &amount).split_off(width),
                _ => resize(
                    &circuit.shift_right(&[b, a].concat(), &amount, Bit::FALSE),
                    width,
                    false,
                ),
            }
        }
        Op::Abs => circuit.negate_if(sign(a), a),
        Op::Ctpop => circuit.count_ones(a),
        Op::Ctlz => circuit.leading_zeros(a),
        Op::Cttz => circuit.leading_zeros(&words::reverse(a)),
        Op::Bswap => a.rchunks(8).flatten().copied().collect(),
        Op::Bitreverse => words::reverse(a),
        Op::SAddO => vec![circuit.overflows(a, b, Bit::FALSE)],
        Op::SSubO => vec![circuit.overflows(a, &not(b), Bit::TRUE)],
        Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast => resize(a, width, op == Op::SExt),
        Op::Concat => [a, b].concat(),
        Op::Hi => a[width..].to_vec(),
        Op::FNeg => with_sign(a, !sign(a)),
        Op::FAbs => with_sign(a, Bit::FALSE),
        Op::CopySign => with_sign(a, sign(b)),
        _ => unreachable!("{op:?} does not survive lowering to scalars without flags"),
    }
}
