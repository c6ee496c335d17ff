//! The e-graph and its instructions as `egraph-serialize` has them.
//!
//! Each goal is a class whose nodes are its actions, with their costs, so that other extractors
//! solve our problem. Each class of values is a class too, whose operations cost too much to use.

use egg::Language;
use egraph_serialize::{ClassData, ClassId, Cost, EGraph, Node, NodeId};

use super::study::{StudiedWindow, Study};
use crate::ir::Op;
use crate::machine::asm::{self, MachineInst, Register};
use crate::optimize::Optimizer;
use crate::optimize::select::{Goal, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// The cost of an operation that is no instruction.
const UNSELECTABLE: u32 = 1_000_000;

/// Numbered windows as one graph, after `round` rounds or at the end.
pub fn serialized<'a>(
    optimizer: &Optimizer,
    windows: impl IntoIterator<Item = (usize, &'a StudiedWindow)>,
    round: Option<u32>,
) -> EGraph {
    let mut exported = EGraph::default();
    for (number, window) in windows {
        window.study(optimizer, round, |study| {
            study.export_values(&mut exported, &format!("r{number}"));
            study.export_goals(&mut exported, &format!("r{number}"));
        });
    }
    exported
}

impl Study<'_> {
    fn export_values(&self, out: &mut EGraph, prefix: &str) {
        let egraph = &self.graph.egraph;
        let mut classes: Vec<_> = egraph.classes().collect();
        classes.sort_by_key(|class| class.id);
        for class in classes {
            let eclass = ClassId::from(format!("{prefix}.c{}", class.id));
            for (index, node) in class.iter().enumerate() {
                let op = match node.op {
                    Op::Const => format!("{:#x}", node.payload),
                    Op::Input => format!("input {}", node.payload),
                    _ => node.operator(),
                };
                let child = |&id| format!("{prefix}.c{}.n0", egraph.find(id)).into();
                let (children, cost) =
                    (node.children().iter().map(child).collect(), UNSELECTABLE.into());
                let node = Node { op, children, eclass: eclass.clone(), cost, subsumed: false };
                out.add_node(format!("{eclass}.n{index}"), node);
            }
            let extra =
                class.data.described().into_iter().map(|(key, text)| (key.to_owned(), text));
            let typ = Some(class.data.ty.to_string());
            out.class_data.insert(eclass, ClassData { typ, extra: extra.collect() });
        }
    }

    fn export_goals(&self, out: &mut EGraph, prefix: &str) {
        let (selection, actions) = (&self.selection, &self.selection.problem.actions);
        let is_possible = selection.possible_goals();
        let usable =
            |action: &ActionId| actions[*action].needs.iter().all(|&need| is_possible[need]);
        let mut first_actions = selection.problem.per_goal(None);
        for action in actions.keys().filter(usable) {
            actions[action]
                .gives
                .iter()
                .for_each(|&goal| _ = first_actions[goal].get_or_insert(action));
        }
        let node_id =
            |goal: GoalId, action: ActionId| NodeId::from(format!("{prefix}.{goal}.{action}"));
        let class_id = |goal: GoalId| ClassId::from(format!("{prefix}.{goal}"));
        for action in actions.keys().filter(usable) {
            for &goal in &actions[action].gives {
                let needs = actions[action].needs.iter();
                let children = needs.filter_map(|&g| Some(node_id(g, first_actions[g]?))).collect();
                let (op, cost) = (
                    self.describe(action, &|goal| goal.to_string()),
                    Cost::from(actions[action].cost),
                );
                out.add_node(
                    node_id(goal, action),
                    Node { op, children, eclass: class_id(goal), cost, subsumed: false },
                );
            }
        }
        for (number, goal) in selection.goals.iter().filter(|each| is_possible[each.0]) {
            let mut data = ClassData { typ: None, extra: Default::default() };
            if let Some(goal) = goal {
                let bank = &self.optimizer.machine().table().bank(goal.bank).name;
                data.typ = Some(format!("{} in {bank}", selection.subjects.ty(goal.subject)));
                let value = match selection.subjects.class(goal.subject) {
                    Some(class) => format!("{prefix}.c{}", self.snapshot[class].id),
                    None => {
                        format!("{:#x}", selection.subjects.constant(goal.subject).unwrap_or(0))
                    }
                };
                data.extra.insert("value".to_owned(), value);
            }
            let chosen = self.solution.as_ref().and_then(|solution| solution.chosen[number]);
            data.extra.extend(
                chosen.map(|action| ("chosen".to_owned(), node_id(number, action).to_string())),
            );
            out.class_data.insert(class_id(number), data);
        }
        let roots = selection.outputs.iter().filter(|&&goal| is_possible[goal]);
        out.root_eclasses.extend(roots.map(|&goal| class_id(goal)));
    }

    /// An action's text, with `_` for its results and `name` for the goals that it reads.
    pub(super) fn describe(&self, action: ActionId, name: &dyn Fn(GoalId) -> String) -> String {
        let instruction = match &self.selection.tiles[action] {
            Tile::Input(index) => return format!("input {index}"),
            Tile::Stage => return "boundary".to_owned(),
            Tile::Low => return "low".to_owned(),
            Tile::Half(_) => return "half".to_owned(),
            Tile::High => return "high".to_owned(),
            Tile::Pair => return "pair".to_owned(),
            Tile::Run(instruction, _) => instruction,
        };
        let table = self.optimizer.machine().table();
        let register =
            |goal: &Goal| Register::new(goal.bank, self.selection.number(goal).as_u32() + 1, 1);
        let results = table.entries[instruction.entry].results.iter();
        let results = results.map(|each| Register::new(each.place.bank, 0, 1)).collect();
        let line = MachineInst { instruction: table.rename(instruction, register), results };
        let write = |out: &mut String, register: Register, _, _: &str| match register.first() {
            0 => out.push('_'),
            number => out.push_str(&name(GoalId::from_u32(number - 1))),
        };
        let text = asm::print_with(table, &line, "", &write).unwrap_or_default();
        match text.split_once('\n') {
            Some((first, _)) => format!("{first}; ... ({} instructions)", text.lines().count()),
            None => text,
        }
    }
}
