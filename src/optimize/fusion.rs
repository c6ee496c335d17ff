//! Tells the instructions that cover several operations of the e-graph from those that cover one.
//! The former change a result as a rule does, and are credited like one.

use smallvec::SmallVec;

use crate::ir::{Op, OpSet};
use crate::machine::expr::{Expr, Head};
use crate::machine::table::{Instruction, Operand, Source, Table};
use crate::optimize::egraph::{Snapshot, TRUTH_TABLE};
use crate::optimize::select::{Goal, Selection, Tile};
use crate::solve::extract::{ActionId, GoalId};

/// The operators that only look at a register anew.
pub const VIEWS: OpSet = Op::Trunc.bit() | Op::Bitcast.bit() | Op::Lo.bit() | Op::Hi.bit();
/// One operation, with a view above it and one below.
const MAX_DEPTH: u32 = 3;

/// Whether an action is an instruction, and no single operation gives `goal` from what it reads.
pub fn is_fused(table: &Table, selection: &Selection, goal: GoalId, action: ActionId) -> bool {
    let class = |goal: GoalId| selection.subjects.class(selection.goals[goal]?.subject);
    let (Tile::Run(instruction, _), Some(top)) = (&selection.tiles[action], class(goal)) else {
        return false;
    };
    let needs = selection.problem.actions[action].needs.iter();
    let reads: SmallVec<[usize; 4]> = needs.filter_map(|&need| class(need)).collect();
    let ops = operators(table, instruction) | Op::ZExt.bit();
    !is_single(selection.subjects.snapshot, &reads, top, ops, MAX_DEPTH)
}

/// Whether views and at most one of `ops` give a class from `reads` and constants.
fn is_single(snapshot: &Snapshot, reads: &[usize], class: usize, ops: OpSet, depth: u32) -> bool {
    let has_member = || {
        let mut members = snapshot.members(class).iter().filter(|it| it.op.is_in(ops | VIEWS));
        members.any(|member| {
            let left = if member.op.is_in(VIEWS) { ops } else { 0 };
            member.operands().all(|each| is_single(snapshot, reads, each, left, depth - 1))
        })
    };
    reads.contains(&class) || snapshot[class].known.constant.is_some() || depth > 0 && has_member()
}

/// The operators in the meanings of an instruction and of its operands' forms.
pub fn operators(table: &Table, instruction: &Instruction<Goal>) -> OpSet {
    let entry = &table.entries[instruction.entry];
    if entry.searcher.as_deref() == Some(TRUTH_TABLE) {
        return Op::Bitop3.bit();
    }
    let mut ops = 0;
    let mut add = |meaning: &Expr| {
        meaning
            .for_each(&mut |each| ops |= if let Head::Op(op) = each.head { op.bit() } else { 0 });
    };
    entry.results.iter().flat_map(|each| &each.meanings).for_each(&mut add);
    let mut pending: SmallVec<[_; 8]> =
        entry.shape.parameters.iter().zip(&instruction.operands[..]).collect();
    while let Some((parameter, operand)) = pending.pop() {
        if let (Source::Mode(_), Operand::Form(index, inner)) = (&parameter.source, operand) {
            let (form, meanings) = table.form(parameter, *index);
            meanings.iter().for_each(&mut add);
            pending.extend(form.parameters.iter().zip(&inner[..]));
        }
    }
    ops
}
