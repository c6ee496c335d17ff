//! Circuits for floats.
//!
//! Comparisons, minima, widening and conversion to integers are exact. Whatever rounds is an
//! uninterpreted function, whose arguments are first put in a normal form by exact identities.
//! Laws then tie its results to one another, and to [whole numbers](super::whole_floats).

use rustc_hash::FxHashMap;

use super::circuit::{Bit, Circuit};
use super::whole_floats::{EXACT_BITS, as_whole_number, looks_whole, of_small_integer};
use super::words::{self, Word, constant, sign, with_sign};
use crate::ir::{self, Op, Type, evaluate, mask};

/// How many pairs of applications are tied by congruence. Each has an equal share of them, with the
/// latest before it. In a long computation, sweeping finds the arguments that are equal.
const MAX_CONGRUENCES: usize = 128;

/// An uninterpreted function with its result's width, and its arguments.
type UninterpretedCall = ((Op, usize), Vec<Word>);

/// The uninterpreted results made so far.
#[derive(Default)]
pub struct FloatTheory {
    applications: Vec<(UninterpretedCall, Word)>,
    /// For a result, the sign that it has unless it is a NaN.
    signs: FxHashMap<Word, Bit>,
    /// For a widened float without its sign, the narrow one without its sign.
    widened: FxHashMap<Word, Word>,
    /// For a result with a chosen NaN, without its sign: that sign, and the result before the
    /// choice.
    numbers: FxHashMap<Word, (Bit, Word)>,
    /// For a converted integer, that integer with its sign.
    integers: FxHashMap<Word, Word>,
    /// Sums whose operands may be whole numbers, with their results.
    whole_sums: Vec<([Word; 2], Word)>,
}

/// The fields of a float.
struct Fields<'a> {
    fraction: &'a [Bit],
    exponent: &'a [Bit],
    /// The exponent is all ones.
    is_special: Bit,
    is_nan: Bit,
}

impl FloatTheory {
    /// The result of a float operator, `width` bits wide.
    pub fn apply(
        &mut self,
        circuit: &mut Circuit,
        op: Op,
        width: usize,
        operands: &[Word],
    ) -> Word {
        let number = |word: &Word| op.reads_float().then(|| self.number(word)).flatten();
        let operands: &Vec<Word> =
            &operands.iter().map(|word| number(word).unwrap_or_else(|| word.clone())).collect();
        let (a, b) = (&operands[0], &operands[operands.len().min(2) - 1]);
        let result = match op {
            Op::FOeq | Op::FOne | Op::FOlt | Op::FOle | Op::FOrd => {
                match [a, b].map(|each| self.before_widening(each)) {
                    [Some(a), Some(b)] if a.len() == b.len() => vec![compare(circuit, op, &a, &b)],
                    _ => vec![compare(circuit, op, a, b)],
                }
            }
            Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => extremum(circuit, op, a, b),
            Op::FpToSi | Op::FpToUi => to_integer(circuit, a, width, op == Op::FpToSi),
            Op::SiToFp | Op::UiToFp => self.of_integer(circuit, a, width, op == Op::SiToFp),
            // What a wider float cannot hold exactly is infinite as a half.
            Op::FpTrunc if let (16, Some(integer)) = (width, self.integers.get(a).cloned()) => {
                self.of_integer(circuit, &integer, width, true)
            }
            Op::Fma if let Some(integer) = self.fused_integers(circuit, operands) => {
                self.of_integer(circuit, &integer, width, true)
            }
            // A float has more than twice the precision of a half, so rounding twice is harmless.
            _ if width == 16 && a.len() == 16 && op != Op::Fma => {
                let wide = operands
                    .iter()
                    .map(|half| self.rounded(circuit, Op::FpExt, 32, std::slice::from_ref(half)));
                let wide: Vec<Word> = wide.collect();
                let result = self.rounded(circuit, op, 32, &wide);
                self.rounded(circuit, Op::FpTrunc, 16, &[result])
            }
            _ => self.rounded(circuit, op, width, operands),
        };
        if matches!(op, Op::FAdd | Op::FSub) && [a, b].into_iter().any(|it| looks_whole(it)) {
            let addend = with_sign(b, sign(b).flipped_if(op == Op::FSub));
            self.whole_sums.push(([a.clone(), addend], result.clone()));
        }
        result
    }

