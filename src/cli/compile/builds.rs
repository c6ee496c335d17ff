//! The builds of a module's rewritten MIR, and the best code for each function among them.
//!
//! llc's scheduler and register allocator react to small changes in ways that no cost foresees, so
//! the MIR is finished in several of llc's own ways. Each build is held against the best so far,
//! which starts as plain llc's.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::llc::Llc;
use super::pipeline::Scope;
use super::rewritten::Rewritten;
use crate::merge::{self, Fault, Standing};
use crate::read;
use crate::splice::{Change, Splicer};
use crate::target::{self, Variant};

/// How often changes may be taken back and the module built again.
const MAX_RETREATS: u32 = 2;

/// A module's assembly, with what is known of each function by its name.
#[derive(Default)]
pub struct Best {
    pub assembly: String,
    /// For the functions whose code is not plain llc's.
    pub recipes: FxHashMap<String, Recipe>,
    /// Why a function's changes were first refused.
    pub fallbacks: FxHashMap<String, String>,
    pub notes: FxHashMap<String, Vec<String>>,
    pub warnings: Vec<String>,
}

/// How a function's code was made.
#[derive(Default)]
pub struct Recipe {
    pub changes: Vec<Change>,
    pub arguments: Vec<&'static str>,
}

/// The best code for `module`, of which `plain` is llc's assembly and `mir` the selected MIR.
pub fn best(
    splicer: &Splicer,
    scope: &Scope,
    llc: &Llc,
    module: &str,
    plain: &str,
    mir: &str,
) -> Best {
    let facts = splicer.machine().family().llc();
    let best = Best { assembly: plain.to_owned(), ..Best::default() };
    let lossy = lossy_functions(module, facts.lossy_marks);
    let mut builder = Builder { facts, scope, llc, plain, lossy, lacks_registers: false, best };
    let mut first = Rewritten::new(splicer, mir, &scope.wanted);
    builder.best.notes = first.take_refusals();

    let variants = if scope.tunes { facts.variants } else { &[] };
    let build = |variant: &Variant| {
        let own = (!variant.select.is_empty()).then(|| llc.select(module, variant.select));
        let own = own.transpose()?;
        let own = own.map(|mir| Rewritten::new(splicer, &mir, &scope.wanted));
        Ok((builder.finish(own.as_ref().unwrap_or(&first), variant.finish)?, own))
    };
    let (usual, others): (_, Vec<Result<_, String>>) =
        rayon::join(|| builder.finish_usually(&first), || variants.par_iter().map(build).collect());

    let mut last = builder.offer_usual(usual, &first);
    let arguments = variants.iter().map(|variant| [variant.select, variant.finish].concat());
    let mut others: Vec<_> = arguments.zip(others).collect();
    // Fused code often wants more registers, so even an untuned run tries to make do with fewer.
    let frugal = facts.frugal_arguments;
    if !scope.tunes && !frugal.is_empty() && builder.lacks_registers {
        others.push((frugal.to_vec(), builder.finish(&first, frugal).map(|text| (text, None))));
    }
    for (arguments, built) in others {
        match built {
            Ok((text, own)) => builder.offer(&text, own.as_ref().unwrap_or(&first), &arguments),
            Err(error) => {
                let error = error.lines().next().unwrap_or_default();
                let warning = format!("there is no build with `{}`: {error}", arguments.join(" "));
                builder.best.warnings.push(warning);
            }
        }
    }
    for _ in 0..MAX_RETREATS {
        if !last.is_some_and(|text| builder.retreat(&text, &mut first)) {
            break;
        }
        last = builder.offer_usual(builder.finish_usually(&first), &first);
    }
    builder.best
}

struct Builder<'a> {
    facts: &'static target::Llc,
    scope: &'a Scope,
    llc: &'a Llc,
    plain: &'a str,
    lossy: FxHashSet<String>,
    /// Whether changes were refused for the registers that they take.
    lacks_registers: bool,
    best: Best,
}

