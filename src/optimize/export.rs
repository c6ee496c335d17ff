//! The e-graph and its instructions as `egraph-serialize` has them.
//!
//! Each goal is a class whose nodes are its actions, with their costs, so that other extractors
//! solve our problem. Each class of values is a class too, whose operations cost too much to use.

use egg::Language;
use egraph_serialize::{ClassData, ClassId, Cost, EGraph, Node, NodeId};

use super::Optimizer;
use super::solve::Saturated;
use crate::asm::{self, Line, Register};
use crate::extract::Solution;
use crate::ir::{Function, Op};
use crate::region::{self, Cutter, Region};
use crate::report::FunctionReport;
use crate::rules::Instruction;
use crate::select::{Choice, Goal, Selection};

/// The cost of an operation that is no instruction.
const UNSELECTABLE: f64 = 1e6;

impl Optimizer {
    /// All the windows of all of a function's regions, as one graph.
    pub(crate) fn egraph(&self, function: &Function) -> Result<EGraph, String> {
        let mut exported = EGraph::default();
        let regions = self.regions(function);
        for (number, task) in
            regions.iter().flat_map(|region| self.tasks(region, false)).enumerate()
        {
            let saturated = self.saturate(&task);
            let selection = self.select(&task, &saturated);
            let solution =
                self.extract(&saturated, &selection, &mut FunctionReport::default()).ok();
            export_values(&mut exported, &format!("r{number}"), &saturated);
            self.export_goals(&mut exported, &format!("r{number}"), &selection, solution.as_ref());
        }
        Ok(exported)
    }

    /// The function's regions that compute something, first to last.
    fn regions(&self, function: &Function) -> Vec<Region> {
        if let Ok((region, _)) = region::frame(&self.machine, function, self.options.assume_noundef)
        {
            return vec![region];
        }
        let mut cutter = Cutter::new(&self.machine, function, self.options.assume_noundef);
        let mut regions = Vec::new();
        while let Some((_, region)) = cutter.next_region() {
            region.inputs.iter().for_each(|input| cutter.export(input.origin));
            regions.extend((!region.outputs.is_empty()).then_some(region));
        }
        regions.reverse();
        regions
    }

    fn export_goals(
        &self,
        out: &mut EGraph,
        prefix: &str,
        selection: &Selection,
        solution: Option<&Solution>,
    ) {
        let actions = &selection.problem.actions;
        let is_possible = selection.possible_goals();
        let usable = |action: &usize| actions[*action].needs.iter().all(|&need| is_possible[need]);
        let mut first_actions = vec![None; selection.goals.len()];
        for action in (0..actions.len()).filter(usable) {
            actions[action]
                .gives
                .iter()
                .for_each(|&goal| _ = first_actions[goal].get_or_insert(action));
        }
        let node_id =
            |goal: usize, action: usize| NodeId::from(format!("{prefix}.g{goal}.a{action}"));
        let class_id = |goal: usize| ClassId::from(format!("{prefix}.g{goal}"));
        for action in (0..actions.len()).filter(usable) {
            let needs = actions[action].needs.iter();
            let children: Vec<_> =
                needs.filter_map(|&g| Some(node_id(g, first_actions[g]?))).collect();
            for &goal in &actions[action].gives {
                let cost = Cost::from(actions[action].cost);
                let (op, children) =
                    (self.describe(&selection.choices[action], selection), children.clone());
                out.add_node(
                    node_id(goal, action),
                    Node { op, children, eclass: class_id(goal), cost, subsumed: false },
                );
            }
        }
        for (number, goal) in selection.goals.iter().enumerate().filter(|each| is_possible[each.0])
        {
            let mut data = ClassData { typ: None, extra: Default::default() };
            if let Some(goal) = goal {
                let bank = &self.machine.table().bank(goal.bank).name;
                data.typ = Some(format!("{} in {bank}", selection.subjects.ty(goal.subject)));
                let value = match selection.subjects.class(goal.subject) {
                    Some(class) => format!("{prefix}.c{}", selection.subjects.snapshot[class].id),
                    None => {
                        format!("{:#x}", selection.subjects.constant(goal.subject).unwrap_or(0))
                    }
                };
                data.extra.insert("value".to_owned(), value);
            }
            let chosen = solution.and_then(|solution| solution.chosen[number]);
            data.extra.extend(
                chosen.map(|action| ("chosen".to_owned(), node_id(number, action).to_string())),
            );
            out.class_data.insert(class_id(number), data);
        }
        let roots = selection.outputs.iter().filter(|&&goal| is_possible[goal]);
        out.root_eclasses.extend(roots.map(|&goal| class_id(goal)));
    }

    fn describe(&self, choice: &Choice, selection: &Selection) -> String {
        match choice {
            Choice::Input(index) => format!("input {index}"),
            Choice::Stage => "boundary".to_owned(),
            Choice::Low => "low".to_owned(),
            Choice::High => "high".to_owned(),
            Choice::Pair => "pair".to_owned(),
            Choice::Half(_) => "half of a pair".to_owned(),
            Choice::Run(instruction, _) => self.describe_instruction(instruction, selection),
        }
    }

    /// Its text, with `_` for results and `gN` for the goals that it reads.
    fn describe_instruction(
        &self,
        instruction: &Instruction<Goal>,
        selection: &Selection,
    ) -> String {
        let table = self.machine.table();
        let register = |goal: &Goal| Register::new(goal.bank, selection.number(goal) as u32 + 1, 1);
        let results = table.entries[instruction.entry].results.iter();
        let results = results.map(|each| Register::new(each.place.bank, 0, 1)).collect();
        let line = Line { instruction: table.rename(instruction, register), results };
        let name = |out: &mut String, register: Register, _, _: &str| match register.first() {
            0 => out.push('_'),
            number => out.push_str(&format!("g{}", number - 1)),
        };
        asm::print_with(table, &line, "", &name).unwrap_or_default().replace('\n', "; ")
    }
}

fn export_values(out: &mut EGraph, prefix: &str, saturated: &Saturated) {
    let egraph = &saturated.imported.graph.egraph;
    let mut classes: Vec<_> = egraph.classes().collect();
    classes.sort_by_key(|class| class.id);
    for class in classes {
        let eclass = ClassId::from(format!("{prefix}.c{}", class.id));
        for (index, node) in class.iter().enumerate() {
            let op = match node.op {
                Op::Const => format!("{:#x}", node.payload),
                Op::Input => format!("input {}", node.payload),
                op => op.name().to_owned(),
            };
            let children = node
                .children()
                .iter()
                .map(|&id| format!("{prefix}.c{}.n0", egraph.find(id)).into());
            let cost = Cost::new(UNSELECTABLE).expect("it is a number");
            let node = Node {
                op,
                children: children.collect(),
                eclass: eclass.clone(),
                cost,
                subsumed: false,
            };
            out.add_node(format!("{eclass}.n{index}"), node);
        }
        let extra = class.data.described().into_iter().map(|(key, text)| (key.to_owned(), text));
        out.class_data.insert(
            eclass,
            ClassData { typ: Some(class.data.ty.to_string()), extra: extra.collect() },
        );
    }
}
