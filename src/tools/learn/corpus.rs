//! What rules are learned from: the distinct windows of some functions' regions.
//!
//! A window has its own e-graph and at most a few dozen operations. So the work of trying a rule
//! follows the places where it applies, whatever the size of the functions around them.

use rustc_hash::FxHashMap;

use crate::digest::Digest;
use crate::ir::Function;
use crate::optimize::region::{Placement, ValueId, Window};
use crate::optimize::{Optimizer, Recorder};

#[derive(Default)]
pub struct Corpus {
    pub(super) samples: Vec<Sample>,
    /// The name of each function.
    pub functions: Vec<String>,
    positions: FxHashMap<Digest, usize>,
}

pub(super) struct Sample {
    pub window: Window,
    /// The function of each place where it occurs.
    pub places: Vec<usize>,
}

/// The windows into which `optimizer` cuts a function.
pub fn windows_of(optimizer: &Optimizer, function: &Function) -> Vec<Window> {
    let regions = optimizer.record(function, &Recorder::Graphs).regions;
    regions.into_iter().flat_map(|region| region.windows).map(|run| run.window).collect()
}

impl Corpus {
    pub fn add(&mut self, function: String, windows: Vec<Window>) {
        for window in windows {
            let position = *self.positions.entry(digest(&window)).or_insert_with(|| {
                self.samples.push(Sample { window, places: Vec::new() });
                self.samples.len() - 1
            });
            self.samples[position].places.push(self.functions.len());
        }
        self.functions.push(function);
    }
}

/// Stands for what saturation and selection read of a window. How it joins its neighbours is left
/// out.
fn digest(window: &Window) -> Digest {
    let Window { dag, notes, assumptions, aliases, inputs, outputs, .. } = window;
    let placements = |all: &[(ValueId, Placement)]| all.iter().map(|it| it.1).collect::<Vec<_>>();
    let nodes: Vec<_> = dag.iter().collect();
    let rest = format!("{:?}", (notes, placements(inputs), placements(outputs)));
    Digest::of((nodes, assumptions, aliases, rest))
}
