//! The boundaries of a block that become instructions of its regions.

use super::memory::transfers;
use crate::ir::{Boundary, BoundaryKind, Function, MemoryOrder, Type, Value};
use crate::machine::table::{BankId, Holds};
use crate::machine::target::Machine;

/// A boundary that one instruction of the table may do.
#[derive(Clone, Copy, Debug)]
pub enum PinnedBoundary {
    Load {
        value: Value,
        address: Value,
        bank: BankId,
    },
    Store {
        value: Value,
        address: Value,
        bank: BankId,
    },
    /// Goes to the first block if `condition` is `when`, and else to the second.
    Branch {
        condition: Value,
        when: bool,
        to: [usize; 2],
        bank: BankId,
    },
}

impl PinnedBoundary {
    /// `next` is the block that follows the boundary's own.
    pub fn of(
        machine: &Machine,
        function: &Function,
        boundary: &Boundary,
        next: usize,
    ) -> Option<Self> {
        let (table, dag) = (machine.table(), &function.dag);
        match &boundary.kind {
            BoundaryKind::Load(access) | BoundaryKind::Store(access) => {
                let (&[value], MemoryOrder::Plain) = (&access.pieces[..], access.order) else {
                    return None;
                };
                let (address, bank) =
                    (access.address, table.memory_bank(access.address_space, access.order)?);
                (transfers(machine, dag[value].ty).len() == 1).then_some(match boundary.kind {
                    BoundaryKind::Load(_) => PinnedBoundary::Load { value, address, bank },
                    _ => PinnedBoundary::Store { value, address, bank },
                })
            }
            &BoundaryKind::Switch { selector: condition, ref cases, otherwise } => {
                let (&[(1, taken)], Type::BOOL) = (&cases[..], dag[condition].ty) else {
                    return None;
                };
                let to = if taken == next { [otherwise, taken] } else { [taken, otherwise] };
                let bank = table.bank_holding(Holds::Branches)?;
                Some(PinnedBoundary::Branch { condition, when: taken != next, to, bank })
            }
            _ => None,
        }
    }
}
