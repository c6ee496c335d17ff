//! The operators that have a polynomial as well as a circuit.

use dashu_int::IBig;

use super::{BlastMode, Blaster};
use crate::ir::{Facts, Node, Op, mask};
use crate::solve::prove::circuit::{Bit, Circuit};
use crate::solve::prove::polynomial::Polynomial;
use crate::solve::prove::polynomial_map::PolynomialMap;
use crate::solve::prove::words::{self, Word, constant, resize, sign};

/// A product of more rows than this is left free by a `Sketch`.
const MAX_SKETCHED_ROWS: usize = 3;

/// Polynomials are not multiplied if that would make more terms than this.
const MAX_PRODUCT_TERMS: usize = 1024;

impl Blaster<'_> {
    pub(super) fn sum(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Word {
        let word = if subtracts {
            self.circuit.subtract(a, b)
        } else {
            self.circuit.add(a, b, Bit::FALSE)
        };
        self.identify(word, |polynomials| {
            let (a, b) = (polynomials.modular(a), polynomials.modular(b));
            Some(if subtracts { &a - &b } else { &a + &b })
        })
    }

    pub(super) fn product(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let polynomial =
            self.polynomials.as_mut().and_then(|polynomials| modular_product(polynomials, a, b));
        let is_large = words::rows(a).min(words::rows(b)) > MAX_SKETCHED_ROWS;
        let word = if is_large && self.mode == BlastMode::Sketch {
            self.circuit.free_word(a.len())
        } else {
            self.circuit.multiply(a, b)
        };
        self.identify(word, |_| polynomial)
    }

    pub(super) fn disjoint_sum(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Word {
        let word = self.circuit.zip(a, b, if op == Op::Or { Circuit::or } else { Circuit::xor });
        self.identify(word, |polynomials| {
            Some(&polynomials.exact(a, false) + &polynomials.exact(b, false))
        })
    }

    /// `a | b` is `a + b - (a & b)`, and `a ^ b` is that less `a & b` again. Means that cannot
    /// overflow are made of these.
    pub(super) fn sum_less_carries(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Word {
        let word = self.circuit.zip(a, b, if op == Op::Or { Circuit::or } else { Circuit::xor });
        let both = self.circuit.zip(a, b, Circuit::and);
        let both = self.resolved(&both);
        self.identify(word, |polynomials| {
            let sum = &polynomials.exact(a, false) + &polynomials.exact(b, false);
            Some(&sum - &(&polynomials.exact(&both, false) << usize::from(op == Op::Xor)))
        })
    }

    /// A shift to the left is a product with a power of two.
    pub(super) fn scaled(&mut self, a: &[Bit], amount: &[Bit]) -> Word {
        let word = self.shift(Op::Shl, a, amount);
        let power = self.circuit.shift_left(&constant(1, a.len()), amount);
        self.identify(word, |polynomials| modular_product(polynomials, a, &power))
    }

    /// The high half of a product, or whether it overflows.
    pub(super) fn long_product(&mut self, op: Op, a: &[Bit], b: &[Bit]) -> Word {
        let is_signed = matches!(op, Op::SMulH | Op::SMulO);
        let widened = |word| resize(word, 2 * a.len(), is_signed);
        let product = self.product(&widened(a), &widened(b));
        let (low, high) = product.split_at(a.len());
        match op {
            Op::UMulH | Op::SMulH => high.to_vec(),
            _ => vec![!self.circuit.equal(&product, &resize(low, product.len(), is_signed))],
        }
    }

    pub(super) fn remainder(&mut self, node: Node, a: &[Bit], b: &[Bit]) -> Word {
        let quotient = self.quotient_of(node);
        let multiple = self.product(&quotient, b);
        let word = self.circuit.subtract(a, &multiple);
        self.identify(word, |polynomials| {
            Some(&polynomials.modular(a) - &modular_product(polynomials, &quotient, b)?)
        })
    }

    /// Whether a remainder by a constant is zero, if `node` asks that, in the way of Granlund and
    /// Montgomery. The inverse of the divisor's odd part takes the multiples to the quotients, and so
    /// all other numbers to something larger or with low bits that are not zero.
    pub(super) fn is_multiple(&mut self, node: Node) -> Option<Bit> {
        let (dag, &[a, b]) = (self.dag, node.operands()) else { return None };
        let (remainder, zero) = if dag[a].op == Op::URem { (dag[a], b) } else { (dag[b], a) };
        (remainder.op == Op::URem && dag.as_constant(zero) == Some(0)).then_some(())?;
        let divisor = dag.as_constant(remainder.operands()[1])?;
        (divisor > 0 && !divisor.is_power_of_two()).then_some(())?;
        let (dividend, twos) = (self.word(remainder.operands()[0]), divisor.trailing_zeros());
        let width = dividend.len();
        let mut turned = self.product(&dividend, &constant(inverse(divisor >> twos), width));
        turned.rotate_left(twos as usize);
        Some(!self.borrow(&constant(mask(width as u32) / divisor, width), &turned)[0])
    }

    pub(super) fn carry(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let word = vec![self.circuit.carry(a, b, Bit::FALSE)];
        self.identify(word, |polynomials| {
            let sum = &polynomials.exact(a, false) + &polynomials.exact(b, false);
            let carry = polynomials.algebra.floor(&sum, a.len());
            Some(one_bit(polynomials, carry))
        })
    }

    pub(super) fn borrow(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let word = vec![self.less(a, b, false)];
        self.identify(word, |polynomials| {
            let difference = &polynomials.exact(a, false) - &polynomials.exact(b, false);
            let borrow = polynomials.algebra.floor(&difference, a.len()).scaled(&IBig::NEG_ONE);
            Some(one_bit(polynomials, borrow))
        })
    }

    /// Equations with the same difference, or the opposite one, share a bit.
    pub(super) fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let bit = self.circuit.equal(a, b);
        let Some(polynomials) = &mut self.polynomials else { return bit };
        let (x, y) = (polynomials.modular(a), polynomials.modular(b));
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
        let (Some(divisor @ 1..), Some(_)) = (words::as_constant(b), &self.polynomials) else {
            return word;
        };
        let remainder = if is_signed { Op::SRem } else { Op::URem };
        let is_exact = self.fact(remainder, node.operands()) == Some(0);
        let (least, most) = known[0].1.unsigned_bounds(node.ty);
        let twos = divisor.trailing_zeros() as usize;
        self.polynomials
            .iter_mut()
            .for_each(|polynomials| polynomials.bound(a, (least.into(), most.into())));
        if !is_exact {
            return word;
        }
        // An odd divisor that leaves no remainder can be undone by its inverse.
        let odd = words::as_constant(&resize(&b[twos..], 128, is_signed)).expect("it is constant");
        let shifted = resize(&a[twos..], a.len(), is_signed);
        self.identify(word, |polynomials| {
            Some(polynomials.modular(&shifted).scaled(&inverse(odd).into()))
        })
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
            if self.mode == BlastMode::Sketch {
                self.circuit.free_word(a.len())
            } else {
                self.circuit.divide(a, b).0
            }
        });
        let quotient = quotient.clone();
        self.resolved(&quotient)
    }

    /// Tells the algebra when an addition, subtraction or multiplication is known not to wrap.
    pub(super) fn assume_no_overflow(&mut self, node: Node, a: &[Bit], b: &[Bit]) {
        // A test for overflow comes before the operation if it is a hypothesis.
        let (op, operands, a, b) = match (node.op, node.operands()) {
            _ if self.polynomials.is_none() => return,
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
        let Some(polynomials) = &mut self.polynomials else { return };
        for is_signed in [false, true].into_iter().filter(|&is_signed| fits[usize::from(is_signed)])
        {
            let (x, y) = (polynomials.exact(a, is_signed), polynomials.exact(b, is_signed));
            let exact = match op {
                Op::Add => &x + &y,
                Op::Sub => &x - &y,
                _ if x.terms().len() * y.terms().len() > MAX_PRODUCT_TERMS => continue,
                _ => x.times(&y),
            };
            // Nothing lies above an unsigned result, and above a signed one there is only its sign.
            let above = if is_signed {
                polynomials.algebra.floor(&exact, width)
            } else {
                Polynomial::default()
            };
            polynomials.algebra.assume_floor(&exact, width - usize::from(is_signed), &above);
        }
    }

    /// Says that `word` holds the low bits of a polynomial, and takes over any bits known for it.
    pub(super) fn identify(
        &mut self,
        word: Word,
        polynomial: impl FnOnce(&mut PolynomialMap) -> Option<Polynomial>,
    ) -> Word {
        let Some(polynomials) = &mut self.polynomials else { return word };
        let Some(polynomial) = polynomial(polynomials) else { return word };
        let known = polynomials.recall(&polynomial, word.len());
        word.iter().zip(&known).for_each(|(&bit, &known)| self.equate(bit, known));
        let word = self.resolved(&word);
        if known.len() < word.len() {
            self.unrecorded.push((polynomial, word.clone()));
        }
        word
    }
}

/// The inverse of an odd number, modulo 2^128. Each step of Newton's method doubles the correct bits.
fn inverse(odd: u128) -> u128 {
    (0..7).fold(odd, |x, _| x.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(x))))
}

/// Tells the algebra that a carry is zero or one, which its bounds do not always show.
fn one_bit(polynomials: &mut PolynomialMap, carry: Polynomial) -> Polynomial {
    polynomials.algebra.assume_floor(&carry, 1, &Polynomial::default());
    carry
}

fn modular_product(polynomials: &mut PolynomialMap, a: &[Bit], b: &[Bit]) -> Option<Polynomial> {
    let (a, b) = (polynomials.modular(a), polynomials.modular(b));
    (a.terms().len() * b.terms().len() <= MAX_PRODUCT_TERMS).then(|| a.times(&b))
}
