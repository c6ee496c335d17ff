//! Cuts a function into regions: the pure code of a block, up to the next barrier.
//!
//! Regions come last first. A region may fold a cheap definition from an earlier block instead of
//! reading it, and a definition that no later region reads is no output of its own.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{facts_of, input_ranges, producer, scalar_values};
use super::interface::{Placement, Region, RegionInput, RegionOutput};
use super::memory::{LoadSlices, Location};
use super::pieces::{Residence, assemble, disassemble, place};
use super::pinned::PinnedBoundary;
use crate::ir::{Boundary, Dag, Facts, Flags, Function, Op, Type, Use, Value, poison};
use crate::machine::table::BankId;
use crate::machine::target::Machine;

/// How many cheap definitions deep a region looks into earlier blocks.
const LOOK_THROUGH_DEPTH: u8 = 3;

pub struct Cutter<'a> {
    machine: &'a Machine,
    function: &'a Function,
    /// The scheduling regions still to be cut.
    scheduling_regions: Vec<SchedulingRegion<'a>>,
    values: Vec<Value>,
    facts: Vec<Facts>,
    is_noundef: Vec<bool>,
    is_scalar: Vec<bool>,
    /// How many cheap definitions each value is above one that is not cheap, up to the limit.
    cheapness: Vec<u8>,
    is_exported: Vec<bool>,
}

/// Where a region is in its function.
#[derive(Clone, Debug)]
pub struct SchedulingRegion<'a> {
    pub block: &'a str,
    /// The boundary that ends each stage. The last stage may have none.
    pub boundaries: &'a [Boundary],
    /// For each boundary, what it is to the region if it is one of the region's instructions.
    pub pinned: Vec<Option<PinnedBoundary>>,
    values: Range<usize>,
}

/// A value that a region must give.
struct WantedValue {
    value: Value,
    /// Where its user wants it, if the dump says.
    bank: Option<BankId>,
    is_float: bool,
    stage: usize,
}

impl<'a> Cutter<'a> {
    pub fn new(machine: &'a Machine, function: &'a Function, assume_noundef: bool) -> Self {
        let dag = &function.dag;
        let inputs = || dag.iter().filter(|(_, node)| node.op == Op::Input);
        let ranges = input_ranges(machine, function);
        let is_uniform = |value: Value| match class_bank(machine, function, value) {
            Some(bank) => machine.table().bank(bank).is_uniform,
            None => {
                function.inputs[dag[value].payload as usize].uniform
                    || producer(machine, function, &dag[value]).is_some_and(|each| each.is_uniform)
            }
        };
        let is_noundef = if assume_noundef {
            let mut trusting = dag.clone();
            inputs().for_each(|(value, _)| trusting.flag(value, Flags::NOUNDEF));
            poison::noundef(&trusting)
        } else {
            poison::noundef(dag)
        };
        let mut cutter = Cutter {
            machine,
            function,
            scheduling_regions: scheduling_regions(machine, function),
            values: dag.iter().map(|(value, _)| value).collect(),
            facts: facts_of(dag, ranges, |_| false),
            is_noundef,
            is_scalar: scalar_values(dag, is_uniform),
            cheapness: cheapness(dag),
            is_exported: vec![false; dag.len()],
        };
        for scheduling_region in &cutter.scheduling_regions {
            let boundaries = scheduling_region.boundaries.iter().zip(&scheduling_region.pinned);
            for (boundary, _) in boundaries.filter(|it| it.1.is_none()) {
                for used in &boundary.uses {
                    cutter.is_exported[used.value.index()] |=
                        !scheduling_region.feeds(boundary, used.value);
                }
            }
        }
        cutter
    }

    /// Records that the code chosen for a region reads `origin`.
    pub fn export(&mut self, origin: Value) {
        self.is_exported[origin.index()] = true;
    }

