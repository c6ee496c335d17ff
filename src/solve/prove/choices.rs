//! What each side of a claim may choose, stated as further inputs.
//!
//! The machine chooses the sign and payload of each NaN that it computes. The source chooses those
//! too, and each use of `undef`, each frozen poison, and whatever its float flags leave open.

use rustc_hash::FxHashMap;

use crate::ir::{Dag, Flags, Node, Op, Type, Value, evaluate, fraction_bits, mask};

/// An input of an obligation whose value the source picks, knowing all the other inputs.
#[derive(Clone, Copy)]
pub struct SourceChoice {
    pub input: Value,
    pub kind: ChoiceKind,
    /// The value that ordinary evaluation gives, which ignores the freedom.
    pub default: Value,
}

#[derive(Clone, Copy)]
pub enum ChoiceKind {
    /// One use of `undef`.
    Undef,
    /// What `freeze` gives where its operand, the default, is not `defined`.
    Frozen { defined: Value },
    /// The sign and payload of a NaN that arithmetic makes.
    Nan(Nan),
    /// A bit that selects `other` in place of `usual`.
    Either { usual: Value, other: Value },
    /// A bit that lets a signalling NaN through arithmetic unquieted.
    Signalling,
    /// A result that LLVM allows to be approximate. The bounds that are put on it here are wider
    /// than LLVM's, so it can prevent a refutation but never takes part in a proof.
    Approximate,
}

/// A result of float arithmetic.
#[derive(Clone, Copy)]
pub struct Nan {
    /// The result with the one NaN that [`evaluate`] gives.
    pub number: Value,
    /// The input that has the sign and payload which the NaN gets instead.
    pub bits: Value,
    /// The width of the result's fraction.
    pub fraction: u32,
}

/// A NaN of the machine's.
#[derive(Clone, Copy)]
pub struct MachineNan {
    pub nan: Nan,
    /// The bits that real processors give it: those of an operand that is a NaN, or else none.
    pub propagated: Value,
}

impl MachineNan {
    pub fn map(self, map: impl Fn(Value) -> Value) -> MachineNan {
        MachineNan { nan: self.nan.map(&map), propagated: map(self.propagated) }
    }
}

impl SourceChoice {
    pub fn map(self, map: impl Fn(Value) -> Value) -> SourceChoice {
        let kind = match self.kind {
            ChoiceKind::Frozen { defined } => ChoiceKind::Frozen { defined: map(defined) },
            ChoiceKind::Nan(nan) => ChoiceKind::Nan(nan.map(&map)),
            ChoiceKind::Either { usual, other } => {
                ChoiceKind::Either { usual: map(usual), other: map(other) }
            }
            plain => plain,
        };
        SourceChoice { input: map(self.input), kind, default: map(self.default) }
    }
}

impl Nan {
    pub fn map(self, map: impl Fn(Value) -> Value) -> Nan {
        Nan { number: map(self.number), bits: map(self.bits), ..self }
    }
}

/// The choices made so far while a claim is lowered. Each has the lanes of the value that it is
/// for.
#[derive(Default)]
pub struct Choices {
    pub of_source: Vec<SourceChoice>,
    pub of_machine: Vec<MachineNan>,
    /// For a result of the source's, the node that made it with its operands lowered.
    origins: FxHashMap<Value, Node>,
    /// For a result that may be reassociated, what it is made of.
    spans: FxHashMap<Value, LeafSpan>,
}

/// The operands at the leaves of a tree of sums and products.
#[derive(Clone, Copy)]
struct LeafSpan {
    /// Whether all are integers.
    is_whole: Value,
    /// A bound on every partial result, however the tree is regrouped.
    size: Value,
}

impl Choices {
    pub fn undef(&mut self, dag: &mut Dag, suggestion: Value) -> Value {
        self.choose(dag, ChoiceKind::Undef, suggestion)
    }

    pub fn frozen(&mut self, dag: &mut Dag, operand: Value, defined: Value) -> Value {
        let any = self.choose(dag, ChoiceKind::Frozen { defined }, operand);
        dag.op(Op::Select, &[defined, operand, any])
    }

