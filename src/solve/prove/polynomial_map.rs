//! The map between circuits and algebra: which bits are the low bits of which polynomial.
//!
//! Any word is read back as a polynomial by finding runs of recorded bits in it, so shifts, masks,
//! extensions and packing need no algebraic rules of their own.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::algebra::{IntegerBounds, PolynomialAlgebra};
use super::circuit::Bit;
use super::polynomial::Polynomial;
use super::words::{self, Word};

/// A word whose polynomial would have more terms than this is taken as a new unknown.
const MAX_TERMS: usize = 160;

/// Words and their polynomials.
#[derive(Default)]
pub struct PolynomialMap {
    pub algebra: PolynomialAlgebra,
    entries: Vec<MappedWord>,
    /// For each gate, the entries that have it among their bits, with its first place in each. Of
    /// two entries that explain a run equally well, the first here is used.
    places: FxHashMap<usize, SmallVec<[(usize, usize); 2]>>,
}

struct MappedWord {
    polynomial: Polynomial,
    bits: Word,
}

/// The `len` bits of a word from `start` are those of an entry from `offset`, or their complements.
#[derive(Clone, Copy)]
struct BitRun {
    entry: usize,
    start: usize,
    offset: usize,
    len: usize,
    is_flipped: bool,
}

impl PolynomialMap {
    /// Notes that `bits` are the low bits of `polynomial`.
    pub fn record(&mut self, polynomial: Polynomial, bits: &[Bit]) {
        if polynomial.terms().len() > MAX_TERMS {
            return;
        }
        // A machine with narrower registers will ask for the high halves on their own.
        let halves = [32, 64].into_iter().filter(|half| bits.len() >= 2 * half);
        let highs: Vec<_> =
            halves.map(|half| (self.algebra.floor(&polynomial, half), half)).collect();
        self.push(polynomial, bits);
        highs.into_iter().for_each(|(high, half)| self.push(high, &bits[half..2 * half]));
    }

    /// Ensures that the word's polynomial is known to be within `bounds`. If it is not, the word
    /// becomes a new unknown with those bounds, which later lookups prefer.
    pub fn bound(&mut self, bits: &[Bit], bounds: IntegerBounds) {
        let known = self.exact(bits, false);
        let (least, most) = self.algebra.bounds(&known);
        if least >= bounds.0 && most <= bounds.1 {
            return;
        }
        let polynomial = self.algebra.unknown(bounds);
        self.push(polynomial, bits);
        for gate in bits.iter().map(|bit| bit.gate()) {
            let places = self.places.get_mut(&gate).map_or(&mut [][..], |it| it);
            if places.last().is_some_and(|it| it.0 + 1 == self.entries.len()) {
                places.rotate_right(1);
            }
        }
    }

    /// As many of the polynomial's low `width` bits as are known.
    pub fn recall(&self, polynomial: &Polynomial, width: usize) -> Word {
        let constant = polynomial.constant_term();
        let mut best: Word =
            (0..polynomial.constant_bits().min(width)).map(|i| constant.bit(i).into()).collect();
        let complement = &Polynomial::constant(IBig::NEG_ONE) - polynomial;
        for (wanted, is_flipped) in [(polynomial, false), (&complement, true)] {
            for entry in &self.entries {
                let most = entry.bits.len().min(width);
                if most > best.len() {
                    let common = entry.polynomial.common_bits(wanted).min(most);
                    let bits = entry.bits[..common].iter().skip(best.len());
                    best.extend(bits.map(|bit| bit.flipped_if(is_flipped)));
                }
            }
        }
        best
    }

    /// A polynomial that equals the word modulo two to its width.
    pub fn modular(&mut self, bits: &[Bit]) -> Polynomial {
        self.read(bits, false).reduced(bits.len())
    }

    /// The integer that the word stands for.
    pub fn exact(&mut self, bits: &[Bit], is_signed: bool) -> Polynomial {
        if !is_signed {
            return self.read(bits, true);
        }
        // Twice the sign's weight comes off when one more copy of it is read and then negated.
        let (plain, extended) =
            (self.read(bits, true), self.read(&words::resize(bits, bits.len() + 1, true), true));
        &(&plain << 1) - &extended
    }

