//! The rules in use, filed so that few are tried on each member of a class.

use super::saturate::{SEARCHER_GROUP, SEARCHERS};
use super::snapshot::{Class, Member, Snapshot};
use crate::ir::{Op, Type};
use crate::rules::{Dimension, Expr, Head, Rule, RuleKind};

/// A library's rules, with the filing of those in use.
#[derive(Clone, Copy)]
pub struct RuleSet<'a> {
    pub rules: &'a [Rule],
    pub filing: &'a Filing,
}

/// The rules in use, by the operator at the top of their patterns.
pub struct Filing {
    pub(super) level: u8,
    /// For each rule, and then each searcher.
    pub is_enabled: Vec<bool>,
    by_op: Vec<Vec<Card>>,
    /// The rules whose pattern is a lone variable.
    on_classes: Vec<Card>,
}

/// As much of a rule as it takes to turn most members away.
#[derive(Clone, Copy)]
pub(super) struct Card {
    pub rule: usize,
    pub kind: RuleKind,
    /// How many operands down its pattern reaches.
    pub depth: u8,
    /// The operator that each operand must have. `Input` stands for any.
    operands: [Op; 3],
    /// The lanes that the result must have, or zero for any.
    lanes: u8,
    /// The widths that the result may have, with 1 as the lowest bit.
    widths: u128,
}

impl Filing {
    /// `is_wanted` is asked with each rule's and searcher's name and group, and whether selection
    /// relies on it.
    pub fn new(rules: &[Rule], level: u8, is_wanted: impl Fn(&str, &str, bool) -> bool) -> Self {
        let is_enabled: Vec<bool> = (rules.iter())
            .map(|rule| {
                rule.level <= level
                    && is_wanted(&rule.name, &rule.group, rule.kind != RuleKind::Rewrite)
            })
            .chain(SEARCHERS.iter().map(|searcher| is_wanted(searcher.name, SEARCHER_GROUP, false)))
            .collect();
        let (mut by_op, mut on_classes) = (vec![Vec::new(); Op::ALL.len()], Vec::new());
        for (index, rule) in rules.iter().enumerate().filter(|(index, _)| is_enabled[*index]) {
            let card = Card::of(rule, index);
            match rule.left.head {
                Head::Op(Op::Lo) => {
                    by_op[Op::Lo as usize].push(card);
                    by_op[Op::Trunc as usize].push(card);
                }
                Head::Op(op) => by_op[op as usize].push(card),
                _ => on_classes.push(card),
            }
        }
        Filing { level, is_enabled, by_op, on_classes }
    }

    /// The rules that may match one member of a class of type `ty`, or else the class as a whole.
    pub(super) fn cards(
        &self,
        snapshot: &Snapshot,
        ty: Type,
        member: Option<Member>,
    ) -> impl Iterator<Item = &Card> {
        let mut tops = [1 << Op::Input as u32; 3];
        for (tops, operand) in tops.iter_mut().zip(member.iter().flat_map(Member::operands)) {
            let Class { ops, known, .. } = &snapshot[operand];
            *tops |= ops | u128::from(known.constant.is_some()) << Op::Const as u32;
        }
        let commutes = member.is_some_and(|member| member.op.is_commutative());
        let has = move |operand: usize, op: Op| tops[operand] >> op as u32 & 1 != 0;
        let width = 1 << (ty.bits() - 1);
        let cards = member.map_or(&self.on_classes, |member| &self.by_op[member.op as usize]);
        cards.iter().filter(move |&&Card { operands: [a, b, c], lanes, widths, .. }| {
            widths & width != 0
                && (lanes == 0 || u32::from(lanes) == ty.lanes())
                && (has(0, a) && has(1, b) || commutes && has(1, a) && has(0, b))
                && has(2, c)
        })
    }
}

impl Card {
    fn of(rule: &Rule, index: usize) -> Card {
        let pattern = &rule.left;
        let operands = std::array::from_fn(|at| match pattern.operands.get(at) {
            Some(operand) if operand.is_constant => Op::Const,
            Some(&Expr { head: Head::Op(op), .. }) if op != Op::Lo => op,
            _ => Op::Input,
        });
        let bit = |&width: &u8| 1u128.checked_shl(u32::from(width).wrapping_sub(1)).unwrap_or(0);
        let widths = match (pattern.ty.bits, &rule.widths) {
            (Dimension::Fixed(width), _) => bit(&width),
            (_, Some(widths)) => widths.iter().fold(0, |all, width| all | bit(width)),
            (_, None) => u128::MAX,
        };
        let lanes = if let Dimension::Fixed(lanes) = pattern.ty.lanes { lanes } else { 0 };
        Card { rule: index, kind: rule.kind, depth: depth(pattern), operands, lanes, widths }
    }
}

fn depth(pattern: &Expr) -> u8 {
    pattern.operands.iter().map(|operand| depth(operand).saturating_add(1)).max().unwrap_or(0)
}

impl<'a> RuleSet<'a> {
    /// The name of a rule or, past the rules, of a searcher.
    pub fn name(&self, index: usize) -> &'a str {
        self.rules.get(index).map_or_else(|| SEARCHERS[index - self.rules.len()].name, |r| &r.name)
    }

    pub(super) fn refinements(&self, op: Op) -> impl Iterator<Item = (usize, &'a Rule)> {
        let cards = self.filing.by_op[op as usize].iter();
        let cards = cards.filter(|card| card.kind == RuleKind::Refinement);
        cards.map(|card| (card.rule, &self.rules[card.rule]))
    }
}
