//! What a library claims, and one shape of such a claim as a question for the prover.

use std::ops::RangeInclusive;

use crate::ir::{Flags, Node, Op, Type, Value, mask};
use crate::machine::expr::{Algebra, Bound, DagNodes, Dimensions, Expr, Head, Variable};
use crate::machine::rules::{Guard, Library, Rule, RuleKind};
use crate::machine::span::Span;
use crate::machine::table::{Form, Source};
use crate::solve::prove::{Claim, Counterexample, Pair};

/// The group of the equations that come from instruction tables.
const TABLE_GROUP: &str = "table";

/// Two expressions that are said to be equal under some hypotheses.
pub struct Equation<'a> {
    pub name: String,
    pub group: &'a str,
    pub span: Span,
    /// None for a table's meaning, whose types are all fixed.
    pub rule: Option<&'a Rule>,
    pub(super) variables: Vec<Variable>,
    pub(super) left: &'a Expr,
    pub(super) right: &'a Expr,
    pub(super) hypotheses: Vec<&'a Expr>,
    /// The variables that are immediates with a range.
    ranges: Vec<(usize, &'a RangeInclusive<i128>)>,
}

/// Every rule, and every meaning of an instruction's result or an operand's form after its first.
pub fn equations(library: &Library) -> Vec<Equation<'_>> {
    let mut all: Vec<Equation> = library.rules.iter().map(Equation::of_rule).collect();
    for entry in &library.table.entries {
        for result in &entry.results {
            all.extend(restatements(entry.mnemonic(), entry.span, &entry.shape, &result.meanings));
        }
    }
    // A mode is shown at an instruction that uses it, and matters only if there is one. It may be
    // used by way of a later mode.
    let mut users = vec![None; library.table.modes.len()];
    for entry in &library.table.entries {
        modes_of(&entry.shape).for_each(|mode| _ = users[mode].get_or_insert(entry.span));
    }
    for (index, mode) in library.table.modes.iter().enumerate().rev() {
        let Some(span) = users[index] else { continue };
        for (form, meanings) in &mode.forms {
            modes_of(form).for_each(|inner| _ = users[inner].get_or_insert(span));
            all.extend(restatements(&mode.name, span, form, meanings));
        }
    }
    all
}

fn modes_of(form: &Form) -> impl Iterator<Item = usize> {
    form.parameters.iter().filter_map(|parameter| match parameter.source {
        Source::Mode(mode) => Some(mode),
        _ => None,
    })
}

fn restatements<'a>(
    name: &str,
    span: Span,
    form: &'a Form,
    meanings: &'a [Expr],
) -> impl Iterator<Item = Equation<'a>> {
    meanings.iter().skip(1).map(move |meaning| {
        let variables = form.parameters.iter().map(|each| Variable {
            name: each.name.clone(),
            ty: each.ty.into(),
            is_constant: matches!(each.source, Source::Immediate(_)),
        });
        let ranges = form.parameters.iter().enumerate().filter_map(|(index, each)| {
            let Source::Immediate(Some(range)) = &each.source else { return None };
            Some((index, range))
        });
        let shown = meaning.show(&|index| form.parameters[index].name.clone());
        Equation {
            name: format!("{name} as {shown}"),
            group: TABLE_GROUP,
            span,
            rule: None,
            variables: variables.collect(),
            left: &meanings[0],
            right: meaning,
            hypotheses: form.guards.iter().collect(),
            ranges: ranges.collect(),
        }
    })
}

