//! What a choice of instructions rests on: rules, searchers, folds and instructions that cover
//! several operations.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::Serialize;
use smallvec::SmallVec;

use super::congruence::{StepId, TermId};
use super::replay::{DerivationStep, Replay, StepCause};
use super::study::Study;
use super::term_search::{self, TO_FLOAT, TermMatch, TermReader};
use crate::ir::{Op, OpSet};
use crate::machine::expr::Head;
use crate::machine::table::{Entry, Operand};
use crate::optimize::egraph::{ENode, RuleId};
use crate::optimize::enumerate::Entered;
use crate::optimize::rule_list::ListedRule;
use crate::optimize::select::Tile;
use crate::optimize::{Optimizer, fusion};
use crate::solve::extract::{ActionId, GoalId, Solution};

/// The name under which the analyses are credited for finding that a class is constant.
pub const CONSTANT_FOLDING: &str = "constant-folding";

/// Something that can change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contributor<'a> {
    pub name: &'a str,
    pub group: &'a str,
    pub kind: ContributorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ContributorKind {
    Rule,
    Searcher,
    Analysis,
    /// A table entry that covers several operations.
    Instruction,
}

impl<'a> Contributor<'a> {
    pub const FOLDING: Contributor<'static> =
        Contributor { name: CONSTANT_FOLDING, group: "analyses", kind: ContributorKind::Analysis };

    pub fn rule(rule: ListedRule<'a>) -> Self {
        let kind = rule.written().map_or(ContributorKind::Searcher, |_| ContributorKind::Rule);
        Contributor { name: rule.name, group: rule.group, kind }
    }

    pub fn instruction(entry: &'a Entry) -> Self {
        let kind = ContributorKind::Instruction;
        Contributor { name: entry.mnemonic(), group: "instructions", kind }
    }

    pub fn of_step(optimizer: &'a Optimizer, step: &DerivationStep) -> Self {
        step.cause.rule().map_or(Contributor::FOLDING, |id| Contributor::rule(optimizer.rule(id)))
    }
}

/// What a solution rests on.
#[derive(Default)]
pub struct Credit<'a> {
    pub steps: BTreeSet<StepId>,
    pub tiles: BTreeMap<ActionId, TileCredit<'a>>,
}

/// What one action rests on.
#[derive(Default)]
pub struct TileCredit<'a> {
    /// The steps from the terms that its users name to the term that it computes.
    pub steps: BTreeSet<StepId>,
    pub matched: TermMatch,
    /// The searcher that proposed its operands.
    pub proposer: Option<ListedRule<'a>>,
    /// Its entry, if it covers several operations.
    pub fused: Option<&'a Entry>,
}

impl<'a> TileCredit<'a> {
    /// The contributors that leave no step.
    pub fn selectors(&self) -> impl Iterator<Item = Contributor<'a>> + use<'a> {
        let proposer = self.proposer.map(Contributor::rule);
        proposer.into_iter().chain(self.fused.map(Contributor::instruction))
    }
}

/// A window's solutions, held against the derivation of its e-graph.
pub struct Creditor<'a> {
    pub study: &'a Study<'a>,
    pub replay: Replay<'a>,
}

impl<'a> Creditor<'a> {
    pub fn new(study: &'a Study<'a>) -> Self {
        Creditor { study, replay: Replay::new(study) }
    }

