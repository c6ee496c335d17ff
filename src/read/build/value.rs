//! Scalars and vectors of any length, as the readers hold them.

use std::ops::Range;

use crate::ir::Type;

/// The longest vector that is read. Operations on longer ones are boundaries.
const MAX_LANES: u32 = 256;

/// Like a [`Type`], without the limit on its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WideType {
    pub bits: u32,
    pub lanes: u32,
}

impl WideType {
    pub fn new(bits: u32, lanes: u32) -> Option<WideType> {
        let fits = (1..=Type::MAX_SIZE).contains(&bits) && (1..=MAX_LANES).contains(&lanes);
        fits.then_some(WideType { bits, lanes })
    }

    pub fn size(self) -> u32 {
        self.bits * self.lanes
    }

    /// The lanes of every piece but the last: all of them, or else a power of two.
    pub(super) fn piece_lanes(self) -> u32 {
        match self.size() {
            ..=Type::MAX_SIZE => self.lanes,
            _ => 1 << (Type::MAX_SIZE / self.bits).ilog2(),
        }
    }

    pub(super) fn pieces(self) -> impl Iterator<Item = Type> {
        let step = self.piece_lanes();
        (0..self.lanes).step_by(step as usize).map(move |start| {
            Type::new(self.bits, step.min(self.lanes - start)).expect("a piece fits a node")
        })
    }
}

impl From<Type> for WideType {
    fn from(ty: Type) -> WideType {
        WideType { bits: ty.bits(), lanes: ty.lanes() }
    }
}

/// A scalar or a vector in a [`Builder`](super::Builder). A vector of one lane is a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    pub ty: WideType,
    pub(super) first: usize,
}

impl Wide {
    pub(super) fn span(self) -> Range<usize> {
        self.first..self.first + self.ty.lanes.div_ceil(self.ty.piece_lanes()) as usize
    }
}
