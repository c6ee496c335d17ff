//! Known bits and ranges, and how they pass through operators.
//!
//! Facts speak of values without their flags. Those handed out are normal: each bound is a value
//! that agrees with all the other fields.

mod backward;
mod blocks;
mod conditions;
mod forward;
mod propagate;
#[cfg(test)]
mod tests;

pub use blocks::BlockFacts;
pub use propagate::DagFacts;

use super::{Type, mask, signed};

/// What holds of every lane of a value.
///
/// The fields are too narrow for lanes of more than [`Facts::MAX_BITS`] bits, and then mean
/// nothing. The methods, which take the type, are right at every width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The bits known to be clear. None lies above the lane.
    pub zeros: u64,
    /// The bits known to be set.
    pub ones: u64,
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
}

impl Facts {
    /// The widest lane of which anything is known.
    pub const MAX_BITS: u32 = 64;

    pub fn unknown(ty: Type) -> Facts {
        let umax = all_ones(ty);
        let smax = (umax >> 1) as i64;
        Facts { zeros: 0, ones: 0, umin: 0, umax, smin: !smax, smax }
    }

    /// What the lanes of `value` have in common.
    pub fn constant(ty: Type, value: u128) -> Facts {
        if is_wide(ty) {
            return Facts::unknown(ty);
        }
        let lane = |index| Facts::exactly(ty, ty.lane(value, index) as u64);
        (1..ty.lanes()).map(lane).fold(lane(0), Facts::join)
    }

    /// The lanes lie between `lo` and `hi` inclusive, passing through zero if `hi` is less.
    pub fn range(ty: Type, lo: u128, hi: u128) -> Facts {
        if is_wide(ty) {
            return Facts::unknown(ty);
        }
        Facts::wrapping(ty, lo as u64, hi as u64).settled(ty)
    }

    /// Both hold. Broken assumptions can make them contradict each other, and then `self` stays.
    pub fn meet(self, other: Facts, ty: Type) -> Facts {
        if self == other || is_wide(ty) {
            return self;
        }
        self.and(other).normalized(ty).unwrap_or(self)
    }

    /// At least one holds.
    pub fn join(self, other: Facts) -> Facts {
        Facts {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
        }
    }

    /// The whole value, if only one is possible.
    pub fn as_constant(self, ty: Type) -> Option<u128> {
        self.single().filter(|_| !is_wide(ty)).map(|lane| ty.splat(lane.into()))
    }

    /// The bits of a lane that may be set.
    pub fn maybe_ones(self, ty: Type) -> u128 {
        mask(ty.bits()) & !u128::from(self.zeros)
    }

    /// The bits of a lane that must be set.
    pub fn known_ones(self, ty: Type) -> u128 {
        mask(ty.bits()) & u128::from(self.ones)
    }

    /// The least and greatest lane, read as unsigned.
    pub fn unsigned_bounds(self, ty: Type) -> (u128, u128) {
        if is_wide(ty) { (0, mask(ty.bits())) } else { (self.umin.into(), self.umax.into()) }
    }

    /// The least and greatest lane, read as signed.
    pub fn signed_bounds(self, ty: Type) -> (i128, i128) {
        let most = mask(ty.bits() - 1) as i128;
        if is_wide(ty) { (!most, most) } else { (self.smin.into(), self.smax.into()) }
    }

    /// How many of a lane's top bits are equal; at least one.
    pub fn sign_bits(self, ty: Type) -> u32 {
        let (least, most) = self.signed_bounds(ty);
        let magnitude = |bound: i128| bound ^ (bound >> 127);
        (magnitude(least) | magnitude(most)).leading_zeros() - (128 - ty.bits())
    }

    /// Whether a lane may have this value.
    pub fn allows(self, ty: Type, lane: u128) -> bool {
        is_wide(ty)
            || self.bits_allow(lane as u64)
                && (self.umin..=self.umax).contains(&(lane as u64))
                && (self.smin..=self.smax).contains(&to_signed(ty, lane as u64))
    }

    fn bits_allow(self, lane: u64) -> bool {
        lane & self.zeros == 0 && !lane & self.ones == 0
    }

