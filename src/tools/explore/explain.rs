//! The chain of rules from a function's input to its instructions.

use std::cell::RefCell;
use std::fmt;

use egg::{Id, Language};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::congruence::TermId;
use super::credit::{Contributor, ContributorKind, Creditor, TileCredit};
use super::names::{self, Terms};
use super::replay::{DerivationStep, StepCause};
use super::study::{StudiedWindow, Study};
use super::term_search::TermMatch;
use crate::ir::{Facts, Op, print};
use crate::machine::expr::{Expr, Head};
use crate::machine::rules::Guard;
use crate::machine::span::Span;
use crate::optimize::Optimizer;
use crate::optimize::egraph::Application;
use crate::optimize::enumerate::{self, Entered};

/// How one e-graph of a function got its instructions. It displays as `satsel explain` prints it,
/// and serializes as that command's JSON.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The operations of the input, under the dump's names.
    pub input: Vec<String>,
    /// All that the chosen instructions rest on, oldest first.
    pub steps: Vec<RewriteStep>,
    /// The further terms that the steps mention.
    pub terms: Vec<String>,
    /// This e-graph's own instructions, if its region has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Vec<String>>,
    /// What `opt` writes for the region. It is empty in all its e-graphs but the last.
    pub result: Vec<String>,
}

/// One use of a rule, a searcher, an analysis or an instruction that covers several operations.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RewriteStep {
    /// Its name, or an instruction's mnemonic.
    pub rule: String,
    kind: ContributorKind,
    /// The file and line that declare it, if any do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The round of saturation. Import is round 0, and selection has the last round's number.
    pub round: u32,
    /// The name of the value that it rewrote.
    pub class: String,
    /// What it matched.
    pub from: String,
    /// What it made of that.
    pub to: String,
    /// The guards, each with what was known.
    pub because: Vec<String>,
}

pub fn explain(optimizer: &Optimizer, window: &StudiedWindow) -> Explanation {
    window.study(optimizer, None, |study| {
        let creditor = Creditor::new(study);
        let (credit, narrator) = (creditor.of_result(), Narrator::new(&creditor));
        let steps = credit.steps.iter().map(|&step| narrator.step(&creditor.replay.steps[step]));
        let mut tiles: Vec<&TileCredit> = credit.tiles.values().collect();
        let class = |tile: &TileCredit| {
            Some(creditor.replay.closure.oldest(*tile.matched.operations.first()?))
        };
        tiles.sort_by_key(|tile| class(tile));
        let steps = steps.chain(tiles.into_iter().flat_map(|tile| narrator.tile(tile))).collect();
        Explanation {
            input: window.source.definitions.clone(),
            steps,
            terms: narrator.terms.further_definitions(narrator.mentioned.take()),
            chosen: window.has_neighbours.then(|| study.chosen()),
            result: window.written.clone().unwrap_or_default(),
        }
    })
}

/// Puts steps into words.
struct Narrator<'a> {
    study: &'a Study<'a>,
    creditor: &'a Creditor<'a>,
    terms: Terms<'a>,
    /// A term of the input keeps its own name, whatever it turns out to be equal to.
    names: FxHashMap<TermId, &'a str>,
    /// The classes that have been called by their own names.
    mentioned: RefCell<Vec<Id>>,
}

impl<'a> Narrator<'a> {
    fn new(creditor: &'a Creditor<'a>) -> Self {
        let (study, values) = (creditor.study, &creditor.replay.values);
        let names = study.window.source.names.iter().rev();
        let names = names.filter_map(|(value, name)| Some((values[value.index()]?, &**name)));
        let source = &study.window.source;
        let terms = Terms::new(study.saturated, &source.registers, source);
        Narrator { study, creditor, terms, names: names.collect(), mentioned: RefCell::default() }
    }

    fn name(&self, term: TermId) -> String {
        let closure = &self.creditor.replay.closure;
        let node = closure.node(term);
        match (self.names.get(&term), closure.id(term)) {
            _ if node.op == Op::Const => print::constant(node.ty, node.payload),
            (Some(name), _) => (*name).to_owned(),
            (None, Some(id)) if node.is_leaf() || !self.terms.has_own_name(id) => {
                self.mentioned.borrow_mut().push(id);
                self.terms.name(id)
            }
            // The name of its class would give away a union that a later step makes.
            (None, _) => match self.creditor.replay.rewritten(term) {
                Some(earlier) => self.name(earlier),
                None => self.operation(term, &TermMatch::default()),
            },
        }
    }

