//! The chain of rules from a function's input to its instructions.

use std::fmt;

use egg::{Id, Language};
use serde::Serialize;

use super::derivation::Provenance;
use super::study::{StudiedWindow, Study};
use crate::ir::Facts;
use crate::machine::expr::Expr;
use crate::machine::rules::{Guard, Rule};
use crate::optimize::Optimizer;
use crate::optimize::egraph::Application;
use crate::optimize::enumerate::{self, Entered};

/// How one window of a function got its instructions.
#[derive(Serialize)]
pub struct Explanation {
    /// The input's terms, each defined once.
    input: Vec<String>,
    steps: Vec<RewriteStep>,
    /// The further terms that the steps mention.
    terms: Vec<String>,
    /// The window's own instructions, if its region has several windows.
    #[serde(skip_serializing_if = "Option::is_none")]
    chosen: Option<Vec<String>>,
    /// What `opt` writes for the region. It is empty in all its windows but the last.
    result: Vec<String>,
}

#[derive(Serialize)]
struct RewriteStep {
    rule: String,
    /// The rule's file and line. A searcher has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    round: u32,
    class: String,
    from: String,
    to: String,
    /// The guards, each with what was known.
    because: Vec<String>,
}

pub fn explain(optimizer: &Optimizer, window: &StudiedWindow) -> Explanation {
    window.study(optimizer, None, |study| {
        let used = Provenance::new(study).of_result().into_iter();
        let used: Vec<&Application> = used.map(|index| &study.graph.history[index]).collect();
        let input = study.terms.definitions(study.saturated.imported.outputs.iter().copied());
        let mentioned = used.iter().flat_map(|each| study.mentioned(each));
        let mut terms = study.terms.definitions(mentioned);
        terms.retain(|term| !input.contains(term));
        let steps = used.into_iter().map(|application| study.step(application)).collect();
        let chosen = window.has_neighbours.then(|| study.chosen());
        let result = window.written.clone().unwrap_or_default();
        Explanation { input, steps, terms, chosen, result }
    })
}

impl Study<'_> {
    fn rule_of(&self, application: &Application) -> Option<&Rule> {
        self.optimizer.rule(application.rule).written()
    }

    fn find_of(&self, application: &Application) -> Option<&Entered> {
        let is_its =
            |find: &&Entered| std::ptr::eq(&self.graph.history[find.application], application);
        self.saturated.finds.iter().find(is_its)
    }

    fn mentioned(&self, application: &Application) -> Vec<Id> {
        let made = self.graph.egraph.id_to_node(application.result);
        let is_shown = self.rule_of(application).is_none() && self.find_of(application).is_none();
        let operands = made.children().iter().filter(|_| is_shown);
        application.bindings.iter().chain(operands).copied().chain([application.matched]).collect()
    }

    fn step(&self, application: &Application) -> RewriteStep {
        let (terms, bindings) = (&self.terms, &application.bindings[..]);
        let node = |id: Id| match self.graph.egraph.id_to_node(id) {
            node if node.is_leaf() => terms.name(id),
            node => terms.node(node),
        };
        let mut step = RewriteStep {
            rule: self.optimizer.rule(application.rule).name.to_owned(),
            source: None,
            round: application.round,
            class: terms.name(application.matched),
            from: node(application.matched),
            to: node(application.result),
            because: Vec::new(),
        };
        if let Some(Entered { equality, steps, .. }) = self.find_of(application) {
            let name = |input: usize| terms.name(bindings[input]);
            [step.from, step.to] = [equality.left, equality.right]
                .map(|side| enumerate::show(&equality.dag, side, &name));
            let entries = &self.optimizer.machine().table().entries;
            let mnemonics: Vec<_> =
                steps.iter().map(|step| entries[step.instruction.entry].mnemonic()).collect();
            let sequence = if steps.is_empty() {
                "it".to_owned()
            } else {
                format!("`{}`", mnemonics.join("; "))
            };
            step.because
                .push(format!("{sequence} was found and proved{}", self.known_of(!0, bindings)));
        }
        if let Some(span) = self.optimizer.rule(application.rule).span {
            let (file, line) = self.optimizer.machine().library.position(span);
            step.source = Some(format!("{file}:{line}"));
        }
        if let Some(rule) = self.rule_of(application) {
            [step.from, step.to] =
                [&rule.left, &rule.right].map(|each| self.show(each, application));
            let varies = |guard: &&Guard| !matches!(guard, Guard::Holds(each) if each.is_constant);
            let guards = rule.guards.iter().filter(varies);
            step.because = guards.map(|guard| self.reason(guard, application)).collect();
        }
        step
    }

    /// A guard that held, with what was known.
    fn reason(&self, guard: &Guard, application: &Application) -> String {
        let bindings = &application.bindings;
        match guard {
            Guard::Holds(each) => self.show(each, application) + &self.facts(each, bindings),
            Guard::Exists(each) => format!("{} is there already", self.show(each, application)),
            Guard::Unless(each) => format!("{} is not known", self.show(each, application)),
            Guard::Is(property, index) => {
                format!("{} is {}", self.terms.name(bindings[*index]), property.name())
            }
        }
    }

    /// An expression of a rule, on the names of what it matched and with its constants computed.
    pub(super) fn show(&self, expr: &Expr, application: &Application) -> String {
        let Application { bindings, dimensions, .. } = application;
        let constant = |index: usize| self.graph.known(bindings[index]).constant;
        let folded = expr.folded(dimensions, &constant);
        folded.show(&|index| self.terms.name(bindings[index]))
    }

    /// What is known of the variables in a guard, as the end of a sentence.
    pub(super) fn facts(&self, guard: &Expr, bindings: &[Id]) -> String {
        self.known_of(guard.variables(), bindings)
    }

    fn known_of(&self, variables: u32, bindings: &[Id]) -> String {
        let mentioned =
            bindings.iter().enumerate().filter(|(index, _)| variables >> index & 1 != 0);
        let facts = mentioned.filter_map(|(_, &id)| {
            let (known, name) = (self.graph.known(id), self.terms.name(id));
            let (least, most) = known.facts.unsigned_bounds(known.ty);
            let maybe_ones = known.facts.maybe_ones(known.ty);
            let is_unknown = known.facts == Facts::unknown(known.ty);
            known.constant.is_none().then(|| match is_unknown {
                true => format!("{name} may be any {}", known.ty),
                false => {
                    format!("{name} is in {least}..={most} with no bit outside {maybe_ones:#x}")
                }
            })
        });
        let facts: Vec<String> = facts.collect();
        if facts.is_empty() { String::new() } else { format!(", where {}", facts.join(" and ")) }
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
        for (number, RewriteStep { rule, source, class, from, to, because, .. }) in
            (1..).zip(&self.steps)
        {
            writeln!(f, "  {number}. {rule} ({})", source.as_deref().unwrap_or("a searcher"))?;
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
