//! Finds the names that mean nothing: an undeclared trait, and a user's cost class with no member.
//!
//! Both are judged after the last file, since a `limit` may follow the instructions that it is for.

use rustc_hash::FxHashSet;

use super::syntax::{Mistake, Parsed, Sexp};
use crate::diagnostic::suggestion;
use crate::machine::table::{CostClassId, Table};

#[derive(Default)]
pub struct Declarations {
    traits: FxHashSet<String>,
    /// The traits that were not declared when they were used.
    early_uses: Vec<Sexp>,
    /// The names in the users' `cost-class` forms.
    cost_classes: Vec<Sexp>,
}

impl Declarations {
    /// `(traits NAME...)`
    pub fn declare_traits<'a>(&mut self, names: impl IntoIterator<Item = &'a Sexp>) -> Parsed<()> {
        for name in names {
            self.traits.insert(name.atom()?.to_owned());
        }
        Ok(())
    }

    /// Notes what a form that the table has accepted declares or uses.
    pub fn note(&mut self, word: &str, items: &[Sexp], is_built_in: bool) -> Parsed<()> {
        match word {
            "limit" => self.declare_traits(values(items, &[":for", ":forms"]))?,
            "hazard" => self.declare_traits(values(items, &[":writer", ":user", ":exempt"]))?,
            "instruction" => self.note_uses(items),
            "mode" => items.iter().for_each(|form| self.note_uses(form.items())),
            "cost-class" if !is_built_in => self.cost_classes.extend(items.first().cloned()),
            _ => {}
        }
        Ok(())
    }

    fn note_uses(&mut self, items: &[Sexp]) {
        let is_new = |each: &&Sexp| each.as_atom().is_some_and(|it| !self.traits.contains(it));
        self.early_uses.extend(values(items, &[":is"]).filter(is_new).cloned());
    }

    /// One mistake for each name that means nothing.
    pub fn mistakes(&self, table: &Table) -> Vec<Mistake> {
        let (mut mistakes, mut told) = (Vec::new(), FxHashSet::default());
        for (name, span) in self.early_uses.iter().flat_map(|it| Some((it.as_atom()?, it.span))) {
            if !self.traits.contains(name) && told.insert(name) {
                let mut hint = suggestion(name, self.traits.iter().map(String::as_str));
                if hint.is_empty() {
                    hint = format!("; declare it with `(traits {name})`");
                }
                mistakes.push(Mistake { span, message: format!("unknown trait `{name}`{hint}") });
            }
        }
        let has_members = |&(index, _): &(usize, _)| {
            let forms = table.modes.iter().flat_map(|mode| &mode.forms).map(|(form, _)| form);
            let mut all = table.entries.iter().map(|entry| &entry.shape).chain(forms);
            all.any(|form| form.cost_class == Some(CostClassId(index)))
        };
        let used = || table.cost_classes.iter().enumerate().filter(has_members).map(|it| &*it.1.0);
        for (name, span) in self.cost_classes.iter().flat_map(|it| Some((it.as_atom()?, it.span))) {
            if !used().any(|each| each == name) {
                let hint = suggestion(name, used());
                let message = format!("this processor has nothing of the class `{name}`{hint}");
                mistakes.push(Mistake { span, message });
            }
        }
        mistakes
    }
}

/// The items of each value that follows one of `keys`.
fn values<'a>(items: &'a [Sexp], keys: &[&str]) -> impl Iterator<Item = &'a Sexp> {
    let is_key = |pair: &&[Sexp]| pair[0].as_atom().is_some_and(|key| keys.contains(&key));
    items.windows(2).filter(is_key).flat_map(|pair| pair[1].items())
}
