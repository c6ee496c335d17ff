//! Turns vector computations into scalar ones.
//!
//! Every lane keeps its value. It keeps its poison too, except that a lane which is packed with
//! others and unpacked again does not catch theirs.

use smallvec::{SmallVec, smallvec};

use super::{Dag, Flags, Node, Op, Type, Value};

/// The scalars that stand for a value, lane 0 first.
pub type Lanes = SmallVec<[Value; 4]>;

/// A DAG with the same inputs in which every other node is scalar, and each source node's lanes.
pub fn scalarize(source: &Dag) -> (Dag, Vec<Lanes>) {
    let mut dag = Dag::default();
    let inputs: Vec<Value> = source.input_types().iter().map(|&ty| dag.input(ty)).collect();
    let mut all: Vec<Lanes> = Vec::with_capacity(source.len());
    for (_, node) in source.iter() {
        let (element, indexes) = (node.ty.element(), 0..node.ty.lanes());
        let lanes = match node.op {
            Op::Input => {
                let plain = inputs[node.payload as usize];
                let input = if node.flags.is_empty() { plain } else { dag.add(*node) };
                let whole = dag.bitcast(input, Type::int(node.ty.size()));
                split(&mut dag, whole, node.ty.lanes()).into()
            }
            Op::Const | Op::Poison | Op::Undef => indexes
                .map(|i| dag.add(Node::leaf(node.op, element, node.ty.lane(node.payload, i))))
                .collect(),
            op if op.is_lanewise() => indexes
                .map(|i| {
                    let mut lane = node.map_operands(|operand| all[operand.index()][i as usize]);
                    lane.ty = element;
                    dag.add(lane)
                })
                .collect(),
            _ => {
                let operand =
                    |i: usize| node.operands().get(i).map_or(&[][..], |each| &all[each.index()]);
                rearrange(&mut dag, node, [0, 1, 2].map(operand))
            }
        };
        all.push(lanes);
    }
    (dag, all)
}

/// Cuts a scalar into `lanes` equal parts, lowest first.
pub fn split(dag: &mut Dag, scalar: Value, lanes: u32) -> Vec<Value> {
    let ty = dag[scalar].ty;
    if lanes.is_power_of_two() {
        let halve =
            |parts: Vec<Value>, _| parts.iter().flat_map(|&part| halves(dag, part)).collect();
        return (0..lanes.ilog2()).fold(vec![scalar], halve);
    }
    let bits = ty.bits() / lanes;
    let part = |index: u32| {
        let shifted = shift(dag, Op::LShr, scalar, index * bits);
        dag.resize(shifted, bits, Op::ZExt)
    };
    (0..lanes).map(part).collect()
}

/// One scalar from parts of one type, lowest first. It is poison if any part is.
pub fn join(dag: &mut Dag, parts: &[Value]) -> Value {
    if parts.len().is_power_of_two() {
        let pair_up =
            |parts: Vec<Value>, _| parts.chunks(2).map(|two| concat(dag, two[0], two[1])).collect();
        return (0..parts.len().ilog2()).fold(parts.to_vec(), pair_up)[0];
    }
    let bits = dag[parts[0]].ty.bits();
    let size = bits * parts.len() as u32;
    let mut whole = dag.resize(parts[0], size, Op::ZExt);
    for (index, &part) in (1..).zip(&parts[1..]) {
        let wide = dag.resize(part, size, Op::ZExt);
        let placed = shift(dag, Op::Shl, wide, index * bits);
        whole = dag.op(Op::Or, &[whole, placed]);
    }
    whole
}

fn rearrange(dag: &mut Dag, node: &Node, [a, b, c]: [&[Value]; 3]) -> Lanes {
    let lanes = node.ty.lanes() as usize;
    match node.op {
        Op::Bitcast if lanes.is_multiple_of(a.len()) => {
            a.iter().flat_map(|&each| split(dag, each, (lanes / a.len()) as u32)).collect()
        }
        Op::Bitcast if a.len().is_multiple_of(lanes) => {
            a.chunks(a.len() / lanes).map(|parts| join(dag, parts)).collect()
        }
        Op::Bitcast => {
            let whole = join(dag, a);
            split(dag, whole, lanes as u32).into()
        }
        Op::Concat if lanes == 1 => smallvec![concat(dag, a[0], b[0])],
        Op::Concat => a.iter().chain(b).copied().collect(),
        Op::Hi if a.len() == 1 => smallvec![halves(dag, a[0])[1]],
        Op::Hi => a[lanes..].into(),
        Op::Lo => a[..lanes].into(),
        Op::Splat => smallvec![a[0]; lanes],
        Op::Extract => smallvec![pick(dag, node, a, b[0])],
        Op::Shuffle => {
            let choices = [a, b].concat();
            c.iter().map(|&index| pick(dag, node, &choices, index)).collect()
        }
        Op::Insert => {
            let lane = |(position, &old): (u128, &Value)| {
                let chosen = choose(dag, c[0], position, b[0], old);
                in_domain(dag, node, c[0], lanes, chosen)
            };
            (0..).zip(a).map(lane).collect()
        }
        op => {
            let step = op.reduces_with().expect("only reductions remain");
            let mut level: Lanes = a.into();
            while level.len() > 1 {
                let combine =
                    |two: &[Value]| if two.len() == 2 { dag.op(step, two) } else { two[0] };
                level = level.chunks(2).map(combine).collect();
            }
            level
        }
    }
}

