//! Terms in order of size, grouped by their values on test vectors.
//!
//! Only the first term of a group is an operand of larger terms. So a term is one [`Node`], whose
//! operands are in a DAG of such firsts.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ir::{Dag, Node, Op, Shape, Type, Value, evaluate, mask, print};

const TEST_VECTORS: usize = 96;
const VARIABLE_NAMES: [&str; 3] = ["?x", "?y", "?z"];

/// What terms are made of. Each has the type `ty`, or is a condition on values of that type.
pub struct Grammar {
    pub ty: Type,
    pub operators: Vec<Op>,
    pub constants: Vec<i128>,
    /// At most three.
    pub variables: usize,
}

/// Whether `op` can be among a grammar's operators. The extensions make numbers of conditions.
pub fn is_enumerable(op: Op) -> bool {
    let is_lane_by_lane = matches!(op.shape(), Shape::Same | Shape::Compare | Shape::Select);
    is_lane_by_lane && !op.is_marker() && !op.is_fused() && !op.is_float()
        || matches!(op, Op::ZExt | Op::SExt)
}

/// The terms of one size.
#[derive(Default)]
pub struct Layer {
    /// Those that are the first of their groups.
    pub new: Vec<Node>,
    /// The others, each with the first of its group.
    pub equal: Vec<(Node, Node)>,
}

/// One lane of a term on each test vector.
type LaneValues = [u64; TEST_VECTORS];

pub struct TermPool<'a> {
    grammar: &'a Grammar,
    dag: Dag,
    /// For each value of the DAG.
    lanes: Vec<LaneValues>,
    by_size: Vec<Vec<Value>>,
    /// By a hash of the type and the lanes.
    firsts: FxHashMap<u64, Node>,
}

impl<'a> TermPool<'a> {
    pub fn new(grammar: &'a Grammar) -> Self {
        let (dag, lanes, firsts) = Default::default();
        let mut terms = TermPool { grammar, dag, lanes, by_size: vec![Vec::new()], firsts };
        let (ty, mut rng) = (grammar.ty, Rng::with_seed(0));
        for _ in 0..grammar.variables {
            let variable = terms.dag.input(ty);
            terms.add_leaf(variable, std::array::from_fn(|_| draw(grammar, &mut rng)));
        }
        for &constant in &grammar.constants {
            let (known, lane) = (terms.dag.len(), constant as u128 & mask(ty.bits()));
            let value = terms.dag.splat(ty, lane);
            if value.index() == known {
                terms.add_leaf(value, [lane as u64; TEST_VECTORS]);
            }
        }
        terms
    }

    fn add_leaf(&mut self, value: Value, lanes: LaneValues) {
        let node = self.dag[value];
        self.firsts.insert(FxBuildHasher.hash_one((node.ty, lanes)), node);
        self.lanes.push(lanes);
        self.by_size[0].push(value);
    }

    /// The terms with one more operation than the last. They are kept if larger ones are to follow.
    pub fn grow(&mut self, keeps: bool) -> Layer {
        let (size, mut layer, mut kept) = (self.by_size.len(), Layer::default(), Vec::new());
        for &op in &self.grammar.operators {
            for term in self.applications(op, size - 1) {
                let lanes = self.run(term);
                // A constant is no operand, unless the grammar has it.
                if lanes.iter().all(|&lane| lane == lanes[0]) {
                    let constant = Node::leaf(Op::Const, term.ty, term.ty.splat(lanes[0].into()));
                    layer.equal.push((term, constant));
                    continue;
                }
                match self.firsts.entry(FxBuildHasher.hash_one((term.ty, lanes))) {
                    Entry::Occupied(first) => layer.equal.push((term, *first.get())),
                    Entry::Vacant(group) => {
                        layer.new.push(*group.insert(term));
                        if keeps {
                            kept.push(self.dag.push(term));
                            self.lanes.push(lanes);
                        }
                    }
                }
            }
        }
        self.by_size.push(kept);
        layer
    }

    /// The terms with `op` at the top and `size` operations below it.
    fn applications(&self, op: Op, size: usize) -> Vec<Node> {
        let (ty, bit) = (self.grammar.ty, self.grammar.ty.condition());
        let signatures = match (op.shape(), op) {
            (Shape::Compare, _) => vec![(bit, [ty; 3])],
            (Shape::Select, _) => vec![(ty, [bit, ty, ty])],
            (Shape::Convert, _) => vec![(ty, [bit; 3])],
            (_, Op::And | Op::Or | Op::Xor) => vec![(ty, [ty; 3]), (bit, [bit; 3])],
            _ => vec![(ty, [ty; 3])],
        };
        let mut terms = Vec::new();
        for (result, types) in signatures {
            self.each_tuple(&types[..op.arity()], size, &mut Vec::new(), &mut |operands| {
                terms.extend(
                    self.is_sensible(op, operands).then(|| Node::new(op, result, operands)),
                );
            });
        }
        terms
    }

