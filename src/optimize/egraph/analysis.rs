//! egg's language and analysis: nodes of exact type, and what is known of each class.

use std::fmt;

use egg::{Analysis, DidMerge, EGraph, Id, Language};

use crate::ir::{Facts, Op, OpSet, TruthTable, Type, evaluate, print};

/// How often a class's ranges may narrow. Round a cycle they could do so one number at a time.
const MAX_NARROWINGS: u8 = 12;

/// egg's `Language`: an operator of one exact type, on up to three classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ENode {
    pub(crate) op: Op,
    pub(crate) ty: Type,
    operands: [Id; 3],
    /// A constant's bits, an input's number or a truth table.
    pub(crate) payload: u128,
}

impl ENode {
    pub(crate) fn new(op: Op, ty: Type, operands: &[Id]) -> ENode {
        let operands = std::array::from_fn(|i| operands.get(i).copied().unwrap_or_default());
        ENode { op, ty, operands, payload: 0 }
    }

    pub(crate) fn leaf(op: Op, ty: Type, payload: u128) -> ENode {
        ENode { payload, ..ENode::new(op, ty, &[]) }
    }

    pub(crate) fn bitop3(table: TruthTable, ty: Type, operands: [Id; 3]) -> ENode {
        ENode { op: Op::Bitop3, ty, operands, payload: table.0.into() }
    }

    pub(crate) fn table(&self) -> Option<TruthTable> {
        (self.op == Op::Bitop3).then_some(TruthTable(self.payload as u8))
    }

    /// Its operator as a rule writes it, such as `add` or `bitop3 0xe8`.
    pub(crate) fn operator(&self) -> String {
        let name = self.op.name();
        self.table().map_or_else(|| name.to_owned(), |table| format!("{name} {table}"))
    }

    /// The node with its first two operands exchanged, if that is another spelling of it.
    pub(crate) fn commuted(mut self) -> Option<ENode> {
        self.operands.swap(0, 1);
        (self.op.is_commutative() && self.operands[0] != self.operands[1]).then_some(self)
    }
}

impl fmt::Display for ENode {
    /// Without its operands, as egg wants it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.op {
            Op::Const => f.write_str(&print::constant(self.ty, self.payload)),
            Op::Input => write!(f, "input{}", self.payload),
            _ => f.write_str(&self.operator()),
        }
    }
}

impl Language for ENode {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        (self.op, self.ty, self.payload) == (other.op, other.ty, other.payload)
    }

    fn children(&self) -> &[Id] {
        &self.operands[..self.op.arity()]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands[..self.op.arity()]
    }
}

/// What is known of a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClassData {
    pub ty: Type,
    pub constant: Option<u128>,
    pub facts: Facts,
    /// Whether all threads of a wave see one value.
    pub is_uniform: bool,
    /// Whether the source makes it neither undef nor poison. That depends on flags which the
    /// e-graph has dropped, so it is set on import and never derived.
    pub is_noundef: bool,
    narrowings: u8,
}

impl ClassData {
    pub fn new(ty: Type, facts: Facts, is_uniform: bool) -> ClassData {
        let constant = facts.as_constant(ty);
        let is_uniform = is_uniform || constant.is_some();
        ClassData { ty, constant, facts, is_uniform, is_noundef: false, narrowings: 0 }
    }

    pub fn constant(ty: Type, bits: u128) -> ClassData {
        let known = ClassData::new(ty, Facts::constant(ty, bits), true);
        ClassData { constant: Some(bits), is_noundef: true, ..known }
    }

    /// What follows for the result of `op` from what is known of its operands.
    pub fn of(op: Op, ty: Type, operands: &[&ClassData]) -> ClassData {
        let at = |i: usize| operands[i.min(operands.len() - 1)];
        if let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(|i| at(i).constant) {
            return ClassData::constant(ty, evaluate(op, ty, at(0).ty, [a, b, c]));
        }
        let facts =
            Facts::of(op, ty, &[0, 1, 2].map(|i| (at(i).ty, at(i).facts))[..operands.len()]);
        ClassData::new(ty, facts, operands.iter().all(|operand| operand.is_uniform))
    }

