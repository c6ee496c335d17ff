//! Gates that are simplified and shared as they are made, and their translation to clauses.

use std::collections::BTreeSet;
use std::ops::{Index, Not};

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::solve::sat::{Lit, Solver};

/// A gate's output or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit(u32);

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn of_gate(index: usize) -> Bit {
        Bit(2 * index as u32)
    }

    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_complement(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn is_constant(self) -> bool {
        self.gate() == 0
    }

    pub fn flipped_if(self, flip: bool) -> Bit {
        Bit(self.0 ^ u32::from(flip))
    }

    pub fn plain(self) -> Bit {
        Bit(self.0 & !1)
    }

    /// Its value, given those of the gates.
    pub fn value(self, gates: &[bool]) -> bool {
        gates[self.gate()] != self.is_complement()
    }
}

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        self.flipped_if(true)
    }
}

impl From<bool> for Bit {
    fn from(truth: bool) -> Bit {
        Bit(truth.into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    False,
    Free,
    And(Bit, Bit),
    Xor(Bit, Bit),
    Mux(Bit, Bit, Bit),
    Majority(Bit, Bit, Bit),
}

impl Gate {
    pub fn inputs(self) -> SmallVec<[Bit; 3]> {
        match self {
            Gate::False | Gate::Free => smallvec![],
            Gate::And(a, b) | Gate::Xor(a, b) => smallvec![a, b],
            Gate::Mux(a, b, c) | Gate::Majority(a, b, c) => smallvec![a, b, c],
        }
    }

    /// Its value, given those of the earlier gates, unless it is free.
    pub fn evaluate(self, earlier: &[bool]) -> Option<bool> {
        let of = |bit: Bit| bit.value(earlier);
        Some(match self {
            Gate::False => false,
            Gate::Free => return None,
            Gate::And(a, b) => of(a) && of(b),
            Gate::Xor(a, b) => of(a) != of(b),
            Gate::Mux(condition, yes, no) => of(if of(condition) { yes } else { no }),
            Gate::Majority(a, b, c) => of(if of(a) == of(b) { a } else { c }),
        })
    }
}

/// Gates, each after its inputs.
pub struct Circuit {
    gates: Vec<Gate>,
    shared: FxHashMap<Gate, Bit>,
}

impl Circuit {
    pub fn new() -> Circuit {
        Circuit { gates: vec![Gate::False], shared: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.gates.len()
    }

    pub fn free(&mut self) -> Bit {
        self.gates.push(Gate::Free);
        Bit::of_gate(self.len() - 1)
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (a, b) if a == Bit::FALSE || a == !b => Bit::FALSE,
            (a, b) if a == Bit::TRUE || a == b => b,
            (a, b) => match self.as_choice(a, b) {
                Some([condition, yes, no]) => !self.mux(condition, yes, no),
                None => self.gate(Gate::And(a, b)),
            },
        }
    }

    /// The condition and arms, if `!a | !b` is a choice spelled with masks.
    fn as_choice(&self, a: Bit, b: Bit) -> Option<[Bit; 3]> {
        let factors = |bit: Bit| match self.gates[bit.gate()] {
            Gate::And(x, y) if bit.is_complement() => Some([[x, y], [y, x]]),
            _ => None,
        };
        let (first, second) = (factors(a)?, factors(b)?);
        first.into_iter().find_map(|[condition, yes]| {
            let [_, no] = second.into_iter().find(|&[other, _]| other == !condition)?;
            Some([condition, yes, no])
        })
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let plain = match (a.min(b).plain(), a.max(b).plain()) {
            (a, b) if a == b => Bit::FALSE,
            (Bit::FALSE, b) => b,
            (a, b) => self.gate(Gate::Xor(a, b)),
        };
        plain.flipped_if(a.is_complement() != b.is_complement())
    }

    pub fn mux(&mut self, condition: Bit, yes: Bit, no: Bit) -> Bit {
        let (yes, no) = if condition.is_complement() { (no, yes) } else { (yes, no) };
        let (condition, flip) = (condition.plain(), yes.is_complement());
        let (yes, no) = (yes.plain(), no.flipped_if(flip));
        let chosen = match (yes, no) {
            _ if condition == Bit::FALSE || yes == no => no,
            _ if yes == !no => self.xor(condition, no),
            (Bit::FALSE, _) => self.and(!condition, no),
            (_, Bit::FALSE) => self.and(condition, yes),
            (_, Bit::TRUE) => self.or(!condition, yes),
            _ => self.gate(Gate::Mux(condition, yes, no)),
        };
        chosen.flipped_if(flip)
    }

    pub fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Bit {
        let mut inputs = [a, b, c];
        inputs.sort_unstable();
        let flip = inputs[0].is_complement();
        let most = match inputs.map(|each| each.flipped_if(flip)) {
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            [Bit::FALSE, b, c] => self.and(b, c),
            [a, b, c] => self.gate(Gate::Majority(a, b, c)),
        };
        most.flipped_if(flip)
    }

    /// Whether a bit is an exclusive or whose terms all cancel, which a solver is slow to see.
    fn cancels(&self, bit: Bit) -> bool {
        let mut terms = BTreeSet::from([bit.gate()]);
        while let Some(last) = terms.pop_last() {
            let Gate::Xor(a, b) = self.gates[last] else { return false };
            for term in [a.gate(), b.gate()] {
                _ = terms.remove(&term) || terms.insert(term);
            }
        }
        !bit.is_complement()
    }

    /// For each gate, whether one of `roots` depends on it.
    pub fn cone(&self, roots: impl IntoIterator<Item = Bit>) -> Vec<bool> {
        let mut within = vec![false; self.len()];
        roots.into_iter().for_each(|root| within[root.gate()] = true);
        for (index, gate) in self.gates.iter().enumerate().rev() {
            if within[index] {
                gate.inputs().iter().for_each(|input| within[input.gate()] = true);
            }
        }
        within
    }

    fn gate(&mut self, gate: Gate) -> Bit {
        *self.shared.entry(gate).or_insert_with(|| {
            self.gates.push(gate);
            Bit::of_gate(self.gates.len() - 1)
        })
    }
}

impl Index<usize> for Circuit {
    type Output = Gate;

    fn index(&self, index: usize) -> &Gate {
        &self.gates[index]
    }
}

/// A solver that is told of each gate when it is first asked about.
pub struct Clauses {
    pub solver: Solver,
    literals: Vec<Option<Lit>>,
    /// The gates that are taken as free variables, whatever they compute.
    cut: Vec<bool>,
}

impl Clauses {
    pub fn new(cut: Vec<bool>) -> Clauses {
        Clauses { solver: Solver::new(), literals: Vec::new(), cut }
    }

    pub fn literal(&mut self, circuit: &Circuit, bit: Bit) -> Lit {
        self.literals.resize(circuit.len(), None);
        let mut pending = vec![bit.gate()];
        while let Some(&index) = pending.last() {
            let is_cut = index > 0 && self.cut.get(index) == Some(&true);
            let gate = if is_cut { Gate::Free } else { circuit.gates[index] };
            if let Some(missing) = gate.inputs().iter().find(|&&input| self.known(input).is_none())
            {
                pending.push(missing.gate());
                continue;
            }
            if self.literals[index].is_none() {
                self.literals[index] = Some(self.define(gate));
            }
            pending.pop();
        }
        self.known(bit).expect("it was just defined")
    }

    /// Whether one of `bits` can be true. Each is asked about alone, lowest first, so that what is
    /// proved of one helps with the next.
    pub fn any(&mut self, circuit: &Circuit, bits: &[Bit], budget: &mut u64) -> Option<bool> {
        for &bit in bits.iter().filter(|&&bit| !circuit.cancels(bit)) {
            let literal = self.literal(circuit, bit);
            // A question that propagation alone refutes is too cheap to charge for.
            *budget = budget.saturating_add(u64::from(*budget > 0));
            if self.solver.solve(&[literal], budget)? {
                return Some(true);
            }
            self.solver.add([!literal]);
        }
        Some(false)
    }

    /// The bit's value in the model just found. A bit that no clause mentions may have any.
    pub fn value(&self, bit: Bit) -> bool {
        self.known(bit).map_or(bit.is_complement(), |literal| self.solver.value(literal))
    }

    fn known(&self, bit: Bit) -> Option<Lit> {
        let literal = (*self.literals.get(bit.gate())?)?;
        Some(if bit.is_complement() { !literal } else { literal })
    }

    fn define(&mut self, gate: Gate) -> Lit {
        let out = self.solver.variable();
        let inputs: SmallVec<[Lit; 3]> =
            gate.inputs().iter().filter_map(|&each| self.known(each)).collect();
        let mut add = |clauses: &[&[Lit]]| {
            clauses.iter().for_each(|each| self.solver.add(each.iter().copied()))
        };
        match (gate, &inputs[..]) {
            (Gate::False, _) => add(&[&[!out]]),
            (Gate::And(..), &[a, b]) => add(&[&[!out, a], &[!out, b], &[out, !a, !b]]),
            (Gate::Xor(..), &[a, b]) => {
                add(&[&[!out, a, b], &[!out, !a, !b], &[out, !a, b], &[out, a, !b]]);
            }
            (Gate::Mux(..), &[c, a, b]) => {
                add(&[&[!out, !c, a], &[!out, c, b], &[out, !c, !a], &[out, c, !b]]);
                add(&[&[!out, a, b], &[out, !a, !b]]);
            }
            (Gate::Majority(..), &[a, b, c]) => {
                add(&[&[!out, a, b], &[!out, a, c], &[!out, b, c]]);
                add(&[&[out, !a, !b], &[out, !a, !c], &[out, !b, !c]]);
            }
            _ => {}
        }
        out
    }
}
