//! An e-graph as people look at it: classes of values, each with its operations and instructions.
//!
//! A picture holds every e-node and every usable instruction, on one set of names. Whoever draws it
//! leaves some out, and says how many.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use egg::{Id, Language};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::alternatives::{Alternatives, Margin};
use super::diagram::{Card, CardRow, Diagram};
use super::export::FunctionGraphs;
use super::provenance::{NodeOrigin, Provenance};
use super::study::{StudiedWindow, Study};
use crate::ir::{Op, print};
use crate::machine::table::BankId;
use crate::optimize::Optimizer;
use crate::optimize::select::{Goal, Subject, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// How many instructions of a class a diagram shows, unless more are chosen.
const DRAWN_INSTRUCTIONS: usize = 3;

#[derive(Serialize)]
pub struct Picture {
    classes: Vec<PicturedClass>,
    roots: Vec<usize>,
    /// How many rounds of saturation it has had.
    pub(super) round: u32,
    /// How many e-nodes it has, not counting instructions.
    nodes: usize,
    /// The bank of every register that is not marked with another.
    bank: String,
    input: Vec<String>,
    /// The chosen nodes, each after its operands.
    result: Vec<String>,
    cost: Option<u64>,
    unsolved: Option<String>,
}

#[derive(Default, Serialize)]
struct PicturedClass {
    #[serde(skip)]
    name: String,
    /// Its name and type, and whether it is an output.
    title: String,
    facts: BTreeMap<&'static str, String>,
    /// The chosen instructions, the runners-up, the other instructions, and then the operations.
    nodes: Vec<PicturedNode>,
}

#[derive(Default, Serialize)]
struct PicturedNode {
    text: String,
    /// The classes to draw arrows to. A constant that needs no register is only in the text.
    operands: Vec<usize>,
    /// An instruction's own cost, and its cost with its operands.
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<(u32, u64)>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    chosen: bool,
    /// Whether it is an instruction that also stands in another class, where it is counted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repeat: bool,
    /// A runner-up has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    margin: Option<Margin>,
    #[serde(flatten)]
    origin: NodeOrigin,
}

/// The e-graph after `round` rounds, or at the end.
pub fn picture(optimizer: &Optimizer, window: &StudiedWindow, round: Option<u32>) -> Picture {
    window.study(optimizer, round, |study| Painter::new(study).picture())
}

struct Painter<'a> {
    study: &'a Study<'a>,
    classes: Vec<PicturedClass>,
    /// The index in `classes` of each e-class, and of each value that selection knows.
    of_id: FxHashMap<Id, usize>,
    of_subject: BTreeMap<Subject, usize>,
    usable: Vec<ActionId>,
    usual_bank: Option<BankId>,
}

impl<'a> Painter<'a> {
    fn new(study: &'a Study<'a>) -> Self {
        let (ids, provenance) = (study.class_ids(), Provenance::new(study));
        let of_id: FxHashMap<Id, usize> = ids.iter().copied().zip(0..).collect();
        let class = |&id: &Id| {
            let known = study.graph.known(id);
            let nodes = study.graph.egraph[id].iter().filter(|node| node.op != Op::Const);
            let nodes = nodes.map(|node| {
                let operands = node.children().iter().map(|&id| study.graph.egraph.find(id));
                let operands = operands.filter(|&id| study.graph.known(id).constant.is_none());
                PicturedNode {
                    text: if node.is_leaf() { "input".to_owned() } else { study.terms.node(node) },
                    operands: operands.map(|id| of_id[&id]).collect(),
                    origin: provenance.origin(*node),
                    ..PicturedNode::default()
                }
            });
            let name = study.terms.name(id);
            let output = match study.outputs_in(id) {
                None => String::new(),
                Some(outputs) if outputs == name => ", output".to_owned(),
                Some(outputs) => format!(", output {outputs}"),
            };
            PicturedClass {
                title: format!("{name}: {}{output}", known.ty),
                name,
                facts: known.described().into_iter().collect(),
                nodes: nodes.collect(),
            }
        };
        let mut classes: Vec<_> = ids.iter().map(class).collect();

        let (selection, usable) = (&study.selection, study.usable_actions());
        let mut of_subject = BTreeMap::new();
        let given = usable.iter().flat_map(|&action| &selection.problem.actions[action].gives);
        for Goal { subject, .. } in given.filter_map(|&goal| selection.goals[goal]) {
            of_subject.entry(subject).or_insert_with(|| {
                if let Some(class) = selection.subjects.class(subject) {
                    return of_id[&study.snapshot[class].id];
                }
                let ty = selection.subjects.ty(subject);
                let name = print::constant(ty, selection.subjects.constant(subject).unwrap_or(0));
                let title = format!("{name}: {ty}");
                classes.push(PicturedClass { name, title, ..Default::default() });
                classes.len() - 1
            });
        }
        let window = &study.window.run.window;
        let banks = || window.inputs.iter().chain(&window.outputs).map(|(_, place)| place.bank);
        let usual_bank = banks().max_by_key(|&bank| banks().filter(|&each| each == bank).count());
        Painter { study, classes, of_id, of_subject, usable, usual_bank }
    }

