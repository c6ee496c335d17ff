//! Follows flags from the instruction that sets them to those in its block that read them.
//!
//! Flags of one condition are a value like any other, which a boundary may use. Flags of several
//! are no value, so whatever sets them for a boundary must be a boundary too.

use super::Reader;
use crate::read::build::Members;

/// A register of flags, and what is known of it at some point of a block.
pub struct Flags<'a> {
    pub register: &'a str,
    pub origin: Origin,
}

pub enum Origin {
    /// Pure instructions set these `conditions`. Each reads the flags of the one before, and the
    /// first is at this offset in the text.
    Computed { conditions: Members, first_setter: usize },
    /// The boundary at this position in the block set them, or was the last to read them.
    Boundary(usize),
}

impl Reader<'_> {
    /// The conditions in a register of flags, and the first instruction that they depend on.
    pub(super) fn conditions(&self, register: &str) -> Option<(&Members, usize)> {
        match &self.flags.as_ref().filter(|flags| flags.register == register)?.origin {
            Origin::Computed { conditions, first_setter } => Some((conditions, *first_setter)),
            Origin::Boundary(_) => None,
        }
    }

    /// Records that `boundary` reads a physical `register`, if that is the flags.
    pub(super) fn hand_over_flags(&mut self, boundary: (usize, usize), register: &str) {
        let Some(flags) = self.flags.as_mut().filter(|it| it.register == register) else { return };
        match &mut flags.origin {
            Origin::Computed { conditions, first_setter } => match conditions[..] {
                [only] => self.builder.add_use(boundary, only, Some(register), false),
                _ => drop(self.kept_setters.insert(*first_setter)),
            },
            Origin::Boundary(since) => {
                let (block, position) = boundary;
                let boundaries = &mut self.builder.function.blocks[block].boundaries;
                for later in &mut boundaries[std::mem::replace(since, position) + 1..] {
                    later.follows_closely = true;
                }
            }
        }
    }
}
