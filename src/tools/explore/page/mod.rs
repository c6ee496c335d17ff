//! Pages that work offline as one file: an e-graph to walk through, and a batch's report.
//!
//! Data goes into a page as JSON and comes out through `textContent`, so no name becomes markup.

use serde::Serialize;

use super::picture::picture;
use super::study::StudiedWindow;
use crate::optimize::Optimizer;

/// The e-graph of a window after each round of saturation.
pub fn egraph_page(optimizer: &Optimizer, window: &StudiedWindow, function: &str) -> String {
    let last = picture(optimizer, window, None);
    let mut rounds: Vec<_> =
        (0..last.round).map(|round| picture(optimizer, window, Some(round))).collect();
    rounds.push(last);
    let target = optimizer.machine().target.name();
    let data = serde_json::json!({ "function": function, "target": target, "rounds": rounds });
    page(include_str!("egraph.html"), include_str!("egraph.js"), &data)
}

/// `report` has the form of the JSON report.
pub fn report_page(report: &impl Serialize) -> String {
    page(include_str!("report.html"), include_str!("report.js"), report)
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
