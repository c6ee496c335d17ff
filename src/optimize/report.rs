//! What is reported of each function. `docs/formats.md` describes the JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// The result for one function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FunctionReport {
    /// The dump that it came from.
    pub file: String,
    /// Its symbol.
    pub name: String,
    /// Its processor, if that is not the one of its dump.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// What was made of it.
    pub status: Status,
    /// How sure the result is: that of its weakest region.
    pub verdict: Verdict,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why it is listed rather than compiled, and why it is tested rather than proved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// How many of its regions got no instructions. A note names the value at fault in each.
    #[serde(skip_serializing_if = "is_zero")]
    pub unselected: u32,
    /// The chosen instructions, without prologue, return or boundaries.
    pub sequence: Vec<String>,
    /// The extensions that those instructions need.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub extensions: BTreeSet<String>,
    /// How often each rule and searcher changed the e-graph.
    pub rules: BTreeMap<String, u32>,
    /// How many classes the analyses found to be constant.
    #[serde(skip_serializing_if = "is_zero")]
    pub folds: u32,
    /// How often each instruction was chosen to cover several operations, by mnemonic.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fused: BTreeMap<String, u32>,
    /// What the sequence costs.
    pub cost: SequenceCost,
    /// How saturation and extraction went.
    pub egraph: Saturation,
    /// How the search of the instruction table went, at `-O3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<Enumeration>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// What was made of a function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// A complete function.
    Compiled,
    /// A listing of its regions.
    Listed,
    /// Nothing.
    #[default]
    Failed,
}

/// How sure a result is. The weakest sorts first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It was not compared with the input, or not all of it has instructions.
    #[default]
    Unchecked,
    /// It agrees with the input on corner and random values.
    Tested,
    /// It refines the input wherever the input is defined.
    Proved,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The cost of a finished sequence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SequenceCost {
    /// Instructions, with copies and waits.
    pub instructions: u64,
    /// Issue cycles.
    pub issue: u64,
    /// Cycles on the critical path.
    pub latency: u64,
    /// Code size.
    pub bytes: u64,
    /// All of these under the objective's weights.
    pub weight: u64,
}

impl std::ops::AddAssign for SequenceCost {
    /// The cost of two sequences that run in turn.
    fn add_assign(&mut self, other: SequenceCost) {
        self.instructions += other.instructions;
        self.issue += other.issue;
        self.latency += other.latency;
        self.bytes += other.bytes;
        self.weight += other.weight;
    }
}

/// Saturation and extraction for one function, summed over its regions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Saturation {
    /// E-classes after saturation.
    pub classes: u64,
    /// E-nodes after saturation.
    pub nodes: u64,
    /// The most rounds that a region took.
    pub rounds: u32,
    /// Why saturation stopped. If any e-graph stopped at a limit, it is that.
    pub stop: Stop,
    /// Every limit that was reached in some e-graph, whether or not saturation stopped there.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub limits: BTreeSet<SaturationLimit>,
    /// At a limit, the rule that added the most nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grown_by: Option<String>,
    /// The additive weight of the extraction that became code, before scheduling.
    pub extracted: u64,
    /// What no extraction from this e-graph can be below.
    pub lower_bound: u64,
    /// Whether those two meet.
    pub optimal: bool,
}

/// Why saturation stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// No region was solved.
    #[default]
    #[serde(rename = "")]
    NotRun,
    /// No rule or searcher changes the e-graph anywhere.
    Saturated,
    /// The rounds ran out.
    RoundLimit,
    /// The e-graph is as large as the level allows.
    NodeLimit,
}

impl Stop {
    /// Whether more work might have found more.
    pub fn is_limit(self) -> bool {
        matches!(self, Stop::RoundLimit | Stop::NodeLimit)
    }

    /// The reason for two e-graphs together: the later limit, if there is one.
    pub(crate) fn then(self, next: Stop) -> Stop {
        if self == Stop::NotRun || next.is_limit() { next } else { self }
    }
}

impl fmt::Display for Stop {
    /// As in the JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A limit on the work of saturation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SaturationLimit {
    /// The number of rounds.
    #[serde(rename = "round-limit")]
    Rounds,
    /// The number of nodes.
    #[serde(rename = "node-limit")]
    Nodes,
    /// The number of matches of one rule in one round. The rest wait for a later round.
    #[serde(rename = "match-limit")]
    Matches,
    /// The rounds or nodes of lowering, which runs first and has limits of its own.
    #[serde(rename = "lowering-limit")]
    Lowering,
}

impl fmt::Display for SaturationLimit {
    /// As in the JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The search of the instruction table for one function, summed over its regions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Enumeration {
    /// How many cuts were searched.
    pub cuts: u64,
    /// How many of them the cache answered.
    pub cached: u64,
    /// How many sequences were tried for them, now or when the cache was written.
    pub candidates: u64,
    /// The cuts that were searched to the end without a find.
    pub exhaustive: Vec<Exhausted>,
}

impl Enumeration {
    pub(crate) fn absorb(&mut self, other: &Enumeration) {
        self.cuts += other.cuts;
        self.cached += other.cached;
        self.candidates += other.candidates;
        self.exhaustive.extend_from_slice(&other.exhaustive);
    }
}

/// A cut that has no shorter sequence, on the terms that `docs/search.md` gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Exhausted {
    /// What it computes, in the syntax of rules.
    pub cut: String,
    /// The length up to which sequences were ruled out.
    pub at_most: u32,
    /// The constants that were enumerated.
    pub constants: Vec<String>,
    /// The same as a sentence.
    pub claim: String,
}
