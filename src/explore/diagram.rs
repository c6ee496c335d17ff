//! Cards with rows that point at other cards, as DOT or as SVG. All text stays text.

use std::fmt::Write;

use dagre::graph::Graph;
use dagre::{EdgeLabel, NodeLabel};

/// The size of a character and of a row, in pixels.
const CHARACTER: f64 = 7.3;
const ROW: f64 = 18.0;
const MARGIN: f64 = 8.0;

pub struct Diagram(pub Vec<Card>);

pub struct Card {
    pub title: String,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub text: String,
    /// Whether it and its arrows stand out.
    pub is_strong: bool,
    /// The cards at which it points.
    pub targets: Vec<usize>,
}

impl Diagram {
    /// Each arrow, as its card, its row and the card at which it points.
    fn arrows(&self) -> impl Iterator<Item = (usize, usize, &Row, usize)> {
        let rows = self.0.iter().enumerate().flat_map(|(from, card)| {
            card.rows.iter().enumerate().map(move |(index, row)| (from, index, row))
        });
        rows.flat_map(|(from, index, row)| {
            row.targets.iter().map(move |&to| (from, index, row, to))
        })
    }

    pub fn dot(&self) -> String {
        let mut dot = "digraph {\n  node [shape=plain, fontname=monospace]\n".to_owned();
        for (number, card) in self.0.iter().enumerate() {
            let _ = write!(
                dot,
                "  c{number} [label=<<table border=\"1\" cellborder=\"0\"><tr><td><b>{}</b></td></tr>",
                escaped(&card.title)
            );
            for (index, row) in card.rows.iter().enumerate() {
                let colour = if row.is_strong { "#d7f0dd" } else { "white" };
                let _ = write!(
                    dot,
                    "<tr><td port=\"r{index}\" bgcolor=\"{colour}\">{}</td></tr>",
                    escaped(&row.text)
                );
            }
            dot += "</table>>]\n";
        }
        for (from, index, row, to) in self.arrows() {
            let style = if row.is_strong { "color=\"#1a7f37\", penwidth=2" } else { "color=gray" };
            let _ = writeln!(dot, "  c{from}:r{index} -> c{to} [{style}]");
        }
        dot + "}\n"
    }

    pub fn svg(&self) -> String {
        let boxes = self.layout();
        let extent =
            |edge: fn(&[f64; 4]) -> f64| boxes.iter().map(edge).fold(0.0, f64::max) + 6.0 * MARGIN;
        let (width, height) = (extent(|b| b[0] + b[2]), extent(|b| b[1] + b[3]));
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width:.0} {height:.0}\" \
             width=\"{width:.0}\" font-family=\"monospace\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        );
        for (from, index, row, to) in self.arrows() {
            let ([x, y, width, _], target) = (boxes[from], boxes[to]);
            let (end_x, end_y) = (target[0] + target[2] / 2.0, target[1]);
            let (start_x, out) =
                if end_x < x + width / 2.0 { (x, -40.0) } else { (x + width, 40.0) };
            let start_y = y + ROW * (index as f64 + 1.5);
            let (colour, weight) = if row.is_strong { ("#1a7f37", 2) } else { ("#b8bfc7", 1) };
            let _ = writeln!(
                svg,
                "<path d=\"M{start_x:.0} {start_y:.0}C{:.0} {start_y:.0} {end_x:.0} {:.0} {end_x:.0} {end_y:.0}l-3 -6m3 6l3 -6\" \
                 fill=\"none\" stroke=\"{colour}\" stroke-width=\"{weight}\"/>",
                start_x + out,
                end_y - 40.0,
            );
        }
        for (card, [x, y, width, height]) in self.0.iter().zip(boxes) {
            let _ = writeln!(
                svg,
                "<g transform=\"translate({x:.0} {y:.0})\"><rect width=\"{width:.0}\" height=\"{height:.0}\" \
                 rx=\"5\" fill=\"#f6f8fa\" stroke=\"#8c959f\"/>\
                 <text x=\"{MARGIN}\" y=\"13\" font-weight=\"bold\">{}</text>",
                escaped(&card.title)
            );
            for (top, row) in (1..).map(|index| ROW * f64::from(index)).zip(&card.rows) {
                if row.is_strong {
                    let _ = write!(
                        svg,
                        "<rect x=\"1\" y=\"{top}\" width=\"{:.0}\" height=\"{ROW}\" fill=\"#d7f0dd\"/>",
                        width - 2.0
                    );
                }
                let _ = writeln!(
                    svg,
                    "<text x=\"{MARGIN}\" y=\"{}\">{}</text>",
                    top + 13.0,
                    escaped(&row.text)
                );
            }
            svg += "</g>\n";
        }
        svg + "</svg>\n"
    }

    /// Each card's left, top, width and height.
    fn layout(&self) -> Vec<[f64; 4]> {
        let mut graph = Graph::<NodeLabel, EdgeLabel>::new();
        for (number, card) in self.0.iter().enumerate() {
            let texts = card.rows.iter().map(|row| &row.text).chain([&card.title]);
            let width = texts.map(|text| text.chars().count()).max().unwrap_or(0) as f64
                * CHARACTER
                + 2.0 * MARGIN;
            let height = ROW * (card.rows.len() + 1) as f64 + 3.0;
            graph.set_node(
                number.to_string(),
                Some(NodeLabel { width, height, ..NodeLabel::default() }),
            );
        }
        for (from, _, _, to) in self.arrows().filter(|arrow| arrow.0 != arrow.3) {
            graph.set_edge(from.to_string(), to.to_string(), Some(EdgeLabel::default()), None);
        }
        if !self.0.is_empty() {
            dagre::layout(&mut graph, None);
        }
        let placed = (0..self.0.len()).filter_map(|number| graph.node(&number.to_string()));
        let corner =
            |centre: Option<f64>, size: f64| centre.unwrap_or(0.0) - size / 2.0 + 5.0 * MARGIN;
        placed
            .map(|each| {
                [corner(each.x, each.width), corner(each.y, each.height), each.width, each.height]
            })
            .collect()
    }
}

/// `text` as XML character data. XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace(char::is_control, " ")
}