impl<'a> Equation<'a> {
    pub(super) fn of_rule(rule: &'a Rule) -> Equation<'a> {
        let hypotheses = rule.guards.iter().filter_map(|guard| match guard {
            Guard::Holds(condition) => Some(condition),
            Guard::Is(..) | Guard::Exists(_) | Guard::Unless(_) => None,
        });
        Equation {
            name: rule.name.clone(),
            group: &rule.group,
            span: rule.span,
            rule: Some(rule),
            variables: rule.variables.clone(),
            left: &rule.left,
            right: &rule.right,
            hypotheses: hypotheses.collect(),
            ranges: Vec::new(),
        }
    }

    /// A text that two equations share only if checking one checks the other.
    pub fn identity(&self) -> String {
        let rule = self.rule.map(|rule| (&rule.name, rule.kind, &rule.widths));
        let types: Vec<_> = self.variables.iter().map(|each| each.ty).collect();
        format!("{:?}", (rule, types, self.left, self.right, &self.hypotheses, &self.ranges))
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &'a Expr> {
        [self.left, self.right].into_iter().chain(self.hypotheses.clone())
    }

    /// Whether a variable has a part in the amount of some shift.
    pub(super) fn shifts_by(&self, variable: usize) -> bool {
        let mut amounts = 0;
        for expr in self.expressions() {
            expr.for_each(&mut |each| {
                if let Head::Op(Op::Shl | Op::LShr | Op::AShr | Op::Fshl | Op::Fshr) = each.head {
                    amounts |= each.operands.last().map_or(0, Expr::variables);
                }
            });
        }
        amounts >> variable & 1 == 1
    }

    /// The types in the pattern, as in `i32` or `i16 and i8`.
    pub(super) fn describe_shape(&self, dimensions: &Dimensions) -> String {
        let mut types = Vec::new();
        self.left.for_each(&mut |each| types.extend(dimensions.resolve(each.ty)));
        if types.iter().any(|ty| ty.bits() > 1) {
            types.retain(|ty| ty.bits() > 1);
        }
        types.sort();
        types.dedup();
        types.iter().map(Type::to_string).collect::<Vec<_>>().join(" and ")
    }

    /// The claim at one shape, with `fixed` values for some variables. None if it is ill-typed.
    pub(super) fn instance(
        &self,
        dimensions: &Dimensions,
        fixed: &[(usize, u128)],
    ) -> Option<Instance> {
        let mut instance = Instance::default();
        for (index, variable) in self.variables.iter().enumerate() {
            let (dag, ty) = (&mut instance.claim.dag, dimensions.resolve(variable.ty)?);
            instance.variables.push(match fixed.iter().find(|(each, _)| *each == index) {
                Some(&(_, bits)) => dag.constant(ty, bits),
                None => dag.input(ty),
            });
        }
        let expected = match (self.rule.map(|rule| rule.kind), self.left.head) {
            (Some(RuleKind::Refinement), Head::Op(op)) => {
                let operands = self.left.operands.iter();
                let operands = operands.map(|each| each.fold(dimensions, &mut instance));
                let operands = operands.collect::<Option<Vec<_>>>()?;
                let node = Node::new(op, dimensions.resolve(self.left.ty)?, &operands);
                instance.claim.dag.add(node.with_flags(Flags::PARTIAL))
            }
            _ => self.left.fold(dimensions, &mut instance)?,
        };
        let actual = self.right.fold(dimensions, &mut instance)?;
        instance.claim.pairs.push(Pair::new(expected, actual));
        for hypothesis in &self.hypotheses {
            let condition = hypothesis.fold(dimensions, &mut instance)?;
            instance.claim.assumptions.push(condition);
        }
        self.ranges.iter().for_each(|(index, range)| instance.confine(*index, range));
        Some(instance)
    }

    /// The claim with its sides exchanged, if that says more. An e-graph may put either side of a
    /// rewrite for the other, and a side that computes a NaN may give any.
    pub(super) fn converse(&self, Instance { claim, .. }: &Instance) -> Option<Claim> {
        let Pair { expected, actual, .. } = claim.pairs[0];
        let is_two_way = self.rule.is_none_or(|rule| rule.kind == RuleKind::Rewrite);
        (is_two_way && claim.dag.iter().any(|(_, node)| node.op.makes_float()))
            .then(|| Claim { pairs: vec![Pair::new(actual, expected)], ..claim.clone() })
    }

    /// The variables' values, and what each side comes to.
    pub(super) fn describe(&self, instance: &Instance, found: &Counterexample) -> String {
        let (dag, pair) = (&instance.claim.dag, instance.claim.pairs[0]);
        let values = dag.evaluate(&found.inputs);
        let show = |value: Value| show_bits(dag[value].ty, values[value.index()]);
        let variables = self.variables.iter().zip(&instance.variables);
        let variables = variables.map(|(each, &value)| format!("{} = {}", each.name, show(value)));
        let bounds = instance.bounds.iter().map(|&(bound, index, value)| {
            let (bound, name) = (bound.name(), &self.variables[index].name);
            format!("({bound} {name}) = {}", show(value))
        });
        let given = variables.chain(bounds).collect::<Vec<_>>().join(", ");
        let (left, right) = (show(pair.expected), show(pair.actual));
        if left == right {
            let Counterexample { expected, got, .. } = found;
            return format!(
                "with {given}, one side may be the NaN {got:#x} where the other is {expected:#x}"
            );
        }
        format!("with {given}, the left is {left} and the right is {right}")
    }
}

/// A value in hexadecimal, lane by lane.
pub fn show_bits(ty: Type, bits: u128) -> String {
    let lanes: Vec<_> = (0..ty.lanes()).map(|i| format!("{:#x}", ty.lane(bits, i))).collect();
    if ty.is_vector() { format!("<{}>", lanes.join(", ")) } else { lanes.concat() }
}

/// An equation at one shape.
#[derive(Clone, Default)]
pub struct Instance {
    pub claim: Claim,
    pub variables: Vec<Value>,
    /// What stands for each bound that the analysis might know of a variable.
    bounds: Vec<(Bound, usize, Value)>,
}

impl Instance {
    /// Whether a hypothesis is false on constants alone.
    pub fn is_ruled_out(&self) -> bool {
        self.claim.assumptions.iter().any(|&each| self.claim.dag.as_constant(each) == Some(0))
    }

