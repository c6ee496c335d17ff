//! LLVM's arithmetic, comparisons and conversions, with the poison that LLVM gives them.

use smallvec::SmallVec;

use super::{Builder, Wide};
use crate::ir::{ElementKind, Flags, Op, Shape};

impl Builder<'_> {
    /// An instruction or intrinsic that is one operator, on operands of `kind`.
    pub fn arithmetic(
        &mut self,
        op: Op,
        flags: Flags,
        operands: &[Wide],
        kind: ElementKind,
    ) -> Option<Wide> {
        let flags = flags
            | match op {
                Op::Shl | Op::LShr | Op::AShr => Flags::PARTIAL,
                Op::UDiv | Op::SDiv | Op::URem | Op::SRem => Flags::PARTIAL,
                _ if kind != ElementKind::Integer => self.float_flags,
                _ => Flags::empty(),
            };
        match (op, operands) {
            (Op::Xor, &[a, b]) if self.pieces(a) == self.pieces(b) => self.op(Op::SelfXor, &[a]),
            _ if kind != ElementKind::BFloat => self.flagged(op, flags, operands),
            // These flags would test the bits as if they were a half's.
            _ if !op.is_float() => {
                self.flagged(op, flags - Flags::NO_NAN - Flags::NO_INF, operands)
            }
            // Only here would rounding to float first change the result.
            (Op::Fma, _) if !flags.contains(Flags::UNFUSED) => None,
            (Op::Fma, &[a, b, c]) => {
                let flags = (flags - Flags::UNFUSED) | Flags::CONTRACT;
                let product = self.arithmetic(Op::FMul, flags, &[a, b], kind)?;
                self.arithmetic(Op::FAdd, flags, &[product, c], kind)
            }
            _ => {
                let widened = operands.iter().map(|&operand| self.widen_bfloat(operand));
                let widened: SmallVec<[Wide; 3]> = widened.collect::<Option<_>>()?;
                let result = self.flagged(op, flags, &widened)?;
                match op.shape() {
                    Shape::Compare => Some(result),
                    _ => self.lanewise(Op::ToBf16, Flags::empty(), &[result], 16),
                }
            }
        }
    }

    /// `icmp`.
    pub fn compare(&mut self, predicate: &str, flags: Flags, a: Wide, b: Wide) -> Option<Wide> {
        let (op, operands) = match predicate {
            "eq" => (Op::Eq, [a, b]),
            "ne" => (Op::Ne, [a, b]),
            "ult" => (Op::Ult, [a, b]),
            "ule" => (Op::Ule, [a, b]),
            "ugt" => (Op::Ult, [b, a]),
            "uge" => (Op::Ule, [b, a]),
            "slt" => (Op::Slt, [a, b]),
            "sle" => (Op::Sle, [a, b]),
            "sgt" => (Op::Slt, [b, a]),
            "sge" => (Op::Sle, [b, a]),
            _ => return None,
        };
        self.flagged(op, flags, &operands)
    }

    /// `fcmp`.
    pub fn compare_floats(
        &mut self,
        predicate: &str,
        flags: Flags,
        [a, b]: [Wide; 2],
        kind: ElementKind,
    ) -> Option<Wide> {
        let (op, operands) = match predicate {
            "oeq" | "une" => (Op::FOeq, [a, b]),
            "one" | "ueq" => (Op::FOne, [a, b]),
            "olt" | "uge" => (Op::FOlt, [a, b]),
            "ole" | "ugt" => (Op::FOle, [a, b]),
            "ogt" | "ule" => (Op::FOlt, [b, a]),
            "oge" | "ult" => (Op::FOle, [b, a]),
            "ord" | "uno" | "true" | "false" => (Op::FOrd, [a, b]),
            _ => return None,
        };
        let ordered = self.arithmetic(op, flags, &operands, kind)?;
        match predicate {
            // Even these are poison when an operand is.
            "true" => self.with_constant(Op::Or, ordered, 1),
            "false" => self.with_constant(Op::And, ordered, 0),
            _ if predicate.starts_with('u') => self.with_constant(Op::Xor, ordered, 1),
            _ => Some(ordered),
        }
    }

    /// `select`, whose condition may be one bit for a whole vector.
    pub fn select(
        &mut self,
        flags: Flags,
        [condition, a, b]: [Wide; 3],
        kind: ElementKind,
    ) -> Option<Wide> {
        let condition = self.splat(condition, a.ty.lanes)?;
        self.arithmetic(Op::Select, flags, &[condition, a, b], kind)
    }

    /// A conversion from lanes of kind `from` to lanes of kind `to` and `bits` bits.
    pub fn convert(
        &mut self,
        op: Op,
        flags: Flags,
        (value, from): (Wide, ElementKind),
        (bits, to): (u32, ElementKind),
    ) -> Option<Wide> {
        let value = if from == ElementKind::BFloat { self.widen_bfloat(value)? } else { value };
        let flags = if to == ElementKind::Integer { flags } else { flags | self.float_flags };
        match (op, to) {
            (Op::FpExt, _) if from == ElementKind::BFloat && bits == 32 => Some(value),
            (Op::FpTrunc, ElementKind::BFloat) => {
                self.lanewise(Op::ToBf16, flags & Flags::FREEDOMS, &[value], bits)
            }
            (Op::SiToFp | Op::UiToFp, ElementKind::BFloat) => {
                // The first step must be exact, or the result is rounded twice.
                let exact = match value.ty.bits {
                    ..=f32::MANTISSA_DIGITS => self.lanewise(op, flags, &[value], 32)?,
                    bits if bits <= f64::MANTISSA_DIGITS => {
                        self.lanewise(op, flags, &[value], 64)?
                    }
                    _ => return None,
                };
                self.lanewise(Op::ToBf16, Flags::empty(), &[exact], bits)
            }
            _ => self.lanewise(op, flags, &[value], bits),
        }
    }

    fn widen_bfloat(&mut self, value: Wide) -> Option<Wide> {
        let widened = self.lanewise(Op::ZExt, Flags::empty(), &[value], 32)?;
        self.with_constant(Op::Shl, widened, 16)
    }

    /// `value` with lanes of `bits` bits: truncated, unchanged, or widened by `extension`.
    pub fn resize(&mut self, value: Wide, bits: u32, extension: Op) -> Option<Wide> {
        if bits == value.ty.bits {
            return Some(value);
        }
        let op = if bits < value.ty.bits { Op::Trunc } else { extension };
        self.lanewise(op, Flags::empty(), &[value], bits)
    }

    /// `op` with `constant` in every lane of its second operand.
    pub fn with_constant(&mut self, op: Op, value: Wide, constant: u128) -> Option<Wide> {
        let constant = self.repeat(value.ty, constant)?;
        self.op(op, &[value, constant])
    }

    /// Whether each lane is in the range from `low` up to but without `end`, which may wrap round.
    pub fn is_in_range(&mut self, value: Wide, (low, end): (u128, u128)) -> Option<Wide> {
        let offset = if low == 0 { value } else { self.with_constant(Op::Sub, value, low)? };
        self.with_constant(Op::Ult, offset, end.wrapping_sub(low))
    }

    /// `value`, and poison outside all of `ranges`, if there are any.
    pub fn restrict(&mut self, value: Wide, ranges: &[(u128, u128)]) -> Option<Wide> {
        let Some((&first, others)) = ranges.split_first() else { return Some(value) };
        let mut is_inside = self.is_in_range(value, first)?;
        for &range in others {
            let is_in_this = self.is_in_range(value, range)?;
            is_inside = self.op(Op::Or, &[is_inside, is_in_this])?;
        }
        self.op(Op::PoisonUnless, &[is_inside, value])
    }
}
