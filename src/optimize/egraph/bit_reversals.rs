//! The searcher `bit-reversals`: finds a reversal or a rotation, however it is spelled.
//!
//! Each bit is followed through shifts, masks and joins to the bit of one source that it copies.
//! Reversing the bits of a value, its bytes or both flips some bits of that position, and a rotation
//! adds to it. So the five swaps of ever wider fields are one `bitreverse`, and exchanging a pixel's
//! red and blue is a rotated `bswap`.

use egg::Id;
use rustc_hash::FxHashMap;

use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use crate::ir::{Op, OpSet, Type};

const JOINS: OpSet = Op::Or.bit() | Op::Xor.bit() | Op::Add.bit();
pub const READS: OpSet = JOINS
    | Op::And.bit()
    | Op::Shl.bit()
    | Op::LShr.bit()
    | Op::Fshl.bit()
    | Op::Fshr.bit()
    | Op::Bswap.bit()
    | Op::Bitreverse.bit()
    | Op::ZExt.bit()
    | Op::Trunc.bit();

/// For each bit of a lane, its position in a lane of `source`, or none if it is zero.
#[derive(Clone, Copy)]
struct CopiedBits {
    source: usize,
    from: [Option<u8>; 64],
}

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    if round.is_quick {
        return;
    }
    let mut tracer = BitTracer { round, known: FxHashMap::default() };
    for (number, class) in round.snapshot.classes.iter().enumerate() {
        let ty = class.known.ty;
        let is_joined = round.simplest[number].1.is_some_and(|member| match member.op {
            Op::Fshl | Op::Fshr | Op::Bswap => true,
            op => op.is_in(JOINS) && round.is_joined(number),
        });
        if !is_joined || round.distances[number] > 2 || !matches!(ty.bits(), 8 | 16 | 32 | 64) {
            continue;
        }
        let copied = tracer.trace(number);
        let reversals: [&[Op]; 4] =
            [&[], &[Op::Bswap], &[Op::Bitreverse], &[Op::Bitreverse, Op::Bswap]];
        let fit = reversals.into_iter().find_map(|ops| Some((ops, copied.rotation(ops, ty)?)));
        if let Some((ops, rotation)) = fit.filter(|_| graph.size() < round.node_limit) {
            let source = round.snapshot[copied.source].id;
            graph.equate(rule, class.id, (&[source], Default::default()), |graph| {
                Some(copied.build(graph, source, ty, ops, rotation))
            });
        }
    }
}

impl CopiedBits {
    fn moves(&self) -> impl Iterator<Item = (u32, u32)> {
        (0..).zip(self.from).filter_map(|(to, from)| Some((to, from?.into())))
    }

    /// How far to the right the source is rotated after `reversals`, if that gives these bits and a
    /// plain shift does not.
    fn rotation(&self, reversals: &[Op], ty: Type) -> Option<u32> {
        let flips = reversals.iter().fold(0, |all, &op| all ^ flipped(op, ty));
        let needed = |(to, from): (u32, u32)| (from ^ flips).wrapping_sub(to) % ty.bits();
        let first = self.moves().next()?;
        let is_shift = self.moves().all(|(to, from)| to + first.1 == from + first.0);
        let fits = self.moves().all(|it| it.1 < ty.bits() && needed(it) == needed(first));
        (fits && !is_shift).then(|| needed(first))
    }

    fn build(
        &self,
        graph: &mut Graph,
        source: Id,
        ty: Type,
        reversals: &[Op],
        rotation: u32,
    ) -> Id {
        let mut value = match graph.known(source).ty.bits() {
            bits if bits < ty.bits() => graph.add(Op::ZExt, ty, &[source]),
            bits if bits > ty.bits() => graph.add(Op::Trunc, ty, &[source]),
            _ => source,
        };
        for &op in reversals {
            value = graph.add(op, ty, &[value]);
        }
        if rotation != 0 {
            let by = graph.splat(ty, rotation.into());
            value = graph.add(Op::Fshr, ty, &[value, value, by]);
        }
        let kept = self.moves().fold(0, |all, (to, _)| all | 1 << to);
        if graph.known(value).facts.maybe_ones(ty) & !kept == 0 {
            return value;
        }
        let kept = graph.splat(ty, kept);
        graph.add(Op::And, ty, &[value, kept])
    }

    /// Bit `to` of the result is this one's bit `from(to)`.
    fn moved(self, ty: Type, from: impl Fn(u32) -> Option<u32>) -> CopiedBits {
        let bit = |to: u32| *self.from.get(from(to).filter(|_| to < ty.bits())? as usize)?;
        CopiedBits { from: std::array::from_fn(|to| bit(to as u32)), ..self }
    }

    /// The bits of both, if they have one source and no bit in common.
    fn joined(self, other: CopiedBits) -> Option<CopiedBits> {
        let is_apart = self.from.iter().zip(other.from).all(|(a, b)| a.and(b).is_none());
        let from = std::array::from_fn(|to| self.from[to].or(other.from[to]));
        (is_apart && self.source == other.source).then_some(CopiedBits { from, ..self })
    }
}

/// The bits of a position that a reversal flips.
fn flipped(reversal: Op, ty: Type) -> u32 {
    ty.bits() - if reversal == Op::Bswap { 8 } else { 1 }
}

struct BitTracer<'a> {
    round: &'a Round<'a>,
    known: FxHashMap<usize, CopiedBits>,
}

impl BitTracer<'_> {
    /// Follows a class's simplest term. What is no copy of another's bits is its own source.
    fn trace(&mut self, class: usize) -> CopiedBits {
        if let Some(&known) = self.known.get(&class) {
            return known;
        }
        let ty = self.round.snapshot[class].known.ty;
        let from = std::array::from_fn(|at| Some(at as u8).filter(|&at| u32::from(at) < ty.bits()));
        let copied = self.through_member(class, ty).unwrap_or(CopiedBits { source: class, from });
        *self.known.entry(class).or_insert(copied)
    }

    fn through_member(&mut self, class: usize, ty: Type) -> Option<CopiedBits> {
        let snapshot = self.round.snapshot;
        let member = self.round.simplest[class].1.filter(|it| it.op.is_in(READS))?;
        let member = member.orders().find(|it| snapshot[it.operand(0)].known.constant.is_none())?;
        let is_traced = |ty: Type| ty.bits() <= 64 && ty.bits().is_power_of_two();
        (is_traced(ty) && is_traced(snapshot[member.operand(0)].known.ty)).then_some(())?;
        let constant = |at| ty.splatted(snapshot[member.operand(at)].known.constant?);
        let amount = |at| constant(at).filter(|&by| by < ty.bits().into()).map(|by| by as u32);
        let first = self.trace(member.operand(0));
        let left = |by| first.moved(ty, |to| to.checked_sub(by));
        match member.op {
            Op::ZExt | Op::Trunc => Some(left(0)),
            Op::And => {
                constant(1).map(|mask| first.moved(ty, |to| (mask >> to & 1 == 1).then_some(to)))
            }
            Op::Shl => amount(1).map(left),
            Op::LShr => amount(1).map(|by| first.moved(ty, |to| Some(to + by))),
            Op::Fshl | Op::Fshr => {
                let by = if member.op == Op::Fshl { ty.bits() - amount(2)? } else { amount(2)? };
                let low = self.trace(member.operand(1)).moved(ty, |to| Some(to + by));
                left(ty.bits() - by).joined(low)
            }
            Op::Bswap | Op::Bitreverse => {
                Some(first.moved(ty, |to| Some(to ^ flipped(member.op, ty))))
            }
            _ => first.joined(self.trace(member.operand(1))),
        }
    }
}
