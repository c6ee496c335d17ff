//! The library's way to the e-graphs of a module, and to their explanations.

use egg::{EGraph, Id};

use super::explain::{Explanation, explain};
use super::study::{self, StudiedWindow};
use crate::diagnostic::Diagnostic;
use crate::optimize::egraph::{Analyses, ENode, Imported};
use crate::optimize::report::FunctionReport;
use crate::optimize::{Optimizer, Outcome, Recorder};

/// One function of a dump, with the e-graphs from which its code was chosen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explored {
    /// Its status, verdict, instructions and costs.
    pub report: FunctionReport,
    /// One for each region that computes something, or several if the region is large.
    pub graphs: Vec<SaturatedGraph>,
}

/// An e-graph after saturation. It holds values, and no instructions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SaturatedGraph {
    /// It is rebuilt, and ready for egg's extractors.
    pub egraph: EGraph<ENode, Analyses>,
    /// The class of each value that the code must compute.
    pub roots: Vec<Id>,
    /// The name and the class of each value that it may read.
    pub inputs: Vec<(String, Id)>,
    /// What the chosen instructions rest on.
    pub explanation: Explanation,
}

impl Optimizer {
    /// Optimizes as [`Optimizer::optimize_text`] does, and keeps each function's e-graphs.
    ///
    /// # Errors
    ///
    /// If the text is not a dump at all.
    pub fn explore_text(&self, name: &str, text: &str) -> Result<Vec<Explored>, Diagnostic> {
        let dump = self.read_text(name, text)?;
        let explore = |position| {
            let mut graphs = Vec::new();
            let done = self.visit(&dump, position, |function| {
                let mut outcome = self.record(&function, &Recorder::Graphs);
                let windows = study::opened(&function, std::mem::take(&mut outcome.regions));
                graphs = windows.into_iter().map(|window| self.saturated_graph(window)).collect();
                outcome
            });
            Explored { report: Outcome::of(name, done.name, done.result).report, graphs }
        };
        Ok((0..dump.entries.len()).map(explore).collect())
    }

    fn saturated_graph(&self, window: StudiedWindow) -> SaturatedGraph {
        let explanation = explain(self, &window);
        let Imported { graph, inputs, outputs, .. } = window.run.saturated.imported;
        let find = |id| graph.egraph.find(id);
        let roots = outputs.into_iter().map(find).collect();
        let inputs = window.input_names.into_iter().zip(inputs.into_iter().map(find)).collect();
        SaturatedGraph { egraph: graph.egraph, roots, inputs, explanation }
    }
}
