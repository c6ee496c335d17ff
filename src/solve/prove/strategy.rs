//! The order in which proofs are attempted: cheap abstractions first, then cases, then everything.

use super::blast::{BlastMode, has_products, inner_nodes};
use super::choices::number_of;
use super::claim::Unproved;
use super::obligation::{Check, Obligation};
use super::pieces::{self, ProofPiece};
use super::sweep::{ProofGoal, ProofProgress, Sweep, SweepOutcome};
use super::testing::RandomTests;
use crate::ir::{Dag, Node, Op, Type, Value, mask};

/// How many tested inputs guide sweeping.
const MAX_SAMPLES: usize = 64;

/// The most cases into which a goal is split.
const MAX_CASES: usize = 8192;

/// How many signed dividends a goal is split on.
const MAX_SIGNS: usize = 4;

/// How many of the expected side's choices a goal is split on.
const MAX_CHOICES: usize = 3;

/// How many medians' directions a goal is split on.
const MAX_DIRECTIONS: usize = 2;

/// A split is tried only if the budget allows this much for each case.
const UNITS_PER_CASE: u64 = 4;

/// What is spent before a goal is split, at the least.
const UNITS_BEFORE_SPLIT: u64 = 500;

/// A claim of more scalar nodes than this is proved only in pieces, as the work of an attempt on
/// the whole grows faster than its size.
const MAX_WHOLE_NODES: usize = 1_000;

/// A claim of more nodes than this is tried in pieces too.
const MIN_PIECEWISE_NODES: usize = 250;

/// The pieces of a claim share so many times its budget, and so much more for each node.
const PIECE_BUDGETS: u64 = 2;
const UNITS_PER_NODE: u64 = 8;

/// How many random inputs a piece is run on first. One that is cut too short seldom passes.
const PIECE_ROUNDS: u32 = 8;

/// The attempts at a goal, in order.
enum Tactic {
    Whole,
    ByChoices,
    ByAmounts,
    /// The whole goal again with more of the budget, before products get their large circuits.
    Patiently,
    InFull,
}

/// An obligation as scalar goals.
pub struct Prover {
    dag: Dag,
    care: Vec<Value>,
    /// One for each lane of each pair.
    checks: Vec<Check>,
    /// Inputs that meet the assumptions.
    samples: Vec<Vec<u128>>,
    budget: u64,
    progress: ProofProgress,
}

impl Prover {
    pub fn new(obligation: &Obligation, tests: &RandomTests, budget: u64) -> Prover {
        let samples = tests.defined_inputs.iter().take(MAX_SAMPLES).cloned().collect();
        let Obligation { dag, care, checks, .. } = obligation.scalarized();
        Prover::of_scalars(ProofPiece { dag, care, checks, samples }, budget)
    }

    fn of_scalars(
        ProofPiece { mut dag, care, checks, samples }: ProofPiece,
        budget: u64,
    ) -> Prover {
        for node in dag.iter().flat_map(|(_, node)| inner_nodes(node)).collect::<Vec<_>>() {
            dag.add(node);
        }
        Prover { dag, care, checks, samples, budget, progress: ProofProgress::new(budget) }
    }

    /// Proves the obligation, or says why not. Inputs that may refute it are run on `tests`.
    pub fn prove(&mut self, tests: &mut RandomTests) -> Result<(), Unproved> {
        self.checks.retain(|check| {
            check.expected != check.actual && self.dag.as_constant(check.defined) != Some(0)
        });
        let sides = self.checks.iter().flat_map(|check| [check.expected, check.actual]);
        let size = self.dag.reachable(sides).into_iter().filter(|&is_live| is_live).count();
        let mut share =
            self.budget.saturating_mul(PIECE_BUDGETS).saturating_add(UNITS_PER_NODE * size as u64);
        let whole =
            if size > MAX_WHOLE_NODES { Err(Unproved::TooLarge) } else { self.prove_whole(tests) };
        if whole.is_ok() || size <= MIN_PIECEWISE_NODES || tests.has_differed() {
            return whole;
        }
        let defined = self.checks[0].defined;
        let is_common = self.checks.iter().all(|check| check.defined == defined);
        let hypotheses: Vec<_> =
            self.care.iter().copied().chain(is_common.then_some(defined)).collect();
        let mut progress = ProofProgress::new(self.budget);
        let decide = &mut |piece| Prover::decide(piece, &mut share, &mut progress);
        pieces::prove(&self.dag, &hypotheses, &self.checks, &self.samples, decide).map_or(whole, Ok)
    }