    /// What the instructions that became code rest on.
    pub fn of_result(&self) -> Credit<'a> {
        self.study.solution.as_ref().map(|solution| self.of(solution)).unwrap_or_default()
    }

    /// Follows a solution from the outputs down, beside the terms of the input.
    pub fn of(&self, solution: &Solution) -> Credit<'a> {
        let (selection, closure) = (&self.study.selection, &self.replay.closure);
        let outputs = self.study.window.run.window.outputs.iter();
        let named = outputs.map(|(_, placement)| self.replay.values[placement.value.index()]);
        let mut pending: Vec<_> = selection.outputs.iter().copied().zip(named).collect();
        let (mut credit, mut seen) = (Credit::default(), FxHashSet::default());
        while let Some((goal, named)) = pending.pop() {
            let Some(action) = solution.chosen[goal].filter(|_| seen.insert((goal, named))) else {
                continue;
            };
            let tile = self.of_tile(goal, action, named);
            for &need in &selection.problem.actions[action].needs {
                let (class, before) = (self.term_of(need), pending.len());
                let is_its = |leaf: &TermId| class.is_some_and(|it| closure.are_equal(it, *leaf));
                let leaves = tile.matched.leaves.iter().copied().filter(is_its);
                pending.extend(leaves.map(|leaf| (need, Some(leaf))));
                pending.extend((pending.len() == before).then_some((need, None)));
            }
            credit.steps.extend(&tile.steps);
            let known = credit.tiles.entry(action).or_default();
            known.steps.extend(&tile.steps);
            if known.fused.is_none() {
                *known = TileCredit { steps: std::mem::take(&mut known.steps), ..tile };
            }
        }
        Credit { steps: self.replay.with_premises(credit.steps), ..credit }
    }

    /// What an action rests on for giving `goal`, which its user calls `named`.
    pub fn of_tile(&self, goal: GoalId, action: ActionId, named: Option<TermId>) -> TileCredit<'a> {
        let Study { selection, saturated, optimizer, window, .. } = self.study;
        let (table, closure) = (optimizer.machine().table(), &self.replay.closure);
        let mut credit = TileCredit::default();
        let Some(named) = named.or_else(|| Some(closure.oldest(self.term_of(goal)?))) else {
            return credit;
        };
        let needs = selection.problem.actions[action].needs.iter();
        let leaves: SmallVec<[TermId; 4]> = needs.filter_map(|&need| self.term_of(need)).collect();
        let (mut ops, mut immediates) = (fusion::VIEWS | Op::ZExt.bit(), SmallVec::<[_; 4]>::new());
        ops |= Op::Concat.bit() | Op::Extract.bit();
        let (mut tops, mut converted) = (fusion::VIEWS, None);
        if let Tile::Run(instruction, results) = &selection.tiles[action] {
            let entry = &table.entries[instruction.entry];
            let gives = selection.problem.actions[action].gives.iter().zip(results);
            let given = gives.filter(|(each, _)| **each == goal);
            for meaning in given.flat_map(|(_, &result)| &entry.results[result].meanings) {
                if let Head::Op(op) = meaning.head {
                    tops |= op.bit();
                    converted =
                        op.is_in(TO_FLOAT).then(|| meaning.operands[0].fixed_type()).or(converted);
                }
            }
            ops |= fusion::operators(table, instruction);
            tops &= ops;
            table.walk(instruction, |leaf| {
                if let Operand::Immediate(bits) = leaf.operand {
                    immediates.push(*bits);
                }
            });
            credit.fused = fusion::is_fused(table, selection, goal, action).then_some(entry);
            credit.proposer = entry.searcher.as_ref().and_then(|name| {
                let is_its = |rule: &ListedRule| matches!(rule.id, RuleId::Proposer(_));
                optimizer.rules().filter(is_its).find(|rule| rule.name == name)
            });
        }
        let find = |reader| term_search::find(closure, named, &leaves, reader);
        if let Tile::Input(index) = selection.tiles[action] {
            let input = self.replay.values[window.run.window.inputs[index].1.value.index()];
            credit.matched.pairs.extend(input.map(|input| (named, input)));
        } else if let Some(found) = saturated.find_behind(table, selection, goal, action) {
            let step = self.step_of(found);
            credit.steps.extend(step);
            credit.matched.pairs.extend(step.map(|step| (named, self.replay.steps[step].from)));
            credit.fused = None;
        } else {
            // Selection also sees through masks and extensions that change nothing.
            let of_ops = |tops| {
                find(TermReader::Instruction { tops, ops, immediates: &immediates, converted })
            };
            let exact = credit.proposer.is_none().then(|| of_ops(tops).or_else(|| of_ops(ops)));
            let loose =
                || find(TermReader::Searcher { ops: OpSet::MAX, imported: self.replay.imported });
            credit.matched = exact.flatten().or_else(loose).unwrap_or_default();
        }
        closure.explain(&credit.matched.pairs, |step| _ = credit.steps.insert(step));
        credit
    }

    /// Everything that a credit names.
    pub fn contributors(&self, credit: &Credit<'a>) -> BTreeSet<Contributor<'a>> {
        let steps = credit.steps.iter().map(|&step| self.contributor(step));
        steps.chain(credit.tiles.values().flat_map(TileCredit::selectors)).collect()
    }

    /// Whether an action rests on a contributor that `is_meant`, however indirectly.
    pub fn rests_on(&self, tile: &TileCredit<'a>, is_meant: impl Fn(Contributor) -> bool) -> bool {
        let steps = self.replay.with_premises(tile.steps.clone()).into_iter();
        steps.map(|step| self.contributor(step)).chain(tile.selectors()).any(is_meant)
    }

    pub fn contributor(&self, step: StepId) -> Contributor<'a> {
        Contributor::of_step(self.study.optimizer, &self.replay.steps[step])
    }

    fn step_of(&self, find: &Entered) -> Option<StepId> {
        let application = &self.study.graph.history[find.application];
        let is_its =
            |cause| matches!(cause, StepCause::Applied(it) if std::ptr::eq(it, application));
        self.replay.steps.iter().rfind(|(_, step)| is_its(step.cause)).map(|(id, _)| id)
    }

    /// A term with a goal's value, unless that is a constant which only selection made.
    fn term_of(&self, goal: GoalId) -> Option<TermId> {
        let Study { selection, snapshot, .. } = self.study;
        let (subjects, subject) = (&selection.subjects, selection.goals[goal]?.subject);
        match subjects.class(subject) {
            Some(class) => Some(self.replay.term(snapshot[class].id)),
            None => {
                let bits = subjects.constant(subject)?;
                self.replay.closure.lookup(ENode::leaf(Op::Const, subjects.ty(subject), bits))
            }
        }
    }
}
