//! Shows that each built-in rule fires on some input.
//!
//! The input is the rule's own left side. Its types, constants and facts are drawn at random until
//! the guards hold. It is then imported and saturated as any window is, with no other rewrite. So
//! a rule fails here if its guards contradict each other, if the analyses always fold its left side
//! first, or if an earlier refinement hides it.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::analysis::ClassData;
use super::graph::{Graph, bound_of};
use super::import::import;
use super::rule_id::RuleId;
use super::rule_index::{RuleIndex, RuleSet};
use super::saturate::{Budget, saturate};
use super::searchers::{SEARCHERS, TRUTH_TABLE};
use crate::ir::{Dag, Facts, Flags, Op, Type, Value, mask};
use crate::machine::expr::{
    Algebra, Bound, DagNodes, Dimension, Dimensions, Expr, Head, Numbers, Variable,
};
use crate::machine::rules::{Guard, Property, Rule, RuleFile, RuleKind};
use crate::machine::table::BankId;
use crate::machine::target::Target;
use crate::optimize::region::{Annotation, Placement, ValueId, Window};

/// How many choices of types are drawn for a rule, and how many choices of values for each.
const SHAPES: usize = 4_000;
const DRAWS_PER_SHAPE: usize = 30;
/// How many of the inputs that meet the guards are given to the e-graph.
const RUNS: usize = 200;

#[test]
fn each_built_in_rule_fires() {
    let (mut seen, mut idle) = (FxHashSet::default(), Vec::new());
    for target in Target::all() {
        let rules = target.with_every_extension().load(&[]).unwrap().library.rules;
        for (index, rule) in rules.iter().enumerate() {
            let is_new = seen.insert((rule.name.clone(), rule.widths.clone()));
            if (is_new || rule.kind == RuleKind::Refinement) && !fires(&rules, index) {
                idle.push(format!("{} on {target}", rule.name));
            }
        }
    }
    assert!(seen.len() > 1_000, "only {} rules were tried", seen.len());
    assert!(idle.is_empty(), "these fire on no input that was tried: {idle:#?}");
}

