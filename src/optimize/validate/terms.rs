//! The DAG of a claim. Nodes are simplified as they are added, so that a value which has been
//! through a register or through memory is the very node that the source has.

use rustc_hash::FxHashSet;

use super::flow::choose;
use crate::ir::{Dag, Flags, Node, Op, Shape, Value, mask, poison};

bitflags::bitflags! {
    /// What a value is made from.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Taint: u8 {
        const UNDEF = 1;
        const FROZEN = 1 << 1;
        /// The sign or payload of a NaN that arithmetic makes.
        const NAN = 1 << 2;
        /// Arithmetic that may give one of several numbers.
        const FREE_FLOAT = 1 << 3;
        /// The stack pointer, used as a pointer.
        const STACK = 1 << 4;
        /// The address of a read-only object, likewise.
        const OBJECT = 1 << 5;
        /// A select between one of those pointers and another kind of value.
        const MIXED = 1 << 6;
        /// The address of a variable of the source's, used in any way.
        const LOCAL = 1 << 7;
    }
}

impl Taint {
    const POINTER: Taint = Taint::STACK.union(Taint::OBJECT).union(Taint::MIXED);
    /// With one of these, the two sides of a claim may read one node differently.
    pub const CHOICE: Taint = Taint::all().difference(Taint::POINTER);
}

#[derive(Default)]
pub struct TermBuilder {
    pub dag: Dag,
    /// These two are filled in as far as they have been asked for.
    taints: Vec<Taint>,
    defined: Vec<bool>,
    plain: Copies,
}

/// For some nodes of a DAG, the values that stand for them.
#[derive(Default)]
pub struct Copies(Vec<Option<Value>>);

impl Copies {
    pub fn bind(&mut self, value: Value, copy: Value) {
        self.0.resize(self.0.len().max(value.index() + 1), None);
        self.0[value.index()] = Some(copy);
    }

    pub fn of(&self, value: Value) -> Value {
        self.0[value.index()].expect("operands are copied first")
    }

    pub fn over_copies(&self, node: Node) -> Node {
        node.map_operands(|operand| self.of(operand))
    }

    /// The nodes that must still be copied for `root`, operands first.
    pub fn missing(&self, dag: &Dag, root: Value) -> Vec<Value> {
        let (mut pending, mut found) = (vec![root], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if self.0.get(value.index()).is_none_or(Option::is_none) && found.insert(value) {
                pending.extend(dag[value].operands());
            }
        }
        let mut found: Vec<Value> = found.into_iter().collect();
        found.sort_unstable();
        found
    }
}