    /// What the machine gives for `node`, whose value with canonical NaNs is `number`.
    pub fn machine_result(&mut self, dag: &mut Dag, node: Node, number: Value) -> Value {
        if !can_make_nan(node.op) {
            return number;
        }
        let (nan, quiet) = any_nan(dag, node, number);
        self.of_machine.push(MachineNan { nan, propagated: propagated(dag, node, nan) });
        unless_number(dag, node, number, quiet)
    }

    /// What the source may give for `node`, whose value without any freedom is `number`.
    pub fn source_result(&mut self, dag: &mut Dag, node: Node, mut number: Value) -> Value {
        if !node.flags.intersects(Flags::FREEDOMS) && !can_make_nan(node.op) {
            return number;
        }
        for other in self.alternatives(dag, node) {
            number = self.either(dag, number, other);
        }
        let span = self.span(dag, node);
        number = self.approximation(dag, node, number, span);
        if node.flags.contains(Flags::NO_SIGNED_ZEROS) && node.ty.bits() > 1 {
            let other = with_other_zero(dag, node, number);
            number = self.either(dag, number, other);
        }
        let result = if can_make_nan(node.op) { self.nan(dag, node, number) } else { number };
        self.origins.insert(result, node);
        self.spans.extend(span.map(|span| (result, span)));
        result
    }

    fn nan(&mut self, dag: &mut Dag, node: Node, number: Value) -> Value {
        let (nan, mut bits) = any_nan(dag, node, number);
        let default = dag.splat(node.ty, 0);
        self.of_source.push(SourceChoice { input: nan.bits, kind: ChoiceKind::Nan(nan), default });
        let signalling: Vec<Value> = node.operands().iter().map(|&x| signals(dag, x)).collect();
        if !node.flags.contains(Flags::QUIETS) {
            let no = dag.splat(node.ty.condition(), 0);
            let passes = self.choose(dag, ChoiceKind::Signalling, no);
            let meets_one = signalling.into_iter().fold(no, |a, b| dag.op(Op::Or, &[a, b]));
            let infinity = dag.splat(node.ty, mask(node.ty.bits() - 1) & !mask(nan.fraction));
            let size = dag.op(Op::FAbs, &[nan.bits]);
            let is_nan = dag.op(Op::Ult, &[infinity, size]);
            let is_kept = [meets_one, is_nan].iter().fold(passes, |a, &b| dag.op(Op::And, &[a, b]));
            bits = dag.op(Op::Select, &[is_kept, nan.bits, bits]);
        }
        unless_number(dag, node, number, bits)
    }

    /// The other ways of computing `node` that LLVM spells out.
    fn alternatives(&self, dag: &mut Dag, node: Node) -> Vec<Value> {
        match (node.op, node.operands()) {
            (Op::Fma, &[a, b, c]) if node.flags.contains(Flags::UNFUSED) => {
                let product = dag.op(Op::FMul, &[a, b]);
                vec![dag.op(Op::FAdd, &[product, c])]
            }
            (Op::FAdd | Op::FSub, _) => self.contractions(dag, node, Self::product),
            (Op::FDiv, &[a, b]) if node.flags.contains(Flags::RECIPROCAL) => {
                let one = float(dag, node.ty, 1);
                let reciprocal = dag.op(Op::FDiv, &[one, b]);
                vec![dag.op(Op::FMul, &[a, reciprocal])]
            }
            // A signalling NaN may be taken for a quiet one, and so be ignored.
            (Op::MinNum | Op::MaxNum, &[a, b]) if !node.flags.contains(Flags::QUIETS) => {
                let quieted = [a, b].map(|each| dag.op(Op::Maximum, &[each, each]));
                vec![dag.op(node.op, &quieted)]
            }
            _ => Vec::new(),
        }
    }

