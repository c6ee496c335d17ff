//! Decides guards from what the analyses know and what the e-graph already holds.

use egg::Id;
use smallvec::SmallVec;

use super::analysis::{ClassData, ENode};
use super::graph::{Built, Graph, bound_of};
use crate::ir::{Op, Type};
use crate::machine::expr::{Algebra, Bound, Dimensions, Expr, Numbers};
use crate::machine::rules::{Guard, Property};

/// Whether a guard is met. Only `:unless` can hold now and fail later, and it only steers.
pub fn holds(guard: &Guard, graph: &Graph, bindings: &[Id], dimensions: &Dimensions) -> bool {
    let mut estimates = Estimator { graph, bindings };
    let mut is_known = |condition: &Expr| {
        let exact = &mut Numbers(|index: usize| graph.known(bindings[index]).constant);
        let bits = (condition.is_constant.then(|| condition.fold(dimensions, exact)).flatten())
            .or_else(|| condition.fold(dimensions, &mut estimates)?.known.constant);
        bits.is_some() && bits == dimensions.resolve(condition.ty).map(|ty| ty.splat(1))
    };
    match guard {
        Guard::Holds(condition) => is_known(condition),
        Guard::Unless(condition) => !is_known(condition),
        Guard::Exists(expr) => lookup(expr, graph, bindings, dimensions).is_some(),
        Guard::Is(property, variable) => {
            let known = graph.known(bindings[*variable]);
            match property {
                Property::Noundef => known.is_noundef,
                Property::Uniform => known.is_uniform,
                Property::Divergent => !known.is_uniform,
                Property::Varying => known.constant.is_none(),
            }
        }
    }
}

/// The class that holds an expression already.
pub fn lookup(expr: &Expr, graph: &Graph, bindings: &[Id], dimensions: &Dimensions) -> Option<Id> {
    let mut lookups = Lookups { graph, bindings };
    let built = expr.fold(dimensions, &mut lookups)??;
    lookups.class(built)
}

/// Whether a guard asks about nodes outside the match. `exists` does, and so does a condition on
/// values that are not constants, since its terms may be in the e-graph as assumptions.
pub(super) fn looks_elsewhere(guard: &Guard) -> bool {
    match guard {
        Guard::Exists(_) => true,
        Guard::Holds(condition) | Guard::Unless(condition) => !condition.is_constant,
        Guard::Is(..) => false,
    }
}

/// Expressions as the classes that hold them already.
struct Lookups<'a> {
    graph: &'a Graph,
    bindings: &'a [Id],
}

impl Lookups<'_> {
    fn class(&self, built: Built) -> Option<Id> {
        match built {
            Built::Class(id) => Some(id),
            Built::Constant(ty, bits) => self.graph.lookup(ENode::leaf(Op::Const, ty, bits)),
        }
    }
}

impl Algebra for Lookups<'_> {
    type Item = Option<Built>;

    fn variable(&mut self, index: usize, _: Type) -> Option<Self::Item> {
        Some(Some(self.graph.built(self.bindings[index])))
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Self::Item {
        Some(Built::Constant(ty, bits))
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Self::Item], source: Type) -> Self::Item {
        let operands: SmallVec<[Built; 3]> = operands.iter().copied().collect::<Option<_>>()?;
        Built::folded(op, ty, &operands, source).or_else(|| {
            let ids = operands.iter().map(|&each| self.class(each));
            let ids: SmallVec<[Id; 3]> = ids.collect::<Option<_>>()?;
            self.graph.lookup(ENode::new(op, ty, &ids)).map(Built::Class)
        })
    }

    fn bound(&mut self, bound: Bound, variable: usize, ty: Type) -> Option<Self::Item> {
        Some(self.constant(ty, bound_of(bound, self.graph.known(self.bindings[variable]))))
    }
}

/// Expressions as what is known of them, without adding them to the e-graph.
struct Estimator<'a> {
    graph: &'a Graph,
    bindings: &'a [Id],
}

#[derive(Clone, Copy)]
struct Estimate {
    known: ClassData,
    class: Option<Id>,
}

impl Estimate {
    fn class(&self, graph: &Graph) -> Option<Id> {
        let ClassData { ty, constant, .. } = self.known;
        self.class.or_else(|| graph.lookup(ENode::leaf(Op::Const, ty, constant?)))
    }
}

impl Algebra for Estimator<'_> {
    type Item = Estimate;

    fn variable(&mut self, index: usize, _: Type) -> Option<Estimate> {
        let id = self.bindings[index];
        Some(Estimate { known: *self.graph.known(id), class: Some(id) })
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Estimate {
        Estimate { known: ClassData::constant(ty, bits), class: None }
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Estimate], _: Type) -> Estimate {
        let known: SmallVec<[_; 3]> = operands.iter().map(|each| &each.known).collect();
        let known = ClassData::of(op, ty, &known);
        if known.constant.is_some() {
            return Estimate { known, class: None };
        }
        // An assumption is a node in a constant class, and is found here.
        let ids = operands.iter().map(|each| each.class(self.graph));
        let ids = ids.collect::<Option<SmallVec<[Id; 3]>>>();
        let class = ids.and_then(|ids| self.graph.lookup(ENode::new(op, ty, &ids)));
        Estimate { known: class.map_or(known, |id| *self.graph.known(id)), class }
    }

    fn bound(&mut self, bound: Bound, variable: usize, ty: Type) -> Option<Estimate> {
        Some(self.constant(ty, bound_of(bound, self.graph.known(self.bindings[variable]))))
    }
}

/// What is known of an expression's value.
pub fn estimate(
    expr: &Expr,
    graph: &Graph,
    bindings: &[Id],
    dimensions: &Dimensions,
) -> Option<ClassData> {
    Some(expr.fold(dimensions, &mut Estimator { graph, bindings })?.known)
}
