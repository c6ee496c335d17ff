//! The ways in which a function's code in our build can be worse than plain llc's.

use super::Standing;
use super::assembly::{Measures, frame, settings};
use crate::target::Llc;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Fault {
    #[error("its calling convention does not survive MIR")]
    Convention,
    #[error("its frame code differs")]
    Frame,
    #[error("its metadata differs")]
    Metadata,
    #[error("it is longer")]
    Longer,
    #[error("it is dearer, with loops weighted by depth")]
    Dearer,
    #[error("it uses more scratch")]
    Scratch,
    #[error("it has lower occupancy")]
    Occupancy,
    #[error("its registers would lower its callers' occupancy")]
    CallersOccupancy,
}

impl Fault {
    /// The first way in which the code `new` is worse than `old`.
    pub(super) fn of(llc: &Llc, standing: Standing, old: &str, new: &str) -> Option<Fault> {
        if old == new {
            return None;
        }
        let (before, after) = (Measures::of(old), Measures::of(new));
        let has_fewer_waves = (llc.waves)(new) < (llc.waves)(old);
        let faults = [
            (standing == Standing::Lossy, Fault::Convention),
            (frame(llc, old) != frame(llc, new), Fault::Frame),
            (!settings(old).eq(settings(new)), Fault::Metadata),
            (after.instructions > before.instructions, Fault::Longer),
            (after.weighted > before.weighted, Fault::Dearer),
            (after.scratch > before.scratch, Fault::Scratch),
            (after.occupancy < before.occupancy, Fault::Occupancy),
            (before.occupancy.is_none() && has_fewer_waves, Fault::CallersOccupancy),
        ];
        faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
    }

    /// Whether the code would do if it took fewer registers.
    pub fn lacks_registers(self) -> bool {
        matches!(self, Fault::Scratch | Fault::Occupancy | Fault::CallersOccupancy)
    }
}
