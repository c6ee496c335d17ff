//! egg's e-graph, with commutative operators stored once and a record of every change.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use egg::{EGraph, Id, Language};
use smallvec::SmallVec;

use super::analysis::{Analyses, ClassData, ENode};
use super::rule_id::RuleId;
use crate::ir::{Op, Type};
use crate::machine::expr::{Algebra, Bound, Dimensions};
use crate::optimize::report::SaturationLimit;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub egraph: EGraph<ENode, Analyses>,
    /// The applications that changed it, in order.
    pub history: Vec<Application>,
    /// The nodes that rules added without uniting anything.
    pub byproducts: Vec<Byproduct>,
    /// The classes that the analyses found to be constant, in order.
    pub folds: Vec<ConstantFold>,
    /// The round of saturation under way. Import is round 0.
    pub round: u32,
    /// The limits that saturation has reached.
    pub limits: BTreeSet<SaturationLimit>,
    pub hooks: Hooks,
    /// Whether two readers see the bits of one computed NaN.
    pub has_shared_nan: bool,
}

/// What someone who studies saturation asks of it.
#[derive(Clone, Debug, Default)]
pub struct Hooks {
    /// The round after which to stop.
    pub last_round: Option<u32>,
    /// For each rule and searcher, its matches and its time.
    pub profile: Option<BTreeMap<RuleId, (u64, Duration)>>,
    /// The uses of written rules whose two sides were equal already.
    pub redundant: Option<Vec<Application>>,
}

impl Hooks {
    pub fn until(last_round: u32) -> Hooks {
        Hooks { last_round: Some(last_round), ..Hooks::default() }
    }

    pub fn profiling() -> Hooks {
        Hooks { profile: Some(BTreeMap::new()), ..Hooks::default() }
    }

    /// Whether no round may follow this one.
    pub(super) fn is_past(&self, round: u32) -> bool {
        self.last_round.is_some_and(|last| round >= last)
    }

    /// Starts a clock, if there is a profile to [`charge`](Hooks::charge).
    pub(super) fn start(&self) -> Option<Instant> {
        self.profile.is_some().then(Instant::now)
    }

    pub(super) fn charge(&mut self, rule: RuleId, matches: usize, start: Option<Instant>) {
        if let (Some(profile), Some(start)) = (&mut self.profile, start) {
            let total = profile.entry(rule).or_default();
            *total = (total.0 + matches as u64, total.1 + start.elapsed());
        }
    }
}

/// One use of a rule or searcher that joined two classes.
#[derive(Clone, Debug)]
pub struct Application {
    pub rule: RuleId,
    pub round: u32,
    pub matched: Id,
    pub result: Id,
    /// The classes of the rule's variables.
    pub bindings: SmallVec<[Id; 4]>,
    pub dimensions: Dimensions,
    /// The ids of the nodes that it added.
    pub added: Range<usize>,
}

/// Nodes of a right side that was left unfinished, or that folded into the class that it matched.
#[derive(Clone, Debug)]
pub struct Byproduct {
    pub rule: RuleId,
    pub round: u32,
    pub added: Range<usize>,
}

/// A class that the analyses united with a constant.
#[derive(Clone, Copy, Debug)]
pub struct ConstantFold {
    pub class: Id,
    pub constant: Id,
    /// The length of the history at the next rebuild.
    pub applications: usize,
}

impl Graph {
    pub fn known(&self, id: Id) -> &ClassData {
        &self.egraph[id].data
    }

    /// A class as an operand of expressions.
    pub(super) fn built(&self, id: Id) -> Built {
        let ClassData { ty, constant, .. } = *self.known(id);
        constant.map_or(Built::Class(id), |bits| Built::Constant(ty, bits))
    }

