//! A module's MIR, with each wanted function rewritten.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::contain::contain;
use crate::llvm::rewrite::{self, Change, MirRewriter, Spliced};

pub struct Rewritten {
    /// The documents as they were read, each with the name of its function if it is one.
    documents: Vec<(Option<String>, String)>,
    edits: FxHashMap<String, Spliced>,
}

impl Rewritten {
    /// A function that cannot be read, or has a feature that is not known, is left alone with a note.
    pub fn new(
        rewriter: &MirRewriter,
        mir: &str,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Rewritten {
        let documents = rewrite::documents(mir);
        let embedded = documents.iter().find(|(_, text)| text.starts_with("--- |"));
        let module = rewrite::Embedded::new(embedded.map(|&(_, text)| text));
        let edits = documents.par_iter().filter_map(|&(name, text)| {
            let name = name.filter(|name| is_wanted(name))?;
            let attempt = || rewriter.function(text, &module.interface(rewriter.machine(), name)?);
            Some((name.to_owned(), contain(attempt).flatten().unwrap_or_else(Spliced::refused)))
        });
        let owned = |&(name, text): &(Option<&str>, &str)| (name.map(String::from), text.into());
        Rewritten { edits: edits.collect(), documents: documents.iter().map(owned).collect() }
    }

    pub fn text(&self) -> String {
        let texts = self.documents.iter().map(|(name, text)| match name {
            Some(name) if self.is_changed(name) => self.edits[name].text.as_str(),
            _ => text,
        });
        texts.collect()
    }

    /// The wanted functions, in the order of the text.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.documents.iter().filter_map(|(name, _)| name.as_deref());
        names.filter(|&name| self.edits.contains_key(name))
    }

    pub fn is_changed(&self, name: &str) -> bool {
        self.edits.get(name).is_some_and(|edit| !edit.changes.is_empty())
    }

    pub fn has_changes(&self) -> bool {
        self.edits.values().any(|edit| !edit.changes.is_empty())
    }

    /// Takes back a function's boldest changes, or else all.
    pub fn retreat(&mut self, name: &str) {
        self.edits.get_mut(name).into_iter().for_each(Spliced::retreat);
    }

    pub fn take_back(&mut self, name: &str) {
        self.edits.get_mut(name).into_iter().for_each(|edit| edit.changes.clear());
    }

    /// Each wanted function's name and changes, and what could not be read or failed its check.
    pub fn into_changes(mut self) -> impl Iterator<Item = (String, Vec<Change>, Vec<String>)> {
        self.documents.into_iter().filter_map(move |(name, _)| {
            let (name, edit) = self.edits.remove_entry(&name?)?;
            Some((name, edit.changes, edit.refusals))
        })
    }
}
