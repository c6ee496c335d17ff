//! The type of a value: so many lanes of so many bits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A scalar or a vector of at most 128 bits. A float is its bit pattern: operators tell floats
/// from integers. Values are held in a `u128`, lane 0 lowest, with zeros above the last lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Type {
    bits: u8,
    lanes: u8,
}

impl Type {
    pub const MAX_SIZE: u32 = 128;
    pub const BOOL: Type = Type::int(1);
    /// How many types there are.
    pub const COUNT: usize = Type::with_fewer_lanes(Self::MAX_SIZE + 1);

    /// The type of `lanes` lanes of `bits` bits, unless it is empty or too large.
    #[inline]
    pub fn new(bits: u32, lanes: u32) -> Option<Type> {
        let fits = (1..=Self::MAX_SIZE).contains(&bits.checked_mul(lanes)?);
        fits.then_some(Type { bits: bits as u8, lanes: lanes as u8 })
    }

    /// A scalar of 1 to 128 bits.
    pub const fn int(bits: u32) -> Type {
        debug_assert!(bits >= 1 && bits <= Self::MAX_SIZE);
        Type { bits: bits as u8, lanes: 1 }
    }

    /// Its place among all types.
    pub fn index(self) -> usize {
        Type::with_fewer_lanes(self.lanes()) + usize::from(self.bits) - 1
    }

    const fn with_fewer_lanes(mut lanes: u32) -> usize {
        let mut count = 0;
        while lanes > 1 {
            lanes -= 1;
            count += Self::MAX_SIZE / lanes;
        }
        count as usize
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        self.bits.into()
    }

    pub fn lanes(self) -> u32 {
        self.lanes.into()
    }

    /// The width of all lanes together.
    pub fn size(self) -> u32 {
        self.bits() * self.lanes()
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn element(self) -> Type {
        Type { lanes: 1, ..self }
    }

    /// The type of a lane-by-lane comparison.
    pub fn condition(self) -> Type {
        Type { bits: 1, ..self }
    }

    pub fn with_bits(self, bits: u32) -> Option<Type> {
        Type::new(bits, self.lanes())
    }

    /// Half the bits of a scalar, or half the lanes of a vector.
    pub fn halved(self) -> Option<Type> {
        match self.lanes() {
            1 if self.bits.is_multiple_of(2) => Type::new(self.bits() / 2, 1),
            lanes if lanes.is_multiple_of(2) => Type::new(self.bits(), lanes / 2),
            _ => None,
        }
    }

    /// Twice the bits of a scalar, or twice the lanes of a vector.
    pub fn doubled(self) -> Option<Type> {
        match self.lanes() {
            1 => Type::new(self.bits() * 2, 1),
            lanes => Type::new(self.bits(), lanes * 2),
        }
    }

    /// Lane `index` of `value`.
    #[inline]
    pub fn lane(self, value: u128, index: u32) -> u128 {
        (if index == 0 { value } else { value >> (index * self.bits()) }) & mask(self.bits())
    }

    /// The value whose lanes are `lane(0)`, `lane(1)` and so on, each cut to the lane's width.
    #[inline]
    pub fn pack(self, mut lane: impl FnMut(u32) -> u128) -> u128 {
        let ones = mask(self.bits());
        (1..self.lanes()).fold(lane(0) & ones, |all, i| all | (lane(i) & ones) << (i * self.bits()))
    }

    /// The value with `element` in every lane.
    #[inline]
    pub fn splat(self, element: u128) -> u128 {
        if self.is_vector() { self.repeat(element) } else { element & mask(self.bits()) }
    }

    #[inline(never)]
    fn repeat(self, element: u128) -> u128 {
        self.pack(|_| element)
    }

    /// The element of a value whose lanes are all equal.
    pub fn splatted(self, value: u128) -> Option<u128> {
        let element = self.lane(value, 0);
        (self.splat(element) == value).then_some(element)
    }
}

/// The lowest `bits` bits set, for 0 to 128.
#[inline]
pub fn mask(bits: u32) -> u128 {
    // Shifting two words by a variable amount takes ten times the instructions of a load.
    static MASKS: [u128; 129] = {
        let (mut masks, mut bits) = ([0; 129], 1);
        while bits <= 128 {
            masks[bits] = u128::MAX >> (128 - bits);
            bits += 1;
        }
        masks
    };
    MASKS[bits as usize]
}

/// The positions of the bits that are set, lowest first.
#[inline]
pub fn set_bits(set: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut set = set.into();
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lowest
    })
}

/// The lowest `bits` bits of `value`, read as two's complement.
#[inline]
pub fn signed(value: u128, bits: u32) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            write!(f, "v{}", self.lanes)?;
        }
        write!(f, "i{}", self.bits)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Type {
    type Err = ();

    /// Reads `i32` or `v4i32`.
    fn from_str(text: &str) -> Result<Type, ()> {
        let (lanes, bits) = text.split_once('i').ok_or(())?;
        let lanes = match lanes {
            "" => 1,
            _ => lanes.strip_prefix('v').ok_or(())?.parse().map_err(drop)?,
        };
        Type::new(bits.parse().map_err(drop)?, lanes).ok_or(())
    }
}
