//! Why a rule or an instruction is not in a result.

use cranelift_entity::EntityRef;
use egg::Id;

use super::derivation::Provenance;
use super::study::{StudiedWindow, Study};
use crate::diagnostic::suggestion;
use crate::ir::Op;
use crate::machine::expr::{Expr, Head};
use crate::machine::rules::{Guard, Property, Rule};
use crate::machine::table::Entry;
use crate::machine::target::Target;
use crate::optimize::Optimizer;
use crate::optimize::egraph::{self, Application, FrozenNode, RuleId};
use crate::optimize::report::Stop;
use crate::optimize::rule_list::ListedRule;
use crate::solve::extract::{self, ActionId, GoalId, Solution};

/// How many of the instructions in question are forced into a plan, cheapest first.
const MAX_FORCED: usize = 24;

/// An answer, ranked by how far the thing got.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Answer(Progress, String);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    /// With how many operators of the pattern matched.
    NoMatch(usize),
    GuardFailed,
    Unapplied,
    Loses,
    Used,
}

/// A name that no processor has.
#[derive(Debug, thiserror::Error)]
#[error("there is no rule or instruction `{name}`{hint}")]
pub struct UnknownName {
    name: String,
    hint: String,
}

/// The cause, in a few sentences.
pub fn why_not(
    optimizer: &Optimizer,
    windows: &[StudiedWindow],
    subject: &str,
) -> Result<String, UnknownName> {
    let options = optimizer.options();
    let is_entry = |entry: &Entry| entry.is_called(subject);
    // A user's rule comes after a built-in one of the same name, and is the one meant.
    let rule = optimizer.rules().filter(|rule| rule.name == subject).last();
    if rule.is_none() && !optimizer.machine().table().entries.iter().any(is_entry) {
        return about_stranger(optimizer, subject);
    }
    if rule.is_some_and(|rule| !rule.is_enabled(options.level, options)) {
        return Ok(format!("`{subject}` is switched off, by `--disable`, `--only` or the level."));
    }
    let is_proposed = |entry: &Entry| entry.searcher.as_deref() == Some(subject);
    let answer = |window: &StudiedWindow| {
        window.study(optimizer, None, |study| match rule {
            None => study.about_entries(subject, &is_entry),
            Some(rule) if !rule.is_enabled(window.plan.level, options) => study.about_level(rule),
            Some(rule) => match rule.id {
                RuleId::Enumerator => study.about_search(),
                RuleId::Proposer(_) => study.about_entries(subject, &is_proposed),
                RuleId::Written(_) | RuleId::Searcher(_) => study.about_rule(rule),
            },
        })
    };
    let furthest = windows.iter().map(answer).max();
    Ok(furthest.map_or_else(|| "The function computes nothing.".to_owned(), |answer| answer.1))
}

/// The answer for a name that this processor does not know.
fn about_stranger(optimizer: &Optimizer, subject: &str) -> Result<String, UnknownName> {
    let machine = optimizer.machine();
    let has_it = |target: &Target| {
        target.load(&[]).is_ok_and(|other| {
            other.library.rules.iter().any(|rule| rule.name == subject)
                || other.table().entries.iter().any(|entry| entry.is_called(subject))
        })
    };
    let others: Vec<_> = Target::all().filter(has_it).map(Target::name).collect();
    if others.is_empty() {
        let rules = optimizer.rules().map(|rule| rule.name);
        let mnemonics = machine.table().entries.iter().map(Entry::mnemonic);
        let hint = suggestion(subject, rules.chain(mnemonics));
        return Err(UnknownName { name: subject.to_owned(), hint });
    }
    Ok(format!("{} lacks `{subject}`; {} has it.", machine.target, others.join(" or ")))
}

