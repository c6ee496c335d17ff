//! Adds a find to the e-graph, in two forms. The term that its instructions compute is united with
//! the cut's root. The instructions themselves become hints to selection, because no pattern of the
//! table need match that term.
//!
//! A register may have garbage above a narrow value. The find is proved for all garbage, so the
//! term may take it as zeros. But an instruction that reads the garbage does not compute its part
//! of that term: a 32-bit shift right of an `i8` moves garbage down, where the term moves zeros.
//! Such a result gets a new class with no e-nodes, which nothing else can use.
//!
//! A view needs no hint. It becomes an e-node on its operands' classes, which selection sees
//! through.

use egg::Id;

use super::compiled::Means;
use super::enumerator::Enumerator;
use super::find::Find;
use super::operand::RegisterSource;
use super::row::repeated;
use super::sites::Site;
use super::terms::{Equality, tidy};
use crate::ir::{Dag, Op, Type, Value};
use crate::machine::table::{self, Holds, Operand, Place};
use crate::optimize::egraph::{Application, ENode, Graph, RuleId};
use crate::optimize::select::{Hint, RegisterConstraint};

/// A find that is in an e-graph.
pub struct Entered {
    /// Its index in the e-graph's history.
    pub application: usize,
    pub equality: Equality,
    /// One for each instruction, in order.
    pub steps: Vec<Hint>,
    /// Whether the equality rests on more than its inputs' facts.
    pub needs_premises: bool,
}

/// Unites the root with what the find computes, in the name of `rule`. It does not rebuild.
pub fn enter(
    enumerator: &Enumerator,
    graph: &mut Graph,
    rule: RuleId,
    site: &Site,
    find: &Find,
) -> Entered {
    let (tables @ (table, compiled), cut) = (enumerator.tables(), &site.cut);
    let (mut long, mut dag) = (cut.dag.clone(), cut.dag.clone());
    let registers = cut.registers(table, &mut long);
    let values = find.lift(tables, cut, &mut long, &registers);
    let tidied = tidy(&mut dag, &long);
    let values: Vec<Value> = values.into_iter().map(|value| tidied[value.index()]).collect();

    let first = graph.size();
    let seeds = cut.seeds.iter().map(|seed| seed.value);
    let ids = add_terms(graph, &dag, values.iter().copied().chain(seeds), &site.inputs);
    let right = *values.last().expect("the root comes last");
    graph.egraph.union(site.root, ids[right.index()]);

    // The class of each step, and whether it is that of its term.
    let (mut steps, mut made) = (Vec::<Hint>::new(), Vec::<(Id, bool)>::new());
    for (index, step) in find.steps.iter().enumerate() {
        let (operation, mut is_clean) = (&compiled.operations[step.operation], true);
        let mut read = |graph: &mut Graph, source, place: Place, read: Type| {
            let bank = table.bank(place.bank);
            let condition = place.pinned.filter(|_| bank.holds == Holds::Flags);
            let mut need = condition.map_or(RegisterConstraint::Any, RegisterConstraint::At);
            let class = match source {
                RegisterSource::Constant(bits) => graph.constant(read, repeated(bits, read.size())),
                RegisterSource::Seed(seed) => {
                    let (value, ty) = (cut.seeds[seed].value, cut.dag[cut.seeds[seed].value].ty);
                    is_clean &= read.size() <= ty.size() && (!ty.is_vector() || bank.is_dense(ty));
                    site.seeds[seed].unwrap_or(ids[value.index()])
                }
                RegisterSource::Step(earlier) => {
                    is_clean &= made[earlier].1;
                    if read.size() > dag[values[earlier]].ty.size() {
                        need = RegisterConstraint::Cleared;
                    }
                    made[earlier].0
                }
            };
            (class, place.bank, need)
        };
        let own = |is_clean: bool| match index + 1 == find.steps.len() {
            true => Some(site.root),
            false => is_clean.then(|| ids[values[index].index()]),
        };
        let class = match operation.means {
            Means::Instruction { entry, result } => {
                let (instruction, mut reads) = (step.instruction(entry), Vec::new());
                table.walk(&instruction, |leaf| {
                    if let (Operand::Register(source), table::Source::Register(place)) =
                        (leaf.operand, &leaf.parameter.source)
                    {
                        reads.push(read(graph, *source, *place, leaf.parameter.ty));
                    }
                });
                let is_uniform = table.bank(operation.home.bank).is_uniform;
                let class =
                    own(is_clean).unwrap_or_else(|| opaque(graph, operation.ty, is_uniform));
                let mut reads = reads.into_iter();
                let instruction =
                    table.rename(&instruction, |_| reads.next().expect("one for each register"));
                steps.push(Hint { class, instruction, result });
                class
            }
            Means::View(op) => {
                let (place, ty) =
                    (Place { bank: operation.home.bank, pinned: None }, operation.types[0]);
                let operand = |source| {
                    let (class, ..) = read(graph, source, place, ty);
                    seen_as(graph, class, ty)
                };
                let operands: Vec<Id> = step.sources().into_iter().map(operand).collect();
                let view = graph.add(op, operation.ty, &operands);
                own(is_clean).map_or(view, |class| {
                    let seen = seen_as(graph, view, graph.known(class).ty);
                    graph.egraph.union(class, seen);
                    class
                })
            }
        };
        made.push((class, is_clean));
    }

    graph.history.push(Application {
        rule,
        round: graph.round,
        matched: site.root,
        result: ids[right.index()],
        bindings: site.inputs.iter().copied().collect(),
        dimensions: Default::default(),
        added: first..graph.size(),
    });
    let equality = Equality { dag, facts: cut.facts.clone(), left: cut.root, right };
    Entered {
        application: graph.history.len() - 1,
        equality,
        steps,
        needs_premises: find.needs_premises,
    }
}

/// The class of each node that `roots` need.
fn add_terms(
    graph: &mut Graph,
    dag: &Dag,
    roots: impl Iterator<Item = Value>,
    inputs: &[Id],
) -> Vec<Id> {
    let (is_needed, mut ids) = (dag.reachable(roots), vec![Id::default(); dag.len()]);
    for (value, node) in dag.iter().filter(|(value, _)| is_needed[value.index()]) {
        let operands: Vec<Id> = node.operands().iter().map(|each| ids[each.index()]).collect();
        ids[value.index()] = match node.op {
            Op::Input => inputs[node.payload as usize],
            Op::Const => graph.constant(node.ty, node.payload),
            op => graph.add(op, node.ty, &operands),
        };
    }
    ids
}

/// A class as another type of its size, or as a narrower scalar. Its register holds that too.
fn seen_as(graph: &mut Graph, class: Id, ty: Type) -> Id {
    match graph.known(class).ty {
        own if own == ty => class,
        own if own.size() == ty.size() => graph.add(Op::Bitcast, ty, &[class]),
        _ => graph.add(Op::Trunc, ty, &[class]),
    }
}

/// A class that equals no other. Its number is past any real input's.
fn opaque(graph: &mut Graph, ty: Type, is_uniform: bool) -> Id {
    let id = graph.egraph.add(ENode::leaf(Op::Input, ty, (1 << 32) + graph.size() as u128));
    let mut known = *graph.known(id);
    known.is_uniform = is_uniform;
    graph.learn(id, &known);
    id
}
