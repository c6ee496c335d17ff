//! Expressions: the one language of patterns, replacements, guards and instruction meanings.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::ir::{Dag, Op, Shape, TruthTable, Type, Value, evaluate, set_bits, signed};

/// How many variables one rule or instruction may have.
pub const MAX_VARIABLES: usize = 12;
/// How many unknown widths and lane counts one rule may have.
pub const MAX_DIMENSIONS: usize = 16;

/// A typed expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expr {
    pub head: Head,
    pub ty: TypePattern,
    pub operands: Box<[Expr]>,
    /// Whether its value is known once its constant variables are.
    pub is_constant: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Head {
    Op(Op),
    /// [`Op::Bitop3`] with this table. It stands only at the top of a rule's pattern.
    Table(TruthTable),
    Variable(usize),
    /// This number in every lane.
    Literal(i128),
    /// These bits, across the lanes.
    Bits(u128),
    /// A width or a lane count, as a number.
    Dimension(Dimension),
    /// What the analysis knows of a variable, as a constant.
    Bound(Bound, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    /// A mask of the bits that are not known to be zero.
    MaybeOnes,
    /// An unsigned lower bound.
    Least,
    /// An unsigned upper bound.
    Greatest,
}

impl Bound {
    pub const NAMED: [(&str, Bound); 3] =
        [("maybe-ones", Bound::MaybeOnes), ("least", Bound::Least), ("greatest", Bound::Greatest)];

    pub fn name(self) -> &'static str {
        Bound::NAMED[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypePattern {
    pub bits: Dimension,
    pub lanes: Dimension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dimension {
    Fixed(u8),
    Unknown(u16),
}

/// A variable of a rule, or an operand of an instruction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: TypePattern,
    pub is_constant: bool,
}

/// The values of a rule's unknown dimensions. Zero is not yet known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dimensions(pub [u8; MAX_DIMENSIONS]);

impl Dimensions {
    pub fn value(&self, dimension: Dimension) -> u32 {
        match dimension {
            Dimension::Fixed(value) => value.into(),
            Dimension::Unknown(index) => self.0[usize::from(index)].into(),
        }
    }

    #[inline]
    pub fn resolve(&self, ty: TypePattern) -> Option<Type> {
        Type::new(self.value(ty.bits), self.value(ty.lanes))
    }

    /// Makes `pattern` stand for `ty`, unless it stands for another type already.
    pub fn bind(&mut self, pattern: TypePattern, ty: Type) -> bool {
        self.bind_one(pattern.bits, ty.bits() as u8)
            && self.bind_one(pattern.lanes, ty.lanes() as u8)
    }

    fn bind_one(&mut self, dimension: Dimension, value: u8) -> bool {
        match dimension {
            Dimension::Fixed(fixed) => fixed == value,
            Dimension::Unknown(index) => {
                let slot = &mut self.0[usize::from(index)];
                *slot = if *slot == 0 { value } else { *slot };
                *slot == value
            }
        }
    }
}

/// A way to give expressions values: as numbers, facts, e-classes or DAG nodes.
pub trait Algebra {
    type Item: Copy;

    fn variable(&mut self, index: usize, ty: Type) -> Option<Self::Item>;
    fn constant(&mut self, ty: Type, bits: u128) -> Self::Item;
    fn apply(&mut self, op: Op, ty: Type, operands: &[Self::Item], source: Type) -> Self::Item;

    /// A bitwise function of three values: unless overridden, the `or` of its table's rows.
    fn look_up(&mut self, table: TruthTable, ty: Type, operands: [Self::Item; 3]) -> Self::Item {
        let (mut sum, ones) = (self.constant(ty, 0), self.constant(ty, ty.splat(u128::MAX)));
        let complements = operands.map(|each| self.apply(Op::Xor, ty, &[each, ones], ty));
        for row in set_bits(table.0) {
            let [a, b, c] =
                [0, 1, 2].map(|at| if row << at & 4 == 0 { complements[at] } else { operands[at] });
            let both = self.apply(Op::And, ty, &[a, b], ty);
            let all = self.apply(Op::And, ty, &[both, c], ty);
            sum = self.apply(Op::Or, ty, &[sum, all], ty);
        }
        sum
    }

    /// Whether `first` is the result of `op` whatever the other operand is.
    fn settles(&self, _op: Op, _ty: Type, _first: Self::Item) -> bool {
        false
    }

    fn bound(&mut self, _bound: Bound, _variable: usize, _ty: Type) -> Option<Self::Item> {
        None
    }
}

impl Expr {
    /// The expression's value, unless it is ill-typed at these dimensions or lacks a variable.
    ///
    /// A conversion to the same width does nothing, an extension to a smaller one truncates, and
    /// `lo` of a scalar is `trunc`. That lets one rule serve all widths.
    pub fn fold<A: Algebra>(&self, dimensions: &Dimensions, algebra: &mut A) -> Option<A::Item> {
        let ty = dimensions.resolve(self.ty)?;
        let op = match self.head {
            Head::Op(op) => op,
            Head::Table(table) => {
                let [a, b, c] = [0, 1, 2].map(|at| self.operands[at].fold(dimensions, algebra));
                return Some(algebra.look_up(table, ty, [a?, b?, c?]));
            }
            Head::Variable(index) => return algebra.variable(index, ty),
            Head::Bound(bound, index) => return algebra.bound(bound, index, ty),
            Head::Literal(number) => return Some(algebra.constant(ty, ty.splat(number as u128))),
            Head::Bits(bits) => return Some(algebra.constant(ty, bits)),
            Head::Dimension(each) => {
                return Some(algebra.constant(ty, ty.splat(dimensions.value(each).into())));
            }
        };
        let source = dimensions.resolve(self.operands[0].ty)?;
        let mut items = [self.operands[0].fold(dimensions, algebra)?; 3];
        if algebra.settles(op, ty, items[0]) {
            return Some(items[0]);
        }
        for (i, operand) in self.operands.iter().enumerate().skip(1) {
            items[i] = operand.fold(dimensions, algebra)?;
        }
        Some(match self.operator(op, ty, source, dimensions)? {
            Some(op) => algebra.apply(op, ty, &items[..self.operands.len()], source),
            None => items[0],
        })
    }

    /// What `op` stands for at these types: no operator if it does nothing, and `None` if it does
    /// not exist.
    fn operator(
        &self,
        op: Op,
        ty: Type,
        source: Type,
        dimensions: &Dimensions,
    ) -> Option<Option<Op>> {
        let op = match op {
            // Typing has shown that these exist at any dimensions.
            _ if matches!(
                op.shape(),
                Shape::Leaf | Shape::Same | Shape::Compare | Shape::Select
            ) && !op.is_float()
                && op != Op::Bswap =>
            {
                return Some(Some(op));
            }
            Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast if source == ty => return Some(None),
            Op::ZExt | Op::SExt if source.bits() > ty.bits() => Op::Trunc,
            Op::Lo if !source.is_vector() => Op::Trunc,
            _ => op,
        };
        let mut types = [source; 3];
        for (slot, operand) in types.iter_mut().zip(&self.operands) {
            *slot = dimensions.resolve(operand.ty)?;
        }
        op.accepts(ty, &types[..self.operands.len()]).then_some(Some(op))
    }

    /// Whether every operator in it exists at its types.
    pub fn is_well_typed(&self, dimensions: &Dimensions) -> bool {
        let exists = |ty| match (self.head, self.operands.first()) {
            (Head::Op(op), Some(first)) => (dimensions.resolve(first.ty))
                .is_some_and(|source| self.operator(op, ty, source, dimensions).is_some()),
            _ => true,
        };
        dimensions.resolve(self.ty).is_some_and(exists)
            && self.operands.iter().all(|operand| operand.is_well_typed(dimensions))
    }

    /// The type of an expression that has no unknown dimensions, as in an instruction table.
    #[inline]
    pub fn fixed_type(&self) -> Type {
        let ty = match (self.ty.bits, self.ty.lanes) {
            (Dimension::Fixed(bits), Dimension::Fixed(lanes)) => {
                Type::new(bits.into(), lanes.into())
            }
            _ => None,
        };
        ty.expect("table entries have fixed types")
    }

    /// The value of an expression of fixed type, given its variables' values.
    pub fn evaluate(&self, mut variable: impl FnMut(usize) -> Option<u128>) -> Option<u128> {
        self.value(&mut variable)
    }

    /// [`Expr::fold`] over numbers, without its checks: loading has made them for fixed types.
    /// Selection spends much of its time here.
    #[inline(always)]
    fn value(&self, variable: &mut dyn FnMut(usize) -> Option<u128>) -> Option<u128> {
        match self.head {
            Head::Variable(index) => variable(index),
            Head::Literal(number) => Some(self.fixed_type().splat(number as u128)),
            _ => self.computed_value(variable),
        }
    }

    fn computed_value(&self, variable: &mut dyn FnMut(usize) -> Option<u128>) -> Option<u128> {
        let (Head::Op(op), [first, rest @ ..]) = (self.head, &self.operands[..]) else {
            return self.fold(&Dimensions::default(), &mut Numbers(variable));
        };
        let (ty, a) = (self.fixed_type(), first.value(variable)?);
        let operands = match rest {
            _ if settles(op, ty, a) => return Some(a),
            [] => [a, 0, 0],
            [b] => [a, b.value(variable)?, 0],
            [b, c, ..] => [a, b.value(variable)?, c.value(variable)?],
        };
        Some(evaluate(op, ty, first.fixed_type(), operands))
    }

    /// Appends an expression of fixed type to `dag`.
    pub fn build(&self, dag: &mut Dag, variables: &[Value]) -> Value {
        let built = self.fold(&Dimensions::default(), &mut DagNodes { dag, variables });
        built.expect("table entries are checked on loading")
    }

    /// The expression with each part that is constant, given these variables, as a literal.
    pub fn folded(
        &self,
        dimensions: &Dimensions,
        variable: &dyn Fn(usize) -> Option<u128>,
    ) -> Expr {
        let mut expr = self.clone();
        expr.fold_constants(dimensions, variable);
        expr
    }

    pub fn fold_constants(
        &mut self,
        dimensions: &Dimensions,
        variable: &dyn Fn(usize) -> Option<u128>,
    ) {
        self.operands.iter_mut().for_each(|operand| operand.fold_constants(dimensions, variable));
        let is_literal = |each: &Expr| matches!(each.head, Head::Literal(_) | Head::Bits(_));
        if self.is_constant
            && !is_literal(self)
            && self.operands.iter().all(is_literal)
            && let Some((ty, bits)) =
                dimensions.resolve(self.ty).zip(self.fold(dimensions, &mut Numbers(variable)))
        {
            let number = |lane| if ty.bits() == 1 { lane as i128 } else { signed(lane, ty.bits()) };
            self.head =
                ty.splatted(bits).map_or(Head::Bits(bits), |lane| Head::Literal(number(lane)));
            self.operands = Box::default();
        }
    }

    /// The variables that it mentions, as a bit set.
    pub fn variables(&self) -> u32 {
        match self.head {
            Head::Variable(index) | Head::Bound(_, index) => 1 << index,
            _ => self.operands.iter().fold(0, |all, operand| all | operand.variables()),
        }
    }

    pub fn for_each(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        self.operands.iter().for_each(|operand| operand.for_each(visit));
    }

    /// The expression in rule syntax, with each variable shown by `name`.
    pub fn show(&self, name: &dyn Fn(usize) -> String) -> String {
        let call = |head: &str| {
            let mut text = format!("({head}");
            for operand in &self.operands {
                let _ = write!(text, " {}", operand.show(name));
            }
            text + ")"
        };
        match self.head {
            Head::Variable(index) => name(index),
            Head::Literal(number) if number > 0xff => format!("{number:#x}"),
            Head::Literal(number) => number.to_string(),
            Head::Bits(bits) => format!("{bits:#x}"),
            Head::Dimension(Dimension::Fixed(number)) => number.to_string(),
            Head::Dimension(Dimension::Unknown(_)) => "width".to_owned(),
            Head::Bound(bound, index) => {
                format!("({} {})", bound.name(), name(index))
            }
            Head::Op(op) => call(op.name()),
            Head::Table(table) => call(&format!("{} {table}", Op::Bitop3.name())),
        }
    }
}

/// Expressions as numbers.
pub struct Numbers<F>(pub F);

impl<F: FnMut(usize) -> Option<u128>> Algebra for Numbers<F> {
    type Item = u128;

    fn variable(&mut self, index: usize, _: Type) -> Option<u128> {
        self.0(index)
    }

    fn constant(&mut self, _: Type, bits: u128) -> u128 {
        bits
    }

    fn settles(&self, op: Op, ty: Type, first: u128) -> bool {
        settles(op, ty, first)
    }

    #[inline]
    fn apply(&mut self, op: Op, ty: Type, operands: &[u128], source: Type) -> u128 {
        evaluate(op, ty, source, std::array::from_fn(|i| operands.get(i).copied().unwrap_or(0)))
    }
}

fn settles(op: Op, ty: Type, first: u128) -> bool {
    ty == Type::BOOL && matches!((op, first), (Op::And, 0) | (Op::Or, 1))
}

/// Expressions as nodes of a DAG, with fused operators written out.
pub struct DagNodes<'a> {
    pub dag: &'a mut Dag,
    pub variables: &'a [Value],
}

impl Algebra for DagNodes<'_> {
    type Item = Value;

    fn variable(&mut self, index: usize, _: Type) -> Option<Value> {
        self.variables.get(index).copied()
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.dag.constant(ty, bits)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Value], _: Type) -> Value {
        let (Op::BitSet | Op::BitClear, &[value, index]) = (op, operands) else {
            return self.dag.typed(op, ty, operands);
        };
        let one = self.dag.splat(ty, 1);
        let bit = self.dag.op(Op::Shl, &[one, index]);
        if op == Op::BitSet {
            return self.dag.op(Op::Or, &[value, bit]);
        }
        let others = self.dag.not(bit);
        self.dag.op(Op::And, &[value, others])
    }
}

/// Reads a decimal or `0x` integer with an optional minus sign.
pub fn integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u128::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    } as i128;
    Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}
