//! Moves new instructions out of loops that do not change their sources, and numbers values so that
//! none is made twice in a scheduling region. llc's own passes for that have already run.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::change::InstOrigin;
use super::dataflow::{Dataflow, DataflowNode};
use super::edit::{self, MirPatch};
use super::loops::LoopNest;
use crate::read::mir::syntax::MirOperand;
use crate::read::mir::{Read, RegId, RegKind};

/// Equal for instructions that give the same value: the opcode, the numbers among the operands, and
/// the registers that are read.
type ValueKey<'a> = (&'a str, Vec<Option<i128>>, Vec<Read<'a>>);

/// The new text and its origins, unless nothing moves.
pub fn tidy(
    flow: &Dataflow,
    nest: &LoopNest,
    origins: &[InstOrigin],
) -> Option<(String, Vec<InstOrigin>)> {
    let (function, mut patch) = (flow.function, MirPatch::default());
    let (mut hoisted, mut leaders) = (FxHashMap::default(), FxHashMap::default());
    let mut made = FxHashMap::<u32, FxHashMap<ValueKey, (RegId, bool)>>::default();
    for &id in flow.graph.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        let (node, is_new) = (&flow.nodes[id], origins[id.index()].is_new);
        if function.is_call(node.inst) {
            // A value is made again more cheaply than it is kept across a call.
            made.remove(&node.inst.scheduling_region);
        }
        let Some(result) = movable_result(flow, node) else { continue };
        let hoisting = nest.hoisting(flow, node.inst.block).filter(|(inner, entry)| {
            let is_there =
                |it: &Read| inner.is_invariant(flow, it.reg) || hoisted.get(&it.reg) == Some(entry);
            is_new && node.inst.reads.iter().all(is_there)
        });
        let entry = hoisting.map(|it| it.1);
        let region = entry.map_or(node.inst.scheduling_region, |it| it.scheduling_region(flow));
        let first = key(node, &leaders)
            .map(|it| *made.entry(region).or_default().entry(it).or_insert((result, is_new)));
        // What llc itself has made twice, it has had a reason for.
        let leader = first.filter(|it| it.0 != result && (is_new || it.1)).map(|it| it.0);
        let line = match (leader, function.regs[result].class) {
            (Some(leader), Some(class)) => {
                leaders.insert(result, leader);
                patch.reads.push(leader);
                let [result, leader] = [result, leader].map(|reg| function.regs[reg].name);
                format!("{result}:{class} = COPY {leader}")
            }
            _ if entry.is_some() => {
                patch.reads.extend(node.inst.reads.iter().map(|read| read.reg));
                flow.line(id)
            }
            _ => continue,
        };
        if let Some(entry) = entry {
            hoisted.insert(result, entry);
            patch.hoisted.entry(entry).or_default().push(line);
            patch.replaced.insert(id, Vec::new());
        } else {
            patch.replaced.insert(id, vec![line]);
        }
    }
    (!patch.replaced.is_empty()).then(|| edit::apply(flow, origins, &patch))
}

/// The result of a pure instruction that has no other, and has nothing to do with flags or with
/// which threads are active.
fn movable_result(flow: &Dataflow, node: &DataflowNode) -> Option<RegId> {
    let &[result] = &node.inst.writes[..] else { return None };
    let is_plain = |reg: RegId| !flow.is_flags(reg) && !flow.is_mask(reg);
    let is_data = flow.function.regs[result].kind == RegKind::Virtual && is_plain(result);
    (!node.stays() && is_data && node.reads.iter().all(|read| is_plain(read.reg))).then_some(result)
}

fn key<'a>(node: &DataflowNode<'a>, leaders: &FxHashMap<RegId, RegId>) -> Option<ValueKey<'a>> {
    let number = |operand: &MirOperand| match *operand {
        MirOperand::Immediate(number) => Some(Some(number)),
        MirOperand::Register(_) => Some(None),
        _ => None,
    };
    let syntax = Some(&node.inst.syntax).filter(|it| it.opcode != "COPY")?;
    let lead =
        |read: &Read<'a>| Read { reg: *leaders.get(&read.reg).unwrap_or(&read.reg), ..*read };
    let numbers = syntax.operands.iter().map(number).collect::<Option<_>>()?;
    Some((syntax.opcode, numbers, node.reads.iter().map(lead).collect()))
}
