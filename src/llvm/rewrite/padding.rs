//! Short vectors that llc pads, for an instruction that has only whole registers.
//!
//! Padding is opaque as a rule, since llc may rely on the zeros that a short write leaves above it.
//! Where only the low half of the result is read, the instruction is understood on the halves.

use super::dataflow::{Dataflow, NodeKind};
use crate::machine::mir;
use crate::read::mir::{InstId, Operation, Read, RegId};

impl<'a> Dataflow<'a> {
    /// Reads an instruction at its short type, and takes its padding for copies.
    pub(super) fn look_through_padding(&mut self, id: InstId) -> Option<()> {
        let (function, node) = (self.function, &self.nodes[id]);
        let (&[result], Some(_)) = (&node.inst.writes[..], self.entry(node)) else { return None };
        let paddings = node.reads.iter().map(|read| self.padding(read.reg, id));
        let paddings: Vec<_> = paddings.collect::<Option<_>>()?;
        let size = function.size(paddings.first()?.1)?;
        let takes_low_half = |&user: &InstId| {
            let inst = &function.insts[user];
            let part = inst.reads[0].part.filter(|_| inst.operation == Operation::Copy);
            part.is_some_and(|it| (it.offset, it.size) == (0, size))
        };
        (paddings.iter().all(|it| function.size(it.1) == Some(size))
            && function.regs[result].uses.iter().all(takes_low_half))
        .then_some(())?;
        let selected = function.selected(node.inst, |_| None)?;
        self.nodes[id].kind = NodeKind::Selected(mir::decode_short(self.machine, &selected, size)?);
        for (padding, short) in paddings {
            (self.nodes[padding].kind, self.nodes[padding].reads) = (NodeKind::Copy, vec![short]);
        }
        Some(())
    }

    /// The instruction that makes `reg` of a short value for `user` alone, and that value.
    fn padding(&self, reg: RegId, user: InstId) -> Option<(InstId, Read<'a>)> {
        let (id, node) = self.definition(reg)?;
        let (&[whole, short], reg) = (&node.inst.reads[..], &self.function.regs[reg]) else {
            return None;
        };
        // A bank of vectors has sub-registers only at the low end.
        let is_padding = node.inst.syntax.opcode == "INSERT_SUBREG"
            && self.function.is_undefined(whole.reg)
            && self.is_for_floats(short.reg)
            && !reg.is_variable
            && !self.function.regs[short.reg].is_variable;
        (is_padding && reg.uses == [user]).then_some((id, short))
    }
}
