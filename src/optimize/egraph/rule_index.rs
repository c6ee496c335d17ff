//! The rules in use, indexed so that few are tried on each member of a class.

use std::sync::OnceLock;

use super::guards;
use super::rule_id::RuleId;
use super::searchers::SEARCHERS;
use super::snapshot::{Class, FrozenNode, Snapshot};
use super::table_readers::TableReaders;
use crate::ir::{Op, Shape, Type};
use crate::machine::expr::{Dimension, Dimensions, Expr, Head, Numbers};
use crate::machine::rules::{Guard, Rule, RuleKind};
use crate::machine::verify::ShapeGate;

/// A library's rules, with the index of those in use.
#[derive(Clone, Copy)]
pub struct RuleSet<'a> {
    pub rules: &'a [Rule],
    pub rule_index: &'a RuleIndex,
}

/// The rules in use, by the operator at the top of their patterns.
pub struct RuleIndex {
    pub(super) is_quick: bool,
    /// Whether each of [`SEARCHERS`] is in use.
    pub(super) has_searcher: [bool; SEARCHERS.len()],
    pub(super) table_readers: TableReaders,
    /// A rule whose pattern is a lone variable is under `Input`.
    by_op: Vec<Vec<IndexedRule>>,
    /// For each type and operator, the candidates that suit it. Few are ever asked for.
    by_type: Vec<OnceLock<Vec<OnceLock<Vec<IndexedRule>>>>>,
    /// One for each rule.
    gates: Vec<ShapeGate>,
}

/// As much of a rule as it takes to turn most members away.
#[derive(Clone, Copy)]
pub(super) struct IndexedRule {
    pub rule: usize,
    pub kind: RuleKind,
    /// How many operands down its pattern reaches.
    pub depth: u8,
    /// Whether its right side has fewer operations than its left.
    pub simplifies: bool,
    /// Whether a change anywhere in the e-graph may make one of its guards hold.
    pub looks_elsewhere: bool,
    /// The operator that each operand must have. `Input` stands for any.
    operands: [Op; 3],
}

impl RuleIndex {
    pub fn new(rules: &[Rule], is_quick: bool, is_enabled: impl Fn(RuleId) -> bool) -> Self {
        let has_searcher = std::array::from_fn(|position| is_enabled(RuleId::Searcher(position)));
        let mut by_op = vec![Vec::new(); Op::ALL.len()];
        let mut table_readers = TableReaders::default();
        for (index, rule) in
            rules.iter().enumerate().filter(|(index, _)| is_enabled(RuleId::Written(*index)))
        {
            let candidate = IndexedRule::of(rule, index);
            match rule.left.head {
                Head::Op(Op::Lo) => {
                    by_op[Op::Lo as usize].push(candidate);
                    by_op[Op::Trunc as usize].push(candidate);
                }
                Head::Op(op) => by_op[op as usize].push(candidate),
                Head::Table(table) => {
                    by_op[Op::Bitop3 as usize].push(candidate);
                    table_readers.add_rule(table);
                }
                _ => by_op[Op::Input as usize].push(candidate),
            }
        }
        let gates = rules.iter().map(|_| ShapeGate::default()).collect();
        RuleIndex {
            is_quick,
            has_searcher,
            table_readers,
            by_op,
            by_type: vec![OnceLock::new(); Type::COUNT],
            gates,
        }
    }

    /// Says whether some instruction computes any truth table, so that all are worth an e-node.
    pub fn with_table_instruction(mut self, has_one: bool) -> Self {
        self.table_readers.has_instruction = has_one;
        self
    }
}

impl IndexedRule {
    fn of(rule: &Rule, index: usize) -> IndexedRule {
        let pattern = &rule.left;
        let operands = std::array::from_fn(|at| match pattern.operands.get(at) {
            Some(operand) if operand.is_constant => Op::Const,
            Some(&Expr { head: Head::Op(op), .. }) if op != Op::Lo => op,
            _ => Op::Input,
        });
        let looks_elsewhere = rule.guards.iter().any(guards::looks_elsewhere);
        IndexedRule {
            rule: index,
            kind: rule.kind,
            depth: depth(pattern),
            simplifies: operations(&rule.right) < operations(pattern).max(1),
            looks_elsewhere,
            operands,
        }
    }
}

