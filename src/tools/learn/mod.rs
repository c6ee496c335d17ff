//! Turns what search finds into rules that give the same at `-O2`.
//!
//! Each find is made as general as can be proved. The rules are then tried on the windows that
//! were searched, and one stays only if the others, and the built-in ones, do worse without it.

mod corpus;
mod draft;
mod formulas;
mod generalize;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rayon::prelude::*;

use crate::diagnostic::Diagnostic;
use crate::machine::rules::RuleFile;
use crate::machine::target::Target;
use crate::optimize::egraph::RuleId;
use crate::optimize::{Level, Optimizer, Options, Verify};
pub use corpus::{Corpus, windows_of};
use draft::Draft;
use trial::{Rerun, Trial};

/// A file of rules, best first.
pub struct Learned {
    pub rules: Vec<Ranked>,
    /// How many distinct finds there were, and how many distinct rules were proved of them.
    pub finds: usize,
    pub proved: usize,
    /// The instructions that all the rules together save.
    pub saved: i64,
    target: Target,
}

pub struct Ranked {
    text: String,
    /// The instructions lost without it, and the functions that lose them.
    saves: i64,
    functions: Vec<String>,
}

/// The rules that search suggests for a corpus, as far as they shorten it.
pub fn learn(
    target: Target,
    options: &Options,
    corpus: &Corpus,
) -> Result<Learned, Vec<Diagnostic>> {
    let mut options = Options { level: Level::Search, verify: Verify::Off, ..options.clone() };
    // The user's rules were checked when the corpus was made, and each draft when it is drafted.
    let searcher = Optimizer::for_machine(target.load(&options.files)?, options.clone());
    let samples = &corpus.samples;
    log::info!("searching {} distinct windows", samples.len());
    let finds: Vec<_> = samples
        .par_iter()
        .filter_map(|it| searcher.finds_for_rules(&it.window))
        .flatten()
        .collect();

    let by_text = |drafts: Vec<Draft>| -> Vec<Draft> {
        let texts = drafts.into_iter().map(|draft| (draft.body(), draft));
        texts.collect::<BTreeMap<_, _>>().into_values().collect()
    };
    let concrete = by_text(finds.iter().filter_map(Draft::of).collect());
    log::info!("generalizing {} finds", concrete.len());
    let mut drafts = by_text(concrete.par_iter().filter_map(generalize::generalize).collect());
    // Of two rules that do the same, it is the later that stays.
    drafts.sort_by_key(Draft::generality);

    log::info!("trying {} rules", drafts.len());
    options.level = Level::Default;
    let names = names(&drafts, &searcher);
    let texts: Vec<String> =
        drafts.iter().zip(&names).map(|(draft, name)| draft.text(name)).collect();
    options.files.push(RuleFile::new("learned.rules", texts.concat()));
    options.only.extend((!options.only.is_empty()).then(|| "learned".to_owned()));
    let mut optimizer = Optimizer::for_machine(target.load(&options.files)?, options);
    let mut trial = Trial::new(&optimizer, samples);
    let useful = drop_idle_rules(&mut optimizer, &mut trial, &names);

    let rank = |rule: usize| {
        let (_, reruns) = ablate(&optimizer, &trial, &names[rule..=rule]);
        let losers = reruns.iter().filter(|rerun| rerun.lost > 0);
        let functions: BTreeSet<_> = losers.flat_map(|it| &samples[it.sample].places).collect();
        Ranked {
            text: texts[rule].clone(),
            saves: lost(&reruns),
            functions: functions.into_iter().map(|&at| corpus.functions[at].clone()).collect(),
        }
    };
    let mut rules: Vec<Ranked> = useful.into_iter().map(rank).collect();
    rules.sort_by_key(|rule| Reverse(rule.saves));
    let saved = lost(&ablate(&optimizer, &trial, &names).1);
    Ok(Learned { rules, finds: concrete.len(), proved: drafts.len(), saved, target })
}

/// Switches off each of the rules `names` without which the windows come out as short, and
/// gives the indexes of the rest.
fn drop_idle_rules(optimizer: &mut Optimizer, trial: &mut Trial, names: &[String]) -> Vec<usize> {
    let mut useful: Vec<usize> = (0..names.len()).collect();
    // A rule may have been of use only beside one that was dropped after it.
    let mut count = usize::MAX;
    while useful.len() < count {
        count = useful.len();
        useful.retain(|&rule| {
            let (without, reruns) = ablate(optimizer, trial, &names[rule..=rule]);
            let is_useful = lost(&reruns) > 0;
            if !is_useful {
                trial.adopt(reruns);
                *optimizer = without;
            }
            is_useful
        });
    }
    useful
}

/// The optimizer without the rules `names`, and what it makes of the windows that they changed.
fn ablate(optimizer: &Optimizer, trial: &Trial, names: &[String]) -> (Optimizer, Vec<Rerun>) {
    let mut options = optimizer.options().clone();
    options.disabled.extend_from_slice(names);
    let written = (0..optimizer.machine().library.rules.len()).map(RuleId::Written);
    let rules = written.filter(|&id| names.iter().any(|name| name == optimizer.rule(id).name));
    let without = optimizer.with(options);
    let reruns = trial.rerun(&without, &rules.collect());
    (without, reruns)
}

fn lost(reruns: &[Rerun]) -> i64 {
    reruns.iter().map(|rerun| rerun.lost).sum()
}

/// Each rule's operators, with a number where two would be alike. No name is one that `optimizer`
/// has, which may be from an earlier round of learning.
fn names(drafts: &[Draft], optimizer: &Optimizer) -> Vec<String> {
    let mut taken: BTreeSet<String> = optimizer.rules().map(|rule| rule.name.to_owned()).collect();
    let name = |draft: &Draft| {
        let stem = draft.name();
        let (mut name, mut number) = (stem.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    };
    drafts.iter().map(name).collect()
}

impl fmt::Display for Learned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target.name();
        writeln!(
            f,
            "; Rules that satsel learned for {target}, by the instructions lost without each."
        )?;
        for Ranked { text, saves, functions } in &self.rules {
            let example =
                functions.first().map_or(String::new(), |name| name.escape_debug().to_string());
            match functions.len() {
                0 | 1 => write!(f, "\n; Saves {saves} in `{example}`.\n{text}")?,
                count => write!(
                    f,
                    "\n; Saves {saves} in {count} functions, such as `{example}`.\n{text}"
                )?,
            }
        }
        Ok(())
    }
}
