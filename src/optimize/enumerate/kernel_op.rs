//! One operator of a kernel, as a loop over a row.

use super::row::{ValueRow, fill, ones};
use crate::ir::{Op, Type, evaluate};

/// The work of an operator for each lane of its type, if it has no loop of its own, and if its loop
/// is run on each lane in turn. One loop over a row is the unit of work.
const SLOW_STEP: u32 = 16;
const LANE_STEP: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelOp {
    pub op: Op,
    pub ty: Type,
    /// The type of the first operand.
    pub source: Type,
    pub operands: [u16; 3],
    pub constant: u128,
    /// The inputs on which it depends, as a bit set.
    pub reads: u8,
    /// Whether [`KernelOp::run`] has a loop of its own for it.
    pub has_loop: bool,
}

impl KernelOp {
    pub fn has_loop(op: Op, ty: Type) -> bool {
        use Op::*;
        match op {
            Bitcast | Lo | Hi | Concat | Splat => true,
            UDiv | SDiv | URem | SRem | UMulO | SMulO => false,
            Fshl | Fshr => ty.bits().is_power_of_two(),
            FOeq | FOne | FOlt | FOle | FOrd => true,
            op => op.is_lanewise() && !op.is_float() && !op.is_marker(),
        }
    }

    /// Whether its loop is that of one lane, run for each.
    pub fn is_by_lanes(&self) -> bool {
        use Op::*;
        self.ty.is_vector()
            && self.op.is_lanewise()
            && !matches!(self.op, And | Or | Xor | Add | Sub)
    }

    pub fn work(&self) -> u32 {
        match self.has_loop {
            false => self.slow_work(),
            true if self.is_by_lanes() => LANE_STEP * self.ty.lanes(),
            true => 1,
        }
    }

    /// The work of running it one column at a time.
    pub fn slow_work(&self) -> u32 {
        let is_laneless =
            matches!(self.op, Op::Bitcast | Op::Lo | Op::Hi | Op::Concat | Op::Extract);
        SLOW_STEP * if is_laneless { 1 } else { self.ty.lanes().max(self.source.lanes()) }
    }

    /// The lowest bit of each lane of the result.
    pub fn lane_starts(&self) -> u64 {
        self.ty.splat(1) as u64
    }

    /// The sum of each lane. The top bits are added apart, so that no carry leaves a lane.
    pub fn lane_sums(&self) -> impl Fn(u64, u64) -> u64 + use<> {
        let tops = self.lane_starts() << (self.ty.bits() - 1);
        move |a, b| (a & !tops).wrapping_add(b & !tops) ^ (a ^ b) & tops
    }

    pub fn lane_differences(&self) -> impl Fn(u64, u64) -> u64 + use<> {
        let sums = self.lane_sums();
        move |a, b| !sums(!a, b)
    }

    fn run_by_lanes(&self, out: &mut ValueRow, [a, b, c]: [&ValueRow; 3]) {
        let scalar = KernelOp { ty: self.ty.element(), source: self.source.element(), ..*self };
        let later = if self.op == Op::Select { self.ty } else { self.source };
        let (mut operands, mut result) = ([*a; 3], *a);
        out.fill(0);
        for lane in 0..self.ty.lanes() {
            let rows = [(a, self.source), (b, later), (c, later)].into_iter().take(self.op.arity());
            for (operand, (row, ty)) in operands.iter_mut().zip(rows) {
                let (by, all) = (lane * ty.bits(), ones(ty.bits()));
                fill(operand, |i| row[i] >> by & all);
            }
            scalar.run(&mut result, operands.each_ref());
            let by = lane * self.ty.bits();
            out.iter_mut().zip(&result).for_each(|(slot, bits)| *slot |= bits << by);
        }
    }

