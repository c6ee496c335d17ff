//! Which target a dump is for, and which of its modules are for that target.

use super::processors::Target;
use super::subtarget::UnknownSubtarget;
use crate::read::{Dump, Module, Subtarget, TargetHint};

/// Why a dump gives nothing to work on.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error(transparent)]
    Unreadable(#[from] crate::diagnostic::Diagnostic),
    #[error(transparent)]
    Subtarget(#[from] UnknownSubtarget),
    #[error("{file} names no target; {}", advice())]
    NoTarget { file: String },
    #[error("{file} names only `{named}`; {}", advice())]
    OtherTarget { file: String, named: String },
    #[error("{file} has modules for {} and for {}; {}", .targets[0], .targets[1], advice())]
    TwoTargets { file: String, targets: [Target; 2] },
    #[error("{file} is for {target}, but its function `{function}` is not; {}", advice())]
    MixedFunctions { file: String, target: Target, function: String },
    #[error("{file} bundles nothing for {target}, only {}", .bundles.join(" and "))]
    NotBundled { file: String, target: Target, bundles: Vec<String> },
}

/// Why one function of a usable dump has no target.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Untargeted {
    #[error("it names no processor; {}", advice())]
    NoProcessor,
    #[error("it is for `{0}`; {advice}", advice = advice())]
    OtherProcessor(String),
}

fn advice() -> String {
    format!("choose one with `--target {}`", Target::names().join("|"))
}

impl Target {
    /// The `wanted` target, or else the one that `dump` names. Of an offload bundle, only that
    /// target's modules are left in the dump.
    pub(crate) fn choose(wanted: Option<Target>, dump: &mut Dump) -> Result<Target, Unusable> {
        let file = dump.file.to_owned();
        let bundles: Vec<String> = dump.modules().filter_map(|it| it.bundle.clone()).collect();
        if bundles.is_empty() {
            dump.validate()?;
        }
        let target = wanted.map_or_else(|| Target::named_by(dump), Ok)?;
        if !bundles.is_empty() {
            let is_ours = |hint| from_hint(&hint) == Some(target.plain());
            dump.retain_modules(|it, hint| it.bundle.is_none() || is_ours(hint));
            if dump.modules().next().is_none() {
                return Err(Unusable::NotBundled { file, target, bundles });
            }
            dump.validate()?;
        }
        Ok(target)
    }

    /// The target of each function, in a dump for which this one was chosen. Unless it was asked
    /// for, each has the processor that it names. A function of another family has none, since its
    /// assembly could not stand in the same file.
    pub(crate) fn of_functions(
        self,
        dump: &Dump,
        is_asked_for: bool,
    ) -> Vec<Result<Target, Untargeted>> {
        let named = |hint: TargetHint| {
            let target = from_hint(&hint).filter(|it| it.processor.family == self.processor.family);
            let target = target.map(|it| if it == self.plain() { self } else { it });
            target.ok_or(hint.cpu.map_or(Untargeted::NoProcessor, Untargeted::OtherProcessor))
        };
        let own = |(position, own): (usize, Subtarget)| {
            let hint = || dump.hint_at(position, own.cpu.clone());
            Ok(if is_asked_for { self } else { named(hint())? }.for_function(&own))
        };
        dump.subtargets().into_iter().enumerate().map(own).collect()
    }

    fn named_by(dump: &Dump) -> Result<Target, Unusable> {
        let file = dump.file.to_owned();
        // A bundle is made for its device, whatever the host is.
        let is_host = |id: &String| id.starts_with("host-");
        let modules = dump.modules().filter(|module| !module.bundle.as_ref().is_some_and(is_host));
        // A function for an unknown processor does not spoil the others.
        let known_hint = |module: &Module| {
            let mut hints =
                module.globals.processors().map(|cpu| dump.hint_with(module, Some(cpu)));
            hints.find(|hint| from_hint(hint).is_some()).unwrap_or_else(|| dump.hint(module))
        };
        let hints: Vec<TargetHint> = modules.map(known_hint).collect();
        let mut targets = hints.iter().filter_map(from_hint);
        let Some(first) = targets.next() else {
            return Err(match hints.into_iter().find_map(|hint| hint.cpu.or(hint.triple)) {
                Some(named) => Unusable::OtherTarget { file, named },
                None => Unusable::NoTarget { file },
            });
        };
        match targets.find(|&other| other != first) {
            Some(other) => Err(Unusable::TwoTargets { file, targets: [first, other] }),
            None => Ok(first),
        }
    }
}

fn from_hint(TargetHint { triple, cpu }: &TargetHint) -> Option<Target> {
    let architecture = triple.as_deref().and_then(|triple| triple.split('-').next());
    let is_implied = |target: &Target| {
        target.processor.architectures.iter().any(|each| Some(&**each) == architecture)
    };
    cpu.as_deref().and_then(|cpu| cpu.parse().ok()).or_else(|| Target::all().find(is_implied))
}
