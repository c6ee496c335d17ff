//! The processors, and what joins each to its rules, its table and the code of its family.

mod admit;
mod backend;
mod choose;
mod convention;
mod declined;
mod family;
mod files;
mod machine;
mod mnemonics;
mod processors;
mod special;
mod subtarget;
mod symbol;
#[cfg(test)]
pub mod tests;

pub use backend::{Backend, LaneMove, Occupancy, RegisterCounts};
pub use choose::{Untargeted, Unusable};
pub use convention::{ArgumentLocation, Callee, Layout};
pub use declined::Declined;
pub use family::Family;
pub use machine::Machine;
pub use processors::{Target, UnknownTarget};
pub use special::{AddressPart, Arrival, SigningKey, Special};
pub use subtarget::{UnknownSubtarget, signed_features};
