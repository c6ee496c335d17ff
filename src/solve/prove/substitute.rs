//! Copies scalar nodes of an obligation with values in place of its inputs, and simplifies them.

use smallvec::SmallVec;

use super::choices::number_of;
use crate::ir::{Dag, Node, Op, Type, Value};

pub struct Substitution<'a> {
    source: &'a Dag,
    pub dag: Dag,
    copies: Vec<Option<Value>>,
}

impl<'a> Substitution<'a> {
    pub fn new(source: &'a Dag) -> Self {
        Substitution { source, dag: Dag::default(), copies: vec![None; source.len()] }
    }

    pub fn bind(&mut self, input: Value, value: Value) {
        self.copies[input.index()] = Some(value);
    }

    /// Copies `roots`, and what they depend on, in the source's order. `choose` is asked about an
    /// input that is not bound when its first user is reached, so it may use all earlier nodes.
    pub fn copy(
        &mut self,
        roots: impl IntoIterator<Item = Value> + Clone,
        mut choose: impl FnMut(&mut Self, Value) -> Value,
    ) {
        let source = self.source;
        let is_live = source.reachable(roots.clone());
        let mut bind = |this: &mut Self, value: Value| {
            if this.copies[value.index()].is_none() {
                this.copies[value.index()] = Some(choose(this, value));
            }
        };
        for (value, node) in source.iter().filter(|(value, _)| is_live[value.index()]) {
            if node.op != Op::Input && self.copies[value.index()].is_none() {
                node.operands().iter().for_each(|&operand| bind(self, operand));
                let copy = node.map_operands(|operand| self.get(operand));
                self.copies[value.index()] = Some(simplified(&mut self.dag, copy));
            }
        }
        roots.into_iter().for_each(|root| bind(self, root));
    }

    /// An operation on copies.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = self.dag[operands[0]].ty;
        simplified(&mut self.dag, Node::new(op, ty, operands))
    }

    pub fn implication(&mut self, premise: Value, conclusion: Value) -> Value {
        let fails = self.dag.not(premise);
        self.op(Op::Or, &[fails, conclusion])
    }

    /// The copy of a constant, a bound input or a node that has been copied.
    pub fn get(&mut self, value: Value) -> Value {
        match self.source[value] {
            node if node.op == Op::Const => self.dag.add(node),
            _ => self.copies[value.index()].expect("operands come first"),
        }
    }
}

fn simplified(dag: &mut Dag, node: Node) -> Value {
    let known = |index: usize| dag.as_constant(node.operands()[index]);
    match (node.op, node.operands()) {
        (Op::Const, _) => dag.add(node),
        (Op::Select, &[_, a, b]) if a == b || known(0) == Some(1) => a,
        (Op::Select, &[_, _, b]) if known(0) == Some(0) => b,
        (Op::And | Op::Or, &[a, b]) if node.ty == Type::BOOL => {
            let absorbing = u128::from(node.op == Op::Or);
            match (known(0), known(1)) {
                (Some(bit), _) => [b, a][usize::from(bit == absorbing)],
                (_, Some(bit)) => [a, b][usize::from(bit == absorbing)],
                _ => ordered(dag, node),
            }
        }
        (op, operands) if op.reads_float() => {
            let numbers: SmallVec<[_; 3]> = operands.iter().map(|&x| number(dag, x)).collect();
            ordered(dag, Node::new(op, node.ty, &numbers))
        }
        _ => ordered(dag, node),
    }
}

/// `float` without the choice of a NaN's bits, which arithmetic does not see.
fn number(dag: &mut Dag, float: Value) -> Value {
    let node = dag[float];
    match node.op {
        Op::FNeg | Op::FAbs => {
            let operand = number(dag, node.operands()[0]);
            dag.op(node.op, &[operand])
        }
        _ => number_of(dag, float).unwrap_or(float),
    }
}

/// Adds `node` without its flags, with canonical NaNs. Commutative operands are sorted, so that the
/// sides share more.
pub fn ordered(dag: &mut Dag, node: Node) -> Value {
    if let Some(bits) = dag.folded(node) {
        return dag.constant(node.ty, bits);
    }
    match *node.operands() {
        [a, b] if node.op.is_commutative() && b < a => dag.typed(node.op, node.ty, &[b, a]),
        _ => dag.typed(node.op, node.ty, node.operands()),
    }
}
