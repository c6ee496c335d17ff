//! The instructions of a machine function that can be replaced, and the values that flow between
//! them once copies are looked through.
//!
//! An instruction is understood only if it has a meaning for every bit that is read of it, and is pure
//! or else a plain load, a plain store or a branch. Anything else is opaque.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::ir::{Selected, Type};
use crate::machine::asm::{MachineInst, Register};
use crate::machine::mir::{self, Decoded, Slot};
use crate::machine::table::{BankId, Cost, Entry, Holds, Operand, Place, Source};
use crate::machine::target::Machine;
use crate::read::mir::{
    BlockGraph, Inst, InstId, MachineFunction, Operation, Read, RegId, RegKind,
};

/// What a copy costs where the register allocator cannot remove it.
pub const MOVE: Cost = Cost { instructions: 1, issue: 1, latency: 1, bytes: 4 };

/// The pseudo-instructions that only name values.
pub const GLUE: [&str; 5] =
    ["COPY", "IMPLICIT_DEF", "REG_SEQUENCE", "INSERT_SUBREG", "SUBREG_TO_REG"];

pub struct Dataflow<'a> {
    pub machine: &'a Machine,
    pub function: &'a MachineFunction<'a>,
    pub graph: BlockGraph,
    pub nodes: PrimaryMap<InstId, DataflowNode<'a>>,
    /// The live instructions that read each register, directly or through copies.
    pub users: SecondaryMap<RegId, Vec<InstId>>,
    pub banks: SecondaryMap<RegId, Option<BankId>>,
    /// Whether a pinned instruction names the register in an operand that is not chosen afresh.
    pub is_named_verbatim: SecondaryMap<RegId, bool>,
}

pub struct DataflowNode<'a> {
    pub inst: &'a Inst<'a>,
    pub kind: NodeKind,
    /// The instruction's reads. If it is understood, plain copies are looked through.
    pub reads: Vec<Read<'a>>,
    pub cost: Cost,
    pub pin: Option<Pin>,
    /// A bit for each read that makes up an address, and for each that is taken over as it is.
    address_reads: u16,
    verbatim_reads: u16,
}

/// An understood instruction that keeps its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    Load,
    Store,
    Branch,
}

pub enum NodeKind {
    Opaque,
    Constant(u128),
    /// Gives another name to its source.
    Copy,
    /// Copies its source from a bank that all threads share.
    Broadcast,
    /// Joins a low and a high half of 32 bits.
    Pair,
    /// Takes 32 bits with the zeros that their definition left above them.
    Widen,
    Selected(Decoded),
}

impl<'a> Dataflow<'a> {
    /// `lifts_floats` is [`Interface::lifts_floats`](super::Interface::lifts_floats).
    pub fn new(
        machine: &'a Machine,
        function: &'a MachineFunction<'a>,
        lifts_floats: bool,
    ) -> Self {
        let (nodes, users, banks, is_named_verbatim) = Default::default();
        let graph = BlockGraph::new(function);
        let mut flow =
            Dataflow { machine, function, graph, nodes, users, banks, is_named_verbatim };
        for (id, reg) in function.regs.iter().filter(|(_, reg)| !reg.is_generic) {
            flow.banks[id] = reg.class.and_then(|class| machine.bank_of_class(class));
        }
        // Most instructions recur.
        let mut decoded = FxHashMap::default();
        for (id, inst) in function.insts.iter() {
            let understood = match inst.is_reselectable {
                true => flow.understand_pinned(id, &mut decoded),
                false => flow
                    .understand(inst, lifts_floats, &mut decoded)
                    .map(|it| DataflowNode::new(inst, it)),
            };
            let opaque = || DataflowNode::new(inst, (NodeKind::Opaque, Cost::default()));
            let node = understood.unwrap_or_else(opaque);
            for (_, read) in node.reads.iter().enumerate().filter(|it| node.is_verbatim(it.0)) {
                flow.is_named_verbatim[read.reg] = true;
            }
            flow.nodes.push(node);
        }
        for id in flow.nodes.keys().rev() {
            // A link in a chain of dot products is as good as it gets, and dear to solve.
            let is_link =
                flow.needlessly_overwritten(id).is_some_and(|reg| !flow.needs_move(reg, id))
                    && flow.entry(&flow.nodes[id]).is_some_and(|it| !it.has_floats());
            if is_link || flow.look_through_padding(id).is_none() && flow.leaks_garbage(id) {
                flow.nodes[id] =
                    DataflowNode::new(&function.insts[id], (NodeKind::Opaque, Cost::default()));
            }
        }
        flow.look_through_copies();
        flow.find_users();
        flow
    }

