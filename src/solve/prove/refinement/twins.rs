//! Matches the target's float arithmetic with the source's, where it has freedoms.
//!
//! If two operations are alike, have equal operands, and the source's is at least as free, then the
//! source can choose whatever the target does. So their results become one new input, and their
//! operands become further pairs. A wrong match only makes a claim that cannot be proved.

use fastrand::Rng;
use rustc_hash::FxHashMap;

use super::sides::{LiveDag, Sides};
use crate::ir::{Dag, Flags, Node, Op, Value, poison};

/// On how many inputs the operands of two operations are compared.
const SAMPLES: u32 = 12;

/// Whether the target may give other bits than a machine would for the same operations.
pub fn has_freedoms(sides: &Sides) -> bool {
    let must_quiet = sides.source.iter().any(|(_, node)| node.flags.contains(Flags::QUIETS));
    let may_signal = |node: &Node| node.op.makes_float() && !node.flags.contains(Flags::QUIETS);
    sides.target.iter().any(|(_, node)| is_free(node) || must_quiet && may_signal(node))
}

fn is_free(node: &Node) -> bool {
    match node.op {
        Op::MinNum | Op::MaxNum => true,
        op if op.makes_float() => node.flags.intersects(Flags::FREEDOMS),
        _ => node.flags.contains(Flags::NO_SIGNED_ZEROS) && node.ty.bits() > 1,
    }
}

type ValuePairs = Vec<(Value, Value)>;

/// An operation of the source's and one of the target's.
struct Twin {
    values: [Value; 2],
    /// The operands that must be equal.
    operands: ValuePairs,
}

/// The source, the target and the pairs, with all of the target's float arithmetic shared.
pub fn shared(sides: &Sides) -> Option<(Dag, Dag, ValuePairs)> {
    let twins = matched(sides)?;
    let (source, from_source) = abstracted(sides, &twins, 0);
    let (target, from_target) = abstracted(sides, &twins, 1);
    let pairs = sides.pairs.iter().chain(twins.iter().flat_map(|twin| &twin.operands));
    let pairs = pairs.map(|(a, b)| (from_source[a.index()], from_target[b.index()])).collect();
    Some((source, target, pairs))
}

fn matched(sides: &Sides) -> Option<Vec<Twin>> {
    let (source, target) = (sides.source.dag, sides.target.dag);
    let mut rng = Rng::with_seed(0);
    let mut run = |round: u32| {
        // Small values are the likeliest to keep the facts and the flags.
        let draw = |_| rng.u128(..) >> if round.is_multiple_of(2) { 0 } else { 124 };
        let inputs: Vec<u128> = source.input_types().iter().map(draw).collect();
        (source.evaluate(&inputs), target.evaluate(&inputs))
    };
    let runs: Vec<_> = (0..SAMPLES).map(&mut run).collect();
    let hits = |&(a, b): &(Value, Value)| {
        runs.iter().filter(|(ours, theirs)| ours[a.index()] == theirs[b.index()]).count()
    };
    let mut twins: Vec<Twin> = Vec::new();
    let mut partners: FxHashMap<Value, Value> = FxHashMap::default();
    let mut is_taken = vec![false; source.len()];
    for (value, node) in sides.target.iter().filter(|(_, it)| it.op.makes_float() || is_free(it)) {
        // Fusing and regrouping look through to the operation that made an operand.
        let fits = |&(a, b): &(Value, Value)| {
            let partner = partners.get(&unsigned(target, b));
            source[a].ty == target[b].ty && partner.is_none_or(|&it| it == unsigned(source, a))
        };
        let alike =
            sides.source.iter().filter(|(it, ours)| !is_taken[it.index()] && allows(ours, node));
        let candidates = alike.flat_map(|(ours, first)| {
            let orders =
                [[0, 1, 2], [1, 0, 2]].into_iter().take(1 + usize::from(node.op.is_commutative()));
            orders.map(move |order| {
                let ordered = order.into_iter().zip(node.operands());
                let operands =
                    ordered.map(|(at, &theirs)| (first.operands()[at], theirs)).collect();
                Twin { values: [ours, value], operands }
            })
        });
        let twin = candidates
            .filter(|twin| twin.operands.iter().all(fits))
            .min_by_key(|twin| std::cmp::Reverse(twin.operands.iter().map(hits).sum::<usize>()))?;
        is_taken[twin.values[0].index()] = true;
        partners.insert(value, twin.values[0]);
        twins.push(twin);
    }
    Some(twins)
}

fn unsigned(dag: &Dag, value: Value) -> Value {
    if dag[value].op == Op::FNeg { unsigned(dag, dag[value].operands()[0]) } else { value }
}

/// Whether `source` may do all that `target` may, given equal operands.
fn allows(source: &Node, target: &Node) -> bool {
    let freedoms = |node: &Node| (node.flags ^ Flags::QUIETS) - Flags::NOUNDEF;
    (source.op, source.ty) == (target.op, target.ty)
        && freedoms(source).contains(freedoms(target))
        && source.payload >= target.payload
}

/// One side with an input for each twin, and the copy of each of its nodes.
fn abstracted(sides: &Sides, twins: &[Twin], side: usize) -> (Dag, Vec<Value>) {
    let from: &LiveDag = [&sides.source, &sides.target][side];
    let mut dag = Dag::default();
    let inputs: Vec<_> = sides.source.dag.input_types().iter().map(|&ty| dag.input(ty)).collect();
    let mut results = FxHashMap::default();
    for twin in twins {
        let node = &sides.target.dag[twin.values[1]];
        let result = dag.input(node.ty);
        if !node.flags.intersects(Flags::NO_NAN | Flags::NO_INF | Flags::NNEG) {
            dag.flag(result, Flags::NOUNDEF);
        }
        results.insert(twin.values[side], result);
    }
    let mut copies = vec![Value::default(); from.dag.len()];
    for (value, node) in from.dag.iter() {
        let copy = node.map_operands(|operand| copies[operand.index()]);
        copies[value.index()] = match results.get(&value) {
            Some(&result) => with_poison_of(&mut dag, copy, result),
            None if node.op == Op::Input => {
                dag.flag(inputs[node.payload as usize], node.flags);
                inputs[node.payload as usize]
            }
            None => dag.push(copy),
        };
    }
    (dag, copies)
}

/// `result`, made poison where `node` catches poison from its operands.
fn with_poison_of(dag: &mut Dag, node: Node, result: Value) -> Value {
    let mut infected = |result: Value, &operand: &Value| {
        let is_defined = poison::true_unless_poison(dag, operand);
        dag.op(Op::PoisonUnless, &[is_defined, result])
    };
    let whole = match (node.op, node.operands()) {
        (Op::Select, [test, yes, no]) => {
            Node::new(Op::Select, node.ty, &[*test, infected(result, yes), infected(result, no)])
        }
        (_, operands) => Node::new(Op::Bitcast, node.ty, &[operands.iter().fold(result, infected)]),
    };
    dag.push(whole.with_flags(node.flags & Flags::NOUNDEF))
}
