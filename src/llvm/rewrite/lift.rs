//! What a cone computes, as a region.

use super::cone::Cone;
use super::dataflow::{Dataflow, DataflowNode, Pin};
use super::evaluate::MirEvaluator;
use super::facts::FunctionFacts;
use crate::ir::{Op, Type};
use crate::machine::table::Holds;
use crate::optimize::region::{Placement, Region, RegionInput, RegionOutput};
use crate::read::mir::{InstId, Read, RegId};

/// How many cheap definitions deep a cone looks beyond its members.
const LOOK_THROUGH_DEPTH: usize = 2;

/// A region, with what is behind each of its inputs and outputs.
pub struct LiftedCone<'a> {
    pub region: Region,
    pub inputs: Vec<ConeInput<'a>>,
    /// A store or a branch has no register.
    pub outputs: Vec<Option<RegId>>,
    /// The instruction at which each stage ends.
    pub stages: Vec<InstId>,
    /// The definitions outside the cone that the region may fold instead of reading them.
    pub folded: Vec<InstId>,
    /// The registers whose facts the region is given.
    pub assumed: Vec<RegId>,
}

#[derive(Clone, Copy)]
pub enum ConeInput<'a> {
    Register(Read<'a>),
    /// A register of 32 bits, with the zeros above it.
    Widened(RegId),
    /// The data of a store, which no other instruction may read.
    Opaque(Read<'a>),
    Memory,
}

impl ConeInput<'_> {
    pub fn reg(self) -> Option<RegId> {
        match self {
            ConeInput::Register(read) | ConeInput::Opaque(read) => Some(read.reg),
            ConeInput::Widened(reg) => Some(reg),
            ConeInput::Memory => None,
        }
    }
}

impl<'a> LiftedCone<'a> {
    fn input(&mut self, input: ConeInput<'a>, placement: Placement) {
        let (origin, name) = (placement.value, String::new());
        self.region.inputs.push(RegionInput { placement, origin, name });
        self.inputs.push(input);
    }

    fn output(&mut self, reg: Option<RegId>, placement: Placement) {
        let (value, parts) = (placement.value, vec![placement]);
        self.region.outputs.push(RegionOutput { value, parts, origin: value });
        self.outputs.push(reg);
    }
}

/// The definition `shared` must be folded, and cannot be read.
pub fn lift<'a>(
    flow: &Dataflow<'a>,
    facts: &FunctionFacts,
    cone: &Cone,
    shared: Option<InstId>,
) -> Option<LiftedCone<'a>> {
    let (table, stages) = (flow.machine.table(), cone.stages(flow));
    let last = flow.nodes[*stages.last()?].inst;
    let folded = foldable(flow, cone, last.scheduling_region, shared);
    let doomed = with_source(flow, shared);
    doomed.iter().all(|id| folded.contains(id)).then_some(())?;
    let mut evaluator = MirEvaluator::new(flow);
    folded.iter().chain(&cone.members).try_for_each(|&id| evaluator.execute(id))?;
    let MirEvaluator { mut dag, values, leaves, effects, .. } = evaluator;

    let extends = dag.iter().any(|(_, node)| node.op == Op::ZExt && node.ty == Type::int(64));
    let stage_of = |id: InstId| stages.partition_point(|&end| end < id);
    let bank_of = |reg: RegId, ty: Type| match ty {
        Type::BOOL => table.bank_holding(Holds::Masks),
        _ => flow.banks[reg],
    };
    let readable = folded.iter().filter(|id| !doomed.contains(id));
    let readable = readable.map(|&id| flow.nodes[id].inst.writes[0]);
    let readable = readable.filter_map(|reg| Some((Read::from(reg), *values.get(&(reg, 0))?)));
    let readable: Vec<_> = readable.collect();
    let (region, inputs, outputs, assumed) = Default::default();
    let mut lifted =
        LiftedCone { region, inputs, outputs, stages: stages.clone(), folded, assumed };
    for (position, &(read, value)) in leaves.iter().chain(&readable).enumerate() {
        let (ty, is_leaf) = (dag[value].ty, position < leaves.len());
        let definition = flow.definition(read.reg);
        // A member's register is gone once the cone is replaced.
        if definition.is_some_and(|(id, _)| cone.contains(id)) {
            return None;
        }
        let near = definition.filter(|(_, it)| it.inst.scheduling_region == last.scheduling_region);
        let (bank, stage) = (bank_of(read.reg, ty)?, near.map_or(0, |(id, _)| stage_of(id)));
        lifted.region.uniform.extend((is_leaf && table.bank(bank).is_uniform).then_some(value));
        lifted.input(ConeInput::Register(read), Placement::new(value, bank, stage));
        if read.part.is_some() || ty.is_vector() || flow.function.size(read) != Some(ty.size()) {
            continue;
        }
        // Of a folded definition, the region can itself derive all but what branches have shown.
        let known = facts.in_block(read.reg, last.block);
        if let Some(known) = known.filter(|_| is_leaf || known != facts.of(read.reg)) {
            lifted.region.known.push((value, known));
            lifted.assumed.push(read.reg);
        }
        if extends && ty.size() == 32 && flow.is_phi_with_zeros_above(read.reg) {
            let widened = dag.resize(value, 64, Op::ZExt);
            lifted.input(ConeInput::Widened(read.reg), Placement::new(widened, bank, stage));
        }
    }
    for effect in &effects {
        let (node, stage) = (&flow.nodes[effect.inst], stage_of(effect.inst));
        let placement = Placement {
            address: effect.address,
            ..Placement::new(effect.value, effect.bank, stage)
        };
        if node.pin == Some(Pin::Load) {
            let is_uniform = table.bank(flow.entry(node)?.results[0].place.bank).is_uniform;
            lifted.region.uniform.extend(is_uniform.then_some(effect.value));
            lifted.input(ConeInput::Memory, placement);
        } else {
            lifted.output(None, placement);
        }
        if let Some((read, value, bank)) = effect.opaque {
            lifted.input(ConeInput::Opaque(read), Placement::new(value, bank, stage));
        }
    }
    for &member in &cone.members {
        let node = &flow.nodes[member];
        let stage = if cone.sunk.contains(&member) { stages.len() - 1 } else { stage_of(member) };
        for &reg in node.inst.writes.iter().filter(|&&it| cone.is_read_outside(flow, it)) {
            let value = *values.get(&(reg, 0))?;
            let bank = match node.pin {
                Some(_) => flow.entry(node)?.results[0].place.bank,
                None => bank_of(reg, dag[value].ty)?,
            };
            lifted.output(Some(reg), Placement::new(value, bank, stage));
        }
    }
    let inputs = lifted.inputs.iter().zip(0..u64::BITS);
    let lasting = inputs.filter(|it| it.0.reg().is_some_and(|reg| cone.is_read_outside(flow, reg)));
    lifted.region.lasting_inputs = lasting.map(|it| 1 << it.1).sum();
    lifted.region.dag = dag;
    Some(lifted)
}

