//! Orders instructions so that flags survive, wait states are filled and copies are not needed.
//!
//! Only data dependences are hard constraints. The rest are preferences, because each has a remedy:
//! flags that were overwritten are rematerialized here, and later stages add copies and waits.

use cranelift_entity::PrimaryMap;

use super::program::{Program, reads};
use super::strategy::Strategy;
use super::vregs::{VReg, VirtualRegisters};
use crate::ir::set_bits;
use crate::machine::asm::{Effects, MachineInst, Pipeline, Register};
use crate::machine::table::{Holds, Table};
use crate::solve::extract::ActionId;

/// A set of the instructions of one batch. Instructions move only within a batch, which keeps the
/// work linear.
type Set = u64;
const BATCH: usize = Set::BITS as usize;

/// Instructions in their final order. Flags have become physical; other registers are still
/// virtual.
#[derive(Clone, Debug, Default)]
pub struct Scheduled {
    pub insts: Vec<MachineInst>,
    /// For each instruction, its action, and how many boundaries come before it.
    pub actions: Vec<ActionId>,
    pub stages: Vec<usize>,
    /// The actions of the instructions whose flags had to be computed again.
    pub rematerialized: Vec<ActionId>,
    /// The program's registers, and those that rematerialized instructions write.
    pub(super) vregs: VirtualRegisters,
}

/// Orders the instructions of `program` by list scheduling, one stage after another.
pub fn schedule(table: &Table, program: &Program, strategy: Strategy) -> Scheduled {
    let mut scheduler = Scheduler {
        table,
        program,
        writers: program.writers(),
        pipeline: Pipeline::new(table),
        flags: None,
        scheduled: Scheduled { vregs: program.vregs.clone(), ..Scheduled::default() },
    };
    let stages = program.stages(table);
    let mut order: Vec<usize> = (0..program.insts.len()).collect();
    order.sort_by_key(|&inst| (stages[inst], scheduler.ends_stage(&program.insts[inst])));
    let mut flag_outputs: Vec<_> =
        program.outputs.iter().filter(|(.., register)| scheduler.is_flags(*register)).collect();
    flag_outputs.sort_by_key(|(_, placement, _)| std::cmp::Reverse(placement.stage));
    let mut random = fastrand::Rng::with_seed(strategy.seed);
    let mut rest = &order[..];
    let inst_stage = |rest: &[usize]| rest.first().map(|&inst| stages[inst]);
    // For each stage of a whole function that has been reached, the flags on all ways into it.
    let mut on_entry = vec![None; program.flow.stages.len()];
    let mut whole = 0..on_entry.len();
    while let Some(stage) = whole.next().or_else(|| {
        inst_stage(rest).into_iter().chain(flag_outputs.last().map(|each| each.1.stage)).min()
    }) {
        // Elsewhere the boundary that ends a stage may overwrite the flags.
        scheduler.flags = on_entry.get(stage).copied().flatten().flatten();
        let insts;
        (insts, rest) = rest.split_at(rest.partition_point(|&inst| stages[inst] == stage));
        for batch in insts.chunks(BATCH) {
            scheduler.batch(batch, stage, strategy, &mut random);
        }
        while let Some((.., register)) = flag_outputs.pop_if(|each| each.1.stage == stage) {
            scheduler.restore(*register, stage);
        }
        for next in program.flow.successors(stage) {
            if let Some(flags) = on_entry.get_mut(next) {
                *flags =
                    Some(scheduler.flags.filter(|_| flags.is_none_or(|it| it == scheduler.flags)));
            }
        }
    }
    scheduler.scheduled
}

impl Scheduled {
    /// Whether each value is there on all ways to its readers. Selection does not see to that: a
    /// load may read a value of a later stage, and a stage one of a stage that it may pass by.
    pub fn is_in_order(&self, table: &Table, program: &Program) -> bool {
        let mut defined = self.vregs.table(0);
        for (_, placement, register) in &program.inputs {
            VReg::all(register).for_each(|vreg| defined[vreg] = placement.stage);
        }
        let insts = || self.insts.iter().zip(self.stages.iter().copied());
        // Flags have become physical, and are made again wherever they are needed.
        let is_virtual = |register: &Register| table.bank(register.bank).holds != Holds::Flags;
        for (inst, stage) in insts() {
            let results = inst.results.iter().filter(|it| is_virtual(it));
            results.flat_map(VReg::all).for_each(|vreg| defined[vreg] = stage);
        }
        let operands = insts()
            .flat_map(|(inst, stage)| reads(table, inst).into_iter().map(move |it| (it.1, stage)));
        let outputs =
            program.outputs.iter().map(|&(_, placement, register)| (register, placement.stage));
        operands.chain(outputs).filter(|it| is_virtual(&it.0)).all(|(register, stage)| {
            VReg::all(&register)
                .all(|vreg| program.flow.common_dominator(defined[vreg], stage) == defined[vreg])
        })
    }
}

