//! Addresses as a base and a constant offset. A base is a sum of multiples of other values, in one
//! order, so the ways in which the two sides group and scale a sum make no difference.

use std::collections::BTreeMap;

use super::terms::TermBuilder;
use crate::ir::{Op, Type, Value};

pub const POINTER: Type = Type::int(64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    /// It has no flags.
    pub base: Value,
    pub offset: i64,
}

impl Address {
    pub fn plus(self, bytes: impl Into<i64>) -> Address {
        Address { offset: self.offset.wrapping_add(bytes.into()), ..self }
    }

    /// How far it is past `other`, if they have one base.
    pub fn past(self, other: Address) -> Option<i64> {
        (self.base == other.base).then_some(self.offset.wrapping_sub(other.offset))
    }

    /// Its place among the `size` bytes at `start`, if its base and offset put it there.
    pub fn position_in(self, start: Address, size: impl Into<u64>) -> Option<u64> {
        self.past(start).map(|distance| distance as u64).filter(|&it| it < size.into())
    }
}

impl TermBuilder {
    /// The address zero, from which offsets within an object count.
    pub fn origin(&mut self) -> Address {
        Address { base: self.dag.constant(POINTER, 0), offset: 0 }
    }

    /// Whether the bytes at two addresses, of these sizes, share one.
    pub fn meet(&mut self, (a, size): (Address, u32), (b, other): (Address, u32)) -> Value {
        self.is_within(a.plus(size - 1), b, (size + other - 1).into())
    }

    pub fn address(&mut self, value: Value) -> Address {
        let plain = self.plain(value);
        self.sum([(plain, 1)])
    }

    pub fn address_value(&mut self, Address { base, offset }: Address) -> Value {
        let offset = self.dag.constant(POINTER, offset as u128);
        self.op(Op::Add, &[base, offset])
    }

    /// `address` less `origin`.
    pub fn relative(&mut self, address: Address, origin: Value) -> Address {
        self.sum([(address.base, 1), (origin, u64::MAX)]).plus(address.offset)
    }

    /// Whether the two are the same.
    pub fn coincide(&mut self, a: Address, b: Address) -> Value {
        let [a, b] = if a.base < b.base { [b, a] } else { [a, b] };
        let distance = self.relative(a, b.base);
        let gap = self.dag.constant(POINTER, b.offset.wrapping_sub(distance.offset) as u128);
        self.op(Op::Eq, &[distance.base, gap])
    }

    /// Whether `address` is among the `size` bytes at `start`.
    pub fn is_within(&mut self, address: Address, start: Address, size: u64) -> Value {
        if address.base == start.base {
            return self
                .dag
                .constant(Type::BOOL, address.position_in(start, size).is_some().into());
        }
        let distance = self.relative(address, start.base).plus(start.offset.wrapping_neg());
        let (distance, size) =
            (self.address_value(distance), self.dag.constant(POINTER, size.into()));
        self.op(Op::Ult, &[distance, size])
    }

    /// The sum of some multiples of values without flags.
    fn sum(&mut self, terms: impl IntoIterator<Item = (Value, u64)>) -> Address {
        let (mut pending, mut atoms, mut offset) = (BTreeMap::new(), Vec::new(), 0u64);
        let add = |pending: &mut BTreeMap<Value, u64>, value, factor: u64| {
            let total = pending.entry(value).or_default();
            *total = total.wrapping_add(factor);
        };
        terms.into_iter().for_each(|(value, factor)| add(&mut pending, value, factor));
        // All the users of a value come after it, so its factor is complete when it is taken.
        while let Some((value, factor)) = pending.pop_last() {
            let node = self.dag[value];
            let constant = node.operands().last().and_then(|&it| self.dag.as_constant(it));
            match (node.op, node.operands(), constant) {
                _ if factor == 0 => {}
                (Op::Const, ..) => {
                    offset = offset.wrapping_add(factor.wrapping_mul(node.payload as u64))
                }
                (Op::Add | Op::Sub, &[a, b], _) => {
                    add(&mut pending, a, factor);
                    add(
                        &mut pending,
                        b,
                        if node.op == Op::Add { factor } else { factor.wrapping_neg() },
                    );
                }
                (Op::Mul, &[a, _], Some(by)) => {
                    add(&mut pending, a, factor.wrapping_mul(by as u64))
                }
                (Op::Shl, &[a, _], Some(by @ ..64)) => add(&mut pending, a, factor << by),
                _ => atoms.push((value, factor)),
            }
        }
        let mut base = self.dag.constant(POINTER, 0);
        for (atom, factor) in atoms.into_iter().rev() {
            let size = (factor as i64).unsigned_abs();
            let scale = self.dag.constant(POINTER, size.into());
            let term = if size == 1 { atom } else { self.op(Op::Mul, &[atom, scale]) };
            base = self.op(if size == factor { Op::Add } else { Op::Sub }, &[base, term]);
        }
        Address { base, offset: offset as i64 }
    }
}
