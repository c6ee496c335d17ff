//! Builds a module again, with narrower scopes, until no function is worse than plain llc's.

use rustc_hash::{FxHashMap, FxHashSet};

use super::assembly;
use super::fallback::ModuleFallback;
use super::llc::FileType;
use super::metrics::CodeMetrics;
use super::regression::Regression;
use super::route::{Build, Route};
use super::scope::{RewriteScope, RewriteScopes};
use crate::machine::target::Machine;

/// How often llc may run with changes before the module is left as it was.
const MAX_BUILDS: usize = 8;
/// After so many builds, a function that is still worse loses all its changes.
const MAX_PATIENT_BUILDS: usize = 5;
/// A function of fewer weighted instructions is not worth a second try, which may cost a build.
const LEAST_RETRIED_WEIGHT: u64 = 200;

/// llc's own code, which a build must not fall behind.
pub struct Baseline<'a> {
    pub machine: &'a Machine,
    pub functions: FxHashMap<&'a str, &'a str>,
    /// Whether changes reach llc as MIR text.
    pub is_text: bool,
    /// Whether a function must gain, and not only keep level.
    pub wants_gain: bool,
}

impl Baseline<'_> {
    /// The first build that stands, from `build` on. `scopes` become those that it was made with.
    pub fn settle(
        &self,
        route: &mut dyn Route,
        scopes: &mut RewriteScopes,
        mut build: Build,
    ) -> Result<Build, ModuleFallback> {
        for count in 1..MAX_BUILDS {
            let culprits = self.culprits(&build);
            if culprits.is_empty() {
                return Ok(build);
            }
            for (name, regression) in culprits {
                let weight = |code| CodeMetrics::of(self.machine, code).weighted;
                let is_retried = count <= MAX_PATIENT_BUILDS
                    && self.functions.get(name).copied().map(weight) >= Some(LEAST_RETRIED_WEIGHT);
                let has_ir = !build.edits[name].ir_changes.is_empty();
                let scope = match is_retried {
                    true => RewriteScope { has_ir, ..scopes.of(name) }.after(regression),
                    false => RewriteScope::NOTHING,
                };
                scopes.narrow(name.to_owned(), scope, regression);
            }
            build = route.run(scopes, FileType::Assembly).map_err(ModuleFallback::Rejected)?;
        }
        let is_settled = self.culprits(&build).is_empty();
        is_settled.then_some(build).ok_or(ModuleFallback::Unsettled { builds: MAX_BUILDS })
    }

    /// The changed functions that got worse, or that made a caller worse. Slight losses alone are
    /// not worth another run of llc, if the module gains as a whole.
    fn culprits<'b>(&self, build: &'b Build) -> FxHashMap<&'b str, Regression> {
        let (text, mut culprits, mut total) = (build.code.text(), FxHashMap::default(), 0);
        let unmeasured = build.changed().filter(|name| !self.functions.contains_key(name));
        culprits.extend(unmeasured.map(|name| (name, Regression::Unmeasured)));
        for (name, code) in assembly::functions(&text) {
            let Some(&reference) = self.functions.get(name) else { continue };
            let own = build.edits.get_key_value(name).filter(|it| it.1.has_changes());
            if own.is_none() && reference == code {
                continue;
            }
            let (regression, gain) =
                Regression::between(self.machine, self.is_text, [reference, code]);
            total += gain;
            match (regression, own) {
                (None, _) | (Some(Regression::NoGain), None) => {}
                (Some(Regression::NoGain), _) if !self.wants_gain => {}
                (Some(regression), Some((name, _))) => _ = culprits.insert(name, regression),
                // llc allocates a caller's registers around those that its callees use.
                (Some(_), None) => {
                    let callees = callees(&self.functions, name);
                    let is_any = build.changed().all(|it| !callees.contains(it));
                    for callee in build.changed().filter(|it| is_any || callees.contains(it)) {
                        culprits.entry(callee).or_insert(Regression::Caller);
                    }
                }
            }
        }
        let is_slight = culprits.values().all(|&it| it == Regression::SlightlyDearer);
        if is_slight && total > 0 && !self.wants_gain { FxHashMap::default() } else { culprits }
    }
}

/// The functions that `caller` names, and those that they name in turn.
fn callees<'a>(functions: &FxHashMap<&'a str, &'a str>, caller: &str) -> FxHashSet<&'a str> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![functions[caller]]);
    while let Some(code) = pending.pop() {
        for (&name, &code) in assembly::symbols(code).filter_map(|it| functions.get_key_value(it)) {
            pending.extend(found.insert(name).then_some(code));
        }
    }
    found
}
