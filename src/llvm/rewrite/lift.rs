//! What a cone computes, as a region.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::dataflow::{Dataflow, DataflowNode, NodeKind};
use super::interface::ArgumentFacts;
use crate::ir::{Dag, Facts, Flags, Op, Type, Value};
use crate::machine::asm;
use crate::machine::mir::{Slot, half, low_bits};
use crate::machine::table::{BankId, Holds};
use crate::optimize::region::{self, Placement, Region, RegionInput, RegionOutput};
use crate::read::mir::{InstId, Read, RegId, RegKind};

/// How many cheap definitions deep a cone looks beyond its members.
const LOOK_THROUGH_DEPTH: usize = 2;

/// What is known of each register on every execution.
pub type RegFacts = SecondaryMap<RegId, Option<Facts>>;

/// A region, with the register behind each of its inputs and outputs.
pub struct LiftedCone<'a> {
    pub region: Region,
    pub inputs: Vec<Read<'a>>,
    pub outputs: Vec<RegId>,
    /// The instruction at which each stage ends.
    pub roots: Vec<InstId>,
    /// The definitions outside the cone that the region may fold instead of reading them.
    pub folded: Vec<InstId>,
}

pub fn facts(flow: &Dataflow, arguments: &[ArgumentFacts]) -> RegFacts {
    let (machine, function) = (flow.machine, flow.function);
    let whole = |reg: RegId| Type::new(function.size(reg.into())?, 1);
    let (mut evaluator, mut known, mut is_on_entry) = (ConeEvaluator::new(flow), Vec::new(), true);
    for node in flow.nodes.values() {
        let (inst, syntax) = (node.inst, &node.inst.syntax);
        // Nothing has overwritten an argument for as long as only virtual registers are copied to.
        is_on_entry &= syntax.is_debug()
            || inst.scheduling_region == 0
                && syntax.opcode == "COPY"
                && syntax.defs.iter().all(|def| def.is_virtual());
        let Some(&reg) = inst.writes.first() else { continue };
        let passed = || {
            let register = syntax.operands.first()?.register().filter(|_| is_on_entry)?;
            arguments.iter().find_map(|it| Some((it.type_in(machine, register.name)?, it.facts)))
        };
        let produced = || {
            let mut producers = machine.table().producers.iter();
            let (ty, found) =
                (whole(reg)?, producers.find(|it| syntax.opcode.starts_with(&it.name)));
            let stated = found.and_then(|it| Some(Facts::range(ty, 0, it.at_most?)));
            Some((ty, stated.or_else(|| machine.loaded_facts(syntax.opcode, ty))?))
        };
        if node.is_opaque() && inst.writes.len() == 1 && !function.regs[reg].is_variable {
            if let Some((ty, facts)) = passed().or_else(produced) {
                let value = evaluator.dag.input(ty);
                evaluator.values.insert((reg, 0), value);
                known.push((value, facts));
            }
        } else if flow.banks[reg].is_none_or(|bank| !machine.table().bank(bank).is_for_floats) {
            evaluator.execute(node);
        }
    }
    let (all, mut by_reg) = (region::facts_of(&evaluator.dag, known, |_| false), RegFacts::new());
    for (&(reg, _), &value) in &evaluator.values {
        let (facts, ty) = (all[value.index()], evaluator.dag[value].ty);
        by_reg[reg] = (facts != Facts::unknown(ty) && Some(ty) == whole(reg)).then_some(facts);
    }
    by_reg
}

