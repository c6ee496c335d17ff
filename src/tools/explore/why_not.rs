//! Why a rule or an instruction is not in a result.

use std::cmp::Reverse;

use cranelift_entity::EntityRef;
use egg::Id;

use super::ablation::{self, Ablator, Loss};
use super::answer::{Answer, Progress, furthest};
use super::credit::{CONSTANT_FOLDING, Contributor, Creditor};
use super::study::{self, Study};
use crate::diagnostic::suggestion;
use crate::ir::{Function, Op};
use crate::machine::expr::{Expr, Head};
use crate::machine::rules::{Guard, Property, Rule};
use crate::machine::table::Entry;
use crate::machine::target::Target;
use crate::optimize::egraph::{self, Application, FrozenNode, RuleId};
use crate::optimize::report::{FunctionReport, Stop};
use crate::optimize::rule_list::ListedRule;
use crate::optimize::{Optimizer, Outcome, Recorder};
use crate::solve::extract::{self, ActionId, GoalId, Solution};

/// How many of the instructions in question are forced into a plan, cheapest first.
const MAX_FORCED: usize = 24;
/// Up to this many instructions, two sequences are shown whole.
const MAX_WHOLE_SEQUENCE: usize = 8;

/// The lines of a sequence. Of a long one, only those that `other` lacks.
fn differing(lines: &[String], other: &[String]) -> String {
    if lines.len().max(other.len()) <= MAX_WHOLE_SEQUENCE {
        return lines.join("\n  ");
    }
    // The two number their temporaries differently.
    let shape = |line: &String| -> Vec<String> {
        line.split("%t")
            .map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()).to_owned())
            .collect()
    };
    let mut unmatched: Vec<_> = other.iter().map(shape).collect();
    let mut is_own = |line: &&String| {
        let twin = unmatched.iter().position(|each| *each == shape(line));
        twin.map(|at| unmatched.swap_remove(at)).is_none()
    };
    let mut own: Vec<String> = lines.iter().filter(&mut is_own).cloned().collect();
    own.push(format!("... and {} that both have", lines.len() - own.len()));
    own.join("\n  ")
}

/// A name that no processor has.
#[derive(Debug, thiserror::Error)]
#[error("there is no rule or instruction `{name}`{hint}")]
pub struct UnknownName {
    name: String,
    hint: String,
}

/// One question, for any number of functions.
pub struct WhyNot<'a> {
    /// A rule, a searcher, a group or an instruction.
    pub subject: &'a str,
    /// The only e-graph of each function to look at.
    pub region: Option<usize>,
    pub ablator: Ablator,
}

