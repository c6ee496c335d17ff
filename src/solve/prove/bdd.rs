//! Reduced ordered binary decision diagrams with complemented edges, whose work is counted.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::circuit::Bit;

/// How many results are remembered. A later one may displace an earlier one.
const CACHE_SIZE: usize = 1 << 13;

/// Functions of numbered variables, of which the highest is tested first. Each is a [`Bit`] of this
/// structure, and equal functions have equal bits. An operation gives `None` once the steps are spent.
pub struct Bdd {
    steps_left: u64,
    nodes: Vec<BddNode>,
    shared: FxHashMap<BddNode, Bit>,
    cache: Vec<Option<(Ternary, [Bit; 3], Bit)>>,
}

/// Its `no` is never a complement. The constant's variable is 0, below all others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct BddNode {
    variable: u32,
    yes: Bit,
    no: Bit,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Ternary {
    Mux,
    Majority,
}

impl Bdd {
    pub fn new(steps: u64) -> Bdd {
        let nodes = vec![BddNode { variable: 0, yes: Bit::FALSE, no: Bit::FALSE }];
        Bdd {
            steps_left: steps,
            nodes,
            shared: FxHashMap::with_capacity_and_hasher(CACHE_SIZE / 4, FxBuildHasher),
            cache: vec![None; CACHE_SIZE],
        }
    }

    pub fn steps_left(&self) -> u64 {
        self.steps_left
    }

    pub fn spend(&mut self, steps: u64) -> Option<()> {
        self.steps_left.checked_sub(steps).map(|left| self.steps_left = left)
    }

    /// Variables are numbered from 1.
    pub fn variable(&mut self, variable: u32) -> Bit {
        self.decision(variable, Bit::TRUE, Bit::FALSE)
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Option<Bit> {
        self.majority(a, b, Bit::FALSE)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Option<Bit> {
        self.mux(a, !b, b)
    }

    pub fn mux(&mut self, condition: Bit, yes: Bit, no: Bit) -> Option<Bit> {
        let (yes, no) = if condition.is_complement() { (no, yes) } else { (yes, no) };
        let (condition, flip) = (condition.plain(), no.is_complement());
        let (yes, no) = (yes.flipped_if(flip), no.plain());
        let chosen = match (yes, no) {
            _ if condition == Bit::FALSE || yes == no => no,
            (Bit::TRUE, Bit::FALSE) => condition,
            _ => self.expand(Ternary::Mux, [condition, yes, no])?,
        };
        Some(chosen.flipped_if(flip))
    }

    pub fn majority(&mut self, a: Bit, b: Bit, c: Bit) -> Option<Bit> {
        let (least, most) = (a.min(b), a.max(b));
        let inputs = [least.min(c), c.clamp(least, most), most.max(c)];
        let flip = inputs[0].is_complement();
        let result = match inputs.map(|each| each.flipped_if(flip)) {
            [a, b, c] if a == b || b == c => b,
            [a, b, c] if a == !b => c,
            [a, b, c] if b == !c => a,
            inputs => self.expand(Ternary::Majority, inputs)?,
        };
        Some(result.flipped_if(flip))
    }

    /// The highest variable that matters to a function.
    pub fn top(&self, function: Bit) -> u32 {
        self.nodes[function.gate()].variable
    }

    /// Some variables such that `function`, which is not `FALSE`, holds when only they are true.
    pub fn example(&self, mut function: Bit) -> Vec<u32> {
        let mut true_ones = Vec::new();
        while !function.is_constant() {
            let variable = self.top(function);
            let [yes, no] = self.cofactors(function, variable);
            true_ones.extend((no == Bit::FALSE).then_some(variable));
            function = if no == Bit::FALSE { yes } else { no };
        }
        true_ones
    }

    /// Shannon's expansion on the highest variable of the inputs.
    fn expand(&mut self, op: Ternary, inputs: [Bit; 3]) -> Option<Bit> {
        let slot = FxBuildHasher.hash_one((op, inputs)) as usize % CACHE_SIZE;
        if let Some((known_op, known, result)) = self.cache[slot]
            && (known_op, known) == (op, inputs)
        {
            return Some(result);
        }
        self.spend(1)?;
        let [a, b, c] = inputs.map(|each| self.top(each));
        let variable = a.max(b).max(c);
        let [a, b, c] = inputs.map(|each| self.cofactors(each, variable));
        let apply = if op == Ternary::Mux { Bdd::mux } else { Bdd::majority };
        let (yes, no) = (apply(self, a[0], b[0], c[0])?, apply(self, a[1], b[1], c[1])?);
        let result = self.decision(variable, yes, no);
        self.cache[slot] = Some((op, inputs, result));
        Some(result)
    }

    /// The function where `variable` is true, and where it is false. No higher one may matter.
    fn cofactors(&self, function: Bit, variable: u32) -> [Bit; 2] {
        let node = self.nodes[function.gate()];
        match node.variable == variable {
            true => [node.yes, node.no].map(|each| each.flipped_if(function.is_complement())),
            false => [function; 2],
        }
    }

    fn decision(&mut self, variable: u32, yes: Bit, no: Bit) -> Bit {
        if yes == no {
            return no;
        }
        let flip = no.is_complement();
        let node = BddNode { variable, yes: yes.flipped_if(flip), no: no.plain() };
        let plain = self.shared.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Bit::of_gate(self.nodes.len() - 1)
        });
        plain.flipped_if(flip)
    }
}