    /// The last region not yet cut.
    pub fn next_region(&mut self) -> Option<(SchedulingRegion<'a>, Region)> {
        let scheduling_region = self.scheduling_regions.pop()?;
        let region = self.region(&scheduling_region, self.wanted(&scheduling_region), |_| true);
        Some((scheduling_region, region))
    }

    /// The region of `scheduling_region` once more, with all its boundaries left as they are.
    pub fn unpin(&mut self, scheduling_region: &mut SchedulingRegion) -> Region {
        scheduling_region.pinned.fill(None);
        for boundary in scheduling_region.boundaries {
            let earlier =
                boundary.uses.iter().filter(|it| it.value.index() < scheduling_region.values.start);
            earlier.for_each(|used| self.export(used.value));
        }
        self.region(scheduling_region, self.wanted(scheduling_region), |_| true)
    }

    /// Each named value of a scheduling region, with a region that computes it from its operands
    /// alone.
    pub fn operations(
        &self,
        scheduling_region: &SchedulingRegion,
    ) -> impl Iterator<Item = (Value, Region)> {
        let is_named = |value: &Value| self.function.names.contains_key(value);
        let values = self.values[scheduling_region.values.clone()].iter().copied().filter(is_named);
        values.filter(|&value| !self.function.dag[value].operands().is_empty()).map(move |value| {
            let stage = scheduling_region.stage_of(value);
            let wanted = vec![WantedValue { value, bank: None, is_float: false, stage }];
            (
                value,
                self.region(scheduling_region, wanted, |each| each == value || !is_named(&each)),
            )
        })
    }

