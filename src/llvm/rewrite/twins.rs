//! Cones of two like instructions on floats that a packed one could do at once.
//!
//! The first moves down to the second. Their sources must come in pairs of registers without a copy.

use cranelift_entity::SecondaryMap;

use super::cone::{Cone, ConeGroup};
use super::dataflow::Dataflow;
use crate::ir::{Op, Type};
use crate::machine::expr::Head;
use crate::machine::table::Entry;
use crate::read::mir::{InstId, Read};

/// How many of the like instructions before it one may be paired with.
const MAX_WAITING: usize = 4;

pub fn groups(flow: &Dataflow) -> Vec<ConeGroup> {
    let (mut groups, mut waiting) = (Vec::new(), Vec::<(Op, InstId)>::new());
    let (table, mut is_taken) = (flow.machine.table(), SecondaryMap::<InstId, bool>::new());
    let pair = Type::new(32, 2).expect("two words are a vector");
    let is_packed = |op| table.entries.iter().any(|it| arithmetic(it, pair) == Some(op));
    for (id, node) in flow.nodes.iter().filter(|it| !it.1.stays()) {
        let Some(op) = flow.entry(node).and_then(|it| arithmetic(it, Type::int(32))) else {
            continue;
        };
        let mut near = waiting.iter().rev().filter(|it| it.0 == op).take(MAX_WAITING);
        match near.find(|it| !is_taken[it.1] && are_twins(flow, it.1, id)) {
            Some(&(_, first)) if is_packed(op) => {
                is_taken[first] = true;
                let cone = Cone { members: vec![first, id], sunk: vec![first] };
                groups.push(ConeGroup { cones: vec![cone], shared: None });
            }
            _ => waiting.push((op, id)),
        }
    }
    groups
}

/// The float operator at the top of an entry's meaning, if its result is a `ty`.
fn arithmetic(entry: &Entry, ty: Type) -> Option<Op> {
    match entry.results.first().filter(|it| it.ty == ty)?.meanings.first()?.head {
        Head::Op(op) if op.makes_float() => Some(op),
        _ => None,
    }
}

fn are_twins(flow: &Dataflow, first: InstId, second: InstId) -> bool {
    let (a, b) = (&flow.nodes[first], &flow.nodes[second]);
    let is_pair = |(&x, &y): (&Read, &Read)| {
        x == y || x.is_paired_with(y) || flow.may_join_pair(x) && flow.may_join_pair(y)
    };
    let mut users = a.inst.writes.iter().flat_map(|&reg| &flow.function.regs[reg].uses);
    a.inst.scheduling_region == b.inst.scheduling_region
        && a.inst.syntax.opcode == b.inst.syntax.opcode
        && a.reads.len() == b.reads.len()
        && a.reads.iter().zip(&b.reads).all(is_pair)
        && users.all(|&user| user < first || second < user)
}
