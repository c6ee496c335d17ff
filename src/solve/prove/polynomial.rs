//! Polynomials with unbounded integer coefficients, in a normal form.

use std::ops::{Add, Shl, Sub};

use dashu_int::IBig;
use smallvec::{SmallVec, smallvec};

/// The number of an integer unknown.
pub type Atom = u32;

/// The atoms of a product, in order. The constant term has none.
pub type Monomial = SmallVec<[Atom; 4]>;

/// Terms in order of their monomials, with no monomial twice and no coefficient zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(Vec<(Monomial, IBig)>);

impl Polynomial {
    pub fn constant(value: impl Into<IBig>) -> Polynomial {
        Polynomial::from_terms(vec![(smallvec![], value.into())])
    }

    pub fn atom(atom: Atom) -> Polynomial {
        Polynomial(vec![(smallvec![atom], IBig::ONE)])
    }

    pub fn terms(&self) -> &[(Monomial, IBig)] {
        &self.0
    }

    pub fn constant_term(&self) -> IBig {
        self.0.first().filter(|term| term.0.is_empty()).map_or(IBig::ZERO, |term| term.1.clone())
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let mut terms = Vec::with_capacity(self.0.len() * other.0.len());
        for (left, a) in &self.0 {
            for (right, b) in &other.0 {
                let mut monomial: Monomial = left.iter().chain(right).copied().collect();
                monomial.sort_unstable();
                terms.push((monomial, a * b));
            }
        }
        Polynomial::from_terms(terms)
    }

    pub fn scaled(&self, factor: &IBig) -> Polynomial {
        self.map(|_, coefficient| coefficient * factor)
    }

    /// `(q, r)` such that this is `2^bits q + r`. The constant of `r` is in `0..2^bits`, and its
    /// other coefficients are as near zero as they can be.
    pub fn divide(&self, bits: usize) -> (Polynomial, Polynomial) {
        let half = (IBig::ONE << bits >> 1) - IBig::ONE;
        let quotient = |monomial: &Monomial, coefficient: &IBig| {
            if monomial.is_empty() { coefficient >> bits } else { (coefficient + &half) >> bits }
        };
        (self.map(quotient), self.map(|monomial, each| each - (quotient(monomial, each) << bits)))
    }

    /// A small polynomial that is equal modulo `2^bits`, and the same for all that are.
    pub fn reduced(&self, bits: usize) -> Polynomial {
        let half = (IBig::ONE << bits >> 1) - IBig::ONE;
        self.map(|_, each| each - ((each + &half) >> bits << bits))
    }

    /// Each coefficient divided by `2^bits`, rounding down.
    pub fn shifted_down(&self, bits: usize) -> Polynomial {
        self.map(|_, coefficient| coefficient >> bits)
    }

    /// How many low bits are those of the constant term, whatever the atoms are.
    pub fn constant_bits(&self) -> usize {
        let varying = self.0.iter().filter(|term| !term.0.is_empty());
        varying.map(|term| twos(&term.1)).min().unwrap_or(usize::MAX)
    }

    /// How many low bits the two have in common, whatever the atoms are.
    pub fn common_bits(&self, other: &Polynomial) -> usize {
        let mut common = usize::MAX;
        self.merge(other, |_, a, b| {
            if common > 0 {
                common = common.min(twos(&(a - b)));
            }
        });
        common
    }

    fn from_terms(mut terms: Vec<(Monomial, IBig)>) -> Polynomial {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        terms.dedup_by(|next, kept| {
            let is_like = next.0 == kept.0;
            if is_like {
                kept.1 += &next.1;
            }
            is_like
        });
        terms.retain(|term| !term.1.is_zero());
        Polynomial(terms)
    }

    fn map(&self, change: impl Fn(&Monomial, &IBig) -> IBig) -> Polynomial {
        let changed =
            self.0.iter().map(|(monomial, each)| (monomial.clone(), change(monomial, each)));
        Polynomial(changed.filter(|term| !term.1.is_zero()).collect())
    }

    fn combine(&self, other: &Polynomial, with: impl Fn(&IBig, &IBig) -> IBig) -> Polynomial {
        let mut terms = Vec::with_capacity(self.0.len() + other.0.len());
        self.merge(other, |monomial, a, b| terms.push((monomial.clone(), with(a, b))));
        terms.retain(|term| !term.1.is_zero());
        Polynomial(terms)
    }

    /// Visits each monomial of either, in order, with its coefficient in both.
    fn merge(&self, other: &Polynomial, mut visit: impl FnMut(&Monomial, &IBig, &IBig)) {
        let mut rest = other.0.iter().peekable();
        for (monomial, a) in &self.0 {
            while let Some((earlier, b)) = rest.next_if(|term| term.0 < *monomial) {
                visit(earlier, &IBig::ZERO, b);
            }
            visit(
                monomial,
                a,
                rest.next_if(|term| term.0 == *monomial).map_or(&IBig::ZERO, |term| &term.1),
            );
        }
        rest.for_each(|(monomial, b)| visit(monomial, &IBig::ZERO, b));
    }
}

fn twos(number: &IBig) -> usize {
    number.trailing_zeros().unwrap_or(usize::MAX)
}

impl Add<&Polynomial> for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: &Polynomial) -> Polynomial {
        self.combine(other, |a, b| a + b)
    }
}

impl Sub<&Polynomial> for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: &Polynomial) -> Polynomial {
        self.combine(other, |a, b| a - b)
    }
}

impl Shl<usize> for &Polynomial {
    type Output = Polynomial;

    fn shl(self, bits: usize) -> Polynomial {
        self.map(|_, coefficient| coefficient << bits)
    }
}