    /// The exact result of an `fma` that scales an integer by a power of two and adds another, if
    /// neither was rounded on its way to a float.
    fn fused_integers(&self, circuit: &mut Circuit, operands: &[Word]) -> Option<Word> {
        let precision = fraction_bits(operands[0].len()) + 1;
        let exact = |at: usize| self.integers.get(&operands[at]).filter(|it| it.len() <= precision);
        let scaled = |[at, by]: [usize; 2]| {
            let (ty, long) = (Type::int(operands[by].len() as u32), Type::int(64));
            let factor = words::as_constant(&operands[by])?;
            let power = evaluate(Op::FpToUi, long, ty, [factor, 0, 0]);
            let is_whole = evaluate(Op::UiToFp, ty, long, [power, 0, 0]) == factor;
            let zeros = (is_whole && power.is_power_of_two()).then(|| power.ilog2() as usize)?;
            Some([&constant(0, zeros)[..], exact(at)?].concat())
        };
        let (high, low) = (scaled([0, 1]).or_else(|| scaled([1, 0]))?, exact(2)?);
        let width = high.len().max(low.len()) + 1;
        let [high, low] = [&high, low].map(|it| words::resize(it, width, true));
        Some(circuit.add(&high, &low, Bit::FALSE))
    }

    /// Records that `word` is `number`, unless both are quiet NaNs.
    pub fn read_alike(&mut self, word: &[Bit], number: Word) {
        self.numbers.insert(with_sign(word, Bit::FALSE), (sign(word), number));
    }

    /// `word` without the choice of a NaN's bits, which no operator here can see.
    fn number(&self, word: &[Bit]) -> Option<Word> {
        let (chosen_sign, number) = self.numbers.get(&with_sign(word, Bit::FALSE))?;
        let flip =
            [false, true].into_iter().find(|&flip| chosen_sign.flipped_if(flip) == sign(word));
        Some(with_sign(number, flip.map_or(sign(word), |flip| sign(number).flipped_if(flip))))
    }

    /// Bits that are true of the uninterpreted results.
    pub fn laws(&mut self, circuit: &mut Circuit) -> Vec<Bit> {
        let mut laws = Vec::new();
        // The sum of two whole numbers is rounded as its integer is. Neither is -0.
        for (operands, result) in std::mem::take(&mut self.whole_sums) {
            let [(a, is_a), (b, is_b)] = operands.map(|each| as_whole_number(circuit, &each));
            let sum = circuit.add(&a, &b, Bit::FALSE);
            let converted = self.of_integer(circuit, &sum, result.len(), true);
            let (are_whole, is_same) =
                (circuit.and(is_a, is_b), circuit.equal(&result, &converted));
            laws.push(circuit.or(!are_whole, is_same));
        }
        let is_long_integer = |((op, _), arguments): &UninterpretedCall| {
            *op == Op::SiToFp && arguments[0].len() > EXACT_BITS
        };
        for ((_, arguments), result) in self.applications.iter().filter(|it| is_long_integer(&it.0))
        {
            let (integer, low) = (&arguments[0], &arguments[0][..EXACT_BITS]);
            let is_small = circuit.equal(integer, &words::resize(low, integer.len(), true));
            let exact = of_small_integer(circuit, low, result.len());
            let is_same = circuit.equal(result, &exact);
            laws.push(circuit.or(!is_small, is_same));
        }
        laws.extend(self.congruences(circuit));
        laws
    }

    /// Bits that say that equal arguments give equal results.
    fn congruences(&self, circuit: &mut Circuit) -> Vec<Bit> {
        let mut found = Vec::new();
        for (index, ((function, arguments), result)) in self.applications.iter().enumerate() {
            // Integers of two widths may be one number. Floats of two widths with one pattern are
            // not.
            let is_integer = function.0 == Op::SiToFp;
            let alike = self.applications[..index].iter().rev().filter(|((other, others), _)| {
                other == function && (is_integer || others[0].len() == arguments[0].len())
            });
            for ((_, others), other) in alike.take(MAX_CONGRUENCES / self.applications.len()) {
                let same_result = circuit.equal(result, other);
                let mut others = others.clone();
                for _ in 0..1 + usize::from(function.0.is_commutative()) {
                    let same = arguments.iter().zip(&others).fold(Bit::TRUE, |all, (a, b)| {
                        let width = a.len().max(b.len());
                        let same = circuit.equal(
                            &words::resize(a, width, is_integer),
                            &words::resize(b, width, is_integer),
                        );
                        circuit.and(all, same)
                    });
                    found.push(circuit.or(!same, same_result));
                    others.swap(0, arguments.len().min(2) - 1);
                }
            }
        }
        found
    }

