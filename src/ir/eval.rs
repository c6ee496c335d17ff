//! What each operator computes. Constant folding, testing and search all rest on this.

use super::{Op, Type, float, mask, signed};

/// Applies `op`, which is no leaf. `source` is the type of its first operand.
#[inline]
pub fn evaluate(op: Op, result: Type, source: Type, [a, b, c]: [u128; 3]) -> u128 {
    if !op.is_lanewise() {
        return structure(op, result, source, [a, b, c]);
    }
    if result.is_vector() {
        return lanewise(op, result, source, [a, b, c]);
    }
    scalar(op, result.bits(), source.bits(), [a, b, c]) & mask(result.bits())
}

#[inline(never)]
fn lanewise(op: Op, result: Type, source: Type, [a, b, c]: [u128; 3]) -> u128 {
    let (to, from) = (result.bits(), source.bits());
    let later = if matches!(op, Op::Select | Op::PoisonUnless) { result } else { source };
    result.pack(|i| scalar(op, to, from, [source.lane(a, i), later.lane(b, i), later.lane(c, i)]))
}

#[inline(never)]
fn structure(op: Op, result: Type, source: Type, [a, b, c]: [u128; 3]) -> u128 {
    let lanes = u128::from(source.lanes());
    let pick = |index: u128| match index / lanes {
        0 => source.lane(a, index as u32),
        1 if op == Op::Shuffle => source.lane(b, (index - lanes) as u32),
        _ => 0,
    };
    match op {
        Op::Bitcast => a,
        Op::Concat => a | b << source.size(),
        Op::Lo => a & mask(result.size()),
        Op::Hi => a >> result.size(),
        Op::Splat => result.splat(a),
        Op::Extract => pick(b),
        Op::Insert => result.pack(|i| if u128::from(i) == c { b } else { source.lane(a, i) }),
        Op::Shuffle => result.pack(|i| pick(c >> (8 * i) & 0xff)),
        _ => {
            let step = op.reduces_with().expect("leaves are not evaluated");
            (1..source.lanes()).fold(source.lane(a, 0), |all, i| {
                evaluate(step, result, result, [all, source.lane(a, i), 0])
            })
        }
    }
}

/// One lane, from `bits` bits to `to` bits. The result may have stray bits above its width.
#[inline]
fn scalar(op: Op, to: u32, bits: u32, [a, b, c]: [u128; 3]) -> u128 {
    let in_range = b < u128::from(bits);
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl if in_range => a << b,
        Op::LShr if in_range => a >> b,
        Op::Shl | Op::LShr | Op::SelfXor => 0,
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::Ult => (a < b).into(),
        Op::Ule => (a <= b).into(),
        Op::Select if a == 0 => c,
        Op::Select | Op::PoisonUnless => b,
        Op::ZExt | Op::Trunc | Op::Freeze => a,
        _ => sized(op, to, bits, [a, b, c]),
    }
}

/// The same for the operators that need a sign or a width. They are kept apart because preparing
/// for them costs more than any of the others does.
fn sized(op: Op, to: u32, bits: u32, [a, b, c]: [u128; 3]) -> u128 {
    let (sa, sb) = (signed(a, bits), signed(b, bits));
    let (ones, sign) = (mask(bits), 1u128 << (bits - 1));
    let fits = |value: Option<i128>| value.filter(|&v| signed(v as u128, bits) == v);
    let saturated = |value| fits(value).map_or(if sa < 0 { sign } else { sign - 1 }, |v| v as u128);
    match op {
        Op::UMulH => high_product(a, b, bits),
        Op::SMulH => high_product(a, b, bits)
            .wrapping_sub(if sa < 0 { b } else { 0 })
            .wrapping_sub(if sb < 0 { a } else { 0 }),
        Op::UDiv => a.checked_div(b).unwrap_or(0),
        Op::URem => a.checked_rem(b).unwrap_or(a),
        Op::SDiv if b == 0 => 0,
        Op::SDiv => sa.wrapping_div(sb) as u128,
        Op::SRem if b == 0 => a,
        Op::SRem => sa.wrapping_rem(sb) as u128,
        Op::AShr => (sa >> b.min(127)) as u128,
        Op::Fshl | Op::Fshr => match (op, (c % u128::from(bits)) as u32) {
            (Op::Fshl, 0) => a,
            (_, 0) => b,
            (Op::Fshl, by) => a << by | b >> (bits - by),
            (_, by) => a << (bits - by) | b >> by,
        },
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::SMin => sa.min(sb) as u128,
        Op::SMax => sa.max(sb) as u128,
        Op::Abs => sa.unsigned_abs(),
        Op::UAddSat => a.saturating_add(b).min(ones),
        Op::USubSat => a.saturating_sub(b),
        Op::SAddSat => saturated(sa.checked_add(sb)),
        Op::SSubSat => saturated(sa.checked_sub(sb)),
        Op::BitSet => a | scalar(Op::Shl, to, bits, [1, b, 0]),
        Op::BitClear => a & !scalar(Op::Shl, to, bits, [1, b, 0]),
        Op::Bitop3 => unreachable!("only its truth table can evaluate it"),
        Op::Ctpop => a.count_ones().into(),
        Op::Ctlz => (a.leading_zeros() - (128 - bits)).into(),
        Op::Cttz => a.trailing_zeros().min(bits).into(),
        Op::Bswap => a.swap_bytes() >> (128 - bits),
        Op::Bitreverse => a.reverse_bits() >> (128 - bits),
        Op::Slt => (sa < sb).into(),
        Op::Sle => (sa <= sb).into(),
        Op::UAddO => (a > ones - b).into(),
        Op::SAddO => fits(sa.checked_add(sb)).is_none().into(),
        Op::SSubO => fits(sa.checked_sub(sb)).is_none().into(),
        Op::UMulO => a.checked_mul(b).is_none_or(|product| product > ones).into(),
        Op::SMulO => fits(sa.checked_mul(sb)).is_none().into(),
        Op::SExt => sa as u128,
        Op::FNeg => a ^ sign,
        Op::FAbs => a & !sign,
        Op::CopySign => a & !sign | b & sign,
        _ => float::scalar(op, to, bits, [a, b, c]),
    }
}

fn high_product(a: u128, b: u128, bits: u32) -> u128 {
    if bits <= 64 {
        return (a * b) >> bits;
    }
    let halves = |x: u128| (x & mask(64), x >> 64);
    let ((a0, a1), (b0, b1)) = (halves(a), halves(b));
    let (middle, carry) = halves(a1 * b0 + ((a0 * b0) >> 64));
    let top = a1 * b1 + carry + ((a0 * b1 + middle) >> 64);
    top << (128 - bits) | a.wrapping_mul(b).checked_shr(bits).unwrap_or(0)
}