/// The choice that `index` numbers, or zero.
fn pick(dag: &mut Dag, node: &Node, choices: &[Value], index: Value) -> Value {
    if let Some(&known) = dag.as_constant(index).and_then(|index| choices.get(index as usize)) {
        return known;
    }
    let zero = dag.constant(node.ty.element(), 0);
    let positions = 0..=u8::MAX.into();
    let picked = positions
        .zip(choices)
        .fold(zero, |rest, (at, &choice)| choose(dag, index, at, choice, rest));
    in_domain(dag, node, index, choices.len(), picked)
}

/// `yes` if `index` is `position`, and otherwise `no`.
fn choose(dag: &mut Dag, index: Value, position: u128, yes: Value, no: Value) -> Value {
    if let Some(known) = dag.as_constant(index) {
        return if known == position { yes } else { no };
    }
    let position = dag.constant(dag[index].ty, position);
    let matches = dag.op(Op::Eq, &[index, position]);
    dag.op(Op::Select, &[matches, yes, no])
}

/// `value`, made poison if `node` promises an index below `count` and does not have one.
fn in_domain(dag: &mut Dag, node: &Node, index: Value, count: usize, value: Value) -> Value {
    if !node.flags.contains(Flags::PARTIAL) {
        return value;
    }
    let last = dag.constant(dag[index].ty, count as u128 - 1);
    let within = dag.op(Op::Ule, &[index, last]);
    if dag.as_constant(within) == Some(1) {
        value
    } else {
        dag.op(Op::PoisonUnless, &[within, value])
    }
}

fn halves(dag: &mut Dag, whole: Value) -> [Value; 2] {
    let node = dag[whole];
    let half = Type::int(node.ty.bits() / 2);
    match (node.op, node.operands()) {
        (Op::Concat, &[low, high]) => [low, high],
        (Op::Poison, _) => [dag.add(Node::leaf(Op::Poison, half, 0)); 2],
        _ => [Op::Trunc, Op::Hi].map(|op| dag.typed(op, half, &[whole])),
    }
}

fn concat(dag: &mut Dag, low: Value, high: Value) -> Value {
    let (below, above) = (dag[low], dag[high]);
    if (below.op, above.op) == (Op::Trunc, Op::Hi)
        && below.operands() == above.operands()
        && below.flags.is_empty()
    {
        return below.operands()[0];
    }
    dag.op(Op::Concat, &[low, high])
}

fn shift(dag: &mut Dag, op: Op, value: Value, by: u32) -> Value {
    if by == 0 {
        return value;
    }
    let by = dag.constant(dag[value].ty, by.into());
    dag.op(op, &[value, by])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::arbitrary;

    #[test]
    fn lanes_keep_their_values() {
        let mut rng = fastrand::Rng::with_seed(3);
        for round in 0..2000 {
            let (source, _) =
                arbitrary::dag(8, |op, _| round % 2 == 0 || !op.is_lanewise(), &mut rng);
            let (dag, lanes) = scalarize(&source);
            assert!(dag.iter().all(|(_, node)| node.op == Op::Input || !node.ty.is_vector()));
            let inputs = arbitrary::inputs(&source, &mut rng);
            let (whole, parts) = (source.evaluate(&inputs), dag.evaluate(&inputs));
            for (value, node) in source.iter() {
                let packed = node.ty.pack(|i| parts[lanes[value.index()][i as usize].index()]);
                assert_eq!(packed, whole[value.index()], "{node:?}");
            }
        }
    }

    #[test]
    fn splitting_and_joining_cancel() {
        let mut dag = Dag::default();
        let parts = [(); 4].map(|()| dag.input(Type::int(8)));
        let whole = join(&mut dag, &parts);
        assert_eq!(split(&mut dag, whole, 4), parts);
        let whole = dag.input(Type::int(64));
        let parts = split(&mut dag, whole, 8);
        assert_eq!(join(&mut dag, &parts), whole);
    }
}
