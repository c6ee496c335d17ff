//! Folds the step of a pointer into an access through it, which is then pre-indexed or post-indexed.
//!
//! The access stays where it is, and the new pointer is made there. So the old one must end there:
//! later accesses through it move to the new pointer, and earlier ones through the new pointer move
//! to the old. llc does none of that, and misses a step in another block.

mod claim;
mod pointers;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use self::pointers::{POINTER, PointerStep, PointerUse, reg};
use super::change::{Change, InstOrigin};
use super::dataflow::{Dataflow, MOVE};
use super::edit::Folds;
use super::interface::Interface;
use super::loops::LoopNest;
use super::rewriter::MirRewriter;
use super::throughput;
use crate::machine::asm::{self, Increment, MachineInst, Register};
use crate::machine::mir::{self, EncodedOperand};
use crate::machine::table::{Cost, Pipe};
use crate::optimize::rule_list::Fold;
use crate::read::mir::{InstId, RegId};

/// The most accesses through the two pointers, which bounds the work for each step.
const MAX_ACCESSES: usize = 64;
/// The addition still takes a unit, so it joins no access that runs this much more often.
const MAX_HOTTER: f64 = 4.0;

/// A step, and what does its work instead.
pub struct WriteBack {
    step: PointerStep,
    /// The access that moves the pointer on, and then those that change their base.
    accesses: Vec<(InstId, MachineInst)>,
    /// The copies of the new pointer that must wait for it.
    copies: Vec<InstId>,
}

/// A load or a store through the old pointer or the new one.
struct PointerAccess {
    place: PointerUse,
    inst: MachineInst,
    base: Register,
    /// From the old pointer.
    offset: u64,
}

/// No two of them have a pointer in common.
pub fn find(rewriter: &MirRewriter, flow: &Dataflow) -> Vec<WriteBack> {
    let (entries, mut taken) = (rewriter.write_back_entries(), FxHashSet::default());
    if entries.is_empty() {
        return Vec::new();
    }
    let found = pointers::steps(flow).into_iter().filter_map(|step| {
        let pointers = [step.increment.base, step.increment.next];
        pointers.iter().all(|it| !taken.contains(it)).then_some(())?;
        let found = WriteBack::of(flow, entries, step)?;
        taken.extend(pointers);
        Some(found)
    });
    found.collect()
}

/// `next` is the number of the next virtual register.
pub fn fold(
    (rewriter, interface): (&MirRewriter, &Interface),
    flow: &Dataflow,
    found: &[WriteBack],
    origins: &[InstOrigin],
    next: &mut u32,
) -> Folds {
    let (table, nest, mut folds) =
        (flow.machine.table(), LoopNest::new(flow, interface), Folds::default());
    let frequency = |id: InstId| nest.frequency(flow.function.insts[id].block);
    for write_back @ WriteBack { step, accesses, copies } in found {
        let is_allowed = |(_, inst): &(InstId, MachineInst)| {
            interface.restrictions.iter().all(|it| asm::is_allowed(table, it, inst))
        };
        if frequency(accesses[0].0) > MAX_HOTTER * frequency(step.inst)
            || !accesses.iter().all(is_allowed)
            || !interface.is_for_size && write_back.is_slower(flow)
        {
            continue;
        }
        let lines = accesses.iter().map(|(id, inst)| write_back.lines(flow, *id, inst, next));
        let Some(lines) = lines.collect::<Option<Vec<_>>>() else { continue };
        let Some(verdict) = claim::check(&rewriter.optimizer, flow, *step, accesses) else {
            continue;
        };
        let ids = || accesses.iter().map(|it| it.0);
        let cost = ids().fold(Cost::default(), |sum, id| sum + flow.nodes[id].cost);
        folds.changes.push(Change {
            before: ids().chain([step.inst]).map(|id| flow.line(id)).collect(),
            after: lines.concat(),
            saved: 1,
            costs: [cost + MOVE, cost],
            verdict,
            rules: vec![Fold::WriteBack.name().to_owned()],
            regions: Vec::new(),
            root: Some(origins[accesses[0].0.index()].inst),
        });
        let data = ids().map(|id| &flow.nodes[id]).flat_map(|node| {
            let reads = node.inst.reads.iter().enumerate();
            reads.filter(|it| !node.is_address(it.0)).map(|it| it.1.reg)
        });
        folds.patch.reads.extend(data.chain([reg(step.increment.base)]));
        folds.patch.replaced.extend(copies.iter().chain([&step.inst]).map(|&id| (id, Vec::new())));
        folds.patch.replaced.extend(ids().zip(lines));
    }
    folds
}

