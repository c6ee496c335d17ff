//! Circuits for integer arithmetic. A word is its bits, lowest first.

use super::circuit::{Bit, Circuit};

pub type Word = Vec<Bit>;

pub fn constant(value: u128, width: usize) -> Word {
    (0..width).map(|i| Bit::from(i < 128 && value >> i & 1 == 1)).collect()
}

pub fn as_constant(word: &[Bit]) -> Option<u128> {
    let push = |high: u128, bit: &Bit| {
        high.checked_mul(2)
            .filter(|_| bit.is_constant())
            .map(|high| high | u128::from(*bit == Bit::TRUE))
    };
    word.iter().rev().try_fold(0, push)
}

pub fn not(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

pub fn sign(word: &[Bit]) -> Bit {
    word[word.len() - 1]
}

/// The word with its top bit replaced.
pub fn with_sign(word: &[Bit], sign: Bit) -> Word {
    [&word[..word.len() - 1], &[sign]].concat()
}

/// The word cut or extended to `width`.
pub fn resize(word: &[Bit], width: usize, is_signed: bool) -> Word {
    let mut resized = word.to_vec();
    resized.resize(width, if is_signed { sign(word) } else { Bit::FALSE });
    resized
}

pub fn reverse(word: &[Bit]) -> Word {
    word.iter().rev().copied().collect()
}

/// How many additions multiplying by `word` takes, if it is the multiplier.
pub fn rows(word: &[Bit]) -> usize {
    signed_digits(word).map_or_else(
        || word.iter().filter(|&&bit| bit != Bit::FALSE).count(),
        |digits| digits.len(),
    )
}

/// A constant's non-adjacent form: the place of each digit, and whether it is negative.
fn signed_digits(word: &[Bit]) -> Option<Vec<(usize, bool)>> {
    let (mut digits, mut carry) = (Vec::new(), false);
    for (place, &bit) in word.iter().enumerate() {
        if !bit.is_constant() {
            return None;
        } else if (bit == Bit::TRUE) != carry {
            carry = word.get(place + 1) == Some(&Bit::TRUE);
            digits.push((place, carry));
        }
    }
    Some(digits)
}

impl Circuit {
    pub fn free_word(&mut self, width: usize) -> Word {
        (0..width).map(|_| self.free()).collect()
    }

    pub fn zip(&mut self, a: &[Bit], b: &[Bit], gate: fn(&mut Circuit, Bit, Bit) -> Bit) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }

    pub fn any(&mut self, word: &[Bit]) -> Bit {
        word.iter().fold(Bit::FALSE, |any, &bit| self.or(any, bit))
    }

    pub fn select(&mut self, condition: Bit, yes: &[Bit], no: &[Bit]) -> Word {
        yes.iter().zip(no).map(|(&yes, &no)| self.mux(condition, yes, no)).collect()
    }

    pub fn add(&mut self, a: &[Bit], b: &[Bit], mut carry: Bit) -> Word {
        let column = |(&a, &b): (&Bit, &Bit)| {
            let half = self.xor(a, b);
            let sum = self.xor(half, carry);
            carry = self.majority(a, b, carry);
            sum
        };
        a.iter().zip(b).map(column).collect()
    }

    pub fn subtract(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        self.add(a, &not(b), Bit::TRUE)
    }

    pub fn negate_if(&mut self, condition: Bit, word: &[Bit]) -> Word {
        let flipped = self.zip(word, &vec![condition; word.len()], Circuit::xor);
        self.add(&flipped, &constant(0, word.len()), condition)
    }

    /// The carry out of `a + b + carry`.
    pub fn carry(&mut self, a: &[Bit], b: &[Bit], carry: Bit) -> Bit {
        a.iter().zip(b).fold(carry, |carry, (&a, &b)| self.majority(a, b, carry))
    }

    /// Whether `a + b + carry` overflows, read as signed.
    pub fn overflows(&mut self, a: &[Bit], b: &[Bit], carry: Bit) -> Bit {
        let (into_sign, out) = (self.carry(&a[..a.len() - 1], b, carry), self.carry(a, b, carry));
        self.xor(into_sign, out)
    }

    pub fn less(&mut self, a: &[Bit], b: &[Bit], is_signed: bool) -> Bit {
        let [a, b] = [a, b].map(|word| with_sign(word, sign(word).flipped_if(is_signed)));
        !self.carry(&a, &not(&b), Bit::TRUE)
    }

    pub fn equal(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let differences = self.zip(a, b, Circuit::xor);
        !self.any(&differences)
    }

    /// Shifts `fill` in from the top. Any amount is allowed.
    pub fn shift_right(&mut self, word: &[Bit], amount: &[Bit], fill: Bit) -> Word {
        let stages = amount.len().min(word.len().next_power_of_two().ilog2() as usize);
        let mut shifted = word.to_vec();
        for (stage, &moves) in
            amount[..stages].iter().enumerate().filter(|(_, bit)| **bit != Bit::FALSE)
        {
            for i in 0..word.len() {
                let from = shifted.get(i + (1 << stage)).copied().unwrap_or(fill);
                shifted[i] = self.mux(moves, from, shifted[i]);
            }
        }
        let too_far = self.any(&amount[stages..]);
        self.select(too_far, &vec![fill; word.len()], &shifted)
    }

    pub fn shift_left(&mut self, word: &[Bit], amount: &[Bit]) -> Word {
        reverse(&self.shift_right(&reverse(word), amount, Bit::FALSE))
    }

    /// The low half of the product.
    pub fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        let (a, b) = if (rows(b), b) < (rows(a), a) { (a, b) } else { (b, a) };
        let digits = match signed_digits(b) {
            Some(digits) => digits
                .into_iter()
                .map(|(place, is_negative)| (place, Bit::TRUE, is_negative))
                .collect(),
            None => {
                b.iter().enumerate().map(|(place, &bit)| (place, bit, false)).collect::<Vec<_>>()
            }
        };
        let mut total = constant(0, a.len());
        for (place, digit, is_negative) in digits.into_iter().filter(|digit| digit.1 != Bit::FALSE)
        {
            let row = a[..a.len() - place]
                .iter()
                .map(|&bit| self.and(bit, digit).flipped_if(is_negative));
            let row: Word = row.collect();
            let sum = self.add(&total[place..], &row, is_negative.into());
            total[place..].copy_from_slice(&sum);
        }
        total
    }

    /// The quotient and remainder of long division, as `UDiv` and `URem` define them. The words
    /// may differ in width, and both results are as wide as the dividend.
    pub fn divide(&mut self, dividend: &[Bit], divisor: &[Bit]) -> (Word, Word) {
        let is_nonzero = self.any(divisor);
        let (mut quotient, mut remainder) = (Word::new(), Word::new());
        for &next in dividend.iter().rev() {
            remainder.insert(0, next);
            let low = resize(divisor, remainder.len(), false);
            let is_long = self.any(&divisor[remainder.len().min(divisor.len())..]);
            let is_less = self.less(&remainder, &low, false);
            let fits = self.and(!is_less, !is_long);
            let reduced = self.subtract(&remainder, &low);
            remainder = self.select(fits, &reduced, &remainder);
            quotient.push(self.and(fits, is_nonzero));
        }
        (reverse(&quotient), remainder)
    }

    /// The number of set bits, summed by halves as a machine with narrower registers would.
    pub fn count_ones(&mut self, word: &[Bit]) -> Word {
        let mut counts: Vec<Word> = word.iter().map(|&bit| vec![bit]).collect();
        while counts.len() > 1 {
            let width = counts[0].len() + 1;
            let sum = |two: &[Word]| {
                let second = two.get(1).map_or(&[][..], |word| word);
                self.add(&resize(&two[0], width, false), &resize(second, width, false), Bit::FALSE)
            };
            counts = counts.chunks(2).map(sum).collect();
        }
        resize(&counts[0], word.len(), false)
    }

    pub fn leading_zeros(&mut self, word: &[Bit]) -> Word {
        let (width, digits) = (word.len(), word.len().ilog2() as usize + 1);
        let count = (0..width).fold(constant(width as u128, digits), |below, i| {
            self.select(word[i], &constant((width - 1 - i) as u128, digits), &below)
        });
        resize(&count, width, false)
    }
}