/// A definition, and what dies whenever it does.
pub fn with_source(flow: &Dataflow, id: Option<InstId>) -> Vec<InstId> {
    id.into_iter().chain(id.and_then(|id| flow.widened_for(id))).collect()
}

/// The constants and the instructions of one source that the cone reads, sources first. A `shared`
/// address may have more sources.
fn foldable(
    flow: &Dataflow,
    cone: &Cone,
    scheduling_region: u32,
    shared: Option<InstId>,
) -> Vec<InstId> {
    let is_cheap = |node: &DataflowNode, is_shared_address: bool| {
        // A scalar register may have moved on since this thread left a loop.
        let holds_still = |read: &Read| {
            let is_near = node.inst.scheduling_region == scheduling_region;
            flow.banks[read.reg]
                .is_some_and(|it| is_near || !flow.machine.table().bank(it).is_uniform)
                && flow.definition(read.reg).is_none_or(|(id, _)| !cone.contains(id))
        };
        let mut sources = node.reads.iter().filter(|read| flow.definition(read.reg).is_some());
        !node.stays()
            && (is_shared_address
                || sources.next().is_none_or(|first| sources.all(|other| other == first)))
            && node.reads.iter().all(holds_still)
            && !flow.is_flags(node.inst.writes[0])
            && !flow.is_mask(node.inst.writes[0])
    };
    // An address that others use too is left as it is, since llc pairs accesses by their base, and
    // joins the step of a base to its access.
    let may_fold = |node: &DataflowNode, index: usize| {
        let reg = node.reads[index].reg;
        let may_die =
            || flow.function.regs[reg].definition == shared || !cone.is_read_outside(flow, reg);
        flow.looks_into(node, index) && (!node.is_address(index) || may_die())
    };
    let mut folded = Vec::new();
    for node in cone.members.iter().map(|&member| &flow.nodes[member]) {
        for index in (0..node.reads.len()).filter(|&index| may_fold(node, index)) {
            let first = flow.definition(node.reads[index].reg).filter(|it| !cone.contains(it.0));
            let chain = std::iter::successors(first, |(_, node)| {
                node.reads.iter().find_map(|read| flow.definition(read.reg))
            });
            let is_address = node.is_address(index);
            let chain = chain
                .take(LOOK_THROUGH_DEPTH)
                .take_while(|&(id, node)| is_cheap(node, is_address && Some(id) == shared));
            for (id, _) in chain.collect::<Vec<_>>().into_iter().rev() {
                folded.extend((!folded.contains(&id)).then_some(id));
            }
        }
    }
    folded
}
