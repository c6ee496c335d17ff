//! A symbolic run of some instructions of a function. Whatever else they read is a leaf.

use rustc_hash::FxHashMap;

use super::dataflow::{Dataflow, NodeKind};
use crate::ir::{Dag, Flags, Op, Type, Value};
use crate::machine::asm;
use crate::machine::mir::{Decoded, Slot, half, low_bits};
use crate::machine::table::BankId;
use crate::read::mir::{InstId, Read, RegId, RegKind};

pub struct MirEvaluator<'a, 'f> {
    flow: &'f Dataflow<'a>,
    pub dag: Dag,
    /// By register and, among flags, by condition.
    pub values: FxHashMap<(RegId, u16), Value>,
    pub leaves: Vec<(Read<'a>, Value)>,
    pub effects: Vec<PinnedEffect<'a>>,
    /// By what is read, and whether as a lane mask.
    known_leaves: FxHashMap<(Read<'a>, bool), Value>,
}

/// What a load reads, a store writes or a branch decides by.
pub struct PinnedEffect<'a> {
    pub inst: InstId,
    pub bank: BankId,
    pub value: Value,
    pub address: Option<Value>,
    /// The data of a store, where no bank can hold it, with the bank that it stands in for.
    pub opaque: Option<(Read<'a>, Value, BankId)>,
}

impl<'a, 'f> MirEvaluator<'a, 'f> {
    pub fn new(flow: &'f Dataflow<'a>) -> Self {
        let (dag, values, leaves, effects, known_leaves) = Default::default();
        MirEvaluator { flow, dag, values, leaves, effects, known_leaves }
    }

    pub fn execute(&mut self, id: InstId) -> Option<()> {
        let mut dag = std::mem::take(&mut self.dag);
        let done = self.execute_in(&mut dag, id);
        self.dag = dag;
        done
    }

    /// Gives a register its value if that is a constant, perhaps by way of a copy.
    pub fn execute_if_constant(&mut self, reg: RegId) {
        let Some((id, node)) = self.flow.definition(reg) else { return };
        if matches!(node.kind, NodeKind::Copy | NodeKind::Broadcast) {
            self.execute_if_constant(node.reads[0].reg);
        }
        let is_known = |read: &Read| {
            self.values.get(&(read.reg, 0)).is_some_and(|&it| self.dag[it].op == Op::Const)
        };
        if !node.stays() && node.reads.iter().all(is_known) {
            self.execute(id);
        }
    }

    /// A register of 32 bits as it stands.
    pub fn word(&mut self, read: Read<'a>) -> Option<Value> {
        let mut dag = std::mem::take(&mut self.dag);
        let word = self.read(&mut dag, read, Type::int(32), false);
        self.dag = dag;
        word
    }

    fn execute_in(&mut self, dag: &mut Dag, id: InstId) -> Option<()> {
        let (node, function) = (&self.flow.nodes[id], self.flow.function);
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
            NodeKind::Selected(decoded) => return self.execute_entry(dag, id, decoded),
        };
        self.values.insert((writes[0], 0), value);
        Some(())
    }

    fn execute_entry(&mut self, dag: &mut Dag, id: InstId, decoded: &Decoded) -> Option<()> {
        let (table, node) = (self.flow.machine.table(), &self.flow.nodes[id]);
        let (entry, writes) = (&table.entries[decoded.instruction.entry], &node.inst.writes);
        let (mut pinned, mut opaque) = (None, None);
        let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| match *slot {
            Slot::Register { index, is_mask } => self.read(dag, node.reads[index], ty, is_mask),
            Slot::Condition(it) => self.values.get(&(node.reads.last()?.reg, it)).copied(),
            Slot::Pinned(_) => Some(*pinned.insert(leaf(dag, ty))),
            Slot::Opaque(index) => Some(opaque.insert((node.reads[index], leaf(dag, ty))).1),
            Slot::Fixed => None,
        };
        // A region has a load's address before what it loads.
        let address = asm::address(table, dag, &decoded.instruction, read);
        (address.is_some() == entry.address.is_some()).then_some(())?;
        let first = dag.len();
        let values = asm::meanings(table, dag, &decoded.instruction, read)?;
        // IR's arithmetic may let a signalling NaN through, and a processor's may not.
        let arithmetic =
            dag.since(first).filter(|it| it.1.op.makes_float() && it.1.op.reads_float());
        for (value, node) in Vec::from_iter(arithmetic.map(|(value, node)| (value, *node))) {
            dag.replace(value, node.with_flags(Flags::QUIETS));
        }
        let sets_flags = writes.contains(&node.inst.flags_after);
        for (slot, value) in decoded.results.iter().zip(values) {
            let key = match *slot {
                Slot::Register { index, .. } | Slot::Opaque(index) => Some((writes[index], 0)),
                Slot::Condition(it) => sets_flags.then_some((node.inst.flags_after, it)),
                Slot::Pinned(_) => {
                    pinned = value;
                    None
                }
                Slot::Fixed => None,
            };
            self.values.extend(key.zip(value));
        }
        if let Some(value) = pinned {
            let sources = entry.shape.parameters.iter().flat_map(|it| table.banks_of(&it.source));
            let banks: Vec<_> =
                sources.chain(entry.results.iter().map(|it| it.place.bank)).collect();
            let first =
                |is_pinned| banks.iter().find(|&&it| table.bank(it).is_pinned() == is_pinned);
            let opaque = opaque.zip(first(false)).map(|((read, value), &bank)| (read, value, bank));
            self.effects.push(PinnedEffect {
                inst: id,
                bank: *first(true)?,
                value,
                address,
                opaque,
            });
        }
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
            // No reader of a [partial](super::partial) result sees the bits above it.
            (Some((value, held)), None) if (2..size).contains(&held.size()) && !as_mask => {
                let narrow = dag.bitcast(value, Type::int(held.size()));
                dag.resize(narrow, size, Op::ZExt)
            }
            (Some((value, held)), Some(part)) if held.size() == 2 * size && !as_mask => {
                half(dag, value, if part.offset == 0 { Op::Lo } else { Op::Hi })
            }
            (Some((value, held)), Some(part))
                if held.size() > size && part.offset == 0 && !as_mask =>
            {
                value
            }
            _ => *self.known_leaves.entry((read, as_mask)).or_insert_with(|| {
                let value = leaf(dag, if as_mask || ty.size() == size { ty } else { bits });
                self.leaves.push((read, value));
                value
            }),
        };
        Some(low_bits(dag, whole, ty))
    }
}

fn leaf(dag: &mut Dag, ty: Type) -> Value {
    let value = dag.input(ty);
    dag.flag(value, Flags::NOUNDEF);
    value
}