    fn read(&mut self, bits: &[Bit], is_exact: bool) -> Polynomial {
        let (mut total, mut at) = (Polynomial::default(), 0);
        let mut constants = bits.to_vec();
        while let Some(anchor) = (at..bits.len()).find(|&i| !bits[i].is_constant()) {
            let run =
                self.longest_run(bits, at, anchor).unwrap_or_else(|| self.new_run(bits, anchor));
            at = run.start + run.len;
            total = &total + &(&self.value(run, is_exact || at < bits.len()) << run.start);
            let copies = bits[at..]
                .iter()
                .take_while(|&&bit| bit == bits[at - 1] && !bit.is_constant())
                .count();
            if copies > 0 {
                let last =
                    self.value(BitRun { offset: run.offset + run.len - 1, len: 1, ..run }, true);
                total = &total + &(&(&last << (at + copies)) - &(&last << at));
                at += copies;
            }
            constants[run.start..at].fill(Bit::FALSE);
        }
        let ones = constants.iter().enumerate().filter(|(_, bit)| **bit == Bit::TRUE);
        &total + &Polynomial::constant(ones.map(|(place, _)| IBig::ONE << place).sum::<IBig>())
    }

    /// The run's bits as a number, exactly or else modulo two to its length.
    fn value(&mut self, run: BitRun, is_exact: bool) -> Polynomial {
        let polynomial = &self.entries[run.entry].polynomial;
        let mut value = self.algebra.floor(polynomial, run.offset);
        if is_exact {
            value = &value - &(&self.algebra.floor(polynomial, run.offset + run.len) << run.len);
        }
        if run.is_flipped {
            &Polynomial::constant((IBig::ONE << run.len) - IBig::ONE) - &value
        } else {
            value
        }
    }

    /// The longest run that takes in `anchor` and starts no lower than `from`.
    fn longest_run(&self, bits: &[Bit], from: usize, anchor: usize) -> Option<BitRun> {
        let mut best: Option<BitRun> = None;
        for &(entry, place) in self.places.get(&bits[anchor].gate())? {
            let known = &self.entries[entry].bits;
            let is_flipped = known[place] != bits[anchor];
            let agrees = |(bit, known): &(&Bit, &Bit)| **bit == known.flipped_if(is_flipped);
            let below = bits[from..anchor]
                .iter()
                .rev()
                .zip(known[..place].iter().rev())
                .take_while(agrees)
                .count();
            let len = below + bits[anchor..].iter().zip(&known[place..]).take_while(agrees).count();
            if best.is_none_or(|best| len > best.len) {
                best = Some(BitRun {
                    entry,
                    start: anchor - below,
                    offset: place - below,
                    len,
                    is_flipped,
                });
            }
        }
        best
    }

    /// Makes a new unknown of the unrecorded bits from `start` up.
    fn new_run(&mut self, bits: &[Bit], start: usize) -> BitRun {
        let is_new = |&(at, bit): &(usize, &Bit)| {
            let is_repeated = bits[start..at].iter().any(|it| it.gate() == bit.gate());
            !bit.is_constant() && !self.places.contains_key(&bit.gate()) && !is_repeated
        };
        let len = bits.iter().enumerate().skip(start).take_while(is_new).count();
        let polynomial = self.algebra.unknown((IBig::ZERO, (IBig::ONE << len) - IBig::ONE));
        self.push(polynomial, &bits[start..start + len]);
        BitRun { entry: self.entries.len() - 1, start, offset: 0, len, is_flipped: false }
    }

    fn push(&mut self, polynomial: Polynomial, bits: &[Bit]) {
        let entry = self.entries.len();
        for (place, bit) in bits.iter().enumerate().filter(|(_, bit)| !bit.is_constant()) {
            let places = self.places.entry(bit.gate()).or_default();
            if places.last().is_none_or(|last| last.0 != entry) {
                places.push((entry, place));
            }
        }
        self.entries.push(MappedWord { polynomial, bits: bits.to_vec() });
    }
}