    /// How many nodes have ever been added.
    pub fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    pub fn lookup(&self, node: ENode) -> Option<Id> {
        node.op.is_in(self.egraph.analysis.ops).then_some(())?;
        self.egraph.lookup(node).or_else(|| self.egraph.lookup(node.commuted()?))
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Id {
        self.egraph.add(ENode::leaf(Op::Const, ty, bits))
    }

    /// The constant with `element` in every lane.
    pub fn splat(&mut self, ty: Type, element: u128) -> Id {
        self.constant(ty, ty.splat(element))
    }

    /// The class of an operation. One on constants is folded without leaving a node.
    pub fn add(&mut self, op: Op, ty: Type, operands: &[Id]) -> Id {
        if operands.iter().all(|&id| self.known(id).constant.is_some()) {
            let bits =
                |i: usize| operands.get(i).and_then(|&id| self.known(id).constant).unwrap_or(0);
            let bits = crate::ir::evaluate(op, ty, self.known(operands[0]).ty, [0, 1, 2].map(bits));
            return self.constant(ty, bits);
        }
        let node = ENode::new(op, ty, operands);
        let commuted = node.commuted().and_then(|node| self.egraph.lookup(node));
        commuted.unwrap_or_else(|| self.egraph.add(node))
    }

    /// Adds to what is known of a class.
    pub fn learn(&mut self, id: Id, more: &ClassData) {
        let both = self.known(id).meet(more);
        if both != *self.known(id) {
            self.egraph.set_analysis_data(id, both);
        }
    }

    /// Unites `matched` with the class that `build` makes, and records that `rule` did it.
    pub fn equate(
        &mut self,
        rule: RuleId,
        matched: Id,
        (bindings, dimensions): (&[Id], Dimensions),
        build: impl FnOnce(&mut Graph) -> Option<Id>,
    ) {
        let first = self.size();
        let result = build(self);
        let (round, added) = (self.round, first..self.size());
        let unites = result.is_some_and(|result| self.egraph.union(matched, result));
        if !unites && !added.is_empty() {
            self.byproducts.push(Byproduct { rule, round, added: added.clone() });
        }
        let Some(result) = result else { return };
        let log = match (unites, &mut self.hooks.redundant, rule) {
            (true, ..) => &mut self.history,
            (false, Some(redundant), RuleId::Written(_)) => redundant,
            _ => return,
        };
        let bindings = bindings.into();
        log.push(Application { rule, round, matched, result, bindings, dimensions, added });
    }

    /// egg times each rebuild with a clock that takes tens of milliseconds to calibrate, which is
    /// more than all the rest of start-up. A stopped clock serves as well.
    fn restore_congruence(&mut self) {
        thread_local!(static STOPPED: quanta::Clock = quanta::Clock::mock().0);
        STOPPED.with(|clock| quanta::with_clock(clock, || self.egraph.rebuild()));
    }

    /// Restores congruence, also between nodes that unions have made each other's mirror image.
    pub fn rebuild(&mut self) {
        self.restore_congruence();
        let mut mirrored = Vec::new();
        for class in self.egraph.classes().filter(|class| class.data.constant.is_none()) {
            let ordered = class.iter().filter(|node| node.children().is_sorted());
            let others = ordered.filter_map(|node| self.egraph.lookup(node.commuted()?));
            mirrored.extend(others.filter(|&id| id != class.id).map(|id| (class.id, id)));
        }
        if !mirrored.is_empty() {
            mirrored.into_iter().for_each(|(a, b)| _ = self.egraph.union(a, b));
            self.restore_congruence();
        }
        let (folded, applications) = (self.egraph.analysis.folded.drain(..), self.history.len());
        let fold = |(class, constant)| ConstantFold { class, constant, applications };
        self.folds.extend(folded.map(fold));
    }
}

/// Expressions as classes.
pub struct Classes<'a> {
    pub graph: &'a mut Graph,
    pub bindings: &'a [Id],
}

/// A constant becomes a class only when something needs one, so that folding leaves no litter.
#[derive(Clone, Copy)]
pub enum Built {
    Class(Id),
    Constant(Type, u128),
}

impl Built {
    /// The result of an operation, if all its operands are constants.
    pub fn folded(op: Op, ty: Type, operands: &[Built], source: Type) -> Option<Built> {
        let bits = |i: usize| match operands.get(i) {
            Some(Built::Class(_)) => None,
            Some(Built::Constant(_, bits)) => Some(*bits),
            None => Some(0),
        };
        let bits = [bits(0)?, bits(1)?, bits(2)?];
        Some(Built::Constant(ty, crate::ir::evaluate(op, ty, source, bits)))
    }
}

impl Classes<'_> {
    pub fn class(&mut self, built: Built) -> Id {
        match built {
            Built::Class(id) => id,
            Built::Constant(ty, bits) => self.graph.constant(ty, bits),
        }
    }
}

impl Algebra for Classes<'_> {
    type Item = Built;

    fn variable(&mut self, index: usize, _: Type) -> Option<Built> {
        Some(self.graph.built(self.bindings[index]))
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Built {
        Built::Constant(ty, bits)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Built], source: Type) -> Built {
        Built::folded(op, ty, operands, source).unwrap_or_else(|| {
            let ids: SmallVec<[Id; 3]> = operands.iter().map(|&each| self.class(each)).collect();
            Built::Class(self.graph.add(op, ty, &ids))
        })
    }

    fn bound(&mut self, bound: Bound, variable: usize, ty: Type) -> Option<Built> {
        Some(Built::Constant(ty, bound_of(bound, self.graph.known(self.bindings[variable]))))
    }
}

pub(super) fn bound_of(bound: Bound, known: &ClassData) -> u128 {
    let ClassData { ty, facts, .. } = *known;
    ty.splat(match bound {
        Bound::MaybeOnes => facts.maybe_ones(ty),
        Bound::Least if ty.bits() <= 64 => facts.umin.into(),
        Bound::Greatest if ty.bits() <= 64 => facts.umax.into(),
        Bound::Least => 0,
        Bound::Greatest => u128::MAX,
    })
}
