//! Assigns registers to code whose branches all go forwards.
//!
//! Each constraint (a pair, a tied operand, a fixed register) first gets a variable of its own and
//! a copy into it. Variables that must share a register or a pair form a bundle. Copies are then
//! coalesced wherever live ranges allow, and those that remain become instructions. For example, a
//! tied operand that is still needed afterwards keeps its copy, and one that dies there loses it.
//! A phi is a bundle too, with a copy into it at the end of each stage that leads to it.
//! Nothing is spilled: code that needs more than the scratch registers is refused.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::error::AllocationError;
use super::liveness::{LiveInterval, LiveRange};
use super::moves::{self, Move};
use super::program::{Program, reads};
use super::schedule::Scheduled;
use super::sequence::Allocated;
use super::strategy::Strategy;
use super::vregs::VReg;
use crate::machine::asm::{MachineInst, Register};
use crate::machine::table::{BankId, Holds, Operand, Place, Source, Table};
use crate::machine::target::Machine;
use crate::optimize::region::{Flow, Placement};
use crate::solve::extract::ActionId;

/// Each instruction spans six program points. Copies before it read at 0 and write at 1, it reads
/// at 2 and writes at 3, and copies after it read at 4 and write at 5.
const POINTS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct VariableId(u32);
entity_impl!(VariableId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct BundleId(u32);
entity_impl!(BundleId);

/// The variables that a register names, once its instruction has been constrained.
fn variable_ids(variables: &Register) -> impl Iterator<Item = VariableId> {
    variables.numbers().iter().copied().map(VariableId::from_u32)
}

/// The scheduled instructions on physical registers, with the copies that they need.
pub fn allocate(
    machine: &Machine,
    program: &Program,
    scheduled: &Scheduled,
    strategy: Strategy,
) -> Result<Vec<Allocated>, AllocationError> {
    let mut allocator = Allocator {
        table: machine.table(),
        bundles: PrimaryMap::new(),
        variables: PrimaryMap::new(),
        definitions: scheduled.vregs.table(None),
        pairs: FxHashMap::default(),
        copies: Vec::new(),
        starts: Vec::new(),
        phis: FxHashMap::default(),
        occupied: FxHashMap::default(),
    };
    let inputs = |stage| program.inputs.iter().filter(move |it| it.1.stage == stage);
    let (flow, mut insts) = (&program.flow, Vec::new());
    let mut pending = (0..scheduled.insts.len()).peekable();
    let (mut point, mut results, targets) = (0, Vec::new(), flow.targets());
    for stage in 0..flow.stages.len().max(1) {
        allocator.starts.push(point);
        inputs(stage).for_each(|&input| allocator.receive(input, point));
        if strategy.pairs_arguments_early && stage == 0 {
            allocator.pair_arguments(scheduled);
        }
        let target = flow.stages.get(stage).and_then(|it| targets.binary_search(&it.target?).ok());
        let label = target.map_or(0, |index| index as u32 + 1);
        let mut own = Vec::from_iter(std::iter::from_fn(|| {
            pending.next_if(|&it| scheduled.stages[it] == stage)
        }));
        let branch = own.pop_if(|_| target.is_some());
        // Values are passed on before the branch, for both its ways.
        for step in own.into_iter().map(Some).chain([None]).chain(branch.map(Some)) {
            point += POINTS;
            if let Some(index) = step {
                let action = scheduled.actions[index];
                let inst = allocator.constrain(&scheduled.insts[index], point, action, label);
                insts
                    .push((point, Allocated { inst, action: Some(action), is_copy: false, stage }));
                continue;
            }
            let (first, last) =
                (allocator.copies.len(), point + POINTS * u32::from(branch.is_some()));
            for &output in program.outputs.iter().filter(|it| it.1.stage == stage) {
                allocator.pass(program, output, point..last + POINTS - 1, &insts);
            }
            results.extend(first..allocator.copies.len());
        }
        point += POINTS;
    }
    allocator.record_live_ranges(flow);
    let mut order: Vec<usize> = (0..allocator.copies.len()).collect();
    order.sort_by_key(|copy| {
        results.binary_search(copy).is_ok() != strategy.coalesces_results_first
    });
    order.into_iter().for_each(|copy| allocator.coalesce(copy));
    allocator.assign_rest()?;
    allocator.physical(machine, insts)
}

/// One register's worth of a value, for one live range.
struct RegisterVariable {
    bundle: BundleId,
    /// Which of its bundle's registers it is in.
    offset: u32,
    /// From its definition to its last use, with the stages between that do not need it.
    live_range: LiveRange,
    uses: SmallVec<[u32; 4]>,
}

impl RegisterVariable {
    fn read_at(&mut self, point: u32) {
        self.live_range.end = self.live_range.end.max(point);
        self.uses.push(point);
    }
}

/// Variables that share a register or a pair.
struct Bundle {
    bank: BankId,
    intervals: Vec<LiveInterval>,
    /// The first physical register, once it is settled.
    number: Option<u32>,
    /// The bundle that it has joined, and at which offset.
    joined: Option<(BundleId, u32)>,
}

/// Where a phi finds its value.
#[derive(Clone, Copy)]
enum Incoming {
    Bundle(BundleId),
    /// Only one way leads to it, so it is that way's value.
    Only(Register),
}

/// The copies at one point happen at once.
struct Copy {
    point: u32,
    to: VariableId,
    from: VariableId,
    action: Option<ActionId>,
}

struct Allocator<'a> {
    table: &'a Table,
    bundles: PrimaryMap<BundleId, Bundle>,
    variables: PrimaryMap<VariableId, RegisterVariable>,
    /// The variable in which each virtual register is defined, unless nothing writes it.
    definitions: PrimaryMap<VReg, Option<VariableId>>,
    /// The variables into which each virtual pair has been copied, for all its readers.
    pairs: FxHashMap<Register, Register>,
    copies: Vec<Copy>,
    /// The first point of each stage.
    starts: Vec<u32>,
    /// What has been passed so far to each input that is a phi, by its index.
    phis: FxHashMap<usize, Incoming>,
    /// The live intervals of the physical registers, by file and number.
    occupied: FxHashMap<(usize, u32), LiveInterval>,
}

