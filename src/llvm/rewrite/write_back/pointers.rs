//! Pointers that differ by constants, and the places where they are read.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use crate::ir::{Dag, Op, Type, Value};
use crate::llvm::rewrite::dataflow::{Dataflow, NodeKind};
use crate::machine::asm::{self, Increment, MachineInst, Register};
use crate::machine::expr::Head;
use crate::machine::mir::{self, Slot};
use crate::read::mir::syntax::{MirRegister, RegisterFlags};
use crate::read::mir::{BlockId, InstId, RegId};

pub const POINTER: Type = Type::int(64);
/// How many increments are followed back from a phi's value.
const MAX_INCREMENTS: usize = 8;

/// An instruction that makes one pointer of another: an addition, or a phi that on every edge
/// differs by one constant from another phi. Registers are numbered as the function's are.
#[derive(Clone, Copy)]
pub struct PointerStep {
    pub inst: InstId,
    pub increment: Increment,
}

/// A read of a register. A phi reads at the end of a block before its own.
#[derive(Clone, Copy)]
pub struct PointerUse {
    pub user: InstId,
    pub block: BlockId,
    is_at_end: bool,
}

impl PointerUse {
    pub fn by(flow: &Dataflow, user: InstId) -> PointerUse {
        PointerUse { user, block: flow.function.insts[user].block, is_at_end: false }
    }

    /// Whether `inst` has always run before it.
    pub fn follows(self, flow: &Dataflow, inst: InstId) -> bool {
        match flow.function.insts[inst].block {
            block if block == self.block => self.is_at_end || self.user > inst,
            block => flow.graph.dominates(block, self.block),
        }
    }
}

pub fn reg(register: Register) -> RegId {
    RegId::new(register.first() as usize)
}

pub fn steps(flow: &Dataflow) -> Vec<PointerStep> {
    let step = |inst: InstId| Some(PointerStep { inst, increment: increment(flow, inst)? });
    let phis = flow.graph.order.iter().flat_map(|&block| steps_between_phis(flow, block));
    phis.chain(flow.nodes.keys().filter_map(step)).collect()
}

fn steps_between_phis(flow: &Dataflow, block: BlockId) -> Vec<PointerStep> {
    let function = flow.function;
    let described = |&id: &InstId| {
        let (phi, &result) = (&function.insts[id], function.insts[id].writes.first()?);
        (function.size(result.into()) == Some(64) && !function.regs[result].is_variable)
            .then_some(())?;
        let edges = flow.graph.incoming(phi)?.into_iter().map(|(read, from)| {
            Some((from, root_and_offset(flow, read.reg).filter(|_| read.part.is_none())?))
        });
        let register = Register::new(flow.banks[result]?, result.index() as u32, 1);
        Some((id, register, edges.collect::<Option<Vec<_>>>()?))
    };
    let phis = function.blocks[block].insts.iter();
    let phis = phis.take_while(|&&id| function.insts[id].syntax.opcode == "PHI");
    let phis: Vec<_> = phis.filter_map(described).collect();
    let pairs = phis.iter().flat_map(|base| phis.iter().map(move |next| (base, next)));
    let steps = pairs.filter_map(|((_, base, from), (inst, next, to))| {
        let mut distances = from.iter().zip(to).map(|((a, from), (b, to))| {
            (a == b && from.0 == to.0).then(|| to.1.wrapping_sub(from.1))
        });
        let by = distances.next()?.filter(|&by| by != 0 && from.len() == to.len())?;
        let increment = Increment { base: *base, next: *next, by };
        distances.all(|it| it == Some(by)).then_some(PointerStep { inst: *inst, increment })
    });
    steps.collect()
}

fn root_and_offset(flow: &Dataflow, pointer: RegId) -> Option<(RegId, u64)> {
    let (mut root, mut offset) = (original(flow, pointer), 0u64);
    for _ in 0..MAX_INCREMENTS {
        let Some((base, by)) = step_back(flow, root) else { return Some((root, offset)) };
        (root, offset) = (base, offset.wrapping_add(by));
    }
    None
}

/// The pointer and the constant whose sum a pointer is.
pub fn step_back(flow: &Dataflow, pointer: RegId) -> Option<(RegId, u64)> {
    let (mut dag, mut sources) = (Dag::default(), Vec::new());
    let sum = sum(flow, &mut dag, pointer, &mut |dag, reg| {
        sources.push((dag.input(POINTER), reg));
        Some(sources.last()?.0)
    })?;
    let (op, &[a, b]) = (dag[sum].op, dag[sum].operands()) else { return None };
    let (base, by) = match (op, dag.as_constant(a), dag.as_constant(b)) {
        (Op::Add, Some(by), None) => (b, by),
        (Op::Add, None, Some(by)) => (a, by),
        (Op::Sub, None, Some(by)) => (a, by.wrapping_neg()),
        _ => return None,
    };
    Some((sources.iter().find(|it| it.0 == base)?.1, by as u64))
}

