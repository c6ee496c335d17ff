//! Pages that work offline as one file: e-graphs to walk through, a batch's report, and a build's gains.
//!
//! Data goes into a page as JSON and comes out through `textContent`, so no name becomes markup.

use rayon::prelude::*;
use serde::Serialize;

use super::export::FunctionGraphs;
use super::picture::{Picture, picture};

/// A page takes no further region once it holds this many operations and instructions, which is
/// some 50 MB.
const MAX_NODES: usize = 400_000;
/// A region has its earlier rounds only if the page stays below this with them. The first region
/// always has them.
const MAX_NODES_WITH_ROUNDS: usize = 150_000;
/// How many regions are pictured between two looks at the page's size.
const REGIONS_AT_ONCE: usize = 8;

#[derive(Serialize)]
struct EgraphPage<'a> {
    function: &'a str,
    target: &'a str,
    regions: Vec<PageRegion<'a>>,
}

#[derive(Serialize)]
struct PageRegion<'a> {
    outputs: &'a [String],
    solved: bool,
    /// Its e-graph after each round, or only after the last. It is empty if it is left out.
    pictures: Vec<Picture>,
}

/// The e-graphs that are wanted, after each round of saturation, as far as a page has room.
pub fn egraph_page(graphs: &FunctionGraphs) -> String {
    let FunctionGraphs { optimizer, function, windows, .. } = *graphs;
    let mut regions: Vec<_> = (windows.iter())
        .map(|window| PageRegion {
            outputs: &window.output_names,
            solved: window.unsolved.is_none(),
            pictures: Vec::new(),
        })
        .collect();
    let (wanted, mut size): (Vec<_>, _) = (graphs.wanted().collect(), 0);
    for some in wanted.chunks(REGIONS_AT_ONCE) {
        if size >= MAX_NODES {
            break;
        }
        let last: Vec<_> = some.par_iter().map(|each| picture(optimizer, each.1, None)).collect();
        for (&(number, _), last) in some.iter().zip(last) {
            size += last.size();
            regions[number].pictures.push(last);
        }
    }
    for &(number, window) in &wanted {
        let pictures = &mut regions[number].pictures;
        let Some(last) = pictures.last() else { break };
        let at_most = last.size() * last.round as usize;
        if number == wanted[0].0 || size + at_most <= MAX_NODES_WITH_ROUNDS {
            let rounds = (0..last.round).into_par_iter();
            let earlier: Vec<_> = rounds.map(|at| picture(optimizer, window, Some(at))).collect();
            size += earlier.iter().map(Picture::size).sum::<usize>();
            pictures.splice(0..0, earlier);
        }
    }
    let data = EgraphPage { function, target: optimizer.machine().target.name(), regions };
    let script =
        concat!(include_str!("viewport.js"), include_str!("cards.js"), include_str!("egraph.js"));
    page(include_str!("egraph.html"), script, &data)
}

/// `report` has the form of the JSON report.
pub fn report_page(report: &impl Serialize) -> String {
    page(include_str!("report.html"), include_str!("report.js"), report)
}

/// `report` has the form of the JSON report of `compile`.
pub fn gains_page(report: &impl Serialize) -> String {
    page(include_str!("gains.html"), include_str!("gains.js"), report)
}

fn page(body: &str, script: &str, data: &impl Serialize) -> String {
    let json = serde_json::to_string(data).expect("the keys are strings").replace('<', "\\u003c");
    let (style, shared) = (include_str!("style.css"), include_str!("shared.js"));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>satsel</title>\n\
         <link rel=\"icon\" href=\"data:,\">\n<style>\n{style}</style>\n{body}\
         <script id=\"data\" type=\"application/json\">{json}</script>\n\
         <script>\n{shared}{script}</script>\n</html>\n"
    )
}