    #[inline]
    pub fn rows<'a>(&self, rows: &'a [ValueRow]) -> [&'a ValueRow; 3] {
        let [a, b, c] = self.operands;
        [&rows[usize::from(a)], &rows[usize::from(b)], &rows[usize::from(c)]]
    }

    /// Operands have no bits above their size, and neither has the result.
    pub fn run(&self, out: &mut ValueRow, [a, b, c]: [&ValueRow; 3]) {
        let (bits, all) = (self.source.size(), ones(self.ty.size()));
        let (width, unused, sign) = (u64::from(bits), 64 - bits, 1 << (bits - 1));
        let signed = |x: u64| (x << unused) as i64 >> unused;
        let saturated = |x: i64| x.clamp(i64::MIN >> unused, i64::MAX >> unused);
        // Floats other than NaN are ordered as these integers are.
        let number = |x: u64| if x & sign == 0 { x as i64 } else { -((x ^ sign) as i64) };
        let infinity = match bits {
            16 => 0x7c00,
            32 => 0x7f80_0000,
            _ => 0x7ff << 52,
        };
        let is_ordered = |i: usize| a[i] & !sign <= infinity && b[i] & !sign <= infinity;
        let is_one_amount =
            |row: &ValueRow| row.iter().fold(row[0] >> 6, |odd, each| odd | each ^ row[0]) == 0;
        macro_rules! each {
            (|$i:ident| $value:expr) => {
                fill(out, |$i| $value as u64 & all)
            };
        }
        match self.op {
            _ if !self.has_loop => {
                let operands = |i: usize| [a[i].into(), b[i].into(), c[i].into()];
                each!(|i| evaluate(self.op, self.ty, self.source, operands(i)));
            }
            _ if self.is_by_lanes() => self.run_by_lanes(out, [a, b, c]),
            Op::Add if self.ty.is_vector() => {
                let sums = self.lane_sums();
                each!(|i| sums(a[i], b[i]));
            }
            Op::Sub if self.ty.is_vector() => {
                let differences = self.lane_differences();
                each!(|i| differences(a[i], b[i]));
            }
            Op::Splat => {
                let starts = self.lane_starts();
                each!(|i| a[i].wrapping_mul(starts));
            }
            Op::Add => each!(|i| a[i].wrapping_add(b[i])),
            Op::Sub => each!(|i| a[i].wrapping_sub(b[i])),
            Op::Mul => each!(|i| a[i].wrapping_mul(b[i])),
            Op::UMulH => each!(|i| ((u128::from(a[i]) * u128::from(b[i])) >> bits)),
            Op::SMulH => each!(|i| ((i128::from(signed(a[i])) * i128::from(signed(b[i]))) >> bits)),
            Op::And => each!(|i| (a[i] & b[i])),
            Op::Or => each!(|i| (a[i] | b[i])),
            Op::Xor => each!(|i| (a[i] ^ b[i])),
            // An amount is mostly the same in every column, and only then can a shift be
            // vectorized.
            Op::Shl if is_one_amount(b) => each!(|i| (a[i] << b[0])),
            Op::LShr if is_one_amount(b) => each!(|i| (a[i] >> b[0])),
            Op::Shl => each!(|i| (if b[i] < 64 { a[i] << b[i] } else { 0 })),
            Op::LShr => each!(|i| (if b[i] < 64 { a[i] >> b[i] } else { 0 })),
            Op::AShr => each!(|i| (signed(a[i]) >> b[i].min(63))),
            Op::Fshl => each!(|i| {
                let by = c[i] & (width - 1);
                a[i] << by | b[i] >> 1 >> (width - 1 - by)
            }),
            Op::Fshr => each!(|i| {
                let by = c[i] & (width - 1);
                a[i] << 1 << (width - 1 - by) | b[i] >> by
            }),
            Op::UMin => each!(|i| a[i].min(b[i])),
            Op::UMax => each!(|i| a[i].max(b[i])),
            Op::SMin => each!(|i| signed(a[i]).min(signed(b[i]))),
            Op::SMax => each!(|i| signed(a[i]).max(signed(b[i]))),
            Op::Abs => each!(|i| signed(a[i]).unsigned_abs()),
            Op::UAddSat => each!(|i| a[i].saturating_add(b[i]).min(all)),
            Op::USubSat => each!(|i| a[i].saturating_sub(b[i])),
            Op::SAddSat => each!(|i| saturated(signed(a[i]).saturating_add(signed(b[i])))),
            Op::SSubSat => each!(|i| saturated(signed(a[i]).saturating_sub(signed(b[i])))),
            Op::Ctpop => each!(|i| a[i].count_ones()),
            Op::Ctlz => each!(|i| (a[i].leading_zeros() - unused)),
            Op::Cttz => each!(|i| a[i].trailing_zeros().min(bits)),
            Op::Bswap => each!(|i| (a[i].swap_bytes() >> unused)),
            Op::Bitreverse => each!(|i| (a[i].reverse_bits() >> unused)),
            Op::Eq => each!(|i| (a[i] == b[i])),
            Op::Ne => each!(|i| (a[i] != b[i])),
            Op::Ult => each!(|i| (a[i] < b[i])),
            Op::Ule => each!(|i| (a[i] <= b[i])),
            Op::Slt => each!(|i| (a[i] ^ sign < b[i] ^ sign)),
            Op::Sle => each!(|i| (a[i] ^ sign <= b[i] ^ sign)),
            Op::UAddO => each!(|i| (a[i] > ones(bits) - b[i])),
            Op::SAddO => each!(|i| (!(a[i] ^ b[i]) & (a[i] ^ a[i].wrapping_add(b[i])) & sign != 0)),
            Op::SSubO => each!(|i| ((a[i] ^ b[i]) & (a[i] ^ a[i].wrapping_sub(b[i])) & sign != 0)),
            Op::Select => each!(|i| (c[i] ^ (b[i] ^ c[i]) & a[i].wrapping_neg())),
            Op::ZExt | Op::Trunc | Op::Bitcast | Op::Lo => each!(|i| a[i]),
            Op::SExt => each!(|i| (a[i] ^ sign).wrapping_sub(sign)),
            Op::Hi => each!(|i| (a[i] >> self.ty.size())),
            Op::Concat => each!(|i| (a[i] | b[i] << bits)),
            Op::FNeg => each!(|i| (a[i] ^ sign)),
            Op::FAbs => each!(|i| (a[i] & !sign)),
            Op::CopySign => each!(|i| (a[i] & !sign | b[i] & sign)),
            Op::FOeq => each!(|i| (is_ordered(i) && number(a[i]) == number(b[i]))),
            Op::FOne => each!(|i| (is_ordered(i) && number(a[i]) != number(b[i]))),
            Op::FOlt => each!(|i| (is_ordered(i) && number(a[i]) < number(b[i]))),
            Op::FOle => each!(|i| (is_ordered(i) && number(a[i]) <= number(b[i]))),
            Op::FOrd => each!(|i| is_ordered(i)),
            op => unreachable!("`{}` has no loop", op.name()),
        }
    }
}
