//! The test vectors that tell candidates apart, and the proof of a candidate that passes them.

use fastrand::Rng;

use super::compiled::CompiledTable;
use super::find::{Cut, Find};
use super::row::{COLUMNS, MAX_SIZE, ValueRow, WantedBits};
use crate::ir::{Dag, Facts, Op, Type, Value, evaluate, mask};
use crate::machine::table::Table;
use crate::solve::prove::{self, Claim, Pair, ProofResult};

/// How many vectors are drawn. Those that are not chosen refute false candidates before the prover
/// is asked.
const DRAWN: usize = 128;
/// How many of the chosen ones are plain random bits. Counterexamples never replace these.
const RANDOM: usize = 8;
/// How often each condition in the cut should be true among the chosen, and how often false.
const EACH_OUTCOME: usize = 5;
/// How often a vector is drawn before it is given up as being against the premises.
const ATTEMPTS: usize = 16;
/// The prover's budget for one candidate. That no sum overflows is slow to make use of.
const PROOF: u64 = 4_000;
const PROOF_WITH_PREMISES: u64 = 20_000;

pub struct TestVectors<'a> {
    cut: &'a Cut,
    /// The cut's DAG, with further inputs for the garbage in its seeds' registers.
    dag: Dag,
    registers: Vec<Value>,
    /// The root in its register, and the bits of the register that are the root's.
    root: Value,
    care: u128,
    /// The inputs' facts, and the cut's premises. Every vector meets both.
    assumptions: Vec<Value>,
    premises: Vec<Value>,
    /// The bits of every node. The first are the chosen vectors.
    runs: Vec<Vec<u128>>,
    replaced: usize,
}

/// What became of a candidate.
pub enum CandidateVerdict {
    Proved {
        needs_premises: bool,
    },
    /// It is wrong on the vector with this index.
    Refuted(usize),
    Undecided,
}

impl<'a> TestVectors<'a> {
    pub fn new(table: &Table, cut: &'a Cut) -> Self {
        let mut dag = cut.dag.clone();
        let filled = |dag: &mut Dag, value: Value, place| {
            let ones = dag.splat(dag[value].ty, u128::MAX);
            let spread = cut.register(table, dag, ones, place);
            dag.as_constant(spread).expect("constants are folded")
        };
        let mut registers = cut.registers(table, &mut dag);
        for (register, seed) in registers.iter_mut().zip(&cut.seeds) {
            let ty = dag[*register].ty;
            let unfilled = mask(ty.size()) & !filled(&mut dag, seed.value, seed.place);
            if unfilled != 0 {
                let (garbage, unfilled) = (dag.input(ty), dag.constant(ty, unfilled));
                let garbage = dag.op(Op::And, &[garbage, unfilled]);
                *register = dag.op(Op::Or, &[*register, garbage]);
            }
        }
        let root = cut.register(table, &mut dag, cut.root, cut.place);
        let care = filled(&mut dag, cut.root, cut.place);
        let inputs = cut.dag.iter().map(|(value, _)| value).zip(&cut.facts);
        let assumptions =
            inputs.flat_map(|(value, facts)| facts.conditions(&mut dag, value)).collect();
        let premises = cut.premises.append_to(&mut dag);
        let mut vectors = TestVectors {
            cut,
            dag,
            registers,
            root,
            care,
            assumptions,
            premises,
            runs: Vec::new(),
            replaced: 0,
        };
        vectors.runs = vectors.draw();
        // Premises that are so seldom met would leave too few vectors.
        if vectors.runs.len() < DRAWN / 2 {
            vectors.premises.clear();
            vectors.runs = vectors.draw();
        }
        vectors.choose();
        vectors
    }

    /// Later attempts are never random bits, since small values overflow less.
    fn draw(&self) -> Vec<Vec<u128>> {
        let mut drawer = Drawer::new(self.cut);
        let draw = |index: usize| {
            let attempt = |attempt| {
                let is_random = index < RANDOM && attempt < ATTEMPTS / 2;
                self.dag.evaluate(&drawer.vector(self.dag.input_types(), is_random))
            };
            (0..ATTEMPTS).map(attempt).find(|run| self.meets_premises(run))
        };
        (0..DRAWN).filter_map(draw).collect()
    }

