//! A claim restated without flags: poison and undefined behaviour become ordinary one-bit values.
//!
//! Testing, proving and the SMT-LIB export all start from here, so they agree on what is claimed.

use smallvec::SmallVec;

use super::{Claim, Pair};
use crate::ir::{Dag, Flags, Node, Op, Type, Value, fraction_bits, mask, poison};

/// Where all of `care` is true, each check holds.
pub struct Obligation {
    /// It has the claim's inputs, and no flags, poison or freezes.
    pub dag: Dag,
    /// The assumptions, then the absence of undefined behaviour.
    pub care: Vec<Value>,
    pub checks: Vec<Check>,
    /// Every condition that a flag makes, whether or not breaking it matters.
    pub promises: Vec<Value>,
    /// For each node of the claim that is used, its value here.
    pub values: Vec<Value>,
    /// For each node of the claim, its lanes that are not poison, unless all never are.
    pub defined: Vec<Option<Value>>,
}

/// In each lane that is `defined` and not `excused`, the two values are equal.
#[derive(Clone, Copy)]
pub struct Check {
    pub expected: Value,
    pub actual: Value,
    pub defined: Value,
    /// Both are NaNs, and any NaN will do.
    pub excused: Value,
}

impl Obligation {
    pub fn new(claim: &Claim) -> Obligation {
        let source = &claim.dag;
        let expected = || claim.pairs.iter().map(|pair| pair.expected);
        let others =
            claim.pairs.iter().map(|pair| pair.actual).chain(claim.assumptions.iter().copied());
        let (flagged, live) =
            (source.reachable(expected()), source.reachable(expected().chain(others)));
        let mut dag = Dag::default();
        let inputs: Vec<Value> = source.input_types().iter().map(|&ty| dag.input(ty)).collect();
        let (values, defined) = (vec![Value::default(); source.len()], vec![None; source.len()]);
        let mut this =
            Obligation { dag, care: vec![], checks: vec![], promises: vec![], values, defined };
        for (value, node) in source.iter().filter(|(value, _)| live[value.index()]) {
            let plain = node.map_operands(|operand| this.values[operand.index()]);
            this.values[value.index()] = match (node.op, plain.operands()) {
                (Op::Input, _) => inputs[node.payload as usize],
                (Op::Const, _) => this.dag.constant(node.ty, node.payload),
                (Op::Poison | Op::SelfXor, _) => this.dag.constant(node.ty, 0),
                (Op::Freeze, &[operand]) | (Op::PoisonUnless, &[_, operand]) => operand,
                (op, &[a, b]) if op.is_commutative() && b < a => {
                    this.dag.typed(op, node.ty, &[b, a])
                }
                (op, operands) => this.dag.typed(op, node.ty, operands),
            };
            if flagged[value.index()] {
                this.defined[value.index()] = this.definedness(node, plain);
            }
        }
        this.care.splice(0..0, claim.assumptions.iter().map(|each| this.values[each.index()]));
        let has_floats = claim.pairs.iter().any(|pair| pair.is_float);
        let computed = if has_floats { this.made_by_arithmetic(source, &flagged) } else { vec![] };
        let has_bfloat = has_floats && source.iter().any(|(_, node)| node.op == Op::ToBf16);
        for pair in &claim.pairs {
            let computed = pair.is_float.then(|| computed[pair.expected.index()]).flatten();
            let check = this.check(pair, computed, has_bfloat);
            this.checks.push(check);
        }
        this
    }

    fn check(&mut self, pair: &Pair, computed: Option<Value>, has_bfloat: bool) -> Check {
        let [expected, actual] = [pair.expected, pair.actual].map(|side| self.values[side.index()]);
        let ty = self.dag[expected].ty;
        assert_eq!(ty, self.dag[actual].ty, "the sides of a pair have one type");
        let fraction = match ty.bits() {
            // A bfloat NaN is a half NaN too, so this is the stricter test.
            16 if has_bfloat => Some(7),
            bits @ (16 | 32 | 64) => Some(fraction_bits(bits)),
            _ => None,
        };
        let excused = computed.zip(fraction).map(|(computed, fraction)| {
            let infinity = self.dag.splat(ty, mask(ty.bits() - 1) & !mask(fraction));
            [expected, actual].into_iter().fold(computed, |all, side| {
                let size = self.dag.op(Op::FAbs, &[side]);
                let is_nan = self.dag.op(Op::Ult, &[infinity, size]);
                self.dag.op(Op::And, &[all, is_nan])
            })
        });
        let defined = self.or_all(self.defined[pair.expected.index()], ty, true);
        Check { expected, actual, defined, excused: self.or_all(excused, ty, false) }
    }

    /// The lanes of `node` that are not poison. `plain` is the node with its operands mapped here.
    fn definedness(&mut self, node: &Node, plain: Node) -> Option<Value> {
        let masks: SmallVec<[_; 3]> =
            node.operands().iter().map(|each| self.defined[each.index()]).collect();
        let mut defined = match node.op {
            Op::Poison => Some(self.dag.constant(node.ty.condition(), 0)),
            Op::Freeze => None,
            _ if masks.iter().all(Option::is_none) => None,
            _ => self.inherited(plain, &masks),
        };
        let mut poisoning = plain;
        if poison::can_trap(node) {
            let traps = poison::conditions(&mut self.dag, plain.with_flags(Flags::PARTIAL));
            self.care.extend(traps.into_iter().chain(masks[1]));
            poisoning.flags.remove(Flags::PARTIAL);
        }
        for condition in poison::conditions(&mut self.dag, poisoning) {
            self.promises.push(condition);
            let condition = self.spread(condition, node.ty);
            defined = self.both(defined, Some(condition));
        }
        if node.flags.contains(Flags::NOUNDEF) {
            self.care.extend(defined.take());
        }
        defined
    }

