//! Numbers and instruction flags, which LLVM IR and MIR write alike.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::ir::{ElementKind, Flags, mask};

/// An integer's lowest 128 bits in two's complement.
pub fn integer(word: &str) -> Option<u128> {
    match word {
        "true" => Some(1),
        "false" | "null" => Some(0),
        _ if word.starts_with('-') => word.parse::<i128>().ok().map(|value| value as u128),
        _ if word.starts_with("u0x") => u128::from_str_radix(&word[3..], 16).ok(),
        _ => word.parse().ok(),
    }
}

/// The format and width of a float type that has operators.
pub fn float_type(word: &str) -> Option<(ElementKind, u32)> {
    Some(match word {
        "half" => (ElementKind::Float, 16),
        "bfloat" => (ElementKind::BFloat, 16),
        "float" => (ElementKind::Float, 32),
        "double" => (ElementKind::Float, 64),
        _ => return None,
    })
}

/// The width of the fraction field.
pub fn fraction_bits(kind: ElementKind, bits: u32) -> u32 {
    match bits {
        16 if kind == ElementKind::BFloat => 7,
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// A float's bits. Decimals and plain hexadecimals spell a double, whatever the type.
pub fn float(word: &str, kind: ElementKind, bits: u32) -> Option<u128> {
    if let Some(digits) = ["0xH", "0xR", "f0x"].iter().find_map(|start| word.strip_prefix(start)) {
        return u128::from_str_radix(digits, 16).ok();
    }
    let double = u128::from(match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => word.parse::<f64>().ok()?.to_bits(),
    });
    let fraction = fraction_bits(kind, bits);
    Some(match bits {
        64 => double,
        // A conversion would quiet a signalling NaN.
        _ if Double::from_bits(double).is_nan() => {
            let (sign, exponent) = (double >> 63 << (bits - 1), mask(bits - 1) & !mask(fraction));
            sign | exponent | (double & mask(52)) >> (52 - fraction)
        }
        32 => narrow::<Single>(double),
        _ if kind == ElementKind::BFloat => narrow::<BFloat>(double),
        _ => narrow::<Half>(double),
    })
}

fn narrow<F: Float>(double: u128) -> u128
where
    Double: FloatConvert<F>,
{
    let narrow: F = Double::from_bits(double).convert(&mut false).value;
    narrow.to_bits()
}

/// What a flag on an instruction promises.
pub fn flag(word: &str) -> Option<Flags> {
    Some(match word {
        "nuw" => Flags::NUW,
        "nsw" => Flags::NSW,
        "exact" => Flags::EXACT,
        "disjoint" => Flags::DISJOINT,
        "nneg" => Flags::NNEG,
        "samesign" => Flags::SAMESIGN,
        "nnan" => Flags::NO_NAN,
        "ninf" => Flags::NO_INF,
        "nsz" => Flags::NO_SIGNED_ZEROS,
        "arcp" => Flags::RECIPROCAL,
        "contract" => Flags::CONTRACT,
        "afn" => Flags::APPROXIMATE,
        "reassoc" => Flags::REASSOCIATE,
        "fast" => Flags::FAST,
        _ => return None,
    })
}