    fn picture(mut self) -> Picture {
        let study = self.study;
        let result = self.result();
        for (class, node) in self.instructions() {
            self.classes[class].nodes.push(node);
        }
        for class in &mut self.classes {
            class.nodes.sort_by_key(|node| {
                (!node.chosen, node.margin.is_none(), node.cost.map_or(u64::MAX, |cost| cost.1))
            });
        }
        let outputs = &study.saturated.imported.outputs;
        let table = study.optimizer.machine().table();
        Picture {
            roots: outputs.iter().map(|&id| self.of_id[&study.graph.egraph.find(id)]).collect(),
            classes: self.classes,
            round: study.graph.round,
            nodes: study.graph.egraph.total_number_of_nodes(),
            bank: self.usual_bank.map(|bank| table.bank(bank).name.clone()).unwrap_or_default(),
            input: study.terms.definitions(outputs.iter().copied()),
            result,
            cost: study.cover().map(|cover| cover.cost),
            unsolved: study.why_unsolved(),
        }
    }

    /// The class of a goal, unless the goal is a boundary.
    fn class_of(&self, goal: GoalId) -> Option<usize> {
        self.study.selection.goals[goal].map(|goal| self.of_subject[&goal.subject])
    }

    /// A goal's class, and its bank if that is unusual. A constant always has its bank, which tells
    /// it from an immediate.
    fn name(&self, goal: GoalId) -> String {
        let selection = &self.study.selection;
        let Some(Goal { subject, bank, .. }) = selection.goals[goal] else { return String::new() };
        let name = &self.classes[self.of_subject[&subject]].name;
        if Some(bank) == self.usual_bank && selection.subjects.constant(subject).is_none() {
            return name.clone();
        }
        format!("{name}@{}", self.study.optimizer.machine().table().bank(bank).name)
    }

    fn is_chosen(&self, goal: GoalId, action: ActionId) -> bool {
        self.study.cover().is_some_and(|cover| cover.chosen[goal] == Some(action))
    }

    /// An action's text, unless it is free and stays within its class. One register may hold several
    /// classes, such as a value and its truncation, and is named for those that are `meant`.
    fn text(&self, id: ActionId, is_meant: &dyn Fn(GoalId) -> bool) -> Option<String> {
        let selection = &self.study.selection;
        let action = &selection.problem.actions[id];
        let (first, class) = (action.gives[0], self.class_of(action.gives[0])?);
        let mut sources = action.needs.iter().filter_map(|&need| self.class_of(need));
        let stays = sources.all(|source| source == class);
        let verb = match &selection.tiles[id] {
            Tile::Run(_, results) => {
                let result = |index| {
                    let held = results.iter().zip(&action.gives).filter(|each| *each.0 == index);
                    let mut held = held.map(|(_, &goal)| goal);
                    let meant = held.clone().filter(|&goal| is_meant(goal));
                    let names: BTreeSet<_> = meant.map(|goal| self.name(goal)).collect();
                    if names.is_empty() {
                        return held.next().map_or("_".to_owned(), |goal| self.name(goal));
                    }
                    Vec::from_iter(names).join("=")
                };
                let meant = results.iter().zip(&action.gives).filter(|each| is_meant(*each.1));
                let meant = meant.map(|(&index, _)| index).collect();
                return Some(self.instruction_text(id, meant, &result));
            }
            _ if stays && action.cost == 0 => return None,
            Tile::Input(_) => return Some(format!("{} = from an earlier block", self.name(first))),
            _ if stays => "copy",
            Tile::Pair => "pair",
            Tile::High => "high half",
            Tile::Low | Tile::Half(_) | Tile::Stage => "low bits",
        };
        let operands: Vec<_> = action.needs.iter().map(|&need| self.name(need)).collect();
        Some(format!("{} = {verb} of {}", self.name(first), operands.join(", ")))
    }

