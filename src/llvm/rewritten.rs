//! A module's MIR, with each wanted function rewritten.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::rewrite::{self, Caution, Change, Interface, MirRewriter, Refusal, RewrittenBody};
use crate::read::{self, FunctionLocation, Subtarget};

pub struct Rewritten {
    /// The wanted functions, in the order of the module.
    names: Vec<String>,
    bodies: FxHashMap<String, RewrittenBody>,
}

impl Rewritten {
    /// Of a file of MIR. A function that cannot be read, or has a feature that is not known, is left
    /// alone with a note.
    pub fn new(
        rewriter: &MirRewriter,
        mir: &str,
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Rewritten {
        Rewritten::with_caution(rewriter, mir, |name| is_wanted(name).then_some(Caution::Measured))
    }

    /// The same, of the functions for which a caution is given.
    pub fn with_caution(
        rewriter: &MirRewriter,
        mir: &str,
        caution: impl Fn(&str) -> Option<Caution> + Sync,
    ) -> Rewritten {
        let dump = read::functions("", mir);
        let rewrite = |(location, own): (&FunctionLocation, Subtarget)| {
            let name = &location.name;
            let (span, caution) = location.mir_body.clone().zip(caution(name))?;
            let rewrite = |rewriter: &MirRewriter| {
                let interface =
                    Interface { caution, ..Interface::new(rewriter.machine(), &dump, name)? };
                rewrite::rewrite(rewriter, &mir[span], &dump.mir_properties(location), &interface)
            };
            let body = RewrittenBody::contained(|| {
                rewriter.on_subtarget(&own, rewrite).ok_or(Refusal::RuleFiles)?
            });
            Some((name.clone(), (name.clone(), body)))
        };
        let functions = dump.entries.par_iter().zip(dump.subtargets());
        let (names, bodies) = functions.filter_map(rewrite).unzip();
        Rewritten { names, bodies }
    }

    /// The file that it was made of, with the changes.
    pub fn text(&self, mir: &str) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for FunctionLocation { name, mir_body, .. } in &read::functions("", mir).entries {
            if let Some(span) = mir_body.as_ref().filter(|_| self.is_changed(name)) {
                text.extend([&mir[done..span.start], &self.bodies[name].text]);
                done = span.end;
            }
        }
        text + &mir[done..]
    }

    fn is_changed(&self, name: &str) -> bool {
        self.bodies.get(name).is_some_and(|body| !body.changes.is_empty())
    }

    pub fn has_changes(&self) -> bool {
        self.bodies.values().any(|body| !body.changes.is_empty())
    }

    /// Each wanted function's name and changes, and what could not be read or failed its check.
    pub fn into_changes(mut self) -> impl Iterator<Item = (String, Vec<Change>, Vec<String>)> {
        self.names.into_iter().filter_map(move |name| {
            let RewrittenBody { changes, refusals, .. } = self.bodies.remove(&name)?;
            Some((name, changes, refusals.iter().map(ToString::to_string).collect()))
        })
    }
}