    /// Whether a piece holds, unless the budget runs out. It is small, and always defined.
    fn decide(piece: ProofPiece, budget: &mut u64, progress: &mut ProofProgress) -> Option<bool> {
        let (dag, care, checks) = (piece.dag.clone(), piece.care.clone(), piece.checks.clone());
        let goal = ProofGoal { hypotheses: care.clone(), checks: checks.clone() };
        let places = vec![(0, 0); checks.len()];
        let obligation = Obligation { dag, care, checks, places, ..Obligation::default() };
        let mut tests = RandomTests::new(&obligation);
        *budget = budget.checked_sub(1)?;
        tests.run(PIECE_ROUNDS);
        if tests.has_differed() {
            return Some(false);
        }
        let mut prover = Prover::of_scalars(piece, *budget);
        std::mem::swap(&mut prover.progress, progress);
        let result = prover.settle(&goal, &mut |inputs| {
            tests.try_input(inputs);
            tests.has_differed()
        });
        (*budget, *progress) = (prover.budget, prover.progress);
        (result != Err(Unproved::OutOfBudget)).then_some(result.is_ok())
    }

    fn prove_whole(&mut self, tests: &mut RandomTests) -> Result<(), Unproved> {
        let mut goals: Vec<ProofGoal> = Vec::new();
        for &check in &self.checks {
            match goals.iter_mut().find(|goal| goal.checks[0].defined == check.defined) {
                Some(goal) => goal.checks.push(check),
                None => goals.push(ProofGoal {
                    hypotheses: [&self.care[..], &[check.defined]].concat(),
                    checks: vec![check],
                }),
            }
        }
        // A lane that cannot be proved does not end the search for one that differs.
        let mut result = Ok(());
        for goal in &goals {
            result = result.and(self.settle(goal, &mut |inputs| {
                tests.try_input(inputs);
                tests.has_differed()
            }));
            if tests.is_refuted() || result.is_err() && self.budget == 0 {
                break;
            }
        }
        result
    }

    /// Whether some input meets the assumptions, and has a defined result if `needs_result`. Such
    /// an input is run on `tests`.
    pub fn find_input(&mut self, tests: &mut RandomTests, needs_result: bool) -> Option<bool> {
        let [no, yes] = [0, 1].map(|truth| self.dag.constant(Type::BOOL, truth));
        let mut hypotheses = self.care.clone();
        if needs_result {
            hypotheses.extend(
                self.checks
                    .iter()
                    .map(|check| check.defined)
                    .reduce(|a, b| self.dag.op(Op::Or, &[a, b])),
            );
        }
        let is_premise = self.dag.reachable(hypotheses.iter().copied());
        if is_premise.into_iter().filter(|&is_premise| is_premise).count() > MAX_WHOLE_NODES {
            return None;
        }
        let goal = ProofGoal {
            hypotheses,
            checks: vec![Check { expected: no, actual: yes, defined: yes }],
        };
        let (dag, mut is_found) = (self.dag.clone(), false);
        let result = self.settle(&goal, &mut |inputs| {
            let bits = dag.evaluate(inputs);
            is_found = goal.hypotheses.iter().all(|each| bits[each.index()] == 1);
            tests.try_input(inputs);
            is_found
        });
        (is_found || result.is_ok()).then_some(is_found)
    }

