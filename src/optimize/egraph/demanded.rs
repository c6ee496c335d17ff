//! The searcher `demanded-bits`: simplifies an operand on the bits that its user reads.
//!
//! The simpler operand equals the old one only on those bits, so it is the *user* that is rebuilt
//! and united. Other users of the operand are left alone.

use egg::Id;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::snapshot::{FrozenNode, Snapshot};
use crate::ir::{Op, Type, evaluate, mask, signed};

/// How many operations below the user are looked at.
const MAX_DEPTH: u32 = 6;

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    let snapshot = round.snapshot;
    let mut simplifier = Simplifier { round, memo: FxHashMap::default() };
    for (number, class) in snapshot.classes.iter().enumerate() {
        let ty = class.known.ty;
        if u32::from(round.distances[number]) > 4 || graph.size() >= round.node_limit {
            continue;
        }
        let users = snapshot.members(number).iter().filter(|member| {
            matches!(member.op, Op::And | Op::Or | Op::Trunc | Op::Hi)
                || matches!(member.op, Op::Shl | Op::LShr | Op::AShr | Op::Mul)
        });
        for member in users.flat_map(|member| member.orders()) {
            let operand = member.operand(0);
            let all = mask(snapshot[operand].known.ty.bits());
            let demanded = demand(snapshot, member, ty, mask(ty.bits()));
            let Some(demanded) = demanded.filter(|&bits| bits != all) else { continue };
            graph.equate(rule, class.id, (&[snapshot[operand].id], Default::default()), |graph| {
                let simpler = simplifier.simplify(graph, operand, demanded, 0)?;
                Some(with_operands(graph, snapshot, member, ty, [Some(simpler), None, None]))
            });
        }
    }
}

/// The bits of a member's first operand on which the `wanted` bits of its result depend, where the
/// other operands stay as they are.
fn demand(snapshot: &Snapshot, member: FrozenNode, ty: Type, wanted: u128) -> Option<u128> {
    let source = snapshot[member.operand(0)].known.ty;
    let other = &snapshot[member.operand(1)].known;
    let amount =
        || ty.splatted(other.constant?).filter(|&n| n < ty.bits().into()).map(|n| n as u32);
    let up_to_top = mask(128 - wanted.leading_zeros());
    let sign = 1 << (source.bits() - 1);
    let bits = match member.op {
        Op::And => wanted & other.facts.maybe_ones(ty),
        Op::Or => wanted & !other.facts.known_ones(ty),
        Op::Xor | Op::Trunc | Op::ZExt => wanted,
        // No carry starts below the other operand's lowest bit.
        Op::Add | Op::Sub => {
            up_to_top & (wanted | !mask(other.facts.maybe_ones(ty).trailing_zeros()))
        }
        Op::Mul => up_to_top.checked_shr(other.facts.maybe_ones(ty).trailing_zeros()).unwrap_or(0),
        Op::Shl => amount().map_or(up_to_top, |n| wanted >> n),
        Op::LShr | Op::AShr if amount().is_none() => {
            let farthest = other.facts.unsigned_bounds(ty).1.min(128) as u32;
            mask((up_to_top.count_ones() + farthest).min(ty.bits()))
        }
        Op::LShr => wanted << amount()?,
        Op::AShr => wanted << amount()? | if wanted > (sign - 1) >> amount()? { sign } else { 0 },
        Op::SExt => wanted | if wanted >= sign { sign } else { 0 },
        Op::Bswap | Op::Bitreverse => {
            evaluate(member.op, ty.element(), ty.element(), [wanted, 0, 0])
        }
        Op::Hi if !source.is_vector() => wanted << ty.bits(),
        _ => return None,
    };
    Some(bits & mask(source.bits()))
}

fn with_operands(
    graph: &mut Graph,
    snapshot: &Snapshot,
    member: FrozenNode,
    ty: Type,
    replaced: [Option<Id>; 3],
) -> Id {
    let operands =
        member.operands().zip(replaced).map(|(old, new)| new.unwrap_or(snapshot[old].id));
    graph.add(member.op, ty, &operands.collect::<smallvec::SmallVec<[Id; 3]>>())
}

struct Simplifier<'a> {
    round: &'a Round<'a>,
    memo: FxHashMap<(usize, u128), Option<Id>>,
}