impl WhyNot<'_> {
    pub fn ask(&self, optimizer: &Optimizer, function: &Function) -> Result<Answer, UnknownName> {
        let (subject, options) = (self.subject, optimizer.options());
        if subject == CONSTANT_FOLDING {
            return Ok(self
                .furthest_in(optimizer, function, &|study| Some(study.about_folding()))
                .0);
        }
        let is_entry = |entry: &Entry| entry.is_called(subject);
        // A user's rule comes after a built-in one of the same name, and is the one meant.
        let mut rules = Vec::from_iter(optimizer.rules().filter(|it| it.name == subject).last());
        let has_entry = optimizer.machine().table().entries.iter().any(is_entry);
        if rules.is_empty() && !has_entry {
            rules.extend(optimizer.rules().filter(|rule| rule.is_called(subject)));
        }
        if rules.is_empty() && !has_entry {
            return about_stranger(optimizer, subject).map(|it| Progress::Unavailable.because(it));
        }
        let is_about_rules = !rules.is_empty();
        rules.retain(|rule| rule.is_enabled(options.level, options));
        let mut entries = optimizer.machine().table().entries.iter().filter(|it| is_entry(it));
        let is_off = |entry: &Entry| options.disabled.iter().any(|word| entry.is_called(word));
        if if is_about_rules { rules.is_empty() } else { entries.all(is_off) } {
            let text =
                format!("`{subject}` is switched off, by `--disable`, `--only` or the level.");
            return Ok(Progress::Unavailable.because(text));
        }
        let (answer, report) =
            self.furthest_in(optimizer, function, &|study| match is_about_rules {
                true => furthest(rules.iter().map(|&rule| study.about(rule))),
                false => Some(study.about_entries(subject, &is_entry)),
            });
        if self.region.is_some() || !ablation::is_touched(optimizer, &report, subject) {
            return Ok(answer);
        }
        Ok(self.with_loss(answer, self.ablator.loss(optimizer, function, &report, subject)))
    }

    /// The best of the answers for a function's e-graphs, and its report.
    fn furthest_in(
        &self,
        optimizer: &Optimizer,
        function: &Function,
        ask: &dyn Fn(&Study) -> Option<Answer>,
    ) -> (Answer, FunctionReport) {
        let Outcome { report, regions, .. } = optimizer.record(function, &Recorder::Graphs);
        let windows = study::opened(function, regions);
        let wanted = windows.iter().enumerate().filter(|it| self.region.is_none_or(|n| n == it.0));
        let answers = wanted.filter_map(|(number, window)| {
            let mut answer = window.study(optimizer, None, ask)?;
            if windows.len() > 1 && answer.progress.has_place() {
                answer.text.insert_str(0, &format!("In region {number}, "));
            }
            Some(answer)
        });
        let nothing = Progress::NoRegion { regions: windows.len() };
        let nothing = || nothing.because("The function computes nothing there.".to_owned());
        (furthest(answers).unwrap_or_else(nothing), report)
    }

    /// A rule may pay without a step of its own in the result: it sharpens what is known of a value,
    /// or spares the budget. So the last word is with a run without it.
    fn with_loss(&self, Answer { progress, text }: Answer, loss: Option<Loss>) -> Answer {
        let (weight, without) = match loss {
            None => (i64::MAX, "some of the function gets no code".to_owned()),
            Some(Loss { weight: 0, .. }) => (0, "something else does as well".to_owned()),
            Some(Loss { weight: less @ ..0, .. }) => {
                (less, format!("the function weighs {} less", -less))
            }
            Some(Loss { weight, .. }) => (weight, format!("the function weighs {weight} more")),
        };
        match progress {
            Progress::Used(_) => {
                Progress::Used(weight).because(format!("{text} Without it, {without}."))
            }
            _ if weight > 0 => Progress::Used(weight).because(format!(
                "`{}` pays, though no step of the result is its own. Without it, {without}.",
                self.subject
            )),
            _ => Answer { progress, text },
        }
    }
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
    if has_it(&machine.target.with_every_extension()) {
        return Ok(format!("`{subject}` needs an extension that this function lacks."));
    }
    let others = Target::all().map(Target::with_every_extension).filter(has_it);
    let others: Vec<_> = others.map(Target::name).collect();
    if others.is_empty() {
        let rules = optimizer.rules().map(|rule| rule.name);
        let mnemonics = machine.table().entries.iter().map(Entry::mnemonic);
        let hint = suggestion(subject, rules.chain(mnemonics));
        return Err(UnknownName { name: subject.to_owned(), hint });
    }
    Ok(format!("{} lacks `{subject}`; {} has it.", machine.target, others.join(" or ")))
}

