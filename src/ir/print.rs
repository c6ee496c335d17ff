//! Terms in the syntax of rules, for messages, explanations and learned rules.

use std::fmt::{Display, Write};

use super::op::Op;
use super::types::{Type, signed};

/// A constant as it is best read: a small number in decimal, and any other in hexadecimal. A vector
/// with equal lanes is written as one lane.
pub fn constant(ty: Type, bits: u128) -> String {
    match ty.splatted(bits).map(|lane| (lane, signed(lane, ty.bits()))) {
        Some((lane, _)) if lane < 256 => lane.to_string(),
        Some((_, number @ -256..0)) => number.to_string(),
        Some((lane, _)) => format!("{lane:#x}"),
        None => format!("{bits:#x}"),
    }
}

/// An operation with a result of type `ty`. The type is written for conversions only, as in
/// `(zext:i64 x)`.
pub fn operation(op: Op, ty: Type, operands: impl IntoIterator<Item = impl Display>) -> String {
    let is_conversion = matches!(op, Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast);
    annotated(op, is_conversion.then_some(ty), operands)
}

/// An operation, with `ty` after its name if there is one.
pub fn annotated(
    op: Op,
    ty: Option<impl Display>,
    operands: impl IntoIterator<Item = impl Display>,
) -> String {
    let mut text = format!("({}", op.name());
    if let Some(ty) = ty {
        let _ = write!(text, ":{ty}");
    }
    for operand in operands {
        let _ = write!(text, " {operand}");
    }
    text + ")"
}
