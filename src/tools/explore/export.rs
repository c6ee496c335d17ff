//! A function's e-graphs and their instructions, in the JSON of `egraph-serialize`.
//!
//! Each goal is a class whose nodes are its actions, with their costs, so that other extractors
//! solve our problem. An action that meets several goals has a class of its own, of which those
//! goals hold free projections, so an extractor that counts each class once pays for it once. Each
//! class of values is a class too, whose operations cost too much to use.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use egg::{Id, Language};
use egraph_serialize::{Node, NodeId};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::provenance::{NodeOrigin, Provenance};
use super::study::{StudiedWindow, Study};
use crate::ir::Op;
use crate::machine::asm::{self, MachineInst, Register};
use crate::optimize::Optimizer;
use crate::optimize::select::{Goal, Tile};
use crate::solve::extract::{ActionId, GoalId, Solution};

/// The cost of an operation that is no instruction.
const UNSELECTABLE: u32 = 1_000_000;

/// The e-graphs of one function that are to be shown. As JSON they are one graph, which is written
/// a window at a time.
pub struct FunctionGraphs<'a> {
    pub optimizer: &'a Optimizer,
    pub function: &'a str,
    /// All the function's windows, which the user knows as regions.
    pub windows: &'a [StudiedWindow],
    /// The only one that is wanted.
    pub region: Option<usize>,
    /// The round after which to look, or else the end.
    pub round: Option<u32>,
}

impl FunctionGraphs<'_> {
    /// The windows that are wanted, with their numbers.
    pub fn wanted(&self) -> impl Iterator<Item = (usize, &StudiedWindow)> {
        let all = self.windows.iter().enumerate();
        all.filter(|(number, _)| self.region.is_none_or(|wanted| wanted == *number))
    }
}

impl Serialize for FunctionGraphs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("function", self.function)?;
        map.serialize_entry("target", self.optimizer.machine().target.name())?;
        map.serialize_entry("nodes", &ByWindow(self, |exporter: &Exporter| exporter.nodes()))?;
        let regions = RefCell::new(Vec::new());
        let classes = |exporter: &Exporter| {
            regions.borrow_mut().push(exporter.region());
            exporter.classes()
        };
        map.serialize_entry("class_data", &ByWindow(self, classes))?;
        let regions = regions.into_inner();
        let roots: Vec<_> = regions.iter().flat_map(|region| &region.roots).collect();
        map.serialize_entry("root_eclasses", &roots)?;
        map.serialize_entry("regions", &regions)?;
        map.end()
    }
}

/// One JSON object with the entries of every window. Each such object selects anew, which is
/// quick, where keeping all the selections would take several times the memory of the e-graphs.
struct ByWindow<'a, F>(&'a FunctionGraphs<'a>, F);

impl<V: Serialize, F: Fn(&Exporter) -> Vec<(String, V)>> Serialize for ByWindow<'_, F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ByWindow(graphs, entries) = self;
        serializer.collect_map(graphs.wanted().flat_map(|(number, window)| {
            window.study(graphs.optimizer, graphs.round, |study| {
                entries(&Exporter::new(study, number))
            })
        }))
    }
}

#[derive(Serialize)]
struct ExportedNode {
    #[serde(flatten)]
    node: Node,
    #[serde(flatten)]
    origin: NodeOrigin,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Serialize)]
struct ExportedRegion {
    id: String,
    /// The IR's name of each output, and its class of values.
    outputs: Vec<BTreeMap<&'static str, String>>,
    roots: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extracted: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unsolved: Option<String>,
}

/// `egraph-serialize` reads only strings here.
type ClassFacts = BTreeMap<&'static str, String>;

struct Exporter<'a> {
    study: &'a Study<'a>,
    prefix: String,
    /// The actions whose needs can all be met.
    usable: Vec<ActionId>,
    /// The first of them that meets each goal.
    first_actions: PrimaryMap<GoalId, Option<ActionId>>,
}

impl<'a> Exporter<'a> {
    fn new(study: &'a Study<'a>, number: usize) -> Self {
        let (problem, usable) = (&study.selection.problem, study.usable_actions());
        let mut first_actions = problem.per_goal(None);
        for &action in usable.iter().rev() {
            problem.actions[action]
                .gives
                .iter()
                .for_each(|&goal| first_actions[goal] = Some(action));
        }
        Exporter { study, prefix: format!("r{number}"), usable, first_actions }
    }

    fn value_class(&self, id: Id) -> String {
        format!("{}.c{}", self.prefix, self.study.graph.egraph.find(id))
    }

    fn goal_class(&self, goal: GoalId) -> String {
        format!("{}.{goal}", self.prefix)
    }

