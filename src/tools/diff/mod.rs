//! What changed between two runs, function by function.

mod run;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

pub use run::{Completeness, Run, Solved};

use super::report::Header;

#[derive(Serialize)]
pub struct Diff {
    #[serde(flatten)]
    header: Header,
    /// What `better` and `worse` speak of.
    pub by: Yardstick,
    /// Over the functions that both runs solved in full and in the same way.
    pub totals: DiffTotals,
    /// Those that changed. Losses come first, and the largest differences before the others.
    pub functions: Vec<ChangedFunction>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Yardstick {
    /// The weight under the objective, or for `compile` instructions weighted by loop depth.
    Cost,
    Instructions,
}

/// Each figure is the old and then the new.
#[derive(Default, Serialize)]
pub struct DiffTotals {
    pub functions: usize,
    pub instructions: [u64; 2],
    pub cost: [u64; 2],
}

#[derive(Serialize)]
pub struct ChangedFunction {
    pub file: String,
    pub name: String,
    pub changes: BTreeSet<Difference>,
    pub old: Option<Solved>,
    pub new: Option<Solved>,
    pub rules_came: Vec<String>,
    pub rules_went: Vec<String>,
}

/// The losses sort first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Difference {
    Missing,
    LostCode,
    LostProof,
    Worse,
    Better,
    GainedProof,
    GainedCode,
    New,
}

/// Why two reports say nothing about each other.
#[derive(Debug, thiserror::Error)]
pub enum Incomparable {
    #[error("one is a report of `{0}` and the other of `{1}`")]
    Commands(String, String),
    #[error("one is for {0} and the other for {1}")]
    Targets(String, String),
}

impl Diff {
    pub fn between(old: &Run, new: &Run, by: Yardstick) -> Result<Diff, Incomparable> {
        if old.command != new.command {
            return Err(Incomparable::Commands(old.command.clone(), new.command.clone()));
        } else if let (Some(one), Some(other)) = (old.targets.first(), new.targets.first())
            && old.targets.is_disjoint(&new.targets)
        {
            return Err(Incomparable::Targets(one.clone(), other.clone()));
        }
        let pairs = pair(&old.functions, &new.functions);
        let mut totals = DiffTotals::default();
        let mut by = by;
        for [old, new] in pairs.iter().filter_map(|&[old, new]| alike(old?, new?)) {
            totals.functions += 1;
            for (side, solved) in [old, new].into_iter().enumerate() {
                totals.instructions[side] += solved.instructions;
                totals.cost[side] += solved.cost;
            }
            // One sequence has two weights only under different objectives or costs.
            if !old.sequence.is_empty() && old.sequence == new.sequence && old.cost != new.cost {
                by = Yardstick::Instructions;
            }
        }
        let mut functions: Vec<_> = pairs.into_iter().filter_map(|it| changed(it, by)).collect();
        functions.sort_by_key(|function| {
            let [old, new] =
                [&function.old, &function.new].map(|it| it.as_ref().map(|it| by.of(it)));
            let size = old.zip(new).map(|(old, new)| old.abs_diff(new));
            (function.changes.first().copied(), std::cmp::Reverse(size))
        });
        Ok(Diff { header: Header::of("diff"), by, totals, functions })
    }

    pub fn losses(&self) -> usize {
        let is_loss =
            |function: &&ChangedFunction| function.changes.first() <= Some(&Difference::Worse);
        self.functions.iter().filter(is_loss).count()
    }
}

impl Yardstick {
    fn of(self, solved: &Solved) -> u64 {
        match self {
            Yardstick::Cost => solved.cost,
            Yardstick::Instructions => solved.instructions,
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Difference::Missing => "missing",
            Difference::LostCode => "lost code",
            Difference::LostProof => "lost proof",
            Difference::Worse => "worse",
            Difference::Better => "better",
            Difference::GainedProof => "gained proof",
            Difference::GainedCode => "gained code",
            Difference::New => "new",
        })
    }
}

/// The two, if their costs can be compared. A listing has no copies or waits, and a partial one
/// lacks the cost of what it leaves out.
fn alike<'a>(old: &'a Solved, new: &'a Solved) -> Option<[&'a Solved; 2]> {
    (old.code == new.code && old.code >= Completeness::Listed).then_some([old, new])
}

fn changed([old, new]: [Option<&Solved>; 2], by: Yardstick) -> Option<ChangedFunction> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let mut changes = BTreeSet::new();
    let mut note = |order, down, up| match order {
        Less => changes.insert(down),
        Greater => changes.insert(up),
        Equal => false,
    };
    note(new.is_some().cmp(&old.is_some()), Difference::Missing, Difference::New);
    let (mut rules_came, mut rules_went) = (Vec::new(), Vec::new());
    if let Some((old, new)) = old.zip(new) {
        let code = new.code.cmp(&old.code).then(old.unselected.cmp(&new.unselected));
        note(code, Difference::LostCode, Difference::GainedCode);
        if let Some((old, new)) = old.verdict.zip(new.verdict).filter(|_| code == Equal) {
            note(new.cmp(&old), Difference::LostProof, Difference::GainedProof);
        }
        if alike(old, new).is_some() {
            note(by.of(old).cmp(&by.of(new)), Difference::Worse, Difference::Better);
        }
        rules_came.extend(new.rules.difference(&old.rules).cloned());
        rules_went.extend(old.rules.difference(&new.rules).cloned());
    }
    let Solved { file, name, .. } = new.or(old).filter(|_| !changes.is_empty())?.clone();
    let (old, new) = (old.cloned(), new.cloned());
    Some(ChangedFunction { file, name, changes, old, new, rules_came, rules_went })
}

/// Pairs functions by ever looser keys. Namesakes in one file are paired in their order, and under
/// a looser key only those that are alone on both sides.
fn pair<'a>(old: &'a [Solved], new: &'a [Solved]) -> Vec<[Option<&'a Solved>; 2]> {
    let keys: [fn(&str) -> &str; 3] =
        [|file| file, |file| file.rsplit(['/', '\\']).next().unwrap_or(file), |_| ""];
    let (mut pairs, mut left) = (Vec::new(), [old, new].map(Vec::from_iter));
    for (looseness, key) in keys.into_iter().enumerate() {
        let mut groups = BTreeMap::<_, [Vec<&Solved>; 2]>::new();
        for (side, functions) in std::mem::take(&mut left).into_iter().enumerate() {
            for function in functions {
                groups.entry((key(&function.file), &function.name)).or_default()[side]
                    .push(function);
            }
        }
        for [old, new] in groups.into_values() {
            let is_clear = looseness == 0 || [old.len(), new.len()] == [1, 1];
            let count = if is_clear { old.len().min(new.len()) } else { 0 };
            pairs.extend((0..count).map(|index| [Some(old[index]), Some(new[index])]));
            left[0].extend(&old[count..]);
            left[1].extend(&new[count..]);
        }
    }
    pairs.extend(left[0].iter().map(|&old| [Some(old), None]));
    pairs.extend(left[1].iter().map(|&new| [None, Some(new)]));
    pairs
}