    /// A term's top operation, with those below it that are part of `matched`.
    fn operation(&self, term: TermId, matched: &TermMatch) -> String {
        let (closure, node) =
            (&self.creditor.replay.closure, self.creditor.replay.closure.node(term));
        let operand = |named| match matched.pairs.iter().find(|pair| pair.0 == named) {
            Some(&(_, read)) => {
                // An operation may be found again below itself, with less depth to spare.
                let mut rest = matched.clone();
                rest.pairs.retain(|pair| pair.0 != named);
                self.operation(read, &rest)
            }
            None => self.name(named),
        };
        match node.is_leaf() {
            true if node.op == Op::Input && closure.id(term).is_none() => node.to_string(),
            true => self.name(term),
            false => names::operation(&node, closure.operands(term).map(operand)),
        }
    }

    fn source(&self, span: Option<Span>) -> Option<String> {
        let (file, line) = self.study.optimizer.machine().library.position(span?);
        Some(format!("{file}:{line}"))
    }

    fn step(&self, step: &DerivationStep) -> RewriteStep {
        let Study { optimizer, saturated, graph, .. } = self.study;
        let Contributor { name, kind, .. } = Contributor::of_step(optimizer, step);
        let listed = step.cause.rule().map(|id| optimizer.rule(id));
        let plain = TermMatch::default();
        let mut told = RewriteStep {
            rule: name.to_owned(),
            kind,
            source: self.source(listed.and_then(|rule| rule.span)),
            round: step.round,
            class: self.name(step.from),
            from: String::new(),
            to: String::new(),
            because: Vec::new(),
        };
        match (step.cause, listed.and_then(|rule| rule.written())) {
            (StepCause::Applied(application), Some(rule)) => {
                let name = |index: usize| self.name(step.variables[index]);
                [told.from, told.to] = [&rule.left, &rule.right]
                    .map(|side| self.study.folded(side, application).show(&name));
                // The facts that it was computed from may have changed since.
                let mut has_bound = false;
                rule.right.for_each(&mut |each| has_bound |= matches!(each.head, Head::Bound(..)));
                if has_bound {
                    told.to = self.operation(step.to, &plain);
                }
                let varies = |guard: &&Guard| !matches!(guard, Guard::Holds(it) if it.is_constant);
                let guards = rule.guards.iter().filter(varies);
                told.because = guards.map(|it| self.reason(it, application, &name)).collect();
            }
            (StepCause::Applied(application), None) => {
                let is_its =
                    |find: &&Entered| std::ptr::eq(&graph.history[find.application], application);
                if let Some(find) = saturated.finds.iter().find(is_its) {
                    return self.find(told, find, application);
                }
                told.from = self.operation(step.from, &step.matched);
                let is_named = self.names.contains_key(&step.to);
                told.to =
                    if is_named { self.name(step.to) } else { self.operation(step.to, &plain) };
            }
            (StepCause::Refined(_) | StepCause::Folded, _) => {
                [told.from, told.to] = [step.from, step.to].map(|it| self.operation(it, &plain));
                told.because = match step.cause {
                    StepCause::Folded => self.operand_facts(step.from),
                    _ => vec!["LLVM leaves it open outside its domain".to_owned()],
                };
            }
        }
        told
    }

    /// What is known of the operands of a term that was folded.
    fn operand_facts(&self, term: TermId) -> Vec<String> {
        let closure = &self.creditor.replay.closure;
        let fact = |operand: TermId| {
            let (id, name) = (closure.id(operand)?, self.name(operand));
            match closure.constant(operand).map(|constant| self.name(constant)) {
                Some(constant) => (constant != name).then(|| format!("{name} is {constant}")),
                None => self.study.known_range(id, &name),
            }
        };
        closure.operands(term).filter_map(fact).collect()
    }

    fn find(
        &self,
        mut told: RewriteStep,
        find: &Entered,
        application: &Application,
    ) -> RewriteStep {
        let (Entered { equality, steps, .. }, bindings) = (find, &application.bindings);
        self.mentioned.borrow_mut().extend(bindings.iter().copied());
        let name = |input: usize| self.terms.name(bindings[input]);
        [told.from, told.to] =
            [equality.left, equality.right].map(|side| enumerate::show(&equality.dag, side, &name));
        let entries = &self.study.optimizer.machine().table().entries;
        let mnemonics: Vec<_> =
            steps.iter().map(|step| entries[step.instruction.entry].mnemonic()).collect();
        let sequence =
            if steps.is_empty() { "it".to_owned() } else { format!("`{}`", mnemonics.join("; ")) };
        let facts = self.study.facts(!0, bindings, &name);
        told.because.push(format!("{sequence} was found and proved{facts}"));
        if find.needs_premises {
            told.because.push("the source's flags and ranges rule out the other inputs".to_owned());
        }
        told
    }

