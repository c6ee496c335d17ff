//! The virtual registers of one program.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::asm::Register;
use crate::machine::table::{BankId, Holds, Table};

/// One virtual register. A [`Register`] names one or two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(u32);
entity_impl!(VReg, "v");

impl VReg {
    /// The virtual registers that `register` names, lowest first.
    pub fn all(register: &Register) -> impl Iterator<Item = VReg> {
        register.numbers().iter().copied().map(VReg::from_u32)
    }

    pub fn first(register: Register) -> VReg {
        VReg::from_u32(register.first())
    }
}

/// Hands out virtual registers, and remembers the condition of each that is in a bank of flags.
#[derive(Clone, Debug, Default)]
pub struct VirtualRegisters {
    count: u32,
    /// Flags that are not listed are their bank's first condition.
    conditions: FxHashMap<VReg, u16>,
}

impl VirtualRegisters {
    /// One new register, or a pair.
    pub fn fresh(&mut self, bank: BankId, units: usize) -> Register {
        let register = Register::new(bank, self.count, units);
        self.count += units as u32;
        register
    }

    /// New registers for the results of an entry.
    pub fn fresh_results(&mut self, table: &Table, entry: usize) -> SmallVec<[Register; 2]> {
        let fresh = table.entries[entry].results.iter().map(|result| {
            let bank = table.bank(result.place.bank);
            let register = self.fresh(result.place.bank, bank.units(result.ty));
            if let (Holds::Flags, Some(condition)) = (bank.holds, result.place.pinned) {
                self.conditions.insert(VReg::first(register), condition);
            }
            register
        });
        fresh.collect()
    }

    /// The physical condition for flags, which are never allocated. Other registers stay virtual.
    pub fn with_physical_flags(&self, table: &Table, register: Register) -> Register {
        let condition = |number| self.conditions.get(&VReg::from_u32(number)).copied();
        match table.bank(register.bank).holds {
            Holds::Flags => register.map(|number| condition(number).unwrap_or(0).into()),
            _ => register,
        }
    }

    /// A table with `value` for each register.
    pub fn table<T: Clone>(&self, value: T) -> PrimaryMap<VReg, T> {
        vec![value; self.count as usize].into()
    }
}
