//! The optimizer: a target's rules and table, loaded, checked and indexed.

use std::sync::Arc;

use super::options::{Level, Options};
use super::passes::Passes;
use super::rule_list::{self, ListedRule};
use super::vet;
use crate::diagnostic::Diagnostic;
use crate::machine::target::{Machine, Target};
use crate::optimize::egraph::RuleId;

/// A target's rules and table, ready to optimize any number of functions on any number of threads.
pub struct Optimizer {
    options: Options,
    /// One for each level that is tried, lowest first. `-O3` also tries `-O2`.
    levels: Vec<Passes>,
    warnings: Vec<Diagnostic>,
}

impl Optimizer {
    /// Loads the built-in rules and those in [`Options::files`], and tries to prove the latter.
    ///
    /// # Errors
    ///
    /// Every mistake in those files, every rule in them that is refuted, or every name in
    /// [`Options::disabled`] and [`Options::only`] that no target knows.
    ///
    /// # Examples
    ///
    /// ```
    /// use satsel::{Optimizer, Options, RuleFile};
    ///
    /// let mut options = Options::default();
    /// options.files.push(RuleFile::new("mine.rules", "(rule wrong (or ?x ?y) => (add ?x ?y))"));
    /// let mistakes = Optimizer::new("aarch64".parse()?, options).err().unwrap();
    /// assert!(mistakes[0].to_string().starts_with("mine.rules:1: `wrong` is refuted"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(target: Target, options: Options) -> Result<Optimizer, Vec<Diagnostic>> {
        let machine = target.load(&options.files)?;
        log::debug!("{target} has {} rules", machine.library.rules.len());
        Optimizer::vetted(machine, options)
    }

    /// [`Optimizer::new`] for a machine that is loaded.
    pub(crate) fn vetted(machine: Machine, options: Options) -> Result<Optimizer, Vec<Diagnostic>> {
        vet::switches(&machine.library, &options)?;
        let warnings =
            if options.files.is_empty() { vec![] } else { vet::rules(&machine.library)? };
        Ok(Optimizer { warnings, ..Optimizer::for_machine(machine, options) })
    }

    /// The rules of [`Options::files`] that are neither proved nor refuted. They stay in use.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// [`Optimizer::new`] without its checks, for rules and switches that have passed them.
    pub(crate) fn for_machine(machine: impl Into<Arc<Machine>>, options: Options) -> Optimizer {
        let own = Passes::new(machine.into(), &options);
        let baseline = (own.level == Level::Search).then(|| own.at(Level::Default, &options));
        let levels = baseline.into_iter().chain([own]).collect();
        Optimizer { options, levels, warnings: Vec::new() }
    }

    /// The same, with one more rule, searcher, group or instruction switched off.
    pub(crate) fn without(&self, name: &str) -> Optimizer {
        let mut options = self.options.clone();
        options.disabled.push(name.to_owned());
        self.with(options)
    }

    /// The same rules and table, under other options.
    pub(crate) fn with(&self, options: Options) -> Optimizer {
        Optimizer::for_machine(Arc::clone(&self.levels[0].machine), options)
    }

    /// The same at the quick level, which shares the table's index.
    pub(crate) fn quick(&self) -> Optimizer {
        let options = Options { level: Level::Quick, ..self.options.clone() };
        let levels = vec![self.levels[0].at(Level::Quick, &options)];
        Optimizer { options, levels, warnings: Vec::new() }
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.levels[0].machine
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    pub(super) fn levels(&self) -> &[Passes] {
        &self.levels
    }

    /// The passes of the level that was asked for.
    pub(crate) fn passes(&self) -> &Passes {
        self.passes_at(self.options.level)
    }

    /// The passes of a plan's level.
    pub(crate) fn passes_at(&self, level: Level) -> &Passes {
        self.levels.iter().find(|each| each.level == level).expect("plans use these levels")
    }

    /// Every rule and searcher, in use or not.
    pub(crate) fn rules(&self) -> impl Iterator<Item = ListedRule<'_>> {
        rule_list::all(&self.machine().library)
    }

    pub(crate) fn rule(&self, id: RuleId) -> ListedRule<'_> {
        rule_list::get(&self.machine().library, id)
    }
}
