//! One attempt at a proof, by SAT sweeping. The actual side is blasted after the expected one, and
//! each of its words that behaves like an expected word on the samples is proved equal and replaced
//! by it. Equal inner values then lead to shared circuits, and every query stays local.

use dashu_int::IBig;

use super::blast::{BlastMode, Blaster, has_products, inner_nodes};
use super::circuit::{Bit, Clauses};
use super::diagrams::{self, Satisfiability};
use super::knowledge;
use super::obligation::Check;
use super::polynomial_map::PolynomialMap;
use super::words::{self, Word};
use crate::ir::{Dag, Op, Value, evaluate, mask, signed};

/// With fewer samples than this, too many words look alike to be worth a query.
const MIN_SAMPLES: usize = 4;

/// How many look-alikes of one word are tried.
const MAX_CANDIDATES: usize = 2;

/// A query without the shared gates may spend one part in this many of what is left of the budget.
/// One about an inner word may spend all but that, since little can be proved after it has failed.
const MINOR_SHARE: u64 = 3;

/// Where two sides share more gates than this, they are first compared without them.
const MIN_GATES_TO_CUT: usize = 256;

/// Making this many gates takes one from the budget.
const GATES_PER_UNIT: usize = 128;

/// So does stating this many as clauses, or finding values for them.
const STATED_GATES_PER_UNIT: usize = 64;

/// So do this many steps of decision diagrams.
const STEPS_PER_UNIT: u64 = 200;

/// What either method spends on its first try. Most queries that it can settle need less.
const FEW_STEPS: u64 = 20_000;
const FEW_CONFLICTS: u64 = 100;

/// How many steps a second try may take, which bounds its memory.
const MAX_STEPS: u64 = 1_000_000;

/// Whole multipliers and dividers are slow even to state as clauses. Of circuits with more gates
/// than this for each unit of the budget, the solver settles hardly any.
const SOLVABLE_GATES_PER_UNIT: u64 = 8;

/// Scalar checks that must hold wherever some scalar hypotheses do.
#[derive(Clone)]
pub struct ProofGoal {
    pub hypotheses: Vec<Value>,
    pub checks: Vec<Check>,
}

/// The end of an attempt, or of a query in it.
#[derive(Debug, PartialEq, Eq)]
pub enum SweepOutcome {
    Holds,
    /// Inputs on which the circuits differ. With free gates in them, the nodes may not.
    Model(Vec<u128>),
    OutOfBudget,
}

/// What attempts pass on to each other.
pub struct ProofProgress {
    /// Likenesses that hold wherever the hypotheses of the goal in hand do.
    pub lemmas: Vec<Likeness>,
    /// How many steps may yet go to decision diagrams that settle nothing. They are counted apart,
    /// so that the SAT solver keeps its budget for what diagrams cannot do.
    steps: u64,
}

impl ProofProgress {
    pub fn new(budget: u64) -> ProofProgress {
        ProofProgress { lemmas: Vec::new(), steps: budget.saturating_mul(STEPS_PER_UNIT) }
    }
}

/// The state of an attempt.
pub struct Sweep<'a> {
    blaster: Blaster<'a>,
    /// The values of all nodes on some inputs that meet the hypotheses.
    samples: Vec<&'a [u128]>,
    /// The nodes that later ones may be replaced by.
    targets: Vec<Value>,
    progress: &'a mut ProofProgress,
    clauses: Option<Clauses>,
    /// How many of the premises the clauses have.
    stated: usize,
    /// The size past which the circuit is not given to the solver.
    max_gates: u64,
}

/// The `len` bits of `value` from `start` look like those of `target` from `offset`.
#[derive(Clone, Copy)]
pub struct Likeness {
    value: Value,
    target: Value,
    start: usize,
    offset: usize,
    len: usize,
    is_flipped: bool,
}