    fn rounded(&mut self, circuit: &mut Circuit, op: Op, width: usize, operands: &[Word]) -> Word {
        let mut operands: Vec<Word> =
            operands.iter().map(|each| self.without_nan_sign(each)).collect();
        let number = |n| {
            constant(evaluate(Op::UiToFp, Type::int(width as u32), Type::int(8), [n, 0, 0]), width)
        };
        let negated = |word: &Word| with_sign(word, !sign(word));
        let size = |word: &Word| with_sign(word, Bit::FALSE);
        let mut op = op;
        loop {
            (op, operands) = match (op, &operands[..]) {
                (Op::FSub, [a, b]) => (Op::FAdd, vec![a.clone(), negated(b)]),
                (Op::FAdd, [a, b]) if a == b => (Op::FMul, vec![a.clone(), number(2)]),
                (Op::Fma, [a, b, c]) if *c == negated(&number(0)) => {
                    (Op::FMul, vec![a.clone(), b.clone()])
                }
                (Op::Fma, [a, one, c] | [one, a, c]) if width > 16 && size(one) == number(1) => {
                    (Op::FAdd, vec![with_sign(a, circuit.xor(sign(a), sign(one))), c.clone()])
                }
                (Op::FDiv, [a, b]) => match exact_reciprocal(b) {
                    Some(reciprocal) => (Op::FMul, vec![a.clone(), reciprocal]),
                    None => break,
                },
                _ => break,
            };
        }
        let signed = match op {
            Op::FMul | Op::FDiv | Op::Fma => 2,
            Op::FTrunc | Op::Round | Op::RoundEven | Op::FpTrunc | Op::ToBf16 | Op::FpExt => 1,
            _ => 0,
        };
        let product_sign =
            operands[..signed].iter().fold(Bit::FALSE, |all, each| circuit.xor(all, sign(each)));
        operands[..signed].iter_mut().for_each(|each| *each = size(each));
        if op.is_commutative() {
            operands[..2].sort();
        }
        if op == Op::Fma {
            operands.push(vec![product_sign]);
        }
        let result = if op == Op::FpExt {
            let wide = widen(circuit, &operands[0], width);
            self.widened.insert(wide.clone(), operands.swap_remove(0));
            wide
        } else {
            self.uninterpreted(circuit, op, width, operands)
        };
        if signed == 0 || op == Op::Fma {
            return result;
        }
        let is_nan = fields_of(circuit, &result, op).is_nan;
        let result = with_sign(&result, circuit.and(product_sign, !is_nan));
        self.signs.insert(result.clone(), product_sign);
        result
    }

    /// Arithmetic ignores the sign of a NaN, so an argument can take the sign it would have had.
    fn without_nan_sign(&self, word: &[Bit]) -> Word {
        let known = |flip: bool| {
            Some(self.signs.get(&with_sign(word, sign(word).flipped_if(flip)))?.flipped_if(flip))
        };
        with_sign(word, known(false).or_else(|| known(true)).unwrap_or(sign(word)))
    }

    /// The narrow float that compares as `word` does, if `word` was made by widening.
    fn before_widening(&self, word: &[Bit]) -> Option<Word> {
        let narrow = self.widened.get(&with_sign(word, Bit::FALSE))?;
        Some(with_sign(narrow, sign(&self.without_nan_sign(word))))
    }