/// What a pointer holds, if that is a sum or a difference, such as the base that an access has moved
/// on. `source` gives each register of 64 bits that is read and is no constant.
pub fn sum(
    flow: &Dataflow,
    dag: &mut Dag,
    pointer: RegId,
    source: &mut dyn FnMut(&mut Dag, RegId) -> Option<Value>,
) -> Option<Value> {
    let (table, (_, node)) = (flow.machine.table(), flow.definition(pointer)?);
    let is_first = |it: &&MirRegister| flow.function.reg(it.name) == Some(pointer);
    let result = node.inst.syntax.defs.first().filter(is_first)?;
    let is_value = |reg: RegId| !flow.function.regs[reg].is_variable;
    (is_value(pointer) && node.inst.reads.iter().all(|it| is_value(it.reg))).then_some(())?;
    let decoded = match &node.kind {
        NodeKind::Selected(decoded) => decoded.clone(),
        _ if result.flags.contains(RegisterFlags::EARLY_CLOBBER) => {
            mir::decode(flow.machine, &flow.function.described(node.inst, |_| None)?)?
        }
        _ => return None,
    };
    let output = &table.entries[decoded.instruction.entry].results[0];
    let is_sum = matches!(output.meanings.first()?.head, Head::Op(Op::Add | Op::Sub));
    (is_sum && output.ty == POINTER).then_some(())?;
    let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| match *slot {
        Slot::Register { index, .. } if ty == POINTER && node.inst.reads[index].part.is_none() => {
            let reg = original(flow, node.inst.reads[index].reg);
            match flow.definition(reg).map(|it| &it.1.kind) {
                Some(&NodeKind::Constant(bits)) => Some(dag.constant(ty, bits)),
                _ => source(dag, reg),
            }
        }
        _ => Some(dag.input(ty)),
    };
    asm::meanings(table, dag, &decoded.instruction, read)?[0]
}

/// What an instruction does, if it only adds a constant to a pointer.
fn increment(flow: &Dataflow, id: InstId) -> Option<Increment> {
    let node = &flow.nodes[id];
    (!node.stays() && node.reads.len() == 1 && node.inst.writes.len() == 1).then_some(())?;
    Increment::of(flow.machine.table(), &on_originals(flow, id)?)
}

/// An instruction on whole registers, which names each pointer by its [`original`].
pub fn on_originals(flow: &Dataflow, id: InstId) -> Option<MachineInst> {
    let node = &flow.nodes[id];
    let is_whole = node.inst.reads.iter().all(|it| it.part.is_none());
    let is_understood = |index| !node.is_verbatim(index);
    (is_whole && !node.has_opaque_result() && (0..node.reads.len()).all(is_understood))
        .then_some(())?;
    // Data keeps its register, which has the class that the access asks for.
    flow.machine_inst(id, |index, reg| {
        let is_pointer = index.is_some_and(|it| node.is_address(it) || !node.stays());
        (if is_pointer { original(flow, reg) } else { reg }).index() as u32
    })
}

/// The register of which this one is a copy, or else itself.
pub fn original(flow: &Dataflow, reg: RegId) -> RegId {
    let source = |reg: &RegId| copied(flow, flow.function.regs[*reg].definition?);
    std::iter::successors(Some(reg), source).last().unwrap_or(reg)
}

fn copied(flow: &Dataflow, id: InstId) -> Option<RegId> {
    let node = Some(&flow.nodes[id]).filter(|it| it.is_copy())?;
    let source = Some(node.inst.reads[0]).filter(|it| it.part.is_none())?.reg;
    // Only a copy that follows its source counts, so that no chain of them is a cycle.
    PointerUse::by(flow, id).follows(flow, flow.function.regs[source].definition?).then_some(source)
}

/// The copies of a register, and the other reads of it and of them.
pub fn copies_and_uses(flow: &Dataflow, reg: RegId) -> Option<(Vec<InstId>, Vec<PointerUse>)> {
    let (mut copies, mut uses, mut pending) = (Vec::new(), Vec::new(), vec![reg]);
    while let Some(reg) = pending.pop() {
        for &user in &flow.function.regs[reg].uses {
            let inst = &flow.function.insts[user];
            if copied(flow, user).is_some() {
                copies.push(user);
                pending.push(inst.writes[0]);
            } else if inst.syntax.opcode == "PHI" {
                let edges = flow.graph.incoming(inst)?.into_iter().filter(|it| it.0.reg == reg);
                uses.extend(edges.map(|(_, block)| PointerUse { user, block, is_at_end: true }));
            } else {
                uses.push(PointerUse::by(flow, user));
            }
        }
    }
    Some((copies, uses))
}

/// Whether a value that is made in `home` must outlast `block`, for these uses in other places.
pub fn is_live_out(flow: &Dataflow, home: BlockId, uses: &[PointerUse], block: BlockId) -> bool {
    let mut pending: Vec<_> = uses.iter().map(|it| it.block).filter(|&it| it != home).collect();
    let mut seen = FxHashSet::from_iter([home]);
    while let Some(later) = pending.pop() {
        for &earlier in &flow.graph.predecessors[later] {
            if earlier == block {
                return true;
            }
            pending.extend(seen.insert(earlier).then_some(earlier));
        }
    }
    false
}
