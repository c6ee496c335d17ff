//! Register banks: the kinds of place in which a value can be held.

use serde::{Deserialize, Serialize};

use crate::ir::Type;

/// An index into the table's banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BankId(pub u8);

/// A kind of place in which a value can be held.
#[derive(Debug, Serialize, Deserialize)]
pub struct Bank {
    pub name: String,
    pub file: usize,
    pub holds: Holds,
    /// Whether it holds only values that all threads share.
    pub is_uniform: bool,
    /// Whether it is where floats and vectors go, in a processor that has another for integers.
    pub is_for_floats: bool,
    /// Whether writing part of a register clears the rest.
    pub clears_upper_bits: bool,
    /// Whether a pair of registers must start at an even one.
    pub aligns_pairs: bool,
    /// In a bank of masks, how many threads a mask has bits for, and how many registers it takes.
    pub mask_bits: u32,
    pub mask_units: usize,
    /// A weight added for each read that may have to wait, as a guess at the wait states.
    pub surcharge: u32,
    /// The registers that have names of their own, with their numbers.
    pub named: Vec<(String, u16)>,
    /// The registers that may be used without saving them, best first.
    pub scratch: Vec<u16>,
    /// Prefixes of the MIR register classes and physical registers that stand for this bank.
    pub classes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holds {
    /// Values of up to `widest` bits, in one register of `unit` bits or a pair. Scalars
    /// are padded to at least `scalar` bits, and the lanes of a vector until it has `vector` bits.
    Data { unit: u32, widest: u32, scalar: u32, vector: Option<u32> },
    /// One condition for each thread.
    Masks,
    /// Conditions that are all written at once. Each named register is one condition.
    Flags,
    /// The bytes at an instruction's address in one address space. A load reads a register of such
    /// a bank, and a store writes one. Register 1 is the bytes that follow those of register 0.
    Memory { address_space: u32, is_ordered: bool },
    /// Whether a branch is taken. The register's number is that of the label that it goes to.
    Branches,
}

impl Bank {
    /// Whether an instruction that reads or writes it keeps its place.
    pub fn is_pinned(&self) -> bool {
        matches!(self.holds, Holds::Memory { .. } | Holds::Branches)
    }

    pub fn is_memory(&self) -> bool {
        matches!(self.holds, Holds::Memory { .. })
    }

    /// Whether the register allocator chooses its registers.
    pub fn is_allocated(&self) -> bool {
        matches!(self.holds, Holds::Data { .. } | Holds::Masks)
    }

    /// The shape in which a value of type `ty` is held, if it can be. The value is in the low
    /// bits of each lane, and the other bits are garbage.
    pub fn container(&self, ty: Type) -> Option<Type> {
        if let Holds::Memory { .. } = self.holds {
            return (ty.bits() >= 8 && ty.size().is_power_of_two()).then_some(ty);
        }
        let Holds::Data { widest, scalar, vector, .. } = self.holds else {
            return (ty == Type::BOOL).then_some(ty);
        };
        let least = if ty.is_vector() { (vector? / ty.lanes()).max(8) } else { scalar };
        let container = ty.with_bits(ty.bits().next_power_of_two().max(least))?;
        (container.size() <= widest && ty.lanes().is_power_of_two()).then_some(container)
    }

    /// How many registers a value of type `ty` takes.
    pub fn units(&self, ty: Type) -> usize {
        match self.holds {
            Holds::Data { unit, .. } => {
                self.container(ty).unwrap_or(ty).size().div_ceil(unit) as usize
            }
            Holds::Masks => self.mask_units,
            Holds::Flags | Holds::Memory { .. } | Holds::Branches => 1,
        }
    }

    /// Whether a value that takes `units` registers may start at the register `first`.
    pub fn may_start(&self, first: u32, units: usize) -> bool {
        !self.aligns_pairs || first.is_multiple_of(units as u32)
    }

    /// Whether a value of type `ty` is held with no gaps between its lanes.
    pub fn is_dense(&self, ty: Type) -> bool {
        let is_data = matches!(self.holds, Holds::Data { .. });
        is_data && self.container(ty).is_some_and(|each| !ty.is_vector() || each == ty)
    }
}

/// A bank, and perhaps one register of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub bank: BankId,
    pub pinned: Option<u16>,
}