impl Study<'_> {
    fn about(&self, rule: ListedRule) -> Answer {
        let is_proposed = |entry: &Entry| entry.searcher.as_deref() == Some(rule.name);
        match rule.id {
            _ if !rule.is_enabled(self.window.plan.level, self.optimizer.options()) => {
                self.about_level(rule)
            }
            RuleId::Enumerator => self.about_search(rule),
            RuleId::Fold(_) => Progress::NoMatch(0).because(format!(
                "`{}` joins instructions after they are chosen, so no e-graph shows it.",
                rule.name
            )),
            RuleId::Proposer(_) => self.about_entries(rule.name, &is_proposed),
            RuleId::Written(_) | RuleId::Searcher(_) => self.about_rule(rule),
        }
    }

    fn about_folding(&self) -> Answer {
        let creditor = Creditor::new(self);
        let mut steps = creditor.replay.steps.keys().map(|step| creditor.contributor(step));
        let (progress, outcome) =
            if creditor.contributors(&creditor.of_result()).contains(&Contributor::FOLDING) {
                (Progress::Used(0), "is used: the result rests on it")
            } else if steps.any(|each| each == Contributor::FOLDING) {
                (Progress::Unused, "found constants, but the result needs none of them")
            } else {
                (Progress::NoMatch(0), "found no operation whose result is known")
            };
        progress.because(format!("`{CONSTANT_FOLDING}` {outcome}."))
    }

    /// The answer for a rule that only `-O3` uses, where the result is that of `-O2`.
    fn about_level(&self, rule: ListedRule) -> Answer {
        let work = match rule.id {
            RuleId::Enumerator => format!("tried {} cuts", self.window.searched_cuts),
            _ => "is used only at -O3".to_owned(),
        };
        let rest = "-O3 gave nothing cheaper within its budget, so the result of -O2 stands";
        Progress::NoMatch(0).because(format!("`{}` {work}. {rest}.", rule.name))
    }

    fn about_search(&self, rule: ListedRule) -> Answer {
        let cuts = self.saturated.enumeration.as_ref().map_or(0, |each| each.cuts);
        let (finds, creditor) = (&self.saturated.finds, Creditor::new(self));
        let used = creditor.contributors(&creditor.of_result());
        let (progress, outcome) = match used.contains(&Contributor::rule(rule)) {
            false if finds.is_empty() => (
                Progress::NoMatch(0),
                "found nothing shorter within its budget, which `--effort` multiplies",
            ),
            false => (Progress::Unused, "found shorter sequences, but they cost more in the whole"),
            true => (Progress::Used(0), "is used: the result rests on what it found"),
        };
        progress.because(format!("`search` tried {cuts} cuts, and {outcome}."))
    }

    fn about_rule(&self, listed: ListedRule) -> Answer {
        let (name, refined) = (listed.name, &self.saturated.imported.log.refined);
        let uses = self.graph.history.iter().map(|it| it.rule).chain(refined.iter().map(|it| it.1));
        let count = uses.filter(|&rule| rule == listed.id).count();
        if count == 0 {
            return self.about_idle_rule(listed);
        }
        let (creditor, rule) = (Creditor::new(self), Contributor::rule(listed));
        if creditor.contributors(&creditor.of_result()).contains(&rule) {
            return Progress::Used(0).because(format!("`{name}` is used: the result rests on it."));
        }
        let rests_on_it = |&action: &ActionId| {
            let goal = self.selection.problem.actions[action].gives.first();
            let tile = goal.map(|&goal| creditor.of_tile(goal, action, None));
            tile.is_some_and(|tile| creditor.rests_on(&tile, |each| each == rule))
        };
        let (progress, loss) = self.loss(self.selection.tiles.keys().filter(rests_on_it).collect());
        let places = if count == 1 { "place" } else { "places" };
        progress.because(format!("`{name}` changed the e-graph in {count} {places}, {loss}"))
    }

    /// An expression of a rule, on the names of what it matched and with its constants computed.
    fn show(&self, expr: &Expr, found: &Application) -> String {
        self.folded(expr, found).show(&|index| self.terms.name(found.bindings[index]))
    }

    fn about_idle_rule(&self, listed: ListedRule) -> Answer {
        let (graph, name) = (self.graph, listed.name);
        let Some(rule) = listed.written() else {
            return Progress::NoMatch(0)
                .because(format!("`{name}` found nothing to do.{}", self.limit()));
        };
        let matches = egraph::matches(rule, listed.id, self.snapshot);
        let failure = |found: &Application| {
            let fails =
                |guard: &&Guard| !egraph::holds(guard, graph, &found.bindings, &found.dimensions);
            let mut failed = rule.guards.iter().filter(fails);
            failed.next().map(|first| (1 + failed.count(), first))
        };
        let tried = matches.iter().map(|found| (failure(found), found));
        // Of those that got furthest, the oldest is the one that the user wrote.
        let age = |found: &Application| found.bindings.iter().copied().max();
        match tried.min_by_key(|(failed, found)| (failed.map_or(0, |(count, _)| count), age(found)))
        {
            Some((Some((count, guard)), found)) => {
                let (at, cause) = (self.show(&rule.left, found), self.cause(rule, guard, found));
                Progress::GuardFailed(Reverse(count))
                    .because(format!("`{name}` matches {at}, but {cause}."))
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
                Progress::Unapplied
                    .because(format!("`{name}` matches {}, {rest}", self.show(&rule.left, found)))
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
                cause
                    + &self.facts(expr.variables(), &found.bindings, &|at| {
                        self.terms.name(found.bindings[at])
                    })
            }
        }
    }

    fn about_entries(&self, name: &str, is_meant: &dyn Fn(&Entry) -> bool) -> Answer {
        let entries = &self.optimizer.machine().table().entries;
        if self.has_chosen(is_meant) {
            return Progress::Used(0).because(format!("`{name}` is in the result."));
        }
        let runs_it = |&action: &ActionId| self.runs(action, is_meant);
        let actions: Vec<ActionId> = self.selection.tiles.keys().filter(runs_it).collect();
        if !actions.is_empty() {
            let (progress, loss) = self.loss(actions);
            return progress.because(format!("`{name}` matches, {loss}"));
        }
        let answers = entries.iter().filter(|entry| is_meant(entry)).map(|entry| {
            let meanings = entry.results.iter().flat_map(|each| &each.meanings);
            self.never_matches(name, meanings, &|index| entry.shape.parameters[index].name.clone())
        });
        furthest(answers)
            .unwrap_or(Progress::NoMatch(0).because(format!("No instruction uses `{name}`.")))
    }

    /// The end of a sentence on how the cheapest plan with one of `actions` fares.
    fn loss(&self, mut actions: Vec<ActionId>) -> (Progress, String) {
        let Some(best) = self.solution.clone() else {
            return (Progress::Unused, "but there is no result at all.".to_owned());
        };
        actions.sort_by_key(|&action| self.selection.problem.actions[action].cost);
        let plans =
            actions.into_iter().take(MAX_FORCED).filter_map(|action| self.plan_with(action));
        let Some(plan) = plans.min_by_key(|plan| plan.cost) else {
            return (
                Progress::Unused,
                "but no instruction for the outputs needs what it gives.".to_owned(),
            );
        };
        let [theirs, ours] = [&plan, &best].map(|each| self.sequence(each));
        let [theirs, ours] = [differing(&theirs, &ours), differing(&ours, &theirs)];
        let verdict = match plan.cost.checked_sub(best.cost) {
            Some(0) => "ties".to_owned(),
            Some(more) => format!("loses by {more}"),
            None if self.window.run.is_rescored => {
                "weighs less, but the chosen one won once copies and waits were counted".to_owned()
            }
            None => "was missed by extraction, within its budget".to_owned(),
        };
        let (with, without) = (plan.cost, best.cost);
        let text = format!(
            "and {verdict}. With it, at {with}:\n  {theirs}\nChosen, at {without}:\n  {ours}"
        );
        (Progress::Loses(Reverse(with.saturating_sub(without))), text)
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
            return Progress::NoMatch(0).because(format!("`{name}` has no pattern."));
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
        Progress::NoMatch(matched).because(format!(
            "`{name}`, which is {wanted}, never matches. {detail}{}",
            self.limit()
        ))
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
