//! Runs a kernel backwards: from the bits wanted of its result to those wanted of one input.
//!
//! For example, if `(shl x 4)` must be `0x50` in 8 bits, the low four bits of `x` must be 5 and the
//! others are free. The answer is exact: an input meets it if and only if the result is then as
//! wanted. So the input can be looked up among known values, instead of running each of them.

use super::kernel::{Frame, Kernel, Stride};
use super::kernel_op::KernelOp;
use super::row::{COLUMNS, ValueRow, WantedBits, fill, ones};
use crate::ir::Op;

/// Why there is no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocked {
    /// No value of the input gives the wanted bits.
    Impossible,
    /// The values that do cannot be described bit by bit.
    Unknown,
}

impl Kernel {
    /// Whether the input reaches the result by one path, on which each operator may be undone.
    pub(super) fn can_invert(&self, input: usize) -> bool {
        let mut at = self.result;
        while at != input {
            match self.way_down(&self.steps[at], input) {
                Some(operand) => at = self.steps[at].operands[operand].into(),
                None => return false,
            }
        }
        self.stride == Stride::Row
    }

    /// The operand of `step` through which it can be undone towards an input.
    fn way_down(&self, step: &KernelOp, input: usize) -> Option<usize> {
        let leads =
            |&at: &usize| self.steps[usize::from(step.operands[at])].reads >> input & 1 != 0;
        let mut ways = (0..step.op.arity()).filter(leads);
        let way = ways.next()?;
        let is_alone = ways.nth(usize::from(step.is_rotation() && way == 0)).is_none();
        let can_undo = match step.op {
            Op::Splat => return Some(0),
            Op::Shl | Op::LShr => way == 0,
            _ if step.is_by_lanes() => false,
            Op::And | Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Select | Op::Concat => true,
            Op::AShr => way == 0,
            Op::Fshr => way < 2,
            Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast | Op::Lo | Op::Hi => true,
            Op::Bswap | Op::Bitreverse | Op::FNeg | Op::FAbs => true,
            _ => false,
        };
        (is_alone && can_undo && step.has_loop).then_some(way)
    }
}

impl Frame {
    /// Turns what is wanted of the result into what is wanted of an invertible input. The steps
    /// that do not depend on it must have run.
    pub fn invert(
        &self,
        kernel: &Kernel,
        input: usize,
        wanted: &mut WantedBits,
    ) -> Result<(), Blocked> {
        let mut at = kernel.result;
        // Whoever reads more than the result's size reads zeros.
        extend_with_zeros(wanted, kernel.steps[at].ty.size())?;
        while at != input {
            let step = &kernel.steps[at];
            let way = kernel.way_down(step, input).ok_or(Blocked::Unknown)?;
            step.undo(way, step.rows(&self.rows), wanted)?;
            at = step.operands[way].into();
        }
        Ok(())
    }
}

impl KernelOp {
    fn is_rotation(&self) -> bool {
        self.op == Op::Fshr && self.operands[0] == self.operands[1]
    }

