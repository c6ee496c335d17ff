//! Cards with rows that point at other cards, as DOT or as SVG. All text stays text.

use std::fmt::Write;

use dagre::graph::Graph;
use dagre::{EdgeLabel, NodeLabel};

/// The size of a character and of a row, in pixels.
const CHARACTER: f64 = 7.3;
const ROW: f64 = 18.0;
const MARGIN: f64 = 8.0;
/// The space round a group of cards, and the width at which groups start a new line.
const GAP: f64 = 40.0;
const LINE: f64 = 1300.0;

pub struct Diagram(pub Vec<Card>);

pub struct Card {
    pub title: String,
    pub rows: Vec<CardRow>,
}

pub struct CardRow {
    pub text: String,
    /// Whether it and its arrows stand out.
    pub is_strong: bool,
    /// The cards at which it points.
    pub targets: Vec<usize>,
}

impl Diagram {
    /// Each arrow, as its card, its row and the card at which it points.
    fn arrows(&self) -> impl Iterator<Item = (usize, usize, &CardRow, usize)> {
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
        let [width, height] = extent(&boxes).map(|size| size + GAP);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width:.0} {height:.0}\" \
             width=\"{width:.0}\" font-family=\"monospace\" font-size=\"12\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
        );
        for (from, index, row, to) in self.arrows() {
            let ([x, y, width, height], target) = (boxes[from], boxes[to]);
            let (end_x, end_y) = (target[0] + target[2] / 2.0, target[1]);
            let level = y + ROW * (index as f64 + 1.5);
            // From the last row, an arrow can go straight to the next rank. The others leave by a
            // side.
            let is_direct = index + 1 == self.0[from].rows.len()
                && (0.0..2.0 * GAP).contains(&(end_y - y - height));
            let (start_x, start_y, out, down) = match end_x < x + width / 2.0 {
                _ if is_direct => {
                    (end_x.clamp(x + MARGIN, x + width - MARGIN), y + height, 0.0, ROW)
                }
                true => (x, level, -GAP, 0.0),
                false => (x + width, level, GAP, 0.0),
            };
            let (colour, weight) = if row.is_strong { ("#1a7f37", 2) } else { ("#b8bfc7", 1) };
            let _ = writeln!(
                svg,
                "<path d=\"M{start_x:.0} {start_y:.0}C{:.0} {:.0} {end_x:.0} {:.0} \
                 {end_x:.0} {end_y:.0}l-3 -6m3 6l3 -6\" \
                 fill=\"none\" stroke=\"{colour}\" stroke-width=\"{weight}\"/>",
                start_x + out,
                start_y + down,
                end_y - GAP + down,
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

    /// Each card's left, top, width and height. Groups that no arrow joins are set like words on
    /// lines, because one layout would put them all in a row.
    fn layout(&self) -> Vec<[f64; 4]> {
        let mut boxes = vec![[0.0; 4]; self.0.len()];
        let (mut left, mut top, mut bottom) = (GAP, GAP, 0.0);
        for group in self.groups() {
            let placed = self.layout_group(&group);
            let [width, height] = extent(&placed);
            if left > GAP && left + width > LINE {
                (left, top) = (GAP, bottom + GAP);
            }
            for (card, [x, y, width, height]) in group.into_iter().zip(placed) {
                boxes[card] = [left + x, top + y, width, height];
            }
            (left, bottom) = (left + width + GAP, f64::max(bottom, top + height));
        }
        boxes
    }

    /// The sets of cards that arrows join, largest first.
    fn groups(&self) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = (0..self.0.len()).map(|card| vec![card]).collect();
        let mut homes: Vec<usize> = (0..self.0.len()).collect();
        for (from, _, _, to) in self.arrows() {
            let mut pair = [homes[from], homes[to]];
            pair.sort_by_key(|&home| groups[home].len());
            let moved = std::mem::take(&mut groups[pair[0]]);
            moved.iter().for_each(|&card| homes[card] = pair[1]);
            groups[pair[1]].extend(moved);
        }
        groups.retain(|group| !group.is_empty());
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        groups
    }

    fn layout_group(&self, group: &[usize]) -> Vec<[f64; 4]> {
        let mut graph = Graph::<NodeLabel, EdgeLabel>::new();
        for &number in group {
            let card = &self.0[number];
            let texts = card.rows.iter().map(|row| &row.text).chain([&card.title]);
            let longest = texts.map(|text| text.chars().count()).max().unwrap_or(0);
            let width = longest as f64 * CHARACTER + 2.0 * MARGIN;
            let height = ROW * (card.rows.len() + 1) as f64 + 3.0;
            let label = NodeLabel { width, height, ..NodeLabel::default() };
            graph.set_node(number.to_string(), Some(label));
        }
        for (from, _, _, to) in self.arrows() {
            if from != to && group.binary_search(&from).is_ok() {
                graph.set_edge(from.to_string(), to.to_string(), Some(EdgeLabel::default()), None);
            }
        }
        dagre::layout(&mut graph, None);
        let placed = group.iter().filter_map(|number| graph.node(&number.to_string()));
        let corner = |centre: Option<f64>, size: f64| centre.unwrap_or(0.0) - size / 2.0;
        let rectangle = |each: &NodeLabel| {
            [corner(each.x, each.width), corner(each.y, each.height), each.width, each.height]
        };
        placed.map(rectangle).collect()
    }
}

/// How far right and down the boxes reach.
fn extent(boxes: &[[f64; 4]]) -> [f64; 2] {
    [0, 1].map(|axis| boxes.iter().map(|each| each[axis] + each[axis + 2]).fold(0.0, f64::max))
}

/// `text` as XML character data. XML has no way to write most control characters.
fn escaped(text: &str) -> String {
    html_escape::encode_double_quoted_attribute(text).replace(char::is_control, " ")
}
