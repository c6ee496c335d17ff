//! Pure computations as lists of nodes in which operands come before their users.

use std::ops::Index;

use rustc_hash::FxHashMap;

use super::float::is_nan;
use super::{Op, Type, evaluate, mask};

/// A node's position in its [`Dag`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

bitflags::bitflags! {
    /// What the source leaves undefined about a node. Most flags make a lane poison when their
    /// promise is broken, as they do in LLVM.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        /// The operator has only LLVM's domain. Poison comes of a shift by the width or more,
        /// `ctlz` or `cttz` of zero, `abs` of the least value, a float out of an integer's range,
        /// and a lane index past the end. Division by zero or with overflow is undefined
        /// behaviour.
        const PARTIAL = 1 << 6;
        const NO_NAN = 1 << 7;
        const NO_INF = 1 << 8;
        /// The sum of an unsigned address and a signed offset does not wrap.
        const NUSW = 1 << 9;
        /// An address and its sum with an offset are both null, or neither is.
        const IN_BOUNDS = 1 << 10;
        /// The source promises that this value is neither undef nor poison.
        const NOUNDEF = 1 << 11;
        /// Arithmetic that must quiet a signalling NaN, as `llvm.canonicalize` must.
        const QUIETS = 1 << 12;

        /// An `fma` that may round its product first, as `llvm.fmuladd` may.
        const UNFUSED = 1 << 13;
        /// `nsz`: the sign of a zero operand or result is insignificant.
        const NO_SIGNED_ZEROS = 1 << 14;
        /// `arcp`: a quotient may be a product by the reciprocal.
        const RECIPROCAL = 1 << 15;
        /// `contract`: a product and a sum may be fused.
        const CONTRACT = 1 << 16;
        /// `afn`: a root or a quotient may be approximated.
        const APPROXIMATE = 1 << 17;
        /// `reassoc`: arithmetic may be regrouped.
        const REASSOCIATE = 1 << 18;
        /// `!fpmath`: the result may be off by as many units in the last place as the payload says.
        const INEXACT = 1 << 19;
    }
}

impl Flags {
    /// What `fast` stands for.
    pub const FAST: Flags = Flags::NO_NAN
        .union(Flags::NO_INF)
        .union(Flags::NO_SIGNED_ZEROS)
        .union(Flags::RECIPROCAL)
        .union(Flags::CONTRACT)
        .union(Flags::APPROXIMATE)
        .union(Flags::REASSOCIATE);

    /// The flags that allow other results, and make no poison.
    pub const FREEDOMS: Flags = Flags::FAST
        .difference(Flags::NO_NAN.union(Flags::NO_INF))
        .union(Flags::UNFUSED)
        .union(Flags::INEXACT);
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    /// A constant's bits, an input's number, or the bound of an `INEXACT` operation.
    pub payload: u128,
    operands: [Value; 3],
}

impl Node {
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Node {
        let operands = std::array::from_fn(|i| operands.get(i).copied().unwrap_or_default());
        Node { op, ty, flags: Flags::empty(), payload: 0, operands }
    }

    pub fn leaf(op: Op, ty: Type, payload: u128) -> Node {
        Node { payload, ..Node::new(op, ty, &[]) }
    }

    pub fn with_flags(self, flags: Flags) -> Node {
        Node { flags, ..self }
    }

    pub fn operands(&self) -> &[Value] {
        &self.operands[..self.op.arity()]
    }

    pub fn map_operands(mut self, mut map: impl FnMut(Value) -> Value) -> Node {
        for operand in &mut self.operands[..self.op.arity()] {
            *operand = map(*operand);
        }
        self
    }
}

/// Nodes in an order in which they can be evaluated.
#[derive(Clone, Debug, Default)]
pub struct Dag {
    nodes: Vec<Node>,
    input_types: Vec<Type>,
    shared: FxHashMap<Node, Value>,
}

impl Dag {
    /// Appends a node even if an equal one exists. Readers use this, because two equal
    /// computations in different blocks cannot stand for each other.
    pub fn push(&mut self, node: Node) -> Value {
        debug_assert!(
            node.op.accepts(node.ty, &self.operand_types(node.operands())[..node.op.arity()]),
            "ill-typed {node:?} of {:?}",
            self.operand_types(node.operands()),
        );
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    /// The value of `node`, which is appended unless an equal one was added before.
    pub fn add(&mut self, node: Node) -> Value {
        if let Some(&value) = self.shared.get(&node) {
            return value;
        }
        let value = self.push(node);
        self.shared.insert(node, value);
        value
    }

    /// The value that [`Dag::add`] gave an equal node.
    pub fn find(&self, node: Node) -> Option<Value> {
        self.shared.get(&node).copied()
    }

    /// A new free variable.
    pub fn input(&mut self, ty: Type) -> Value {
        self.input_types.push(ty);
        self.push(Node::leaf(Op::Input, ty, self.input_types.len() as u128 - 1))
    }

    /// Adds flags to an input or to a node that was appended with [`Dag::push`].
    pub fn flag(&mut self, value: Value, flags: Flags) {
        self.nodes[value.index()].flags |= flags;
    }

    /// Puts `node`, which has the same type and only earlier operands, in the place of `value`.
    pub fn replace(&mut self, value: Value, node: Node) {
        debug_assert!(
            node.ty == self[value].ty && node.operands().iter().all(|&each| each < value)
        );
        self.shared.remove(&std::mem::replace(&mut self.nodes[value.index()], node));
    }

    /// Lets a node that was appended with [`Dag::push`] be off by `units` in the last place.
    pub fn allow_error(&mut self, value: Value, units: u16) {
        self.flag(value, Flags::INEXACT);
        self.nodes[value.index()].payload = units.into();
    }

    /// The constant with these bits.
    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.add(Node::leaf(Op::Const, ty, bits & mask(ty.size())))
    }