    /// What is known when both are. Assumptions that cannot hold may make them contradict, and
    /// then either will do.
    pub fn meet(mut self, other: &ClassData) -> ClassData {
        debug_assert_eq!(self.ty, other.ty, "only values of one type are equal");
        if self.constant.is_none() && other.constant.is_some() {
            return *other;
        }
        if self.facts != other.facts && self.constant.is_none() {
            let facts = self.facts.meet(other.facts, self.ty);
            let has_new_bits = (facts.zeros, facts.ones) != (self.facts.zeros, self.facts.ones);
            if facts != self.facts && (has_new_bits || self.narrowings < MAX_NARROWINGS) {
                (self.facts, self.constant) = (facts, facts.as_constant(self.ty));
                self.narrowings = self.narrowings.saturating_add(1);
            }
        }
        self.is_uniform |= other.is_uniform || self.constant.is_some();
        self.is_noundef |= other.is_noundef;
        self
    }

    /// What is known, as labelled texts.
    pub fn described(&self) -> Vec<(&'static str, String)> {
        let ClassData { ty, facts, .. } = *self;
        let ((least, most), (lowest, highest)) =
            (facts.unsigned_bounds(ty), facts.signed_bounds(ty));
        let mut texts = vec![
            ("maybe-ones", format!("{:#x}", facts.maybe_ones(ty))),
            ("known-ones", format!("{:#x}", facts.known_ones(ty))),
            ("unsigned", format!("{least}..={most}")),
            ("signed", format!("{lowest}..={highest}")),
            ("uniform", self.is_uniform.to_string()),
            ("noundef", self.is_noundef.to_string()),
        ];
        texts.extend(self.constant.map(|bits| ("constant", format!("{bits:#x}"))));
        texts
    }

    fn says_more_than(&self, other: &ClassData) -> bool {
        ClassData { narrowings: other.narrowings, ..*self } != *other
    }
}

/// egg's `Analysis`: it keeps each class's type, constant, known bits and range.
#[derive(Clone, Debug, Default)]
pub struct Analyses {
    /// The classes found to be constant since the last rebuild, each with its constant's id.
    pub(super) folded: Vec<(Id, Id)>,
    /// The operators of all nodes.
    pub(super) ops: OpSet,
}

impl Analysis<ENode> for Analyses {
    type Data = ClassData;

    fn make(egraph: &mut EGraph<ENode, Self>, node: &ENode, _: Id) -> ClassData {
        egraph.analysis.ops |= node.op.bit();
        match node.children() {
            [] if node.op == Op::Const => ClassData::constant(node.ty, node.payload),
            [] => ClassData::new(node.ty, Facts::unknown(node.ty), false),
            // The class that it joins has the facts of the plain operators.
            children if node.op == Op::Bitop3 => {
                let is_uniform = children.iter().all(|&id| egraph[id].data.is_uniform);
                ClassData::new(node.ty, Facts::unknown(node.ty), is_uniform)
            }
            children => {
                let first = &egraph[children[0]].data;
                let rest = |i: usize| children.get(i).map_or(first, |&id| &egraph[id].data);
                ClassData::of(node.op, node.ty, &[first, rest(1), rest(2)][..children.len()])
            }
        }
    }

    fn merge(&mut self, into: &mut ClassData, other: ClassData) -> DidMerge {
        let both = into.meet(&other);
        let changed = DidMerge(both.says_more_than(into), both.says_more_than(&other));
        *into = both;
        changed
    }

    fn modify(egraph: &mut EGraph<ENode, Self>, id: Id) {
        let ClassData { ty, constant, .. } = egraph[id].data;
        if let Some(bits) = constant {
            let constant = egraph.add(ENode::leaf(Op::Const, ty, bits));
            if egraph.union(constant, id) {
                egraph.analysis.folded.push((id, constant));
            }
        }
    }
}