    pub fn is_flags(&self, reg: RegId) -> bool {
        self.function.regs[reg].is_flags()
    }

    pub fn definition(&self, reg: RegId) -> Option<(InstId, &DataflowNode<'a>)> {
        let id = self.function.regs[reg].definition?;
        Some((id, self.nodes.get(id)?))
    }

    pub fn is_for_floats(&self, reg: RegId) -> bool {
        self.banks[reg].is_some_and(|bank| self.machine.table().bank(bank).is_for_floats)
    }

    pub fn entry(&self, node: &DataflowNode) -> Option<&'a Entry> {
        let NodeKind::Selected(decoded) = &node.kind else { return None };
        Some(&self.machine.table().entries[decoded.instruction.entry])
    }

    /// An instruction's text.
    pub fn line(&self, id: InstId) -> String {
        self.function.text[self.function.insts[id].syntax.span.clone()].to_owned()
    }

    /// An understood instruction as one of the table. `number` is given each register that it names,
    /// and for one that is read, its position among those.
    pub fn machine_inst(
        &self,
        id: InstId,
        number: impl Fn(Option<usize>, RegId) -> u32,
    ) -> Option<MachineInst> {
        let (table, node) = (self.machine.table(), &self.nodes[id]);
        let NodeKind::Selected(decoded) = &node.kind else { return None };
        let register = |slot: &Slot, place: Place, is_read: bool| {
            let number = match *slot {
                Slot::Register { index, .. } | Slot::Opaque(index) => match is_read {
                    true => number(Some(index), node.inst.reads[index].reg),
                    false => number(None, node.inst.writes[index]),
                },
                Slot::Condition(number) | Slot::Pinned(number) => number.into(),
                Slot::Fixed => place.pinned.unwrap_or(0).into(),
            };
            Register::new(place.bank, number, 1)
        };
        let mut sources = Vec::new();
        table.walk(&decoded.instruction, |leaf| {
            if let (Operand::Register(slot), &Source::Register(place)) =
                (leaf.operand, &leaf.parameter.source)
            {
                sources.push(register(slot, place, true));
            }
        });
        let results = decoded.results.iter().zip(&self.entry(node)?.results);
        let results = results.map(|(slot, result)| register(slot, result.place, false)).collect();
        let instruction = table.rename(&decoded.instruction, |_| sources.remove(0));
        Some(MachineInst { instruction, results })
    }

    /// The entry of the instruction that writes a register.
    pub fn writer(&self, reg: RegId) -> Option<&'a Entry> {
        self.entry(self.definition(reg)?.1)
    }

    /// Whether an instruction is known to write the register as a lane mask.
    pub fn is_mask(&self, reg: RegId) -> bool {
        let Some((_, DataflowNode { kind: NodeKind::Selected(decoded), inst, .. })) =
            self.definition(reg)
        else {
            return false;
        };
        decoded.results.iter().any(|slot| {
            matches!(*slot, Slot::Register { index, is_mask: true } if inst.writes[index] == reg)
        })
    }

    fn understand(
        &self,
        inst: &Inst<'a>,
        lifts_floats: bool,
        decoded: &mut FxHashMap<Selected<'a>, Option<Decoded>>,
    ) -> Option<(NodeKind, Cost)> {
        let (machine, function) = (self.machine, self.function);
        let is_followed = |reg: RegId| match function.regs[reg].kind {
            RegKind::Flags { is_live_out } => !is_live_out,
            _ => self.banks[reg].is_some(),
        };
        let mut regs = inst.reads.iter().map(|read| read.reg).chain(inst.writes.iter().copied());
        regs.all(is_followed).then_some(())?;
        if inst.operation != Operation::Selected {
            return self.moved(inst);
        }
        // No new instruction may read an undefined register, so its readers had better stay apart.
        inst.reads.iter().all(|read| !function.is_undefined(read.reg)).then_some(())?;
        let selected = function.selected(inst, |read| self.held(read.reg))?;
        if let Some(bits) = machine.constant(&selected) {
            let moves = 0..(machine.family().backend().moves_for_constant)(bits as u64);
            let cost = moves.fold(Cost::default(), |cost, _| cost + MOVE);
            return Some((NodeKind::Constant(bits), cost));
        }
        let decoded = decoded.entry(selected).or_insert_with_key(|it| mir::decode(machine, it));
        let (table, decoded) = (machine.table(), decoded.clone()?);
        let entry = &table.entries[decoded.instruction.entry];
        let is_quiet_test = inst.syntax.flags.contains(&"nofpexcept")
            && entry.results.iter().all(|result| result.ty == Type::BOOL);
        let is_exact =
            !entry.has_floats() || function.has_ieee_floats() && (lifts_floats || is_quiet_test);
        let crosses_lanes = table.has_trait(entry, machine.family().backend().cross_lane_trait);
        let cost = table.walk(&decoded.instruction, |_| {}).0;
        (is_exact && !crosses_lanes && !entry.is_pinned)
            .then_some((NodeKind::Selected(decoded), cost))
    }

    fn understand_pinned(
        &self,
        id: InstId,
        decoded: &mut FxHashMap<Selected<'a>, Option<Decoded>>,
    ) -> Option<DataflowNode<'a>> {
        let (table, function, inst) =
            (self.machine.table(), self.function, &self.function.insts[id]);
        let is_followed = |read: &Read| {
            function.regs[read.reg].kind != RegKind::Flags { is_live_out: true }
                && !function.is_undefined(read.reg)
        };
        inst.reads.iter().all(is_followed).then_some(())?;
        let selected = function.selected(inst, |read| self.held(read.reg))?;
        let decoded =
            decoded.entry(selected).or_insert_with_key(|it| mir::decode(self.machine, it));
        let has_all_bits =
            |it: &Decoded| it.is_whole && table.entries[it.instruction.entry].is_pinned;
        let decoded = decoded.clone().filter(has_all_bits)?;
        let (pin, address) =
            (self.pin(id, &decoded)?, &table.entries[decoded.instruction.entry].address);
        let (mut chosen, mut address_reads) = (0u16, 0);
        let (cost, _) = table.walk(&decoded.instruction, |leaf| {
            let is_address =
                address.as_ref().is_some_and(|it| it.variables() >> leaf.position & 1 == 1);
            match *leaf.operand {
                Operand::Register(Slot::Register { index, .. }) => {
                    chosen |= 1 << index;
                    address_reads |= u16::from(is_address) << index;
                }
                Operand::Register(Slot::Condition(_)) => chosen = u16::MAX,
                _ => {}
            }
        });
        let node = DataflowNode::new(inst, (NodeKind::Selected(decoded), cost));
        Some(DataflowNode { pin: Some(pin), address_reads, verbatim_reads: !chosen, ..node })
    }

    /// The type of the value in a register, where the choice of a reading may depend on it.
    fn held(&self, reg: RegId) -> Option<Type> {
        // Memory has no lanes.
        let writer = self.writer(reg).filter(|entry| !entry.is_pinned);
        let lanes = writer.map(|entry| entry.results[0].ty).filter(|ty| ty.is_vector());
        if self.is_mask(reg) { Some(Type::BOOL) } else { lanes }
    }

    /// What an instruction is if it only moves bits within a bank, or out of a shared one.
    fn moved(&self, inst: &Inst) -> Option<(NodeKind, Cost)> {
        let (table, &result) = (self.machine.table(), inst.writes.first()?);
        let (bank, size) = (table.bank(self.banks[result]?), self.function.size(result.into())?);
        let Holds::Data { widest, .. } = bank.holds else { return None };
        let mut sources = inst.reads.iter().filter_map(|read| self.banks[read.reg]);
        let is_within = sources.clone().all(|source| Some(source) == self.banks[result]);
        let is_from_shared = !bank.is_uniform && sources.all(|it| table.bank(it).is_uniform);
        let is_of_words = || {
            let are_words = inst.reads.iter().all(|&read| self.function.size(read) == Some(32));
            is_within && size == 64 && are_words && !bank.is_for_floats
        };
        Some(match inst.operation {
            _ if !(32..=widest).contains(&size) => return None,
            Operation::Copy if is_within => (NodeKind::Copy, Cost::default()),
            Operation::Copy | Operation::MaskedCopy if is_from_shared => {
                (NodeKind::Broadcast, MOVE)
            }
            Operation::Concat if is_of_words() => (NodeKind::Pair, Cost::default()),
            Operation::ZeroExtend if is_of_words() => (NodeKind::Widen, Cost::default()),
            _ => return None,
        })
    }

    /// Nodes are visited in order, so each step finds its source's reads already resolved.
    fn look_through_copies(&mut self) {
        for id in self.nodes.keys() {
            if self.nodes[id].is_opaque() {
                continue;
            }
            let step = |read: Read<'a>| {
                let (_, node) = self.definition(read.reg)?;
                match (&node.kind, read.part) {
                    (NodeKind::Copy, None) => Some(node.reads[0]),
                    (NodeKind::Copy, part) if node.reads[0].part.is_none() => {
                        Some(Read { part, ..node.reads[0] })
                    }
                    (NodeKind::Pair | NodeKind::Widen, Some(part)) if part.size == 32 => {
                        node.reads.get(part.offset as usize / 32).copied()
                    }
                    _ => None,
                }
            };
            let twice = |(index, &read): (usize, &Read<'a>)| {
                let first = step(read).filter(|_| !self.nodes[id].is_verbatim(index));
                first.map_or(read, |it| step(it).unwrap_or(it))
            };
            self.nodes[id].reads = self.nodes[id].reads.iter().enumerate().map(twice).collect();
        }
    }

    fn find_users(&mut self) {
        let mut is_live = SecondaryMap::<InstId, bool>::new();
        let mut pending: Vec<_> = self.nodes.keys().filter(|&id| self.nodes[id].stays()).collect();
        pending.iter().for_each(|&id| is_live[id] = true);
        while let Some(id) = pending.pop() {
            for &Read { reg, .. } in &self.nodes[id].reads {
                let (users, reg) = (&mut self.users[reg], &self.function.regs[reg]);
                users
                    .extend((users.last() != Some(&id) && reg.kind != RegKind::Zero).then_some(id));
                pending.extend(
                    reg.definition.filter(|&it| !std::mem::replace(&mut is_live[it], true)),
                );
            }
        }
    }
}

impl<'a> DataflowNode<'a> {
    fn new(inst: &'a Inst<'a>, (kind, cost): (NodeKind, Cost)) -> Self {
        let reads = inst.reads.clone();
        DataflowNode { inst, kind, reads, cost, pin: None, address_reads: 0, verbatim_reads: 0 }
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.kind, NodeKind::Opaque)
    }

    pub fn is_copy(&self) -> bool {
        matches!(self.kind, NodeKind::Copy)
    }

    pub fn is_access(&self) -> bool {
        matches!(self.pin, Some(Pin::Load | Pin::Store))
    }

    /// Whether it runs where it is, whether or not anything reads its results.
    pub fn stays(&self) -> bool {
        self.is_opaque() || self.pin.is_some()
    }

    /// Whether the read at `index` is part of its address.
    pub fn is_address(&self, index: usize) -> bool {
        self.address_reads.unbounded_shr(index as u32) & 1 == 1
    }

    /// Whether a new instruction takes over the read at `index` as it is.
    pub fn is_verbatim(&self, index: usize) -> bool {
        self.verbatim_reads.unbounded_shr(index as u32) & 1 == 1
    }
}
