//! Rows of values, on which search computes. A row is one candidate on every test vector, or one
//! test vector on as many candidates.
//!
//! A column holds 64 bits. In a *wide* cut, which has a value of 128, each test vector takes two
//! neighbouring columns: the low half and then the high half. Beside a narrower value the second
//! column holds anything, and nothing reads it.

use crate::ir::mask;

/// How many values a row has. Sets of its columns are `u32`.
pub const COLUMNS: usize = 32;
/// The most bits that a column holds.
pub const MAX_SIZE: u32 = 64;

pub type ValueRow = [u64; COLUMNS];

/// What is asked of a row: in each column, the bits under `care`. The other bits of `bits` are
/// zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WantedBits {
    pub bits: ValueRow,
    pub care: ValueRow,
}

impl WantedBits {
    pub fn is_met_by(&self, row: &ValueRow) -> bool {
        (0..COLUMNS).all(|column| row[column] & self.care[column] == self.bits[column])
    }

    /// The bits that some column wants set, and those that some column wants clear.
    pub fn ones_and_zeros(&self) -> (u64, u64) {
        let columns = self.bits.iter().zip(&self.care);
        columns.fold((0, 0), |(ones, zeros), (bits, care)| (ones | bits, zeros | care & !bits))
    }
}

#[inline(always)]
pub fn fill(row: &mut ValueRow, value: impl Fn(usize) -> u64) {
    for (column, slot) in row.iter_mut().enumerate() {
        *slot = value(column);
    }
}

/// The lowest `size` bits set, or all that a column has.
#[inline]
pub fn ones(size: u32) -> u64 {
    mask(size) as u64
}

/// The columns of `row` that have `bits` under `care`.
pub fn matching(row: &ValueRow, bits: u64, care: u64) -> u32 {
    // Most rows have no match, and the compiler can vectorize this quick test for one.
    let is_zero = |x: u64| !x & x.wrapping_sub(1);
    if row.iter().fold(0, |any, each| any | is_zero(each & care ^ bits)) >> 63 == 0 {
        return 0;
    }
    (0..COLUMNS).fold(0, |set, column| set | u32::from(row[column] & care == bits) << column)
}

/// The bits of a constant operand of `size` bits. A wide one is the same in both halves.
pub fn repeated(bits: u64, size: u32) -> u128 {
    (u128::from(bits) << MAX_SIZE | u128::from(bits)) & mask(size)
}
