//! Runs of bytes within values. They get nodes of their own only if they are not put back together.

use super::terms::TermBuilder;
use crate::ir::{Node, Op, Type, Value, lanes};

/// Some bytes of a value whose lanes are whole bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ByteRun {
    pub value: Value,
    pub start: u32,
    pub len: u32,
}

impl ByteRun {
    pub fn part(self, start: u32, len: u32) -> ByteRun {
        debug_assert!(start + len <= self.len);
        ByteRun { start: self.start + start, len, ..self }
    }
}

/// The `len` bytes from `start` of some consecutive runs.
pub fn window(runs: &[ByteRun], start: u32, len: u32) -> Vec<ByteRun> {
    let (mut found, mut at) = (Vec::<ByteRun>::new(), 0);
    for run in runs {
        let (from, to) = (start.max(at), (start + len).min(at + run.len));
        if from < to {
            let part = run.part(from - at, to - from);
            match found.last_mut() {
                Some(last) if (last.value, last.start + last.len) == (part.value, part.start) => {
                    last.len += part.len;
                }
                _ => found.push(part),
            }
        }
        at += run.len;
    }
    found
}

/// Vectors of bytes, largest first, that together have `size` of them.
pub fn byte_vectors(mut size: u32) -> impl Iterator<Item = Type> {
    std::iter::from_fn(move || {
        let lanes = 1 << size.min(Type::MAX_SIZE / 8).checked_ilog2()?;
        size -= lanes;
        Type::new(8, lanes)
    })
}

impl TermBuilder {
    pub fn bytes(&self, value: Value) -> ByteRun {
        ByteRun { value, start: 0, len: self.dag[value].ty.size() / 8 }
    }

    pub fn fresh_bytes(&mut self, len: u32) -> ByteRun {
        let value = self.dag.input(Type::int(8 * len));
        self.bytes(value)
    }

    /// The value that consecutive runs make up. A lane is poison if one of its bytes is.
    pub fn assemble(&mut self, runs: &[ByteRun], ty: Type) -> Value {
        let (size, width) = (ty.size() / 8, ty.bits() / 8);
        if let [only] = window(runs, 0, size)[..]
            && only == self.bytes(only.value)
        {
            return self.add(Node::new(Op::Bitcast, ty, &[only.value]));
        }
        let mut whole = self.dag.constant(ty, 0);
        for lane in 0..ty.lanes() {
            let parts = window(runs, lane * width, width).into_iter().map(|run| self.scalar(run));
            let parts: Vec<Value> = parts.collect();
            let (element, index) = (self.concatenate(&parts), self.lane_index(lane));
            whole = if ty.is_vector() {
                self.op(Op::Insert, &[whole, element, index])
            } else {
                element
            };
        }
        whole
    }

    /// The bytes as one integer.
    pub fn scalar(&mut self, ByteRun { value, start, len }: ByteRun) -> Value {
        let (node, ty) = (self.dag[value], Type::int(8 * len));
        let width = node.ty.bits() / 8;
        if node.ty == ty {
            value
        } else if node.op == Op::Undef {
            self.add(Node::leaf(Op::Undef, ty, 0))
        } else if node.ty.is_vector() {
            let parts = (start / width..(start + len).div_ceil(width)).map(|lane| {
                let index = self.lane_index(lane);
                let value = self.op(Op::Extract, &[value, index]);
                let (from, to) = (start.max(lane * width), (start + len).min((lane + 1) * width));
                self.scalar(ByteRun { value, start: from - lane * width, len: to - from })
            });
            let parts: Vec<Value> = parts.collect();
            self.concatenate(&parts)
        } else if start == len && 2 * len == width {
            self.op(Op::Hi, &[value])
        } else {
            let by = self.dag.constant(node.ty, (8 * start).into());
            let low = if start == 0 { value } else { self.op(Op::LShr, &[value, by]) };
            self.resize(low, ty.bits(), Op::ZExt)
        }
    }

    /// One integer from several, lowest first.
    fn concatenate(&mut self, parts: &[Value]) -> Value {
        let widths: Vec<u32> = parts.iter().map(|&part| self.dag[part].ty.bits()).collect();
        if widths.iter().all(|&width| width == widths[0]) {
            return lanes::join(&mut self.dag, parts);
        }
        let ty = Type::int(widths.iter().sum());
        let (mut whole, mut filled) = (self.resize(parts[0], ty.bits(), Op::ZExt), widths[0]);
        for (&part, width) in parts.iter().zip(widths).skip(1) {
            let (wide, by) =
                (self.resize(part, ty.bits(), Op::ZExt), self.dag.constant(ty, filled.into()));
            let placed = self.op(Op::Shl, &[wide, by]);
            (whole, filled) = (self.op(Op::Or, &[whole, placed]), filled + width);
        }
        whole
    }

    fn lane_index(&mut self, lane: u32) -> Value {
        self.dag.constant(Type::int(8), lane.into())
    }
}