    fn goal_node(&self, goal: GoalId, action: ActionId) -> String {
        format!("{}.{goal}.{action}", self.prefix)
    }

    /// The class of an action that meets several goals, and its only node.
    fn shared(&self, action: ActionId) -> Option<(String, String)> {
        let is_shared = self.study.selection.problem.actions[action].gives.len() > 1;
        is_shared.then(|| format!("{}.{action}", self.prefix)).map(|id| (id.clone(), id + ".n0"))
    }

    fn nodes(&self) -> Vec<(String, ExportedNode)> {
        let (study, mut nodes) = (self.study, Vec::new());
        let exported = |op, children, class: String, cost: u32| ExportedNode {
            node: Node { op, children, eclass: class.into(), cost: cost.into(), subsumed: false },
            origin: NodeOrigin::default(),
            name: None,
        };
        let provenance = Provenance::new(study);
        for id in study.class_ids() {
            for (index, node) in study.graph.egraph[id].iter().enumerate() {
                let op = match node.op {
                    Op::Const => format!("{:#x}", node.payload),
                    Op::Input => format!("input {}", node.payload),
                    _ => node.operator(),
                };
                let child = |&id| NodeId::from(self.value_class(id) + ".n0");
                let children = node.children().iter().map(child).collect();
                let node = ExportedNode {
                    origin: provenance.origin(*node),
                    name: (node.op == Op::Input && study.terms.is_input(id))
                        .then(|| study.terms.name(id)),
                    ..exported(op, children, self.value_class(id), UNSELECTABLE)
                };
                nodes.push((format!("{}.n{index}", self.value_class(id)), node));
            }
        }
        for &id in &self.usable {
            let action = &study.selection.problem.actions[id];
            let child = |&goal: &GoalId| {
                let first = self.first_actions[goal].expect("a usable action's needs can be met");
                NodeId::from(self.goal_node(goal, first))
            };
            let op = study.describe(id, &|_| "_".to_owned(), &|goal| goal.to_string());
            let children = action.needs.iter().map(child).collect();
            let tile = &study.selection.tiles[id];
            if let (Some((class, node)), Tile::Run(_, results)) = (self.shared(id), tile) {
                nodes.push((node.clone(), exported(op, children, class, action.cost)));
                for (&goal, result) in action.gives.iter().zip(results) {
                    let (op, whole) = (format!("result {result}"), vec![node.as_str().into()]);
                    let projection = exported(op, whole, self.goal_class(goal), 0);
                    nodes.push((self.goal_node(goal, id), projection));
                }
            } else {
                debug_assert!(action.gives.len() == 1, "only an instruction meets several goals");
                let mut node =
                    exported(op, children, self.goal_class(action.gives[0]), action.cost);
                if let Tile::Input(index) = tile {
                    node.name = Some(study.window.input_names[*index].clone());
                }
                nodes.push((self.goal_node(action.gives[0], id), node));
            }
        }
        nodes
    }

    fn classes(&self) -> Vec<(String, ClassFacts)> {
        let (study, mut classes) = (self.study, Vec::new());
        let (selection, cover) = (&study.selection, study.cover());
        for id in study.class_ids() {
            let known = study.graph.known(id);
            let mut facts: ClassFacts = known.described().into_iter().collect();
            facts.insert("type", known.ty.to_string());
            let outputs = study.outputs_in(id);
            let input = study.terms.is_input(id).then(|| study.terms.name(id));
            facts.extend(input.or(outputs.clone()).map(|name| ("name", name)));
            facts.extend(outputs.and_then(|_| study.why_unsolved()).map(|why| ("unsolved", why)));
            classes.push((self.value_class(id), facts));
        }
        for (number, goal) in &selection.goals {
            if self.first_actions[number].is_none() {
                continue;
            }
            let mut facts = ClassFacts::new();
            if let Some(Goal { subject, bank, .. }) = *goal {
                let bank = &study.optimizer.machine().table().bank(bank).name;
                facts.insert("type", format!("{} in {bank}", selection.subjects.ty(subject)));
                let value = match selection.subjects.class(subject) {
                    Some(class) => self.value_class(study.snapshot[class].id),
                    None => format!("{:#x}", selection.subjects.constant(subject).unwrap_or(0)),
                };
                facts.insert("value", value);
            }
            let names = study.output_names(|index| selection.outputs[index] == number);
            facts.extend(names.map(|names| ("name", names)));
            let chosen = cover.and_then(|cover| cover.chosen[number]);
            facts.extend(chosen.map(|action| ("chosen", self.goal_node(number, action))));
            classes.push((self.goal_class(number), facts));
        }
        for &action in &self.usable {
            let Some((class, node)) = self.shared(action) else { continue };
            let mut facts = ClassFacts::from([("type", "results".to_owned())]);
            let mut goals = selection.problem.actions[action].gives.iter();
            if goals.any(|&goal| cover.is_some_and(|cover| cover.chosen[goal] == Some(action))) {
                facts.insert("chosen", node);
            }
            classes.push((class, facts));
        }
        classes
    }