impl Study<'_> {
    /// The answer for a rule that only `-O3` uses, where the result is that of `-O2`.
    fn about_level(&self, rule: ListedRule) -> Answer {
        let work = match rule.id {
            RuleId::Enumerator => format!("tried {} cuts", self.window.searched_cuts),
            _ => "is used only at -O3".to_owned(),
        };
        let rest = "-O3 gave nothing cheaper within its budget, so the result of -O2 stands";
        Answer(Progress::NoMatch(0), format!("`{}` {work}. {rest}.", rule.name))
    }

    fn about_search(&self) -> Answer {
        let cuts = self.saturated.enumeration.as_ref().map_or(0, |each| each.cuts);
        let (finds, used) = (&self.saturated.finds, Provenance::new(self).of_result());
        let (progress, outcome) = match finds.iter().any(|find| used.contains(&find.application)) {
            false if finds.is_empty() => (
                Progress::NoMatch(0),
                "found nothing shorter within its budget, which `--effort` multiplies",
            ),
            false => (Progress::Loses, "found shorter sequences, but they cost more in the whole"),
            true => (Progress::Used, "is used: the result rests on what it found"),
        };
        Answer(progress, format!("`search` tried {cuts} cuts, and {outcome}."))
    }

    fn about_rule(&self, listed: ListedRule) -> Answer {
        let (graph, name) = (self.graph, listed.name);
        let is_its = |&application: &usize| graph.history[application].rule == listed.id;
        let count = (0..graph.history.len()).filter(is_its).count();
        if count == 0 {
            return self.about_idle_rule(listed);
        }
        let provenance = Provenance::new(self);
        if provenance.of_result().iter().any(is_its) {
            return Answer(Progress::Used, format!("`{name}` is used: the result rests on it."));
        }
        let rests_on_it = |&action: &ActionId| {
            let goal = self.selection.problem.actions[action].gives.first();
            goal.is_some_and(|&goal| provenance.of_action(goal, action).iter().any(is_its))
        };
        let loss = self.loss(self.selection.tiles.keys().filter(rests_on_it).collect());
        Answer(Progress::Loses, format!("`{name}` changed the e-graph in {count} places, {loss}"))
    }

    fn about_idle_rule(&self, listed: ListedRule) -> Answer {
        let (graph, name) = (self.graph, listed.name);
        let Some(rule) = listed.written() else {
            return Answer(
                Progress::NoMatch(0),
                format!("`{name}` found nothing to do.{}", self.limit()),
            );
        };
        let matches = egraph::matches(rule, listed.id, self.snapshot);
        let failure = |found: &Application| {
            let fails =
                |guard: &&Guard| !egraph::holds(guard, graph, &found.bindings, &found.dimensions);
            rule.guards.iter().enumerate().find(|(_, guard)| fails(guard))
        };
        let furthest = matches.iter().map(|found| (failure(found), found));
        // Of those that got furthest, the oldest is the one that the user wrote.
        let age = |found: &Application| std::cmp::Reverse(found.bindings.iter().copied().max());
        match furthest
            .max_by_key(|(failed, found)| (failed.map_or(usize::MAX, |(at, _)| at), age(found)))
        {
            Some((Some((_, guard)), found)) => {
                let (at, cause) = (self.show(&rule.left, found), self.cause(rule, guard, found));
                Answer(Progress::GuardFailed, format!("`{name}` matches {at}, but {cause}."))
            }
            Some((None, found)) => {
                let right = egraph::lookup(&rule.right, graph, &found.bindings, &found.dimensions);
                let rest = if right == Some(found.matched) {
                    "but its two sides are equal already.".to_owned()
                } else if self.saturated.stop.is_limit() {
                    format!("and has changed nothing.{}", self.limit())
                } else {
                    "but is held back: it is a `refine`, or is not proved at this type, or would \
                     move a NaN whose bits two readers share."
                        .to_owned()
                };
                Answer(
                    Progress::Unapplied,
                    format!("`{name}` matches {}, {rest}", self.show(&rule.left, found)),
                )
            }
            None => {
                self.never_matches(name, [&rule.left], &|index| rule.variables[index].name.clone())
            }
        }
    }

    fn cause(&self, rule: &Rule, guard: &Guard, found: &Application) -> String {
        let written = |expr: &Expr| expr.show(&|index| rule.variables[index].name.clone());
        match guard {
            Guard::Is(property, index) => {
                let (word, id) = (property.name(), found.bindings[*index]);
                let lacks = |&each: &Id| match property {
                    Property::Noundef => !self.graph.known(each).is_noundef,
                    Property::Uniform => !self.graph.known(each).is_uniform,
                    _ => false,
                };
                let mut inputs =
                    self.terms.cone([id]).into_iter().filter(|&each| self.terms.is_input(each));
                let culprit = self.terms.name(inputs.find(lacks).unwrap_or(id));
                format!(
                    "the guard ({word} {}) fails: {culprit} is not {word}",
                    rule.variables[*index].name
                )
            }
            Guard::Exists(expr) => {
                format!("its guard wants {}, which is not there", self.show(expr, found))
            }
            Guard::Unless(expr) => format!("it is not for where {} holds", written(expr)),
            Guard::Holds(expr) => {
                let mut cause = format!("the guard {} is not known to hold", written(expr));
                // The commonest guard says that some bits are clear.
                if let (Head::Op(Op::Eq), [bits, zero]) = (expr.head, &expr.operands[..])
                    && zero.head == Head::Literal(0)
                    && let Some(known) =
                        egraph::estimate(bits, self.graph, &found.bindings, &found.dimensions)
                    && let stray @ 1.. = known.facts.maybe_ones(known.ty)
                {
                    cause += &format!(": bit {} may be set", stray.trailing_zeros());
                }
                cause + &self.facts(expr, &found.bindings)
            }
        }
    }

    fn about_entries(&self, name: &str, is_meant: &dyn Fn(&Entry) -> bool) -> Answer {
        let entries = &self.optimizer.machine().table().entries;
        if self.has_chosen(is_meant) {
            return Answer(Progress::Used, format!("`{name}` is in the result."));
        }
        let runs_it = |&action: &ActionId| self.runs(action, is_meant);
        let actions: Vec<ActionId> = self.selection.tiles.keys().filter(runs_it).collect();
        if !actions.is_empty() {
            return Answer(Progress::Loses, format!("`{name}` matches, {}", self.loss(actions)));
        }
        let answers = entries.iter().filter(|entry| is_meant(entry)).map(|entry| {
            let meanings = entry.results.iter().flat_map(|each| &each.meanings);
            self.never_matches(name, meanings, &|index| entry.shape.parameters[index].name.clone())
        });
        answers
            .max()
            .unwrap_or(Answer(Progress::NoMatch(0), format!("No instruction uses `{name}`.")))
    }

    /// The end of a sentence on how the cheapest plan with one of `actions` fares.
    fn loss(&self, mut actions: Vec<ActionId>) -> String {
        let Some(best) = self.solution.clone() else {
            return "but there is no result at all.".to_owned();
        };
        actions.sort_by_key(|&action| self.selection.problem.actions[action].cost);
        let plans =
            actions.into_iter().take(MAX_FORCED).filter_map(|action| self.plan_with(action));
        let Some(plan) = plans.min_by_key(|plan| plan.cost) else {
            return "but no sequence for the outputs can use what it gives.".to_owned();
        };
        let [theirs, ours] = [&plan, &best].map(|each| self.sequence(each).join("\n  "));
        let verdict = match plan.cost.checked_sub(best.cost) {
            Some(0) => "ties".to_owned(),
            Some(more) => format!("loses by {more}"),
            None if self.window.run.is_rescored => {
                "weighs less, but the chosen one won once copies and waits were counted".to_owned()
            }
            None => "was missed by extraction, within its budget".to_owned(),
        };
        let (with, without) = (plan.cost, best.cost);
        format!("and {verdict}. With it, at {with}:\n  {theirs}\nChosen, at {without}:\n  {ours}")
    }

    /// The cheapest plan in which `action` is the only way to its goals, if that plan uses it.
    fn plan_with(&self, action: ActionId) -> Option<Solution> {
        let mut problem = self.selection.problem.clone();
        let (goals, cost) = (problem.actions[action].gives.clone(), problem.actions[action].cost);
        for (index, other) in problem.actions.iter_mut() {
            if index == action {
                other.cost = 0;
            } else if other.gives.iter().any(|goal| goals.contains(goal)) {
                // It needs a goal that nothing gives, and keeps its place in the list.
                other.needs.push(GoalId::new(problem.goals));
            }
        }
        problem.goals += 1;
        let plan = extract::solve(&problem, self.passes.effort.extraction)?;
        plan.chosen
            .values()
            .any(|&each| each == Some(action))
            .then(|| Solution { cost: plan.cost + u64::from(cost), ..plan })
    }

    fn never_matches<'e>(
        &self,
        name: &str,
        patterns: impl IntoIterator<Item = &'e Expr>,
        variable: &dyn Fn(usize) -> String,
    ) -> Answer {
        let classes = || (0..self.snapshot.classes.len()).rev();
        let tries = patterns.into_iter().flat_map(|each| classes().map(move |class| (each, class)));
        let nearest = tries
            .map(|(each, class)| (self.miss(each, class), each, class))
            .max_by_key(|each| each.0.0);
        let Some(((matched, miss), pattern, class)) = nearest else {
            return Answer(Progress::NoMatch(0), format!("`{name}` has no pattern."));
        };
        let (wanted, describe) =
            (pattern.show(variable), |class: usize| self.terms.describe(self.snapshot[class].id));
        let detail = match miss {
            _ if matched == 0 => "No value here is made by its operator.".to_owned(),
            Some((part, at)) => {
                format!(
                    "The nearest is {}, where it wants {} and finds {}.",
                    describe(class),
                    part.show(variable),
                    describe(at)
                )
            }
            None => format!(
                "Its operators are all at {}, but a width, a constant, a repeated variable or a \
                 register bank does not suit, or a cheaper instruction reads the same registers.",
                describe(class)
            ),
        };
        Answer(
            Progress::NoMatch(matched),
            format!("`{name}`, which is {wanted}, never matches. {detail}{}", self.limit()),
        )
    }

    /// How many of a pattern's operators match in a class, and the first part that does not.
    fn miss<'e>(&self, pattern: &'e Expr, class: usize) -> (usize, Option<(&'e Expr, usize)>) {
        let known = &self.snapshot[class].known;
        let here = Some((pattern, class));
        match pattern.head {
            Head::Literal(number) => {
                (0, here.filter(|_| known.constant != Some(known.ty.splat(number as u128))))
            }
            _ if pattern.is_constant => (0, here.filter(|_| known.constant.is_none())),
            Head::Op(op) => {
                let misses = |member: FrozenNode| {
                    let operands = pattern.operands.iter().zip(member.operands());
                    let misses = operands.map(|(operand, at)| self.miss(operand, at));
                    misses.fold((1, None), |all, each| (all.0 + each.0, all.1.or(each.1)))
                };
                let members = self.snapshot.with_op(class, op);
                let tries = members.flat_map(|member| member.orders()).map(misses);
                tries.max_by_key(|(matched, miss)| (*matched, miss.is_none())).unwrap_or((0, here))
            }
            _ => (0, None),
        }
    }

    fn limit(&self) -> String {
        let limit = match self.saturated.stop {
            Stop::Saturated | Stop::NotRun => return String::new(),
            Stop::RoundLimit => "round",
            Stop::NodeLimit => "node",
        };
        format!(" Saturation stopped early, at its {limit} limit.")
    }
}