    fn of_integer(
        &mut self,
        circuit: &mut Circuit,
        integer: &[Bit],
        width: usize,
        is_signed: bool,
    ) -> Word {
        let mut integer = words::resize(integer, integer.len() + 1, is_signed);
        while matches!(integer[..], [.., below, top] if below == top) {
            integer.pop();
        }
        let result = match integer.len() {
            // Congruence spares the solver from comparing two such circuits.
            ..=EXACT_BITS => {
                let exact = of_small_integer(circuit, &integer, width);
                self.applications
                    .push((((Op::SiToFp, width), vec![integer.clone()]), exact.clone()));
                exact
            }
            _ => self.uninterpreted(circuit, Op::SiToFp, width, vec![integer.clone()]),
        };
        self.integers.insert(result.clone(), integer);
        result
    }

    /// A result of which nothing is known but that it is no signalling NaN.
    fn uninterpreted(
        &mut self,
        circuit: &mut Circuit,
        op: Op,
        width: usize,
        arguments: Vec<Word>,
    ) -> Word {
        let application = ((op, width), arguments);
        if let Some((_, known)) = self.applications.iter().find(|each| each.0 == application) {
            return known.clone();
        }
        let mut result = circuit.free_word(width);
        let Fields { fraction, is_nan, .. } = fields_of(circuit, &result, op);
        let quiet = fraction.len() - 1;
        result[quiet] = circuit.or(result[quiet], is_nan);
        if op == Op::SiToFp {
            // An integer keeps its sign, and is no NaN.
            result[width - 1] = sign(&application.1[0]);
            result[..=quiet].iter_mut().for_each(|bit| *bit = circuit.and(*bit, !is_nan));
        }
        self.applications.push((application, result.clone()));
        result
    }
}

fn fraction_bits(width: usize) -> usize {
    ir::fraction_bits(width as u32) as usize
}

fn fields<'a>(circuit: &mut Circuit, word: &'a [Bit]) -> Fields<'a> {
    fields_of(circuit, word, Op::FAdd)
}

/// The fields of a result of `op`.
fn fields_of<'a>(circuit: &mut Circuit, word: &'a [Bit], op: Op) -> Fields<'a> {
    let split = if op == Op::ToBf16 { 7 } else { fraction_bits(word.len()) };
    let (fraction, exponent) = word[..word.len() - 1].split_at(split);
    let (is_special, has_fraction) = (!circuit.any(&words::not(exponent)), circuit.any(fraction));
    Fields { fraction, exponent, is_special, is_nan: circuit.and(is_special, has_fraction) }
}

fn quiet_nan(width: usize) -> Word {
    constant(mask(width as u32 - 1) & !mask(fraction_bits(width) as u32 - 1), width)
}

/// The reciprocal of a constant power of two, if both are normal.
fn exact_reciprocal(word: &[Bit]) -> Option<Word> {
    let (ty, split) = (Type::int(word.len() as u32), fraction_bits(word.len()) as u32);
    let one = evaluate(Op::UiToFp, ty, Type::BOOL, [1, 0, 0]);
    let divisor = words::as_constant(word)?;
    let reciprocal = evaluate(Op::FDiv, ty, ty, [one, divisor, 0]);
    let is_power = |float: u128| float & mask(split) == 0 && float & mask(ty.bits() - 1) != 0;
    (is_power(divisor) && is_power(reciprocal)).then(|| constant(reciprocal, word.len()))
}

/// Whether `a` is before `b` in the total order, in which -0 is before +0.
fn precedes(circuit: &mut Circuit, a: &[Bit], b: &[Bit]) -> Bit {
    let top = a.len() - 1;
    let (smaller, larger) =
        (circuit.less(&a[..top], &b[..top], false), circuit.less(&b[..top], &a[..top], false));
    let (if_negative, if_positive) = (circuit.or(!b[top], larger), circuit.and(!b[top], smaller));
    circuit.mux(a[top], if_negative, if_positive)
}

fn compare(circuit: &mut Circuit, op: Op, a: &[Bit], b: &[Bit]) -> Bit {
    let nans = [a, b].map(|word| fields(circuit, word).is_nan);
    let nonzero = [a, b].map(|word| circuit.any(&word[..word.len() - 1]));
    let (is_ordered, has_nonzero) = (!circuit.any(&nans), circuit.any(&nonzero));
    let unless_zeros = match op {
        Op::FOrd => return is_ordered,
        Op::FOlt => precedes(circuit, a, b),
        Op::FOle => precedes(circuit, b, a),
        _ => !circuit.equal(a, b),
    };
    let holds =
        circuit.and(unless_zeros, has_nonzero).flipped_if(matches!(op, Op::FOle | Op::FOeq));
    circuit.and(is_ordered, holds)
}