#[test]
fn a_rule_that_cannot_fire_is_found() {
    let text = "(widths 32)
        (rule fine (add ?x #c) => (sub ?x (neg #c)) :if (between #c 5 9))
        (rule folded-first (ult ?x 0) => 0)
        (rule contradictory (add ?x #c) => ?x :if (eq #c 0) :unless (eq #c 0))
        (refine hidden (shl:i32 ?x ?n) => (shl ?x (urem ?n 32)))";
    let target: Target = "gfx950".parse().unwrap();
    let rules = target.load(&[RuleFile::new("my.rules", text)]).unwrap().library.rules;
    let fired = (rules.len() - 4..rules.len()).map(|index| fires(&rules, index));
    assert_eq!(fired.collect::<Vec<_>>(), [true, false, false, false]);
}

fn fires(rules: &[Rule], index: usize) -> bool {
    let (rule, rng) = (&rules[index], &mut Rng::with_seed(1));
    // The first refinement that applies is used, so the earlier ones take part.
    let is_rival = |other: &&Rule| {
        [other.kind, rule.kind] == [RuleKind::Refinement; 2] && other.left.head == rule.left.head
    };
    let rules: Vec<Rule> = rules[..index].iter().filter(is_rival).chain([rule]).cloned().collect();
    let (literals, mut unrestricted, mut runs) = (literals(rule), rule.clone(), 0);
    unrestricted.widths = None;
    for _ in 0..SHAPES {
        let Some(dimensions) = draw_shape(rng, rule, &unrestricted) else { continue };
        let mut draws =
            (0..DRAWS_PER_SHAPE).filter_map(|_| Sample::draw(rng, rule, dimensions, &literals));
        let Some(window) = draws.next().and_then(|sample| sample.window(rule)) else { continue };
        if last_rule_applies(&rules, &window) {
            return true;
        }
        runs += 1;
        if runs == RUNS {
            break;
        }
    }
    false
}

fn last_rule_applies(rules: &[Rule], window: &Window) -> bool {
    let last = rules.len() - 1;
    let is_on_table = matches!(rules[last].left.head, Head::Table(_));
    let run = |count: usize| -> Graph {
        let is_enabled = |id| match id {
            RuleId::Written(index) => index < count,
            RuleId::Searcher(at) => is_on_table && SEARCHERS[at].name == TRUTH_TABLE,
            _ => false,
        };
        let set = RuleSet { rules, rule_index: &RuleIndex::new(rules, false, is_enabled) };
        let mut imported = import(window, &set, &|_, _| false);
        // A table is written out as its rows, among which the rule's right side may be already.
        imported.graph.hooks.redundant = is_on_table.then(Vec::new);
        let budget = Budget { rounds: 1, nodes: 1_000, matches: 100, simplifying_rounds: 0 };
        saturate(&mut imported.graph, &imported.outputs, &set, budget);
        imported.graph
    };
    match rules[last].kind {
        // A refinement replaces a node on import, and leaves no record.
        RuleKind::Refinement => run(last + 1).egraph.nodes() != run(last).egraph.nodes(),
        _ => {
            let Graph { history, hooks, .. } = run(last + 1);
            let mut uses = history.iter().chain(hooks.redundant.iter().flatten());
            uses.any(|each| each.rule == RuleId::Written(last))
        }
    }
}

/// Widths and lane counts at which the rule is claimed and well typed, if this draw gives such.
/// `unrestricted` is the rule without its list of widths, which only a whole shape can meet.
fn draw_shape(rng: &mut Rng, rule: &Rule, unrestricted: &Rule) -> Option<Dimensions> {
    const WIDTHS: [u8; 16] = [1, 8, 8, 16, 16, 32, 32, 32, 64, 64, 128, 2, 4, 24, 48, 96];
    const LANES: [u8; 8] = [1, 1, 1, 2, 4, 4, 8, 16];
    let (mut dimensions, mut is_consistent) = (Dimensions::default(), true);
    let widths = rule.widths.as_deref().unwrap_or(&WIDTHS);
    // A half and its whole settle each other, and a scalar may be half of a scalar or of a vector.
    let mut types = Vec::new();
    rule.left.for_each(&mut |each| types.push(each.ty));
    rng.shuffle(&mut types);
    for ty in types {
        for (dimension, choices) in [(ty.lanes, &LANES[..]), (ty.bits, widths)] {
            if let (Dimension::Unknown(index), 0) = (dimension, dimensions.value(dimension)) {
                dimensions.0[usize::from(index)] = choices[rng.usize(..choices.len())];
                is_consistent &= unrestricted.complete(&mut dimensions);
            }
        }
    }
    let is_false = |guard: &Expr| guard.fold(&dimensions, &mut Numbers(|_| None)) == Some(0);
    let is_ruled_out = is_consistent && conditions(rule).any(is_false);
    (is_consistent
        && !is_ruled_out
        && rule.complete(&mut dimensions)
        && [&rule.left, &rule.right].iter().all(|side| side.is_well_typed(&dimensions)))
    .then_some(dimensions)
}

fn conditions(rule: &Rule) -> impl Iterator<Item = &Expr> {
    rule.guards.iter().filter_map(|it| if let Guard::Holds(expr) = it { Some(expr) } else { None })
}

/// The constants in a rule's guards. Those that meet the guards are often near them.
fn literals(rule: &Rule) -> Vec<Head> {
    let mut all = vec![Head::Literal(0)];
    for condition in conditions(rule) {
        condition.for_each(&mut |each| {
            let is_literal = matches!(each.head, Head::Literal(_) | Head::Bits(_));
            all.extend(is_literal.then_some(each.head));
        });
    }
    all
}

fn draw_value(rng: &mut Rng, ty: Type, literals: &[Head]) -> u128 {
    let (width, literal) = (ty.bits(), literals[rng.usize(..literals.len())]);
    let power = |rng: &mut Rng| 1u128 << rng.u32(..width);
    let index = |rng: &mut Rng| rng.u128(..2 * u128::from(ty.lanes()));
    let lane = match (rng.u8(..10), literal) {
        (0..4, Head::Bits(bits)) => {
            let changed = rng.u32(..=ty.lanes());
            return ty.pack(|at| if at == changed { index(rng) } else { ty.lane(bits, at) });
        }
        (0..2, _) if ty.is_vector() => return ty.pack(|_| index(rng) & mask(width)),
        (0..3, Head::Literal(number)) => number.wrapping_add(rng.i128(-1..=1)) as u128,
        (3, _) => rng.u128(..4),
        (4, _) => rng.u128(..=u128::from(width)),
        (5, _) => power(rng).wrapping_add(rng.i128(-1..=1) as u128),
        (6, _) => power(rng).wrapping_sub(power(rng)),
        (7, _) => power(rng) | power(rng),
        _ => rng.u128(..) & mask(rng.u32(1..=width)),
    };
    ty.splat(if rng.u8(..6) == 0 { lane.wrapping_neg() } else { lane })
}

/// Values of a rule's variables that meet its guards.
struct Sample {
    dimensions: Dimensions,
    values: Vec<u128>,
    /// What the e-graph is told of each. It is true of the value.
    known: Vec<ClassData>,
}

impl Sample {
    fn draw(rng: &mut Rng, rule: &Rule, dimensions: Dimensions, literals: &[Head]) -> Option<Self> {
        let mut sample = Sample { dimensions, values: Vec::new(), known: Vec::new() };
        for &Variable { ty, is_constant, .. } in &rule.variables {
            let ty = dimensions.resolve(ty)?;
            let value = draw_value(rng, ty, literals) & mask(ty.size());
            let most = (0..ty.lanes()).map(|at| ty.lane(value, at)).fold(1, u128::max);
            sample.values.push(value);
            sample.known.push(match (is_constant, rng.bool()) {
                (true, _) => ClassData::constant(ty, value),
                (false, true) => ClassData::new(ty, Facts::range(ty, 0, most), false),
                (false, false) => ClassData::new(ty, Facts::unknown(ty), false),
            });
        }
        // Chance would seldom meet a guard such as `(eq #half (shl 1 #n))`.
        for condition in conditions(rule) {
            if let (Head::Op(Op::Eq), [left, right]) = (condition.head, &condition.operands[..])
                && let (Head::Variable(index), true) = (left.head, left.is_constant)
            {
                sample.values[index] = sample.evaluate(right)?;
                sample.known[index] =
                    ClassData::constant(sample.known[index].ty, sample.values[index]);
            }
        }
        let holds = |condition: &Expr| {
            let truth = dimensions.resolve(condition.ty).map(|ty| ty.splat(1));
            truth.is_some() && sample.evaluate(condition) == truth
        };
        conditions(rule).all(holds).then_some(sample)
    }

    fn evaluate(&self, expr: &Expr) -> Option<u128> {
        let inner = Numbers(|index: usize| Some(self.values[index]));
        expr.fold(&self.dimensions, &mut WithBounds { inner, known: &self.known })
    }

    /// The rule's left side, with what its guards need: their conditions as assumptions, and what
    /// must exist as further outputs.
    fn window(&self, rule: &Rule) -> Option<Window> {
        let mut dag = Dag::default();
        let leaf = |known: &ClassData| match known.constant {
            Some(bits) => dag.constant(known.ty, bits),
            None => dag.input(known.ty),
        };
        let variables: Vec<Value> = self.known.iter().map(leaf).collect();
        let mut build = |expr: &Expr| {
            let inner = DagNodes { dag: &mut dag, variables: &variables };
            expr.fold(&self.dimensions, &mut WithBounds { inner, known: &self.known })
        };
        let (mut outputs, mut assumptions) = (vec![build(&rule.left)?], Vec::new());
        for guard in &rule.guards {
            match guard {
                Guard::Holds(condition) if !condition.is_constant => {
                    assumptions.push(build(condition)?);
                }
                Guard::Exists(expr) => outputs.push(build(expr)?),
                _ => {}
            }
        }
        if rule.kind == RuleKind::Refinement {
            dag.flag(outputs[0], Flags::PARTIAL);
        }
        let mut notes: Vec<_> = dag.iter().map(|(_, node)| Annotation::blank(node.ty)).collect();
        for (value, known) in variables.iter().zip(&self.known) {
            notes[value.index()].facts = known.facts;
        }
        for &condition in &assumptions {
            let ty = dag[condition].ty;
            notes[condition.index()].facts = Facts::constant(ty, ty.splat(1));
        }
        for guard in &rule.guards {
            if let Guard::Is(property, variable) = *guard {
                let note = &mut notes[variables[variable].index()];
                note.is_uniform |= property == Property::Uniform;
                note.is_noundef |= property == Property::Noundef;
            }
        }
        let output = |(index, value)| {
            let placement = Placement::new(value, BankId(0), 0);
            (ValueId::Output(index, 0), placement)
        };
        let outputs = outputs.into_iter().enumerate().map(output).collect();
        Some(Window { dag, notes, assumptions, outputs, ..Window::default() })
    }
}

/// An algebra that also has `(greatest ?x)` and the like.
struct WithBounds<'a, A> {
    inner: A,
    known: &'a [ClassData],
}

impl<A: Algebra> Algebra for WithBounds<'_, A> {
    type Item = A::Item;

    fn variable(&mut self, index: usize, ty: Type) -> Option<A::Item> {
        self.inner.variable(index, ty)
    }

    fn constant(&mut self, ty: Type, bits: u128) -> A::Item {
        self.inner.constant(ty, bits)
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[A::Item], source: Type) -> A::Item {
        self.inner.apply(op, ty, operands, source)
    }

    fn bound(&mut self, bound: Bound, variable: usize, ty: Type) -> Option<A::Item> {
        Some(self.inner.constant(ty, bound_of(bound, &self.known[variable])))
    }
}