/// Whether `rule` may apply where `part` of its pattern has the type `ty`. Many rules have a guard
/// on widths or lanes alone, which is settled here once.
fn suits(rule: &Rule, part: &Expr, ty: Type) -> bool {
    let mut dimensions = Dimensions::default();
    let is_claimed = matches!(part.ty.bits, Dimension::Fixed(_))
        || rule.widths.as_ref().is_none_or(|widths| widths.contains(&(ty.bits() as u8)));
    if !is_claimed || !dimensions.bind(part.ty, ty) {
        return false;
    }
    rule.guards.iter().all(|guard| {
        let Guard::Holds(condition) = guard else { return true };
        let mut is_settled = condition.variables() == 0;
        condition.for_each(&mut |each| {
            is_settled &= !matches!(each.head, Head::Dimension(of) if dimensions.value(of) == 0);
        });
        !is_settled || condition.fold(&dimensions, &mut Numbers(|_| None)) != Some(0)
    })
}

fn operations(expr: &Expr) -> usize {
    match expr.is_constant || expr.operands.is_empty() {
        true => 0,
        false => 1 + expr.operands.iter().map(operations).sum::<usize>(),
    }
}

fn depth(pattern: &Expr) -> u8 {
    pattern.operands.iter().map(|operand| depth(operand).saturating_add(1)).max().unwrap_or(0)
}

impl<'a> RuleSet<'a> {
    /// Whether the rule at `index` is checked at these dimensions. The first call may check it.
    pub(super) fn is_checked(&self, index: usize, dimensions: &Dimensions) -> bool {
        self.rule_index.gates[index].admits(&self.rules[index], dimensions)
    }

    /// The rules that may match one member of a class of type `ty`, or else the class as a whole.
    pub(super) fn candidates(
        &self,
        snapshot: &Snapshot,
        ty: Type,
        member: Option<FrozenNode>,
    ) -> impl Iterator<Item = &'a IndexedRule> + use<'a> {
        let mut tops = [1 << Op::Input as u32; 3];
        for (tops, operand) in tops.iter_mut().zip(member.iter().flat_map(FrozenNode::operands)) {
            let Class { ops, known, .. } = &snapshot[operand];
            *tops |= ops | u128::from(known.constant.is_some()) << Op::Const as u32;
        }
        let op = member.map_or(Op::Input, |member| member.op);
        let compared = member.filter(|_| op.shape() == Shape::Compare);
        let ty = compared.map_or(ty, |member| snapshot[member.operand(0)].known.ty);
        let (commutes, has) = (op.is_commutative(), move |operand: usize, op: Op| {
            tops[operand] >> op as u32 & 1 != 0
        });
        self.bucket(op, ty).iter().filter(move |&&IndexedRule { operands: [a, b, c], .. }| {
            (has(0, a) && has(1, b) || commutes && has(1, a) && has(0, b)) && has(2, c)
        })
    }

    /// The candidates for `op` at a type: that of the operands for a comparison, and otherwise that of
    /// the result. `Input` stands for a whole class.
    fn bucket(&self, op: Op, ty: Type) -> &'a [IndexedRule] {
        let RuleSet { rules, rule_index } = *self;
        let by_op =
            rule_index.by_type[ty.index()].get_or_init(|| vec![OnceLock::new(); Op::ALL.len()]);
        by_op[op as usize].get_or_init(|| {
            let is_suited = |candidate: &IndexedRule| {
                let (rule, left) = (&rules[candidate.rule], &rules[candidate.rule].left);
                let part = if op.shape() == Shape::Compare { &left.operands[0] } else { left };
                candidate.kind != RuleKind::Refinement && suits(rule, part, ty)
            };
            rule_index.by_op[op as usize].iter().copied().filter(is_suited).collect()
        })
    }

    pub(super) fn refinements(&self, op: Op) -> impl Iterator<Item = (usize, &'a Rule)> {
        let candidates = self.rule_index.by_op[op as usize].iter();
        let candidates = candidates.filter(|candidate| candidate.kind == RuleKind::Refinement);
        candidates.map(|candidate| (candidate.rule, &self.rules[candidate.rule]))
    }
}
