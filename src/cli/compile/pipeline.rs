//! One module's way through llc: plain for reference, and again with its MIR rewritten.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::llc::{Llc, with_functions_named};
use crate::check::{self, Listing};
use crate::cli::workers::contain;
use crate::merge::{self, Measures, Merged};
use crate::optimize::Outcome;
use crate::splice::{self, Change, Spliced, Splicer};
use crate::{Optimizer, Status, Verdict, read};

/// The most instructions that llc may need for a function that is also compiled whole.
const MAX_WHOLE_INSTRUCTIONS: u64 = 64;
/// How often llc may finish a module.
const MAX_BUILDS: u32 = 3;
/// Features that take away registers which `opt` uses freely.
const RESTRICTIONS: [&str; 3] = ["-neon", "-fp-armv8", "+reserve-"];

/// What compiles the modules of one target.
pub struct Compiler {
    pub llc: Llc,
    pub optimizer: Optimizer,
    pub splicer: Splicer,
    /// If not empty, the only functions to improve.
    pub wanted: Vec<String>,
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
    Spliced,
    Whole,
}

impl Compiler {
    /// Only a failure of plain llc is an error. After any other, llc's own code is used.
    pub fn compile(&self, file: &str, module: &str) -> Result<Compiled, String> {
        let (llc, module) = (self.llc.for_module(module), with_functions_named(module));
        let (plain, mir) = rayon::join(|| llc.compile(&module), || llc.select(&module));
        let plain = plain?;
        let mut warnings: Vec<String> =
            [plain.warnings].into_iter().filter(|it| !it.is_empty()).collect();
        let Ok(plain) = String::from_utf8(plain.output) else {
            return Err("llc did not write assembly as text; for an object file, give `-c`".into());
        };
        let mir = mir.map_err(|error| warnings.push(format!("MIR is not rewritten: {error}")));
        let documents = splice::documents(mir.as_deref().unwrap_or(""));
        let mut edits = rewrite(&self.splicer, &documents, &self.wanted);
        let facts = self.optimizer.machine().family().llc();
        let (ours, mut fallbacks) = match finish(&llc, facts, &plain, &documents, &mut edits) {
            Ok(finished) => finished,
            Err(error) => {
                warnings.push(format!("MIR is not rewritten: {error}"));
                edits.clear();
                (plain.clone(), FxHashMap::default())
            }
        };
        let mut merged = merge::merge(facts, &plain, &ours, |name| is_edited(&edits, name));

        let describe = |chosen: &merge::Chosen| {
            let Spliced { changes, refusals, .. } = edits.remove(chosen.name).unwrap_or_default();
            let (file, name) = (file.to_owned(), chosen.name.to_owned());
            let fallback = chosen.fallback.clone();
            let function = Function { file, name, notes: refusals, ..Function::default() };
            match fallback {
                _ if changes.is_empty() => {
                    Function { fallback: fallbacks.remove(chosen.name), ..function }
                }
                Some(_) => Function { fallback, ..function },
                None => spliced(function, changes),
            }
        };
        let mut functions: Vec<Function> = merged.functions.iter().map(describe).collect();
        if llc.is_conventional() && !RESTRICTIONS.iter().any(|it| module.contains(it)) {
            self.compile_whole(file, &module, &mut merged, &mut functions);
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
    fn compile_whole(&self, file: &str, module: &str, merged: &mut Merged, all: &mut [Function]) {
        let (dump, machine) = (read::functions(file, module), self.optimizer.machine());
        let entries: FxHashMap<&str, usize> =
            dump.entries.iter().map(|it| &*it.name).zip(0..).collect();
        let attempt = |index: usize| -> Option<(Outcome, Option<String>)> {
            let merge::Chosen { name, reference, .. } = merged.functions[index];
            let is_small = Measures::of(reference).instructions <= MAX_WHOLE_INSTRUCTIONS;
            (is_small && is_wanted(&self.wanted, name) && merged.is_exchangeable(index))
                .then_some(())?;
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
                (function.changes, function.rules) =
                    (Vec::new(), report.rules.into_keys().collect());
            }
        }
    }
}

/// The assembly for the edited MIR. A function that comes out worse has changes taken back and is
/// built again, if that can help it or those tied to it. The map says why each was.
fn finish(
    llc: &Llc,
    facts: &crate::target::Llc,
    plain: &str,
    documents: &[(Option<&str>, &str)],
    edits: &mut FxHashMap<&str, Spliced>,
) -> Result<(String, FxHashMap<String, String>), String> {
    let (mut fallbacks, mut builds) = (FxHashMap::default(), 0);
    while edits.values().any(|edit| !edit.changes.is_empty()) {
        let texts = documents.iter().map(|&(name, text)| match name {
            Some(name) if is_edited(edits, name) => &edits[name].text,
            _ => text,
        });
        let mir: String = texts.collect();
        let build = |more| llc.finish(&mir, more).map(|text| merge::renumbered(plain, &text));
        let judge = |ours: &str| {
            let merged = merge::merge(facts, plain, ours, |name| is_edited(edits, name));
            let lacks_registers = merged.functions.iter().any(|it| it.lacks_registers);
            (Measures::of(&merged.text()).weighted, lacks_registers)
        };
        let mut ours = build(&[])?;
        if let ((cost, true), [_, ..]) = (judge(&ours), facts.frugal_arguments) {
            ours =
                build(facts.frugal_arguments).ok().filter(|it| judge(it).0 < cost).unwrap_or(ours);
        }
        builds += 1;
        let mut functions = merge::merge(facts, plain, &ours, |it| is_edited(edits, it)).functions;
        functions.retain(|it| it.fallback.is_some() && is_edited(edits, it.name));
        let may_help = |it: &merge::Chosen| {
            it.is_dragged || it.is_worse && edits[it.name].can_retreat_in_part()
        };
        if builds == MAX_BUILDS
            || !functions.iter().any(may_help)
            || !functions.iter().any(|it| it.is_worse)
        {
            return Ok((ours, fallbacks));
        }
        for function in functions.into_iter().filter(|function| function.is_worse) {
            edits.get_mut(function.name).into_iter().for_each(Spliced::retreat);
            fallbacks.extend(function.fallback.map(|why| (function.name.to_owned(), why)));
        }
    }
    Ok((plain.to_owned(), fallbacks))
}

fn is_edited(edits: &FxHashMap<&str, Spliced>, name: &str) -> bool {
    edits.get(name).is_some_and(|edit| !edit.changes.is_empty())
}

/// Each wanted function of some MIR, rewritten. One that cannot be is left alone, with a note.
pub fn rewrite<'a>(
    splicer: &Splicer,
    documents: &[(Option<&'a str>, &str)],
    wanted: &[String],
) -> FxHashMap<&'a str, Spliced> {
    let rewritten = documents.par_iter().filter_map(|&(name, text)| {
        let name = name.filter(|name| is_wanted(wanted, name))?;
        let attempt = contain(|| splicer.function(text));
        let untouched = |why| Spliced::untouched(text, why);
        Some((name, attempt.and_then(|result| result).unwrap_or_else(untouched)))
    });
    rewritten.collect()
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

fn is_wanted(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|each| each == name)
}

fn tidy(instruction: &str) -> String {
    instruction.replace('\t', " ")
}
