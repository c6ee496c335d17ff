//! How much of each function is rewritten. That narrows each time that it comes out worse.

use rustc_hash::FxHashMap;

use super::regression::Regression;
use super::rewrite::Caution;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RewriteScope {
    pub has_ir: bool,
    pub mir: Option<Caution>,
}

/// Of the functions of one module.
pub struct RewriteScopes<'a> {
    /// The only functions to rewrite, unless there are none.
    wanted: &'a [String],
    narrowed: FxHashMap<String, (RewriteScope, Regression)>,
}

impl RewriteScope {
    pub const NOTHING: RewriteScope = RewriteScope { has_ir: false, mir: None };
    const ALL: RewriteScope = RewriteScope { has_ir: true, mir: Some(Caution::Measured) };

    /// What is worth another run of llc, after this one came out worse.
    pub fn after(self, regression: Regression) -> RewriteScope {
        use {Caution::*, Regression::*};
        let (has_ir, mir) = match (regression, self.has_ir, self.mir) {
            (Occupancy, has_ir, Some(Measured)) => (has_ir, Quick),
            (Occupancy | CallersOccupancy | Scratch, has_ir, Some(Measured | Quick)) => {
                (has_ir, Estimated)
            }
            (Stall, has_ir, Some(Measured | Quick | Estimated))
            | (Occupancy, has_ir @ false, Some(Estimated)) => (has_ir, Strict),
            (Stall, true, Some(Strict)) => return RewriteScope { has_ir: true, mir: None },
            (Stall, true, None) => (false, Strict),
            (Longer | Dearer | HotCode | SlightlyDearer | Slower, true, _) => (false, Measured),
            (Longer | Dearer | HotCode | Slower, false, Some(Measured | Quick)) => (false, Strict),
            (Occupancy | CallersOccupancy | Scratch, true, _) => (false, Estimated),
            _ => return RewriteScope::NOTHING,
        };
        RewriteScope { has_ir, mir: Some(mir) }
    }
}

impl<'a> RewriteScopes<'a> {
    pub fn new(wanted: &'a [String]) -> Self {
        RewriteScopes { wanted, narrowed: FxHashMap::default() }
    }

    pub fn of(&self, name: &str) -> RewriteScope {
        match self.narrowed.get(name) {
            Some(&(scope, _)) => scope,
            None if is_wanted(self.wanted, name) => RewriteScope::ALL,
            None => RewriteScope::NOTHING,
        }
    }

    pub fn narrow(&mut self, name: String, scope: RewriteScope, why: Regression) {
        log::debug!("`{name}` is left with {scope:?}, since {why}");
        self.narrowed.insert(name, (scope, why));
    }

    /// Why a function's scope was last narrowed.
    pub fn regression(&self, name: &str) -> Option<Regression> {
        self.narrowed.get(name).map(|it| it.1)
    }
}

/// An empty `wanted` means every function.
pub fn is_wanted(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|each| each == name)
}
