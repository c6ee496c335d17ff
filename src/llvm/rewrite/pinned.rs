//! Which loads, stores and branches are chosen afresh, and with which of their neighbours.
//!
//! A larger cone takes longer to solve and recurs less often. So a neighbour joins a pinned
//! instruction only where the two could become one.

use super::dataflow::{Dataflow, DataflowNode, NodeKind, Pin};
use crate::ir::{Dialect, Op};
use crate::machine::expr::Head;
use crate::machine::mir::{Decoded, Slot};
use crate::machine::table::{Holds, Operand, Source};
use crate::read::mir::{InstId, RegId};

/// How many copies deep a value is followed, when it sinks to a branch.
const MAX_SUNK_COPIES: u32 = 2;
/// How many phis and copies are visited, to see what lies above a register.
const MAX_PHI_WEB: usize = 16;

impl Dataflow<'_> {
    /// What a pinned instruction is, unless it could not be written again as it stands.
    pub(super) fn pin(&self, id: InstId, decoded: &Decoded) -> Option<Pin> {
        let (table, inst) = (self.machine.table(), &self.function.insts[id]);
        let entry = &table.entries[decoded.instruction.entry];
        let mut forms = entry.shape.parameters.iter().zip(&decoded.instruction.operands);
        let is_selectable = entry.shape.is_selectable
            && forms.all(|(parameter, operand)| match operand {
                Operand::Form(index, _) => table.form(parameter, *index).0.is_selectable,
                _ => true,
            });
        let is_known = |name: &str| {
            self.function.reg(name).is_some()
                || self
                    .machine
                    .bank_of_class(name)
                    .is_some_and(|it| table.bank(it).holds == Holds::Flags)
                || table.implicit_reads.iter().any(|it| it.register == name[1..])
        };
        let has_known_registers = inst.syntax.registers().all(|it| is_known(it.name));
        (is_selectable && entry.results.len() == 1 && has_known_registers).then_some(())?;
        match table.bank(entry.results[0].place.bank).holds {
            Holds::Memory { .. } => Some(Pin::Store),
            Holds::Branches => self.is_first_terminator(id).then_some(Pin::Branch),
            _ => Some(Pin::Load),
        }
    }

    /// Whether new code may stand before a branch, after which at most a jump follows.
    fn is_first_terminator(&self, id: InstId) -> bool {
        let insts = &self.function.insts;
        let block = &self.function.blocks[insts[id].block].insts;
        let (before, after) = block.split_at(block.partition_point(|&it| it < id));
        let is_code = |it: &&InstId| !insts[**it].syntax.is_debug();
        let may_end = |&it: &InstId| {
            let syntax = &insts[it].syntax;
            insts[it].is_barrier
                || syntax.targets().next().is_some()
                || syntax.opcode.ends_with("_term")
        };
        !before.iter().rfind(is_code).is_some_and(may_end)
            && after[1..].iter().filter(is_code).all(|&it| insts[it].syntax.operands.len() == 1)
    }

    /// Whether the definition of what `node` reads at `index` is worth solving with it.
    pub fn looks_into(&self, node: &DataflowNode, index: usize) -> bool {
        let takes_lane = || {
            let writer = self.writer(node.reads[index].reg);
            writer.is_some_and(|entry| entry.has_operator(|op| op == Op::Extract))
        };
        !node.is_verbatim(index)
            && (node.pin != Some(Pin::Store)
                || node.is_address(index)
                || self.is_narrow(node)
                || takes_lane())
    }

    /// Whether a load could do the work of `user` too, by extending or by filling lanes.
    pub fn may_absorb(&self, load: &DataflowNode, user: &DataflowNode) -> bool {
        let Some(entry) = self.entry(user).filter(|it| !it.is_pinned && it.results.len() == 1)
        else {
            return false;
        };
        let mut sources = user.reads.iter().filter(|read| self.definition(read.reg).is_some());
        let is_unary = sources.next().is_some_and(|first| sources.all(|other| other == first));
        load.pin == Some(Pin::Load)
            && !load.has_opaque_result()
            && (self.is_narrow(load) && is_unary
                || entry.has_operator(|op| matches!(op, Op::Splat | Op::Insert)))
    }

    /// Whether an access has fewer bits than the smallest register of its data's bank.
    fn is_narrow(&self, node: &DataflowNode) -> bool {
        self.access_bits(node).is_some_and(|bits| bits < 32)
    }

    /// How many bits a load or a store moves.
    pub fn access_bits(&self, node: &DataflowNode) -> Option<u32> {
        let (table, entry) = (self.machine.table(), self.entry(node)?);
        let loaded = entry.shape.parameters.iter().find(
            |it| matches!(it.source, Source::Register(place) if table.bank(place.bank).is_memory()),
        );
        entry.address.is_some().then(|| loaded.map_or(entry.results[0].ty, |it| it.ty).size())
    }

    /// Whether llc may yet join two of these instructions into a load or a store of a pair.
    pub fn may_pair(&self, users: &[InstId]) -> bool {
        let has_pairs =
            self.machine.table().banks.iter().any(|it| it.is_memory() && it.named.len() > 1);
        let nodes = users.iter().map(|&id| &self.nodes[id]);
        let accesses = nodes.filter(|node| node.is_access() && !self.is_narrow(node));
        let kinds: Vec<_> = accesses.map(|node| (node.pin, node.inst.block)).collect();
        has_pairs && (1..kinds.len()).any(|at| kinds[..at].contains(&kinds[at]))
    }

    /// Whether work may move from `id` down to `branch`: within a scheduling region or, where all
    /// threads take the same path, from the only block before.
    pub fn may_reach(&self, id: InstId, branch: InstId) -> bool {
        let (insts, blocks) = (&self.function.insts, &self.function.blocks);
        let (from, to) = (&insts[id], &insts[branch]);
        let is_beside = |end: Option<&InstId>, region| {
            end.is_some_and(|&it| insts[it].scheduling_region == region)
        };
        from.scheduling_region == to.scheduling_region
            || self.machine.family().backend().exec_mask.is_empty()
                && self.graph.sole_predecessor(to.block) == Some(from.block)
                && is_beside(blocks[from.block].insts.last(), from.scheduling_region)
                && is_beside(blocks[to.block].insts.first(), to.scheduling_region)
    }

    /// Whether an instruction sets flags, or might set those for which a member compares its result
    /// with a constant.
    pub fn may_set_flags_for(&self, id: InstId, members: &[InstId]) -> bool {
        let node = &self.nodes[id];
        let is_read = |reg: RegId, is_wanted: &dyn Fn(&DataflowNode) -> bool| {
            let mut members = members.iter().map(|&it| &self.nodes[it]);
            members.any(|it| it.reads.iter().any(|read| read.reg == reg) && is_wanted(it))
        };
        let sets_flags = |it: &DataflowNode| it.inst.writes.iter().any(|&reg| self.is_flags(reg));
        let tests = |it: &DataflowNode| {
            sets_flags(it) && it.reads.iter().filter(|read| !self.is_flags(read.reg)).count() == 1
        };
        let meaning = self.entry(node).and_then(|entry| entry.results[0].meanings.first());
        let is_plain =
            meaning.is_some_and(|it| matches!(it.head, Head::Op(Op::Add | Op::Sub | Op::And)));
        node.inst.writes.iter().any(|&reg| match self.is_flags(reg) {
            true => is_read(reg, &|_| true),
            false => (is_plain || sets_flags(node)) && is_read(reg, &tests),
        })
    }

    /// The copies that must go along if `id` moves down to `branch`, unless something else that is
    /// no member reads its results before then.
    pub fn sinks_with(
        &self,
        id: InstId,
        branch: InstId,
        members: &[InstId],
    ) -> Option<Vec<InstId>> {
        let (function, mut copies) = (self.function, Vec::new());
        let (home, mut pending) = (function.insts[branch].block, vec![(id, 0)]);
        while let Some((id, depth)) = pending.pop() {
            for &reg in &function.insts[id].writes {
                for &user in function.regs[reg].uses.iter().filter(|it| !members.contains(it)) {
                    let node = &self.nodes[user];
                    let is_later = match self.graph.incoming(node.inst) {
                        Some(edges) => (edges.iter().filter(|it| it.0.reg == reg))
                            .all(|it| self.graph.dominates(home, it.1)),
                        None => {
                            node.inst.block != home && self.graph.dominates(home, node.inst.block)
                        }
                    };
                    // Whatever is understood reads past a copy, and would not keep it alive.
                    if is_later && !self.is_flags(reg) && (depth == 0 || node.is_opaque()) {
                        continue;
                    }
                    let is_copy = matches!(node.kind, NodeKind::Copy | NodeKind::Widen);
                    let is_between = id < user && user < branch && self.may_reach(user, branch);
                    (is_copy && is_between && depth < MAX_SUNK_COPIES).then_some(())?;
                    copies.push(user);
                    pending.push((user, depth + 1));
                }
            }
        }
        Some(copies)
    }

    /// Whether a register is a phi of 32 bits, each of whose values an instruction wrote that
    /// cleared the bits above. Constants do not count: llc drops the move of one that a branch has
    /// shown the low half to hold already.
    pub fn is_phi_with_zeros_above(&self, reg: RegId) -> bool {
        let function = self.function;
        let (mut web, mut next) = (vec![reg], 0);
        while let Some(&reg) = web.get(next) {
            let Some((_, node)) = self.definition(reg) else { return false };
            let (described, opcode) = (&function.regs[reg], node.inst.syntax.opcode);
            let sources = match (self.graph.incoming(node.inst), &node.kind) {
                _ if described.is_variable || function.size(reg.into()) != Some(32) => {
                    return false;
                }
                _ if self.banks[reg] != self.banks[web[0]] => return false,
                (Some(edges), _) => edges.into_iter().map(|it| it.0).collect(),
                _ if next == 0 => return false,
                (_, NodeKind::Copy) => node.reads.clone(),
                _ if described
                    .class
                    .is_some_and(|it| self.machine.clears_upper_bits(opcode, it))
                    && !node.reads.is_empty() =>
                {
                    Vec::new()
                }
                _ => return false,
            };
            for source in sources {
                if source.part.is_some() || web.len() > MAX_PHI_WEB {
                    return false;
                }
                web.extend((!web.contains(&source.reg)).then_some(source.reg));
            }
            next += 1;
        }
        true
    }
}

impl DataflowNode<'_> {
    pub fn has_opaque_result(&self) -> bool {
        matches!(&self.kind, NodeKind::Selected(it) if matches!(it.results[0], Slot::Opaque(_)))
    }
}