    /// `confirm` says whether the inputs of a model really break the goal.
    fn settle(
        &mut self,
        goal: &ProofGoal,
        confirm: &mut impl FnMut(&[u128]) -> bool,
    ) -> Result<(), Unproved> {
        let live =
            self.dag.reachable(goal.checks.iter().flat_map(|check| [check.expected, check.actual]));
        let has_products = has_products(&self.dag, &live);
        let count = |splits: &[Vec<Value>]| {
            splits.iter().fold(1usize, |count, each| count.saturating_mul(each.len()))
        };
        let mut reason = Unproved::OutOfBudget;
        self.progress.lemmas.clear();
        let signs = self.dividend_signs(&live);
        let amounts = self.shift_amounts(&live);
        let choices = self.directions(&live).unwrap_or_else(|| self.choices(goal));
        let amounts_cost = (count(&amounts) as u64).saturating_mul(UNITS_PER_CASE);
        let can_split =
            (2..=MAX_CASES).contains(&count(&amounts)) && amounts_cost <= self.budget / 2;
        for tactic in
            [Tactic::Whole, Tactic::ByChoices, Tactic::ByAmounts, Tactic::Patiently, Tactic::InFull]
        {
            let (mode, splits, mut share) = match tactic {
                // The last tactic would start the same work again.
                Tactic::Whole if !can_split && !has_products && choices.is_empty() => continue,
                Tactic::Whole => {
                    (BlastMode::Sketch, signs.clone(), UNITS_BEFORE_SPLIT.min(self.budget / 2))
                }
                Tactic::ByChoices if !choices.is_empty() => {
                    (BlastMode::Sketch, [&signs[..], &choices].concat(), self.budget / 3)
                }
                Tactic::ByAmounts if can_split => {
                    (BlastMode::Sketch, amounts.clone(), self.budget / 3 * 2)
                }
                Tactic::Patiently if has_products => {
                    (BlastMode::Sketch, signs.clone(), self.budget / 2)
                }
                Tactic::InFull => (BlastMode::Full, Vec::new(), self.budget),
                _ => continue,
            };
            self.budget -= share;
            let outcome = self.by_cases(goal, &splits, mode, &mut share);
            self.budget += share;
            reason = match outcome {
                SweepOutcome::Holds => return Ok(()),
                SweepOutcome::Model(inputs) if confirm(&inputs) => {
                    return Err(Unproved::Uninterpreted);
                }
                SweepOutcome::Model(_) => Unproved::Uninterpreted,
                SweepOutcome::OutOfBudget => Unproved::OutOfBudget,
            };
            if self.budget == 0 {
                return Err(Unproved::OutOfBudget);
            }
        }
        Err(reason)
    }

    /// Attempts the goal under every choice of one condition from each of the `splits`.
    fn by_cases(
        &mut self,
        goal: &ProofGoal,
        splits: &[Vec<Value>],
        mode: BlastMode,
        budget: &mut u64,
    ) -> SweepOutcome {
        let samples: Vec<_> = self.samples.iter().map(|inputs| self.dag.evaluate(inputs)).collect();
        for mut number in 0..splits.iter().map(Vec::len).product() {
            let mut case = goal.clone();
            for conditions in splits {
                case.hypotheses.push(conditions[number % conditions.len()]);
                number /= conditions.len();
            }
            let known = self.progress.lemmas.len();
            let outcome = Sweep::run(&self.dag, &case, &samples, &mut self.progress, mode, budget);
            // What is proved of one case need not hold in the others.
            if !splits.is_empty() {
                self.progress.lemmas.truncate(known);
            }
            if outcome != SweepOutcome::Holds {
                return outcome;
            }
        }
        SweepOutcome::Holds
    }

    /// Case splits on the source's selects and minima. With a condition fixed, the algebra sees
    /// through its select.
    fn choices(&mut self, goal: &ProofGoal) -> Vec<Vec<Value>> {
        let expected = self.dag.reachable(goal.checks.iter().map(|check| check.expected));
        let conditions = self.operands(&expected, |dag, node| match node.op {
            // The bits of a NaN are no case of the computation.
            Op::Select if number_of(dag, node.operands()[2]).is_some() => None,
            Op::Select => Some(node.operands()[0]),
            _ => dag.find(*inner_nodes(node).first()?),
        });
        conditions
            .iter()
            .take(MAX_CHOICES)
            .map(|&condition| vec![condition, self.dag.not(condition)])
            .collect()
    }

