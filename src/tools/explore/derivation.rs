//! Which applications of rules a result rests on.
//!
//! egg's explanations slow saturation several times over and expand sharing. This reads the
//! history instead: a node rests on the application that added it, a use of a node on the unions
//! that joined it to what its user named, and an application on the nodes that it matched.

use std::collections::{BTreeSet, VecDeque};

use egg::{Id, Language};
use rustc_hash::{FxHashMap, FxHashSet};

use super::study::Study;
use crate::ir::{Op, Type};
use crate::machine::expr::{Algebra, Expr, Head};
use crate::machine::table::{Instruction, Operand, Source, Table};
use crate::optimize::egraph::{ENode, Graph};
use crate::optimize::select::{Goal, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// How many operations deep an instruction's term is looked for.
const MAX_TERM_DEPTH: u32 = 5;
/// The operators that any action's term may have, because they only look at a register anew.
const VIEWS: [Op; 7] = [Op::Trunc, Op::ZExt, Op::Bitcast, Op::Lo, Op::Hi, Op::Concat, Op::Extract];

pub struct Provenance<'a> {
    study: &'a Study<'a>,
    /// The oldest id of each node, by its final form.
    origins: FxHashMap<ENode, Id>,
    /// The application that added each id.
    makers: Vec<Option<usize>>,
    /// For each id, those joined to it: by an application, or else by congruence or folding.
    joins: Vec<Vec<(Id, Option<usize>)>>,
}

impl<'a> Provenance<'a> {
    pub fn new(study: &'a Study<'a>) -> Self {
        let graph = study.graph;
        let (mut makers, mut joins) = (vec![None; graph.size()], vec![Vec::new(); graph.size()]);
        let mut join = |a: Id, b: Id, by| {
            joins[usize::from(a)].push((b, by));
            joins[usize::from(b)].push((a, by));
        };
        for (index, application) in graph.history.iter().enumerate() {
            application.added.clone().for_each(|id| _ = makers[id].get_or_insert(index));
            join(application.matched, application.result, Some(index));
        }
        let mut origins = FxHashMap::default();
        for (id, node) in (0usize..).map(Id::from).zip(graph.egraph.nodes()) {
            let first = *origins.entry(normal_form(graph, *node)).or_insert(id);
            if first != id {
                join(first, id, None);
            }
        }
        Provenance { study, origins, makers, joins }
    }

    /// The application that added a node, unless it was imported.
    pub fn maker(&self, node: ENode) -> Option<usize> {
        self.makers[usize::from(self.origin(node)?)]
    }

    fn origin(&self, node: ENode) -> Option<Id> {
        self.origins.get(&normal_form(self.study.graph, node)).copied()
    }

    /// The applications that the chosen instructions rest on, oldest first.
    pub fn of_result(&self) -> BTreeSet<usize> {
        let Study { selection, saturated, solution, .. } = self.study;
        let mut used = BTreeSet::new();
        let Some(solution) = solution else { return used };
        let names = saturated.imported.outputs.iter().copied().map(Some);
        let mut pending: Vec<_> = selection.outputs.iter().copied().zip(names).collect();
        let mut seen = FxHashSet::default();
        while let Some((goal, named)) = pending.pop() {
            let Some(action) = solution.chosen[goal].filter(|_| seen.insert((goal, named))) else {
                continue;
            };
            let table = self.study.optimizer.machine().table();
            let leaves = match saturated.find_behind(table, selection, goal, action) {
                Some(find) => {
                    used.insert(find.application);
                    FxHashMap::default()
                }
                None => self.term(goal, action, named, &mut used),
            };
            for &need in &selection.problem.actions[action].needs {
                let named = self.class_of(need).and_then(|class| leaves.get(&class).copied());
                pending.push((need, named));
            }
        }
        self.with_premises(used)
    }

    /// The applications that one action rests on, for giving `goal`.
    pub fn of_action(&self, goal: GoalId, action: ActionId) -> BTreeSet<usize> {
        let mut used = BTreeSet::new();
        self.term(goal, action, None, &mut used);
        self.with_premises(used)
    }

    fn with_premises(&self, mut used: BTreeSet<usize>) -> BTreeSet<usize> {
        let mut pending: Vec<usize> = used.iter().copied().collect();
        while let Some(application) = pending.pop() {
            pending
                .extend(self.premises(application).into_iter().filter(|&each| used.insert(each)));
        }
        used
    }

    /// The earlier applications that made what an application matched.
    pub fn premises(&self, index: usize) -> BTreeSet<usize> {
        let Study { graph, optimizer, .. } = self.study;
        let application = &graph.history[index];
        let mut finder = NodeFinder { graph, bindings: &application.bindings, found: Vec::new() };
        if let Some(rule) = optimizer.rule(application.rule).written() {
            rule.left.fold(&application.dimensions, &mut finder);
        }
        let makers = finder.found.into_iter().filter_map(|node| self.maker(node));
        makers.filter(|&each| each < index).collect()
    }

    fn class_of(&self, goal: GoalId) -> Option<Id> {
        let subjects = &self.study.selection.subjects;
        let subject = self.study.selection.goals[goal]?.subject;
        let constant = subjects
            .constant(subject)
            .map(|bits| ENode::leaf(Op::Const, subjects.ty(subject), bits));
        let class = subjects.class(subject).map(|class| self.study.snapshot[class].id);
        class.or_else(|| self.study.graph.lookup(constant?))
    }

