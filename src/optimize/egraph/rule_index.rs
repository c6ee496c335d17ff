//! The rules in use, indexed so that few are tried on each member of a class.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::graph::Graph;
use super::guards;
use super::rule_id::RuleId;
use super::searchers::SEARCHERS;
use super::snapshot::{Class, FrozenNode, Snapshot};
use super::table_readers::TableReaders;
use crate::ir::{Op, OpSet, Shape, Type, set_bits};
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
    by_type: Vec<OnceLock<Vec<OnceLock<Vec<RuleBatch>>>>>,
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
    /// How many more operations its right side has than its left, which counts as at least one.
    /// It is -1 for any rule that has fewer.
    pub growth: i8,
    /// Whether a change anywhere in the e-graph may make one of its guards hold.
    pub looks_elsewhere: bool,
    /// The operator that each operand must have. `Input` stands for any.
    operands: [Op; 3],
    /// The operators that the e-graph must have somewhere.
    needs: OpSet,
}

/// Up to 64 rules, which are sifted together as the bits of a word.
#[derive(Clone)]
struct RuleBatch {
    rules: Vec<IndexedRule>,
    /// For each operand, the operators that some rule asks of it, and the rules that ask for each.
    by_operand: [(OpSet, Vec<u64>); 3],
}

impl RuleBatch {
    fn new(rules: &[IndexedRule]) -> RuleBatch {
        let by_operand = [0, 1, 2].map(|at| {
            let (mut asked, mut askers) = (0, vec![0; Op::ALL.len()]);
            for (bit, rule) in rules.iter().enumerate() {
                asked |= rule.operands[at].bit();
                askers[rule.operands[at] as usize] |= 1 << bit;
            }
            (asked, askers)
        });
        RuleBatch { rules: rules.to_vec(), by_operand }
    }

    /// The rules that are content with one of these operators as the operand at `at`.
    fn accepting(&self, at: usize, ops: OpSet) -> u64 {
        let (asked, askers) = &self.by_operand[at];
        set_bits(ops & asked).fold(0, |all, op| all | askers[op])
    }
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
        let sought = rule.guards.iter().filter_map(|guard| match guard {
            Guard::Exists(Expr { head: Head::Op(op), .. }) if op.shape() == Shape::Compare => {
                Some(op)
            }
            _ => None,
        });
        let mut needs = sought.fold(0, |all, op| all | op.bit());
        pattern.for_each(&mut |each| match each.head {
            Head::Op(op) if op != Op::Lo => needs |= op.bit(),
            _ => {}
        });
        IndexedRule {
            rule: index,
            kind: rule.kind,
            depth: depth(pattern),
            growth: growth(rule),
            looks_elsewhere,
            operands,
            needs,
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

fn growth(rule: &Rule) -> i8 {
    (operations(&rule.right) - operations(&rule.left).max(1)).clamp(-1, i8::MAX.into()) as i8
}

fn operations(expr: &Expr) -> isize {
    match expr.is_constant || expr.operands.is_empty() {
        true => 0,
        false => 1 + expr.operands.iter().map(operations).sum::<isize>(),
    }
}

fn depth(pattern: &Expr) -> u8 {
    pattern.operands.iter().map(|operand| depth(operand).saturating_add(1)).max().unwrap_or(0)
}

impl<'a> RuleSet<'a> {
    /// The rule that has added the most nodes. One that makes terms smaller only follows others, and
    /// a closing searcher runs after the budget is spent, so neither is the cause of growth.
    pub fn grower(&self, graph: &Graph) -> Option<RuleId> {
        let mut added = BTreeMap::<RuleId, usize>::new();
        for application in &graph.history {
            *added.entry(application.rule).or_default() += application.added.len();
        }
        added.retain(|rule, _| match *rule {
            RuleId::Written(index) => growth(&self.rules[index]) >= 0,
            RuleId::Searcher(position) => !SEARCHERS[position].is_closing,
            _ => true,
        });
        added.into_iter().max_by_key(|each| each.1).map(|each| each.0)
    }

    /// Whether the rule at `index` is checked at these dimensions. The first call may check it.
    pub(super) fn is_checked(&self, index: usize, dimensions: &Dimensions) -> bool {
        self.rule_index.gates[index].admits(&self.rules[index], dimensions)
    }

    /// The rules that may match one member of a class of type `ty`, or else the class as a whole.
    /// `present` has the operators of the whole e-graph.
    pub(super) fn candidates(
        &self,
        snapshot: &Snapshot,
        present: OpSet,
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
        let ([a, b, c], commutes) = (tops, op.is_commutative());
        let sifted = self.bucket(op, ty).iter().flat_map(move |batch| {
            let in_order = |a, b| batch.accepting(0, a) & batch.accepting(1, b);
            let either = in_order(a, b) | if commutes { in_order(b, a) } else { 0 };
            set_bits(either & batch.accepting(2, c)).map(|bit| &batch.rules[bit])
        });
        sifted.filter(move |candidate| candidate.needs & !present == 0)
    }

    /// The candidates for `op` at a type: that of the operands for a comparison, and otherwise that of
    /// the result. `Input` stands for a whole class.
    fn bucket(&self, op: Op, ty: Type) -> &'a [RuleBatch] {
        let RuleSet { rules, rule_index } = *self;
        let by_op =
            rule_index.by_type[ty.index()].get_or_init(|| vec![OnceLock::new(); Op::ALL.len()]);
        by_op[op as usize].get_or_init(|| {
            let is_suited = |candidate: &IndexedRule| {
                let (rule, left) = (&rules[candidate.rule], &rules[candidate.rule].left);
                let part = if op.shape() == Shape::Compare { &left.operands[0] } else { left };
                candidate.kind != RuleKind::Refinement && suits(rule, part, ty)
            };
            let suited = rule_index.by_op[op as usize].iter().copied().filter(is_suited);
            suited.collect::<Vec<_>>().chunks(u64::BITS as usize).map(RuleBatch::new).collect()
        })
    }

    pub(super) fn refinements(&self, op: Op) -> impl Iterator<Item = (usize, &'a Rule)> {
        let candidates = self.rule_index.by_op[op as usize].iter();
        let candidates = candidates.filter(|candidate| candidate.kind == RuleKind::Refinement);
        candidates.map(|candidate| (candidate.rule, &self.rules[candidate.rule]))
    }
}
