//! Gives vectors of three, five or six lanes the lanes that they lack, so that each fills a
//! register. Nothing reads those lanes.

use super::Window;
use super::window::Annotation;
use crate::ir::{Dag, Flags, Node, Op, Type, Value, mask};

impl Window {
    /// The window is left as it is if some operation depends on where such a vector ends.
    pub(super) fn padded(mut self) -> Window {
        let Some((dag, copies)) = padded_dag(&self.dag) else { return self };
        let mut notes: Vec<_> = dag.iter().map(|(_, node)| Annotation::blank(node.ty)).collect();
        // What is known of the lanes of a vector is not known of its padding.
        let is_kept = |value: &Value| !is_odd(self.dag[*value].ty);
        for (value, _) in self.dag.iter().filter(|(value, _)| is_kept(value)) {
            notes[copies[value.index()].index()] = self.notes[value.index()];
        }
        let kept = self.assumptions.iter().filter(|it| is_kept(it));
        self.assumptions = kept.map(|value| copies[value.index()]).collect();
        for (_, placement) in self.inputs.iter_mut().chain(&mut self.outputs) {
            placement.value = copies[placement.value.index()];
        }
        self.map_addresses(|address| copies[address.index()]);
        Window { dag, notes, ..self }
    }
}

fn is_odd(ty: Type) -> bool {
    !ty.lanes().is_power_of_two()
}

/// A DAG without such vectors, if `source` has any, and the value that stands for each.
fn padded_dag(source: &Dag) -> Option<(Dag, Vec<Value>)> {
    source.iter().any(|(_, node)| is_odd(node.ty)).then_some(())?;
    let (mut dag, mut copies) = (Dag::default(), Vec::<Value>::new());
    source.input_types().iter().for_each(|&ty| _ = dag.input(ty));
    for (_, old) in source.iter() {
        let (mut node, first) = (
            old.map_operands(|it| copies[it.index()]),
            old.operands().first().map(|&it| source[it].ty),
        );
        node.ty = Type::new(old.ty.bits(), old.ty.lanes().next_power_of_two())?;
        let last = old.ty.lanes() - 1;
        copies.push(match (old.op, first) {
            _ if !is_odd(old.ty) && !first.is_some_and(is_odd) => dag.push(node),
            (Op::Const | Op::Poison | Op::Undef, _) => {
                node.payload = node.ty.pack(|lane| old.ty.lane(old.payload, lane.min(last)));
                dag.add(node)
            }
            (op, _) if op.is_lanewise() || op == Op::Splat => {
                dag.push(node.with_flags(node.flags & Flags::PARTIAL))
            }
            (Op::Extract | Op::Insert, Some(vector)) => {
                let lane = source.as_constant(*old.operands().last()?)?;
                (lane < vector.lanes().into()).then(|| dag.push(node))?
            }
            (Op::Shuffle, Some(vector)) => {
                let (indexes, count) = (&source[old.operands()[2]], u128::from(vector.lanes()));
                let gap = count.next_power_of_two() - count;
                let moved = |lane: u32| {
                    let index = indexes.ty.lane(indexes.payload, lane.min(last));
                    (index + gap * (index / count)).min(u8::MAX.into())
                };
                let ty = node.ty.with_bits(8).filter(|_| indexes.op == Op::Const)?;
                let indexes = dag.constant(ty, ty.pack(moved));
                dag.push(Node::new(
                    Op::Shuffle,
                    node.ty,
                    &[node.operands()[0], node.operands()[1], indexes],
                ))
            }
            (op, Some(vector)) if op.reduces_with().is_some() => {
                // The padding becomes what changes no result.
                let (padded, ty) = (node.operands()[0], dag[node.operands()[0]].ty);
                let (own, neutral) = (
                    mask(vector.size()),
                    match op {
                        Op::ReduceSMin => mask(ty.bits() - 1),
                        Op::ReduceSMax => 1 << (ty.bits() - 1),
                        Op::ReduceUMin => u128::MAX,
                        _ => 0,
                    },
                );
                let [own, rest] = [own, ty.splat(neutral) & !own].map(|it| dag.constant(ty, it));
                let cleared = dag.op(Op::And, &[padded, own]);
                let filled = dag.op(Op::Or, &[cleared, rest]);
                dag.push(Node::new(op, node.ty, &[filled]))
            }
            _ => return None,
        });
    }
    Some((dag, copies))
}
