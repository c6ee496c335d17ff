//! A module's MIR, with each wanted function rewritten.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::plugin::{self, Request, Response, Script};
use super::rewrite::{self, Change, Interface, MirRewriter, OccupancyGuard, RewrittenBody};
use crate::read::{self, FunctionLocation};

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
        let dump = read::functions("", mir);
        let rewrite = |location @ FunctionLocation { name, .. }: &FunctionLocation| {
            let span = location.mir_body.clone().filter(|_| is_wanted(name))?;
            let body = RewrittenBody::contained(|| {
                let interface = Interface::new(rewriter.machine(), &dump, name)?;
                rewrite::rewrite(rewriter, &mir[span], &dump.mir_properties(location), &interface)
            });
            Some((name.clone(), (name.clone(), body)))
        };
        let (names, bodies) = dump.entries.par_iter().filter_map(rewrite).unzip();
        Rewritten { names, bodies }
    }

    /// Of what the plug-in has recorded.
    pub fn of_requests(
        rewriter: &MirRewriter,
        requests: &[Request],
        is_wanted: impl Fn(&str) -> bool + Sync,
    ) -> Rewritten {
        let rewrite = |request @ Request { name, .. }: &Request| {
            let body = plugin::rewrite(rewriter, request, OccupancyGuard::Finished);
            (name.clone(), (name.clone(), body))
        };
        let wanted = requests.par_iter().filter(|request| is_wanted(&request.name));
        let (names, bodies) = wanted.map(rewrite).unzip();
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

    /// The answers that make the changes, for the requests that it was made of.
    pub fn script(&self, requests: &[Request]) -> Script {
        let mut script = Script::default();
        for request in requests.iter().filter(|request| self.is_changed(&request.name)) {
            script.insert(request, Response::of(request, &self.bodies[&request.name]));
        }
        script
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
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
        self.names.into_iter().filter_map(move |name| {
            let RewrittenBody { changes, refusals, .. } = self.bodies.remove(&name)?;
            Some((name, changes, refusals.iter().map(ToString::to_string).collect()))
        })
    }
}