    /// The constant with `element` in every lane.
    pub fn splat(&mut self, ty: Type, element: u128) -> Value {
        self.constant(ty, ty.splat(element))
    }

    /// Adds an operation without flags, folded if its operands are constants. One that makes a NaN
    /// is not folded, because it may make any.
    pub fn typed(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let node = Node::new(op, ty, operands);
        let has_nan = |bits| (0..ty.lanes()).any(|lane| is_nan(ty.lane(bits, lane), ty.bits()));
        match self.folded(node).filter(|&bits| !(op.makes_float() && has_nan(bits))) {
            Some(bits) => self.constant(ty, bits),
            None => self.add(node),
        }
    }

    /// The bits of an operation on constants.
    pub fn folded(&self, node: Node) -> Option<u128> {
        let mut bits = [0; 3];
        for (slot, &operand) in bits.iter_mut().zip(node.operands()) {
            *slot = self.as_constant(operand).filter(|_| node.op != Op::PoisonUnless)?;
        }
        Some(evaluate(node.op, node.ty, self[node.operands[0]].ty, bits))
    }

    /// [`Dag::typed`], for an operator whose operands settle its type.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = op.result_type(&self.operand_types(operands)[..operands.len()]);
        self.typed(op, ty.expect("the operands settle the type"), operands)
    }

    pub fn not(&mut self, value: Value) -> Value {
        let ones = self.splat(self[value].ty, u128::MAX);
        self.op(Op::Xor, &[value, ones])
    }

    /// `value` with lanes of `bits` bits: truncated, unchanged, or widened by `extension`.
    pub fn resize(&mut self, value: Value, bits: u32, extension: Op) -> Value {
        let from = self[value].ty;
        if from.bits() == bits {
            return value;
        }
        let op = if bits < from.bits() { Op::Trunc } else { extension };
        self.typed(op, from.with_bits(bits).expect("the result fits"), &[value])
    }

    /// The bits of `value` as `ty`, which has the same size.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self[value].ty == ty { value } else { self.typed(Op::Bitcast, ty, &[value]) }
    }

    pub fn as_constant(&self, value: Value) -> Option<u128> {
        (self[value].op == Op::Const).then_some(self[value].payload)
    }

    /// The types of the free variables, by number.
    pub fn input_types(&self) -> &[Type] {
        &self.input_types
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node)> + ExactSizeIterator {
        self.nodes.iter().enumerate().map(|(index, node)| (Value(index as u32), node))
    }

    /// `yes` if the one-bit `condition` holds, and otherwise `no`, whatever their lanes.
    pub fn select_whole(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let ty = self[yes].ty;
        let lanes = match ty.is_vector() {
            true => self.typed(Op::Splat, ty.condition(), &[condition]),
            false => condition,
        };
        self.op(Op::Select, &[lanes, yes, no])
    }

    /// The nodes after the first `count`.
    pub fn since(&self, count: usize) -> impl Iterator<Item = (Value, &Node)> {
        (count as u32..).map(Value).zip(&self.nodes[count..])
    }

    /// For each node, whether one of `roots` depends on it.
    pub fn reachable(&self, roots: impl IntoIterator<Item = Value>) -> Vec<bool> {
        let mut live = vec![false; self.len()];
        roots.into_iter().for_each(|root| live[root.index()] = true);
        for (value, node) in self.iter().rev() {
            if live[value.index()] {
                node.operands().iter().for_each(|operand| live[operand.index()] = true);
            }
        }
        live
    }

    /// The bits of every node, with flags ignored.
    pub fn evaluate(&self, inputs: &[u128]) -> Vec<u128> {
        let mut bits = Vec::with_capacity(self.len());
        for node in &self.nodes {
            bits.push(match node.op {
                Op::Const | Op::Poison | Op::Undef => node.payload,
                Op::Input => inputs[node.payload as usize] & mask(node.ty.size()),
                op => {
                    let operands = node.operands.map(|operand| bits[operand.index()]);
                    evaluate(op, node.ty, self[node.operands[0]].ty, operands)
                }
            });
        }
        bits
    }

    fn operand_types(&self, operands: &[Value]) -> [Type; 3] {
        std::array::from_fn(|i| operands.get(i).map_or(Type::BOOL, |&operand| self[operand].ty))
    }
}

impl Index<Value> for Dag {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}