impl Simplifier<'_> {
    /// A simpler class that agrees with `class` on the `wanted` bits of each lane, if one is found.
    fn simplify(
        &mut self,
        graph: &mut Graph,
        class: usize,
        wanted: u128,
        depth: u32,
    ) -> Option<Id> {
        let known = &self.round.snapshot[class].known;
        if known.constant.is_some() || depth > MAX_DEPTH {
            return None;
        }
        let ones = known.facts.known_ones(known.ty) & wanted;
        if known.facts.maybe_ones(known.ty) & wanted == ones {
            return Some(graph.splat(known.ty, ones));
        }
        if let Some(&result) = self.memo.get(&(class, wanted)) {
            return result;
        }
        let result = match self.bypass(class, wanted) {
            Some(inner) => self
                .simplify(graph, inner, wanted, depth + 1)
                .or(Some(self.round.snapshot[inner].id)),
            None => self.rebuild(graph, class, wanted, depth),
        };
        self.memo.insert((class, wanted), result);
        result
    }

    /// A simpler class below `class` that has the same `wanted` bits.
    fn bypass(&self, class: usize, wanted: u128) -> Option<usize> {
        let Round { snapshot, simplest, .. } = self.round;
        let ty = snapshot[class].known.ty;
        let up_to_top = mask(128 - wanted.leading_zeros());
        let members = snapshot.members(class).iter().flat_map(|member| member.orders());
        let passed = members.filter_map(|member| {
            let (first, other) = (member.operand(0), &snapshot[member.operand(1)].known);
            let maybe_ones = || snapshot[first].known.facts.maybe_ones(ty);
            let is_idle = match member.op {
                Op::And => wanted & maybe_ones() & !other.facts.known_ones(ty) == 0,
                Op::Or | Op::Xor => wanted & other.facts.maybe_ones(ty) == 0,
                Op::Add | Op::Sub => up_to_top & other.facts.maybe_ones(ty) == 0,
                Op::ZExt | Op::SExt if wanted <= mask(snapshot[first].known.ty.bits()) => {
                    let mut wide = snapshot.with_op(first, Op::Trunc).map(|each| each.operand(0));
                    return wide.find(|&each| snapshot[each].known.ty == ty);
                }
                _ => false,
            };
            is_idle.then_some(first)
        });
        passed
            .filter(|&each| simplest[each].0 < simplest[class].0)
            .min_by_key(|&each| simplest[each].0)
    }

    /// The class's simplest term with simpler operands.
    fn rebuild(&mut self, graph: &mut Graph, class: usize, wanted: u128, depth: u32) -> Option<Id> {
        let snapshot = self.round.snapshot;
        let (ty, mut member) = (snapshot[class].known.ty, self.round.simplest[class].1?);
        if member.op.is_commutative() && snapshot[member.operand(0)].known.constant.is_some() {
            member = member.orders().last()?;
        }
        let up_to_top = mask(128 - wanted.leading_zeros());
        let is_by_constant = snapshot[member.operand(1)].known.constant.is_some();
        // Both operands of these may change at once, so neither's facts may narrow the other's.
        let demands = match member.op {
            Op::And | Op::Or | Op::Xor if !is_by_constant => [Some(wanted), Some(wanted), None],
            Op::Add | Op::Sub | Op::Mul if !is_by_constant => {
                [Some(up_to_top), Some(up_to_top), None]
            }
            Op::Select => [None, Some(wanted), Some(wanted)],
            _ => [Some(demand(snapshot, member, ty, wanted)?), None, None],
        };
        let mut replaced: [Option<Id>; 3] = std::array::from_fn(|index| {
            self.simplify(graph, member.operand(index), demands[index]?, depth + 1)
        });
        // Of the constants that agree on the low bits, the one nearest zero is the cheapest.
        let side = usize::from(member.op != Op::Sub);
        let constant = snapshot[member.operand(side)].known.constant;
        if let (Op::Add | Op::Sub | Op::Mul, Some(bits), 1..) =
            (member.op, constant.and_then(|bits| ty.splatted(bits)), wanted)
        {
            let nearest = signed(bits, up_to_top.count_ones());
            if nearest.unsigned_abs() < signed(bits, ty.bits()).unsigned_abs() {
                replaced[side] = Some(graph.splat(ty, nearest as u128));
            }
        }
        // An arm may as well be zero, and a flip of all the wanted bits a complement.
        for index in 1..member.op.arity() {
            let constant = snapshot[member.operand(index)].known.constant;
            let Some(bits) = constant.and_then(|bits| ty.splatted(bits)) else { continue };
            let plain = match member.op {
                Op::Select if bits & wanted == 0 => 0,
                Op::Xor if bits & wanted == wanted => mask(ty.bits()),
                _ => bits,
            };
            if plain != bits {
                replaced[index] = Some(graph.splat(ty, plain));
            }
        }
        // A sign that nothing reads need not be spread, and one bit of a sum without a carry is a xor.
        let sign = 1 << (snapshot[member.operand(0)].known.ty.bits() - 1);
        let has_no_carry =
            || snapshot[member.operand(1)].known.facts.maybe_ones(ty) & (wanted - 1) == 0;
        let op = match member.op {
            Op::SExt if wanted >> 1 < sign => Op::ZExt,
            Op::AShr if demands[0].is_some_and(|bits| bits < sign) => Op::LShr,
            Op::Add | Op::Sub if wanted.is_power_of_two() && has_no_carry() => Op::Xor,
            op => op,
        };
        let has_changed = op != member.op || replaced.iter().any(Option::is_some);
        member.op = op;
        has_changed.then(|| with_operands(graph, snapshot, member, ty, replaced))
    }
}
