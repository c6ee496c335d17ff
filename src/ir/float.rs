//! Float arithmetic on bit patterns.
//!
//! Halves and floats are computed as doubles and rounded again, which is exact for the basic
//! operations because a double has more than twice their precision. `fma` is the exception.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use super::{Op, mask, signed};

/// Whether `value` is a NaN of the IEEE format that has `bits` bits.
pub fn is_nan(value: u128, bits: u32) -> bool {
    value & mask(bits - 1) > infinity(bits)
}

/// The stored bits of the significand, in the IEEE format that has `bits` bits.
pub fn fraction_bits(bits: u32) -> u32 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

fn infinity(bits: u32) -> u128 {
    mask(bits - 1) & !mask(fraction_bits(bits))
}

fn quiet_bit(bits: u32) -> u128 {
    1 << (fraction_bits(bits) - 1)
}

fn decode(value: u128, bits: u32) -> f64 {
    match bits {
        16 => {
            let wide: Double = Half::from_bits(value).convert(&mut false).value;
            f64::from_bits(wide.to_bits() as u64)
        }
        32 => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value as u64),
    }
}

fn rounded<F: Float>(value: f64) -> u128
where
    Double: FloatConvert<F>,
{
    let narrow: F = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
    narrow.to_bits()
}

fn encode(value: f64, bits: u32) -> u128 {
    match bits {
        _ if value.is_nan() => infinity(bits) | quiet_bit(bits),
        16 => rounded::<Half>(value),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

pub(super) fn scalar(op: Op, to: u32, bits: u32, [a, b, c]: [u128; 3]) -> u128 {
    if matches!(op, Op::SiToFp | Op::UiToFp) {
        let negative = op == Op::SiToFp && signed(a, bits) < 0;
        let magnitude = if negative { signed(a, bits).unsigned_abs() } else { a };
        return u128::from(negative) << (to - 1) | from_unsigned(magnitude, to);
    }
    let (x, y) = (decode(a, bits), decode(b, bits));
    let signals = |value| is_nan(value, bits) && value & quiet_bit(bits) == 0;
    let result = match op {
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::Fma => fused(bits, [a, b, c]),
        Op::Sqrt => x.sqrt(),
        Op::MinNum | Op::MaxNum if signals(a) || signals(b) => f64::NAN,
        Op::MinNum | Op::MaxNum if x.is_nan() => y,
        Op::MinNum | Op::MaxNum if y.is_nan() => x,
        Op::Minimum | Op::Maximum if x.is_nan() || y.is_nan() => f64::NAN,
        Op::MinNum | Op::Minimum => std::cmp::min_by(x, y, f64::total_cmp),
        Op::MaxNum | Op::Maximum => std::cmp::max_by(x, y, f64::total_cmp),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::FTrunc => x.trunc(),
        Op::Round => x.round(),
        Op::RoundEven => x.round_ties_even(),
        Op::FpExt | Op::FpTrunc => x,
        Op::FOeq => return (x == y).into(),
        Op::FOne => return x.partial_cmp(&y).is_some_and(|order| order.is_ne()).into(),
        Op::FOlt => return (x < y).into(),
        Op::FOle => return (x <= y).into(),
        Op::FOrd => return x.partial_cmp(&y).is_some().into(),
        Op::ToBf16 if x.is_nan() => return BFloat::NAN.to_bits(),
        Op::ToBf16 => return rounded::<BFloat>(x),
        Op::FpToUi => return (x as u128).min(mask(to)),
        Op::FpToSi => {
            let most = mask(to - 1) as i128;
            return (x as i128).clamp(-most - 1, most) as u128;
        }
        _ => unreachable!("{op:?} is not float arithmetic"),
    };
    encode(result, to)
}

fn fused(bits: u32, [a, b, c]: [u128; 3]) -> f64 {
    match bits {
        16 => {
            let [a, b, c] = [a, b, c].map(Half::from_bits);
            decode(a.mul_add(b, c).value.to_bits(), 16)
        }
        32 => {
            let [a, b, c] = [a, b, c].map(|each| f32::from_bits(each as u32));
            a.mul_add(b, c).into()
        }
        _ => decode(a, 64).mul_add(decode(b, 64), decode(c, 64)),
    }
}

fn from_unsigned(value: u128, bits: u32) -> u128 {
    match bits {
        16 => Half::from_u128(value).value.to_bits(),
        32 => Single::from_u128(value).value.to_bits(),
        _ => (value as f64).to_bits().into(),
    }
}