impl WriteBack {
    fn of(flow: &Dataflow, entries: &[usize], step: PointerStep) -> Option<WriteBack> {
        let (table, Increment { base, next, by }) = (flow.machine.table(), step.increment);
        let (_, mut old) = pointers::copies_and_uses(flow, reg(base))?;
        let (copies, mut new) = pointers::copies_and_uses(flow, reg(next))?;
        let mut all = Vec::new();
        for (uses, pointer, distance) in [(&mut old, base, 0), (&mut new, next, by)] {
            uses.retain(|&place| {
                let access = PointerAccess::of(flow, place, step.increment, pointer, distance);
                let is_other = access.is_none() && place.user != step.inst;
                all.extend(access);
                is_other
            });
        }
        (all.len() <= MAX_ACCESSES).then_some(())?;
        let home = flow.function.definition(reg(base))?.block;
        let by_access = |chosen: &PointerAccess| {
            let follows = |it: &PointerUse| it.follows(flow, chosen.place.user);
            let is_in_time = !old.iter().any(follows) && new.iter().all(follows);
            ([0, by].contains(&chosen.offset) && is_in_time).then_some(())?;
            let earlier = all.iter().map(|it| it.place).filter(|it| !follows(it));
            let earlier: Vec<_> = earlier.chain(old.iter().copied()).collect();
            let is_kept = |a: &PointerAccess, b: &PointerAccess| {
                ![a, b].iter().any(|it| it.place.user == chosen.place.user)
                    && follows(&a.place) == follows(&b.place)
            };
            let keeps_pairs =
                all.iter().all(|a| all.iter().all(|b| !a.pairs_with(flow, b) || is_kept(a, b)));
            (keeps_pairs && !pointers::is_live_out(flow, home, &earlier, chosen.place.block))
                .then_some(())?;
            let indexed = |&entry: &usize| {
                step.increment.indexing(table, entry, &chosen.inst, chosen.offset != 0)
            };
            let mut accesses = vec![(chosen.place.user, entries.iter().find_map(indexed)?)];
            for other in all.iter().filter(|it| it.place.user != chosen.place.user) {
                let address = match follows(&other.place) {
                    true => (next, other.offset.wrapping_sub(by)),
                    false => (base, other.offset),
                };
                if address.0 != other.base {
                    let rebased = |&entry: &usize| other.inst.rebased(table, entry, address);
                    accesses.push((other.place.user, entries.iter().find_map(rebased)?));
                }
            }
            let is_early = |&id: &InstId| !follows(&PointerUse::by(flow, id));
            let copies = copies.iter().copied().filter(is_early).collect();
            Some(WriteBack { step, accesses, copies })
        };
        all.iter().filter_map(by_access).min_by_key(|it| it.accesses.len())
    }

    /// Whether the access takes more of some pipe than it and an addition did.
    fn is_slower(&self, flow: &Dataflow) -> bool {
        let (id, new) = &self.accesses[0];
        let old = Vec::from_iter(throughput::assembly(flow, *id));
        let new = [asm::print(flow.machine, new)];
        let added = |pipe: &Pipe| (pipe.cycles(&new) - pipe.cycles(&old)) * f64::from(pipe.units);
        flow.machine.table().pipes.iter().any(|pipe| added(pipe).round() > 1.0)
    }

    /// The MIR of `inst`, which takes the place of the access `id`.
    fn lines(
        &self,
        flow: &Dataflow,
        id: InstId,
        inst: &MachineInst,
        number: &mut u32,
    ) -> Option<Vec<String>> {
        let (machine, regs, mut lines) = (flow.machine, &flow.function.regs, Vec::new());
        let Increment { base, next, .. } = self.step.increment;
        let (bank, features) = (&machine.table().bank(base.bank).name, machine.target.features());
        let class = (machine.family().backend().register_class)(bank, POINTER, &features);
        let defined = |reg: RegId| Some(format!("{}:{}", regs[reg].name, regs[reg].class?));
        // The pointers' own classes may have registers that an address cannot use.
        let mut moved = None;
        let name = |operand: &EncodedOperand, is_def: bool| {
            let &EncodedOperand::Register { register, .. } = operand else { return None };
            let own = regs[reg(register)].name;
            if ![base, next].contains(&register) {
                return if is_def { defined(reg(register)) } else { Some(own.to_owned()) };
            }
            let fresh = format!("%{number}");
            *number += 1;
            if is_def {
                return Some(format!("{}:{class}", moved.insert(fresh)));
            }
            lines.push(format!("{fresh}:{class} = COPY {own}"));
            Some(fresh)
        };
        let line = mir::encode(machine.table(), inst)?.text(name, |_| false)?;
        let memory = flow.nodes[id].inst.syntax.memory_operands.join(", ");
        lines.push(format!("{line} :: {memory}"));
        if let Some(moved) = moved {
            let copies = self.copies.iter().map(|&copy| flow.nodes[copy].inst.writes[0]);
            for reg in [reg(next)].into_iter().chain(copies) {
                lines.push(format!("{} = COPY {moved}", defined(reg)?));
            }
        }
        Some(lines)
    }
}

impl PointerAccess {
    /// What is at `place`, if that reads `pointer` as its base, and neither pointer otherwise.
    fn of(
        flow: &Dataflow,
        place: PointerUse,
        step: Increment,
        pointer: Register,
        distance: u64,
    ) -> Option<PointerAccess> {
        let node = Some(&flow.nodes[place.user]).filter(|it| it.is_access())?;
        let read = node.inst.reads.iter().map(|it| pointers::original(flow, it.reg));
        let count = read.filter(|it| [step.base, step.next].map(reg).contains(it)).count();
        let inst = pointers::on_originals(flow, place.user).filter(|_| count == 1)?;
        let (base, offset) = inst.base_and_offset(flow.machine.table())?;
        let offset = offset.wrapping_add(distance);
        (base == pointer).then_some(PointerAccess { place, inst, base, offset })
    }

    /// Whether llc may join it and the access just above it.
    fn pairs_with(&self, flow: &Dataflow, above: &PointerAccess) -> bool {
        let users = [self.place.user, above.place.user];
        let bits = users.map(|it| flow.access_bits(&flow.nodes[it]));
        let end = bits[0].map(|bits| self.offset.wrapping_add((bits / 8).into()));
        (self.base, bits[0], end) == (above.base, bits[1], Some(above.offset))
            && flow.may_pair(&users)
    }
}