impl Builder<'_> {
    fn finish(&self, rewritten: &Rewritten, arguments: &[&str]) -> Result<String, String> {
        let text = self.llc.finish(&rewritten.text(), arguments)?;
        Ok(merge::renumbered(self.plain, &text))
    }

    /// The build with llc's usual settings, unless nothing has changed.
    fn finish_usually(&self, rewritten: &Rewritten) -> Option<Result<String, String>> {
        rewritten.has_changes().then(|| self.finish(rewritten, &[]))
    }

    /// Offers such a build, notes why any function of it is worse than plain llc's, and returns it.
    fn offer_usual(
        &mut self,
        built: Option<Result<String, String>>,
        rewritten: &Rewritten,
    ) -> Option<String> {
        let warn = |error| self.best.warnings.push(format!("MIR is not rewritten: {error}"));
        let text = built?.map_err(warn).ok()?;
        for function in self.merge(self.plain, &text, rewritten, false).functions {
            if let Some(why) = function.fallback.filter(|_| rewritten.is_changed(function.name)) {
                self.lacks_registers |= function.fault.is_some_and(Fault::lacks_registers);
                self.best.fallbacks.entry(function.name.to_owned()).or_insert(why);
            }
        }
        self.offer(&text, rewritten, &[]);
        Some(text)
    }

    /// Takes from the build `text` each function that is better than the best so far.
    fn offer(&mut self, text: &str, rewritten: &Rewritten, arguments: &[&'static str]) {
        let before = std::mem::take(&mut self.best.assembly);
        let is_tuned = self.scope.tunes && !arguments.is_empty();
        let merged = self.merge(&before, text, rewritten, is_tuned);
        for (index, function) in merged.functions.iter().enumerate() {
            if merged.code(index) != function.reference {
                let changes = rewritten.changes(function.name).to_vec();
                let recipe = Recipe { changes, arguments: arguments.to_vec() };
                self.best.recipes.insert(function.name.to_owned(), recipe);
            }
        }
        self.best.assembly = merged.text();
    }

    /// Takes changes back from the functions that came out worse in the build `text`, if that can
    /// help them or those tied to them, and tells whether it did.
    fn retreat(&self, text: &str, rewritten: &mut Rewritten) -> bool {
        let mut failed = self.merge(self.plain, text, rewritten, false).functions;
        failed.retain(|it| it.fallback.is_some() && rewritten.is_changed(it.name));
        let may_help = failed.iter().any(|it| {
            !self.best.recipes.contains_key(it.name)
                && (it.is_dragged || it.fault.is_some() && rewritten.can_retreat_in_part(it.name))
        });
        failed.retain(|it| it.fault.is_some() && may_help);
        failed.iter().for_each(|it| rewritten.retreat(it.name));
        !failed.is_empty()
    }

    /// With llc's usual settings, only a changed function has a reason to be shorter.
    fn merge<'t>(
        &self,
        old: &'t str,
        new: &'t str,
        rewritten: &Rewritten,
        is_tuned: bool,
    ) -> merge::Merged<'t> {
        let standing = |name: &str| match name {
            _ if self.lossy.contains(name) => Standing::Lossy,
            _ if rewritten.is_changed(name) => Standing::Candidate,
            _ if is_tuned && self.scope.wants(name) => Standing::Candidate,
            _ => Standing::Bystander,
        };
        merge::merge(self.facts, old, new, standing)
    }
}

/// The functions whose first line has one of `marks`, by the names that llc's assembly gives them.
fn lossy_functions(module: &str, marks: &[&str]) -> FxHashSet<String> {
    let dump = read::functions("", module);
    let is_marked = |entry: &&read::Entry| {
        dump.first_line(entry).split([' ', '\t', ',', ')']).any(|word| marks.contains(&word))
    };
    // A leading `\01` only tells llc to add no prefix to the symbol.
    let symbol = |entry: &read::Entry| entry.name.trim_start_matches('\u{1}').to_owned();
    dump.entries.iter().filter(is_marked).map(symbol).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn lossy_functions_are_named_as_in_assembly() {
        let module = r#"define tailcc void @"\01a"() { ret void }
            define void @b(ptr %tailcc) { ret void }
            define tailcc void @"c(\41)"() { ret void }"#;
        let lossy = super::lossy_functions(module, &["tailcc"]);
        assert_eq!(lossy, ["a", "c(A)"].into_iter().map(String::from).collect());
    }
}
