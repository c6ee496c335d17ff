//! The processors that `rules/common/processors.defs` declares, each with its family's code.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::LazyLock;

use super::family::Family;
use crate::diagnostic::{Diagnostic, suggestion};
use crate::machine::rules::{Library, PROCESSORS, RuleFile, RulePath};
use crate::machine::table::{Core, ExtensionSet, Processor};
use crate::machine::{aarch64, amdgpu};

const FAMILIES: [&dyn Family; 2] = [&amdgpu::Amdgpu::Gfx9, &aarch64::AArch64];

/// The declarations in use. If an edited file has mistakes, the built-in one stands in for it, and
/// the mistakes are told when a target is loaded.
static DECLARED: LazyLock<(Vec<Processor>, Vec<Diagnostic>)> = LazyLock::new(|| {
    let built_in = || RuleFile::embedded(PROCESSORS).and_then(|it| declared(it).ok());
    match RuleFile::built_in_file(PROCESSORS).and_then(declared) {
        Ok(processors) => (processors, Vec::new()),
        Err(mistakes) => (built_in().expect("the build script loads this file"), mistakes),
    }
});

/// A processor that satsel can compile for, perhaps narrowed to a core and given extensions.
#[derive(Clone, Copy)]
pub struct Target {
    pub(crate) processor: &'static Processor,
    pub(crate) family: &'static dyn Family,
    pub(super) core: Option<&'static Core>,
    pub(super) extensions: ExtensionSet,
    /// The extensions that were switched off, which no function may bring back.
    pub(super) barred: ExtensionSet,
}

/// The error for a name that is no target's.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the targets are {}{}", Target::names().join(", "), suggestion(.0, Target::names()))]
pub struct UnknownTarget(String);

impl Target {
    /// Every target, in the order of their declarations.
    pub fn all() -> impl Iterator<Item = Target> + Clone {
        DECLARED.0.iter().map(|processor| Target {
            processor,
            family: family(processor).expect("loading has checked it"),
            core: None,
            extensions: 0,
            barred: 0,
        })
    }

    pub(crate) fn names() -> Vec<&'static str> {
        Target::all().map(Target::name).collect()
    }

    /// The name that `--target` takes.
    pub fn name(self) -> &'static str {
        &self.processor.name
    }

    /// What `when` and `unless` test in rule files.
    pub(crate) fn features(self) -> Vec<&'static str> {
        self.processor.features.iter().map(String::as_str).chain(self.extensions()).collect()
    }

    /// The stems of its cost files.
    pub(crate) fn costs(self) -> &'static [String] {
        self.core.map_or(&self.processor.costs, |core| &core.costs)
    }

    /// Targets that agree on this have the same library.
    fn identity(self) -> (&'static str, &'static [String], ExtensionSet) {
        (self.name(), self.costs(), self.extensions)
    }

    /// The rule files that every run for this target reads.
    pub(crate) fn built_in_files(self) -> Result<Vec<RuleFile>, Vec<Diagnostic>> {
        if !DECLARED.1.is_empty() {
            return Err(DECLARED.1.clone());
        }
        let mut files = Vec::new();
        for path in self.processor.rule_paths(self.costs()) {
            match path {
                RulePath::File(path) => files.push(RuleFile::built_in_file(&path)?),
                RulePath::Folder(folder) => files.extend(RuleFile::built_in(&folder)?),
            }
        }
        Ok(files)
    }
}

fn declared(file: RuleFile) -> Result<Vec<Processor>, Vec<Diagnostic>> {
    let library = Library::load(vec![file], &[])?;
    let strays = library.processors.iter().filter(|each| family(each).is_none());
    let blame = |Processor { family, span, .. }: &Processor| {
        let hint = suggestion(family, FAMILIES.map(Family::name));
        library.blame(*span, format!("unknown family `{family}`{hint}"))
    };
    let mistakes: Vec<Diagnostic> = strays.map(blame).collect();
    if mistakes.is_empty() { Ok(library.processors) } else { Err(mistakes) }
}

fn family(processor: &Processor) -> Option<&'static dyn Family> {
    let family = FAMILIES.into_iter().find(|each| each.name() == processor.family)?;
    Some(family.generation(processor).unwrap_or(family))
}

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        Target::all().find(|target| target.name() == name).ok_or_else(|| UnknownTarget(name.into()))
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Target {}

impl Hash for Target {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.extensions().try_for_each(|extension| write!(f, "+{extension}"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