    /// Assumes that a variable is in `range`, read as signed if that starts below zero.
    fn confine(&mut self, variable: usize, range: &RangeInclusive<i128>) {
        let (dag, value) = (&mut self.claim.dag, self.variables[variable]);
        let size = dag[value].ty.size();
        let (op, least, most) = match *range.start() {
            0.. => (Op::Ule, 0, mask(size) as i128),
            _ => (Op::Sle, !mask(size - 1) as i128, mask(size - 1) as i128),
        };
        let number = dag.bitcast(value, Type::int(size));
        let [start, end] = [range.start(), range.end()]
            .map(|&end| dag.constant(Type::int(size), end.clamp(least, most) as u128));
        self.claim.assumptions.extend([dag.op(op, &[start, number]), dag.op(op, &[number, end])]);
    }

    fn nodes(&mut self) -> DagNodes<'_> {
        DagNodes { dag: &mut self.claim.dag, variables: &self.variables }
    }
}

impl Algebra for Instance {
    type Item = Value;

    fn variable(&mut self, index: usize, ty: Type) -> Option<Value> {
        self.nodes().variable(index, ty)
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.nodes().constant(ty, bits)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Value], source: Type) -> Value {
        self.nodes().apply(op, ty, operands, source)
    }

    /// A fresh input that is only assumed to bound the variable in every lane, so that the proof
    /// holds however little the analysis knows.
    fn bound(&mut self, bound: Bound, variable: usize, ty: Type) -> Option<Value> {
        if let Some(known) = self.bounds.iter().find(|each| (each.0, each.1) == (bound, variable)) {
            return Some(known.2);
        }
        let (dag, value) = (&mut self.claim.dag, self.variables[variable]);
        let element = dag.input(ty.element());
        let limit = if ty.is_vector() { dag.typed(Op::Splat, ty, &[element]) } else { element };
        self.claim.assumptions.push(match bound {
            Bound::Least => dag.op(Op::Ule, &[limit, value]),
            Bound::Greatest => dag.op(Op::Ule, &[value, limit]),
            Bound::MaybeOnes => {
                let kept = dag.op(Op::And, &[value, limit]);
                dag.op(Op::Eq, &[kept, value])
            }
        });
        self.bounds.push((bound, variable, limit));
        Some(limit)
    }
}