    /// The sum or difference `node`, fused with each operand in which `product` finds factors.
    fn contractions(
        &self,
        dag: &mut Dag,
        node: Node,
        product: fn(&Self, &mut Dag, Value) -> Option<[Value; 2]>,
    ) -> Vec<Value> {
        let (Op::FAdd | Op::FSub, &[a, b]) = (node.op, node.operands()) else { return Vec::new() };
        if !node.flags.contains(Flags::CONTRACT) {
            return Vec::new();
        }
        let b = if node.op == Op::FSub { dag.op(Op::FNeg, &[b]) } else { b };
        let fused = |(term, addend)| {
            let [x, y] = product(self, dag, term)?;
            Some(dag.op(Op::Fma, &[x, y, addend]))
        };
        [(a, b), (b, a)].into_iter().filter_map(fused).collect()
    }

    fn origin(&self, dag: &Dag, value: Value) -> Node {
        self.origins.get(&value).copied().unwrap_or(dag[value])
    }

    /// The factors of `value`, if it is a product that may be fused, perhaps negated or widened.
    fn product(&self, dag: &mut Dag, value: Value) -> Option<[Value; 2]> {
        let node = self.origin(dag, value);
        match (node.op, node.operands()) {
            (Op::FMul, &[a, b]) if node.flags.contains(Flags::CONTRACT) => Some([a, b]),
            (Op::FNeg, &[a]) => self.product(dag, a).map(|[a, b]| [dag.op(Op::FNeg, &[a]), b]),
            (Op::FpExt, &[a]) => {
                Some(self.product(dag, a)?.map(|each| dag.typed(Op::FpExt, node.ty, &[each])))
            }
            _ => None,
        }
    }

    /// The same for a product of bfloats, which is computed as a float, rounded and widened again.
    /// Fusing it as floats rounds twice, so it only comes near what LLVM allows.
    fn bfloat_product(&self, dag: &mut Dag, value: Value) -> Option<[Value; 2]> {
        let steps = [Op::Shl, Op::ZExt, Op::ToBf16];
        let inner = steps.into_iter().try_fold(value, |value, op| {
            Some(self.origin(dag, value)).filter(|node| node.op == op).map(|n| n.operands()[0])
        })?;
        self.product(dag, inner).filter(|_| dag[inner].ty == dag[value].ty)
    }

    /// `number`, or any result that the flags of `node` do not rule out.
    fn approximation(
        &mut self,
        dag: &mut Dag,
        node: Node,
        mut number: Value,
        span: Option<LeafSpan>,
    ) -> Value {
        let [no, yes] = [0, 1].map(|truth| dag.splat(node.ty.condition(), truth));
        for fused in self.contractions(dag, node, Self::bfloat_product) {
            let is_fused = self.choose(dag, ChoiceKind::Approximate, no);
            number = dag.op(Op::Select, &[is_fused, fused, number]);
        }
        // A rewrite needs its flag on every instruction that it involves.
        let shares = |flag: Flags, is_wanted: fn(Op) -> bool| {
            let has_flag = |&operand: &Value| {
                let origin = self.origin(dag, without_fneg(dag, operand));
                origin.flags.contains(flag) && is_wanted(origin.op)
            };
            node.flags.contains(flag) && node.operands().iter().any(has_flag)
        };
        let is_unbounded = matches!(node.op, Op::Sqrt | Op::FDiv)
            && node.flags.contains(Flags::APPROXIMATE)
            || matches!(node.op, Op::FMul | Op::FDiv)
                && shares(Flags::RECIPROCAL, |op| op == Op::FDiv);
        let is_regrouped = node.op.is_float() && shares(Flags::REASSOCIATE, Op::makes_float);
        if is_unbounded || is_regrouped {
            let is_open = match span.filter(|_| !is_unbounded) {
                Some(span) => span.can_round(dag),
                None => yes,
            };
            let any = self.choose(dag, ChoiceKind::Approximate, number);
            number = dag.op(Op::Select, &[is_open, any, number]);
        }
        if node.flags.contains(Flags::INEXACT) {
            // The error is measured from the exact result, and below a power of two there are two
            // floats to each unit above it.
            let bound = 2 * node.payload + 1;
            let any = self.choose(dag, ChoiceKind::Approximate, number);
            let [below, width] = [bound, 2 * bound].map(|steps| dag.splat(node.ty, steps));
            let least = dag.op(Op::Sub, &[number, below]);
            let offset = dag.op(Op::Sub, &[any, least]);
            let is_near = dag.op(Op::Ule, &[offset, width]);
            number = dag.op(Op::Select, &[is_near, any, number]);
        }
        number
    }