    /// An instruction as in assembly, and then the flags and tied operands that assembly implies.
    fn instruction_text(
        &self,
        id: ActionId,
        meant_results: BTreeSet<usize>,
        result_name: &dyn Fn(usize) -> String,
    ) -> String {
        let unwritten = RefCell::new(meant_results);
        let unread = RefCell::new(self.study.selection.problem.actions[id].needs.clone());
        let result = |index| {
            unwritten.borrow_mut().remove(&index);
            result_name(index)
        };
        let operand = |goal| {
            unread.borrow_mut().retain(|need| *need != goal);
            self.name(goal)
        };
        let text = self.study.describe(id, &result, &operand);
        let sets = unwritten.take().into_iter().map(|at| format!("; sets {}", result_name(at)));
        let reads = unread.take().into_iter().map(|goal| format!("; reads {}", self.name(goal)));
        [text].into_iter().chain(sets).chain(reads).collect()
    }

    /// A node for each action, in each class that it computes.
    fn instructions(&self) -> Vec<(usize, PicturedNode)> {
        let (selection, alternatives) = (&self.study.selection, Alternatives::new(self.study));
        let actions = &selection.problem.actions;
        let is_run = |action: ActionId| matches!(selection.tiles[action], Tile::Run(..));
        let texts: BTreeMap<ActionId, String> =
            self.usable.iter().filter_map(|&id| Some((id, self.text(id, &|_| false)?))).collect();

        let (mut chosen, mut margins) = (FxHashSet::default(), FxHashMap::default());
        for (goal, &action) in self.study.cover().iter().flat_map(|cover| &cover.chosen) {
            let Some(action) = action else { continue };
            let Some(class) = self.class_of(goal) else { continue };
            if chosen.insert((class, action)) && is_run(action) {
                // The winner with its operands in another order is no rival.
                let winner = words(&texts[&action]);
                let twins = texts.iter().filter(|(_, text)| {
                    text.len() == texts[&action].len() && words(text) == winner
                });
                let banned: Vec<_> = twins.map(|(&id, _)| id).collect();
                if let Some((rival, margin)) = alternatives.runner_up(goal, &banned) {
                    margins.entry((class, rival)).or_insert(margin);
                }
            }
        }

        let mut nodes = Vec::new();
        for id in texts.into_keys() {
            let mut homes: Vec<_> =
                actions[id].gives.iter().filter_map(|&goal| self.class_of(goal)).collect();
            homes.sort_by_key(|&class| (!chosen.contains(&(class, id)), class));
            homes.dedup();
            for &class in &homes {
                let chosen = chosen.contains(&(class, id));
                let margin = margins.get(&(class, id)).copied().filter(|_| !chosen);
                // Every view repeats an operation, once for each constraint on its register.
                if chosen || margin.is_some() || is_run(id) {
                    let operands = actions[id].needs.iter().filter_map(|&need| self.class_of(need));
                    let is_meant = |goal| match chosen {
                        true => self.is_chosen(goal, id),
                        false => self.class_of(goal) == Some(class),
                    };
                    let node = PicturedNode {
                        text: self.text(id, &is_meant).unwrap_or_default(),
                        repeat: class != homes[0],
                        operands: operands.filter(|&operand| operand != class).collect(),
                        cost: Some((actions[id].cost, alternatives.with_operands(id))),
                        chosen,
                        margin,
                        origin: NodeOrigin::default(),
                    };
                    nodes.push((class, node));
                }
            }
        }
        nodes
    }