impl<'a> Sweep<'a> {
    pub fn run(
        dag: &'a Dag,
        goal: &ProofGoal,
        samples: &'a [Vec<u128>],
        progress: &'a mut ProofProgress,
        mode: BlastMode,
        budget: &mut u64,
    ) -> SweepOutcome {
        let hypotheses = || goal.hypotheses.iter().copied();
        let premises = dag.reachable(hypotheses());
        let mut expected =
            dag.reachable(hypotheses().chain(goal.checks.iter().map(|check| check.expected)));
        let inner = dag
            .iter()
            .filter(|(value, _)| expected[value.index()])
            .flat_map(|(_, node)| inner_nodes(node));
        let inner: Vec<Value> = inner.filter_map(|node| dag.find(node)).collect();
        inner.iter().for_each(|value| expected[value.index()] = true);
        let sides = goal.checks.iter().flat_map(|check| [check.expected, check.actual]);
        let live = dag.reachable(hypotheses().chain(sides).chain(inner));
        let is_met = |bits: &&Vec<u128>| hypotheses().all(|each| bits[each.index()] == 1);
        let mut attempt = Sweep {
            blaster: Blaster::new(dag, knowledge::given(dag, &live, &goal.hypotheses), mode),
            samples: samples.iter().filter(is_met).map(|bits| &bits[..]).collect(),
            targets: Vec::new(),
            progress,
            clauses: None,
            stated: 0,
            max_gates: match mode {
                BlastMode::Full if has_products(dag, &live) => {
                    budget.saturating_mul(SOLVABLE_GATES_PER_UNIT)
                }
                _ => u64::MAX,
            },
        };
        let among = |set: &[bool], known: &[bool]| -> Vec<Value> {
            let is_new =
                |value: &Value| set[value.index()] && known.get(value.index()) != Some(&true);
            dag.iter().map(|(value, _)| value).filter(is_new).collect()
        };
        among(&premises, &[]).into_iter().for_each(|value| attempt.blaster.blast(value));
        for hypothesis in hypotheses() {
            attempt.blaster.equate(attempt.blaster.word(hypothesis)[0], Bit::TRUE);
        }
        attempt.blaster.is_in_hypotheses = false;
        let outcome = if attempt.blaster.premises.contains(&Bit::FALSE) {
            SweepOutcome::Holds
        } else {
            among(&expected, &premises).into_iter().for_each(|value| attempt.blaster.blast(value));
            attempt.targets = among(&expected, &[]);
            attempt.finish(&among(&live, &expected), goal, mode, budget)
        };
        let stated = attempt.clauses.map_or(0, |it| it.solver.variables());
        let work = attempt.blaster.circuit.len() / GATES_PER_UNIT + stated / STATED_GATES_PER_UNIT;
        *budget = budget.saturating_sub(1 + work as u64);
        outcome
    }

    fn finish(
        &mut self,
        actual: &[Value],
        goal: &ProofGoal,
        mode: BlastMode,
        budget: &mut u64,
    ) -> SweepOutcome {
        let is_computed = self.blaster.dag.reachable(goal.checks.iter().map(|check| check.actual));
        for &value in actual {
            let gates = self.blaster.circuit.len();
            self.blaster.blast(value);
            self.match_quotients(value);
            let is_new = self.blaster.word(value).iter().any(|bit| bit.gate() >= gates);
            let is_result = goal.checks.iter().any(|check| check.actual == value);
            if let Some(&lemma) = self.progress.lemmas.iter().find(|lemma| lemma.value == value) {
                self.merge(lemma);
            } else if is_new
                && is_computed[value.index()]
                && !is_result
                && self.samples.len() >= MIN_SAMPLES
            {
                self.sweep(value, budget);
            }
        }
        self.blaster.state_order_laws();
        if mode != BlastMode::Sketch {
            let laws = self.blaster.floats.laws(&mut self.blaster.circuit);
            self.blaster.premises.extend(laws);
        }
        for check in &goal.checks {
            let [expected, actual] =
                [check.expected, check.actual].map(|each| self.blaster.word(each));
            match self.compare(&actual, &expected, true, budget) {
                SweepOutcome::Holds => {}
                other => return other,
            }
        }
        SweepOutcome::Holds
    }

    fn sweep(&mut self, value: Value, budget: &mut u64) {
        let mut alike: Vec<Likeness> =
            self.targets.iter().flat_map(|&target| self.likenesses(value, target)).collect();
        alike.sort_by_key(|likeness| std::cmp::Reverse(likeness.len));
        let mut tried: Vec<Word> = Vec::new();
        for likeness in &alike {
            let [ours, theirs] = self.bits_of(*likeness);
            if ours == theirs || tried.len() == MAX_CANDIDATES {
                return;
            } else if tried.contains(&theirs) {
                continue;
            }
            let mut share = *budget - *budget / MINOR_SHARE;
            *budget -= share;
            let outcome = self.compare(&ours, &theirs, false, &mut share);
            *budget += share;
            if outcome == SweepOutcome::Holds {
                self.progress.lemmas.push(*likeness);
                return self.merge(*likeness);
            }
            tried.push(theirs);
        }
    }

    /// Replaces the bits of a proved likeness by its target's.
    fn merge(&mut self, likeness: Likeness) {
        let [ours, theirs] = self.bits_of(likeness);
        ours.iter().zip(&theirs).for_each(|(&bit, &kept)| self.blaster.equate(bit, kept));
    }

    /// The bits of the value and of the target that are alike.
    fn bits_of(&self, like: Likeness) -> [Word; 2] {
        let theirs = &self.blaster.word(like.target)[like.offset..][..like.len];
        let theirs = theirs.iter().map(|bit| bit.flipped_if(like.is_flipped)).collect();
        [self.blaster.word(like.value)[like.start..][..like.len].to_vec(), theirs]
    }