    /// Visits each way to follow `chosen` with operands of these types and this total size.
    fn each_tuple(
        &self,
        types: &[Type],
        size: usize,
        chosen: &mut Vec<Value>,
        visit: &mut dyn FnMut(&[Value]),
    ) {
        let Some((&ty, rest)) = types.split_first() else { return visit(chosen) };
        for own in if rest.is_empty() { size..=size } else { 0..=size } {
            for &operand in self.by_size[own].iter().filter(|&&it| self.dag[it].ty == ty) {
                chosen.push(operand);
                self.each_tuple(rest, size - own, chosen, visit);
                chosen.pop();
            }
        }
    }

    /// Leaves out mirror images, operations on constants alone, and shifts that LLVM would not
    /// define for every input.
    fn is_sensible(&self, op: Op, operands: &[Value]) -> bool {
        let constant = |value| self.dag.as_constant(value);
        let ty = self.grammar.ty;
        let is_short = |bits| ty.lane(bits, 0) < ty.bits().into();
        !operands.iter().all(|&it| constant(it).is_some())
            && (!op.is_commutative() || operands[0] <= operands[1])
            && (!matches!(op, Op::Shl | Op::LShr | Op::AShr)
                || constant(operands[1]).is_some_and(is_short))
    }

    fn run(&self, term: Node) -> LaneValues {
        let operands = term.operands();
        let source = self.dag[operands[0]].ty.element();
        let lanes = [0, 1, 2].map(|at| &self.lanes[operands[at.min(operands.len() - 1)].index()]);
        let result = term.ty.element();
        std::array::from_fn(|at| {
            evaluate(term.op, result, source, lanes.map(|it| it[at].into())) as u64
        })
    }

    pub fn variable_types(&self) -> &[Type] {
        self.dag.input_types()
    }

    /// Whether the variables of `term` are the first ones. Any other is such a term renamed.
    pub fn is_canonical(&self, term: Node) -> bool {
        (self.variables(term) + 1).is_power_of_two()
    }

    fn variables(&self, term: Node) -> u32 {
        let own = if term.op == Op::Input { 1 << term.payload } else { 0 };
        term.operands().iter().fold(own, |all, &it| all | self.variables(self.dag[it]))
    }

    /// Whether some part of `term` is `pattern` with terms in the places of its variables.
    pub fn contains(&self, term: Node, pattern: Node) -> bool {
        self.matches(term, pattern, &mut [None; 3])
            || term.operands().iter().any(|&it| self.contains(self.dag[it], pattern))
    }

    fn matches(&self, term: Node, pattern: Node, bound: &mut [Option<Node>; 3]) -> bool {
        if pattern.op == Op::Input {
            return term.ty == pattern.ty
                && *bound[pattern.payload as usize].get_or_insert(term) == term;
        }
        if (term.op, term.ty, term.payload) != (pattern.op, pattern.ty, pattern.payload) {
            return false;
        }
        let orders = [[0, 1, 2], [1, 0, 2]];
        orders[..1 + usize::from(term.op.is_commutative())].iter().any(|order| {
            let mut more = *bound;
            let is_match = order.iter().zip(pattern.operands()).all(|(&at, &part)| {
                self.matches(self.dag[term.operands()[at]], self.dag[part], &mut more)
            });
            *bound = if is_match { more } else { *bound };
            is_match
        })
    }

    /// Adds `term` to another DAG, in which the variables are `inputs`.
    pub fn copy(&self, term: Node, dag: &mut Dag, inputs: &[Value]) -> Value {
        if term.op == Op::Input {
            return inputs[term.payload as usize];
        }
        let node = term.map_operands(|it| self.copy(self.dag[it], dag, inputs));
        dag.add(node)
    }

    pub fn text(&self, term: Node) -> String {
        self.written(term, &|it| print::constant(it.ty, it.payload))
    }

    /// The same text for terms that differ only in their constants.
    pub fn shape(&self, term: Node) -> String {
        self.written(term, &|_| "#".to_owned())
    }

    fn written(&self, term: Node, constant: &dyn Fn(Node) -> String) -> String {
        match term.op {
            Op::Input => VARIABLE_NAMES[term.payload as usize].to_owned(),
            Op::Const => constant(term),
            op => {
                let mut operands: Vec<Node> =
                    term.operands().iter().map(|&it| self.dag[it]).collect();
                if op.is_commutative() && operands[0].op == Op::Const {
                    operands.swap(0, 1);
                }
                print::operation(op, term.ty, operands.iter().map(|&it| self.written(it, constant)))
            }
        }
    }
}

/// A lane that is often near an end of a range or near one of the constants, where terms differ.
fn draw(grammar: &Grammar, rng: &mut Rng) -> u64 {
    let bits = grammar.ty.bits();
    let near = match rng.u32(..5) {
        0 => 0,
        1 => 1 << (bits - 1),
        2 => rng.choice(&grammar.constants).copied().unwrap_or_default(),
        3 => rng.i128(..) >> rng.u32(128 - bits..128),
        _ => rng.i128(..),
    };
    (near.wrapping_add(rng.i128(-1..=1)) as u128 & mask(bits)) as u64
}
