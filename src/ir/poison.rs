//! What flags mean: when a node makes poison, which values cannot be poison, and which promises
//! may be taken as true of a whole computation.

use smallvec::SmallVec;

use super::{Dag, Flags, Node, Op, Type, Value, evaluate, mask, signed};

/// The flags that are promises about values.
const PROMISES: Flags =
    Flags::all().difference(Flags::FREEDOMS.union(Flags::QUIETS).union(Flags::NOUNDEF));

/// One-bit expressions that all hold in a lane exactly when `node` itself makes neither poison
/// nor undefined behaviour there. A scalar condition of a vector node speaks for all its lanes.
/// Conditions that always hold are left out, and the `Poison` leaf has none.
pub fn conditions(dag: &mut Dag, node: Node) -> SmallVec<[Value; 4]> {
    let mut conditions = Conditions { dag, node, found: SmallVec::new() };
    if node.op == Op::PoisonUnless {
        conditions.require(node.operands()[0]);
    }
    if node.op.arity() > 0 {
        (node.flags & PROMISES).iter().for_each(|flag| conditions.keep(flag));
    }
    conditions.found
}

/// Whether breaking the node's `PARTIAL` promise is undefined behaviour rather than poison. So is
/// a poison second operand.
pub fn can_trap(node: &Node) -> bool {
    node.flags.contains(Flags::PARTIAL)
        && matches!(node.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
}

/// True in each lane, or poison where `value` is.
pub fn true_unless_poison(dag: &mut Dag, value: Value) -> Value {
    let zero = dag.splat(dag[value].ty, 0);
    dag.op(Op::Ule, &[zero, value])
}

/// Whether `node` is a signed division whose divisor may be -1.
pub fn can_overflow(dag: &Dag, node: &Node) -> bool {
    let has_minus_one =
        |bits| (0..node.ty.lanes()).any(|lane| node.ty.lane(bits, lane) == mask(node.ty.bits()));
    matches!(node.op, Op::SDiv | Op::SRem)
        && dag.as_constant(node.operands()[1]).is_none_or(has_minus_one)
}

/// For each node, whether it is never undef or poison.
pub fn noundef(dag: &Dag) -> Vec<bool> {
    let mut defined: Vec<bool> = Vec::with_capacity(dag.len());
    for (_, node) in dag.iter() {
        defined.push(is_noundef(dag, node, &defined));
    }
    defined
}

/// The same for one node, given the answers for those before it.
pub fn is_noundef(dag: &Dag, node: &Node, defined: &[bool]) -> bool {
    let by_nature = match node.op {
        Op::Const | Op::Freeze => true,
        Op::Input | Op::Poison | Op::Undef | Op::PoisonUnless => false,
        _ => !can_make_poison(dag, node) && node.operands().iter().all(|it| defined[it.index()]),
    };
    by_nature || node.flags.contains(Flags::NOUNDEF)
}

/// For each node, whether its [`conditions`] may be assumed in all lanes, because breaking one
/// poisons every lane of every root or is undefined behaviour.
pub fn assumed(dag: &Dag, roots: &[Value]) -> Vec<bool> {
    reaching(dag, roots, false)
}

/// The same, if a vector that is poison in one lane were so in all. Code that relies on this is
/// right only if it keeps its lanes apart.
pub fn assumed_by_lanes(dag: &Dag, roots: &[Value]) -> Vec<bool> {
    reaching(dag, roots, true)
}

fn reaching(dag: &Dag, roots: &[Value], by_lanes: bool) -> Vec<bool> {
    let live = dag.reachable(roots.iter().copied());
    let mut assumed = live.clone();
    for roots in roots.chunks(u64::BITS as usize) {
        let every_root = mask(roots.len() as u32) as u64;
        let mut reach = vec![Reach::default(); dag.len()];
        for (bit, root) in roots.iter().enumerate() {
            reach[root.index()].from_all_lanes |= 1 << bit;
        }
        for (value, node) in dag.iter().rev().filter(|(value, _)| live[value.index()]) {
            let mut here = reach[value.index()];
            if node.flags.contains(Flags::NOUNDEF) {
                here.from_any_lane = every_root;
            }
            here.from_all_lanes |= here.from_any_lane;
            if by_lanes || !node.ty.is_vector() {
                here.from_any_lane = here.from_all_lanes;
            }
            let only_traps = can_trap(node) && node.flags & PROMISES == Flags::PARTIAL;
            assumed[value.index()] &= only_traps || here.from_any_lane == every_root;
            for (position, operand) in node.operands().iter().enumerate() {
                let passed = here.through(dag, node, position);
                reach[operand.index()].from_any_lane |= passed.from_any_lane;
                reach[operand.index()].from_all_lanes |= passed.from_all_lanes;
            }
            if can_trap(node) {
                reach[node.operands()[1].index()].from_any_lane = every_root;
            }
        }
    }
    assumed
}

/// The sets of roots that become wholly poison when one lane of a value is, and when all are.
#[derive(Clone, Copy, Default)]
struct Reach {
    from_any_lane: u64,
    from_all_lanes: u64,
}

impl Reach {
    /// The reach that the operand at `position` has by way of `node`, whose reach this is.
    fn through(self, dag: &Dag, node: &Node, position: usize) -> Reach {
        match (node.op, position) {
            (Op::Freeze | Op::Shuffle, _) | (Op::Select, 1..) | (Op::Insert, ..2) => {
                Reach::default()
            }
            (Op::Extract, 0) if !stays_in_domain(dag, node) => Reach::default(),
            (Op::Extract | Op::Lo | Op::Hi, _) => Reach { from_any_lane: 0, ..self },
            (Op::Concat, _) => Reach { from_all_lanes: 0, ..self },
            _ => self,
        }
    }
}

fn can_make_poison(dag: &Dag, node: &Node) -> bool {
    match node.flags & PROMISES {
        Flags::PARTIAL => !can_trap(node) && !stays_in_domain(dag, node),
        promises => !promises.is_empty(),
    }
}

/// The operand that is a shift amount or a lane index, and the number of values it may take.
fn bounded_operand(dag: &Dag, node: &Node) -> Option<(Value, u32)> {
    let lanes = dag[*node.operands().first()?].ty.lanes();
    let bound = match node.op {
        Op::Shl | Op::LShr | Op::AShr => node.ty.bits(),
        Op::Extract | Op::Insert => lanes,
        Op::Shuffle => 2 * lanes,
        _ => return None,
    };
    Some((*node.operands().last()?, bound))
}

fn stays_in_domain(dag: &Dag, node: &Node) -> bool {
    bounded_operand(dag, node).is_some_and(|(operand, bound)| {
        let ty = dag[operand].ty;
        let within = |bits| (0..ty.lanes()).all(|lane| ty.lane(bits, lane) < bound.into());
        dag.as_constant(operand).is_some_and(within)
    })
}

struct Conditions<'a> {
    dag: &'a mut Dag,
    node: Node,
    found: SmallVec<[Value; 4]>,
}