    fn single(self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    fn exactly(ty: Type, lane: u64) -> Facts {
        let (zeros, smin) = (!lane & all_ones(ty), to_signed(ty, lane));
        Facts { zeros, ones: lane, umin: lane, umax: lane, smin, smax: smin }
    }

    // The constructors and combinators from here to `normalized` leave their result unnormalized,
    // so that a transfer function pays for normalizing once.

    fn bits(ty: Type, zeros: u64, ones: u64) -> Facts {
        Facts { zeros: zeros & all_ones(ty), ones: ones & all_ones(ty), ..Facts::unknown(ty) }
    }

    fn wrapping(ty: Type, lo: u64, hi: u64) -> Facts {
        let (lo, hi) = (lo & all_ones(ty), hi & all_ones(ty));
        let mut facts = Facts::unknown(ty);
        if lo <= hi {
            (facts.umin, facts.umax) = (lo, hi);
        }
        if to_signed(ty, lo) <= to_signed(ty, hi) {
            (facts.smin, facts.smax) = (to_signed(ty, lo), to_signed(ty, hi));
        }
        facts
    }

    /// The lane is the low bits of an integer between these bounds.
    fn between(ty: Type, (lo, hi): Bounds) -> Facts {
        match hi.checked_sub(lo) {
            Some(span) if (0..=all_ones(ty).into()).contains(&span) => {
                Facts::wrapping(ty, lo as u64, hi as u64)
            }
            _ => Facts::unknown(ty),
        }
    }

    fn and(self, other: Facts) -> Facts {
        Facts {
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
        }
    }

    fn not(self, ty: Type) -> Facts {
        let (umin, umax) = (self.umax ^ all_ones(ty), self.umin ^ all_ones(ty));
        Facts { zeros: self.ones, ones: self.zeros, umin, umax, smin: !self.smax, smax: !self.smin }
    }

    fn unsigned(self) -> Bounds {
        (self.umin.into(), self.umax.into())
    }

    fn signed(self) -> Bounds {
        (self.smin.into(), self.smax.into())
    }

    /// The tightest equivalent facts, unless no value fits.
    fn normalized(self, ty: Type) -> Option<Facts> {
        self.by_sign(ty).into_iter().flatten().reduce(Facts::join)
    }

    fn settled(self, ty: Type) -> Facts {
        self.normalized(ty).unwrap_or(Facts::unknown(ty))
    }

    /// The facts of the values that are not negative and of those that are. Within either half
    /// the signed and unsigned orders agree, so there is only one range to tighten.
    fn by_sign(self, ty: Type) -> [Option<Facts>; 2] {
        let all = all_ones(ty);
        let half = |least: i64, most: i64| {
            if least > most || self.zeros & self.ones != 0 {
                return None;
            }
            let (lo, hi) = (self.umin.max(least as u64 & all), self.umax.min(most as u64 & all));
            let umin = round_up(lo, self.zeros | !all, self.ones)?;
            let umax = round_up(hi ^ all, self.ones | !all, self.zeros)? ^ all;
            let shared = all & !smear(umin ^ umax);
            (umin <= umax).then(|| Facts {
                zeros: self.zeros | shared & !umin,
                ones: self.ones | shared & umin,
                umin,
                umax,
                smin: to_signed(ty, umin),
                smax: to_signed(ty, umax),
            })
        };
        [half(self.smin.max(0), self.smax), half(self.smin, self.smax.min(-1))]
    }
}

/// The least and greatest of some integers, with room for sums that do not wrap.
type Bounds = (i128, i128);

fn is_wide(ty: Type) -> bool {
    ty.bits() > Facts::MAX_BITS
}

fn all_ones(ty: Type) -> u64 {
    low_bits(ty.bits())
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

fn to_signed(ty: Type, lane: u64) -> i64 {
    signed(lane.into(), ty.bits()) as i64
}

/// The highest set bit and all below it.
fn smear(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

/// The least value from `from` up that has the known bits.
fn round_up(from: u64, zeros: u64, ones: u64) -> Option<u64> {
    let wrong = from & zeros | !from & ones;
    if wrong == 0 {
        return Some(from);
    }
    // Some clear bit at or above the highest wrong one must be set; the lowest costs least.
    let settable = !from & !zeros & !(smear(wrong) >> 1);
    let raised = settable & settable.wrapping_neg();
    (raised != 0).then(|| from & !(raised - 1) | raised | ones)
}