    /// Finds the term by which an action computes its goal from what it needs, and notes what the
    /// term rests on. It gives the id by which the term names each class that it needs.
    fn term(
        &self,
        goal: GoalId,
        action: ActionId,
        named: Option<Id>,
        used: &mut BTreeSet<usize>,
    ) -> FxHashMap<Id, Id> {
        let Study { selection, graph, .. } = self.study;
        let needs = selection.problem.actions[action].needs.iter();
        let mut leaves: FxHashMap<Id, Id> = FxHashMap::default();
        let wanted: Vec<Id> = needs.filter_map(|&need| self.class_of(need)).collect();
        let Some(class) = self.class_of(goal) else { return leaves };
        let mut ops = VIEWS.iter().fold(0, |all, &op| all | 1 << op as u32);
        if let Tile::Run(instruction, _) = &selection.tiles[action] {
            ops |= operators(self.study.optimizer.machine().table(), instruction);
        }
        let mut search =
            TermSearch { provenance: self, wanted: &wanted, ops, best: FxHashMap::default() };
        let mut pending = vec![(class, named, MAX_TERM_DEPTH)];
        while let Some((class, named, depth)) = pending.pop() {
            if wanted.contains(&class) {
                leaves.extend(named.map(|named| (class, named)));
            } else if let Some((_, origin)) = search.smallest(class, depth) {
                let node = graph.egraph.id_to_node(origin);
                used.extend(self.makers[usize::from(origin)].filter(|_| !node.is_leaf()));
                used.extend(named.into_iter().flat_map(|named| self.path(named, origin)));
                let operands = node.children().iter();
                pending.extend(operands.map(|&id| (graph.egraph.find(id), Some(id), depth - 1)));
            }
        }
        leaves
    }

    /// The applications on a shortest chain of unions between two ids. Where only the analysis
    /// joined them there is none.
    fn path(&self, from: Id, to: Id) -> Vec<usize> {
        let mut steps = FxHashMap::from_iter([(from, (from, None))]);
        let mut queue = VecDeque::from([from]);
        while let Some(id) = queue.pop_front().filter(|_| !steps.contains_key(&to)) {
            for &(next, by) in &self.joins[usize::from(id)] {
                steps.entry(next).or_insert_with(|| {
                    queue.push_back(next);
                    (id, by)
                });
            }
        }
        let back = |&(id, _): &(Id, Option<usize>)| steps.get(&id).copied().filter(|_| id != from);
        std::iter::successors(Some((to, None)), back).filter_map(|(_, by)| by).collect()
    }
}

/// Looks for a small term of some operators over some classes.
struct TermSearch<'a> {
    provenance: &'a Provenance<'a>,
    wanted: &'a [Id],
    ops: u128,
    best: FxHashMap<(Id, u32), Option<(u32, Id)>>,
}

impl TermSearch<'_> {
    /// The size of the smallest such term in a class, and the oldest id of its top node.
    fn smallest(&mut self, class: Id, depth: u32) -> Option<(u32, Id)> {
        if let Some(&best) = self.best.get(&(class, depth)) {
            return best;
        }
        let (provenance, mut best) = (self.provenance, None);
        let nodes = provenance.study.graph.egraph[class].iter();
        for node in nodes.filter(|node| node.is_leaf() || depth > 0) {
            if node.is_leaf() || self.ops >> node.op as u32 & 1 != 0 {
                let size = node.children().iter().try_fold(1, |size, &operand| {
                    let is_wanted = self.wanted.contains(&operand);
                    Some(size + if is_wanted { 0 } else { self.smallest(operand, depth - 1)?.0 })
                });
                // An input that the action does not read is no part of its term.
                let size = size.filter(|_| node.op != Op::Input || self.wanted.is_empty());
                best = best.into_iter().chain(size.zip(provenance.origin(*node))).min();
            }
        }
        self.best.insert((class, depth), best);
        best
    }
}

/// The operators in the meanings of an instruction and of its operands' forms, as a bit set.
fn operators(table: &Table, instruction: &Instruction<Goal>) -> u128 {
    let entry = &table.entries[instruction.entry];
    let mut meanings: Vec<&Expr> = entry.results.iter().flat_map(|each| &each.meanings).collect();
    let mut pending: Vec<_> =
        entry.shape.parameters.iter().zip(&instruction.operands[..]).collect();
    while let Some((parameter, operand)) = pending.pop() {
        if let (Source::Mode(_), Operand::Form(index, inner)) = (&parameter.source, operand) {
            let (form, more) = table.form(parameter, *index);
            meanings.extend(more);
            pending.extend(form.parameters.iter().zip(&inner[..]));
        }
    }
    let mut ops = if entry.searcher.is_some() { Op::Bitop3.bit() } else { 0 };
    for meaning in meanings {
        meaning.for_each(&mut |each| {
            ops |= if let Head::Op(op) = each.head { 1 << op as u32 } else { 0 }
        });
    }
    ops
}

fn normal_form(graph: &Graph, node: ENode) -> ENode {
    let node = node.map_children(|id| graph.egraph.find(id));
    node.commuted().map_or(node, |other| node.min(other))
}

/// Expressions as the nodes of the e-graph that they stand for.
struct NodeFinder<'a> {
    graph: &'a Graph,
    bindings: &'a [Id],
    found: Vec<ENode>,
}

impl Algebra for NodeFinder<'_> {
    type Item = Option<Id>;

    fn variable(&mut self, index: usize, _: Type) -> Option<Option<Id>> {
        Some(self.bindings.get(index).copied())
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Option<Id> {
        self.graph.lookup(ENode::leaf(Op::Const, ty, bits))
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Option<Id>], _: Type) -> Option<Id> {
        let node = ENode::new(op, ty, &operands.iter().copied().collect::<Option<Vec<_>>>()?);
        self.found.push(node);
        self.graph.lookup(node)
    }
}
