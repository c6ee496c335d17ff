//! Gives each `undef` one meaning before a region is optimized.
//!
//! An undef lane that reaches a result unchanged, or reaches none, may be anything, which is how
//! the optimizer treats poison. But `and undef, 0` is 0, so if any result is computed from an
//! undef, each is fixed to the value that its node suggests.

use crate::ir::{Dag, Node, Op, Value, lanes};

/// `source` without undef, with every value in its place. Only `roots` keep their meaning.
pub fn settle(source: &Dag, roots: &[Value]) -> Dag {
    let mut dag = source.clone();
    if !source.iter().any(|(_, node)| node.op == Op::Undef) {
        return dag;
    }
    let is_free = is_only_moved(source, roots);
    for (value, node) in source.iter() {
        let operand = |index: usize| &source[node.operands()[index]];
        let settled = match node.op {
            Op::Undef if is_free => Node::leaf(Op::Poison, node.ty, 0),
            Op::Undef => Node::leaf(Op::Const, node.ty, node.payload),
            // This is a constant with some undef lanes.
            Op::Select if [0, 1, 2].map(|i| operand(i).op) == [Op::Const, Op::Const, Op::Undef] => {
                let bits = [0, 1, 2].map(|i| operand(i).payload);
                match is_free {
                    true => Node::new(Op::PoisonUnless, node.ty, &node.operands()[..2]),
                    false => {
                        let bits = crate::ir::evaluate(Op::Select, node.ty, operand(0).ty, bits);
                        Node::leaf(Op::Const, node.ty, bits)
                    }
                }
            }
            _ => continue,
        };
        dag.replace(value, settled);
    }
    dag
}

/// What a lane has to do with undef.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LaneState {
    Defined,
    Undef,
    /// Some of its bits are undef, or it is computed from some that are.
    Derived,
}

/// Whether each lane of each root is wholly undef, or does not depend on undef at all.
fn is_only_moved(source: &Dag, roots: &[Value]) -> bool {
    let (dag, scalars) = lanes::scalarize(source);
    let mut lanes: Vec<LaneState> = Vec::with_capacity(dag.len());
    for (_, node) in dag.iter() {
        let operands = node.operands();
        let all_are = |wanted| operands.iter().all(|each| lanes[each.index()] == wanted);
        let condition = operands.first().and_then(|&first| dag.as_constant(first));
        lanes.push(match (node.op, condition) {
            (Op::Undef, _) => LaneState::Undef,
            (Op::Select, Some(bit)) => lanes[operands[2 - bit as usize].index()],
            (Op::PoisonUnless, Some(0)) => LaneState::Defined,
            (Op::PoisonUnless, Some(_)) => lanes[operands[1].index()],
            _ if all_are(LaneState::Defined) => LaneState::Defined,
            (Op::Concat | Op::Trunc | Op::Hi, _) if all_are(LaneState::Undef) => LaneState::Undef,
            _ => LaneState::Derived,
        });
    }
    let mut results = roots.iter().flat_map(|root| &scalars[root.index()]);
    results.all(|lane| lanes[lane.index()] != LaneState::Derived)
}