    fn region(&self) -> ExportedRegion {
        let study = self.study;
        let outputs = study.window.output_names.iter().zip(&study.saturated.imported.outputs);
        let output = |(name, &id): (&String, _)| {
            BTreeMap::from([("name", name.clone()), ("value", self.value_class(id))])
        };
        let roots = study.selection.outputs.iter().filter(|_| study.cover().is_some());
        ExportedRegion {
            id: self.prefix.clone(),
            outputs: outputs.map(output).collect(),
            roots: roots.map(|&goal| self.goal_class(goal)).collect(),
            extracted: study.cover().map(|cover| cover.cost),
            unsolved: study.why_unsolved(),
        }
    }
}

/// What the JSON and the pictures both say of an e-graph.
impl Study<'_> {
    /// The extraction, unless the window's region got no code.
    pub(super) fn cover(&self) -> Option<&Solution> {
        self.solution.as_ref().filter(|_| self.window.unsolved.is_none())
    }

    /// Why there is no [`cover`](Study::cover), if there is none.
    pub(super) fn why_unsolved(&self) -> Option<String> {
        let obstacle = || self.selection.obstacle(self.optimizer.machine().table()).to_string();
        self.window.unsolved.clone().or_else(|| self.solution.is_none().then(obstacle))
    }

    /// Every class of the e-graph, oldest first.
    pub(super) fn class_ids(&self) -> Vec<Id> {
        let mut ids: Vec<_> = self.graph.egraph.classes().map(|class| class.id).collect();
        ids.sort_unstable();
        ids
    }

    /// The actions whose needs can all be met.
    pub(super) fn usable_actions(&self) -> Vec<ActionId> {
        let (actions, is_possible) =
            (&self.selection.problem.actions, self.selection.possible_goals());
        actions
            .keys()
            .filter(|&id| actions[id].needs.iter().all(|&need| is_possible[need]))
            .collect()
    }

    /// The IR's names for the outputs that a class holds, if it holds any.
    pub(super) fn outputs_in(&self, class: Id) -> Option<String> {
        let outputs = &self.saturated.imported.outputs;
        self.output_names(|index| self.graph.egraph.find(outputs[index]) == class)
    }

    fn output_names(&self, is_meant: impl Fn(usize) -> bool) -> Option<String> {
        let names = self.window.output_names.iter().enumerate();
        let mut names: Vec<_> =
            names.filter(|each| is_meant(each.0)).map(|each| &**each.1).collect();
        names.dedup();
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// An action's text. `result` names its results by their indexes, and `operand` the goals that
    /// it reads.
    pub(super) fn describe(
        &self,
        action: ActionId,
        result: &dyn Fn(usize) -> String,
        operand: &dyn Fn(GoalId) -> String,
    ) -> String {
        let instruction = match &self.selection.tiles[action] {
            Tile::Input(index) => return format!("input {index}"),
            Tile::Stage => return "boundary".to_owned(),
            Tile::Low => return "low".to_owned(),
            Tile::Half(_) => return "half".to_owned(),
            Tile::High => return "high".to_owned(),
            Tile::Pair => return "pair".to_owned(),
            Tile::Run(instruction, _) => instruction,
        };
        // The results take the first register numbers, and the goals take the rest.
        let table = self.optimizer.machine().table();
        let results = &table.entries[instruction.entry].results;
        let first_goal = results.len() as u32;
        let register = |goal: &Goal| {
            Register::new(goal.bank, first_goal + self.selection.number(goal).as_u32(), 1)
        };
        let results = (0..).zip(results).map(|(n, each)| Register::new(each.place.bank, n, 1));
        let line = MachineInst {
            instruction: table.rename(instruction, register),
            results: results.collect(),
        };
        let write = |out: &mut String, register: Register, _, _: &str| {
            *out += &match register.first().checked_sub(first_goal) {
                Some(goal) => operand(GoalId::from_u32(goal)),
                None => result(register.first() as usize),
            };
        };
        let text = asm::print_with(table, &line, "", &write).unwrap_or_default();
        match text.split_once('\n') {
            Some((first, _)) => format!("{first}; ... ({} instructions)", text.lines().count()),
            None => text,
        }
    }
}
