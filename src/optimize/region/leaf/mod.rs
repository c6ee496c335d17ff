//! A function with memory and branches, but no loop or call, as one region.
//!
//! Its pure values belong to no block, so one e-graph holds them all, and an extension in one block
//! folds into its user in another. Only loads, stores, branches and phis have stages, and the
//! scheduler puts each instruction in the last stage that dominates its users.
//!
//! Whether a branch or a select is cheaper shows only in the finished code. So a function has a few
//! [`LeafShape`]s, and each is a region of its own.

mod admit;
mod cfg;
mod facts;
mod forward;
mod import;
mod linearize;
mod simplify;

use super::interface::Region;
use crate::ir::Function;
use crate::machine::table::Holds;
use crate::machine::target::{Declined, Layout, Machine};
pub use admit::NotALeaf;
use cfg::Cfg;
use linearize::LeafInterface;

/// One way to turn a function's blocks into a region.
#[derive(Clone, Copy)]
struct LeafShape {
    /// How much work of a block may be done on the paths that do not run it.
    speculates: u32,
    /// Whether a value that a branch has tested becomes another, of which more is known.
    narrows: bool,
}

/// The first wins a tie.
const SHAPES: [LeafShape; 4] = [
    LeafShape { speculates: 4, narrows: false },
    LeafShape { speculates: 0, narrows: false },
    LeafShape { speculates: 40, narrows: false },
    LeafShape { speculates: 0, narrows: true },
];

/// A leaf function in each of its different shapes.
pub struct LeafFunction<'a> {
    machine: &'a Machine,
    function: &'a Function,
    assume_noundef: bool,
    shapes: Vec<Cfg>,
    pub layout: Layout,
}

impl<'a> LeafFunction<'a> {
    pub fn new(
        machine: &'a Machine,
        function: &'a Function,
        assume_noundef: bool,
    ) -> Result<Self, NotALeaf> {
        let can_branch = machine.table().bank_holding(Holds::Branches).is_some();
        let signature = function.signature.as_ref().filter(|_| can_branch);
        let signature = signature.ok_or(Declined::NotStraightLine)?;
        admit::admit(machine, function)?;
        let layout = machine.layout(function, signature)?;
        if let Some(restriction) = layout.restrictions.iter().find(|it| it.aligns_accesses) {
            admit::admit_aligned(machine, function, &restriction.cause)?;
        }
        layout.stack_pointer.ok_or(Declined::NotStraightLine)?;
        let count = if function.live_blocks().count() == 1 { 1 } else { SHAPES.len() };
        let mut shapes: Vec<Cfg> = Vec::new();
        for shape in &SHAPES[..count] {
            let mut cfg = import::import(machine, function, shape.narrows);
            // Fewer blocks show more loads to be idle, and those may be all that a block has.
            for _ in 0..2 {
                cfg.simplify(shape.speculates);
                cfg.forward_stores();
                cfg.remove_dead_values();
            }
            cfg.duplicate_returns();
            cfg.remove_dead_values();
            if shapes.iter().all(|other| other.outline() != cfg.outline()) {
                shapes.push(cfg);
            }
        }
        Ok(LeafFunction { machine, function, assume_noundef, shapes, layout })
    }

    /// A region for each shape. Unless it `folds_loads`, each load is put in a register in its own
    /// stage. That always works, whereas an instruction that loads may need a value of a later one.
    pub fn regions(&self, folds_loads: bool) -> impl Iterator<Item = Region> {
        // A part of a load may not be aligned where the whole is.
        let folds_loads =
            folds_loads && self.layout.restrictions.iter().all(|it| !it.aligns_accesses);
        let LeafFunction { machine, function, assume_noundef, ref layout, .. } = *self;
        let interface = LeafInterface { machine, function, layout, assume_noundef };
        self.shapes.iter().map(move |cfg| linearize::linearize(interface, cfg, folds_loads))
    }
}