/// The definition `shared` must be folded, and cannot be read.
pub fn lift<'a>(
    flow: &Dataflow<'a>,
    facts: &RegFacts,
    cone: &Cone,
    shared: Option<InstId>,
) -> Option<LiftedCone<'a>> {
    let (table, roots) = (flow.machine.table(), cone.roots(flow));
    let scheduling_region = flow.nodes[*roots.first()?].inst.scheduling_region;
    let folded = foldable(flow, cone, scheduling_region);
    shared.is_none_or(|shared| folded.contains(&shared)).then_some(())?;
    let mut evaluator = ConeEvaluator::new(flow);
    folded.iter().chain(&cone.members).try_for_each(|&id| evaluator.execute(&flow.nodes[id]))?;
    let ConeEvaluator { dag, values, leaves, .. } = evaluator;

    let mask_bank = table.banks.iter().position(|bank| bank.holds == Holds::Masks);
    let bank_of = |reg: RegId, ty: Type| match ty {
        Type::BOOL => mask_bank.map(|index| BankId(index as u8)),
        _ => flow.banks[reg],
    };
    let readable = folded.iter().filter(|&&id| Some(id) != shared);
    let readable = readable.map(|&id| flow.nodes[id].inst.writes[0]);
    let readable = readable.filter_map(|reg| Some((Read::from(reg), *values.get(&(reg, 0))?)));
    let (mut region, mut inputs, mut outputs) = (Region::default(), Vec::new(), Vec::new());
    for (position, (read, value)) in leaves.iter().copied().chain(readable).enumerate() {
        let (ty, is_leaf) = (dag[value].ty, position < leaves.len());
        let definition = flow.definition(read.reg);
        // A member's register is gone once the cone is replaced.
        if definition.is_some_and(|(id, _)| cone.contains(id)) {
            return None;
        }
        let near = definition.filter(|(_, it)| it.inst.scheduling_region == scheduling_region);
        let stage = near.map_or(0, |(id, _)| roots.partition_point(|&root| root < id));
        let placement = Placement::new(value, bank_of(read.reg, ty)?, stage);
        region.uniform.extend((is_leaf && table.bank(placement.bank).is_uniform).then_some(value));
        let is_whole = is_leaf && read.part.is_none() && ty != Type::BOOL && !ty.is_vector();
        region.known.extend(facts[read.reg].filter(|_| is_whole).map(|facts| (value, facts)));
        region.inputs.push(RegionInput { placement, origin: value, name: String::new() });
        inputs.push(read);
    }
    for (stage, &root) in roots.iter().enumerate() {
        for &reg in
            flow.nodes[root].inst.writes.iter().filter(|&&it| cone.is_read_outside(flow, it))
        {
            let value = *values.get(&(reg, 0))?;
            let bank = bank_of(reg, dag[value].ty)?;
            let parts = vec![Placement::new(value, bank, stage)];
            region.outputs.push(RegionOutput { value, parts, origin: value });
            outputs.push(reg);
        }
    }
    Some(LiftedCone { region: Region { dag, ..region }, inputs, outputs, roots, folded })
}

/// The constants and the instructions of one source that the cone reads, sources first.
fn foldable(flow: &Dataflow, cone: &Cone, scheduling_region: u32) -> Vec<InstId> {
    let is_cheap = |node: &DataflowNode| {
        // A scalar register may have moved on since this thread left a loop.
        let holds_still = |read: &Read| {
            let is_near = node.inst.scheduling_region == scheduling_region;
            flow.banks[read.reg]
                .is_some_and(|it| is_near || !flow.machine.table().bank(it).is_uniform)
                && flow.definition(read.reg).is_none_or(|(id, _)| !cone.contains(id))
        };
        let mut sources = node.reads.iter().filter(|read| flow.definition(read.reg).is_some());
        !node.is_opaque()
            && sources.next().is_none_or(|first| sources.all(|other| other == first))
            && node.reads.iter().all(holds_still)
            && !flow.is_flags(node.inst.writes[0])
            && !flow.is_mask(node.inst.writes[0])
    };
    let mut folded = Vec::new();
    for read in cone.members.iter().flat_map(|&member| &flow.nodes[member].reads) {
        let first = flow.definition(read.reg).filter(|(id, _)| !cone.contains(*id));
        let chain = std::iter::successors(first, |(_, node)| {
            node.reads.iter().find_map(|read| flow.definition(read.reg))
        });
        let chain = chain.take(LOOK_THROUGH_DEPTH).take_while(|(_, node)| is_cheap(node));
        for (id, _) in chain.collect::<Vec<_>>().into_iter().rev() {
            folded.extend((!folded.contains(&id)).then_some(id));
        }
    }
    folded
}

