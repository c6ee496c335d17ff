//! One module's way through llc: plain for reference, and again with its MIR rewritten.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::builds::{self, Best, Recipe};
use super::llc::{Llc, with_functions_named};
use super::rewritten::is_wanted;
use crate::check::{self, Listing};
use crate::cli::workers::contain;
use crate::merge::{self, Measures, Merged, Standing};
use crate::optimize::Outcome;
use crate::splice::{Change, Splicer};
use crate::{Optimizer, Status, Verdict, read};

/// The most instructions that llc may need for a function that is also compiled whole.
const MAX_WHOLE_INSTRUCTIONS: u64 = 64;
/// Features that take away registers which `opt` uses freely.
const RESTRICTIONS: [&str; 3] = ["-neon", "-fp-armv8", "+reserve-"];

/// What compiles the modules of one target.
pub struct Compiler {
    pub llc: Llc,
    pub optimizer: Optimizer,
    pub splicer: Splicer,
}

/// What is tried.
#[derive(Default)]
pub struct Scope {
    /// If not empty, the only functions to improve.
    pub wanted: Vec<String>,
    /// Whether llc is also run with other settings than its usual ones.
    pub tunes: bool,
    /// Whether `opt` compiles the functions that it can.
    pub tries_whole: bool,
}

impl Scope {
    pub fn wants(&self, function: &str) -> bool {
        is_wanted(&self.wanted, function)
    }
}

pub struct Compiled {
    /// The module, as llc read it.
    pub text: String,
    pub assembly: String,
    pub functions: Vec<Function>,
    pub warnings: Vec<String>,
    pub llc: Llc,
}

/// What became of one function. `docs/compile.md` describes the JSON.
#[derive(Default, Serialize)]
pub struct Function {
    pub file: String,
    pub name: String,
    pub code: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// What the verdict compares our instructions with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_to: Option<&'static str>,
    pub before: Measures,
    pub after: Measures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<String>,
    /// How llc's code differs from the IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llc_differs: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    pub rules: Vec<String>,
    /// What llc was given beside its usual arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tuning: Vec<&'static str>,
    /// llc's text and ours, and the instructions in each.
    #[serde(skip)]
    pub codes: [String; 2],
    #[serde(skip)]
    pub sequences: [Vec<String>; 2],
}

/// Whose code a function has.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    #[default]
    Llc,
    Tuned,
    Spliced,
    Whole,
}

impl Compiler {
    /// Only a failure of plain llc is an error. After any other, llc's own code is used.
    pub fn compile(&self, scope: &Scope, file: &str, module: &str) -> Result<Compiled, String> {
        let (llc, module) = (self.llc.for_module(module), with_functions_named(module));
        let (plain, mir) = rayon::join(|| llc.compile(&module), || llc.select(&module, &[]));
        let plain = plain?;
        let mut warnings: Vec<String> =
            [plain.warnings].into_iter().filter(|it| !it.is_empty()).collect();
        let Ok(plain) = String::from_utf8(plain.output) else {
            return Err("llc did not write assembly as text; for an object file, give `-c`".into());
        };
        let mut best = match mir {
            Ok(mir) => builds::best(&self.splicer, scope, &llc, &module, &plain, &mir),
            Err(error) => {
                warnings.push(format!("MIR is not rewritten: {error}"));
                Best { assembly: plain.clone(), ..Best::default() }
            }
        };
        warnings.append(&mut best.warnings);
        let facts = self.optimizer.machine().family().llc();
        let mut merged = merge::merge(facts, &plain, &best.assembly, |_| Standing::Candidate);

        let describe = |chosen: &merge::Chosen| {
            let recipe = best.recipes.remove(chosen.name).filter(|_| chosen.fallback.is_none());
            let function = Function {
                file: file.to_owned(),
                name: chosen.name.to_owned(),
                notes: best.notes.remove(chosen.name).unwrap_or_default(),
                fallback: best.fallbacks.remove(chosen.name),
                ..Function::default()
            };
            match recipe {
                Some(Recipe { changes, arguments: tuning }) if !changes.is_empty() => {
                    spliced(Function { tuning, fallback: None, ..function }, changes)
                }
                Some(Recipe { arguments: tuning, .. }) if !tuning.is_empty() => {
                    Function { code: Origin::Tuned, tuning, ..function }
                }
                _ => function,
            }
        };
        let mut functions: Vec<Function> = merged.functions.iter().map(describe).collect();
        let is_restricted = RESTRICTIONS.iter().any(|it| module.contains(it));
        if scope.tries_whole && llc.is_conventional() && !is_restricted {
            self.compile_whole(scope, file, &module, &mut merged, &mut functions);
        }
        for (index, function) in functions.iter_mut().enumerate() {
            let codes = [merged.functions[index].reference, merged.code(index)];
            [function.before, function.after] = codes.map(Measures::of);
            function.codes = codes.map(str::to_owned);
            function.sequences = codes.map(|it| merge::instructions(it).map(tidy).collect());
        }
        Ok(Compiled { text: module, assembly: merged.text(), functions, warnings, llc })
    }

    /// Gives `opt`'s code to each function for which it is shorter, or llc's is wrong.
    fn compile_whole(
        &self,
        scope: &Scope,
        file: &str,
        module: &str,
        merged: &mut Merged,
        all: &mut [Function],
    ) {
        let (dump, machine) = (read::functions(file, module), self.optimizer.machine());
        let entries: FxHashMap<&str, usize> =
            dump.entries.iter().map(|it| &*it.name).zip(0..).collect();
        let attempt = |index: usize| -> Option<(Outcome, Option<String>)> {
            let merge::Chosen { name, reference, .. } = merged.functions[index];
            let is_small = Measures::of(reference).instructions <= MAX_WHOLE_INSTRUCTIONS;
            (is_small && scope.wants(name) && merged.is_exchangeable(index)).then_some(())?;
            let function = dump.parse(*entries.get(name)?, machine).ok()?;
            function.signature.as_ref()?;
            let outcome = self.optimizer.optimize(&function);
            let judgement = check::check(
                machine,
                &function,
                &Listing::parse(reference, machine.family().comment()),
            );
            let differs = judgement.counterexample.and(judgement.reason);
            Some((outcome, differs))
        };
        let attempts =
            (0..all.len()).into_par_iter().map(|index| contain(|| attempt(index)).ok()?);
        for (index, attempt) in attempts.collect::<Vec<_>>().into_iter().enumerate() {
            let Some((Outcome { report, assembly, .. }, differs)) = attempt else { continue };
            let length = |code: &str| Measures::of(code).instructions;
            let is_better = differs.is_some() || length(&assembly) < length(merged.code(index));
            let function = &mut all[index];
            function.llc_differs = differs;
            if report.status == Status::Compiled && is_better && merged.exchange(index, &assembly) {
                (function.code, function.verdict) = (Origin::Whole, Some(report.verdict));
                (function.relative_to, function.fallback) = (Some("ir"), None);
                (function.changes, function.tuning) = (Vec::new(), Vec::new());
                function.rules = report.rules.into_keys().collect();
            }
        }
    }
}

pub fn spliced(function: Function, changes: Vec<Change>) -> Function {
    let mut rules: Vec<String> = changes.iter().flat_map(|it| it.rules.iter().cloned()).collect();
    rules.sort_unstable();
    rules.dedup();
    let verdict = changes.iter().map(|change| change.verdict).min();
    Function {
        code: Origin::Spliced,
        verdict,
        relative_to: Some("mir"),
        changes,
        rules,
        ..function
    }
}

fn tidy(instruction: &str) -> String {
    instruction.replace('\t', " ")
}
