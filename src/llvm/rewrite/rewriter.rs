//! A target's optimizer, held to the instructions that MIR can have, with all that it has solved.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::ir::{Facts, Node, Value};
use crate::machine::mir;
use crate::machine::table::{BankId, Form, Table};
use crate::machine::target::{Machine, Target};
use crate::optimize::region::{Placement, Region};
use crate::optimize::{Failure, Objective, Optimizer, Options, Replacement};

pub struct MirRewriter {
    pub optimizer: Optimizer,
    solved: Mutex<FxHashMap<RegionKey, SharedReplacement>>,
    for_size: OnceLock<Box<MirRewriter>>,
}

/// All that a region's solution relies on: its nodes, placements, facts, and the length to beat.
type RegionKey = (Vec<Node>, [Vec<(Value, BankId, usize)>; 2], Vec<(Value, Facts)>, u32);
pub type SharedReplacement = Arc<OnceLock<Result<Option<Replacement>, Failure>>>;

impl MirRewriter {
    /// For rules and switches that an [`Optimizer`] has accepted.
    pub fn new(target: Target, options: Options) -> Result<MirRewriter, Vec<Diagnostic>> {
        Ok(MirRewriter::of(Optimizer::for_machine(load(target, &options)?, options)))
    }

    /// With the checks of [`Optimizer::new`].
    pub fn vetted(target: Target, options: Options) -> Result<MirRewriter, Vec<Diagnostic>> {
        Optimizer::vetted(load(target, &options)?, options).map(MirRewriter::of)
    }

    fn of(optimizer: Optimizer) -> MirRewriter {
        MirRewriter { optimizer, solved: Mutex::default(), for_size: OnceLock::new() }
    }

    /// The same, counting bytes.
    pub(super) fn for_size(&self) -> &MirRewriter {
        self.for_size.get_or_init(|| {
            let options =
                Options { objective: Objective::Bytes, ..self.optimizer.options().clone() };
            Box::new(MirRewriter::of(self.optimizer.with(options)))
        })
    }

    pub fn machine(&self) -> &Machine {
        self.optimizer.machine()
    }

    /// A region's checked program of fewer than `length` instructions, found once in a run.
    pub(super) fn solve(&self, region: &Region, length: u32) -> Option<SharedReplacement> {
        // One instruction can give way to none only if more is known than it says itself.
        (length > u32::from(region.known.is_empty())).then_some(())?;
        let place = |placement: &Placement| (placement.value, placement.bank, placement.stage);
        let inputs = region.inputs.iter().map(|input| place(&input.placement)).collect();
        let outputs = region.outputs.iter().map(|output| place(&output.parts[0])).collect();
        let nodes = region.dag.iter().map(|(_, node)| *node).collect();
        let key = (nodes, [inputs, outputs], region.known.clone(), length);
        let solved = Arc::clone(self.solved.lock().ok()?.entry(key).or_default());
        let found = solved.get_or_init(|| self.optimizer.replace(region, length as usize));
        (!matches!(found, Ok(None))).then_some(solved)
    }
}

fn load(target: Target, options: &Options) -> Result<Machine, Vec<Diagnostic>> {
    let mut machine = target.load(&options.files)?;
    let cross_lane_trait = machine.family().backend().cross_lane_trait;
    restrict(&mut machine.library.table, cross_lane_trait);
    Ok(machine)
}

/// Takes out of selection what has no MIR, and what reads another thread's lane. In the middle of
/// a function no thread may be active, and the scalar unit must get its values even then.
fn restrict(table: &mut Table, cross_lane_trait: &str) {
    let barred = table
        .traits
        .iter()
        .zip(0..)
        .filter(|(name, _)| [cross_lane_trait, "assembly-only"].contains(&name.as_str()));
    let barred = barred.fold(0, |all, (_, bit)| all | 1 << bit);
    let restrict = |form: &mut Form| form.is_selectable &= form.traits & barred == 0;
    for entry in &mut table.entries {
        entry.shape.is_selectable &= mir::is_encodable(entry);
        restrict(&mut entry.shape);
    }
    table.modes.iter_mut().flat_map(|mode| &mut mode.forms).for_each(|(form, _)| restrict(form));
}