    fn meets_premises(&self, run: &[u128]) -> bool {
        self.premises.iter().all(|&each| run[each.index()] == mask(self.dag[each].ty.size()))
    }

    /// How many vectors a row has.
    pub fn chosen(&self) -> usize {
        if self.cut.is_wide { COLUMNS / 2 } else { COLUMNS }
    }

    /// Moves to the front the vectors that take each condition and each minimum both ways.
    fn choose(&mut self) {
        let decisions = self.cut.dag.iter().filter_map(|(value, node)| match node.op {
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => Some((value, Some(node.operands()[0]))),
            _ => (node.ty == Type::BOOL && node.op != Op::Const).then_some((value, None)),
        });
        let mut chosen = RANDOM;
        for ((value, first), outcome) in decisions.flat_map(|each| [(each, false), (each, true)]) {
            let has_it = |run: &Vec<u128>| {
                outcome == (run[value.index()] == first.map_or(1, |first| run[first.index()]))
            };
            while chosen < self.chosen()
                && self.runs[..chosen].iter().filter(|run| has_it(run)).count() < EACH_OUTCOME
                && let Some(at) = self.runs[chosen..].iter().position(has_it)
            {
                self.runs.swap(chosen, chosen + at);
                chosen += 1;
            }
        }
    }

    /// The row with these bits for each chosen vector.
    fn spread(&self, bits: impl Fn(usize) -> u128) -> ValueRow {
        let each = COLUMNS / self.chosen();
        std::array::from_fn(|column| {
            (bits(column / each) >> (MAX_SIZE as usize * (column % each))) as u64
        })
    }

    fn row(&self, value: Value) -> ValueRow {
        self.spread(|vector| self.runs[vector][value.index()])
    }

    pub fn seed(&self, seed: usize) -> ValueRow {
        self.row(self.registers[seed])
    }

    pub fn wanted(&self) -> WantedBits {
        WantedBits { bits: self.row(self.root), care: self.spread(|_| self.care) }
    }

    /// The bits of the root's register that were ever seen set.
    pub fn seen_ones(&self) -> u64 {
        self.runs.iter().fold(0, |all, run| all | run[self.root.index()] as u64)
    }

    /// The bits of a scalar input that were seen to change the root.
    pub fn seen_to_matter(&self, input: usize) -> u64 {
        let matters = |bit: &u32| {
            self.runs[..3].iter().any(|run| {
                let mut inputs = run[..self.cut.facts.len()].to_vec();
                inputs[input] ^= 1 << bit;
                self.cut.dag.evaluate(&inputs)[self.cut.root.index()] != run[self.cut.root.index()]
            })
        };
        (0..self.dag.input_types()[input].size()).filter(matters).map(|bit| 1 << bit).sum()
    }

    /// Runs a candidate on the vectors that were not chosen, and if it passes, tries to prove it.
    /// The number is a measure of the work.
    pub fn judge(
        &mut self,
        machine: (&Table, &CompiledTable),
        find: &Find,
    ) -> (CandidateVerdict, u64) {
        let mut dag = self.dag.clone();
        let actual =
            *find.lift(machine, self.cut, &mut dag, &self.registers).last().expect("a root");
        let expected = self.cut.root;
        let is_wrong = |run: &Vec<u128>| {
            let mut bits = run.clone();
            for (_, node) in dag.iter().skip(run.len()) {
                let operand = |at: usize| node.operands().get(at).map_or(0, |v| bits[v.index()]);
                bits.push(match node.operands().first() {
                    Some(&first) => {
                        evaluate(node.op, node.ty, dag[first].ty, [0, 1, 2].map(operand))
                    }
                    None => node.payload,
                });
            }
            bits[actual.index()] != bits[expected.index()]
        };
        // The latest counterexamples are the likeliest.
        if let Some(trap) = self.runs.iter().rposition(is_wrong) {
            return (
                CandidateVerdict::Refuted(trap),
                2 * dag.len() as u64 * (self.runs.len() - trap) as u64,
            );
        }
        let work = 500 * dag.len() as u64;
        let pairs = vec![Pair::new(expected, actual)];
        let mut claim = Claim { dag, assumptions: self.assumptions.clone(), pairs, gap: None };
        // The premises burden the prover, so they are added only if it finds a case against them.
        let mut needs_premises = false;
        loop {
            let budget = if needs_premises { PROOF_WITH_PREMISES } else { PROOF };
            match prove::prove(&claim, budget) {
                ProofResult::Proved => return (CandidateVerdict::Proved { needs_premises }, work),
                ProofResult::Differs(mut example) => {
                    example.inputs.resize(self.dag.input_types().len(), 0);
                    let run = self.dag.evaluate(&example.inputs);
                    if needs_premises || self.meets_premises(&run) {
                        self.runs.push(run);
                        return (CandidateVerdict::Refuted(self.runs.len() - 1), work);
                    }
                    needs_premises = true;
                    claim.assumptions.extend(&self.premises);
                }
                ProofResult::Tested { .. } | ProofResult::Unexplained(_) | ProofResult::Vacuous => {
                    return (CandidateVerdict::Undecided, work + 500 * budget);
                }
            }
        }
    }