    /// What `node` is made of, if it may be reassociated and is all sums and products.
    fn span(&self, dag: &mut Dag, node: Node) -> Option<LeafSpan> {
        let is_ring = matches!(node.op, Op::FAdd | Op::FSub | Op::FMul | Op::Fma);
        if !is_ring || !node.flags.contains(Flags::REASSOCIATE) {
            return None;
        }
        let (mut is_whole, mut sizes) = (dag.splat(node.ty.condition(), 1), Vec::new());
        for &operand in node.operands() {
            let operand = without_fneg(dag, operand);
            let origin = self.origin(dag, operand);
            let span = match origin.op.makes_float() && origin.flags.contains(Flags::REASSOCIATE) {
                true => *self.spans.get(&operand)?,
                false => LeafSpan::of_leaf(dag, operand),
            };
            is_whole = dag.op(Op::And, &[is_whole, span.is_whole]);
            sizes.push(span.size);
        }
        let size = dag.op(if node.op == Op::FSub { Op::FAdd } else { node.op }, &sizes);
        Some(LeafSpan { is_whole, size })
    }

    fn either(&mut self, dag: &mut Dag, usual: Value, other: Value) -> Value {
        let no = dag.splat(dag[usual].ty.condition(), 0);
        let takes_other = self.choose(dag, ChoiceKind::Either { usual, other }, no);
        dag.op(Op::Select, &[takes_other, other, usual])
    }

    fn choose(&mut self, dag: &mut Dag, kind: ChoiceKind, default: Value) -> Value {
        let input = input_by_lanes(dag, dag[default].ty);
        self.of_source.push(SourceChoice { input, kind, default });
        input
    }
}

impl LeafSpan {
    fn of_leaf(dag: &mut Dag, leaf: Value) -> LeafSpan {
        let (floor, size) = (dag.op(Op::Floor, &[leaf]), dag.op(Op::FAbs, &[leaf]));
        let one = float(dag, dag[leaf].ty, 1);
        LeafSpan {
            is_whole: dag.op(Op::FOeq, &[floor, leaf]),
            size: dag.op(Op::Maximum, &[size, one]),
        }
    }

    /// Small integers add and multiply exactly, so for them every grouping has one result.
    fn can_round(self, dag: &mut Dag) -> Value {
        let ty = dag[self.size].ty;
        let limit = float(dag, ty, 1 << fraction_bits(ty.bits()));
        let is_small = dag.op(Op::FOlt, &[self.size, limit]);
        let is_exact = dag.op(Op::And, &[self.is_whole, is_small]);
        dag.not(is_exact)
    }
}

/// The float that arithmetic cannot tell from `value`, if `value` only chooses the bits of a NaN.
pub fn number_of(dag: &Dag, value: Value) -> Option<Value> {
    let node = &dag[value];
    match (node.op, node.operands()) {
        (Op::Select, &[test, number, nan]) => {
            let is_test = dag[test].op == Op::FOrd && dag[test].operands() == [number, number];
            (is_test && can_make_nan(dag[number].op) && number_of(dag, nan).is_some())
                .then_some(number)
        }
        (Op::Or, &[a, b]) => [a, b].into_iter().find(|&each| is_quiet_nan(&dag[each])),
        (Op::Const, _) => is_quiet_nan(node).then_some(value),
        _ => None,
    }
}

fn is_quiet_nan(node: &Node) -> bool {
    let quiet = || quiet_nan(node.ty, fraction_bits(node.ty.bits()));
    node.op == Op::Const && matches!(node.ty.bits(), 16 | 32 | 64) && !node.payload & quiet() == 0
}

fn can_make_nan(op: Op) -> bool {
    op.makes_float() && op.reads_float()
}

fn quiet_nan(ty: Type, fraction: u32) -> u128 {
    ty.splat(mask(ty.bits() - 1) & !mask(fraction - 1))
}