struct Scheduler<'a> {
    table: &'a Table,
    program: &'a Program,
    /// The instruction that writes each virtual register.
    writers: PrimaryMap<VReg, Option<usize>>,
    pipeline: Pipeline<'a>,
    /// The instruction whose flags are in place.
    flags: Option<usize>,
    scheduled: Scheduled,
}

/// An instruction of a batch, with its dependences on the others.
#[derive(Default)]
struct DependenceNode {
    effects: Effects,
    operands: Set,
    ancestors: Set,
    /// The instructions that had better come first.
    preferred: Set,
    writes_flags: bool,
    flag_readers: Set,
    priority: i32,
}

impl Scheduler<'_> {
    fn is_flags(&self, register: Register) -> bool {
        self.table.bank(register.bank).holds == Holds::Flags
    }

    /// Whether it is a store or a branch.
    fn ends_stage(&self, inst: &MachineInst) -> bool {
        inst.results.iter().any(|result| self.table.bank(result.bank).is_pinned())
    }

    fn batch(
        &mut self,
        batch: &[usize],
        stage: usize,
        strategy: Strategy,
        random: &mut fastrand::Rng,
    ) {
        let mut nodes = self.nodes(batch);
        self.prefer_orders(batch, &mut nodes);
        if strategy.favours_critical_path && !self.table.hazards.is_empty() {
            self.favour_critical_path(&mut nodes);
        }

        nodes.iter_mut().for_each(|node| node.priority += random.i32(0..=strategy.noise));
        let (mut left, mut awaited) = (Set::MAX >> (BATCH - batch.len()), 0);
        while left != 0 {
            let badness = |&index: &usize| {
                let node = &nodes[index];
                let clobbers = node.writes_flags && awaited & left & !(1 << index) != 0;
                let stalls = self.pipeline.stall(&node.effects).is_some();
                let is_early = node.preferred & left != 0;
                // An instruction that comes too early may cost a copy, and one that stalls a wait.
                let (first, second) = if strategy.avoids_waits_first {
                    (stalls, is_early)
                } else {
                    (is_early, stalls)
                };
                (clobbers, first, second, -node.priority)
            };
            let ready = set_bits(left).filter(|&index| nodes[index].operands & left == 0);
            let next = ready.min_by_key(badness).expect("dependences have no cycle");
            left &= !(1 << next);
            if nodes[next].writes_flags {
                awaited = nodes[next].flag_readers;
            }
            self.pipeline
                .wait(self.pipeline.stall(&nodes[next].effects).map_or(0, |stall| stall.0));
            self.pipeline.issue(&nodes[next].effects);
            self.place(batch[next], stage, false);
        }
    }

    /// Gives each instruction the length of the longest path from it, with its wait states, as
    /// priority.
    fn favour_critical_path(&self, nodes: &mut [DependenceNode]) {
        for index in (0..nodes.len()).rev() {
            for operand in set_bits(nodes[index].operands) {
                let hazard = nodes[index].effects.hazard_after(&nodes[operand].effects, self.table);
                let height = nodes[index].priority + 1 + hazard.map_or(0, |each| each.waits as i32);
                nodes[operand].priority = nodes[operand].priority.max(height);
            }
        }
    }

    /// Where in the batch the instruction is that writes a virtual register.
    fn position(&self, batch: &[usize], vreg: VReg) -> Option<usize> {
        let writer = self.writers[vreg]?;
        batch.iter().position(|&each| each == writer)
    }

    fn nodes(&self, batch: &[usize]) -> Vec<DependenceNode> {
        let mut nodes: Vec<DependenceNode> = Vec::with_capacity(batch.len());
        for (index, inst) in batch.iter().map(|&inst| &self.program.insts[inst]).enumerate() {
            let writes_flags = inst.results.iter().any(|&each| self.is_flags(each));
            let mut node = DependenceNode {
                effects: Effects::of(self.table, inst),
                writes_flags,
                ..DependenceNode::default()
            };
            for (_, register) in reads(self.table, inst) {
                for writer in VReg::all(&register).filter_map(|vreg| self.position(batch, vreg)) {
                    node.operands |= 1 << writer;
                    node.ancestors |= 1 << writer | nodes[writer].ancestors;
                    nodes[writer].flag_readers |= Set::from(self.is_flags(register)) << index;
                }
            }
            if self.ends_stage(inst) {
                (node.operands, node.ancestors) = ((1 << index) - 1, (1 << index) - 1);
            }
            nodes.push(node);
        }
        nodes
    }

    fn prefer_orders(&self, batch: &[usize], nodes: &mut [DependenceNode]) {
        let prefer = |nodes: &mut [DependenceNode], earlier: Set, later: usize| {
            let possible =
                set_bits(earlier).filter(|&each| nodes[each].ancestors >> later & 1 == 0);
            let earlier =
                possible.filter(|&each| each != later).fold(0, |all, each| all | 1 << each);
            nodes[later].preferred |= earlier;
        };
        let readers = |nodes: &[DependenceNode], register: Register, unit: u32| {
            let unit = (self.table.bank(register.bank).file, unit);
            let reading =
                (0..nodes.len()).filter(|&each| nodes[each].effects.reads.contains(&unit));
            reading.fold(0, |all: Set, each| all | 1 << each)
        };
        let flag_writers =
            (0..nodes.len()).fold(0, |all, i| all | Set::from(nodes[i].writes_flags) << i);
        for index in (0..nodes.len()).rev() {
            // If a reader of this instruction's flags also depends on another writer of flags, that
            // writer should come first. Otherwise it would come between the two.
            let waited = set_bits(nodes[index].flag_readers)
                .fold(0, |all, reader| all | nodes[reader].ancestors | nodes[reader].preferred);
            prefer(nodes, waited & flag_writers, index);
            let inst = &self.program.insts[batch[index]];
            let tied = self.table.entries[inst.instruction.entry].results[0].tied;
            for (_, register) in
                reads(self.table, inst).into_iter().filter(|each| Some(each.0) == tied)
            {
                prefer(nodes, readers(nodes, register, register.first()), index);
            }
        }
        // An argument is read before the result that is returned in its register is written.
        for (_, wanted, output) in
            self.program.outputs.iter().filter(|each| each.1.register.is_some())
        {
            for (_, given, input) in
                self.program.inputs.iter().filter(|each| each.1.bank == wanted.bank)
            {
                for (number, &unit) in (given.register.unwrap_or(0)..).zip(input.numbers()) {
                    if let Some(writer) = self.position(batch, VReg::first(*output))
                        && wanted.register == Some(number)
                    {
                        prefer(nodes, readers(nodes, *input, unit), writer);
                    }
                }
            }
        }
    }

    /// Rematerializes the flags in `register`, unless they are still in place.
    fn restore(&mut self, register: Register, stage: usize) {
        if let Some(writer) = self.writers[VReg::first(register)]
            && self.flags != Some(writer)
        {
            self.place(writer, stage, true);
        }
    }

    fn place(&mut self, index: usize, stage: usize, is_repeat: bool) {
        let (table, inst) = (self.table, &self.program.insts[index]);
        for (_, register) in reads(table, inst) {
            if self.is_flags(register) {
                let before = self.scheduled.insts.len();
                self.restore(register, stage);
                self.scheduled.rematerialized.extend(
                    (self.scheduled.insts.len() > before).then_some(self.program.actions[index]),
                );
            }
        }
        let mut results = match is_repeat {
            true => self.scheduled.vregs.fresh_results(table, inst.instruction.entry),
            false => inst.results.clone(),
        };
        let physical =
            |register: &Register| self.scheduled.vregs.with_physical_flags(table, *register);
        results.iter_mut().for_each(|register| *register = physical(register));
        let instruction = table.rename(&inst.instruction, physical);
        if results.iter().any(|&each| self.is_flags(each)) {
            self.flags = Some(index);
        }
        self.scheduled.insts.push(MachineInst { instruction, results });
        self.scheduled.actions.push(self.program.actions[index]);
        self.scheduled.stages.push(stage);
    }
}
