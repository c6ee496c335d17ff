//! An e-graph as people look at it: classes of values, each with its operations and instructions.

use std::collections::BTreeMap;

use serde::Serialize;

use super::derivation::Provenance;
use super::diagram::{Card, CardRow, Diagram};
use super::study::{StudiedWindow, Study};
use crate::optimize::Optimizer;
use crate::optimize::select::{Subject, Tile};
use crate::solve::extract::GoalId;

/// How many of a class's instructions are shown beside the chosen ones, cheapest first.
const OTHER_INSTRUCTIONS: usize = 3;

#[derive(Serialize)]
pub struct Picture {
    classes: Vec<PicturedClass>,
    roots: Vec<usize>,
    /// How many rounds of saturation it has had.
    pub(super) round: u32,
    /// The size of the whole e-graph, of which only what the roots reach is shown.
    nodes: usize,
    input: Vec<String>,
    result: Vec<String>,
    cost: Option<u64>,
}

#[derive(Serialize)]
struct PicturedClass {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    facts: BTreeMap<&'static str, String>,
    nodes: Vec<PicturedNode>,
}

#[derive(Serialize)]
struct PicturedNode {
    text: String,
    operands: Vec<usize>,
    /// Only an instruction has a cost.
    cost: Option<u32>,
    chosen: bool,
    /// The rule that added it, unless it was in the input or is an instruction.
    rule: Option<String>,
}

/// The e-graph after `round` rounds, or at the end.
pub fn picture(optimizer: &Optimizer, window: &StudiedWindow, round: Option<u32>) -> Picture {
    window.study(optimizer, round, |study| study.picture())
}

impl Study<'_> {
    fn picture(&self) -> Picture {
        let (snapshot, provenance) = (self.snapshot, Provenance::new(self));
        let class = |(number, class): (usize, &crate::optimize::egraph::Class)| {
            let operation = |member: &crate::optimize::egraph::FrozenNode| {
                let operands: Vec<usize> = member.operands().collect();
                let node = snapshot.node(number, *member);
                let rule = provenance.maker(node).map(|each| self.graph.history[each].rule);
                let rule = rule.map(|rule| self.optimizer.rule(rule).name.to_owned());
                PicturedNode {
                    text: self.terms.node(&node),
                    operands,
                    cost: None,
                    chosen: false,
                    rule,
                }
            };
            PicturedClass {
                name: self.terms.name(class.id),
                ty: class.known.ty.to_string(),
                facts: class.known.described().into_iter().collect(),
                nodes: snapshot.members(number).iter().map(operation).collect(),
            }
        };
        let mut classes: Vec<PicturedClass> =
            snapshot.classes.iter().enumerate().map(class).collect();
        self.add_instructions(&mut classes);
        let outputs = &self.saturated.imported.outputs;
        Picture {
            classes,
            roots: (0..snapshot.root_count).collect(),
            round: self.graph.round,
            nodes: self.graph.egraph.total_number_of_nodes(),
            input: self.terms.definitions(outputs.iter().copied()),
            result: self.chosen(),
            cost: self.solution.as_ref().map(|solution| solution.cost),
        }
    }

    fn add_instructions(&self, classes: &mut Vec<PicturedClass>) {
        let (selection, subjects) = (&self.selection, &self.selection.subjects);
        let mut numbers: BTreeMap<Subject, usize> =
            (0..classes.len()).map(|n| (subjects.of(n), n)).collect();
        let is_chosen = |goal: GoalId, action| {
            self.solution.as_ref().is_some_and(|s| s.chosen[goal] == Some(action))
        };
        let actions = selection.problem.actions.iter();
        let mut ways: Vec<_> = actions
            .flat_map(|(n, each)| each.gives.iter().map(move |&goal| (n, each, goal)))
            .collect();
        ways.sort_by_key(|&(number, action, goal)| (!is_chosen(goal, number), action.cost));
        for (number, action, goal) in ways {
            let (chosen, Some(wanted)) = (is_chosen(goal, number), selection.goals[goal]) else {
                continue;
            };
            let needs =
                || action.needs.iter().filter_map(|&need| Some(selection.goals[need]?.subject));
            let is_run = matches!(selection.tiles[number], Tile::Run(..));
            let is_worth_showing = if chosen {
                is_run || needs().any(|each| each != wanted.subject)
            } else {
                // A constant that only selection knows is shown only if the result uses it.
                is_run && needs().chain([wanted.subject]).all(|each| numbers.contains_key(&each))
            };
            if !is_worth_showing {
                continue;
            }
            let mut class_of = |subject: Subject| {
                *numbers.entry(subject).or_insert_with(|| {
                    let name = format!("{:#x}", subjects.constant(subject).unwrap_or(0));
                    let ty = subjects.ty(subject).to_string();
                    classes.push(PicturedClass {
                        name,
                        ty,
                        facts: BTreeMap::new(),
                        nodes: Vec::new(),
                    });
                    classes.len() - 1
                })
            };
            let (class, operands) =
                (class_of(wanted.subject), needs().map(&mut class_of).collect());
            let name = |goal: GoalId| {
                selection.goals[goal].map(|goal| classes[numbers[&goal.subject]].name.clone())
            };
            let text = self.describe(number, &|goal| name(goal).unwrap_or_default());
            let nodes = &mut classes[class].nodes;
            let others = nodes.iter().filter(|node| node.cost.is_some() && !node.chosen).count();
            if (chosen || others < OTHER_INSTRUCTIONS) && nodes.iter().all(|node| node.text != text)
            {
                nodes.push(PicturedNode {
                    text,
                    operands,
                    cost: Some(action.cost),
                    chosen,
                    rule: None,
                });
            }
        }
    }
}

impl Picture {
    pub fn diagram(&self) -> Diagram {
        let row = |node: &PicturedNode| CardRow {
            text: node
                .cost
                .map_or_else(|| node.text.clone(), |cost| format!("{}  [{cost}]", node.text)),
            is_strong: node.chosen,
            targets: node.operands.clone(),
        };
        let card = |class: &PicturedClass| Card {
            title: format!("{}: {}", class.name, class.ty),
            rows: class.nodes.iter().map(row).collect(),
        };
        Diagram(self.classes.iter().map(card).collect())
    }
}