    fn undo(
        &self,
        way: usize,
        operands: [&ValueRow; 3],
        wanted: &mut WantedBits,
    ) -> Result<(), Blocked> {
        let ([a, b, c], other) = (operands, operands[usize::from(way == 0)]);
        let (size, all) = (self.source.size(), ones(self.source.size()));
        let (width, sign) = (u64::from(size), 1 << (size - 1));
        let left = |x: u64, by: u64| if by < 64 { x << by & all } else { 0 };
        let right = |x: u64, by: u64| if by < 64 { x >> by } else { 0 };
        match self.op {
            Op::And => wanted.settle(|i| !other[i], |_| 0)?,
            Op::Or => wanted.settle(|i| other[i], |_| all)?,
            Op::Xor => wanted.change(|i, bits| bits ^ other[i]),
            Op::FNeg => wanted.change(|_, bits| bits ^ sign),
            Op::FAbs => wanted.settle(|_| sign, |_| 0)?,
            // A carry out of a bit that is not wanted could go either way.
            Op::Add | Op::Sub => {
                let above = !self.lane_starts();
                if wanted.care.iter().any(|care| (care & above) >> 1 & !care != 0) {
                    return Err(Blocked::Unknown);
                }
                let (sums, differences) = (self.lane_sums(), self.lane_differences());
                match (self.op, way) {
                    (Op::Add, _) => wanted.change(|i, bits| differences(bits, other[i])),
                    (_, 0) => wanted.change(|i, bits| sums(bits, other[i])),
                    _ => wanted.change(|i, bits| differences(other[i], bits)),
                }
            }
            Op::Shl | Op::LShr if self.ty.is_vector() => {
                let back =
                    KernelOp { op: if self.op == Op::Shl { Op::LShr } else { Op::Shl }, ..*self };
                let mut kept = [0; COLUMNS];
                self.run(&mut kept, [&[all; COLUMNS], b, b]);
                wanted.settle(|i| !kept[i], |_| 0)?;
                for row in [&mut wanted.bits, &mut wanted.care] {
                    let before = *row;
                    back.run(row, [&before, b, b]);
                }
            }
            Op::Shl => {
                wanted.settle(|i| !left(all, b[i]), |_| 0)?;
                wanted.shift(|i, x| right(x, b[i]));
            }
            Op::LShr => {
                wanted.settle(|i| !right(all, b[i]), |_| 0)?;
                wanted.shift(|i, x| left(x, b[i]));
            }
            Op::AShr => {
                let by = |i: usize| b[i].min(width - 1);
                wanted.gather(|i| sign >> by(i))?;
                wanted.shift(|i, x| left(x, by(i)));
            }
            Op::Fshr => {
                let by = |i: usize| c[i] & (width - 1);
                let (up, down) = (|i, x| left(x, by(i)), |i, x| right(x, width - by(i)));
                if self.is_rotation() {
                    wanted.shift(|i, x| up(i, x) | down(i, x));
                } else if way == 0 {
                    wanted.settle(|i| all >> by(i), |i| b[i] >> by(i))?;
                    wanted.shift(down);
                } else {
                    wanted.settle(|i| !(all >> by(i)), |i| left(a[i], width - by(i)))?;
                    wanted.shift(up);
                }
            }
            Op::Select if way == 0 => {
                let misses = |row: &ValueRow, i: usize| row[i] & wanted.care[i] != wanted.bits[i];
                let [yes, no]: [ValueRow; 2] =
                    [c, b].map(|row| std::array::from_fn(|i| misses(row, i).into()));
                if (0..COLUMNS).any(|i| yes[i] & no[i] != 0) {
                    return Err(Blocked::Impossible);
                }
                *wanted = WantedBits { bits: yes, care: std::array::from_fn(|i| yes[i] | no[i]) };
            }
            Op::Select if way == 1 => wanted.settle(|i| a[i].wrapping_sub(1), |i| c[i])?,
            Op::Select => wanted.settle(|i| a[i].wrapping_neg(), |i| b[i])?,
            Op::ZExt => extend_with_zeros(wanted, size)?,
            Op::SExt => wanted.gather(|_| sign)?,
            Op::Hi => wanted.shift(|_, x| x << self.ty.size()),
            Op::Concat if way == 0 => wanted.settle(|_| !all, |i| b[i] << size)?,
            Op::Concat => {
                wanted.settle(|_| all, |i| a[i])?;
                wanted.shift(|_, x| x >> size);
            }
            Op::Splat => {
                let merged =
                    |x: u64| (0..self.ty.lanes()).fold(0, |y, k| y | x >> (k * size) & all);
                let zeros: ValueRow =
                    std::array::from_fn(|i| merged(wanted.care[i] & !wanted.bits[i]));
                wanted.shift(|_, x| merged(x));
                if (0..COLUMNS).any(|i| wanted.bits[i] & zeros[i] != 0) {
                    return Err(Blocked::Impossible);
                }
            }
            Op::Bswap => wanted.shift(|_, x| x.swap_bytes() >> (64 - size)),
            Op::Bitreverse => wanted.shift(|_, x| x.reverse_bits() >> (64 - size)),
            _ => {}
        }
        Ok(())
    }
}

fn extend_with_zeros(wanted: &mut WantedBits, size: u32) -> Result<(), Blocked> {
    let above = !ones(size);
    let is_asked = wanted.care.iter().fold(0, |all, care| all | care) & above != 0;
    if is_asked { wanted.settle(|_| above, |_| 0) } else { Ok(()) }
}

impl WantedBits {
    /// The `fixed` bits of each column are `value` whatever the operand is. They must be as wanted,
    /// and then ask nothing of the operand.
    #[inline(always)]
    fn settle(
        &mut self,
        fixed: impl Fn(usize) -> u64,
        value: impl Fn(usize) -> u64,
    ) -> Result<(), Blocked> {
        let mut wrong = 0;
        for i in 0..COLUMNS {
            let settled = self.care[i] & fixed(i);
            wrong |= (self.bits[i] ^ value(i)) & settled;
            self.bits[i] &= !settled;
            self.care[i] &= !settled;
        }
        if wrong == 0 { Ok(()) } else { Err(Blocked::Impossible) }
    }

    /// Undoes a sign extension: what is wanted of the copies of `bit` is wanted of that bit.
    #[inline(always)]
    fn gather(&mut self, bit: impl Fn(usize) -> u64) -> Result<(), Blocked> {
        for i in 0..COLUMNS {
            let copies = bit(i).wrapping_neg();
            let (set, cared) = (self.bits[i] & copies, self.care[i] & copies);
            if set != 0 && set != cared {
                return Err(Blocked::Impossible);
            }
            self.bits[i] = self.bits[i] & !copies | if set != 0 { bit(i) } else { 0 };
            self.care[i] = self.care[i] & !copies | if cared != 0 { bit(i) } else { 0 };
        }
        Ok(())
    }

    /// Other values are wanted of the same bits.
    #[inline(always)]
    fn change(&mut self, value: impl Fn(usize, u64) -> u64) {
        let before = self.bits;
        fill(&mut self.bits, |i| value(i, before[i]) & self.care[i]);
    }

    /// The same values are wanted of other bits.
    #[inline(always)]
    fn shift(&mut self, moved: impl Fn(usize, u64) -> u64) {
        for i in 0..COLUMNS {
            (self.bits[i], self.care[i]) = (moved(i, self.bits[i]), moved(i, self.care[i]));
        }
    }
}
