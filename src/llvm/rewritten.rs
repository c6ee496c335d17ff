//! A module's MIR, with each wanted function rewritten.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::rewrite::{self, Change, Interface, MirRewriter, RewrittenBody};
use crate::contain::contain;
use crate::optimize::Failure;
use crate::read::{self, FunctionLocation};

pub struct Rewritten {
    /// As it was read.
    mir: String,
    /// The wanted functions in the order of the text, each with the place of its blocks.
    functions: Vec<(String, Range<usize>)>,
    bodies: FxHashMap<String, RewrittenBody>,
}

impl Rewritten {
    /// A function that cannot be read, or has a feature that is not known, is left alone with a note.
    pub fn new(
        rewriter: &MirRewriter,
        mir: &str,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Rewritten {
        let dump = read::functions("", mir);
        let rewrite = |location @ FunctionLocation { name, .. }: &FunctionLocation| {
            let span = location.mir_body.clone().filter(|_| is_wanted(name))?;
            let attempt = || {
                let interface = Interface::new(rewriter.machine(), &dump, name)?;
                let properties = dump.mir_properties(location);
                rewrite::rewrite(rewriter, &mir[span.clone()], &properties, &interface)
            };
            let body =
                contain(attempt).unwrap_or_else(|panic| Err(Failure::Panicked(panic).into()));
            Some((
                (name.clone(), span),
                (name.clone(), body.unwrap_or_else(RewrittenBody::refused)),
            ))
        };
        let (functions, bodies) = dump.entries.par_iter().filter_map(rewrite).unzip();
        Rewritten { mir: mir.to_owned(), functions, bodies }
    }

    pub fn text(&self) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for (name, span) in self.functions.iter().filter(|(name, _)| self.is_changed(name)) {
            text.extend([&self.mir[done..span.start], &self.bodies[name].text]);
            done = span.end;
        }
        text + &self.mir[done..]
    }

    /// The wanted functions, in the order of the text.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|(name, _)| name.as_str())
    }

    pub fn is_changed(&self, name: &str) -> bool {
        self.bodies.get(name).is_some_and(|body| !body.changes.is_empty())
    }

    pub fn has_changes(&self) -> bool {
        self.bodies.values().any(|body| !body.changes.is_empty())
    }

    /// Takes back a function's boldest changes, or else all.
    pub fn roll_back(&mut self, name: &str) {
        self.bodies.get_mut(name).into_iter().for_each(RewrittenBody::roll_back);
    }

    pub fn take_back(&mut self, name: &str) {
        self.bodies.get_mut(name).into_iter().for_each(|body| body.changes.clear());
    }

    /// Each wanted function's name and changes, and what could not be read or failed its check.
    pub fn into_changes(mut self) -> impl Iterator<Item = (String, Vec<Change>, Vec<String>)> {
        self.functions.into_iter().filter_map(move |(name, _)| {
            let RewrittenBody { changes, refusals, .. } = self.bodies.remove(&name)?;
            Some((name, changes, refusals.iter().map(ToString::to_string).collect()))
        })
    }
}
