//! Exact integer algebra with one operation beyond polynomials: `floor(p / 2^k)`.
//!
//! Carries, high halves, masks and extensions are all linear in such floors. With whole multiples
//! moved out of each floor and nested floors merged, a sum or product made from pieces comes to
//! the same polynomial as one made at once.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::polynomial::{Atom, Polynomial};

/// How many floors are opened up in looking for a polynomial's bounds.
const MAX_RELAXATIONS: usize = 24;

/// A polynomial and the number of low bits dropped from it.
type Floor = (Polynomial, usize);

/// The least and greatest value, inclusive.
pub type IntegerBounds = (IBig, IBig);

/// The atoms, and what is known of them.
#[derive(Default)]
pub struct PolynomialAlgebra {
    bounds: Vec<IntegerBounds>,
    /// The floor that each atom stands for, if it is not free. It is over earlier atoms.
    meanings: Vec<Option<Floor>>,
    /// The value of each floor in normal form that has been asked for or assumed.
    floors: FxHashMap<Floor, Polynomial>,
}

impl PolynomialAlgebra {
    pub fn unknown(&mut self, bounds: IntegerBounds) -> Polynomial {
        self.new_atom(bounds, None)
    }

    /// `floor(of / 2^bits)`.
    pub fn floor(&mut self, of: &Polynomial, bits: usize) -> Polynomial {
        let (whole, rest) = self.normal_form(of, bits);
        let Some(rest) = rest else { return whole };
        if let Some(known) = self.floors.get(&rest) {
            return &whole + known;
        }
        let (least, most) = self.bounds(of);
        let is_within =
            |bits: usize| &least >> bits >= IBig::NEG_ONE && &most >> bits <= IBig::ZERO;
        let value = if &least >> bits == &most >> bits {
            &Polynomial::constant(least >> bits) - &whole
        } else if is_within(bits - 1) {
            // The floor is -1 or 0, so it is a sign. Its normal form drops the fewest bits that
            // give it.
            let lowest = (0..bits).find(|&bits| is_within(bits)).expect("the last one is");
            &self.floor(of, lowest) - &whole
        } else {
            let (least, most) = self.bounds(&rest.0);
            self.new_atom((least >> rest.1, most >> rest.1), Some(rest.clone()))
        };
        &whole + self.floors.entry(rest).or_insert(value)
    }

    /// Takes it as given that `floor(of / 2^bits)` is `value`, unless that floor is in use already.
    pub fn assume_floor(&mut self, of: &Polynomial, bits: usize, value: &Polynomial) {
        if let (whole, Some(rest)) = self.normal_form(of, bits) {
            self.floors.entry(rest).or_insert_with(|| value - &whole);
        }
    }

    /// Bounds found by writing each floor as a fraction less a rounding error, so that terms which
    /// move together cancel.
    pub fn bounds(&self, of: &Polynomial) -> IntegerBounds {
        // The value is `(scaled + error) / 2^scale`, with the error between `least` and `most`.
        let (mut scaled, mut scale) = (of.clone(), 0);
        let (mut least, mut most) = (IBig::ZERO, IBig::ZERO);
        let mut best = self.term_by_term(of);
        for _ in 0..MAX_RELAXATIONS {
            let Some((atom, factor, (inner, bits))) = self.linear_floors(&scaled).next_back()
            else {
                break;
            };
            let error = factor * (IBig::ONE - (IBig::ONE << *bits));
            least = (least << *bits) + error.clone().min(IBig::ZERO);
            most = (most << *bits) + error.max(IBig::ZERO);
            let change = (inner - &(&Polynomial::atom(atom) << *bits)).scaled(factor);
            (scaled, scale) = (&(&scaled << *bits) + &change, scale + *bits);
            let (lo, hi) = self.term_by_term(&scaled);
            best = (best.0.max(-(-(lo + &least) >> scale)), best.1.min((hi + &most) >> scale));
        }
        best
    }

    fn term_by_term(&self, of: &Polynomial) -> IntegerBounds {
        let times = |(a, b): IntegerBounds, atom: &Atom| {
            let (c, d) = &self.bounds[*atom as usize];
            let mut corners = [&a * c, &a * d, &b * c, &b * d];
            corners.sort();
            let [least, _, _, most] = corners;
            (least, most)
        };
        let terms = of.terms().iter().map(|(monomial, factor)| {
            monomial.iter().fold((factor.clone(), factor.clone()), times)
        });
        terms.fold((IBig::ZERO, IBig::ZERO), |total, term| (total.0 + term.0, total.1 + term.1))
    }

    /// Splits a floor into a polynomial and, unless that is all, a floor in normal form.
    fn normal_form(&self, of: &Polynomial, mut bits: usize) -> (Polynomial, Option<Floor>) {
        if bits == 0 {
            return (of.clone(), None);
        }
        let (mut whole, mut rest) = of.divide(bits);
        loop {
            let twos = rest.constant_bits();
            let nested = self.linear_floors(&rest).rfind(|floor| *floor.1 == IBig::ONE);
            let next = match (twos, nested) {
                (usize::MAX, _) => return (whole, None),
                (1.., _) => {
                    bits -= twos;
                    rest.shifted_down(twos)
                }
                (0, Some((atom, _, (inner, dropped)))) => {
                    bits += dropped;
                    inner + &(&(&rest - &Polynomial::atom(atom)) << *dropped)
                }
                (0, None) => return (whole, Some((rest, bits))),
            };
            let (quotient, remainder) = next.divide(bits);
            (whole, rest) = (&whole + &quotient, remainder);
        }
    }

    /// The terms that are a multiple of one floor, earliest atom first.
    fn linear_floors<'a>(
        &'a self,
        of: &'a Polynomial,
    ) -> impl DoubleEndedIterator<Item = (Atom, &'a IBig, &'a Floor)> {
        of.terms().iter().filter_map(|(monomial, factor)| match monomial[..] {
            [atom] => Some((atom, factor, self.meanings[atom as usize].as_ref()?)),
            _ => None,
        })
    }

    fn new_atom(&mut self, bounds: IntegerBounds, meaning: Option<Floor>) -> Polynomial {
        if bounds.0 == bounds.1 {
            return Polynomial::constant(bounds.0);
        }
        self.bounds.push(bounds);
        self.meanings.push(meaning);
        Polynomial::atom(self.bounds.len() as Atom - 1)
    }
}
