//! The one list of all that can be named, switched off and credited: rules and searchers.

use super::options::{Level, Options};
use crate::machine::rules::{Library, Rule, RuleKind};
use crate::machine::span::Span;
use crate::optimize::egraph::{self, RuleId};
use crate::optimize::{enumerate, select};

/// The group of all searchers, for switching them off.
const SEARCHER_GROUP: &str = "searchers";

#[derive(Clone, Copy)]
pub struct ListedRule<'a> {
    pub id: RuleId,
    pub name: &'a str,
    pub group: &'a str,
    pub body: RuleBody<'a>,
    /// Where a file declares it. Most searchers have no such place.
    pub span: Option<Span>,
}

#[derive(Clone, Copy)]
pub enum RuleBody<'a> {
    /// A pattern and its replacement, from a rule file.
    Written(&'a Rule),
    /// Rust code, with a sentence on what it does.
    Searcher(&'static str),
}

/// A searcher that joins instructions after they are chosen, where no e-graph could.
#[derive(Clone, Copy)]
pub enum Fold {
    WriteBack,
    LaneMoves,
}

/// Each one's name and summary, in the order of [`Fold`].
const FOLDS: [(&str, &str); 2] = [
    ("write-back", "an access and the step of its pointer => one pre- or post-indexed access"),
    ("lane-moves", "a move from another thread and its one user => the user's DPP form, in MIR"),
];

impl Fold {
    pub fn name(self) -> &'static str {
        FOLDS[self as usize].0
    }

    pub fn is_enabled(self, library: &Library, options: &Options) -> bool {
        get(library, RuleId::Fold(self as usize)).is_enabled(options.level, options)
    }
}

/// The rules of a library in their order, and then the searchers.
pub fn all(library: &Library) -> impl Iterator<Item = ListedRule<'_>> {
    let written = (0..library.rules.len()).map(RuleId::Written);
    let searchers = (0..egraph::SEARCHERS.len()).map(RuleId::Searcher);
    let proposers = (0..select::SEARCHERS.len()).map(RuleId::Proposer);
    let ids = written.chain(searchers).chain(proposers).chain([RuleId::Enumerator]);
    ids.chain((0..FOLDS.len()).map(RuleId::Fold)).map(|id| get(library, id))
}

pub fn get(library: &Library, id: RuleId) -> ListedRule<'_> {
    let (name, summary) = match id {
        RuleId::Written(index) => {
            let rule = &library.rules[index];
            let body = RuleBody::Written(rule);
            return ListedRule {
                id,
                name: &rule.name,
                group: &rule.group,
                body,
                span: Some(rule.span),
            };
        }
        RuleId::Searcher(at) => (egraph::SEARCHERS[at].name, egraph::SEARCHERS[at].summary),
        RuleId::Proposer(at) => (select::SEARCHERS[at].name, select::SEARCHERS[at].summary),
        RuleId::Enumerator => (enumerate::NAME, enumerate::SUMMARY),
        RuleId::Fold(at) => FOLDS[at],
    };
    let declared = library.searchers.iter().find(|each| each.name == name);
    let (group, span) = declared.map_or((SEARCHER_GROUP, None), |it| (&it.group, Some(it.span)));
    ListedRule { id, name, group, body: RuleBody::Searcher(summary), span }
}

/// The positions, in rising order, of the table's entries that [`Options::disabled`] switches off.
/// A word that names a rule or a group is no mnemonic.
pub fn disabled_entries(library: &Library, options: &Options) -> Vec<usize> {
    let is_mnemonic = |word: &&String| !all(library).any(|rule| rule.is_called(word));
    let mnemonics: Vec<&String> = options.disabled.iter().filter(is_mnemonic).collect();
    let entries = &library.table.entries;
    let is_named = |at: usize| mnemonics.iter().any(|word| entries[at].uses(word));
    (0..entries.len()).filter(|at| options.barred.contains(at) || is_named(*at)).collect()
}

impl<'a> ListedRule<'a> {
    pub fn written(&self) -> Option<&'a Rule> {
        match self.body {
            RuleBody::Written(rule) => Some(rule),
            RuleBody::Searcher(_) => None,
        }
    }

    /// Whether `word` is its name or its group's. A searcher in a file's group is still a searcher.
    pub fn is_called(&self, word: &str) -> bool {
        word == self.name
            || word == self.group
            || word == SEARCHER_GROUP && self.written().is_none()
    }

    pub fn is_among(&self, words: &[String]) -> bool {
        words.iter().any(|word| self.is_called(word))
    }

    /// Whether it is in use at a level. `--only` leaves on the rules that selection relies on.
    pub fn is_enabled(&self, level: Level, options: &Options) -> bool {
        let is_due = match self.body {
            RuleBody::Written(rule) => rule.level <= level as u8,
            RuleBody::Searcher(_) => match self.id {
                RuleId::Searcher(at) => egraph::SEARCHERS[at].is_universal || self.span.is_some(),
                id => id != RuleId::Enumerator || level == Level::Search,
            },
        };
        let is_required = self.written().is_some_and(|rule| rule.kind != RuleKind::Rewrite);
        is_due
            && !self.is_among(&options.disabled)
            && (options.only.is_empty() || is_required || self.is_among(&options.only))
    }
}
