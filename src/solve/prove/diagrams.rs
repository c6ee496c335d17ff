//! Decides a question about a circuit by decision diagrams.
//!
//! Sums and comparisons pass only a few carries from one bit to the next. So with the bits of their
//! words interleaved, the diagrams grow in step with the width, where a SAT solver needs thousands of
//! conflicts to learn how the carries relate. Products have no such order, and run out of steps.
//!
//! A *selector* is a gate that feeds a whole word, such as a select's condition, a sign or a bit of a
//! shift's amount. It would put its own diagram into that of each bit. So it becomes a variable above
//! all others, and its definition is one more premise. A premise is taken in only when an example
//! breaks it.

use smallvec::{SmallVec, smallvec};

use super::bdd::Bdd;
use super::circuit::{Bit, Circuit, Gate};

/// A gate with this many users is a selector.
const SELECTOR_FANOUT: u32 = 14;

/// Each selector may double the diagrams, so an attempt that needs more than these is given up.
const MAX_SELECTORS: usize = 16;

/// Evaluating this many gates counts as a step.
const GATES_PER_STEP: u64 = 8;

/// The answer to a question.
pub enum Satisfiability {
    Never,
    /// It is met where the gates have these values.
    Model(Vec<bool>),
}

/// Whether `question` can be true together with all `premises`, unless the `steps` run out.
/// `order` has all free gates, with the lowest bits first.
pub fn solve(
    circuit: &Circuit,
    order: &[usize],
    question: Bit,
    premises: &[Bit],
    steps: &mut u64,
) -> Option<Satisfiability> {
    let within = circuit.cone(premises.iter().copied().chain([question]));
    let mut fanouts = vec![0; circuit.len()];
    for index in (0..circuit.len()).filter(|&index| within[index]) {
        circuit[index].inputs().iter().for_each(|input| fanouts[input.gate()] += 1);
    }
    let is_selector = |&index: &usize| fanouts[index] >= SELECTOR_FANOUT;
    let plain = order.iter().copied().filter(|it| !is_selector(it));
    let mut variables = vec![None; circuit.len()];
    for (variable, gate) in (1..).zip(plain.chain((1..circuit.len()).filter(is_selector))) {
        variables[gate] = Some(variable);
    }
    let (bdd, functions) = (Bdd::new(*steps), vec![None; circuit.len()]);
    let mut diagrams = Diagrams { circuit, fanouts, variables, bdd, functions, selectors: 0 };
    let answer = diagrams.solve(question, premises);
    *steps = diagrams.bdd.steps_left();
    answer
}

struct Diagrams<'a> {
    circuit: &'a Circuit,
    fanouts: Vec<u32>,
    /// The variable of each free gate and selector.
    variables: Vec<Option<u32>>,
    bdd: Bdd,
    /// For each gate that has been needed, its function of the variables.
    functions: Vec<Option<Bit>>,
    /// How many selectors have been needed.
    selectors: usize,
}

impl Diagrams<'_> {
    fn solve(&mut self, question: Bit, premises: &[Bit]) -> Option<Satisfiability> {
        let mut all = self.function(question)?;
        while all != Bit::FALSE {
            self.bdd.spend(self.circuit.len() as u64 / GATES_PER_STEP)?;
            let (values, misguessed) = self.example(all);
            let added = if let Some(selector) = misguessed {
                let (variable, definition) =
                    (self.functions[selector]?, self.definition(selector)?);
                !self.bdd.xor(variable, definition)?
            } else if let Some(&broken) = premises.iter().find(|it| !it.value(&values)) {
                self.function(broken)?
            } else {
                return Some(Satisfiability::Model(values));
            };
            all = self.bdd.and(all, added)?;
        }
        Some(Satisfiability::Never)
    }

    /// Values of the gates with which `function` holds, and the last selector among them that
    /// breaks its definition.
    fn example(&self, function: Bit) -> (Vec<bool>, Option<usize>) {
        let mut guesses = vec![false; self.circuit.len()];
        self.bdd.example(function).into_iter().for_each(|it| guesses[it as usize] = true);
        let (mut values, mut misguessed) = (Vec::with_capacity(self.circuit.len()), None);
        for (index, variable) in self.variables.iter().enumerate() {
            let computed = self.circuit[index].evaluate(&values);
            let guess = variable.filter(|_| self.functions[index].is_some());
            let value = guess.map(|it| guesses[it as usize]).or(computed).unwrap_or(false);
            if computed == Some(!value) {
                misguessed = Some(index);
            }
            values.push(value);
        }
        (values, misguessed)
    }

    fn function(&mut self, bit: Bit) -> Option<Bit> {
        let mut pending = vec![(bit.gate(), false)];
        while let Some((index, is_ready)) = pending.pop() {
            match (self.functions[index], self.variables[index]) {
                (Some(_), _) => {}
                (_, Some(variable)) => {
                    self.selectors += usize::from(self.circuit[index] != Gate::Free);
                    (self.selectors <= MAX_SELECTORS).then_some(())?;
                    self.functions[index] = Some(self.bdd.variable(variable));
                }
                _ if is_ready => self.functions[index] = Some(self.definition(index)?),
                _ => {
                    pending.push((index, true));
                    pending.extend(self.inputs(index).iter().map(|input| (input.gate(), false)));
                }
            }
        }
        Some(self.functions[bit.gate()]?.flipped_if(bit.is_complement()))
    }

    /// What a gate makes of its inputs' functions.
    fn definition(&mut self, index: usize) -> Option<Bit> {
        let mut inputs = self.inputs(index);
        for input in &mut inputs {
            let known = self.functions[input.gate()].map(|it| it.flipped_if(input.is_complement()));
            *input = known.or_else(|| self.function(*input))?;
        }
        match (self.circuit[index], &inputs[..]) {
            (Gate::Xor(..), &[a, b]) => self.bdd.xor(a, b),
            (Gate::Mux(..), &[a, b, c]) => self.bdd.mux(a, b, c),
            (Gate::Majority(..), &[a, b, c]) => self.bdd.majority(a, b, c),
            // From the lowest variables up, each factor only adds to the top of the diagram.
            (Gate::And(..), _) => {
                inputs.sort_by_key(|&factor| self.bdd.top(factor));
                inputs.into_iter().try_fold(Bit::TRUE, |all, factor| self.bdd.and(all, factor))
            }
            _ => Some(Bit::FALSE),
        }
    }

    /// A gate's inputs. Those of an `and` are looked for through the `and`s that only it uses.
    fn inputs(&self, index: usize) -> SmallVec<[Bit; 4]> {
        let Diagrams { circuit, fanouts, .. } = self;
        let Gate::And(a, b) = circuit[index] else {
            return circuit[index].inputs().into_iter().collect();
        };
        let (mut factors, mut at): (SmallVec<[Bit; 4]>, _) = (smallvec![a, b], 0);
        while let Some(&factor) = factors.get(at) {
            match circuit[factor.gate()] {
                Gate::And(a, b) if !factor.is_complement() && fanouts[factor.gate()] == 1 => {
                    factors[at] = a;
                    factors.push(b);
                }
                _ => at += 1,
            }
        }
        factors
    }
}
