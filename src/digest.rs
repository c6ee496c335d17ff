//! Hashes that are stored, and so must be the same in every run.

use std::fmt;
use std::hash::Hash;
use std::sync::LazyLock;

use rustc_stable_hash::{FromStableHash, SipHasher128Hash, StableSipHasher128};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(pub u128);

impl Digest {
    pub fn of(thing: impl Hash) -> Digest {
        let mut hasher = StableSipHasher128::new();
        thing.hash(&mut hasher);
        hasher.finish()
    }

    /// Stands for the running program, so that nothing stored by another build is believed. A
    /// program that cannot read itself is taken for a new one in each run.
    pub fn of_build() -> Digest {
        static BUILD: LazyLock<Digest> = LazyLock::new(|| {
            let program = std::env::current_exe().and_then(std::fs::read);
            program.map_or_else(|_| Digest(fastrand::u128(..)), Digest::of)
        });
        *BUILD
    }
}

impl FromStableHash for Digest {
    type Hash = SipHasher128Hash;

    fn from(SipHasher128Hash([low, high]): SipHasher128Hash) -> Digest {
        Digest((high as u128) << 64 | low as u128)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}
