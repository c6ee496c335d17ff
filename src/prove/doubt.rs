//! Whether a difference on one input is real, or rests on a choice that is left open.

use super::obligation::{Obligation, has_index, moves_lanes};
use super::{Claim, Pair};
use crate::ir::{Dag, Flags, Node, Op, Type, Value, evaluate, is_nan, mask};

/// How far a lane's value can be relied on, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    None,
    /// It is a NaN, but could be another.
    SomeNan,
    NanBits,
    Signalling,
    Unfused,
    Loose,
    FrozenPoison,
}

impl Doubt {
    pub fn reason(self) -> Option<&'static str> {
        Some(match self {
            Doubt::None => return None,
            Doubt::SomeNan | Doubt::NanBits => "the results differ in the bits of a computed NaN",
            Doubt::Signalling => "the results differ where minnum or maxnum meets a signalling NaN",
            Doubt::Unfused => "the results differ where a product may or may not be rounded",
            Doubt::Loose => "the results differ where fast-math flags allow it",
            Doubt::FrozenPoison => "the results differ where poison is frozen",
        })
    }

    /// The doubt about whatever is computed from this lane's bits.
    fn of_bits(self) -> Doubt {
        if self == Doubt::SomeNan { Doubt::NanBits } else { self }
    }
}

/// The doubts about every lane of a claim on one input.
pub struct Doubts<'a> {
    claim: &'a Claim,
    values: Vec<u128>,
    lanes: Vec<Vec<Doubt>>,
}

impl<'a> Doubts<'a> {
    /// `bits` are the values of the obligation's nodes.
    pub fn new(claim: &'a Claim, obligation: &Obligation, bits: &[u128]) -> Doubts<'a> {
        let values = obligation.values.iter().map(|value| bits[value.index()]).collect();
        let mut doubts = Doubts { claim, values, lanes: Vec::new() };
        let flagged = claim.dag.reachable(claim.pairs.iter().map(|pair| pair.expected));
        for (value, node) in claim.dag.iter() {
            let node = if flagged[value.index()] { *node } else { node.with_flags(Flags::empty()) };
            let is_poison = |lane: u32| {
                obligation.defined[node.operands()[0].index()]
                    .is_some_and(|mask| bits[mask.index()] >> lane & 1 == 0)
            };
            let lane = |lane| match node.op {
                Op::Freeze if is_poison(lane) => Doubt::FrozenPoison,
                _ => doubts.inherited(&claim.dag, node, lane).max(doubts.own(
                    node,
                    doubts.values[value.index()],
                    lane,
                )),
            };
            doubts.lanes.push((0..node.ty.lanes()).map(lane).collect());
        }
        doubts
    }

    /// The doubt about a difference in this lane.
    pub fn about(&self, pair: &Pair, lane: u32) -> Doubt {
        let ty = self.claim.dag[pair.expected].ty;
        let side = |this: Value, other: Value| {
            let (bits, other) = (ty.bits(), ty.lane(self.values[other.index()], lane));
            match self.lanes[this.index()][lane as usize] {
                Doubt::SomeNan if !is_nan(other, bits) => Doubt::None,
                // Arithmetic on a machine never gives a signalling NaN.
                Doubt::SomeNan if this == pair.actual && !is_quiet(other, ty) => Doubt::None,
                doubt => doubt,
            }
        };
        let assumed = self.claim.assumptions.iter().flat_map(|each| &self.lanes[each.index()]);
        assumed.copied().fold(
            side(pair.expected, pair.actual).max(side(pair.actual, pair.expected)),
            Doubt::max,
        )
    }

    fn own(&self, node: Node, value: u128, lane: u32) -> Doubt {
        let (ty, result) = (node.ty.element(), node.ty.lane(value, lane));
        let signals = |operand: &Value| {
            let float = node.ty.lane(self.values[operand.index()], lane);
            is_nan(float, ty.bits()) && !is_quiet(float, ty)
        };
        let rounded_twice = || {
            let [a, b, c] =
                [0, 1, 2].map(|i| node.ty.lane(self.values[node.operands()[i].index()], lane));
            evaluate(Op::FAdd, ty, ty, [evaluate(Op::FMul, ty, ty, [a, b, 0]), c, 0])
        };
        match node.op {
            _ if node.flags.contains(Flags::LOOSE) => Doubt::Loose,
            Op::Fma if node.flags.contains(Flags::UNFUSED) && rounded_twice() != result => {
                Doubt::Unfused
            }
            Op::MinNum | Op::MaxNum if node.operands().iter().any(signals) => Doubt::Signalling,
            Op::ToBf16 if !is_nan(result << 16, 32) => Doubt::None,
            op if op.makes_float() && is_nan(result, ty.bits()) => Doubt::SomeNan,
            _ => Doubt::None,
        }
    }

    fn inherited(&self, dag: &Dag, node: Node, lane: u32) -> Doubt {
        let operands = node.operands();
        let Some(from) = operands.first().map(|&first| dag[first].ty) else { return Doubt::None };
        let lanes_of = |i: usize| &self.lanes[operands[i].index()];
        let at = |i: usize| lanes_of(i)[lane as usize];
        let worst =
            |doubts: &[Doubt]| doubts.iter().fold(Doubt::None, |all, each| all.max(each.of_bits()));
        match node.op {
            Op::Select => {
                at(0).max(at(2 - (self.values[operands[0].index()] >> lane & 1) as usize))
            }
            Op::PoisonUnless => at(0).max(at(1)),
            Op::FNeg | Op::FAbs | Op::Freeze => at(0),
            Op::CopySign => at(0).max(at(1).of_bits()),
            op if op.is_lanewise() => {
                let reads_floats = op.is_float() && !matches!(op, Op::SiToFp | Op::UiToFp);
                let matters = |doubt: &Doubt| !(reads_floats && *doubt == Doubt::SomeNan);
                (0..operands.len())
                    .map(at)
                    .filter(matters)
                    .fold(Doubt::None, |all, each| all.max(each.of_bits()))
            }
            Op::Bitcast => {
                let (first, last) = (lane * node.ty.bits(), (lane + 1) * node.ty.bits() - 1);
                worst(&lanes_of(0)[(first / from.bits()) as usize..=(last / from.bits()) as usize])
            }
            op if moves_lanes(node, from) => {
                // Marks the lanes that have some doubt, and moves the marks as the lanes move.
                let moved = operands.len() - usize::from(has_index(op));
                let has = |doubt: &Doubt| {
                    let marks = [0, 1, 2].map(|i| match operands.get(i) {
                        Some(&each) if i < moved => dag[each]
                            .ty
                            .condition()
                            .pack(|k| (lanes_of(i)[k as usize] == *doubt).into()),
                        Some(each) => self.values[each.index()],
                        None => 0,
                    });
                    evaluate(op, node.ty.condition(), from.condition(), marks) >> lane & 1 == 1
                };
                let carried =
                    (0..moved).flat_map(lanes_of).copied().find(has).unwrap_or(Doubt::None);
                (moved..operands.len()).map(|i| worst(lanes_of(i))).fold(carried, Doubt::max)
            }
            _ => (0..operands.len()).map(|i| worst(lanes_of(i))).fold(Doubt::None, Doubt::max),
        }
    }
}

fn is_quiet(nan: u128, ty: Type) -> bool {
    let least_quiet = evaluate(Op::FDiv, ty.element(), ty.element(), [0; 3]);
    nan & mask(ty.bits() - 1) >= least_quiet
}
