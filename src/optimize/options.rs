//! What a user can choose, and the budgets that each level stands for.

use crate::machine::rules::RuleFile;
use crate::optimize::egraph::Budget;
use crate::optimize::enumerate::Cache;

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
    /// Rules, searchers, groups and instructions to switch off. An instruction is named by its
    /// mnemonic.
    pub disabled: Vec<String>,
    /// If not empty, the only rules, searchers and groups to use, beside the lowering rules.
    pub only: Vec<String>,
    /// What the budget of [`Level::Search`] is multiplied by.
    pub effort: u32,
    /// Where [`Level::Search`] keeps its outcomes between runs.
    pub cache: Option<Cache>,
    /// The positions of table entries that are not to be selected, beside those in `disabled`.
    pub(crate) barred: Vec<usize>,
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
            effort: 1,
            cache: None,
            barred: Vec::new(),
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
    /// Larger budgets, and a search of the instruction table for what no rule gives.
    #[value(name = "3")]
    Search = 3,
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

impl Objective {
    /// Its name in a table's `objective` forms.
    pub(super) fn name(self) -> &'static str {
        match self {
            Objective::Speed => "speed",
            Objective::Count => "count",
            Objective::Bytes => "bytes",
        }
    }
}

/// The budgets of a level. They count work, never time.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// How many operations share an e-graph when a region is split.
    pub window: usize,
    rounds: u32,
    simplifying_rounds: u32,
    /// Saturation may add this many nodes, and `growth` more for each that was imported.
    nodes: usize,
    growth: usize,
    /// What those are multiplied by where code has a length to beat. Selection then looks at little of
    /// the e-graph, and the code is often in a loop.
    bounded_factor: usize,
    /// The work of the first extraction, and of each later one. Zero is greedy.
    pub extraction: u64,
    pub reextraction: u64,
    /// How often extraction is repeated after copies and waits have been counted.
    pub rescorings: u32,
    /// How many schedules are tried for each extraction.
    pub schedules: u64,
    /// The prover's budget for one region.
    pub proof: u64,
    /// How many inputs `Verify::Test` runs.
    pub test_rounds: u32,
}

impl Level {
    pub(super) fn effort(self) -> Effort {
        let quick = Effort {
            window: 24,
            rounds: 1,
            simplifying_rounds: 1,
            nodes: 8,
            growth: 1,
            bounded_factor: 1,
            extraction: 0,
            reextraction: 0,
            rescorings: 0,
            schedules: 2,
            proof: 2_000,
            test_rounds: 24,
        };
        match self {
            Level::Quick => quick,
            Level::Default => Effort {
                rounds: 10,
                simplifying_rounds: 2,
                nodes: 150,
                growth: 2,
                bounded_factor: 2,
                extraction: 300,
                reextraction: 30,
                rescorings: 3,
                schedules: 6,
                test_rounds: 128,
                ..quick
            },
            Level::Search => Effort {
                rounds: 14,
                nodes: 600,
                growth: 16,
                bounded_factor: 1,
                extraction: 1_000,
                reextraction: 100,
                rescorings: 8,
                schedules: 12,
                proof: 20_000,
                ..Level::Default.effort()
            },
        }
    }
}

impl Effort {
    /// The same, with `percent` of the nodes.
    pub fn with_nodes(self, percent: usize) -> Effort {
        Effort { nodes: self.nodes * percent / 100, growth: self.growth * percent / 100, ..self }
    }

    /// The budget for an e-graph that starts with `size` nodes.
    pub fn saturation(&self, size: usize, is_bounded: bool) -> Budget {
        let nodes =
            (self.nodes + self.growth * size) * if is_bounded { self.bounded_factor } else { 1 };
        Budget {
            rounds: self.rounds,
            nodes,
            matches: nodes,
            simplifying_rounds: self.simplifying_rounds,
        }
    }
}
