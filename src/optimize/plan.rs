//! The ways in which a region is tried.

use std::fmt;

use super::options::Level;
use super::passes::Passes;
use crate::ir::Op;
use crate::optimize::region::{Region, Window};

/// One way to take a region through the passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub level: Level,
    pub vectors: VectorForm,
    /// Whether it is run only if the plan before it gave no code.
    pub is_fallback: bool,
}

/// How a region's vectors enter the e-graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorForm {
    Whole,
    /// As scalars, a lane at a time.
    Lanes,
    /// Whole, with the flag of each lane (`nsw`, `disjoint`) taken as true of all lanes. The code
    /// may be wrong, so it counts only if it is proved.
    Speculative,
}

/// The plans for a region, given the passes of each level, lowest first. Of two results that cost
/// the same the earlier wins, so the plainer plans come first.
pub fn plans(levels: &[Passes], region: &Region) -> Vec<Plan> {
    let plan = |passes: &Passes, vectors| Plan { level: passes.level, vectors, is_fallback: false };
    if !levels[0].machine.processor().has_vectors {
        return levels.iter().map(|passes| plan(passes, VectorForm::Lanes)).collect();
    }
    if !region.dag.iter().any(|(_, node)| node.ty.is_vector()) {
        return levels.iter().map(|passes| plan(passes, VectorForm::Whole)).collect();
    }
    let reads_lanes = region.dag.iter().any(|(_, node)| node.op == Op::Extract);
    let mut plans = Vec::new();
    for passes in levels {
        // Code that reads few lanes of its vectors may be cheaper without them. Other code needs
        // lanes only for a vector operation that the table lacks.
        let is_fallback = !reads_lanes || passes.level == Level::Quick;
        plans.push(plan(passes, VectorForm::Whole));
        plans.push(Plan { is_fallback, ..plan(passes, VectorForm::Lanes) });
    }
    let thorough = levels.iter().rev().filter(|passes| passes.level != Level::Quick);
    plans.extend(thorough.map(|passes| plan(passes, VectorForm::Speculative)));
    plans
}

impl Plan {
    /// The region's windows, unless this plan has nothing to add to the others.
    pub(super) fn windows(self, passes: &Passes, region: &Region) -> Option<Vec<Window>> {
        let whole = match self.vectors {
            VectorForm::Whole => Window::new(region, false),
            VectorForm::Lanes => Window::new(region, true),
            VectorForm::Speculative => Window::hopeful(region)?,
        };
        let windows = whole.windows(&passes.machine, passes.effort.window);
        // The code of several windows is seldom proved within the budget.
        (self.vectors != VectorForm::Speculative || windows.len() == 1).then_some(windows)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let vectors = match self.vectors {
            VectorForm::Whole => "with vectors whole",
            VectorForm::Lanes => "in lanes",
            VectorForm::Speculative => "with each lane's flags assumed",
        };
        write!(f, "-O{} {vectors}", self.level as u8)
    }
}
