//! Finds the ways in which a rule's pattern matches. egg's own patterns have no types.

use super::graph::Application;
use super::rule_id::RuleId;
use super::snapshot::{FrozenNode, Snapshot};
use crate::ir::Op;
use crate::machine::expr::{Dimensions, Expr, Head, MAX_VARIABLES};
use crate::machine::rules::Rule;

const UNBOUND: u32 = u32::MAX;
/// A long pattern that repeats its parts can match in exponentially many ways. A search ends when it
/// has tried this many members.
const MAX_STEPS: u32 = 1 << 14;

/// The classes of a rule's variables, and the widths at which it matched.
#[derive(Clone, Copy)]
pub struct Match {
    pub classes: [u32; MAX_VARIABLES],
    pub dimensions: Dimensions,
}

/// The sub-patterns still to be matched, each with its class.
struct PendingPatterns<'a> {
    patterns: &'a [Expr],
    member: FrozenNode,
    next: usize,
    outer: Option<&'a PendingPatterns<'a>>,
}

/// Every match of a rule, whatever its guards say, as an application that did nothing.
pub fn matches(rule: &Rule, id: RuleId, snapshot: &Snapshot) -> Vec<Application> {
    let mut all = Vec::new();
    for (number, class) in snapshot.classes.iter().enumerate() {
        let found = &mut |found: &Match| {
            let (mut dimensions, classes) =
                (found.dimensions, &found.classes[..rule.variables.len()]);
            if rule.complete(&mut dimensions) {
                let bindings = classes.iter().map(|&each| snapshot[each as usize].id).collect();
                let (matched, result) = (class.id, class.id);
                all.push(Application {
                    rule: id,
                    round: 0,
                    matched,
                    result,
                    bindings,
                    dimensions,
                    added: 0..0,
                });
            }
            true
        };
        RuleMatcher { snapshot, found, steps: 0 }.search(&rule.left, number, None);
    }
    all
}

pub struct RuleMatcher<'a> {
    pub snapshot: &'a Snapshot,
    /// Called on each match. It returns whether to go on.
    pub found: &'a mut dyn FnMut(&Match) -> bool,
    pub steps: u32,
}

impl RuleMatcher<'_> {
    /// Matches `pattern` on one member of `class`, or on the class if the pattern is a variable.
    pub fn search(&mut self, pattern: &Expr, class: usize, member: Option<FrozenNode>) -> bool {
        self.steps = 0;
        let mut so_far =
            Match { classes: [UNBOUND; MAX_VARIABLES], dimensions: Dimensions::default() };
        match member {
            Some(member) => {
                !so_far.dimensions.bind(pattern.ty, self.snapshot[class].known.ty)
                    || self.member(pattern, member, None, &so_far)
            }
            None => self.class(pattern, class, None, so_far),
        }
    }

    fn class(
        &mut self,
        pattern: &Expr,
        class: usize,
        rest: Option<&PendingPatterns>,
        mut so_far: Match,
    ) -> bool {
        let known = &self.snapshot[class].known;
        if !so_far.dimensions.bind(pattern.ty, known.ty) {
            return true;
        }
        match pattern.head {
            Head::Variable(index) => {
                let bound = std::mem::replace(&mut so_far.classes[index], class as u32);
                ![UNBOUND, class as u32].contains(&bound) || self.resume(rest, &so_far)
            }
            Head::Literal(number) => {
                known.constant != Some(known.ty.splat(number as u128)) || self.resume(rest, &so_far)
            }
            Head::Table(_) => (self.snapshot.with_op(class, Op::Bitop3))
                .all(|member| self.member(pattern, member, rest, &so_far)),
            Head::Op(op) => {
                let op = if op == Op::Lo && !known.ty.is_vector() { Op::Trunc } else { op };
                let mut members = self.snapshot.with_op(class, op);
                members.all(|member| self.member(pattern, member, rest, &so_far))
            }
            _ => unreachable!("loading turns computed constants into guards"),
        }
    }

    fn member(
        &mut self,
        pattern: &Expr,
        member: FrozenNode,
        outer: Option<&PendingPatterns>,
        so_far: &Match,
    ) -> bool {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return true;
        }
        let in_order = |member: FrozenNode| {
            let mut operands = pattern.operands.iter().zip(member.operands());
            !operands.all(|(pattern, class)| self.may_match(pattern, class))
                || self.resume(
                    Some(&PendingPatterns { patterns: &pattern.operands, member, next: 0, outer }),
                    so_far,
                )
        };
        match pattern.head {
            Head::Table(table) => member.orders_with(table).all(in_order),
            _ => member.orders().all(in_order),
        }
    }

    /// A quick look at the top of a pattern.
    fn may_match(&self, pattern: &Expr, class: usize) -> bool {
        match pattern.head {
            _ if pattern.is_constant => self.snapshot[class].known.constant.is_some(),
            Head::Op(Op::Lo) | Head::Variable(_) => true,
            Head::Op(op) => self.snapshot[class].ops >> op as u32 & 1 != 0,
            _ => false,
        }
    }

    fn resume(&mut self, pending: Option<&PendingPatterns>, so_far: &Match) -> bool {
        let Some(pending) = pending else { return (self.found)(so_far) };
        match pending.patterns.get(pending.next) {
            None => self.resume(pending.outer, so_far),
            Some(pattern) => {
                let rest = PendingPatterns { next: pending.next + 1, ..*pending };
                self.class(pattern, pending.member.operand(pending.next), Some(&rest), *so_far)
            }
        }
    }
}