    /// The ways in which the two agree on all samples, as far as they overlap: from their lowest
    /// bits, or with one of them as the other's high half.
    fn likenesses(&self, value: Value, target: Value) -> impl Iterator<Item = Likeness> {
        let dag = self.blaster.dag;
        let [ours, theirs] = [value, target].map(|each| dag[each].ty.size() as usize);
        let ways = [
            (0, 0, false, ours == theirs || ours.min(theirs) >= 8),
            (0, 0, true, ours == 1 && theirs == 1),
            (0, ours, false, theirs == 2 * ours),
            (theirs, 0, false, ours == 2 * theirs),
        ];
        let len = ours.min(theirs);
        let ways = ways.into_iter().filter(move |way| way.3 && dag[target].op != Op::Const);
        ways.map(move |(start, offset, is_flipped, _)| Likeness {
            value,
            target,
            start,
            offset,
            len,
            is_flipped,
        })
        .filter(move |like| {
            let part =
                |bits: &[u128], of: Value, from: usize| bits[of.index()] >> from & mask(len as u32);
            let agrees = |bits: &&[u128]| {
                (part(bits, value, like.start) == part(bits, target, like.offset))
                    != like.is_flipped
            };
            self.samples.iter().all(agrees)
        })
    }

    /// Replaces `value` by any expected quotient by a constant that algebra shows it to be.
    fn match_quotients(&mut self, value: Value) {
        let dag = self.blaster.dag;
        for &target in &self.targets {
            let (node, is_signed) = (dag[target], matches!(dag[target].op, Op::SDiv | Op::SRem));
            let (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, &[dividend, divisor]) =
                (node.op, node.operands())
            else {
                continue;
            };
            let Some(divisor @ 1..) = dag.as_constant(divisor) else { continue };
            let (len, op) = (
                node.ty.bits().min(dag[value].ty.size()),
                if is_signed { Op::SDiv } else { Op::UDiv },
            );
            let agrees = |bits: &&[u128]| {
                (evaluate(op, node.ty, node.ty, [bits[dividend.index()], divisor, 0])
                    ^ bits[value.index()])
                    & mask(len)
                    == 0
            };
            if len < 8 || dag[value].op == Op::Const || !self.samples.iter().all(agrees) {
                continue;
            }
            let (ours, x) = (self.blaster.word(value), self.blaster.word(dividend));
            let theirs = self.blaster.quotient_of(node);
            let divisor =
                if is_signed { signed(divisor, node.ty.bits()).into() } else { divisor.into() };
            let polynomials = self.blaster.polynomials.as_mut();
            if polynomials.is_some_and(|polynomials| {
                is_quotient(polynomials, &ours[..len as usize], &x, divisor, is_signed)
            }) {
                ours.iter().zip(&theirs).for_each(|(&bit, &kept)| self.blaster.equate(bit, kept));
            }
        }
    }

    /// Whether the words are equal wherever the premises hold. Algebra is asked first, then decision
    /// diagrams, and then the SAT solver. For a result, the last two take a second turn.
    fn compare(&mut self, a: &[Bit], b: &[Bit], is_result: bool, budget: &mut u64) -> SweepOutcome {
        if a == b {
            return SweepOutcome::Holds;
        }
        let common =
            self.blaster.polynomials.as_mut().map_or(0, |polynomials| {
                polynomials.modular(a).common_bits(&polynomials.modular(b))
            });
        let circuit = &mut self.blaster.circuit;
        let mut differences = circuit.zip(a, b, |circuit, a, b| circuit.xor(a, b));
        let known: Word = differences.drain(..common.min(a.len())).collect();
        differences.retain(|&bit| bit != Bit::FALSE);
        if differences.is_empty() {
            return SweepOutcome::Holds;
        }
        if *budget == 0 || self.blaster.circuit.len() as u64 > self.max_gates {
            return SweepOutcome::OutOfBudget;
        }
        self.blaster.premises.extend(words::not(&known));
        if let Some(outcome) = self.by_diagrams(&differences, FEW_STEPS, budget) {
            return outcome;
        }
        if is_result && self.progress.steps > 0 {
            let mut share = FEW_CONFLICTS.min(*budget);
            *budget -= share;
            let outcome = self.by_clauses([a, b], &differences, &mut share);
            *budget += share;
            if outcome != SweepOutcome::OutOfBudget {
                return outcome;
            } else if let Some(outcome) = self.by_diagrams(&differences, MAX_STEPS, budget) {
                return outcome;
            }
        }
        self.by_clauses([a, b], &differences, budget)
    }