    /// The lanes of `node` that catch no poison from its operands, whose own lanes are `masks`.
    fn inherited(&mut self, node: Node, masks: &[Option<Value>]) -> Option<Value> {
        let (ty, operands) = (node.ty, node.operands());
        let from = self.dag[operands[0]].ty;
        match node.op {
            Op::Select if masks[1] == masks[2] => self.both(masks[0], masks[1]),
            Op::Select => {
                let [yes, no] = [masks[1], masks[2]].map(|arm| self.or_all(arm, ty, true));
                let chosen = self.dag.op(Op::Select, &[operands[0], yes, no]);
                self.both(masks[0], Some(chosen))
            }
            op if op.is_lanewise() || is_scalar_halving(node, from) => {
                masks.iter().fold(None, |all, &mask| self.both(all, mask))
            }
            Op::Bitcast => {
                let bits = self.dag.resize(masks[0]?, from.bits(), Op::SExt);
                let (regrouped, whole) =
                    (self.dag.bitcast(bits, ty), self.dag.splat(ty, u128::MAX));
                Some(self.dag.op(Op::Eq, &[regrouped, whole]))
            }
            op if op.reduces_with().is_some() => Some(self.dag.op(Op::ReduceUMin, &[masks[0]?])),
            _ => {
                // A lane picked from past the end is zero, so it is the poison that must be moved.
                let mut poisoned: SmallVec<[_; 3]> =
                    masks.iter().map(|mask| mask.map(|mask| self.dag.not(mask))).collect();
                let index = if has_index(node.op) {
                    poisoned.pop().and(masks[masks.len() - 1])
                } else {
                    None
                };
                let moved = self.moved(node, &poisoned);
                let (defined, index) =
                    (self.dag.not(moved), index.map(|index| self.spread(index, ty)));
                self.both(Some(defined), index)
            }
        }
    }

    /// For each node, the lanes that are a result of float arithmetic, give or take its sign.
    fn made_by_arithmetic(&mut self, source: &Dag, live: &[bool]) -> Vec<Option<Value>> {
        let mut made: Vec<Option<Value>> = vec![None; source.len()];
        for (value, node) in source.iter().filter(|(value, _)| live[value.index()]) {
            let plain = node.map_operands(|operand| self.values[operand.index()]);
            let masks: SmallVec<[_; 3]> =
                node.operands().iter().map(|each| made[each.index()]).collect();
            made[value.index()] = match node.op {
                op if op.makes_float() => Some(self.or_all(None, node.ty, true)),
                _ if masks.iter().all(Option::is_none) => None,
                Op::FNeg | Op::FAbs | Op::CopySign | Op::Freeze => masks[0],
                Op::PoisonUnless => masks[1],
                Op::Select => {
                    let [yes, no] =
                        [masks[1], masks[2]].map(|arm| self.or_all(arm, node.ty, false));
                    Some(self.dag.op(Op::Select, &[plain.operands()[0], yes, no]))
                }
                op if moves_lanes(*node, source[node.operands()[0]].ty) => {
                    Some(self.moved(plain, &masks[..masks.len() - usize::from(has_index(op))]))
                }
                _ => None,
            };
        }
        made
    }

    /// Moves one-bit `marks` of the operands' lanes as `node` moves the lanes themselves.
    fn moved(&mut self, node: Node, marks: &[Option<Value>]) -> Value {
        let mut operands: SmallVec<[Value; 3]> = node.operands().into();
        for (operand, &mark) in operands.iter_mut().zip(marks) {
            *operand = self.or_all(mark, self.dag[*operand].ty, false);
        }
        self.dag.typed(node.op, node.ty.condition(), &operands)
    }

    fn spread(&mut self, condition: Value, ty: Type) -> Value {
        if self.dag[condition].ty == ty.condition() {
            condition
        } else {
            self.dag.typed(Op::Splat, ty.condition(), &[condition])
        }
    }

    fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.dag.op(Op::And, &[a, b])),
            _ => a.or(b),
        }
    }

    fn or_all(&mut self, mask: Option<Value>, ty: Type, truth: bool) -> Value {
        mask.unwrap_or_else(|| self.dag.splat(ty.condition(), truth.into()))
    }
}

/// Whether each lane of `node`, whose first operand has type `from`, is a whole lane of an operand.
pub fn moves_lanes(node: Node, from: Type) -> bool {
    match node.op {
        Op::Concat | Op::Hi | Op::Lo => from.is_vector(),
        op => op == Op::Splat || has_index(op),
    }
}

/// Whether the last operand says which lanes to move.
pub fn has_index(op: Op) -> bool {
    matches!(op, Op::Extract | Op::Insert | Op::Shuffle)
}

fn is_scalar_halving(node: Node, from: Type) -> bool {
    matches!(node.op, Op::Concat | Op::Hi) && !from.is_vector()
}
