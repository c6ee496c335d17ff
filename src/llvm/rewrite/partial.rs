//! Instructions whose meaning covers only the low bits of the register that they write.
//!
//! llc may know more of the other bits than the table does, and rely on it. So such an instruction
//! is understood only if no reader can see those bits. Its result is then the narrow value.

use super::dataflow::{Dataflow, NodeKind};
use super::evaluate::MirEvaluator;
use crate::ir::{Dag, Op, Type, Value, mask};
use crate::read::mir::{InstId, Read, RegId};

impl Dataflow<'_> {
    /// Whether an instruction leaves bits unknown that something may read.
    pub(super) fn leaks_garbage(&self, id: InstId) -> bool {
        let node = &self.nodes[id];
        let (NodeKind::Selected(decoded), Some(entry)) = (&node.kind, self.entry(node)) else {
            return false;
        };
        let is_hidden = |reg: RegId| {
            let is_blind = |&user: &InstId| {
                self.bits_read(user, reg)
                    .is_some_and(|bits| bits <= mask(entry.results[0].ty.size()))
            };
            self.function.regs[reg].uses.iter().all(is_blind)
        };
        !decoded.is_whole && !matches!(node.inst.writes[..], [reg] if is_hidden(reg))
    }

    /// The bits of `reg` on which the effect of an understood instruction may depend.
    fn bits_read(&self, user: InstId, reg: RegId) -> Option<u128> {
        let (node, mut evaluator) = (&self.nodes[user], MirEvaluator::new(self));
        let is_followed = |(index, read): (usize, &Read)| {
            read.reg != reg || read.part.is_none() && !node.is_verbatim(index)
        };
        (self.entry(node).is_some() && node.reads.iter().enumerate().all(is_followed))
            .then_some(())?;
        let whole = evaluator.dag.input(Type::new(self.function.size(reg.into())?, 1)?);
        evaluator.values.insert((reg, 0), whole);
        node.reads.iter().for_each(|read| evaluator.execute_if_constant(read.reg));
        evaluator.execute(user)?;
        // As a lane mask, or as data that no bank holds, it is read whole.
        let mut others = evaluator.leaves.iter().map(|it| it.0);
        let is_opaque = evaluator.effects.iter().any(|it| it.opaque.is_some());
        (!is_opaque && others.all(|read| read.reg != reg)).then_some(())?;
        let results = evaluator.values.iter().filter(|it| it.0.0 != reg).map(|it| *it.1);
        let effects =
            evaluator.effects.iter().flat_map(|it| [Some(it.value), it.address]).flatten();
        Some(demanded_bits(&evaluator.dag, results.chain(effects))[whole.index()])
    }
}

/// For each value, the bits of it that may reach one of `roots`.
fn demanded_bits(dag: &Dag, roots: impl Iterator<Item = Value>) -> Vec<u128> {
    let mut demanded = vec![0; dag.len()];
    roots.for_each(|root| demanded[root.index()] = u128::MAX);
    for (value, node) in dag.iter().rev() {
        let wanted = demanded[value.index()] & mask(node.ty.size());
        let constant = |at: usize| dag.as_constant(node.operands()[at]);
        let amount = || constant(1).filter(|&by| by < node.ty.bits().into());
        for (at, operand) in node.operands().iter().enumerate() {
            demanded[operand.index()] |= match (node.op, at) {
                _ if wanted == 0 => 0,
                _ if node.ty.is_vector() || dag[*operand].ty.is_vector() => u128::MAX,
                (Op::And, _) => wanted & constant(1 - at).unwrap_or(u128::MAX),
                (Op::Or | Op::Xor | Op::Trunc | Op::ZExt, _) => wanted,
                (Op::Shl, 0) => amount().map_or(u128::MAX, |by| wanted >> by),
                (Op::LShr, 0) => amount().map_or(u128::MAX, |by| wanted << by),
                (Op::Concat, _) => wanted >> (at as u32 * node.ty.bits() / 2),
                (Op::Select, 1..) if constant(0) == Some(at as u128 - 1) => 0,
                (Op::Select, 1..) => wanted,
                _ => u128::MAX,
            } & mask(dag[*operand].ty.size());
        }
    }
    demanded
}
