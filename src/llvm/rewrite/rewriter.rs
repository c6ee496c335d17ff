//! A target's optimizer, held to the instructions that MIR can have, with all that it has solved.

use std::sync::{Arc, Mutex, OnceLock};

use fastrand::Rng;
use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::ir::{Facts, Node, Op, Value, mask};
use crate::machine::mir;
use crate::machine::table::{BankId, Entry, Form, Holds, Table};
use crate::machine::target::{Machine, Target};
use crate::memo::Memo;
use crate::optimize::region::{Placement, Region};
use crate::optimize::rule_list::{Fold, disabled_entries};
use crate::optimize::{Failure, Objective, Optimizer, Options, Replacement};
use crate::read::Subtarget;

pub struct MirRewriter {
    pub optimizer: Optimizer,
    solved: Memo<RegionKey, SharedReplacement>,
    write_back_entries: OnceLock<Vec<usize>>,
    for_size: OnceLock<Box<MirRewriter>>,
    quick: OnceLock<Box<MirRewriter>>,
    on_flags: OnceLock<Box<MirRewriter>>,
    subtargets: Mutex<FxHashMap<Target, Option<Arc<MirRewriter>>>>,
}

/// All that a region's solution relies on: its nodes, placements, facts, invariant and lasting
/// inputs, and the length to beat.
type RegionKey = (Vec<Node>, [Vec<PlacementKey>; 2], Vec<(Value, Facts)>, (Option<u64>, u64), u32);
type PlacementKey = (Value, BankId, usize, Option<Value>);
pub type SharedReplacement = Arc<Result<Option<Replacement>, Failure>>;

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
        let (solved, write_back_entries, subtargets) = Default::default();
        let (for_size, quick, on_flags) = Default::default();
        MirRewriter { optimizer, solved, write_back_entries, for_size, quick, on_flags, subtargets }
    }

    /// Runs `work` with the rewriter for a function's own core and extensions, unless the user's
    /// files do not load for those.
    pub fn on_subtarget<R>(&self, own: &Subtarget, work: impl FnOnce(&Self) -> R) -> Option<R> {
        let target = self.machine().target.for_function(own);
        if target == self.machine().target {
            return Some(work(self));
        }
        // Checking the user's rules takes the thread pool, so the lock is not held meanwhile.
        let known = self.subtargets.lock().ok()?.get(&target).cloned();
        let rewriter = known.or_else(|| {
            let new = MirRewriter::vetted(target, self.optimizer.options().clone());
            let mut all = self.subtargets.lock().ok()?;
            Some(all.entry(target).or_insert(new.ok().map(Arc::new)).clone())
        })??;
        Some(work(&rewriter))
    }

    /// The same, counting bytes.
    pub(super) fn for_size(&self) -> &MirRewriter {
        self.for_size.get_or_init(|| {
            let options =
                Options { objective: Objective::Bytes, ..self.optimizer.options().clone() };
            Box::new(MirRewriter::of(self.optimizer.with(options)))
        })
    }

    /// The same at the quick level.
    pub(super) fn quick(&self) -> &MirRewriter {
        self.quick.get_or_init(|| Box::new(MirRewriter::of(self.optimizer.quick())))
    }

    /// The same without the branches that test a register.
    pub(super) fn on_flags(&self) -> &MirRewriter {
        self.on_flags.get_or_init(|| {
            let table = self.machine().table();
            let tests_data = |(_, entry): &(usize, &Entry)| {
                let mut banks =
                    entry.shape.parameters.iter().flat_map(|it| table.banks_of(&it.source));
                entry.results.iter().any(|it| table.bank(it.place.bank).holds == Holds::Branches)
                    && banks.any(|bank| table.bank(bank).holds != Holds::Flags)
            };
            let barred =
                table.entries.iter().enumerate().filter(tests_data).map(|it| it.0).collect();
            let options = Options { barred, ..self.optimizer.options().clone() };
            Box::new(MirRewriter::of(self.optimizer.with(options)))
        })
    }

    pub fn machine(&self) -> &Machine {
        self.optimizer.machine()
    }

    pub(super) fn has_fold(&self, fold: Fold) -> bool {
        fold.is_enabled(&self.machine().library, self.optimizer.options())
    }

    /// The loads and stores that may be written, or none unless one of them may move its base on.
    pub(super) fn write_back_entries(&self) -> &[usize] {
        self.write_back_entries.get_or_init(|| {
            let disabled = disabled_entries(&self.machine().library, self.optimizer.options());
            let all = self.machine().table().selectable(&disabled);
            let accesses: Vec<_> = all.filter(|it| it.1.address.is_some()).collect();
            let moves_base = |it: &Entry| it.results.len() > 1 && it.results[0].tied.is_some();
            let is_due =
                self.has_fold(Fold::WriteBack) && accesses.iter().any(|it| moves_base(it.1));
            accesses.into_iter().filter(|_| is_due).map(|it| it.0).collect()
        })
    }

    /// A region's checked program of fewer than `length` instructions, found once in a run.
    pub(super) fn solve(&self, region: &Region, length: u32) -> Option<SharedReplacement> {
        (length > 1 || length == 1 && may_need_no_code(region)).then_some(())?;
        let place = |it: &Placement| (it.value, it.bank, it.stage, it.address);
        let inputs = region.inputs.iter().map(|input| place(&input.placement)).collect();
        let outputs = region.outputs.iter().map(|output| place(&output.parts[0])).collect();
        let nodes = region.dag.iter().map(|(_, node)| *node).collect();
        let invariants = region.shares_constants.then_some(region.invariant_inputs);
        let key = (
            nodes,
            [inputs, outputs],
            region.known.clone(),
            (invariants, region.lasting_inputs),
            length,
        );
        let find = || Arc::new(self.optimizer.replace(region, length as usize));
        Some(self.solved.get(key, find)).filter(|found| !matches!(**found, Ok(None)))
    }
}

