//! Answers the requests of one compilation inside a user's build.

use rustc_hash::FxHashMap;

use super::protocol::{Request, Response};
use super::report::{BuildReport, ServedFunction};
use super::respond::rewrite;
use crate::diagnostic::Diagnostic;
use crate::llvm::rewrite::{Caution, MirRewriter};
use crate::machine::target::Target;
use crate::optimize::Options;
use crate::read;

pub struct Server {
    options: Options,
    /// Each is loaded for the first function of its target.
    rewriters: FxHashMap<&'static str, MirRewriter>,
    pub report: BuildReport,
}

impl Server {
    pub fn new(options: Options) -> Server {
        Server { options, rewriters: FxHashMap::default(), report: BuildReport::default() }
    }

    /// A function for a processor that satsel does not know is left alone in silence. The errors
    /// are those of the user's rules and switches.
    pub fn answer(&mut self, request: &Request) -> Result<Response, Vec<Diagnostic>> {
        let Ok(target) = Target::choose(None, &mut read::functions("", &request.header)) else {
            return Ok(Response::default());
        };
        if !self.rewriters.contains_key(target.name()) {
            let rewriter = MirRewriter::vetted(target, self.options.clone())?;
            self.rewriters.insert(target.name(), rewriter);
        }
        let body = rewrite(&self.rewriters[target.name()], request, Caution::Estimated);
        let answer = Response::of(request, &body);
        self.report.functions.push(ServedFunction::new(request, target, body));
        Ok(answer)
    }

    /// The user's rules that are neither proved nor refuted.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.rewriters.values().flat_map(|rewriter| rewriter.optimizer.warnings())
    }
}