    /// The region that gives the `wanted` values, and computes only those that `may_compute`
    /// allows.
    fn region(
        &self,
        scheduling_region: &SchedulingRegion,
        wanted: Vec<WantedValue>,
        may_compute: impl Fn(Value) -> bool,
    ) -> Region {
        let dag = &self.function.dag;
        let mut region = Region::default();
        let (mut sources, mut folded) = (Vec::new(), Vec::new());
        let (loads, mut copies) = (scheduling_region.loads(), FxHashMap::default());
        let mut pending: Vec<Value> = wanted.iter().map(|each| each.value).collect();
        for pinned in scheduling_region.pinned.iter().flatten() {
            match *pinned {
                PinnedBoundary::Store { value, address, .. } => pending.extend([value, address]),
                PinnedBoundary::Branch { condition, .. } => pending.push(condition),
                PinnedBoundary::Load { .. } => {}
            }
        }
        let (mut visited, mut inner) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if !visited.insert(value) {
                continue;
            }
            let is_own = scheduling_region.values.contains(&value.index())
                && dag[value].op != Op::Input
                && may_compute(value);
            let is_there = is_own
                || loads.contains_key(&value)
                || matches!(dag[value].op, Op::Const | Op::Poison | Op::Undef);
            if is_there || (1..=LOOK_THROUGH_DEPTH).contains(&self.cheapness[value.index()]) {
                folded.extend((!is_there).then_some(value));
                inner.push(value);
                pending.extend(
                    dag[value].operands().iter().chain(loads.get(&value).map(|it| &it.address)),
                );
            } else {
                sources.push(value);
                copies.insert(value, self.input(&mut region, scheduling_region, value));
            }
        }
        inner.sort_unstable();
        let mut slices = LoadSlices::default();
        for value in inner {
            let copy = if let Some(&at) = loads.get(&value) {
                let (at, first) =
                    (Location { address: copies[&at.address], ..at }, region.inputs.len());
                sources.push(value);
                let loaded = region.load(self.machine, at, dag[value].ty, value);
                slices.add_loads(&region, first);
                loaded
            } else {
                slices.add(&mut region, dag[value].map_operands(|operand| copies[&operand]))
            };
            copies.insert(value, copy);
        }
        for origin in sources {
            region.known.push((copies[&origin], self.facts[origin.index()]));
        }
        for origin in folded {
            let (bank, piece) = self.place(origin, None, false);
            if piece.size() == dag[origin].ty.size() {
                let value = region.dag.bitcast(copies[&origin], piece);
                let placement = Placement::new(value, bank, 0);
                region.inputs.push(RegionInput { placement, origin, name: self.name(origin) });
            }
        }
        for WantedValue { value: origin, bank, is_float, stage } in wanted {
            let (value, (bank, piece)) = (copies[&origin], self.place(origin, bank, is_float));
            let parts = disassemble(&mut region.dag, value, piece).into_iter();
            let parts = parts.map(|value| Placement::new(value, bank, stage)).collect();
            region.outputs.push(RegionOutput { value, parts, origin });
        }
        for (stage, pinned) in scheduling_region.pinned.iter().enumerate() {
            match *pinned {
                Some(PinnedBoundary::Store { value, address, bank }) => {
                    let at = Location { bank, address: copies[&address], stage };
                    region.store(self.machine, at, copies[&value], value);
                }
                Some(PinnedBoundary::Branch { condition: origin, when, bank, .. }) => {
                    let value =
                        if when { copies[&origin] } else { region.dag.not(copies[&origin]) };
                    let parts = vec![Placement::new(value, bank, stage)];
                    region.outputs.push(RegionOutput { value, parts, origin });
                }
                _ => {}
            }
        }
        region
    }

    /// What a listing calls a value.
    pub fn name(&self, value: Value) -> String {
        listed_name(self.function, value)
    }

    /// What the boundaries of a scheduling region use, and then what later regions read.
    fn wanted(&self, scheduling_region: &SchedulingRegion) -> Vec<WantedValue> {
        let (dag, mut wanted) = (&self.function.dag, Vec::new());
        // The latest stage so far in which there is room for work.
        let (mut open, loads) = (0, scheduling_region.loads());
        for (stage, boundary) in scheduling_region.boundaries.iter().enumerate() {
            open = if boundary.follows_closely { open } else { stage };
            for &Use { value, ref register_class, is_float } in
                boundary.uses.iter().filter(|_| scheduling_region.pinned[stage].is_none())
            {
                let bank = register_class.as_ref().and_then(|it| self.machine.bank_of_class(it));
                // A constant or an input takes work only if it is wanted in a bank. A phi may
                // name an input that comes after it, which is not this region's to move.
                let is_wanted = match dag[value].op {
                    Op::Const | Op::Poison | Op::Undef => bank.is_some(),
                    Op::Input if !loads.contains_key(&value) => {
                        bank.is_some() && value.index() < boundary.position
                    }
                    _ => scheduling_region.feeds(boundary, value),
                };
                if is_wanted {
                    let stage = scheduling_region.stage_of(value).clamp(open, stage);
                    wanted.push(WantedValue { value, bank, is_float, stage });
                }
            }
        }
        for &value in &self.values[scheduling_region.values.clone()] {
            if self.is_exported[value.index()]
                && (!dag[value].operands().is_empty() || loads.contains_key(&value))
            {
                let stage = scheduling_region.stage_of(value).max(open);
                wanted.push(WantedValue { value, bank: None, is_float: false, stage });
            }
        }
        wanted
    }

    fn input(
        &self,
        region: &mut Region,
        scheduling_region: &SchedulingRegion,
        origin: Value,
    ) -> Value {
        let ty = self.function.dag[origin].ty;
        let (bank, piece) = self.place(origin, None, false);
        let stage = scheduling_region.stage_of(origin);
        let count = ty.size().div_ceil(piece.size());
        let mut parts = Vec::new();
        for index in 0..count {
            let value = region.dag.input(piece);
            if self.is_noundef[origin.index()] {
                region.dag.flag(value, Flags::NOUNDEF);
            }
            let is_uniform = self.machine.table().bank(bank).is_uniform;
            region.uniform.extend((is_uniform || self.is_scalar[origin.index()]).then_some(value));
            let suffix = if count > 1 { format!("[{index}]") } else { String::new() };
            let placement = Placement::new(value, bank, stage);
            region.inputs.push(RegionInput {
                placement,
                origin,
                name: self.name(origin) + &suffix,
            });
            parts.push(value);
        }
        assemble(&mut region.dag, &parts, ty)
    }

    /// The bank that holds a value, and the type of its pieces.
    fn place(&self, value: Value, wanted: Option<BankId>, is_float: bool) -> (BankId, Type) {
        let (machine, node) = (self.machine, &self.function.dag[value]);
        let is_float = is_float || node.op.makes_float();
        let is_uniform = self.is_scalar[value.index()];
        let given = wanted.or_else(|| class_bank(machine, self.function, value));
        place(machine, node.ty, given, Residence { is_uniform, is_float, ..Residence::default() })
    }
}