/// Whether each word of each output is a word of some input, on a few runs that the facts allow.
/// Most single instructions fail this, and then need no e-graph.
fn may_need_no_code(region: &Region) -> bool {
    const RUNS: usize = 6;
    let (dag, mut rng) = (&region.dag, Rng::with_seed(0));
    let known = |value: Value| region.known.iter().find(|it| it.0 == value).map(|it| it.1);
    let mut run = |_| {
        let mut inputs = vec![0; dag.input_types().len()];
        for (value, node) in dag.iter().filter(|(_, node)| node.op == Op::Input) {
            let any = rng.u128(..) & mask(node.ty.size());
            inputs[node.payload as usize] = known(value).map_or(any, |facts| {
                let fitted = any & facts.maybe_ones(node.ty) | facts.known_ones(node.ty);
                let bound = if rng.bool() { facts.umin } else { facts.umax };
                if facts.allows(node.ty, fitted) { fitted } else { bound.into() }
            });
        }
        let bits = dag.evaluate(&inputs);
        let holds =
            |&(value, facts): &(Value, Facts)| facts.allows(dag[value].ty, bits[value.index()]);
        region.known.iter().all(holds).then_some(bits)
    };
    let runs: Vec<_> = (0..RUNS).filter_map(&mut run).collect();
    let words = |value: Value| {
        let word = move |at: u32, bits: &Vec<u128>| (bits[value.index()] >> at) as u32;
        let (runs, starts) = (&runs, (0..dag[value].ty.size()).step_by(32));
        starts.map(move |at| Vec::from_iter(runs.iter().map(|bits| word(at, bits))))
    };
    let offered: Vec<_> = region.inputs.iter().flat_map(|it| words(it.placement.value)).collect();
    region.outputs.iter().flat_map(|it| words(it.value)).all(|word| offered.contains(&word))
}

fn load(target: Target, options: &Options) -> Result<Machine, Vec<Diagnostic>> {
    let mut machine = target.load(&options.files)?;
    let cross_lane_trait = machine.family().backend().cross_lane_trait;
    restrict(&mut machine.library.table, cross_lane_trait);
    Ok(machine)
}

/// Takes out of selection what has no MIR, and what reads another thread's lane. In the middle of
/// a function no thread may be active, and the scalar unit must get its values even then. A jump
/// goes too, since the successors of a block must stay as they are.
fn restrict(table: &mut Table, cross_lane_trait: &str) {
    let barred = table
        .traits
        .iter()
        .zip(0..)
        .filter(|(name, _)| [cross_lane_trait, "assembly-only"].contains(&name.as_str()));
    let barred = barred.fold(0, |all, (_, bit)| all | 1 << bit);
    let restrict = |form: &mut Form| form.is_selectable &= form.traits & barred == 0;
    for entry in &mut table.entries {
        let is_jump = entry.is_pinned && entry.shape.parameters.is_empty();
        entry.shape.is_selectable &= mir::is_encodable(entry) && !is_jump;
        restrict(&mut entry.shape);
    }
    table.modes.iter_mut().flat_map(|mode| &mut mode.forms).for_each(|(form, _)| restrict(form));
}
