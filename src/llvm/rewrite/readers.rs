//! What the readers of a register rely on beyond its value: the zeros above it, and the inactive
//! lanes of a mask.

use super::dataflow::{Dataflow, NodeKind};
use crate::machine::mir::Slot;
use crate::machine::table::{Entry, Operand};
use crate::read::mir::{InstId, Operation, Read, RegId};

/// How many instructions deep the uses of a result are followed, to see how they read it.
pub const MAX_USE_DEPTH: u32 = 4;

impl Dataflow<'_> {
    pub fn is_lanewise(&self, entry: &Entry) -> bool {
        let machine = self.machine;
        machine.table().has_trait(entry, machine.family().backend().lanewise_trait)
    }

    /// Whether something may rely on the zeros that a register's definition left above it. After
    /// llc's peephole pass, even an insertion into an undefined vector may.
    pub fn may_be_widened(&self, reg: RegId, depth: u32) -> bool {
        let function = self.function;
        function.regs[reg].uses.iter().map(|&user| &function.insts[user]).any(|user| {
            let is_widened = |&copy: &RegId| depth == 0 || self.may_be_widened(copy, depth - 1);
            match user.syntax.opcode {
                "COPY" => user.writes.iter().any(is_widened),
                opcode => matches!(opcode, "SUBREG_TO_REG" | "INSERT_SUBREG" | "PHI"),
            }
        })
    }

    /// If `id` only takes a result with the zeros above it, and nothing else reads that, the
    /// instruction of the result. The two are one extension, and die together.
    pub fn widened_for(&self, id: InstId) -> Option<InstId> {
        let node = Some(&self.nodes[id]).filter(|it| matches!(it.kind, NodeKind::Widen))?;
        let (reg, (source, low)) = (node.reads[0].reg, self.definition(node.reads[0].reg)?);
        (!low.stays() && low.inst.writes.len() == 1 && self.users[reg] == [id]).then_some(source)
    }

    /// The register that an instruction overwrites, if satsel would not choose that form of it.
    pub fn needlessly_overwritten(&self, id: InstId) -> Option<RegId> {
        let (node, entry) = (&self.nodes[id], self.entry(&self.nodes[id])?);
        let NodeKind::Selected(decoded) = &node.kind else { return None };
        let tied = entry.results[0].tied.filter(|_| !entry.shape.is_selectable)?;
        match decoded.instruction.operands[tied] {
            Operand::Register(Slot::Register { index, .. }) => Some(node.reads[index].reg),
            _ => None,
        }
    }

    /// Whether `id` takes a move to overwrite a register: one that is read later, that the calling
    /// convention has placed, or that holds a constant.
    pub fn needs_move(&self, reg: RegId, id: InstId) -> bool {
        self.function.regs[reg].uses.iter().any(|&user| user > id)
            || self.function.definition(reg).is_some_and(|it| it.reads.is_empty())
    }

    /// Whether the register allocator is free to make a register half of a new pair.
    pub fn may_join_pair(&self, read: Read) -> bool {
        let is_selected = |id: InstId| self.function.insts[id].operation == Operation::Selected;
        let reg = &self.function.regs[read.reg];
        read.part.is_none()
            && reg.definition.is_some_and(is_selected)
            && reg.uses.iter().all(|&it| is_selected(it))
    }

    /// Whether the inactive lanes of a mask cannot reach a result.
    pub fn has_only_lane_readers(&self, reg: RegId, depth: u32) -> bool {
        let machine = self.machine;
        self.users[reg].iter().map(|&user| &self.nodes[user]).all(|user| {
            let NodeKind::Selected(decoded) = &user.kind else {
                return machine.family().backend().lane_readers.contains(&user.inst.syntax.opcode);
            };
            let mut reads_as_data = false;
            machine.table().rename(&decoded.instruction, |slot| {
                if let Slot::Register { index, is_mask: false } = *slot {
                    reads_as_data |= user.reads[index].reg == reg;
                }
            });
            let passes_on = |&result: &RegId| match self.is_flags(result) {
                true => self.users[result].is_empty(),
                false => depth > 0 && self.has_only_lane_readers(result, depth - 1),
            };
            let entry = &machine.table().entries[decoded.instruction.entry];
            !reads_as_data
                && !entry.is_pinned
                && (self.is_lanewise(entry) || user.inst.writes.iter().all(passes_on))
        })
    }
}
