//! What an instruction costs, and how an objective weighs that.

use std::ops::Add;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cost {
    pub instructions: u32,
    /// Cycles for which the unit is busy.
    pub issue: u32,
    pub latency: u32,
    pub bytes: u32,
}

/// An index into the table's cost classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CostClassId(pub usize);

/// Some of the figures of a [`Cost`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PartialCost {
    pub instructions: Option<u32>,
    pub issue: Option<u32>,
    pub latency: Option<u32>,
    pub bytes: Option<u32>,
}

impl PartialCost {
    /// These figures, and `other`'s where they are missing.
    pub fn or(self, other: PartialCost) -> PartialCost {
        PartialCost {
            instructions: self.instructions.or(other.instructions),
            issue: self.issue.or(other.issue),
            latency: self.latency.or(other.latency),
            bytes: self.bytes.or(other.bytes),
        }
    }

    pub fn unwrap_or(self, default: Cost) -> Cost {
        Cost {
            instructions: self.instructions.unwrap_or(default.instructions),
            issue: self.issue.unwrap_or(default.issue),
            latency: self.latency.unwrap_or(default.latency),
            bytes: self.bytes.unwrap_or(default.bytes),
        }
    }
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost {
            instructions: self.instructions + other.instructions,
            issue: self.issue + other.issue,
            latency: self.latency + other.latency,
            bytes: self.bytes + other.bytes,
        }
    }
}

/// How an objective turns costs into one number, about 100 for a plain instruction.
#[derive(Clone, Copy, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Weights {
    pub each: Cost,
    /// The weight of a cycle on the finished sequence's critical path.
    pub path: u32,
}

impl Weights {
    pub fn of(&self, cost: Cost) -> u32 {
        self.each.instructions * cost.instructions
            + self.each.issue * cost.issue
            + self.each.latency * cost.latency
            + self.each.bytes * cost.bytes
    }
}
