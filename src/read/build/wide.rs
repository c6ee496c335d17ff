//! Vectors of any length, held as pieces of at most 128 bits, and lane-by-lane work on them.

use smallvec::SmallVec;

use super::Builder;
use super::value::{Wide, WideType};
use crate::ir::{Flags, Node, Op, Shape, Type, Value};

impl Builder<'_> {
    /// Applies an operator that works lane by lane and whose operands settle its type.
    pub fn op(&mut self, op: Op, operands: &[Wide]) -> Option<Wide> {
        self.flagged(op, Flags::empty(), operands)
    }

    pub fn flagged(&mut self, op: Op, flags: Flags, operands: &[Wide]) -> Option<Wide> {
        let bits = if op.shape() == Shape::Compare { 1 } else { operands.last()?.ty.bits };
        self.lanewise(op, flags, operands, bits)
    }

    /// Applies an operator that works lane by lane and gives lanes of `bits` bits.
    pub fn lanewise(&mut self, op: Op, flags: Flags, operands: &[Wide], bits: u32) -> Option<Wide> {
        let ty = WideType::new(bits, operands.first()?.ty.lanes)?;
        if operands.iter().any(|operand| operand.ty.lanes != ty.lanes) {
            return None;
        }
        let step =
            operands.iter().map(|each| each.ty.piece_lanes()).fold(ty.piece_lanes(), u32::min);
        self.assemble(ty, |builder, start, piece| {
            let mut parts = SmallVec::<[Value; 4]>::new();
            for offset in (0..piece.lanes()).step_by(step as usize) {
                let lanes = step.min(piece.lanes() - offset);
                let mut slices = SmallVec::<[Value; 3]>::new();
                for &operand in operands {
                    slices.push(builder.slice(operand, start + offset, lanes)?);
                }
                parts.push(builder.node(op, Type::new(bits, lanes)?, flags, &slices)?);
            }
            builder.join(&parts)
        })
    }

    /// The constant whose lanes are `lane(0)`, `lane(1)` and so on, and poison where that is
    /// `None`.
    pub fn constant(&mut self, ty: WideType, lane: impl Fn(u32) -> Option<u128>) -> Option<Wide> {
        self.assemble(ty, |builder, start, piece| {
            let bits = piece.pack(|i| lane(start + i).unwrap_or(0));
            let value = builder.function.dag.constant(piece, bits);
            builder.poison_lanes(value, |i| lane(start + i).is_none())
        })
    }

    /// The constant with `element` in every lane.
    pub fn repeat(&mut self, ty: WideType, element: u128) -> Option<Wide> {
        self.constant(ty, |_| Some(element))
    }

    pub fn poison(&mut self, ty: WideType) -> Option<Wide> {
        self.constant(ty, |_| None)
    }

    pub fn undef(&mut self, ty: WideType) -> Option<Wide> {
        let zero = self.repeat(ty, 0)?;
        self.undef_lanes(zero, |_| true)
    }

    /// The constant `value`, and undef in the lanes for which `is_undef` holds.
    pub fn undef_lanes(&mut self, value: Wide, is_undef: impl Fn(u32) -> bool) -> Option<Wide> {
        self.assemble(value.ty, |builder, start, ty| {
            let (piece, _) = builder.locate(value, start);
            let Some(kept) = (0..ty.lanes()).find(|&lane| !is_undef(start + lane)) else {
                return Some(builder.function.dag.push(Node::leaf(Op::Undef, ty, 0)));
            };
            let defined = ty.condition().pack(|lane| (!is_undef(start + lane)).into());
            if defined.count_ones() == ty.lanes() {
                return Some(piece);
            }
            // A constant whose lanes are all alike is the cheapest to make.
            let dag = &mut builder.function.dag;
            let suggestion = ty.splat(dag.as_constant(piece).map_or(0, |bits| ty.lane(bits, kept)));
            let undef = dag.push(Node::leaf(Op::Undef, ty, suggestion));
            let defined = dag.constant(ty.condition(), defined);
            builder.structure(Op::Select, &[defined, piece, undef])
        })
    }

    pub fn pieces(&self, value: Wide) -> &[Value] {
        &self.pieces[value.span()]
    }

    /// The node of a value that is not split.
    pub fn single(&self, value: Wide) -> Option<Value> {
        match self.pieces(value) {
            &[piece] => Some(piece),
            _ => None,
        }
    }

    pub fn as_constant(&self, value: Wide) -> Option<u128> {
        self.function.dag.as_constant(self.single(value)?)
    }

    pub(super) fn wrap(&mut self, value: Value) -> Wide {
        self.pieces.push(value);
        Wide { ty: self.type_of(value).into(), first: self.pieces.len() - 1 }
    }

    /// The value whose pieces `make` gives, from each one's first lane and type.
    pub(super) fn assemble(
        &mut self,
        ty: WideType,
        mut make: impl FnMut(&mut Self, u32, Type) -> Option<Value>,
    ) -> Option<Wide> {
        let mut pieces = SmallVec::<[Value; 4]>::new();
        for (index, piece) in (0..).zip(ty.pieces()) {
            let value = make(self, index * ty.piece_lanes(), piece)?;
            pieces.push(Some(value).filter(|&value| self.type_of(value) == piece)?);
        }
        let first = self.pieces.len();
        self.pieces.extend(pieces);
        Some(Wide { ty, first })
    }

    /// `count` lanes of `value` from `start`, which lie in one piece.
    pub(super) fn slice(&mut self, value: Wide, start: u32, count: u32) -> Option<Value> {
        let (piece, start) = self.locate(value, start);
        self.part(piece, start, count)
    }

    /// The piece that holds a lane, and the lane's index in it.
    pub(super) fn locate(&self, value: Wide, lane: u32) -> (Value, u32) {
        let step = value.ty.piece_lanes();
        (self.pieces(value)[(lane / step) as usize], lane % step)
    }

    /// `count` lanes of a node from `start`, by halving as far as that goes.
    pub(super) fn part(&mut self, mut value: Value, mut start: u32, count: u32) -> Option<Value> {
        while self.type_of(value).lanes() != count {
            let node = self.function.dag[value];
            let half = node.ty.lanes() / 2;
            let is_high = start >= half;
            if count == 1 || node.ty.lanes() % 2 == 1 || !is_high && start + count > half {
                let lanes: Option<Vec<_>> =
                    (start..start + count).map(|lane| self.lane(value, lane)).collect();
                return self.gather(&lanes?);
            }
            value = match (node.op, is_high) {
                (Op::Concat, _) => node.operands()[usize::from(is_high)],
                (_, false) => self.structure(Op::Lo, &[value])?,
                (_, true) => self.structure(Op::Hi, &[value])?,
            };
            start -= if is_high { half } else { 0 };
        }
        Some(value)
    }

    /// The node with the lanes of all `parts` in turn.
    pub(super) fn join(&mut self, parts: &[Value]) -> Option<Value> {
        let ty = self.type_of(*parts.first()?);
        let are_alike = ty.is_vector() && parts.iter().all(|&part| self.type_of(part) == ty);
        if parts.len() == 1 || are_alike && parts.len().is_power_of_two() {
            return self.concatenate(parts);
        }
        let mut lanes = Vec::new();
        for &part in parts {
            for lane in 0..self.type_of(part).lanes() {
                lanes.push(self.lane(part, lane)?);
            }
        }
        self.gather(&lanes)
    }

    /// A balanced tree of `concat` over a power of two of nodes of one type.
    pub(super) fn concatenate(&mut self, parts: &[Value]) -> Option<Value> {
        if let &[part] = parts {
            return Some(part);
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.concatenate(low)?, self.concatenate(high)?];
        self.structure(Op::Concat, &halves)
    }

    /// The vector of these scalars.
    pub(super) fn gather(&mut self, lanes: &[Value]) -> Option<Value> {
        let first = *lanes.first()?;
        let ty = Type::new(self.type_of(first).bits(), lanes.len() as u32)?;
        if lanes.iter().any(|&lane| self.type_of(lane) != ty.element()) {
            return None;
        } else if !ty.is_vector() {
            return Some(first);
        } else if lanes.iter().all(|&lane| lane == first) {
            return self.node(Op::Splat, ty, Flags::empty(), &[first]);
        }
        let dag = &mut self.function.dag;
        let known: Vec<_> = lanes.iter().map(|&lane| dag.as_constant(lane)).collect();
        let mut vector = match known.iter().any(Option::is_some) {
            true => dag.constant(ty, ty.pack(|i| known[i as usize].unwrap_or(0))),
            false => dag.push(Node::leaf(Op::Poison, ty, 0)),
        };
        for (index, &lane) in (0..).zip(lanes).filter(|&(i, _)| known[i as usize].is_none()) {
            vector = self.with_lane(vector, index, lane)?;
        }
        Some(vector)
    }

    pub(super) fn lane(&mut self, vector: Value, index: u32) -> Option<Value> {
        let node = self.function.dag[vector];
        let index = self.function.dag.constant(Type::int(8), index.into());
        match (node.op, node.operands()) {
            _ if !node.ty.is_vector() => Some(vector),
            (Op::Splat, &[element]) => Some(element),
            (Op::Insert, &[_, element, at]) if at == index => Some(element),
            _ => self.structure(Op::Extract, &[vector, index]),
        }
    }

    pub(super) fn with_lane(&mut self, vector: Value, index: u32, element: Value) -> Option<Value> {
        if !self.type_of(vector).is_vector() {
            return Some(element);
        }
        let index = self.function.dag.constant(Type::int(8), index.into());
        self.structure(Op::Insert, &[vector, element, index])
    }

    /// `value`, and poison in the lanes for which `is_poison` holds.
    pub(super) fn poison_lanes(
        &mut self,
        value: Value,
        is_poison: impl Fn(u32) -> bool,
    ) -> Option<Value> {
        let ty = self.type_of(value);
        let defined = ty.condition().pack(|lane| (!is_poison(lane)).into());
        match defined.count_ones() {
            0 => Some(self.function.dag.push(Node::leaf(Op::Poison, ty, 0))),
            count if count == ty.lanes() => Some(value),
            _ => {
                let defined = self.function.dag.constant(ty.condition(), defined);
                self.structure(Op::PoisonUnless, &[defined, value])
            }
        }
    }

    /// One node without flags, whose operands settle its type.
    pub(super) fn structure(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let types: SmallVec<[Type; 3]> = operands.iter().map(|&each| self.type_of(each)).collect();
        self.node(op, op.result_type(&types)?, Flags::empty(), operands)
    }
}