impl Conditions<'_> {
    /// Adds the conditions under which the promise `flag` is kept.
    fn keep(&mut self, flag: Flags) {
        let Node { op, ty, .. } = self.node;
        let (a, b) = (self.node.operands()[0], self.node.operands()[op.arity() - 1]);
        let from = self.dag[a].ty;
        let constant = self.dag.as_constant(b).and_then(|bits| from.splatted(bits));
        let amount = constant.filter(|&by| by < from.bits().into()).map(|by| by as u32);
        let zero = self.dag.splat(from, 0);
        match (flag, op, amount) {
            (Flags::NUW, Op::Add, _) => self.forbid(Op::UAddO, a, b),
            (Flags::NSW, Op::Add, _) => self.forbid(Op::SAddO, a, b),
            (Flags::NUSW, Op::Add, _) => {
                let carries = self.dag.op(Op::UAddO, &[a, b]);
                let goes_down = self.dag.op(Op::Slt, &[b, zero]);
                self.compare(Op::Eq, carries, goes_down);
            }
            (Flags::IN_BOUNDS, Op::Add, _) => {
                let sum = self.dag.op(Op::Add, &[a, b]);
                let [before, after] = [a, sum].map(|each| self.dag.op(Op::Eq, &[each, zero]));
                self.compare(Op::Eq, before, after);
            }
            (Flags::NUW, Op::Sub, _) => self.compare(Op::Ule, b, a),
            (Flags::NSW, Op::Sub, _) => self.forbid(Op::SSubO, a, b),
            (Flags::NUW, Op::Mul, _) => self.forbid(Op::UMulO, a, b),
            (Flags::NSW, Op::Mul, _) => self.forbid(Op::SMulO, a, b),
            (Flags::NUW | Flags::NSW, Op::Trunc, _) => self.fits(flag, a, ty.bits()),
            (Flags::NUW | Flags::NSW, Op::Shl, Some(by)) => self.fits(flag, a, ty.bits() - by),
            (Flags::NUW, Op::Shl, None) => self.undone_by(Op::LShr),
            (Flags::NSW, Op::Shl, None) => self.undone_by(Op::AShr),
            (Flags::EXACT, Op::LShr | Op::AShr, Some(by)) => {
                let lost = self.dag.splat(ty, mask(by));
                self.vanishes(Op::And, a, lost);
            }
            (Flags::EXACT, Op::LShr | Op::AShr, None) => self.undone_by(Op::Shl),
            (Flags::EXACT, Op::UDiv, _) => self.vanishes(Op::URem, a, b),
            (Flags::EXACT, Op::SDiv, _) => self.vanishes(Op::SRem, a, b),
            (Flags::DISJOINT, ..) => self.vanishes(Op::And, a, b),
            (Flags::NNEG, ..) => self.compare(Op::Sle, zero, a),
            (Flags::SAMESIGN, ..) => match constant {
                Some(bits) if signed(bits, from.bits()) < 0 => self.compare(Op::Slt, a, zero),
                Some(_) => self.compare(Op::Sle, zero, a),
                None => {
                    let difference = self.dag.op(Op::Xor, &[a, b]);
                    self.compare(Op::Sle, zero, difference);
                }
            },
            (Flags::PARTIAL, ..) => self.in_domain(a, b, zero),
            (Flags::NO_NAN | Flags::NO_INF, ..) => self.ordinary_floats(flag),
            _ => {}
        }
    }

    fn in_domain(&mut self, a: Value, b: Value, zero: Value) {
        let (op, ty) = (self.node.op, self.dag[a].ty);
        if let Some((operand, bound)) = bounded_operand(self.dag, &self.node) {
            let index = self.dag[operand].ty;
            if u128::from(bound) <= mask(index.bits()) {
                let bound = self.dag.splat(index, bound.into());
                self.compare(Op::Ult, operand, bound);
            }
            return;
        }
        let least = self.dag.splat(ty, 1 << (ty.bits() - 1));
        match op {
            Op::Ctlz | Op::Cttz | Op::UDiv | Op::URem => self.compare(Op::Ne, b, zero),
            Op::Abs => self.compare(Op::Ne, a, least),
            Op::SDiv | Op::SRem => {
                self.compare(Op::Ne, b, zero);
                let minus_one = self.dag.splat(ty, u128::MAX);
                let sides = [(a, least), (b, minus_one)].map(|(x, y)| self.dag.op(Op::Ne, &[x, y]));
                if !sides.iter().any(|&side| self.is_true(side)) {
                    self.compare(Op::Or, sides[0], sides[1]);
                }
            }
            Op::FpToSi | Op::FpToUi => self.convertible(a),
            _ => {}
        }
    }

    /// The float `a`, rounded towards zero, is in the range of the result.
    fn convertible(&mut self, a: Value) {
        let (float, width) = (self.dag[a].ty, self.node.ty.bits());
        let apply = |op, x, y| evaluate(op, float.element(), float.element(), [x, y, 0]);
        let number = |n| evaluate(Op::UiToFp, float.element(), Type::int(128), [n, 0, 0]);
        let half = number(1 << (width - 1));
        let (least, above) = match self.node.op {
            Op::FpToSi => (apply(Op::FNeg, half, 0), half),
            _ => (0, apply(Op::FAdd, half, half)),
        };
        // Where floats are further apart than one, none lies just below the least integer.
        let below = apply(Op::FSub, least, number(1));
        let is_finite = apply(Op::FSub, least, least) == 0;
        let order = if below == least && is_finite { Op::FOle } else { Op::FOlt };
        let [below, above] = [below, above].map(|bound| self.dag.splat(float, bound));
        self.compare(order, below, a);
        self.compare(Op::FOlt, a, above);
    }

    fn ordinary_floats(&mut self, flag: Flags) {
        let Node { op, ty, .. } = self.node;
        let mut floats: SmallVec<[Value; 4]> = SmallVec::new();
        if !matches!(op, Op::Select | Op::SiToFp | Op::UiToFp) {
            floats.extend_from_slice(self.node.operands());
        }
        if !matches!(op, Op::FpToSi | Op::FpToUi | Op::ToBf16) {
            floats.push(self.dag.typed(op, ty, self.node.operands()));
        }
        for float in floats {
            let ty = self.dag[float].ty;
            if !Op::FOrd.accepts(ty.condition(), &[ty, ty]) {
                continue;
            } else if flag == Flags::NO_NAN {
                self.compare(Op::FOrd, float, float);
            } else {
                // The least denormal, divided by zero.
                let infinity = evaluate(Op::FDiv, ty.element(), ty.element(), [1, 0, 0]);
                let (size, infinity) =
                    (self.dag.op(Op::FAbs, &[float]), self.dag.splat(ty, infinity));
                self.forbid(Op::FOeq, size, infinity);
            }
        }
    }

    /// `value` is unchanged by cutting it to `bits` bits and extending it as `flag` says.
    fn fits(&mut self, flag: Flags, value: Value, bits: u32) {
        let ty = self.dag[value].ty;
        if flag == Flags::NUW {
            let most = self.dag.splat(ty, mask(bits));
            return self.compare(Op::Ule, value, most);
        }
        let [least, most] =
            [!mask(bits - 1), mask(bits - 1)].map(|bound| self.dag.splat(ty, bound));
        self.compare(Op::Sle, least, value);
        self.compare(Op::Sle, value, most);
    }

    /// Shifting the result back by `inverse` gives the operand.
    fn undone_by(&mut self, inverse: Op) {
        let operands = self.node.operands();
        let shifted = self.dag.op(self.node.op, operands);
        let back = self.dag.op(inverse, &[shifted, operands[1]]);
        self.compare(Op::Eq, back, operands[0]);
    }

    fn vanishes(&mut self, op: Op, a: Value, b: Value) {
        let value = self.dag.op(op, &[a, b]);
        let zero = self.dag.splat(self.dag[value].ty, 0);
        self.compare(Op::Eq, value, zero);
    }

    fn forbid(&mut self, op: Op, a: Value, b: Value) {
        let happens = self.dag.op(op, &[a, b]);
        let condition = self.dag.not(happens);
        self.require(condition);
    }

    fn compare(&mut self, op: Op, a: Value, b: Value) {
        let condition = self.dag.op(op, &[a, b]);
        self.require(condition);
    }

    fn require(&mut self, condition: Value) {
        if !self.is_true(condition) && !self.found.contains(&condition) {
            self.found.push(condition);
        }
    }

    fn is_true(&self, condition: Value) -> bool {
        self.dag.as_constant(condition) == Some(mask(self.dag[condition].ty.size()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::arbitrary;

    /// LLVM's promise, stated on unbounded integers, for four-bit operands.
    fn is_kept(op: Op, flag: Flags, x: u128, y: u128) -> bool {
        let is_signed = flag == Flags::NSW || matches!(op, Op::SDiv | Op::SRem);
        let [a, b] = [x, y].map(|each| if is_signed { signed(each, 4) } else { each as i128 });
        let fits = |value: i128| if is_signed { -8..8 } else { 0..16 }.contains(&value);
        match (flag, op) {
            (Flags::PARTIAL, Op::Shl | Op::LShr | Op::AShr) => y < 4,
            (Flags::PARTIAL, Op::Ctlz | Op::Cttz) => x != 0,
            (Flags::PARTIAL, Op::Abs) => x != 8,
            (Flags::PARTIAL, _) => b != 0 && fits(a / b),
            (Flags::EXACT, Op::LShr | Op::AShr) => x.is_multiple_of(1 << y),
            (Flags::EXACT, _) => a.checked_rem(b).unwrap_or(a) == 0,
            (Flags::DISJOINT, _) => x & y == 0,
            (Flags::SAMESIGN, _) => (x < 8) == (y < 8),
            (_, Op::Add) => fits(a + b),
            (_, Op::Sub) => fits(a - b),
            (_, Op::Mul) => fits(a * b),
            _ => fits(a << y),
        }
    }

    fn holds(dag: &mut Dag, node: Node, inputs: &[u128]) -> bool {
        let found = conditions(dag, node);
        let bits = dag.evaluate(inputs);
        found.iter().all(|each| bits[each.index()] == 1)
    }

    #[test]
    fn conditions_are_exact() {
        let ty = Type::int(4);
        for &op in Op::plain() {
            let types = &[ty; 3][..op.arity()];
            let Some(result) = op.result_type(types).filter(|&to| op.accepts(to, types)) else {
                continue;
            };
            for flag in arbitrary::flags_of(op) {
                for (x, y, is_constant) in (0..512).map(|n| (n & 15, n >> 4 & 15, n >= 256)) {
                    let mut dag = Dag::default();
                    let operands = [
                        dag.input(ty),
                        if is_constant { dag.constant(ty, y) } else { dag.input(ty) },
                    ];
                    let node = Node::new(op, result, &operands[..op.arity()]).with_flags(flag);
                    assert_eq!(
                        holds(&mut dag, node, &[x, y]),
                        is_kept(op, flag, x, y),
                        "{node:?} {x} {y}"
                    );
                }
            }
        }
    }

    #[test]
    fn conversions_are_defined_up_to_the_ends_of_their_range() {
        let cases = [
            (Op::FpToSi, 8, [-128.9, 127.9], [-129.0, 128.0]),
            (Op::FpToSi, 32, [-2147483648.0, 2147483520.0], [-2147483904.0, 2147483648.0]),
            (Op::FpToUi, 8, [-0.9, 255.9], [-1.0, 256.0]),
            (Op::FpToUi, 128, [0.0, f32::MAX], [f32::NAN, f32::INFINITY]),
        ];
        for (op, bits, inside, outside) in cases {
            let mut dag = Dag::default();
            let node = Node::new(op, Type::int(bits), &[dag.input(Type::int(32))])
                .with_flags(Flags::PARTIAL);
            let mut is_defined = |x: f32| holds(&mut dag, node, &[x.to_bits().into()]);
            assert_eq!(
                [inside.map(&mut is_defined), outside.map(&mut is_defined)],
                [[true; 2], [false; 2]]
            );
        }
    }

    fn flagged(dag: &mut Dag, op: Op, flags: Flags, operands: &[Value]) -> Value {
        dag.add(Node::new(op, dag[operands[0]].ty, operands).with_flags(flags))
    }

    #[test]
    fn only_poison_that_reaches_everything_is_assumed() {
        let mut dag = Dag::default();
        let (x, choice) = (dag.input(Type::int(8)), dag.input(Type::BOOL));
        let sum = flagged(&mut dag, Op::Add, Flags::NSW, &[x, x]);
        let quotient = flagged(&mut dag, Op::UDiv, Flags::PARTIAL, &[x, sum]);
        let exact = flagged(&mut dag, Op::UDiv, Flags::PARTIAL | Flags::EXACT, &[sum, x]);
        let [frozen, frozen_quotient] = [sum, quotient].map(|each| dag.op(Op::Freeze, &[each]));
        let chosen = dag.op(Op::Select, &[choice, exact, x]);
        let vector = dag.typed(Op::Splat, Type::new(8, 2).unwrap(), &[sum]);
        let lanes = flagged(&mut dag, Op::Add, Flags::NUW, &[vector, vector]);
        let total = dag.op(Op::ReduceAdd, &[lanes]);
        let is_assumed = |value: Value, roots: &[Value]| assumed(&dag, roots)[value.index()];
        assert!(is_assumed(sum, &[exact, lanes]) && is_assumed(lanes, &[total]));
        assert!(is_assumed(quotient, &[frozen_quotient, x]) && is_assumed(sum, &[frozen_quotient]));
        assert!(!is_assumed(sum, &[frozen]) && !is_assumed(sum, &[chosen]));
        assert!(!is_assumed(sum, &[sum, x]) && !is_assumed(exact, &[chosen]));
        assert!(!is_assumed(lanes, &[lanes]) && !is_assumed(quotient, &[sum]));
    }

    #[test]
    fn noundef_follows_the_flags() {
        let mut dag = Dag::default();
        let (x, three) = (dag.input(Type::int(8)), dag.constant(Type::int(8), 3));
        let frozen = dag.op(Op::Freeze, &[x]);
        let cases = [
            (flagged(&mut dag, Op::Shl, Flags::PARTIAL, &[frozen, three]), true),
            (flagged(&mut dag, Op::Shl, Flags::PARTIAL, &[three, frozen]), false),
            (flagged(&mut dag, Op::Add, Flags::NSW, &[frozen, three]), false),
            (flagged(&mut dag, Op::Add, Flags::empty(), &[frozen, x]), false),
            (flagged(&mut dag, Op::Add, Flags::NOUNDEF, &[frozen, x]), true),
        ];
        let defined = noundef(&dag);
        assert!(cases.iter().all(|&(value, expected)| defined[value.index()] == expected));
    }
}
