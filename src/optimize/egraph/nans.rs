//! Keeps a computed NaN the same for all who see its bits.
//!
//! `fneg (fmul x y)` and `fmul (fneg x) y` may each give any NaN, so a rule may equate them. But if
//! the product has another reader, that reader and the `fneg` see one NaN with opposite signs, and
//! two multiplications promise no such thing. Where that can happen, such rules are not applied.

use crate::ir::Op;
use crate::machine::expr::{Expr, Head};
use crate::machine::rules::Rule;
use crate::optimize::region::Window;

/// Whether the bits of some result of float arithmetic reach the outputs by two different paths.
pub fn has_shared_nan(window: &Window) -> bool {
    let mut paths = vec![0u8; window.dag.len()];
    window.outputs.iter().for_each(|(_, placement)| paths[placement.value.index()] = 1);
    let is_live = window.dag.reachable(window.outputs.iter().map(|(_, placement)| placement.value));
    for (value, node) in window.dag.iter().rev().filter(|(value, _)| is_live[value.index()]) {
        let own = paths[value.index()];
        if own > 1 && node.op.makes_float() {
            return true;
        }
        let passed = match node.op {
            op if op.reads_float() => 0,
            Op::FNeg | Op::FAbs | Op::Select | Op::Freeze | Op::PoisonUnless => own,
            op if !op.is_lanewise() && op != Op::Bitcast => own,
            // Arithmetic ignores a NaN's bits, but not a number that is made of them.
            _ => own.max(1),
        };
        for operand in node.operands() {
            paths[operand.index()] = paths[operand.index()].saturating_add(passed);
        }
    }
    false
}

/// Whether `rule` equates float arithmetic with an exact operation on other float arithmetic.
pub fn moves_nans(rule: &Rule) -> bool {
    let is_arithmetic = |expr: &Expr| matches!(expr.head, Head::Op(op) if op.makes_float());
    let wraps_arithmetic = |expr: &Expr| {
        let mut has_arithmetic = false;
        expr.for_each(&mut |each| has_arithmetic |= is_arithmetic(each));
        has_arithmetic && !is_arithmetic(expr)
    };
    let sides = [(&rule.left, &rule.right), (&rule.right, &rule.left)];
    sides.into_iter().any(|(one, other)| is_arithmetic(one) && wraps_arithmetic(other))
}
