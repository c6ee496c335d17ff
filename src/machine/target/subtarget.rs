//! Narrows a processor to one of its cores, and to the extensions that a function may use.

use std::sync::{Arc, LazyLock};

use super::machine::Machine;
use super::processors::Target;
use crate::diagnostic::suggestion;
use crate::machine::table::{Category, ExtensionSet, IsaExtension};
use crate::memo::Memo;
use crate::read::Subtarget;

/// Why a core or a feature cannot be had.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnknownSubtarget {
    /// The processor has no core of this name.
    #[error("{0} has no core `{1}`{hint}", hint = or_list(suggestion(.1, .0.core_names())))]
    Core(Target, String),
    /// The processor has no feature of this name that may be switched.
    #[error("{0} has no feature `{1}`{hint}", hint = or_list(suggestion(.1, .0.extension_names())))]
    Feature(Target, String),
}

fn or_list(hint: String) -> String {
    if hint.is_empty() { "; `satsel targets` lists them".to_owned() } else { hint }
}

impl Target {
    /// The same processor with the costs and the extensions of the core that LLVM calls `name`.
    ///
    /// # Errors
    ///
    /// If it has no such core.
    ///
    /// # Examples
    ///
    /// ```
    /// let target: satsel::Target = "aarch64".parse()?;
    /// let graviton = target.with_cpu("neoverse-n1")?.with_features("+sha3,-fullfp16")?;
    /// assert!(graviton.extensions().eq(["sha3", "dotprod", "rdm"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_cpu(self, name: &str) -> Result<Target, UnknownSubtarget> {
        self.on_core(name).ok_or_else(|| UnknownSubtarget::Core(self, name.to_owned()))
    }

    /// The same with some features switched on or off, in order, as in `+sha3,-dotprod`. A name
    /// without a sign is switched on.
    ///
    /// # Errors
    ///
    /// If one is not the processor's, or forbids more than an extension's instructions.
    pub fn with_features(self, features: &str) -> Result<Target, UnknownSubtarget> {
        // Each file of a batch asks, and loading takes longer than most files do.
        static LOADED: LazyLock<Memo<Target, Option<Arc<Machine>>>> = LazyLock::new(Memo::default);
        let load = || self.plain().load(&[]).ok().filter(|_| self.extension_names().count() > 0);
        let machine = LOADED.get(self.plain(), || load().map(Arc::new));
        let switch = |target: Target, feature: String| {
            if !machine.as_ref().is_some_and(|it| it.table().known.has(Category::Feature, &feature))
            {
                return Err(UnknownSubtarget::Feature(self, feature[1..].to_owned()));
            }
            let (added, removed) = self.effect_of(&feature);
            let barred = target.barred & !added | removed;
            Ok(Target { barred, ..target.switched(&feature) })
        };
        signed_features(features).try_fold(self, switch)
    }

    /// The extensions whose instructions it may use.
    pub fn extensions(self) -> impl Iterator<Item = &'static str> {
        let is_on = move |it: &(_, usize)| self.extensions >> it.1 & 1 == 1;
        self.processor.extensions.iter().zip(0..).filter(is_on).map(|it| it.0.name.as_str())
    }

    /// The processor alone.
    pub(crate) fn plain(self) -> Target {
        Target { core: None, extensions: 0, barred: 0, ..self }
    }

    /// With all the instructions and rules that the processor may have.
    pub(crate) fn with_every_extension(self) -> Target {
        Target { extensions: self.with_instructions(), barred: 0, ..self }
    }

    /// The target of one function. Its own core counts unless one was chosen, and its own features
    /// unless they were switched off. A name that is not known adds nothing.
    pub(crate) fn for_function(self, own: &Subtarget) -> Target {
        let cpu = own.cpu.as_deref().filter(|_| self.core.is_none());
        let on_core = cpu.and_then(|cpu| self.on_core(cpu)).unwrap_or(self);
        let target = own.features.split(',').fold(on_core, Target::switched);
        Target { extensions: target.extensions & !self.barred, ..target }
    }

    pub(crate) fn core_names(self) -> impl Iterator<Item = &'static str> {
        self.processor.cores.iter().flat_map(|core| &core.names).map(String::as_str)
    }

    fn extension_names(self) -> impl Iterator<Item = &'static str> {
        self.processor.extensions.iter().map(|it| it.name.as_str())
    }

    fn on_core(self, name: &str) -> Option<Target> {
        let core = self.processor.cores.iter().find(|it| it.names.iter().any(|it| it == name))?;
        let own = core.extensions & self.with_instructions() & !self.barred;
        Some(Target { core: Some(core), extensions: self.extensions | own, ..self })
    }

    fn switched(self, feature: &str) -> Target {
        let (added, removed) = self.effect_of(feature);
        Target { extensions: self.extensions & !removed | added, ..self }
    }

    /// What a signed feature adds, and what it removes. As in LLVM, an extension brings all that it
    /// implies, and takes with it all that imply it.
    fn effect_of(self, feature: &str) -> (ExtensionSet, ExtensionSet) {
        let (all, (sign, name)) =
            (&self.processor.extensions, feature.split_at_checked(1).unwrap_or_default());
        let Some(index) = all.iter().position(|it| it.name == name) else { return (0, 0) };
        match sign {
            "+" => (all[index].implied & self.with_instructions(), 0),
            _ => (0, self.those(|it| it.implied >> index & 1 == 1)),
        }
    }

    fn with_instructions(self) -> ExtensionSet {
        self.those(|it| it.directive.is_some())
    }

    fn those(self, is_wanted: impl Fn(&IsaExtension) -> bool) -> ExtensionSet {
        let all = self.processor.extensions.iter().zip(0..);
        all.filter(|it| is_wanted(it.0)).fold(0, |set, (_, index)| set | 1 << index)
    }
}

/// The items of a list of features, each with its sign.
pub fn signed_features(list: &str) -> impl Iterator<Item = String> {
    let signed = |it: &str| if it.starts_with(['+', '-']) { it.into() } else { format!("+{it}") };
    list.split(',').map(str::trim).filter(|it| !it.is_empty()).map(signed)
}
