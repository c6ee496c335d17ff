//! What a user can choose, and the budgets that each level stands for.

use crate::rules::RuleFile;

/// How to optimize. Start from the default and set what differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How much work to spend.
    pub level: Level,
    /// What counts as cheap.
    pub objective: Objective,
    /// How results are checked.
    pub verify: Verify,
    /// Whether to take every input as neither undef nor poison.
    pub assume_noundef: bool,
    /// Rule and cost files, read after the built-in ones.
    pub files: Vec<RuleFile>,
    /// Rules, searchers and groups to switch off.
    pub disabled: Vec<String>,
    /// If not empty, the only rules, searchers and groups to use, beside the lowering rules.
    pub only: Vec<String>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            level: Level::Default,
            objective: Objective::Speed,
            verify: Verify::Prove,
            assume_noundef: false,
            files: Vec::new(),
            disabled: Vec::new(),
            only: Vec::new(),
        }
    }
}

/// How much work to spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[non_exhaustive]
pub enum Level {
    /// Small budgets and greedy extraction.
    #[value(name = "1")]
    Quick = 1,
    /// All rules, and exact extraction within a budget.
    #[value(name = "2")]
    Default = 2,
}

/// What counts as cheap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Objective {
    /// Issue cycles, then latency.
    Speed,
    /// Instructions.
    Count,
    /// Code size.
    Bytes,
}

/// How results are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Verify {
    /// Prove each result, and test it where the prover's budget runs out.
    Prove,
    /// Fail what is not proved.
    Require,
    /// Run each result on corner and random values.
    Test,
    /// Check nothing.
    Off,
}