/// A symbolic run of some instructions. Whatever else they read is a leaf.
struct ConeEvaluator<'a, 'f> {
    flow: &'f Dataflow<'a>,
    dag: Dag,
    /// By register and, among flags, by condition.
    values: FxHashMap<(RegId, u16), Value>,
    leaves: Vec<(Read<'a>, Value)>,
    /// By what is read, and whether as a lane mask.
    known_leaves: FxHashMap<(Read<'a>, bool), Value>,
}

impl<'a, 'f> ConeEvaluator<'a, 'f> {
    fn new(flow: &'f Dataflow<'a>) -> Self {
        let (dag, values, leaves, known_leaves) = Default::default();
        ConeEvaluator { flow, dag, values, leaves, known_leaves }
    }

    fn execute(&mut self, node: &DataflowNode<'a>) -> Option<()> {
        let mut dag = std::mem::take(&mut self.dag);
        let done = self.execute_in(&mut dag, node);
        self.dag = dag;
        done
    }

    fn execute_in(&mut self, dag: &mut Dag, node: &DataflowNode<'a>) -> Option<()> {
        let (table, function) = (self.flow.machine.table(), self.flow.function);
        let writes = &node.inst.writes;
        let mut source = |dag: &mut Dag, index: usize| {
            let read = node.reads[index];
            self.read(dag, read, Type::new(function.size(read)?, 1)?, false)
        };
        let value = match &node.kind {
            NodeKind::Opaque => return None,
            NodeKind::Constant(bits) => {
                dag.constant(Type::new(function.size(writes[0].into())?, 1)?, *bits)
            }
            NodeKind::Copy | NodeKind::Broadcast => source(dag, 0)?,
            NodeKind::Widen => {
                let low = source(dag, 0)?;
                dag.resize(low, 64, Op::ZExt)
            }
            NodeKind::Pair => {
                let halves = [source(dag, 0)?, source(dag, 1)?];
                dag.op(Op::Concat, &halves)
            }
            NodeKind::Selected(decoded) => {
                let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| match *slot {
                    Slot::Register { index, is_mask } => {
                        self.read(dag, node.reads[index], ty, is_mask)
                    }
                    Slot::Condition(it) => self.values.get(&(node.reads.last()?.reg, it)).copied(),
                    _ => None,
                };
                let values = asm::meanings(table, dag, &decoded.instruction, read)?;
                let sets_flags = writes.contains(&node.inst.flags_after);
                for (slot, value) in decoded.results.iter().zip(values) {
                    let key = match *slot {
                        Slot::Register { index, .. } => Some((writes[index], 0)),
                        Slot::Condition(it) => sets_flags.then_some((node.inst.flags_after, it)),
                        _ => None,
                    };
                    self.values.extend(key.zip(value));
                }
                return Some(());
            }
        };
        self.values.insert((writes[0], 0), value);
        Some(())
    }

    /// The low bits of a register. As a lane mask and as data, it is two unrelated values.
    fn read(&mut self, dag: &mut Dag, read: Read<'a>, ty: Type, as_mask: bool) -> Option<Value> {
        let function = self.flow.function;
        let size =
            function.size(read).filter(|&size| size.is_power_of_two() && ty.size() <= size)?;
        let bits = Type::new(size, 1)?;
        if function.regs[read.reg].kind == RegKind::Zero {
            return Some(dag.constant(ty, 0));
        }
        let held = self.values.get(&(read.reg, 0)).map(|&value| (value, dag[value].ty));
        let whole = match (held, read.part) {
            (Some((value, Type::BOOL)), None) if as_mask => value,
            (Some((value, held)), None) if held.size() == size && !as_mask => value,
            (Some((value, held)), Some(part)) if held.size() == 2 * size && !as_mask => {
                half(dag, value, if part.offset == 0 { Op::Lo } else { Op::Hi })
            }
            (Some((value, held)), Some(part))
                if held.size() > size && part.offset == 0 && !as_mask =>
            {
                value
            }
            _ => *self.known_leaves.entry((read, as_mask)).or_insert_with(|| {
                let value = dag.input(if as_mask || ty.size() == size { ty } else { bits });
                dag.flag(value, Flags::NOUNDEF);
                self.leaves.push((read, value));
                value
            }),
        };
        Some(low_bits(dag, whole, ty))
    }
}