    /// Case splits on the operands of minima that the samples show only at the ends of their range. The
    /// median of such an operand and two others is the lesser or the greater of those.
    fn directions(&mut self, live: &[bool]) -> Option<Vec<Vec<Value>>> {
        let is_minimum = |op| matches!(op, Op::UMin | Op::SMin);
        let minima =
            self.dag.iter().zip(live).filter(|(it, is_live)| **is_live && is_minimum(it.1.op));
        let minima: Vec<Node> = minima.map(|(it, _)| *it.1).collect();
        (!minima.is_empty() && !self.samples.is_empty()).then_some(())?;
        let samples: Vec<_> = self.samples.iter().map(|inputs| self.dag.evaluate(inputs)).collect();
        let mut found = Vec::new();
        for node in minima.iter().filter(|node| node.ty.bits() > 1) {
            let least = u128::from(node.op == Op::SMin) << (node.ty.bits() - 1);
            let ends = [least, least ^ mask(node.ty.bits())];
            let is_direction = |operand: &&Value| {
                self.dag[**operand].op != Op::Const
                    && samples.iter().all(|bits| ends.contains(&bits[operand.index()]))
            };
            found.extend(node.operands().iter().filter(is_direction).map(|&it| (it, ends)));
        }
        found.dedup();
        let split = |&(direction, ends): &(Value, [u128; 2])| {
            let [low, high] = ends.map(|end| {
                let end = self.dag.constant(self.dag[direction].ty, end);
                self.dag.op(Op::Eq, &[direction, end])
            });
            let is_either = self.dag.op(Op::Or, &[low, high]);
            vec![low, high, self.dag.not(is_either)]
        };
        (1..=MAX_DIRECTIONS).contains(&found.len()).then(|| found.iter().map(split).collect())
    }

    /// Signed division by a constant rounds towards zero, so its algebra depends on the sign.
    fn dividend_signs(&mut self, live: &[bool]) -> Vec<Vec<Value>> {
        let dividends = self.operands(live, |dag, node| {
            let (op, operands) = (node.op, node.operands());
            (matches!(op, Op::SDiv | Op::SRem) && dag.as_constant(operands[1]).is_some())
                .then(|| operands[0])
        });
        let split = |&dividend: &Value| {
            let zero = self.dag.constant(self.dag[dividend].ty, 0);
            let cases = [
                (Op::Slt, [zero, dividend]),
                (Op::Slt, [dividend, zero]),
                (Op::Eq, [dividend, zero]),
            ];
            cases.iter().map(|(op, operands)| self.dag.op(*op, operands)).collect()
        };
        dividends.iter().take(MAX_SIGNS).map(split).collect()
    }

    /// The values of the low bits of the inputs that shift amounts are made from.
    fn shift_amounts(&mut self, live: &[bool]) -> Vec<Vec<Value>> {
        let amounts = self.operands(live, |dag, node| {
            let (op, operands) = (node.op, node.operands());
            let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr | Op::Fshl | Op::Fshr);
            operands.last().copied().filter(|&amount| is_shift && dag[amount].op != Op::Const)
        });
        let widest = amounts.iter().map(|&amount| self.dag[amount].ty.bits()).max().unwrap_or(1);
        let feeds = self.dag.reachable(amounts);
        let inputs = self.dag.iter().filter(|(value, node)| {
            node.op == Op::Input && !node.ty.is_vector() && feeds[value.index()]
        });
        let inputs: Vec<Value> = inputs.map(|(value, _)| value).collect();
        let split = |input: Value| {
            let ty = self.dag[input].ty;
            let last = u128::from(widest.next_power_of_two() - 1) & mask(ty.bits());
            let low_bits = self.dag.constant(ty, last);
            let low = self.dag.op(Op::And, &[input, low_bits]);
            let case = |amount| {
                let amount = self.dag.constant(ty, amount);
                self.dag.op(Op::Eq, &[low, amount])
            };
            (0..=last).map(case).collect()
        };
        inputs.into_iter().map(split).collect()
    }

    /// The distinct values that `pick` finds for the live nodes.
    fn operands(&self, live: &[bool], pick: impl Fn(&Dag, &Node) -> Option<Value>) -> Vec<Value> {
        let nodes = self.dag.iter().zip(live).filter(|(_, is_live)| **is_live);
        let mut found: Vec<Value> =
            nodes.filter_map(|((_, node), _)| pick(&self.dag, node)).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
