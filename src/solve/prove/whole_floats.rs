//! Circuits for floats that are whole numbers, on which nothing rounds.
//!
//! Code converts an integer without an instruction for that by setting it into the float whose last
//! place is worth one, as `0x6400 | n` is the half `1024 + n`, and subtracting.

use super::circuit::{Bit, Circuit};
use super::words::{self, Word, constant, sign};
use crate::ir::{Op, Type, evaluate, fraction_bits, mask, signed};

/// Every format holds all signed integers of this many bits.
pub const EXACT_BITS: usize = 12;

/// The float of `width` bits for a signed integer of at most [`EXACT_BITS`].
pub fn of_small_integer(circuit: &mut Circuit, integer: &[Bit], width: usize) -> Word {
    let (split, size) = (fraction_bits(width as u32), circuit.negate_if(sign(integer), integer));
    let mut float = constant(0, width - 1);
    for (top, &is_set) in size.iter().enumerate() {
        let fraction = [&constant(0, split as usize), &size[..top]].concat().split_off(top);
        let exponent = constant(bias(width) + top as u128, width - 1 - fraction.len());
        float = circuit.select(is_set, &[fraction, exponent].concat(), &float);
    }
    [float, vec![sign(integer)]].concat()
}

/// Whether a float is likely to be a large whole number, so that a law about it is worth its gates.
pub fn looks_whole(float: &[Bit]) -> bool {
    let (split, unit) = (fraction_bits(float.len() as u32) as usize, unit_exponent(float.len()));
    match whole_constant(float) {
        Some(number) => number.unsigned_abs() >= 1 << (split - 1),
        None => {
            unit.iter().zip(&float[split..]).all(|it| *it.0 == Bit::FALSE || *it.1 == Bit::TRUE)
        }
    }
}

/// A signed integer with room for a sum, and a bit that implies that `float` is that integer and
/// is not zero.
pub fn as_whole_number(circuit: &mut Circuit, float: &[Bit]) -> (Word, Bit) {
    let split = fraction_bits(float.len() as u32) as usize;
    let width = split + 4;
    if let Some(number) = whole_constant(float) {
        return (constant(number as u128, width), Bit::TRUE);
    }
    let size = words::resize(&[&float[..split], &[Bit::TRUE]].concat(), width, false);
    let is_whole = circuit.equal(&float[split..float.len() - 1], &unit_exponent(float.len()));
    (circuit.negate_if(sign(float), &size), is_whole)
}

/// A constant other than zero that is an integer of at most two bits more than the fraction has.
fn whole_constant(float: &[Bit]) -> Option<i128> {
    let (bits, ty, long) =
        (words::as_constant(float)?, Type::int(float.len() as u32), Type::int(64));
    let integer = evaluate(Op::FpToSi, long, ty, [bits, 0, 0]);
    let is_exact = evaluate(Op::SiToFp, ty, long, [integer, 0, 0]) == bits;
    let number = signed(integer, 64);
    (is_exact && (1..=mask(fraction_bits(ty.bits()) + 2)).contains(&number.unsigned_abs()))
        .then_some(number)
}

fn bias(width: usize) -> u128 {
    mask(width as u32 - 2 - fraction_bits(width as u32))
}

/// The exponent at which the last place is worth one.
fn unit_exponent(width: usize) -> Word {
    let split = fraction_bits(width as u32);
    constant(bias(width) + u128::from(split), width - 1 - split as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_integers_are_converted_exactly() {
        let from = Type::int(EXACT_BITS as u32);
        for (width, bits) in
            [16, 32, 64].into_iter().flat_map(|it| (0..1 << 12).map(move |n| (it, n)))
        {
            let float = of_small_integer(&mut Circuit::new(), &constant(bits, EXACT_BITS), width);
            let expected = evaluate(Op::SiToFp, Type::int(width as u32), from, [bits, 0, 0]);
            assert_eq!(words::as_constant(&float), Some(expected), "{bits} in {width} bits");
        }
    }

    #[test]
    fn a_half_that_is_taken_for_an_integer_is_that_integer() {
        let mut taken = 0;
        for bits in 0..1 << 16 {
            let (integer, is_whole) = as_whole_number(&mut Circuit::new(), &constant(bits, 16));
            if is_whole == Bit::TRUE {
                let (from, number) =
                    (Type::int(integer.len() as u32), words::as_constant(&integer));
                assert_eq!(
                    evaluate(Op::SiToFp, Type::int(16), from, [number.unwrap(), 0, 0]),
                    bits
                );
                taken += 1;
            }
        }
        // Those from 1 to 2047, and the even ones up to 4094, with either sign.
        assert_eq!(taken, 2 * (2047 + 1024));
    }
}