    fn result(&self) -> Vec<String> {
        let Some(cover) = self.study.cover() else { return Vec::new() };
        let selection = &self.study.selection;
        let entering = |goal: &GoalId| Some((cover.chosen[*goal]?, false));
        let mut pending: Vec<_> = selection.outputs.iter().rev().filter_map(entering).collect();
        let (mut seen, mut lines) = (FxHashSet::default(), Vec::new());
        while let Some((action, is_leaving)) = pending.pop() {
            if is_leaving {
                lines.extend(self.text(action, &|goal| self.is_chosen(goal, action)));
            } else if seen.insert(action) {
                pending.push((action, true));
                let needs = selection.problem.actions[action].needs.iter();
                pending.extend(needs.rev().filter_map(entering));
            }
        }
        lines
    }
}

/// An instruction's mnemonic and operands, in no particular order.
fn words(text: &str) -> Vec<&str> {
    let mut words: Vec<_> = text.split([' ', ',', ';']).collect();
    words.sort_unstable();
    words
}

impl Picture {
    /// How many operations and instructions it holds.
    pub(super) fn size(&self) -> usize {
        self.classes.iter().map(|class| class.nodes.len()).sum()
    }
}

/// The first of the e-graphs that are wanted, with a card that says what is shown.
pub fn egraph_diagram(graphs: &FunctionGraphs) -> Option<Diagram> {
    let (number, window) = graphs.wanted().next()?;
    let picture = picture(graphs.optimizer, window, graphs.round);
    let plain = |text| CardRow { text, is_strong: false, targets: Vec::new() };

    // Classes get their cards in the order in which arrows reach them.
    let mut order = Vec::new();
    let card_of = |order: &mut Vec<usize>, class: usize| {
        order.iter().position(|&each| each == class).unwrap_or_else(|| {
            order.push(class);
            order.len() - 1
        })
    };
    picture.roots.iter().for_each(|&root| _ = card_of(&mut order, root));
    let mut cards = Vec::new();
    while let Some(class) = order.get(cards.len()).map(|&class| &picture.classes[class]) {
        let drawn = class.nodes.iter().enumerate().filter(|&(index, node)| {
            node.chosen || node.cost.is_none() || index < DRAWN_INSTRUCTIONS
        });
        let row = |(_, node): (usize, &PicturedNode)| CardRow {
            text: match (node.cost, node.margin) {
                (None, _) => node.text.clone(),
                (Some((_, total)), None) => format!("{}  [{total}]", node.text),
                (Some((_, total)), Some(Margin { cost, .. })) => {
                    format!("{}  [{total}] runner-up {cost:+}", node.text)
                }
            },
            is_strong: node.chosen,
            targets: node.operands.iter().map(|&class| card_of(&mut order, class)).collect(),
        };
        let mut rows: Vec<_> = drawn.map(row).collect();
        if let hidden @ 1.. = class.nodes.len() - rows.len() {
            rows.push(plain(format!("and {hidden} more")));
        }
        cards.push(Card { title: class.title.clone(), rows });
    }

    let mut lines = vec![
        format!(
            "{} of {} classes, after round {}",
            cards.len(),
            picture.classes.len(),
            picture.round
        ),
        "[n] is an instruction's cost with its operands".to_owned(),
        format!("registers are {}, unless marked with @", picture.bank),
    ];
    if let count @ 2.. = graphs.windows.len() {
        lines.insert(0, format!("only region {number} of {count}, counted from 0"));
    }
    lines.extend(picture.unsolved.map(|why| format!("not solved: {why}")));
    let title = format!("{:.60} on {}", graphs.function, graphs.optimizer.machine().target.name());
    cards.push(Card { title, rows: lines.into_iter().map(plain).collect() });
    Some(Diagram(cards))
}