    /// Whether one of the `differences` can be true, unless that takes more than `most` steps.
    fn by_diagrams(
        &mut self,
        differences: &[Bit],
        most: u64,
        budget: &mut u64,
    ) -> Option<SweepOutcome> {
        let allowed = Some(most.min(self.progress.steps)).filter(|&steps| steps > 0)?;
        let (question, mut left) = (self.blaster.circuit.any(differences), allowed);
        let Blaster { circuit, premises, .. } = &self.blaster;
        let order = self.blaster.by_columns();
        let Some(answer) = diagrams::solve(circuit, &order, question, premises, &mut left) else {
            self.progress.steps -= allowed;
            return None;
        };
        *budget = budget.saturating_sub((allowed - left) / STEPS_PER_UNIT);
        Some(match answer {
            Satisfiability::Never => SweepOutcome::Holds,
            Satisfiability::Model(gates) => {
                SweepOutcome::Model(inputs(&self.blaster, |bit| bit.value(&gates)))
            }
        })
    }

    /// The same by the SAT solver, for the differences between two `words`.
    fn by_clauses(
        &mut self,
        words: [&[Bit]; 2],
        differences: &[Bit],
        budget: &mut u64,
    ) -> SweepOutcome {
        let circuit = &self.blaster.circuit;
        let [left, right] = words.map(|word| circuit.cone(word.iter().copied()));
        let shared = || left.iter().zip(&right).map(|(&left, &right)| left && right);
        if shared().filter(|&both| both).count() > MIN_GATES_TO_CUT {
            let cut =
                shared().zip(self.blaster.outputs()).map(|(both, is_output)| both && is_output);
            let mut share = *budget / MINOR_SHARE;
            *budget -= share;
            let answer = Clauses::new(cut.collect()).any(circuit, differences, &mut share);
            *budget += share;
            if answer == Some(false) {
                return SweepOutcome::Holds;
            }
        }
        let clauses = self.clauses.get_or_insert_with(|| Clauses::new(Vec::new()));
        let stated = std::mem::replace(&mut self.stated, self.blaster.premises.len());
        for &premise in &self.blaster.premises[stated..] {
            let literal = clauses.literal(circuit, premise);
            clauses.solver.add([literal]);
        }
        match clauses.any(circuit, differences, budget) {
            Some(false) => SweepOutcome::Holds,
            Some(true) => {
                *budget = budget
                    .saturating_sub((clauses.solver.variables() / STATED_GATES_PER_UNIT) as u64);
                SweepOutcome::Model(inputs(&self.blaster, |bit| clauses.value(bit)))
            }
            None => SweepOutcome::OutOfBudget,
        }
    }
}

/// The inputs in a model.
fn inputs(blaster: &Blaster, value_of: impl Fn(Bit) -> bool) -> Vec<u128> {
    let mut inputs = vec![0; blaster.dag.input_types().len()];
    for (value, node) in blaster.dag.iter().filter(|(_, node)| node.op == Op::Input) {
        let bits = blaster.word(value).into_iter().rev();
        inputs[node.payload as usize] =
            bits.fold(0, |high, bit| high << 1 | u128::from(value_of(bit)));
    }
    inputs
}

/// Whether `word` holds the low bits of `dividend / divisor`. It does if it is the low bits of an
/// integer `q` with `0 <= dividend - divisor * q < divisor`, in sizes. For a multiplication by a
/// rounded-up reciprocal, these bounds are the usual condition on the rounding error.
fn is_quotient(
    polynomials: &mut PolynomialMap,
    word: &[Bit],
    dividend: &[Bit],
    divisor: IBig,
    is_signed: bool,
) -> bool {
    let sign = if is_signed { words::sign(dividend) } else { Bit::FALSE };
    if !sign.is_constant() {
        return false;
    }
    let unit = |is_negative: bool| if is_negative { IBig::NEG_ONE } else { IBig::ONE };
    let size = polynomials.exact(dividend, is_signed).scaled(&unit(sign == Bit::TRUE));
    let direction = unit((sign == Bit::TRUE) != (divisor < IBig::ZERO));
    let divisor = &divisor * unit(divisor < IBig::ZERO);
    let readings =
        [polynomials.modular(word), polynomials.exact(word, false), polynomials.exact(word, true)];
    // Factors of two may have been shifted out of the dividend first.
    (0..=divisor.trailing_zeros().unwrap_or(0)).any(|twos| {
        let (size, divisor) = (polynomials.algebra.floor(&size, twos), &divisor >> twos);
        readings.iter().any(|quotient| {
            let (least, most) =
                polynomials.algebra.bounds(&(&size - &quotient.scaled(&(&divisor * &direction))));
            least >= IBig::ZERO && most < divisor
        })
    })
}