impl SchedulingRegion<'_> {
    /// Where each result is that the region loads itself. A run of loads shares its first stage.
    fn loads(&self) -> FxHashMap<Value, Location> {
        let (mut loads, mut stage) = (FxHashMap::default(), 0);
        for (index, pinned) in self.pinned.iter().enumerate() {
            match *pinned {
                Some(PinnedBoundary::Load { value, address, bank }) => {
                    _ = loads.insert(value, Location { bank, address, stage })
                }
                _ => stage = index + 1,
            }
        }
        loads
    }

    /// How many of its boundaries come before `value`, or 0 if that is made elsewhere. A boundary's
    /// position is that of its first result.
    fn stage_of(&self, value: Value) -> usize {
        let before = self.boundaries.partition_point(|each| each.position <= value.index());
        if self.values.contains(&value.index()) { before } else { 0 }
    }

    /// Whether `value` is computed in this scheduling region before `boundary`. A phi reads later
    /// values.
    fn feeds(&self, boundary: &Boundary, value: Value) -> bool {
        (self.values.start..boundary.position).contains(&value.index())
    }
}

/// What a listing calls a value.
pub fn listed_name(function: &Function, value: Value) -> String {
    function.names.get(&value).cloned().unwrap_or_else(|| format!("%.v{}", value.index()))
}

fn class_bank(machine: &Machine, function: &Function, value: Value) -> Option<BankId> {
    machine.bank_of_class(function.register_classes.get(&value)?)
}

fn scheduling_regions<'a>(machine: &Machine, function: &'a Function) -> Vec<SchedulingRegion<'a>> {
    let mut scheduling_regions = Vec::new();
    for (next, block) in (1..).zip(&function.blocks) {
        let mut start = block.values.start;
        let mut runs: Vec<_> = block.boundaries.split_inclusive(|each| each.is_barrier).collect();
        if block.boundaries.last().is_none_or(|last| last.is_barrier) {
            runs.push(&[]);
        }
        for boundaries in runs {
            let barrier = boundaries.last().filter(|last| last.is_barrier);
            let end = barrier.map_or(block.values.end, |barrier| barrier.position);
            scheduling_regions.push(SchedulingRegion {
                block: &block.name,
                boundaries,
                pinned: boundaries
                    .iter()
                    .map(|it| PinnedBoundary::of(machine, function, it, next))
                    .collect(),
                values: start..end,
            });
            start = end;
        }
    }
    scheduling_regions
}

/// Cheap definitions are those that instructions commonly fold into an operand.
fn cheapness(dag: &Dag) -> Vec<u8> {
    let mut depths: Vec<u8> = Vec::with_capacity(dag.len());
    for (_, node) in dag.iter() {
        use Op::*;
        let is_cheap = matches!(node.op, ZExt | SExt | Lo | Hi | Splat | FNeg | FAbs | Bitcast);
        let below = node.operands().first().map_or(0, |operand| depths[operand.index()]);
        depths.push(if is_cheap && below < LOOK_THROUGH_DEPTH { below + 1 } else { 0 });
    }
    depths
}