/// A new choice for the result of `node`, and the quiet NaN with that sign and payload.
fn any_nan(dag: &mut Dag, node: Node, number: Value) -> (Nan, Value) {
    let fraction = if node.op == Op::ToBf16 { 7 } else { fraction_bits(node.ty.bits()) };
    let bits = input_by_lanes(dag, node.ty);
    let quiet = dag.constant(node.ty, quiet_nan(node.ty, fraction));
    (Nan { number, bits, fraction }, dag.op(Op::Or, &[bits, quiet]))
}

/// The sign and leading payload of the first operand of `node` that is a NaN.
fn propagated(dag: &mut Dag, node: Node, nan: Nan) -> Value {
    let from = dag[node.operands()[0]].ty;
    let first = node.operands().iter().rfold(dag.splat(from, 0), |later, &operand| {
        let is_number = dag.op(Op::FOrd, &[operand, operand]);
        dag.op(Op::Select, &[is_number, later, operand])
    });
    if from == node.ty {
        return first;
    }
    let (to, widest) = (node.ty.bits(), node.ty.bits().max(from.bits()));
    let mut shifted = |op, value, by: u32| {
        let wide = dag.resize(value, widest, Op::ZExt);
        let by = dag.splat(dag[wide].ty, by.into());
        dag.op(op, &[wide, by])
    };
    let raised = shifted(Op::Shl, first, widest - fraction_bits(from.bits()));
    let payload = shifted(Op::LShr, raised, widest - nan.fraction);
    let sign = shifted(Op::LShr, first, from.bits() - 1);
    let sign = shifted(Op::Shl, sign, to - 1);
    let both = dag.op(Op::Or, &[sign, payload]);
    dag.resize(both, to, Op::ZExt)
}

fn unless_number(dag: &mut Dag, node: Node, number: Value, nan: Value) -> Value {
    // No operator compares bfloats, but rounding to one makes a NaN only of a NaN.
    let tested = if node.op == Op::ToBf16 { node.operands()[0] } else { number };
    let is_number = dag.op(Op::FOrd, &[tested, tested]);
    dag.op(Op::Select, &[is_number, number, nan])
}

/// Whether `float` is a signalling NaN, which is the only kind that `minnum` does not ignore.
fn signals(dag: &mut Dag, float: Value) -> Value {
    let zero = dag.splat(dag[float].ty, 0);
    let least = dag.op(Op::MinNum, &[float, zero]);
    let is_number = dag.op(Op::FOrd, &[least, least]);
    dag.not(is_number)
}

/// The result of `node` with its sign flipped wherever that rests on the sign of a zero.
fn with_other_zero(dag: &mut Dag, node: Node, result: Value) -> Value {
    let zero = dag.splat(node.ty, 0);
    let mut is_zero = |value: Value| {
        let size = dag.op(Op::FAbs, &[value]);
        dag.op(Op::Eq, &[size, zero])
    };
    let mut is_free = is_zero(result);
    if matches!(node.op, Op::FDiv | Op::CopySign) {
        let has_zero = is_zero(node.operands()[1]);
        is_free = dag.op(Op::Or, &[is_free, has_zero]);
    }
    let negated = dag.op(Op::FNeg, &[result]);
    dag.op(Op::Select, &[is_free, negated, result])
}

fn without_fneg(dag: &Dag, value: Value) -> Value {
    if dag[value].op == Op::FNeg { dag[value].operands()[0] } else { value }
}

fn float(dag: &mut Dag, ty: Type, number: u128) -> Value {
    dag.splat(ty, evaluate(Op::UiToFp, ty.element(), Type::int(64), [number, 0, 0]))
}

/// A value each of whose lanes is an input, so that lanes are still inputs once they are split.
fn input_by_lanes(dag: &mut Dag, ty: Type) -> Value {
    if !ty.is_vector() {
        return dag.input(ty);
    }
    (0..ty.lanes()).fold(dag.constant(ty, 0), |vector, lane| {
        let (element, index) = (dag.input(ty.element()), dag.constant(Type::int(8), lane.into()));
        dag.op(Op::Insert, &[vector, element, index])
    })
}