fn extremum(circuit: &mut Circuit, op: Op, a: &[Bit], b: &[Bit]) -> Word {
    let (a, b) = (a.min(b), a.max(b));
    let [x, y] = [a, b].map(|word| fields(circuit, word));
    let is_better = precedes(circuit, a, b).flipped_if(matches!(op, Op::MaxNum | Op::Maximum));
    let gives_nan = if matches!(op, Op::Minimum | Op::Maximum) {
        circuit.or(x.is_nan, y.is_nan)
    } else {
        let causes =
            [(x.is_nan, !sign(x.fraction)), (y.is_nan, !sign(y.fraction)), (x.is_nan, y.is_nan)];
        let causes = causes.map(|(first, second)| circuit.and(first, second));
        circuit.any(&causes)
    };
    let may_win = circuit.and(is_better, !x.is_nan);
    let wins = circuit.or(may_win, y.is_nan);
    let chosen = circuit.select(wins, a, b);
    circuit.select(gives_nan, &quiet_nan(a.len()), &chosen)
}

/// A float without a sign, in a wider format.
fn widen(circuit: &mut Circuit, narrow: &[Bit], width: usize) -> Word {
    let Fields { fraction, exponent, is_special, is_nan } = fields(circuit, narrow);
    let (split, digits) = (fraction_bits(width), width - 1 - fraction_bits(width));
    let rebias = constant(mask(digits as u32 - 1) - mask(exponent.len() as u32 - 1), digits);
    let zeros = words::resize(&circuit.leading_zeros(fraction), digits, false);
    // A denormal's leading one becomes the implicit bit.
    let raised =
        [&[Bit::FALSE], &circuit.shift_left(fraction, &zeros)[..fraction.len() - 1]].concat();
    let denormal = [raised, circuit.subtract(&rebias, &zeros)].concat();
    let normal =
        [fraction, &circuit.add(&words::resize(exponent, digits, false), &rebias, Bit::FALSE)]
            .concat();
    let (is_normal, has_fraction) = (circuit.any(exponent), circuit.any(fraction));
    let small = circuit.select(has_fraction, &denormal, &constant(0, denormal.len()));
    let finite = circuit.select(is_normal, &normal, &small);
    let finite = [constant(0, split - fraction.len()), finite, vec![Bit::FALSE]].concat();
    let mut special = quiet_nan(width);
    special[split - 1] = is_nan;
    circuit.select(is_special, &special, &finite)
}

fn to_integer(circuit: &mut Circuit, float: &[Bit], width: usize, is_signed: bool) -> Word {
    /// Wide enough for any exponent and any integer's width.
    const DIGITS: usize = 12;
    let Fields { fraction, exponent, is_special, is_nan } = fields(circuit, float);
    let bias = constant(mask(exponent.len() as u32 - 1), DIGITS);
    let exponent = words::resize(exponent, DIGITS, false);
    let (is_small, power) =
        (circuit.less(&exponent, &bias, false), circuit.subtract(&exponent, &bias));
    let significand =
        words::resize(&[fraction, &[Bit::TRUE]].concat(), fraction.len() + width, false);
    let size = circuit.shift_left(&significand, &power).split_off(fraction.len());
    let is_short =
        circuit.less(&power, &constant((width - usize::from(is_signed)) as u128, DIGITS), false);
    let fits = circuit.and(is_short, !is_special);
    let is_negative = sign(float);
    let (value, limit, is_below) = if is_signed {
        (
            circuit.negate_if(is_negative, &size),
            with_sign(&vec![!is_negative; width], is_negative),
            Bit::FALSE,
        )
    } else {
        (size, vec![Bit::TRUE; width], is_negative)
    };
    let (saturated, is_zero) =
        (circuit.select(fits, &value, &limit), circuit.any(&[is_small, is_nan, is_below]));
    circuit.select(is_zero, &constant(0, width), &saturated)
}