impl TermBuilder {
    /// A value that means what `node` does, with the same poison.
    pub fn add(&mut self, mut node: Node) -> Value {
        if let &[a, b] = node.operands()
            && node.op.is_commutative()
            && (self.dag[b].op == Op::Const, b) < (self.dag[a].op == Op::Const, a)
        {
            node = node.map_operands(|operand| if operand == a { b } else { a });
        }
        match node.op {
            Op::Freeze if self.is_defined(node.operands()[0]) => node.operands()[0],
            Op::Freeze => self.dag.push(node),
            _ if !node.flags.is_empty() || node.operands().is_empty() => self.dag.add(node),
            op => {
                self.shortcut(node).unwrap_or_else(|| self.dag.typed(op, node.ty, node.operands()))
            }
        }
    }

    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let types: Vec<_> = operands.iter().map(|&each| self.dag[each].ty).collect();
        self.add(Node::new(op, op.result_type(&types).expect("it is settled"), operands))
    }

    /// `value` with lanes of `bits` bits: truncated, unchanged, or widened by `extension`.
    pub fn resize(&mut self, value: Value, bits: u32, extension: Op) -> Value {
        let from = self.dag[value].ty;
        if from.bits() == bits {
            return value;
        }
        let op = if bits < from.bits() { Op::Trunc } else { extension };
        self.add(Node::new(op, from.with_bits(bits).expect("the result fits"), &[value]))
    }

    /// `root` as a machine may compute it: without flags, poison or undef. What a `freeze` gives
    /// is left to the source.
    pub fn plain(&mut self, root: Value) -> Value {
        for value in self.plain.missing(&self.dag, root) {
            let node = self.plain.over_copies(self.dag[value]);
            let copy = match node.op {
                Op::Input | Op::Freeze => value,
                Op::Const | Op::Poison | Op::Undef => self.dag.constant(node.ty, node.payload),
                Op::PoisonUnless => node.operands()[1],
                op => self.add(Node::new(op, node.ty, node.operands())),
            };
            self.plain.bind(value, copy);
        }
        self.plain.of(root)
    }

    /// Whether it is never undef or poison.
    pub fn is_defined(&mut self, value: Value) -> bool {
        self.analyze();
        self.defined[value.index()]
    }

    pub fn taint(&mut self, value: Value) -> Taint {
        self.analyze();
        self.taints[value.index()]
    }

    /// Taints a value that nothing uses yet.
    pub fn set_taint(&mut self, value: Value, taint: Taint) {
        self.analyze();
        self.taints[value.index()] = taint;
    }

    fn analyze(&mut self) {
        for (_, node) in self.dag.since(self.taints.len()) {
            let mut taint = Taint::empty();
            for (position, operand) in node.operands().iter().enumerate() {
                let steers = match node.op {
                    Op::Shl | Op::LShr | Op::AShr | Op::Extract => position == 1,
                    op => op.shape() == Shape::Compare,
                };
                taint |= self.taints[operand.index()]
                    & if steers { Taint::CHOICE } else { Taint::all() };
            }
            if let (Op::Select, &[_, yes, no]) = (node.op, node.operands())
                && (self.taints[yes.index()] ^ self.taints[no.index()]).intersects(Taint::POINTER)
            {
                taint |= Taint::MIXED;
            }
            if node.op.reads_float() {
                taint.set(Taint::NAN, node.op.makes_float());
            }
            taint |= match node.op {
                Op::Undef => Taint::UNDEF,
                Op::Freeze => Taint::FROZEN,
                Op::MinNum | Op::MaxNum => Taint::FREE_FLOAT,
                _ if node.flags.intersects(Flags::FREEDOMS) => Taint::FREE_FLOAT,
                _ => Taint::empty(),
            };
            self.taints.push(taint);
            let is_defined = poison::is_noundef(&self.dag, node, &self.defined);
            self.defined.push(is_defined || node.op == Op::Input);
        }
    }

    /// A simpler value for a node without flags.
    fn shortcut(&mut self, node: Node) -> Option<Value> {
        let (ty, first) = (node.ty, node.operands()[0]);
        let (inner, last) = (self.dag[first], *node.operands().last()?);
        let (constant, is_defined) = (self.dag.as_constant(last), self.is_defined(first));
        let inner_op = inner.flags.is_empty().then_some(inner.op);
        Some(match (node.op, inner_op, inner.operands()) {
            (Op::Bitcast, ..) if inner.ty == ty => first,
            (Op::Bitcast, Some(Op::Bitcast), &[x]) if is_defined => self.dag.bitcast(x, ty),
            (Op::Trunc, Some(op @ (Op::Trunc | Op::ZExt | Op::SExt)), &[x])
            | (Op::ZExt | Op::SExt, Some(op @ Op::ZExt), &[x]) => self.resize(x, ty.bits(), op),
            _ if ty.is_vector() || inner.ty.is_vector() => return None,
            (Op::Hi, Some(Op::Concat), &[_, high]) if is_defined => high,
            (Op::Trunc, Some(Op::Concat), &[low, _])
                if is_defined && ty.bits() <= self.dag[low].ty.bits() =>
            {
                self.resize(low, ty.bits(), Op::ZExt)
            }
            // This is a narrow value in a register, with garbage above it.
            (Op::Trunc, Some(Op::Or), &[a, b]) if is_defined => {
                let is_above = |each: Value| match (self.dag[each].op, self.dag[each].operands()) {
                    (Op::And, &[_, kept]) => {
                        self.dag.as_constant(kept).is_some_and(|it| it & mask(ty.bits()) == 0)
                    }
                    _ => false,
                };
                let low = [(a, b), (b, a)].into_iter().find(|it| is_above(it.1))?.0;
                self.resize(low, ty.bits(), Op::ZExt)
            }
            (Op::Add, ..) if constant == Some(0) => first,
            (Op::Add, Some(Op::Add), &[x, earlier]) => {
                let sum = constant?.wrapping_add(self.dag.as_constant(earlier)?);
                let sum = self.dag.constant(ty, sum);
                self.op(Op::Add, &[x, sum])
            }
            (Op::Sub, ..) => {
                let negated = self.dag.constant(ty, constant?.wrapping_neg());
                self.op(Op::Add, &[first, negated])
            }
            (Op::Select, ..) if is_defined => {
                choose(&mut self.dag, first, node.operands()[1], last)
            }
            (Op::Ule, ..) if self.dag.as_constant(first) == Some(0) && self.is_defined(last) => {
                self.dag.constant(ty, 1)
            }
            _ => return None,
        })
    }
}