impl Allocator<'_> {
    /// New variables, in a new bundle, for the values in a virtual register.
    fn variables(&mut self, values: Register, start: u32, fixed: Option<u16>) -> Register {
        let intervals = vec![LiveInterval::default(); values.numbers().len()];
        let bundle = self.bundles.push(Bundle {
            bank: values.bank,
            intervals,
            number: fixed.map(u32::from),
            joined: None,
        });
        self.variables_in(bundle, values, start)
    }

    fn variables_in(&mut self, bundle: BundleId, values: Register, start: u32) -> Register {
        let first = self.variables.len() as u32;
        for (offset, value) in (0..).zip(VReg::all(&values)) {
            self.variables.push(RegisterVariable {
                bundle,
                offset,
                live_range: LiveRange { start, end: start, value },
                uses: SmallVec::new(),
            });
        }
        Register::new(values.bank, first, values.numbers().len())
    }

    fn define(&mut self, register: Register, variables: Register) {
        for (vreg, variable) in VReg::all(&register).zip(variable_ids(&variables)) {
            self.definitions[vreg] = Some(variable);
        }
    }

    fn definition(&self, vreg: VReg) -> VariableId {
        self.definitions[vreg].expect("only half of an operand pair may be unwritten")
    }

    fn read(&mut self, variables: Register, point: u32) {
        variable_ids(&variables).for_each(|each| self.variables[each].read_at(point));
    }

    fn copy(&mut self, to: VariableId, from: VariableId, point: u32, action: Option<ActionId>) {
        self.variables[from].read_at(point);
        self.copies.push(Copy { point, to, from, action });
    }

    /// Copies a virtual register at `point` into new variables.
    fn copy_in(
        &mut self,
        register: Register,
        point: u32,
        fixed: Option<u16>,
        action: Option<ActionId>,
    ) -> Register {
        let variables = self.variables(register, point + 1, fixed);
        for (to, vreg) in variable_ids(&variables).zip(VReg::all(&register)) {
            if let Some(from) = self.definitions[vreg] {
                self.copy(to, from, point, action);
            }
        }
        variables
    }

    /// Defines one of the program's inputs at `point`.
    fn receive(&mut self, (index, placement, register): (usize, Placement, Register), point: u32) {
        if !self.table.bank(register.bank).is_allocated() {
            return;
        }
        let variables = match self.phis.get(&index) {
            Some(&Incoming::Bundle(bundle)) => self.variables_in(bundle, register, point),
            Some(&Incoming::Only(value)) => {
                value.map(|it| self.definition(VReg::from_u32(it)).as_u32())
            }
            None => self.variables(register, point, placement.register),
        };
        self.define(register, variables);
    }

    /// Copies one of the program's outputs to where it must stay for the rest of its stage.
    fn pass(
        &mut self,
        program: &Program,
        ((output, _), placement, register): ((usize, usize), Placement, Register),
        rest: Range<u32>,
        insts: &[(u32, Allocated)],
    ) {
        if !self.table.bank(register.bank).is_allocated() {
            return;
        }
        let start = self.variables[self.definition(VReg::first(register))].live_range.start;
        let writer =
            insts.iter().rfind(|it| it.0 / POINTS == start / POINTS).and_then(|it| it.1.action);
        let phis = &program.flow.phis;
        let Some(&(_, input)) = phis.iter().find(|it| it.0 == output) else {
            self.copy_in(register, rest.start, placement.register, writer);
            return;
        };
        let variables = match self.phis.get(&input) {
            _ if phis.iter().all(|it| it.1 != input || it.0 == output) => {
                self.phis.insert(input, Incoming::Only(register));
                return;
            }
            Some(&Incoming::Bundle(bundle)) => self.variables_in(bundle, register, rest.start + 1),
            _ => self.variables(register, rest.start + 1, None),
        };
        for (to, vreg) in variable_ids(&variables).zip(VReg::all(&register)) {
            self.copy(to, self.definition(vreg), rest.start, writer);
            self.phis.insert(input, Incoming::Bundle(self.variables[to].bundle));
        }
        self.read(variables, rest.end);
    }

    /// The variables that hold a virtual pair, which are made at `point` if there are none yet.
    fn paired(&mut self, register: Register, point: u32, action: Option<ActionId>) -> Register {
        if let Some(&variables) = self.pairs.get(&register) {
            return variables;
        }
        let variables = self.copy_in(register, point, None, action);
        self.pairs.insert(register, variables);
        variables
    }

    /// Makes on entry each pair that is read and consists of arguments.
    fn pair_arguments(&mut self, scheduled: &Scheduled) {
        for (inst, &action) in scheduled.insts.iter().zip(&scheduled.actions) {
            for (_, register) in reads(self.table, inst) {
                let is_given = |vreg: VReg| self.definitions[vreg].is_some();
                if register.numbers().len() > 1 && VReg::all(&register).all(is_given) {
                    self.paired(register, 1, Some(action));
                }
            }
        }
    }

    /// The instruction on variables that meet its constraints. A branch goes to `label`.
    fn constrain(
        &mut self,
        inst: &MachineInst,
        point: u32,
        action: ActionId,
        label: u32,
    ) -> MachineInst {
        let (table, action) = (self.table, Some(action));
        let entry = &table.entries[inst.instruction.entry];
        let unallocated = |register: Register, place: Place| match table.bank(register.bank).holds {
            Holds::Flags => Some(register),
            Holds::Memory { .. } => Some(register.map(|_| place.pinned.unwrap_or(0).into())),
            Holds::Branches => Some(register.map(|_| label)),
            Holds::Data { .. } | Holds::Masks => None,
        };
        let (mut operands, mut tied_bundle) = (Vec::new(), None);
        let list = match inst.instruction.operands[..] {
            [Operand::Register(a), Operand::Register(b), ..] if entry.reads_list => {
                Some(self.paired(Register::pair(a, b), point, action))
            }
            _ => None,
        };
        table.walk(&inst.instruction, |leaf| {
            let (Operand::Register(register), Source::Register(place)) =
                (leaf.operand, &leaf.parameter.source)
            else {
                return;
            };
            if let Some(register) = unallocated(*register, *place) {
                return operands.push(register);
            }
            let is_tied = entry.results[0].tied == Some(leaf.position);
            let variables = if is_tied || place.pinned.is_some() {
                self.copy_in(*register, point, place.pinned, action)
            } else if let Some(list) = list.filter(|_| leaf.position < 2) {
                list.unit(leaf.position)
            } else if register.numbers().len() > 1 {
                self.paired(*register, point, action)
            } else {
                register.map(|number| self.definition(VReg::from_u32(number)).as_u32())
            };
            tied_bundle = tied_bundle.or(is_tied.then(|| BundleId::new(self.bundles.len() - 1)));
            operands.push(variables);
        });
        operands
            .iter()
            .filter(|it| table.bank(it.bank).is_allocated())
            .for_each(|&each| self.read(each, point + 2));
        debug_assert_eq!(operands.len(), reads(table, inst).len());

        let results = inst.results.iter().zip(&entry.results).map(|(&register, result)| {
            if let Some(register) = unallocated(register, result.place) {
                return register;
            }
            // An expansion writes its temporaries while it still needs its operands.
            let is_early = result.meanings.is_empty() && entry.is_expansion();
            let start = point + if is_early { 2 } else { 3 };
            let written = match tied_bundle.filter(|_| result.tied.is_some()) {
                Some(bundle) => self.variables_in(bundle, register, start),
                None => self.variables(register, start, result.place.pinned),
            };
            self.read(written, point + 3);
            let mut kept = written;
            if result.place.pinned.is_some() && !result.meanings.is_empty() {
                kept = self.variables(register, point + 5, None);
                for (to, from) in variable_ids(&kept).zip(variable_ids(&written)) {
                    self.copy(to, from, point + 4, action);
                }
            }
            self.define(register, kept);
            written
        });
        let results = results.collect();
        let mut operands = operands.into_iter();
        let next = |_: &Register| operands.next().expect("renaming follows the order of walking");
        MachineInst { instruction: table.rename(&inst.instruction, next), results }
    }

    fn record_live_ranges(&mut self, flow: &Flow) {
        let is_written =
            |each: &&RegisterVariable| self.definitions[each.live_range.value].is_some();
        for variable in self.variables.values().filter(is_written) {
            let interval = &mut self.bundles[variable.bundle].intervals[variable.offset as usize];
            for part in variable.live_range.needed_parts(&variable.uses, flow, &self.starts) {
                interval.insert(part);
            }
        }
        for bundle in self.bundles.keys() {
            if let Some(number) = self.bundles[bundle].number {
                self.occupy(bundle, number);
            }
        }
    }

    fn place(&self, variable: VariableId) -> (BundleId, u32) {
        let RegisterVariable { mut bundle, mut offset, .. } = self.variables[variable];
        while let Some((outer, at)) = self.bundles[bundle].joined {
            (bundle, offset) = (outer, offset + at);
        }
        (bundle, offset)
    }

    fn bank(&self, variable: VariableId) -> BankId {
        self.bundles[self.variables[variable].bundle].bank
    }

    fn number(&self, variable: VariableId) -> u32 {
        let (bundle, offset) = self.place(variable);
        self.bundles[bundle].number.expect("every bundle has a register") + offset
    }

    fn coalesce(&mut self, copy: usize) {
        let mut ends = [self.copies[copy].to, self.copies[copy].from].map(|each| self.place(each));
        // The bundle that joins the other is the one without a register, or else the narrower, or
        // else the one with fewer live ranges.
        ends.sort_by_key(|&(bundle, _)| {
            let Bundle { number, intervals, .. } = &self.bundles[bundle];
            (number.is_some(), intervals.len(), intervals[0].len())
        });
        let [(guest, guest_offset), (host, host_offset)] = ends;
        if guest == host || self.bundles[guest].number.is_some() {
            return;
        }
        if let Some(number) = self.bundles[host].number {
            let first = (number + host_offset).checked_sub(guest_offset);
            if let Some(first) = first.filter(|&first| self.fits(guest, first)) {
                self.occupy(guest, first);
            }
        } else if let Some(at) = host_offset.checked_sub(guest_offset)
            && let Ok([guest, into]) = self.bundles.get_disjoint_mut([guest, host])
            && let Some(shared) =
                into.intervals.get_mut(at as usize..at as usize + guest.intervals.len())
            && shared.iter().zip(&guest.intervals).all(|(a, b)| a.admits_all(b))
        {
            shared.iter_mut().zip(&guest.intervals).for_each(|(a, b)| a.absorb(b));
            guest.joined = Some((host, at));
        }
    }

    fn fits(&self, bundle: BundleId, first: u32) -> bool {
        let Bundle { bank, intervals, .. } = &self.bundles[bundle];
        let bank = self.table.bank(*bank);
        bank.may_start(first, intervals.len())
            && (first..).zip(intervals).all(|(number, interval)| {
                self.occupied.get(&(bank.file, number)).is_none_or(|each| each.admits_all(interval))
                    && bank.scratch.contains(&(number as u16))
            })
    }

    fn occupy(&mut self, bundle: BundleId, first: u32) {
        let bundle = &mut self.bundles[bundle];
        bundle.number = Some(first);
        for (number, interval) in (first..).zip(&bundle.intervals) {
            self.occupied
                .entry((self.table.bank(bundle.bank).file, number))
                .or_default()
                .absorb(interval);
        }
    }

    fn assign_rest(&mut self) -> Result<(), AllocationError> {
        for bundle in self.bundles.keys() {
            if self.bundles[bundle].number.is_none() && self.bundles[bundle].joined.is_none() {
                let bank = self.table.bank(self.bundles[bundle].bank);
                let free =
                    bank.scratch.iter().map(|&each| each.into()).find(|&n| self.fits(bundle, n));
                let lacking = || AllocationError::OutOfRegisters { bank: bank.name.clone() };
                self.occupy(bundle, free.ok_or_else(lacking)?);
            }
        }
        Ok(())
    }

    /// The `insts` on their registers, among the copies that are left.
    fn physical(
        &self,
        machine: &Machine,
        insts: Vec<(u32, Allocated)>,
    ) -> Result<Vec<Allocated>, AllocationError> {
        let mut allocated = Vec::new();
        let mut copies = self.copies.chunk_by(|a, b| a.point == b.point).peekable();
        let insts = insts.into_iter().map(|(point, inst)| (point + 2, Some(inst)));
        for (point, inst) in insts.chain([(u32::MAX, None)]) {
            while let Some(group) = copies.next_if(|group| group[0].point < point) {
                let is_free = |bank, number| self.is_free(bank, number, group[0].point);
                let moves = group.iter().map(|copy| Move {
                    bank: self.bank(copy.to),
                    to: self.number(copy.to) as u16,
                    from: self.number(copy.from) as u16,
                    action: copy.action,
                });
                let stage = self.starts.partition_point(|&start| start <= group[0].point) - 1;
                allocated.extend(moves::sequence(machine, moves, stage, &is_free)?);
            }
            if let Some(Allocated { inst, action, is_copy, stage }) = inst {
                let physical =
                    |register: &Register| match self.table.bank(register.bank).is_allocated() {
                        true => register.map(|number| self.number(VariableId::from_u32(number))),
                        false => *register,
                    };
                let instruction = self.table.rename(&inst.instruction, physical);
                let inst = MachineInst {
                    instruction,
                    results: inst.results.iter().map(physical).collect(),
                };
                allocated.push(Allocated { inst, action, is_copy, stage });
            }
        }
        Ok(allocated)
    }

    fn is_free(&self, bank: BankId, number: u16, point: u32) -> bool {
        let interval = self.occupied.get(&(self.table.bank(bank).file, number.into()));
        interval.is_none_or(|interval| interval.is_vacant(point, point + 1))
    }
}