    /// Makes a counterexample one of the chosen vectors. The slots that are not random are reused
    /// in turn.
    pub fn adopt(&mut self, index: usize) {
        let chosen = self.chosen();
        self.runs.swap(chosen - 1 - self.replaced % (chosen - RANDOM), index);
        self.replaced += 1;
    }
}

/// Draws inputs that agree with their facts.
struct Drawer<'a> {
    facts: &'a [Facts],
    constants: Vec<u128>,
    rng: Rng,
}

impl<'a> Drawer<'a> {
    fn new(cut: &'a Cut) -> Self {
        let constants = cut.dag.iter().filter(|(_, node)| node.op == Op::Const);
        let constants =
            constants.map(|(_, node)| node.ty.lane(node.payload, 0)).chain([0]).collect();
        Drawer { facts: &cut.facts, constants, rng: Rng::with_seed(1) }
    }

    fn vector(&mut self, types: &[Type], is_random: bool) -> Vec<u128> {
        let mut inputs: Vec<u128> = Vec::new();
        for (input, &ty) in types.iter().enumerate() {
            let Some(&facts) = self.facts.get(input) else {
                inputs.push(self.rng.u128(..));
                continue;
            };
            let bits = ty.pack(|_| {
                let lane = match is_random {
                    true => self.rng.u128(..),
                    false => self.special(ty.bits(), &inputs),
                };
                self.allowed(ty, facts, lane)
            });
            inputs.push(bits);
        }
        inputs
    }

    /// A value of a kind that random bits seldom give.
    fn special(&mut self, bits: u32, earlier: &[u128]) -> u128 {
        let rng = &mut self.rng;
        let (random, nudge) = (rng.u128(..), [0, 0, 1, u128::MAX][rng.usize(..4)]);
        match rng.u32(..10) {
            0..=2 if !earlier.is_empty() => earlier[rng.usize(..earlier.len())].wrapping_add(nudge),
            0..=3 => self.constants[rng.usize(..self.constants.len())].wrapping_add(nudge),
            4 => (1u128 << rng.u32(..bits)).wrapping_add(nudge),
            5 => random & rng.u128(..) & rng.u128(..),
            6 => random << rng.u32(..bits),
            7 => !(random & mask(rng.u32(..bits))),
            _ => random & mask(rng.u32(..=bits)),
        }
    }

    fn allowed(&mut self, ty: Type, facts: Facts, lane: u128) -> u128 {
        let ((least, most), (lowest, highest)) =
            (facts.unsigned_bounds(ty), facts.signed_bounds(ty));
        let unsigned = self.rng.u128(least..=most);
        let tries = [lane, unsigned, self.rng.i128(lowest..=highest) as u128];
        let with_bits = tries.map(|each| each & facts.maybe_ones(ty) | facts.known_ones(ty));
        with_bits.into_iter().find(|&each| facts.allows(ty, each)).unwrap_or(least)
    }
}