    /// A step for the searcher that proposed an instruction, and one if it covers several operations.
    fn tile(&self, tile: &TileCredit<'a>) -> impl Iterator<Item = RewriteStep> {
        tile.selectors().filter_map(|Contributor { name, kind, .. }| {
            let (named, top) = (tile.matched.pairs.first()?.0, *tile.matched.operations.first()?);
            let span = match kind {
                ContributorKind::Instruction => tile.fused.map(|entry| entry.span),
                _ => tile.proposer.and_then(|rule| rule.span),
            };
            Some(RewriteStep {
                rule: name.to_owned(),
                kind,
                source: self.source(span),
                round: self.study.graph.round,
                class: self.name(named),
                from: self.operation(top, &tile.matched),
                to: "one instruction".to_owned(),
                because: Vec::new(),
            })
        })
    }

    /// A guard that held, with what was known.
    fn reason(
        &self,
        guard: &Guard,
        application: &Application,
        name: &dyn Fn(usize) -> String,
    ) -> String {
        let show = |expr: &Expr| self.study.folded(expr, application).show(name);
        match guard {
            Guard::Holds(each) => {
                show(each) + &self.study.facts(each.variables(), &application.bindings, name)
            }
            Guard::Exists(each) => format!("{} is there already", show(each)),
            Guard::Unless(each) => format!("{} is not known", show(each)),
            Guard::Is(property, index) => format!("{} is {}", name(*index), property.name()),
        }
    }
}

impl Study<'_> {
    /// An expression of a rule, with its constants computed.
    pub(super) fn folded(&self, expr: &Expr, application: &Application) -> Expr {
        let constant = |index: usize| self.graph.known(application.bindings[index]).constant;
        expr.folded(&application.dimensions, &constant)
    }

    /// What is known of a set of variables, as the end of a sentence.
    pub(super) fn facts(
        &self,
        variables: u32,
        bindings: &[Id],
        name: &dyn Fn(usize) -> String,
    ) -> String {
        let mentioned = (0..bindings.len()).filter(|index| variables >> index & 1 != 0);
        let varying =
            mentioned.filter(|&index| self.graph.known(bindings[index]).constant.is_none());
        let fact = |index: usize| {
            let (id, name) = (bindings[index], name(index));
            let any = || format!("{name} may be any {}", self.graph.known(id).ty);
            self.known_range(id, &name).unwrap_or_else(any)
        };
        let facts: Vec<String> = varying.map(fact).collect();
        if facts.is_empty() { String::new() } else { format!(", where {}", facts.join(" and ")) }
    }

    fn known_range(&self, id: Id, name: &str) -> Option<String> {
        let (ty, facts) = (self.graph.known(id).ty, self.graph.known(id).facts);
        let ((least, most), maybe_ones) = (facts.unsigned_bounds(ty), facts.maybe_ones(ty));
        let [least, most] =
            [least, most].map(|n| if n < 256 { n.to_string() } else { format!("{n:#x}") });
        let ones = match facts.known_ones(ty) {
            0 => String::new(),
            bits => format!(" and every bit of {bits:#x}"),
        };
        (facts != Facts::unknown(ty)).then(|| {
            format!("{name} is in {least}..={most} with no bit outside {maybe_ones:#x}{ones}")
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let section = |f: &mut fmt::Formatter<'_>, title: &str, lines: &[String]| {
            writeln!(f, "{title}:")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))
        };
        section(f, "input", &self.input)?;
        writeln!(f, "{}", if self.steps.is_empty() { "no rule was needed" } else { "rules:" })?;
        for (number, RewriteStep { rule, kind, source, class, from, to, because, .. }) in
            (1..).zip(&self.steps)
        {
            let place = match (source, kind) {
                (Some(source), _) => source,
                (None, ContributorKind::Analysis) => "an analysis",
                (None, _) => "a searcher",
            };
            writeln!(f, "  {number}. {rule} ({place})")?;
            writeln!(f, "     {class}: {from} => {to}")?;
            because.iter().try_for_each(|guard| writeln!(f, "     because {guard}"))?;
        }
        if !self.terms.is_empty() {
            section(f, "where", &self.terms)?;
        }
        if let Some(chosen) = &self.chosen {
            section(f, "chosen in this window", chosen)?;
            if self.result.is_empty() {
                return Ok(());
            }
        }
        section(f, "result", &self.result)
    }
}
